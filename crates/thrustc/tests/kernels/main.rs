//! Runs each program with kernels on every device, and shows its device code to `spirv-val` and `ptxas`.
//!
//! A program says in comments what it expects: `// expect:` a line of output, `// exit:` a status, `// stderr-has:` a
//! text. `// flags:` go to the compiler, and `// devices:` narrows `cpu lavapipe swiftshader cuda`.

mod devices;
mod modules;
mod program;
mod tools;

use std::sync::Arc;

use libtest_mimic::{Arguments, Trial};

use crate::devices::Device;
use crate::program::Program;

const FOLDERS: [&str; 2] = ["tests/kernels", "examples/kernels"];

fn trials(program: Program) -> Vec<Trial> {
    let program = Arc::new(program);
    let trial = |check: &str, run: Box<dyn FnOnce(&Program) -> tools::Outcome + Send>| {
        let program = program.clone();
        Trial::test(format!("{}::{check}", program.name), move || run(&program))
    };
    let mut trials = Vec::new();
    for &device in &program.devices {
        let run = trial(device.name(), Box::new(move |program| program.run(device)));
        trials.push(run.with_ignored_flag(!device.can_be_here()));
    }
    if program.devices.contains(&Device::Cpu) {
        trials.push(trial("cpu-O0", Box::new(Program::run_unoptimised)));
    }
    if program.has_kernels && program.devices.iter().any(|device| device.is_vulkan()) {
        trials.push(trial("spirv-val", Box::new(Program::validate_spirv)));
    }
    if program.has_kernels && program.devices.contains(&Device::Cuda) {
        trials.push(trial("ptxas", Box::new(Program::assemble_ptx)));
    }
    trials
}

fn main() {
    let mut all = modules::trials();
    for folder in FOLDERS {
        let files = walkdir::WalkDir::new(tools::repository().join(folder)).sort_by_file_name().into_iter();
        let files = files.filter_entry(|entry| entry.file_name() != "support").map(|entry| entry.unwrap().into_path());
        all.extend(files.filter(|path| path.extension().is_some_and(|it| it == "thrust")).map(Program::read).flat_map(trials));
    }
    // Trials of one program share its build, so the threads are better spent on different programs.
    all.sort_by_key(|trial| trial.name().rsplit("::").next().map(str::to_owned));
    libtest_mimic::run(&Arguments::from_args(), all).exit();
}
