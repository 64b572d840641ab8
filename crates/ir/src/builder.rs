//! Writing a [`Body`] from top to bottom.

use thrust_diagnostics::Span;

use crate::{
    Access, BinaryOp, Bits, Body, CompareOp, Inst, Local, LocalId, Op, Region, RegionId, Type, TypeId, Types, Value,
};

/// Appends instructions to the innermost open region. The root region is open from the start.
#[derive(Debug, Default)]
pub struct Builder {
    body: Body,
    /// The instructions of all open regions, outermost first.
    pending: Vec<Value>,
    /// Where each open region but the root starts in `pending`.
    starts: Vec<usize>,
    /// The span that new instructions get.
    pub span: Span,
}

impl Builder {
    pub fn body(&self) -> &Body {
        &self.body
    }

    pub fn body_mut(&mut self) -> &mut Body {
        &mut self.body
    }

    /// Gives the body and leaves the builder empty. Its buffers stay, so that the next body need not grow them.
    pub fn finish(&mut self) -> Body {
        debug_assert!(self.starts.is_empty(), "a region is still open");
        self.reserve_root();
        self.body.regions[Body::ROOT].insts = self.pending.drain(..).collect();
        Body {
            locals: self.body.locals.drain(..).collect(),
            insts: self.body.insts.drain(..).collect(),
            regions: self.body.regions.drain(..).collect(),
        }
    }

    fn reserve_root(&mut self) {
        if self.body.regions.is_empty() {
            self.body.regions.push(Region::default());
        }
    }

    pub fn ty(&self, value: Value) -> TypeId {
        self.body[value].ty
    }

    pub fn add_local(&mut self, local: Local) -> LocalId {
        self.body.locals.push(local)
    }

    #[inline]
    pub fn push(&mut self, op: Op, ty: TypeId) -> Value {
        let value = self.body.insts.push(Inst { op, ty, span: self.span });
        self.pending.push(value);
        value
    }

    /// Appends an instruction that gives no value.
    pub fn effect(&mut self, op: Op) {
        self.push(op, TypeId::VOID);
    }

    /// Starts a region, which takes all new instructions until [`Self::close`].
    pub fn open(&mut self) {
        self.starts.push(self.pending.len());
    }

    pub fn close(&mut self) -> RegionId {
        self.close_with(None)
    }

    pub fn close_with(&mut self, result: Option<Value>) -> RegionId {
        self.reserve_root();
        let start = self.starts.pop().expect("a region is open");
        self.body.regions.push(Region { insts: self.pending.split_off(start), result })
    }

    pub fn empty_region(&mut self) -> RegionId {
        self.open();
        self.close()
    }

    /// Moves the instructions of a closed region to the end of the open one.
    pub fn splice(&mut self, region: RegionId) {
        self.pending.append(&mut self.body.regions[region].insts);
    }

    /// Whether the open region ends in a jump.
    pub fn is_terminated(&self) -> bool {
        let open = &self.pending[self.starts.last().copied().unwrap_or(0)..];
        open.last().is_some_and(|&last| self.body[last].op.is_terminator())
    }

    /// Names a `Loop` or `Block` ahead of its regions, so that they can jump to it. [`Self::place_label`] appends it.
    pub fn label(&mut self) -> Value {
        self.body.insts.push(Inst { op: Op::Unreachable, ty: TypeId::VOID, span: self.span })
    }

    pub fn place_label(&mut self, label: Value, op: Op) {
        self.body.insts[label].op = op;
        self.pending.push(label);
    }

    /// Appends an `If` with no value and nothing to do otherwise.
    pub fn when(&mut self, condition: Value, then: RegionId) {
        let otherwise = self.empty_region();
        self.effect(Op::If { condition, then, otherwise });
    }

    pub fn constant(&mut self, bits: u128, ty: TypeId) -> Value {
        self.push(Op::Const(Bits::new(bits)), ty)
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.push(Op::Binary(op, left, right), self.ty(left))
    }

    /// Compares two scalars.
    pub fn compare(&mut self, op: CompareOp, left: Value, right: Value) -> Value {
        self.push(Op::Compare(op, left, right), TypeId::BOOL)
    }

    /// [`Op::Convert`], unless the value has that type already.
    pub fn convert(&mut self, value: Value, to: TypeId) -> Value {
        if self.ty(value) == to { value } else { self.push(Op::Convert(value), to) }
    }

    /// [`Op::Reinterpret`], unless the value has that type already.
    pub fn reinterpret(&mut self, value: Value, to: TypeId) -> Value {
        if self.ty(value) == to { value } else { self.push(Op::Reinterpret(value), to) }
    }

    pub fn local_address(&mut self, types: &mut Types, local: LocalId) -> Value {
        self.push(Op::Local(local), types.pointer(self.body.locals[local].ty))
    }

    /// The address of a new unnamed local.
    pub fn temporary(&mut self, types: &mut Types, ty: TypeId) -> Value {
        let local = self.add_local(Local::temporary(ty));
        self.local_address(types, local)
    }

    pub fn field(&mut self, types: &mut Types, base: Value, index: u32) -> Value {
        let structure = types.structure(self.pointee(types, base)).expect("the base points at a struct");
        let field = structure.fields[index as usize].ty;
        self.push(Op::Field { base, index }, types.pointer_in(field, types.space(self.ty(base))))
    }

    pub fn element(&mut self, types: &mut Types, base: Value, index: Value) -> Value {
        let (Type::Array { element, .. } | Type::Vector { lane: element, .. }) = types[self.pointee(types, base)]
        else {
            panic!("the base points at neither an array nor a vector");
        };
        self.push(Op::Element { base, index }, types.pointer_in(element, types.space(self.ty(base))))
    }

    pub fn load(&mut self, types: &Types, address: Value) -> Value {
        self.push(Op::Load { address, access: Access::PLAIN }, self.pointee(types, address))
    }

    pub fn store(&mut self, address: Value, value: Value) {
        self.effect(Op::Store { address, value, access: Access::PLAIN });
    }

    pub fn copy(&mut self, to: Value, from: Value) {
        self.effect(Op::Copy { to, from, volatile: false });
    }

    pub fn pointee(&self, types: &Types, address: Value) -> TypeId {
        types.pointee(self.ty(address)).expect("an address has a pointer type")
    }
}
