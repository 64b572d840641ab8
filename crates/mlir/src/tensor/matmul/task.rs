//! One block of a product's output.

use thrust_tensor::Product;

use super::blocking::{self, Blocking, Shape};
use super::kernel::Kernel;
use super::pack::Panels;
use super::{Operand, is_contiguous, operand};
use crate::tensor::frame::Frame;
use crate::tensor::memory::{Address, Scratch};
use crate::tensor::number::{Condition, Int, Range};
use crate::tensor::point::{Point, Sweep, View};
use crate::tensor::traffic::Traffic;
use crate::tensor::{nest, transpose};

pub struct Task<'c> {
    product: Product,
    shape: Shape,
    blocking: Blocking<'c>,
    right: Panels<'c>,
    /// For a left operand that is not contiguous along `k`.
    left: Option<Panels<'c>>,
    sums: Address<'c>,
}

/// A part of the three loops.
#[derive(Clone, Copy)]
struct Block<'c> {
    rows: Range<'c>,
    columns: Range<'c>,
    stretch: Range<'c>,
}

impl<'c> Task<'c> {
    pub fn new(frame: &Frame<'c>, product: Product, shape: Shape) -> Task<'c> {
        let (code, element, blocking) = (frame.code, frame.element(product.sum), Blocking::new(frame, product, shape));
        let depth = blocking.depth.round_up(transpose::SIDE);
        let panels = |block, axis, width: i64, count: Int<'c>| {
            let are_whole = (frame.extent(axis) % width).is(0);
            Panels { code, memory: code.scratch(block, element, depth * count), width, depth, are_whole }
        };
        let right = panels(Scratch::Right, product.n, shape.columns(), blocking.columns);
        let left = is_contiguous(frame, product.left, product.m)
            .then(|| panels(Scratch::Left, product.m, shape.rows, code.int(shape.packed_rows())));
        let sums = blocking.keeps_sums.choose(blocking.rows * blocking.columns, shape.rows * shape.columns());
        Task { product, shape, blocking, right, left, sums: code.scratch(Scratch::Results, element, sums) }
    }

    pub fn run(&self, frame: &Frame<'c>, task: Int<'c>) {
        let Product { m, n, k, .. } = self.product;
        let tile = self.blocking.tiling.tile(task);
        let (mut rows, columns) = (tile.range(frame, m), tile.range(frame, n));
        let (mut point, is_packed) = (Point::new(frame), self.blocking.shares_panels(task, frame.previous_task));
        point.traffic = Traffic::in_order(frame);
        point.traffic.ahead = point.traffic.ahead.min(self.shape.columns());
        let mut has_work = self
            .left
            .iter()
            .fold(self.right.memory.exists() & self.sums.exists(), |all, left| all & left.memory.exists());
        if self.blocking.is_symmetric {
            (has_work, rows.end) = (has_work & rows.start.less(columns.end), rows.end.min(columns.end));
        }
        let run_batch = |point: Point<'_, 'c>| {
            // An empty `k` takes one round, which leaves zeros.
            frame.extent(k).max(1).range().blocks(self.blocking.depth, |stretch| {
                let end = if frame.known_extent(k).is_some() { stretch.end } else { stretch.end.min(frame.extent(k)) };
                let block = Block { rows, columns, stretch: Range { end, ..stretch } };
                self.run_rows(&point, block, self.right_panels(&point, block, is_packed));
            });
            if self.blocking.is_symmetric {
                self.store_both_sides(&point, rows, columns);
            }
        };
        has_work.then(|| point.nest(&blocking::batches(frame, self.product), &tile, &[], &run_batch));
    }

    /// Its `across` steps from panel to panel, and so holds only for multiples of their width.
    fn right_panels(&self, point: &Point<'_, 'c>, block: Block<'c>, is_packed: Condition<'c>) -> Operand<'c> {
        let (Product { n, k, right, .. }, direct) = (self.product, self.blocking.reads_directly);
        let right = operand(point, right, n, k).at(block.columns.start, block.stretch.start);
        (direct | is_packed).branch(|| (), || self.right.fill(right, block.columns.length(), block.stretch.length()));
        self.right.unless(direct, right)
    }

    fn run_rows(&self, point: &Point<'_, 'c>, block: Block<'c>, right: Operand<'c>) {
        let (Product { m, k, left, .. }, code) = (self.product, point.frame.code);
        let left = operand(point, left, m, k).at(code.int(0), block.stretch.start);
        // The operand's `across` steps from one few rows to the next, and `step` from row to row among them.
        let run = |left: Operand<'c>, step: Int<'c>, part: Range<'c>| {
            part.blocks(self.shape.rows, |rows| {
                let sums = self.blocking.keeps_sums.choose((rows.start - block.rows.start) * self.blocking.columns, 0);
                let left = Operand { across: step, ..left.at(rows.start - part.start, code.int(0)) };
                self.few_rows(point, [left, right], self.sums.at(sums), Block { rows, ..block });
            });
        };
        let Some(panels) = self.left else {
            return run(left.at(block.rows.start, code.int(0)), left.across, block.rows);
        };
        let is_compact = left.deep.at_most(2 * self.shape.packed_rows());
        block.rows.blocks(self.shape.packed_rows(), |part| {
            let left = left.at(part.start, code.int(0));
            is_compact.branch(|| (), || panels.fill(left, part.length(), block.stretch.length()));
            run(panels.unless(is_compact, left), code.int(1), part);
        });
    }

    fn few_rows(&self, point: &Point<'_, 'c>, [left, right]: [Operand<'c>; 2], sums: Address<'c>, block: Block<'c>) {
        let (Product { m, n, k, sum, .. }, frame, code) = (self.product, point.frame, point.frame.code);
        let (Block { rows, columns, stretch }, blocking, shape) = (block, &self.blocking, self.shape);
        let (width, step) = (shape.columns(), blocking.keeps_sums.choose(blocking.columns, shape.columns()));
        let kernel = Kernel {
            code,
            shape,
            reach: blocking.reach,
            left,
            rows: if (frame.extent(m) % shape.rows).is(0) { code.int(shape.rows) } else { rows.length() },
            right_step: right.deep,
            depth: stretch.length(),
            sums_step: step,
            is_first: blocking.is_one_stretch | stretch.start.less(1),
        };
        let (remainder, has_whole) = (frame.extent(n) % width, frame.extent(n).less(width).known() != Some(true));
        let stores =
            code.fact(!blocking.is_symmetric) & (blocking.is_one_stretch | frame.extent(k).at_most(stretch.end));
        let below_diagonal = || (rows.start - columns.start).max(0) / width * width;
        let first = if blocking.is_symmetric { below_diagonal() } else { code.int(0) };
        code.each(Range { start: first, end: columns.length() }, width, |column| {
            let (panel, start) = (right.corner.at(column * right.across), columns.start + column);
            let sums = sums.at(blocking.keeps_sums.choose(column, 0));
            let is_whole = code.fact(remainder.is(0)) | (code.fact(has_whole) & (start + width).at_most(columns.end));
            let run_from = |at: Int<'c>| kernel.run(panel.at(at), sums.at(at), remainder - at);
            let narrow = || match remainder.known() {
                Some(_) => run_from(code.int(0)),
                None => code.each(remainder.range(), shape.lanes, run_from),
            };
            is_whole.branch(|| kernel.run(panel, sums, code.int(width)), narrow);
            // The stores drain while the next panel is multiplied.
            stores.then(|| {
                let (mut point, origin) = (point.clone(), sums.at(code.int(0) - rows.start * step - start));
                point.read_from(sum, View { origin, strides: vec![(m, step), (n, code.int(1))] });
                let end = start + is_whole.choose(width, remainder);
                nest::store_rows(&point, (m, rows), self.sweep(frame), Range { start, end });
            });
        });
    }

    fn sweep(&self, frame: &Frame<'c>) -> Sweep {
        let sweep = nest::sweep_for(frame.subject, self.product.n);
        Sweep { lanes: sweep.lanes.min(self.shape.columns()), ..sweep }
    }

    /// Stores the part of a block from the diagonal up, and its mirror image.
    fn store_both_sides(&self, point: &Point<'_, 'c>, rows: Range<'c>, columns: Range<'c>) {
        let (Product { m, n, sum, .. }, code, step) = (self.product, point.frame.code, self.blocking.columns);
        let origin = self.sums.at(code.int(0) - rows.start * step - columns.start);
        let side = |lines: Range<'c>, strides: [Int<'c>; 2], part: &dyn Fn(Int<'c>) -> Range<'c>| {
            let mut point = point.clone();
            point.read_from(sum, View { origin, strides: [m, n].into_iter().zip(strides).collect() });
            let sweep = Sweep { is_regular: false, ..self.sweep(point.frame) };
            code.each(lines, 1, |line| {
                nest::store_rows(&point, (m, Range { start: line, end: line + 1 }), sweep, part(line));
            });
        };
        side(rows, [step, code.int(1)], &|row| Range { start: columns.start.max(row), ..columns });
        side(columns, [code.int(1), step], &|column| Range { end: rows.end.min(column).max(rows.start), ..rows });
    }
}
