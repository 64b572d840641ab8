//! Runs each program with kernels on every device, and shows its device code to `spirv-val` and `ptxas`.
//!
//! The comments are those of other test programs. `// devices:` narrows `cpu lavapipe swiftshader cuda`.

#[allow(dead_code, reason = "the manual's examples are the other harness's")]
#[path = "../language/case.rs"]
mod case;
mod devices;
mod modules;
mod program;
mod tools;

use std::sync::Arc;

use libtest_mimic::{Arguments, Trial};

use crate::devices::{Device, IMITATIONS};
use crate::program::Program;

const FOLDERS: [&str; 2] = ["tests/kernels", "examples/kernels"];

fn trials(program: Program) -> Vec<Trial> {
    let program = Arc::new(program);
    let trial = |check: &str, run: Box<dyn FnOnce(&Program) -> tools::Outcome + Send>| {
        let program = program.clone();
        let is_foreign = !program.case.runs_on(std::env::consts::ARCH);
        Trial::test(format!("{} {check}", program.case.name), move || run(&program)).with_ignored_flag(is_foreign)
    };
    let has_kernels = program.has_kernels();
    let mut trials = Vec::new();
    for &device in &program.devices {
        let run = trial(device.name(), Box::new(move |program| program.run(device)));
        trials.push(if device.can_be_here() { run } else { run.with_ignored_flag(true) });
    }
    // The examples are too large for them.
    for imitation in IMITATIONS
        .iter()
        .filter(|it| program.devices.contains(&it.device) && !program.case.name.starts_with("examples"))
    {
        trials.push(trial(imitation.name, Box::new(|program| program.run_on_imitation(imitation))));
    }
    if program.devices.contains(&Device::Cpu) {
        trials.push(trial("cpu-O0", Box::new(Program::run_unoptimised)));
    }
    if has_kernels && program.devices.iter().any(|device| device.is_vulkan()) {
        trials.push(trial("spirv-val", Box::new(Program::validate_spirv)));
    }
    if has_kernels && program.devices.contains(&Device::Cuda) {
        trials.push(trial("ptxas", Box::new(Program::assemble_ptx)));
    }
    trials
}

fn main() {
    let mut all = modules::trials();
    let files = FOLDERS.into_iter().flat_map(|folder| case::files(folder, "thrust"));
    all.extend(files.map(case::Case::from_file).map(Program::new).flat_map(trials));
    // Trials of one program share its build, so the threads are better spent on different programs.
    all.sort_by_key(|trial| trial.name().rsplit(' ').next().map(str::to_owned));
    libtest_mimic::run(&Arguments::from_args(), all).exit();
}
