//! Brings a work item's code into the small form that the later steps know: no `Copy`, no `Return` and no
//! coordinate.

use thrust_ir::{Access, BinaryOp, Body, CompareOp, Coordinate, GpuOp, Op, RegionId, Type, TypeId, Value};

use super::Context;
use super::usage::{Locals, Usage};
use crate::editor::{Editor, Fate};

/// A longer array is copied by a loop.
const MAX_UNROLLED_ELEMENTS: u32 = 16;

/// Gives the item's region, which holds one block, and that block's label.
pub fn run(editor: &mut Editor, context: &mut Context) -> (RegionId, Value) {
    let exit = editor.label();
    expand(editor, context, exit);
    editor.open();
    editor.open();
    copy_changed_parameters(editor, context);
    if !context.group_size[context.axis].is_multiple_of(context.lanes) {
        let item = editor.get(context.local_id[context.axis]);
        let is_padding = editor.test(CompareOp::GreaterOrEqual, item, context.group_size[context.axis]);
        editor.break_if(is_padding, exit);
    }
    editor.splice(Body::ROOT);
    editor.close_block(exit);
    (editor.close(), exit)
}

fn expand(editor: &mut Editor, context: &Context, exit: Value) {
    editor.rewrite(Body::ROOT, &mut |editor, value| match editor.inst(value).op {
        Op::Gpu(GpuOp::Coordinate(coordinate, axis)) => {
            Fate::Replace(coordinate_of(editor, context, coordinate, axis.into()))
        }
        Op::Return(_) => {
            *editor.op_mut(value) = Op::Break(exit);
            Fate::Keep
        }
        Op::Copy { to, from, volatile } => {
            copy_parts(editor, to, from, Access { volatile, ordering: None });
            Fate::Remove
        }
        _ => Fate::Keep,
    });
}

fn coordinate_of(editor: &mut Editor, context: &Context, coordinate: Coordinate, axis: usize) -> Value {
    let size = context.group_size[axis];
    match coordinate {
        Coordinate::GroupSize => editor.number(size.into(), TypeId::U32),
        Coordinate::GroupId => editor.get(context.group_id[axis]),
        Coordinate::GroupCount => editor.get(context.group_count[axis]),
        Coordinate::LocalId if size == 1 => editor.number(0, TypeId::U32),
        Coordinate::LocalId => editor.get(context.local_id[axis]),
        Coordinate::GlobalId => {
            let group = editor.get(context.group_id[axis]);
            let first = editor.with_number(BinaryOp::Multiply, group, size);
            let item = coordinate_of(editor, context, Coordinate::LocalId, axis);
            editor.binary(BinaryOp::Add, first, item)
        }
    }
}

fn copy_parts(editor: &mut Editor, to: Value, from: Value, access: Access) {
    let ty = editor.target(to);
    let copy_element = |editor: &mut Editor, index| {
        let (to, from) = (editor.element_of(to, index), editor.element_of(from, index));
        copy_parts(editor, to, from, access);
    };
    match editor.types()[ty] {
        Type::Struct(_) => {
            for index in 0..editor.types().structure(ty).map_or(0, |structure| structure.fields.len() as u32) {
                let (to, from) = (editor.field_of(to, index), editor.field_of(from, index));
                copy_parts(editor, to, from, access);
            }
        }
        Type::Array { count, .. } if count <= MAX_UNROLLED_ELEMENTS && editor.size_of(ty) <= 1024 => {
            for index in 0..count {
                let index = editor.size(index.into());
                copy_element(editor, index);
            }
        }
        Type::Array { count, .. } => {
            let counting = editor.count_to(count);
            copy_element(editor, counting.index);
            editor.end_count(counting);
        }
        _ => {
            let value = editor.push(Op::Load { address: from, access }, ty);
            editor.effect(Op::Store { address: to, value, access });
        }
    }
}

/// All items read one copy of a parameter, unless they may change it.
fn copy_changed_parameters(editor: &mut Editor, context: &mut Context) {
    let locals = Locals::of(editor.body(), [Body::ROOT]);
    for parameter in &mut context.parameters {
        if locals.is_stored[*parameter] || locals.usage[*parameter] == Usage::Escapes {
            let declared = editor.body().locals[*parameter].clone();
            let original = editor.add_local(declared);
            let (to, from) = (editor.address(*parameter), editor.address(original));
            copy_parts(editor, to, from, Access::PLAIN);
            *parameter = original;
        }
    }
}
