//! Independent elements, with neighbouring items on neighbouring elements.

use thrust_ir::{BinaryOp, Coordinate};

use super::device::{Kernels, clamp, compose, coordinate};
use super::host::{Launcher, divide_up};
use super::{ITEMS, axes_except};

/// Memory limits a group with so few expressions, so each item asks for several elements before it stores one.
const MAX_CHEAP_EXPRESSIONS: usize = 16;
const CHEAP_ELEMENTS: u32 = 4;

pub fn plan(kernels: &mut Kernels<'_>) -> Launcher {
    let (group, axes) = (kernels.group, axes_except(kernels.group, &[]));
    let elements = if group.exprs.len() <= MAX_CHEAP_EXPRESSIONS { CHEAP_ELEMENTS } else { 1 };
    let kernel = kernels.add("map", &[], &[], |out, device| {
        let (workgroup, item) = (coordinate(out, Coordinate::GroupId, 0), coordinate(out, Coordinate::LocalId, 0));
        let (count, first) = (device.count(out, &axes), compose(out, workgroup, ITEMS * elements, item));
        let has_work = out.less(first, count);
        out.when(has_work, |out| {
            let compute = |element: u32| {
                let position = out.binary_with(BinaryOp::Add, first, (element * ITEMS).into());
                let inside = if element == 0 { position } else { clamp(out, position, count) };
                let mut at = device.enter(out, &device.at, &axes, inside);
                at.value(out, group.value);
                (out.equal(position, inside), at)
            };
            for (exists, at) in (0..elements).map(compute).collect::<Vec<_>>() {
                out.when(exists, |out| device.store(out, at));
            }
        });
    });
    Box::new(move |out, host| {
        let count = host.count(out, &axes);
        let groups = divide_up(out, count, ITEMS * elements);
        host.launch(out, kernel, &[groups], &[]);
    })
}
