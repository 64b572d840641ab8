//! What can only be settled once the whole command line is read.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use thrust_diagnostics::Diagnostic;

use super::Flag;
use crate::failure::fail;
use crate::{Goal, Options, Result};

pub fn finish(options: &mut Options, seen: &[&Flag]) -> Result<()> {
    let given = |name: &str| seen.iter().any(|flag| flag.name() == name) || name == "-jit" && options.goal == Goal::Run;
    for flag in seen {
        if let Some(needed) = flag.needs.filter(|needed| !given(needed)) {
            return fail(format!("`{}` needs `{needed}`", flag.name()));
        }
    }
    if given("--link-check") && given("-jit") {
        return fail("`--link-check` cannot be combined with `run` or `-jit`");
    }
    let writes = options.goal != Goal::Check && options.goal != Goal::Run;
    if options.goal == Goal::Check && (given("-emit") || given("-print")) {
        return fail("`check` only reports diagnostics, so it takes neither `-emit` nor `-print`");
    }
    if given("-o") && !given("-emit") && (!writes || given("-print") || given("-stop-at")) {
        return fail("`-o` names an output, but this command writes none");
    }
    take_output_from_linker(options)
}

/// Upstream has no `-o`, so scripts pass it to the linking compiler. Knowing it lets us replace the file in one step.
fn take_output_from_linker(options: &mut Options) -> Result<()> {
    let links = options.goal == Goal::Executable && options.file.emit.is_empty();
    let mut arguments = std::mem::take(&mut options.link.arguments).into_iter();
    let mut output = None;
    while let Some(argument) = arguments.next() {
        match argument.as_bytes() {
            b"-o" => output = Some(arguments.next().ok_or_else(|| Diagnostic::error("`-o` needs a value: FILE"))?),
            [b'-', b'o', joined @ ..] if !joined.starts_with(b"bject") => {
                output = Some(OsStr::from_bytes(joined).into())
            }
            b"-Xlinker" | b"-Xclang" => options.link.arguments.extend([argument].into_iter().chain(arguments.next())),
            _ => options.link.arguments.push(argument),
        }
    }
    match (output.filter(|_| links), &options.output) {
        (Some(theirs), Some(ours)) if theirs != *ours => {
            fail(format!("the output is named twice: `{}` and `{}`", ours.display(), theirs.display()))
        }
        (Some(theirs), _) => {
            options.output = Some(theirs.into());
            Ok(())
        }
        (None, _) => Ok(()),
    }
}
