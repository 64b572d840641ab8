//! Whether a loop is one that may get a second version, and which of its variables count.

use rustc_hash::{FxHashMap, FxHashSet};
use thrust_ir::{Access, BinaryOp, Body, Callee, Definition, IndexVec, LocalId, Op, Program, RegionId, Value};

use crate::function::Writer;

/// Instructions in a loop that is still written twice.
const LARGEST_LOOP: usize = 400;

pub struct Shape {
    /// The condition, tested first in every round, on which the loop goes on.
    pub test: Value,
    /// The `If` that tests it.
    pub exit: Value,
    /// The private locals that the loop assigns, each with the constant that every round adds, if that is all.
    pub assigned: FxHashMap<LocalId, Option<i64>>,
    /// Whether anything but plain loads and stores touches memory.
    pub has_other_effects: bool,
}

/// For each local, whether only plain loads and stores ever see its address.
pub fn private_locals(body: &Body) -> IndexVec<LocalId, bool> {
    let mut private: IndexVec<LocalId, bool> = body.locals.iter().map(|_| true).collect();
    let mut escape = |value: Value| local(body, value).into_iter().for_each(|local| private[local] = false);
    body.walk(Body::ROOT, &mut |_, inst| match inst.op {
        Op::Load { access: Access::PLAIN, .. } => {}
        Op::Store { value, access: Access::PLAIN, .. } => escape(value),
        _ => inst.op.for_each_operand(&mut escape),
    });
    body.regions.iter().filter_map(|region| region.result).for_each(escape);
    private
}

pub fn local(body: &Body, address: Value) -> Option<LocalId> {
    if let Op::Local(local) = body[address].op { Some(local) } else { None }
}

/// Whether it may touch memory otherwise than by a plain load or store, or may never come back.
pub fn has_other_effect(program: &Program, body: &Body, op: &Op) -> bool {
    match op {
        Op::Load { access, .. } | Op::Store { access, .. } => *access != Access::PLAIN,
        Op::Call(call) => {
            let Callee::Function(id) = call.callee else { return true };
            let is_intrinsic = matches!(program.functions[id].definition, Definition::Intrinsic(_));
            let takes_numbers = call.arguments.iter().all(|&value| program.types.pointee(body[value].ty).is_none());
            !(is_intrinsic && takes_numbers && call.destination.is_none() && !call.arguments.is_empty())
        }
        Op::Copy { .. } | Op::CopyBytes { .. } | Op::FillBytes { .. } => true,
        Op::Atomic { .. } | Op::CompareExchange { .. } => true,
        Op::VaStart(_) | Op::VaArg(_) | Op::VaCopy { .. } | Op::VaEnd(_) => true,
        _ => false,
    }
}

/// Whether a region holds no loop and fits the budget. It stops early, so that nested loops cost no more than flat ones.
fn is_small_and_flat(body: &Body, region: RegionId, budget: &mut usize) -> bool {
    body.regions[region].insts.iter().all(|&value| {
        *budget = budget.saturating_sub(1);
        let op = &body[value].op;
        *budget > 0
            && !matches!(op, Op::Loop { .. })
            && op.regions().all(|inner| is_small_and_flat(body, inner, budget))
    })
}

impl Shape {
    pub fn of(writer: &Writer, label: Value, [first, step]: [RegionId; 2]) -> Option<Shape> {
        let (body, program, mut budget) = (writer.body, writer.file.program, LARGEST_LOOP);
        if ![first, step].into_iter().all(|region| is_small_and_flat(body, region, &mut budget)) {
            return None;
        }
        let &exit = body.regions[first].insts.iter().find(|&&value| body[value].op.regions().next().is_some())?;
        let Op::If { condition: test, then, otherwise } = body[exit].op else { return None };
        let leaves = matches!(body.regions[otherwise].insts[..], [only] if body[only].op == Op::Break(label));
        if !leaves || !body.regions[then].insts.is_empty() || !body.regions[first].insts.contains(&test) {
            return None;
        }
        let (mut inside, mut stores, mut continues) = (FxHashSet::default(), Vec::new(), false);
        let mut has_other_effects = false;
        for region in [first, step] {
            body.walk(region, &mut |value, inst| {
                inside.insert(value);
                continues |= inst.op == Op::Continue(label);
                has_other_effects |= has_other_effect(program, body, &inst.op);
                if let Op::Store { address, value: stored, .. } = inst.op {
                    stores.extend(local(body, address).map(|local| (value, local, stored)));
                }
            });
        }
        let mut assigned = FxHashMap::default();
        for (store, variable, stored) in stores.into_iter().filter(|&(_, local, _)| writer.is_private[local]) {
            let holds = |region: RegionId| body.regions[region].insts.contains(&store);
            let is_in_every_round = holds(step) || (holds(first) && !continues);
            let reads_it = |value: Value| {
                let is_load =
                    matches!(body[value].op, Op::Load { address, .. } if local(body, address) == Some(variable));
                is_load && inside.contains(&value)
            };
            let constant = |value: Value| Some(program.types.int(body[value].ty)?.extend(body.constant(value)?) as i64);
            let added = match body[stored].op {
                Op::Binary(BinaryOp::Add, old, change) if reads_it(old) => constant(change),
                Op::Binary(BinaryOp::Subtract, old, change) if reads_it(old) => constant(change).map(i64::wrapping_neg),
                _ => None,
            };
            assigned.entry(variable).and_modify(|step| *step = None).or_insert(added.filter(|_| is_in_every_round));
        }
        Some(Shape { test, exit, assigned, has_other_effects })
    }
}
