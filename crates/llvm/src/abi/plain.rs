//! Conventions that do not look inside aggregates.

use thrust_ir::TypeId;

use super::{Abi, Passing, Rules, direct_or_whole, is_vector};
use crate::types::TypeMap;

pub struct Plain(pub Abi);

impl Rules for Plain {
    fn result(&mut self, map: &TypeMap, ty: TypeId) -> Passing {
        match self.argument(map, ty, true) {
            Passing::OnStack(_) => Passing::whole(map.memory(ty)),
            passing => passing,
        }
    }

    fn argument(&mut self, map: &TypeMap, ty: TypeId, _: bool) -> Passing {
        let (types, layout) = (map.ir, map.ir.layout(ty));
        match (self.0, map.target.arch()) {
            _ if layout.size == 0 => Passing::Ignored,
            (Abi::Cuda, _) if types.is_aggregate(ty) => Passing::OnStack(layout.align),
            (Abi::Private, _) if types.is_aggregate(ty) => Passing::ByReference,
            _ if types.is_aggregate(ty) || is_vector(types, ty) => direct_or_whole(map, ty, map.memory(ty)),
            (Abi::Cuda, _) if ty == TypeId::BOOL => Passing::whole(map.memory(ty)),
            (_, "mips64" | "mips64el" | "loongarch64") => Passing::extended_like_words(types, ty),
            (_, "powerpc64" | "powerpc64le" | "s390x" | "sparcv9") => Passing::extended_to(64, types, ty),
            (_, "msp430" | "avr") => Passing::extended_to(16, types, ty),
            _ => Passing::extended(types, ty),
        }
    }
}
