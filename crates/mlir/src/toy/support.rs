//! The functions that `vector.print` is lowered to. MLIR's own runner takes them from a shared library.

use std::ffi::{c_char, c_void};

macro_rules! printers {
    ($($name:literal($($value:ident: $ty:ty as $passed:ty)?) => $format:literal,)*) => {
        [$({
            extern "C" fn print($($value: $ty)?) {
                // SAFETY: each format takes exactly the value that is passed with it.
                unsafe { libc::printf($format.as_ptr() $(, <$passed>::from($value))?) };
            }
            ($name, print as *mut c_void)
        }),*]
    };
}

pub fn functions() -> [(&'static str, *mut c_void); 9] {
    printers! {
        "printI64"(value: i64 as i64) => c"%lld",
        "printU64"(value: u64 as u64) => c"%llu",
        "printF32"(value: f32 as f64) => c"%g",
        "printF64"(value: f64 as f64) => c"%g",
        "printString"(text: *const c_char as *const c_char) => c"%s",
        "printOpen"() => c"( ",
        "printClose"() => c" )",
        "printComma"() => c", ",
        "printNewline"() => c"\n",
    }
}
