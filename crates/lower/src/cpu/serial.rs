//! What becomes cheap because one thread runs a workgroup's batches of items, in order.

use thrust_ir::{AtomicOp, BinaryOp, Collective, CompareOp, GpuOp, IntType, Op, Ordering, RegionId, TypeId, Value};

use super::Context;
use crate::addresses::origin;
use crate::atomic::Update;
use crate::collective::{combine, neutral};
use crate::editor::{Editor, Fate};

fn is_within_group(editor: &Editor, address: Value) -> bool {
    match origin(editor.body(), address) {
        Op::Local(_) => true,
        Op::Global(global) => editor.program.gpu.shared.contains(global),
        _ => false,
    }
}

/// Gives the ordering `Unordered` to atomic operations that no other thread can see, while their addresses still tell.
pub fn mark_private_atomics(editor: &mut Editor, item: RegionId) {
    editor.rewrite(item, &mut |editor, value| {
        if let Op::Atomic { address, .. } | Op::CompareExchange { address, .. } = editor.inst(value).op
            && is_within_group(editor, address)
            && let Op::Atomic { ordering, .. } | Op::CompareExchange { success: ordering, .. } = editor.op_mut(value)
        {
            *ordering = Ordering::Unordered;
        }
        Fate::Keep
    });
}

/// Replaces the marked atomic operations, and collectives, by plain loads and stores.
pub fn run(editor: &mut Editor, context: &Context, item: RegionId) {
    editor.rewrite(item, &mut |editor, value| match editor.inst(value).op {
        Op::Atomic { op, address, value, ordering: Ordering::Unordered } => {
            let old = editor.read(address);
            let new = apply(editor, op, old, value);
            editor.store(address, new);
            Fate::Replace(old)
        }
        Op::CompareExchange { address, expected, desired, success: Ordering::Unordered, .. } => {
            let old = editor.read(address);
            let is_expected = editor.compare(CompareOp::Equal, old, expected);
            let new = editor.select(is_expected, desired, old);
            editor.store(address, new);
            Fate::Replace(old)
        }
        Op::Gpu(GpuOp::Collective(Collective::Scan, operand)) => Fate::Replace(scan(editor, context, operand)),
        Op::Gpu(GpuOp::Collective(kind, operand)) => Fate::Replace(reduce(editor, context, kind, operand)),
        _ => Fate::Keep,
    });
}

fn apply(editor: &mut Editor, op: AtomicOp, old: Value, operand: Value) -> Value {
    match op.into() {
        Update::Replace => operand,
        Update::Binary(op) => editor.binary(op, old, operand),
        Update::Nand => {
            let both = editor.binary(BinaryOp::And, old, operand);
            editor.not(both)
        }
        Update::Extreme { order, signed } => {
            let compared = TypeId::int(IntType { bits: editor.size_of(editor.ty(old)) as u32 * 8, signed });
            let (left, right) = (editor.convert(old, compared), editor.convert(operand, compared));
            let stays = editor.compare(order, left, right);
            editor.select(stays, old, operand)
        }
    }
}

fn lane_count(editor: &Editor, value: Value) -> u32 {
    editor.types().lane_count(editor.ty(value)).unwrap_or(1)
}

fn lane(editor: &mut Editor, value: Value, index: u32) -> Value {
    let ty = editor.types().lane(editor.ty(value));
    if ty == editor.ty(value) {
        return value;
    }
    let index = editor.size(index.into());
    editor.push(Op::Lane { vector: value, index }, ty)
}

/// Moves the lanes up by `distance`, and fills the lowest with the neutral value.
fn shift_up(editor: &mut Editor, kind: Collective, value: Value, distance: u32) -> Value {
    let (ty, count) = (editor.ty(value), lane_count(editor, value));
    let filler = neutral(editor, kind, editor.types().lane(ty));
    if count == 1 {
        return filler;
    }
    let lanes =
        (0..count).map(|to| to.checked_sub(distance).map_or(filler, |from| lane(editor, value, from))).collect();
    editor.push(Op::Vector(lanes), ty)
}

/// Each lane combined with all before it.
fn prefixes(editor: &mut Editor, kind: Collective, value: Value) -> Value {
    (0..lane_count(editor, value).ilog2()).fold(value, |value, step| {
        let earlier = shift_up(editor, kind, value, 1 << step);
        combine(editor, kind, earlier, value)
    })
}

fn is_first_batch(editor: &mut Editor, context: &Context) -> Value {
    let batch = editor.get(context.batch);
    editor.test(CompareOp::Equal, batch, 0)
}

/// What the batches before this one left at the address.
fn so_far(editor: &mut Editor, context: &Context, kind: Collective, address: Value) -> Value {
    let (is_first, left) = (is_first_batch(editor, context), editor.read(address));
    let nothing = neutral(editor, kind, editor.ty(left));
    editor.select(is_first, nothing, left)
}

fn reduce(editor: &mut Editor, context: &Context, kind: Collective, operand: Value) -> Value {
    let ty = editor.ty(operand);
    let (running, result) = (editor.add_shared("running", ty), editor.add_shared("result", editor.types().lane(ty)));
    let running = editor.global_address(running);
    let earlier = so_far(editor, context, kind, running);
    let total = combine(editor, kind, earlier, operand);
    editor.store(running, total);
    editor.effect(Op::Gpu(GpuOp::Barrier));
    // The result has a place of its own, because in a loop the first batch starts the next reduction at once.
    let (is_first, result) = (is_first_batch(editor, context), editor.global_address(result));
    editor.open();
    let total = editor.read(running);
    let total = prefixes(editor, kind, total);
    let total = lane(editor, total, lane_count(editor, operand) - 1);
    editor.store(result, total);
    editor.close_if(is_first);
    editor.read(result)
}

fn scan(editor: &mut Editor, context: &Context, operand: Value) -> Value {
    let (kind, ty) = (Collective::Scan, editor.ty(operand));
    let running = editor.add_shared("running", editor.types().lane(ty));
    let running = editor.global_address(running);
    let (earlier, sums) = (so_far(editor, context, kind, running), prefixes(editor, kind, operand));
    let own_total = lane(editor, sums, lane_count(editor, operand) - 1);
    let total = combine(editor, kind, earlier, own_total);
    editor.store(running, total);
    let earlier = if editor.ty(earlier) == ty { earlier } else { editor.push(Op::Splat(earlier), ty) };
    let before = shift_up(editor, kind, sums, 1);
    let result = combine(editor, kind, earlier, before);
    editor.effect(Op::Gpu(GpuOp::Barrier));
    result
}
