//! Integer division, and LLVM's integer intrinsics.

use thrust_ir::{BinaryOp, CompareOp, IntType, Native, TypeId, Value};

use crate::Emitter;
use crate::vulkan::Abilities;
use crate::vulkan::words::{from_words, signed, to_words, unsigned, width};

fn int_of(out: &Emitter<'_>, value: Value) -> IntType {
    out.types.int(out.ty(value)).expect("the value is an integer")
}

fn as_unsigned(out: &mut Emitter<'_>, value: Value) -> Value {
    out.convert(value, unsigned(width(out, value)))
}

pub(super) fn is_negative(out: &mut Emitter<'_>, value: Value) -> Value {
    out.compare_with(CompareOp::Less, value, 0)
}

pub(super) fn negate_if(out: &mut Emitter<'_>, condition: Value, value: Value) -> Value {
    let negated = out.negate(value);
    out.select(condition, negated, value)
}

/// Unsigned, so that the minimum has one.
pub(super) fn magnitude(out: &mut Emitter<'_>, value: Value) -> Value {
    let (is_negative, bits) = (is_negative(out, value), as_unsigned(out, value));
    negate_if(out, is_negative, bits)
}

fn signs_differ(out: &mut Emitter<'_>, left: Value, right: Value) -> Value {
    let mixed = out.xor(left, right);
    is_negative(out, mixed)
}

/// A quotient or a remainder.
pub(super) fn divide(out: &mut Emitter<'_>, abilities: Abilities, op: BinaryOp, left: Value, right: Value) -> Value {
    let int = int_of(out, left);
    if int.bits <= 32 || abilities.has_int(int.bits) {
        if op == BinaryOp::Divide || !int.signed {
            return out.binary(op, left, right);
        }
        // Vulkan leaves `OpSRem` undefined for negative operands, and vendors do differ.
        let quotient = out.div(left, right);
        let multiple = out.mul(quotient, right);
        return out.sub(left, multiple);
    }
    let (dividend, divisor) = (magnitude(out, left), magnitude(out, right));
    let size = if out.bits(divisor).is_some_and(u128::is_power_of_two) {
        out.binary(op, dividend, divisor)
    } else {
        long_division(out, op, dividend, divisor)
    };
    let is_negative = if op == BinaryOp::Divide { signs_differ(out, left, right) } else { is_negative(out, left) };
    let result = negate_if(out, is_negative, size);
    out.convert(result, out.ty(left))
}

fn long_division(out: &mut Emitter<'_>, op: BinaryOp, dividend: Value, divisor: Value) -> Value {
    let (ty, bits) = (out.ty(dividend), width(out, dividend));
    let (result, both) = (out.temporary(ty), out.or(dividend, divisor));
    let is_small = out.compare_with(CompareOp::LessOrEqual, both, u32::MAX.into());
    let in_one_word = |out: &mut Emitter<'_>| {
        let (dividend, divisor) = (out.convert(dividend, TypeId::U32), out.convert(divisor, TypeId::U32));
        let word = out.binary(op, dividend, divisor);
        let value = out.convert(word, ty);
        out.store(result, value);
    };
    out.branch(is_small, in_one_word, |out| {
        // The dividend's bits leave `quotient` at the top as the result's enter at the bottom.
        let zero = out.constant(0, ty);
        let (quotient, remainder) = (out.variable(dividend), out.variable(zero));
        let (start, end, step) = (out.word(0), out.word(bits), out.word(1));
        out.count(start, end, step, |out, _| {
            let (pending, rest) = (out.load(quotient), out.load(remainder));
            let next_bit = out.binary_with(BinaryOp::ShiftRight, pending, (bits - 1).into());
            let [pending, rest] = [pending, rest].map(|value| out.binary_with(BinaryOp::ShiftLeft, value, 1));
            let rest = out.or(rest, next_bit);
            let (fits, reduced) = (out.compare(CompareOp::GreaterOrEqual, rest, divisor), out.sub(rest, divisor));
            let (new_bit, rest) = (out.convert(fits, ty), out.select(fits, reduced, rest));
            let pending = out.or(pending, new_bit);
            out.store(quotient, pending);
            out.store(remainder, rest);
        });
        out.copy(result, if op == BinaryOp::Divide { quotient } else { remainder });
    });
    out.load(result)
}

/// Splits `s` or `u` off an intrinsic's name, and gives the two operands that signedness.
fn by_prefix<'n>(out: &mut Emitter<'_>, name: &'n str, arguments: &[Value]) -> Option<(&'n str, Value, Value)> {
    let (&[left, right], (prefix, operation)) = (arguments, name.split_at_checked(1)?) else { return None };
    let bits = out.types.int(out.ty(left)).filter(|_| matches!(prefix, "s" | "u"))?.bits;
    let ty = TypeId::int(IntType { bits, signed: prefix == "s" });
    Some((operation, out.convert(left, ty), out.convert(right, ty)))
}

/// The wrapped result, and whether it is not the true one.
pub(super) fn with_overflow(
    out: &mut Emitter<'_>,
    abilities: Abilities,
    name: &str,
    arguments: &[Value],
) -> Option<(Value, Value)> {
    let (operation, left, right) = by_prefix(out, name, arguments)?;
    Some(match operation {
        "add" | "sub" => {
            let (op, wrong_way) = if operation == "add" {
                (BinaryOp::Add, CompareOp::Less)
            } else {
                (BinaryOp::Subtract, CompareOp::Greater)
            };
            let result = out.binary(op, left, right);
            let (went_wrong_way, should_have) = (out.compare(wrong_way, result, left), is_negative(out, right));
            (result, out.xor(went_wrong_way, should_have))
        }
        "shl" => {
            let result = out.shl(left, right);
            let back = out.shr(result, right);
            (result, out.differ(back, left))
        }
        "mul" => (out.mul(left, right), product_overflows(out, abilities, left, right)),
        _ => return None,
    })
}

fn product_overflows(out: &mut Emitter<'_>, abilities: Abilities, left: Value, right: Value) -> Value {
    let (first, second) = (magnitude(out, left), magnitude(out, right));
    let (ty, is_negative) = (out.ty(first), signs_differ(out, left, right));
    let one_more = out.convert(is_negative, ty);
    let limit = out.binary_with(BinaryOp::Add, one_more, int_of(out, left).max());
    let is_zero = out.compare_with(CompareOp::Equal, second, 0);
    let one = out.constant(1, ty);
    let divisor = out.select(is_zero, one, second);
    let most = divide(out, abilities, BinaryOp::Divide, limit, divisor);
    let (is_more, counts) = (out.less(most, first), out.not(is_zero));
    out.and(is_more, counts)
}

fn saturating(out: &mut Emitter<'_>, abilities: Abilities, name: &str, arguments: &[Value]) -> Option<Value> {
    let (result, overflowed) = with_overflow(out, abilities, name, arguments)?;
    let (ty, int) = (out.ty(result), int_of(out, result));
    let left = out.convert(arguments[0], ty);
    let is_below = if name == "usub" { out.constant(1, TypeId::BOOL) } else { is_negative(out, left) };
    let (min, max) = (out.constant(int.min() as u128, ty), out.constant(int.max(), ty));
    let bound = out.select(is_below, min, max);
    Some(out.select(overflowed, bound, result))
}

/// The result has the first argument's value in some integer type.
pub(super) fn intrinsic(out: &mut Emitter<'_>, abilities: Abilities, stem: &str, arguments: &[Value]) -> Option<Value> {
    let (value, bits) = (as_unsigned(out, arguments[0]), width(out, arguments[0]));
    Some(match (stem, arguments) {
        ("smin" | "smax" | "umin" | "umax", _) => {
            let (which, left, right) = by_prefix(out, stem, arguments)?;
            let is_left = out.compare(if which == "min" { CompareOp::Less } else { CompareOp::Greater }, left, right);
            out.select(is_left, left, right)
        }
        ("abs", _) => {
            let value = out.convert(value, signed(bits));
            magnitude(out, value)
        }
        ("ctpop", _) => count_ones(out, value),
        ("ctlz", _) => leading_zeros(out, value),
        ("cttz", _) => {
            let (less, inverted) = (out.binary_with(BinaryOp::Subtract, value, 1), out.not(value));
            let below_lowest = out.and(less, inverted);
            count_ones(out, below_lowest)
        }
        ("bitreverse", _) => reverse(out, value, |out, word| out.native(Native::ReverseBits, &[word], TypeId::U32)),
        ("bswap", _) => reverse(out, value, swap_bytes),
        ("fshl" | "fshr", &[_, low, amount]) => funnel_shift(out, stem == "fshl", value, low, amount),
        _ => return saturating(out, abilities, stem.strip_suffix(".sat")?, arguments),
    })
}

fn count_ones(out: &mut Emitter<'_>, value: Value) -> Value {
    to_words(out, value).into_iter().fold(out.word(0), |sum, word| {
        let ones = out.native(Native::CountOnes, &[word], TypeId::U32);
        out.add(sum, ones)
    })
}

/// Of an unsigned integer, as a `u32`.
pub(super) fn leading_zeros(out: &mut Emitter<'_>, value: Value) -> Value {
    let bits = width(out, value);
    (0..).step_by(32).zip(to_words(out, value)).fold(out.word(bits), |lower, (start, word)| {
        let (top, highest) = (out.word(bits - 1 - start), out.native(Native::HighestBit, &[word], TypeId::U32));
        let (is_zero, zeros) = (out.compare_with(CompareOp::Equal, word, 0), out.sub(top, highest));
        out.select(is_zero, lower, zeros)
    })
}

fn reverse(out: &mut Emitter<'_>, value: Value, reverse_word: fn(&mut Emitter<'_>, Value) -> Value) -> Value {
    let unused = 32u32.saturating_sub(width(out, value));
    let mut words: Vec<Value> = to_words(out, value).into_iter().rev().map(|word| reverse_word(out, word)).collect();
    words[0] = out.binary_with(BinaryOp::ShiftRight, words[0], unused.into());
    from_words(out, &words, out.ty(value))
}

fn swap_bytes(out: &mut Emitter<'_>, word: Value) -> Value {
    [0, 8, 16, 24].into_iter().fold(out.word(0), |swapped, shift| {
        let lowered = out.binary_with(BinaryOp::ShiftRight, word, shift);
        let (byte, raised) =
            (out.binary_with(BinaryOp::And, lowered, 0xFF), out.binary_with(BinaryOp::ShiftLeft, swapped, 8));
        out.or(raised, byte)
    })
}

fn funnel_shift(out: &mut Emitter<'_>, is_left: bool, high: Value, low: Value, amount: Value) -> Value {
    let (ty, last_bit) = (out.ty(high), u128::from(width(out, high) - 1));
    let (low, amount) = (out.convert(low, ty), out.convert(amount, ty));
    let amount = out.binary_with(BinaryOp::And, amount, last_bit);
    let rest = out.binary_with(BinaryOp::Xor, amount, last_bit);
    let sides = [(BinaryOp::ShiftLeft, high), (BinaryOp::ShiftRight, low)];
    let ((forward, own), (back, other)) = (sides[usize::from(!is_left)], sides[usize::from(is_left)]);
    let (own, other) = (out.binary(forward, own, amount), out.binary_with(back, other, 1));
    let other = out.binary(back, other, rest);
    out.or(own, other)
}
