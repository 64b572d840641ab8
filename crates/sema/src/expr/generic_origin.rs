//! Whether a value's type is written with a type parameter, or only happens to equal what one stands for.

use thrust_diagnostics::Span;

use super::{Kind, NodeId};
use crate::analyzer::Analyzer;
use crate::lints::words;
use crate::names::Meaning;
use crate::types::{Ty, TyKind};

impl Analyzer<'_> {
    /// Whether the elements of `base` have a type parameter's type, so that the code has to work for any type.
    pub(super) fn is_written_as_parameter(&mut self, base: NodeId, element: Ty) -> bool {
        self.frame.type_arguments.iter().any(|&argument| self.types.bare(argument) == self.types.bare(element))
            && self.has_generic_type(base)
    }

    /// Whether the text names a type parameter, or a type of the block, which may be made of one.
    pub fn names_type_parameter(&mut self, span: Span) -> bool {
        !self.frame.type_arguments.is_empty()
            && words(self.sources.text(span)).any(|word| {
                match self.scopes.find(self.interner.intern(word), self.frame.floor) {
                    Some((_, Meaning::Type(_))) => true,
                    Some((_, Meaning::Declaration(decl))) => self.decls[decl].is_type(),
                    _ => false,
                }
            })
    }

    pub fn has_generic_type(&mut self, node: NodeId) -> bool {
        match self.nodes[node].kind {
            _ if self.frame.type_arguments.is_empty() => false,
            Kind::Variable(id) => self.variables[id].has_generic_type,
            Kind::Global(_) | Kind::Text(_) | Kind::Bits(_) => false,
            Kind::Field(whole, position) => self.is_generic_field(whole, position) && self.has_generic_type(whole),
            Kind::Deref(inner)
            | Kind::Element(inner, _)
            | Kind::Offset(inner, _)
            | Kind::Storage(inner)
            | Kind::AddressOf { place: inner, .. } => self.has_generic_type(inner),
            Kind::Reinterpret(inner) if self.ty(inner) == self.ty(node) => self.has_generic_type(inner),
            Kind::Call(_, parts) | Kind::Aggregate(parts) | Kind::List(_, parts) => {
                self.names_type_parameter(self.nodes[node].span)
                    || parts.iter().any(|&part| self.has_generic_type(part))
            }
            _ => self.names_type_parameter(self.nodes[node].span),
        }
    }

    fn is_generic_field(&self, whole: NodeId, position: u32) -> bool {
        let TyKind::Struct { decl, .. } = self.types.kind(self.ty(whole)) else { return false };
        let (written, own) = (self.field_declarations(decl)[position as usize].ty.span, &self.decls[decl]);
        own.block.is_some()
            || words(self.sources.text(written))
                .any(|word| own.ast.type_parameters.iter().any(|&name| self.text(name) == word))
    }
}
