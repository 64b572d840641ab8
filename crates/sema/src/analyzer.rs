//! The state of one analysis, the frames in which declarations are resolved, and the reporting of errors.

use std::path::PathBuf;

use bumpalo::Bump;
use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};
use thrust_diagnostics::{Diagnostic, SourceMap, Span};
use thrust_ir::{Builder, FunctionId, GlobalId, Program, UnitId};
use thrust_syntax::ast::Name;
use thrust_syntax::{Interner, Symbol};

use crate::expr::Nodes;
use crate::items::{Decl, DeclId, GlobalInfo, Instance, MemberValue, Task};
use crate::kernels::Kernels;
use crate::modules::Module;
use crate::names::{Meaning, Scopes};
use crate::stmt::{BodyState, Variable, VariableId};
use crate::tensors::Tensors;
use crate::types::{Ty, TypeTable};
use crate::{Host, Options};

/// How many instances of generics may stand behind one another.
pub const MAX_INSTANTIATION_DEPTH: u32 = 256;
/// How many instances of generic functions, structs and aliases a program may have.
pub const MAX_INSTANCES: usize = 200_000;
/// Bounds the analyser's own recursion, which adds up over declarations that wait for each other.
const MAX_RECURSION: u32 = 100_000;
/// What a frame counts for in `MAX_RECURSION`.
const FRAME_WEIGHT: u32 = 4;
const MAX_ERRORS: usize = 100;
/// A longer chain of instantiations is shown by its two ends.
const MAX_TRAIL: usize = 6;

pub(crate) fn error(code: &'static str, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(message).code(code)
}

pub(crate) fn warning(code: &'static str, message: impl Into<String>) -> Diagnostic {
    Diagnostic::warning(message).code(code)
}

/// "1 argument", "2 arguments".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Something that is worked out once, when first needed.
#[derive(Clone, Copy)]
pub(crate) enum Progress<T> {
    /// To meet this again is to have found a cycle.
    Started,
    /// `None` after an error.
    Finished(Option<T>),
}

/// The use that gave a generic declaration its type arguments.
pub(crate) struct Origin<'a> {
    span: Span,
    decl: DeclId,
    arguments: &'a [Ty],
    parent: Option<&'a Origin<'a>>,
    depth: u32,
}

/// Where names are being resolved.
pub(crate) struct Frame<'a> {
    pub module: UnitId,
    /// Bindings below this belong to frames that wait for this one.
    pub floor: usize,
    pub origin: Option<&'a Origin<'a>>,
    pub type_arguments: &'a [Ty],
    pub body: BodyState,
}

pub(crate) struct Analyzer<'a> {
    pub arena: &'a Bump,
    pub options: &'a Options,
    pub host: &'a mut dyn Host,
    pub sources: &'a mut SourceMap,
    pub interner: Interner<'a>,
    pub program: Program,
    pub types: TypeTable<'a>,

    pub modules: IndexVec<UnitId, Module<'a>>,
    /// `None` for a file that could not be read as text.
    pub module_ids: FxHashMap<PathBuf, Option<UnitId>>,
    pub decls: IndexVec<DeclId, Decl<'a>>,
    /// The position of each field of a struct and each member of an enum.
    pub positions: FxHashMap<(DeclId, Symbol), u32>,
    pub aliases: FxHashMap<(DeclId, &'a [Ty]), Progress<Ty>>,
    pub members: FxHashMap<(DeclId, u32), Progress<MemberValue>>,
    pub function_ids: FxHashMap<(DeclId, &'a [Ty]), Progress<FunctionId>>,
    pub instances: FxHashMap<FunctionId, Instance<'a>>,
    /// The parameter types of generic functions, with their type parameters left open.
    pub patterns: FxHashMap<DeclId, &'a [Ty]>,
    pub global_ids: FxHashMap<DeclId, Progress<GlobalId>>,
    pub globals: FxHashMap<GlobalId, GlobalInfo>,
    pub strings: FxHashMap<&'a [u8], GlobalId>,
    /// C's allocation functions, once something needs them.
    pub allocators: FxHashMap<&'static str, (FunctionId, Ty)>,
    /// Bodies and initialisers that something has reached.
    pub tasks: Vec<Task>,
    pub kernels: Kernels,

    pub tensors: Tensors,

    pub frame: Frame<'a>,
    pub scopes: Scopes,
    pub variables: IndexVec<VariableId, Variable>,
    pub nodes: Nodes<'a>,
    pub builder: Builder,
    /// The words that code uses as fields or members.
    pub mentioned: FxHashSet<Symbol>,
    /// All words in code that was never checked.
    pub unchecked_words: FxHashSet<Symbol>,

    pub diagnostics: Vec<Diagnostic>,
    reported: FxHashSet<(Span, Option<&'static str>)>,
    errors: usize,
    /// Whether bodies get their IR.
    pub makes_code: bool,
    /// After an error no more IR is made.
    pub failed: bool,
    /// After a limit is passed nothing more is checked.
    pub halted: bool,
    recursion: u32,
    origins: usize,
}

impl<'a> Analyzer<'a> {
    pub fn new(arena: &'a Bump, options: &'a Options, host: &'a mut dyn Host, sources: &'a mut SourceMap) -> Self {
        let layout = &options.target.layout;
        Analyzer {
            arena,
            options,
            host,
            sources,
            interner: Interner::new(arena),
            program: Program::new(layout.clone()),
            types: TypeTable::new(layout.pointer.size as u32 * 8),
            modules: IndexVec::new(),
            module_ids: FxHashMap::default(),
            decls: IndexVec::new(),
            positions: FxHashMap::default(),
            aliases: FxHashMap::default(),
            members: FxHashMap::default(),
            function_ids: FxHashMap::default(),
            instances: FxHashMap::default(),
            patterns: FxHashMap::default(),
            global_ids: FxHashMap::default(),
            globals: FxHashMap::default(),
            strings: FxHashMap::default(),
            allocators: FxHashMap::default(),
            tasks: Vec::new(),
            tensors: Tensors::default(),
            kernels: Kernels::default(),
            frame: Frame {
                module: UnitId::new(0),
                floor: 0,
                origin: None,
                type_arguments: &[],
                body: BodyState::default(),
            },
            scopes: Scopes::default(),
            variables: IndexVec::new(),
            nodes: Nodes::new(),
            builder: Builder::default(),
            unchecked_words: FxHashSet::default(),
            mentioned: FxHashSet::default(),
            diagnostics: Vec::new(),
            reported: FxHashSet::default(),
            errors: 0,
            makes_code: true,
            failed: false,
            halted: false,
            recursion: 0,
            origins: 0,
        }
    }

    /// Whether the files may have kernels or tensors, some of whose errors show only in the IR.
    pub fn may_use_devices(&self) -> bool {
        ["@kernel", "@shared", "Tensor"].into_iter().any(|word| self.interner.contains(word))
            || self.modules.iter().any(|module| module.is_in_library("gpu") || module.is_in_library("tensor"))
    }

    pub fn text(&self, name: Name) -> &'a str {
        self.interner.text(name.symbol)
    }

    /// Source text to quote in a message, or `stand_in` if it is too long for that.
    pub fn quote(&self, span: Span, stand_in: &str) -> String {
        let text = self.sources.text(span);
        if text.is_empty() || text.len() > 48 || text.contains('\n') { stand_in } else { text }.to_owned()
    }

    /// Records a diagnostic with the instantiations that led to it. Each place gets each code once.
    #[cold]
    pub fn report(&mut self, mut diagnostic: Diagnostic) {
        let span = diagnostic.span();
        if self.halted || span != Span::NONE && !self.reported.insert((span, diagnostic.code)) {
            return;
        }
        let chain: Vec<&Origin> = std::iter::successors(self.frame.origin, |origin| origin.parent).collect();
        // The inner end of an endless chain has names that fill the screen.
        let innermost = if chain.len() + 1 >= MAX_INSTANTIATION_DEPTH as usize { 0 } else { MAX_TRAIL / 2 };
        let hidden = innermost..chain.len().saturating_sub(MAX_TRAIL / 2);
        for (_, origin) in chain.iter().enumerate().filter(|(position, _)| !hidden.contains(position)) {
            let name = self.instance_name(origin.decl, origin.arguments);
            diagnostic = diagnostic.via(origin.span, format!("in `{name}`, instantiated here"));
        }
        if !hidden.is_empty() {
            diagnostic = diagnostic.note(format!("{} not shown", count(hidden.len(), "instantiation")));
        }
        self.errors += usize::from(diagnostic.is_error());
        self.failed |= diagnostic.is_error();
        if self.errors >= MAX_ERRORS {
            diagnostic = diagnostic.note(format!("checking stopped after {MAX_ERRORS} errors"));
            self.halted = true;
        }
        self.diagnostics.push(diagnostic);
    }

    /// Reports, and gives `None`.
    #[cold]
    pub fn fail<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.report(diagnostic);
        None
    }

    #[cold]
    pub fn halt<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.report(diagnostic);
        self.halted = true;
        None
    }

    /// Reports a warning, unless it is about the library's code.
    #[cold]
    pub fn warn(&mut self, diagnostic: Diagnostic) {
        if !self.modules[self.frame.module].is_library() {
            self.report(diagnostic);
        }
    }

    /// Runs one level further down, unless the stack is spent.
    #[inline]
    pub fn deeper<T>(&mut self, at: Span, run: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.recursion >= MAX_RECURSION || self.halted {
            return self.too_deep(at);
        }
        self.recursion += 1;
        let result = run(self);
        self.recursion -= 1;
        result
    }

    #[cold]
    fn too_deep<T>(&mut self, at: Span) -> Option<T> {
        let diagnostic = error("E0037", "too many declarations wait for one another").at(at, "");
        self.halt(diagnostic.help("declare what is needed before what needs it"))
    }

    /// Runs at the top level of a module.
    pub fn in_module<T>(&mut self, module: UnitId, run: impl FnOnce(&mut Self) -> T) -> T {
        let floor = self.scopes.len();
        let inner = Frame { module, floor, origin: None, type_arguments: &[], body: BodyState::default() };
        let (outer, mark) = (std::mem::replace(&mut self.frame, inner), self.nodes.mark());
        let variables = self.variables.len();
        self.recursion += FRAME_WEIGHT;
        let result = run(self);
        self.recursion -= FRAME_WEIGHT;
        self.scopes.truncate(floor);
        self.variables.truncate(variables);
        self.nodes.release(mark);
        self.frame = outer;
        result
    }

    /// Runs where a declaration stands, with its type parameters bound.
    pub fn in_declaration<T>(
        &mut self,
        decl: DeclId,
        arguments: &'a [Ty],
        origin: Option<&'a Origin<'a>>,
        run: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let Decl { ast, module, block, .. } = self.decls[decl];
        // What a block declares is resolved as it is met, so the current frame is already the right one.
        if block.is_some() && ast.type_parameters.is_empty() {
            return run(self);
        }
        self.in_module(module, |this| {
            (this.frame.origin, this.frame.type_arguments) = (origin, arguments);
            let parameters = ast.type_parameters.iter().zip(arguments).map(|(&name, &ty)| (name, Meaning::Type(ty)));
            for (name, meaning) in block.iter().flat_map(|block| block.visible).copied().chain(parameters) {
                this.scopes.bind(name, meaning);
            }
            run(this)
        })
    }

    /// [`Self::in_declaration`] for a use at `at`, which counts as an instantiation if there are type arguments.
    pub fn instantiate<T>(
        &mut self,
        decl: DeclId,
        arguments: &'a [Ty],
        at: Span,
        run: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let mut origin = None;
        if !arguments.is_empty() && !arguments.iter().any(|&ty| self.types.is_open(ty)) {
            let (parent, name) = (self.frame.origin, self.text(self.decls[decl].ast.name));
            let depth = parent.map_or(1, |parent| parent.depth + 1);
            self.origins += 1;
            if depth > MAX_INSTANTIATION_DEPTH {
                let diagnostic = error("E0037", format!("`{name}` is instantiated without end"))
                    .at(at, format!("the limit is {MAX_INSTANTIATION_DEPTH} instances, one behind the other"));
                return self.halt(diagnostic.help("each instance asks for a new one: end the chain with an `@if`"));
            } else if self.origins > MAX_INSTANCES {
                let diagnostic = error("E0037", "the program has too many instances of generics");
                return self.halt(diagnostic.at(at, format!("the limit is {MAX_INSTANCES}")));
            }
            origin = Some(&*self.arena.alloc(Origin { span: at, decl, arguments, parent, depth }));
        }
        self.deeper(at, |this| this.in_declaration(decl, arguments, origin, run))
    }

    /// Works something out once, and reports it if it needs itself.
    pub fn memoized<K: Copy + Eq + std::hash::Hash, T: Copy>(
        &mut self,
        table: for<'s> fn(&'s mut Self) -> &'s mut FxHashMap<K, Progress<T>>,
        key: K,
        (name, at): (Name, Span),
        resolve: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        match table(self).get(&key) {
            Some(&Progress::Finished(result)) => result,
            Some(Progress::Started) => self.cycle(name, at),
            None => {
                table(self).insert(key, Progress::Started);
                let result = resolve(self);
                table(self).insert(key, Progress::Finished(result));
                result
            }
        }
    }

    pub fn cycle<T>(&mut self, name: Name, at: Span) -> Option<T> {
        let diagnostic = error("E0006", format!("`{}` is defined in terms of itself", self.text(name)));
        self.fail(diagnostic.at(at, "this closes the cycle").also(name.span, "declared here"))
    }
}
