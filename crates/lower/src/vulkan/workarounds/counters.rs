//! Mesa 22 counts a loop's rounds in order to unroll it. Where an exit tests the counter after its step, as in
//! `i++; if i == 0 { break; }`, it takes the first round to test the counter's starting value.

use rustc_hash::FxHashSet;
use thrust_ir::{BinaryOp, Body, GpuOp, Inst, LocalId, Op, RegionId, TypeId, Value};

use super::never;
use crate::addresses::local_of;

/// Gives each such test a second part that changes nothing, and that no driver can count with.
pub(super) fn hide_stepped_tests(body: &mut Body) {
    let mut tests = FxHashSet::default();
    body.walk(Body::ROOT, &mut |_, inst| {
        if let Op::Loop { body: round, step } = inst.op {
            Round::search(body, [round, step], &mut tests);
        }
    });
    for region in body.regions.indices() {
        for value in std::mem::take(&mut body.regions[region].insts) {
            if let Inst { op: Op::If { condition, then, otherwise }, span, .. } = body[value]
                && tests.contains(&value)
            {
                let (op, ty) = (Op::Binary(BinaryOp::Xor, condition, never(body, region, span)), TypeId::BOOL);
                let condition = body.insts.push(Inst { op, ty, span });
                body.regions[region].insts.push(condition);
                body.insts[value].op = Op::If { condition, then, otherwise };
            }
            body.regions[region].insts.push(value);
        }
    }
}

/// One round of a loop, as far as it has been read.
struct Round<'a> {
    body: &'a Body,
    /// The `If`s that jump on a stepped value.
    tests: &'a mut FxHashSet<Value>,
    changed_locals: FxHashSet<LocalId>,
    inner_loops: FxHashSet<Value>,
    /// What may differ between rounds.
    varying: FxHashSet<Value>,
    /// What follows from the sum of something that varies and something that does not.
    stepped: FxHashSet<Value>,
    stepped_locals: FxHashSet<LocalId>,
}

impl Round<'_> {
    fn search(body: &Body, regions: [RegionId; 2], tests: &mut FxHashSet<Value>) {
        let (changed_locals, inner_loops, varying, stepped, stepped_locals) = Default::default();
        let mut round = Round { body, tests, changed_locals, inner_loops, varying, stepped, stepped_locals };
        for region in regions {
            body.walk(region, &mut |value, inst| match inst.op {
                Op::Store { address, .. } => round.changed_locals.extend(local_of(body, address)),
                Op::Loop { .. } => _ = round.inner_loops.insert(value),
                _ => {}
            });
        }
        regions.into_iter().for_each(|region| _ = round.region(region, false));
    }

    /// Says whether the region holds a jump, other than one of an inner loop's own.
    fn region(&mut self, region: RegionId, is_under_stepped_test: bool) -> bool {
        let (body, mut jumps) = (self.body, false);
        for &value in &body.regions[region].insts {
            let op = &body[value].op;
            let is_test = matches!(op, Op::If { condition, .. } if self.stepped.contains(condition));
            for nested in op.regions() {
                if self.region(nested, is_under_stepped_test || is_test) {
                    jumps = true;
                    self.tests.extend(is_test.then_some(value));
                }
            }
            match *op {
                Op::Break(label) | Op::Continue(label) => jumps |= !self.inner_loops.contains(&label),
                Op::Return(_) => jumps = true,
                Op::Store { address, value, .. } if is_under_stepped_test || self.stepped.contains(&value) => {
                    self.stepped_locals.extend(local_of(body, address));
                }
                _ => self.classify(value),
            }
        }
        jumps
    }

    fn classify(&mut self, value: Value) {
        let (op, mut varies, mut is_stepped) = (&self.body[value].op, false, false);
        op.for_each_operand(|operand| {
            varies |= self.varying.contains(&operand);
            is_stepped |= self.stepped.contains(&operand);
        });
        match *op {
            Op::Load { address, .. } => {
                let local = local_of(self.body, address);
                varies |= local.is_some_and(|local| self.changed_locals.contains(&local));
                is_stepped = local.is_some_and(|local| self.stepped_locals.contains(&local));
            }
            Op::Binary(BinaryOp::Add | BinaryOp::Subtract, left, right)
            | Op::Gpu(GpuOp::Fast(BinaryOp::Add | BinaryOp::Subtract, left, right)) => {
                is_stepped |= self.varying.contains(&left) != self.varying.contains(&right);
            }
            _ => {}
        }
        self.varying.extend(varies.then_some(value));
        self.stepped.extend(is_stepped.then_some(value));
    }
}
