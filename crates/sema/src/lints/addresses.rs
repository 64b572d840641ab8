//! `s.f` and `a[i]`, which are addresses, where C's reader would see values.

use thrust_diagnostics::{Diagnostic, Span};

use crate::analyzer::{Analyzer, warning};
use crate::expr::{Kind, NodeId};
use crate::stmt::VariableId;
use crate::types::{Ty, TyKind};

pub(crate) const ADDRESS_AND_VALUE: &str = "`s.f` and `a[i]` are addresses; the values are `s->f` and `a->[i]`";

impl Analyzer<'_> {
    /// Whether this is `s.f` or `a[i]` of a number, a `bool` or a `char`.
    fn is_scalar_address(&self, node: NodeId) -> bool {
        self.implicit_place(node).is_some_and(|place| self.ty(place) < Ty::PTR)
    }

    /// Warns of `s.f == t.f`, `s.f != nullptr` and `!s.f`.
    pub fn lint_address_operand(&mut self, operand: NodeId, span: Span) {
        if self.implicit_place(operand).is_some_and(|place| !self.types.is_aggregate(self.ty(place))) {
            let diagnostic = warning("W0026", "this tests an address, not the value there").at(span, "");
            self.warn(diagnostic.help(ADDRESS_AND_VALUE));
        }
    }

    /// Warns of `a[i] as u32`.
    pub fn lint_address_cast(&mut self, operand: NodeId, ty: Ty) {
        if self.types.int(ty).is_some() && self.is_scalar_address(operand) {
            self.warn_of_address("this casts an address, not the value there", operand);
        }
        self.lint_pointer_field(operand, ty);
    }

    /// Warns of `free(s.data)` and `s.data as ptr[u8]`, where the field is itself a pointer.
    pub fn lint_pointer_field(&mut self, operand: NodeId, ty: Ty) {
        let is_field = self.implicit_place(operand).is_some_and(|place| self.types.is_pointer_like(self.ty(place)));
        if is_field && matches!(self.types.kind(ty), TyKind::Pointer { to, .. } if !self.types.is_pointer_like(to)) {
            self.warn_of_address("this is the address of a pointer, not the pointer", operand);
        }
    }

    /// Warns of `s.data[i]`, which steps through the struct. With the index 0 it is upstream's way to read the field.
    pub fn lint_indexed_field(&mut self, base: NodeId, index: NodeId) {
        let is_pointer_field = |place: NodeId| {
            matches!(self.nodes[place].kind, Kind::Field(..)) && self.types.is_pointer_like(self.ty(place))
        };
        if self.implicit_place(base).is_some_and(is_pointer_field) && self.int_value(index) != Some(0) {
            self.warn_of_address("this indexes the field's address, not the pointer in it", base);
        }
    }

    fn warn_of_address(&mut self, message: &str, operand: NodeId) {
        let diagnostic = warning("W0043", message).at(self.nodes[operand].span, "").help(ADDRESS_AND_VALUE);
        self.warn_of_value(diagnostic.help("if the address is meant, take it with `ref`"));
    }

    /// Warns of `a[i] - a[j]`.
    pub fn lint_distance(&mut self, left: NodeId, right: NodeId, span: Span) {
        if self.is_scalar_address(left) && self.is_scalar_address(right) {
            let diagnostic = warning("W0043", "this subtracts addresses, not the values there");
            let diagnostic = diagnostic.at(span, "it counts the elements between them").help(ADDRESS_AND_VALUE);
            self.warn_of_value(diagnostic.help("if the addresses are meant, take them with `ref`"));
        }
    }

    /// Adds why a variable is a pointer, if it may not have been meant as one.
    pub fn explain_address(&self, diagnostic: Diagnostic, id: VariableId) -> Diagnostic {
        let Some(source) = self.variables[id].address_source else { return diagnostic };
        diagnostic.also(source, "this is an address; the value is read with `->`")
    }
}
