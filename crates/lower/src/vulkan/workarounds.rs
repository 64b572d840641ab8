//! Ways around the faults of drivers that users have. None changes what a kernel means.

use index_vec::{IndexVec, index_vec};
use thrust_ir::{
    BinaryOp, Bits, Body, Collective, CompareOp, Coordinate, GpuOp, Inst, LocalId, Native, Op, Region, RegionId,
    TypeId, Types, Value,
};

use super::Abilities;
use crate::emitter::is_pure;
use crate::known::plain_locals;
use crate::{Rewriter, Step, rewrite};

const LAVAPIPE_LANES: u32 = 8;

/// `width` is the workgroup's size on axis 0. Nothing may simplify the result, which would undo this.
pub(super) fn apply(types: &mut Types, body: &Body, width: u32, abilities: Abilities) -> Body {
    let mut body = extend_by_shifts(types, body);
    add_exits_at_top(types, &mut body);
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

/// Lavapipe 22 and SwiftShader run several items as the lanes of a vector, and repeat a loop until the last has left.
/// They keep each item's own value only in a phi. What else the loop defines is computed again for the items that are
/// gone, from loads that now give something else, and their optimisers let the code after the loop use that.
///
/// An exit at the very top, which is never taken, makes a phi of every variable that the loop changes.
fn add_exits_at_top(types: &Types, body: &mut Body) {
    let (starts, mut loops) = (Starts::of(types, body), Vec::new());
    body.walk(Body::ROOT, &mut |value, inst| match inst.op {
        Op::Loop { body: region, .. } if !starts.with_exit(region) => loops.push((value, region, inst.span)),
        _ => {}
    });
    for (label, region, span) in loops {
        let mut add = |op, ty| body.insts.push(Inst { op, ty, span });
        let groups = add(Op::Gpu(GpuOp::Coordinate(Coordinate::GroupCount, 0)), TypeId::U32);
        let zero = add(Op::Const(Bits::new(0)), TypeId::U32);
        let never = add(Op::Compare(CompareOp::Equal, groups, zero), TypeId::BOOL);
        let [then, otherwise] = [vec![add(Op::Break(label), TypeId::VOID)], Vec::new()]
            .map(|insts| body.regions.push(Region { insts, result: None }));
        let exit = add(Op::If { condition: never, then, otherwise }, TypeId::VOID);
        body.regions[region].insts.splice(0..0, [groups, zero, never, exit]);
    }
}

/// Tells how the bodies of loops start.
struct Starts<'a> {
    body: &'a Body,
    plain: IndexVec<LocalId, bool>,
    loads: IndexVec<LocalId, u32>,
}

impl<'a> Starts<'a> {
    fn of(types: &Types, body: &'a Body) -> Starts<'a> {
        let mut loads = index_vec![0; body.locals.len()];
        body.walk(Body::ROOT, &mut |_, inst| {
            if let Op::Load { address, .. } = inst.op
                && let Op::Local(local) = body[address].op
            {
                loads[local] += 1;
            }
        });
        Starts { body, plain: plain_locals(types, body), loads }
    }

    /// Whether a test of plain variables leaves the loop before anything else happens, as in most loops.
    fn with_exit(&self, region: RegionId) -> bool {
        let only_breaks = |arm| matches!(self.insts(arm), &[only] if matches!(self.body[only].op, Op::Break(_)));
        let first = self.after_computing(self.insts(region)).first().map(|&first| &self.body[first].op);
        first.is_some_and(|op| matches!(op, Op::If { .. }) && op.regions().any(only_breaks))
    }

    fn insts(&self, region: RegionId) -> &'a [Value] {
        &self.body.regions[region].insts
    }

    /// Skips what only computes a value from plain variables.
    fn after_computing(&self, mut insts: &'a [Value]) -> &'a [Value] {
        while let [first, rest @ ..] = insts
            && (is_pure(&self.body[*first].op)
                || self.loaded_variable(*first).is_some()
                || rest.first().is_some_and(|&next| self.is_choice(*first, next)))
        {
            insts = rest;
        }
        insts
    }

    fn loaded_variable(&self, value: Value) -> Option<LocalId> {
        let Op::Load { address, .. } = self.body[value].op else { return None };
        let Op::Local(local) = self.body[address].op else { return None };
        self.plain[local].then_some(local)
    }

    /// Whether these are what `&&` and `||` become: each arm sets a variable that only the next instruction reads.
    fn is_choice(&self, branch: Value, next: Value) -> bool {
        let Some(local) = self.loaded_variable(next).filter(|&local| self.loads[local] == 1) else { return false };
        let only_sets = |arm| match *self.after_computing(self.insts(arm)) {
            [last] => {
                matches!(self.body[last].op, Op::Store { address, .. } if self.body[address].op == Op::Local(local))
            }
            _ => false,
        };
        matches!(self.body[branch].op, Op::If { then, otherwise, .. } if only_sets(then) && only_sets(otherwise))
    }
}
