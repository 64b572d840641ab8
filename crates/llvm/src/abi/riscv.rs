//! The RISC-V calling conventions, with and without float registers.

use thrust_ir::TypeId;

use super::{Passing, Piece, Rules, is_scalar, leaves};
use crate::Target;
use crate::types::TypeMap;

/// The registers that are still free, and their sizes in bytes.
#[derive(Clone, Copy)]
pub struct Registers {
    general: u64,
    float: u64,
    word: u64,
    float_size: u64,
}

impl Registers {
    pub fn of(target: &Target) -> Registers {
        let float_size = [("d", 8), ("f", 4)].into_iter().find(|(unit, _)| target.has_feature(unit));
        let word = target.data_layout().pointer.size;
        Registers { general: 8, float: 8, word, float_size: float_size.map_or(0, |(_, size)| size) }
    }

    /// One float, two floats, or a float and an integer, each get a register if all can.
    fn take_with_floats(&mut self, map: &TypeMap, ty: TypeId) -> Option<Vec<Piece>> {
        let (types, leaves) = (map.ir, leaves(map.ir, ty, 2)?);
        let count = |fits: &dyn Fn(TypeId) -> bool| leaves.iter().filter(|&&(_, leaf)| fits(leaf)).count() as u64;
        let floats = count(&|leaf| types.float(leaf).is_some() && types.layout(leaf).size <= self.float_size);
        let ints =
            count(&|leaf| leaf == TypeId::BOOL || types.int(leaf).is_some() && types.layout(leaf).size <= self.word);
        if floats == 0 || floats + ints != leaves.len() as u64 {
            return None;
        }
        (self.general, self.float) = (self.general.checked_sub(ints)?, self.float.checked_sub(floats)?);
        Some(leaves.iter().map(|&(offset, leaf)| Piece::at(offset, map.memory(leaf))).collect())
    }
}

impl Rules for Registers {
    fn result(&mut self, map: &TypeMap, ty: TypeId) -> Passing {
        let passing = Registers { general: 2, float: 2, ..*self }.argument(map, ty, true);
        self.general -= u64::from(matches!(passing, Passing::ByReference));
        passing
    }

    fn argument(&mut self, map: &TypeMap, ty: TypeId, is_named: bool) -> Passing {
        let (layout, is_scalar, word) = (map.ir.layout(ty), is_scalar(map.ir, ty), self.word);
        if is_named && let Some(pieces) = self.take_with_floats(map, ty) {
            return if is_scalar { Passing::Direct(None) } else { Passing::Pieces(pieces) };
        }
        let words = layout.size.div_ceil(word);
        self.general = self.general.saturating_sub(if words > 2 { 1 } else { words });
        match words {
            0 => Passing::Ignored,
            3.. => Passing::ByReference,
            _ if is_scalar && word == 8 => Passing::extended_like_words(map.ir, ty),
            _ if is_scalar => Passing::extended(map.ir, ty),
            1 => Passing::whole(map.context.int(word * 8)),
            _ if layout.align == 2 * word => Passing::whole(map.context.int(word * 16)),
            _ => Passing::whole(map.context.int(word * 8).array(2)),
        }
    }
}
