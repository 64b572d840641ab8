//! Kernels: their declarations, `@shared` variables, and what devices call in place of the C library.

mod calls;
mod launch;
mod ptx;

use rustc_hash::{FxHashMap, FxHashSet};
use thrust_diagnostics::Span;
use thrust_ir::{Approximation, Definition, FunctionId, Item, Kernel, Linkage, TypeId, UnitId};
use thrust_syntax::ast::{self, Attribute, Declaration, DeclarationKind, FunctionBody, GlobalKind};

use crate::analyzer::{Analyzer, error, warning};
use crate::expr::NodeId;
use crate::items::{Decl, DeclId, Instance};
use crate::names::Meaning;
use crate::types::{Ty, TyKind};

/// The CPU takes this many. GPUs take fewer, which a launch finds out.
const MAX_GROUP_ITEMS: u32 = 1 << 16;

const APPROXIMATED: [(&str, Approximation); 5] = [
    ("sqrt", Approximation::Sqrt),
    ("exp", Approximation::Exp),
    ("log", Approximation::Log),
    ("sin", Approximation::Sin),
    ("cos", Approximation::Cos),
];

#[derive(Default)]
pub(crate) struct Kernels {
    entries: FxHashMap<DeclId, ptx::Entry>,
    /// The literals that made something an `f64` unasked, with their functions.
    accidental_doubles: Vec<(FunctionId, Span)>,
}

impl<'a> Analyzer<'a> {
    pub fn is_kernel(&self, decl: DeclId) -> bool {
        self.decls[decl].is_function() && self.attribute(self.decls[decl].ast.attributes, "@kernel").is_some()
    }

    /// Records a function that has `@kernel`. Its type parameters are bound.
    pub fn declare_kernel(&mut self, function: FunctionId) -> Option<()> {
        let Instance { decl, arguments, signature, .. } = self.instances[&function];
        let (ast, syntax) = (self.decls[decl].ast, self.function_syntax(decl));
        let attribute = self.attribute(ast.attributes, "@kernel")?;
        let for_hosts = ["@arbitraryArgs", "@constructor", "@destructor", "@deallocator", "@cuda", "@convention"];
        if let Some(other) = for_hosts.into_iter().find_map(|word| self.attribute(ast.attributes, word)) {
            let message = format!("a kernel cannot have `{}`", self.text(other.name));
            return self.fail(error("E0200", message).at(other.span, "").also(attribute.span, ""));
        } else if !matches!(syntax.body, FunctionBody::Block(_)) || self.is_main(decl) {
            return self
                .fail(error("E0200", "a kernel is a function with a body, other than `main`").at(attribute.span, ""));
        } else if let Some(result) = syntax.result.filter(|_| self.types.bare(signature.result) != Ty::VOID) {
            let diagnostic = error("E0200", "a kernel has no result").at(result.span, "");
            return self.fail(diagnostic.help("take a pointer, and write the result to that buffer"));
        }
        for (parameter, &ty) in syntax.parameters.iter().zip(signature.parameters) {
            self.check_kernel_parameter(ty, parameter.ty.span)?;
        }
        let name = std::iter::once(self.text(ast.name).to_owned()).chain(arguments.iter().map(|&ty| self.show(ty)));
        let read_only = signature.parameters.iter().map(|&ty| self.is_read_only(ty)).collect();
        let kernel =
            Kernel { function, entry: entry_name(name.collect()), group_size: self.group_size(attribute)?, read_only };
        self.program.gpu.kernels.push(kernel);
        Some(())
    }

    pub fn is_read_only(&self, ty: Ty) -> bool {
        let is_const = |ty| self.types.bare(ty) != ty;
        matches!(self.types.kind(ty), TyKind::Pointer { to, .. } | TyKind::Thin { element: to, .. } if is_const(ty) || is_const(to))
    }

    fn group_size(&mut self, attribute: &'a Attribute<'a>) -> Option<[u32; 3]> {
        let mut size = [1; 3];
        for (extent, written) in size.iter_mut().zip(attribute.arguments) {
            *extent = self.extent(written, "a workgroup's size", 1, MAX_GROUP_ITEMS)?;
        }
        let items: u64 = size.map(u64::from).iter().product();
        if items <= MAX_GROUP_ITEMS.into() {
            return Some(size);
        }
        let diagnostic = error("E0200", format!("this workgroup has {items} items"));
        self.fail(diagnostic.at(attribute.span, format!("the limit is {MAX_GROUP_ITEMS}, and GPUs take 1024 at most")))
    }

    fn check_kernel_parameter(&mut self, ty: Ty, at: Span) -> Option<()> {
        let data = if let TyKind::Pointer { to, space: 0 } = self.types.kind(ty) { to } else { ty };
        self.complete(data, at)?;
        let (label, help) = match self.types.kind(ty) {
            _ if self.types.bare(data) == Ty::VOID => {
                ("it points at no type", "write `ptr[T]`, and pass a `Buffer[T]`")
            }
            _ if self.is_plain_type(data, at, &mut FxHashSet::default()) => return Some(()),
            TyKind::Thin { .. } => ("it is an address of the host", "write `ptr[T]`, and pass a `Buffer[T]`"),
            TyKind::Struct { decl, .. } if self.is_library_struct(decl, "Buffer") => {
                ("only the host holds buffers", "write `ptr[T]` here; `launch` takes the `Buffer[T]` for it")
            }
            _ => (
                "it holds an address, which means nothing on a device",
                "give each buffer its own parameter, and store indices",
            ),
        };
        self.fail(error("E0200", format!("a kernel cannot take `{}`", self.show(ty))).at(at, label).help(help))
    }

    /// Whether its bytes mean the same on a device.
    fn is_plain_type(&mut self, ty: Ty, at: Span, seen: &mut FxHashSet<Ty>) -> bool {
        match self.types.kind(ty) {
            TyKind::Scalar(_) => true,
            TyKind::Array { element, .. } | TyKind::Vector { lane: element, .. } => {
                self.is_plain_type(element, at, seen)
            }
            TyKind::Struct { .. } => {
                !seen.insert(ty)
                    || self.fields(ty, at).unwrap_or_default().iter().all(|&field| self.is_plain_type(field, at, seen))
            }
            _ => false,
        }
    }

    fn is_library_struct(&self, decl: DeclId, name: &str) -> bool {
        self.modules[self.decls[decl].module].is_in_library("gpu") && self.text(self.decls[decl].ast.name) == name
    }

    /// Declares a variable that has `@shared`, as a static of its block.
    pub fn declare_shared(&mut self, variable: &'a ast::Variable<'a>, span: Span) -> Option<()> {
        let ast::Variable { name, attributes, modifiers, ty, value } = *variable;
        let is_other = |attribute: &&Attribute| ["@heap", "@dealloc"].contains(&self.text(attribute.name));
        let refusal = match (attributes.iter().find(is_other), value) {
            (Some(other), _) => Some(
                error("E0200", format!("a `@shared` variable cannot have `{}`", self.text(other.name)))
                    .at(other.span, ""),
            ),
            (None, Some(value)) => Some(
                error("E0200", "a `@shared` variable has no initial value")
                    .at(value.span, "")
                    .help("declare it with a type alone, let the items write it, and call `gpu::barrier()`"),
            ),
            (None, None) => None,
        };
        let (None, Some(ty)) = (&refusal, ty) else {
            self.bind(name, Meaning::Broken);
            return self.fail(refusal?);
        };
        let attributes = self.attribute(attributes, "@align").map_or(&[][..], std::slice::from_ref);
        let kind = DeclarationKind::Global(ast::Global { kind: GlobalKind::MutableStatic, modifiers, ty, value: None });
        let decl = self.decls.next_idx();
        self.declare_in_block(self.arena.alloc(Declaration { name, type_parameters: &[], attributes, kind }), span);
        let global = self.global(decl, name.span)?;
        (self.program.globals[global].linkage, self.program.globals[global].thread_local) = (Linkage::Private, None);
        self.program.gpu.shared.push(global);
        Some(())
    }

    /// Remembers a settled literal that is an `f64` only because no `f32` equals it.
    pub fn note_accidental_double(&mut self, node: NodeId) {
        if self.ty(node) == Ty::F64 && self.nodes[node].is_literal && !self.modules[self.frame.module].is_library() {
            self.kernels
                .accidental_doubles
                .extend(self.frame.body.function.map(|function| (function, self.nodes[node].span)));
        }
    }

    /// Whether any code may run on a device.
    fn has_device_code(&self) -> bool {
        !self.program.gpu.kernels.is_empty() || self.program.types.has_tensors()
    }

    fn library_declaration(&mut self, module: UnitId, name: &str) -> Option<DeclId> {
        let symbol = self.interner.intern(name);
        self.modules[module].names.get(&symbol).copied()
    }

    /// Finds what devices call instead of the host's mathematics. That may leave new bodies to check.
    pub fn choose_device_functions(&mut self) -> Option<()> {
        let mut library = None;
        for function in self.program.functions.indices().filter(|_| self.has_device_code()).collect::<Vec<_>>() {
            let (symbol, ty) = (&self.program.functions[function].symbol, self.program.functions[function].ty);
            let is_single = self.program.signature(function).result == TypeId::F32;
            let is_foreign = self.program.functions[function].linkage == Linkage::Foreign;
            let stem = match &self.program.functions[function].definition {
                _ if !is_single && self.program.signature(function).result != TypeId::F64 => continue,
                Definition::Import if is_foreign => symbol.strip_suffix(if is_single { "f" } else { "" }),
                Definition::Intrinsic(name) => name.split('.').nth(1),
                Definition::Code(_) => self.instances.get(&function).and_then(|instance| {
                    let Decl { ast, module, .. } = self.decls[instance.decl];
                    self.modules[module].is_std_gpu().then(|| self.text(ast.name))
                }),
                _ => None,
            };
            let Some(stem) = stem.map(str::to_owned) else { continue };
            if let Some(&(_, approximation)) = APPROXIMATED.iter().find(|known| known.0 == stem)
                && self.program.signature(function).parameters == [TypeId::F32]
                && is_single
            {
                self.program.gpu.approximations.insert(function, approximation);
            }
            let is_native = match &self.program.functions[function].definition {
                Definition::Intrinsic(_) => !["exp", "log", "sin", "cos", "tanh", "pow"].contains(&stem.as_str()),
                definition => !matches!(definition, Definition::Import),
            };
            if is_native {
                continue;
            }
            let module = (*library.get_or_insert_with(|| self.load_library("gpu/substitutes.thrust", Span::NONE)))?;
            let Some(decl) = self.library_declaration(module, &stem) else { continue };
            let substitute = self.function(decl, if is_single { &[Ty::F32] } else { &[Ty::F64] }, Span::NONE)?;
            if self.program.functions[substitute].ty == ty {
                self.program.gpu.substitutes.insert(function, substitute);
            }
        }
        Some(())
    }

    pub fn lint_kernels(&mut self) {
        if self.program.gpu.kernels.is_empty() || self.kernels.accidental_doubles.is_empty() {
            return;
        }
        let roots = self.program.gpu.kernels.iter().map(|kernel| Item::Function(kernel.function));
        let reached: FxHashSet<Item> = self.program.reach(roots, Some).into_iter().collect();
        for (function, span) in std::mem::take(&mut self.kernels.accidental_doubles) {
            if reached.contains(&Item::Function(function)) {
                let text = self.quote(span, "…");
                let diagnostic = warning("W0200", "this literal makes a kernel compute in `f64`")
                    .at(span, "no `f32` has exactly this value, so it is an `f64`")
                    .note("`f64` is slow on most GPUs, and some have none");
                self.report(diagnostic.help(format!("write `({text} as f32)`, or `({text} as f64)` if that is meant")));
            }
        }
    }
}

/// Names that NVIDIA's assembler takes for its own.
const RESERVED_IN_PTX: [&str; 4] = ["WARP_SZ", "function_name", "inlined_at", "A7"];

/// An identifier of PTX and of SPIR-V, from a kernel's name and type arguments.
fn entry_name(parts: Vec<String>) -> String {
    let whole = parts.join(" ");
    let words =
        whole.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("_");
    if RESERVED_IN_PTX.contains(&name.as_str()) {
        format!("kernel_{name}")
    } else if name.len() > 1 && !name.starts_with(|first: char| first.is_ascii_digit())
        || name.starts_with(char::is_alphabetic)
    {
        name
    } else {
        format!("kernel{name}")
    }
}
