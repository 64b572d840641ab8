//! One LLVM module, from its generation to its bytes.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;

use llvm_sys::comdat::LLVMComdatSelectionKind;
use llvm_sys::target_machine::LLVMCodeGenFileType;
use rustc_hash::FxHashMap;
use thrust_diagnostics::{Diagnostic, SourceMap, Span};
use thrust_ir::{Item, Program};

use crate::ffi::{Context, FUNCTION_INDEX, Machine, RawModule, Report};
use crate::{Duplicates, ObjectFormat, Options, Part, Result, Sanitizer, Target, attributes, codegen, pipeline};

/// Owns its context and its target machine, so modules are compiled in parallel.
pub struct Module {
    context: Context,
    raw: RawModule,
    machine: Machine,
    target: Target,
    options: Options,
    /// Boxed because LLVM holds its address.
    reports: Box<RefCell<Vec<Report>>>,
    /// Where each function is, by its symbol, and where the first top-level assembly is.
    spans: FxHashMap<String, Span>,
    assembly_span: Span,
    /// Whether LLVM gave up half-way, which leaves objects that cannot be destroyed.
    is_abandoned: Cell<bool>,
}

// SAFETY: nothing outside the module refers to its context, and LLVM ties no context to a thread.
unsafe impl Send for Module {}

impl Module {
    fn new(target: &Target, options: &Options, make: impl FnOnce(Context) -> RawModule) -> Result<Module> {
        if target.is_aix() && options.debug.is_some_and(|debug| debug.dwarf_version == Some(5)) {
            let error = Diagnostic::error(format!("objects for `{}` cannot hold DWARF 5", target.triple()));
            return Err(error.help("use `-dbg-dwarf-version v4`").into());
        }
        let machine = target.machine(options)?;
        let (context, reports) = (Context::create(), Box::<RefCell<_>>::default());
        // SAFETY: the box is dropped after the context.
        unsafe { context.report_to(&reports) };
        let module = Module {
            raw: make(context),
            context,
            machine,
            target: target.clone(),
            options: options.clone(),
            reports,
            spans: FxHashMap::default(),
            assembly_span: Span::NONE,
            is_abandoned: Cell::new(false),
        };
        if module.raw.0.is_null() {
            return Err(Diagnostic::error("cannot translate the module to LLVM IR").into());
        }
        module.raw.aim_at(machine);
        attributes::add_module_flags(context, module.raw, target, options);
        Ok(module)
    }

    pub fn generate(program: &Program, sources: &SourceMap, target: &Target, part: &Part) -> Result<Module> {
        let mut units = part.units.iter().map(|&unit| &program.units[unit]);
        let name = units.clone().next().map(|unit| sources.file(unit.file).path().to_string_lossy());
        let mut module = Module::new(target, part.options(), |context| context.module(&name.unwrap_or_default()))?;
        module.assembly_span = units.find_map(|unit| Some(unit.assembly.as_ref()?.span)).unwrap_or(Span::NONE);
        for &(item, _) in &part.definitions {
            if let Item::Function(id) = item {
                module.spans.insert(program.functions[id].symbol.clone(), program.functions[id].span);
            }
        }
        codegen::generate(module.context, module.raw, program, sources, target, part)?;
        if part.options().sanitizer == Some(Sanitizer::MemTag) && target.family() != "aarch64" {
            let message = format!("memory tagging needs AArch64, so nothing is checked on `{}`", target.arch());
            module.reports.borrow_mut().push(Report { is_error: false, message, cookie: 0, function: None });
        }
        Ok(module)
    }

    /// Takes over a module that another library builds, and gives its functions the options' attributes.
    ///
    /// # Safety
    /// `translate` receives an `LLVMContextRef`. It gives a new `LLVMModuleRef` of that context, or null.
    pub unsafe fn adopt(
        target: &Target,
        options: &Options,
        translate: impl FnOnce(*mut c_void) -> *mut c_void,
    ) -> Result<Module> {
        // Its float operations are the plain ones, which a function that may trap cannot hold.
        let options = &Options { trapping_math: false, ..options.clone() };
        let module = Module::new(target, options, |context| RawModule(translate(context.0.cast()).cast()))?;
        let common = attributes::common(module.context, target, options);
        for function in module.raw.functions().into_iter().filter(|function| !function.is_declaration()) {
            common.iter().for_each(|&attribute| function.add_attribute(FUNCTION_INDEX, attribute));
        }
        Ok(module)
    }

    /// The `LLVMModuleRef`, which still belongs to this.
    pub fn as_raw(&self) -> *mut c_void {
        self.raw.0.cast()
    }

    pub fn link_bitcode(&mut self, bitcode: &[u8]) -> Result<()> {
        let linked = self.raw.link_bitcode(bitcode);
        self.first_error()?;
        if linked { Ok(()) } else { Err(Diagnostic::error("cannot link the bitcode").into()) }
    }

    /// Runs the passes that the options ask for, sanitizers included.
    pub fn optimise(&mut self) -> Result<()> {
        let custom = self.options.passes.as_deref().map(pipeline::split);
        for entry in custom.clone().unwrap_or_else(|| pipeline::standard(&self.options).into_iter().collect()) {
            if let Some(reason) = pipeline::objection(entry) {
                return Err(pipeline::failure(entry, reason).into());
            }
            self.run_passes(entry)?;
        }
        if custom.is_some() {
            let invalid = |reason: String| Diagnostic::error("the passes leave invalid code").note(reason.trim());
            self.raw.verify().map_err(invalid)?;
        }
        pipeline::instrumentation(&self.options).into_iter().try_for_each(|entry| self.run_passes(entry))
    }

    fn run_passes(&self, entry: &str) -> Result<()> {
        let outcome = self.attempt(|| self.raw.run_passes(self.machine, entry, &pipeline::tuning(&self.options)));
        outcome.map_err(|reason| pipeline::failure(entry, &reason))?;
        self.first_error()
    }

    fn attempt<T>(&self, work: impl FnOnce() -> std::result::Result<T, String>) -> std::result::Result<T, String> {
        if self.is_abandoned.get() {
            return Err("an earlier step failed".to_owned());
        }
        work().inspect_err(|_| self.is_abandoned.set(true))
    }

    pub fn ir(&self) -> String {
        self.raw.text()
    }

    pub fn bitcode(&self) -> Vec<u8> {
        self.raw.bitcode()
    }

    pub fn assembly(&self) -> Result<Vec<u8>> {
        self.machine.comment_assembly();
        self.emit_copy(LLVMCodeGenFileType::LLVMAssemblyFile)
    }

    pub fn object(&self) -> Result<Vec<u8>> {
        self.emit_copy(LLVMCodeGenFileType::LLVMObjectFile)
    }

    /// Quicker than [`Self::object`], which has to copy the module because generating code changes it.
    pub fn into_object(self) -> Result<Vec<u8>> {
        self.emit(self.raw, LLVMCodeGenFileType::LLVMObjectFile)
    }

    fn emit_copy(&self, kind: LLVMCodeGenFileType) -> Result<Vec<u8>> {
        let copy = self.raw.duplicate();
        let bytes = self.emit(copy, kind)?;
        copy.dispose();
        Ok(bytes)
    }

    fn emit(&self, module: RawModule, kind: LLVMCodeGenFileType) -> Result<Vec<u8>> {
        if matches!(kind, LLVMCodeGenFileType::LLVMObjectFile) && !self.target.writes_objects() {
            let error = Diagnostic::error(format!("LLVM writes no object files for `{}`", self.target.arch()));
            return Err(error.help("use `-emit asm`").into());
        }
        self.fit_comdats(module);
        let bytes = self.attempt(|| module.emit(self.machine, kind));
        self.first_error()?;
        Ok(bytes.map_err(|reason| self.explain_failure(&reason))?)
    }

    /// Only COFF can compare duplicates. Elsewhere the linker keeps the first.
    fn fit_comdats(&self, module: RawModule) {
        let compares = !matches!(self.options.duplicates, None | Some(Duplicates::Any | Duplicates::None));
        let format = self.target.object_format();
        if (compares && format == ObjectFormat::Elf)
            || (self.options.duplicates.is_some() && format == ObjectFormat::Wasm)
        {
            for symbol in module.functions().into_iter().chain(module.globals()).filter(|symbol| symbol.has_comdat()) {
                symbol.set_comdat(LLVMComdatSelectionKind::LLVMAnyComdatSelectionKind);
            }
        }
    }

    fn explain_failure(&self, reason: &str) -> Diagnostic {
        let first_line = reason.lines().next().unwrap_or_default();
        let error = Diagnostic::error(format!("cannot generate code for `{}`: {first_line}", self.target.triple()));
        let function = reason.split_once("In function: ").map(|(_, name)| name.trim());
        let error = self.in_function(error, function);
        let needs_feature = ["Cannot select", "Do not know how to"].iter().any(|start| reason.starts_with(start));
        error.maybe_help(
            needs_feature.then_some("an intrinsic may need a feature that `-cpu` or `-cpu-features` turns on"),
        )
    }

    fn in_function(&self, diagnostic: Diagnostic, symbol: Option<&str>) -> Diagnostic {
        match symbol.and_then(|symbol| self.spans.get(symbol)) {
            Some(&span) => diagnostic.at(span, "in this function"),
            None => diagnostic,
        }
    }

    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        self.reports.take().iter().filter(|report| !report.is_error).map(|report| self.explain(report)).collect()
    }

    fn first_error(&self) -> Result<()> {
        self.reports
            .borrow()
            .iter()
            .find(|report| report.is_error)
            .map_or(Ok(()), |error| Err(self.explain(error).into()))
    }

    fn explain(&self, report: &Report) -> Diagnostic {
        let message = report.message.trim();
        let diagnostic = if report.is_error { Diagnostic::error(message) } else { Diagnostic::warning(message) };
        match (codegen::span_of_cookie(report.cookie), &report.function) {
            (Span::NONE, None) if self.assembly_span == Span::NONE => diagnostic,
            (Span::NONE, None) => diagnostic.at(self.assembly_span, "in this assembly"),
            (Span::NONE, function) => self.in_function(diagnostic, function.as_deref()),
            (span, _) => diagnostic.at(span, "in this assembly"),
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if !self.is_abandoned.get() {
            self.context.dispose();
            self.machine.dispose();
        }
    }
}
