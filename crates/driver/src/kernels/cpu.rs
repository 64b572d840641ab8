//! A kernel's code for the CPU, in a version for each width of vectors that the program may meet.

use thrust_ir::{Approximation, Body, GpuOp, Kernel, Op, Program};
use thrust_llvm::OptLevel;
use thrust_lower::Flat;
use thrust_lower::cpu::{self, Mode, Processor};
use thrust_lower::describe::{Description, Flavor};

use crate::pipeline::Build;
use crate::{DeviceKind, Result};

/// What follows the build's own processor in [`Description::cpu`].
const NEWER_X86: [(&str, Processor); 2] = [("x86-64-v3", Processor::AVX2), ("x86-64-v4", Processor::AVX512)];

impl Build<'_> {
    pub(super) fn add_cpu_code(
        &self,
        program: &mut Program,
        kernel: &Kernel,
        flat: &Flat,
        description: &mut Description,
    ) -> Result<()> {
        // Tensors have loops of their own for the CPU, and make kernels only for the other devices.
        if !self.carries(DeviceKind::Cpu) || kernel.function.index() >= self.front_end_functions {
            return Ok(());
        }
        let own = self.own_processor();
        let options = &self.unit_options(program, program.functions[kernel.function].unit).codegen;
        let mut observed = None;
        let mut versions = vec![(None, Mode::Fast(own))];
        if self.checks_kernels() {
            (versions[0].1, description.flavor) = (Mode::Checked(self.sources), Flavor::Checked);
        } else if options.opt == OptLevel::O0 {
            versions[0].1 = Mode::Fast(Processor::SCALAR);
            observed = options.debug.and_then(|_| thrust_lower::prepare_observed(program, kernel));
        } else if self.target.arch() == "x86_64" && self.options.target.leaves_processor_open() {
            versions.extend(NEWER_X86.map(|(name, processor)| (Some(name), Mode::Fast(processor))));
        }
        let body = self.body_for_cpu(program, kernel, observed.as_ref().unwrap_or(flat))?;
        for (slot, (processor, mode)) in description.cpu.iter_mut().zip(versions) {
            let code = cpu::compile(program, kernel, &body, mode);
            program.functions[code.function].hints.processor = processor;
            *slot = Some(code.function);
            description.scratch_bytes = description.scratch_bytes.max(code.scratch_bytes);
            description.shared_bytes = code.shared_bytes;
        }
        Ok(())
    }

    fn own_processor(&self) -> Processor {
        match () {
            () if ["avx512bw", "avx512vl"].iter().all(|feature| self.target.has_feature(feature)) => Processor::AVX512,
            () if self.target.has_feature("avx2") => Processor::AVX2,
            () => Processor::NARROW,
        }
    }

    /// Processors approximate only square roots. For the rest, the library's own code is what vectorises.
    fn body_for_cpu(&self, program: &mut Program, kernel: &Kernel, flat: &Flat) -> Result<Body> {
        let is_missing = |op: &Op| matches!(op, Op::Gpu(GpuOp::Approximate(which, _)) if *which != Approximation::Sqrt);
        if !flat.body.insts.iter().any(|inst| is_missing(&inst.op)) {
            return Ok(flat.located());
        }
        let all = program.gpu.approximations.clone();
        program.gpu.approximations.retain(|_, which| *which == Approximation::Sqrt);
        let exact = thrust_lower::prepare(program, kernel, self.checks_kernels());
        program.gpu.approximations = all;
        Ok(exact?.located())
    }
}
