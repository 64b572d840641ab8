//! Addresses, and reading and writing through them.

use llvm_sys::{LLVMAtomicOrdering as Order, LLVMAtomicRMWBinOp as Update, LLVMOpcode};
use thrust_ir::{Access, AtomicOp, FloatType, Item, Op, Ordering, Type, TypeId, Value};

use super::function::Frame;
use crate::Result;
use crate::ffi::Val;

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub address: Val,
    pub align: u64,
}

/// The alignment that is left after a step of any multiple of `offset`.
fn align_after(align: u64, offset: u64) -> u64 {
    1 << (align | offset).trailing_zeros()
}

impl Frame<'_, '_> {
    pub fn pointee(&self, address: Value) -> TypeId {
        self.shared.program.types.pointee(self.ty(address)).expect("an address is a pointer")
    }

    /// Programs cast pointers freely, so one of unknown origin is not trusted with the instructions that fault below
    /// 16 bytes of alignment. A GPU needs each type's own alignment for any access.
    fn trusted_align(&self, ty: TypeId) -> u64 {
        let types = &self.shared.program.types;
        if self.shared.target.is_gpu() { types.layout(ty).align } else { types.layout(types.lane(ty)).align.min(8) }
    }

    pub fn place(&self, address: Value) -> Place {
        let align = match self.aligns[address] {
            0 => self.trusted_align(self.pointee(address)),
            known => known.into(),
        };
        Place { address: self.value(address), align }
    }

    /// A cast from `ptr[u8]` does not make an address any rounder.
    pub fn inherit_align(&mut self, cast: Value, operand: Value) {
        let types = &self.shared.program.types;
        if let (Some(from), Some(to)) = (types.pointee(self.ty(operand)), types.pointee(self.ty(cast)))
            && types.layout(from).size > 0
            && !self.shared.target.is_gpu()
        {
            self.aligns[cast] = self.place(operand).align.min(types.layout(to).align).min(128) as u8;
        }
    }

    pub fn after(&self, place: Place, offset: u64) -> Place {
        if offset == 0 {
            return place;
        }
        let address = self.builder.step_forward(self.shared.context.int(8), place.address, self.shared.size(offset));
        Place { address, align: align_after(place.align, offset) }
    }

    pub fn address(&mut self, value: Value) -> Result<Val> {
        let types = &self.shared.program.types;
        let place = match self.body[value].op {
            Op::Local(local) => self.locals[local],
            Op::Global(id) if self.shared.program.globals[id].thread_local.is_some() => {
                let global = self.shared.symbol(Item::Global(id))?;
                let address = self.intrinsic("llvm.threadlocal.address", &[global.ty()], &[global]);
                Place { address, align: self.shared.global_align(id) }
            }
            Op::Global(id) => {
                Place { address: self.shared.address(Item::Global(id))?, align: self.shared.global_align(id) }
            }
            Op::Field { base, index } => {
                let structure = types.structure(self.pointee(base)).expect("a field is in a struct");
                self.after(self.place(base), structure.fields[index as usize].offset)
            }
            Op::Element { base, index } | Op::Offset { base, index } => {
                let (base, element) = (self.place(base), self.pointee(value));
                let stride = if element == TypeId::VOID { TypeId::U8 } else { element };
                let address = self.builder.step(self.shared.map.memory(stride), base.address, self.value(index));
                let steps = self.body.constant(index).map_or(1, |steps| steps as u64);
                Place { address, align: align_after(base.align, types.layout(stride).size.wrapping_mul(steps)) }
            }
            _ => unreachable!("not an address"),
        };
        self.aligns[value] = place.align.min(128) as u8;
        Ok(place.address)
    }

    /// LLVM packs the lanes of `f80` closer than the language does.
    fn spaced_lanes(&self, ty: TypeId) -> Option<impl Iterator<Item = (Val, u64)>> {
        let types = &self.shared.program.types;
        let Type::Vector { lane, count } = types[ty] else { return None };
        let lanes = (0..count.into()).map(move |index| (self.shared.int32(index), index * types.layout(lane).size));
        (types.float(lane) == Some(FloatType::F80)).then_some(lanes)
    }

    pub fn load(&self, place: Place, ty: TypeId, access: Access) -> Val {
        let (map, lane) = (&self.shared.map, self.shared.program.types.lane(ty));
        if let Some(lanes) = self.spaced_lanes(ty) {
            return lanes.fold(map.value(ty).poison(), |vector, (index, offset)| {
                self.builder.with_lane(vector, index, self.load(self.after(place, offset), lane, access))
            });
        }
        let loaded = self.builder.load(map.memory(ty), place.address, place.align);
        self.apply(access, loaded, ty, Ordering::Acquire);
        if lane == TypeId::BOOL { self.builder.cast(LLVMOpcode::LLVMTrunc, loaded, map.value(ty)) } else { loaded }
    }

    pub fn store(&self, place: Place, value: Val, ty: TypeId, access: Access) -> Val {
        if let Some(lanes) = self.spaced_lanes(ty) {
            let lane = self.shared.program.types.lane(ty);
            return lanes.fold(Val::NONE, |_, (index, offset)| {
                self.store(self.after(place, offset), self.builder.lane(value, index), lane, access)
            });
        }
        let stored = self.builder.store(self.as_stored(value, ty), place.address, place.align);
        self.apply(access, stored, ty, Ordering::Release);
        stored
    }

    /// Widens `bool` to a byte.
    pub fn as_stored(&self, value: Val, ty: TypeId) -> Val {
        let is_bool = self.shared.program.types.lane(ty) == TypeId::BOOL;
        if is_bool { self.builder.resize(value, self.shared.map.memory(ty), false) } else { value }
    }

    /// `half` is the one of acquiring and releasing that the instruction can do.
    fn apply(&self, access: Access, instruction: Val, ty: TypeId, half: Ordering) {
        if access.volatile {
            instruction.set_volatile();
        }
        if let Some(ordering) = access.ordering {
            instruction.set_align(self.shared.program.types.layout(ty).size.next_power_of_two());
            instruction.set_ordering(order(only_half(ordering, half)));
        }
    }

    pub fn copy(&self, to: Place, from: Place, ty: TypeId, volatile: bool) -> Val {
        let size = self.shared.size(self.shared.program.types.layout(ty).size);
        let copy = self.builder.copy_bytes(to.address, to.align, from.address, from.align, size);
        if volatile {
            copy.set_operand(3, self.shared.context.int(1).const_int(1));
        }
        copy
    }

    pub fn copy_bytes(&self, to: Value, from: Value, size: Value, may_overlap: bool) -> Val {
        let [to, from, size] = [to, from, size].map(|operand| self.value(operand));
        if may_overlap {
            self.builder.move_bytes(to, from, size)
        } else {
            self.builder.copy_bytes(to, 1, from, 1, size)
        }
    }

    pub fn atomic(&self, op: AtomicOp, address: Value, value: Value, ordering: Ordering) -> Val {
        let is_float = self.shared.program.types.float(self.ty(value)).is_some();
        let update = match op {
            AtomicOp::Exchange => Update::LLVMAtomicRMWBinOpXchg,
            AtomicOp::Add if is_float => Update::LLVMAtomicRMWBinOpFAdd,
            AtomicOp::Add => Update::LLVMAtomicRMWBinOpAdd,
            AtomicOp::Subtract if is_float => Update::LLVMAtomicRMWBinOpFSub,
            AtomicOp::Subtract => Update::LLVMAtomicRMWBinOpSub,
            AtomicOp::And => Update::LLVMAtomicRMWBinOpAnd,
            AtomicOp::Or => Update::LLVMAtomicRMWBinOpOr,
            AtomicOp::Xor => Update::LLVMAtomicRMWBinOpXor,
            AtomicOp::Nand => Update::LLVMAtomicRMWBinOpNand,
            AtomicOp::SignedMax => Update::LLVMAtomicRMWBinOpMax,
            AtomicOp::SignedMin => Update::LLVMAtomicRMWBinOpMin,
            AtomicOp::UnsignedMax => Update::LLVMAtomicRMWBinOpUMax,
            AtomicOp::UnsignedMin => Update::LLVMAtomicRMWBinOpUMin,
        };
        self.scoped(self.builder.atomic(
            update,
            self.value(address),
            self.value(value),
            order(ordering.max(Ordering::Relaxed)),
        ))
    }

    /// The host never touches a buffer while a kernel runs.
    fn scoped(&self, atomic: Val) -> Val {
        if !self.shared.part.kernels.is_empty() {
            atomic.set_atomic_scope("device");
        }
        atomic
    }

    pub fn compare_exchange(&self, address: Value, values: [Value; 2], success: Ordering, failure: Ordering) -> Val {
        let [expected, desired] = values.map(|value| self.value(value));
        let [success, failure] =
            [success, only_half(failure, Ordering::Acquire)].map(|o| order(o.max(Ordering::Relaxed)));
        self.builder.field(
            self.scoped(self.builder.compare_exchange(self.value(address), expected, desired, success, failure)),
            0,
        )
    }
}

fn only_half(ordering: Ordering, half: Ordering) -> Ordering {
    match ordering {
        Ordering::AcquireRelease => half,
        Ordering::Acquire | Ordering::Release if ordering != half => Ordering::Relaxed,
        _ => ordering,
    }
}

fn order(ordering: Ordering) -> Order {
    match ordering {
        Ordering::Unordered => Order::LLVMAtomicOrderingUnordered,
        Ordering::Relaxed => Order::LLVMAtomicOrderingMonotonic,
        Ordering::Acquire => Order::LLVMAtomicOrderingAcquire,
        Ordering::Release => Order::LLVMAtomicOrderingRelease,
        Ordering::AcquireRelease => Order::LLVMAtomicOrderingAcquireRelease,
        Ordering::Sequential => Order::LLVMAtomicOrderingSequentiallyConsistent,
    }
}
