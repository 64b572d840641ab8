//! Instructions, their operands, and constant expressions.

use std::fmt::{Result, Write};

use super::Printer;
use crate::*;

/// Binds tighter than any binary operator.
const UNARY: u8 = 11;

impl Printer<'_, '_> {
    pub(super) fn instruction(&mut self, instruction: &Instruction<'_>) -> Result {
        if let Some(predicate) = &instruction.predicate {
            write!(self, "@{}{} ", if predicate.negated { "!" } else { "" }, predicate.register.text)?;
        }
        self.write_str(instruction.opcode.name())?;
        let is_family = instruction.opcode.name().contains('.');
        for (index, modifier) in instruction.modifiers.iter().enumerate() {
            // Joined to `cp.async`, the modifier `.bulk` would spell another opcode.
            if is_family && index == 0 && extends_opcode(instruction.opcode, modifier) {
                self.write_str(" ")?;
            }
            write!(self, "{}", modifier.kind)?;
        }
        self.operands(if instruction.operands.is_empty() { "" } else { " " }, &instruction.operands, ";")
    }

    fn operands(&mut self, open: &str, operands: &[Operand<'_>], close: &str) -> Result {
        self.write_str(open)?;
        self.list(operands, |operand| operand.span, Self::operand)?;
        self.write_str(close)
    }

    pub(super) fn operand(&mut self, operand: &Operand<'_>) -> Result {
        match &operand.kind {
            OperandKind::Name(name) | OperandKind::Special { name, .. } => self.write_str(name),
            OperandKind::Sink(()) => self.write_str("_"),
            OperandKind::Constant(value) => self.expression(value, 0),
            OperandKind::Component { of, selector } => write!(self, "{of}.{selector}"),
            OperandKind::Offset { base, offset } => write!(self, "{}+{offset}", base.text),
            OperandKind::Element { array, index } => write!(self, "{}[{index}]", array.text),
            OperandKind::Address { base, offset, unified } => {
                self.write_str("[")?;
                self.optional("", base.map(|base| base.text), "")?;
                self.optional(if base.is_some() { "+" } else { "" }, offset.as_ref(), "")?;
                self.write_str(if *unified { "].unified" } else { "]" })
            }
            OperandKind::Coordinates(parts) => self.operands("[", parts, "]"),
            OperandKind::Vector(parts) => self.operands("{", parts, "}"),
            OperandKind::Arguments(parts) => self.operands("(", parts, ")"),
            OperandKind::Pair(pair) => {
                self.operand(&pair[0])?;
                self.write_str("|")?;
                self.operand(&pair[1])
            }
            OperandKind::Not(inner) => write!(self, "!{inner}"),
            OperandKind::Negated(inner) => write!(self, "-{inner}"),
        }
    }

    /// Adds the parentheses that a tree built by hand lacks, where it binds less tightly than `weakest`.
    pub(super) fn expression(&mut self, expression: &Expr<'_>, weakest: u8) -> Result {
        match &expression.kind {
            ExprKind::Binary { operator, .. } if operator.precedence() < weakest => write!(self, "({expression})"),
            ExprKind::Conditional { .. } if weakest > 0 => write!(self, "({expression})"),
            ExprKind::Integer { text, .. } | ExprKind::Float { text, .. } | ExprKind::Symbol(text) => {
                self.write_str(text)
            }
            ExprKind::WarpSize(()) => self.write_str("WARP_SZ"),
            ExprKind::Generic(name) => write!(self, "generic({})", name.text),
            ExprKind::Mask { mask, value } => write!(self, "{mask:#x}({value})"),
            ExprKind::Parenthesized(value) => write!(self, "({value})"),
            ExprKind::Cast { to, value } => {
                write!(self, "(.{to})")?;
                self.expression(value, UNARY)
            }
            ExprKind::Unary { operator, value } => {
                self.write_str(operator.name())?;
                self.expression(value, UNARY)
            }
            ExprKind::Binary { operator, left, right } => {
                self.expression(left, operator.precedence())?;
                write!(self, " {operator} ")?;
                self.expression(right, operator.precedence() + 1)
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                self.expression(condition, 1)?;
                write!(self, " ? {then} : {otherwise}")
            }
        }
    }
}

fn extends_opcode(opcode: Opcode, modifier: &Modifier<'_>) -> bool {
    let joined = format!("{opcode}{}", modifier.kind);
    Opcode::ALL
        .iter()
        .any(|longer| longer.name().strip_prefix(&joined).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
}
