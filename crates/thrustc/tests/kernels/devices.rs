//! The devices that the tests run on.

use std::path::Path;
use std::process::Command;

use crate::tools::{Outcome, SWIFTSHADER};

const VALIDATION_LAYER: &str = "/usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Cpu,
    Lavapipe,
    /// It has only 32-bit numbers.
    SwiftShader,
    Cuda,
}

impl Device {
    pub const ALL: [Device; 4] = [Device::Cpu, Device::Lavapipe, Device::SwiftShader, Device::Cuda];

    pub fn name(self) -> &'static str {
        ["cpu", "lavapipe", "swiftshader", "cuda"][self as usize]
    }

    pub fn is_vulkan(self) -> bool {
        matches!(self, Device::Lavapipe | Device::SwiftShader)
    }

    /// The others are installed for the tests, so their absence is a failure.
    pub fn can_be_here(self) -> bool {
        self != Device::Cuda || Path::new("/proc/driver/nvidia").exists()
    }

    /// The validation layers write to standard output, where no test expects their words.
    pub fn choose(self, command: &mut Command) -> Outcome {
        let driver = match self {
            Device::Lavapipe => format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH),
            Device::SwiftShader => SWIFTSHADER.clone()?,
            Device::Cpu | Device::Cuda => {
                command.env("THRUST_DEVICE", self.name());
                return Ok(());
            }
        };
        // The loader would go on without them.
        if !Path::new(VALIDATION_LAYER).exists() {
            return Err("the Vulkan validation layers are missing: run scripts/setup".into());
        }
        command.envs([
            ("THRUST_DEVICE", "vulkan"),
            ("VK_ICD_FILENAMES", &driver),
            ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"),
            ("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"),
        ]);
        Ok(())
    }
}

/// Stands in for a kind of device that this machine may not be or have.
pub struct Imitation {
    pub name: &'static str,
    pub device: Device,
    /// The processor that QEMU presents. Without one, this is the simulator of NVIDIA's driver.
    processor: Option<&'static str>,
}

pub const IMITATIONS: &[Imitation] = &[
    Imitation { name: "cuda-simulator", device: Device::Cuda, processor: None },
    #[cfg(target_arch = "x86_64")]
    Imitation { name: "cpu-SSE2", device: Device::Cpu, processor: Some("qemu64") },
    #[cfg(target_arch = "x86_64")]
    Imitation { name: "cpu-AVX2", device: Device::Cpu, processor: Some("max,-avx512f") },
];

impl Imitation {
    /// Adds what has to come before the executable. It may put files into the folder.
    pub fn prepare(&self, command: &mut Command, folder: &Path) -> Outcome {
        if let Some(processor) = self.processor {
            command.args(["qemu-x86_64", "-cpu", processor]);
            return Ok(());
        }
        let library = std::env::current_exe()?.with_file_name(thrust_cuda_simulator::LIBRARY);
        command.env("LD_LIBRARY_PATH", folder);
        Ok(std::os::unix::fs::symlink(library, folder.join("libcuda.so.1"))?)
    }
}
