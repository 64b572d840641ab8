//! A second version of an innermost counted loop, which GCC can vectorise.
//!
//! GCC counts on two things that C promises and Thrust does not: that a narrow index never wraps, and that a store
//! leaves values of other types alone. Both can be tested before the loop. The fast version then counts `_n` from 0 to
//! `_trips`, computes indices from `_n` in 64 bits, and reads once what no store reaches.

mod shape;
mod trace;

use rustc_hash::FxHashMap;
use thrust_ir::{CompareOp, Op, RegionId, Value};

use shape::Shape;
pub use shape::private_locals;
use trace::{Linear, Trace};

use crate::arithmetic::relation;
use crate::function::Writer;

/// With trips and strides below this, their product cannot overflow.
const LIMIT: i32 = i32::MAX;

pub struct FastVersion {
    /// Declarations that are safe wherever the loop starts.
    pub before_test: Vec<String>,
    /// Whether the first round runs.
    pub enters: String,
    /// Declarations that are safe once it does.
    pub after_test: Vec<String>,
    /// Whether the fast version does what the loop would.
    pub guard: String,
    pub replacements: FxHashMap<Value, String>,
}

pub fn fast_version(writer: &mut Writer, label: Value, regions: [RegionId; 2]) -> Option<FastVersion> {
    let shape = Shape::of(writer, label, regions)?;
    [true, false].into_iter().find_map(|hoists| plan(Trace::of(writer, &shape, regions, hoists), &shape))
}

fn plan(trace: Trace, shape: &Shape) -> Option<FastVersion> {
    let Op::Compare(op, left, right) = trace.writer.body[shape.test].op else { return None };
    let (moving, bound) = (trace.values.get(&left)?, trace.values.get(&right).filter(|bound| bound.is_fixed())?);
    let step = moving.stride.known().filter(|step| step.unsigned_abs() < 1 << 7)?;
    let is_strict = match (op, step.signum()) {
        (CompareOp::Less, 1) | (CompareOp::Greater, -1) => true,
        (CompareOp::LessOrEqual, 1) | (CompareOp::GreaterOrEqual, -1) => false,
        _ => return None,
    };
    trace.writer.file.program.types.int(trace.writer.body[left].ty)?;
    let in_test = [&trace.before_test[..], &moving.widenings].concat();
    let mut widenings = [&trace.in_addresses[..], &in_test].concat();
    widenings.sort();
    widenings.dedup();
    // GCC sees for itself that such a counter stops before it wraps.
    let is_evident = |widening: &Value| is_strict && step.abs() == 1 && trace.narrow(*widening).first == moving.first;
    if (trace.hoisted.is_empty() || trace.stores.is_empty()) && widenings.iter().all(is_evident) {
        return None;
    }

    let (low, high) = if step > 0 { (&moving.first, &bound.first) } else { (&bound.first, &moving.first) };
    let distance = format!("u64 _distance = (u64){high} - (u64){low} - {};", u8::from(is_strict));
    let trips = format!("s64 _trips = (u32)_distance / {}u + (s64)1;", step.abs());
    let mut guards = vec![format!("_distance < {LIMIT}"), stays_in_range(moving, &step.to_string(), "_trips")];
    let mut replacements = FxHashMap::from_iter([(shape.test, "(_n < _trips)".to_owned())]);
    for widening in widenings {
        let (wide, narrow) = (&trace.values[&widening], trace.narrow(widening));
        let last = if in_test.contains(&widening) { "_trips" } else { "(_trips - 1)" };
        guards.push(stays_in_range(narrow, &wide.stride.text(), last));
        let index = format!("(__typeof__({0}))((s64){0} + _n * {1})", wide.first, wide.stride.text());
        replacements.insert(widening, index);
    }
    guards.extend(apart_from_stores(&trace)?);
    replacements.extend(trace.hoisted.iter().map(|load| (load.value, load.variable.clone())));
    let mut before_test = trace.declarations.clone();
    let after_test = [before_test.split_off(trace.declarations_before_test), vec![distance, trips]].concat();
    let enters = format!("{} {} {}", moving.first, relation(op), bound.first);
    Some(FastVersion { before_test, enters, after_test, guard: guards.join(" && "), replacements })
}

fn stays_in_range(value: &Linear, stride: &str, rounds: &str) -> String {
    format!("!__builtin_add_overflow_p({0}, {rounds} * {stride}, {0})", value.first)
}

/// That no store of any round touches what has been read ahead. `None` if that cannot be tested, or is unlikely.
fn apart_from_stores(trace: &Trace) -> Option<Vec<String>> {
    let mut guards = Vec::new();
    for (address, size) in trace.stores.iter().filter(|_| !trace.hoisted.is_empty()) {
        let address = address.as_ref().filter(|address| !address.is_fixed())?;
        let (first, stride) = (&address.first, address.stride.text());
        guards.push(format!("{stride} > -{LIMIT} && {stride} < {LIMIT}"));
        let span = format!("(u64)((_trips - 1) * ({stride} < 0 ? -{stride} : {stride}))");
        let lowest = format!("({stride} < 0 ? {first} - {span} : {first})");
        // The differences wrap, so one comparison covers both sides.
        let apart = |load: &trace::Hoisted| {
            format!("(u64)(usize)({} + {1} - {lowest}) >= {span} + {size} + {1}", load.address, load.size - 1)
        };
        guards.extend(trace.hoisted.iter().map(apart));
    }
    Some(guards)
}
