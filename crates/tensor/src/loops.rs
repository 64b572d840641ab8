//! A group as plain loops on one thread, for a back end that has no MLIR.

use thrust_ir::{CompareOp, Definition, Program, Reduction, TypeId, Value};
use thrust_lower::Emitter;

use crate::scalar::{Evaluator, Intrinsics, beats};
use crate::symbols::{Symbols, parameter, slot, zeroed};
use crate::{AxisId, ExprId, ExprKind, Fused, Group, Kind};

/// Gives the group its code for the CPU.
pub fn add(program: &mut Program, fused: &Fused) {
    let group = &fused.group;
    let intrinsics = Intrinsics::declare(program, fused.unit, group);
    let (mut symbols, types) = Symbols::of(program, fused.unit);
    let mut out = Emitter::new(types);
    out.span = fused.span;
    let slots = parameter(&mut out, TypeId::PTR);
    let mut read = |index: usize, ty: TypeId, is_buffer: bool| {
        let ty = if is_buffer { out.types.pointer(ty) } else { ty };
        let address = slot(&mut out, slots, index, ty);
        out.load(address)
    };
    let output = read(Group::OUTPUT_SLOT, group.output_type(), true);
    let inputs = group.inputs.iter().enumerate().map(|(at, &ty)| read(group.input_slot(at), ty, true)).collect();
    let scalars = group.scalars.iter().enumerate().map(|(at, &ty)| read(group.scalar_slot(at), ty, false)).collect();
    let innermost = if let Kind::Scan { axis } = group.kind { Some(axis) } else { group.reducing_axis() };
    let outer: Vec<AxisId> = group.axes.indices().filter(|&axis| Some(axis) != innermost).collect();
    nest(&mut out, Evaluator::new(group, &intrinsics, TypeId::S64, inputs, scalars), &outer, output);
    let definition = Definition::Code(out.finish());
    let function = symbols.function(types, &fused.symbol, &[TypeId::PTR], TypeId::VOID, definition);
    fused.set_cpu(program, function);
}

fn each<'a>(
    out: &mut Emitter<'_>,
    around: &Evaluator<'a>,
    axis: AxisId,
    body: impl FnOnce(&mut Emitter<'_>, Evaluator<'a>),
) {
    let (start, end, step) =
        (out.constant(0, TypeId::S64), around.size(out, around.group.axes[axis]), out.constant(1, TypeId::S64));
    out.count(start, end, step, |out, round| body(out, around.at(axis, round)));
}

fn nest(out: &mut Emitter<'_>, mut at: Evaluator<'_>, axes: &[AxisId], output: Value) {
    if let Some((&axis, inner)) = axes.split_first() {
        return each(out, &at, axis, |out, at| nest(out, at, inner, output));
    }
    let group = at.group;
    let store = |out: &mut Emitter<'_>, mut at: Evaluator<'_>, sum: Option<Value>| {
        let (mut value, address) = (at.value(out, group.value), at.address(out, output, &group.index));
        if let Some(sum) = sum.or(matches!(group.kind, Kind::Scatter { .. }).then_some(address)) {
            let before = out.load(sum);
            value = out.add(before, value);
            out.store(sum, value);
        }
        out.store(address, value);
    };
    if let Kind::Scan { axis } = group.kind {
        let sum = zeroed(out, group.output_type());
        return each(out, &at, axis, |out, at| store(out, at, Some(sum)));
    }
    let Some(axis) = group.reducing_axis() else { return store(out, at, None) };
    for id in group.passes().concat() {
        at.values[id] = Some(reduce(out, &at, id, axis));
    }
    if group.stores_rows() { each(out, &at, axis, |out, at| store(out, at, None)) } else { store(out, at, None) }
}

fn reduce(out: &mut Emitter<'_>, around: &Evaluator<'_>, id: ExprId, axis: AxisId) -> Value {
    let ExprKind::Reduce(reduction, operand) = around.group.exprs[id].kind else { unreachable!("a pass reduces") };
    let ty = around.group.exprs[operand].ty;
    if reduction == Reduction::Sum {
        return sum(out, around, operand, axis);
    }
    let (best, place) = (zeroed(out, ty), zeroed(out, TypeId::S64));
    each(out, around, axis, |out, mut at| {
        let (new, so_far, round) = (at.value(out, operand), out.load(best), at.rounds[axis].expect("it is entered"));
        let (is_first, is_better) = (out.compare_with(CompareOp::Equal, round, 0), beats(out, reduction, new, so_far));
        let wins = out.or(is_first, is_better);
        out.when(wins, |out| {
            out.store(best, new);
            out.store(place, round);
        });
    });
    out.load(if matches!(reduction, Reduction::Min | Reduction::Max) { best } else { place })
}

/// Adds in blocks, and blocks in blocks, so that rounding errors grow slowly.
fn sum(out: &mut Emitter<'_>, around: &Evaluator<'_>, operand: ExprId, axis: AxisId) -> Value {
    const BLOCK_BITS: [u32; 3] = [5, 10, 16];
    let sums = [(); BLOCK_BITS.len() + 1].map(|()| zeroed(out, around.group.exprs[operand].ty));
    let carry = |out: &mut Emitter<'_>, level: usize| {
        let (part, whole) = (out.load(sums[level]), out.load(sums[level + 1]));
        let (whole, zero) = (out.add(whole, part), out.constant(0, out.ty(part)));
        out.store(sums[level + 1], whole);
        out.store(sums[level], zero);
    };
    each(out, around, axis, |out, mut at| {
        let (term, before, round) =
            (at.value(out, operand), out.load(sums[0]), at.rounds[axis].expect("it is entered"));
        let after = out.add(before, term);
        out.store(sums[0], after);
        for (level, bits) in BLOCK_BITS.into_iter().enumerate() {
            let mask = out.constant((1 << bits) - 1, TypeId::S64);
            let inside = out.and(round, mask);
            let ends_block = out.equal(inside, mask);
            out.when(ends_block, |out| carry(out, level));
        }
    });
    (0..BLOCK_BITS.len()).for_each(|level| carry(out, level));
    out.load(sums[BLOCK_BITS.len()])
}
