//! The matrix product. A task takes a block of the output. For each stretch of `k` it packs its part of the right
//! operand into panels that stay in the second cache, and runs the rows of the left operand past them, a few at a time.
//! The rest of the group runs on each few sums as soon as they are complete.

mod blocking;
mod kernel;
mod pack;
mod task;

use thrust_tensor::{AxisId, ExprId, ExprKind, Product, Size};

use self::blocking::{Blocking, Shape};
use self::task::Task;
use super::frame::Frame;
use super::memory::Address;
use super::number::Int;
use super::point::Point;
use super::reduce;

/// A corner of an operand, and its steps along `m` or `n` and along `k`.
#[derive(Clone, Copy)]
struct Operand<'c> {
    corner: Address<'c>,
    across: Int<'c>,
    deep: Int<'c>,
}

impl<'c> Operand<'c> {
    fn at(self, across: Int<'c>, deep: Int<'c>) -> Operand<'c> {
        Operand { corner: self.corner.at(across * self.across + deep * self.deep), ..self }
    }
}

fn is_contiguous(frame: &Frame<'_>, load: ExprId, axis: AxisId) -> bool {
    frame.load_index(load).is_some_and(|index| index.stride(axis) == Size::Const(1))
}

fn operand<'c>(point: &Point<'_, 'c>, load: ExprId, across: AxisId, k: AxisId) -> Operand<'c> {
    let frame = point.frame;
    let ExprKind::Load { input, index, .. } = &frame.group.exprs[load].kind else {
        unreachable!("the operands of a product are loads")
    };
    let [across, deep] = [across, k].map(|axis| frame.size(index.stride(axis)));
    Operand { corner: point.locate(frame.inputs[*input], index), across, deep }
}

pub fn emit(frame: &Frame<'_>, product: Product) {
    let Product { m, n, k, left, right, sum } = product;
    let (code, element) = (frame.code, frame.element(sum));
    let is_uniform = frame.element(left) == element && frame.element(right) == element;
    let is_empty = frame.axes.iter().any(|&extent| extent == Size::Const(0));
    // With one row nothing is used twice, so packing cannot pay. With very few columns, rows of sums are mostly empty.
    let are_dots = is_contiguous(frame, left, k) && is_contiguous(frame, right, k);
    let is_thin = frame.extent(m).at_most(if are_dots { 3 } else { 1 })
        | (code.fact(are_dots && frame.known_extent(n).is_some()) & frame.extent(n).at_most(3));
    (code.fact(!is_uniform || is_empty) | is_thin).branch(
        || reduce::emit(frame, k),
        || {
            let shape = Shape::choose(frame, product);
            frame.job(Blocking::new(frame, product, shape).tiling.tasks(frame), None, |frame, task, _| {
                Task::new(frame, product, shape).run(frame, task);
            });
        },
    );
}
