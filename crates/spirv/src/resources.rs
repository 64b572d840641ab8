//! The variables outside a kernel's function: buffers, push constants, shared memory and constants.

use rspirv::dr::Operand;
use rspirv::spirv::{self, Decoration, StorageClass, Word};
use thrust_ir::{Body, GlobalId, GpuOp, IndexVec, Op, RegionId};
use thrust_lower::root;
use thrust_lower::vulkan::{Resource, Shader, Storage};

use crate::MemoryModel;
use crate::entry::Source;
use crate::types::as_array;
use crate::writer::{Annotation, Writer};

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub id: Word,
    pub class: StorageClass,
    /// Whether its value is the only member of a block.
    pub is_wrapped: bool,
    /// Whether one item may see what another wrote there before a barrier.
    pub is_coherent: bool,
}

pub fn declare(writer: &mut Writer<'_>, source: &Source<'_>) -> IndexVec<GlobalId, Variable> {
    let (types, hands_over) = (&source.program.types, hands_over_buffers(source.shader));
    let declare_one = |resource: &Resource| {
        let class = match resource.storage {
            Storage::Buffer { .. } => StorageClass::StorageBuffer,
            Storage::PushConstants => StorageClass::PushConstant,
            Storage::Shared => StorageClass::Workgroup,
            Storage::Constant(_) => StorageClass::Private,
        };
        let is_block = matches!(class, StorageClass::StorageBuffer | StorageClass::PushConstant);
        let ty = if is_block { writer.block(types, resource.ty, class) } else { writer.ty(types, resource.ty) };
        let (pointer, mut operands) = (writer.pointer(class, ty), vec![class.into()]);
        let (mut annotations, mut name, mut is_coherent) =
            (Vec::new(), &resource.name[..], resource.storage == Storage::Shared);
        match resource.storage {
            Storage::Buffer { binding } => {
                let may_alias = may_alias(source, binding as usize);
                is_coherent = hands_over && (resource.is_written || may_alias);
                let is_decorated_coherent = is_coherent && writer.options.memory_model == MemoryModel::Glsl450;
                // Drivers merge two reads of a `NonWritable` buffer even across a write to its alias.
                let is_constant = !resource.is_written && !may_alias;
                annotations = buffer_annotations(binding, [is_constant, may_alias, is_decorated_coherent]);
                let parameter = source.buffers().nth(binding as usize);
                name = parameter.map_or("arguments", |(position, _)| source.parameter_name(position));
            }
            Storage::Constant(ref value) => operands.push(Operand::IdRef(writer.table(types, resource.ty, value))),
            Storage::PushConstants | Storage::Shared => {}
        }
        let id = writer.declare(spirv::Op::Variable, Some(pointer), operands, &annotations);
        writer.name(id, name);
        Variable { id, class, is_wrapped: is_block && as_array(types, resource.ty).is_some(), is_coherent }
    };
    source.shader.resources.iter().map(declare_one).collect()
}

fn buffer_annotations(binding: u32, applies: [bool; 3]) -> Vec<Annotation> {
    let place = [(Decoration::DescriptorSet, 0), (Decoration::Binding, binding)];
    let marks = [Decoration::NonWritable, Decoration::Aliased, Decoration::Coherent].into_iter().zip(applies);
    let marks = marks.filter(|&(_, applies)| applies).map(|(mark, _)| (None, mark, None));
    place.into_iter().map(|(which, number)| (None, which, Some(number.into()))).chain(marks).collect()
}

/// Whether another parameter may be the same buffer, with one of the two written.
fn may_alias(source: &Source<'_>, binding: usize) -> bool {
    let is_written = |binding: usize| source.shader.resources[binding].is_written;
    source.buffers().nth(binding).is_some_and(|(_, element)| {
        let mut others = source.buffers().enumerate().filter(|&(other, _)| other != binding);
        others.any(|(other, (_, ty))| ty == element && (is_written(binding) || is_written(other)))
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Event {
    Read,
    Write,
    Barrier,
}

/// Whether a barrier may stand between a write to a buffer and a later access to one. Only then do buffers have to
/// bypass a device's caches.
fn hands_over_buffers(shader: &Shader) -> bool {
    let mut events = Vec::new();
    list_events(shader, Body::ROOT, false, &mut events);
    let after_write = events.into_iter().skip_while(|&event| event != Event::Write);
    after_write.skip_while(|&event| event != Event::Barrier).any(|event| event != Event::Barrier)
}

fn list_events(shader: &Shader, region: RegionId, is_in_loop: bool, events: &mut Vec<Event>) {
    let body = &shader.body;
    let is_buffer = |address| matches!(*root(body, address), Op::Global(id) if matches!(shader.resources[id].storage, Storage::Buffer { .. }));
    for &value in &body.regions[region].insts {
        let (op, start) = (&body[value].op, events.len());
        let is_loop = matches!(op, Op::Loop { .. });
        op.regions().for_each(|nested| list_events(shader, nested, is_in_loop || is_loop, events));
        match *op {
            Op::Gpu(GpuOp::Barrier) => events.push(Event::Barrier),
            Op::Load { address, .. } if is_buffer(address) => events.push(Event::Read),
            Op::Store { address, .. } | Op::Atomic { address, .. } | Op::CompareExchange { address, .. }
                if is_buffer(address) =>
            {
                events.push(Event::Write);
            }
            // Three rounds show any three events in any order.
            Op::Loop { .. } if !is_in_loop => events.extend(events[start..].repeat(2)),
            _ => {}
        }
    }
}
