//! A crash of the user's program is an error with a message, so that it does not look like one of the compiler.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use thrust_toy::limits;

const SIGNALS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL];
/// As for any other module that cannot be run.
const EXIT_STATUS: c_int = 255;
/// How far beyond the stack's end the frame that overflows it may reach.
const OVERSHOOT_BYTES: usize = 1 << 20;

/// An address just above the program's frames.
static STACK_TOP: AtomicUsize = AtomicUsize::new(0);

/// If `program` crashes, this says why and ends the process.
pub fn reporting(program: impl FnOnce()) {
    // SAFETY: all zeros is a valid action, and `report` has the signature that `SA_SIGINFO` asks for. Rust gives each
    // of its threads the second stack that `SA_ONSTACK` needs.
    let previous = SIGNALS.map(|signal| unsafe {
        let [mut action, mut previous] = [std::mem::zeroed::<libc::sigaction>(); 2];
        action.sa_sigaction = report as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(signal, &action, &mut previous);
        previous
    });
    STACK_TOP.store((&raw const previous).addr(), Relaxed);
    program();
    for (signal, action) in SIGNALS.into_iter().zip(&previous) {
        // SAFETY: this action was in force before.
        unsafe { libc::sigaction(signal, action, null_mut()) };
    }
}

extern "C" fn report(signal: c_int, info: &libc::siginfo_t, _: *mut c_void) {
    // SAFETY: each of these signals comes with an address.
    let depth = STACK_TOP.load(Relaxed).wrapping_sub(unsafe { info.si_addr() }.addr());
    let message = match signal {
        libc::SIGFPE => "error: the program divided an integer by zero, or the least one by -1\n",
        libc::SIGILL => "error: the program reached a trap\n",
        _ if depth < limits::STACK_BYTES + OVERSHOOT_BYTES => {
            "error: the program overflowed its stack; does a function call itself without end?\n"
        }
        _ => "error: the program accessed memory that is not its own\n",
    };
    // SAFETY: the message has that length. Flushing keeps what the program has printed, and cannot wait for a lock,
    // since only this thread prints and the streams' locks are recursive.
    unsafe {
        libc::fflush(null_mut());
        libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
        libc::_exit(EXIT_STATUS)
    }
}
