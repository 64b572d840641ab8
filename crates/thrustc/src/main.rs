//! The `thrustc` command line.

mod build;
mod clipboard;
mod input;
mod progress;
mod ptx;
mod reference;
mod terminal;
mod toy;

use std::ffi::OsString;

use thrust_diagnostics::Diagnostic;
use thrust_driver::{Goal, Options};

fn main() {
    std::panic::set_hook(Box::new(terminal::report_internal_error));
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let chapter = std::env::args_os().next().and_then(|name| toy::chapter_named_by(&name));
    std::process::exit(chapter.map_or_else(|| dispatch(&arguments), |chapter| toy::main(chapter, &arguments)));
}

/// Runs the command that the arguments name, and gives the exit status.
fn dispatch(arguments: &[OsString]) -> i32 {
    let Some((first, rest)) = arguments.split_first() else {
        eprint!("{}", reference::help::overview());
        return 1;
    };
    match first.to_str() {
        Some("run") => build::main(Options::for_run(), rest),
        Some("check") => build::main(Options { goal: Goal::Check, ..Options::default() }, rest),
        Some("ptx") => ptx::main(rest),
        Some("devices") => terminal::print_or_fail(devices(rest)),
        Some("toy") => toy::main(thrust_toy::Chapter::LAST, rest),
        Some("completions") => terminal::print_or_fail(reference::completions(rest)),
        Some("manual") => terminal::print_or_fail(reference::manual(rest)),
        _ => build::main(Options::default(), arguments),
    }
}

fn devices(arguments: &[OsString]) -> thrust_driver::Result<String> {
    match arguments {
        [] => Ok(thrust_runtime::devices::report()),
        [extra, ..] => Err(Diagnostic::error(format!("`thrustc devices` does not take `{}`", extra.display())).into()),
    }
}
