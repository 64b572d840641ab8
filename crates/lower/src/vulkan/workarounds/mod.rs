//! Ways around the faults of drivers that users have. None changes what a kernel means.

mod counters;
mod loop_values;

use thrust_diagnostics::Span;
use thrust_ir::{
    BinaryOp, Bits, Body, Collective, CompareOp, Coordinate, GpuOp, Inst, Native, Op, RegionId, TypeId, Types, Value,
};

use super::Abilities;
use crate::{Rewriter, Step, rewrite};

const LAVAPIPE_LANES: u32 = 8;

/// `width` is the workgroup's size on axis 0. Nothing may simplify the result, which would undo this.
pub(super) fn apply(types: &mut Types, body: &Body, width: u32, abilities: Abilities) -> Body {
    let mut body = extend_by_shifts(types, body);
    counters::hide_stepped_tests(&mut body);
    loop_values::add_exits_at_top(types, &mut body);
    dismiss_spare_lanes(types, body, width, abilities)
}

/// Mesa 22 narrows an ordered comparison of a constant with an `s32` that was extended to 64 bits, and takes the least
/// `s32` to be +2³¹ as it does so. It does not recognise an extension that is written as two shifts.
fn extend_by_shifts(types: &mut Types, body: &Body) -> Body {
    rewrite(types, body, |rewriter, value| match body[value] {
        Inst { op: Op::Convert(operand), ty: ty @ (TypeId::S64 | TypeId::U64), .. }
            if body[operand].ty == TypeId::S32 =>
        {
            let (operand, out) = (rewriter.get(operand), &mut rewriter.out);
            let word = out.convert(operand, TypeId::U32);
            let wide = out.convert(word, TypeId::S64);
            let raised = out.binary_with(BinaryOp::ShiftLeft, wide, 32);
            let extended = out.binary_with(BinaryOp::ShiftRight, raised, 32);
            Step::Replace(out.convert(extended, ty))
        }
        _ => Step::Keep,
    })
}

/// Lavapipe 22 fills a workgroup's last vector with lanes that are no items, and that read zeros. It repeats a loop for
/// them too, so one that only real data ends uses up the rounds that it allows, and each later loop is cut short.
fn dismiss_spare_lanes(types: &mut Types, body: Body, width: u32, abilities: Abilities) -> Body {
    let mut has_loop = false;
    body.walk(Body::ROOT, &mut |_, inst| has_loop |= matches!(inst.op, Op::Loop { .. }));
    if !has_loop || width.is_multiple_of(LAVAPIPE_LANES) || width == 1 && !abilities.subgroups {
        return body;
    }
    let mut rewriter = Rewriter::new(types, &body);
    let out = &mut rewriter.out;
    let (lane, last) = if width > 1 {
        (out.push(Op::Gpu(GpuOp::Coordinate(Coordinate::LocalId, 0)), TypeId::U32), out.word(width - 1))
    } else {
        // The driver takes the local id to be 0 in every lane.
        let nothing = out.word(0);
        let lane = out.native(Native::SubgroupLane, &[nothing], TypeId::U32);
        (lane, out.native(Native::Subgroup(Collective::Max), &[lane], TypeId::U32))
    };
    let is_spare = out.less(last, lane);
    out.when(is_spare, |out| out.effect(Op::Return(None)));
    rewriter.copy_region(Body::ROOT, &mut |_, _| Step::Keep);
    rewriter.out.finish()
}

/// Appends to a region a `false` that no driver can know of: that the dispatch has no workgroups.
///
/// After one such test Mesa knows the outcome of any equal one, so each multiplies by an odd number of its own.
fn never(body: &mut Body, region: RegionId, span: Span) -> Value {
    let odd = Bits::new(2 * body.insts.len() as u128 + 1);
    let mut add = |op, ty| {
        let value = body.insts.push(Inst { op, ty, span });
        body.regions[region].insts.push(value);
        value
    };
    let groups = add(Op::Gpu(GpuOp::Coordinate(Coordinate::GroupCount, 0)), TypeId::U32);
    let [odd, zero] = [odd, Bits::new(0)].map(|bits| add(Op::Const(bits), TypeId::U32));
    let multiple = add(Op::Binary(BinaryOp::Multiply, groups, odd), TypeId::U32);
    add(Op::Compare(CompareOp::Equal, multiple, zero), TypeId::BOOL)
}
