//! Where a body's locals are live.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use thrust_ir::{Body, Op, RegionId, Value};

use crate::addresses::local_of;

/// Which locals hold a value that may still be read. For one that escapes, this means nothing.
#[derive(Default)]
pub struct Liveness {
    /// At the start of each region.
    pub before: FxHashMap<RegionId, FixedBitSet>,
    /// After each `If`, `Loop` and `Block`.
    pub after: FxHashMap<Value, FixedBitSet>,
    has_grown: bool,
}

impl Liveness {
    /// A region may have a label, which a `Break` in any of them may name to go to its start.
    pub fn of(body: &Body, entries: &[(Option<Value>, RegionId)]) -> Liveness {
        let nothing = FixedBitSet::with_capacity(body.locals.len());
        let mut liveness = Liveness { has_grown: true, ..Liveness::default() };
        while std::mem::take(&mut liveness.has_grown) {
            for &(label, region) in entries.iter().rev() {
                let live = liveness.region(body, region, nothing.clone());
                liveness.after.extend(label.map(|label| (label, live)));
            }
        }
        liveness
    }

    fn region(&mut self, body: &Body, region: RegionId, mut live: FixedBitSet) -> FixedBitSet {
        let known =
            |set: Option<&FixedBitSet>| set.cloned().unwrap_or_else(|| FixedBitSet::with_capacity(body.locals.len()));
        for &value in body.regions[region].insts.iter().rev() {
            if body[value].op.regions().next().is_some() {
                self.after.insert(value, live.clone());
            }
            match body[value].op {
                Op::Load { address, .. } => {
                    local_of(body, address).into_iter().for_each(|local| live.insert(local.index()))
                }
                Op::Store { address, .. } => {
                    if let Op::Local(local) = body[address].op {
                        live.remove(local.index());
                    }
                }
                Op::If { then, otherwise, .. } => {
                    let other = self.region(body, otherwise, live.clone());
                    live = self.region(body, then, live);
                    live.union_with(&other);
                }
                Op::Loop { body: round, step } => {
                    let before_step = self.region(body, step, known(self.before.get(&round)));
                    live = self.region(body, round, before_step);
                }
                Op::Block(inner) => live = self.region(body, inner, live),
                Op::Break(label) => live = known(self.after.get(&label)),
                Op::Continue(label) => {
                    live = known(body[label].op.regions().last().and_then(|step| self.before.get(&step)))
                }
                Op::Return(_) | Op::Unreachable => live.clear(),
                _ => {}
            }
        }
        self.has_grown |= self.before.insert(region, live.clone()).as_ref() != Some(&live);
        live
    }
}
