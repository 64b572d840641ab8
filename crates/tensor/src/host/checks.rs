//! Faults that generated code finds itself, and the way out after any fault.

use thrust_diagnostics::Span;
use thrust_ir::{CompareOp, Op, TypeId, Value};

use super::Host;
use crate::extent::Poly;
use crate::graph::NodeId;
use crate::symbols::slot;

/// In a message's text, the runtime puts the next number here.
const HOLE: char = '\x01';
const UNSIGNED_HOLE: char = '\x02';
/// More elements than any memory holds, and few enough for their bytes to be counted in an `s64`.
const MAX_ELEMENTS: f64 = (1u64 << 56) as f64;
/// Enough for the largest group, and for the longest message.
const BLOCK_SLOTS: u32 = 64;

pub enum Part<'a> {
    Number(&'a Poly),
    Unsigned(&'a Poly),
    Shape(&'a [Poly]),
    Of(NodeId),
}

/// Each `{}` in the text stands for the next part.
pub struct Cause<'a> {
    pub text: &'a str,
    pub parts: &'a [Part<'a>],
    pub is_about_shape: bool,
}

pub fn shape_fault<'a>(text: &'a str, parts: &'a [Part<'a>]) -> Cause<'a> {
    Cause { text, parts, is_about_shape: true }
}

pub fn other_fault<'a>(text: &'a str, parts: &'a [Part<'a>]) -> Cause<'a> {
    Cause { text, parts, is_about_shape: false }
}

impl Host<'_, '_> {
    pub(super) fn describe(&self, span: Span) -> String {
        self.shared.sources.describe(self.origins.position(span)).replace([HOLE, UNSIGNED_HOLE], "?")
    }

    /// The current position, as the runtime takes it.
    pub(super) fn position(&mut self) -> Value {
        let text = self.describe(self.code.out.span);
        self.symbols.string(&mut self.code.out, &text)
    }

    /// Memory for one call of the runtime, with a value at the start of each slot.
    pub(super) fn block_of(&mut self, values: &[Value]) -> Value {
        let out = &mut self.code.out;
        let ty = out.types.array(TypeId::U64, BLOCK_SLOTS.max(values.len() as u32));
        let is_usual = values.len() as u32 <= BLOCK_SLOTS;
        let block = if is_usual { *self.block.get_or_insert_with(|| out.temporary(ty)) } else { out.temporary(ty) };
        for (index, &value) in values.iter().enumerate() {
            let address = slot(out, block, index, out.ty(value));
            out.store(address, value);
        }
        block
    }

    pub(super) fn number(&mut self, number: &Poly) -> Value {
        self.stretch.graph.facts.resolve(number).emit(&mut self.code.out)
    }

    pub(super) fn leave_if_faulted(&mut self) {
        if self.shared.is_library {
            let (faulted, exit) = (self.runtime("faulted", &[], TypeId::BOOL), self.exit);
            self.out().when(faulted, |out| out.effect(Op::Break(exit)));
        }
    }

    /// The text of a cause with the calls that lead here, and the numbers for its holes.
    fn spell(&self, cause: &Cause<'_>) -> (String, Vec<Poly>) {
        let holes = |shape: &[Poly]| vec![HOLE.to_string(); shape.len()].join(", ");
        let (mut pieces, mut numbers) = (cause.text.split("{}"), Vec::new());
        let (mut text, mut notes) = (pieces.next().unwrap_or_default().to_owned(), String::new());
        for (part, piece) in cause.parts.iter().zip(pieces) {
            let shape = match *part {
                Part::Number(number) | Part::Unsigned(number) => std::slice::from_ref(number),
                Part::Shape(shape) => shape,
                Part::Of(node) => &self.stretch.graph[node].shape,
            };
            text += &match part {
                Part::Number(_) => format!("{HOLE}{piece}"),
                Part::Unsigned(_) => format!("{UNSIGNED_HOLE}{piece}"),
                _ => format!("[{}]{piece}", holes(shape)),
            };
            numbers.extend_from_slice(shape);
        }
        for part in cause.parts {
            if let Part::Of(node) = *part {
                let node = &self.stretch.graph[node];
                notes += &format!("\n  [{}] comes from {}", holes(&node.shape), self.describe(node.span));
                numbers.extend_from_slice(&node.shape);
            }
        }
        for (span, step) in self.origins.error(self.code.out.span, "", "").trail {
            notes += &format!("\n  {} at {}", step.trim_end_matches(" here"), self.describe(span));
        }
        (text + &notes, numbers)
    }

    pub(super) fn require(&mut self, holds: Value, cause: &Cause<'_>) {
        if self.code.out.bits(holds) == Some(1) {
            return;
        }
        let then = self.out().region(|_| {});
        self.out().open();
        let (text, numbers) = self.spell(cause);
        let numbers: Vec<Value> = numbers.iter().map(|number| self.number(number)).collect();
        let arguments = [
            self.position(),
            self.out().constant(cause.is_about_shape.into(), TypeId::BOOL),
            self.symbols.string(&mut self.code.out, &text),
            self.block_of(&numbers),
        ];
        self.runtime("tensor_fault", &arguments, TypeId::VOID);
        self.code.out.effect(if self.shared.is_library { Op::Break(self.exit) } else { Op::Unreachable });
        let otherwise = self.out().close(None);
        self.out().place_if(holds, then, otherwise, TypeId::VOID);
    }

    /// From here on, the two count as one number.
    pub(super) fn require_equal(&mut self, left: &Poly, right: &Poly, cause: &Cause<'_>) {
        if !self.stretch.graph.facts.are_equal(left, right) {
            let (a, b) = (self.number(left), self.number(right));
            let are_equal = self.out().equal(a, b);
            self.require(are_equal, cause);
            self.stretch.graph.facts.learn(left, right);
        }
    }

    /// Each number is at least 0 and at most the next. The last is an extent, or the difference of two.
    pub(super) fn require_ordered(&mut self, numbers: &[&Poly], cause: &Cause<'_>) {
        let values: Vec<Value> = [&Poly::default()].iter().chain(numbers).map(|number| self.number(number)).collect();
        let out = self.out();
        let mut all = out.constant(1, TypeId::BOOL);
        for pair in values.windows(2) {
            let is_ordered = out.compare(CompareOp::LessOrEqual, pair[0], pair[1]);
            all = out.and(all, is_ordered);
        }
        self.require(all, cause);
    }

    /// A shape that the program worked out has no negative extent, and its strides do not overflow.
    pub(super) fn require_possible(&mut self, shape: &[Poly]) {
        let mut count = self.out().float(1.0, TypeId::F64);
        for extent in shape {
            self.require_ordered(&[extent], &shape_fault("the shape {} has a negative extent", &[Part::Shape(shape)]));
            let (extent, out) = (self.number(extent), self.out());
            let (is_empty, one) = (out.compare_with(CompareOp::Equal, extent, 0), out.constant(1, TypeId::S64));
            let extent = out.select(is_empty, one, extent);
            let factor = out.convert(extent, TypeId::F64);
            count = out.mul(count, factor);
        }
        let limit = self.out().float(MAX_ELEMENTS, TypeId::F64);
        let fits = self.out().less(count, limit);
        self.require(
            fits,
            &other_fault("out of memory: no device has room for a tensor of shape {}", &[Part::Shape(shape)]),
        );
    }

    /// An index on an axis of a node, counted from the end if it is negative.
    pub(super) fn checked_index(&mut self, index: Value, node: NodeId, axis: usize) -> Poly {
        let extent = self.stretch.graph[node].shape[axis].clone();
        let given = Poly::of(self.out(), index);
        let mut index_from_start = given.clone();
        let is_signed = self.code.out.types.int(self.code.out.ty(index)).is_some_and(|int| int.signed);
        if is_signed {
            let (value, wrapped, out) = (self.number(&given), self.number(&(&given + &extent)), self.out());
            let is_negative = out.compare_with(CompareOp::Less, value, 0);
            let chosen = out.select(is_negative, wrapped, value);
            index_from_start = Poly::of(out, chosen);
        }
        let text = format!("index {{}} is out of range for axis {axis} of shape {{}}");
        let last = &extent - &1.into();
        let shown = if is_signed { Part::Number(&given) } else { Part::Unsigned(&given) };
        self.require_ordered(&[&index_from_start, &last], &other_fault(&text, &[shown, Part::Of(node)]));
        index_from_start
    }
}
