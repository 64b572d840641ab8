//! The operations of kernels that lowering leaves to NVPTX.

use llvm_sys::LLVMOpcode;
use thrust_ir::{Approximation, Coordinate, FunctionId, GlobalId, GpuOp};

use super::Generator;
use super::arithmetic::loosened;
use super::function::Frame;
use crate::ffi::Val;

pub(super) const SHARED_SPACE: u32 = 3;

impl Generator<'_> {
    pub(super) fn is_workgroup_variable(&self, global: GlobalId) -> bool {
        self.target.is_gpu() && self.program.gpu.shared.contains(&global)
    }

    /// What a call to this function reaches.
    pub(super) fn on_device(&self, function: FunctionId) -> FunctionId {
        let substitute = self.program.gpu.substitutes.get(&function).filter(|_| !self.part.kernels.is_empty());
        substitute.copied().unwrap_or(function)
    }
}

impl Frame<'_, '_> {
    /// `None` for an operation that this target does not have.
    pub fn gpu(&mut self, op: GpuOp) -> Option<Val> {
        let is_nvptx = self.shared.target.family() == "nvvm";
        Some(match op {
            GpuOp::Fast(op, left, right) => loosened(self.binary(op, left, right)),
            GpuOp::Approximate(function, operand) if is_nvptx => self.approximate(function, self.value(operand)),
            GpuOp::Approximate(function, operand) => {
                let name = match function {
                    Approximation::Sqrt => "llvm.sqrt",
                    Approximation::Exp => "llvm.exp",
                    Approximation::Log => "llvm.log",
                    Approximation::Sin => "llvm.sin",
                    Approximation::Cos => "llvm.cos",
                };
                loosened(self.intrinsic(name, &[self.value(operand).ty()], &[self.value(operand)]))
            }
            GpuOp::Coordinate(which, axis) if is_nvptx => self.coordinate(which, axis),
            GpuOp::Barrier if is_nvptx => {
                self.intrinsic("llvm.nvvm.barrier.cta.sync.aligned.all", &[], &[self.shared.int32(0)])
            }
            _ => return None,
        })
    }

    fn coordinate(&self, which: Coordinate, axis: u8) -> Val {
        let register = match which {
            Coordinate::LocalId => "tid",
            Coordinate::GroupId => "ctaid",
            Coordinate::GroupSize => "ntid",
            Coordinate::GroupCount => "nctaid",
            Coordinate::GlobalId => {
                let [group, size, item] = [Coordinate::GroupId, Coordinate::GroupSize, Coordinate::LocalId]
                    .map(|part| self.coordinate(part, axis));
                return self.builder.binary(
                    LLVMOpcode::LLVMAdd,
                    self.builder.binary(LLVMOpcode::LLVMMul, group, size),
                    item,
                );
            }
        };
        self.intrinsic(&format!("llvm.nvvm.read.ptx.sreg.{register}.{}", char::from(b'x' + axis)), &[], &[])
    }

    fn approximate(&mut self, function: Approximation, operand: Val) -> Val {
        let (builder, float) = (self.builder, operand.ty());
        let times = |value, factor: f32| {
            builder.binary(LLVMOpcode::LLVMFMul, value, float.const_float(factor.to_bits().into()))
        };
        let ty = float.function(&[float], false);
        let mut call = |name, value| builder.call(ty, self.shared.named_intrinsic(name, ty), &[value]);
        match function {
            Approximation::Sqrt => call("llvm.nvvm.sqrt.approx.ftz.f", operand),
            Approximation::Sin => call("llvm.nvvm.sin.approx.ftz.f", operand),
            Approximation::Cos => call("llvm.nvvm.cos.approx.ftz.f", operand),
            Approximation::Exp => call("llvm.nvvm.ex2.approx.ftz.f32", times(operand, std::f32::consts::LOG2_E)),
            Approximation::Log => times(call("llvm.nvvm.lg2.approx.ftz.f", operand), std::f32::consts::LN_2),
        }
    }
}
