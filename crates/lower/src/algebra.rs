//! Identities that make an instruction simpler. None changes a result, so floats fold only when wholly constant.

use thrust_ir::{BinaryOp, CompareOp, GpuOp, IntType, Native, Op, TypeId, UnaryOp, Value, fold};

use crate::Emitter;

impl Emitter<'_> {
    pub(crate) fn simplified(&mut self, op: &Op, ty: TypeId) -> Option<Value> {
        match *op {
            Op::Unary(op, operand) => match *self.op(operand) {
                Op::Const(bits) => Some(self.constant(fold::unary(self.types, op, ty, bits.get()), ty)),
                Op::Unary(inner, original) if inner == op => Some(original),
                _ => None,
            },
            Op::Binary(op, left, right) | Op::Gpu(GpuOp::Fast(op, left, right)) => {
                self.simplified_binary(op, left, right, ty)
            }
            Op::Compare(op, left, right) if ty == TypeId::BOOL => self.simplified_compare(op, left, right),
            Op::Convert(operand) => self.simplified_convert(operand, ty),
            Op::Reinterpret(operand) => self.simplified_reinterpret(operand, ty),
            Op::Select { condition, if_true, if_false } => self.simplified_select(condition, if_true, if_false),
            Op::Offset { base, index } if self.bits(index) == Some(0) => Some(base),
            Op::Lane { vector, index } => match self.op(vector) {
                Op::Splat(lane) => Some(*lane),
                Op::Vector(lanes) => lanes.get(usize::try_from(self.bits(index)?).ok()?).copied(),
                _ => None,
            },
            Op::Gpu(GpuOp::Native(Native::MultiplyHigh, [left, right, _])) => match (self.bits(left), self.bits(right))
            {
                (Some(left), Some(right)) => Some(self.constant((left * right) >> 32, ty)),
                (Some(0 | 1), _) | (_, Some(0 | 1)) => Some(self.constant(0, ty)),
                _ => None,
            },
            _ => None,
        }
    }

    /// A `bool` counts as a one-bit integer.
    fn as_int(&self, ty: TypeId) -> Option<IntType> {
        if ty == TypeId::BOOL { Some(IntType { bits: 1, signed: false }) } else { self.types.int(ty) }
    }

    fn simplified_binary(&mut self, op: BinaryOp, left: Value, right: Value, ty: TypeId) -> Option<Value> {
        use BinaryOp::*;
        let commutes = matches!(op, Add | Multiply | And | Or | Xor);
        let constant = match (self.bits(left), self.bits(right)) {
            (Some(left), Some(right)) => {
                return fold::binary(self.types, op, ty, left, right).map(|bits| self.constant(bits, ty));
            }
            (Some(_), None) if commutes && self.as_int(ty).is_some() => return Some(self.binary(op, right, left)),
            (_, constant) => constant,
        };
        let int = self.as_int(ty)?;
        let Some(constant) = constant else {
            return match op {
                And | Or if left == right => Some(left),
                Subtract | Xor if left == right => Some(self.constant(0, ty)),
                _ => None,
            };
        };
        let is_all_ones = constant == int.truncate(u128::MAX);
        let is_power = !int.signed && constant.is_power_of_two();
        match (op, constant) {
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight, 0) | (Multiply | Divide, 1) => Some(left),
            (Multiply | And, 0) => Some(right),
            (And, _) if is_all_ones => Some(left),
            (Or, _) if is_all_ones => Some(right),
            (Divide, _) if is_power => Some(self.binary_with(ShiftRight, left, constant.ilog2().into())),
            (Remainder, _) if is_power => Some(self.binary_with(And, left, constant - 1)),
            _ => match *self.op(left) {
                Op::Binary(inner, operand, first) if commutes && inner == op && self.bits(first).is_some() => {
                    let both = self.binary(op, first, right);
                    Some(self.binary(op, operand, both))
                }
                _ => None,
            },
        }
    }

    /// The narrower integer that a value is a copy of.
    fn widened_from(&self, value: Value) -> Option<(Value, IntType)> {
        let Op::Convert(original) = *self.op(value) else { return None };
        let (from, to) = (self.types.int(self.ty(original))?, self.types.int(self.ty(value))?);
        (from.bits < to.bits && (to.signed || !from.signed)).then_some((original, from))
    }

    fn simplified_compare(&mut self, op: CompareOp, left: Value, right: Value) -> Option<Value> {
        let ty = self.ty(left);
        if let Some((left, right)) = self.bits(left).zip(self.bits(right)) {
            return Some(self.constant(fold::compare(self.types, op, ty, left, right).into(), TypeId::BOOL));
        }
        let int = self.as_int(ty)?;
        let below_zero = !int.signed && self.bits(right) == Some(0);
        if left == right || (below_zero && matches!(op, CompareOp::Less | CompareOp::GreaterOrEqual)) {
            return Some(self.constant(fold::compare(self.types, op, ty, 0, 0).into(), TypeId::BOOL));
        }
        // Comparing before widening spares a device its 64-bit arithmetic.
        let (original, narrow) = self.widened_from(left).filter(|(_, narrow)| narrow.bits >= 32)?;
        let other = match (self.bits(right), self.widened_from(right)) {
            (Some(bits), _) if int.bits < 128 && narrow.holds(int.extend(bits)) => {
                self.constant(bits, self.ty(original))
            }
            (_, Some((other, other_type))) if other_type == narrow => other,
            _ => return None,
        };
        Some(self.compare(op, original, other))
    }

    fn simplified_convert(&mut self, operand: Value, to: TypeId) -> Option<Value> {
        let from = self.ty(operand);
        match *self.op(operand) {
            _ if from == to => Some(operand),
            Op::Const(bits) => Some(self.constant(fold::convert(self.types, from, to, bits.get()), to)),
            Op::Convert(original) => {
                let (_, middle) = (self.types.int(self.ty(original))?, self.types.int(from)?);
                let only_cuts = self.types.int(to).is_some_and(|last| last.bits <= middle.bits);
                (only_cuts || self.widened_from(operand).is_some()).then(|| self.convert(original, to))
            }
            _ => None,
        }
    }

    fn simplified_reinterpret(&mut self, operand: Value, to: TypeId) -> Option<Value> {
        let is_pointer = |ty| self.types.pointee(ty).is_some();
        let is_scalar = |ty| self.types.lane(ty) == ty && ty != TypeId::BOOL;
        match *self.op(operand) {
            _ if self.ty(operand) == to => Some(operand),
            Op::Const(bits) if is_scalar(to) => Some(self.constant(bits.get(), to)),
            Op::Reinterpret(original) if self.ty(original) == to || is_pointer(self.ty(original)) == is_pointer(to) => {
                Some(self.reinterpret(original, to))
            }
            _ => None,
        }
    }

    fn simplified_select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
        match *self.op(condition) {
            _ if if_true == if_false => return Some(if_true),
            Op::Const(bits) => return Some(if bits.get() == 0 { if_false } else { if_true }),
            Op::Unary(UnaryOp::Not, opposite) => return Some(self.select(opposite, if_false, if_true)),
            _ => {}
        }
        match (self.ty(if_true) == TypeId::BOOL, self.bits(if_true), self.bits(if_false)) {
            (true, Some(1), _) => Some(self.or(condition, if_false)),
            (true, _, Some(0)) => Some(self.and(condition, if_true)),
            _ => None,
        }
    }
}
