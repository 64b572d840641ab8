//! Building a program in one of the ways, running it, and comparing what it does.

use std::process::Command;

use crate::case::Case;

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
    case.judge(&program.output().unwrap())
}
