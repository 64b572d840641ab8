//! Types as text, and as numbers that are the same in every compilation.

use std::hash::{DefaultHasher, Hash, Hasher};

use thrust_ir::{Convention, UnitId};
use thrust_syntax::ast::Scalar;

use super::{Ty, TyKind};
use crate::analyzer::Analyzer;
use crate::items::DeclId;

/// A type can double in length with each instantiation, so its text is cut about here.
const MAX_SHOWN: usize = 160;

impl Analyzer<'_> {
    /// The type as a program would write it.
    pub fn show(&self, ty: Ty) -> String {
        let mut text = String::new();
        self.write_type(ty, &mut text);
        text
    }

    /// A declaration's name with its type arguments.
    pub fn instance_name(&self, decl: DeclId, arguments: &[Ty]) -> String {
        let mut text = self.text(self.decls[decl].ast.name).to_owned();
        if !arguments.is_empty() {
            self.write_list(arguments, &mut text);
        }
        text
    }

    fn write_list(&self, types: &[Ty], text: &mut String) {
        text.push('[');
        for (position, &ty) in types.iter().enumerate() {
            *text += if position == 0 { "" } else { ", " };
            self.write_type(ty, text);
        }
        text.push(']');
    }

    fn write_type(&self, ty: Ty, text: &mut String) {
        let mut wrap = |word: &str, inner: Ty, count: Option<u32>, space: u16| {
            *text += word;
            self.write_type(inner, text);
            text.extend(count.map(|count| format!("; {count}")));
            text.extend((space != 0).then(|| format!(", {space}")));
            text.push(']');
        };
        match self.types.entries[ty].kind {
            TyKind::Scalar(index) => *text += Scalar::NAMES[usize::from(index)],
            _ if ty == Ty::PTR => *text += "ptr",
            _ if ty == Ty::STRING => *text += "CString",
            TyKind::Parameter(_) | TyKind::Extent(None) | TyKind::NamedExtent(_) => text.push('_'),
            TyKind::Extent(Some(extent)) => *text += &extent.to_string(),
            TyKind::Tensor { element, extents } => *text += &self.show_tensor_type(element, extents),
            TyKind::AnyShape { element } => wrap("Tensor[", element, None, 0),
            TyKind::Pointer { to, space } => wrap("ptr[", to, None, space),
            TyKind::Thin { element, space } => wrap("array[", element, None, space),
            TyKind::Array { element, count, space } => wrap("array[", element, Some(count), space),
            TyKind::Vector { lane, count } => wrap("NativeVector[", lane, Some(count), 0),
            _ if text.len() > MAX_SHOWN => text.push('…'),
            TyKind::Const(inner) => {
                *text += "const ";
                self.write_type(inner, text);
            }
            TyKind::Function(function) => {
                *text += "Fn";
                self.write_list(function.parameters, text);
                *text += if function.variadic { " @arbitraryArgs" } else { "" };
                if function.convention != Convention::C {
                    *text += &format!(" @convention(\"{}\")", function.convention.name);
                }
                *text += " -> ";
                self.write_type(function.result, text);
            }
            TyKind::Struct { decl, arguments } => {
                *text += self.text(self.decls[decl].ast.name);
                if !arguments.is_empty() {
                    self.write_list(arguments, text);
                }
            }
        }
    }

    /// Tells files apart by their text, which does not change with the folder that they are compiled from.
    pub fn module_fingerprint(&self, module: UnitId) -> u64 {
        let module = &self.modules[module];
        *module.fingerprint.get_or_init(|| hash((&module.stem, self.sources.file(module.file).text())))
    }

    /// Tells instances apart across objects, so that the linker merges only equal ones.
    pub fn instance_fingerprint(&mut self, decl: DeclId, arguments: &[Ty]) -> u64 {
        let arguments: Vec<u64> = arguments.iter().map(|&ty| self.fingerprint(ty)).collect();
        let decl = &self.decls[decl];
        let offset = decl.span.start - self.sources.file(self.modules[decl.module].file).base();
        let owner = decl.block.and_then(|block| block.owner).map(|owner| &self.program.functions[owner].symbol);
        hash((self.module_fingerprint(decl.module), offset, owner, arguments))
    }

    fn fingerprint(&mut self, ty: Ty) -> u64 {
        if let Some(known) = self.types.entries[ty].fingerprint {
            return known;
        }
        let kind = self.types.entries[ty].kind;
        let own = match kind {
            TyKind::Struct { decl, arguments } => self.instance_fingerprint(decl, arguments),
            TyKind::Scalar(index) => index.into(),
            TyKind::Extent(extent) => hash(extent),
            TyKind::Array { count, .. } | TyKind::Vector { count, .. } => count.into(),
            TyKind::Function(function) => hash((function.variadic, function.counted, function.convention.number)),
            _ => 0,
        };
        let parts: Vec<u64> = kind.parts().map(|part| self.fingerprint(part)).collect();
        let fingerprint = hash((std::mem::discriminant(&kind), own, self.types.space(ty), parts));
        self.types.entries[ty].fingerprint = Some(fingerprint);
        fingerprint
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
