"""Long programs, each as the same statements in Thrust and in C."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Twins:
    thrust: str
    c: str

    def __add__(self, other: "Twins") -> "Twins":
        return Twins(self.thrust + other.thrust, self.c + other.c)


def joined(parts: list[Twins]) -> Twins:
    return Twins("".join(part.thrust for part in parts), "".join(part.c for part in parts))


PRELUDE = Twins(
    """fn printf(format: CString) s32 @arbitraryArgs @extern("printf");
struct State { total: u32, scale: f64, cells: array[u32; 8] }
fn step0(state: ptr[State], seed: u32) u32 { return state->total + seed; }
""",
    """int printf(const char *format, ...);
typedef struct { unsigned total; double scale; unsigned cells[8]; } State;
static unsigned step0(State *state, unsigned seed) { return state->total + seed; }
""",
)
STATEMENT_LINES = 16


def statements(number: int, callee: int) -> Twins:
    """Declarations, arithmetic, a loop, branches, fields, elements and a call."""
    a, b, factor = f"a{number}", f"b{number}", number % 97 + 3
    return Twins(
        f"""    var {a}: u32 = seed * {factor} + {number};
    var {b}: f64 = state->scale * 0.5;
    for var i: u32 = 0; i < 8; i++; {{
        state->cells->[i] += {a} ^ (i << 2);
        {a} = {a} + state->cells->[i] / {factor};
    }}
    if {a} % 3 == 0 && seed > {factor} {{
        {b} = {b} + {a} as f64;
    }} elif {a} > 1000 {{
        {a} -= step{callee}(state, seed >> 1);
    }} else {{
        state->total += 1;
    }}
    state->scale = {b} / 1.5;
    state->total = state->total * 31 + {a};
    seed = seed + ({a} & 255);
""",
        f"""    unsigned {a} = seed * {factor} + {number};
    double {b} = state->scale * 0.5;
    for (unsigned i = 0; i < 8; i++) {{
        state->cells[i] += {a} ^ (i << 2);
        {a} = {a} + state->cells[i] / {factor};
    }}
    if ({a} % 3 == 0 && seed > {factor}) {{
        {b} = {b} + (double){a};
    }} else if ({a} > 1000) {{
        {a} -= step{callee}(state, seed >> 1);
    }} else {{
        state->total += 1;
    }}
    state->scale = {b} / 1.5;
    state->total = state->total * 31 + {a};
    seed = seed + ({a} & 255);
""",
    )


def function(number: int, body: Twins) -> Twins:
    head = Twins(
        f"fn step{number}(state: ptr[State], seed: u32) u32 {{\n",
        f"static unsigned step{number}(State *state, unsigned seed) {{\n",
    )
    return head + body + Twins("    return seed;\n}\n", "    return seed;\n}\n")


def main_function(last: int) -> Twins:
    return Twins(
        f"""fn main() s32 @public {{
    var state := new State {{ total: 0, scale: 1.0, cells: fixed[0, 0, 0, 0, 0, 0, 0, 0] }};
    var seed: u32 = step{last}(ref state, 7);
    printf("%u %u\\n", seed, state->total);
    return 0;
}}
""",
        f"""int main(void) {{
    State state = {{0, 1.0, {{0}}}};
    unsigned seed = step{last}(&state, 7);
    printf("%u %u\\n", seed, state.total);
    return 0;
}}
""",
    )


def many_functions(lines: int) -> Twins:
    """Each function calls the one before it, so none can be left out."""
    count = lines // (STATEMENT_LINES + 3)
    functions = [function(number, statements(number, number - 1)) for number in range(1, count + 1)]
    return PRELUDE + joined(functions) + main_function(count)


def one_function(lines: int) -> Twins:
    body = joined([statements(number, 0) for number in range(lines // STATEMENT_LINES)])
    return PRELUDE + function(1, body) + main_function(1)


HELLO = Twins(
    'import std::io;\nfn main() s32 @public { io::print("Hello, world!\\n"); return 0; }\n',
    '#include <stdio.h>\nint main(void) { printf("Hello, world!\\n"); return 0; }\n',
)
