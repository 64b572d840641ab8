//! Integers of 8 and 16 bits on a device without them. They live in 32 bits, extended by their signedness.

use thrust_ir::{BinaryOp, Body, IntType, Op, TypeId, Types, UnaryOp, Value};

use super::Abilities;
use crate::{Emitter, Rewriter, Step};

/// Memory holds none of them any more, except in plain variables.
pub(super) fn widen(types: &mut Types, body: &Body, abilities: Abilities) -> Body {
    let missing = |types: &Types, ty| types.int(ty).filter(|int| int.bits < 32 && !abilities.has_int(int.bits));
    let holder = |int: IntType| TypeId::int(IntType { bits: 32, ..int });
    let mut rewriter = Rewriter::new(types, body);
    for (id, local) in body.locals.iter_enumerated() {
        rewriter.out.local_mut(id).ty = missing(rewriter.out.types, local.ty).map_or(local.ty, holder);
    }
    rewriter.copy_region(Body::ROOT, &mut |rewriter, value| {
        let (op, ty, out) = (rewriter.translated(value), body[value].ty, &mut rewriter.out);
        if let Op::Local(local) = op {
            return Step::Replace(out.local_address(local));
        }
        let Some(int) = missing(out.types, ty) else {
            return match op {
                Op::Reinterpret(operand) if ty == TypeId::BOOL => Step::Replace(out.convert(operand, ty)),
                _ => Step::Keep,
            };
        };
        let may_leave_range = match body[value].op {
            Op::Binary(op, ..) => {
                matches!(op, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply | BinaryOp::ShiftLeft)
            }
            Op::Unary(op, _) => op == UnaryOp::Negate || !int.signed,
            Op::Convert(operand) | Op::Reinterpret(operand) => {
                out.types.int(body[operand].ty).is_some_and(|from| from.min() < int.min() || from.max() > int.max())
            }
            _ => false,
        };
        let wide = match op {
            Op::Const(bits) => out.constant(int.extend(bits.get()) as u128, holder(int)),
            Op::Reinterpret(operand) => out.convert(operand, holder(int)),
            op => out.push(op, holder(int)),
        };
        Step::Replace(if may_leave_range { wrap(out, wide, int) } else { wide })
    });
    rewriter.out.finish()
}

fn wrap(out: &mut Emitter<'_>, value: Value, int: IntType) -> Value {
    if !int.signed {
        return out.binary_with(BinaryOp::And, value, int.max());
    }
    let unused = (32 - int.bits).into();
    let raised = out.binary_with(BinaryOp::ShiftLeft, value, unused);
    out.binary_with(BinaryOp::ShiftRight, raised, unused)
}
