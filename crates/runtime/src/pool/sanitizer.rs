//! The thread sanitizer cannot see this library's atomics, so it is told what they order.

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;

type Hook = Option<unsafe extern "C" fn(*const c_void)>;

fn call<T>(hook: &OnceLock<Hook>, name: &CStr, place: &T) {
    // SAFETY: where it exists, the symbol is a function that takes any address.
    unsafe {
        let find = || std::mem::transmute::<*mut c_void, Hook>(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()));
        if let Some(hook) = hook.get_or_init(find) {
            hook(std::ptr::from_ref(place).cast());
        }
    }
}

pub fn acquire<T>(place: &T) {
    static HOOK: OnceLock<Hook> = OnceLock::new();
    call(&HOOK, c"__tsan_acquire", place);
}

pub fn release<T>(place: &T) {
    static HOOK: OnceLock<Hook> = OnceLock::new();
    call(&HOOK, c"__tsan_release", place);
}
