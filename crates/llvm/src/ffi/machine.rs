//! Back ends, target machines and the linker.

use std::ffi::OsStr;
use std::ptr::null_mut;
use std::sync::Once;

use llvm_sys::target::*;
use llvm_sys::target_machine::*;

use super::*;

pub fn host_triple() -> String {
    // SAFETY: gives a new message.
    unsafe { take_message(LLVMGetDefaultTargetTriple()) }
}

pub fn host_cpu() -> String {
    // SAFETY: gives a new message.
    unsafe { take_message(LLVMGetHostCPUName()) }
}

/// Each with `+` or `-`, separated by commas, in the order of their names.
pub fn host_features() -> String {
    // SAFETY: gives a new message.
    let text = unsafe { take_message(LLVMGetHostCPUFeatures()) };
    let mut features: Vec<&str> = text.split(',').collect();
    features.sort_by_key(|feature| feature.get(1..));
    features.join(",")
}

/// The names of the passes that LLVM has, under a heading for each kind.
pub fn pass_names() -> String {
    // SAFETY: gives a new message.
    unsafe { take_message(shim::thrust_pass_names()) }
}

/// Runs lld in this process. The arguments are those of `ld.lld`, and the error is what it printed.
pub fn link_elf(arguments: &[impl AsRef<OsStr>]) -> Result<(), String> {
    let arguments: Vec<CString> = arguments.iter().map(|text| c_text(text.as_ref().as_encoded_bytes())).collect();
    let pointers: Vec<_> = [c"ld.lld".as_ptr()].into_iter().chain(arguments.iter().map(|text| text.as_ptr())).collect();
    // SAFETY: the strings outlive the call, and the shim lets one thread in at a time.
    unsafe { take_error(shim::thrust_link_elf(pointers.as_ptr(), pointers.len())) }
}

/// A triple in LLVM's canonical words.
#[derive(Clone, Debug)]
pub struct TripleParts {
    pub normalised: String,
    pub arch: String,
    pub os: String,
    pub environment: String,
    pub object_format: String,
    pub intrinsic_prefix: String,
}

impl TripleParts {
    pub fn parse(triple: &str) -> TripleParts {
        // SAFETY: both take a C string and give a new message.
        let (normalised, text) = unsafe {
            let normalised = take_message(LLVMNormalizeTargetTriple(c_text(triple).as_ptr()));
            let text = take_message(shim::thrust_describe_triple(c_text(&normalised).as_ptr()));
            (normalised, text)
        };
        let mut lines = text.lines();
        let [arch, os, environment, object_format, intrinsic_prefix] =
            std::array::from_fn(|_| lines.next().unwrap_or_default().to_owned());
        TripleParts { normalised, arch, os, environment, object_format, intrinsic_prefix }
    }
}

pub struct MachineSettings<'a> {
    pub triple: &'a str,
    pub cpu: &'a str,
    pub features: &'a str,
    pub abi: &'a str,
    pub level: LLVMCodeGenOptLevel,
    pub relocation: LLVMRelocMode,
    pub code_model: LLVMCodeModel,
    pub trap_unreachable: bool,
    pub describe_calls: bool,
}

// SAFETY: a back end is a static of LLVM's that nothing changes after `register`.
unsafe impl Send for Backend {}
// SAFETY: as above.
unsafe impl Sync for Backend {}

impl Backend {
    /// Registering them all takes longer than compiling a small program, so the host's comes first and alone.
    fn register(only_host: bool) {
        static HOST: Once = Once::new();
        static ALL: Once = Once::new();
        // SAFETY: each runs once. The list of back ends, which other threads read, is complete after the first.
        unsafe {
            HOST.call_once(|| {
                LLVM_InitializeAllTargetInfos();
                LLVM_InitializeNativeTarget();
                LLVM_InitializeNativeAsmPrinter();
                LLVM_InitializeNativeAsmParser();
            });
            if !only_host {
                ALL.call_once(|| {
                    LLVM_InitializeAllTargets();
                    LLVM_InitializeAllTargetMCs();
                    LLVM_InitializeAllAsmPrinters();
                    LLVM_InitializeAllAsmParsers();
                });
            }
        }
    }

    pub fn all() -> Vec<Backend> {
        Backend::register(true);
        let present = |backend: LLVMTargetRef| (!backend.is_null()).then_some(Backend(backend));
        // SAFETY: walks LLVM's static list.
        unsafe { std::iter::successors(present(LLVMGetFirstTarget()), |b| present(LLVMGetNextTarget(b.0))).collect() }
    }

    pub fn for_triple(triple: &TripleParts, is_host_arch: bool) -> Option<Backend> {
        Backend::register(is_host_arch);
        let mut backend = null_mut();
        // SAFETY: the error message is optional.
        let failed = unsafe { LLVMGetTargetFromTriple(c_text(&triple.normalised).as_ptr(), &mut backend, null_mut()) };
        (failed == 0).then_some(Backend(backend))
    }
}

methods!(Backend as backend {
    fn name() -> String = copy_text(LLVMGetTargetName(backend));
    fn description() -> String = copy_text(LLVMGetTargetDescription(backend));
    /// All processors, all features, and the features that this choice turns on.
    fn processors_and_features(triple: &str, cpu: &str, features: &str) -> [Vec<String>; 3] = {
        let [triple, cpu, features] = [triple, cpu, features].map(c_text);
        let text = take_message(shim::thrust_describe_processor(backend, triple.as_ptr(), cpu.as_ptr(), features.as_ptr()));
        let mut lines = text.lines();
        [(); 3].map(|()| lines.next().unwrap_or_default().split_whitespace().map(str::to_owned).collect::<Vec<_>>())
    };
    fn machine(settings: MachineSettings) -> Result<Machine, String> = {
        let options = LLVMCreateTargetMachineOptions();
        LLVMTargetMachineOptionsSetCPU(options, c_text(settings.cpu).as_ptr());
        LLVMTargetMachineOptionsSetFeatures(options, c_text(settings.features).as_ptr());
        LLVMTargetMachineOptionsSetABI(options, c_text(settings.abi).as_ptr());
        LLVMTargetMachineOptionsSetCodeGenOptLevel(options, settings.level);
        LLVMTargetMachineOptionsSetRelocMode(options, settings.relocation);
        LLVMTargetMachineOptionsSetCodeModel(options, settings.code_model);
        let (triple, mut machine) = (c_text(settings.triple), null_mut());
        let error = shim::thrust_create_machine(
            backend, triple.as_ptr(), options, settings.trap_unreachable, settings.describe_calls, &mut machine,
        );
        LLVMDisposeTargetMachineOptions(options);
        take_error(error).map(|()| Machine(machine))
    };
});

methods!(Machine as machine {
    fn dispose() = LLVMDisposeTargetMachine(machine);
    fn comment_assembly() = LLVMSetTargetMachineAsmVerbosity(machine, 1);
});
