//! The fields of structs, the sizes of types, and their counterparts in the IR.

use thrust_diagnostics::Span;
use thrust_ir::{Layout, Signature, Type, TypeId};
use thrust_syntax::ast::{DeclarationKind, Parameter};

use super::{Ty, TyKind};
use crate::analyzer::{Analyzer, Progress, error};
use crate::items::DeclId;

impl<'a> Analyzer<'a> {
    pub fn field_declarations(&self, decl: DeclId) -> &'a [Parameter<'a>] {
        if let DeclarationKind::Struct(fields) = self.decls[decl].ast.kind { fields } else { &[] }
    }

    pub fn is_packed(&self, decl: DeclId) -> bool {
        self.attribute(self.decls[decl].ast.attributes, "@packed").is_some()
    }

    /// The types of a struct's fields.
    pub fn fields(&mut self, ty: Ty, at: Span) -> Option<&'a [Ty]> {
        let ty = self.types.bare(ty);
        let TyKind::Struct { decl, arguments } = self.types.kind(ty) else { return None };
        match self.types.entries[ty].fields {
            Some(Progress::Finished(fields)) => return fields,
            Some(Progress::Started) => return self.cycle(self.decls[decl].ast.name, at),
            None => self.types.entries[ty].fields = Some(Progress::Started),
        }
        let written = self.field_declarations(decl).iter().map(|field| &field.ty);
        let fields = self.instantiate(decl, arguments, at, |this| this.resolve_all(written, Self::value_type));
        self.types.entries[ty].fields = Some(Progress::Finished(fields));
        fields
    }

    /// Lays a type out. That waits until a value of it is needed, so that a struct can point at itself.
    #[inline]
    pub fn complete(&mut self, ty: Ty, at: Span) -> Option<()> {
        let ty = self.types.bare(ty);
        match self.types.entries[ty].layout {
            Some(Progress::Finished(done)) => done,
            Some(Progress::Started) => self.contains_itself(ty, at),
            None => {
                self.types.entries[ty].layout = Some(Progress::Started);
                let done = self.lay_out(ty, at);
                self.types.entries[ty].layout = Some(Progress::Finished(done));
                done
            }
        }
    }

    fn contains_itself(&mut self, ty: Ty, at: Span) -> Option<()> {
        let name = self.show(ty);
        let diagnostic = error("E0019", format!("`{name}` contains itself")).at(at, "so its size would be infinite");
        self.fail(diagnostic.help(format!("hold a pointer instead: `ptr[{name}]`")))
    }

    fn lay_out(&mut self, ty: Ty, at: Span) -> Option<()> {
        match self.types.kind(ty) {
            _ if self.types.is_open(ty) => return None,
            TyKind::AnyShape { .. } | TyKind::Extent(_) | TyKind::NamedExtent(_) => {
                return self.refuse_without_values(ty, at);
            }
            TyKind::Array { element, .. } => self.complete(element, at)?,
            TyKind::Struct { decl, arguments } => {
                let types = self.fields(ty, at)?;
                self.instantiate(decl, arguments, at, |this| this.lay_out_struct(ty, decl, types))?;
            }
            _ => return Some(()),
        }
        let limit = self.options.target.layout.max_size();
        if self.layout(ty).size > limit {
            let diagnostic = error("E0001", format!("`{}` is too large", self.show(ty)));
            return self.fail(diagnostic.at(at, format!("the limit on this target is {limit} bytes")));
        }
        Some(())
    }

    fn lay_out_struct(&mut self, ty: Ty, decl: DeclId, types: &[Ty]) -> Option<()> {
        let mut fields = Vec::with_capacity(types.len());
        for (field, &ty) in self.field_declarations(decl).iter().zip(types) {
            self.complete(ty, field.ty.span)?;
            fields.push((self.text(field.name).to_owned(), self.ir(ty)));
        }
        let (id, packed, align) = (self.ir(ty), self.is_packed(decl), self.alignment(self.decls[decl].ast.attributes));
        self.program.types.define_struct(id, fields, packed, align.into());
        Some(())
    }

    /// The size and alignment of a complete type.
    pub fn layout(&mut self, ty: Ty) -> Layout {
        let id = self.ir(ty);
        self.program.types.layout(id)
    }

    #[inline]
    pub fn ir(&mut self, ty: Ty) -> TypeId {
        self.types.entries[ty].ir.unwrap_or_else(|| {
            let id = self.lower_type(ty);
            self.types.entries[ty].ir = Some(id);
            id
        })
    }

    fn lower_type(&mut self, ty: Ty) -> TypeId {
        let lowered = match self.types.entries[ty].kind {
            TyKind::Scalar(_) | TyKind::Parameter(_) => match (self.types.int(ty), self.types.float(ty), ty) {
                (Some(int), ..) => Type::Int(int),
                (_, Some(float), _) => Type::Float(float),
                (.., Ty::BOOL) => Type::Bool,
                (.., Ty::CHAR) => Type::Char,
                _ => Type::Void,
            },
            TyKind::Tensor { .. } | TyKind::AnyShape { .. } => return self.lower_tensor_type(ty),
            TyKind::Extent(_) | TyKind::NamedExtent(_) => Type::Void,
            TyKind::Const(inner) => return self.ir(inner),
            TyKind::Pointer { to, space } | TyKind::Thin { element: to, space } => {
                Type::Pointer { to: self.ir(to), space }
            }
            TyKind::Array { element, count, .. } => Type::Array { element: self.ir(element), count },
            TyKind::Vector { lane, count } => Type::Vector { lane: self.ir(lane), count },
            TyKind::Function(function) => {
                let hidden = function.counted.then_some(&Ty::USIZE);
                let signature = Signature {
                    parameters: hidden.into_iter().chain(function.parameters).map(|&ty| self.ir(ty)).collect(),
                    result: self.ir(function.result),
                    variadic: function.variadic,
                    convention: function.convention,
                };
                Type::Pointer { to: self.program.types.intern(Type::Function(signature)), space: 0 }
            }
            TyKind::Struct { decl, .. } => {
                return self.program.types.declare_struct(self.show(ty), self.decls[decl].ast.name.span);
            }
        };
        self.program.types.intern(lowered)
    }
}
