//! Adding at positions that may repeat. Rounds that may meet belong to one item, so that floats add up in order.

use thrust_ir::{AtomicOp, BinaryOp, Coordinate, Op, Ordering, TypeId};

use super::ITEMS;
use super::device::{Kernels, accumulate, coordinate, least, number};
use super::host::{Launcher, divide_up, long};
use crate::Axes;

/// In one launch, since drivers stop a kernel that runs for long.
const MAX_ROUNDS: u32 = 1 << 14;

pub fn plan(kernels: &mut Kernels<'_>, serial: Axes) -> Launcher {
    let group = kernels.group;
    // The order does not matter to integers, and devices add these atomically.
    let is_atomic = matches!(group.output_type(), TypeId::S32 | TypeId::U32);
    let (ordered, free): (Vec<_>, Vec<_>) = group.axes.indices().partition(|&axis| serial.contains(axis) && !is_atomic);
    let kernel = kernels.add("scatter", &[TypeId::S32], &[], |out, device| {
        let (item, items) = (coordinate(out, Coordinate::GlobalId, 0), device.count(out, &free));
        let (first, rounds, exists) = (device.extras[0], device.count(out, &ordered), out.less(item, items));
        out.when(exists, |out| {
            let (at, end) =
                (device.enter(out, &device.at, &free, item), out.binary_with(BinaryOp::Add, first, MAX_ROUNDS.into()));
            let (end, step) = (least(out, end, rounds), number(out, 1));
            out.count(first, end, step, |out, round| {
                let mut at = device.enter(out, &at, &ordered, round);
                let (value, address) = (at.value(out, group.value), at.address(out, device.output, &group.index));
                if is_atomic {
                    out.push(
                        Op::Atomic { op: AtomicOp::Add, address, value, ordering: Ordering::Relaxed },
                        out.ty(value),
                    );
                } else {
                    accumulate(out, address, value);
                }
            });
        });
    });
    Box::new(move |out, host| {
        let (items, rounds) = (host.count(out, &free), host.count(out, &ordered));
        let (groups, first, step) = (divide_up(out, items, ITEMS), long(out, 0), long(out, MAX_ROUNDS));
        out.count(first, rounds, step, |out, first| host.launch(out, kernel, &[groups], &[first]));
    })
}
