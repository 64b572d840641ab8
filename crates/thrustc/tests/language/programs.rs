//! Building a program in one of the ways, running it, and comparing what it does.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use crate::case::Case;

const ABORT_SIGNAL: i32 = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Plain,
    Optimised,
    InMemory,
    Gcc,
}

impl Mode {
    pub const ALL: [Mode; 4] = [Mode::Plain, Mode::Optimised, Mode::InMemory, Mode::Gcc];

    pub fn label(self) -> &'static str {
        ["O0", "O3", "jit", "gcc"][self as usize]
    }

    fn flags(self) -> &'static [&'static str] {
        match self {
            Mode::Plain => &["-O0"],
            Mode::Optimised => &["-O3"],
            Mode::InMemory => &["-jit"],
            Mode::Gcc => &["-gcc-backend", "-O1"],
        }
    }
}

pub fn run(case: &Case, mode: Mode) -> Result<(), String> {
    let scratch = tempfile::tempdir().unwrap();
    let mut compiler = case.compiler(None, scratch.path());
    compiler.args(mode.flags());
    let mut program = if mode == Mode::InMemory {
        compiler.arg("--");
        compiler
    } else {
        let executable = scratch.path().join("program");
        let built = compiler.arg("-o").arg(&executable).output().unwrap();
        if !built.status.success() || !built.stderr.is_empty() {
            return Err(format!("the compiler says ({}):\n{}", built.status, String::from_utf8_lossy(&built.stderr)));
        }
        let mut program = Command::new(executable);
        program.current_dir(crate::root());
        program
    };
    let input = scratch.path().join("input");
    std::fs::write(&input, case.lines("stdin")).unwrap();
    program.args(case.words("args")).stdin(std::fs::File::open(input).unwrap()).env("THRUST_DEVICE", "cpu");
    let output = program.output().unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let ended_well = match case.values("exit").first() {
        Some(&"abort") => output.status.signal() == Some(ABORT_SIGNAL),
        code => output.status.code() == Some(code.map_or(0, |code| code.parse().expect("an exit status"))),
    };
    let (expected, complaints) = (case.lines("expect"), case.values("stderr-has"));
    if !ended_well || !complaints.iter().all(|complaint| stderr.contains(complaint)) {
        return Err(format!("it ended with {}\n--- output\n{stdout}--- errors\n{stderr}", output.status));
    }
    if stdout != expected {
        let same = stdout.lines().zip(expected.lines()).take_while(|(found, expected)| found == expected).count();
        let [expected, found] = [&*expected, &*stdout].map(|text| text.split_inclusive('\n').nth(same));
        return Err(format!("line {} of the output\nexpected: {expected:?}\n   found: {found:?}", same + 1));
    }
    Ok(())
}
