//! Where a kernel's arguments, shared variables and constants come from.

use rustc_hash::{FxHashMap, FxHashSet};
use thrust_diagnostics::Span;
use thrust_ir::{BinaryOp, Body, Constant, Coordinate, GpuOp, Kernel, LocalId, Op, Program, TypeId, Value};

use super::{Resources, Storage, add_resource};
use crate::{Emitter, Launcher, Rewriter, Step};

/// What every device offers.
pub const MAX_PUSH_CONSTANT_BYTES: u32 = 128;

/// The block that holds the parameters that are not pointers. Above [`MAX_PUSH_CONSTANT_BYTES`] it is a storage buffer
/// after the others.
#[derive(Clone, Debug, Default)]
pub struct Arguments {
    /// A multiple of 4.
    pub bytes: u32,
    /// For each parameter. `None` for a buffer.
    pub offsets: Vec<Option<u32>>,
    /// Where our runtime, which may cover a grid by several dispatches, puts six `u32`: the dispatch's first workgroup
    /// on each axis, and the whole grid's workgroups on each.
    pub window: Option<u32>,
}

pub(super) fn bind(
    program: &mut Program,
    kernel: &Kernel,
    body: &Body,
    launcher: Launcher,
) -> (Body, Resources, Arguments) {
    let parameters = program.signature(kernel.function).parameters.clone();
    let Program { types, globals, gpu, .. } = program;
    let is_value: Vec<bool> = parameters.iter().map(|&ty| types.pointee(ty).is_none()).collect();
    let values: Vec<usize> = (0..parameters.len()).filter(|&position| is_value[position]).collect();
    let window_words = if launcher == Launcher::Runtime { 6 } else { 0 };
    let fields =
        values.iter().map(|&position| parameters[position]).chain([TypeId::U32; 6].into_iter().take(window_words));
    let block_type = types.declare_struct("Arguments".into(), Span::NONE);
    types.define_struct(block_type, fields.map(|ty| (String::new(), ty)).collect(), false, 4);
    let mut offsets =
        types.structure(block_type).expect("it is a struct").fields.iter().map(|field| field.offset as u32);
    let arguments = Arguments {
        bytes: types.layout(block_type).size as u32,
        offsets: is_value.iter().map(|&is_value| is_value.then(|| offsets.next()).flatten()).collect(),
        window: offsets.next(),
    };

    let (mut rewriter, mut resources) = (Rewriter::new(types, body), Resources::new());
    let out = &mut rewriter.out;
    for (position, &ty) in parameters.iter().enumerate() {
        if let Some(element) = out.types.pointee(ty) {
            let (start, local) = (add_buffer(out, &mut resources, element), out.local_address(LocalId::new(position)));
            out.store(local, start);
        }
    }
    let (mut in_place, mut window) = (FxHashMap::default(), Vec::new());
    if arguments.bytes > 0 {
        // Push constants may be indexed only by a number that all items share, so those are always copied.
        let (block, changed) = if arguments.bytes > MAX_PUSH_CONSTANT_BYTES {
            (add_buffer(out, &mut resources, block_type), Some(changed_locals(body)))
        } else {
            (add_resource(out, &mut resources, Storage::PushConstants, "arguments", block_type), None)
        };
        for (index, &position) in values.iter().enumerate() {
            let (field, local) = (out.field(block, index as u32), LocalId::new(position));
            if out.types.is_aggregate(parameters[position]) && changed.as_ref().is_some_and(|set| !set.contains(&local))
            {
                in_place.insert(local, field);
            } else {
                let local = out.local_address(local);
                out.copy(local, field);
            }
        }
        for index in values.len()..values.len() + window_words {
            let field = out.field(block, index as u32);
            window.push(out.load(field));
        }
    }

    let mut variables = FxHashMap::default();
    rewriter.copy_region(Body::ROOT, &mut |rewriter, value| {
        let out = &mut rewriter.out;
        match body[value].op {
            Op::Local(local) => in_place.get(&local).map_or(Step::Keep, |&field| Step::Replace(field)),
            Op::Global(id) => Step::Replace(*variables.entry(id).or_insert_with(|| {
                let global = &globals[id];
                let constant = || Storage::Constant(global.value.clone().unwrap_or(Constant::Zero));
                let storage = if gpu.shared.contains(&id) { Storage::Shared } else { constant() };
                add_resource(out, &mut resources, storage, &global.name, global.ty)
            })),
            Op::Gpu(GpuOp::Coordinate(which, axis)) => {
                Step::Replace(coordinate(out, &window, kernel.group_size[usize::from(axis)], which, axis))
            }
            _ => Step::Keep,
        }
    });
    (rewriter.out.finish(), resources, arguments)
}

/// Gives the address of its first element.
fn add_buffer(out: &mut Emitter<'_>, resources: &mut Resources, element: TypeId) -> Value {
    let (storage, ty) = (Storage::Buffer { binding: resources.len() as u32 }, out.types.array(element, 0));
    let (buffer, first) = (add_resource(out, resources, storage, "", ty), out.size(0));
    out.element(buffer, first)
}

fn coordinate(out: &mut Emitter<'_>, window: &[Value], group_size: u32, which: Coordinate, axis: u8) -> Value {
    let own = out.push(Op::Gpu(GpuOp::Coordinate(which, axis)), TypeId::U32);
    let scale = match which {
        Coordinate::GroupSize => return out.word(group_size),
        _ if window.is_empty() => return own,
        Coordinate::LocalId => return own,
        Coordinate::GroupCount => return window[3 + usize::from(axis)],
        Coordinate::GroupId => 1,
        Coordinate::GlobalId => group_size,
    };
    let before = out.binary_with(BinaryOp::Multiply, window[usize::from(axis)], scale.into());
    out.add(own, before)
}

/// The locals whose address serves for anything but reading.
fn changed_locals(body: &Body) -> FxHashSet<LocalId> {
    let mut changed = FxHashSet::default();
    let mut mark = |mut address: Value| loop {
        match body[address].op {
            Op::Field { base, .. } | Op::Element { base, .. } | Op::Offset { base, .. } => address = base,
            Op::Local(local) => {
                changed.insert(local);
                break;
            }
            _ => break,
        }
    };
    body.walk(Body::ROOT, &mut |_, inst| match inst.op {
        Op::Field { .. } | Op::Element { .. } | Op::Offset { .. } | Op::Load { .. } => {}
        Op::Copy { to, .. } => mark(to),
        ref op => op.for_each_operand(&mut mark),
    });
    changed
}
