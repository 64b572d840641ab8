//! The arithmetic of reductions over a workgroup, for scalars and vectors.

use thrust_ir::{BinaryOp, Collective, CompareOp, Op, TypeId, Types, Value, fold};

use crate::editor::Editor;

/// The bits of the scalar that changes no result.
pub fn neutral_bits(types: &Types, kind: Collective, ty: TypeId) -> u128 {
    match (types.int(ty), types.float(ty), kind) {
        (Some(int), _, Collective::Min) => int.max(),
        (Some(int), _, Collective::Max) => int.truncate(int.min() as u128),
        (_, Some(float), Collective::Min | Collective::Max) => fold::from_f64(float, f64::NAN),
        _ => 0,
    }
}

pub fn neutral(editor: &mut Editor, kind: Collective, ty: TypeId) -> Value {
    let lane = editor.types().lane(ty);
    let bits = neutral_bits(editor.types(), kind, lane);
    let scalar = editor.constant(bits, lane);
    if lane == ty { scalar } else { editor.push(Op::Splat(scalar), ty) }
}

pub fn combine(editor: &mut Editor, kind: Collective, left: Value, right: Value) -> Value {
    let ty = editor.ty(left);
    let (order, float_name) = match kind {
        Collective::Sum | Collective::Scan => return editor.binary(BinaryOp::Add, left, right),
        Collective::Min => (CompareOp::Less, "minnum"),
        Collective::Max => (CompareOp::Greater, "maxnum"),
    };
    if editor.types().float(editor.types().lane(ty)).is_some() {
        return editor.call(&format!("llvm.{float_name}.{}", editor.suffix(ty)), &[left, right], ty);
    }
    let truth = editor.types().lane_count(ty).map_or(TypeId::BOOL, |count| editor.vector_of(TypeId::BOOL, count));
    let is_left = editor.push(Op::Compare(order, left, right), truth);
    editor.select(is_left, left, right)
}
