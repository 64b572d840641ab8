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
        let (Kernel { code, shape, .. }, element, width) = (self, sums.element, self.shape.lanes);
        let lines = (0..shape.rows).map(|row| sums.at(self.sums_step * row));
        let places: Vec<_> = lines.flat_map(|line| (0..vectors).map(move |vector| line.at(vector * width))).collect();
        if self.reach.has_far_sums {
            let per_line = (LINE_BYTES / code.vectors.bytes()) as usize;
            places.iter().step_by(per_line).for_each(|place| place.prefetch(1, Cache::First));
        }
        let lanes: Vec<_> = (0..vectors).map(|vector| Lanes::first(code, width, columns - vector * width)).collect();
        let results = self.sum(panel, &lanes);
        let added = || {
            let add = |(place, &sum): (&Address<'c>, _)| {
                code.binary(BinaryOp::Add, element, place.load_lanes(Lanes::all(width)), sum)
            };
            places.iter().zip(&results).map(add).collect()
        };
        let totals = self.is_first.either(|| results.clone(), added);
        places.iter().zip(totals).for_each(|(place, sum)| place.store(sum));
    }

    /// The loop over `k`. It gives the sums row by row.
    fn sum(self, panel: Address<'c>, lanes: &[Lanes<'c>]) -> Vec<Value<'c>> {
        let (Kernel { code, shape, left, .. }, element) = (self, panel.element);
        let zero = code.stretch(code.constant(element, 0), Some(shape.lanes));
        let (zeros, rows) = (vec![zero; shape.rows as usize * lanes.len()], self.rows_from(left.corner));
        let step = |k: Int<'c>, sums: &[Value<'c>]| {
            let rows: Vec<_> = rows.iter().map(|row| row.at(k * left.deep)).collect();
            if self.reach.has_far_panels {
                panel.at((k + self.depth) * self.right_step).prefetch(shape.columns(), Cache::Second);
            }
            self.add_products(&rows, panel.at(k * self.right_step), lanes, sums)
        };
        // With few columns, the rows are used up faster than the processor fetches them by itself.
        let is_narrow = self.reach.has_one_panel || lanes.len() as i64 * shape.lanes < shape.columns();
        if !(is_narrow && self.reach.has_far_rows && left.deep.is(1)) {
            return code.fold(self.depth.range(), 1, &zeros, step);
        }
        self.depth.range().carrying_blocks(LINE_BYTES / element.bytes(), &zeros, |line, sums| {
            let ahead = left.across * shape.rows + line.start;
            rows.iter().for_each(|row| row.at(ahead).prefetch(1, Cache::Second));
            if self.rows.known().is_none() || left.across.known().is_none() {
                return code.fold(line, 1, sums, step);
            }
            // One pointer reaches all rows. With an index, Intel's cores would issue each load apart from its product.
            let starts = [left.corner.at(line.start).pointer, panel.at(line.start * self.right_step).pointer];
            let mut ends = code.fold(line, 1, &[&starts, sums].concat(), |_, carried| {
                let [corner, panel] = [0, 1].map(|at| code.address(carried[at], element));
                let sums = self.add_products(&self.rows_from(corner), panel, lanes, &carried[starts.len()..]);
                [vec![corner.at(1).pointer, panel.at(self.right_step).pointer], sums].concat()
            });
            ends.split_off(starts.len())
        })
    }

    /// Past the edge, the last row is read again.
    fn rows_from(self, corner: Address<'c>) -> Vec<Address<'c>> {
        (0..self.shape.rows).map(|row| corner.at((self.rows - 1).min(row) * self.left.across)).collect()
    }

    fn add_products(
        self,
        rows: &[Address<'c>],
        panel: Address<'c>,
        lanes: &[Lanes<'c>],
        sums: &[Value<'c>],
    ) -> Vec<Value<'c>> {
        let (code, width) = (self.code, self.shape.lanes);
        let right: Vec<_> =
            (0..).zip(lanes).map(|(at, &lanes): (i64, _)| panel.at(at * width).load_lanes(lanes)).collect();
        let mut next = Vec::new();
        for (row, sums) in rows.iter().zip(sums.chunks(lanes.len())) {
            let left = code.stretch(row.load(), Some(width));
            next.extend(
                right.iter().zip(sums).map(|(&right, &sum)| code.multiply_add(panel.element, left, right, sum)),
            );
        }
        next
    }
}
