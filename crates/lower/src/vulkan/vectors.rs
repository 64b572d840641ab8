//! Vectors as their lanes. A device runs many items side by side already, and SPIR-V has only short vectors.

use rustc_hash::FxHashMap;
use thrust_ir::{Body, CompareOp, Op, TypeId, Types, Value};

use crate::{Emitter, Rewriter, Step, rewrite};

pub(super) fn scalarise(types: &mut Types, body: &Body) -> Body {
    let mut scalariser = Scalariser { lanes: FxHashMap::default() };
    rewrite(types, body, |rewriter, value| scalariser.step(rewriter, value))
}

/// The address of a scalar, or of each lane of a vector.
fn places(out: &mut Emitter<'_>, address: Value) -> Vec<Value> {
    let Some(count) = out.types.lane_count(out.pointee(address)) else { return vec![address] };
    let place = |index| {
        let index = out.word(index);
        out.element(address, index)
    };
    (0..count).map(place).collect()
}

struct Scalariser {
    lanes: FxHashMap<Value, Vec<Value>>,
}

impl Scalariser {
    fn lanes_of(&self, rewriter: &Rewriter<'_>, value: Value) -> Vec<Value> {
        self.lanes.get(&value).cloned().unwrap_or_else(|| vec![rewriter.get(value)])
    }

    fn step(&mut self, rewriter: &mut Rewriter<'_>, value: Value) -> Step {
        let inst = &rewriter.old[value];
        let count = rewriter.out.types.lane_count(inst.ty);
        let mut is_affected = count.is_some();
        inst.op.for_each_operand(|operand| is_affected |= self.lanes.contains_key(&operand));
        if !is_affected {
            return Step::Keep;
        }
        let lanes = self.compute(rewriter, value, count.unwrap_or(1) as usize);
        if count.is_none() {
            return lanes.first().map_or(Step::Done, |&scalar| Step::Replace(scalar));
        }
        self.lanes.insert(value, lanes);
        Step::Done
    }

    fn compute(&self, rewriter: &mut Rewriter<'_>, value: Value, count: usize) -> Vec<Value> {
        let inst = &rewriter.old[value];
        let mut operands = Vec::new();
        inst.op.for_each_operand(|operand| operands.push(self.lanes_of(rewriter, operand)));
        let out = &mut rewriter.out;
        let lane_type = out.types.lane(inst.ty);
        match inst.op {
            Op::Splat(_) => operands[0].repeat(count),
            Op::Vector(_) => operands.concat(),
            Op::Lane { .. } => {
                let index = out.convert(operands[1][0], TypeId::U32);
                let chosen = (0..).zip(&operands[0]).skip(1).fold(operands[0][0], |other, (position, &lane)| {
                    let is_this = out.compare_with(CompareOp::Equal, index, position);
                    out.select(is_this, lane, other)
                });
                vec![chosen]
            }
            Op::All(_) => operands[0].iter().copied().reduce(|all, lane| out.and(all, lane)).into_iter().collect(),
            Op::Any(_) => operands[0].iter().copied().reduce(|any, lane| out.or(any, lane)).into_iter().collect(),
            Op::Load { access, .. } => {
                let places = places(out, operands[0][0]).into_iter();
                places.map(|address| out.push(Op::Load { address, access }, lane_type)).collect()
            }
            Op::Store { access, .. } => {
                for (address, &value) in places(out, operands[0][0]).into_iter().zip(&operands[1]) {
                    out.effect(Op::Store { address, value, access });
                }
                Vec::new()
            }
            Op::Reinterpret(operand) if operands[0].len() != count => {
                let (from, pointer) = (out.temporary(rewriter.old[operand].ty), out.types.pointer(inst.ty));
                places(out, from).into_iter().zip(&operands[0]).for_each(|(place, &lane)| out.store(place, lane));
                let to = out.reinterpret(from, pointer);
                places(out, to).into_iter().map(|place| out.load(place)).collect()
            }
            // A reduction gets all lanes as its arguments.
            Op::Call(ref call) if lane_type == inst.ty => {
                let mut call = call.clone();
                let destination = call.destination.and_then(|_| operands.pop()?.pop());
                (call.arguments, call.destination) = (operands.concat(), destination);
                vec![out.push(Op::Call(call), inst.ty)]
            }
            _ => {
                let one_lane = |lane: usize| {
                    let (mut op, mut operands) = (inst.op.clone(), operands.iter());
                    op.for_each_operand_mut(|operand| {
                        let lanes = operands.next().expect("each operand was listed");
                        *operand = lanes[lane.min(lanes.len() - 1)];
                    });
                    out.push(op, lane_type)
                };
                (0..count).map(one_lane).collect()
            }
        }
    }
}
