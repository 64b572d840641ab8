//! Scalars as `u32` words, the lowest first.

use thrust_ir::{BinaryOp, IntType, Native, TypeId, Value};

use crate::Emitter;

pub(super) fn unsigned(bits: u32) -> TypeId {
    TypeId::int(IntType { bits, signed: false })
}

pub(super) fn signed(bits: u32) -> TypeId {
    TypeId::int(IntType { bits, signed: true })
}

/// Of a number or a `bool` in memory.
pub(super) fn width(out: &Emitter<'_>, value: Value) -> u32 {
    out.types.layout(out.ty(value)).size as u32 * 8
}

/// A value below 32 bits is extended by its signedness.
pub(super) fn to_words(out: &mut Emitter<'_>, value: Value) -> Vec<Value> {
    match out.ty(value) {
        TypeId::F32 => vec![out.reinterpret(value, TypeId::U32)],
        TypeId::F64 => [Native::LowWord, Native::HighWord].map(|half| out.native(half, &[value], TypeId::U32)).into(),
        _ => {
            let shifts = (0..width(out, value)).step_by(32);
            let word = |shift: u32| {
                let shifted =
                    if shift == 0 { value } else { out.binary_with(BinaryOp::ShiftRight, value, shift.into()) };
                out.convert(shifted, TypeId::U32)
            };
            shifts.map(word).collect()
        }
    }
}

/// Words beyond the type's width are ignored.
pub(super) fn from_words(out: &mut Emitter<'_>, words: &[Value], ty: TypeId) -> Value {
    match ty {
        TypeId::F32 => out.reinterpret(words[0], ty),
        TypeId::F64 => out.native(Native::FromWords, words, ty),
        _ => {
            let shifts = (0..u128::from(out.types.layout(ty).size) * 8).step_by(32);
            shifts.zip(words).skip(1).fold(out.convert(words[0], ty), |lower, (shift, &word)| {
                let word = out.convert(word, ty);
                let shifted = out.binary_with(BinaryOp::ShiftLeft, word, shift);
                out.or(lower, shifted)
            })
        }
    }
}
