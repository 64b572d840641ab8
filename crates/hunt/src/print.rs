//! Programs as Thrust source. Many share one file, so each one's top-level names end in its seed.

use crate::program::*;

/// Where a file's programs run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Host,
    Kernel,
}

/// A file that prints each program's answers on a line.
pub fn file(programs: &[Program], form: Form) -> String {
    let mut text = String::from(if form == Form::Kernel { "import std::gpu;\n\n" } else { "" });
    text += "fn printf(format: CString) s32 @arbitraryArgs @extern(\"printf\");\n\n";
    text += "fn mix(h: ptr[u64], value: u64) {\n    h->[0] = ((h->[0] << 7) | (h->[0] >> 57)) + value;\n}\n\n";
    text.extend(programs.iter().map(|program| Printer { program }.program(form)));
    let calls: String = programs.iter().map(|program| format!("    report_{}();\n", program.seed)).collect();
    format!("{text}fn main() s32 @public {{\n{calls}    return 0;\n}}\n")
}

/// What the file prints for a program with these answers.
pub fn line(answers: &[u64]) -> String {
    answers.iter().map(|answer| format!("{answer:x},")).collect()
}

struct Printer<'p> {
    program: &'p Program,
}

fn joined(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}\n")).collect()
}

fn symbol(operator: Operator) -> &'static str {
    ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "<", "<=", ">", ">=", "==", "!=", "&&", "||"]
        [operator as usize]
}

impl Printer<'_> {
    /// Only the items that are used, so that a shrunk program is short.
    fn program(&self, form: Form) -> String {
        let Program { seed, structs, constants, functions, entry, audit, .. } = self.program;
        let named = |name: String, text: &dyn Fn(&str) -> String| (text(&name), name);
        let structs = structs.iter().enumerate();
        let structs = structs.map(|(id, each)| named(format!("S{id}_{seed}"), &|name| self.structure(name, each)));
        let constants = constants.iter().map(|(constant, value)| {
            let declare = |name: &str| format!("const {name}: {} = {};\n", self.ty(&constant.ty), self.value(value));
            named(self.name(constant), &declare)
        });
        let functions = functions.iter().enumerate();
        let functions = functions.map(|(id, each)| named(format!("f{id}_{seed}"), &|name| self.function(name, each)));
        let items: Vec<(String, String)> = structs.chain(constants).chain(functions).collect();
        let roots = [self.function(&format!("entry_{seed}"), entry), self.function(&format!("audit_{seed}"), audit)];
        let used = |text: String, (item, name): (String, String)| {
            if text.contains(&name) { item + "\n" + &text } else { text }
        };
        items.into_iter().rfold(roots.join("\n") + "\n" + &self.report(form), used)
    }

    fn report(&self, form: Form) -> String {
        let Program { seed, inputs, state, .. } = self.program;
        let inputs = joined(inputs.map(|input| format!("{input:#x}")));
        let (initial, state) = (self.value(state), self.ty(&state.ty));
        let (kernel, run) = match form {
            Form::Host => (
                String::new(),
                format!(
                    "for var i: u32 = 0; i < {LANES}; i++; {{
    entry_{seed}(answers[i], deref volatile inputs[i], states[i]);
}}"
                ),
            ),
            Form::Kernel => (
                format!(
                    "fn kernel_{seed}(inputs: const ptr[u64], states: ptr[{state}], answers: ptr[u64]) @kernel({LANES}) {{
    var i: u32 = gpu::globalId(0);
    var h: u64 = 0;
    entry_{seed}(ref h, inputs->[i], states[i]);
    answers->[i] = h;
}}\n\n"
                ),
                format!(
                    "var inputBuffer @dealloc := gpu::upload[u64](inputs[0], {LANES});
var stateBuffer @dealloc := gpu::upload[{state}](states[0], {LANES});
var answerBuffer @dealloc := gpu::newBuffer[u64]({LANES});
gpu::launch(kernel_{seed}, gpu::groups(1, 1, 1), inputBuffer, stateBuffer, answerBuffer);
gpu::download(stateBuffer, states[0]);
gpu::download(answerBuffer, answers[0]);"
                ),
            ),
        };
        let (run, zeros) = (indented(&run), ["0"; LANES].join(", "));
        format!(
            "{kernel}fn report_{seed}() @noInline {{
    var inputs: array[u64; {LANES}] = fixed[{inputs}];
    var answers: array[u64; {LANES}] = fixed[{zeros}];
    var states: array[{state}; {LANES}];
    for var i: u32 = 0; i < {LANES}; i++; {{ states->[i] = {initial}; }}
{run}    for var i: u32 = 0; i < {LANES}; i++; {{
        audit_{seed}(answers[i], states[i]);
        printf(\"%llx,\", answers->[i]);
    }}
    printf(\"\\n\");
}}\n\n"
        )
    }

    fn structure(&self, name: &str, structure: &Struct) -> String {
        let fields = joined(structure.fields.iter().enumerate().map(|(at, ty)| format!("m{at}: {}", self.ty(ty))));
        let generic = if structure.is_generic { "[T]" } else { "" };
        format!("struct {name}{generic}{} {{ {fields} }}\n", if structure.is_packed { " @packed" } else { "" })
    }

    /// Every function takes the answer so far as `h`.
    fn function(&self, name: &str, function: &Function) -> String {
        let Function { is_generic, attribute, parameters, result, body } = function;
        let parameters = joined(parameters.iter().map(|each| format!("{}: {}", self.name(each), self.ty(&each.ty))));
        let result = result.as_ref().map(|ty| format!(" {}", self.ty(ty))).unwrap_or_default();
        let generic = if *is_generic { "[T]" } else { "" };
        format!("fn {name}{generic}(h: ptr[u64], {parameters}){result}{attribute} {}\n", self.block(body))
    }

    fn name(&self, variable: &Variable) -> String {
        let is_constant = self.program.constants.iter().any(|(constant, _)| constant.id == variable.id);
        if is_constant { format!("C{}_{}", variable.id, self.program.seed) } else { format!("v{}", variable.id) }
    }

    fn ty(&self, ty: &Type) -> String {
        match ty {
            Type::Int(int) => int.name.into(),
            Type::Bool => "bool".into(),
            Type::Array(element, count) => format!("array[{}; {count}]", self.ty(element)),
            Type::Struct(id, None) => format!("S{id}_{}", self.program.seed),
            Type::Struct(id, Some(int)) => format!("S{id}_{}[{}]", self.program.seed, int.name),
            Type::Pointer(target) => format!("ptr[{}]", self.ty(target)),
        }
    }

    fn block(&self, statements: &[Statement]) -> String {
        let lines: String = statements.iter().map(|statement| self.statement(statement) + "\n").collect();
        format!("{{\n{}}}", indented(&lines))
    }

    fn declaration(&self, variable: &Variable, value: &Expr) -> String {
        format!("var {}: {} = {};", self.name(variable), self.ty(&variable.ty), self.value(value))
    }

    fn statement(&self, statement: &Statement) -> String {
        match statement {
            Statement::Declare(variable, value) => self.declaration(variable, value),
            Statement::Assign(place, None, value) => {
                format!("{} = {};", self.element_address(place).unwrap_or_else(|| self.place(place)), self.value(value))
            }
            Statement::Assign(place, Some(operator), value) => {
                format!("{} {}= {};", self.place(place), symbol(*operator), self.value(value))
            }
            Statement::Evaluate(value) => format!("{};", self.exact(value)),
            Statement::Observe(value) => format!("mix(h, {} as u64);", self.exact(value)),
            Statement::If(condition, then, otherwise) => {
                let otherwise = match otherwise.as_slice() {
                    [] => String::new(),
                    [chained @ Statement::If(..)] => format!(" el{}", self.statement(chained)),
                    _ => format!(" else {}", self.block(otherwise)),
                };
                format!("if {} {}{otherwise}", self.exact(condition), self.block(then))
            }
            Statement::Loop { counter, start, condition, step, body } => {
                let (start, body) = (self.declaration(counter, start), self.block(body));
                match (condition.as_ref().map(|condition| self.exact(condition)), step) {
                    (Some(condition), Some(step)) => format!("for {start} {condition}; {}; {body}", self.exact(step)),
                    (Some(condition), None) => format!("while {start} {condition}; {body}"),
                    (None, _) => format!("{start}\nloop {body}"),
                }
            }
            Statement::Block(statements) => self.block(statements),
            Statement::Defer(statements) => format!("defer {}", self.block(statements)),
            Statement::Jump(jump) => format!("{jump:?};").to_lowercase(),
            Statement::Return(Some(value)) => format!("return {};", self.value(value)),
            Statement::Return(None) => "return;".into(),
        }
    }

    fn place(&self, place: &Place) -> String {
        let name = self.name(&place.root);
        match (&place.root.ty, place.path.is_empty()) {
            (Type::Pointer(target), true) if place.is_respelled && !matches!(**target, Type::Array(..)) => {
                name + "->[0]"
            }
            (Type::Pointer(_), true) => format!("(deref {name})"),
            _ => self.steps(name, &place.path),
        }
    }

    fn steps(&self, root: String, path: &[Step]) -> String {
        path.iter().fold(root, |text, step| match step {
            Step::Field(field) => format!("{text}->m{field}"),
            Step::Index(index) => format!("{text}->[{}]", self.value(index)),
        })
    }

    /// `a[i]`, if the place is an element and is to be written that way.
    fn element_address(&self, place: &Place) -> Option<String> {
        let (Step::Index(index), path) = place.path.split_last().filter(|_| place.is_respelled)? else { return None };
        Some(format!("{}[{}]", self.steps(self.name(&place.root), path), self.value(index)))
    }

    /// Where the expression's type is expected, which then reaches its operands.
    fn value(&self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Binary(operator, operands) if expr.ty != Type::Bool => {
                let is_literal = matches!(operands[0].kind, ExprKind::Literal(_));
                let left = if is_literal { self.exact(&operands[0]) } else { self.value(&operands[0]) };
                format!("({left} {} {})", symbol(*operator), self.value(&operands[1]))
            }
            _ => self.loose(expr),
        }
    }

    /// Where something else settles the type, so that a literal or a narrower value needs no cast.
    fn loose(&self, expr: &Expr) -> String {
        match (&expr.kind, &expr.ty) {
            (ExprKind::Literal(value), Type::Int(int)) if int.is_signed => (*value as i128).to_string(),
            (ExprKind::Literal(value), Type::Int(_)) if *value <= u64::MAX.into() => value.to_string(),
            (ExprKind::Widen(operand), _) => self.exact(operand),
            _ => self.exact(expr),
        }
    }

    /// Text that has the expression's type wherever it stands.
    fn exact(&self, expr: &Expr) -> String {
        let ty = self.ty(&expr.ty);
        match &expr.kind {
            ExprKind::Literal(value) if expr.ty == Type::Bool => (*value != 0).to_string(),
            ExprKind::Literal(value) if ty == "u128" && *value > u64::MAX.into() => {
                format!("((({:#x} as u128) << 64) | {:#x})", value >> 64, *value as u64)
            }
            ExprKind::Literal(_) => format!("({} as {ty})", self.loose(expr)),
            ExprKind::Read(place) => self.place(place),
            ExprKind::Address(place) => {
                self.element_address(place).unwrap_or_else(|| format!("(ref {})", self.place(place)))
            }
            ExprKind::Negate(operand) => format!("(-{})", self.exact(operand)),
            ExprKind::Not(operand) => format!("({}{})", if ty == "bool" { "!" } else { "~" }, self.exact(operand)),
            ExprKind::Binary(operator, operands) => {
                format!("({} {} {})", self.exact(&operands[0]), symbol(*operator), self.loose(&operands[1]))
            }
            ExprKind::Cast(operand) | ExprKind::Widen(operand) => format!("({} as {ty})", self.exact(operand)),
            ExprKind::Float(operator, operands) => {
                let [left, right] = operands.each_ref().map(|operand| self.exact(operand));
                format!("(({left} as f32 {} {right} as f32) as {ty})", symbol(*operator))
            }
            ExprKind::Increment { place, is_up, is_prefix } => {
                let (place, sign) = (self.place(place), if *is_up { "++" } else { "--" });
                if *is_prefix { format!("({sign}{place})") } else { format!("({place}{sign})") }
            }
            ExprKind::Aggregate(parts) if matches!(expr.ty, Type::Array(..)) => {
                format!("fixed[{}]", joined(parts.iter().map(|part| self.value(part))))
            }
            // The fields are evaluated as they are declared, however they are written.
            ExprKind::Aggregate(parts) => {
                let fields = parts.iter().enumerate().rev().map(|(at, part)| format!("m{at}: {}", self.value(part)));
                format!("new {ty} {{ {} }}", joined(fields))
            }
            ExprKind::Call { function, type_argument, arguments, is_respelled } => {
                self.call(*function, *type_argument, arguments, *is_respelled)
            }
        }
    }

    /// Respelled, it leaves its type argument to inference or names its arguments, last first.
    fn call(&self, function: usize, type_argument: Option<Int>, arguments: &[Expr], is_respelled: bool) -> String {
        let name = format!("f{function}_{}", self.program.seed);
        let mut texts: Vec<String> = arguments.iter().map(|argument| self.value(argument)).collect();
        match (type_argument, is_respelled) {
            (Some(int), false) => return format!("{name}[{}](h, {})", int.name, joined(texts)),
            (Some(_), true) => texts[0] = self.exact(&arguments[0]),
            (None, true) => {
                let named = self.program.functions[function].parameters.iter().zip(texts).rev();
                texts = named.map(|(parameter, text)| format!("{} = {text}", self.name(parameter))).collect();
            }
            (None, false) => {}
        }
        format!("{name}(h, {})", joined(texts))
    }
}
