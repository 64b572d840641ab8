//! `e as T`.

use thrust_diagnostics::Span;
use thrust_syntax::ast::Expr;

use super::{Kind, Node, NodeId};
use crate::analyzer::{Analyzer, error};
use crate::types::{Ty, TyKind};

impl<'a> Analyzer<'a> {
    /// Directly `under_deref`, an element that is a pointer stands for its slot.
    pub(super) fn cast(
        &mut self,
        value: &'a Expr<'a>,
        ty: &'a Expr<'a>,
        under_deref: bool,
        span: Span,
    ) -> Option<NodeId> {
        let (node, ty) = (self.operand(value), self.sized_type(ty));
        let (mut node, ty) = (node?, ty?);
        if self.is_tensor(ty) {
            return self.coerce(node, ty);
        } else if self.nodes[node].is_slot && self.types.is_pointer(ty) && (under_deref || self.is_hidden_string(node))
        {
            node = self.address_of(node, false, value.span);
        }
        self.lint_address_cast(node, ty);
        // A list has no width of its own to keep, so it is built in the type asked for.
        let settled = match self.settle_list(node, ty) {
            Some(list) => list?,
            None if self.types.is_pointer_like(ty) && self.nodes[node].is_place => node,
            None => self.natural(node)?,
        };
        self.cast_settled(settled, ty, span)
    }

    pub fn cast_settled(&mut self, settled: NodeId, ty: Ty, span: Span) -> Option<NodeId> {
        if let Some(diagnostic) = self.hiding_error(self.ty(settled), ty, span).filter(|_| !self.accepts(settled, ty)) {
            return self.fail(diagnostic);
        }
        let result = match self.try_cast(settled, ty) {
            Some(result) => result,
            None => {
                let read = self.read_implicitly(settled);
                let read = self.natural(read)?;
                self.try_cast(read, ty).or_else(|| self.bad_cast(read, ty, span))?
            }
        };
        // The result is a plain value, even where nothing had to be done.
        let Node { kind, is_place, .. } = self.nodes[result];
        let is_plain = !is_place && !matches!(kind, Kind::AddressOf { .. } | Kind::Text(_));
        Some(match is_plain {
            true => self.nodes.add(Node { ty, span, is_literal: false, ..self.nodes[result] }),
            false => self.node(Kind::Reinterpret(result), ty, span),
        })
    }

    /// Whether this is `s[0]` for an `s` of the older dialect, which points at a hidden string variable.
    fn is_hidden_string(&self, slot: NodeId) -> bool {
        let Kind::Offset(base, _) = self.nodes[slot].kind else { return false };
        let is_hidden = |id: crate::stmt::VariableId| {
            self.variables[id].remembered.is_some() && self.types.is_pointer(self.variables[id].ty)
        };
        matches!(self.nodes[base].kind, Kind::Variable(id) if is_hidden(id))
    }

    fn try_cast(&mut self, node: NodeId, ty: Ty) -> Option<NodeId> {
        use TyKind::*;
        let (from, to, span) = (self.ty(node), self.types.bare(ty), self.nodes[node].span);
        let is_int = |ty: Ty| self.types.int(ty).is_some();
        let source = match (self.types.kind(from), self.types.kind(to)) {
            _ if from == to => return Some(node),
            (Scalar(_), Scalar(_)) => {
                let is_allowed = if from == Ty::BOOL { is_int(to) } else { to != Ty::BOOL || is_int(from) };
                return is_allowed.then(|| self.convert_number(node, to));
            }
            (Pointer { .. }, Scalar(_)) if is_int(to) => {
                let address = self.reinterpret(node, Ty::USIZE);
                return Some(self.convert_number(address, to));
            }
            (Scalar(_), Pointer { .. }) if is_int(from) => {
                let number = self.natural(node)?;
                self.convert_number(number, Ty::USIZE)
            }
            (Pointer { .. }, Pointer { .. } | Thin { .. }) | (Thin { .. } | Function(_), Pointer { .. }) => node,
            (Pointer { to: Ty::VOID, .. }, Function(_)) => node,
            (Array { element: a, .. }, Thin { element: b, .. }) if self.types_match(a, b, span) => self.stored(node)?,
            (Array { .. }, Pointer { .. }) => self.stored(node)?,
            (Struct { .. } | Scalar(_), Pointer { .. }) if from != Ty::CHAR && self.nodes[node].is_place => {
                self.stored(node)?
            }
            _ if self.types_match(from, to, span) => node,
            _ => return None,
        };
        Some(self.reinterpret(source, ty))
    }

    /// The address of a place, or of lasting storage for a literal.
    fn stored(&mut self, node: NodeId) -> Option<NodeId> {
        let Node { kind, ty, span, is_place, .. } = self.nodes[node];
        if is_place {
            return Some(self.address_of(node, false, span));
        }
        let pointer = self.types.pointer(ty);
        matches!(kind, Kind::Aggregate(_)).then(|| self.node(Kind::Storage(node), pointer, span))
    }

    #[cold]
    fn bad_cast(&mut self, node: NodeId, ty: Ty, span: Span) -> Option<NodeId> {
        let (from, to, text) = (self.ty(node), self.types.bare(ty), self.quote(self.nodes[node].span, "…"));
        let (source, target) = (self.show(from), self.show(to));
        let help = match (self.types.kind(from), self.types.kind(to)) {
            (TyKind::Pointer { .. }, _) if self.frame.body.under_deref == Some(span.start) => {
                Some(format!("`deref` takes everything to its right: write `(deref {text}) as {target}`"))
            }
            (TyKind::Pointer { .. }, _) if to == Ty::BOOL => Some(format!("write `{text} != nullptr`")),
            _ if to == Ty::BOOL && self.types.float(from).is_some() => Some(format!("write `{text} != 0.0`")),
            _ if from == Ty::STRING && self.types.is_number(to) && to != Ty::USIZE => {
                let module = if self.types.int(to).is_some() { "int" } else { "float" };
                Some(format!("to read a number from text, write `{module}::parse[{target}]({text})`"))
            }
            (_, TyKind::Scalar(_)) if from == Ty::BOOL => {
                Some(format!("go through an integer: `{text} as u8 as {target}`"))
            }
            (TyKind::Tensor { .. }, TyKind::Scalar(_)) => Some(format!("write `tensor::cast[{target}]({text})`")),
            (TyKind::Vector { .. }, _) | (_, TyKind::Vector { .. }) => Some("convert the lanes one by one".into()),
            _ if self.types.is_pointer_like(from)
                && (self.types.is_pointer_like(to) || self.types.int(to).is_some()) =>
            {
                Some(format!("go through an untyped pointer: `{text} as ptr as {target}`"))
            }
            _ => None,
        };
        self.fail(error("E0032", format!("`{source}` cannot be cast to `{target}`")).at(span, "").maybe_help(help))
    }
}
