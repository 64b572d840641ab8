//! Lavapipe 22 and SwiftShader run several items as the lanes of a vector, and repeat a loop until the last has left.
//! They keep each item's own value only in a phi. What else the loop defines is computed again for the items that are
//! gone, from loads that now give something else, and their optimisers let the code after the loop use that.

use index_vec::{IndexVec, index_vec};
use thrust_ir::{Body, Inst, LocalId, Op, Region, RegionId, TypeId, Types, Value};

use super::never;
use crate::emitter::is_pure;
use crate::known::plain_locals;

/// An exit at the very top, which is never taken, makes a phi of every variable that the loop changes.
pub(super) fn add_exits_at_top(types: &Types, body: &mut Body) {
    let (starts, mut loops) = (Starts::of(types, body), Vec::new());
    body.walk(Body::ROOT, &mut |value, inst| match inst.op {
        Op::Loop { body: region, .. } if !starts.with_exit(region) => loops.push((value, region, inst.span)),
        _ => {}
    });
    for (label, region, span) in loops {
        let rest = std::mem::take(&mut body.regions[region].insts);
        let condition = never(body, region, span);
        let mut add = |op| body.insts.push(Inst { op, ty: TypeId::VOID, span });
        let [then, otherwise] =
            [vec![add(Op::Break(label))], Vec::new()].map(|insts| body.regions.push(Region { insts, result: None }));
        let exit = add(Op::If { condition, then, otherwise });
        body.regions[region].insts.extend([exit].into_iter().chain(rest));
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
