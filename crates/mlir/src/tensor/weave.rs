//! A short last axis, such as the channels of pixels. Vectors run along the axis before it, one for each channel, and
//! are woven together as they are stored.

use thrust_tensor::{AxisId, Kind, Size};

use super::analysis::Subject;
use super::frame::Frame;
use super::memory::{LONGEST_SHUFFLED_STRIDE, Lanes};
use super::nest;
use super::number::{Int, Range};
use super::point::{Point, Sweep};
use super::tiling::{Tiling, task_work};
use super::traffic::Traffic;

/// The cost of a store and of its loop.
const ROW_COST: i64 = 3;

pub struct Weave {
    sweep: Sweep,
    short: AxisId,
    channels: i64,
    /// For each round of the long axis.
    cost: i64,
}

impl Weave {
    /// If it costs less than one vector for each row along `short`.
    pub fn find(subject: Subject<'_>, short: AxisId) -> Option<Weave> {
        let channels = subject.known_extent(short).filter(|extent| (2..=LONGEST_SHUFFLED_STRIDE).contains(extent))?;
        let long = subject.axes.indices().find(|&axis| subject.index.stride(axis) == Size::Const(channels))?;
        let all = subject.needed(subject.roots(), |_| false);
        let lanes = subject.register_lanes(&all, subject.element(subject.value));
        let cost = channels * (subject.cost(&all, long) + channels + ROW_COST);
        let suits = subject.kind == Kind::Elementwise
            && subject.index.stride(short) == Size::Const(1)
            && subject.known_extent(long).is_none_or(|rows| rows >= 4 * lanes)
            && cost < lanes * (subject.cost(&all, short) + ROW_COST);
        let sweep = Sweep { axis: long, lanes, always_masked: false, is_regular: true };
        suits.then_some(Weave { sweep, short, channels, cost })
    }

    pub fn emit(&self, frame: &Frame<'_>) {
        let mut axes: Vec<_> = frame.axes.indices().filter(|&axis| axis != self.short).collect();
        axes.sort_by_key(|&axis| axis == self.sweep.axis);
        frame.job(self.tiling(frame, &axes).tasks(frame), None, |frame, task, _| {
            let (mut point, tile) = (Point::new(frame), self.tiling(frame, &axes).tile(task));
            point.traffic = Traffic { streams: frame.code.fact(false), ..Traffic::in_order(frame) };
            let rows = tile.range(frame, self.sweep.axis);
            point.nest(&axes[..axes.len() - 1], &tile, &frame.roots(), &|point| {
                point.sweep(self.sweep, rows, |point| self.store(point, rows));
            });
        });
    }

    fn tiling<'c>(&self, frame: &Frame<'c>, axes: &[AxisId]) -> Tiling<'c> {
        let (mut tiling, rounds) = (Tiling::default(), task_work(frame.volume(axes) * self.cost) / self.cost);
        tiling.cut_all(frame, axes, rounds, |axis| if axis == self.sweep.axis { 4 * self.sweep.lanes } else { 1 });
        tiling
    }

    fn store<'c>(&self, mut point: Point<'_, 'c>, rows: Range<'c>) {
        let (frame, code, lanes, channels) = (point.frame, point.frame.code, self.sweep.lanes, self.channels);
        let (element, stored) = (frame.output.element, frame.output.element.in_memory());
        let planes = code.address(code.stack(channels * lanes * element.bytes()), element);
        point.prepare(&frame.roots());
        code.each(code.int(channels).range(), 1, |channel| {
            let mut point = point.at(self.short, channel);
            nest::read_ahead(&point, self.sweep.axis);
            planes.at(channel * lanes).store_lanes(point.value(frame.value), Lanes::all(lanes));
        });
        let planes = planes.of(stored).load_lanes(Lanes::all(channels * lanes));
        let is_whole = point.lanes().is_some_and(|lanes| lanes.mask.is_none());
        let count: Int<'c> = if is_whole { code.int(lanes) } else { rows.end - point.position(self.sweep.axis) };
        let first = point.locate(frame.output, &frame.index).of(stored);
        for start in (0..channels).map(|vector| vector * lanes) {
            let places = (start..start + lanes).map(|place| place % channels * lanes + place / channels);
            let lanes = Lanes::first(code, lanes, count * channels - start);
            first.at(start).store_in_bulk(code.shuffle(stored, planes, planes, places), lanes, point.traffic);
        }
    }
}

/// The short axis of an input whose channels are taken apart. A task takes all of it, and so reads each line once.
pub fn unwoven_axis(subject: Subject<'_>, vector: AxisId) -> Option<AxisId> {
    let is_short = |axis| matches!(subject.known_extent(axis), Some(2..=LONGEST_SHUFFLED_STRIDE));
    let loads = subject.leading_loads(&subject.round(&subject.roots(), vector));
    let woven = loads.iter().filter(|load| matches!(load.1.stride(vector), Size::Const(2..=LONGEST_SHUFFLED_STRIDE)));
    let mut axes = woven.flat_map(|load| &load.1.strides).filter(|term| term.1 == Size::Const(1)).map(|term| term.0);
    axes.find(|&axis| is_short(axis) && subject.kind == Kind::Elementwise)
}
