//! A place in a variable, as a sum that is kept apart so that indices can be read off it.

use thrust_ir::{BinaryOp, Op, TypeId, Value};

use super::targets::align_of;
use crate::Emitter;

/// How deep a 64-bit index is searched for arithmetic that 32 bits can do.
const MAX_NARROWING_DEPTH: u32 = 8;

/// The byte offset is `constant + Σ index × stride`. No variable reaches 4 GiB, so all of it wraps in 32 bits.
#[derive(Clone, Debug)]
pub(super) struct Address {
    /// A `u32` that tells variables apart when pointers are compared. 0 is null.
    tag: Value,
    pub constant: u32,
    pub terms: Vec<(Value, u32)>,
}

impl Address {
    pub fn start(out: &mut Emitter<'_>, tag: u32) -> Address {
        Address { tag: out.word(tag), constant: 0, terms: Vec::new() }
    }

    pub fn plus(&self, bytes: u32) -> Address {
        Address { constant: self.constant.wrapping_add(bytes), ..self.clone() }
    }

    pub fn indexed(&self, out: &mut Emitter<'_>, index: Value, stride: u32) -> Address {
        let index = low_word(out, index, MAX_NARROWING_DEPTH);
        let mut address = self.plus(stride.wrapping_mul(out.bits(index).unwrap_or(0) as u32));
        address.terms.extend((out.bits(index).is_none() && stride > 0).then_some((index, stride)));
        address
    }

    pub fn align(&self) -> u32 {
        self.terms.iter().fold(align_of(self.constant), |align, &(_, stride)| align.min(align_of(stride)))
    }

    /// The offset in units of a power of two, rounded down.
    pub fn in_units(&self, out: &mut Emitter<'_>, unit: u32) -> Value {
        let exact = self.terms.iter().fold(unit, |exact, &(_, stride)| exact.min(align_of(stride)));
        let sum = self.sum(out, exact);
        out.binary_with(BinaryOp::ShiftRight, sum, (unit / exact).ilog2().into())
    }

    /// Takes out the index of an array whose elements have that size, and leaves the offset within the element.
    pub fn take_index(&mut self, out: &mut Emitter<'_>, size: u32) -> Value {
        let (whole, inner) = self.terms.iter().partition(|&&(_, stride)| stride.is_multiple_of(size));
        let outer = Address { terms: whole, ..*self };
        (self.terms, self.constant) = (inner, outer.signed_constant().rem_euclid(size.into()) as u32);
        outer.sum(out, size)
    }

    /// With an index beside it, the constant may be a step back.
    fn signed_constant(&self) -> i64 {
        if self.terms.is_empty() { self.constant.into() } else { (self.constant as i32).into() }
    }

    /// `unit` divides each stride.
    fn sum(&self, out: &mut Emitter<'_>, unit: u32) -> Value {
        let sum = self.terms.iter().fold(out.word(0), |sum, &(index, stride)| {
            let term = out.binary_with(BinaryOp::Multiply, index, (stride / unit).into());
            out.add(sum, term)
        });
        out.binary_with(BinaryOp::Add, sum, self.signed_constant().div_euclid(unit.into()) as u128)
    }

    /// A pointer as it lies in memory, or as a number: the offset, then the tag.
    pub fn words(&self, out: &mut Emitter<'_>) -> [Value; 2] {
        [self.sum(out, 1), self.tag]
    }

    pub fn from_words(out: &mut Emitter<'_>, [offset, tag]: [Value; 2], align: u32) -> Address {
        let index = out.binary_with(BinaryOp::ShiftRight, offset, align.ilog2().into());
        Address { tag, constant: 0, terms: Vec::new() }.indexed(out, index, align)
    }

    /// Where the words of a pointer that is stored here lie.
    pub fn word_places(&self) -> [Address; 2] {
        [self.clone(), self.plus(4)]
    }
}

/// The low 32 bits of an integer, computed in 32 bits where they depend on no others.
fn low_word(out: &mut Emitter<'_>, value: Value, depth: u32) -> Value {
    use BinaryOp::{Add, And, Multiply, Or, ShiftLeft, Subtract, Xor};
    let is_wide = |out: &Emitter<'_>, value| out.types.int(out.ty(value)).is_some_and(|int| int.bits > 32);
    let low = |out: &mut Emitter<'_>, operand| low_word(out, operand, depth - 1);
    match *out.op(value) {
        _ if depth == 0 || !is_wide(out, value) => out.convert(value, TypeId::U32),
        Op::Binary(op, left, right)
            if matches!(op, Add | Subtract | Multiply | And | Or | Xor)
                || (op == ShiftLeft && out.bits(right).is_some_and(|amount| amount < 32)) =>
        {
            let (left, right) = (low(out, left), low(out, right));
            out.binary(op, left, right)
        }
        Op::Unary(op, operand) => {
            let operand = low(out, operand);
            out.push(Op::Unary(op, operand), TypeId::U32)
        }
        Op::Select { condition, if_true, if_false } => {
            let (if_true, if_false) = (low(out, if_true), low(out, if_false));
            out.select(condition, if_true, if_false)
        }
        Op::Convert(operand) | Op::Reinterpret(operand) if out.types.float(out.ty(operand)).is_none() => {
            low(out, operand)
        }
        _ => out.convert(value, TypeId::U32),
    }
}
