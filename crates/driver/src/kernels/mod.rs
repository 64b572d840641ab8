//! Kernels: their code for each device, and the descriptions that the runtime launches them by.

mod cpu;
mod cuda;
mod vulkan;

use std::collections::HashMap;

use thrust_diagnostics::Diagnostic;
use thrust_ir::{FunctionId, Kernel, Program, UnitId};
use thrust_lower::describe::{self, Description, Flavor};
use thrust_lower::{Flat, host};

use crate::pipeline::Build;
use crate::{Artefact, DeviceKind, Goal, Result};

/// The bit of `thrust_rt_carry` that is set without the kernel checker. Those below it stand for the devices.
const UNCHECKED: u32 = 1 << 3;
const ALL_DEVICES: [DeviceKind; 3] = [DeviceKind::Cpu, DeviceKind::Vulkan, DeviceKind::Cuda];

/// All the results, or all the errors, with each that several kernels share only once.
fn gather<T>(results: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut values, mut errors) = (Vec::new(), Vec::<Diagnostic>::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(mut failure) => {
                failure.0.retain(|new| errors.iter().all(|known| known.span() != new.span()));
                errors.extend(failure.0);
            }
        }
    }
    if errors.is_empty() { Ok(values) } else { Err(errors.into()) }
}

fn prepare(program: &mut Program, kernels: Vec<Kernel>, is_checked: bool) -> Result<Vec<(Kernel, Flat)>> {
    gather(kernels.into_iter().map(|kernel| Ok((kernel.clone(), thrust_lower::prepare(program, &kernel, is_checked)?))))
}

impl Build<'_> {
    fn checks_kernels(&self) -> bool {
        self.directed.values().chain([&self.options.file]).any(|file| file.check_kernels)
    }

    /// Whether the build has code for that kind of device. The memory sanitizer would blame any GPU's driver.
    pub fn carries(&self, kind: DeviceKind) -> bool {
        let needs_cpu = self.checks_kernels() || self.sanitizer() == Some(thrust_llvm::Sanitizer::Memory);
        if needs_cpu { kind == DeviceKind::Cpu } else { self.options.devices.kinds.contains(&kind) }
    }

    /// Leaves a program that is the host's alone, in which kernels are data and ordinary functions.
    pub fn lower_kernels(&mut self, program: &mut Program) -> Result<()> {
        let gpu = &program.gpu;
        if gpu.has_operations || !gpu.kernels.is_empty() || !gpu.shared.is_empty() {
            self.observer.phase("compiling kernels");
            let device_only = host::DeviceOnly::of(program);
            self.report(device_only.misuses(program))?;
            let mut prepared = prepare(program, program.gpu.kernels.clone(), self.checks_kernels())?;
            if self.options.goal == Goal::Check {
                return gather(prepared.iter().map(|(kernel, flat)| self.vulkan_code(program, kernel, flat))).map(drop);
            }
            let launched = host::launched(program, program.items());
            prepared.retain(|(kernel, _)| launched.contains(&kernel.function));
            let mut descriptions = self.describe_kernels(program, &prepared)?;
            descriptions.extend(launched.iter().filter_map(|&entry| Some((entry, describe_import(program, entry)?))));
            let globals: HashMap<_, _> = descriptions
                .iter()
                .map(|(kernel, description)| (*kernel, describe::add(program, *kernel, description)))
                .collect();
            device_only.remove(program);
            host::connect(program, |kernel| globals[&kernel]);
            if cfg!(debug_assertions) {
                thrust_ir::verify(program).unwrap_or_else(|fault| panic!("{fault}"));
            }
        }
        if host::uses_runtime(program) {
            host::note_positions(program, self.sources);
            self.announce_devices(program);
        }
        Ok(())
    }

    fn describe_kernels(
        &mut self,
        program: &mut Program,
        kernels: &[(Kernel, Flat)],
    ) -> Result<Vec<(FunctionId, Description)>> {
        let vulkan = gather(kernels.iter().map(|(kernel, flat)| self.vulkan_code(program, kernel, flat)))?;
        let mut cuda = self.cuda_code(program, kernels)?.into_iter();
        let describe = |((kernel, flat), vulkan): (&(Kernel, Flat), _)| {
            let mut description = Description {
                entry: kernel.entry.clone(),
                group_size: kernel.group_size,
                read_only: kernel.read_only.clone(),
                vulkan,
                ..Description::default()
            };
            self.add_cpu_code(program, kernel, flat, &mut description)?;
            if let Some((text, shared_bytes)) = cuda.next() {
                description.ptx = Some(describe::add_text(program, kernel.function, &text));
                description.shared_bytes = shared_bytes;
            }
            Ok((kernel.function, description))
        };
        kernels.iter().zip(vulkan).map(describe).collect()
    }

    /// Any file may be linked without the others, so each says it.
    fn announce_devices(&self, program: &mut Program) {
        let carried = ALL_DEVICES.into_iter().zip(0..).map(|(kind, bit)| u32::from(self.carries(kind)) << bit);
        let kinds = carried.sum::<u32>() | if self.checks_kernels() { 0 } else { UNCHECKED };
        if kinds != UNCHECKED | (UNCHECKED - 1) {
            let units: Vec<UnitId> = program.units.indices().filter(|&unit| !program.units[unit].is_library).collect();
            units.into_iter().for_each(|unit| host::announce_devices(program, unit, kinds));
        }
    }

    /// The kernels that a file declares or has launched, for a host of the user's own.
    pub fn kernel_form(&mut self, program: &Program, unit: UnitId, form: Artefact) -> Result<Vec<u8>> {
        let own = program.items().filter(|&item| program.unit(item) == unit);
        let launched = host::launched(program, program.reach(own, Some));
        let belongs =
            |kernel: &&Kernel| program.functions[kernel.function].unit == unit || launched.contains(&kernel.function);
        let mut kernels: Vec<Kernel> = program.gpu.kernels.iter().filter(belongs).cloned().collect();
        if kernels.is_empty() {
            let path = self.sources.file(program.units[unit].file).path().display();
            let help = match self.target.arch().starts_with("nvptx") {
                true => "for `@cuda` functions, `-emit asm` gives PTX",
                false => "mark a function with `@kernel`; a generic one counts once it is launched",
            };
            return Err(Diagnostic::error(format!("`{path}` has no kernel")).help(help).into());
        }
        make_names_unique(&mut kernels);
        let mut program = program.clone();
        let prepared = prepare(&mut program, kernels, false)?;
        match form {
            Artefact::Ptx => self.ptx_form(&mut program, &prepared),
            _ => self.spirv_form(&mut program, &prepared, form),
        }
    }
}

fn make_names_unique(kernels: &mut [Kernel]) {
    let mut taken = std::collections::HashSet::new();
    for kernel in kernels {
        let mut names =
            std::iter::once(kernel.entry.clone()).chain((2..).map(|number| format!("{}_{number}", kernel.entry)));
        kernel.entry = names.find(|name| taken.insert(name.clone())).expect("the numbers do not end");
    }
}

fn describe_import(program: &Program, function: FunctionId) -> Option<Description> {
    let imported = program.gpu.imported.get(&function)?;
    Some(Description {
        entry: imported.entry.clone(),
        group_size: imported.group_size,
        read_only: vec![false; program.signature(function).parameters.len()],
        ptx: Some(imported.text),
        flavor: Flavor::Foreign,
        ..Description::default()
    })
}
