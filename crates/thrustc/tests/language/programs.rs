//! Building a program in one of the ways, running it, and comparing what it does.

use std::process::Command;

use crate::case::Case;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Plain,
    Optimised,
    InMemory,
    Gcc,
    AArch64,
    RiscV,
    WebAssembly,
}

impl Mode {
    pub const ALL: [Mode; 7] =
        [Mode::Plain, Mode::Optimised, Mode::InMemory, Mode::Gcc, Mode::AArch64, Mode::RiscV, Mode::WebAssembly];

    pub fn label(self) -> &'static str {
        ["O0", "O3", "jit", "gcc", "aarch64", "riscv64", "wasm32"][self as usize]
    }

    /// The target, if it is not this machine.
    fn triple(self) -> Option<&'static str> {
        match self {
            Mode::AArch64 => Some("aarch64-linux-gnu"),
            Mode::RiscV => Some("riscv64-linux-gnu"),
            Mode::WebAssembly => Some("wasm32-wasi"),
            _ => None,
        }
    }

    /// Kernels and tensors need the run-time library, which the compiler carries only for this machine.
    pub fn suits(self, case: &Case) -> bool {
        let needs_runtime = ["std::gpu", "std::tensor"].iter().any(|module| case.text.contains(module));
        match self.triple() {
            Some(_) => !needs_runtime && case.runs_on(self.label()),
            None => !case.excepts(self.label()),
        }
    }

    fn flags(self) -> &'static [&'static str] {
        match self {
            Mode::Plain | Mode::AArch64 | Mode::WebAssembly => &["-O0"],
            Mode::RiscV => &["-O1"],
            Mode::Optimised => &["-O3"],
            Mode::InMemory => &["-jit"],
            Mode::Gcc => &["-gcc-backend", "-O1"],
        }
    }
}

pub fn run(case: &Case, mode: Mode) -> Result<(), String> {
    let scratch = tempfile::tempdir().unwrap();
    let mut compiler = case.compiler(None, scratch.path());
    compiler.args(mode.flags()).args(mode.triple().iter().flat_map(|&triple| ["-target-triple", triple]));
    let mut program = if mode == Mode::InMemory {
        compiler.arg("--");
        compiler
    } else {
        let executable = scratch.path().join("program");
        let built = compiler.arg("-o").arg(&executable).output().unwrap();
        if !built.status.success() || !built.stderr.is_empty() {
            return Err(format!("the compiler says ({}):\n{}", built.status, String::from_utf8_lossy(&built.stderr)));
        }
        let mut program =
            Command::new(mode.triple().map_or(executable.clone(), |_| crate::root().join("scripts/emulate")));
        if let Some(triple) = mode.triple() {
            program.arg(triple).arg(executable);
        }
        program.current_dir(crate::root());
        program
    };
    let input = scratch.path().join("input");
    std::fs::write(&input, case.lines("stdin")).unwrap();
    program.args(case.words("args")).stdin(std::fs::File::open(input).unwrap()).env("THRUST_DEVICE", "cpu");
    case.judge(&program.output().unwrap())
}
