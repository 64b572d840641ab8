//! Arm's procedure call standard for 64 bits, and Apple's variant of it.

use thrust_ir::{Type, TypeId};

use super::{Passing, Piece, Rules, direct_or_whole, in_vector_register, is_scalar, is_vector, leaves};
use crate::ffi::Ty;
use crate::types::TypeMap;

pub struct AArch64;

/// One to four floats of one type, or short vectors of one size, without padding.
fn homogeneous(map: &TypeMap, ty: TypeId) -> Option<Ty> {
    let types = map.ir;
    let kind = |leaf| match (&types[leaf], types.layout(leaf).size) {
        (Type::Float(_), size) => Some((false, size)),
        (Type::Vector { .. }, size @ (8 | 16)) => Some((true, size)),
        _ => None,
    };
    let leaves = leaves(types, ty, 4)?;
    let (first, count) = (leaves.first()?.1, leaves.len() as u64);
    let (is_vector, size) = kind(first)?;
    let fits = leaves.iter().all(|&(_, leaf)| kind(leaf) == kind(first)) && size * count == types.layout(ty).size;
    fits.then(|| if is_vector { in_vector_register(map, first) } else { map.memory(first) }.array(count))
}

/// The standard disregards an alignment that a struct asks for itself, though not one that its fields have.
fn natural_align(map: &TypeMap, ty: TypeId) -> u64 {
    match map.ir.structure(ty).filter(|_| !map.target.is_apple()) {
        Some(structure) if structure.packed => 1,
        Some(structure) => structure.fields.iter().map(|field| map.ir.layout(field.ty).align).max().unwrap_or(1),
        None => map.ir.layout(ty).align,
    }
}

impl Rules for AArch64 {
    fn result(&mut self, map: &TypeMap, ty: TypeId) -> Passing {
        match map.ir.layout(ty).size {
            ..8 if is_vector(map.ir, ty) => direct_or_whole(map, ty, map.memory(ty)),
            _ => self.argument(map, ty, true),
        }
    }

    fn argument(&mut self, map: &TypeMap, ty: TypeId, _: bool) -> Passing {
        let (context, is_apple) = (map.context, map.target.is_apple());
        if is_scalar(map.ir, ty) {
            return if is_apple { Passing::extended(map.ir, ty) } else { Passing::Direct(None) };
        }
        let is_wide = natural_align(map, ty) >= 16;
        match (map.ir.layout(ty).size, homogeneous(map, ty)) {
            (0, _) => Passing::Ignored,
            (..8, _) if is_vector(map.ir, ty) => Passing::whole(context.int(32)),
            (8 | 16, _) if is_vector(map.ir, ty) => direct_or_whole(map, ty, in_vector_register(map, ty)),
            (_, Some(ty)) => {
                let stack_align = (!is_apple).then_some(if is_wide { 16 } else { 8 });
                Passing::Pieces(vec![Piece { ty, offset: 0, stack_align }])
            }
            (..=8, _) => Passing::whole(context.int(64)),
            (..=16, _) if is_wide => Passing::whole(context.int(128)),
            (..=16, _) => Passing::whole(context.int(64).array(2)),
            _ => Passing::ByReference,
        }
    }
}
