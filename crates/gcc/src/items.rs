//! Declaring and defining functions and globals.

use rustc_hash::FxHashSet;
use thrust_ir::{Definition, FunctionId, GlobalId, Inlining, Item, Linkage, Startup, ThreadModel};

use crate::constant::string;
use crate::names::{is_plain_symbol, stand_in};
use crate::{File, Visibility, function};

/// GCC knows these by their C names, which ours may not be.
const RETURN_TWICE: [&str; 6] = ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "vfork", "getcontext"];

impl File<'_> {
    /// The definition that an import stands for, if this file holds it.
    pub fn resolve(&self, item: Item) -> Item {
        self.resolved.get(&item).copied().filter(|found| self.visibility.contains_key(found)).unwrap_or(item)
    }

    pub fn identifier(&mut self, item: Item) -> String {
        let item = self.resolve(item);
        if let Some(known) = self.identifiers.get(&item) {
            return known.clone();
        }
        let name = match item {
            Item::Function(id) => &self.program.functions[id].name,
            Item::Global(id) => &self.program.globals[id].name,
        };
        // GCC takes an external name for the C library's function. That is wanted for an import, and for nothing else.
        let identifier = match self.visibility.get(&item) {
            Some(Visibility::Internal) => self.names.fresh(name),
            None if self.is_import(item) => self.names.fresh(self.program.symbol(item)),
            _ => self.names.fresh(&format!("{name}_")),
        };
        self.identifiers.insert(item, identifier.clone());
        let declaration = match item {
            Item::Function(id) => self.declare_function(id, &identifier),
            Item::Global(id) => self.declare_global(id, &identifier),
        };
        self.declarations += &declaration;
        identifier
    }

    fn is_import(&self, item: Item) -> bool {
        let is_intrinsic = |id: FunctionId| matches!(self.program.functions[id].definition, Definition::Intrinsic(_));
        !self.program.defines(item) && !matches!(item, Item::Function(id) if is_intrinsic(id))
    }

    fn declare_function(&mut self, id: FunctionId, identifier: &str) -> String {
        let (item, function, signature) = (Item::Function(id), &self.program.functions[id], self.program.signature(id));
        if let Definition::Intrinsic(name) = &function.definition {
            return self.intrinsic(id, name, identifier);
        }
        let is_foreign = function.linkage.is_exported() && function.linkage != Linkage::Public;
        if is_foreign && self.convention(signature.convention).is_none() {
            self.unsupported(&format!("calling convention `{}`", signature.convention.name), function.span);
        }
        let (hints, is_defined) = (function.hints, self.visibility.contains_key(&item));
        let is_forced = self.is_forced_inline(id);
        let switches = [
            ("always_inline", is_forced && !self.is_in_forced_cycle(id)),
            ("noinline", hints.inlining == Some(Inlining::Never)),
            // The text may use any register that a call may.
            ("noipa", matches!(function.definition, Definition::Assembly(_))),
            ("hot", hints.hot),
            ("noreturn", hints.no_return),
            ("stack_protect", hints.stack_guard.is_some() || hints.safe_stack),
            ("returns_twice", RETURN_TWICE.contains(&function.symbol.as_str())),
            ("constructor", is_defined && function.startup == Some(Startup::Constructor)),
            ("destructor", is_defined && function.startup == Some(Startup::Destructor)),
        ];
        let attributes = switches.into_iter().filter(|&(_, is_on)| is_on).map(|(name, _)| name.to_owned()).collect();
        let is_inline = is_defined && (is_forced || hints.inlining == Some(Inlining::Prefer));
        let inline = if is_inline && self.storage(item) == "static" { "inline " } else { "" };
        let prototype = self.prototype(signature, identifier, |_| String::new());
        format!("{} {inline}{prototype}{};\n", self.storage(item), self.linking(item, attributes))
    }

    /// GCC makes it an error to force what it cannot inline.
    fn is_forced_inline(&self, id: FunctionId) -> bool {
        let (item, function) = (Item::Function(id), &self.program.functions[id]);
        if function.hints.inlining != Some(Inlining::Always) || function.body().is_none() {
            return false;
        }
        let mut returns_twice = false;
        self.program
            .for_each_reference(item, |used| returns_twice |= RETURN_TWICE.contains(&self.program.symbol(used)));
        self.storage(item) == "static" && !self.program.signature(id).variadic && !returns_twice
    }

    fn is_in_forced_cycle(&self, id: FunctionId) -> bool {
        let (mut pending, mut seen) = (vec![id], FxHashSet::default());
        while let Some(caller) = pending.pop() {
            self.program.for_each_reference(Item::Function(caller), |used| match self.resolve(used) {
                Item::Function(callee) if seen.insert(callee) && self.is_forced_inline(callee) => pending.push(callee),
                _ => {}
            });
        }
        seen.contains(&id)
    }

    fn declare_global(&mut self, id: GlobalId, identifier: &str) -> String {
        let (item, global) = (Item::Global(id), &self.program.globals[id]);
        let model = global.thread_local.and_then(|model| match model {
            ThreadModel::GeneralDynamic => None,
            ThreadModel::LocalDynamic => Some("local-dynamic"),
            ThreadModel::InitialExec => Some("initial-exec"),
            ThreadModel::LocalExec => Some("local-exec"),
        });
        let mut attributes: Vec<String> = model.map(|model| format!("tls_model(\"{model}\")")).into_iter().collect();
        if global.align > 1 {
            let align = self.program.types.layout(global.ty).align.max(global.align.into());
            attributes.push(format!("aligned({align})"));
        }
        format!("{} {}{};\n", self.storage(item), self.variable(id, identifier), self.linking(item, attributes))
    }

    fn variable(&mut self, id: GlobalId, identifier: &str) -> String {
        let global = &self.program.globals[id];
        let thread = if global.thread_local.is_some() { "__thread " } else { "" };
        format!("{thread}{}{} {identifier}", self.ty(global.ty), if global.mutable { "" } else { " const" })
    }

    fn storage(&self, item: Item) -> &'static str {
        if self.visibility.get(&item) == Some(&Visibility::Internal) { "static" } else { "extern" }
    }

    /// What follows a declaration: its symbol and its attributes.
    fn linking(&mut self, item: Item, mut attributes: Vec<String>) -> String {
        let (symbol, visibility) = (self.program.symbol(item), self.visibility.get(&item).copied());
        let attribute = match (visibility, self.program.linkage(item)) {
            (Some(Visibility::Internal), _) => None,
            (Some(Visibility::Hidden), _) => Some("visibility(\"hidden\")"),
            (Some(Visibility::Merged), _) | (_, Linkage::Weak) => Some("weak"),
            (Some(_), Linkage::Common) => Some("common"),
            (None, Linkage::DllImport) => Some("dllimport"),
            (Some(_), Linkage::DllExport) => Some("dllexport"),
            _ => None,
        };
        attributes.extend(attribute.map(String::from));
        let label = if is_plain_symbol(symbol) { symbol.to_owned() } else { stand_in(symbol) };
        if label != symbol && visibility != Some(Visibility::Internal) {
            self.renames.push((label.clone(), symbol.to_owned()));
        }
        let attributes = (!attributes.is_empty()).then(|| format!(" __attribute__(({}))", attributes.join(", ")));
        format!(" __asm__({}){}", string(label.as_bytes()), attributes.unwrap_or_default())
    }

    pub fn definition(&mut self, item: Item) -> String {
        let identifier = self.identifier(item);
        match item {
            Item::Function(id) => match &self.program.functions[id].definition {
                Definition::Code(body) => function::define(self, id, body, &identifier),
                Definition::Assembly(assembly) => self.assembly_function(id, assembly, &identifier),
                Definition::Import | Definition::Intrinsic(_) => String::new(),
            },
            Item::Global(id) => {
                let global = &self.program.globals[id];
                let value = global.value.as_ref().filter(|_| global.linkage != Linkage::Common);
                let value = value.map(|value| format!(" = {}", self.initialiser(global.ty, value)));
                let storage = if self.storage(item) == "static" { "static " } else { "" };
                let variable = self.variable(id, &identifier);
                format!("{}{storage}{variable}{};\n", self.line(global.span), value.unwrap_or_default())
            }
        }
    }
}
