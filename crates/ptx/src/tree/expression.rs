use serde::Serialize;

use super::{Name, Span};
use crate::Type;
use crate::isa::keywords;

/// A constant expression. In an initialiser it may also take the address of a symbol.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Expr<'a> {
    #[serde(flatten)]
    pub kind: ExprKind<'a>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ExprKind<'a> {
    Integer {
        text: &'a str,
        value: u64,
    },
    /// Decimal, or the exact bits after `0f` or `0d`. `text` is what is printed, so a NaN keeps its payload.
    Float {
        text: &'a str,
        value: f64,
    },
    /// `WARP_SZ`
    WarpSize(()),
    Symbol(&'a str),
    /// `generic(symbol)`
    Generic(Name<'a>),
    /// `0xff00(value)`: one byte of a constant or an address.
    Mask {
        mask: u64,
        value: Box<Expr<'a>>,
    },
    Parenthesized(Box<Expr<'a>>),
    /// `(.s64)` or `(.u64)`
    Cast {
        to: Type,
        value: Box<Expr<'a>>,
    },
    Unary {
        operator: UnaryOperator,
        value: Box<Expr<'a>>,
    },
    Binary {
        operator: BinaryOperator,
        left: Box<Expr<'a>>,
        right: Box<Expr<'a>>,
    },
    Conditional {
        condition: Box<Expr<'a>>,
        then: Box<Expr<'a>>,
        otherwise: Box<Expr<'a>>,
    },
}

keywords! {
    UnaryOperator { Plus "+", Minus "-", Not "!", Complement "~" }
}

keywords! {
    BinaryOperator {
        Multiply "*", Divide "/", Remainder "%", Add "+", Subtract "-", ShiftLeft "<<", ShiftRight ">>", Less "<",
        Greater ">", LessOrEqual "<=", GreaterOrEqual ">=", Equal "==", NotEqual "!=", BitAnd "&", BitXor "^",
        BitOr "|", And "&&", Or "||",
    }
}

impl BinaryOperator {
    /// As in C: from 1 for `||` to 10 for `*`.
    pub fn precedence(self) -> u8 {
        use BinaryOperator::*;
        match self {
            Multiply | Divide | Remainder => 10,
            Add | Subtract => 9,
            ShiftLeft | ShiftRight => 8,
            Less | Greater | LessOrEqual | GreaterOrEqual => 7,
            Equal | NotEqual => 6,
            BitAnd => 5,
            BitXor => 4,
            BitOr => 3,
            And => 2,
            Or => 1,
        }
    }
}

impl<'a> Expr<'a> {
    /// Visits every symbol whose address it takes.
    pub fn for_each_symbol(&self, visit: &mut impl FnMut(Name<'a>)) {
        match &self.kind {
            ExprKind::Integer { .. } | ExprKind::Float { .. } | ExprKind::WarpSize(()) => {}
            ExprKind::Symbol(text) => visit(Name { text, span: self.span }),
            ExprKind::Generic(name) => visit(*name),
            ExprKind::Mask { value, .. }
            | ExprKind::Parenthesized(value)
            | ExprKind::Cast { value, .. }
            | ExprKind::Unary { value, .. } => value.for_each_symbol(visit),
            ExprKind::Binary { left, right, .. } => [left, right].iter().for_each(|side| side.for_each_symbol(visit)),
            ExprKind::Conditional { condition, then, otherwise } => {
                [condition, then, otherwise].iter().for_each(|part| part.for_each_symbol(visit));
            }
        }
    }
}
