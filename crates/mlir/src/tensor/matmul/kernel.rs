//! The innermost loop of a product, whose sums stay in registers.

use thrust_ir::BinaryOp;

use super::Operand;
use super::blocking::{Reach, Shape};
use crate::builder::Value;
use crate::tensor::code::Code;
use crate::tensor::memory::{Address, Cache, LINE_BYTES, Lanes};
use crate::tensor::number::{Condition, Int};

#[derive(Clone, Copy)]
pub struct Kernel<'c> {
    pub code: &'c Code<'c>,
    pub shape: Shape,
    pub reach: Reach,
    pub left: Operand<'c>,
    /// How many of the shape's rows exist.
    pub rows: Int<'c>,
    pub right_step: Int<'c>,
    pub depth: Int<'c>,
    pub sums_step: Int<'c>,
    /// Whether the sums in memory are to be replaced rather than added to.
    pub is_first: Condition<'c>,
}

impl<'c> Kernel<'c> {
    /// Multiplies the rows by that many columns of a panel. If the number is not known, it takes one vector at most.
    pub fn run(self, panel: Address<'c>, sums: Address<'c>, columns: Int<'c>) {
        let Kernel { code, left, rows, right_step, depth, sums_step, is_first, .. } = self;
        let vectors = columns.div_ceil(self.shape.lanes).known().unwrap_or(1);
        if self.shape.rows * vectors <= code.vectors.registers() / 4 {
            return self.multiply(panel, sums, columns, vectors);
        }
        // In the caller, LLVM would keep the constants of what is fused after it in registers, and spill the sums.
        let numbers = [left.across, left.deep, rows, right_step, depth, sums_step, is_first.choose(0, 1), columns];
        code.apart("multiply", [left.corner, panel, sums], numbers, |[corner, panel, sums], numbers| {
            let [across, deep, rows, right_step, depth, sums_step, stretch, columns] = numbers;
            let (left, is_first) = (Operand { corner, across, deep }, stretch.less(1));
            Kernel { left, rows, right_step, depth, sums_step, is_first, ..self }
                .multiply(panel, sums, columns, vectors);
        });
    }

    fn multiply(self, panel: Address<'c>, sums: Address<'c>, columns: Int<'c>, vectors: i64) {
        let (Kernel { code, shape, left, .. }, element, width) = (self, sums.element, self.shape.lanes);
        // Past the edge, the last row is read again.
        let rows: Vec<_> = (0..shape.rows).map(|row| left.corner.at((self.rows - 1).min(row) * left.across)).collect();
        let lanes: Vec<_> = (0..vectors).map(|vector| Lanes::first(code, width, columns - vector * width)).collect();
        let lines = (0..shape.rows).map(|row| sums.at(self.sums_step * row));
        let places: Vec<_> = lines.flat_map(|line| (0..vectors).map(move |vector| line.at(vector * width))).collect();
        if self.reach.has_far_sums {
            let per_line = (LINE_BYTES / code.vectors.bytes()) as usize;
            places.iter().step_by(per_line).for_each(|place| place.prefetch(1, Cache::First));
        }
        let step = |k: Int<'c>, results: &[Value<'c>]| {
            let (panel, along) = (panel.at(k * self.right_step), k * left.deep);
            let right: Vec<_> =
                (0..).zip(&lanes).map(|(at, &lanes): (i64, _)| panel.at(at * width).load_lanes(lanes)).collect();
            let mut next = Vec::new();
            for (row, results) in rows.iter().zip(results.chunks(lanes.len())) {
                let left = code.stretch(row.at(along).load(), Some(width));
                next.extend(
                    right.iter().zip(results).map(|(&right, &sum)| code.multiply_add(element, left, right, sum)),
                );
            }
            next
        };
        let zeros = vec![code.stretch(code.constant(element, 0), Some(width)); places.len()];
        // With few columns, the rows are used up faster than the processor fetches them by itself.
        let is_narrow = self.reach.has_one_panel || vectors * width < shape.columns();
        let results = if is_narrow && self.reach.has_far_rows && left.deep.is(1) {
            self.depth.range().carrying_blocks(LINE_BYTES / element.bytes(), &zeros, |line, results| {
                let ahead = left.across * shape.rows + line.start;
                rows.iter().for_each(|row| row.at(ahead).prefetch(1, Cache::Second));
                code.fold(line, 1, results, step)
            })
        } else {
            code.fold(self.depth.range(), 1, &zeros, step)
        };
        let added = || {
            let add = |(place, &sum): (&Address<'c>, _)| {
                code.binary(BinaryOp::Add, element, place.load_lanes(Lanes::all(width)), sum)
            };
            places.iter().zip(&results).map(add).collect()
        };
        let totals = self.is_first.either(|| results.clone(), added);
        places.iter().zip(totals).for_each(|(place, sum)| place.store(sum));
    }
}
