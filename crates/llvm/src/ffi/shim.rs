//! The functions of `shim/shim.cpp`. Every string that they give is an LLVM message; as an error, null means success.

use std::ffi::c_char;

use llvm_sys::prelude::*;
use llvm_sys::target_machine::{LLVMCodeGenFileType, LLVMTargetMachineOptionsRef, LLVMTargetMachineRef, LLVMTargetRef};

/// LLVM's `PipelineTuningOptions`. A negative cap keeps the default.
#[repr(C)]
pub struct PassTuning {
    pub vectorise_loops: bool,
    pub interleave_loops: bool,
    pub unroll_loops: bool,
    pub vectorise_straight_code: bool,
    pub merge_functions: bool,
    pub profile_call_graph: bool,
    pub forget_scalar_evolution: bool,
    pub promotion_cap: i64,
    pub optimisation_cap: i64,
}

unsafe extern "C" {
    /// A line each: architecture, system, environment, object format, prefix of its intrinsics.
    pub fn thrust_describe_triple(triple: *const c_char) -> *mut c_char;
    /// A line of words each: all processors, all features, the features that are on.
    pub fn thrust_describe_processor(
        target: LLVMTargetRef,
        triple: *const c_char,
        cpu: *const c_char,
        features: *const c_char,
    ) -> *mut c_char;
    pub fn thrust_create_machine(
        target: LLVMTargetRef,
        triple: *const c_char,
        options: LLVMTargetMachineOptionsRef,
        trap_unreachable: bool,
        describe_calls: bool,
        result: *mut LLVMTargetMachineRef,
    ) -> *mut c_char;
    /// Also knows the pass `edge-counters`. After an error the module must be leaked.
    pub fn thrust_run_passes(
        module: LLVMModuleRef,
        machine: LLVMTargetMachineRef,
        pipeline: *const c_char,
        tuning: *const PassTuning,
    ) -> *mut c_char;
    pub fn thrust_pass_names() -> *mut c_char;
    /// After an error the module must be leaked.
    pub fn thrust_emit(
        module: LLVMModuleRef,
        machine: LLVMTargetMachineRef,
        kind: LLVMCodeGenFileType,
        result: *mut LLVMMemoryBufferRef,
    ) -> *mut c_char;
    /// Sets the `srcloc` of the assembly at fault, or the name of the function at fault, where there is one.
    pub fn thrust_describe_diagnostic(
        info: LLVMDiagnosticInfoRef,
        cookie: *mut u64,
        function: *mut *mut c_char,
    ) -> *mut c_char;
    pub fn thrust_intrinsic_fits(function: LLVMValueRef) -> bool;
    pub fn thrust_intrinsic_base_name(id: u32) -> *mut c_char;
    /// Rewrites the calls to an intrinsic of an older LLVM, and then deletes it.
    pub fn thrust_upgrade_intrinsic(function: LLVMValueRef);
    /// After `false` the module must be leaked.
    pub fn thrust_try_upgrade_intrinsic(function: LLVMValueRef) -> bool;
    pub fn thrust_let_floats_trap(builder: LLVMBuilderRef);
    pub fn thrust_set_local(global: LLVMValueRef);
    pub fn thrust_add_module_flag(module: LLVMModuleRef, behaviour: u32, key: *const c_char, value: LLVMMetadataRef);
    pub fn thrust_link_elf(arguments: *const *const c_char, count: usize) -> *mut c_char;
}
