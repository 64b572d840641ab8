//! Random signatures, as one Thrust and one C program that call each other and check every scalar that arrives.

use fastrand::Rng;

#[derive(Clone, Copy)]
pub struct Settings {
    /// Thrust's and C's names for the scalars beyond those that every target has.
    pub wide_scalars: &'static [(&'static str, &'static str)],
    /// In bytes.
    pub vector_sizes: &'static [usize],
    pub variadic: bool,
    /// Thrust's and C's attribute for a convention other than the target's own.
    pub convention: [&'static str; 2],
}

#[rustfmt::skip]
const SCALARS: [(&str, &str, usize); 12] = [
    ("f32", "float", 4), ("f64", "double", 8), ("s8", "signed char", 1), ("u8", "unsigned char", 1), ("s16", "short", 2),
    ("u16", "unsigned short", 2), ("s32", "int", 4), ("u32", "unsigned", 4), ("s64", "long long", 8),
    ("u64", "unsigned long long", 8), ("bool", "_Bool", 1), ("ptr", "void *", 8),
];
const THRUST: usize = 0;
const C: usize = 1;

/// A scalar inside a value: the path to it and its type, in both languages.
#[derive(Clone)]
struct Leaf {
    path: [String; 2],
    ty: [&'static str; 2],
}

#[derive(Clone)]
struct Type {
    name: [String; 2],
    leaves: Vec<Leaf>,
}

/// A variable, with a value for each of its scalars.
struct Variable {
    name: String,
    ty: Type,
    values: Vec<[String; 2]>,
}

pub struct Programs {
    pub text: [String; 2],
    random: Rng,
    settings: Settings,
    types: usize,
}

impl Programs {
    /// The program prints a line for each signature that fails, and then `done`.
    pub fn new(settings: Settings, seed: u64, count: usize) -> Programs {
        let text = ["fn wrong(number: s32) @extern(\"wrong\");\n", C_PRELUDE].map(str::to_owned);
        let mut programs = Programs { text, random: Rng::with_seed(seed), settings, types: 0 };
        (0..count).for_each(|number| programs.add_signature(number));
        let calls: String = (0..count).map(|number| format!("from_c{number}(); from_thrust{number}();\n")).collect();
        programs.text[C] += &format!("int main(void) {{\n{calls}printf(\"done\\n\");\n}}\n");
        programs
    }

    fn scalar(&mut self, float_share: f64) -> Type {
        let choices = if self.random.f64() < float_share { 2 } else { SCALARS.len() };
        let (thrust, c, _) = SCALARS[self.random.usize(..choices)];
        let wide = self.random.choice(self.settings.wide_scalars).filter(|_| self.random.u8(..12) == 0);
        named(wide.map_or([thrust, c], |&wide| wide.into()))
    }

    fn any(&mut self, depth: u32, float_share: f64) -> Type {
        match self.random.u8(..10) {
            0..4 if depth > 0 => self.structure(depth - 1),
            4 if depth > 0 => self.array(depth - 1),
            5 if self.random.bool() && !self.settings.vector_sizes.is_empty() => self.vector(),
            _ => self.scalar(float_share),
        }
    }

    fn declare(&mut self, leaves: Vec<Leaf>, definitions: impl Fn(&str) -> [String; 2]) -> Type {
        self.types += 1;
        let name = format!("T{}", self.types);
        self.text.iter_mut().zip(definitions(&name)).for_each(|(text, definition)| *text += &(definition + "\n"));
        Type { name: [name.clone(), name], leaves }
    }

    fn structure(&mut self, depth: u32) -> Type {
        let (count, float_share, depth) =
            (self.random.usize(1..=4), self.random.f64() * 1.3, self.random.u32(..=depth));
        let mut fields: Vec<Type> = (0..count).map(|_| self.any(depth, float_share)).collect();
        if self.random.u8(..4) == 0 {
            fields = vec![fields[0].clone(); count];
        }
        let [thrust, c] = match self.random.u8(..12) {
            0 => ["@packed", "__attribute__((packed))"],
            1 if self.random.bool() => ["@align(16)", "__attribute__((aligned(16)))"],
            1 => ["@align(32)", "__attribute__((aligned(32)))"],
            _ => ["", ""],
        };
        let numbered = || fields.iter().enumerate();
        let leaves = numbered().flat_map(|(n, field)| within([format!("->f{n}"), format!(".f{n}")], field)).collect();
        let ours: String = numbered().map(|(n, field)| format!("f{n}: {}, ", field.name[THRUST])).collect();
        let theirs: String = numbered().map(|(n, field)| format!("{} f{n}; ", field.name[C])).collect();
        self.declare(leaves, |name| {
            [format!("struct {name} {thrust} {{ {ours}}}"), format!("typedef struct {c} {{ {theirs}}} {name};")]
        })
    }

    /// C passes an array by value only inside a struct.
    fn array(&mut self, depth: u32) -> Type {
        let (element, count) = (self.any(depth.min(1), 0.4), self.random.usize(1..=5));
        let leaves = (0..count).flat_map(|n| within([format!("->[{n}]"), format!(".e[{n}]")], &element)).collect();
        let [thrust, c] = &element.name;
        self.declare(leaves, |name| {
            [
                format!("type {name} = array[{thrust}; {count}];"),
                format!("typedef struct {{ {c} e[{count}]; }} {name};"),
            ]
        })
    }

    fn vector(&mut self) -> Type {
        let bytes = *self.random.choice(self.settings.vector_sizes).unwrap();
        let (thrust, c, size) =
            *self.random.choice(&SCALARS[..10]).filter(|lane| lane.2 < bytes).unwrap_or(&SCALARS[3]);
        let count = bytes / size;
        let leaves = [0, count - 1].map(|n| Leaf { path: [format!("->[{n}]"), format!("[{n}]")], ty: [thrust, c] });
        self.declare(leaves.into(), |name| {
            [
                format!("type {name} = NativeVector[{thrust}; {count}];"),
                format!("typedef {c} {name} __attribute__((vector_size({bytes})));"),
            ]
        })
    }

    fn variable(&mut self, name: String, ty: Type) -> Variable {
        let value = |leaf: &Leaf| {
            let ([thrust, c], bits) = (leaf.ty, self.random.u64(..));
            match thrust {
                "bool" => [(bits % 2 == 1).to_string(), (bits % 2).to_string()],
                "ptr" => [format!("({} as ptr)", bits as u32), format!("(void *){}ul", bits as u32)],
                "u128" => [format!("(({bits} as u128 << 64) + 7)"), format!("((({c}){bits}ull << 64) + 7)")],
                _ if thrust.starts_with('f') => {
                    [format!("({}.5 as {thrust})", bits as u16), format!("{}.5f", bits as u16)]
                }
                _ => [format!("({bits} as {thrust})"), format!("({c}){bits}ull")],
            }
        };
        Variable { name, values: ty.leaves.iter().map(value).collect(), ty }
    }

    fn add_signature(&mut self, number: usize) {
        let is_variadic = self.settings.variadic && number % 6 == 5;
        let float_share = self.random.f64();
        let mut arguments = Vec::new();
        let named_count = self.random.usize(1..=if is_variadic { 4 } else { 13 });
        for position in 0..named_count + if is_variadic { self.random.usize(8..24) } else { 0 } {
            let mut ty = if is_variadic { self.scalar(float_share) } else { self.any(2, float_share) };
            if is_variadic && position + 1 >= named_count {
                ty = promoted(ty);
            }
            arguments.push(self.variable(format!("a{position}"), ty));
        }
        let result = if is_variadic { self.scalar(0.5) } else { self.any(2, 0.3) };
        let result = self.variable("result".to_owned(), result);
        let ((fixed, extra), [our_convention, their_convention]) =
            (arguments.split_at(named_count), self.settings.convention);
        let each =
            |variables: &[Variable], text: &dyn Fn(&Variable) -> String| variables.iter().map(text).collect::<Vec<_>>();
        let passed = each(&arguments, &|argument| argument.name.clone()).join(", ");
        let checks = |side| each(&arguments, &|argument| argument.check(side, number)).concat();
        let setups = |side| each(&arguments, &|argument| argument.set(side)).concat();
        let [our_result, their_result] = &result.ty.name;

        let parameters = each(fixed, &|v| format!("{}: {}", v.name, v.ty.name[THRUST])).join(", ");
        let head =
            format!("({parameters}) {our_result} {our_convention} {}", if is_variadic { "@arbitraryArgs" } else { "" });
        let reads = each(extra, &|v| format!("var {} := arbitraryArg({});\n", v.name, v.ty.name[THRUST])).concat();
        self.text[THRUST] += &format!(
            "fn in_c{number}{head} @extern(\"in_c{number}\");
fn in_thrust{number}{head} {} @public @entrypoint {{\n{reads}{}{}return result;\n}}
fn from_thrust{number}() @public @entrypoint {{\n{}var result := in_c{number}({passed});\n{}}}\n",
            if is_variadic { "@noArgCount" } else { "" },
            checks(THRUST),
            result.set(THRUST),
            setups(THRUST),
            result.check(THRUST, number),
        );

        let parameters = each(fixed, &|v| format!("{} {}", v.ty.name[C], v.name)).join(", ");
        let head = |name| {
            format!(
                "{their_convention} {their_result} {name}{number}({parameters}{})",
                if is_variadic { ", ..." } else { "" }
            )
        };
        let reads = each(extra, &|v| format!("{0} {1} = va_arg(list, {0});\n", v.ty.name[C], v.name)).concat();
        let start =
            if is_variadic { format!("va_list list; va_start(list, a{});\n", named_count - 1) } else { String::new() };
        self.text[C] += &format!(
            "{};\nvoid from_thrust{number}(void);\n{} {{\n{start}{reads}{}{}return result;\n}}
void from_c{number}(void) {{\n{}{their_result} result = in_thrust{number}({passed});\n{}}}\n",
            head("in_thrust"),
            head("in_c"),
            checks(C),
            result.set(C),
            setups(C),
            result.check(C, number),
        );
    }
}

const C_PRELUDE: &str = "#include <stdarg.h>
int printf(const char *, ...);
void wrong(int number) { printf(\"signature %d is wrong\\n\", number); }\n";

fn named(ty: [&'static str; 2]) -> Type {
    Type { name: ty.map(str::to_owned), leaves: vec![Leaf { path: Default::default(), ty }] }
}

/// What C makes of an extra argument.
fn promoted(ty: Type) -> Type {
    match ty.name[THRUST].as_str() {
        "f32" => named(["f64", "double"]),
        "s8" | "u8" | "s16" | "u16" | "bool" => named(["s32", "int"]),
        _ => ty,
    }
}

fn within(step: [String; 2], inner: &Type) -> Vec<Leaf> {
    let longer =
        |leaf: &Leaf| Leaf { path: [THRUST, C].map(|side| step[side].clone() + &leaf.path[side]), ty: leaf.ty };
    inner.leaves.iter().map(longer).collect()
}

impl Variable {
    fn statements(&self, side: usize, statement: impl Fn(String, &str) -> String) -> String {
        let pairs = self.ty.leaves.iter().zip(&self.values);
        pairs.map(|(leaf, value)| statement(self.name.clone() + &leaf.path[side], &value[side])).collect()
    }

    fn set(&self, side: usize) -> String {
        let (name, ty) = (&self.name, &self.ty.name[side]);
        let declaration =
            if side == THRUST { format!("var {name}: {ty};\n") } else { format!("{ty} {name} = {{0}};\n") };
        declaration + &self.statements(side, |place, value| format!("{place} = {value};\n"))
    }

    fn check(&self, side: usize, number: usize) -> String {
        self.statements(side, |place, value| format!("if ({place} != {value}) {{ wrong({number}); }}\n"))
    }
}
