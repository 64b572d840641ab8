//! Constants, statics, the members of enums, and the storage of literals.

use thrust_diagnostics::Span;
use thrust_ir::{Access, Bits, Constant, Global, GlobalId, TypeId};
use thrust_syntax::ast::{self, DeclarationKind, Expr, ExprKind, GlobalKind, ListKind, Text};

use super::attributes::thread_model;
use super::{Decl, DeclId, Task};
use crate::analyzer::{Analyzer, Progress, error};
use crate::types::{Ty, TyKind};

/// Constants can be built from each other, so a few lines can describe more data than any object file should hold.
const MAX_INITIALISED_BYTES: u64 = 1 << 28;

#[derive(Clone, Copy)]
pub(crate) struct GlobalInfo {
    pub decl: DeclId,
    pub ty: Ty,
    pub kind: GlobalKind,
    pub access: Access,
    /// The number of elements, if it is an `array[T]` that a literal initialises.
    pub remembered: Option<u64>,
    initialiser: Option<Progress<()>>,
}

#[derive(Clone, Copy)]
pub(crate) enum MemberValue {
    Scalar(Ty, Bits),
    Stored(Ty, GlobalId),
}

impl<'a> Analyzer<'a> {
    /// Unnamed storage.
    pub fn add_literal(&mut self, ty: TypeId, value: Constant, mutable: bool, span: Span) -> GlobalId {
        let symbol = format!("{}.literal.{}", self.modules[self.frame.module].stem, self.program.globals.len());
        self.program.globals.push(Global { mutable, span, ..Global::literal(symbol, ty, value, self.frame.module) })
    }

    pub fn string_global(&mut self, bytes: &'a [u8], span: Span) -> GlobalId {
        self.strings.get(bytes).copied().unwrap_or_else(|| {
            let ty = self.program.types.array(TypeId::CHAR, bytes.len() as u32);
            let global = self.add_literal(ty, Constant::Bytes(bytes.into()), false, span);
            self.strings.insert(bytes, global);
            global
        })
    }

    /// The length that a declaration of that type remembers from that initialiser.
    pub fn remembered_length(&self, ty: Ty, value: Option<&Expr>) -> Option<u64> {
        match (self.types.kind(ty), value?.without_parens().kind) {
            (TyKind::Thin { .. }, ExprKind::String(bytes)) => Some(bytes.len() as u64),
            (TyKind::Thin { .. }, ExprKind::List(ListKind::Pointer, elements)) => Some(elements.len() as u64),
            _ => None,
        }
    }

    /// The storage of a constant or a static. Its initialiser is evaluated later, so that it can hold its own address.
    pub fn global(&mut self, decl: DeclId, at: Span) -> Option<GlobalId> {
        let ast = self.decls[decl].ast;
        self.memoized(
            |this| &mut this.global_ids,
            decl,
            (ast.name, at),
            |this| {
                this.instantiate(decl, &[], at, |this| match &ast.kind {
                    DeclarationKind::Global(global) => this.declare_global(decl, global),
                    DeclarationKind::Embedded(path) => this.embed(decl, *path),
                    _ => None,
                })
            },
        )
    }

    fn declare_global(&mut self, decl: DeclId, global: &'a ast::Global<'a>) -> Option<GlobalId> {
        let Decl { ast, is_public, .. } = self.decls[decl];
        let (ty, access) = (self.sized_type(global.ty)?, self.access(global.modifiers));
        self.refuse_tensors("a static or a constant", ty, global.ty.span)?;
        let external = self.attribute(ast.attributes, "@extern");
        if let Some(external) = external.filter(|_| !is_public) {
            self.report(error("E0013", "`@extern` needs `@public` as well").at(external.span, ""));
        }
        if let Some(value) = global.value.filter(|_| self.layout(ty).size > MAX_INITIALISED_BYTES) {
            let limit = format!("the limit is {} MiB", MAX_INITIALISED_BYTES >> 20);
            return self.fail(error("E0037", "this initial value is too large").at(value.span, limit));
        }
        let is_defined = external.is_none() || global.value.is_some();
        let remembered = self.remembered_length(ty, global.value);
        let id = self
            .add_global(GlobalInfo { decl, ty, kind: global.kind, access, remembered, initialiser: None }, is_defined);
        let storage = &mut self.program.globals[id];
        // What is volatile, atomic or foreign changes in ways that the declaration does not show.
        storage.mutable = global.kind == GlobalKind::MutableStatic
            || global.kind == GlobalKind::Static && (access != Access::PLAIN || !is_defined);
        storage.thread_local = thread_model(global.modifiers);
        if matches!(self.types.kind(ty), TyKind::Array { .. }) {
            storage.space = self.types.space(ty);
        }
        self.tasks.push(Task::Initialiser(id));
        Some(id)
    }

    fn add_global(&mut self, info: GlobalInfo, is_defined: bool) -> GlobalId {
        let Decl { ast, module, .. } = self.decls[info.decl];
        let (symbol, linkage) = self.symbol(info.decl, &[], is_defined);
        let global = Global {
            name: self.text(ast.name).to_owned(),
            symbol,
            ty: self.ir(info.ty),
            value: is_defined.then_some(Constant::Zero),
            mutable: false,
            linkage,
            unit: module,
            span: ast.name.span,
            align: self.alignment(ast.attributes),
            space: 0,
            thread_local: None,
        };
        let id = self.program.globals.push(global);
        self.globals.insert(id, info);
        id
    }

    fn embed(&mut self, decl: DeclId, path: Text) -> Option<GlobalId> {
        let file = self.beside_module(&String::from_utf8_lossy(path.bytes));
        let bytes = match self.host.read(&file).map(|bytes| (u32::try_from(bytes.len()), bytes)) {
            Ok((Ok(_), bytes)) => bytes,
            Ok(_) => return self.fail(error("E0035", "an embedded file has to be under 4 GiB").at(path.span, "")),
            Err(cause) => {
                return self
                    .fail(error("E0035", format!("cannot read `{}`: {cause}", file.display())).at(path.span, ""));
            }
        };
        let (length, array) = (bytes.len() as u64, self.program.types.array(TypeId::U8, bytes.len() as u32));
        let global = self.add_literal(array, Constant::Bytes(bytes.into()), false, path.span);
        let info = GlobalInfo {
            decl,
            ty: self.types.intern(TyKind::Thin { element: Ty::U8, space: 0 }),
            kind: GlobalKind::Constant,
            access: Access::PLAIN,
            remembered: Some(length),
            initialiser: Some(Progress::Finished(Some(()))),
        };
        let id = self.add_global(info, true);
        self.program.globals[id].value = Some(Constant::Address { global, offset: 0 });
        Some(id)
    }

    /// Makes sure that a global has its initial value.
    pub fn global_value(&mut self, id: GlobalId, at: Span) -> Option<()> {
        let Some(&GlobalInfo { decl, ty, kind, initialiser, .. }) = self.globals.get(&id) else { return Some(()) };
        let ast = self.decls[decl].ast;
        let value = match (initialiser, ast.kind) {
            (Some(Progress::Finished(done)), _) => return done,
            (Some(Progress::Started), _) => return self.cycle(ast.name, at),
            (None, DeclarationKind::Global(ast::Global { value: Some(value), .. })) => value,
            (None, _) => return Some(()),
        };
        self.globals.get_mut(&id)?.initialiser = Some(Progress::Started);
        let what = if kind == GlobalKind::Constant { "a constant's value" } else { "a static's initial value" };
        let constant = self.instantiate(decl, &[], at, |this| this.constant_of(value, ty, what));
        let done = constant.map(|constant| self.program.globals[id].value = Some(constant));
        self.globals.get_mut(&id)?.initialiser = Some(Progress::Finished(done));
        done
    }

    pub fn member(&mut self, decl: DeclId, position: u32, at: Span) -> Option<MemberValue> {
        let DeclarationKind::Enum(members) = self.decls[decl].ast.kind else { return None };
        let member = &members[position as usize];
        self.memoized(
            |this| &mut this.members,
            (decl, position),
            (member.name, at),
            |this| {
                this.instantiate(decl, &[], at, |this| {
                    let ty = this.sized_type(&member.ty)?;
                    Some(match this.constant_of(&member.value, ty, "a member's value")? {
                        Constant::Bits(bits) => MemberValue::Scalar(ty, Bits::new(bits)),
                        value => {
                            let id = this.ir(ty);
                            MemberValue::Stored(ty, this.add_literal(id, value, false, member.name.span))
                        }
                    })
                })
            },
        )
    }
}
