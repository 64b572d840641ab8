//! The running state of reductions: a value for each, and for `argmin` and `argmax` a position after it.

use thrust_ir::{BinaryOp, CompareOp, Reduction};
use thrust_tensor::{Axes, AxisId, ExprId, ExprKind};

use super::code::Code;
use super::element::{Element, lanes_of};
use super::frame::Frame;
use super::number::Int;
use super::point::Point;
use crate::builder::Value;

/// An `f32` sum of up to this many terms stays accurate enough in `f32`, block by block.
const LONGEST_NARROW_SUM: i64 = 8192;

#[derive(Clone, Copy)]
struct Accumulator {
    id: ExprId,
    reduction: Reduction,
    operand: ExprId,
    element: Element,
    /// The type in which the results of blocks are put together.
    total: Element,
}

/// The reductions of one pass over the reducing axis. Their states follow one another in one list of values.
pub struct Pass<'c> {
    code: &'c Code<'c>,
    pub axis: AxisId,
    members: Vec<Accumulator>,
}

impl Accumulator {
    fn has_position(self) -> bool {
        matches!(self.reduction, Reduction::ArgMin | Reduction::ArgMax)
    }

    fn seeks_least(self) -> bool {
        matches!(self.reduction, Reduction::Min | Reduction::ArgMin)
    }

    fn beats<'c>(self, code: &Code<'c>, new: Value<'c>, old: Value<'c>) -> Value<'c> {
        code.compare(if self.seeks_least() { CompareOp::Less } else { CompareOp::Greater }, self.element, new, old)
    }

    /// As [`Self::beats`], but a NaN beats any number.
    fn displaces<'c>(self, code: &Code<'c>, new: Value<'c>, old: Value<'c>) -> Value<'c> {
        if !self.element.is_float() {
            return self.beats(code, new, old);
        }
        let is_number = code.compare(CompareOp::Equal, self.element, old, old);
        code.select(code.is_nan(self.element, new), is_number, self.beats(code, new, old))
    }

    /// All of `new` comes after all of `old` on the axis.
    fn merge<'c>(self, code: &Code<'c>, old: &[Value<'c>], new: &[Value<'c>]) -> Vec<Value<'c>> {
        match self.reduction {
            Reduction::Sum => vec![code.binary(BinaryOp::Add, self.element, old[0], new[0])],
            Reduction::Min | Reduction::Max => {
                let best = code.select(self.beats(code, new[0], old[0]), new[0], old[0]);
                vec![if self.element.is_float() {
                    code.select(code.is_nan(self.element, new[0]), new[0], best)
                } else {
                    best
                }]
            }
            Reduction::ArgMin | Reduction::ArgMax => {
                let wins = self.displaces(code, new[0], old[0]);
                vec![code.select(wins, new[0], old[0]), code.select(wins, new[1], old[1])]
            }
        }
    }

    /// Merges the lanes of a state. NaNs and positions are settled afterwards, which keeps each step one instruction.
    fn collapse<'c>(self, code: &'c Code<'c>, state: &[Value<'c>]) -> Vec<Value<'c>> {
        let (element, values) = (self.element, state[0]);
        if self.reduction == Reduction::Sum {
            return vec![pairwise(code, element, values, |low, high| code.binary(BinaryOp::Add, element, low, high))];
        }
        let mut best = pairwise(code, element, values, |low, high| code.select(self.beats(code, high, low), high, low));
        let nans = element.is_float().then(|| code.is_nan(element, values));
        if let Some(nans) = nans {
            best = code.select(code.test(nans, false), code.constant(element, element.float_bits(f64::NAN)), best);
        }
        let [_, positions] = state[..] else { return vec![best] };
        let is_equal = code.compare(CompareOp::Equal, element, values, best);
        let is_best = nans.map_or(is_equal, |nans| code.binary(BinaryOp::Or, Element::Bool, nans, is_equal));
        let candidates = code.select(is_best, positions, code.int(i64::MAX).value());
        let earlier = |low, high| code.select(code.compare(CompareOp::Less, Element::S64, high, low), high, low);
        vec![best, pairwise(code, Element::S64, candidates, earlier)]
    }
}

fn pairwise<'c>(
    code: &'c Code<'c>,
    element: Element,
    mut vector: Value<'c>,
    merge: impl Fn(Value<'c>, Value<'c>) -> Value<'c>,
) -> Value<'c> {
    while let Some(half @ 1..) = lanes_of(vector).map(|lanes| lanes / 2) {
        let [low, high] = [0, half].map(|start| code.shuffle(element, vector, vector, start..start + half));
        vector = merge(low, high);
    }
    code.lane(element, vector, code.int(0).value())
}

impl<'c> Pass<'c> {
    pub fn new(frame: &Frame<'c>, reductions: &[ExprId]) -> Pass<'c> {
        let axis = frame.reducing_axis().expect("a group with reductions has their axis");
        let is_long = frame.bound(axis).is_none_or(|extent| extent > LONGEST_NARROW_SUM);
        let member = |&id: &ExprId| {
            let (reduction, operand) = frame.reduction(id)?;
            let element = frame.element(if reduction == Reduction::Sum { id } else { operand });
            let widens = is_long && reduction == Reduction::Sum && element.is_float();
            Some(Accumulator {
                id,
                reduction,
                operand,
                element,
                total: if widens { Element::Float(64) } else { element },
            })
        };
        Pass { code: frame.code, axis, members: reductions.iter().filter_map(member).collect() }
    }

    pub fn operands(&self) -> Vec<ExprId> {
        self.members.iter().map(|member| member.operand).collect()
    }

    pub fn has_f64_sum(&self) -> bool {
        self.members.iter().any(|member| member.reduction == Reduction::Sum && member.element == Element::Float(64))
    }

    pub fn widest_element(&self) -> Element {
        self.members.iter().map(|member| member.element).max_by_key(|element| element.bits()).unwrap_or(Element::S32)
    }

    /// The types of the values of a block's state, or of the total's.
    pub fn elements(&self, total: bool) -> Vec<Element> {
        let of = |member: &Accumulator| {
            [if total { member.total } else { member.element }]
                .into_iter()
                .chain(member.has_position().then_some(Element::S64))
        };
        self.members.iter().flat_map(of).collect()
    }

    /// Each member with the places of its state.
    fn parts(&self) -> impl Iterator<Item = (Accumulator, std::ops::Range<usize>)> {
        self.members.iter().scan(0, |end, &member| {
            let start = std::mem::replace(end, *end + 1 + usize::from(member.has_position()));
            Some((member, start..*end))
        })
    }

    /// Each reduction, with the place of its result in the state.
    pub fn results(&self) -> impl Iterator<Item = (ExprId, usize)> {
        self.parts().map(|(member, part)| (member.id, part.end - 1))
    }

    /// The state before any element, when the first will be at `start`.
    pub fn empty(&self, start: Int<'c>, lanes: Option<i64>) -> Vec<Value<'c>> {
        let of = |member: &Accumulator| {
            let (least, greatest) = member.element.limits();
            let bits = match member.reduction {
                Reduction::Sum => 0,
                _ if member.seeks_least() => greatest,
                _ => least,
            };
            [self.code.constant(member.element, bits)].into_iter().chain(member.has_position().then(|| start.value()))
        };
        self.members.iter().flat_map(of).map(|value| self.code.stretch(value, lanes)).collect()
    }

    /// Takes in the elements at `point`.
    pub fn step(&self, point: &mut Point<'_, 'c>, state: &[Value<'c>]) -> Vec<Value<'c>> {
        let (code, frame) = (self.code, point.frame);
        let lanes = point.vector_in(Axes::of(self.axis)).map(|vector| vector.1);
        let mut next = Vec::new();
        for (member, part) in self.parts() {
            let is_plain_sum = member.reduction == Reduction::Sum && frame.element(member.operand) == member.element;
            if let ExprKind::Binary(BinaryOp::Multiply, a, b) = frame.exprs[member.operand].kind
                && is_plain_sum
                && !point.has(member.operand)
            {
                next.push(code.multiply_add(member.element, point.value(a), point.value(b), state[part.start]));
                continue;
            }
            let mut new =
                vec![code.convert(point.value(member.operand), frame.element(member.operand), member.element)];
            if member.has_position() {
                let first = point.position(self.axis).value();
                let each =
                    |count| code.binary(BinaryOp::Add, Element::S64, first, code.lane_numbers(Element::S64, count));
                new.push(lanes.map_or(first, |lanes| each(lanes.count)));
            }
            next.extend(member.merge(code, &state[part], &new));
        }
        let Some(mask) = lanes.and_then(|lanes| lanes.mask) else { return next };
        next.into_iter().zip(state).map(|(new, &old)| code.select(mask, new, old)).collect()
    }

    /// Two states of blocks, or two totals, as one. `new` comes later on the axis.
    pub fn merge(&self, old: &[Value<'c>], new: &[Value<'c>]) -> Vec<Value<'c>> {
        self.parts().flat_map(|(member, part)| member.merge(self.code, &old[part.clone()], &new[part])).collect()
    }

    /// A block's state as a total.
    pub fn widen(&self, state: &[Value<'c>]) -> Vec<Value<'c>> {
        let types = self.elements(false).into_iter().zip(self.elements(true));
        state.iter().zip(types).map(|(&value, (from, to))| self.code.convert(value, from, to)).collect()
    }

    /// Merges the lanes of a block's state.
    pub fn collapse(&self, state: &[Value<'c>]) -> Vec<Value<'c>> {
        self.parts().flat_map(|(member, part)| member.collapse(self.code, &state[part])).collect()
    }
}
