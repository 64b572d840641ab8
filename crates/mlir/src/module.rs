//! A module of MLIR: its text, its passes, and its way out to LLVM.

use std::ffi::c_void;

use melior::ir::operation::{OperationLike, OperationPrintingFlags, WalkOrder, WalkResult};
use melior::ir::{Location, OperationRef};
use melior::pass::PassManager;
use thrust_toy::dialect::PrintOptions;
use thrust_toy::{Observer, Snapshot};

use crate::builder::Builder;
use crate::passes::Step;
use crate::{Context, Message};

pub struct Module<'c> {
    pub(crate) context: &'c Context,
    pub(crate) raw: melior::ir::Module<'c>,
}

impl<'c> Module<'c> {
    pub(crate) fn new(context: &'c Context, location: Location<'c>) -> Module<'c> {
        Module { context, raw: melior::ir::Module::new(location) }
    }

    /// A builder that appends to the module.
    pub(crate) fn builder(&self) -> Builder<'c> {
        Builder::new(&self.context.raw, self.raw.body())
    }

    pub(crate) fn verify(&self) -> Result<(), Message> {
        if self.raw.as_operation().verify() { Ok(()) } else { Err(self.context.take_error()) }
    }

    /// The operations that are `wanted`, inner ones first. Each is valid until it is erased.
    pub(crate) fn operations(&self, wanted: impl Fn(&str) -> bool) -> Vec<OperationRef<'c, 'c>> {
        let mut found = Vec::new();
        self.raw.as_operation().walk(WalkOrder::PostOrder, |operation| {
            if wanted(operation.name().as_string_ref().as_str().unwrap_or_default()) {
                // SAFETY: the operation belongs to this module and its context; only the walk's lifetimes are dropped.
                found.push(unsafe { OperationRef::from_raw(operation.to_raw()) });
            }
            WalkResult::Advance
        });
        found
    }

    pub(crate) fn run(&mut self, steps: &[Step], observer: &mut dyn Observer) -> Result<(), Message> {
        for step in steps {
            observer.before(step.pass, self);
            let manager = PassManager::new(&self.context.raw);
            manager.enable_verifier(false);
            step.add_to(&manager);
            manager.run(&mut self.raw).map_err(|_| self.context.take_error())?;
            observer.after(step.pass, self);
        }
        self.verify()
    }

    /// The module, which has to be in the LLVM dialect, as an `LLVMModuleRef` that the caller owns; or null, and then
    /// [`Self::translation_error`] tells why.
    ///
    /// # Safety
    /// `llvm_context` is a live `LLVMContextRef`.
    pub unsafe fn translate(&self, llvm_context: *mut c_void) -> *mut c_void {
        // SAFETY: the caller vouches for the context.
        unsafe { mlir_sys::mlirTranslateModuleToLLVMIR(self.raw.as_operation().to_raw(), llvm_context.cast()).cast() }
    }

    pub fn translation_error(&self) -> Message {
        self.context.take_error()
    }
}

impl Snapshot for Module<'_> {
    fn text(&self, options: PrintOptions) -> String {
        let mut flags = OperationPrintingFlags::new().use_local_scope().enable_debug_info(options.locations, false);
        if options.generic {
            flags = flags.print_generic_operation_form();
        }
        let text = self.raw.as_operation().to_string_with_flags(flags).unwrap_or_default();
        let comment = |line| crate::toy::print_comment(line).filter(|_| !options.generic).unwrap_or_default();
        text.lines().map(|line| format!("{line}{}\n", comment(line))).collect()
    }

    fn operation_count(&self) -> usize {
        self.operations(|_| true).len()
    }
}

impl std::fmt::Display for Module<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.text(PrintOptions::default()))
    }
}
