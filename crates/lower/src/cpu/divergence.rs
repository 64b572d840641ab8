//! Where the lanes of a vector part ways, and the [`Shape`] of every value.
//!
//! A lane is *parked* while others run code that it does not: the other arm of an `If`, or the rest of a loop that it
//! has left. A store needs a mask only if a parked lane will read the local, so the counter of a loop inside a
//! divergent `If` stays one scalar.

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};
use thrust_ir::{Access, Body, Collective, GpuOp, IndexVec, LocalId, Op, RegionId, Types, Value};

use super::Context;
use super::liveness::Liveness;
use super::shape::{Doubt, Rules, Shape};
use super::usage::{Locals, Usage};
use crate::addresses::local_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Jump {
    pub label: Value,
    pub continues: bool,
}

pub struct Divergence {
    pub shapes: IndexVec<Value, Shape>,
    pub doubts: FxHashMap<Value, Doubt>,
    /// For locals that are only loaded and stored whole, and those of the [`Context`].
    pub variables: IndexVec<LocalId, Option<Shape>>,
    /// Private structs and arrays that every lane indexes alike, so that each of their scalars can be a vector.
    pub interleaved: FixedBitSet,
    /// The instructions that may run while some lane is parked.
    pub masked: FxHashSet<Value>,
    /// The stores to variables that must leave parked lanes alone.
    pub blended: FxHashSet<Value>,
    /// The jumps that only some lanes may take.
    pub divergent_jumps: FxHashSet<Value>,
    /// For an `If`, `Loop` or `Block`: the divergent jumps in it, to itself or further out.
    pub jumps_from: FxHashMap<Value, Vec<Jump>>,
}

impl Divergence {
    pub fn of(types: &Types, body: &Body, context: &Context, item: RegionId) -> Divergence {
        let usage = Locals::of(body, [item]).usage;
        let mut result = Divergence {
            shapes: body.insts.iter().map(|_| Shape::UNIFORM).collect(),
            doubts: FxHashMap::default(),
            variables: body.locals.indices().map(|local| context.holds(local).then_some(Shape::UNIFORM)).collect(),
            interleaved: FixedBitSet::with_capacity(body.locals.len()),
            masked: FxHashSet::default(),
            blended: FxHashSet::default(),
            divergent_jumps: FxHashSet::default(),
            jumps_from: FxHashMap::default(),
        };
        result.variables[context.local_id[context.axis]] = Some(Shape::Linear(1));
        for (local, usage) in usage.iter_enumerated().filter(|&(local, _)| !context.holds(local)) {
            result.interleaved.set(local.index(), *usage == Usage::Parts);
        }
        let rules = Rules { types, body, lanes: context.lanes };
        let liveness = Liveness::of(body, &[(None, item)]);
        let mut search = Search { rules, context, usage, liveness, result, open: Vec::new(), has_changed: true };
        while std::mem::take(&mut search.has_changed) {
            search.region(item);
        }
        search.result
    }

    /// Whether lanes may be parked beyond the end of this instruction.
    pub fn leaks(&self, value: Value) -> bool {
        self.divergent_jumps.contains(&value)
            || self.jumps_from.get(&value).is_some_and(|jumps| jumps.iter().any(|jump| jump.label != value))
    }

    pub fn parks(&self, jump: Jump) -> bool {
        self.jumps_from.get(&jump.label).is_some_and(|jumps| jumps.contains(&jump))
    }
}

/// An `If`, `Loop` or `Block` that the search is in, and the lanes that wait for it.
struct Open {
    value: Value,
    /// For the start of this region: an `If`'s other arm, or a loop's step.
    waits_for: Option<RegionId>,
    /// For its end.
    waits_after: bool,
}

impl Open {
    fn parks_lanes(&self) -> bool {
        self.waits_for.is_some() || self.waits_after
    }
}

struct Search<'a> {
    rules: Rules<'a>,
    context: &'a Context,
    usage: IndexVec<LocalId, Usage>,
    liveness: Liveness,
    result: Divergence,
    open: Vec<Open>,
    has_changed: bool,
}

impl Search<'_> {
    fn region(&mut self, region: RegionId) {
        let body = self.rules.body;
        for &value in &body.regions[region].insts {
            if self.open.iter().any(Open::parks_lanes) {
                self.result.masked.insert(value);
            }
            match body[value].op {
                Op::If { .. } | Op::Loop { .. } | Op::Block(_) => self.construct(value),
                Op::Break(label) => self.jump(value, Jump { label, continues: false }),
                Op::Continue(label) => self.jump(value, Jump { label, continues: true }),
                _ => self.result.shapes[value] = self.shape(value),
            }
        }
    }

    fn construct(&mut self, value: Value) {
        let depth = self.open.len();
        self.open.push(Open { value, waits_for: None, waits_after: false });
        match self.rules.body[value].op {
            Op::If { condition, then, otherwise } => {
                let diverges = self.result.shapes[condition] != Shape::UNIFORM;
                self.open[depth].waits_for = diverges.then_some(otherwise);
                self.region(then);
                self.open[depth] = Open { value, waits_for: None, waits_after: diverges };
                self.region(otherwise);
            }
            Op::Loop { body, step } => {
                // Lanes that left in an earlier round are parked from the top.
                for jump in self.result.jumps_from.get(&value).cloned().unwrap_or_default() {
                    if jump != (Jump { label: value, continues: true }) {
                        self.park(jump);
                    }
                }
                self.region(body);
                self.open[depth].waits_for = None;
                self.region(step);
            }
            ref block => block.regions().for_each(|inner| self.region(inner)),
        }
        self.open.pop();
    }

    fn depth_of(&self, label: Value) -> usize {
        self.open.iter().rposition(|open| open.value == label).expect("a jump's target encloses it")
    }

    fn park(&mut self, jump: Jump) {
        let depth = self.depth_of(jump.label);
        if jump.continues {
            self.open[depth].waits_for = self.rules.body[jump.label].op.regions().last();
        } else {
            self.open[depth].waits_after = true;
        }
    }

    fn jump(&mut self, value: Value, jump: Jump) {
        let depth = self.depth_of(jump.label);
        let strands_step = !jump.continues && self.open[depth].waits_for.is_some();
        if !strands_step && !self.open[depth + 1..].iter().any(Open::parks_lanes) {
            return;
        }
        self.park(jump);
        if self.result.divergent_jumps.insert(value) {
            self.has_changed = true;
            for open in &self.open[depth..] {
                let jumps = self.result.jumps_from.entry(open.value).or_default();
                jumps.extend((!jumps.contains(&jump)).then_some(jump));
            }
        }
    }

    fn is_needed_by_parked_lanes(&self, local: LocalId) -> bool {
        self.open.iter().any(|open| {
            open.waits_for.is_some_and(|region| self.liveness.before[&region].contains(local.index()))
                || open.waits_after && self.liveness.after[&open.value].contains(local.index())
        })
    }

    fn variable(&self, address: Value) -> Option<LocalId> {
        let Op::Local(local) = self.rules.body[address].op else { return None };
        (self.usage[local] == Usage::Whole).then_some(local)
    }

    fn widen(&mut self, local: LocalId, shape: Shape) -> Shape {
        let old = self.result.variables[local];
        let new = old.map_or(shape, |old| old.join(shape));
        self.has_changed |= old != Some(new);
        *self.result.variables[local].insert(new)
    }

    fn shape(&mut self, value: Value) -> Shape {
        let (Rules { types, body, .. }, shapes) = (&self.rules, &self.result.shapes);
        let inst = &body[value];
        let mut is_uniform = true;
        inst.op.for_each_operand(|operand| is_uniform &= shapes[operand] == Shape::UNIFORM);
        match inst.op {
            Op::Local(local) if self.context.holds(local) => Shape::UNIFORM,
            // Lanes have their copies side by side. An empty one is never touched.
            Op::Local(local) => Shape::Linear(types.layout(body.locals[local].ty).size as i64),
            Op::Load { address, access } => match self.variable(address) {
                Some(local) => self.result.variables[local].unwrap_or_else(|| self.widen(local, Shape::UNIFORM)),
                None if is_uniform && access == Access::PLAIN => Shape::UNIFORM,
                None => Shape::Varying,
            },
            Op::Store { address, value: stored, .. } => {
                if let Some(local) = self.variable(address) {
                    let is_blended = self.is_needed_by_parked_lanes(local);
                    let shape = if is_blended { Shape::Varying } else { shapes[stored] };
                    self.widen(local, shape);
                    self.result.blended.extend(is_blended.then_some(value));
                }
                Shape::UNIFORM
            }
            Op::Atomic { .. } | Op::CompareExchange { .. } | Op::Gpu(GpuOp::Collective(Collective::Scan, _)) => {
                Shape::Varying
            }
            Op::Gpu(GpuOp::Collective(..)) => Shape::UNIFORM,
            _ if is_uniform => Shape::UNIFORM,
            _ => {
                if let Op::Element { base, index } = inst.op
                    && let Some(local) = local_of(body, base).filter(|_| shapes[index] != Shape::UNIFORM)
                {
                    self.result.interleaved.remove(local.index());
                }
                let (shape, doubt) = self.rules.apply(inst, |operand| shapes[operand]);
                match doubt {
                    Some(doubt) => self.result.doubts.insert(value, doubt),
                    None => self.result.doubts.remove(&value),
                };
                shape
            }
        }
    }
}
