//! Branches that all lanes take alike stay branches. The others change the mask of active lanes.

use thrust_ir::{BinaryOp, Op, RegionId, TypeId, Value};

use super::{Jump, Shape, Widener};

/// An arm of up to this many harmless instructions runs without asking whether any lane needs it.
const MAX_UNGUARDED_INSTRUCTIONS: usize = 40;

impl Widener<'_, '_> {
    /// Appends to the open region.
    pub(super) fn region(&mut self, region: RegionId) {
        let insts = &self.old.regions[region].insts;
        let Some((&last, leading)) = insts.split_last() else { return };
        let rest = leading.iter().any(|&value| self.facts.leaks(value)).then(|| self.editor.label());
        if rest.is_some() {
            self.editor.open();
        }
        for &value in leading {
            self.statement(value);
            if let Some(rest) = rest.filter(|_| self.facts.leaks(value)) {
                self.break_if_idle(rest);
            }
        }
        self.statement(last);
        rest.into_iter().for_each(|rest| self.editor.close_block(rest));
    }

    fn nested(&mut self, region: RegionId) -> RegionId {
        self.editor.open();
        self.region(region);
        self.editor.close()
    }

    fn break_if_idle(&mut self, label: Value) {
        let active = self.editor.get(self.active);
        let is_busy = self.editor.push(Op::Any(active), TypeId::BOOL);
        let is_idle = self.editor.not(is_busy);
        self.editor.break_if(is_idle, label);
    }

    fn statement(&mut self, value: Value) {
        self.editor.span = self.old[value].span;
        match self.old[value].op {
            Op::If { condition, then, otherwise } if self.facts.shapes[condition] == Shape::UNIFORM => {
                let (condition, then, otherwise) = (self.first(condition), self.nested(then), self.nested(otherwise));
                self.editor.effect(Op::If { condition, then, otherwise });
            }
            Op::If { condition, then, otherwise } => self.divergent_if(value, condition, [then, otherwise]),
            Op::Loop { .. } | Op::Block(_) => self.labelled(value),
            Op::Break(label) => self.jump(value, Jump { label, continues: false }),
            Op::Continue(label) => self.jump(value, Jump { label, continues: true }),
            _ => {
                let parts = self.instruction(value);
                self.values.extend(parts.map(|parts| (value, parts)));
            }
        }
    }

    /// The lanes that come to an instruction. Where that is all of them, no mask has to be kept across barriers.
    fn entering(&mut self, at: Value) -> Value {
        self.mask(at).unwrap_or_else(|| self.editor.number(1, self.mask_type))
    }

    fn divergent_if(&mut self, value: Value, condition: Value, arms: [RegionId; 2]) {
        let (entered, condition) = (self.entering(value), self.lanes(condition));
        let mut staying = self.editor.number(0, self.mask_type);
        for (arm, takes) in arms.into_iter().zip([condition, self.editor.not(condition)]) {
            self.editor.set(self.active, entered);
            // Unlike `and`, a selection ignores what idle lanes hold, which may be undefined.
            let mask = self.where_active(value, takes, |this, wide| this.editor.number(0, wide));
            self.editor.set(self.active, mask);
            if self.is_harmless(arm) {
                self.region(arm);
            } else {
                let (is_needed, then) = (self.editor.push(Op::Any(mask), TypeId::BOOL), self.nested(arm));
                self.editor.when(is_needed, then);
            }
            let left = self.editor.get(self.active);
            staying = self.editor.binary(BinaryOp::Or, staying, left);
        }
        self.editor.set(self.active, if self.facts.leaks(value) { staying } else { entered });
    }

    /// Whether a region is short, and does nothing when no lane is active.
    fn is_harmless(&self, region: RegionId) -> bool {
        let insts = &self.old.regions[region].insts;
        let mut work = insts.iter().filter(|&&value| !matches!(self.old[value].op, Op::Const(_) | Op::Local(_)));
        work.clone().count() <= MAX_UNGUARDED_INSTRUCTIONS
            && work.all(|&value| match self.old[value].op {
                Op::Load { address, .. } | Op::Store { address, .. } => self.variable_at(address).is_some(),
                Op::Binary(kind, ..) => !matches!(kind, BinaryOp::Divide | BinaryOp::Remainder),
                Op::Unary(..) | Op::Compare(..) | Op::Convert(_) | Op::Reinterpret(_) | Op::Select { .. } => true,
                Op::Break(_) | Op::Continue(_) => self.facts.divergent_jumps.contains(&value),
                _ => false,
            })
    }

    fn labelled(&mut self, value: Value) {
        let [leaving, continuing] = [false, true].map(|continues| Jump { label: value, continues });
        let (label, entered) =
            (self.editor.label(), self.facts.jumps_from.contains_key(&value).then(|| self.entering(value)));
        entered.into_iter().for_each(|entered| self.editor.set(self.active, entered));
        self.labels.insert(value, label);
        // If no lane goes further out, all that entered come out at the end, and nothing has to count them.
        if self.facts.parks(leaving) && self.facts.leaks(value) {
            self.start_parking(leaving);
        }
        let op = match self.old[value].op {
            Op::Loop { body, step } => {
                let may_empty = self.facts.parks(leaving) || self.facts.leaks(value);
                self.editor.open();
                if self.facts.parks(continuing) {
                    self.start_parking(continuing);
                }
                self.region(body);
                let body = self.editor.close();
                self.editor.open();
                self.unpark(continuing);
                if may_empty {
                    self.break_if_idle(label);
                }
                self.region(step);
                if self.old.regions[step].insts.iter().any(|&inst| self.facts.leaks(inst))
                    && !self.editor.is_terminated()
                {
                    self.break_if_idle(label);
                }
                Op::Loop { body, step: self.editor.close() }
            }
            Op::Block(inner) => Op::Block(self.nested(inner)),
            _ => unreachable!("only loops and blocks have labels"),
        };
        self.editor.place_label(label, op);
        if self.facts.leaks(value) {
            self.unpark(leaving);
        } else if let Some(entered) = entered {
            self.editor.set(self.active, entered);
        }
    }

    fn start_parking(&mut self, jump: Jump) {
        let none = self.editor.number(0, self.mask_type);
        self.parked.insert(jump, self.editor.variable_with(none));
    }

    fn merge_masks(&mut self, into: thrust_ir::LocalId, from: thrust_ir::LocalId) {
        let (old, added) = (self.editor.get(into), self.editor.get(from));
        let merged = self.editor.binary(BinaryOp::Or, old, added);
        self.editor.set(into, merged);
    }

    fn unpark(&mut self, jump: Jump) {
        if let Some(&parked) = self.parked.get(&jump) {
            self.merge_masks(self.active, parked);
        }
    }

    fn jump(&mut self, value: Value, jump: Jump) {
        if !self.facts.divergent_jumps.contains(&value) {
            let label = self.labels[&jump.label];
            return self.editor.effect(if jump.continues { Op::Continue(label) } else { Op::Break(label) });
        }
        if let Some(&parked) = self.parked.get(&jump) {
            self.merge_masks(parked, self.active);
        }
        let none = self.editor.number(0, self.mask_type);
        self.editor.set(self.active, none);
    }
}
