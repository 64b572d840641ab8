//! Conversions between floats and integers, the exact remainder, and LLVM's float intrinsics.

use thrust_ir::{BinaryOp, CompareOp, GpuOp, Native, Op, TypeId, Value};

use super::integers::{is_negative, leading_zeros, magnitude, negate_if};
use crate::Emitter;
use crate::vulkan::Abilities;
use crate::vulkan::words::{from_words, to_words, unsigned, width};

#[derive(Clone, Copy)]
struct Format {
    fraction_bits: u32,
    bias: u32,
}

impl Format {
    fn of(ty: TypeId) -> Format {
        if ty == TypeId::F32 {
            Format { fraction_bits: 23, bias: 127 }
        } else {
            Format { fraction_bits: 52, bias: 1023 }
        }
    }

    /// A finite float's size as `mantissa * 2^(exponent - bias - fraction_bits)`. The exponent is a `u32` above 0.
    fn unpack(self, out: &mut Emitter<'_>, float: Value) -> (Value, Value) {
        let bits = out.reinterpret(float, unsigned(width(out, float)));
        let upper = out.binary_with(BinaryOp::ShiftRight, bits, self.fraction_bits.into());
        let upper = out.convert(upper, TypeId::U32);
        let exponent = out.binary_with(BinaryOp::And, upper, (2 * self.bias + 1).into());
        let fraction = out.binary_with(BinaryOp::And, bits, (1 << self.fraction_bits) - 1);
        let normal = out.binary_with(BinaryOp::Or, fraction, 1 << self.fraction_bits);
        let (is_subnormal, one) = (out.compare_with(CompareOp::Equal, exponent, 0), out.word(1));
        (out.select(is_subnormal, fraction, normal), out.select(is_subnormal, one, exponent))
    }
}

fn compare_with(out: &mut Emitter<'_>, op: CompareOp, float: Value, number: f64) -> Value {
    let number = out.float(number, out.ty(float));
    out.compare(op, float, number)
}

fn unary(out: &mut Emitter<'_>, native: Native, float: Value) -> Value {
    out.native(native, &[float], out.ty(float))
}

/// Toward zero and saturating, with 0 for a NaN.
pub(super) fn to_integer(out: &mut Emitter<'_>, abilities: Abilities, float: Value, ty: TypeId) -> Value {
    let Some(int) = out.types.int(ty) else { return compare_with(out, CompareOp::NotEqual, float, 0.0) };
    let inside = if int.bits < 32 {
        let word = out.native(Native::ToInteger, &[float], TypeId::S32);
        out.convert(word, ty)
    } else if abilities.has_int(int.bits) {
        out.native(Native::ToInteger, &[float], ty)
    } else {
        to_wide(out, float, ty)
    };
    let beyond_max = 2f64.powi((int.bits - u32::from(int.signed)) as i32);
    let edges = [
        (compare_with(out, CompareOp::GreaterOrEqual, float, beyond_max), int.max()),
        (compare_with(out, CompareOp::LessOrEqual, float, int.min() as f64), int.min() as u128),
        (out.differ(float, float), 0),
    ];
    edges.into_iter().fold(inside, |otherwise, (applies, bits)| {
        let edge = out.constant(bits, ty);
        out.select(applies, edge, otherwise)
    })
}

/// For a float that the integer holds.
fn to_wide(out: &mut Emitter<'_>, float: Value, ty: TypeId) -> Value {
    let (format, bits) = (Format::of(out.ty(float)), unsigned(out.types.layout(ty).size as u32 * 8));
    let (mantissa, exponent) = format.unpack(out, float);
    let (mantissa, whole) = (out.convert(mantissa, bits), out.word(format.bias + format.fraction_bits));
    let [up, down] = [(exponent, whole), (whole, exponent)].map(|(left, right)| {
        let distance = out.sub(left, right);
        out.convert(distance, bits)
    });
    let (has_fraction, raised, lowered) = (out.less(exponent, whole), out.shl(mantissa, up), out.shr(mantissa, down));
    let (size, zero) = (out.select(has_fraction, lowered, raised), out.constant(0, bits));
    let is_below_one = out.compare_with(CompareOp::Less, exponent, format.bias.into());
    let (size, is_negative) = (out.select(is_below_one, zero, size), compare_with(out, CompareOp::Less, float, 0.0));
    let result = negate_if(out, is_negative, size);
    out.convert(result, ty)
}

/// From a `u32`, in exact halves, because some drivers round twice when the top bit is set.
pub(super) fn from_word(out: &mut Emitter<'_>, word: Value, ty: TypeId) -> Value {
    if ty == TypeId::F64 {
        return out.convert(word, ty);
    }
    let [high, low] = [(BinaryOp::ShiftRight, 16), (BinaryOp::And, 0xFFFF)].map(|(op, operand)| {
        let half = out.binary_with(op, word, operand);
        let half = out.convert(half, TypeId::S32);
        out.convert(half, ty)
    });
    let scale = out.float(65536.0, ty);
    let high = out.mul(high, scale);
    out.add(high, low)
}

/// From 64 or 128 bits, rounded once. Drivers that have `Int64` may round twice, so this serves them too.
pub(super) fn from_wide(out: &mut Emitter<'_>, integer: Value, ty: TypeId) -> Value {
    let (format, bits, size) = (Format::of(ty), width(out, integer), magnitude(out, integer));
    let zeros = leading_zeros(out, size);
    let zeros = out.binary_with(BinaryOp::And, zeros, (bits - 1).into());
    let amount = out.convert(zeros, out.ty(size));
    let normal = out.shl(size, amount);
    let mut words = to_words(out, normal);
    let mut kept = words.split_off(words.len() - out.types.layout(ty).size as usize / 4);
    // The words that are dropped only break ties.
    let dropped = words.iter().fold(out.word(0), |any, &word| out.or(any, word));
    let is_inexact = out.compare_with(CompareOp::NotEqual, dropped, 0);
    let sticky = out.convert(is_inexact, TypeId::U32);
    kept[0] = out.or(kept[0], sticky);
    // The top word counts as a number in [1, 2).
    let parts = kept.iter().rev().zip([-31, -63]).map(|(&word, power)| {
        let (word, scale) = (from_word(out, word, ty), out.float(2f64.powi(power), ty));
        out.mul(word, scale)
    });
    let parts: Vec<Value> = parts.collect();
    let rounded = parts[1..].iter().fold(parts[0], |sum, &part| out.add(sum, part));
    let highest = out.word(format.bias + bits - 1);
    let exponent = out.sub(highest, zeros);
    let scale = [out.word(0), out.binary_with(BinaryOp::ShiftLeft, exponent, (format.fraction_bits % 32).into())];
    let scale = from_words(out, &scale[2 - kept.len()..], ty);
    let (result, is_negative) = (out.mul(rounded, scale), is_negative(out, integer));
    negate_if(out, is_negative, result)
}

/// C's `fmod`, by long division of the mantissas. `OpFRem` is only as good as a rounded quotient.
pub(super) fn remainder(out: &mut Emitter<'_>, left: Value, right: Value) -> Value {
    let ty = out.ty(left);
    let (format, bits) = (Format::of(ty), unsigned(width(out, left)));
    let [dividend, divisor] = [left, right].map(|float| {
        let size = unary(out, Native::Abs, float);
        out.reinterpret(size, bits)
    });
    let infinity = u128::from(2 * format.bias + 1) << format.fraction_bits;
    let faults = [
        (CompareOp::GreaterOrEqual, dividend, infinity),
        (CompareOp::Greater, divisor, infinity),
        (CompareOp::Equal, divisor, 0),
    ];
    let is_undefined = faults.into_iter().fold(out.constant(0, TypeId::BOOL), |any, (op, value, bound)| {
        let applies = out.compare_with(op, value, bound);
        out.or(any, applies)
    });
    let (result, is_smaller) = (out.variable(dividend), out.less(dividend, divisor));
    let is_settled = out.or(is_undefined, is_smaller);
    out.branch(
        is_settled,
        |_| {},
        |out| {
            let ((mantissa, high), (modulus, low)) = (format.unpack(out, left), format.unpack(out, right));
            // A subnormal modulus is raised, so that one subtraction is enough in each round.
            let spare_bits = width(out, left) - format.fraction_bits - 1;
            let gap = |out: &mut Emitter<'_>, mantissa| {
                let zeros = leading_zeros(out, mantissa);
                out.binary_with(BinaryOp::Subtract, zeros, spare_bits.into())
            };
            let [(mantissa, lost), (modulus, raised)] = [mantissa, modulus].map(|mantissa| {
                let gap = gap(out, mantissa);
                let amount = out.convert(gap, bits);
                (out.shl(mantissa, amount), gap)
            });
            let reduce = |out: &mut Emitter<'_>, value| {
                let (is_less, reduced) = (out.less(value, modulus), out.sub(value, modulus));
                let rest = out.select(is_less, value, reduced);
                out.store(result, rest);
            };
            reduce(out, mantissa);
            let (start, end, step) = (out.add(low, lost), out.add(high, raised), out.word(1));
            out.count(start, end, step, |out, _| {
                let rest = out.load(result);
                let doubled = out.binary_with(BinaryOp::ShiftLeft, rest, 1);
                reduce(out, doubled);
            });
            let (rest, raised) = (out.load(result), out.convert(raised, bits));
            let rest = out.shr(rest, raised);
            let (gap, room) = (gap(out, rest), out.binary_with(BinaryOp::Subtract, low, 1));
            let is_normal = out.less(gap, room);
            let moved = out.select(is_normal, gap, room);
            let exponent = out.sub(room, moved);
            let (moved, exponent) = (out.convert(moved, bits), out.convert(exponent, bits));
            // The leading bit of a normal mantissa adds the one that the exponent lacks.
            let (mantissa, exponent) =
                (out.shl(rest, moved), out.binary_with(BinaryOp::ShiftLeft, exponent, format.fraction_bits.into()));
            let (packed, is_zero) = (out.add(mantissa, exponent), out.compare_with(CompareOp::Equal, rest, 0));
            let packed = out.select(is_zero, rest, packed);
            out.store(result, packed);
        },
    );
    let size = out.load(result);
    let size = out.reinterpret(size, ty);
    let (value, nan) = (copy_sign(out, size, left), out.float(f64::NAN, ty));
    out.select(is_undefined, nan, value)
}

fn copy_sign(out: &mut Emitter<'_>, size: Value, sign: Value) -> Value {
    let (mut words, signs) = (to_words(out, size), to_words(out, sign));
    let top = words.len() - 1;
    let (rest, sign) =
        (out.binary_with(BinaryOp::And, words[top], 0x7FFF_FFFF), out.binary_with(BinaryOp::And, signs[top], 1 << 31));
    words[top] = out.or(rest, sign);
    from_words(out, &words, out.ty(size))
}

pub(super) fn intrinsic(out: &mut Emitter<'_>, stem: &str, arguments: &[Value]) -> Option<Value> {
    let ty = out.ty(arguments[0]);
    let native = match (stem, arguments) {
        ("sqrt", [_]) => Native::Sqrt,
        ("fabs", [_]) => Native::Abs,
        ("floor", [_]) => Native::Floor,
        ("ceil", [_]) => Native::Ceil,
        ("trunc", [_]) => Native::Truncate,
        ("roundeven" | "rint" | "nearbyint", [_]) => Native::RoundEven,
        ("minnum", [_, _]) => Native::Min,
        ("maxnum", [_, _]) => Native::Max,
        ("fma", [_, _, _]) => Native::Fma,
        ("fmuladd", &[left, right, addend]) => {
            let product = out.push(Op::Gpu(GpuOp::Fast(BinaryOp::Multiply, left, right)), ty);
            return Some(out.push(Op::Gpu(GpuOp::Fast(BinaryOp::Add, product, addend)), ty));
        }
        ("canonicalize", &[value]) => return Some(value),
        ("copysign", &[size, sign]) => return Some(copy_sign(out, size, sign)),
        ("round", &[value]) => {
            // The float just below a half, so that adding it carries only from a half up.
            let almost_half = out.float(0.5 - 2f64.powi(-2 - Format::of(ty).fraction_bits as i32), ty);
            let size = unary(out, Native::Abs, value);
            let raised = out.add(size, almost_half);
            let whole = unary(out, Native::Floor, raised);
            return Some(copy_sign(out, whole, value));
        }
        ("minimum" | "maximum", &[left, right]) => return Some(extreme(out, stem == "minimum", left, right)),
        _ => return None,
    };
    Some(out.native(native, arguments, ty))
}

/// A NaN wins, and -0 is less than 0.
fn extreme(out: &mut Emitter<'_>, is_minimum: bool, left: Value, right: Value) -> Value {
    let top = to_words(out, left).pop().expect("a float has a word");
    let prefers_left =
        out.compare_with(if is_minimum { CompareOp::GreaterOrEqual } else { CompareOp::Less }, top, 1 << 31);
    let is_beyond = out.compare(if is_minimum { CompareOp::Less } else { CompareOp::Greater }, left, right);
    let (is_tied, is_nan) = (out.equal(left, right), out.differ(left, left));
    let wins = out.select(is_tied, prefers_left, is_beyond);
    let wins = out.or(wins, is_nan);
    out.select(wins, left, right)
}
