//! Standard output and standard error.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::{self, ErrorKind, Write};
use std::panic::PanicHookInfo;

use thrust_diagnostics::{Diagnostic, SourceMap, Style, render, render_json};
use thrust_driver::{ReportOptions, Result, VERSION};

/// Writes to standard output. A reader that has had enough, such as `head`, is no error.
pub fn print(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Diagnostic::error(format!("cannot write to standard output: {error}")).into())
        }
        _ => Ok(()),
    }
}

/// Prints a command's text or its errors, and gives the exit status.
pub fn print_or_fail(text: Result<String>) -> i32 {
    let Err(failure) = text.and_then(|text| print(text.as_bytes())) else { return 0 };
    show(&failure.0, &SourceMap::default(), &ReportOptions::default());
    1
}

pub fn show(diagnostics: &[Diagnostic], sources: &SourceMap, options: &ReportOptions) {
    let style = if options.colour { Style::Colour } else { Style::for_stderr() };
    let mut stderr = io::stderr().lock();
    for (index, diagnostic) in diagnostics.iter().enumerate() {
        let text = match (options.json, index) {
            (true, _) => render_json(diagnostic, sources) + "\n",
            (false, 0) => render(diagnostic, sources, style),
            (false, _) => format!("\n{}", render(diagnostic, sources, style)),
        };
        // There is nowhere left to report this failure, and the exit status still tells.
        if stderr.write_all(text.as_bytes()).is_err() {
            return;
        }
    }
}

pub fn report_internal_error(panic: &PanicHookInfo<'_>) {
    let trace = Backtrace::capture();
    let trace = if trace.status() == BacktraceStatus::Captured { trace.to_string() } else { String::new() };
    let request = "This is a fault of the compiler. Please report it, with the command and the source files.";
    let _ = write!(io::stderr(), "internal error: thrustc {VERSION} {panic}\n{trace}{request}\n");
}
