//! Copies and fills of memory, as loads and stores of scalars and vectors.

use thrust_ir::{Access, BinaryOp, Body, CompareOp, Op, Type, TypeId, Types, Value};

use crate::{Emitter, Step, rewrite};

/// A longer array is gone through by a loop.
const MAX_UNROLLED_BYTES: u64 = 256;

pub(super) fn expand(types: &mut Types, body: &Body) -> Body {
    rewrite(types, body, |rewriter, value| {
        let (op, out) = (rewriter.translated(value), &mut rewriter.out);
        match op {
            Op::Copy { to, from, volatile } => copy(out, to, from, Access { volatile, ordering: None }),
            Op::CopyBytes { to, from, size, may_overlap } => copy_bytes(out, to, from, size, may_overlap),
            Op::FillBytes { to, byte, size } => fill_bytes(out, to, byte, size),
            _ => return Step::Keep,
        }
        Step::Done
    })
}

type Visit<'a> = &'a dyn Fn(&mut Emitter<'_>, Value, Value);

/// Visits the same scalar or vector of two values of one type.
fn for_each_leaf(out: &mut Emitter<'_>, first: Value, second: Value, visit: Visit<'_>) {
    let ty = out.pointee(first);
    let visit_element = |out: &mut Emitter<'_>, index| {
        let (first, second) = (out.element(first, index), out.element(second, index));
        for_each_leaf(out, first, second, visit);
    };
    match out.types[ty] {
        _ if out.types.layout(ty).size == 0 => {}
        Type::Array { count, .. } if out.types.layout(ty).size > MAX_UNROLLED_BYTES => {
            let (start, end, step) = (out.word(0), out.word(count), out.word(1));
            out.count(start, end, step, visit_element);
        }
        Type::Array { count, .. } => (0..count).for_each(|index| {
            let index = out.word(index);
            visit_element(out, index);
        }),
        Type::Struct(_) => {
            for index in 0..out.types.structure(ty).map_or(0, |structure| structure.fields.len() as u32) {
                let (first, second) = (out.field(first, index), out.field(second, index));
                for_each_leaf(out, first, second, visit);
            }
        }
        _ => visit(out, first, second),
    }
}

fn copy(out: &mut Emitter<'_>, to: Value, from: Value, access: Access) {
    for_each_leaf(out, to, from, &|out, to, from| {
        let value = out.push(Op::Load { address: from, access }, out.pointee(from));
        out.effect(Op::Store { address: to, value, access });
    });
}

/// The address as it was before any cast, if `size` is that of what it pointed at.
fn whole(out: &Emitter<'_>, address: Value, size: Value) -> Option<Value> {
    let typed = if let Op::Reinterpret(typed) = *out.op(address) { typed } else { address };
    let ty = out.types.pointee(out.ty(typed)).filter(|&ty| ty != TypeId::VOID)?;
    (out.bits(size)? == out.types.layout(ty).size.into()).then_some(typed)
}

fn for_each_byte(out: &mut Emitter<'_>, size: Value, visit: impl FnOnce(&mut Emitter<'_>, Value)) {
    let (start, end, step) = (out.word(0), out.convert(size, TypeId::U32), out.word(1));
    out.count(start, end, step, visit);
}

fn byte_at(out: &mut Emitter<'_>, start: Value, index: Value) -> Value {
    let pointer = out.types.pointer(TypeId::U8);
    let bytes = out.reinterpret(start, pointer);
    out.offset(bytes, index)
}

fn copy_bytes(out: &mut Emitter<'_>, to: Value, from: Value, size: Value, may_overlap: bool) {
    if let (Some(to), Some(from), false) = (whole(out, to, size), whole(out, from, size), may_overlap)
        && out.ty(to) == out.ty(from)
    {
        return copy(out, to, from, Access::PLAIN);
    }
    let backwards = if may_overlap { out.compare(CompareOp::Greater, to, from) } else { out.constant(0, TypeId::BOOL) };
    let count = out.convert(size, TypeId::U32);
    let last = out.binary_with(BinaryOp::Subtract, count, 1);
    for_each_byte(out, size, |out, index| {
        let mirrored = out.sub(last, index);
        let index = out.select(backwards, mirrored, index);
        let (to, from) = (byte_at(out, to, index), byte_at(out, from, index));
        out.copy(to, from);
    });
}

fn fill_bytes(out: &mut Emitter<'_>, to: Value, byte: Value, size: Value) {
    match whole(out, to, size).filter(|_| out.bits(byte) == Some(0)) {
        Some(to) => for_each_leaf(out, to, to, &|out, to, _| {
            let ty = out.pointee(to);
            let zero = out.constant(0, out.types.lane(ty));
            let zero = if out.ty(zero) == ty { zero } else { out.push(Op::Splat(zero), ty) };
            out.store(to, zero);
        }),
        None => for_each_byte(out, size, |out, index| {
            let to = byte_at(out, to, index);
            out.store(to, byte);
        }),
    }
}
