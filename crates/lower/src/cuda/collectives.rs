//! Reductions and scans over a workgroup.

use thrust_ir::{BinaryOp, Collective, CompareOp, Coordinate, GpuOp, IntType, Kernel, Op, TypeId, Value};

use super::coordinate;
use crate::collective::{combine, neutral};
use crate::editor::Editor;

const WARP_ITEMS: u32 = 32;

/// Each warp scans its items by shuffles, and the warps' totals meet in shared memory.
pub fn expand(editor: &mut Editor, kernel: &Kernel, kind: Collective, operand: Value) -> Value {
    let (ty, items) = (editor.ty(operand), kernel.group_size.iter().product::<u32>());
    let mut item = editor.number(0, TypeId::U32);
    for axis in (0..3).rev() {
        let outer = editor.with_number(BinaryOp::Multiply, item, kernel.group_size[usize::from(axis)]);
        let id = coordinate(editor, Coordinate::LocalId, axis);
        item = editor.binary(BinaryOp::Add, outer, id);
    }
    let (warp, lane) = (
        editor.with_number(BinaryOp::Divide, item, WARP_ITEMS),
        editor.with_number(BinaryOp::Remainder, item, WARP_ITEMS),
    );
    let is_whole_warp = editor.test(CompareOp::Less, warp, items / WARP_ITEMS);
    let (all, some) = (editor.number(-1, TypeId::U32), editor.number((1 << (items % WARP_ITEMS)) - 1, TypeId::U32));
    let members = if items.is_multiple_of(WARP_ITEMS) { all } else { editor.select(is_whole_warp, all, some) };

    let nothing = neutral(editor, kind, ty);
    let from_below = |editor: &mut Editor, value, distance: u32| {
        let (shuffled, exists) =
            (shuffle_up(editor, members, value, distance), editor.test(CompareOp::GreaterOrEqual, lane, distance));
        editor.select(exists, shuffled, nothing)
    };
    let inclusive = (0..WARP_ITEMS.ilog2()).fold(operand, |value, step| {
        let earlier = from_below(editor, value, 1 << step);
        combine(editor, kind, earlier, value)
    });
    let within_warp = if kind == Collective::Scan { from_below(editor, inclusive, 1) } else { nothing };

    let warps = items.div_ceil(WARP_ITEMS);
    let totals = editor.program.types.array(ty, warps);
    let totals = editor.add_shared("totals", totals);
    editor.program.globals[totals].align = 16;
    let totals = editor.global_address(totals);
    let (ends_warp, ends_group) =
        (editor.test(CompareOp::Equal, lane, WARP_ITEMS - 1), editor.test(CompareOp::Equal, item, items - 1));
    let has_total = editor.binary(BinaryOp::Or, ends_warp, ends_group);
    editor.open();
    let place = editor.element_of(totals, warp);
    editor.store(place, inclusive);
    editor.close_if(has_total);
    editor.effect(Op::Gpu(GpuOp::Barrier));
    let result = (0..warps).fold(within_warp, |result, other| {
        let index = editor.size(other.into());
        let place = editor.element_of(totals, index);
        let mut total = editor.read(place);
        if kind == Collective::Scan {
            let is_earlier = editor.test(CompareOp::Greater, warp, other);
            total = editor.select(is_earlier, total, nothing);
        }
        combine(editor, kind, result, total)
    });
    // In a loop, the totals are written again.
    editor.effect(Op::Gpu(GpuOp::Barrier));
    result
}

/// The value of the lane that is `distance` lower, sent a word at a time.
fn shuffle_up(editor: &mut Editor, members: Value, value: Value, distance: u32) -> Value {
    let ty = editor.ty(value);
    let bits = editor.size_of(ty) as u32 * 8;
    let unsigned = TypeId::int(IntType { bits, signed: false });
    let (whole, mut result) = (editor.reinterpret(value, unsigned), editor.number(0, unsigned));
    let (distance, lowest_lane) = (editor.number(distance.into(), TypeId::U32), editor.number(0, TypeId::U32));
    for shift in (0..bits).step_by(32) {
        let word = editor.with_number(BinaryOp::ShiftRight, whole, shift);
        let word = editor.convert(word, TypeId::U32);
        let word = editor.call("llvm.nvvm.shfl.sync.up.i32", &[members, word, distance, lowest_lane], TypeId::U32);
        let word = editor.convert(word, unsigned);
        let word = editor.with_number(BinaryOp::ShiftLeft, word, shift);
        result = editor.binary(BinaryOp::Or, result, word);
    }
    editor.reinterpret(result, ty)
}
