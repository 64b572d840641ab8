//! Reading and writing a scalar at an offset in a variable.

use thrust_ir::{Access, AtomicOp, BinaryOp, IntType, Op, Ordering, Type, TypeId, Value};

use super::address::Address;
use super::layout::Form;
use crate::Emitter;
use crate::atomic::Update;
use crate::vulkan::words::{from_words, to_words, width};

#[derive(Clone, Copy, Debug)]
pub(super) struct Memory {
    /// The variable's address.
    pub start: Value,
    pub form: Form,
    /// Whether other items may write to it.
    pub is_contended: bool,
}

/// Some bytes of a word.
struct Part {
    word: Value,
    shift: Value,
    /// Before the shift.
    mask: u32,
}

impl Part {
    fn extract(&self, out: &mut Emitter<'_>, word: Value) -> Value {
        let lowered = out.shr(word, self.shift);
        out.binary_with(BinaryOp::And, lowered, self.mask.into())
    }

    /// What to `and` the word with, and then what to `or` it with, for it to hold these bits.
    fn insertion(&self, out: &mut Emitter<'_>, bits: Value) -> [Value; 2] {
        let (mask, bits) = (out.word(self.mask), out.binary_with(BinaryOp::And, bits, self.mask.into()));
        let own = out.shl(mask, self.shift);
        [out.not(own), out.shl(bits, self.shift)]
    }

    fn insert(&self, out: &mut Emitter<'_>, word: Value, bits: Value) -> Value {
        let [keep, set] = self.insertion(out, bits);
        let others = out.and(word, keep);
        out.or(others, set)
    }
}

fn size_of(out: &Emitter<'_>, ty: TypeId) -> u32 {
    out.types.layout(ty).size as u32
}

impl Memory {
    /// The address of the one scalar that holds a `ty` there, if there is one.
    fn cell(&self, out: &mut Emitter<'_>, address: &Address, ty: TypeId) -> Option<Value> {
        let Form::Cells(cell) = self.form else { return Some(self.descend(out, address.clone())) };
        let size = size_of(out, cell);
        (size == size_of(out, ty) && address.align() >= size).then(|| {
            let index = address.in_units(out, size);
            out.element(self.start, index)
        })
    }

    fn descend(&self, out: &mut Emitter<'_>, mut address: Address) -> Value {
        let mut place = self.start;
        loop {
            let ty = out.pointee(place);
            place = match (&out.types[ty], out.types.structure(ty)) {
                (&(Type::Array { element, .. } | Type::Vector { lane: element, .. }), _) => {
                    let index = address.take_index(out, size_of(out, element));
                    out.element(place, index)
                }
                (_, Some(structure)) => {
                    let index = structure.fields.partition_point(|field| field.offset <= address.constant.into()) - 1;
                    address.constant -= structure.fields[index].offset as u32;
                    out.field(place, index as u32)
                }
                _ => return place,
            };
        }
    }

    fn part(&self, out: &mut Emitter<'_>, address: &Address, bytes: u32) -> Part {
        let is_fixed = address.terms.iter().all(|&(_, stride)| stride.is_multiple_of(4));
        let offset = if is_fixed { out.word(address.constant) } else { address.in_units(out, 1) };
        let (byte, index) = (out.binary_with(BinaryOp::And, offset, 4 - u128::from(bytes)), address.in_units(out, 4));
        let shift = out.binary_with(BinaryOp::ShiftLeft, byte, 3);
        Part { word: out.element(self.start, index), shift, mask: u32::MAX >> (32 - 8 * bytes) }
    }

    /// The parts that a `ty` lies in, each with its offset in the value. An atomic access is never cut up.
    fn parts(&self, out: &mut Emitter<'_>, address: &Address, ty: TypeId, access: Access) -> Vec<(u32, Part)> {
        let size = size_of(out, ty);
        let bytes = if access.ordering.is_some() { size } else { size.min(address.align()).min(4) };
        (0..size).step_by(bytes as usize).map(|offset| (offset, self.part(out, &address.plus(offset), bytes))).collect()
    }

    /// Atomics exist only on memory that others can write.
    fn effective(&self, access: Access) -> Access {
        Access { ordering: access.ordering.filter(|_| self.is_contended), ..access }
    }

    pub fn load(&self, out: &mut Emitter<'_>, address: &Address, ty: TypeId, access: Access) -> Value {
        if let Some(cell) = self.cell(out, address, ty) {
            let value = out.push(Op::Load { address: cell, access: self.effective(access) }, out.pointee(cell));
            return recast(out, value, ty);
        }
        let mut words = vec![out.word(0); size_of(out, ty).div_ceil(4) as usize];
        for (offset, part) in self.parts(out, address, ty, access) {
            // A neighbour may be changing its own bytes of the word.
            let ordering = access.ordering.or((part.mask != u32::MAX).then_some(Ordering::Relaxed));
            let access = self.effective(Access { ordering, ..access });
            let word = out.push(Op::Load { address: part.word, access }, TypeId::U32);
            let bits = part.extract(out, word);
            let placed = out.binary_with(BinaryOp::ShiftLeft, bits, (offset % 4 * 8).into());
            words[offset as usize / 4] = out.or(words[offset as usize / 4], placed);
        }
        from_words(out, &words, ty)
    }

    pub fn store(&self, out: &mut Emitter<'_>, address: &Address, value: Value, access: Access) {
        let (ty, access) = (out.ty(value), self.effective(access));
        if let Some(cell) = self.cell(out, address, ty) {
            let value = recast(out, value, out.pointee(cell));
            return out.effect(Op::Store { address: cell, value, access });
        } else if let Some(ordering) = access.ordering {
            self.update(out, address, ty, ordering, &|_, _| value);
            return;
        }
        let words = to_words(out, value);
        for (offset, part) in self.parts(out, address, ty, access) {
            let bits = out.binary_with(BinaryOp::ShiftRight, words[offset as usize / 4], (offset % 4 * 8).into());
            if part.mask == u32::MAX {
                out.effect(Op::Store { address: part.word, value: bits, access });
            } else if self.is_contended {
                for (op, value) in [AtomicOp::And, AtomicOp::Or].into_iter().zip(part.insertion(out, bits)) {
                    out.push(Op::Atomic { op, address: part.word, value, ordering: Ordering::Relaxed }, TypeId::U32);
                }
            } else {
                let word = out.load(part.word);
                let value = part.insert(out, word, bits);
                out.effect(Op::Store { address: part.word, value, access });
            }
        }
    }

    /// The word on which the device's own atomics can work.
    fn atomic_cell(&self, out: &mut Emitter<'_>, address: &Address, ty: TypeId) -> Option<Value> {
        self.cell(out, address, ty).filter(|_| self.is_contended && size_of(out, ty) == 4)
    }

    pub fn atomic(
        &self,
        out: &mut Emitter<'_>,
        address: &Address,
        op: AtomicOp,
        value: Value,
        ordering: Ordering,
    ) -> Value {
        let ty = out.ty(value);
        let is_offered = op == AtomicOp::Exchange || (op != AtomicOp::Nand && ty != TypeId::F32);
        let Some(cell) = self.atomic_cell(out, address, ty).filter(|_| is_offered) else {
            return self.update(out, address, ty, ordering, &|out, old| apply(out, op, old, value));
        };
        let value = recast(out, value, out.pointee(cell));
        let old = out.push(Op::Atomic { op, address: cell, value, ordering }, out.ty(value));
        recast(out, old, ty)
    }

    pub fn compare_exchange(
        &self,
        out: &mut Emitter<'_>,
        address: &Address,
        expected: Value,
        desired: Value,
        ordering: Ordering,
    ) -> Value {
        let ty = out.ty(expected);
        let Some(cell) = self.atomic_cell(out, address, ty) else {
            return self.update(out, address, ty, ordering, &|out, old| {
                let (found, expected) = (to_words(out, old)[0], to_words(out, expected)[0]);
                let is_expected = out.equal(found, expected);
                out.select(is_expected, desired, old)
            });
        };
        let [expected, desired] = [expected, desired].map(|value| recast(out, value, out.pointee(cell)));
        let old = swap(out, cell, expected, desired, ordering);
        recast(out, old, ty)
    }

    /// Changes a value of up to 32 bits atomically, and gives the old one.
    fn update(
        &self,
        out: &mut Emitter<'_>,
        address: &Address,
        ty: TypeId,
        ordering: Ordering,
        change: &dyn Fn(&mut Emitter<'_>, Value) -> Value,
    ) -> Value {
        if !self.is_contended {
            let old = self.load(out, address, ty, Access::PLAIN);
            let new = change(out, old);
            self.store(out, address, new, Access::PLAIN);
            return old;
        }
        let part = match self.cell(out, address, ty) {
            Some(word) => Part { word, shift: out.word(0), mask: u32::MAX },
            None => self.part(out, address, size_of(out, ty)),
        };
        let (cell_type, access) =
            (out.pointee(part.word), Access { volatile: false, ordering: Some(Ordering::Relaxed) });
        let value_in = |out: &mut Emitter<'_>, cell| {
            let word = out.convert(cell, TypeId::U32);
            let bits = part.extract(out, word);
            (word, from_words(out, &[bits], ty))
        };
        let first = out.push(Op::Load { address: part.word, access }, cell_type);
        let seen = out.variable(first);
        out.repeat(|out, label| {
            let expected = out.load(seen);
            let (word, old) = value_in(out, expected);
            let new = change(out, old);
            let bits = to_words(out, new)[0];
            let desired = part.insert(out, word, bits);
            let desired = out.convert(desired, cell_type);
            let found = swap(out, part.word, expected, desired, ordering);
            out.store(seen, found);
            let was_disturbed = out.differ(found, expected);
            out.break_unless(was_disturbed, label);
        });
        let last = out.load(seen);
        value_in(out, last).1
    }
}

/// The same bits. Only an index out of bounds meets a scalar of another size, and then any value will do.
fn recast(out: &mut Emitter<'_>, value: Value, to: TypeId) -> Value {
    if size_of(out, out.ty(value)) == size_of(out, to) { out.reinterpret(value, to) } else { out.constant(0, to) }
}

fn swap(out: &mut Emitter<'_>, address: Value, expected: Value, desired: Value, ordering: Ordering) -> Value {
    let op = Op::CompareExchange { address, expected, desired, success: ordering, failure: Ordering::Relaxed };
    out.push(op, out.ty(expected))
}

fn apply(out: &mut Emitter<'_>, op: AtomicOp, old: Value, operand: Value) -> Value {
    match op.into() {
        Update::Replace => operand,
        Update::Binary(op) => out.binary(op, old, operand),
        Update::Nand => {
            let both = out.and(old, operand);
            out.not(both)
        }
        Update::Extreme { order, signed } => {
            let compared = TypeId::int(IntType { bits: width(out, old), signed });
            let (left, right) = (out.convert(old, compared), out.convert(operand, compared));
            let stays = out.compare(order, left, right);
            out.select(stays, old, operand)
        }
    }
}
