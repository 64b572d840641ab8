//! Operations on scalars and vectors.

use llvm_sys::LLVMIntPredicate::*;
use llvm_sys::LLVMOpcode::*;
use llvm_sys::LLVMRealPredicate::*;
use llvm_sys::{
    LLVMFastMathAllowContract, LLVMFastMathAllowReassoc, LLVMFastMathAllowReciprocal, LLVMFastMathApproxFunc,
    LLVMFastMathNoSignedZeros,
};
use thrust_ir::{Access, BinaryOp, CompareOp, FloatType, TypeId, UnaryOp, Value};

use super::function::Frame;
use crate::OptLevel;
use crate::ffi::Val;

/// Allows contraction, reordering and approximation. NaN and infinities keep their meaning.
pub(super) fn loosened(result: Val) -> Val {
    let reordering = LLVMFastMathAllowContract | LLVMFastMathAllowReassoc | LLVMFastMathNoSignedZeros;
    result.set_fast_math(reordering | LLVMFastMathAllowReciprocal | LLVMFastMathApproxFunc);
    result
}

impl Frame<'_, '_> {
    fn float(&self, ty: TypeId) -> Option<FloatType> {
        let types = &self.shared.program.types;
        types.float(types.lane(ty))
    }

    fn is_signed(&self, ty: TypeId) -> bool {
        let types = &self.shared.program.types;
        types.int(types.lane(ty)).is_some_and(|int| int.signed)
    }

    /// As loose as the function's `@fastMath` allows.
    pub fn as_hinted(&self, result: Val) -> Val {
        if self.source.hints.fast_math { loosened(result) } else { result }
    }

    pub fn unary(&self, op: UnaryOp, operand: Value) -> Val {
        match op {
            UnaryOp::Negate if self.float(self.ty(operand)).is_some() => self.builder.negate_float(self.value(operand)),
            UnaryOp::Negate => self.builder.negate(self.value(operand)),
            UnaryOp::Not => self.builder.not(self.value(operand)),
        }
    }

    pub fn binary(&self, op: BinaryOp, left: Value, right: Value) -> Val {
        let opcodes = match op {
            BinaryOp::Add => [LLVMAdd, LLVMAdd, LLVMFAdd],
            BinaryOp::Subtract => [LLVMSub, LLVMSub, LLVMFSub],
            BinaryOp::Multiply => [LLVMMul, LLVMMul, LLVMFMul],
            BinaryOp::Divide => [LLVMUDiv, LLVMSDiv, LLVMFDiv],
            BinaryOp::Remainder => [LLVMURem, LLVMSRem, LLVMFRem],
            BinaryOp::And => [LLVMAnd; 3],
            BinaryOp::Or => [LLVMOr; 3],
            BinaryOp::Xor => [LLVMXor; 3],
            BinaryOp::ShiftLeft => [LLVMShl; 3],
            BinaryOp::ShiftRight => [LLVMLShr, LLVMAShr, LLVMAShr],
        };
        let ([unsigned, signed, float], ty) = (opcodes, self.ty(left));
        let apply = |opcode| self.builder.binary(opcode, self.value(left), self.value(right));
        match self.float(ty) {
            Some(_) => self.as_hinted(apply(float)),
            None => apply(if self.is_signed(ty) { signed } else { unsigned }),
        }
    }

    pub fn compare(&self, op: CompareOp, left: Value, right: Value) -> Val {
        let (unsigned, signed, float) = match op {
            CompareOp::Equal => (LLVMIntEQ, LLVMIntEQ, LLVMRealOEQ),
            CompareOp::NotEqual => (LLVMIntNE, LLVMIntNE, LLVMRealUNE),
            CompareOp::Less => (LLVMIntULT, LLVMIntSLT, LLVMRealOLT),
            CompareOp::LessOrEqual => (LLVMIntULE, LLVMIntSLE, LLVMRealOLE),
            CompareOp::Greater => (LLVMIntUGT, LLVMIntSGT, LLVMRealOGT),
            CompareOp::GreaterOrEqual => (LLVMIntUGE, LLVMIntSGE, LLVMRealOGE),
        };
        let (ty, left, right) = (self.ty(left), self.value(left), self.value(right));
        match self.float(ty) {
            Some(_) => self.builder.compare_floats(float, left, right),
            None => self.builder.compare_ints(if self.is_signed(ty) { signed } else { unsigned }, left, right),
        }
    }

    pub fn convert(&self, operand: Value, to: TypeId) -> Val {
        let (builder, map, from, value) = (self.builder, &self.shared.map, self.ty(operand), self.value(operand));
        let result = map.value(to);
        match (self.float(from), self.float(to)) {
            (None, None) => builder.resize(value, result, self.is_signed(from)),
            (None, Some(_)) => builder.cast(if self.is_signed(from) { LLVMSIToFP } else { LLVMUIToFP }, value, result),
            (Some(FloatType::F32 | FloatType::F64), None) if self.saturates_by_lanes() && !self.is_bool(to) => {
                self.saturate(value, from, to)
            }
            (Some(_), None) => {
                let name = if self.is_signed(to) { "llvm.fptosi.sat" } else { "llvm.fptoui.sat" };
                builder.resize(self.intrinsic(name, &[map.memory(to), value.ty()], &[value]), result, false)
            }
            (Some(from), Some(to)) if from == to => value,
            (Some(from), Some(to)) if from.bits() < to.bits() => builder.cast(LLVMFPExt, value, result),
            (Some(from), Some(to)) if from.bits() > to.bits() => builder.cast(LLVMFPTrunc, value, result),
            (_, to) => {
                // LLVM has no instruction between PowerPC's two wide floats. These are libgcc's functions.
                let name = if to == Some(FloatType::F128) { "__trunctfkf2" } else { "__extendkftf2" };
                let (module, ty) = (self.shared.module, result.function(&[value.ty()], false));
                builder.call(ty, module.function(name).unwrap_or_else(|| module.add_function(name, ty)), &[value])
            }
        }
    }

    fn is_bool(&self, ty: TypeId) -> bool {
        self.shared.program.types.lane(ty) == TypeId::BOOL
    }

    /// LLVM's saturating conversion takes x86's vectors apart, which stops a loop from being vectorised.
    fn saturates_by_lanes(&self) -> bool {
        let options = self.shared.options;
        self.shared.target.family() == "x86" && options.opt != OptLevel::O0 && !options.trapping_math
    }

    fn saturate(&self, value: Val, from: TypeId, to: TypeId) -> Val {
        let (builder, types, result) = (self.builder, &self.shared.program.types, self.shared.map.value(to));
        let int = types.int(types.lane(to)).expect("an integer");
        let float = |number: f64| {
            let is_single = self.float(from) == Some(FloatType::F32);
            let bits = if is_single { (number as f32).to_bits().into() } else { number.to_bits().into() };
            self.shared.scalar(bits, from, value.ty())
        };
        let (lowest, beyond) = (float(int.min() as f64), float(int.max() as f64 + 1.0));
        let raised = builder.select(builder.compare_floats(LLVMRealOGT, value, lowest), value, lowest);
        let converted = builder.cast(if int.signed { LLVMFPToSI } else { LLVMFPToUI }, raised, result);
        let highest = self.shared.scalar(int.max(), to, result);
        let clamped = builder.select(builder.compare_floats(LLVMRealOGE, value, beyond), highest, converted);
        if int.signed {
            builder.select(builder.compare_floats(LLVMRealUNO, value, value), result.zero(), clamped)
        } else {
            clamped
        }
    }

    pub fn reinterpret(&self, operand: Value, to: TypeId) -> Val {
        let (types, map) = (&self.shared.program.types, &self.shared.map);
        let (from, value, result) = (self.ty(operand), self.value(operand), map.value(to));
        let is_pointer = |ty| types.pointee(types.lane(ty)).is_some();
        let is_int = |ty| types.int(types.lane(ty)).is_some();
        let same_shape = value.ty().lanes() == result.lanes();
        match (is_pointer(from), is_pointer(to)) {
            _ if value.ty() == result => value,
            (true, _) if same_shape && (is_pointer(to) || is_int(to)) => self.builder.pointer_cast(value, result),
            (false, true) if same_shape && is_int(from) => self.builder.cast(LLVMIntToPtr, value, result),
            (false, false) if map.sizes.bits(value.ty()) == map.sizes.bits(result) => {
                self.builder.cast(LLVMBitCast, value, result)
            }
            _ => {
                let place = self.slot_for(from, types.layout(to).align);
                self.store(place, value, from, Access::PLAIN);
                self.load(place, to, Access::PLAIN)
            }
        }
    }

    pub fn splat(&self, lane: Val, ty: TypeId) -> Val {
        let vector = self.shared.map.value(ty);
        let first = self.builder.with_lane(vector.poison(), self.shared.int32(0), lane);
        let zeros = self.shared.context.int(32).vector(vector.lanes().expect("a vector")).zero();
        self.builder.shuffle(first, vector.poison(), zeros)
    }

    pub fn vector(&self, lanes: &[Value], ty: TypeId) -> Val {
        (0..).zip(lanes).fold(self.shared.map.value(ty).poison(), |vector, (index, &lane)| {
            self.builder.with_lane(vector, self.shared.int32(index), self.value(lane))
        })
    }
}
