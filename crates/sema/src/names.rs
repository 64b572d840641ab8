//! What a name or a path means.

use thrust_diagnostics::Span;
use thrust_ir::UnitId;
use thrust_syntax::Symbol;
use thrust_syntax::ast::Name;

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
    pub fn offered(&self, module: UnitId, symbol: Symbol) -> Option<DeclId> {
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
            None => self.unknown_export(module, &shown, name, wanted),
        };
        self.fail(diagnostic)
    }
}
