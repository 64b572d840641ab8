//! Finding type arguments by matching written types against the types of arguments.

use thrust_diagnostics::Span;

use super::{Ty, TyKind};
use crate::analyzer::{Analyzer, error};
use crate::expr::NodeId;
use crate::items::DeclId;

/// How far inference looks into the fields of structs that differ in name.
const MAX_FIELD_DEPTH: u32 = 4;

impl<'a> Analyzer<'a> {
    /// Type arguments that leave each of a declaration's parameters open.
    pub fn open_arguments(&mut self, decl: DeclId) -> &'a [Ty] {
        let count = self.decls[decl].ast.type_parameters.len();
        self.arena.alloc_slice_fill_with(count, |index| self.types.intern(TyKind::Parameter(index as u32)))
    }

    /// Completes the `written` type arguments of a declaration from values and the patterns that they are to fit.
    pub fn infer(
        &mut self,
        decl: DeclId,
        written: &[Ty],
        values: impl Iterator<Item = (Ty, NodeId)> + Clone,
        at: Span,
    ) -> Option<&'a [Ty]> {
        let (ast, module) = (self.decls[decl].ast, &self.modules[self.decls[decl].module]);
        let literals_follow = module.is_in_library("gpu") || module.is_in_library("tensor") || self.is_kernel(decl);
        let has_float = values
            .clone()
            .any(|(pattern, value)| self.types.is_open(pattern) && self.types.float(self.ty(value)).is_some());
        let mut bound: Vec<Option<Ty>> =
            (0..ast.type_parameters.len()).map(|index| written.get(index).copied()).collect();
        for following in [false, true] {
            for (pattern, value) in
                values.clone().filter(|&(pattern, _)| self.types.is_open(pattern)).collect::<Vec<_>>()
            {
                let node = self.nodes[value];
                if following == (literals_follow && node.is_literal && self.types.is_number(node.ty)) {
                    let default = if self.types.int(node.ty).is_some() && !has_float { Ty::S64 } else { Ty::F32 };
                    let ty = if following { default } else { self.own_type(value) };
                    if matches!(self.types.kind(pattern), TyKind::Parameter(index) if bound[index as usize].is_none()) {
                        self.lint_own_type(value);
                    }
                    self.unify(pattern, ty, &mut bound, MAX_FIELD_DEPTH, at);
                }
            }
        }
        if let Some(missing) = bound.iter().position(Option::is_none) {
            let (name, parameter) = (self.text(ast.name), ast.type_parameters[missing]);
            let diagnostic = error("E0051", format!("cannot infer `{}` for `{name}`", self.text(parameter)))
                .at(at, "nothing given here has that type")
                .also(parameter.span, "declared here");
            let example = vec!["s32"; missing + 1].join(", ");
            let diagnostic = diagnostic.note("inference looks at the arguments, not at where the result goes");
            return self.fail(diagnostic.help(format!("write the type arguments, as in `{name}[{example}]`")));
        }
        Some(self.arena.alloc_slice_copy(&bound.into_iter().flatten().collect::<Vec<_>>()))
    }

    /// Binds the parameters in `pattern` that have no type yet. A mismatch shows later, when the value is converted.
    pub fn unify(&mut self, pattern: Ty, ty: Ty, bound: &mut [Option<Ty>], depth: u32, at: Span) {
        use TyKind::*;
        if !self.types.is_open(pattern) || bound.iter().all(Option::is_some) {
            return;
        }
        let ty = if self.types.bare(pattern) == pattern { ty } else { self.types.bare(ty) };
        let (pattern_kind, kind) = (self.types.kind(pattern), self.types.kind(ty));
        match (pattern_kind, kind) {
            (Parameter(_), _) if ty == Ty::VOID => {}
            (Parameter(index), _) => drop(bound[index as usize].get_or_insert(ty)),
            (Struct { decl: a, .. }, Struct { decl: b, .. }) if a != b => {
                let fields = depth.checked_sub(1).and_then(|_| self.fields(pattern, at).zip(self.fields(ty, at)));
                for (&pattern, &ty) in fields.into_iter().flat_map(|(patterns, types)| patterns.iter().zip(types)) {
                    self.unify(pattern, ty, bound, depth - 1, at);
                }
            }
            // `s.f` is read where a struct is wanted, and a forgotten `ref` is then reported in the right types.
            (Struct { .. }, Pointer { to, .. }) => self.unify(pattern, to, bound, depth, at),
            (Pointer { to, .. }, Struct { .. }) => self.unify(to, ty, bound, depth, at),
            (Pointer { to, .. }, Array { element, .. }) => self.unify(to, element, bound, depth, at),
            (AnyShape { element: pattern }, Tensor { element, .. }) => self.unify(pattern, element, bound, depth, at),
            _ if std::mem::discriminant(&pattern_kind) == std::mem::discriminant(&kind) => {
                pattern_kind
                    .parts()
                    .zip(kind.parts())
                    .for_each(|(pattern, ty)| self.unify(pattern, ty, bound, depth, at));
            }
            _ => {}
        }
    }
}
