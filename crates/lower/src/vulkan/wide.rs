//! Integers of 64 and 128 bits on a device without them, as `u32` words.
//!
//! Division and conversions with floats have been written out before, and only plain variables hold such integers.

use rustc_hash::FxHashMap;
use thrust_ir::{BinaryOp, Body, CompareOp, LocalId, Native, Op, TypeId, Types, UnaryOp, Value};

use super::Abilities;
use super::words::{from_words, to_words};
use crate::{Emitter, Rewriter, Step, rewrite};

type Words = Vec<Value>;

pub(super) fn split(types: &mut Types, body: &Body, abilities: Abilities) -> Body {
    let mut splitter = Splitter { abilities, values: FxHashMap::default(), variables: FxHashMap::default() };
    rewrite(types, body, |rewriter, value| splitter.step(rewriter, value))
}

struct Splitter {
    abilities: Abilities,
    values: FxHashMap<Value, Words>,
    /// The address of each word.
    variables: FxHashMap<LocalId, Words>,
}

impl Splitter {
    fn word_count(&self, types: &Types, ty: TypeId) -> Option<usize> {
        types.int(ty).filter(|int| int.bits > 32 && !self.abilities.has_int(int.bits)).map(|int| int.bits as usize / 32)
    }

    fn variable(&mut self, rewriter: &mut Rewriter<'_>, address: Value, count: usize) -> Words {
        let Op::Local(local) = rewriter.old[address].op else { unreachable!("other memory holds words already") };
        let words = || (0..count).map(|_| rewriter.out.temporary(TypeId::U32)).collect();
        self.variables.entry(local).or_insert_with(words).clone()
    }

    fn step(&mut self, rewriter: &mut Rewriter<'_>, value: Value) -> Step {
        let old = rewriter.old;
        let ty = old[value].ty;
        if let Some(count) = self.word_count(rewriter.out.types, ty) {
            let words = self.compute(rewriter, value, count);
            self.values.insert(value, words);
            return Step::Done;
        }
        let out = &mut rewriter.out;
        match old[value].op {
            Op::Store { address, value, .. } if self.values.contains_key(&value) => {
                let words = self.values[&value].clone();
                let places = self.variable(rewriter, address, words.len());
                places.into_iter().zip(words).for_each(|(place, word)| rewriter.out.store(place, word));
                Step::Done
            }
            Op::Compare(op, left, right) if self.values.contains_key(&left) => {
                let is_signed = is_signed(out, old[left].ty);
                Step::Replace(compare(out, op, &self.values[&left], &self.values[&right], is_signed))
            }
            Op::Convert(operand) | Op::Reinterpret(operand) if self.values.contains_key(&operand) => {
                Step::Replace(from_words(out, &self.values[&operand], ty))
            }
            _ => Step::Keep,
        }
    }

    fn compute(&mut self, rewriter: &mut Rewriter<'_>, value: Value, count: usize) -> Words {
        let old = rewriter.old;
        match old[value].op {
            Op::Const(bits) => (0..count).map(|index| rewriter.out.word((bits.get() >> (32 * index)) as u32)).collect(),
            Op::Load { address, .. } => {
                self.variable(rewriter, address, count).into_iter().map(|place| rewriter.out.load(place)).collect()
            }
            Op::Convert(operand) | Op::Reinterpret(operand) => {
                let mut words = self.values.get(&operand).cloned().unwrap_or_else(|| {
                    let operand = rewriter.get(operand);
                    to_words(&mut rewriter.out, operand)
                });
                let is_signed = is_signed(&rewriter.out, old[operand].ty);
                words.resize(count, extension(&mut rewriter.out, &words, is_signed));
                words
            }
            Op::Select { condition, if_true, if_false } => {
                let condition = rewriter.get(condition);
                select(&mut rewriter.out, condition, &self.values[&if_true], &self.values[&if_false])
            }
            Op::Unary(UnaryOp::Not, operand) => {
                self.values[&operand].iter().map(|&word| rewriter.out.not(word)).collect()
            }
            Op::Unary(UnaryOp::Negate, operand) => {
                let zero = vec![rewriter.out.word(0); count];
                subtract(&mut rewriter.out, &zero, &self.values[&operand])
            }
            Op::Binary(op, left, right) => {
                let is_signed = is_signed(&rewriter.out, old[value].ty);
                binary(&mut rewriter.out, op, &self.values[&left], &self.values[&right], is_signed)
            }
            ref op => unreachable!("{op:?} on a wide integer has been written out"),
        }
    }
}

fn is_signed(out: &Emitter<'_>, ty: TypeId) -> bool {
    out.types.int(ty).is_some_and(|int| int.signed)
}

/// The word that would come above the others.
fn extension(out: &mut Emitter<'_>, words: &[Value], is_signed: bool) -> Value {
    if !is_signed {
        return out.word(0);
    }
    let top = out.convert(words[words.len() - 1], TypeId::S32);
    let sign = out.binary_with(BinaryOp::ShiftRight, top, 31);
    out.convert(sign, TypeId::U32)
}

fn select(out: &mut Emitter<'_>, condition: Value, if_true: &[Value], if_false: &[Value]) -> Words {
    if_true.iter().zip(if_false).map(|(&if_true, &if_false)| out.select(condition, if_true, if_false)).collect()
}

fn binary(out: &mut Emitter<'_>, op: BinaryOp, left: &[Value], right: &[Value], is_signed: bool) -> Words {
    match op {
        BinaryOp::Add => add(out, left, right),
        BinaryOp::Subtract => subtract(out, left, right),
        BinaryOp::Multiply => multiply(out, left, right),
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => {
            left.iter().zip(right).map(|(&left, &right)| out.binary(op, left, right)).collect()
        }
        BinaryOp::ShiftLeft => {
            let (zero, from_top): (_, Words) = (out.word(0), left.iter().rev().copied().collect());
            shift(out, [op, BinaryOp::ShiftRight], from_top, right[0], zero).into_iter().rev().collect()
        }
        BinaryOp::ShiftRight => {
            let fill = extension(out, left, is_signed);
            shift(out, [op, BinaryOp::ShiftLeft], left.to_vec(), right[0], fill)
        }
        BinaryOp::Divide | BinaryOp::Remainder => unreachable!("a wide division has been written out"),
    }
}

fn add(out: &mut Emitter<'_>, left: &[Value], right: &[Value]) -> Words {
    let mut carry = out.word(0);
    let column = |(&left, &right)| {
        let partial = out.add(left, right);
        let sum = out.add(partial, carry);
        let (first, second) = (out.less(partial, left), out.less(sum, partial));
        let overflowed = out.or(first, second);
        carry = out.convert(overflowed, TypeId::U32);
        sum
    };
    left.iter().zip(right).map(column).collect()
}

fn subtract(out: &mut Emitter<'_>, left: &[Value], right: &[Value]) -> Words {
    let mut borrow = out.word(0);
    let column = |(&left, &right)| {
        let partial = out.sub(left, right);
        let difference = out.sub(partial, borrow);
        let (first, second) = (out.less(left, right), out.less(partial, borrow));
        let overflowed = out.or(first, second);
        borrow = out.convert(overflowed, TypeId::U32);
        difference
    };
    left.iter().zip(right).map(column).collect()
}

fn multiply(out: &mut Emitter<'_>, left: &[Value], right: &[Value]) -> Words {
    let zeros = vec![out.word(0); left.len()];
    let mut product = zeros.clone();
    for (start, &factor) in right.iter().enumerate() {
        let (mut lows, mut highs) = (zeros.clone(), zeros.clone());
        for (column, &word) in (start..left.len()).zip(left) {
            lows[column] = out.mul(word, factor);
            if let Some(high) = highs.get_mut(column + 1) {
                *high = out.native(Native::MultiplyHigh, &[word, factor], TypeId::U32);
            }
        }
        let row = add(out, &lows, &highs);
        product = add(out, &product, &row);
    }
    product
}

/// Moves bits toward the first word by `forward`, and brings in `fill` behind the last.
fn shift(out: &mut Emitter<'_>, [forward, back]: [BinaryOp; 2], mut words: Words, amount: Value, fill: Value) -> Words {
    for distance in (0..words.len().ilog2()).map(|level| 1 << level) {
        let bit = out.binary_with(BinaryOp::And, amount, 32 * distance as u128);
        let is_set = out.compare_with(CompareOp::NotEqual, bit, 0);
        let moved = [&words[distance..], &vec![fill; distance]].concat();
        words = select(out, is_set, &moved, &words);
    }
    let within = out.binary_with(BinaryOp::And, amount, 31);
    if out.bits(within) == Some(0) {
        return words;
    }
    // In two steps, because a shift by 32 is undefined.
    let rest = out.binary_with(BinaryOp::Xor, within, 31);
    words.push(fill);
    let join = |pair: &[Value]| {
        let (own, next) = (out.binary(forward, pair[0], within), out.binary_with(back, pair[1], 1));
        let next = out.binary(back, next, rest);
        out.or(own, next)
    };
    words.windows(2).map(join).collect()
}

fn compare(out: &mut Emitter<'_>, op: CompareOp, left: &[Value], right: &[Value], is_signed: bool) -> Value {
    // The highest word that differs decides.
    (1..left.len()).fold(out.compare(op, left[0], right[0]), |lower, index| {
        let ty = if is_signed && index + 1 == left.len() { TypeId::S32 } else { TypeId::U32 };
        let (left, right) = (out.convert(left[index], ty), out.convert(right[index], ty));
        let (is_tied, verdict) = (out.equal(left, right), out.compare(op, left, right));
        out.select(is_tied, lower, verdict)
    })
}
