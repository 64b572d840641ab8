//! What LLVM's NVPTX lacks or only approximates: floats to and from 128 bits, and the remainder of floats.

use thrust_ir::{BinaryOp, Body, GpuOp, Native, Op, Type, TypeId, Types, Value};

use crate::editor::Editor;
use crate::vulkan::{Abilities, written_out};
use crate::{Emitter, Step, rewrite};

/// Writes those as Vulkan's lowering does, which leaves [`Native`] instructions for [`native`].
pub fn expand(types: &mut Types, body: Body) -> Body {
    let is_missing = |types: &Types, value: Value| {
        let lane = |value: Value| types.lane(body[value].ty);
        let (is_float, is_wide) =
            (|value| types.float(lane(value)).is_some(), |value| types.layout(lane(value)).size > 8);
        match body[value].op {
            Op::Binary(BinaryOp::Remainder, ..) => is_float(value),
            Op::Convert(from) => is_float(value) && is_wide(from) || is_wide(value) && is_float(from),
            _ => false,
        }
    };
    if !body.insts.indices().any(|value| is_missing(types, value)) {
        return body;
    }
    rewrite(types, &body, |rewriter, value| match is_missing(rewriter.out.types, value) {
        true => {
            let op = rewriter.translated(value);
            Step::Replace(by_lanes(&mut rewriter.out, op, body[value].ty))
        }
        false => Step::Keep,
    })
}

fn by_lanes(out: &mut Emitter<'_>, op: Op, ty: TypeId) -> Value {
    let Type::Vector { lane, count } = out.types[ty] else {
        let abilities = Abilities { int8: true, int16: true, int64: true, float64: true, ..Abilities::default() };
        return written_out(out, abilities, &op, ty).expect("Vulkan lacks these too");
    };
    let lanes = (0..count).map(|index| {
        let (mut scalar, index) = (op.clone(), out.constant(index.into(), out.types.size_type(false)));
        scalar.for_each_operand_mut(|operand| {
            *operand = out.push(Op::Lane { vector: *operand, index }, out.types.lane(out.ty(*operand)));
        });
        by_lanes(out, scalar, lane)
    });
    let lanes = lanes.collect();
    out.push(Op::Vector(lanes), ty)
}

pub fn native(editor: &mut Editor, op: GpuOp, ty: TypeId) -> Value {
    match op {
        GpuOp::Native(Native::Abs, [float, ..]) => {
            editor.call(&format!("llvm.fabs.{}", editor.suffix(ty)), &[float], ty)
        }
        GpuOp::Native(Native::HighestBit, [word, ..]) => {
            let (zero_is_poison, top) = (editor.number(0, TypeId::BOOL), editor.number(31, ty));
            let zeros = editor.call("llvm.ctlz.i32", &[word, zero_is_poison], ty);
            editor.binary(BinaryOp::Subtract, top, zeros)
        }
        GpuOp::Native(Native::FromWords, [low, high, _]) => {
            let [low, high] = [low, high].map(|word| editor.convert(word, TypeId::U64));
            let high = editor.with_number(BinaryOp::ShiftLeft, high, 32);
            let bits = editor.binary(BinaryOp::Or, high, low);
            editor.reinterpret(bits, ty)
        }
        GpuOp::Native(half @ (Native::LowWord | Native::HighWord), [float, ..]) => {
            let bits = editor.reinterpret(float, TypeId::U64);
            let word = editor.with_number(BinaryOp::ShiftRight, bits, if half == Native::HighWord { 32 } else { 0 });
            editor.convert(word, ty)
        }
        _ => unreachable!("`expand` makes no {op:?}"),
    }
}
