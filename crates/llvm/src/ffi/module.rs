//! Whole modules, and what LLVM reports about them.

use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr::null_mut;

use llvm_sys::LLVMDiagnosticSeverity;
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::bit_reader::LLVMParseBitcodeInContext2;
use llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer;
use llvm_sys::core::*;
use llvm_sys::linker::LLVMLinkModules2;
use llvm_sys::target::*;
use llvm_sys::target_machine::*;

use super::*;

methods!(RawModule as module {
    fn dispose() = LLVMDisposeModule(module);
    fn duplicate() -> RawModule = LLVMCloneModule(module);
    fn sizes() -> Sizes = LLVMGetModuleDataLayout(module);
    fn layout_text() -> String = copy_text(LLVMGetDataLayoutStr(module));
    fn aim_at(machine: Machine) = {
        let triple = LLVMGetTargetMachineTriple(machine.0);
        LLVMSetTarget(module, triple);
        LLVMDisposeMessage(triple);
        let layout = LLVMCreateTargetDataLayout(machine.0);
        LLVMSetModuleDataLayout(module, layout);
        LLVMDisposeTargetData(layout);
    };

    fn add_function(name: &str, ty: Ty) -> Val = LLVMAddFunction(module, c_text(name).as_ptr(), ty.0);
    fn add_global(name: &str, ty: Ty, space: u32) -> Val =
        LLVMAddGlobalInAddressSpace(module, ty.0, c_text(name).as_ptr(), space);
    fn add_alias(name: &str, of: Val) -> Val = LLVMAddAlias2(module, of.stored_type().0, 0, of.0, c_text(name).as_ptr());
    fn add_assembly(text: &str) = LLVMAppendModuleInlineAsm(module, chars(text), text.len());
    /// `behaviour` says how differing values merge, as in the language reference.
    fn add_flag(behaviour: u32, key: &str, value: Meta) =
        shim::thrust_add_module_flag(module, behaviour, c_text(key).as_ptr(), value.0);
    fn has_flag(key: &str) -> bool = !LLVMGetModuleFlag(module, chars(key), key.len()).is_null();
    fn function(name: &str) -> Option<Val> = present(LLVMGetNamedFunctionWithLength(module, chars(name), name.len()));
    fn global(name: &str) -> Option<Val> = present(LLVMGetNamedGlobalWithLength(module, chars(name), name.len()));
    fn functions() -> Vec<Val> =
        std::iter::successors(present(LLVMGetFirstFunction(module)), |f| present(LLVMGetNextFunction(f.0)))
            .collect::<Vec<_>>();
    fn globals() -> Vec<Val> =
        std::iter::successors(present(LLVMGetFirstGlobal(module)), |g| present(LLVMGetNextGlobal(g.0)))
            .collect::<Vec<_>>();
    fn intrinsic(name: &str, overloads: &[Ty]) -> Val = LLVMGetIntrinsicDeclaration(
        module,
        IntrinsicId::named(name).expect("the compiler uses intrinsics that exist").0,
        list(overloads),
        overloads.len(),
    );

    fn text() -> String = take_message(LLVMPrintModuleToString(module));
    fn bitcode() -> Vec<u8> = take_buffer(LLVMWriteBitcodeToMemoryBuffer(module));
    /// Errors go to the context's reports.
    fn link_bitcode(bitcode: &[u8]) -> bool = {
        let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(bitcode.as_ptr().cast(), bitcode.len(), UNNAMED);
        let mut other = null_mut();
        let parsed = LLVMParseBitcodeInContext2(LLVMGetModuleContext(module), buffer, &mut other) == 0;
        LLVMDisposeMemoryBuffer(buffer);
        parsed && LLVMLinkModules2(module, other) == 0
    };
    fn verify() -> Result<(), String> = {
        let mut message = null_mut();
        let failed = LLVMVerifyModule(module, LLVMVerifierFailureAction::LLVMReturnStatusAction, &mut message) != 0;
        let message = take_message(message);
        if failed { Err(message) } else { Ok(()) }
    };
    fn run_passes(machine: Machine, pipeline: &str, tuning: &shim::PassTuning) -> Result<(), String> =
        take_error(shim::thrust_run_passes(module, machine.0, c_text(pipeline).as_ptr(), tuning));
    fn emit(machine: Machine, kind: LLVMCodeGenFileType) -> Result<Vec<u8>, String> = {
        let mut buffer = null_mut();
        take_error(shim::thrust_emit(module, machine.0, kind, &mut buffer)).map(|()| take_buffer(buffer))
    };
});

fn present(value: LLVMValueRef) -> Option<Val> {
    (!value.is_null()).then_some(Val(value))
}

/// An error or a warning from LLVM.
pub struct Report {
    pub is_error: bool,
    pub message: String,
    /// The `srcloc` of the assembly at fault, or 0.
    pub cookie: u64,
    pub function: Option<String>,
}

impl Context {
    /// # Safety
    /// `reports` stays where it is for as long as the context is used.
    pub unsafe fn report_to(self, reports: &RefCell<Vec<Report>>) {
        // SAFETY: `record` reads the pointer as this type, which the contract keeps alive.
        unsafe { LLVMContextSetDiagnosticHandler(self.0, Some(record), std::ptr::from_ref(reports).cast_mut().cast()) }
    }
}

extern "C" fn record(info: LLVMDiagnosticInfoRef, reports: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic, and the pointer that `report_to` gave it.
    unsafe {
        let is_error = match LLVMGetDiagInfoSeverity(info) {
            LLVMDiagnosticSeverity::LLVMDSError => true,
            LLVMDiagnosticSeverity::LLVMDSWarning => false,
            _ => return,
        };
        let (mut cookie, mut function) = (0, null_mut());
        let message = take_message(shim::thrust_describe_diagnostic(info, &mut cookie, &mut function));
        let report = Report { is_error, message, cookie, function: take_error(function).err() };
        (*reports.cast::<RefCell<Vec<Report>>>()).borrow_mut().push(report);
    }
}
