//! Extents, positions and conditions, which fold while the code is built. One schedule thus serves both constant and
//! run-time shapes, and emits only the branches that a shape can take.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Rem, Sub};

use thrust_ir::CompareOp;

use super::code::Code;
use super::element::Element;
use crate::builder::Value;

#[derive(Clone, Copy)]
enum Known<'c, T> {
    Now(T),
    Later(Value<'c>),
}

/// An `i64`. It is divided only when it is not negative.
#[derive(Clone, Copy)]
pub struct Int<'c>(&'c Code<'c>, Known<'c, i64>);

#[derive(Clone, Copy)]
pub struct Condition<'c>(&'c Code<'c>, Known<'c, bool>);

/// From `start` up to, and without, `end`.
#[derive(Clone, Copy)]
pub struct Range<'c> {
    pub start: Int<'c>,
    pub end: Int<'c>,
}

pub trait IntoInt<'c>: Copy {
    fn into_int(self, code: &'c Code<'c>) -> Int<'c>;
}

impl<'c> IntoInt<'c> for i64 {
    fn into_int(self, code: &'c Code<'c>) -> Int<'c> {
        Int(code, Known::Now(self))
    }
}

impl<'c> IntoInt<'c> for Int<'c> {
    fn into_int(self, _: &'c Code<'c>) -> Int<'c> {
        self
    }
}

impl<'c> Code<'c> {
    pub fn int(&'c self, number: i64) -> Int<'c> {
        number.into_int(self)
    }

    pub fn computed(&'c self, value: Value<'c>) -> Int<'c> {
        Int(self, Known::Later(value))
    }

    pub fn fact(&'c self, holds: bool) -> Condition<'c> {
        Condition(self, Known::Now(holds))
    }

    pub fn condition(&'c self, value: Value<'c>) -> Condition<'c> {
        Condition(self, Known::Later(value))
    }
}

impl<'c> Int<'c> {
    pub fn known(self) -> Option<i64> {
        if let Known::Now(number) = self.1 { Some(number) } else { None }
    }

    pub fn is(self, number: i64) -> bool {
        self.known() == Some(number)
    }

    pub fn value(self) -> Value<'c> {
        match self.1 {
            Known::Now(number) => self.0.constant(Element::S64, number as u64),
            Known::Later(value) => value,
        }
    }

    fn combine(self, other: impl IntoInt<'c>, name: &str, fold: fn(i64, i64) -> i64) -> Int<'c> {
        let other = other.into_int(self.0);
        match (self.known(), other.known()) {
            (Some(a), Some(b)) => self.0.int(fold(a, b)),
            _ => self.0.computed(self.0.arithmetic(name, &[self.value(), other.value()])),
        }
    }

    pub fn min(self, other: impl IntoInt<'c>) -> Int<'c> {
        self.combine(other, "arith.minsi", i64::min)
    }

    pub fn max(self, other: impl IntoInt<'c>) -> Int<'c> {
        self.combine(other, "arith.maxsi", i64::max)
    }

    pub fn div_ceil(self, divisor: impl IntoInt<'c>) -> Int<'c> {
        (self + (divisor.into_int(self.0) - 1)) / divisor
    }

    pub fn round_up(self, unit: i64) -> Int<'c> {
        self.div_ceil(unit) * unit
    }

    pub fn less(self, other: impl IntoInt<'c>) -> Condition<'c> {
        let other = other.into_int(self.0);
        match (self.known(), other.known()) {
            (Some(a), Some(b)) => self.0.fact(a < b),
            _ => self.0.condition(self.0.compare(CompareOp::Less, Element::S64, self.value(), other.value())),
        }
    }

    pub fn at_most(self, other: impl IntoInt<'c>) -> Condition<'c> {
        self.less(other.into_int(self.0) + 1)
    }

    /// The numbers from 0 that are below this one.
    pub fn range(self) -> Range<'c> {
        Range { start: self.0.int(0), end: self }
    }
}

impl<'c, T: IntoInt<'c>> Add<T> for Int<'c> {
    type Output = Int<'c>;

    fn add(self, other: T) -> Int<'c> {
        match other.into_int(self.0) {
            other if other.is(0) => self,
            other if self.is(0) => other,
            other => self.combine(other, "arith.addi", i64::wrapping_add),
        }
    }
}

impl<'c, T: IntoInt<'c>> Sub<T> for Int<'c> {
    type Output = Int<'c>;

    fn sub(self, other: T) -> Int<'c> {
        if other.into_int(self.0).is(0) { self } else { self.combine(other, "arith.subi", i64::wrapping_sub) }
    }
}

impl<'c, T: IntoInt<'c>> Mul<T> for Int<'c> {
    type Output = Int<'c>;

    fn mul(self, other: T) -> Int<'c> {
        match other.into_int(self.0) {
            other if other.is(1) || self.is(0) => self,
            other if other.is(0) || self.is(1) => other,
            other => self.combine(other, "arith.muli", i64::wrapping_mul),
        }
    }
}

impl<'c, T: IntoInt<'c>> Div<T> for Int<'c> {
    type Output = Int<'c>;

    fn div(self, other: T) -> Int<'c> {
        let is_unchanged = other.into_int(self.0).is(1) || self.is(0);
        // A constant 0 divides only in the code of an empty output, which never runs.
        if is_unchanged { self } else { self.combine(other, "arith.divui", |a, b| a.checked_div(b).unwrap_or(0)) }
    }
}

impl<'c, T: IntoInt<'c>> Rem<T> for Int<'c> {
    type Output = Int<'c>;

    fn rem(self, other: T) -> Int<'c> {
        if other.into_int(self.0).is(1) || self.is(0) {
            return self.0.int(0);
        }
        self.combine(other, "arith.remui", |a, b| a.checked_rem(b).unwrap_or(0))
    }
}

impl<'c> Range<'c> {
    pub fn length(self) -> Int<'c> {
        self.end - self.start
    }

    /// Calls `body` in a loop with each part of this range, all but the last of which have that size.
    pub fn blocks(self, size: impl IntoInt<'c>, body: impl FnOnce(Range<'c>)) {
        self.carrying_blocks(size, &[], |block, _| {
            body(block);
            Vec::new()
        });
    }

    pub fn carrying_blocks(
        self,
        size: impl IntoInt<'c>,
        carried: &[Value<'c>],
        body: impl FnOnce(Range<'c>, &[Value<'c>]) -> Vec<Value<'c>>,
    ) -> Vec<Value<'c>> {
        let code = self.start.0;
        let (size, length) = (size.into_int(code), self.length());
        if length.at_most(size).known() == Some(true) && !length.is(0) {
            return body(self, carried);
        }
        let is_even = length.known().zip(size.known()).is_some_and(|(length, size)| size > 0 && length % size == 0);
        code.fold(self, size, carried, |start, carried| {
            body(Range { start, end: if is_even { start + size } else { (start + size).min(self.end) } }, carried)
        })
    }
}

impl<'c> Condition<'c> {
    pub fn known(self) -> Option<bool> {
        if let Known::Now(holds) = self.1 { Some(holds) } else { None }
    }

    pub fn value(self) -> Value<'c> {
        match self.1 {
            Known::Now(holds) => self.0.constant(Element::Bool, holds.into()),
            Known::Later(value) => value,
        }
    }

    pub fn choose(self, then: impl IntoInt<'c>, otherwise: impl IntoInt<'c>) -> Int<'c> {
        let (then, otherwise) = (then.into_int(self.0), otherwise.into_int(self.0));
        match self.1 {
            Known::Now(true) => then,
            Known::Now(false) => otherwise,
            Known::Later(value) => self.0.computed(self.0.select(value, then.value(), otherwise.value())),
        }
    }

    /// Both arms give values of the same types.
    pub fn either(
        self,
        then: impl FnOnce() -> Vec<Value<'c>>,
        otherwise: impl FnOnce() -> Vec<Value<'c>>,
    ) -> Vec<Value<'c>> {
        match self.1 {
            Known::Now(true) => then(),
            Known::Now(false) => otherwise(),
            Known::Later(value) => self.0.conditional(value, then, otherwise),
        }
    }

    pub fn branch(self, then: impl FnOnce(), otherwise: impl FnOnce()) {
        self.either(|| (then(), Vec::new()).1, || (otherwise(), Vec::new()).1);
    }

    pub fn then(self, body: impl FnOnce()) {
        self.branch(body, || ());
    }

    /// `absorbing` is the operand that decides alone.
    fn join(self, other: Condition<'c>, name: &str, absorbing: bool) -> Condition<'c> {
        match (self.known(), other.known()) {
            (Some(holds), _) => [other, self][usize::from(holds == absorbing)],
            (_, Some(holds)) => [self, other][usize::from(holds == absorbing)],
            _ => self.0.condition(self.0.arithmetic(name, &[self.value(), other.value()])),
        }
    }
}

impl<'c> BitAnd for Condition<'c> {
    type Output = Condition<'c>;

    fn bitand(self, other: Condition<'c>) -> Condition<'c> {
        self.join(other, "arith.andi", false)
    }
}

impl<'c> BitOr for Condition<'c> {
    type Output = Condition<'c>;

    fn bitor(self, other: Condition<'c>) -> Condition<'c> {
        self.join(other, "arith.ori", true)
    }
}
