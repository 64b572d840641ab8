//! LLVM's C API as methods on copyable handles.
//!
//! A handle is valid while the [`crate::Module`] that it came from lives, and this crate lets none outlast it. LLVM
//! does not check operands, so the callers pass what the verified IR guarantees.

/// Defines methods that each make one foreign call on the handle, which the bodies know as `$raw`.
macro_rules! methods {
    ($handle:ident as $raw:ident {
        $($(#[$doc:meta])* fn $name:ident($($argument:ident: $ty:ty),* $(,)?) $(-> $result:ty)? = $call:expr;)*
    }) => {
        impl $handle {
            $($(#[$doc])* pub fn $name(self, $($argument: $ty),*) $(-> $result)? {
                let $raw = self.0;
                // SAFETY: the handles are live, as this module's documentation explains.
                #[allow(clippy::useless_conversion)]
                unsafe { $call }.into()
            })*
        }
    };
}

mod builder;
mod debug;
mod machine;
mod module;
pub mod shim;
mod value;

use std::ffi::{CStr, CString, c_char};

pub use debug::Member;
use llvm_sys::prelude::*;
use llvm_sys::target::LLVMTargetDataRef;
use llvm_sys::target_machine::{LLVMTargetMachineRef, LLVMTargetRef};
pub use machine::{MachineSettings, TripleParts, host_cpu, host_features, host_triple, link_elf, pass_names};
pub use module::Report;
pub use value::{FUNCTION_INDEX, IntrinsicId};

macro_rules! handles {
    ($($name:ident($raw:ty),)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(pub $raw);

        impl From<$raw> for $name {
            fn from(raw: $raw) -> $name {
                $name(raw)
            }
        }
    )*};
}

handles! {
    Context(LLVMContextRef),
    RawModule(LLVMModuleRef),
    Builder(LLVMBuilderRef),
    DebugBuilder(LLVMDIBuilderRef),
    Val(LLVMValueRef),
    Ty(LLVMTypeRef),
    Block(LLVMBasicBlockRef),
    Meta(LLVMMetadataRef),
    Attribute(LLVMAttributeRef),
    Sizes(LLVMTargetDataRef),
    Backend(LLVMTargetRef),
    Machine(LLVMTargetMachineRef),
}

const UNNAMED: *const c_char = c"".as_ptr();

/// A list of handles as LLVM takes one. It never writes there.
fn list<Handle, Raw>(handles: &[Handle]) -> *mut Raw {
    handles.as_ptr().cast_mut().cast()
}

fn chars(text: &str) -> *const c_char {
    text.as_ptr().cast()
}

/// The text up to its first NUL, which is all that C would see.
fn c_text(text: impl AsRef<[u8]>) -> CString {
    CString::new(text.as_ref().split(|&byte| byte == 0).next().unwrap_or_default()).unwrap_or_default()
}

/// # Safety
/// `text` is a C string.
unsafe fn copy_text(text: *const c_char) -> String {
    // SAFETY: by the contract.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

/// # Safety
/// `message` is a string that LLVM allocated for the caller.
unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: by the contract.
    unsafe {
        let text = copy_text(message);
        llvm_sys::core::LLVMDisposeMessage(message);
        text
    }
}

/// # Safety
/// `message` is null for success, or as [`take_message`] needs it.
unsafe fn take_error(message: *mut c_char) -> Result<(), String> {
    // SAFETY: by the contract.
    if message.is_null() { Ok(()) } else { Err(unsafe { take_message(message) }) }
}

/// # Safety
/// The caller owns the buffer.
unsafe fn take_buffer(buffer: LLVMMemoryBufferRef) -> Vec<u8> {
    use llvm_sys::core::{LLVMDisposeMemoryBuffer, LLVMGetBufferSize, LLVMGetBufferStart};
    // SAFETY: by the contract.
    unsafe {
        let bytes = std::slice::from_raw_parts(LLVMGetBufferStart(buffer).cast(), LLVMGetBufferSize(buffer)).to_vec();
        LLVMDisposeMemoryBuffer(buffer);
        bytes
    }
}
