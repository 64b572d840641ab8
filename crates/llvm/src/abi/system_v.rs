//! The System V ABI for x86-64, section 3.2.3.

use thrust_ir::{FloatType, Type, TypeId};

use super::{Passing, Piece, Rules, direct_or_whole, in_vector_register, is_scalar, is_vector, leaves};
use crate::types::TypeMap;

/// The registers that are still free for arguments.
pub struct Registers {
    general: usize,
    sse: usize,
}

impl Registers {
    pub const ALL: Registers = Registers { general: 6, sse: 8 };

    /// Takes all of them or none.
    fn take(&mut self, classes: &[Class]) -> bool {
        let count = |wanted| classes.iter().filter(|&&class| class == wanted).count();
        let left = self.general.checked_sub(count(Class::Integer)).zip(self.sse.checked_sub(count(Class::Sse)));
        left.map(|left| (self.general, self.sse) = left).is_some()
    }
}

/// What an eightbyte holds. Two scalars in one merge to the greater, since no two overlap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Padding,
    SseUpper,
    Sse,
    Integer,
    X87,
}

struct Classified {
    classes: Vec<Class>,
    leaves: Vec<(u64, TypeId)>,
}

/// `None` for the class MEMORY.
fn classify(map: &TypeMap, ty: TypeId, is_named: bool) -> Option<Classified> {
    let (types, size) = (map.ir, map.ir.layout(ty).size);
    let widest = match () {
        () if is_named && map.target.has_feature("avx512f") => 64,
        () if is_named && map.target.has_feature("avx") => 32,
        () => 16,
    };
    let leaves = leaves(types, ty, 16).filter(|_| size <= widest)?;
    if size > 16 && !matches!(leaves[..], [(_, only)] if types.layout(only).size == size) {
        return None;
    }
    let mut classes = vec![Class::Padding; size.div_ceil(8) as usize];
    for &(offset, leaf) in &leaves {
        let layout = types.layout(leaf);
        let (first, rest) = match types[leaf] {
            _ if offset % layout.align != 0 => return None,
            Type::Float(FloatType::F80) => (Class::X87, Class::X87),
            Type::Vector { lane, count: 1 } if types.float(lane).is_some() => return None,
            Type::Vector { .. } if layout.size < 8 => (Class::Integer, Class::Integer),
            Type::Float(_) | Type::Vector { .. } => (Class::Sse, Class::SseUpper),
            _ => (Class::Integer, Class::Integer),
        };
        let covered = &mut classes[(offset / 8) as usize..(offset + layout.size).div_ceil(8) as usize];
        covered[0] = covered[0].max(first);
        covered[1..].fill(rest);
    }
    Some(Classified { classes, leaves })
}

fn in_registers(map: &TypeMap, ty: TypeId, Classified { classes, leaves }: &Classified) -> Passing {
    let (context, size) = (map.context, map.ir.layout(ty).size);
    if matches!(classes.get(1), Some(Class::SseUpper | Class::X87)) {
        let only = leaves[0].1;
        let register = if is_vector(map.ir, only) { in_vector_register(map, only) } else { map.memory(only) };
        return direct_or_whole(map, ty, register);
    }
    let pieces = (0..).step_by(8).zip(classes).filter_map(|(start, class)| {
        let inside = leaves.iter().filter(|(offset, _)| (start..start + 8).contains(offset));
        let register = match (class, &inside.copied().collect::<Vec<_>>()[..]) {
            (Class::Padding, _) => return None,
            (_, &[(offset, only)]) if offset == start && is_word(map, only) => map.memory(only),
            (Class::Sse, [_, _]) => context.float(FloatType::F32).vector(2),
            (Class::Sse, _) => context.float(FloatType::F64),
            _ => context.int((size - start).min(8) * 8),
        };
        Some(Piece::at(start, register))
    });
    if size == 0 { Passing::Ignored } else { Passing::Pieces(pieces.collect()) }
}

fn is_word(map: &TypeMap, ty: TypeId) -> bool {
    is_scalar(map.ir, ty) && map.ir.layout(ty).size <= 8
}

impl Rules for Registers {
    fn result(&mut self, map: &TypeMap, ty: TypeId) -> Passing {
        if is_scalar(map.ir, ty) {
            return Passing::extended(map.ir, ty);
        }
        let Some(classified) = classify(map, ty, true) else {
            self.general -= 1;
            return Passing::ByReference;
        };
        in_registers(map, ty, &classified)
    }

    fn argument(&mut self, map: &TypeMap, ty: TypeId, is_named: bool) -> Passing {
        let classified = classify(map, ty, is_named);
        match classified.filter(|found| !found.classes.contains(&Class::X87) && self.take(&found.classes)) {
            _ if is_scalar(map.ir, ty) => Passing::extended(map.ir, ty),
            Some(classified) => in_registers(map, ty, &classified),
            None => Passing::OnStack(map.ir.layout(ty).align.max(8)),
        }
    }
}
