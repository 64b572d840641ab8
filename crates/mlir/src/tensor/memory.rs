//! Reading and writing elements, alone or in vectors.

use melior::ir::attribute::{DenseI32ArrayAttribute, IntegerAttribute, TypeAttribute};
use melior::ir::{Attribute, Type};
use thrust_ir::{BinaryOp, CompareOp};

use super::code::Code;
use super::element::{Element, lanes_of, vector_type};
use super::number::{Condition, Int, IntoInt};
use super::traffic::Traffic;
use crate::builder::{Pending, Value};

pub const LINE_BYTES: i64 = 64;
/// Up to this stride, reading everything and dropping most of it beats a gather.
pub const LONGEST_SHUFFLED_STRIDE: i64 = 8;

/// A pointer to elements, or a vector of such pointers.
#[derive(Clone, Copy)]
pub struct Address<'c> {
    code: &'c Code<'c>,
    pub pointer: Value<'c>,
    pub element: Element,
}

/// The lanes of a vector, and those of them that count.
#[derive(Clone, Copy)]
pub struct Lanes<'c> {
    pub count: i64,
    pub mask: Option<Value<'c>>,
}

impl<'c> Lanes<'c> {
    pub fn all(count: i64) -> Lanes<'c> {
        Lanes { count, mask: None }
    }

    /// Only the lanes below `limit`, which may be any number.
    pub fn first(code: &'c Code<'c>, count: i64, limit: Int<'c>) -> Lanes<'c> {
        if limit.known().is_some_and(|limit| limit >= count) {
            return Lanes::all(count);
        }
        let limit = code.convert(limit.min(count).max(0).value(), Element::S64, Element::S32);
        let numbers = code.lane_numbers(Element::S32, count);
        Lanes { count, mask: Some(code.compare(CompareOp::Less, Element::S32, numbers, limit)) }
    }

    /// Only those lanes where `guard` holds too.
    pub fn guarded(self, code: &'c Code<'c>, guard: Option<Value<'c>>) -> Lanes<'c> {
        let Some(guard) = guard.map(|guard| code.stretch(guard, Some(self.count))) else { return self };
        let mask = self.mask.map_or(guard, |mask| code.select(mask, guard, code.constant(Element::Bool, 0)));
        Lanes { mask: Some(mask), ..self }
    }
}

impl<'c> Code<'c> {
    pub fn address(&'c self, pointer: Value<'c>, element: Element) -> Address<'c> {
        Address { code: self, pointer, element }
    }

    /// One of the thread's blocks of working memory, which the runtime keeps. Work that needs it is skipped unless it
    /// [exists](Address::exists), and the runtime then reports a fault.
    pub fn scratch(&'c self, block: Scratch, element: Element, count: Int<'c>) -> Address<'c> {
        let arguments = [self.int(block as i64).value(), (count * element.bytes()).value()];
        self.address(self.query("thrust_rt_scratch", &arguments, self.pointer_type()), element)
    }
}

/// Blocks that are in use at the same time differ.
#[derive(Clone, Copy)]
pub enum Scratch {
    /// Of the thread that starts a job, for all of its tasks.
    Shared,
    Results,
    Left,
    Right,
}

impl<'c> Address<'c> {
    fn stored(self, lanes: Option<i64>) -> Type<'c> {
        self.code.ty(self.element.in_memory(), lanes)
    }

    pub fn of(self, element: Element) -> Address<'c> {
        Address { element, ..self }
    }

    pub fn at(self, offset: impl IntoInt<'c>) -> Address<'c> {
        let offset = offset.into_int(self.code);
        if offset.is(0) { self } else { self.at_each(offset.value()) }
    }

    /// With a vector of offsets, a vector of addresses.
    pub fn at_each(self, offsets: Value<'c>) -> Address<'c> {
        const IS_OPERAND: i32 = i32::MIN;
        let code = self.code;
        let pointer = (code.op("llvm.getelementptr", &[self.pointer, offsets]))
            .with("rawConstantIndices", DenseI32ArrayAttribute::new(code.context, &[IS_OPERAND]))
            .with("elem_type", TypeAttribute::new(self.stored(None)))
            .value(vector_type(code.pointer_type(), lanes_of(offsets).or(lanes_of(self.pointer))));
        Address { pointer, ..self }
    }

    /// The address of each lane, if they lie `stride` apart.
    pub fn spread(self, stride: Int<'c>, lanes: i64) -> Address<'c> {
        let numbers = self.code.lane_numbers(Element::S64, lanes);
        self.at_each(self.code.binary(BinaryOp::Multiply, Element::S64, numbers, stride.value()))
    }

    fn access(self, name: &str, operands: &[Value<'c>]) -> Pending<'c, 'c> {
        let width = if name.contains("masked") { 32 } else { 64 };
        let alignment = IntegerAttribute::new(self.code.integer_type(width), self.element.bytes());
        self.code.op(name, operands).with("alignment", alignment)
    }

    fn number(self) -> Int<'c> {
        self.code.computed(self.code.op("llvm.ptrtoint", &[self.pointer]).value(self.code.ty(Element::S64, None)))
    }

    fn is_not_at(self, number: Int<'c>) -> Condition<'c> {
        self.code.condition(self.code.compare(CompareOp::NotEqual, Element::S64, self.number().value(), number.value()))
    }

    pub fn exists(self) -> Condition<'c> {
        self.is_not_at(self.code.int(0))
    }

    pub fn differs_from(self, other: Address<'c>) -> Condition<'c> {
        self.is_not_at(other.number())
    }

    /// The elements from here to the start of a cache line.
    pub fn before_line(self) -> Int<'c> {
        (self.code.int(LINE_BYTES) - self.number() % LINE_BYTES) % LINE_BYTES / self.element.bytes()
    }

    pub fn load_pointer(self) -> Value<'c> {
        self.code.op("llvm.load", &[self.pointer]).value(self.code.pointer_type())
    }

    pub fn load(self) -> Value<'c> {
        self.decode(self.access("llvm.load", &[self.pointer]).value(self.stored(None)))
    }

    fn decode(self, stored: Value<'c>) -> Value<'c> {
        self.code.convert(stored, self.element.in_memory(), self.element)
    }

    fn encode(self, value: Value<'c>, lanes: Option<i64>) -> Value<'c> {
        self.code.convert(self.code.stretch(value, lanes), self.element, self.element.in_memory())
    }

    /// Neighbouring elements, or one from each address of a vector. A lane that does not count is 0.
    pub fn load_lanes(self, lanes: Lanes<'c>) -> Value<'c> {
        let (code, ty) = (self.code, self.stored(Some(lanes.count)));
        let plain = || self.access("llvm.load", &[self.pointer]).value(ty);
        let masked = |name, mask| {
            let zero = code.stretch(code.constant(self.element.in_memory(), 0), Some(lanes.count));
            self.access(name, &[self.pointer, mask, zero]).value(ty)
        };
        self.decode(match lanes.mask {
            _ if lanes_of(self.pointer).is_some() => masked("llvm.intr.masked.gather", self.mask(lanes)),
            None => plain(),
            Some(mask) if code.vectors.masks_loads(self.element) => masked("llvm.intr.masked.load", mask),
            Some(mask) => code.conditional(
                code.test(mask, true),
                || vec![plain()],
                || vec![masked("llvm.intr.masked.load", mask)],
            )[0],
        })
    }

    pub fn load_strided(self, stride: Int<'c>, lanes: Lanes<'c>) -> Value<'c> {
        match stride.known() {
            Some(1) if lanes_of(self.pointer).is_none() => self.load_lanes(lanes),
            Some(stride @ 2..=LONGEST_SHUFFLED_STRIDE) if lanes.mask.is_none() && lanes_of(self.pointer).is_none() => {
                // Two halves that overlap, so that neither reads past the last lane.
                let half = lanes.count * stride / 2;
                let second = (lanes.count - 1) * stride + 1 - half;
                let [low, high] = [0, second].map(|start| self.at(start).load_lanes(Lanes::all(half)));
                let places = (0..lanes.count).map(|lane| lane * stride);
                self.code.shuffle(
                    self.element,
                    low,
                    high,
                    places.map(|at| if at < half { at } else { at - second + half }),
                )
            }
            _ => self.spread(stride, lanes.count).load_lanes(lanes),
        }
    }

    fn mask(self, lanes: Lanes<'c>) -> Value<'c> {
        lanes.mask.unwrap_or_else(|| self.code.stretch(self.code.constant(Element::Bool, 1), Some(lanes.count)))
    }

    /// Stores a scalar, a pointer or a whole vector.
    pub fn store(self, value: Value<'c>) {
        self.access("llvm.store", &[self.encode(value, None), self.pointer]).finish();
    }

    pub fn store_strided(self, value: Value<'c>, stride: Int<'c>, lanes: Lanes<'c>) {
        if stride.is(1) && lanes_of(self.pointer).is_none() {
            return self.store_lanes(value, lanes);
        }
        let operands =
            [self.encode(value, Some(lanes.count)), self.spread(stride, lanes.count).pointer, self.mask(lanes)];
        self.access("llvm.intr.masked.scatter", &operands).finish();
    }

    pub fn store_lanes(self, value: Value<'c>, lanes: Lanes<'c>) {
        let value = self.encode(value, Some(lanes.count));
        match lanes.mask {
            None => self.access("llvm.store", &[value, self.pointer]).finish(),
            Some(mask) => self.access("llvm.intr.masked.store", &[value, self.pointer, mask]).finish(),
        }
    }

    /// Stores past the caches if that is wanted and the vector fills whole cache lines. The atomic operation with
    /// which a thread takes its next task orders such stores before the end of the job.
    pub fn store_in_bulk(self, value: Value<'c>, lanes: Lanes<'c>, Traffic { streams, ahead }: Traffic<'c>) {
        let code = self.code;
        let plain = || {
            if !ahead.is(0) {
                self.at(streams.choose(0, ahead)).prefetch(lanes.count, Cache::First);
            }
            self.store_lanes(value, lanes);
        };
        if streams.known() == Some(false) || lanes.count * self.element.bytes() < code.vectors.bytes() {
            return plain();
        }
        let is_whole = lanes.mask.map_or(code.fact(true), |mask| code.condition(code.test(mask, true)));
        let stream = || {
            let alignment = IntegerAttribute::new(code.integer_type(64), code.vectors.bytes());
            let store = code.op("llvm.store", &[self.encode(value, Some(lanes.count)), self.pointer]);
            store.with("alignment", alignment).with("nontemporal", Attribute::unit(code.context)).finish();
        };
        (streams & (self.number() % code.vectors.bytes()).less(1) & is_whole).branch(stream, plain);
    }

    /// Asks for the cache lines of that many elements, which may lie outside any buffer.
    pub fn prefetch(self, count: i64, cache: Cache) {
        let number = |number| IntegerAttribute::new(self.code.integer_type(32), number);
        let (for_reading, locality, as_data) = (number(0), number(cache as i64), number(1));
        for offset in (0..count).step_by((LINE_BYTES / self.element.bytes()) as usize) {
            let prefetch = self.code.op("llvm.intr.prefetch", &[self.at(offset).pointer]);
            prefetch.with("rw", for_reading).with("hint", locality).with("cache", as_data).finish();
        }
    }
}

/// How near the processor a prefetch brings its line, as LLVM numbers it.
#[derive(Clone, Copy)]
pub enum Cache {
    Second = 2,
    First = 3,
}
