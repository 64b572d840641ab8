//! The tree as `-emit=ast` shows it.

use std::fmt::{self, Write};

use super::ast::{Expression, Function, Item, Kind, Literal, Module, Position, Statement, Variable};
use crate::dialect::joined;

pub fn dump(module: &Module<'_>, file_name: &str) -> String {
    let mut dumper = Dumper { text: String::new(), file_name };
    dumper.line(1, format_args!("Module:"));
    for item in &module.items {
        match item {
            Item::Function(function) => dumper.function(function),
            Item::Struct(structure) => {
                dumper.located(2, format_args!("Struct: {}", structure.name), structure.at);
                dumper.line(3, format_args!("Variables: ["));
                structure.fields.iter().for_each(|field| dumper.variable(4, field));
                dumper.line(3, format_args!("]"));
            }
        }
    }
    dumper.text
}

struct Dumper<'a> {
    text: String,
    file_name: &'a str,
}

impl Dumper<'_> {
    fn line(&mut self, level: usize, content: fmt::Arguments<'_>) {
        let _ = writeln!(self.text, "{}{content}", "  ".repeat(level));
    }

    fn located(&mut self, level: usize, content: fmt::Arguments<'_>, at: Position) {
        let file_name = self.file_name;
        self.line(level, format_args!("{content} @{file_name}:{}:{}", at.line, at.column));
    }

    fn function(&mut self, function: &Function<'_>) {
        self.line(2, format_args!("Function "));
        self.located(3, format_args!("Proto '{}'", function.name), function.at);
        self.line(3, format_args!("Params: [{}]", joined(function.parameters.iter().map(|parameter| parameter.name))));
        self.line(3, format_args!("Block {{"));
        for statement in &function.body {
            match statement {
                Statement::Declare(variable, value) => {
                    self.variable(4, variable);
                    self.expression(5, value);
                }
                Statement::Return(value, _) => {
                    self.line(4, format_args!("Return"));
                    match value {
                        Some(value) => self.expression(5, value),
                        None => self.line(5, format_args!("(void)")),
                    }
                }
                Statement::Evaluate(value) => self.expression(4, value),
            }
        }
        self.line(3, format_args!("}} // Block"));
    }

    fn variable(&mut self, level: usize, variable: &Variable<'_>) {
        let ty = variable.struct_name.map_or_else(|| joined(&variable.shape), str::to_owned);
        self.located(level, format_args!("VarDecl {}<{ty}>", variable.name), variable.at);
    }

    fn expression(&mut self, level: usize, expression: &Expression<'_>) {
        let at = expression.at;
        match &expression.kind {
            Kind::Literal(literal) => self.literal(level, literal, at),
            Kind::Variable(name) => self.located(level, format_args!("var: {name}"), at),
            Kind::Binary(operator, operands) => {
                self.located(level, format_args!("BinOp: {operator}"), at);
                operands.iter().for_each(|operand| self.expression(level + 1, operand));
            }
            Kind::Call(name, arguments) => {
                self.located(level, format_args!("Call '{name}' ["), at);
                arguments.iter().for_each(|argument| self.expression(level + 1, argument));
                self.line(level, format_args!("]"));
            }
            Kind::Print(argument) => {
                self.located(level, format_args!("Print ["), at);
                self.expression(level + 1, argument);
                self.line(level, format_args!("]"));
            }
        }
    }

    fn literal(&mut self, level: usize, literal: &Literal, at: Position) {
        match literal {
            Literal::Tensor { shape, elements } => {
                let title = if shape.is_empty() { "" } else { "Literal: " };
                self.located(level, format_args!("{title}{}", nested(shape, elements)), at);
            }
            Literal::Record(items) => {
                self.text += &("  ".repeat(level) + "Struct Literal: ");
                items.iter().for_each(|(item, at)| self.literal(level + 1, item, *at));
                self.located(level, format_args!(""), at);
            }
        }
    }
}

fn nested(shape: &[u64], elements: &[f64]) -> String {
    let Some((&extent, inner)) = shape.split_first() else { return scientific(elements[0]) };
    let items = elements.chunks(elements.len() / extent as usize).map(|item| nested(inner, item));
    format!("<{}>[ {}]", joined(shape), joined(items))
}

/// C's `%e`.
fn scientific(value: f64) -> String {
    let text = format!("{value:.6e}");
    match text.split_once('e') {
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(magnitude) => format!("{digits}e-{magnitude:0>2}"),
            None => format!("{digits}e+{exponent:0>2}"),
        },
        None => "INF".to_owned(),
    }
}
