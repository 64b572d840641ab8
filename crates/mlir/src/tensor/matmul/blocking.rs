//! The sizes of a product's blocks. Only the stretches of `k` decide how a sum is rounded, and they depend on the
//! shape alone; the other sizes may depend on the number of threads.

use thrust_tensor::AxisId;

use super::{Product, is_contiguous};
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
/// It is then read in runs of this many bytes, from this many rows side by side.
const DIRECT_RUN_BYTES: i64 = 4096;
const DIRECT_DEPTH: i64 = 16;
/// A right operand of this size is as good as packed.
const SMALL_BYTES: i64 = 32 << 10;
/// The multiplications below which a task is not worth handing to another thread.
const LEAST_PRODUCTS: i64 = 200_000;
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
        let best = |extent| (1..=tallest).min_by_key(|&rows| cost(extent, rows));
        Shape { rows: frame.known_extent(product.m).and_then(best).unwrap_or(tallest), vectors, lanes }
    }

    pub fn columns(self) -> i64 {
        self.vectors * self.lanes
    }

    /// The rows of the left operand that are packed together.
    pub fn packed_rows(self) -> i64 {
        self.rows * 16
    }
}

pub struct Blocking<'c> {
    pub tiling: Tiling<'c>,
    pub depth: Int<'c>,
    /// A multiple of the shape's.
    pub columns: Int<'c>,
    pub reads_directly: Condition<'c>,
    pub is_one_stretch: Condition<'c>,
    /// With one stretch, all rows use the same working memory in turn, and the step is 0.
    pub rows_of_sums: Int<'c>,
    pub step_of_sums: Int<'c>,
}

pub fn batches(frame: &Frame<'_>, product: Product) -> Vec<AxisId> {
    frame.free_axes().into_iter().filter(|&axis| axis != product.m && axis != product.n).collect()
}

/// The size of even parts that are at most about `most`, as a multiple of `unit`.
fn evenly<'c>(extent: Int<'c>, most: Int<'c>, unit: i64) -> Int<'c> {
    extent.div_ceil(extent.div_ceil(most)).round_up(unit)
}

impl<'c> Blocking<'c> {
    pub fn new(frame: &Frame<'c>, product: Product, shape: Shape) -> Blocking<'c> {
        let (code, bytes, width) = (frame.code, frame.element(product.sum).bytes(), shape.columns());
        let [m, n, k] = [product.m, product.n, product.k].map(|axis| frame.extent(axis).max(1));
        let step = frame.load_index(product.right).map_or(n, |index| frame.size(index.stride(product.k)));
        let can_read_directly = code.fact(is_contiguous(frame, product.right, product.n));
        let is_compact = (k * step * bytes).at_most(SMALL_BYTES) | step.at_most(width);
        let streams = can_read_directly
            & m.at_most(FEW_ROWS)
            & code.int(width).less(step)
            & code.int(SMALL_BYTES).less(k * step * bytes);
        let depth = streams.choose(DIRECT_DEPTH, evenly(k, code.int(STRETCH_BYTES / bytes), 1));
        let widest = streams.choose(DIRECT_RUN_BYTES / bytes, code.int(frame.vectors.cache_bytes() / bytes) / depth);

        let batches = batches(frame, product);
        let (count, products) = (frame.volume(&batches), m * n * k);
        let mut tasks = (count * products / LEAST_PRODUCTS).max(1);
        if !tasks.is(1) {
            let threads = code.computed(code.query("thrust_rt_threads", &[], code.ty(Element::S64, None)));
            tasks = tasks.min(threads * streams.choose(1, TASKS_PER_THREAD));
        }
        // Cutting columns repeats no packing, so they go first.
        let parts = tasks.div_ceil(count.max(1));
        let columns = evenly(n, (widest / width * width).min(n.div_ceil(parts)).max(width), width);
        let reads_directly = streams | (can_read_directly & is_compact);
        let shortest = reads_directly.choose(shape.rows, SHORTEST_BLOCK);
        let tallest = m.div_ceil(parts.div_ceil(n.div_ceil(columns))).max(shortest).min(TALLEST_BLOCK);
        let rows = evenly(m, tallest, shape.rows);

        let mut tiling = Tiling::default();
        tiling.cut(frame, product.m, rows);
        tiling.cut(frame, product.n, columns);
        tiling.cut_all(frame, &batches, count / tasks, |_| 1);
        let is_one_stretch = k.at_most(depth);
        let (rows_of_sums, step_of_sums) = (is_one_stretch.choose(shape.rows, rows), is_one_stretch.choose(0, columns));
        Blocking { tiling, depth, columns, reads_directly, is_one_stretch, rows_of_sums, step_of_sums }
    }
}
