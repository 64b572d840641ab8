//! What all of a group's kernels share: their parameters, and the arithmetic of finding their work.

use thrust_ir::{
    BinaryOp, CompareOp, Constant, Coordinate, Definition, FunctionId, GpuOp, Kernel, Op, Program, TypeId, Value,
};
use thrust_lower::Emitter;

use super::ITEMS;
use crate::scalar::{Evaluator, Intrinsics};
use crate::symbols::{Symbols, parameter};
use crate::{AxisId, ExprKind, Fused, Group, Size};

pub struct Kernels<'a> {
    program: &'a mut Program,
    fused: &'a Fused,
    pub group: &'a Group,
    intrinsics: Intrinsics,
}

/// A kernel in the making.
pub struct Device<'a> {
    pub at: Evaluator<'a>,
    pub output: Value,
    /// The parameters after those of the group.
    pub extras: Vec<Value>,
    /// The address of each shared array.
    pub shared: Vec<Value>,
}

/// The type in which a kernel takes a scalar. One that only measures or addresses tensors fits in 32 bits.
pub fn scalar_type(group: &Group, scalar: usize) -> TypeId {
    let is_data = group.exprs.iter().any(|expr| match &expr.kind {
        ExprKind::Scalar(used) => *used == scalar,
        ExprKind::Index(index) => {
            let mut sizes = index.strides.iter().map(|term| term.1).chain([index.offset]);
            sizes.any(|size| size == Size::Scalar(scalar))
        }
        _ => false,
    });
    if is_data { group.scalars[scalar] } else { TypeId::S32 }
}

impl<'a> Kernels<'a> {
    pub fn new(program: &'a mut Program, fused: &'a Fused) -> Kernels<'a> {
        let intrinsics = Intrinsics::declare(program, fused.unit, &fused.group);
        Kernels { program, fused, group: &fused.group, intrinsics }
    }

    pub fn pointer(&mut self, to: TypeId) -> TypeId {
        self.program.types.pointer(to)
    }

    /// A kernel takes the output, the inputs, the scalars and then `extras`. `shared` lists arrays by element and length.
    pub fn add(
        &mut self,
        purpose: &str,
        extras: &[TypeId],
        shared: &[(TypeId, u32)],
        write: impl FnOnce(&mut Emitter<'_>, Device<'_>),
    ) -> FunctionId {
        let (group, (mut symbols, types)) = (self.group, Symbols::of(self.program, self.fused.unit));
        let buffers = [group.output_type()].into_iter().chain(group.inputs.iter().copied());
        let mut parameters: Vec<TypeId> = buffers.map(|element| types.pointer(element)).collect();
        parameters
            .extend((0..group.scalars.len()).map(|scalar| scalar_type(group, scalar)).chain(extras.iter().copied()));
        let globals: Vec<_> =
            shared.iter().map(|&(ty, count)| symbols.global(types.array(ty, count), Constant::Zero)).collect();
        globals.iter().for_each(|&global| symbols.globals[global].mutable = true);

        let mut out = Emitter::new(types);
        out.span = self.fused.span;
        let mut arguments: Vec<Value> = parameters.iter().map(|&ty| parameter(&mut out, ty)).collect();
        let extras = arguments.split_off(group.slot_count());
        let scalars = arguments.split_off(group.scalar_slot(0));
        let inputs = arguments.split_off(group.input_slot(0));
        let at = Evaluator::new(group, &self.intrinsics, TypeId::S32, inputs, scalars);
        let shared = globals.iter().map(|&global| symbols.address(&mut out, global)).collect();
        write(&mut out, Device { at, output: arguments[0], extras, shared });

        let (entry, definition) = (format!("{}_{purpose}", self.fused.symbol), Definition::Code(out.finish()));
        let function = symbols.function(types, &entry, &parameters, TypeId::VOID, definition);
        let read_only = (0..parameters.len()).map(|slot| (1..group.scalar_slot(0)).contains(&slot)).collect();
        self.program.functions[function].span = self.fused.span;
        self.program.gpu.shared.extend(globals);
        self.program.gpu.kernels.push(Kernel { function, entry, group_size: [ITEMS, 1, 1], read_only });
        function
    }
}

/// An `s32`, as all numbers here are.
pub fn number(out: &mut Emitter<'_>, number: u32) -> Value {
    out.constant(number.into(), TypeId::S32)
}

pub fn coordinate(out: &mut Emitter<'_>, which: Coordinate, axis: u8) -> Value {
    let value = out.push(Op::Gpu(GpuOp::Coordinate(which, axis)), TypeId::U32);
    out.convert(value, TypeId::S32)
}

/// `whole * scale + part`.
pub fn compose(out: &mut Emitter<'_>, whole: Value, scale: u32, part: Value) -> Value {
    let scaled = out.binary_with(BinaryOp::Multiply, whole, scale.into());
    out.add(scaled, part)
}

/// The quotient and the remainder of numbers that are not negative.
pub fn divide(out: &mut Emitter<'_>, dividend: Value, divisor: Value) -> (Value, Value) {
    let [dividend, divisor] = [dividend, divisor].map(|value| out.convert(value, TypeId::U32));
    let (quotient, remainder) = (out.div(dividend, divisor), out.rem(dividend, divisor));
    (out.convert(quotient, TypeId::S32), out.convert(remainder, TypeId::S32))
}

pub fn divide_by(out: &mut Emitter<'_>, dividend: Value, divisor: u32) -> (Value, Value) {
    let divisor = number(out, divisor);
    divide(out, dividend, divisor)
}

/// Of any integer type.
pub fn least(out: &mut Emitter<'_>, left: Value, right: Value) -> Value {
    let is_left = out.compare(CompareOp::Less, left, right);
    out.select(is_left, left, right)
}

/// The index if it is below `count`, and else the last that is. Idle items repeat work rather than skip a barrier.
pub fn clamp(out: &mut Emitter<'_>, index: Value, count: Value) -> Value {
    let last = out.binary_with(BinaryOp::Subtract, count, 1);
    least(out, index, last)
}

pub fn element(out: &mut Emitter<'_>, array: Value, index: Value) -> Value {
    let index = out.convert(index, out.types.size_type(true));
    out.element(array, index)
}

pub fn barrier(out: &mut Emitter<'_>) {
    out.effect(Op::Gpu(GpuOp::Barrier));
}

/// Adds a value to a variable, and gives the sum.
pub fn accumulate(out: &mut Emitter<'_>, variable: Value, value: Value) -> Value {
    let before = out.load(variable);
    let after = out.add(before, value);
    out.store(variable, after);
    after
}

impl<'a> Device<'a> {
    pub fn count(&self, out: &mut Emitter<'_>, axes: &[AxisId]) -> Value {
        axes.iter().fold(number(out, 1), |count, &axis| {
            let extent = self.at.size(out, self.at.group.axes[axis]);
            out.mul(count, extent)
        })
    }

    /// Enters the round of these loops that has that number, counted with the last loop fastest.
    pub fn enter(
        &self,
        out: &mut Emitter<'_>,
        around: &Evaluator<'a>,
        axes: &[AxisId],
        mut position: Value,
    ) -> Evaluator<'a> {
        let mut at = around.clone();
        for (depth, &axis) in axes.iter().enumerate().rev() {
            let extent = self.count(out, &[axis]);
            let (rest, round) = if depth == 0 { (position, position) } else { divide(out, position, extent) };
            (position, at.rounds[axis]) = (rest, Some(round));
        }
        at
    }

    pub fn store(&self, out: &mut Emitter<'_>, mut at: Evaluator<'_>) {
        let (value, address) = (at.value(out, at.group.value), at.address(out, self.output, &at.group.index));
        out.store(address, value);
    }
}
