//! Copying part of an operand into panels, each of which the kernel reads from start to end.

use super::Operand;
use crate::tensor::code::Code;
use crate::tensor::memory::{Address, Cache, Lanes};
use crate::tensor::number::Int;
use crate::tensor::transpose;

/// The rows of a block lie far apart, so the processor does not foresee them.
const ROWS_AHEAD: i64 = 8;

pub struct Panels<'c> {
    pub to: Address<'c>,
    pub width: i64,
    /// The steps along `k` that each has room for.
    pub depth: Int<'c>,
    /// Whether the last is known to be as wide as the others.
    pub are_whole: bool,
}

/// Copies `count` by `depth` elements.
pub fn panels<'c>(code: &'c Code<'c>, from: Operand<'c>, panels: Panels<'c>, count: Int<'c>, depth: Int<'c>) {
    let Panels { to, width, depth: panel_depth, are_whole } = panels;
    if from.deep.is(1) && !from.across.is(1) {
        return count.range().blocks(width, |part| {
            let (to, from) = (to.at(part.start * panel_depth), (from.corner.at(part.start * from.across), from.across));
            transpose::copy(code, (to, code.int(width)), from, depth, part.length());
        });
    }
    let register = code.vectors.bytes() / to.element.bytes();
    code.each(depth.range(), 1, |k| {
        let (to, row) = (to.at(k * width), from.corner.at(k * from.deep));
        code.each(count.range(), width, |start| {
            if from.across.is(1) {
                row.at(from.deep * ROWS_AHEAD + start).prefetch(width, Cache::First);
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
