//! Turning a block of a matrix round, square by square, in registers.

use super::code::{Code, Linkage};
use super::element::Element;
use super::memory::{Address, Cache, Lanes};
use super::number::Int;

/// A matrix: its first element, and the step from one row to the next.
pub type Matrix<'c> = (Address<'c>, Int<'c>);

/// The longest side of a square.
pub const SIDE: i64 = 16;
/// The processor follows fewer streams than a square has.
const AHEAD_BYTES: i64 = 256;

/// Fills that many rows and columns of `to` from the columns and rows of `from`. It may write up to the next multiple
/// of [`SIDE`] or of a register's lanes, whichever is less, in both directions.
pub fn copy<'c>(code: &'c Code<'c>, to: Matrix<'c>, from: Matrix<'c>, rows: Int<'c>, columns: Int<'c>) {
    let element = Element::Unsigned(8 * to.0.element.bytes() as u32);
    let name = format!("transpose{}", element.bits());
    let (pointer, number) = (code.pointer_type(), code.ty(Element::S64, None));
    code.define(&name, Linkage::Internal, &[pointer, number, pointer, number, number, number], |arguments| {
        let [to, from] = [0, 2].map(|at| (code.address(arguments[at], element), code.computed(arguments[at + 1])));
        squares(code, to, from, code.computed(arguments[4]), code.computed(arguments[5]));
    });
    code.call(
        &name,
        &[to.0.pointer, to.1.value(), from.0.pointer, from.1.value(), rows.value(), columns.value()],
        None,
    );
}

fn squares<'c>(code: &'c Code<'c>, to: Matrix<'c>, from: Matrix<'c>, rows: Int<'c>, columns: Int<'c>) {
    let element = to.0.element;
    let side = (code.vectors.bytes() / element.bytes()).min(SIDE);
    code.each(columns.range(), side, |column| {
        // Past the edge, the last column is read again.
        let sources: Vec<_> = (0..side).map(|at| from.0.at((column + at).min(columns - 1) * from.1)).collect();
        code.each(rows.range(), side, |row| {
            let lanes = Lanes::first(code, side, rows - row);
            sources.iter().for_each(|source| source.at(row + AHEAD_BYTES / element.bytes()).prefetch(1, Cache::First));
            let mut square: Vec<_> = sources.iter().map(|source| source.at(row).load_lanes(lanes)).collect();
            // Each step swaps one bit of the lane's number with that bit of the vector's.
            for bit in (0..side.ilog2()).map(|bit| 1 << bit) {
                let swapped = |vector: i64| {
                    let place = move |lane: i64| (lane & !bit | vector & bit) + if lane & bit == 0 { 0 } else { side };
                    let (low, high) = (square[(vector & !bit) as usize], square[(vector | bit) as usize]);
                    code.shuffle(element, low, high, (0..side).map(place))
                };
                square = (0..side).map(swapped).collect();
            }
            let corner = to.0.at(row * to.1 + column);
            (0..).zip(square).for_each(|(at, vector): (i64, _)| corner.at(to.1 * at).store(vector));
        });
    });
}
