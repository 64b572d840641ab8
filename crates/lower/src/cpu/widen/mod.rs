//! Turns the code of one item into that of several neighbours, one in each lane of a vector.
//!
//! What all lanes share stays scalar, and so does the first lane of what rises evenly. At least one lane is active
//! wherever code has an effect or can trap.

mod control;
mod memory;

use rustc_hash::FxHashMap;
use thrust_ir::{
    BinaryOp, Body, Call, Callee, CompareOp, Definition, GpuOp, Inst, LocalId, Op, RegionId, Type, TypeId, Value,
};

use super::divergence::{Divergence, Jump};
use super::shape::{Divisor, Doubt, Shape};
use super::{Context, Processor};
use crate::collective::neutral;
use crate::editor::Editor;

/// Whether every value of the item can stand in a lane.
pub fn is_possible(editor: &Editor, region: RegionId) -> bool {
    let mut fits = true;
    editor.body().walk(region, &mut |_, inst| {
        let is_vector = |ty| matches!(editor.types()[ty], Type::Vector { .. });
        fits &= !is_vector(editor.types().pointee(inst.ty).unwrap_or(inst.ty)) && editor.size_of(inst.ty) <= 8;
    });
    fits
}

pub fn run(editor: &mut Editor, context: &Context, processor: &Processor, item: RegionId) -> RegionId {
    let facts = Divergence::of(editor.types(), editor.body(), context, item);
    let old = editor.body().clone();
    editor.open();
    let mask_type = editor.vector_of(TypeId::BOOL, context.lanes);
    let all = editor.number(1, mask_type);
    let mut widener = Widener {
        active: editor.variable_with(all),
        editor,
        old: &old,
        facts: &facts,
        context,
        processor,
        mask_type,
        values: FxHashMap::default(),
        variables: FxHashMap::default(),
        storage: FxHashMap::default(),
        interleaved_types: FxHashMap::default(),
        labels: FxHashMap::default(),
        parked: FxHashMap::default(),
    };
    widener.region(item);
    editor.close()
}

/// The parts that stand for a value or a variable. Its [`Shape`] says which there are.
#[derive(Clone, Copy, Debug)]
struct Parts<T> {
    first: Option<T>,
    /// Whether the lanes do follow from the first.
    guard: Option<T>,
    /// An address is an integer here.
    lanes: Option<T>,
}

impl<T> Parts<T> {
    fn first(first: T) -> Parts<T> {
        Parts { first: Some(first), guard: None, lanes: None }
    }

    fn lanes(lanes: T) -> Parts<T> {
        Parts { first: None, guard: None, lanes: Some(lanes) }
    }
}

struct Widener<'a, 'p> {
    editor: &'a mut Editor<'p>,
    old: &'a Body,
    facts: &'a Divergence,
    context: &'a Context,
    processor: &'a Processor,
    mask_type: TypeId,
    /// The mask of the lanes that run.
    active: LocalId,
    values: FxHashMap<Value, Parts<Value>>,
    variables: FxHashMap<LocalId, Parts<LocalId>>,
    /// For the other private locals, one that has room for every lane.
    storage: FxHashMap<LocalId, LocalId>,
    interleaved_types: FxHashMap<TypeId, TypeId>,
    labels: FxHashMap<Value, Value>,
    /// The mask of the lanes that have taken a jump.
    parked: FxHashMap<Jump, LocalId>,
}

impl Widener<'_, '_> {
    fn wide(&mut self, ty: TypeId) -> TypeId {
        let lane = if self.editor.types().pointee(ty).is_some() { self.editor.size_type() } else { ty };
        self.editor.vector_of(lane, self.context.lanes)
    }

    fn first(&self, old: Value) -> Value {
        self.values[&old].first.expect("the value is not varying")
    }

    /// A scalar as it stands in a lane.
    fn as_lane(&mut self, scalar: Value) -> Value {
        let wide = self.wide(self.editor.ty(scalar));
        let lane = self.editor.types().lane(wide);
        self.editor.reinterpret(scalar, lane)
    }

    fn splat(&mut self, scalar: Value) -> Value {
        let (wide, lane) = (self.wide(self.editor.ty(scalar)), self.as_lane(scalar));
        self.editor.push(Op::Splat(lane), wide)
    }

    fn constants(&mut self, wide: TypeId, lane_value: impl Fn(u32) -> i128) -> Value {
        let lane = self.editor.types().lane(wide);
        let lanes = (0..self.context.lanes).map(|index| self.editor.number(lane_value(index), lane)).collect();
        self.editor.push(Op::Vector(lanes), wide)
    }

    fn lanes(&mut self, old: Value) -> Value {
        if let Some(lanes) = self.values[&old].lanes {
            return lanes;
        }
        let first = self.splat(self.first(old));
        let Some(stride) = self.facts.shapes[old].stride().filter(|&stride| stride != 0) else { return first };
        let steps = self.constants(self.editor.ty(first), |lane| i128::from(stride) * i128::from(lane));
        self.editor.binary(BinaryOp::Add, first, steps)
    }

    /// The lanes that run an instruction, unless all do.
    fn mask(&mut self, at: Value) -> Option<Value> {
        self.facts.masked.contains(&at).then(|| self.editor.get(self.active))
    }

    /// `lanes` where they run the instruction, and `idle` elsewhere.
    fn where_active(&mut self, at: Value, lanes: Value, idle: impl FnOnce(&mut Self, TypeId) -> Value) -> Value {
        let Some(mask) = self.mask(at) else { return lanes };
        let idle = idle(self, self.editor.ty(lanes));
        self.editor.select(mask, lanes, idle)
    }

    fn both(&mut self, left: Option<Value>, right: Option<Value>) -> Option<Value> {
        left.zip(right).map(|(left, right)| self.editor.binary(BinaryOp::And, left, right)).or(left).or(right)
    }

    /// The instruction on the first lane of its operands.
    fn scalar(&mut self, inst: &Inst) -> Value {
        let mut op = inst.op.clone();
        op.for_each_operand_mut(|operand| *operand = self.first(*operand));
        self.editor.push(op, inst.ty)
    }

    /// An instruction that is not about control.
    fn instruction(&mut self, value: Value) -> Option<Parts<Value>> {
        let inst = &self.old[value];
        if let Some(done) = self.private_access(value) {
            return done;
        }
        let mut operands = Vec::new();
        inst.op.for_each_operand(|operand| operands.push(operand));
        let shape = self.facts.shapes[value];
        let is_uniform = operands.iter().all(|&operand| self.facts.shapes[operand] == Shape::UNIFORM);
        Some(match inst.op {
            Op::Gpu(GpuOp::Collective(kind, operand)) => {
                let lanes = self.lanes(operand);
                let lanes = self.where_active(value, lanes, |this, wide| neutral(this.editor, kind, wide));
                let ty = if shape == Shape::UNIFORM { inst.ty } else { self.editor.ty(lanes) };
                let result = self.editor.push(Op::Gpu(GpuOp::Collective(kind, lanes)), ty);
                if shape == Shape::UNIFORM { Parts::first(result) } else { Parts::lanes(result) }
            }
            _ if is_uniform && shape == Shape::UNIFORM => Parts::first(self.scalar(inst)),
            Op::Load { .. } | Op::Store { .. } => Parts::lanes(self.access(value)?),
            _ => match shape {
                Shape::Linear(_) => Parts::first(self.scalar(inst)),
                Shape::Varying => Parts::lanes(self.vector(value)?),
                Shape::Likely(_) => {
                    let first = self.scalar(inst);
                    let own = self.facts.doubts.get(&value).map(|&doubt| self.settle(doubt));
                    let guard =
                        operands.iter().fold(own, |guard, operand| self.both(guard, self.values[operand].guard));
                    Parts { first: Some(first), guard, lanes: self.vector(value) }
                }
            },
        })
    }

    /// Tests that the first lane does say what the others hold.
    fn settle(&mut self, doubt: Doubt) -> Value {
        let (Doubt::Wraps(number) | Doubt::Divides { number, .. }) = doubt;
        let span = i128::from(self.facts.shapes[number].stride().unwrap_or(0)) * i128::from(self.context.lanes - 1);
        let first = self.first(number);
        let int = self.editor.types().int(self.editor.ty(first)).expect("only integers are in doubt");
        let stays_in_range = if span < 0 {
            self.editor.test(CompareOp::GreaterOrEqual, first, int.min() - span)
        } else {
            self.editor.test(CompareOp::LessOrEqual, first, int.max() as i128 - span)
        };
        let divisor = match doubt {
            Doubt::Wraps(_) => return stays_in_range,
            Doubt::Divides { divisor: Divisor::Value(divisor), .. } => self.first(divisor),
            Doubt::Divides { divisor: Divisor::Constant(divisor), .. } => {
                self.editor.number(divisor as i128, self.editor.ty(first))
            }
        };
        let remainder = self.editor.binary(BinaryOp::Remainder, first, divisor);
        let last = self.editor.with_number(BinaryOp::Add, remainder, span);
        let has_one_quotient = self.editor.compare(CompareOp::Less, last, divisor);
        self.editor.binary(BinaryOp::And, stays_in_range, has_one_quotient)
    }

    /// The instruction on all lanes.
    fn vector(&mut self, value: Value) -> Option<Value> {
        let inst = &self.old[value];
        let mut op = inst.op.clone();
        match inst.op {
            Op::Field { base, index } => {
                let structure = self.editor.types().structure(self.editor.target(base))?;
                let (offset, base) = (structure.fields[index as usize].offset, self.lanes(base));
                return Some(self.editor.with_number(BinaryOp::Add, base, offset));
            }
            Op::Element { base, index } | Op::Offset { base, index } => {
                let (base, index, size) =
                    (self.lanes(base), self.lanes(index), self.editor.size_of(self.editor.target(value)));
                let wide = self.editor.ty(base);
                let index = self.editor.convert(index, wide);
                let bytes = self.editor.with_number(BinaryOp::Multiply, index, size);
                return Some(self.editor.binary(BinaryOp::Add, base, bytes));
            }
            Op::Binary(kind @ (BinaryOp::Divide | BinaryOp::Remainder), left, right) if self.may_trap(inst) => {
                let (left, right) = (self.lanes(left), self.lanes(right));
                let right = self.where_active(value, right, |this, wide| this.editor.number(1, wide));
                return Some(self.divide(kind, left, right));
            }
            Op::Reinterpret(operand) => {
                let (lanes, wide) = (self.lanes(operand), self.wide(inst.ty));
                return Some(self.editor.reinterpret(lanes, wide));
            }
            Op::Call(ref call) => return self.lanewise_call(call, inst.ty).or_else(|| self.lane_by_lane(value)),
            Op::Unary(..) | Op::Binary(..) | Op::Compare(..) | Op::Convert(_) | Op::Select { .. } | Op::Gpu(_) => {
                op.for_each_operand_mut(|operand| *operand = self.lanes(*operand));
            }
            _ => return self.lane_by_lane(value),
        }
        let wide = self.wide(inst.ty);
        Some(self.editor.push(op, wide))
    }

    fn may_trap(&self, inst: &Inst) -> bool {
        let Op::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, divisor) = inst.op else { return false };
        let Some(int) = self.editor.types().int(inst.ty) else { return false };
        self.old.constant(divisor).is_none_or(|bits| int.extend(bits) <= 0)
    }

    /// Processors divide integers one at a time, but doubles by the vector. Up to 32 bits the quotient is exact: it lies
    /// further from the next integer than rounding moves it.
    fn divide(&mut self, kind: BinaryOp, left: Value, right: Value) -> Value {
        let wide = self.editor.ty(left);
        if self.editor.size_of(self.editor.types().lane(wide)) > 4 {
            return self.editor.binary(kind, left, right);
        }
        let doubles = self.wide(TypeId::F64);
        let (dividend, divisor) = (self.editor.convert(left, doubles), self.editor.convert(right, doubles));
        let quotient = self.editor.binary(BinaryOp::Divide, dividend, divisor);
        let quotient = self.editor.convert(quotient, wide);
        if kind == BinaryOp::Divide {
            return quotient;
        }
        let product = self.editor.binary(BinaryOp::Multiply, quotient, right);
        self.editor.binary(BinaryOp::Subtract, left, product)
    }

    fn lanewise_stem(&self, call: &Call) -> Option<&'static str> {
        let Callee::Function(function) = call.callee else { return None };
        let Definition::Intrinsic(name) = &self.editor.program.functions[function].definition else { return None };
        crate::intrinsics::lanewise(name)
    }

    fn lanewise_call(&mut self, call: &Call, ty: TypeId) -> Option<Value> {
        let stem = self.lanewise_stem(call)?;
        // A `bool` only permits poison for some input, so `false` is always right.
        let is_flag = |argument: Value| self.old[argument].ty == TypeId::BOOL;
        let arguments: Vec<Value> = (call.arguments.iter())
            .map(|&argument| if is_flag(argument) { self.editor.number(0, TypeId::BOOL) } else { self.lanes(argument) })
            .collect();
        let wide = self.wide(ty);
        Some(self.editor.call(&format!("llvm.{stem}.{}", self.editor.suffix(wide)), &arguments, wide))
    }
}
