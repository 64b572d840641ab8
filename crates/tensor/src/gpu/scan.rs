//! Running sums: an item for each short line, and a workgroup for each long one.

use thrust_ir::{BinaryOp, Collective, Coordinate, GpuOp, Op, Value};
use thrust_lower::Emitter;

use super::device::{Device, Kernels, accumulate, clamp, compose, coordinate, number};
use super::host::{Launcher, divide_up};
use super::{ITEMS, axes_except, known_count, reads_along};
use crate::AxisId;
use crate::scalar::Evaluator;
use crate::symbols::zeroed;

/// The longest line for one item, where the elements lie along it and where they lie across.
const MAX_SHORT: [u64; 2] = [64, 4096];
/// The neighbours that an item of a workgroup adds up itself.
const RUN: u32 = 8;

pub fn plan(kernels: &mut Kernels<'_>, axis: AxisId) -> Launcher {
    let (group, outer) = (kernels.group, axes_except(kernels.group, &[axis]));
    let is_short =
        known_count(group, &[axis]).is_some_and(|it| it <= MAX_SHORT[usize::from(!reads_along(group, axis))]);
    let kernel = kernels.add("scan", &[], &[], |out, device| {
        let line = coordinate(out, if is_short { Coordinate::GlobalId } else { Coordinate::GroupId }, 0);
        let lines = device.count(out, &outer);
        let exists = out.less(line, lines);
        out.when(exists, |out| {
            let at = device.enter(out, &device.at, &outer, line);
            if is_short { alone(out, &device, &at, axis) } else { together(out, &device, &at, axis) }
        });
    });
    Box::new(move |out, host| {
        let (lines, _) = (host.count(out, &outer), host.count(out, &[axis]));
        let groups = if is_short { divide_up(out, lines, ITEMS) } else { lines };
        host.launch(out, kernel, &[groups], &[]);
    })
}

fn store(out: &mut Emitter<'_>, device: &Device<'_>, mut at: Evaluator<'_>, sum: Value) {
    at.values[at.group.value] = Some(sum);
    device.store(out, at);
}

fn alone(out: &mut Emitter<'_>, device: &Device<'_>, at: &Evaluator<'_>, axis: AxisId) {
    let (first, length, step) = (number(out, 0), device.count(out, &[axis]), number(out, 1));
    let total = zeroed(out, at.group.output_type());
    out.count(first, length, step, |out, round| {
        let value = at.at(axis, round).value(out, at.group.value);
        let sum = accumulate(out, total, value);
        store(out, device, at.at(axis, round), sum);
    });
}

fn together(out: &mut Emitter<'_>, device: &Device<'_>, at: &Evaluator<'_>, axis: AxisId) {
    let (first, length, step) = (number(out, 0), device.count(out, &[axis]), number(out, ITEMS * RUN));
    let (ty, item) = (at.group.output_type(), coordinate(out, Coordinate::LocalId, 0));
    let (total, zero) = (zeroed(out, ty), out.constant(0, ty));
    out.count(first, length, step, |out, start| {
        let (start, mut own) = (compose(out, item, RUN, start), zero);
        let add_one = |offset: u32| {
            let round = out.binary_with(BinaryOp::Add, start, offset.into());
            let (exists, round) = (out.less(round, length), clamp(out, round, length));
            let value = at.at(axis, round).value(out, at.group.value);
            let value = out.select(exists, value, zero);
            own = out.add(own, value);
            (exists, round, own)
        };
        let run: Vec<_> = (0..RUN).map(add_one).collect();
        let [earlier, all] =
            [Collective::Scan, Collective::Sum].map(|kind| out.push(Op::Gpu(GpuOp::Collective(kind, own)), ty));
        let before = out.load(total);
        let before = out.add(before, earlier);
        for (exists, round, within) in run {
            let sum = out.add(before, within);
            out.when(exists, |out| store(out, device, at.at(axis, round), sum));
        }
        accumulate(out, total, all);
    });
}
