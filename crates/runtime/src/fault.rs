//! Why a device could not do what a program asked.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::io::Write;

/// The cause, as a lower-case sentence for the user. The caller adds the source position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(pub String);

pub type Result<T> = std::result::Result<T, Fault>;

/// An `Err` with a formatted cause.
#[macro_export]
macro_rules! fault {
    ($($cause:tt)+) => {
        Err($crate::fault::Fault(format!($($cause)+)))
    };
}

/// `EX_SOFTWARE` of `sysexits.h`.
const EXIT_STATUS: i32 = 70;

thread_local! {
    static POSITION: Cell<*const c_char> = const { Cell::new(std::ptr::null()) };
    /// Ends in a zero byte. It has no destructor, because faults may come after a thread's destructors have run.
    static MESSAGE: Cell<std::mem::ManuallyDrop<String>> = const { Cell::new(std::mem::ManuallyDrop::new(String::new())) };
}

/// Keeps the cause of a failure, with the current source position, as this thread's fault.
pub fn report<T>(result: Result<T>) -> Option<T> {
    result.map_err(record).ok()
}

#[cold]
fn record(Fault(cause): Fault) {
    let position = POSITION.get();
    let message = if position.is_null() {
        format!("{cause}\0")
    } else {
        // SAFETY: `thrust_rt_at` is given constant C strings.
        format!("{}: {cause}\0", unsafe { CStr::from_ptr(position) }.to_string_lossy())
    };
    drop(std::mem::ManuallyDrop::into_inner(MESSAGE.replace(std::mem::ManuallyDrop::new(message))));
}

/// Says where in the source text this thread's next calls come from.
///
/// # Safety
/// `position` is null or a C string that lives as long as the process.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_at(position: *const c_char) {
    POSITION.set(position);
}

/// The position and cause of this thread's last fault, valid until its next one.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_fault_message() -> *const c_char {
    let message = MESSAGE.take();
    let text = if message.is_empty() { c"".as_ptr() } else { message.as_ptr().cast() };
    MESSAGE.set(message);
    text
}

#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_exit_on_fault() -> ! {
    // SAFETY: flushing all streams has no precondition. It puts the program's output before the message.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    // With standard error closed, the status still tells.
    let _ = writeln!(std::io::stderr(), "fault: {}", MESSAGE.take().trim_end_matches('\0'));
    std::process::exit(EXIT_STATUS)
}
