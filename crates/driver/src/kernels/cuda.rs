//! Kernels as PTX.

use thrust_ir::{Kernel, Program};
use thrust_llvm::{Module, OptLevel, Options, Part, Target, TargetOptions};
use thrust_lower::Flat;
use thrust_lower::{Launcher, cuda};

use crate::codegen::in_parallel;
use crate::pipeline::Build;
use crate::{DeviceKind, Result};

impl Build<'_> {
    /// Each kernel's text and its bytes of shared memory. A driver compiles a module whole, so each has its own.
    pub(super) fn cuda_code(&self, program: &mut Program, kernels: &[(Kernel, Flat)]) -> Result<Vec<(String, u64)>> {
        if kernels.is_empty() || !self.carries(DeviceKind::Cuda) {
            return Ok(Vec::new());
        }
        let target = self.cuda_target(program, kernels)?;
        let entries: Vec<_> = kernels
            .iter()
            .map(|(kernel, flat)| cuda::compile(program, kernel, flat.located(), Launcher::Runtime))
            .collect();
        let (program, sources) = (&*program, &*self.sources);
        in_parallel(&entries, |entry| {
            let text = ptx(program, sources, &target, std::slice::from_ref(&entry.kernel))?;
            Ok((without_comments(&text), entry.shared_bytes))
        })
    }

    pub(super) fn ptx_form(&self, program: &mut Program, kernels: &[(Kernel, Flat)]) -> Result<Vec<u8>> {
        let target = self.cuda_target(program, kernels)?;
        let entries: Vec<Kernel> = kernels
            .iter()
            .map(|(kernel, flat)| cuda::compile(program, kernel, flat.located(), Launcher::Foreign).kernel)
            .collect();
        Ok(ptx(program, self.sources, &target, &entries)?.into_bytes())
    }

    /// Fails if the card cannot run these kernels.
    fn cuda_target(&self, program: &Program, kernels: &[(Kernel, Flat)]) -> Result<Target> {
        let arch = &self.options.devices.cuda_arch;
        let capability = arch.strip_prefix("sm_").and_then(|number| number.parse::<u32>().ok());
        // Shuffles need PTX 6.0. LLVM takes the oldest PTX that knows the card, which is older before `sm_70`.
        let is_old = capability.is_some_and(|capability| capability < 70);
        let target = Target::new(&TargetOptions {
            triple: Some("nvptx64-nvidia-cuda".into()),
            cpu: Some(arch.clone()),
            enable_features: is_old.then(|| "ptx60".into()).into_iter().collect(),
            cuda_version: self.options.target.cuda_version.clone(),
            ..TargetOptions::default()
        })?;
        if let Some(capability) = capability {
            kernels.iter().try_for_each(|(kernel, flat)| cuda::check(program, kernel, flat, capability))?;
        }
        Ok(target)
    }
}

/// Optimised at every level, as a driver would optimise it anyway.
fn ptx(
    program: &Program,
    sources: &thrust_diagnostics::SourceMap,
    target: &Target,
    kernels: &[Kernel],
) -> Result<String> {
    let part = Part::of_kernels(program, kernels, &Options { opt: OptLevel::O3, ..Options::default() });
    let mut module = Module::generate(program, sources, target, &part)?;
    module.optimise()?;
    Ok(String::from_utf8_lossy(&module.assembly()?).into_owned())
}

/// Our PTX has no string, so two slashes always start a comment.
fn without_comments(text: &str) -> String {
    let lines = text.lines().filter_map(|line| line.split("//").next()).map(str::trim).filter(|line| !line.is_empty());
    lines.flat_map(|line| [line, "\n"]).collect()
}
