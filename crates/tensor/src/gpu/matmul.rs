//! Matrix products. A workgroup makes a square tile from strips that it holds in shared memory, and each item keeps a
//! smaller square of sums in registers.

use thrust_ir::{BinaryOp, CompareOp, Coordinate, GpuOp, Op, TypeId, Value};
use thrust_lower::Emitter;

use super::device::{Device, Kernels, barrier, clamp, compose, coordinate, divide_by, element, number};
use super::host::{Launcher, divide_up};
use super::{ITEMS, axes_except, known_count, reduce};
use crate::scalar::Evaluator;
use crate::symbols::zeroed;
use crate::{AxisId, ExprId, Group, Product, Size};

/// Items along each side of a workgroup.
const SIDE: u32 = ITEMS.isqrt();
/// With fewer rows or columns most of a tile would be empty, and a deeper product has to be cut. Both run as reductions.
const MIN_EXTENT: u64 = 8;
const MAX_DEPTH: u64 = 1 << 16;
/// From this many rows and columns on, large tiles still fill a device.
const LARGE_EXTENT: u64 = 1024;
/// The depth of a strip.
const STRIP: u32 = 8;

struct Tiling {
    product: Product,
    ty: TypeId,
    /// The side of an item's square.
    share: u32,
}

pub fn plan(kernels: &mut Kernels<'_>, product: Product) -> Launcher {
    let (group, Product { m, n, k, sum, .. }) = (kernels.group, product);
    let [rows, columns, depth] = [m, n, k].map(|axis| known_count(group, &[axis]));
    if [rows, columns].iter().flatten().any(|&extent| extent < MIN_EXTENT)
        || depth.is_some_and(|depth| depth > MAX_DEPTH)
    {
        return reduce::plan(kernels, k);
    }
    let ty = group.exprs[sum].ty;
    let is_large =
        ty == TypeId::F32 && [rows, columns].iter().all(|extent| extent.is_some_and(|it| it >= LARGE_EXTENT));
    let tiling = Tiling { product, ty, share: if is_large { 8 } else { 4 } };
    let (tile, strip) = (tiling.tile(), (ty, STRIP * tiling.pitch()));
    let kernel = kernels.add("matmul", &[], &[strip, strip], |out, device| tiling.write(out, &device));
    let otherwise = [rows, columns, depth].contains(&None).then(|| reduce::plan(kernels, k));
    let batch_axes = axes_except(group, &[m, n, k]);
    Box::new(move |out, host| {
        let [rows, columns, depth, batches] = [&[m][..], &[n], &[k], &batch_axes].map(|axes| host.count(out, axes));
        let bounds = [
            (CompareOp::GreaterOrEqual, rows, MIN_EXTENT),
            (CompareOp::GreaterOrEqual, columns, MIN_EXTENT),
            (CompareOp::LessOrEqual, depth, MAX_DEPTH),
        ];
        let is_tiled = bounds.into_iter().fold(out.constant(1, TypeId::BOOL), |all, (op, extent, bound)| {
            let holds = out.compare_with(op, extent, bound.into());
            out.and(all, holds)
        });
        let groups = [divide_up(out, columns, tile), divide_up(out, rows, tile), batches];
        out.when(is_tiled, |out| host.launch(out, kernel, &groups, &[]));
        let is_reduced = out.not(is_tiled);
        out.when(is_reduced, |out| otherwise.into_iter().for_each(|launcher| launcher(out, host)));
    })
}

/// Floats may be rounded together with the next operation.
fn fused(out: &mut Emitter<'_>, op: BinaryOp, left: Value, right: Value) -> Value {
    let ty = out.ty(left);
    if out.types.float(ty).is_some() {
        out.push(Op::Gpu(GpuOp::Fast(op, left, right)), ty)
    } else {
        out.binary(op, left, right)
    }
}

/// One operand, with the axis that it shares with the result.
#[derive(Clone, Copy)]
struct Side {
    load: ExprId,
    axis: AxisId,
    /// The tile's first round on that axis.
    start: Value,
    /// This item's first place in the tile. Its others follow at steps of [`SIDE`].
    own: Value,
    strip: Value,
}

impl Tiling {
    fn tile(&self) -> u32 {
        SIDE * self.share
    }

    /// The gap keeps items that store along the depth in different banks.
    fn pitch(&self) -> u32 {
        self.tile() + 4
    }

    fn write(&self, out: &mut Emitter<'_>, device: &Device<'_>) {
        let (group, Product { m, n, k, left, right, .. }) = (device.at.group, self.product);
        let (item, batch) = (coordinate(out, Coordinate::LocalId, 0), coordinate(out, Coordinate::GroupId, 2));
        let (at, (row, column)) =
            (device.enter(out, &device.at, &axes_except(group, &[m, n, k]), batch), divide_by(out, item, SIDE));
        let sides = [(left, m, row, 1), (right, n, column, 0)].map(|(load, axis, own, grid_axis)| {
            let workgroup = coordinate(out, Coordinate::GroupId, grid_axis);
            let start = out.binary_with(BinaryOp::Multiply, workgroup, self.tile().into());
            Side { load, axis, start, own, strip: device.shared[usize::from(grid_axis)] }
        });
        let sums: Vec<Value> = (0..self.share * self.share).map(|_| zeroed(out, self.ty)).collect();
        let (first, depth, step) = (number(out, 0), device.count(out, &[k]), number(out, STRIP));
        out.count(first, depth, step, |out, start| {
            sides.into_iter().for_each(|side| self.fetch(out, device, &at, side, item, start));
            barrier(out);
            (0..STRIP).for_each(|level| self.multiply(out, sides, level, &sums));
            barrier(out);
        });
        self.finish(out, device, &at, sides, &sums);
    }

    /// Copies this item's share of a strip, with zeros beyond the depth.
    fn fetch(
        &self,
        out: &mut Emitter<'_>,
        device: &Device<'_>,
        at: &Evaluator<'_>,
        side: Side,
        item: Value,
        start: Value,
    ) {
        let (group, k) = (at.group, self.product.k);
        let (extent, depth) = (device.count(out, &[side.axis]), device.count(out, &[k]));
        for round in 0..self.tile() * STRIP / ITEMS {
            let position = out.binary_with(BinaryOp::Add, item, (round * ITEMS).into());
            let (across, level) = if lies_along(group, side.load, k) {
                divide_by(out, position, STRIP)
            } else {
                let (level, across) = divide_by(out, position, self.tile());
                (across, level)
            };
            let (mut outer, inner) = (out.add(side.start, across), out.add(start, level));
            if !is_multiple(group, side.axis, self.tile()) {
                outer = clamp(out, outer, extent);
            }
            let inside = if is_multiple(group, k, STRIP) { inner } else { clamp(out, inner, depth) };
            let (value, zero) = (at.at(side.axis, outer).at(k, inside).value(out, side.load), out.constant(0, self.ty));
            let (exists, index) = (out.equal(inner, inside), compose(out, level, self.pitch(), across));
            let (value, place) = (out.select(exists, value, zero), element(out, side.strip, index));
            out.store(place, value);
        }
    }

    fn multiply(&self, out: &mut Emitter<'_>, sides: [Side; 2], level: u32, sums: &[Value]) {
        let [lefts, rights] = sides.map(|side| {
            let read = |step| {
                let index = out.binary_with(BinaryOp::Add, side.own, u128::from(level * self.pitch() + step * SIDE));
                let place = element(out, side.strip, index);
                out.load(place)
            };
            (0..self.share).map(read).collect::<Vec<Value>>()
        });
        let pairs = lefts.iter().flat_map(|&left| rights.iter().map(move |&right| (left, right)));
        for ((left, right), &sum) in pairs.zip(sums) {
            let (product, before) = (fused(out, BinaryOp::Multiply, left, right), out.load(sum));
            let after = fused(out, BinaryOp::Add, product, before);
            out.store(sum, after);
        }
    }

    /// The sums move to an array, so that what follows the product is written once, in a loop.
    fn finish(&self, out: &mut Emitter<'_>, device: &Device<'_>, at: &Evaluator<'_>, sides: [Side; 2], sums: &[Value]) {
        let array = out.types.array(self.ty, sums.len() as u32);
        let array = out.temporary(array);
        for (index, &sum) in (0..).zip(sums) {
            let index = number(out, index);
            let place = element(out, array, index);
            out.copy(place, sum);
        }
        let (first, end, step) = (number(out, 0), number(out, sums.len() as u32), number(out, 1));
        out.count(first, end, step, |out, index| {
            let (mut at, mut exists, steps) =
                (at.clone(), out.constant(1, TypeId::BOOL), divide_by(out, index, self.share));
            for (side, step) in sides.into_iter().zip([steps.0, steps.1]) {
                let (inside, extent) = (compose(out, step, SIDE, side.own), device.count(out, &[side.axis]));
                let round = out.add(side.start, inside);
                let is_inside = out.less(round, extent);
                (exists, at.rounds[side.axis]) = (out.and(exists, is_inside), Some(round));
            }
            let place = element(out, array, index);
            at.values[self.product.sum] = Some(out.load(place));
            out.when(exists, |out| device.store(out, at));
        });
    }
}

fn lies_along(group: &Group, load: ExprId, axis: AxisId) -> bool {
    group.exprs[load].kind.linear().is_some_and(|index| index.stride(axis) == Size::Const(1))
}

fn is_multiple(group: &Group, axis: AxisId, unit: u32) -> bool {
    known_count(group, &[axis]).is_some_and(|extent| extent.is_multiple_of(unit.into()))
}
