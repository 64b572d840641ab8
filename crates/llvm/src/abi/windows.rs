//! Microsoft's convention for x86-64: what is not 1, 2, 4 or 8 bytes long goes by reference.

use thrust_ir::TypeId;

use super::{Passing, Rules, is_scalar, is_vector};
use crate::types::TypeMap;

pub struct Windows;

impl Rules for Windows {
    fn result(&mut self, map: &TypeMap, ty: TypeId) -> Passing {
        if map.ir.int(ty).is_some_and(|int| int.bits == 128) {
            return Passing::whole(map.context.int(64).vector(2));
        }
        self.argument(map, ty, true)
    }

    fn argument(&mut self, map: &TypeMap, ty: TypeId, _: bool) -> Passing {
        match map.ir.layout(ty).size {
            // LLVM itself passes these by reference, and returns them in a register.
            _ if is_vector(map.ir, ty) => super::direct_or_whole(map, ty, map.memory(ty)),
            _ if ty == TypeId::BOOL => Passing::Direct(Some("zeroext")),
            ..=8 if is_scalar(map.ir, ty) => Passing::Direct(None),
            size @ (1 | 2 | 4 | 8) => Passing::whole(map.context.int(size * 8)),
            _ => Passing::ByReference,
        }
    }
}
