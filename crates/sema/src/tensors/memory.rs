//! Keeping tensors out of memory that the compiler cannot watch.

use rustc_hash::FxHashSet;
use thrust_diagnostics::{Diagnostic, Span};

use super::RAW_MEMORY;
use crate::analyzer::{Analyzer, error};
use crate::types::{Ty, TyKind};

impl Analyzer<'_> {
    /// Whether a value holds a tensor, or leads to one through pointers.
    pub fn reaches_tensor(&mut self, ty: Ty, at: Span) -> bool {
        if !self.tensors.exist {
            return false;
        }
        let (mut pending, mut seen) = (vec![ty], FxHashSet::default());
        while let Some(ty) = pending.pop().filter(|_| !self.halted) {
            match self.types.kind(ty) {
                _ if !seen.insert(ty) => {}
                TyKind::Tensor { .. } | TyKind::AnyShape { .. } => return true,
                TyKind::Pointer { to: inner, .. }
                | TyKind::Thin { element: inner, .. }
                | TyKind::Array { element: inner, .. } => {
                    pending.push(inner);
                }
                TyKind::Struct { .. } => pending.extend(self.fields(ty, at).unwrap_or_default()),
                _ => {}
            }
        }
        false
    }

    pub fn raw_memory_error(&self, place: &str, ty: Ty, at: Span) -> Diagnostic {
        let label = if self.is_tensor(ty) { String::new() } else { format!("`{}` leads to one", self.show(ty)) };
        let diagnostic = error(RAW_MEMORY, format!("{place} cannot hold a tensor")).at(at, label);
        diagnostic.help("the compiler frees tensors, so keep them in variables, struct fields and fixed arrays")
    }

    pub fn refuse_tensors(&mut self, place: &str, ty: Ty, at: Span) -> Option<()> {
        if self.reaches_tensor(ty, at) { self.fail(self.raw_memory_error(place, ty, at)) } else { Some(()) }
    }

    /// The error for a conversion that would let tensors be seen as something else, or the reverse.
    pub fn hiding_error(&mut self, from: Ty, to: Ty, at: Span) -> Option<Diagnostic> {
        let are_addresses = self.types.is_pointer_like(from) || self.types.is_pointer_like(to);
        let holder = [from, to].into_iter().find(|&ty| are_addresses && self.reaches_tensor(ty, at))?;
        Some(self.raw_memory_error("raw memory", holder, at))
    }
}
