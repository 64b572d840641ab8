//! Reductions whose totals live in memory: those down columns, and those along a few long rows. Each pass is a job.
//! Where there are too few totals to keep the threads busy, the reducing axis is cut into chunks, by the shape alone.

use thrust_tensor::{AxisId, ExprId};

use super::accumulator::Pass;
use super::element::Element;
use super::frame::Frame;
use super::memory::{Address, Lanes, Scratch};
use super::number::{Int, Range};
use super::point::{Point, View};
use super::tiling::{Tiling, task_work};
use super::{nest, reduce};
use crate::builder::Value;

/// The rows that are read side by side. More streams than this defeat the prefetcher.
const ROWS_AT_ONCE: i64 = 8;
/// The columns of a task, whose totals have to stay in the first cache.
const WIDEST_STRIP: i64 = 4096;
const MOST_CHUNKS: i64 = 32;
/// Shorter chunks of columns would spend too much on merging their totals.
const SHORTEST_CHUNK: i64 = 192;
/// A multiple of any number of lanes.
const ALIGNMENT: i64 = 256;

/// Where the totals are: one plane for each chunk and each value of a state, of 8-byte places.
pub struct Totals<'c> {
    memory: Address<'c>,
    strides: Vec<(AxisId, Int<'c>)>,
    plane: Int<'c>,
    chunks: Int<'c>,
}

struct Plan<'c> {
    /// The free axes, with that of the vectors last.
    free: Vec<AxisId>,
    tiling: Tiling<'c>,
    chunk: Int<'c>,
    chunks: Int<'c>,
    strides: Vec<(AxisId, Int<'c>)>,
    plane: Int<'c>,
}

impl<'c> Plan<'c> {
    fn new(frame: &Frame<'c>, vector: AxisId) -> Plan<'c> {
        let (code, k) = (frame.code, frame.reducing_axis().expect("only reductions are spread"));
        let mut free = frame.free_axes();
        free.sort_by_key(|&axis| axis == vector);
        let cost = 1 + frame.cost(&frame.round(&frame.operands_of(&frame.passes()[0]), k), vector);
        let (length, count) = (frame.extent(k).max(1), frame.volume(&free));
        let rounds = task_work(count * length * cost) / cost;
        let mut tiling = Tiling::default();
        let (outer, width, unit) = match free.split_last() {
            Some((&last, outer)) if last == vector => {
                let extent = frame.extent(last).max(1);
                let strip = extent.div_ceil(extent.div_ceil(WIDEST_STRIP)).round_up(ALIGNMENT);
                tiling.cut(frame, last, strip);
                (outer, strip.min(extent), ROWS_AT_ONCE)
            }
            _ => (&free[..], code.int(1), ALIGNMENT),
        };
        tiling.cut_all(frame, outer, rounds / (width * length), |_| 1);
        let useful = (width * length / rounds).min(length / SHORTEST_CHUNK);
        // An odd number would leave a thread idle.
        let chunks = (useful.min(code.int(MOST_CHUNKS) / tiling.tasks(frame)) / 2 * 2).max(1);
        let chunk = length.div_ceil(chunks).round_up(unit);
        let mut plane = code.int(1);
        let mut strides = Vec::new();
        for &axis in free.iter().rev() {
            strides.push((axis, plane));
            plane = plane * frame.extent(axis);
        }
        Plan { free, tiling, chunk, chunks: length.div_ceil(chunk), strides, plane: plane.round_up(16) }
    }

    fn totals(&self, frame: &Frame<'c>, memory: Value<'c>) -> Totals<'c> {
        let memory = frame.code.address(memory, Element::S64);
        Totals { memory, strides: self.strides.clone(), plane: self.plane, chunks: self.chunks }
    }
}

impl<'c> Totals<'c> {
    /// The views of one chunk's state in the pass of that number.
    fn views(&self, frame: &Frame<'c>, number: usize, chunk: Int<'c>) -> Vec<View<'c>> {
        let passes = frame.passes();
        let elements = |pass: &Vec<ExprId>| Pass::new(frame, pass).elements(true);
        let before = passes[..number].iter().flat_map(elements).count();
        let view = |(place, element): (usize, Element)| View {
            origin: self.memory.at((self.chunks * (before + place) as i64 + chunk) * self.plane).of(element),
            strides: self.strides.clone(),
        };
        elements(&passes[number]).into_iter().enumerate().map(view).collect()
    }

    /// A point that reads the results of that many passes.
    fn point<'f>(&self, frame: &'f Frame<'c>, passes: usize) -> Point<'f, 'c> {
        let mut point = Point::new(frame);
        for (number, reductions) in frame.passes()[..passes].iter().enumerate() {
            for (id, place) in Pass::new(frame, reductions).results() {
                let mut view = self.views(frame, number, frame.code.int(0)).swap_remove(place);
                view.strides.retain(|term| frame.exprs[id].axes.contains(term.0));
                point.read_from(id, view);
            }
        }
        point
    }
}

/// What the final loops over the output need to find the totals.
#[derive(Clone, Copy)]
pub struct Finished<'c> {
    pub memory: Value<'c>,
    vector: AxisId,
}

impl<'c> Finished<'c> {
    /// `memory` is [`Self::memory`] as the function of `frame` has it.
    pub fn point<'f>(self, frame: &'f Frame<'c>, memory: Value<'c>) -> Point<'f, 'c> {
        Plan::new(frame, self.vector).totals(frame, memory).point(frame, frame.passes().len())
    }
}

pub fn emit(frame: &Frame<'_>, vector: AxisId) {
    let (plan, passes) = (Plan::new(frame, vector), frame.passes());
    let planes = passes.iter().flat_map(|pass| Pass::new(frame, pass).elements(true)).count() as i64;
    let memory = frame.code.scratch(Scratch::Shared, Element::S64, plan.plane * plan.chunks * planes);
    memory.exists().then(|| run_passes(frame, vector, &plan, memory.pointer));
}

fn run_passes<'c>(frame: &Frame<'c>, vector: AxisId, plan: &Plan<'c>, memory: Value<'c>) {
    for number in 0..frame.passes().len() {
        frame.job(plan.tiling.tasks(frame) * plan.chunks, Some(memory), |frame, task, memory| {
            run_task(frame, vector, number, task, memory.expect("the job shares the totals"));
        });
        merge_chunks(frame, plan, &plan.totals(frame, memory), number);
    }
    nest::emit(frame, nest::contiguous_axis(frame.subject), Some(Finished { memory, vector }));
}

fn run_task<'c>(frame: &Frame<'c>, vector: AxisId, number: usize, task: Int<'c>, memory: Value<'c>) {
    let (plan, pass) = (Plan::new(frame, vector), Pass::new(frame, &frame.passes()[number]));
    let (totals, tasks) = (plan.totals(frame, memory), plan.tiling.tasks(frame));
    let (tile, chunk) = (plan.tiling.tile(task), if plan.chunks.is(1) { frame.code.int(0) } else { task / tasks });
    let views = totals.views(frame, number, chunk);
    let range = match plan.chunks.known() {
        Some(1) => frame.whole(pass.axis),
        _ => Range { start: chunk * plan.chunk, end: ((chunk + 1) * plan.chunk).min(frame.extent(pass.axis)) },
    };
    let outer: Vec<_> = plan.free.iter().copied().filter(|&axis| axis != vector).collect();
    totals.point(frame, number).nest(&outer, &tile, &pass.operands(), &|point| {
        if vector == pass.axis {
            let total = reduce::along_row(&point, &pass, range);
            return views.iter().zip(total).for_each(|(view, value)| point.place_in(view).store(value));
        }
        let (sweep, strip) = (reduce::sweep_for(frame.subject, &pass, vector), tile.range(frame, vector));
        let update = |point: &Point<'_, 'c>, total: Vec<Value<'c>>| {
            let lanes = point.lanes().expect("a sweep has lanes");
            views.iter().zip(total).for_each(|(view, value)| point.place_in(view).store_lanes(value, lanes));
        };
        let empty = pass.widen(&pass.empty(range.start, None));
        point.sweep(sweep, strip, |point| update(&point, empty.clone()));
        range.blocks(ROWS_AT_ONCE, |rows| {
            point.sweep(sweep, strip, |mut point| {
                point.prepare(&pass.operands());
                let lanes = point.lanes().expect("a sweep has lanes");
                let block = pass.widen(&reduce::down_columns(&point, &pass, rows, lanes.count));
                let total: Vec<_> = views.iter().map(|view| point.place_in(view).load_lanes(lanes)).collect();
                update(&point, pass.merge(&total, &block));
            });
        });
    });
}

/// Leaves the totals of all chunks in the first one's place.
fn merge_chunks<'c>(frame: &Frame<'c>, plan: &Plan<'c>, totals: &Totals<'c>, number: usize) {
    let (code, pass) = (frame.code, Pass::new(frame, &frame.passes()[number]));
    let (first, count) = (totals.views(frame, number, code.int(0)), frame.volume(&plan.free));
    code.each(Range { start: code.int(1), end: plan.chunks }, 1, |chunk| {
        let (later, width) = (totals.views(frame, number, chunk), frame.vectors.bytes() / 8);
        code.each(count.range(), width, |start| {
            let lanes = Lanes::first(code, width, count - start);
            let [old, new] = [&first, &later]
                .map(|views| views.iter().map(|view| view.origin.at(start).load_lanes(lanes)).collect::<Vec<_>>());
            // A plane has room for whole vectors.
            first.iter().zip(pass.merge(&old, &new)).for_each(|(view, value)| view.origin.at(start).store(value));
        });
    });
}
