//! Warnings about code that is valid but probably not what was meant.

mod addresses;
mod comparisons;
mod format;
mod narrow;
mod storage;
mod stores;
mod unused;

pub(crate) use addresses::ADDRESS_AND_VALUE;
pub(crate) use stores::Stores;
use thrust_diagnostics::{Diagnostic, Span};
use thrust_syntax::ast::{BinaryOp, Expr, ExprKind};

use crate::analyzer::{Analyzer, warning};
use crate::expr::{Kind, NodeId};
use crate::types::Ty;

pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// How tightly C binds the operators that share one level in Thrust.
fn level_in_c(op: BinaryOp) -> Option<u8> {
    Some(match op {
        BinaryOp::Add | BinaryOp::Subtract => 5,
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight => 4,
        BinaryOp::And => 3,
        BinaryOp::Xor => 2,
        BinaryOp::Or => 1,
        _ => return None,
    })
}

impl Analyzer<'_> {
    /// Warns of something that depends on values or types. In a generic it may be right for another instance.
    pub fn warn_of_value(&mut self, diagnostic: Diagnostic) {
        if self.frame.type_arguments.is_empty() {
            self.warn(diagnostic);
        }
    }

    pub fn lint_precedence(&mut self, op: BinaryOp, left: &Expr, span: Span) {
        let ExprKind::Binary(inner, first, middle) = left.kind else { return };
        if level_in_c(op).zip(level_in_c(inner)).is_some_and(|(outer, inner)| outer > inner) {
            let rest = self.quote(Span::new(left.span.end, span.end), " …");
            let (first, middle, (a, b)) =
                (self.quote(first.span, "…"), self.quote(middle.span, "…"), (inner.text(), op.text()));
            let diagnostic = warning("W0036", format!("`{b}` does not bind tighter than `{a}`, as it does in C"))
                .at(span, format!("this means `({first} {a} {middle}){rest}`"));
            self.warn(diagnostic.help(format!("write those parentheses, or `{first} {a} ({middle}{rest})`")));
        }
    }

    pub fn lint_statement(&mut self, expr: &Expr, node: NodeId) {
        if self.nodes[node].has_effects || self.ty(node) == Ty::VOID {
            return;
        }
        let help = match (expr.kind, self.nodes[node].kind) {
            (ExprKind::Binary(BinaryOp::Equal, ..), _) => Some("`==` compares; to assign, write `=`"),
            (_, Kind::Function(_)) => Some("to call the function, add `(…)`"),
            _ => None,
        };
        self.warn(warning("W0028", "this statement has no effect").at(expr.span, "").maybe_help(help));
    }
}
