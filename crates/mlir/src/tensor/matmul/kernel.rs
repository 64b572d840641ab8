//! The innermost loop of a product, whose sums stay in registers.

use thrust_ir::BinaryOp;

use super::blocking::Shape;
use crate::tensor::code::Code;
use crate::tensor::memory::{Address, Lanes};
use crate::tensor::number::{Condition, Int};

pub struct Kernel<'c> {
    pub code: &'c Code<'c>,
    pub shape: Shape,
    /// The start of each row of the left operand.
    pub rows: Vec<Address<'c>>,
    pub left_step: Int<'c>,
    pub right_step: Int<'c>,
    pub depth: Int<'c>,
    pub sums_step: Int<'c>,
    /// Whether the sums in memory are to be replaced rather than added to.
    pub is_first: Condition<'c>,
}

impl<'c> Kernel<'c> {
    /// Multiplies the rows by that many columns of a panel. If the number is not known, it takes one vector at most.
    pub fn run(&self, panel: Address<'c>, sums: Address<'c>, columns: Int<'c>) {
        let (code, element, width) = (self.code, sums.element, self.shape.lanes);
        let vectors = columns.div_ceil(width).known().unwrap_or(1);
        let lanes: Vec<_> = (0..vectors).map(|vector| Lanes::first(code, width, columns - vector * width)).collect();
        let zeros = vec![code.stretch(code.constant(element, 0), Some(width)); self.rows.len() * lanes.len()];
        let mut results = code.fold(self.depth.range(), 1, &zeros, |k, results| {
            let (panel, along) = (panel.at(k * self.right_step), k * self.left_step);
            let right: Vec<_> =
                (0..).zip(&lanes).map(|(at, &lanes): (i64, _)| panel.at(at * width).load_lanes(lanes)).collect();
            let mut next = Vec::new();
            for (row, results) in self.rows.iter().zip(results.chunks(lanes.len())) {
                let left = code.stretch(row.at(along).load(), Some(width));
                next.extend(
                    right.iter().zip(results).map(|(&right, &sum)| code.multiply_add(element, left, right, sum)),
                );
            }
            next
        });
        let rows = (0..self.shape.rows).map(|row| sums.at(self.sums_step * row));
        let places: Vec<_> = rows.flat_map(|row| (0..vectors).map(move |vector| row.at(vector * width))).collect();
        let added = || {
            let add = |(place, &sum): (&Address<'c>, _)| {
                code.binary(BinaryOp::Add, element, place.load_lanes(Lanes::all(width)), sum)
            };
            places.iter().zip(&results).map(add).collect()
        };
        results = self.is_first.either(|| results.clone(), added);
        places.iter().zip(results).for_each(|(place, sum)| place.store(sum));
    }
}
