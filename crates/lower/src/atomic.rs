//! What an atomic operation computes, for the passes that write one out.

use thrust_ir::{AtomicOp, BinaryOp, CompareOp};

/// How the new value follows from the old one and the operand.
pub(crate) enum Update {
    Replace,
    Binary(BinaryOp),
    Nand,
    /// The old value stays if it stands in this order to the operand.
    Extreme {
        order: CompareOp,
        signed: bool,
    },
}

impl From<AtomicOp> for Update {
    fn from(op: AtomicOp) -> Update {
        match op {
            AtomicOp::Exchange => Update::Replace,
            AtomicOp::Add => Update::Binary(BinaryOp::Add),
            AtomicOp::Subtract => Update::Binary(BinaryOp::Subtract),
            AtomicOp::And => Update::Binary(BinaryOp::And),
            AtomicOp::Or => Update::Binary(BinaryOp::Or),
            AtomicOp::Xor => Update::Binary(BinaryOp::Xor),
            AtomicOp::Nand => Update::Nand,
            AtomicOp::SignedMax => Update::Extreme { order: CompareOp::Greater, signed: true },
            AtomicOp::SignedMin => Update::Extreme { order: CompareOp::Less, signed: true },
            AtomicOp::UnsignedMax => Update::Extreme { order: CompareOp::Greater, signed: false },
            AtomicOp::UnsignedMin => Update::Extreme { order: CompareOp::Less, signed: false },
        }
    }
}
