//! How a value differs between the neighbouring items that run in the lanes of one vector.

use thrust_ir::{BinaryOp, Body, Inst, IntType, Op, TypeId, Types, UnaryOp, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Each lane is the one before plus this, with wrapping. Addresses count in bytes.
    Linear(i64),
    /// Linear, unless a test at run time finds that a narrower number wrapped between the lanes.
    Likely(i64),
    Varying,
}

impl Shape {
    pub const UNIFORM: Shape = Shape::Linear(0);

    pub fn stride(self) -> Option<i64> {
        if let Shape::Linear(stride) | Shape::Likely(stride) = self { Some(stride) } else { None }
    }

    /// What holds for a variable that is given both.
    pub fn join(self, other: Shape) -> Shape {
        self.combine(other, |left, right| (left == right).then_some(left))
    }

    fn combine(self, other: Shape, stride: impl FnOnce(i64, i64) -> Option<i64>) -> Shape {
        match self.stride().zip(other.stride()).and_then(|(left, right)| stride(left, right)) {
            None => Shape::Varying,
            Some(stride) if matches!((self, other), (Shape::Linear(_), Shape::Linear(_))) => Shape::Linear(stride),
            Some(stride) => Shape::Likely(stride),
        }
    }

    fn scale(self, factor: Option<i64>) -> Shape {
        self.combine(Shape::UNIFORM, |stride, _| stride.checked_mul(factor?))
    }
}

/// What has to be tested before an instruction's lanes count as linear.
#[derive(Clone, Copy, Debug)]
pub enum Doubt {
    /// This operand is extended, and must not wrap between the lanes.
    Wraps(Value),
    /// The lanes of `number` must have one quotient by `divisor`.
    Divides { number: Value, divisor: Divisor },
}

#[derive(Clone, Copy, Debug)]
pub enum Divisor {
    Value(Value),
    Constant(u128),
}

pub struct Rules<'a> {
    pub types: &'a Types,
    pub body: &'a Body,
    pub lanes: u32,
}

impl Rules<'_> {
    /// For an instruction that only computes, and has an operand that is not uniform.
    pub fn apply(&self, inst: &Inst, shape: impl Fn(Value) -> Shape) -> (Shape, Option<Doubt>) {
        let Some(int) = self.as_integer(inst.ty) else { return (Shape::Varying, None) };
        let (result, doubt) = match self.doubtful(inst, int, &shape) {
            Some((stride, doubt)) => (Shape::Likely(stride), Some(doubt)),
            None => (self.certain(inst, int, &shape), None),
        };
        // From the first lane to the last, a number has to move by less than half its range.
        let span = result.stride().map(|stride| u128::from(stride.unsigned_abs()) * u128::from(self.lanes));
        if span.is_some_and(|span| span < 1 << (int.bits - 1)) { (result, doubt) } else { (Shape::Varying, None) }
    }

    fn as_integer(&self, ty: TypeId) -> Option<IntType> {
        self.types.int(if self.types.pointee(ty).is_some() { self.types.size_type(false) } else { ty })
    }

    fn certain(&self, inst: &Inst, int: IntType, shape: &impl Fn(Value) -> Shape) -> Shape {
        let constant =
            |value| self.body.constant(value).map(|bits| IntType { signed: true, ..int }.extend(bits) as i64);
        match inst.op {
            Op::Field { base, .. } => shape(base),
            Op::Element { base, index } | Op::Offset { base, index } => {
                let size = self.types.pointee(inst.ty).map(|element| self.types.layout(element).size as i64);
                shape(base).combine(shape(index).scale(size), i64::checked_add)
            }
            Op::Binary(BinaryOp::Add, left, right) => shape(left).combine(shape(right), i64::checked_add),
            Op::Binary(BinaryOp::Subtract, left, right) => shape(left).combine(shape(right), i64::checked_sub),
            Op::Binary(BinaryOp::Multiply, left, right) if constant(left).is_some() => {
                shape(right).scale(constant(left))
            }
            Op::Binary(BinaryOp::Multiply, left, right) => shape(left).scale(constant(right)),
            Op::Binary(BinaryOp::ShiftLeft, left, right) => {
                shape(left).scale(constant(right).filter(|bits| (0..32).contains(bits)).map(|bits| 1 << bits))
            }
            Op::Unary(UnaryOp::Negate | UnaryOp::Not, operand) => shape(operand).scale(Some(-1)),
            Op::Convert(operand) | Op::Reinterpret(operand) if self.as_integer(self.body[operand].ty).is_some() => {
                shape(operand)
            }
            _ => Shape::Varying,
        }
    }

    fn doubtful(&self, inst: &Inst, int: IntType, shape: &impl Fn(Value) -> Shape) -> Option<(i64, Doubt)> {
        match inst.op {
            Op::Convert(operand) if self.types.int(self.body[operand].ty)?.bits < int.bits => {
                Some((shape(operand).stride()?, Doubt::Wraps(operand)))
            }
            // This is how a row and a column are taken from one index.
            Op::Binary(op, number, right) if !int.signed && shape(right) == Shape::UNIFORM => {
                let (stride, constant) =
                    (shape(number).stride().filter(|&stride| stride > 0)?, self.body.constant(right));
                let (divisor, is_remainder) = match op {
                    BinaryOp::Divide | BinaryOp::Remainder => {
                        (constant.map_or(Divisor::Value(right), Divisor::Constant), op == BinaryOp::Remainder)
                    }
                    BinaryOp::And => (Divisor::Constant(Some(constant? + 1).filter(|n| n.is_power_of_two())?), true),
                    BinaryOp::ShiftRight => (Divisor::Constant(1 << constant.filter(|&bits| bits < 64)?), false),
                    _ => return None,
                };
                let span = stride as u128 * u128::from(self.lanes);
                let is_hopeless =
                    matches!(divisor, Divisor::Constant(divisor) if divisor < span || divisor > int.max());
                (!is_hopeless).then_some((if is_remainder { stride } else { 0 }, Doubt::Divides { number, divisor }))
            }
            _ => None,
        }
    }
}
