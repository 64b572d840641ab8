//! One test program: its executable, its runs and its device code.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use tempfile::TempDir;

use crate::case::Case;
use crate::devices::{Device, Imitation};
use crate::tools::{Outcome, PTXAS, quietly, valid_module};

const ALL_FEATURES: &str = "+Int8,+Int16,+Int64,+Float64,+GroupNonUniformArithmetic,+ext:SPV_KHR_8bit_storage,\
                            +ext:SPV_KHR_16bit_storage,+ext:SPV_KHR_float_controls";

pub struct Program {
    pub case: Case,
    pub devices: Vec<Device>,
    folder: TempDir,
    executable: OnceLock<Outcome<PathBuf>>,
}

impl Program {
    pub fn new(case: Case) -> Program {
        let named = |name: &String| Device::ALL.into_iter().find(|it| it.name() == name).expect("a device's name");
        let devices =
            if case.has("devices") { case.words("devices").iter().map(named).collect() } else { Device::ALL.into() };
        Program { case, devices, folder: tempfile::tempdir().unwrap(), executable: OnceLock::new() }
    }

    /// Some programs are about buffers alone, and some have their kernels in `support`.
    pub fn has_kernels(&self) -> bool {
        let folder = crate::case::root().join(&self.case.name).with_file_name("");
        let imports = self.case.text.lines().filter_map(|line| line.strip_prefix("import \"")?.split('"').next());
        let mut imported = imports.map(|path| std::fs::read_to_string(folder.join(path)).unwrap());
        self.case.text.contains("@kernel") || imported.any(|text| text.contains("@kernel"))
    }

    fn compiler(&self) -> Command {
        self.case.compiler(None, self.folder.path())
    }

    fn build(&self, name: &str, flags: &[&str]) -> Outcome<PathBuf> {
        let file = self.folder.path().join(name);
        quietly(self.compiler().args(flags).arg("-o").arg(&file)).map(|_| file)
    }

    /// One executable serves all devices.
    fn optimised(&self) -> Outcome<PathBuf> {
        self.executable.get_or_init(|| self.build("optimised", &["-O2"])).clone()
    }

    pub fn run(&self, device: Device) -> Outcome {
        self.check(&self.optimised()?, device, None)
    }

    pub fn run_on_imitation(&self, imitation: &Imitation) -> Outcome {
        self.check(&self.optimised()?, imitation.device, Some(imitation))
    }

    pub fn run_unoptimised(&self) -> Outcome {
        self.check(&self.build("unoptimised", &["-O0", "--devices", "cpu"])?, Device::Cpu, None)
    }

    fn check(&self, executable: &Path, device: Device, imitation: Option<&Imitation>) -> Outcome {
        let (mut command, folder) = (Command::new("timeout"), tempfile::tempdir()?);
        device.choose(command.arg("120").current_dir(&folder))?;
        imitation.map_or(Ok(()), |imitation| imitation.prepare(&mut command, folder.path()))?;
        command.arg(executable);
        Ok(self.case.judge(&command.output()?)?)
    }

    /// With the least and with the most that a module may use. The validation layers judge those in the executable.
    pub fn validate_spirv(&self) -> Outcome {
        let most = ["--spirv-features", ALL_FEATURES, "--spirv-memory-model", "vulkan", "-g"];
        valid_module(self.compiler().args(["--spirv-features", "+Float64"]), "vulkan1.1", self.folder.path())?;
        valid_module(self.compiler().args(most), "vulkan1.3", self.folder.path()).map(drop)
    }

    pub fn assemble_ptx(&self) -> Outcome {
        let text = self.build("kernels.ptx", &["-O2", "-emit", "ptx"])?;
        quietly(
            Command::new(PTXAS.clone()?).args(["-arch=sm_75", "-O0", "-o"]).arg(text.with_extension("cubin")).arg(text),
        )
        .map(drop)
    }
}
