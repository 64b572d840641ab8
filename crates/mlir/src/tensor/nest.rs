//! The plain schedule: loops over the output, with vectors along one axis. A reduction runs where its loops are open.

use thrust_tensor::{AxisId, Size};

use super::analysis::{HEAVY_COST, Subject};
use super::frame::Frame;
use super::memory::LINE_BYTES;
use super::number::{Int, Range};
use super::point::{Point, Sweep};
use super::spread::Finished;
use super::tiling::{Tile, Tiling, task_work};
use super::traffic::Traffic;
use super::turned::Turned;
use super::{reduce, rows, weave};

const SHORTEST_ALIGNED_ROW: i64 = 256;
/// Tasks cut the axis of the vectors at multiples of this, so that they share no cache line.
const TASK_COLUMNS: i64 = 128;

/// The axis along which the output is contiguous, or else its last.
pub fn contiguous_axis(subject: Subject<'_>) -> Option<AxisId> {
    let axes = subject.stored_axes();
    axes.iter().find(|&&axis| subject.index.stride(axis) == Size::Const(1)).or(axes.last()).copied()
}

pub fn sweep_for(subject: Subject<'_>, axis: AxisId) -> Sweep {
    let round = subject.round(&subject.roots(), axis);
    let is_heavy = subject.cost(&round, axis) >= HEAVY_COST;
    let lanes = subject.register_lanes(&round, subject.element(subject.value));
    // Two registers hide the latency of a long chain of operations.
    let lanes = subject.fitting_lanes(axis, if is_heavy { 2 * lanes } else { lanes });
    Sweep { axis, lanes, always_masked: is_heavy && subject.vectors.has_mask_registers(), is_regular: true }
}

struct Nest {
    /// The output's axes, with that of the vectors last.
    axes: Vec<AxisId>,
    sweep: Option<Sweep>,
    turned: Option<Turned>,
    /// Whether the reductions are still to be done.
    reduces: bool,
}

pub fn emit<'c>(frame: &Frame<'c>, vector: Option<AxisId>, finished: Option<Finished<'c>>) {
    if let Some(weave) = vector.and_then(|axis| weave::Weave::find(frame.subject, axis)) {
        return weave.emit(frame);
    }
    let reduces = finished.is_none() && frame.reducing_axis().is_some();
    let turned = vector.filter(|_| !reduces).and_then(|axis| Turned::find(frame.subject, axis));
    let mut axes = frame.stored_axes();
    axes.sort_by_key(|&axis| (Some(axis) == vector, turned.as_ref().is_some_and(|turned| turned.axis == axis)));
    let nest = Nest { axes, sweep: vector.map(|axis| sweep_for(frame.subject, axis)), turned, reduces };
    frame.job(nest.tiling(frame).tasks(frame), finished.map(|finished| finished.memory), |frame, task, memory| {
        let point = finished.zip(memory).map_or_else(|| Point::new(frame), |(done, memory)| done.point(frame, memory));
        nest.run(point, &nest.tiling(frame).tile(task));
    });
}

impl Nest {
    fn tiling<'c>(&self, frame: &Frame<'c>) -> Tiling<'c> {
        let mut axes = &self.axes[..];
        let storing = self.sweep.map_or(0, |sweep| frame.cost(&frame.round(&frame.roots(), sweep.axis), sweep.axis));
        let mut cost = frame.code.int(2 + storing);
        if let Some(k) = frame.reducing_axis().filter(|_| self.reduces) {
            let round = frame.round(&frame.operands_of(&frame.passes().concat()), k);
            let reducing = 1 + frame.cost(&round, self.sweep.map_or(k, |sweep| sweep.axis));
            if frame.stores_rows() {
                (axes, cost) = (&axes[..axes.len() - 1], (cost + reducing) * frame.extent(k).max(1));
            } else {
                cost = frame.extent(k) * reducing + if self.sweep.is_some() { cost } else { cost * 64 };
            }
        }
        let unit = |axis| match self.sweep {
            Some(sweep) if sweep.axis == axis => sweep.lanes.max(TASK_COLUMNS),
            _ if self.sweep.is_none() && reduce::suits_rows_abreast(frame.subject) && axes.last() == Some(&axis) => {
                reduce::ROWS_ABREAST
            }
            _ => 1,
        };
        let mut tiling = Tiling::default();
        let (mut uncut, mut rounds) = (axes.to_vec(), task_work(frame.volume(axes) * cost) / cost);
        if let Some((turned, sweep)) = self.turned.as_ref().zip(self.sweep) {
            // Columns come first, so that a thread's tasks fill whole rows.
            let rows = turned.block(frame).0;
            rounds = rounds / frame.extent(turned.axis).min(rows).max(1);
            tiling.cut_all(frame, &[sweep.axis], rounds, unit);
            tiling.cut(frame, turned.axis, rows);
            uncut.retain(|&axis| axis != turned.axis && axis != sweep.axis);
            rounds = rounds / frame.extent(sweep.axis).max(1);
        }
        if let Some(axis) = self.sweep.and_then(|sweep| weave::unwoven_axis(frame.subject, sweep.axis)) {
            uncut.retain(|&other| other != axis);
            rounds = rounds / frame.extent(axis);
        }
        tiling.cut_all(frame, &uncut, rounds, unit);
        tiling
    }

    fn run<'c>(&self, mut point: Point<'_, 'c>, tile: &Tile<'c>) {
        let frame = point.frame;
        let row_axis =
            frame.reducing_axis().filter(|&k| self.reduces && self.sweep.is_none_or(|sweep| sweep.axis == k));
        let has_memory = row_axis.map_or(frame.code.fact(true), |k| rows::prepare(&mut point, k));
        has_memory.then(|| self.run_loops(point, tile, row_axis.is_some()));
    }

    fn run_loops<'c>(&self, mut point: Point<'_, 'c>, tile: &Tile<'c>, is_along_rows: bool) {
        let (frame, roots) = (point.frame, point.frame.roots());
        let Some(sweep) = self.sweep else {
            if let Some((&last, outer)) =
                self.axes.split_last().filter(|_| self.reduces && reduce::suits_rows_abreast(frame.subject))
            {
                return point
                    .nest(outer, tile, &roots, &|point| reduce::abreast(&point, last, tile.range(frame, last)));
            }
            return point.nest(&self.axes, tile, &roots, &|mut point| store(&mut point));
        };
        let (columns, outer) = (tile.range(frame, sweep.axis), &self.axes[..self.axes.len() - 1]);
        if let Some(turned) = &self.turned {
            let (rows, outer) = (tile.range(frame, turned.axis), &outer[..outer.len() - 1]);
            return point.nest(outer, tile, &roots, &|point| turned.store(&point, sweep, rows, columns));
        }
        point.traffic = Traffic::in_order(frame);
        if let Some((&last, outer)) = outer.split_last().filter(|_| is_along_rows) {
            return point.nest(outer, tile, &roots, &|point| {
                rows::run(&point, (last, tile.range(frame, last)), |point| store_row(&point, sweep, columns));
            });
        }
        point.nest(outer, tile, &roots, &|point| store_row(&point, sweep, columns));
    }
}

/// Only whole cache lines can be streamed, so what comes before a row's first is stored apart.
fn store_row<'c>(point: &Point<'_, 'c>, sweep: Sweep, columns: Range<'c>) {
    let (frame, index) = (point.frame, &point.frame.group.index);
    let is_whole_lines =
        |size| matches!(size, Size::Const(count) if count * frame.output.element.bytes() % LINE_BYTES == 0);
    let is_aligned = is_whole_lines(index.offset)
        && index.strides.iter().all(|&(axis, stride)| axis == sweep.axis || is_whole_lines(stride));
    let is_short = frame.bound(sweep.axis).is_some_and(|extent| extent < SHORTEST_ALIGNED_ROW);
    let store = |mut point: Point<'_, 'c>| {
        read_ahead(&point, sweep.axis);
        store(&mut point);
    };
    if is_aligned || is_short || point.traffic.streams.known() == Some(false) {
        return point.sweep(sweep, columns, store);
    }
    let wanted = point.traffic.streams & frame.code.int(SHORTEST_ALIGNED_ROW).at_most(columns.length());
    let head = point.at(sweep.axis, columns.start).locate(frame.output, index).before_line();
    let middle = columns.start + wanted.choose(head, 0);
    // A loop over the two parts keeps the code from doubling.
    let parts = Range { start: columns.start.less(middle).choose(0, 1), end: frame.code.int(2) };
    frame.code.each(parts, 1, |part| {
        let is_head = part.less(1);
        let range = Range { start: is_head.choose(columns.start, middle), end: is_head.choose(middle, columns.end) };
        point.sweep(Sweep { is_regular: false, ..sweep }, range, store);
    });
}

/// Asks for what the loads will read a little further along the vectors.
pub fn read_ahead(point: &Point<'_, '_>, axis: AxisId) {
    let frame = point.frame;
    // Before a row is stored, its passes have read it.
    if !point.traffic.ahead.is(0) && frame.reducing_axis().is_none() {
        point.prefetch(&frame.round(&frame.roots(), axis), axis, point.traffic.ahead);
    }
}

pub fn store(point: &mut Point<'_, '_>) {
    point.prepare(&point.frame.roots());
    let value = point.value(point.frame.value);
    point.store(value);
}

pub fn store_rows<'c>(point: &Point<'_, 'c>, (axis, rows): (AxisId, Range<'c>), sweep: Sweep, columns: Range<'c>) {
    point.frame.code.each(rows, 1, |row: Int<'c>| {
        let mut point = point.at(axis, row);
        point.prepare(&point.frame.roots());
        point.sweep(sweep, columns, |mut point| store(&mut point));
    });
}
