//! `thrustc toy`: the MLIR tutorial's `toyc`, with its streams and exit statuses.

mod options;
mod reports;
mod stages;

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::Path;

use thrust_toy::{Chapter, limits};

use self::options::Request;

/// The chapter that an executable named `toyc` or `toyc-chN` stands for.
pub fn chapter_named_by(executable: &OsStr) -> Option<Chapter> {
    match Path::new(executable).file_name()?.to_str()?.strip_prefix("toyc")? {
        "" => Some(Chapter::LAST),
        suffix => Chapter::new(suffix.strip_prefix("-ch")?.parse().ok()?),
    }
}

/// Gives the exit status.
pub fn main(chapter: Chapter, arguments: &[OsString]) -> i32 {
    let options = match options::parse(chapter, arguments) {
        Ok(Request::Compile(options)) => options,
        Ok(Request::Show(text)) => return i32::from(std::io::stdout().write_all(text.as_bytes()).is_err()),
        Err(message) => {
            dump(&format!("toyc: {message}\n"));
            return 1;
        }
    };
    let thread = std::thread::Builder::new().stack_size(limits::STACK_BYTES).spawn(move || stages::run(&options));
    match thread {
        // The panic hook has reported a failed thread.
        Ok(thread) => thread.join().unwrap_or(101),
        Err(error) => {
            dump(&format!("toyc: cannot start a thread: {error}\n"));
            1
        }
    }
}

/// Everything but the program's own output goes to standard error. If that is closed, there is nowhere to say so.
fn dump(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}
