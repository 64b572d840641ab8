//! The sizes of a product's blocks. Only the stretches of `k` decide how a sum is rounded, and they depend on the
//! shape alone; the other sizes may depend on the number of threads.

use thrust_tensor::{AxisId, ExprId, ExprKind};

use super::{Product, is_contiguous};
use crate::tensor::Vectors;
use crate::tensor::element::Element;
use crate::tensor::frame::Frame;
use crate::tensor::number::{Condition, Int};
use crate::tensor::tiling::Tiling;

/// A few rows of this many bytes stay in the first cache.
const STRETCH_BYTES: i64 = 4096;
/// The most rows of a task, each of which pays a share of the packing.
const TALLEST_BLOCK: i64 = 1024;
/// The fewest rows for which a task packs, where there are more.
const SHORTEST_BLOCK: i64 = 96;
/// Up to this many rows, the right operand is used too few times to be worth packing.
const FEW_ROWS: i64 = 32;
/// It is then read in runs of up to this many bytes, from this many rows side by side.
const DIRECT_RUN_BYTES: i64 = 4096;
const DIRECT_DEPTH: i64 = 16;
/// With a tall shape, the sums of such runs stay in the first cache.
const DIRECT_SUMS_BYTES: i64 = 32 << 10;
/// From this size on, the next rows are asked for in advance, if there is enough arithmetic to hide that.
const FAR_BYTES: i64 = 8 << 20;
/// A right operand of this size is as good as packed.
const SMALL_BYTES: i64 = 32 << 10;
/// The multiplications below which a task is not worth handing to another thread.
const LEAST_PRODUCTS: i64 = 200_000;
const LEAST_SYMMETRIC: i64 = 128;
const TASKS_PER_THREAD: i64 = 8;

/// The block of sums that the registers hold.
#[derive(Clone, Copy)]
pub struct Shape {
    pub rows: i64,
    vectors: i64,
    pub lanes: i64,
}

impl Shape {
    pub fn choose(frame: &Frame<'_>, product: Product) -> Shape {
        let lanes = frame.vectors.bytes() / frame.element(product.sum).bytes();
        let most = frame.vectors.registers() / 8;
        let needed = |extent: i64| (extent.max(1) as u64).div_ceil(lanes as u64).next_power_of_two() as i64;
        let vectors = frame.known_extent(product.n).map_or(most, |extent| needed(extent).min(most));
        let tallest = if vectors < most { 8 } else { 6 };
        // The rows that pad the last block are wasted, and a lower block spends more on loads.
        let cost = |extent: i64, rows: i64| (extent + rows - 1) / rows * (8 * rows + 3);
        let best = |extent, tallest| (1..=tallest).min_by_key(|&rows| cost(extent, rows));
        let rows = frame.known_extent(product.m);
        // Each block of a few rows reads the right operand again, so there they are better tall than wide.
        let is_read_in_place =
            rows.is_some_and(|rows| rows <= FEW_ROWS) && is_contiguous(frame, product.right, product.n);
        let tall = rows.and_then(|rows| best(rows, 8)).map(|rows| Shape { rows, vectors: vectors.min(2), lanes });
        let usual = Shape { rows: rows.and_then(|rows| best(rows, tallest)).unwrap_or(tallest), vectors, lanes };
        tall.filter(|shape| shape.is_tall() && is_read_in_place && frame.vectors == Vectors::Avx512).unwrap_or(usual)
    }

    fn is_tall(self) -> bool {
        self.rows > 6
    }

    pub fn columns(self) -> i64 {
        self.vectors * self.lanes
    }

    /// The rows of the left operand that are packed together.
    pub fn packed_rows(self) -> i64 {
        self.rows * 16
    }
}

/// What the kernel has to ask for in advance.
#[derive(Clone, Copy)]
pub struct Reach {
    /// The left operand may lie beyond the second cache.
    pub has_far_rows: bool,
    /// The sums of earlier stretches lie beyond the first.
    pub has_far_sums: bool,
    pub has_one_panel: bool,
    /// The right operand is read in place, from beyond the second cache.
    pub has_far_panels: bool,
}

pub struct Blocking<'c> {
    pub tiling: Tiling<'c>,
    pub depth: Int<'c>,
    /// Multiples of the shape's.
    pub rows: Int<'c>,
    pub columns: Int<'c>,
    pub reads_directly: Condition<'c>,
    pub is_one_stretch: Condition<'c>,
    /// Whether working memory holds the sums of the whole block, rather than those of one run of the kernel.
    pub keeps_sums: Condition<'c>,
    /// Whether only the upper triangle is multiplied. A task then keeps all its sums until it ends.
    pub is_symmetric: bool,
    pub reach: Reach,
    /// So many tasks in a row use the same panels.
    tasks_on_panels: Int<'c>,
}

pub fn batches(frame: &Frame<'_>, product: Product) -> Vec<AxisId> {
    frame.free_axes().into_iter().filter(|&axis| axis != product.m && axis != product.n).collect()
}

/// Whether it is a matrix times its own transpose, and large enough for the half that is saved to pay for mirroring.
fn is_symmetric(frame: &Frame<'_>, Product { m, n, k, left, right, .. }: Product) -> bool {
    let load = |id: ExprId| match &frame.group.exprs[id].kind {
        ExprKind::Load { input, index, .. } => Some((input, index)),
        _ => None,
    };
    let Some(((left_input, left), (right_input, right))) = load(left).zip(load(right)) else { return false };
    (left_input, left.offset, frame.axes[m]) == (right_input, right.offset, frame.axes[n])
        && frame
            .axes
            .indices()
            .all(|axis| axis == n || left.stride(axis) == right.stride(if axis == m { n } else { axis }))
        && [n, k].iter().all(|&axis| frame.known_extent(axis).is_none_or(|extent| extent >= LEAST_SYMMETRIC))
}

/// The size of even parts that are at most about `most`, as a multiple of `unit`.
fn evenly<'c>(extent: Int<'c>, most: Int<'c>, unit: i64) -> Int<'c> {
    extent.div_ceil(extent.div_ceil(most)).round_up(unit)
}

impl<'c> Blocking<'c> {
    pub fn new(frame: &Frame<'c>, product: Product, shape: Shape) -> Blocking<'c> {
        let (code, bytes, width) = (frame.code, frame.element(product.sum).bytes(), shape.columns());
        let cache = frame.vectors.cache_bytes();
        let [m, n, k] = [product.m, product.n, product.k].map(|axis| frame.extent(axis).max(1));
        let step = frame.load_index(product.right).map_or(n, |index| frame.size(index.stride(product.k)));
        let can_read_directly = code.fact(is_contiguous(frame, product.right, product.n));
        let is_compact = (k * step * bytes).at_most(SMALL_BYTES) | step.at_most(width);
        let streams = can_read_directly
            & m.at_most(FEW_ROWS)
            & code.int(width).less(step)
            & code.int(SMALL_BYTES).less(k * step * bytes);
        // Where both operands are packed, shallow and wide blocks pack the left one least often.
        let packs_left = is_contiguous(frame, product.left, product.m);
        let stretch = if packs_left { STRETCH_BYTES / 4 } else { STRETCH_BYTES };
        let depth = streams.choose(DIRECT_DEPTH, evenly(k, code.int(stretch / bytes), 1));
        let run = if shape.is_tall() {
            (code.int(DIRECT_SUMS_BYTES) / m).min(DIRECT_RUN_BYTES)
        } else {
            code.int(DIRECT_RUN_BYTES)
        };
        let widest = streams.choose(run / bytes, code.int(cache / bytes) / depth);

        let batches = batches(frame, product);
        let (count, products) = (frame.volume(&batches), m * n * k);
        let worthwhile = (count * products / LEAST_PRODUCTS).max(1);
        let threads = match worthwhile.known() {
            Some(1) => worthwhile,
            _ => code.computed(code.query("thrust_rt_threads", &[], code.ty(Element::S64, None))),
        };
        let (reads_directly, is_one_stretch) = (streams | (can_read_directly & is_compact), k.at_most(depth));
        let (is_symmetric, is_deep) = (is_symmetric(frame, product), depth.less(k));
        // Each further task would read a deep operand from memory again, or pack it again.
        let rereads = streams | (reads_directly & is_deep);
        // The tasks of a triangle are uneven, and some are empty.
        let each = (code.fact(packs_left) & is_deep).choose(if is_symmetric { 4 } else { 2 }, TASKS_PER_THREAD);
        let tasks = worthwhile.min(threads * rereads.choose(1, each));
        let parts = tasks.div_ceil(count.max(1));
        // Cutting columns repeats no packing of them. Nor does cutting rows, if a thread's panels hold all of `k`.
        let keeps_panels = is_one_stretch & code.fact(!is_symmetric);
        let strips = (keeps_panels | code.fact(packs_left)).choose(tasks.min(threads).div_ceil(count.max(1)), parts);
        let columns = evenly(n, (widest / width * width).min(n.div_ceil(strips)).max(width), width);
        let shortest = reads_directly.choose(shape.rows, keeps_panels.choose(SHORTEST_BLOCK / 2, SHORTEST_BLOCK));
        let tallest = m.div_ceil(parts.div_ceil(n.div_ceil(columns))).max(shortest).min(TALLEST_BLOCK);
        let rows = evenly(m, tallest, shape.rows);

        let mut tiling = Tiling::default();
        tiling.cut(frame, product.m, rows);
        tiling.cut(frame, product.n, columns);
        tiling.cut_all(frame, &batches, count / tasks, |_| 1);
        Blocking {
            tiling,
            depth,
            columns,
            reads_directly,
            is_one_stretch,
            rows,
            keeps_sums: is_deep | code.fact(is_symmetric),
            is_symmetric,
            reach: Reach {
                has_far_rows: code.int(cache).less(count * m * k * bytes).known() != Some(false),
                has_far_sums: (is_one_stretch | streams).known() == Some(false),
                has_far_panels: shape.is_tall()
                    && (streams & code.int(FAR_BYTES).at_most(k * n * bytes)).known() == Some(true),
                has_one_panel: n.at_most(width).known() == Some(true),
            },
            tasks_on_panels: (keeps_panels & count.at_most(tasks)).choose(m.div_ceil(rows), 1),
        }
    }

    /// Whether a task finds its panels as the one before it on the thread left them.
    pub fn shares_panels(&self, task: Int<'c>, previous: Int<'c>) -> Condition<'c> {
        let first = task - task % self.tasks_on_panels;
        first.at_most(previous) & previous.less(first + self.tasks_on_panels)
    }
}
