//! When a value of one type can stand for a value of another as it is.

use rustc_hash::FxHashSet;
use thrust_diagnostics::Span;

use super::{FunctionTy, Ty, TyKind};
use crate::analyzer::Analyzer;

/// One comparison of two types.
struct Matching {
    /// The pairs of structs met so far. Taking them to match ends the walk of structs that point at themselves.
    assumed: FxHashSet<(Ty, Ty)>,
    /// Whether packing and the variadic flag count.
    is_strict: bool,
    at: Span,
}

impl Analyzer<'_> {
    /// Whether the two are the same apart from `const`, address spaces and names, and `ptr` for any pointer.
    pub fn types_match(&mut self, a: Ty, b: Ty, at: Span) -> bool {
        a == b || self.matches(a, b, &mut Matching { assumed: FxHashSet::default(), is_strict: true, at })
    }

    /// Whether they would match but for packing or the variadic flag.
    pub fn types_nearly_match(&mut self, a: Ty, b: Ty, at: Span) -> bool {
        self.matches(a, b, &mut Matching { assumed: FxHashSet::default(), is_strict: false, at })
    }

    fn all_match(&mut self, a: &[Ty], b: &[Ty], matching: &mut Matching) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| self.matches(a, b, matching))
    }

    fn matches(&mut self, a: Ty, b: Ty, matching: &mut Matching) -> bool {
        use TyKind::*;
        let (a, b) = (self.types.bare(a), self.types.bare(b));
        match (self.types.kind(a), self.types.kind(b)) {
            _ if a == b => true,
            (Scalar(_), Scalar(_)) => self.types.int(a).is_some() && self.types.int(a) == self.types.int(b),
            (Pointer { to: a, .. }, Pointer { to: b, .. }) => {
                if a == Ty::VOID || b == Ty::VOID {
                    !self.reaches_tensor(a.max(b), matching.at)
                } else {
                    self.matches(a, b, matching)
                }
            }
            (Thin { element: a, .. }, Thin { element: b, .. }) => self.matches(a, b, matching),
            (Array { element: a, count: m, .. }, Array { element: b, count: n, .. })
            | (Vector { lane: a, count: m }, Vector { lane: b, count: n }) => m == n && self.matches(a, b, matching),
            (Function(f), Function(g)) => {
                let flags = |function: &FunctionTy| (function.variadic, function.counted, function.convention);
                !matching.assumed.insert((a, b))
                    || (!matching.is_strict || flags(f) == flags(g))
                        && self.matches(f.result, g.result, matching)
                        && self.all_match(f.parameters, g.parameters, matching)
            }
            (Struct { .. }, Struct { .. }) => {
                let at = matching.at;
                !matching.assumed.insert((a, b))
                    || self.deeper(at, |this| this.structs_match(a, b, matching)) != Some(false)
            }
            _ => false,
        }
    }

    fn structs_match(&mut self, a: Ty, b: Ty, matching: &mut Matching) -> Option<bool> {
        let [(first, first_form), (second, second_form)] = [a, b].map(|ty| {
            let form = self.complete(ty, matching.at).and_then(|()| {
                let id = self.ir(ty);
                self.program.types.structure(id).map(|structure| (structure.packed, structure.layout))
            });
            (self.fields(ty, matching.at), form)
        });
        Some((!matching.is_strict || first_form? == second_form?) && self.all_match(first?, second?, matching))
    }
}
