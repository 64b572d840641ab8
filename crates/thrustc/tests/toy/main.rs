//! `thrustc toy`, as its users run it.

mod errors;
mod manual;
mod native;
mod random;
mod stages;

use std::io::Write;
use std::process::{Command, Stdio};

const THRUSTC: &str = env!("CARGO_BIN_EXE_thrustc");

#[derive(Debug)]
struct Run {
    /// `None` after a signal.
    status: Option<i32>,
    out: String,
    err: String,
}

fn feed(command: &mut Command, input: impl AsRef<[u8]>) -> Run {
    let piped = command.env("NO_COLOR", "1").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    // A bad option ends the process before it reads.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Run { status: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
}

fn toyc(arguments: &str, input: impl AsRef<[u8]>) -> Run {
    feed(Command::new(THRUSTC).arg("toy").args(arguments.split_whitespace()), input)
}

/// What a run that has to succeed writes to standard error.
fn dump(arguments: &str, input: &str) -> String {
    let run = toyc(arguments, input);
    assert_eq!((run.status, &*run.out), (Some(0), ""), "{}", run.err);
    run.err
}

/// What a program prints, which has to be the same with and without `-opt`.
fn printed(arguments: &str, input: &str) -> String {
    let [plain, optimised] = ["", "-opt"].map(|opt| toyc(&format!("-emit=jit {opt} {arguments}"), input));
    for run in [&plain, &optimised] {
        assert_eq!((run.status, &*run.err), (Some(0), ""), "{input}");
    }
    assert_eq!(plain.out, optimised.out, "{input}");
    plain.out
}
