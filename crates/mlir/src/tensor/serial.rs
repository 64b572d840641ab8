//! Groups with an axis whose rounds have to run in order: running sums, and sums into chosen places.

use thrust_ir::BinaryOp;
use thrust_tensor::{Axes, AxisId, Size};

use super::frame::Frame;
use super::nest;
use super::point::{Point, Sweep};
use super::tiling::{Tile, Tiling, task_work};

/// A task takes at least this many neighbouring columns, so that it uses whole cache lines in long runs.
const NARROWEST_STRIP: i64 = 256;

/// Runs `body` for each round of all axes, in their order. Threads and vectors divide only those outside `serial`.
fn in_order<'c>(frame: &Frame<'c>, serial: Axes, body: impl Fn(Point<'_, 'c>, &[AxisId], Option<Sweep>, &Tile<'c>)) {
    let (ordered, free): (Vec<_>, Vec<_>) = frame.axes.indices().partition(|&axis| serial.contains(axis));
    let vector = free.last().copied().filter(|&axis| frame.index.stride(axis) == Size::Const(1));
    let sweep = vector.map(|axis| nest::sweep_for(frame.subject, axis));
    let tiling = |frame: &Frame<'c>| {
        let cost = frame.volume(&ordered).max(1) * (frame.exprs.len() as i64 + if sweep.is_some() { 4 } else { 64 });
        let unit = |axis| if Some(axis) == vector { NARROWEST_STRIP } else { 1 };
        let mut tiling = Tiling::default();
        tiling.cut_all(frame, &free, task_work(frame.volume(&free) * cost) / cost, unit);
        tiling
    };
    let outer: Vec<_> = frame.axes.indices().filter(|&axis| Some(axis) != vector).collect();
    frame.job(tiling(frame).tasks(frame), None, |frame, task, _| {
        body(Point::new(frame), &outer, sweep, &tiling(frame).tile(task));
    });
}

pub fn scan<'c>(frame: &Frame<'c>, axis: AxisId) {
    let (code, element, roots) = (frame.code, frame.element(frame.value), frame.roots());
    in_order(frame, Axes::of(axis), |point, outer, sweep, tile| {
        let (frame, outer) = (point.frame, outer.iter().copied().filter(|&other| other != axis).collect::<Vec<_>>());
        point.nest(&outer, tile, &roots, &|point| {
            let Some(sweep) = sweep else {
                // Adding to a negative zero leaves every float as it is.
                let zero = code.constant(element, if element.is_float() { 1 << (element.bits() - 1) } else { 0 });
                code.fold(frame.whole(axis), 1, &[zero], |position, sum| {
                    let mut point = point.at(axis, position);
                    let sum = code.binary(BinaryOp::Add, element, sum[0], point.value(frame.value));
                    point.store(sum);
                    vec![sum]
                });
                return;
            };
            code.each(frame.whole(axis), 1, |position| {
                point.at(axis, position).sweep(sweep, tile.range(frame, sweep.axis), |mut point| {
                    let (value, above) = (point.value(frame.value), point.at(axis, position - 1));
                    let add = || {
                        let sum = above.load(frame.output, &frame.index, None, above.vector_in(Axes::of(sweep.axis)));
                        point.store(code.binary(BinaryOp::Add, element, sum, value));
                    };
                    position.less(1).branch(|| point.store(value), add);
                });
            });
        });
    });
}

pub fn scatter<'c>(frame: &Frame<'c>, serial: Axes) {
    let (code, element, roots) = (frame.code, frame.element(frame.value), frame.roots());
    let add = |mut point: Point<'_, 'c>| {
        let frame = point.frame;
        point.prepare(&roots);
        let old = point.load(frame.output, &frame.index, None, point.vector_in(Axes(u32::MAX)));
        let sum = code.binary(BinaryOp::Add, element, old, point.value(frame.value));
        point.store(sum);
    };
    in_order(frame, serial, |point, outer, sweep, tile| {
        point.nest(outer, tile, &roots, &|point| match sweep {
            Some(sweep) => point.sweep(sweep, tile.range(point.frame, sweep.axis), add),
            None => add(point),
        });
    });
}
