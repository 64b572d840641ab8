//! The matrix product. A task takes a block of the output. For each stretch of `k` it packs its part of the right
//! operand into panels that stay in the second cache, and runs the rows of the left operand past them, a few at a time.
//! Sums gather in working memory, and the rest of the group runs on each few rows as soon as they are complete.

mod blocking;
mod kernel;
mod pack;

use thrust_tensor::{AxisId, ExprId, ExprKind, Product, Size};

use self::blocking::{Blocking, Shape};
use self::kernel::Kernel;
use self::pack::Panels;
use super::element::Element;
use super::frame::Frame;
use super::memory::{Address, Scratch};
use super::number::{Condition, Int, Range};
use super::point::{Point, Sweep, View};
use super::traffic::Traffic;
use super::{nest, reduce};

/// A corner of an operand, and its steps along `m` or `n` and along `k`.
#[derive(Clone, Copy)]
struct Operand<'c> {
    corner: Address<'c>,
    across: Int<'c>,
    deep: Int<'c>,
}

impl<'c> Operand<'c> {
    fn at(self, across: Int<'c>, deep: Int<'c>) -> Operand<'c> {
        Operand { corner: self.corner.at(across * self.across + deep * self.deep), ..self }
    }
}

fn is_contiguous(frame: &Frame<'_>, load: ExprId, axis: AxisId) -> bool {
    frame.load_index(load).is_some_and(|index| index.stride(axis) == Size::Const(1))
}

fn operand<'c>(point: &Point<'_, 'c>, load: ExprId, across: AxisId, k: AxisId) -> Operand<'c> {
    let frame = point.frame;
    let ExprKind::Load { input, index, .. } = &frame.group.exprs[load].kind else {
        unreachable!("the operands of a product are loads")
    };
    let [across, deep] = [across, k].map(|axis| frame.size(index.stride(axis)));
    Operand { corner: point.locate(frame.inputs[*input], index), across, deep }
}

pub fn emit(frame: &Frame<'_>, product: Product) {
    let Product { m, n, k, left, right, sum } = product;
    let (code, element) = (frame.code, frame.element(sum));
    let is_uniform = frame.element(left) == element && frame.element(right) == element;
    let is_empty = frame.axes.iter().any(|&extent| extent == Size::Const(0));
    // With one row nothing is used twice, so packing cannot pay. With very few columns, rows of sums are mostly empty.
    let are_dots = is_contiguous(frame, left, k) && is_contiguous(frame, right, k);
    let is_thin = frame.extent(m).at_most(if are_dots { 3 } else { 1 })
        | (code.fact(are_dots && frame.known_extent(n).is_some()) & frame.extent(n).at_most(3));
    (code.fact(!is_uniform || is_empty) | is_thin).branch(
        || reduce::emit(frame, k),
        || {
            let shape = Shape::choose(frame, product);
            frame.job(Blocking::new(frame, product, shape).tiling.tasks(frame), None, |frame, task, _| {
                Task::new(frame, product, shape).run(frame, task);
            });
        },
    );
}

struct Task<'c> {
    product: Product,
    shape: Shape,
    element: Element,
    blocking: Blocking<'c>,
    panels: Address<'c>,
    /// For a left operand that is not contiguous along `k`.
    packed_left: Option<Address<'c>>,
    sums: Address<'c>,
}

impl<'c> Task<'c> {
    fn new(frame: &Frame<'c>, product: Product, shape: Shape) -> Task<'c> {
        let (code, element, blocking) = (frame.code, frame.element(product.sum), Blocking::new(frame, product, shape));
        let depth = blocking.depth.round_up(super::transpose::SIDE);
        let packs_left = is_contiguous(frame, product.left, product.m);
        Task {
            panels: code.scratch(Scratch::Right, element, depth * blocking.columns),
            packed_left: packs_left.then(|| code.scratch(Scratch::Left, element, depth * shape.packed_rows())),
            sums: code.scratch(
                Scratch::Results,
                element,
                blocking.keeps_sums.choose(blocking.rows, shape.rows) * blocking.columns,
            ),
            product,
            shape,
            element,
            blocking,
        }
    }

    fn run(&self, frame: &Frame<'c>, task: Int<'c>) {
        let Product { m, n, k, .. } = self.product;
        let tile = self.blocking.tiling.tile(task);
        let (mut rows, columns) = (tile.range(frame, m), tile.range(frame, n));
        let (mut point, is_packed) = (Point::new(frame), self.blocking.shares_panels(task, frame.previous_task));
        point.traffic = Traffic::in_order(frame);
        point.traffic.ahead = point.traffic.ahead.min(self.shape.columns());
        let mut has_work = frame.code.fact(true);
        if self.blocking.is_symmetric {
            (has_work, rows.end) = (rows.start.less(columns.end), rows.end.min(columns.end));
        }
        let run_batch = |point: Point<'_, 'c>| {
            // An empty `k` takes one round, which leaves zeros.
            frame.extent(k).max(1).range().blocks(self.blocking.depth, |stretch| {
                let end = if frame.known_extent(k).is_some() { stretch.end } else { stretch.end.min(frame.extent(k)) };
                self.stretch(&point, [rows, columns, Range { end, ..stretch }], is_packed);
            });
            if self.blocking.is_symmetric {
                self.store_both_sides(&point, rows, columns);
            }
        };
        has_work.then(|| point.nest(&blocking::batches(frame, self.product), &tile, &[], &run_batch));
    }

    fn stretch(&self, point: &Point<'_, 'c>, [rows, columns, stretch]: [Range<'c>; 3], is_packed: Condition<'c>) {
        let (Product { m, n, left, right, .. }, code) = (self.product, point.frame.code);
        let (width, depth) = (self.shape.columns(), stretch.length());
        let right = operand(point, right, n, self.product.k).at(columns.start, stretch.start);
        let (direct, panel) = (self.blocking.reads_directly, self.blocking.depth.round_up(super::transpose::SIDE));
        (direct | is_packed).branch(
            || (),
            || {
                pack::panels(
                    code,
                    right,
                    Panels { to: self.panels, width, depth: panel, are_whole: (point.frame.extent(n) % width).is(0) },
                    columns.length(),
                    depth,
                )
            },
        );
        let first = code.address(code.select(direct.value(), right.corner.pointer, self.panels.pointer), self.element);
        // `across` steps from panel to panel, and so holds only for multiples of their width.
        let right = Operand { corner: first, across: direct.choose(1, panel), deep: direct.choose(right.deep, width) };
        let left = operand(point, left, m, self.product.k).at(code.int(0), stretch.start);
        // A block of rows starts `pitch` elements further on for each row before it.
        let few_rows = |left: Operand<'c>, pitch: Int<'c>, part: Range<'c>| {
            part.blocks(self.shape.rows, |few| {
                let sums =
                    self.sums.at(self.blocking.keeps_sums.choose((few.start - rows.start) * self.blocking.columns, 0));
                let left = Operand { corner: left.corner.at((few.start - part.start) * pitch), ..left };
                self.few_rows(point, [left, right], sums, [few, columns, stretch]);
            });
        };
        let Some(packed) = self.packed_left else {
            return few_rows(left.at(rows.start, code.int(0)), left.across, rows);
        };
        let (height, is_compact) = (self.shape.rows, left.deep.at_most(2 * self.shape.packed_rows()));
        rows.blocks(self.shape.packed_rows(), |part| {
            let left = left.at(part.start, code.int(0));
            is_compact.branch(
                || (),
                || {
                    pack::panels(
                        code,
                        left,
                        Panels {
                            to: packed,
                            width: height,
                            depth: panel,
                            are_whole: (point.frame.extent(m) % height).is(0),
                        },
                        part.length(),
                        depth,
                    )
                },
            );
            let corner =
                code.address(code.select(is_compact.value(), left.corner.pointer, packed.pointer), self.element);
            let left = Operand { corner, across: code.int(1), deep: is_compact.choose(left.deep, height) };
            few_rows(left, is_compact.choose(1, panel), part);
        });
    }

    fn few_rows(
        &self,
        point: &Point<'_, 'c>,
        [left, right]: [Operand<'c>; 2],
        sums: Address<'c>,
        [rows, columns, stretch]: [Range<'c>; 3],
    ) {
        let (Product { m, n, k, sum, .. }, frame, code) = (self.product, point.frame, point.frame.code);
        let (shape, step) = (self.shape, self.blocking.keeps_sums.choose(self.blocking.columns, self.shape.columns()));
        let kernel = Kernel {
            code,
            shape,
            reach: self.blocking.reach,
            left,
            rows: rows.length(),
            right_step: right.deep,
            depth: stretch.length(),
            sums_step: step,
            is_first: self.blocking.is_one_stretch | stretch.start.less(1),
        };
        let (width, remainder) = (shape.columns(), frame.extent(n) % shape.columns());
        let is_last = self.blocking.is_one_stretch | frame.extent(k).at_most(stretch.end);
        // Panels that lie wholly below the diagonal are left out.
        let skipped =
            code.fact(self.blocking.is_symmetric).choose((rows.start - columns.start).max(0) / width * width, 0);
        code.each(Range { start: skipped, end: columns.length() }, width, |column| {
            let (panel, start) = (right.corner.at(column * right.across), columns.start + column);
            let sums = sums.at(self.blocking.keeps_sums.choose(column, 0));
            let is_whole = code.fact(remainder.is(0))
                | (code.fact(frame.extent(n).less(width).known() != Some(true)) & (start + width).at_most(columns.end));
            let narrow = || match remainder.known() {
                Some(_) => kernel.run(panel, sums, remainder),
                None => code
                    .each(remainder.range(), shape.lanes, |at| kernel.run(panel.at(at), sums.at(at), remainder - at)),
            };
            is_whole.branch(|| kernel.run(panel, sums, code.int(width)), narrow);
            // The stores drain while the next panel is multiplied.
            (code.fact(!self.blocking.is_symmetric) & is_last).then(|| {
                let mut point = point.clone();
                let origin = sums.at(code.int(0) - rows.start * step - start);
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
