//! The code of one function.

use index_vec::IndexVec;
use thrust_diagnostics::Span;

use crate::{Op, TypeId};

crate::id!(
    /// An instruction, and the value that it gives.
    pub Value
);
crate::id!(pub RegionId);
crate::id!(pub LocalId);

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: TypeId,
    pub span: Span,
}

/// Instructions that run in order.
#[derive(Clone, Debug, Default)]
pub struct Region {
    pub insts: Vec<Value>,
    /// What the region gives to an `If` that has a value.
    pub result: Option<Value>,
}

/// Storage that lasts for one call. It starts uninitialised, unless it is a parameter.
#[derive(Clone, Debug)]
pub struct Local {
    pub ty: TypeId,
    /// The variable's name in the source text, which is also where it is declared. `None` for a temporary.
    pub name: Option<Span>,
    /// The source text in which the name is visible.
    pub scope: Span,
    /// An alignment beyond the type's, or 1.
    pub align: u32,
}

impl Local {
    pub fn temporary(ty: TypeId) -> Local {
        Local { ty, name: None, scope: Span::NONE, align: 1 }
    }
}

/// The tables may hold instructions and regions that [`Body::ROOT`] does not reach.
#[derive(Clone, Debug, Default)]
pub struct Body {
    /// The parameters come first, in order, and hold the arguments on entry.
    pub locals: IndexVec<LocalId, Local>,
    pub insts: IndexVec<Value, Inst>,
    pub regions: IndexVec<RegionId, Region>,
}

impl Body {
    /// The outermost region. Reaching its end returns from a `Void` function, and is undefined in any other.
    pub const ROOT: RegionId = RegionId::from_raw_unchecked(0);

    /// Visits a region's instructions and those nested in them, in the order of the text.
    pub fn walk<'a>(&'a self, region: RegionId, visit: &mut impl FnMut(Value, &'a Inst)) {
        for &value in &self.regions[region].insts {
            let inst = &self.insts[value];
            visit(value, inst);
            inst.op.regions().for_each(|nested| self.walk(nested, visit));
        }
    }

    /// The bits of a value that is a constant.
    pub fn constant(&self, value: Value) -> Option<u128> {
        if let Op::Const(bits) = self[value].op { Some(bits.get()) } else { None }
    }
}

impl std::ops::Index<Value> for Body {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}
