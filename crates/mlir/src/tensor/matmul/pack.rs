//! Copying part of an operand into panels, each of which the kernel reads from start to end.

use super::Operand;
use crate::tensor::code::Code;
use crate::tensor::memory::{Address, Cache, Lanes};
use crate::tensor::number::{Condition, Int};
use crate::tensor::transpose;

/// The rows of a block lie far apart, so the processor does not foresee them. They may all fall in one set of the
/// first cache, and so wait in the second.
const ROWS_AHEAD: i64 = 12;

#[derive(Clone, Copy)]
pub struct Panels<'c> {
    pub code: &'c Code<'c>,
    pub memory: Address<'c>,
    pub width: i64,
    /// The steps along `k` that each has room for.
    pub depth: Int<'c>,
    /// Whether the last is known to be as wide as the others.
    pub are_whole: bool,
}

impl<'c> Panels<'c> {
    /// The panels as an operand, or `source` where that is read in place.
    pub fn unless(self, in_place: Condition<'c>, source: Operand<'c>) -> Operand<'c> {
        let corner = self.code.select(in_place.value(), source.corner.pointer, self.memory.pointer);
        let (across, deep) = (in_place.choose(1, self.depth), in_place.choose(source.deep, self.width));
        Operand { corner: self.code.address(corner, self.memory.element), across, deep }
    }

    /// Copies `count` by `depth` elements.
    pub fn fill(self, from: Operand<'c>, count: Int<'c>, depth: Int<'c>) {
        let Panels { code, memory: to, width, depth: panel_depth, are_whole } = self;
        if from.deep.is(1) && !from.across.is(1) {
            return count.range().blocks(width, |part| {
                let (to, from) =
                    (to.at(part.start * panel_depth), (from.corner.at(part.start * from.across), from.across));
                transpose::copy(code, (to, code.int(width)), from, depth, part.length());
            });
        }
        let register = code.vectors.bytes() / to.element.bytes();
        code.each(depth.range(), 1, |k| {
            let (to, row) = (to.at(k * width), from.corner.at(k * from.deep));
            code.each(count.range(), width, |start| {
                if from.across.is(1) {
                    row.at(from.deep * ROWS_AHEAD + start).prefetch(width, Cache::Second);
                }
                for offset in (0..width).step_by(register as usize) {
                    let lanes = register.min(width - offset);
                    let lanes =
                        if are_whole { Lanes::all(lanes) } else { Lanes::first(code, lanes, count - start - offset) };
                    to.at(start * panel_depth + offset)
                        .store(row.at((start + offset) * from.across).load_strided(from.across, lanes));
                }
            });
        });
    }
}
