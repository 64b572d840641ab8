//! `Tensor[T; …]`, `Tensor[T]` and extents as types.

use thrust_diagnostics::Span;
use thrust_ir::{MAX_RANK, TensorType, TypeId};
use thrust_syntax::ast::{DeclarationKind, Expr, ExprKind, Name};

use super::{Extent, OPERAND, UNKNOWN_SHAPE, show_shape};
use crate::analyzer::{Analyzer, error};
use crate::items::DeclId;
use crate::names::{Meaning, Wanted};
use crate::types::{Ty, TyKind};

/// More than any memory holds, and few enough for their bytes to be counted in an `s64`.
pub(super) const MAX_ELEMENTS: u64 = 1 << 56;

impl<'a> Analyzer<'a> {
    /// Whether it is a tensor, with or without a shape.
    pub fn is_tensor(&self, ty: Ty) -> bool {
        matches!(self.types.kind(ty), TyKind::Tensor { .. } | TyKind::AnyShape { .. })
    }

    pub fn lacks_shape(&self, ty: Ty) -> bool {
        matches!(self.types.kind(ty), TyKind::AnyShape { .. })
    }

    pub(super) fn known_extent(&self, extent: Ty) -> Extent {
        if let TyKind::Extent(extent) = self.types.kind(extent) { extent } else { None }
    }

    pub(super) fn element_and_shape(&self, ty: Ty) -> Option<(Ty, Vec<Extent>)> {
        let TyKind::Tensor { element, extents } = self.types.kind(ty) else { return None };
        Some((element, extents.iter().map(|&extent| self.known_extent(extent)).collect()))
    }

    pub(super) fn element_type(&self, ty: Ty) -> Option<Ty> {
        match self.types.kind(ty) {
            TyKind::Tensor { element, .. } | TyKind::AnyShape { element } => Some(element),
            _ => None,
        }
    }

    pub fn lower_tensor_type(&mut self, ty: Ty) -> TypeId {
        let (element, extents) = self.element_and_shape(ty).unwrap_or((Ty::BOOL, Vec::new()));
        let element = self.ir(element);
        self.program.types.tensor(TensorType { element, extents })
    }

    pub fn show_tensor_type(&self, element: Ty, extents: &[Ty]) -> String {
        let extents: Vec<String> = extents.iter().map(|&extent| format!(" {}", self.show(extent))).collect();
        format!("Tensor[{};{}]", self.show(element), extents.join(","))
    }

    pub(super) fn check_element(&mut self, ty: Ty, at: Span) -> Option<Ty> {
        let ty = self.types.bare(ty);
        let is_small_integer = self.types.int(ty).is_some_and(|int| int.bits <= 64);
        if is_small_integer || [Ty::BOOL, Ty::F32, Ty::F64].contains(&ty) || self.types.is_open(ty) {
            return Some(ty);
        }
        let diagnostic = error(OPERAND, format!("a tensor cannot hold `{}`", self.show(ty))).at(at, "");
        self.fail(diagnostic.help("its elements are `f32`, `f64`, `bool` or integers of up to 64 bits"))
    }

    pub(super) fn tensor_type(&mut self, element: Ty, shape: &[Extent], at: Span) -> Option<Ty> {
        let extents: Vec<Ty> = shape.iter().map(|&extent| self.types.intern(TyKind::Extent(extent))).collect();
        self.with_extents(element, &extents, at)
    }

    fn with_extents(&mut self, element: Ty, extents: &[Ty], at: Span) -> Option<Ty> {
        let shape: Vec<Extent> = extents.iter().map(|&extent| self.known_extent(extent)).collect();
        if shape.len() > MAX_RANK {
            let diagnostic = error(OPERAND, format!("a tensor has at most {MAX_RANK} axes"));
            return self.fail(diagnostic.at(at, format!("this would have {}", shape.len())));
        } else if shape.iter().flatten().fold(1u64, |count, &extent| count.saturating_mul(extent.max(1)))
            >= MAX_ELEMENTS
        {
            let diagnostic = error(OPERAND, format!("a tensor of shape {} is too large", show_shape(&shape)));
            return self.fail(diagnostic.at(at, "it has to have fewer than 2^56 elements"));
        }
        self.tensors.exist = true;
        Some(self.types.intern(TyKind::Tensor { element, extents: self.arena.alloc_slice_copy(extents) }))
    }

    /// Whether a path is the predeclared name, which the program has not given another meaning.
    pub fn names_tensor(&mut self, path: &[Name]) -> bool {
        matches!(path, &[name] if self.text(name) == "Tensor" && self.find(name).is_none())
    }

    /// `Tensor[…]` without a semicolon, or `Tensor` alone.
    pub fn shapeless_type(&mut self, written: Option<&'a [Expr<'a>]>, at: Span) -> Option<Ty> {
        let Some([element]) = written else {
            let diagnostic = error("E0053", "`Tensor` takes an element type, and after a semicolon its extents");
            return self.fail(diagnostic.at(at, "").help("write `Tensor[f32; 2, 3]`, or `Tensor[f32]` for any shape"));
        };
        let element = self.resolve_type(element).and_then(|ty| self.check_element(ty, element.span))?;
        self.tensors.exist = true;
        Some(self.types.intern(TyKind::AnyShape { element }))
    }

    pub fn shaped_type(&mut self, head: &'a Expr<'a>, written: &'a [Expr<'a>], at: Span) -> Option<Ty> {
        let head_type = self.resolve_type(head)?;
        let TyKind::AnyShape { element } = self.types.kind(head_type) else {
            return self.fail(error("E0053", format!("`{}` has no extents", self.show(head_type))).at(at, ""));
        };
        let extents = self.resolve_all(written, Self::written_extent)?;
        self.with_extents(element, extents, at)
    }

    /// The generic parameter that an expression names, if that stands for an extent or may come to.
    pub(super) fn extent_parameter(&mut self, expr: &Expr) -> Option<Ty> {
        let Meaning::Type(ty) = self.scopes.find(expr.as_name()?.symbol, self.frame.floor)?.1 else { return None };
        matches!(self.types.kind(ty), TyKind::Extent(_) | TyKind::NamedExtent(_) | TyKind::Parameter(_)).then_some(ty)
    }

    fn is_placeholder(&self, expr: &Expr) -> bool {
        expr.as_name().is_some_and(|name| self.text(name) == "_")
    }

    fn written_extent(&mut self, expr: &'a Expr<'a>) -> Option<Ty> {
        let extent = match self.extent_parameter(expr) {
            Some(ty) if !matches!(self.types.kind(ty), TyKind::NamedExtent(_)) => return Some(ty),
            _ if self.is_placeholder(expr) || self.mentions_unknown_extent(expr) => None,
            _ => {
                let number = self.constant_int(expr, "an extent in a type")?;
                let refusal = error(OPERAND, format!("an extent cannot be {number}")).at(expr.span, "");
                Some(u64::try_from(number).ok().or_else(|| self.fail(refusal.help("`_` is any extent")))?)
            }
        };
        Some(self.types.intern(TyKind::Extent(extent)))
    }

    /// `N + 1` is as little known as `N`.
    fn mentions_unknown_extent(&mut self, expr: &Expr) -> bool {
        let mut found = self.extent_parameter(expr).is_some_and(|ty| self.known_extent(ty).is_none());
        if let ExprKind::Binary(_, left, right) = expr.without_parens().kind {
            found = self.mentions_unknown_extent(left) || self.mentions_unknown_extent(right);
        }
        found
    }

    /// Whether a declaration's signature or fields use that generic parameter as an extent.
    fn takes_extent(&mut self, decl: DeclId, position: usize, seen: &mut Vec<(DeclId, usize)>) -> bool {
        let ast = self.decls[decl].ast;
        let Some(name) = ast.type_parameters.get(position).filter(|_| !seen.contains(&(decl, position))) else {
            return false;
        };
        seen.push((decl, position));
        let mut pending: Vec<(&Expr, bool)> = match ast.kind {
            DeclarationKind::Function(it) => {
                it.parameters.iter().map(|it| &it.ty).chain(it.result).map(|ty| (ty, false)).collect()
            }
            DeclarationKind::Struct(fields) => fields.iter().map(|field| (&field.ty, false)).collect(),
            DeclarationKind::Alias(ty) => vec![(ty, false)],
            _ => Vec::new(),
        };
        while let Some((expr, is_extent)) = pending.pop() {
            match expr.kind {
                _ if is_extent && expr.as_name().is_some_and(|own| own.symbol == name.symbol) => return true,
                ExprKind::Shaped(_, extents) => pending.extend(extents.iter().map(|extent| (extent, true))),
                ExprKind::Bracket(&Expr { kind: ExprKind::Path(path), .. }, arguments) => {
                    let meaning = |this: &mut Self| (!this.names_tensor(path)).then(|| this.type_meaning(path));
                    let Some(Meaning::Declaration(inner)) = self.in_module(self.decls[decl].module, meaning) else {
                        continue;
                    };
                    for (position, argument) in arguments.iter().enumerate() {
                        pending.push((argument, self.takes_extent(inner, position, &mut seen.clone())));
                    }
                }
                _ => expr.kind.for_each_child(|child| pending.push((child, is_extent))),
            }
        }
        false
    }

    /// What stands in the brackets of a generic: types and extents. Elsewhere a constant's name means its type.
    pub fn generic_arguments(&mut self, decl: DeclId, written: &'a [Expr<'a>]) -> Option<&'a [Ty]> {
        let resolve = |(position, expr): (usize, &'a Expr<'a>)| {
            let is_extent = match expr.without_parens().kind {
                ExprKind::Int(_) | ExprKind::Binary(..) | ExprKind::Member(..) => true,
                ExprKind::Path(_) if self.extent_parameter(expr).is_some() || self.is_placeholder(expr) => true,
                ExprKind::Path(path) => match self.resolve_path(path, Wanted::Type) {
                    Meaning::Declaration(named) if !self.decls[named].is_type() => {
                        self.takes_extent(decl, position, &mut Vec::new())
                    }
                    Meaning::Variable(_) => self.takes_extent(decl, position, &mut Vec::new()),
                    _ => false,
                },
                _ => false,
            };
            if is_extent { self.written_extent(expr) } else { self.resolve_type(expr) }
        };
        let types: Vec<Option<Ty>> = written.iter().enumerate().map(resolve).collect();
        Some(self.arena.alloc_slice_copy(&types.into_iter().collect::<Option<Vec<_>>>()?))
    }

    /// Refuses a type that no value can have.
    pub fn refuse_without_values(&mut self, ty: Ty, at: Span) -> Option<()> {
        let diagnostic = match self.types.kind(ty) {
            TyKind::AnyShape { element } => error(UNKNOWN_SHAPE, format!("`{}` needs a shape here", self.show(ty)))
                .at(at, "only a parameter, a result or a variable with a value can do without")
                .help(format!(
                    "write its extents, with `_` for those not known yet: `Tensor[{}; _, _]`",
                    self.show(element)
                )),
            _ => error(OPERAND, "expected a type").at(at, "this is an extent"),
        };
        self.fail(diagnostic)
    }
}
