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

/// What a library's caller is told about a fault, as a status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// An argument's type or rank.
    Type = 1,
    Shape = 2,
    Other = 3,
}

thread_local! {
    /// The fault that this thread's callers are returning from.
    static PENDING: Cell<Option<Class>> = const { Cell::new(None) };
    /// How many calls into a library this thread is inside.
    static LIBRARY_DEPTH: Cell<u32> = const { Cell::new(0) };
    /// What the last call into a library gave.
    static STATUS: Cell<i32> = const { Cell::new(0) };
    static POSITION: Cell<*const c_char> = const { Cell::new(std::ptr::null()) };
    /// Ends in a zero byte. It has no destructor, because faults may come after a thread's destructors have run.
    static MESSAGE: Cell<std::mem::ManuallyDrop<String>> = const { Cell::new(std::mem::ManuallyDrop::new(String::new())) };
    static FREES_MESSAGE: FreesMessage = const { FreesMessage };
}

struct FreesMessage;

impl Drop for FreesMessage {
    fn drop(&mut self) {
        drop(std::mem::ManuallyDrop::into_inner(MESSAGE.take()));
    }
}

/// Keeps the cause of a failure, with the current source position, as this thread's fault.
pub fn report<T>(result: Result<T>) -> Option<T> {
    result.map_err(record).ok()
}

#[cold]
fn record(Fault(cause): Fault) {
    PENDING.set(Some(Class::Other));
    // Touching it has it dropped when the thread ends, unless that has happened.
    let _ = FREES_MESSAGE.try_with(|_| ());
    let position = POSITION.get();
    let message = if position.is_null() {
        format!("{cause}\0")
    } else {
        // SAFETY: `thrust_rt_at` is given constant C strings.
        format!("{}: {cause}\0", unsafe { CStr::from_ptr(position) }.to_string_lossy())
    };
    drop(std::mem::ManuallyDrop::into_inner(MESSAGE.replace(std::mem::ManuallyDrop::new(message))));
}

/// Like [`report`], but ends the process unless a library's caller waits for the fault.
pub fn raise<T>(class: Class, result: Result<T>) -> Option<T> {
    let value = report(result);
    if value.is_none() {
        PENDING.set(Some(class));
        thrust_rt_raise();
    }
    value
}

/// Ends the process for the recorded fault, unless a library's caller waits for it.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_raise() {
    if LIBRARY_DEPTH.get() == 0 {
        thrust_rt_exit_on_fault();
    }
}

/// Whether the code that called has to free what it holds and return.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_faulted() -> bool {
    PENDING.get().is_some()
}

/// Starts a call from another language, during which a fault does not end the process.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_library_enter() {
    LIBRARY_DEPTH.set(LIBRARY_DEPTH.get() + 1);
    POSITION.set(std::ptr::null());
    PENDING.set(None);
}

/// Ends that call. Gives 0, or the [`Class`] of its fault.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_library_leave() -> i32 {
    LIBRARY_DEPTH.set(LIBRARY_DEPTH.get() - 1);
    STATUS.set(PENDING.take().map_or(0, |class| {
        crate::tensor::end_all_loans();
        class as i32
    }));
    STATUS.get()
}

/// What [`thrust_rt_library_leave`] last gave on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_library_status() -> i32 {
    STATUS.get()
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
