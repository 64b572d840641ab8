//! From the front end's IR to IR that a back end for the processor takes.

use thrust_ir::Program;

use crate::Result;

use crate::pipeline::{Build, Root};
use crate::tensors::Interfaces;

/// What lowering makes besides the changed program.
#[derive(Default)]
pub(crate) struct Lowered {
    /// Symbols of the program that the code for tensors refers to.
    pub referenced: Vec<String>,
    pub interfaces: Interfaces,
    /// The groups of tensor operations whose code for the CPU is still to be made.
    pub fused: Vec<thrust_tensor::Fused>,
}

impl Build<'_> {
    /// Also runs for `check`, which wants its diagnostics.
    pub fn lower(&mut self, program: &mut Program, roots: &[Root]) -> Result<Lowered> {
        let mut lowered = Lowered::default();
        self.lower_tensors(program, roots, &mut lowered)?;
        self.lower_kernels(program)?;
        Ok(lowered)
    }
}
