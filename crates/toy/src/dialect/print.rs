//! The dialect as text, in its custom or MLIR's generic form.

use super::location::Quoted;
use super::{Function, Location, Module, Op, OpKind, Type, Value, joined};
use crate::Snapshot;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PrintOptions {
    pub generic: bool,
    pub locations: bool,
}

impl PrintOptions {
    fn trailer(self, location: &Location) -> String {
        if self.locations { format!(" {location}") } else { String::new() }
    }
}

impl Snapshot for Module {
    fn text(&self, options: PrintOptions) -> String {
        // The generic form numbers values through the whole module, starting with the last function.
        let mut next = Numbers::default();
        let mut functions = Vec::new();
        for function in self.functions.iter().rev() {
            if !options.generic {
                next = Numbers::default();
            }
            functions.push(Printer::new(function, options, &mut next).function());
        }
        functions.reverse();
        let (body, trailer) = (functions.concat(), options.trailer(&self.location));
        match (options.generic, body.is_empty()) {
            (false, _) => format!("module {{\n{body}}}{trailer}\n"),
            (true, false) => format!("\"builtin.module\"() ({{\n{body}}}) : () -> (){trailer}\n"),
            (true, true) => format!("\"builtin.module\"() ({{\n^bb0:\n}}) : () -> (){trailer}\n"),
        }
    }

    fn operation_count(&self) -> usize {
        1 + self.functions.iter().map(|function| 1 + function.ops.len()).sum::<usize>()
    }
}

#[derive(Default)]
struct Numbers {
    parameter: usize,
    result: usize,
}

struct Printer<'a> {
    function: &'a Function,
    options: PrintOptions,
    names: Vec<String>,
}

impl<'a> Printer<'a> {
    fn new(function: &'a Function, options: PrintOptions, next: &mut Numbers) -> Printer<'a> {
        let mut names = vec![String::new(); function.value_count()];
        for (parameter, _) in &function.parameters {
            names[parameter.index()] = format!("%arg{}", next.parameter);
            next.parameter += 1;
        }
        for result in function.ops.iter().filter_map(|op| op.result) {
            names[result.index()] = format!("%{}", next.result);
            next.result += 1;
        }
        Printer { function, options, names }
    }

    fn function(&self) -> String {
        let Printer { function, options, names } = self;
        let parameters = joined(function.parameters.iter().map(|(value, location)| {
            format!("{}: {}{}", names[value.index()], function[*value], options.trailer(location))
        }));
        let body: String = function.ops.iter().map(|op| self.op(op)).collect();
        let trailer = options.trailer(&function.location);
        if options.generic {
            let values: Vec<Value> = function.parameters.iter().map(|(value, _)| *value).collect();
            let (ty, name) = (self.function_type(&values, function.result.as_ref()), Quoted(&function.name));
            let entry = if values.is_empty() { String::new() } else { format!("  ^bb0({parameters}):\n") };
            let visibility = if function.private { " {sym_visibility = \"private\"}" } else { "" };
            let header = format!("  \"toy.func\"() <{{function_type = {ty}, sym_name = {name}}}> ({{\n");
            format!("{header}{entry}{body}  }}){visibility} : () -> (){trailer}\n")
        } else {
            let visibility = if function.private { "private " } else { "" };
            let result = function.result.as_ref().map_or(String::new(), |ty| format!(" -> {ty}"));
            format!("  toy.func {visibility}{}({parameters}){result} {{\n{body}  }}{trailer}\n", symbol(&function.name))
        }
    }

    fn function_type(&self, inputs: &[Value], result: Option<&Type>) -> String {
        let inputs = joined(inputs.iter().map(|&input| &self.function[input]));
        format!("({inputs}) -> {}", result.map_or("()".to_owned(), Type::to_string))
    }

    fn op(&self, op: &Op) -> String {
        let definition = op.result.map_or(String::new(), |result| format!("{} = ", self.names[result.index()]));
        let operands = joined(op.operands.iter().map(|operand| &self.names[operand.index()]));
        let text = if self.options.generic { self.generic(op, &operands) } else { self.custom(op, &operands) };
        format!("    {definition}{text}{}\n", self.options.trailer(&op.location))
    }

    fn signature(&self, op: &Op) -> String {
        self.function_type(&op.operands, op.result.map(|result| &self.function[result]))
    }

    fn generic(&self, op: &Op, operands: &str) -> String {
        let properties = match &op.kind {
            OpKind::Constant(value) => format!(" <{{value = {value}}}>"),
            OpKind::Access(index) => format!(" <{{index = {index} : i64}}>"),
            OpKind::Call(callee) => format!(" <{{callee = {}}}>", symbol(callee)),
            _ => String::new(),
        };
        format!("\"{}\"({operands}){properties} : {}", op.kind.name(), self.signature(op))
    }

    fn custom(&self, op: &Op, operands: &str) -> String {
        let type_of = |value: Option<&Value>| value.map_or(String::new(), |&value| self.function[value].to_string());
        let (input, output) = (type_of(op.operands.first()), type_of(op.result.as_ref()));
        let rest = match &op.kind {
            OpKind::Constant(value @ super::Constant::Tensor(_)) => format!(" {value}"),
            OpKind::Constant(value) => format!(" {value} : {output}"),
            OpKind::Add | OpKind::Mul if input == output && type_of(op.operands.last()) == output => {
                format!(" {operands} : {output}")
            }
            OpKind::Add | OpKind::Mul => format!(" {operands} : {}", self.signature(op)),
            OpKind::Transpose | OpKind::Reshape => format!("({operands} : {input}) to {output}"),
            OpKind::Cast => format!(" {operands} : {input} to {output}"),
            OpKind::Access(index) => format!(" {operands}[{index}] : {input} -> {output}"),
            OpKind::Call(callee) => format!(" {}({operands}) : {}", symbol(callee), self.signature(op)),
            OpKind::Return if op.operands.is_empty() => String::new(),
            OpKind::Print | OpKind::Return => format!(" {operands} : {input}"),
        };
        op.kind.name().to_owned() + &rest
    }
}

fn symbol(name: &str) -> String {
    let bare = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(super::scanner::continues_word);
    if bare { format!("@{name}") } else { format!("@{}", Quoted(name)) }
}
