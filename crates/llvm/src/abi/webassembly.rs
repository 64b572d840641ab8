//! WebAssembly's basic C ABI: an aggregate of one scalar is that scalar, and any other goes through memory.

use thrust_ir::TypeId;

use super::{Passing, Rules, direct_or_whole, is_scalar, leaves};
use crate::types::TypeMap;

pub struct WebAssembly;

impl Rules for WebAssembly {
    fn result(&mut self, map: &TypeMap, ty: TypeId) -> Passing {
        self.argument(map, ty, true)
    }

    fn argument(&mut self, map: &TypeMap, ty: TypeId, _: bool) -> Passing {
        let layout = map.ir.layout(ty);
        match leaves(map.ir, ty, 1).as_deref() {
            _ if is_scalar(map.ir, ty) => Passing::extended(map.ir, ty),
            Some([]) => Passing::Ignored,
            Some(&[(_, only)]) if map.ir.layout(only).size == layout.size => direct_or_whole(map, ty, map.memory(only)),
            _ => Passing::OnStack(layout.align),
        }
    }
}
