//! From the syntax of a type to the type.

use thrust_diagnostics::Span;
use thrust_syntax::ast::{self, DeclarationKind, Expr, ExprKind, Name};

use super::{FunctionTy, MAX_TYPE_DEPTH, Ty, TyKind};
use crate::analyzer::{Analyzer, count, error, warning};
use crate::items::{DeclId, Site};
use crate::names::{Meaning, Wanted};

const MAX_LANES: u32 = 1 << 16;

impl<'a> Analyzer<'a> {
    /// `None` after an error, here and throughout the crate.
    pub fn resolve_type(&mut self, expr: &'a Expr<'a>) -> Option<Ty> {
        match expr.kind {
            ExprKind::Scalar(scalar) => {
                let (ty, target) = (Ty::scalar(scalar), &self.options.target);
                if self.types.float(ty).is_some_and(|float| !target.has_float(float)) {
                    let message = format!("`{}` does not exist on {}", scalar.text(), target.arch());
                    return self.fail(error("E0039", message).at(expr.span, "").help("use `f64` or `f128`"));
                }
                Some(ty)
            }
            _ => {
                let ty = self.deeper(expr.span, |this| this.resolve_compound(expr))?;
                if self.types.entries[ty].depth > MAX_TYPE_DEPTH {
                    let limit = format!("the limit is {MAX_TYPE_DEPTH} levels");
                    return self.halt(error("E0037", "this type is nested too deeply").at(expr.span, limit));
                }
                Some(ty)
            }
        }
    }

    /// A type that values can have, which is any but `void`.
    pub fn value_type(&mut self, expr: &'a Expr<'a>) -> Option<Ty> {
        let ty = self.resolve_type(expr)?;
        if self.types.bare(ty) == Ty::VOID {
            let diagnostic = error("E0019", "`void` is only a result type").at(expr.span, "");
            return self.fail(diagnostic.help("a pointer to anything is a plain `ptr`"));
        }
        Some(ty)
    }

    /// A type that values can have, laid out.
    pub fn sized_type(&mut self, expr: &'a Expr<'a>) -> Option<Ty> {
        self.value_type(expr).filter(|&ty| self.complete(ty, expr.span).is_some())
    }

    /// Resolves them all, so that each reports its errors.
    pub fn resolve_all(
        &mut self,
        exprs: impl IntoIterator<Item = &'a Expr<'a>>,
        resolve: fn(&mut Self, &'a Expr<'a>) -> Option<Ty>,
    ) -> Option<&'a [Ty]> {
        let types: Vec<Option<Ty>> = exprs.into_iter().map(|expr| resolve(self, expr)).collect();
        types
            .iter()
            .all(Option::is_some)
            .then(|| &*self.arena.alloc_slice_fill_with(types.len(), |at| types[at].unwrap_or(Ty::VOID)))
    }

    fn resolve_compound(&mut self, expr: &'a Expr<'a>) -> Option<Ty> {
        let kind = match expr.kind {
            ExprKind::Path(path) => return self.named_type(path, None, expr.span),
            ExprKind::Bracket(&Expr { kind: ExprKind::Path(path), .. }, arguments) => {
                return self.named_type(path, Some(arguments), expr.span);
            }
            ExprKind::Shaped(head, extents) => return self.shaped_type(head, extents, expr.span),
            ExprKind::Paren(inner) => return self.resolve_type(inner),
            ExprKind::Const(inner) => TyKind::Const(self.resolve_type(inner).map(|inner| self.types.bare(inner))?),
            ExprKind::Pointer { to: None, .. } => return Some(Ty::PTR),
            ExprKind::Pointer { to: Some(to), space } => {
                TyKind::Pointer { to: self.value_type(to)?, space: self.address_space(space)? }
            }
            ExprKind::Array { element, length, space } => {
                let written = space.filter(|_| length.is_none());
                let (element, space) = (self.value_type(element)?, self.address_space(space)?);
                if let Some(written) = written.filter(|_| !self.options.target.has_address_space(space)) {
                    let diagnostic =
                        warning("W0044", "this number is an address space, not a length").at(written.span, "");
                    self.warn(
                        diagnostic
                            .help(format!("a length follows a semicolon: `array[{}; {space}]`", self.show(element))),
                    );
                }
                match length {
                    None => TyKind::Thin { element, space },
                    Some(length) => {
                        TyKind::Array { element, count: self.extent(length, "an array's length", 0, u32::MAX)?, space }
                    }
                }
            }
            ExprKind::Vector { lane, count } => self.vector_type(lane, count)?,
            ExprKind::FunctionType(function) => self.function_type(function)?,
            ExprKind::Invalid => return None,
            _ => return self.fail(error("E0001", "expected a type").at(expr.span, "this is not one")),
        };
        Some(self.types.intern(kind))
    }

    fn address_space(&mut self, space: Option<&'a Expr<'a>>) -> Option<u16> {
        space.map_or(Some(0), |space| {
            self.extent(space, "an address space", 0, u16::MAX.into()).map(|space| space as u16)
        })
    }

    /// A constant integer that is part of a type.
    pub fn extent(&mut self, expr: &'a Expr<'a>, what: &str, least: u32, most: u32) -> Option<u32> {
        let number = match self.constant_int(expr, what) {
            Some(number) => number,
            // A pattern's extent may depend on a type that inference has yet to find. It plays no part in matching.
            None if self.frame.type_arguments.iter().any(|&ty| self.types.is_open(ty)) => return Some(least),
            None => return None,
        };
        u32::try_from(number).ok().filter(|number| (least..=most).contains(number)).or_else(|| {
            let diagnostic = error("E0001", format!("{what} has to be from {least} to {most}"));
            self.fail(diagnostic.at(expr.span, format!("this is {number}")))
        })
    }

    fn vector_type(&mut self, lane: &'a Expr<'a>, count: &'a Expr<'a>) -> Option<TyKind<'a>> {
        let ty = self.value_type(lane)?;
        self.check_lane(ty, lane.span)?;
        Some(TyKind::Vector {
            lane: self.types.bare(ty),
            count: self.extent(count, "the number of lanes", 1, MAX_LANES)?,
        })
    }

    pub fn check_lane(&mut self, ty: Ty, at: Span) -> Option<()> {
        if matches!(self.types.kind(ty), TyKind::Scalar(_) | TyKind::Pointer { .. } | TyKind::Parameter(_)) {
            return Some(());
        }
        let diagnostic = error("E0019", format!("`{}` cannot be the lane of a vector", self.show(ty))).at(at, "");
        self.fail(diagnostic.help("lanes are integers, floats, `bool`s or pointers"))
    }

    fn function_type(&mut self, function: &'a ast::FunctionType<'a>) -> Option<TyKind<'a>> {
        self.check_attributes(function.attributes, Site::FUNCTION_TYPE);
        let parameters = self.resolve_all(function.parameters, Self::value_type)?;
        let (result, convention) = (self.resolve_type(&function.result)?, self.convention(function.attributes));
        let variadic = self.attribute(function.attributes, "@arbitraryArgs").is_some();
        Some(TyKind::Function(self.arena.alloc(FunctionTy {
            parameters,
            result,
            variadic,
            counted: false,
            convention,
        })))
    }

    /// The meaning of a path where a type is wanted: a variable does not hide a type of its name.
    pub fn type_meaning(&mut self, path: &[Name]) -> Meaning {
        let meaning = self.resolve_path(path, Wanted::Type);
        match (meaning, self.modules[self.frame.module].names.get(&path[0].symbol)) {
            (Meaning::Variable(_), Some(&decl)) if self.decls[decl].is_type() => Meaning::Declaration(decl),
            _ => meaning,
        }
    }

    fn named_type(&mut self, path: &[Name], written: Option<&'a [Expr<'a>]>, at: Span) -> Option<Ty> {
        if self.names_tensor(path) {
            return self.shapeless_type(written, at);
        }
        let (meaning, name) = (self.type_meaning(path), self.text(path[path.len() - 1]));
        let parameters = match meaning {
            Meaning::Declaration(decl) if self.decls[decl].is_type() => self.decls[decl].ast.type_parameters,
            Meaning::Broken => return None,
            _ => &[],
        };
        let given = written.map_or(0, <[_]>::len);
        if given != parameters.len() {
            let diagnostic = error("E0053", format!("`{name}` takes {}", count(parameters.len(), "type argument")));
            let names: Vec<&str> = parameters.iter().map(|&name| self.text(name)).collect();
            let form = (!names.is_empty()).then(|| format!("it is declared as `{name}[{}]`", names.join(", ")));
            return self.fail(diagnostic.at(at, format!("{given} given here")).maybe_help(form));
        }
        match meaning {
            Meaning::Type(ty) => Some(ty),
            Meaning::Variable(variable) => Some(self.variables[variable].ty),
            Meaning::Declaration(decl) => {
                let arguments = self.generic_arguments(decl, written.unwrap_or_default())?;
                self.apply(decl, arguments, at)
            }
            Meaning::Broken => None,
        }
    }

    /// The type that a declaration stands for, given all its type arguments.
    pub fn apply(&mut self, decl: DeclId, arguments: &'a [Ty], at: Span) -> Option<Ty> {
        let ast = self.decls[decl].ast;
        let (what, help) = match ast.kind {
            DeclarationKind::Struct(_) => return Some(self.types.intern(TyKind::Struct { decl, arguments })),
            DeclarationKind::Alias(ty) => {
                return self.memoized(
                    |this| &mut this.aliases,
                    (decl, arguments),
                    (ast.name, at),
                    |this| this.instantiate(decl, arguments, at, |this| this.resolve_type(ty)),
                );
            }
            DeclarationKind::Global(_) | DeclarationKind::Embedded(_) => {
                return self.global(decl, at).map(|global| self.globals[&global].ty);
            }
            DeclarationKind::Broken => return None,
            DeclarationKind::Enum([first, ..]) if self.is_c_header(self.decls[decl].module) => {
                return self.instantiate(decl, arguments, at, |this| this.resolve_type(&first.ty));
            }
            DeclarationKind::Enum(_) => ("an enum", "an enum is a group of constants: use the type of its members"),
            DeclarationKind::Function(_) => ("a function", "a function's type is written `Fn[A, B] -> R`"),
        };
        let diagnostic = error("E0001", format!("`{}` is {what}, not a type", self.text(ast.name)));
        self.fail(diagnostic.at(at, "").also(ast.name.span, "declared here").help(help))
    }
}
