//! Implicit conversions, and what to say when there is none.

use thrust_diagnostics::{Diagnostic, Span};
use thrust_ir::FloatType;
use thrust_syntax::ast::ListKind;

use super::{Kind, Node, NodeId};
use crate::analyzer::{Analyzer, error, warning};
use crate::names::Meaning;
use crate::types::{Ty, TyKind};

impl<'a> Analyzer<'a> {
    /// Settles a node where that type is expected.
    #[inline]
    pub fn coerce(&mut self, node: NodeId, ty: Ty) -> Option<NodeId> {
        self.coerce_for(node, ty, None)
    }

    /// The same, with the text that asks for the type.
    pub fn coerce_for(&mut self, node: NodeId, ty: Ty, demand: Option<Span>) -> Option<NodeId> {
        self.coerce_explained(node, ty, demand, |this, diagnostic, demand| {
            let named = this.interner.intern(this.sources.text(demand));
            match this.scopes.find(named, this.frame.floor) {
                Some((_, Meaning::Variable(id)))
                    if this.variables[id].narrow_literal.is_some()
                        && this.is_same_kind(this.variables[id].ty, node) =>
                {
                    this.explain_narrow(diagnostic, id)
                }
                Some((_, Meaning::Variable(id))) if this.points_at_type_of(this.variables[id].ty, node) => {
                    let name = this.text(this.variables[id].name);
                    diagnostic.help(format!("to write where it points, assign to `{name}->[0]`"))
                }
                _ => diagnostic.also(demand, "expected because of this"),
            }
        })
    }

    /// Whether a wider type of that kind could take the node.
    fn is_same_kind(&self, ty: Ty, node: NodeId) -> bool {
        self.types.int(ty).is_some() || self.types.float(self.ty(node)).is_some()
    }

    fn points_at_type_of(&mut self, pointer: Ty, node: NodeId) -> bool {
        matches!(self.types.kind(pointer), TyKind::Pointer { to, .. } if to != Ty::VOID && self.accepts(node, to))
    }

    /// The same, with what a mismatch says of that text.
    pub fn coerce_explained(
        &mut self,
        node: NodeId,
        ty: Ty,
        demand: Option<Span>,
        explain: impl FnOnce(&mut Self, Diagnostic, Span) -> Diagnostic,
    ) -> Option<NodeId> {
        let Node { kind, is_slot, is_loaded, span, .. } = self.nodes[node];
        if self.is_tensor(ty) {
            return self.coerce_to_tensor(node, ty, demand);
        } else if let Some(settled) = self.settle_list(node, ty) {
            return settled;
        }
        if self.accepts(node, ty) {
            return self.convert(node, ty);
        }
        let other_reading = match (kind, self.types.kind(ty)) {
            (Kind::AddressOf { place, implicit: true }, _) => Some(place),
            (Kind::Function(function), TyKind::Function(wanted)) => {
                self.in_convention(function, wanted.convention, span)
            }
            (Kind::Deref(slot), _) if self.nodes[slot].is_slot => Some(slot),
            (_, TyKind::Pointer { to, .. }) if is_loaded && self.accepts(node, to) => {
                let diagnostic = warning("W0038", "this `load` has one `ptr` too many in its type");
                self.warn(diagnostic.at(span, format!("its value is the `{}` itself", self.show(to))));
                Some(self.reinterpret(node, ty))
            }
            _ => is_slot.then(|| self.address_of(node, false, span)),
        };
        if let Some(other) = other_reading.filter(|&other| self.accepts(other, ty)) {
            return self.convert(other, ty);
        }
        if let Some(converted) = self.convert_as_in_c(node, ty, demand) {
            return Some(converted);
        }
        let blamed = self.implicit_place(node).filter(|_| !self.types.is_pointer_like(ty)).unwrap_or(node);
        let diagnostic = self.mismatch(blamed, ty);
        let Some(demand) = demand else { return self.fail(diagnostic) };
        let diagnostic = explain(self, diagnostic, demand);
        self.fail(diagnostic)
    }

    /// Whether a node converts to that type as it is.
    pub fn accepts(&mut self, node: NodeId, ty: Ty) -> bool {
        let Node { is_literal, span, .. } = self.nodes[node];
        let (from, to) = (self.ty(node), self.types.bare(ty));
        match (self.types.kind(from), self.types.kind(to)) {
            _ if from == to => true,
            (TyKind::Scalar(_), TyKind::Scalar(_)) => self.widens(from, to, is_literal),
            (TyKind::Vector { lane: from, count: m }, TyKind::Vector { lane: to, count: n }) if is_literal => {
                m == n && (from == to || self.widens(from, to, true))
            }
            (_, TyKind::Pointer { .. } | TyKind::Thin { .. } | TyKind::Function(_)) if self.is_null(node) => true,
            _ => self.types_match(from, to, span),
        }
    }

    fn widens(&self, from: Ty, to: Ty, is_literal: bool) -> bool {
        if let (Some(source), Some(target)) = (self.types.int(from), self.types.int(to)) {
            let room = if to == Ty::USIZE || to == Ty::SSIZE { 64 } else { target.bits };
            return source.bits <= room && (source.signed == target.signed || is_literal && target.signed);
        }
        match (self.types.float(from), self.types.float(to)) {
            (Some(FloatType::F32 | FloatType::F64), Some(FloatType::F80 | FloatType::DoubleDouble)) => is_literal,
            (Some(FloatType::F32 | FloatType::F64), Some(_)) => true,
            _ => false,
        }
    }

    fn convert(&mut self, node: NodeId, ty: Ty) -> Option<NodeId> {
        if self.types.lane(ty) < Ty::PTR {
            if let Some(number) = self.literal_number(node) {
                let span = self.nodes[node].span;
                if self.types.int(ty).is_some_and(|int| int.holds(number)) {
                    return Some(self.integer_literal(number, self.types.bare(ty), span));
                }
                self.lint_literal_range(number, ty, span);
            }
            return self.settle(node, self.types.bare(ty));
        }
        self.lint_pointer_field(node, ty);
        let settled = self.natural(node)?;
        Some(self.reinterpret(settled, ty))
    }

    /// A settled node as another type with the same bits.
    pub fn reinterpret(&mut self, node: NodeId, ty: Ty) -> NodeId {
        let Node { kind, span, .. } = self.nodes[node];
        match kind {
            _ if self.ty(node) == self.types.bare(ty) => node,
            Kind::Bits(bits) => self.bits(bits.get(), ty, span),
            _ => self.node(Kind::Reinterpret(node), ty, span),
        }
    }

    /// The exact value of an integer literal expression. With a `~` there is none, as that depends on the width.
    fn literal_number(&self, node: NodeId) -> Option<i128> {
        let Node { is_literal: true, span, .. } = self.nodes[node] else { return None };
        self.exact_int(node).filter(|_| !self.sources.text(span).contains('~'))
    }

    /// Warns of a number that wraps. With other digits or operators, it is taken to be a pattern of bits.
    fn lint_literal_range(&mut self, number: i128, ty: Ty, span: Span) {
        let Some(int) = self.types.int(ty) else { return };
        if self.sources.text(span).bytes().all(|byte| byte.is_ascii_digit() || b"_ +-*()".contains(&byte)) {
            let diagnostic = warning("W0035", format!("{number} does not fit in `{}`", self.show(ty)))
                .at(span, format!("it becomes {}", int.extend(int.truncate(number as u128))))
                .note(format!("`{}` holds {} to {}", self.show(ty), int.min(), int.max()));
            self.warn_of_value(diagnostic);
        }
    }

    /// How to write that node as a value of that type.
    pub(super) fn as_type(&self, node: NodeId, ty: Ty) -> String {
        let Node { kind, span, is_literal, .. } = self.nodes[node];
        let text = self.quote(span, "…");
        match (self.int_value(node), kind) {
            (Some(number), _) if is_literal && self.types.float(ty).is_some() && text == number.to_string() => {
                format!("{number}.0")
            }
            (
                _,
                Kind::Arithmetic(..)
                | Kind::Binary { .. }
                | Kind::Compare { .. }
                | Kind::Logical { .. }
                | Kind::Deref(_),
            ) => {
                format!("({text}) as {}", self.show(ty))
            }
            _ => format!("{text} as {}", self.show(ty)),
        }
    }

    #[cold]
    fn mismatch(&mut self, node: NodeId, ty: Ty) -> Diagnostic {
        let (from, to, span) = (self.ty(node), self.types.bare(ty), self.nodes[node].span);
        let (expected, found) = (self.show(to), self.show(from));
        let label = format!("expected `{expected}`, found `{found}`");
        if let Some(diagnostic) = [from, to].contains(&Ty::PTR).then(|| self.hiding_error(from, to, span)).flatten() {
            return diagnostic;
        } else if self.types_nearly_match(from, to, span) {
            let diagnostic = error("E0021", "these types differ in their attributes").at(span, label);
            if matches!(self.types.kind(from), TyKind::Function(function) if function.counted) {
                let note = "the function takes a hidden count of its arguments, which no `Fn` type passes";
                return diagnostic.note(note).help("add `@noArgCount` to it");
            }
            return diagnostic
                .note("packing, alignment, `@arbitraryArgs` and the calling convention are part of a type");
        }
        let diagnostic = error("E0020", "mismatched types").at(span, label);
        match self.nodes[node].kind {
            Kind::Variable(id) if !self.types.is_pointer_like(to) => self.explain_address(diagnostic, id),
            _ => diagnostic,
        }
        .maybe_help(self.mismatch_help(node, to))
    }

    fn mismatch_help(&mut self, node: NodeId, to: Ty) -> Option<String> {
        let (Node { kind, span, is_place, is_literal, .. }, from) = (self.nodes[node], self.ty(node));
        let (text, cast) = (self.quote(span, "…"), self.as_type(node, to));
        let is_scalar = |ty: Ty| ty < Ty::PTR;
        Some(match (self.types.kind(from), self.types.kind(to)) {
            (TyKind::Tensor { extents: [], .. }, TyKind::Scalar(_)) => format!("its one element is `{text}->[]`"),
            (TyKind::Tensor { .. }, TyKind::Scalar(_)) => {
                "read one element with `->[…]`, or reduce with `tensor::sumAll`, `minAll` or `maxAll`".into()
            }
            _ if to == Ty::BOOL && self.types.is_number(from) => {
                format!("a number is no condition: write `{text} != 0`")
            }
            _ if to == Ty::BOOL && self.types.is_pointer_like(from) => format!("write `{text} != nullptr`"),
            _ if is_scalar(from) && is_scalar(to) => {
                match (self.types.int(from), self.types.int(to), self.int_value(node)) {
                    (_, Some(int), Some(number)) if is_literal && !int.holds(number) => {
                        format!("`{}` holds {} to {}", self.show(to), int.min(), int.max())
                    }
                    (Some(source), Some(target), _) if source.signed != target.signed => {
                        let rank = if matches!(kind, Kind::Arithmetic(..)) && source.signed {
                            ", and one signed operand makes the result signed"
                        } else {
                            ""
                        };
                        format!("signed and unsigned do not convert by themselves{rank}: write `{cast}`")
                    }
                    (Some(_), Some(_), _) => format!("this may lose bits, so it needs a cast: `{cast}`"),
                    _ => format!("write `{cast}`"),
                }
            }
            _ if matches!(kind, Kind::List(ListKind::Pointer, _)) => {
                "`[…]` is a pointer; an array value is written `fixed[…]`".into()
            }
            (_, TyKind::Thin { .. }) if matches!(kind, Kind::List(ListKind::Fixed, _)) => {
                "`fixed[…]` is an array value; write `[…]`".into()
            }
            (_, TyKind::Pointer { to: target, .. })
                if is_place && target != Ty::VOID && self.types_match(from, target, span) =>
            {
                format!("to pass its address, write `ref {text}`")
            }
            (TyKind::Pointer { to: target, .. }, _) if self.types_match(target, to, span) => {
                format!("to use the value that it points at, write `deref {text}`")
            }
            (TyKind::Thin { .. }, TyKind::Thin { .. }) => format!("write `{text} as ptr as {}`", self.show(to)),
            (
                TyKind::Array { .. } | TyKind::Thin { .. } | TyKind::Pointer { .. },
                TyKind::Pointer { .. } | TyKind::Thin { .. },
            ) => {
                format!("write `{cast}`")
            }
            (TyKind::Function(function), _) if self.types_match(function.result, to, span) => {
                format!("to call it, write `{text}(…)`")
            }
            (TyKind::Struct { decl, .. }, _)
                if to == Ty::STRING && self.modules[self.decls[decl].module].is_in_library("tstring") =>
            {
                format!("write `tstring::toCString(ref {text})`")
            }
            (_, TyKind::Pointer { to: Ty::VOID, .. }) if is_place && !self.types.is_pointer_like(from) => {
                format!("to pass its address, write `ref {text}`")
            }
            _ if is_literal && from == Ty::STRING && to == Ty::CHAR => "a character is written in single quotes".into(),
            _ if self.int_value(node) == Some(0) && self.types.is_pointer_like(to) => {
                "the null pointer is `nullptr`".into()
            }
            _ => return None,
        })
    }
}
