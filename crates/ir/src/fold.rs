//! What the scalar operations give for constants. Floats are computed in software, so that the host plays no part.

use rustc_apfloat::ieee::{Double, Quad, Single, X87DoubleExtended};
use rustc_apfloat::ppc::DoubleDouble;
use rustc_apfloat::{Float, FloatConvert};

use crate::{BinaryOp, CompareOp, FloatType, IntType, TypeId, Types, UnaryOp};

/// Evaluates `$body` with `$name` standing for the software type of a float format.
macro_rules! with_float {
    ($float:expr, $name:ident => $body:expr) => {
        match $float {
            FloatType::F32 => {
                type $name = Single;
                $body
            }
            FloatType::F64 => {
                type $name = Double;
                $body
            }
            FloatType::F80 => {
                type $name = X87DoubleExtended;
                $body
            }
            FloatType::F128 => {
                type $name = Quad;
                $body
            }
            FloatType::DoubleDouble => {
                type $name = DoubleDouble;
                $body
            }
        }
    };
}

enum Scalar {
    Int(IntType),
    Float(FloatType),
}

/// A `bool` counts as a one-bit integer and a pointer as its address.
fn scalar(types: &Types, ty: TypeId) -> Scalar {
    match (types.int(ty), types.float(ty)) {
        (Some(int), _) => Scalar::Int(int),
        (_, Some(float)) => Scalar::Float(float),
        _ if ty == TypeId::BOOL => Scalar::Int(IntType { bits: 1, signed: false }),
        _ => Scalar::Int(IntType { bits: types.data_layout().pointer.size as u32 * 8, signed: false }),
    }
}

pub fn unary(types: &Types, op: UnaryOp, ty: TypeId, operand: u128) -> u128 {
    match (scalar(types, ty), op) {
        (Scalar::Int(int), UnaryOp::Negate) => int.truncate(operand.wrapping_neg()),
        (Scalar::Int(int), UnaryOp::Not) => int.truncate(!operand),
        (Scalar::Float(float), _) => with_float!(float, F => (-F::from_bits(operand)).to_bits()),
    }
}

/// `None` where the result is undefined.
pub fn binary(types: &Types, op: BinaryOp, ty: TypeId, left: u128, right: u128) -> Option<u128> {
    match scalar(types, ty) {
        Scalar::Int(int) => int_binary(op, int, left, right).map(|bits| int.truncate(bits)),
        Scalar::Float(float) => with_float!(float, F => float_binary(op, F::from_bits(left), F::from_bits(right))),
    }
}

fn int_binary(op: BinaryOp, int: IntType, left: u128, right: u128) -> Option<u128> {
    let (signed_left, signed_right) = (int.extend(left), int.extend(right));
    match op {
        BinaryOp::Add => Some(left.wrapping_add(right)),
        BinaryOp::Subtract => Some(left.wrapping_sub(right)),
        BinaryOp::Multiply => Some(left.wrapping_mul(right)),
        BinaryOp::And => Some(left & right),
        BinaryOp::Or => Some(left | right),
        BinaryOp::Xor => Some(left ^ right),
        BinaryOp::Divide | BinaryOp::Remainder if int.signed && signed_left == int.min() && signed_right == -1 => None,
        BinaryOp::Divide if int.signed => signed_left.checked_div(signed_right).map(|n| n as u128),
        BinaryOp::Remainder if int.signed => signed_left.checked_rem(signed_right).map(|n| n as u128),
        BinaryOp::Divide => left.checked_div(right),
        BinaryOp::Remainder => left.checked_rem(right),
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight if right >= int.bits.into() => None,
        BinaryOp::ShiftLeft => Some(left << right),
        BinaryOp::ShiftRight if int.signed => Some((signed_left >> right) as u128),
        BinaryOp::ShiftRight => Some(left >> right),
    }
}

fn float_binary<F: Float>(op: BinaryOp, left: F, right: F) -> Option<u128> {
    let result = match op {
        BinaryOp::Add => left + right,
        BinaryOp::Subtract => left - right,
        BinaryOp::Multiply => left * right,
        BinaryOp::Divide => left / right,
        BinaryOp::Remainder => left.c_fmod(right),
        _ => return None,
    };
    Some(result.value.to_bits())
}

/// `ty` is the type of the operands.
pub fn compare(types: &Types, op: CompareOp, ty: TypeId, left: u128, right: u128) -> bool {
    let order = match scalar(types, ty) {
        Scalar::Int(int) if int.signed => Some(int.extend(left).cmp(&int.extend(right))),
        Scalar::Int(_) => Some(left.cmp(&right)),
        Scalar::Float(float) => with_float!(float, F => F::from_bits(left).partial_cmp(&F::from_bits(right))),
    };
    order.map_or(op == CompareOp::NotEqual, |order| op.holds(order))
}

/// [`crate::Op::Convert`].
pub fn convert(types: &Types, from: TypeId, to: TypeId, bits: u128) -> u128 {
    match (scalar(types, from), scalar(types, to)) {
        (Scalar::Int(from), Scalar::Int(to)) => to.truncate(from.extend(bits) as u128),
        (Scalar::Int(from), Scalar::Float(to)) => int_to_float(from, to, bits),
        (Scalar::Float(from), Scalar::Int(to)) => with_float!(from, F => float_to_int(F::from_bits(bits), to)),
        (Scalar::Float(from), Scalar::Float(to)) => float_to_float(from, to, bits),
    }
}

fn int_to_float(from: IntType, to: FloatType, bits: u128) -> u128 {
    with_float!(to, F => if from.signed { F::from_i128(from.extend(bits)) } else { F::from_u128(bits) }.value.to_bits())
}

fn float_to_int<F: Float>(value: F, to: IntType) -> u128 {
    let width = to.bits as usize;
    to.truncate(if to.signed { value.to_i128(width).value as u128 } else { value.to_u128(width).value })
}

/// Goes through binary128, which holds every value of the narrower formats exactly.
pub fn float_to_float(from: FloatType, to: FloatType, bits: u128) -> u128 {
    fn round<A: FloatConvert<B>, B: Float>(value: A) -> B {
        value.convert(&mut false).value
    }
    if from == to {
        return bits;
    }
    let wide: Quad = match from {
        FloatType::F32 => round(Single::from_bits(bits)),
        FloatType::F64 => round(Double::from_bits(bits)),
        FloatType::F80 => round(X87DoubleExtended::from_bits(bits)),
        FloatType::F128 => Quad::from_bits(bits),
        FloatType::DoubleDouble => {
            let [high, low]: [Quad; 2] =
                [bits as u64, (bits >> 64) as u64].map(|half| round(Double::from_bits(half.into())));
            (high + low).value
        }
    };
    match to {
        FloatType::F32 => round::<_, Single>(wide).to_bits(),
        FloatType::F64 => round::<_, Double>(wide).to_bits(),
        FloatType::F80 => round::<_, X87DoubleExtended>(wide).to_bits(),
        FloatType::F128 => wide.to_bits(),
        FloatType::DoubleDouble => {
            let high: Double = round(wide);
            let low: Double =
                if high.is_finite() { round((wide - round::<_, Quad>(high)).value) } else { Double::ZERO };
            high.to_bits() | (low.to_bits() << 64)
        }
    }
}

/// The nearest `f64`.
pub fn to_f64(float: FloatType, bits: u128) -> f64 {
    f64::from_bits(float_to_float(float, FloatType::F64, bits) as u64)
}

/// The nearest value of a format.
pub fn from_f64(float: FloatType, value: f64) -> u128 {
    float_to_float(FloatType::F64, float, value.to_bits().into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DataLayout;

    #[test]
    fn floats_saturate_as_integers() {
        let types = Types::new(DataLayout::X86_64);
        for value in
            [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -1e30, -128.9, -1.5, -0.5, 0.0, 127.9, 255.5, 3e9, 1e30]
        {
            let to = |ty| convert(&types, TypeId::F64, ty, value.to_bits().into());
            assert_eq!(to(TypeId::S8), (value as i8 as u8).into(), "{value}");
            assert_eq!(to(TypeId::U8), (value as u8).into(), "{value}");
            assert_eq!(to(TypeId::S64), (value as i64 as u64).into(), "{value}");
            assert_eq!(to(TypeId::U128), value as u128, "{value}");
        }
    }

    #[test]
    fn undefined_results_are_not_folded() {
        let types = Types::new(DataLayout::X86_64);
        assert_eq!(binary(&types, BinaryOp::Divide, TypeId::S8, 0x80, 0xFF), None);
        assert_eq!(binary(&types, BinaryOp::Remainder, TypeId::U8, 1, 0), None);
        assert_eq!(binary(&types, BinaryOp::ShiftLeft, TypeId::U8, 1, 8), None);
        assert_eq!(binary(&types, BinaryOp::Remainder, TypeId::S8, 0xF9, 3), Some(0xFF));
    }
}
