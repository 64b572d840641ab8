//! The matrix product. A task takes a block of the output. For each stretch of `k` it packs its part of the right
//! operand into panels that stay in the second cache, and runs the rows of the left operand past them, a few at a time.
//! Sums gather in working memory, and the rest of the group runs on each few rows as soon as they are complete.

mod blocking;
mod kernel;
mod pack;

use thrust_tensor::{AxisId, ExprId, ExprKind, Product, Size};

use self::blocking::{Blocking, Shape};
use self::kernel::Kernel;
use super::element::Element;
use super::frame::Frame;
use super::memory::{Address, Scratch};
use super::number::{Int, Range};
use super::point::{Point, Sweep, View};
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
            sums: code.scratch(Scratch::Results, element, blocking.rows_of_sums * blocking.columns),
            product,
            shape,
            element,
            blocking,
        }
    }

    fn run(&self, frame: &Frame<'c>, task: Int<'c>) {
        let Product { m, n, k, .. } = self.product;
        let tile = self.blocking.tiling.tile(task);
        let (rows, columns) = (tile.range(frame, m), tile.range(frame, n));
        let point = Point::new(frame);
        point.nest(&blocking::batches(frame, self.product), &tile, &[], &|point| {
            // An empty `k` takes one round, which leaves zeros.
            frame.extent(k).max(1).range().blocks(self.blocking.depth, |stretch| {
                let end = if frame.known_extent(k).is_some() { stretch.end } else { stretch.end.min(frame.extent(k)) };
                self.stretch(&point, rows, columns, Range { end, ..stretch });
            });
        });
    }

    fn stretch(&self, point: &Point<'_, 'c>, rows: Range<'c>, columns: Range<'c>, stretch: Range<'c>) {
        let (Product { m, n, left, right, .. }, code) = (self.product, point.frame.code);
        let (width, depth) = (self.shape.columns(), stretch.length());
        let right = operand(point, right, n, self.product.k).at(columns.start, stretch.start);
        let (direct, panel) = (self.blocking.reads_directly, self.blocking.depth.round_up(super::transpose::SIDE));
        direct.branch(|| (), || pack::panels(code, right, self.panels, width, panel, columns.length(), depth));
        let first = code.address(code.select(direct.value(), right.corner.pointer, self.panels.pointer), self.element);
        // `across` steps from panel to panel, and so holds only for multiples of their width.
        let right = Operand { corner: first, across: direct.choose(1, panel), deep: direct.choose(right.deep, width) };
        let left = operand(point, left, m, self.product.k).at(code.int(0), stretch.start);
        let few_rows = |left: Operand<'c>, part: Range<'c>| {
            part.blocks(self.shape.rows, |few| {
                let sums = self.sums.at((few.start - rows.start) * self.blocking.step_of_sums);
                let left = left.at(few.start - part.start, code.int(0));
                self.few_rows(point, [left, right], sums, [few, columns, stretch]);
            });
        };
        let Some(packed) = self.packed_left else { return few_rows(left.at(rows.start, code.int(0)), rows) };
        let height = self.shape.packed_rows();
        let is_compact = left.deep.at_most(2 * height);
        rows.blocks(height, |part| {
            let left = left.at(part.start, code.int(0));
            is_compact.branch(|| (), || pack::panels(code, left, packed, height, panel, part.length(), depth));
            let corner =
                code.address(code.select(is_compact.value(), left.corner.pointer, packed.pointer), self.element);
            few_rows(Operand { corner, across: code.int(1), deep: is_compact.choose(left.deep, height) }, part);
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
        let (shape, step) = (self.shape, self.blocking.columns);
        let kernel = Kernel {
            code,
            shape,
            // Past the edge, the last row is read again.
            rows: (0..shape.rows).map(|row| left.corner.at((rows.length() - 1).min(row) * left.across)).collect(),
            left_step: left.deep,
            right_step: right.deep,
            depth: stretch.length(),
            sums_step: step,
            is_first: self.blocking.is_one_stretch | stretch.start.less(1),
        };
        let (count, width) = (columns.length(), shape.columns());
        let remainder = frame.extent(n) % width;
        let whole = if remainder.is(0) { count } else { count - count % width };
        let panel = |column: Int<'c>| right.corner.at(column * right.across);
        if frame.extent(n).less(width).known() != Some(true) {
            code.each(whole.range(), width, |column| kernel.run(panel(column), sums.at(column), code.int(width)));
        }
        match remainder.known() {
            Some(0) => {}
            Some(_) => whole.less(count).then(|| kernel.run(panel(whole), sums.at(whole), remainder)),
            None => code.each((count - whole).range(), shape.lanes, |column| {
                kernel.run(panel(whole).at(column), sums.at(whole + column), count - whole - column);
            }),
        }
        (self.blocking.is_one_stretch | frame.extent(k).at_most(stretch.end)).then(|| {
            let mut point = point.clone();
            point.streams = nest::streams(frame);
            let origin = sums.at(code.int(0) - rows.start * step - columns.start);
            point.read_from(sum, View { origin, strides: vec![(m, step), (n, code.int(1))] });
            let sweep = nest::sweep_for(frame.subject, n);
            nest::store_rows(&point, (m, rows), Sweep { lanes: sweep.lanes.min(width), ..sweep }, columns);
        });
    }
}
