//! Declarations: functions, constants, statics, structs, enums and aliases.

mod attributes;
mod function;
mod global;
mod symbols;

pub(crate) use attributes::{Site, ordering};
pub(crate) use function::{Instance, assembly};
pub(crate) use global::{GlobalInfo, MemberValue};
use thrust_diagnostics::Span;
use thrust_ir::{FunctionId, GlobalId, UnitId};
use thrust_syntax::ast::{Declaration, DeclarationKind, FunctionBody, Name};

use crate::analyzer::{Analyzer, error};
use crate::modules::Provenance;
use crate::names::Meaning;

thrust_ir::id!(pub(crate) DeclId);

#[derive(Clone, Copy)]
pub(crate) struct Decl<'a> {
    pub ast: &'a Declaration<'a>,
    /// All of its text.
    pub span: Span,
    pub module: UnitId,
    /// `None` at the top level.
    pub block: Option<InBlock<'a>>,
    pub is_public: bool,
    pub is_used: bool,
    /// Whether it is a function with a parameter of type `Tensor[T]`.
    pub takes_any_shape: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct InBlock<'a> {
    pub owner: Option<FunctionId>,
    /// For a generic declaration, the names around it, which its instances need after the block has ended.
    pub visible: &'a [(Name, Meaning)],
}

impl Decl<'_> {
    pub fn is_type(&self) -> bool {
        matches!(self.ast.kind, DeclarationKind::Struct(_) | DeclarationKind::Alias(_))
    }

    pub fn is_enum(&self) -> bool {
        matches!(self.ast.kind, DeclarationKind::Enum(_))
    }

    pub fn is_function(&self) -> bool {
        matches!(self.ast.kind, DeclarationKind::Function(_))
    }

    pub fn is_broken(&self) -> bool {
        matches!(self.ast.kind, DeclarationKind::Broken)
    }

    pub fn is_generic(&self) -> bool {
        !self.ast.type_parameters.is_empty() || self.takes_any_shape
    }
}

/// Work that can wait until the body that asked for it is done.
#[derive(Clone, Copy)]
pub(crate) enum Task {
    Body(FunctionId),
    Initialiser(GlobalId),
}

impl<'a> Analyzer<'a> {
    pub fn declare(&mut self, ast: &'a Declaration<'a>, span: Span, block: Option<InBlock<'a>>) -> DeclId {
        let module = self.frame.module;
        let is_public = self.attribute(ast.attributes, "@public").is_some()
            || self.modules[module].provenance == Provenance::CHeader;
        let decl =
            self.decls.push(Decl { ast, span, module, block, is_public, is_used: false, takes_any_shape: false });
        let (site, parts): (_, Vec<Name>) = match ast.kind {
            DeclarationKind::Function(function) => match function.body {
                FunctionBody::Intrinsic(_) => (Site::INTRINSIC, Vec::new()),
                FunctionBody::Assembly(_) => (Site::ASSEMBLY, Vec::new()),
                FunctionBody::Block(_) | FunctionBody::None => (Site::FUNCTION, Vec::new()),
            },
            DeclarationKind::Global(_) | DeclarationKind::Embedded(_) => (Site::GLOBAL, Vec::new()),
            DeclarationKind::Struct(fields) => (Site::STRUCT, fields.iter().map(|field| field.name).collect()),
            DeclarationKind::Enum(members) => (Site::OTHER, members.iter().map(|member| member.name).collect()),
            DeclarationKind::Alias(_) | DeclarationKind::Broken => (Site::OTHER, Vec::new()),
        };
        self.check_attributes(ast.attributes, site);
        for (position, &name) in parts.iter().enumerate() {
            if let Some(first) = self.positions.insert((decl, name.symbol), position as u32) {
                self.declared_twice(name, parts[first as usize]);
            }
        }
        self.check_type_parameters(ast.type_parameters);
        decl
    }

    fn check_type_parameters(&mut self, parameters: &[Name]) {
        let floor = self.scopes.len();
        for &name in parameters {
            if let Some((first, _)) = self.scopes.find(name.symbol, floor) {
                let diagnostic = error("E0055", format!("the type parameter `{}` is repeated", self.text(name)));
                self.report(diagnostic.at(name.span, "").also(first.span, "first declared here"));
            }
            self.scopes.bind(name, Meaning::Broken);
        }
        self.scopes.truncate(floor);
    }

    pub fn declare_in_module(&mut self, ast: &'a Declaration<'a>, span: Span) {
        let decl = self.declare(ast, span, None);
        let is_deallocator = self.decls[decl].is_function() && self.attribute(ast.attributes, "@deallocator").is_some();
        let module = &mut self.modules[self.frame.module];
        module.has_generics |= self.decls[decl].is_generic() && self.decls[decl].is_function();
        module.deallocators.extend(is_deallocator.then_some(decl));
        let first = *module.names.entry(ast.name.symbol).or_insert(decl);
        if first != decl {
            self.declared_twice(ast.name, self.decls[first].ast.name);
        }
    }

    /// Declares inline assembly, which is called where it stands.
    pub fn declare_anonymous(&mut self, ast: &'a Declaration<'a>, span: Span) -> DeclId {
        let decl = self.declare(ast, span, Some(InBlock { owner: self.frame.body.function, visible: &[] }));
        self.decls[decl].is_used = true;
        decl
    }

    pub fn declare_in_block(&mut self, ast: &'a Declaration<'a>, span: Span) {
        let decl = self.declare(ast, span, Some(InBlock { owner: self.frame.body.function, visible: &[] }));
        let is_global = matches!(ast.kind, DeclarationKind::Global(_));
        if let Some(public) = self.attribute(ast.attributes, "@public").filter(|_| is_global) {
            let diagnostic = error("E0013", "what a block declares cannot be `@public`").at(public.span, "");
            self.report(diagnostic.help("move the declaration to the top level"));
        }
        // Like a variable, a constant can be defined by an outer one of its name.
        if is_global {
            self.check_declaration(decl);
        }
        self.bind(ast.name, Meaning::Declaration(decl));
        if self.decls[decl].is_generic() {
            let lasting =
                self.scopes.above(self.frame.floor).filter(|(_, meaning)| !matches!(meaning, Meaning::Variable(_)));
            let visible = self.arena.alloc_slice_copy(&lasting.collect::<Vec<_>>());
            self.decls[decl].block = Some(InBlock { owner: self.frame.body.function, visible });
        }
        if !is_global {
            self.check_declaration(decl);
        }
    }

    /// Checks all that the user's files declare, and what that reaches.
    pub fn check_items(&mut self) {
        let is_wanted = |this: &Self, decl: &Decl<'a>| {
            let runs_by_itself = |word| this.attribute(decl.ast.attributes, word).is_some();
            !this.modules[decl.module].is_library() || ["@constructor", "@destructor"].into_iter().any(runs_by_itself)
        };
        let wanted: Vec<DeclId> = self.decls.indices().filter(|&decl| is_wanted(self, &self.decls[decl])).collect();
        for decl in wanted {
            self.in_module(self.decls[decl].module, |this| this.check_declaration(decl));
        }
        // Last in, first out, so that an endless instantiation meets its limit at once.
        self.tasks.reverse();
        self.run_tasks();
        self.choose_device_functions();
        self.run_tasks();
    }

    fn run_tasks(&mut self) {
        while let Some(task) = self.tasks.pop().filter(|_| !self.halted) {
            match task {
                Task::Body(function) => self.define_function(function),
                Task::Initialiser(global) => drop(self.global_value(global, Span::NONE)),
            }
        }
    }

    /// Resolves as much as can be without type arguments. A function's body waits for its turn.
    fn check_declaration(&mut self, decl: DeclId) -> Option<()> {
        let Decl { ast, .. } = self.decls[decl];
        let (at, is_generic) = (ast.name.span, self.decls[decl].is_generic());
        match ast.kind {
            DeclarationKind::Function(_) if is_generic => {
                self.check_function_attributes(decl);
                let patterns = self.parameter_patterns(decl, at)?;
                self.export_for_any_extents(decl, patterns)
            }
            DeclarationKind::Function(_) => self.function(decl, &[], at).map(drop),
            DeclarationKind::Global(_) | DeclarationKind::Embedded(_) => {
                let global = self.global(decl, at)?;
                self.global_value(global, at)
            }
            DeclarationKind::Struct(_) | DeclarationKind::Alias(_) => {
                let arguments = self.open_arguments(decl);
                let ty = self.apply(decl, arguments, at)?;
                self.fields(ty, at)?;
                self.complete(ty, at)
            }
            DeclarationKind::Enum(members) => {
                (0..members.len() as u32).for_each(|position| _ = self.member(decl, position, at));
                Some(())
            }
            DeclarationKind::Broken => None,
        }
    }
}
