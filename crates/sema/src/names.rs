//! What a name or a path means.

use thrust_diagnostics::{Diagnostic, Span};
use thrust_ir::UnitId;
use thrust_syntax::Symbol;
use thrust_syntax::ast::{Name, Scalar};

use crate::analyzer::{Analyzer, error};
use crate::items::DeclId;
use crate::stmt::VariableId;
use crate::types::Ty;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Meaning {
    Variable(VariableId),
    Declaration(DeclId),
    Type(Ty),
    /// Its declaration has an error, which has been reported.
    Broken,
}

/// What the place of a name asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    Value,
    Function,
    Type,
}

struct Binding {
    name: Name,
    meaning: Meaning,
    shadowed: Option<u32>,
}

/// The names that blocks, parameters and type parameters bind, innermost last.
#[derive(Default)]
pub(crate) struct Scopes {
    bindings: Vec<Binding>,
    /// By symbol, so that a lookup does not depend on how many names there are.
    innermost: Vec<Option<u32>>,
}

impl Scopes {
    pub fn len(&self) -> usize {
        self.bindings.len()
    }

    pub fn bind(&mut self, name: Name, meaning: Meaning) {
        let index = name.symbol.index();
        if index >= self.innermost.len() {
            self.innermost.resize(index + 1, None);
        }
        let shadowed = self.innermost[index].replace(self.bindings.len() as u32);
        self.bindings.push(Binding { name, meaning, shadowed });
    }

    pub fn truncate(&mut self, length: usize) {
        for binding in self.bindings.drain(length..).rev() {
            self.innermost[binding.name.symbol.index()] = binding.shadowed;
        }
    }

    /// The innermost binding of a symbol at or above `floor`.
    pub fn find(&self, symbol: Symbol, floor: usize) -> Option<(Name, Meaning)> {
        let position = (*self.innermost.get(symbol.index())?)? as usize;
        (position >= floor).then(|| (self.bindings[position].name, self.bindings[position].meaning))
    }

    pub fn above(&self, floor: usize) -> impl Iterator<Item = (Name, Meaning)> {
        self.bindings[floor..].iter().map(|binding| (binding.name, binding.meaning))
    }
}

pub(crate) fn path_span(path: &[Name]) -> Span {
    path[0].span.to(path[path.len() - 1].span)
}

/// What other languages call Thrust's types and values.
#[rustfmt::skip]
const FOREIGN_NAMES: &[(&str, &str)] = &[
    ("int", "s32"), ("i8", "s8"), ("i16", "s16"), ("i32", "s32"), ("i64", "s64"), ("isize", "ssize"), ("long", "s64"),
    ("short", "s16"), ("unsigned", "u32"), ("float", "f32"), ("double", "f64"), ("size_t", "usize"), ("str", "CString"),
    ("string", "CString"), ("String", "CString"), ("NULL", "nullptr"), ("null", "nullptr"), ("sizeof", "sizeOf"),
];

/// The same for functions of the library.
#[rustfmt::skip]
const FOREIGN_FUNCTIONS: &[(&str, &str)] = &[
    ("sqrt", "squareRoot"), ("abs", "absolute"), ("fabs", "absolute"), ("floor", "floorValue"), ("ceil", "ceiling"),
    ("round", "roundValue"), ("min", "minimum"), ("max", "maximum"), ("ln", "naturalLogarithm"), ("len", "length"),
    ("len", "getLength"), ("length", "getLength"), ("size", "getLength"), ("length", "len"), ("get", "at"),
    ("append", "push"), ("append", "appendCString"), ("contains", "containsKey"), ("random", "randomU64"),
];

impl<'a> Analyzer<'a> {
    /// Binds a name in the current block.
    pub fn bind(&mut self, name: Name, meaning: Meaning) {
        if let Some((first, _)) = self.scopes.find(name.symbol, self.frame.body.block_floor.max(self.frame.floor)) {
            self.declared_twice(name, first);
        }
        self.scopes.bind(name, meaning);
    }

    pub fn declared_twice(&mut self, name: Name, first: Name) {
        let diagnostic = error("E0004", format!("`{}` is declared twice", self.text(name)));
        self.report(diagnostic.at(name.span, "declared again here").also(first.span, "first declared here"));
    }

    /// The meaning of a name without `::`, if it has one.
    pub fn find(&mut self, name: Name) -> Option<Meaning> {
        match self.scopes.find(name.symbol, self.frame.floor) {
            Some((_, meaning)) => Some(self.used(meaning)),
            None => self.find_in_module(name),
        }
    }

    /// The same, looking past what blocks and parameters bind.
    pub fn find_in_module(&mut self, name: Name) -> Option<Meaning> {
        if self.modules[self.frame.module].is_loading {
            self.decide_name(name.symbol);
        }
        let module = &self.modules[self.frame.module];
        if let Some(&decl) = module.names.get(&name.symbol) {
            return Some(self.used(Meaning::Declaration(decl)));
        }
        let decl = match module.selected.get(&name.symbol).map(Vec::as_slice) {
            Some(&[(Some(_), first), (Some(_), second), ..]) => return Some(self.ambiguous(name, [first, second])),
            Some(&[(Some(decl), _)]) => decl,
            Some(_) => return Some(Meaning::Broken),
            // C's `memcpy` must not quietly replace the builtin, whose arguments go the other way.
            None => *(module.opened.iter().find_map(|&opened| self.modules[opened].names.get(&name.symbol)))
                .filter(|_| !matches!(self.text(name), "memcpy" | "memmove"))?,
        };
        Some(self.used(Meaning::Declaration(decl)))
    }

    fn used(&mut self, meaning: Meaning) -> Meaning {
        match meaning {
            Meaning::Variable(variable) => {
                self.variables[variable].uses += 1;
                self.variables[variable].stores.escapes |= self.frame.body.deferred_in.is_some();
            }
            Meaning::Declaration(decl) if self.decls[decl].is_broken() => return Meaning::Broken,
            Meaning::Declaration(decl) => self.decls[decl].is_used = true,
            Meaning::Type(_) | Meaning::Broken => {}
        }
        meaning
    }

    fn ambiguous(&mut self, name: Name, sources: [Span; 2]) -> Meaning {
        let diagnostic = error("E0043", format!("`{}` comes from two imports", self.text(name))).at(name.span, "");
        let diagnostic = diagnostic.also(sources[0], "from this one").also(sources[1], "and from this one");
        self.report(diagnostic.help("give one of the modules another name with `as`, and use that"));
        Meaning::Broken
    }

    /// The meaning of a path. If it has none, that is reported.
    pub fn resolve_path(&mut self, path: &[Name], wanted: Wanted) -> Meaning {
        let &[name] = path else { return self.resolve_qualified(path, wanted) };
        match self.find(name) {
            Some(meaning) => meaning,
            None if self.text(name) == "CString" => Meaning::Type(Ty::STRING),
            None => {
                if !self.modules[self.frame.module].is_incomplete {
                    let diagnostic = self.unknown_name(name, wanted);
                    self.report(diagnostic);
                }
                Meaning::Broken
            }
        }
    }

    /// Adds the modules that a path without its last name stands for, each with the import that names it.
    fn find_modules(&self, from: UnitId, path: &[Name], last: Name, found: &mut Vec<(Option<UnitId>, Span)>) {
        for namespace in self.modules[from].namespaces.get(&path[0].symbol).into_iter().flatten() {
            let Some((start, rest)) = path.split_at_checked(namespace.path.len()) else { continue };
            if !start.iter().map(|name| name.symbol).eq(namespace.path.iter().map(|name| name.symbol)) {
                continue;
            }
            let is_listed = namespace.only.is_none_or(|only| only.iter().any(|name| name.symbol == last.symbol));
            match namespace.module {
                Some(module) if !rest.is_empty() => self.find_modules(module, rest, last, found),
                module if (is_listed || module.is_none()) && found.iter().all(|known| known.0 != module) => {
                    found.push((module, path_span(namespace.path)));
                }
                _ => {}
            }
        }
    }

    fn resolve_qualified(&mut self, path: &[Name], wanted: Wanted) -> Meaning {
        let (&last, prefix) = path.split_last().expect("a path has a name");
        let mut modules = Vec::new();
        self.find_modules(self.frame.module, prefix, last, &mut modules);
        let public = |&(module, span): &(Option<UnitId>, Span)| {
            self.offered(module?, last.symbol).filter(|&decl| self.decls[decl].is_public).map(|decl| (decl, span))
        };
        let mut candidates = modules.iter().filter_map(public);
        match (candidates.next(), candidates.next()) {
            (Some(first), Some(second)) if first.0 != second.0 => return self.ambiguous(last, [first.1, second.1]),
            (Some((decl, _)), _) => return self.used(Meaning::Declaration(decl)),
            _ => {}
        }
        match modules.first() {
            _ if modules.iter().any(|(module, _)| module.is_none()) => {}
            Some(&(Some(module), _)) => drop(self.exported(module, last, wanted)),
            _ if self.modules[self.frame.module].is_incomplete => {}
            _ => {
                let diagnostic = self.unknown_module(prefix, last);
                self.report(diagnostic);
            }
        }
        Meaning::Broken
    }

    /// What a module declares under a name, or passes on from its own imports.
    fn offered(&self, module: UnitId, symbol: Symbol) -> Option<DeclId> {
        let module = &self.modules[module];
        module.names.get(&symbol).copied().or_else(|| module.selected.get(&symbol)?.first()?.0)
    }

    /// What a module exports under a name. If there is nothing, that is reported.
    pub fn exported(&mut self, module: UnitId, name: Name, wanted: Wanted) -> Option<DeclId> {
        let (text, inner) = (self.text(name), &self.modules[module]);
        let shown = if inner.is_library() { inner.stem.replace('.', "::") } else { inner.stem.clone() };
        let diagnostic = match self.offered(module, name.symbol) {
            Some(decl) if self.decls[decl].is_public || self.decls[decl].is_broken() => return Some(decl),
            Some(decl) => {
                let code = if self.decls[decl].is_type() { "E0042" } else { "E0028" };
                error(code, format!("`{text}` is private to `{shown}`"))
                    .at(name.span, "")
                    .also(self.decls[decl].ast.name.span, "declared here, without `@public`")
            }
            None if inner.is_incomplete => return None,
            None => {
                let public = inner.names.iter().filter(|&(_, &decl)| self.decls[decl].is_public);
                let public: Vec<_> = public.map(|(&symbol, &decl)| (self.interner.text(symbol), decl)).collect();
                let code = if wanted == Wanted::Type { "E0042" } else { "E0028" };
                let diagnostic = error(code, format!("`{shown}` has no `{text}`")).at(name.span, "");
                if let Some(why) = self.why_skipped(module, text) {
                    return self.fail(diagnostic.note(why));
                }
                match public.iter().filter(|&&(ours, decl)| self.is_known_as(ours, decl, text)).min() {
                    Some((ours, _)) => diagnostic.help(format!("did you mean `{ours}`?")),
                    None => diagnostic.suggest(text, public.iter().map(|&(ours, _)| ours)),
                }
            }
        };
        self.fail(diagnostic)
    }

    /// Whether C or another language would use that word for a declaration.
    fn is_known_as(&self, name: &str, decl: DeclId, word: &str) -> bool {
        let symbol = self.attribute(self.decls[decl].ast.attributes, "@extern").and_then(|it| it.arguments.first());
        symbol.is_some_and(|symbol| self.sources.text(symbol.span).trim_matches('"') == word)
            || FOREIGN_FUNCTIONS.contains(&(word, name))
            || matches!(word, "new" | "drop") && name.starts_with(word)
    }

    fn unknown_module(&mut self, prefix: &[Name], last: Name) -> Diagnostic {
        let parts: Vec<&str> = prefix.iter().map(|&name| self.text(name)).collect();
        let (text, member) = (parts.join("::"), self.text(last));
        let diagnostic = error("E0028", format!("there is no module `{text}` here")).at(path_span(prefix), "");
        if matches!(self.find(prefix[0]), Some(Meaning::Declaration(decl)) if self.decls[decl].is_enum()) {
            return diagnostic.help(format!("a member of an enum is written `{text}=>{member}`"));
        }
        let here = &self.modules[self.frame.module];
        if here.selected.contains_key(&last.symbol) {
            return diagnostic.help(format!("`import … only` does not bind the module's name: write just `{member}`"));
        }
        let bound: Vec<&str> = here.namespaces.keys().map(|&symbol| self.interner.text(symbol)).collect();
        let short = parts[parts.len() - 1];
        if parts.len() > 1 && bound.contains(&short) {
            return diagnostic.help(format!("an import binds the last name of its path: write `{short}::{member}`"));
        }
        let files = self.host.library_files();
        let paths = files.iter().map(|file| file.trim_end_matches(".thrust").replace('/', "::"));
        match paths.filter(|path| path.rsplit("::").next() == Some(short)).min_by_key(String::len) {
            Some(path) if !bound.contains(&short) => diagnostic.help(format!("add `import std::{path};`")),
            _ => diagnostic.suggest(parts[0], bound),
        }
    }

    fn unknown_name(&self, name: Name, wanted: Wanted) -> Diagnostic {
        let (text, module) = (self.text(name), &self.modules[self.frame.module]);
        let diagnostic = match wanted {
            Wanted::Type => error("E0001", format!("unknown type `{text}`")),
            Wanted::Function => error("E0028", format!("unknown function `{text}`")),
            Wanted::Value => error("E0028", format!("unknown name `{text}`")),
        };
        let diagnostic = diagnostic.at(name.span, "");
        if let Some((before, after)) = text.split_once('@').filter(|(before, _)| !before.is_empty()) {
            return diagnostic.help(format!("an attribute needs a space before it: `{before} @{after}`"));
        }
        if let Some(why) = module.opened.iter().find_map(|&header| self.why_skipped(header, text)) {
            return diagnostic.note(why);
        }
        if let Some((_, ours)) = FOREIGN_NAMES.iter().find(|(theirs, _)| *theirs == text) {
            return diagnostic.help(format!("Thrust calls this `{ours}`"));
        }
        if crate::builtins::names().any(|builtin| builtin == text) {
            return diagnostic.help(format!("`{text}` is a builtin, which is called: `{text}(…)`"));
        }
        let offers = |module: UnitId| self.offered(module, name.symbol).is_some_and(|decl| self.decls[decl].is_public);
        let holders = module
            .namespaces
            .values()
            .flatten()
            .filter(|bound| bound.only.is_none() && bound.module.is_some_and(offers));
        if let Some(holder) = holders.min_by_key(|bound| bound.path[0].span) {
            let path: Vec<&str> = holder.path.iter().map(|&name| self.text(name)).collect();
            return diagnostic.help(format!("did you mean `{}::{text}`?", path.join("::")));
        }
        if text == "printf" {
            return diagnostic.help("add `import std::io;` and call `io::print`");
        }
        let declared = module.names.iter().filter(|&(_, &decl)| self.decls[decl].is_type() == (wanted == Wanted::Type));
        let symbols = self.scopes.above(self.frame.floor).map(|(name, _)| name.symbol);
        let symbols = symbols.chain(declared.map(|(&symbol, _)| symbol)).chain(module.selected.keys().copied());
        let predeclared: Vec<&str> = match wanted {
            Wanted::Type => Scalar::NAMES.into_iter().chain(["CString", "ptr"]).collect(),
            Wanted::Function => crate::builtins::names().collect(),
            Wanted::Value => vec!["true", "false", "nullptr"],
        };
        diagnostic.suggest(text, symbols.map(|symbol| self.interner.text(symbol)).chain(predeclared))
    }
}
