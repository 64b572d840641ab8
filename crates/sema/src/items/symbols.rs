//! The names and linkage that the linker sees.

use rustc_hash::FxHashMap;
use thrust_diagnostics::{Diagnostic, Span};
use thrust_ir::{Item, Linkage, UnitId};
use thrust_syntax::ast::{DeclarationKind, ExprKind, FunctionBody, GlobalKind, Scalar};

use super::{Decl, DeclId};
use crate::analyzer::{Analyzer, error, warning};
use crate::types::Ty;

const LINKAGES: &[(&str, Option<Linkage>)] = &[
    ("standard", None),
    ("internal", Some(Linkage::Private)),
    ("linkerprivate", Some(Linkage::Private)),
    ("linkerprivateweak", Some(Linkage::Private)),
    ("weak", Some(Linkage::Weak)),
    ("externweak", Some(Linkage::Weak)),
    ("common", Some(Linkage::Common)),
    ("dllimport", Some(Linkage::DllImport)),
    ("dllexport", Some(Linkage::DllExport)),
];

impl<'a> Analyzer<'a> {
    /// Whether this is the program's entry. Of several, that of a file named on the command line is.
    pub fn is_main(&self, decl: DeclId) -> bool {
        let Decl { ast, module, block, .. } = self.decls[decl];
        let has_main = |module: &crate::modules::Module| module.is_root && module.names.contains_key(&ast.name.symbol);
        self.text(ast.name) == "main"
            && block.is_none()
            && self.decls[decl].is_function()
            && !self.decls[decl].is_generic()
            && (self.modules[module].is_root || !self.modules.iter().any(has_main))
    }

    /// Such a `main` is given C's result, which is 0, or the exit status would be whatever a register held.
    pub fn is_main_without_result(&self, decl: DeclId) -> bool {
        self.is_main(decl)
            && self.function_syntax(decl).result.is_none_or(|ty| matches!(ty.kind, ExprKind::Scalar(Scalar::Void)))
    }

    /// The symbol of a function or a global, before [`Self::name_symbols`] makes it unique.
    pub(super) fn symbol(&mut self, decl: DeclId, arguments: &[Ty], is_defined: bool) -> (String, Linkage) {
        let (symbol, linkage) = self.default_symbol(decl, arguments);
        let Decl { ast, is_public, .. } = self.decls[decl];
        let Some((kind, span)) = self.attribute_text(ast.attributes, "@linkage") else { return (symbol, linkage) };
        let Some(&(_, chosen)) = LINKAGES.iter().find(|known| known.0 == kind) else {
            let diagnostic = warning("W0003", format!("unknown linkage `{kind}`")).at(span, "it is ignored");
            self.warn(diagnostic.suggest(kind, LINKAGES.iter().map(|known| known.0)));
            return (symbol, linkage);
        };
        let has_value = !matches!(ast.kind, DeclarationKind::Global(global) if global.value.is_none());
        let (chosen, clash) = match chosen {
            Some(Linkage::Common) if self.decls[decl].is_function() => {
                self.report(error("E0013", "a function cannot have `common` linkage").at(span, ""));
                (None, None)
            }
            Some(Linkage::Common) if has_value => (Some(Linkage::Weak), None),
            Some(Linkage::Private) if !is_defined => (None, Some("it is defined elsewhere")),
            Some(Linkage::DllImport) if is_defined => (None, Some("it is defined here")),
            // Other files of the program still have to reach the one definition.
            Some(Linkage::Private) if is_public || linkage == Linkage::Shared => {
                let is_shared_memory =
                    matches!(ast.kind, DeclarationKind::Global(_)) && self.options.target.arch().starts_with("nvptx");
                (
                    chosen.filter(|_| self.modules.len() == 1 || is_shared_memory),
                    (is_public && !is_shared_memory).then_some("it is `@public`"),
                )
            }
            Some(_) if !arguments.is_empty() => (None, Some("it is generic")),
            _ => (chosen, None),
        };
        if let Some(reason) = clash {
            self.warn(
                warning("W0004", format!("`{kind}` linkage does not suit `{}`", self.text(ast.name))).at(span, reason),
            );
        }
        (symbol, chosen.unwrap_or(linkage))
    }

    fn default_symbol(&mut self, decl: DeclId, arguments: &[Ty]) -> (String, Linkage) {
        let Decl { ast, module, block, is_public, .. } = self.decls[decl];
        let name = self.text(ast.name);
        if let Some((symbol, _)) = self.attribute_text(ast.attributes, "@extern") {
            return (symbol.to_owned(), Linkage::Foreign);
        }
        let qualified = match block.and_then(|block| block.owner) {
            Some(owner) => format!("{}.{name}", self.program.functions[owner].symbol),
            None => format!("{}.{name}", self.modules[module].stem),
        };
        let has = |word| self.attribute(ast.attributes, word).is_some();
        let is_assembly =
            matches!(ast.kind, DeclarationKind::Function(f) if matches!(f.body, FunctionBody::Assembly(_)));
        let is_constant = matches!(ast.kind, DeclarationKind::Global(global) if global.kind == GlobalKind::Constant);
        let is_function = self.decls[decl].is_function();
        // An instance of a generic is compiled wherever it is used, and must find the same statics there.
        let is_reached_by_instances = !is_function && !is_constant && !is_public && self.modules[module].has_generics;
        if !arguments.is_empty() || is_reached_by_instances {
            (format!("{qualified}.{:016x}", self.instance_fingerprint(decl, arguments)), Linkage::Shared)
        } else if self.modules[module].is_library() {
            (qualified, Linkage::Shared)
        } else if self.is_main(decl) || has("@cuda") || has("@entrypoint") && is_public {
            (name.to_owned(), Linkage::Foreign)
        } else if has("@entrypoint") {
            (name.to_owned(), Linkage::Private)
        } else if !is_public {
            (qualified, Linkage::Private)
        } else if is_assembly {
            (format!("__asm_fn_{name}"), Linkage::Public)
        } else {
            (if is_function { qualified } else { name.to_owned() }, Linkage::Public)
        }
    }

    fn item_span(&self, item: Item) -> Span {
        match item {
            Item::Function(id) => self.program.functions[id].span,
            Item::Global(id) => self.program.globals[id].span,
        }
    }

    /// Gives definitions that share a symbol different ones. Where foreign code fixes the name, that is an error.
    pub fn name_symbols(&mut self) {
        let is_fixed = |linkage| !matches!(linkage, Linkage::Private | Linkage::Shared | Linkage::Public);
        let mut items: Vec<Item> = self.program.items().filter(|&item| self.program.defines(item)).collect();
        // The more visible a symbol, the earlier it picks.
        items.sort_by_key(|&item| (!is_fixed(self.program.linkage(item)), !self.program.linkage(item).is_exported()));
        let mut owners: FxHashMap<&str, (Item, u32)> = FxHashMap::default();
        owners.reserve(items.len());
        let (mut renamed, mut clashes) = (Vec::new(), Vec::new());
        for item in items {
            let (first, uses) = owners.entry(self.program.symbol(item)).or_insert((item, 0));
            *uses += 1;
            match self.program.linkage(item) {
                _ if *first == item => {}
                Linkage::Weak | Linkage::Common => {}
                linkage if !is_fixed(linkage) => renamed.push((item, *uses)),
                _ if matches!(self.program.linkage(*first), Linkage::Weak | Linkage::Common) => *first = item,
                _ => clashes.push((item, *first)),
            }
        }
        // A call of C's `free` must not land in a `@public` constant of that name.
        for import in self.program.functions.indices().map(Item::Function).filter(|&item| !self.program.defines(item)) {
            let owner = owners.get(self.program.symbol(import)).map(|&(owner, _)| owner);
            let data = owner.filter(|&owner| matches!(owner, Item::Global(_)));
            clashes.extend(data.map(|data| (data, import)));
        }
        for (item, number) in renamed {
            let suffix = format!(".{:08x}.{number}", self.module_fingerprint(self.program.unit(item)) as u32);
            match item {
                Item::Function(id) => self.program.functions[id].symbol += &suffix,
                Item::Global(id) => self.program.globals[id].symbol += &suffix,
            }
        }
        for (item, first) in clashes {
            let diagnostic = error("E0004", format!("the symbol `{}` is defined twice", self.program.symbol(item)));
            self.report(diagnostic.at(self.item_span(item), "").also(self.item_span(first), "first defined here"));
        }
    }

    pub fn require_main(&mut self, roots: &[UnitId]) {
        let is_entry = |item| self.program.symbol(item) == "main" && self.program.defines(item);
        let Some(&root) = roots.first().filter(|_| self.options.needs_main && !self.program.items().any(is_entry))
        else {
            return;
        };
        let file = self.sources.file(self.modules[root].file);
        let end = file.text().trim_end().len();
        let names = self.modules[root].names.keys().map(|&symbol| self.interner.text(symbol));
        let near = thrust_diagnostics::closest("main", names).map(|name| format!("is `{name}` meant to be `main`?"));
        let diagnostic: Diagnostic = error("E0028", "the program has no `main` function")
            .at(file.span(end..end), "add `fn main() s32 @public { return 0; }`")
            .maybe_help(near)
            .help("to compile a file without one, use `-c`");
        self.report(diagnostic);
    }
}
