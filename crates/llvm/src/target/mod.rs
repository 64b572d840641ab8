//! The machine that code is generated for.

mod layout;
mod processor;
mod triple;

use llvm_sys::target_machine::{LLVMCodeGenOptLevel, LLVMCodeModel, LLVMRelocMode};
use thrust_diagnostics::Diagnostic;
use thrust_ir::{Convention, ConventionFamily, DataLayout, FloatType};

use crate::ffi::{Backend, Machine, MachineSettings, TripleParts};
use crate::{CodeModel, OptLevel, Options, Relocation, Result, Sanitizer, host_triple};
pub(crate) use layout::Spaces;
use processor::Processor;
pub use triple::architectures;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TargetOptions {
    /// Replaces the architecture of the triple.
    pub arch: Option<String>,
    pub triple: Option<String>,
    /// A processor's name, or `native`.
    pub cpu: Option<String>,
    /// Replaces the features that the triple or `native` would add. Each may start with `+` or `-`.
    pub features: Option<Vec<String>>,
    pub enable_features: Vec<String>,
    pub disable_features: Vec<String>,
    pub disable_all_features: bool,
    pub abi: Option<AbiChoice>,
    pub macos_version: Option<String>,
    pub ios_version: Option<String>,
    pub darwin_variant: Option<String>,
    pub cuda_version: Option<String>,
}

impl TargetOptions {
    /// Whether nothing is said about the processor, so that a program may choose code for the one that it meets.
    pub fn leaves_processor_open(&self) -> bool {
        let changes_features = !self.enable_features.is_empty() || !self.disable_features.is_empty();
        self.cpu.is_none() && self.features.is_none() && !changes_features && !self.disable_all_features
    }
}

/// Rules for passing arguments, instead of the triple's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AbiChoice {
    SystemV,
    Cuda,
    WebAssembly,
    /// Structs and arrays are LLVM's plain values.
    Disabled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectFormat {
    Elf,
    MachO,
    Coff,
    Wasm,
    Other,
}

#[derive(Clone, Debug)]
pub struct Target {
    backend: Backend,
    triple: TripleParts,
    processor: Processor,
    data_layout: DataLayout,
    is_host: bool,
    pub(crate) spaces: Spaces,
    pub(crate) abi: Option<AbiChoice>,
    /// The version of Apple's or NVIDIA's SDK.
    pub(crate) sdk_version: Option<Vec<u32>>,
    pub(crate) darwin_variant: Option<String>,
}

impl Target {
    pub fn host() -> Result<Target> {
        Target::new(&TargetOptions::default())
    }

    pub fn new(options: &TargetOptions) -> Result<Target> {
        let (triple, host) = (triple::choose(options)?, TripleParts::parse(&host_triple()));
        let is_host_arch = triple.arch == host.arch;
        let backend = Backend::for_triple(&triple, is_host_arch).ok_or_else(|| triple::unknown(&triple.normalised))?;
        let mut target = Target {
            processor: Processor::choose(backend, &triple, options, is_host_arch)?,
            is_host: is_host_arch && triple.os == host.os,
            sdk_version: triple::sdk_version(options)?,
            darwin_variant: options.darwin_variant.as_deref().map(triple::darwin_variant).transpose()?,
            abi: options.abi,
            backend,
            triple,
            data_layout: DataLayout::X86_64,
            spaces: Spaces::default(),
        };
        (target.data_layout, target.spaces) = layout::measure(&target)?;
        Ok(target)
    }

    pub fn triple(&self) -> &str {
        &self.triple.normalised
    }

    /// In LLVM's canonical spelling, as are [`Self::os`] and [`Self::environment`].
    pub fn arch(&self) -> &str {
        &self.triple.arch
    }

    pub fn os(&self) -> &str {
        &self.triple.os
    }

    pub fn environment(&self) -> &str {
        &self.triple.environment
    }

    /// What follows `llvm.` in the names of this architecture's intrinsics. Variants of an architecture share it.
    pub(crate) fn family(&self) -> &str {
        &self.triple.intrinsic_prefix
    }

    pub fn cpu(&self) -> &str {
        &self.processor.cpu
    }

    /// The changes to the processor's own features, as LLVM takes them.
    pub fn features(&self) -> &str {
        &self.processor.features
    }

    /// Every feature that is on, by name.
    pub fn enabled_features(&self) -> &[String] {
        &self.processor.enabled
    }

    pub fn has_feature(&self, name: &str) -> bool {
        self.processor.enabled.iter().any(|feature| feature == name)
    }

    /// The processors of this architecture.
    pub fn cpus(&self) -> Vec<String> {
        let [cpus, ..] = self.backend.processors_and_features(self.triple(), "", "");
        cpus
    }

    pub fn data_layout(&self) -> &DataLayout {
        &self.data_layout
    }

    /// Whether programs for this target run here.
    pub fn is_host(&self) -> bool {
        self.is_host
    }

    pub fn object_format(&self) -> ObjectFormat {
        match self.triple.object_format.as_str() {
            "elf" => ObjectFormat::Elf,
            "macho" => ObjectFormat::MachO,
            "coff" => ObjectFormat::Coff,
            "wasm" => ObjectFormat::Wasm,
            _ => ObjectFormat::Other,
        }
    }

    pub fn writes_objects(&self) -> bool {
        !matches!(self.family(), "nvvm" | "xcore")
    }

    pub(crate) fn is_apple(&self) -> bool {
        self.object_format() == ObjectFormat::MachO
    }

    /// Whether objects are in AIX's format, which has no sections for DWARF 5.
    pub(crate) fn is_aix(&self) -> bool {
        self.triple.object_format == "xcoff"
    }

    pub(crate) fn is_gpu(&self) -> bool {
        matches!(self.family(), "nvvm" | "amdgcn" | "r600" | "spv")
    }

    pub(crate) fn has_comdats(&self) -> bool {
        matches!(self.object_format(), ObjectFormat::Elf | ObjectFormat::Coff | ObjectFormat::Wasm)
            && !matches!(self.family(), "nvvm" | "xcore" | "bpf")
    }

    pub fn has_float(&self, float: FloatType) -> bool {
        match float {
            FloatType::F32 | FloatType::F64 => true,
            FloatType::F80 => self.family() == "x86",
            FloatType::F128 => !self.is_gpu(),
            FloatType::DoubleDouble => self.family() == "ppc",
        }
    }

    /// `fast` and `cold` are only wishes, which most of LLVM's back ends would refuse.
    pub(crate) fn convention_number(&self, convention: Convention) -> u32 {
        let is_wish = convention.family == ConventionFamily::Any && self.family() != "x86";
        if is_wish { Convention::C.number } else { convention.number }
    }

    pub fn has_convention(&self, convention: Convention) -> bool {
        let family = self.family();
        match convention.family {
            ConventionFamily::Any => true,
            ConventionFamily::Runtime => matches!(self.arch(), "x86_64" | "aarch64"),
            ConventionFamily::X86 => family == "x86",
            ConventionFamily::X86_64 => self.arch() == "x86_64",
            ConventionFamily::Arm => family == "arm",
            ConventionFamily::AArch64 => family == "aarch64",
            ConventionFamily::Arm64Ec => self.triple().starts_with("arm64ec"),
            ConventionFamily::Nvptx => family == "nvvm",
            ConventionFamily::Spirv => family == "spv",
            ConventionFamily::AmdGpu => family == "amdgcn",
            ConventionFamily::Wasm => family == "wasm",
            ConventionFamily::RiscV => family == "riscv",
            ConventionFamily::Cheriot => self.has_feature("xcheriot"),
            ConventionFamily::Msp430 => self.arch() == "msp430",
            ConventionFamily::Avr => self.arch() == "avr",
            ConventionFamily::M68k => self.arch() == "m68k",
        }
    }

    pub fn relocation(&self, options: &Options) -> Relocation {
        let is_loaded = self.os() != "unknown" && self.os() != "none" && !matches!(self.family(), "wasm" | "xcore");
        let needs_pic = self.family() == "amdgcn" || self.is_apple();
        options.relocation.unwrap_or(match options.code_model {
            Some(CodeModel::Kernel) => Relocation::Static,
            Some(CodeModel::Large) if self.family() == "aarch64" && !needs_pic => Relocation::Static,
            _ if is_loaded || needs_pic => Relocation::Pic,
            _ => Relocation::Static,
        })
    }

    /// [`Self::features`], and those that the options need.
    pub(crate) fn features_for(&self, options: &Options) -> String {
        let extra = match (options.sanitizer, self.family()) {
            (Some(Sanitizer::MemTag), "aarch64") => "+mte",
            (Some(Sanitizer::HwAddress), "aarch64" | "x86" | "riscv") => "+tagged-globals",
            _ => "",
        };
        [self.features(), extra].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(",")
    }

    /// The variant of the ABI, where the triple does not say whether floats are passed in registers.
    pub(crate) fn abi_name(&self) -> String {
        let base = match self.arch() {
            "riscv64" | "loongarch64" => "lp64",
            "riscv32" | "loongarch32" => "ilp32",
            _ => return String::new(),
        };
        let soft = if self.family() == "riscv" { "" } else { "s" };
        format!("{base}{}", ["d", "f"].into_iter().find(|unit| self.has_feature(unit)).unwrap_or(soft))
    }

    pub(crate) fn machine(&self, options: &Options) -> Result<Machine> {
        let settings = MachineSettings {
            triple: self.triple(),
            cpu: self.cpu(),
            features: &self.features_for(options),
            abi: &self.abi_name(),
            level: match options.opt {
                OptLevel::O0 => LLVMCodeGenOptLevel::LLVMCodeGenLevelNone,
                OptLevel::O1 => LLVMCodeGenOptLevel::LLVMCodeGenLevelLess,
                OptLevel::O2 | OptLevel::Os | OptLevel::Oz => LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
                OptLevel::O3 => LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
            },
            relocation: match self.relocation(options) {
                Relocation::Static => LLVMRelocMode::LLVMRelocStatic,
                Relocation::Pic => LLVMRelocMode::LLVMRelocPIC,
                Relocation::DynamicNoPic => LLVMRelocMode::LLVMRelocDynamicNoPic,
            },
            code_model: match options.code_model {
                None => LLVMCodeModel::LLVMCodeModelDefault,
                Some(CodeModel::Small) => LLVMCodeModel::LLVMCodeModelSmall,
                Some(CodeModel::Medium) => LLVMCodeModel::LLVMCodeModelMedium,
                Some(CodeModel::Large) => LLVMCodeModel::LLVMCodeModelLarge,
                Some(CodeModel::Kernel) => LLVMCodeModel::LLVMCodeModelKernel,
            },
            trap_unreachable: options.opt == OptLevel::O0 && matches!(self.family(), "x86" | "aarch64" | "riscv"),
            describe_calls: options.debug.is_some_and(|debug| debug.for_inlining),
        };
        let refuse = |reason| Diagnostic::error(format!("cannot generate code for `{}`: {reason}", self.triple()));
        Ok(self.backend.machine(settings).map_err(refuse)?)
    }
}
