//! Copying text with the desktop's own programs, which keep it after the compiler has ended.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use thrust_diagnostics::Diagnostic;
use thrust_driver::{Options, find_tool};

const PROGRAMS: [(&str, &[&str]); 4] =
    [("wl-copy", &[]), ("xclip", &["-selection", "clipboard"]), ("xsel", &["--clipboard", "--input"]), ("pbcopy", &[])];

/// The error is a warning: the text is printed all the same.
pub fn copy(options: &Options, text: &[u8]) -> Result<(), Box<Diagnostic>> {
    let mut found = PROGRAMS.iter().filter_map(|(name, arguments)| Some((find_tool(options, &[name])?, arguments)));
    if found.any(|(program, arguments)| feed(&program, arguments, text).unwrap_or(false)) {
        return Ok(());
    }
    let warning = Diagnostic::warning("there is no clipboard to copy the output to");
    Err(Box::new(warning.help("it takes a desktop session and one of `wl-copy`, `xclip`, `xsel` and `pbcopy`")))
}

fn feed(program: &Path, arguments: &[&str], text: &[u8]) -> io::Result<bool> {
    let mut command = Command::new(program);
    let mut child =
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let written = child.stdin.take().is_some_and(|mut stdin| stdin.write_all(text).is_ok());
    Ok(child.wait()?.success() && written)
}
