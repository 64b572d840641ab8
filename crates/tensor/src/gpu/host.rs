//! The function of the slots that launches a group's kernels.

use thrust_ir::{BinaryOp, Definition, FunctionId, GpuOp, Op, Program, TypeId, Value};
use thrust_lower::Emitter;

use super::device::scalar_type;
use crate::symbols::{Symbols, parameter, slot};
use crate::{AxisId, Fused, Group, Size};

/// Writes a schedule's launches.
pub type Launcher = Box<dyn FnOnce(&mut Emitter<'_>, &mut Host<'_>)>;

/// Its numbers are `s64`.
pub struct Host<'a> {
    pub group: &'a Group,
    symbols: Symbols<'a>,
    /// The handle of each buffer, and then each scalar.
    slots: Vec<Value>,
    /// A variable that says whether no call has faulted.
    is_well: Value,
}

pub fn add(program: &mut Program, fused: &Fused, launcher: Launcher) -> FunctionId {
    let (group, (symbols, types)) = (&fused.group, Symbols::of(program, fused.unit));
    let mut out = Emitter::new(types);
    out.span = fused.span;
    let block = parameter(&mut out, TypeId::PTR);
    let slot_types = vec![TypeId::PTR; group.scalar_slot(0)].into_iter().chain(group.scalars.iter().copied());
    let read = |(index, ty)| {
        let address = slot(&mut out, block, index, ty);
        out.load(address)
    };
    let (slots, yes) = (slot_types.enumerate().map(read).collect(), out.constant(1, TypeId::BOOL));
    let mut host = Host { group, symbols, slots, is_well: out.variable(yes) };
    launcher(&mut out, &mut host);
    let definition = Definition::Code(out.finish());
    host.symbols.function(types, &format!("{}_on_gpu", fused.symbol), &[TypeId::PTR], TypeId::VOID, definition)
}

pub fn long(out: &mut Emitter<'_>, number: u32) -> Value {
    out.constant(number.into(), TypeId::S64)
}

pub fn divide_up(out: &mut Emitter<'_>, count: Value, divisor: u32) -> Value {
    let raised = out.binary_with(BinaryOp::Add, count, (divisor - 1).into());
    out.binary_with(BinaryOp::Divide, raised, divisor.into())
}

impl Host<'_> {
    pub fn output(&self) -> Value {
        self.slots[Group::OUTPUT_SLOT]
    }

    /// Calls the runtime, unless an earlier call has faulted.
    fn attempt(&mut self, out: &mut Emitter<'_>, name: &str, arguments: &[Value]) {
        let is_well = out.load(self.is_well);
        out.when(is_well, |out| {
            let succeeded = self.symbols.call(out, name, arguments, TypeId::BOOL);
            out.store(self.is_well, succeeded);
        });
    }

    /// The rounds of these loops together. It is a fault if 32 bits cannot count them.
    pub fn count(&mut self, out: &mut Emitter<'_>, axes: &[AxisId]) -> Value {
        let count = axes.iter().fold(long(out, 1), |count, &axis| {
            let extent = match self.group.axes[axis] {
                Size::Const(extent) => out.constant(extent as u128, TypeId::S64),
                Size::Scalar(scalar) => self.slots[self.group.scalar_slot(scalar)],
            };
            out.mul(count, extent)
        });
        self.attempt(out, "thrust_rt_tensor_fits_gpu", &[count]);
        count
    }

    /// Gives `work` a buffer of so many bytes, which is null if there was no room.
    pub fn with_buffer(
        &mut self,
        out: &mut Emitter<'_>,
        bytes: Value,
        work: impl FnOnce(&mut Emitter<'_>, &mut Self, Value),
    ) {
        let (null, one) = (out.constant(0, TypeId::PTR), out.size(1));
        let (handle, bytes) = (out.variable(null), out.convert(bytes, out.ty(one)));
        self.attempt(out, "thrust_rt_buffer_new", &[handle, bytes, one, null]);
        let handle = out.load(handle);
        work(out, self, handle);
        let exists = out.differ(handle, null);
        out.when(exists, |out| _ = self.symbols.call(out, "thrust_rt_buffer_free", &[handle], TypeId::BOOL));
    }

    /// `groups` lacks the axes that have one workgroup. A number among the extras is passed as an `s32`.
    pub fn launch(&mut self, out: &mut Emitter<'_>, kernel: FunctionId, groups: &[Value], extras: &[Value]) {
        let mut arguments = self.slots.clone();
        for scalar in 0..self.group.scalars.len() {
            let argument = &mut arguments[self.group.scalar_slot(scalar)];
            *argument = out.convert(*argument, scalar_type(self.group, scalar));
        }
        arguments
            .extend(extras.iter().map(|&it| if out.ty(it) == TypeId::PTR { it } else { out.convert(it, TypeId::S32) }));
        let (one, in_items) = (long(out, 1), out.constant(0, TypeId::BOOL));
        let grid: Vec<Value> = groups.iter().copied().chain([one; 2]).take(3).chain([in_items]).collect();
        let description = out.push(Op::Gpu(GpuOp::Describe(kernel)), TypeId::PTR);
        let operands = [description, record(out, &grid), record(out, &arguments)];
        self.attempt(out, "thrust_rt_launch", &operands);
    }
}

/// The address of a C struct of these values.
fn record(out: &mut Emitter<'_>, values: &[Value]) -> Value {
    let ty = out.types.declare_struct("Launch".into(), out.span);
    let fields = values.iter().enumerate().map(|(index, &value)| (format!("field{index}"), out.ty(value))).collect();
    out.types.define_struct(ty, fields, false, 1);
    let address = out.temporary(ty);
    for (index, &value) in (0..).zip(values) {
        let field = out.field(address, index);
        out.store(field, value);
    }
    address
}
