//! The ways from a source file to its answers.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::interpret::answers;
use crate::print::{self, Form};
use crate::program::Program;

/// For each step, since a miscompiled loop may never end. It is generous because SwiftShader crawls on a busy machine.
const SECONDS_ALLOWED: &str = "300";
const LAVAPIPE: &str = "/usr/share/vulkan/icd.d/lvp_icd.x86_64.json";

pub struct Route {
    pub name: &'static str,
    pub form: Form,
    /// Commands, of which the last prints the answers if the route runs the programs.
    steps: &'static [&'static str],
    runs: bool,
}

const fn host(name: &'static str, steps: &'static [&'static str]) -> Route {
    Route { name, form: Form::Host, steps, runs: true }
}

const fn kernel(name: &'static str, steps: &'static [&'static str], runs: bool) -> Route {
    Route { name, form: Form::Kernel, steps, runs }
}

/// A route reuses what the first step of the one before it made, if that is the same command.
pub const ROUTES: [Route; 11] = [
    host("O0", &["thrustc -O0 -o program", "./program"]),
    host("O3", &["thrustc -O3 -cpu native -o program", "./program"]),
    host("jit", &["thrustc -O1 -jit"]),
    host("gcc", &["thrustc -gcc-backend -O1 -o program", "./program"]),
    host(
        "aarch64",
        &["thrustc -O2 -target aarch64-unknown-linux-gnu -cc-args -static -o program", "qemu-aarch64 program"],
    ),
    kernel("cpu", &["thrustc -O2 -cpu native --devices cpu -o program", "env THRUST_DEVICE=cpu ./program"], true),
    kernel("lavapipe", &[FOR_VULKAN, "env THRUST_DEVICE=vulkan LAVAPIPE ./program"], true),
    kernel("swiftshader", &[FOR_VULKAN, "env THRUST_DEVICE=vulkan SWIFTSHADER ./program"], true),
    kernel("spirv-val", &["thrustc -emit spirv -o out.spv", VALIDATE], false),
    kernel("spirv-val-wide", &["thrustc -emit spirv --spirv-features +Int8,+Int16,+Int64 -o out.spv", VALIDATE], false),
    kernel(
        "ptxas",
        &["thrustc -O2 -emit ptx -o out.ptx", "COMPILER ptx check out.ptx", "PTXAS -O0 -arch sm_75 out.ptx"],
        false,
    ),
];
const FOR_VULKAN: &str = "thrustc -O0 --devices vulkan -o program";
const VALIDATE: &str = "spirv-val --target-env vulkan1.1 out.spv";

/// The compiler under test, and the tools that the repository installs.
pub struct Tools {
    compiler: PathBuf,
    ptxas: String,
    swiftshader: String,
}

/// How a route went wrong.
#[derive(Clone, Debug)]
pub struct Fault {
    /// Stays the same while a program is shrunk.
    pub kind: String,
    pub detail: String,
    /// The position of the first program with a wrong answer, where the output tells.
    pub suspect: Option<usize>,
}

impl Tools {
    pub fn new(compiler: &Path) -> Result<Tools, String> {
        let install = |tool| {
            let script = format!("{}/../../scripts/install-{tool}", env!("CARGO_MANIFEST_DIR"));
            output_of(&mut Command::new(script)).map(|path| path.trim().to_owned())
        };
        let compiler = compiler.canonicalize().map_err(|error| format!("{}: {error}", compiler.display()))?;
        Ok(Tools { compiler, ptxas: install("ptxas")?, swiftshader: install("swiftshader")? })
    }

    fn command(&self, step: &str) -> Command {
        let mut command = Command::new("timeout");
        command.arg(SECONDS_ALLOWED);
        // Each shader runs once, so lavapipe need neither keep nor optimise it.
        command.env("MESA_SHADER_CACHE_DISABLE", "true").env("GALLIVM_PERF", "nopt");
        for word in step.split(' ') {
            match word {
                "thrustc" => command.arg(&self.compiler).args(["main.thrust", "--disable-all-warnings"]),
                "COMPILER" => command.arg(&self.compiler),
                "PTXAS" => command.arg(&self.ptxas),
                "LAVAPIPE" => command.arg(format!("VK_ICD_FILENAMES={LAVAPIPE}")),
                "SWIFTSHADER" => command.arg(format!("VK_ICD_FILENAMES={}", self.swiftshader)),
                _ => command.arg(word),
            };
        }
        command
    }
}

fn output_of(command: &mut Command) -> Result<String, String> {
    let output = command.stdin(Stdio::null()).output().map_err(|error| format!("{command:?}: {error}"))?;
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() { Ok(stdout) } else { Err(format!("{}: {stderr}", output.status)) }
}

/// Programs that are compiled as one file, in a folder of their own.
pub struct Batch<'a> {
    tools: &'a Tools,
    programs: &'a [Program],
    folder: tempfile::TempDir,
    /// The last first step, if it succeeded.
    built: Option<&'static str>,
}

impl<'a> Batch<'a> {
    pub fn new(tools: &'a Tools, programs: &'a [Program]) -> Batch<'a> {
        Batch { tools, programs, folder: tempfile::tempdir().expect("a temporary folder"), built: None }
    }

    pub fn take(&mut self, route: &Route) -> Result<(), Fault> {
        let source = print::file(self.programs, route.form);
        std::fs::write(self.folder.path().join("main.thrust"), source).expect("a writable folder");
        let is_built = self.built.take() == Some(route.steps[0]);
        let mut printed = String::new();
        for step in &route.steps[usize::from(is_built)..] {
            printed = output_of(self.tools.command(step).current_dir(&self.folder)).map_err(|detail| {
                // Names and numbers change as the program shrinks.
                let words = detail.lines().next().unwrap_or_default().split('`').step_by(2).collect::<String>();
                let kind = format!("`{step}` failed, {}", words.replace(|each: char| each.is_ascii_digit(), ""));
                Fault { kind, detail, suspect: None }
            })?;
        }
        self.built = Some(route.steps[0]);
        if route.runs { self.compare(&printed) } else { Ok(()) }
    }

    fn compare(&self, printed: &str) -> Result<(), Fault> {
        let line = |program| print::line(&answers(program).expect("a defined program"));
        let expected: Vec<String> = self.programs.iter().map(line).collect();
        let printed: Vec<&str> = printed.lines().collect();
        let is_wrong = |&position: &usize| printed.get(position) != Some(&expected[position].as_str());
        let Some(first) = (0..expected.len()).find(is_wrong) else { return Ok(()) };
        let detail = format!("expected {}\n printed {}", expected[first], printed.get(first).unwrap_or(&"nothing"));
        Err(Fault { kind: "a wrong answer".into(), detail, suspect: Some(first) })
    }
}
