//! Reading files, and collecting what each declares and imports.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use thrust_diagnostics::{Diagnostic, FileId, Span};
use thrust_ir::{Assembly, Unit, UnitId};
use thrust_syntax::ast::{Import, ImportSource, Item, ItemKind, Name, Text};
use thrust_syntax::{Dialect, Symbol};

use crate::HostFile;
use crate::analyzer::{Analyzer, error};
use crate::items::DeclId;
use crate::names::{Wanted, path_span};

const MAX_SHOWN_IMPORTS: usize = 6;
const EXTENSIONS: [&str; 3] = ["thrust", "tht", "🐦"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Provenance {
    User,
    /// With its path in the library, such as `ffi/c/io.thrust`.
    Library(String),
    CHeader,
    Ptx,
}

/// A module under the name that an import gave it.
#[derive(Clone, Copy)]
pub(crate) struct Namespace<'a> {
    pub path: &'a [Name],
    /// `None` if the import failed.
    pub module: Option<UnitId>,
    pub only: Option<&'a [Name]>,
}

pub(crate) struct Module<'a> {
    pub file: FileId,
    pub provenance: Provenance,
    /// What its symbols start with.
    pub stem: String,
    pub is_root: bool,
    /// The first import of it.
    imported_at: Span,
    /// Set until its imports are in, so an import that meets it closes a cycle.
    pub is_loading: bool,
    /// Whether an error has hidden some of its names, so that an unknown one is no news.
    pub is_incomplete: bool,
    pub has_generics: bool,
    pub names: FxHashMap<Symbol, DeclId>,
    /// The top-level `@if`s until each is decided, and the positions of those that may declare each name.
    undecided: Vec<Option<&'a Item<'a>>>,
    conditional_names: FxHashMap<Symbol, Vec<usize>>,
    /// What `only` brought in, and where. `None` if the import failed.
    pub selected: FxHashMap<Symbol, Vec<(Option<DeclId>, Span)>>,
    /// By their first name.
    pub namespaces: FxHashMap<Symbol, Vec<Namespace<'a>>>,
    /// Modules all of whose names are visible unqualified.
    pub opened: Vec<UnitId>,
    pub imports: Vec<UnitId>,
    pub deallocators: Vec<DeclId>,
    /// Of a C header: the names that were left out, each with the reason.
    pub skipped: Vec<(String, String)>,
    pub fingerprint: OnceCell<u64>,
}

impl Module<'_> {
    /// Whether only what is reached of it is checked and compiled.
    pub fn is_library(&self) -> bool {
        self.provenance != Provenance::User
    }

    pub fn is_std_gpu(&self) -> bool {
        matches!(&self.provenance, Provenance::Library(path) if path == "gpu.thrust")
    }

    /// Whether this is `std::name` or a module below it.
    pub fn is_in_library(&self, name: &str) -> bool {
        let Provenance::Library(path) = &self.provenance else { return false };
        path.strip_prefix(name).is_some_and(|rest| rest.starts_with(['.', '/']))
    }
}

impl<'a> Analyzer<'a> {
    pub fn load_root(&mut self, path: &Path) -> Option<UnitId> {
        self.load_file(path, Provenance::User, Span::NONE)
    }

    fn load_file(&mut self, path: &Path, provenance: Provenance, at: Span) -> Option<UnitId> {
        let read = self.host.canonical(path).and_then(|identity| {
            let bytes = if self.module_ids.contains_key(&identity) { Vec::new() } else { self.host.read(path)? };
            Ok((identity, bytes))
        });
        match read {
            Ok((identity, bytes)) => self.load(identity, HostFile { path: path.into(), bytes }, provenance, at),
            Err(cause) => self.fail(located(error("E0035", format!("cannot read `{}`: {cause}", path.display())), at)),
        }
    }

    /// The library's file at a path such as `ffi/c/io.thrust`.
    pub fn load_library(&mut self, relative: &str, at: Span) -> Option<UnitId> {
        if let Some(file) = self.host.library(relative) {
            return self.load(file.path.clone(), file, Provenance::Library(relative.into()), at);
        }
        let wanted = library_path(relative);
        let known: Vec<String> = self.host.library_files().iter().map(|file| library_path(file)).collect();
        let last = |path: &str| path.rsplit("::").next().unwrap_or_default().to_owned();
        let moved = known.iter().filter(|path| last(path) == last(&wanted)).min_by_key(|path| path.len());
        let diagnostic = located(error("E0035", format!("the library has no module `{wanted}`")), at);
        self.fail(match moved {
            Some(path) => diagnostic.help(format!("did you mean `{path}`?")),
            None => diagnostic.suggest(&wanted, known.iter().map(String::as_str)),
        })
    }

    fn load(&mut self, identity: PathBuf, source: HostFile, provenance: Provenance, at: Span) -> Option<UnitId> {
        if let Some(&known) = self.module_ids.get(&identity) {
            return if self.modules[known?].is_loading { self.import_cycle(known?, at) } else { known };
        }
        self.module_ids.insert(identity.clone(), None);
        let stem = match &provenance {
            Provenance::Library(path) => library_path(path).replace("::", "."),
            _ => source.path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        };
        let file = match self.sources.add(source.path, source.bytes) {
            Ok(file) => file,
            Err(diagnostic) => return self.fail(diagnostic.code("E0001")),
        };
        let dialect = match provenance {
            Provenance::User if !self.options.unstable => Dialect::Stable,
            Provenance::CHeader => Dialect::Generated,
            _ => Dialect::Unstable,
        };
        let (tree, errors) = match provenance {
            Provenance::Ptx => (thrust_syntax::ast::File { items: &[], is_sound: true }, Vec::new()),
            _ => thrust_syntax::parse(self.sources.file(file), dialect, &mut self.interner),
        };
        errors.into_iter().for_each(|diagnostic| self.report(diagnostic));
        let id = self.program.units.push(Unit { file, is_library: provenance != Provenance::User, assembly: None });
        self.modules.push(Module {
            file,
            provenance,
            stem,
            is_root: false,
            imported_at: at,
            is_loading: true,
            is_incomplete: !tree.is_sound,
            has_generics: false,
            names: FxHashMap::default(),
            undecided: Vec::new(),
            conditional_names: FxHashMap::default(),
            selected: FxHashMap::default(),
            namespaces: FxHashMap::default(),
            opened: Vec::new(),
            imports: Vec::new(),
            deallocators: Vec::new(),
            skipped: Vec::new(),
            fingerprint: OnceCell::new(),
        });
        self.module_ids.insert(identity, Some(id));
        if self.modules[id].provenance == Provenance::Ptx {
            self.modules[id].is_incomplete = self.in_module(id, |this| this.collect_ptx(file)).is_none();
        } else if tree.is_sound {
            self.deeper(at, |this| this.in_module(id, |this| this.collect(tree.items)));
        }
        self.modules[id].is_loading = false;
        Some(id)
    }

    fn import_cycle(&mut self, first: UnitId, at: Span) -> Option<UnitId> {
        if first == self.frame.module {
            return self.fail(error("E0035", "a file cannot import itself").at(at, ""));
        }
        let waiting = self.modules[first..].iter().filter(|module| module.is_loading).chain([&self.modules[first]]);
        let names: Vec<String> =
            waiting.map(|module| self.sources.file(module.file).path().display().to_string()).collect();
        let diagnostic = error("E0035", "these files import each other").at(at, "this closes the cycle");
        let way = self.modules.iter().rev().filter(|module| module.is_loading && module.imported_at != Span::NONE);
        let diagnostic = way
            .take(MAX_SHOWN_IMPORTS)
            .fold(diagnostic, |diagnostic, module| diagnostic.via(module.imported_at, "imported here"));
        self.fail(diagnostic.note(names.join(" imports ")).help("move what they share into a file of its own"))
    }

    /// Conditions come last, so that they can use any unconditional constant or import.
    fn collect(&mut self, items: &'a [Item<'a>]) -> Option<()> {
        let is_conditional = |item: &&Item| matches!(item.kind, ItemKind::Conditional(_));
        items.iter().filter(|item| !is_conditional(item)).for_each(|item| self.collect_item(item));
        let module = &mut self.modules[self.frame.module];
        for (position, item) in items.iter().filter(is_conditional).enumerate() {
            module.undecided.push(Some(item));
            for_each_name(item, &mut |name| module.conditional_names.entry(name).or_default().push(position));
        }
        (0..module.undecided.len()).for_each(|position| self.decide(position));
        self.modules[self.frame.module].conditional_names.clear();
        Some(())
    }

    fn decide(&mut self, position: usize) {
        let module = self.frame.module;
        if let Some(item) = self.modules[module].undecided[position].take() {
            self.in_module(module, |this| this.collect_item(item));
        }
    }

    /// Decides the `@if`s that may declare a name which an earlier one needs.
    pub fn decide_name(&mut self, name: Symbol) {
        let positions = self.modules[self.frame.module].conditional_names.remove(&name);
        positions.into_iter().flatten().for_each(|position| self.decide(position));
    }

    fn collect_item(&mut self, item: &'a Item<'a>) {
        let module = self.frame.module;
        match item.kind {
            ItemKind::Declaration(declaration) => self.declare_in_module(declaration, item.span),
            ItemKind::Import(import) => self.import(import),
            ItemKind::Directive(flag) => {
                let applied = self.host.directive(self.modules[module].file, &String::from_utf8_lossy(flag.bytes));
                applied.unwrap_or_else(|diagnostic| self.report(diagnostic.code("E0054").at(flag.span, "")));
            }
            ItemKind::GlobalAssembly(text) => self.global_assembly(text),
            ItemKind::Conditional(chain) => match self.choose_branch(chain, item.span, |branch| branch.span) {
                Some(branch) => self.collect_item(branch),
                None => self.modules[module].is_incomplete = true,
            },
            ItemKind::Unparsed(errors) => {
                errors.iter().for_each(|diagnostic| self.report(diagnostic.clone()));
                self.modules[module].is_incomplete = true;
            }
        }
    }

    fn global_assembly(&mut self, text: Text) {
        let assembly = Assembly { side_effects: true, ..crate::items::assembly(text) };
        if let Some(first) = self.program.units[self.frame.module].assembly.replace(assembly) {
            let diagnostic = error("E0005", "a file has at most one `global_asm`").at(text.span, "");
            self.report(diagnostic.also(first.span, "the first one").help("join the two"));
        }
    }

    /// The path of a file that the current one names.
    pub fn beside_module(&self, path: &str) -> PathBuf {
        let importer = self.sources.file(self.modules[self.frame.module].file).path();
        importer.parent().unwrap_or(Path::new("")).join(path).components().collect()
    }

    fn import(&mut self, import: &'a Import<'a>) {
        let (module, own_name) = match import.source {
            ImportSource::File(text) => {
                let path = String::from_utf8_lossy(text.bytes);
                let stem = Path::new(&*path).file_stem().unwrap_or_default().to_string_lossy();
                let name = Name { symbol: self.interner.intern(&stem), span: text.span };
                (self.import_file(&path, text.span), Some(name))
            }
            ImportSource::Library(path) => (self.import_library(path), path.last().copied()),
            ImportSource::CHeader(header) => (self.import_header(header), None),
        };
        self.modules[self.frame.module].imports.extend(module);
        for &name in import.only.unwrap_or_default() {
            let found = module.and_then(|module| self.exported(module, name, Wanted::Value));
            let supplied = self.modules[self.frame.module].selected.entry(name.symbol).or_default();
            if supplied.iter().all(|&(known, _)| known != found) {
                supplied.push((found, name.span));
            }
        }
        let here = &mut self.modules[self.frame.module];
        let path = match (import.alias, own_name) {
            ([_, ..], _) => import.alias,
            _ if import.only.is_some() => return,
            (_, Some(name)) => std::slice::from_ref(self.arena.alloc(name)),
            (_, None) => {
                here.opened.extend(module);
                here.is_incomplete |= module.is_none();
                return;
            }
        };
        here.namespaces.entry(path[0].symbol).or_default().push(Namespace { path, module, only: import.only });
    }

    fn import_file(&mut self, path: &str, at: Span) -> Option<UnitId> {
        if path.ends_with(".ptx") {
            return self.load_file(&self.beside_module(path), Provenance::Ptx, at);
        } else if !Path::new(path)
            .extension()
            .is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
        {
            let diagnostic = error("E0035", format!("`{path}` is not a Thrust file")).at(at, "");
            return self.fail(diagnostic.help("the name ends in `.thrust`, `.tht` or `.🐦`; C headers need `importC`"));
        }
        let Provenance::Library(importer) = &self.modules[self.frame.module].provenance else {
            return self.load_file(&self.beside_module(path), Provenance::User, at);
        };
        let mut parts: Vec<&str> = importer.split('/').collect();
        for part in ["..", path].into_iter().flat_map(|path| path.split('/')).filter(|&part| part != ".") {
            if part == ".." { _ = parts.pop() } else { parts.push(part) }
        }
        self.load_library(&parts.join("/"), at)
    }

    fn import_library(&mut self, path: &[Name]) -> Option<UnitId> {
        let span = path_span(path);
        let parts: Vec<&str> = path.iter().map(|&name| self.text(name)).collect();
        if let ["std", inner @ ..] = &parts[..]
            && !inner.is_empty()
        {
            return self.load_library(&format!("{}.thrust", inner.join("/")), span);
        }
        let diagnostic = error("E0035", "an import without quotes names a module of `std`").at(span, "");
        self.fail(diagnostic.help(format!("import a file of your own as `import \"{}.thrust\";`", parts.join("/"))))
    }

    fn import_header(&mut self, header: Text) -> Option<UnitId> {
        let importer = self.sources.file(self.modules[self.frame.module].file).path().to_owned();
        let (source, diagnostics) = match self.host.import_c(&String::from_utf8_lossy(header.bytes), &importer) {
            Ok(imported) => (Some((imported.source, imported.skipped)), imported.warnings),
            Err(errors) => (None, errors),
        };
        for diagnostic in diagnostics {
            // They share one place, so `report` would keep only the first of each code.
            self.failed |= diagnostic.is_error();
            self.diagnostics.push(diagnostic.at(header.span, ""));
        }
        let (source, skipped) = source?;
        let module = self.load(source.path.clone(), source, Provenance::CHeader, header.span)?;
        self.modules[module].skipped = skipped;
        Some(module)
    }
}

/// `std::a::b` for the library's file `a/b.thrust`.
pub(crate) fn library_path(file: &str) -> String {
    format!("std::{}", file.trim_end_matches(".thrust").replace('/', "::"))
}

/// Visits the names that any branch of an item declares.
fn for_each_name(item: &Item, visit: &mut impl FnMut(Symbol)) {
    match item.kind {
        ItemKind::Declaration(declaration) => visit(declaration.name.symbol),
        ItemKind::Conditional(chain) => {
            let branches = chain.branches.iter().map(|(_, branch)| branch).chain(chain.otherwise);
            branches.for_each(|branch| for_each_name(branch, visit));
        }
        _ => {}
    }
}

fn located(diagnostic: Diagnostic, at: Span) -> Diagnostic {
    if at == Span::NONE { diagnostic } else { diagnostic.at(at, "") }
}
