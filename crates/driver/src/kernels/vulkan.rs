//! Kernels as SPIR-V.

use thrust_diagnostics::Diagnostic;
use thrust_ir::{Kernel, Program};
use thrust_lower::Flat;
use thrust_spirv::{Environment, MemoryModel};

use crate::pipeline::Build;
use crate::{Artefact, DeviceKind, Result};

impl Build<'_> {
    /// Empty if the build leaves Vulkan out.
    pub(super) fn vulkan_code(&self, program: &mut Program, kernel: &Kernel, flat: &Flat) -> Result<Vec<u8>> {
        if !self.carries(DeviceKind::Vulkan) {
            return Ok(Vec::new());
        }
        Ok(thrust_spirv::bundle(program, kernel, flat, self.sources, self.is_debugged(program, kernel))?)
    }

    fn is_debugged(&self, program: &Program, kernel: &Kernel) -> bool {
        self.unit_options(program, program.functions[kernel.function].unit).codegen.debug.is_some()
    }

    pub(super) fn spirv_form(
        &self,
        program: &mut Program,
        kernels: &[(Kernel, Flat)],
        form: Artefact,
    ) -> Result<Vec<u8>> {
        let devices = &self.options.devices;
        let features = devices.spirv_features.join(",").parse();
        let options = thrust_spirv::Options {
            environment: match devices.vulkan_minor {
                1 => Environment::Vulkan1_1,
                2 => Environment::Vulkan1_2,
                _ => Environment::Vulkan1_3,
            },
            memory_model: if devices.vulkan_memory_model { MemoryModel::Vulkan } else { MemoryModel::Glsl450 },
            features: features.map_err(|cause| Diagnostic::error(format!("bad `--spirv-features`: {cause}")))?,
            debug: kernels.iter().any(|(kernel, _)| self.is_debugged(program, kernel)),
        };
        let module = thrust_spirv::compile(program, kernels, self.sources, &options)?;
        Ok(match form {
            Artefact::Spirv => module.bytes(),
            Artefact::SpirvAssembly => module.assembly().into_bytes(),
            _ => module.reflection().into_bytes(),
        })
    }
}
