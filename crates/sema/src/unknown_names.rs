//! What to say of a name that means nothing: often it is misspelt, lacks its import, or is another language's.

use thrust_diagnostics::Diagnostic;
use thrust_ir::UnitId;
use thrust_syntax::ast::{Name, Scalar};

use crate::analyzer::{Analyzer, error};
use crate::items::DeclId;
use crate::modules::library_path;
use crate::names::{Meaning, Wanted, path_span};

/// What other languages call Thrust's types and values.
#[rustfmt::skip]
const FOREIGN_NAMES: &[(&str, &str)] = &[
    ("int", "s32"), ("i8", "s8"), ("i16", "s16"), ("i32", "s32"), ("i64", "s64"), ("isize", "ssize"), ("long", "s64"),
    ("short", "s16"), ("unsigned", "u32"), ("float", "f32"), ("double", "f64"), ("size_t", "usize"),
    ("int8_t", "s8"), ("int16_t", "s16"), ("int32_t", "s32"), ("int64_t", "s64"), ("float32", "f32"),
    ("uint8_t", "u8"), ("uint16_t", "u16"), ("uint32_t", "u32"), ("uint64_t", "u64"), ("float64", "f64"),
    ("str", "CString"), ("string", "CString"), ("String", "CString"), ("NULL", "nullptr"), ("null", "nullptr"),
    ("sizeof", "sizeOf"), ("M_PI", "math::PI"), ("FILE", "io::File"), ("Vec", "vector::Vector"),
    ("threadIdx", "gpu::localId(axis)"), ("blockIdx", "gpu::groupId(axis)"), ("blockDim", "gpu::groupSize(axis)"),
    ("gridDim", "gpu::groupCount(axis)"), ("__syncthreads", "gpu::barrier"), ("get_global_id", "gpu::globalId"),
];

/// The same for functions of the library.
#[rustfmt::skip]
const FOREIGN_FUNCTIONS: &[(&str, &str)] = &[
    ("sqrt", "squareRoot"), ("abs", "absolute"), ("fabs", "absolute"), ("floor", "floorValue"), ("ceil", "ceiling"),
    ("round", "roundValue"), ("min", "minimum"), ("max", "maximum"), ("ln", "naturalLogarithm"), ("len", "length"),
    ("len", "getLength"), ("length", "getLength"), ("size", "getLength"), ("length", "len"), ("get", "at"),
    ("append", "push"), ("append", "appendCString"), ("contains", "containsKey"), ("random", "randomF64"),
    ("rand", "randomU64"), ("seed", "seedRandom"), ("srand", "seedRandom"), ("now", "seconds"), ("clock", "seconds"),
    ("clip", "clamp"), ("clamp", "clip"), ("where", "select"), ("arange", "iota"), ("dot", "matmul"), ("concatenate", "concat"),
    ("shape", "dim"), ("astype", "cast"), ("power", "pow"), ("save", "writeNpy"), ("load", "readNpy"),
    ("T", "transpose"), ("rand", "random"),
];

/// How to get what NumPy has a function for.
const TENSOR_RECIPES: &[(&str, &str)] = &[
    ("ones", "`tensor::full(1.0, extents…)`"),
    ("linspace", "`start + step * tensor::iota[f32](count)`"),
    ("roll", "`tensor::concat` of two slices"),
    ("stack", "`tensor::concat`, after `tensor::reshape` has added an axis of extent 1"),
    ("size", "the product of `tensor::dim(x, axis)` over the axes"),
];

/// The modules that have what C's own library does.
const EVERYDAY_MODULES: [&str; 6] = ["io", "mem", "math", "process", "random", "time"];

/// Whether a function goes by that word in C, where its symbol is `symbol`, or in another language.
fn is_known_as(name: &str, symbol: Option<&str>, word: &str) -> bool {
    symbol == Some(word) || FOREIGN_FUNCTIONS.contains(&(word, name))
}

/// The name and any symbol of the public function that a line of the library declares.
fn declared_on(line: &str) -> Option<(&str, Option<&str>)> {
    let (name, _) = line.strip_prefix("fn ").filter(|_| line.contains("@public"))?.split_once(['(', '['])?;
    Some((name, line.split_once("@extern(\"").and_then(|(_, rest)| rest.split('"').next())))
}

/// How `std::tensor` does what NumPy has under that name.
pub(crate) fn tensor_advice(word: &str) -> Option<String> {
    TENSOR_RECIPES.iter().find(|row| row.0 == word).map(|(_, recipe)| format!("write {recipe}"))
}

impl Analyzer<'_> {
    /// What a module exports that goes by that word.
    pub fn export_known_as(&self, module: UnitId, word: &str) -> Option<&str> {
        let fits = |&(name, decl): &(&str, DeclId)| {
            let symbol = self.attribute(self.decls[decl].ast.attributes, "@extern").and_then(|it| it.arguments.first());
            name == word
                || is_known_as(name, symbol.map(|symbol| self.sources.text(symbol.span).trim_matches('"')), word)
                || matches!(word, "new" | "drop") && name.starts_with(word)
        };
        self.exports(module).filter(fits).map(|(name, _)| name).min()
    }

    fn exports(&self, module: UnitId) -> impl Iterator<Item = (&str, DeclId)> {
        let public = self.modules[module].names.iter().filter(|&(_, &decl)| self.decls[decl].is_public);
        public.map(|(&symbol, &decl)| (self.interner.text(symbol), decl))
    }

    /// `shown` is what to call the module.
    pub fn unknown_export(&self, module: UnitId, shown: &str, name: Name, wanted: Wanted) -> Diagnostic {
        let (text, code) = (self.text(name), if wanted == Wanted::Type { "E0042" } else { "E0028" });
        let diagnostic = error(code, format!("`{shown}` has no `{text}`")).at(name.span, "");
        if let Some(why) = self.why_skipped(module, text) {
            return diagnostic.note(why);
        }
        let recipe = || tensor_advice(text).filter(|_| self.modules[module].is_in_library("tensor"));
        match self.export_known_as(module, text).map(|ours| format!("did you mean `{ours}`?")).or_else(recipe) {
            Some(help) => diagnostic.help(help),
            None => diagnostic.suggest(text, self.exports(module).map(|(name, _)| name)),
        }
    }

    /// How to call what the library has for a function of C's. Loading a module would add to the program, so this
    /// goes by its text.
    fn everyday_function(&mut self, word: &str) -> Option<String> {
        EVERYDAY_MODULES.into_iter().find_map(|module| {
            let file = self.host.library(&format!("{module}.thrust"))?;
            let mut functions = str::from_utf8(&file.bytes).ok()?.lines().filter_map(declared_on);
            let (name, _) = functions.find(|&(name, symbol)| name == word || is_known_as(name, symbol, word))?;
            Some(match self.modules[self.frame.module].namespaces.contains_key(&self.interner.intern(module)) {
                true => format!("did you mean `{module}::{name}`?"),
                false => format!("add `import std::{module};` and call `{module}::{name}`"),
            })
        })
    }

    pub fn unknown_module(&mut self, prefix: &[Name], last: Name) -> Diagnostic {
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
        let paths = files.iter().map(|file| library_path(file));
        match paths.filter(|path| path.rsplit("::").next() == Some(short)).min_by_key(String::len) {
            Some(path) if !bound.contains(&short) => diagnostic.help(format!("add `import {path};`")),
            _ => diagnostic.suggest(parts[0], bound),
        }
    }

    pub fn unknown_name(&mut self, name: Name, wanted: Wanted) -> Diagnostic {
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
        if module.namespaces.contains_key(&name.symbol) {
            return diagnostic.help(format!("`{text}` is a module, whose names are written `{text}::name`"));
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
        if let Some(help) = (wanted == Wanted::Function).then(|| self.everyday_function(text)).flatten() {
            return diagnostic.help(help);
        }
        let module = &self.modules[self.frame.module];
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
