//! Running a module's `main` in MLIR's execution engine.

use std::ffi::c_void;
use std::io;

use melior::StringRef;
use melior::ir::operation::OperationLike;

use crate::{Message, Module};

/// Runs `main` of a module in the LLVM dialect, and gives the `i32` that it returns, or 0 if it returns nothing.
/// If the program crashes, the process ends with a message.
pub fn run(module: &Module<'_>, optimize: bool) -> Result<i32, Message> {
    let main = super::find_function(module, "main").ok_or_else(|| Message::unlocated("there is no `main` to run"))?;
    let signature = main.attribute("function_type").map(|ty| ty.to_string()).unwrap_or_default();
    if !["!llvm.func<void ()>", "!llvm.func<i32 ()>"].contains(&signature.as_str()) {
        let text = "`main` has to take nothing, and return nothing or an i32";
        return Err(Message::new(main.location(), text.to_owned()));
    }
    let level = if optimize { 3 } else { 0 };
    let mut status = 0i32;
    // SAFETY: the engine outlives the call. A packed function takes pointers to its arguments and then to its result,
    // and the signature is checked above. What the user's program does is up to the user.
    unsafe {
        let engine = mlir_sys::mlirExecutionEngineCreate(module.raw.to_raw(), level, 0, std::ptr::null(), false, false);
        if engine.ptr.is_null() {
            return Err(module.context.take_error());
        }
        for (name, function) in super::support::functions() {
            mlir_sys::mlirExecutionEngineRegisterSymbol(engine, StringRef::new(name).to_raw(), function);
        }
        let packed = mlir_sys::mlirExecutionEngineLookupPacked(engine, StringRef::new("main").to_raw());
        if packed.is_null() {
            return Err(Message::unlocated(
                "`main` needs a function that is defined neither here nor in the C library",
            ));
        }
        mlir_sys::mlirExecutionEngineInitialize(engine);
        let packed = std::mem::transmute::<*mut c_void, extern "C" fn(*mut *mut i32)>(packed);
        super::crashes::reporting(|| packed(&mut &raw mut status));
        mlir_sys::mlirExecutionEngineDestroy(engine);
    }
    finish_output().map(|()| status)
}

/// Flushes what the program has printed. A reader that has had enough, such as `head`, is no error.
fn finish_output() -> Result<(), Message> {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the C library keeps this stream for the life of the process.
    let has_failed = unsafe { libc::fflush(stdout) != 0 || libc::ferror(stdout) != 0 };
    match io::Error::last_os_error() {
        error if has_failed && error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Message::unlocated(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}
