//! What is special about the modules of `importC`, so that C's interfaces can be used as they were meant.

use thrust_diagnostics::Span;
use thrust_ir::UnitId;

use crate::analyzer::Analyzer;
use crate::expr::{Kind, NodeId};
use crate::modules::Provenance;
use crate::types::{Ty, TyKind};

impl Analyzer<'_> {
    pub fn is_c_header(&self, module: UnitId) -> bool {
        self.modules[module].provenance == Provenance::CHeader
    }

    /// The node as a type that it does not convert to in Thrust, if it would in C and one side comes from a header.
    /// `demand` is the text that asks for the type.
    #[cold]
    pub fn convert_as_in_c(&mut self, node: NodeId, ty: Ty, demand: Option<Span>) -> Option<NodeId> {
        let (is_from_c, span) = (self.is_from_c(node), self.nodes[node].span);
        if let Some(int) = self.types.int(ty).filter(|_| is_from_c) {
            let settled = self.natural(node)?;
            let number = self.types.int(self.ty(settled))?.extend(self.evaluate(settled).ok()?.bits()?);
            return int.holds(number).then(|| self.bits(int.truncate(number as u128), ty, span));
        }
        let asker = demand.and_then(|demand| self.sources.file_of(demand));
        let is_for_c =
            self.modules.iter_enumerated().any(|(id, each)| Some(each.file) == asker && self.is_c_header(id));
        let (from, to) = (self.first_element(self.ty(node))?, self.first_element(ty)?);
        let converts =
            (is_from_c || is_for_c) && (from == Ty::VOID || to == Ty::VOID || self.types_match(from, to, span));
        let settled = converts.then(|| self.natural(node)).flatten()?;
        Some(self.reinterpret(settled, ty))
    }

    fn is_from_c(&self, node: NodeId) -> bool {
        match self.nodes[node].kind {
            Kind::Global(id) => self.is_c_header(self.program.globals[id].unit),
            Kind::Function(id) => self.is_c_header(self.program.functions[id].unit),
            Kind::Call(inner, _) | Kind::Prefix(_, inner) => self.is_from_c(inner),
            Kind::Arithmetic(_, left, right) => self.is_from_c(left) || self.is_from_c(right),
            _ => false,
        }
    }

    /// C has one type for `ptr[T]`, `array[T]` and the address of an `array[T; N]`.
    fn first_element(&self, ty: Ty) -> Option<Ty> {
        match self.types.kind(ty) {
            TyKind::Thin { element, .. } => Some(element),
            TyKind::Pointer { to, .. } => match self.types.kind(to) {
                TyKind::Array { element, .. } => Some(element),
                _ => Some(self.types.bare(to)),
            },
            _ => None,
        }
    }

    /// Why a header's module lacks a name that the header has.
    pub fn why_skipped(&self, module: UnitId, name: &str) -> Option<String> {
        let (_, reason) = self.modules[module].skipped.iter().find(|(skipped, _)| skipped == name)?;
        Some(format!("`importC` skipped `{name}`: {reason}"))
    }
}
