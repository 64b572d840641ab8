//! The type that a variable gets. Its bytes lie as on the host in each case.

use thrust_diagnostics::Span;
use thrust_ir::{Constant, Type, TypeId, Types};

use super::targets::Usage;
use crate::vulkan::{Abilities, Lowered, Storage, refuse};

/// An instruction has at most 65,535 words, and a constant array is one instruction.
const MAX_CONSTANT_CELLS: u64 = 65_532;
/// A limit of SPIR-V's.
const MAX_FIELDS: usize = 16_383;
/// Offsets have 32 bits.
const MAX_VARIABLE_BYTES: u64 = i32::MAX as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// The declared structs and arrays.
    Declared,
    /// One array of this scalar. Only `u32` is also accessed in parts, or several at once.
    Cells(TypeId),
}

/// `storage` is `None` for a local.
pub(super) fn choose(
    types: &mut Types,
    declared: TypeId,
    storage: Option<&Storage>,
    usage: &Usage,
    abilities: Abilities,
) -> Lowered<(Form, TypeId)> {
    let is_native = |types: &Types, ty: TypeId| match (types.int(ty).map(|int| int.bits), storage) {
        (None, _) => ty != TypeId::BOOL,
        (Some(8 | 16), Some(Storage::PushConstants)) => false,
        (Some(8), Some(Storage::Buffer { .. })) => abilities.int8 && abilities.storage8,
        (Some(16), Some(Storage::Buffer { .. })) => abilities.int16 && abilities.storage16,
        (Some(bits), _) => abilities.has_int(bits),
    };
    let size = |types: &Types, ty| types.layout(ty).size;
    let is_typed = !usage.needs_words && usage.types.iter().all(|&ty| is_native(types, ty));
    let is_visible = matches!(storage, Some(Storage::Buffer { .. } | Storage::PushConstants));
    if is_typed && is_visible && !usage.is_roamed && has_legal_layout(types, declared, usage) {
        return Ok((Form::Declared, declared));
    }
    let cell = match usage.types[..] {
        [TypeId::F32, ..] if usage.is_atomic => TypeId::U32,
        [first, ref rest @ ..] if is_typed && rest.iter().all(|&ty| size(types, ty) == size(types, first)) => first,
        _ => TypeId::U32,
    };
    let (bytes, span) = (size(types, declared), usage.first.unwrap_or(Span::NONE));
    let count = bytes.div_ceil(size(types, cell)).max(1);
    let help = "keep the data in a buffer";
    if bytes > MAX_VARIABLE_BYTES {
        return refuse(span, "have a variable of 2 GiB or more", format!("this one has {bytes} bytes"), help);
    } else if count > MAX_CONSTANT_CELLS && matches!(storage, Some(Storage::Constant(_))) {
        let what = format!("use a constant of more than {MAX_CONSTANT_CELLS} numbers");
        return refuse(span, what, format!("this one has {count}"), help);
    }
    Ok((Form::Cells(cell), types.array(cell, count as u32)))
}

/// Whether Vulkan's rules allow the host's layout, and no part demands a capability that the accesses do not.
fn has_legal_layout(types: &Types, ty: TypeId, usage: &Usage) -> bool {
    let is_legal_part = |part| types.layout(part).size > 0 && has_legal_layout(types, part, usage);
    match (&types[ty], types.structure(ty)) {
        (&(Type::Array { element, .. } | Type::Vector { lane: element, .. }), _) => is_legal_part(element),
        (_, Some(structure)) => {
            !structure.packed
                && structure.fields.len() <= MAX_FIELDS
                && structure.fields.iter().all(|field| is_legal_part(field.ty))
        }
        _ => matches!(ty, TypeId::U32 | TypeId::S32 | TypeId::F32) || usage.types.contains(&ty),
    }
}

pub(super) fn as_cells(types: &Types, value: &Constant, ty: TypeId, cell: TypeId) -> Constant {
    let size = types.layout(cell).size as usize;
    let mut bytes = vec![0; (types.layout(ty).size as usize).max(1).next_multiple_of(size)];
    write(types, value, ty, &mut bytes);
    let number = |cell: &[u8]| Constant::Bits(cell.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)));
    Constant::Aggregate(bytes.chunks(size).map(number).collect())
}

fn write(types: &Types, value: &Constant, ty: TypeId, to: &mut [u8]) {
    let size = types.layout(ty).size as usize;
    match value {
        Constant::Bits(bits) => to[..size].copy_from_slice(&bits.to_le_bytes()[..size]),
        Constant::Bytes(bytes) => to[..bytes.len()].copy_from_slice(bytes),
        Constant::Aggregate(parts) => {
            for (index, part) in parts.iter().enumerate() {
                let (ty, offset) = match (&types[ty], types.structure(ty)) {
                    (_, Some(structure)) => (structure.fields[index].ty, structure.fields[index].offset),
                    (&(Type::Array { element, .. } | Type::Vector { lane: element, .. }), _) => {
                        (element, types.layout(element).size * index as u64)
                    }
                    _ => unreachable!("a scalar has no parts"),
                };
                write(types, part, ty, &mut to[offset as usize..]);
            }
        }
        Constant::Zero | Constant::Address { .. } | Constant::Function(_) => {}
    }
}
