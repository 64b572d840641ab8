//! One test program, and what its comments expect.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use tempfile::TempDir;

use crate::devices::Device;
use crate::tools::{Outcome, PTXAS, quietly, repository, thrustc, valid_module};

const ALL_FEATURES: &str = "+Int8,+Int16,+Int64,+Float64,+GroupNonUniformArithmetic,+ext:SPV_KHR_8bit_storage,\
                            +ext:SPV_KHR_16bit_storage,+ext:SPV_KHR_float_controls";

pub struct Program {
    pub name: String,
    pub devices: Vec<Device>,
    pub has_kernels: bool,
    /// From the repository's root, as positions in messages show it.
    path: PathBuf,
    text: String,
    folder: TempDir,
    executable: OnceLock<Outcome<PathBuf>>,
}

fn comments<'a>(text: &'a str, key: &str) -> impl Iterator<Item = &'a str> {
    let mark = format!("// {key}:");
    text.lines().filter_map(move |line| Some(line.split_once(&mark)?.1)).map(|rest| rest.strip_prefix(' ').unwrap_or(rest))
}

impl Program {
    pub fn read(path: PathBuf) -> Program {
        let (text, path) = (std::fs::read_to_string(&path).unwrap(), path.strip_prefix(repository()).unwrap().to_owned());
        let device = |name| Device::ALL.into_iter().find(|it| it.name() == name).unwrap_or_else(|| panic!("{path:?}: {name}?"));
        let devices = match comments(&text, "devices").next() {
            Some(names) => names.split_whitespace().map(device).collect(),
            None if text.contains("--sanitizer kernel") => vec![Device::Cpu],
            None => Device::ALL.into(),
        };
        let (name, has_kernels) = (path.with_extension("").display().to_string(), text.contains("launch(") || text.contains("import \""));
        Program { name, devices, has_kernels, path, text, folder: tempfile::tempdir().unwrap(), executable: OnceLock::new() }
    }

    fn compiler(&self) -> Command {
        let mut command = thrustc(&self.path);
        command.args(comments(&self.text, "flags").flat_map(str::split_whitespace));
        command
    }

    fn build(&self, name: &str, flags: &[&str]) -> Outcome<PathBuf> {
        let executable = self.folder.path().join(name);
        quietly(self.compiler().args(flags).arg("-o").arg(&executable)).map(|_| executable)
    }

    /// One executable serves all devices.
    pub fn run(&self, device: Device) -> Outcome {
        self.check(&self.executable.get_or_init(|| self.build("optimised", &["-O2"])).clone()?, device)
    }

    pub fn run_unoptimised(&self) -> Outcome {
        self.check(&self.build("unoptimised", &["-O0"])?, Device::Cpu)
    }

    fn check(&self, executable: &Path, device: Device) -> Outcome {
        let (mut command, folder) = (Command::new("timeout"), tempfile::tempdir()?);
        device.choose(command.arg("120").arg(executable).current_dir(&folder))?;
        let output = command.output()?;
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let status = comments(&self.text, "exit").next().map_or(Ok(0), str::parse)?;
        let expected: Vec<&str> = comments(&self.text, "expect").collect();
        let unsaid: Vec<&str> = comments(&self.text, "stderr-has").filter(|&text| !stderr.contains(text)).collect();
        if expected.is_empty() && status == 0 {
            return Err("the program expects nothing".into());
        } else if output.status.code() == Some(status) && stdout.lines().eq(expected.iter().copied()) && unsaid.is_empty() {
            return Ok(());
        }
        let expected = format!("expected status {status}, {unsaid:?} on standard error, and\n{}", expected.join("\n"));
        Err(format!("{expected}\n\ngot {} and\n{stdout}{stderr}", output.status).into())
    }

    /// With the least and with the most that a module may use. The validation layers judge those in the executable.
    pub fn validate_spirv(&self) -> Outcome {
        let most = ["--spirv-features", ALL_FEATURES, "--spirv-memory-model", "vulkan", "-g"];
        valid_module(self.compiler().args(["--spirv-features", "+Float64"]), "vulkan1.1", self.folder.path())?;
        valid_module(self.compiler().args(most), "vulkan1.3", self.folder.path()).map(drop)
    }

    pub fn assemble_ptx(&self) -> Outcome {
        let text = self.build("kernels.ptx", &["-O2", "-emit", "ptx"])?;
        quietly(Command::new(PTXAS.clone()?).args(["-arch=sm_75", "-O0", "-o"]).arg(text.with_extension("cubin")).arg(text)).map(drop)
    }
}
