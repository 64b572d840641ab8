//! How a body uses its locals.

use thrust_ir::{Access, Body, IndexVec, LocalId, Op, RegionId};

use crate::addresses::local_of;

/// From the tamest to the wildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    Unused,
    /// Only loaded and stored whole.
    Whole,
    /// Also loaded and stored by fields and elements.
    Parts,
    /// Its address goes somewhere else.
    Escapes,
}

pub struct Locals {
    pub usage: IndexVec<LocalId, Usage>,
    pub is_stored: IndexVec<LocalId, bool>,
}

impl Locals {
    pub fn of(body: &Body, regions: impl IntoIterator<Item = RegionId>) -> Locals {
        let mut locals = Locals {
            usage: body.locals.iter().map(|_| Usage::Unused).collect(),
            is_stored: body.locals.iter().map(|_| false).collect(),
        };
        regions.into_iter().for_each(|region| body.walk(region, &mut |_, inst| locals.note(body, &inst.op)));
        locals
    }

    fn note(&mut self, body: &Body, op: &Op) {
        let mut mark = |address, usage: Usage| {
            if let Some(local) = local_of(body, address) {
                self.usage[local] = usage.max(self.usage[local]);
            }
        };
        match *op {
            Op::Load { address, access: Access::PLAIN } => mark(address, Usage::Whole),
            Op::Store { address, value, access: Access::PLAIN } => {
                mark(address, Usage::Whole);
                mark(value, Usage::Escapes);
                local_of(body, address).into_iter().for_each(|local| self.is_stored[local] = true);
            }
            Op::Field { base, .. } | Op::Element { base, .. } => mark(base, Usage::Parts),
            _ => op.for_each_operand(|operand| mark(operand, Usage::Escapes)),
        }
    }
}
