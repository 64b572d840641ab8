//! A builder that folds what it is given and computes nothing twice.

use rustc_hash::FxHashMap;
use thrust_diagnostics::Span;
use thrust_ir::{
    Access, BinaryOp, Bits, Body, Builder, CompareOp, GpuOp, Inst, Local, LocalId, Native, Op, RegionId, Type, TypeId,
    Types, UnaryOp, Value,
};

/// Constants and the addresses of variables go to the top of the body, so they are visible everywhere. Whatever is
/// pushed after a jump is dropped.
pub struct Emitter<'t> {
    pub types: &'t mut Types,
    /// The span that new instructions get.
    pub span: Span,
    builder: Builder,
    leaves: Vec<Value>,
    computed: FxHashMap<(Op, TypeId), Value>,
    /// The entries of `computed` that end with their region, and where those of each open region start.
    scoped: Vec<Value>,
    scopes: Vec<usize>,
    /// How many `Break`s and `Continue`s name each label.
    jumps: FxHashMap<Value, (u32, u32)>,
}

/// Whether this has no operand and the same value everywhere.
pub(crate) fn is_leaf(op: &Op) -> bool {
    matches!(op, Op::Const(_) | Op::Local(_) | Op::Global(_) | Op::Function(_) | Op::Gpu(GpuOp::Coordinate(..)))
}

/// Whether the result depends on the operands alone, and nothing else happens.
pub(crate) fn is_pure(op: &Op) -> bool {
    match op {
        Op::Field { .. } | Op::Element { .. } | Op::Offset { .. } | Op::Select { .. } | Op::Lane { .. } => true,
        Op::Unary(..) | Op::Binary(..) | Op::Compare(..) | Op::Convert(_) | Op::Reinterpret(_) => true,
        Op::Splat(_) | Op::Vector(_) | Op::All(_) | Op::Any(_) => true,
        Op::Gpu(GpuOp::Native(native, _)) => !matches!(native, Native::Subgroup(_)),
        Op::Gpu(GpuOp::Fast(..) | GpuOp::Approximate(..)) => true,
        _ => is_leaf(op),
    }
}

macro_rules! operators {
    ($kind:ident by $method:ident: $($name:ident $op:ident),+) => {
        $(pub fn $name(&mut self, left: Value, right: Value) -> Value {
            self.$method($kind::$op, left, right)
        })+
    };
}

impl<'t> Emitter<'t> {
    pub fn new(types: &'t mut Types) -> Emitter<'t> {
        Emitter {
            types,
            span: Span::NONE,
            builder: Builder::default(),
            leaves: Vec::new(),
            computed: FxHashMap::default(),
            scoped: Vec::new(),
            scopes: Vec::new(),
            jumps: FxHashMap::default(),
        }
    }

    pub fn finish(mut self) -> Body {
        let mut body = self.builder.finish();
        body.regions[Body::ROOT].insts.splice(0..0, self.leaves);
        body
    }

    pub fn body(&self) -> &Body {
        self.builder.body()
    }

    pub fn op(&self, value: Value) -> &Op {
        &self.body()[value].op
    }

    pub fn ty(&self, value: Value) -> TypeId {
        self.builder.ty(value)
    }

    /// The bits of a value that is a constant.
    pub fn bits(&self, value: Value) -> Option<u128> {
        self.body().constant(value)
    }

    pub fn pointee(&self, address: Value) -> TypeId {
        self.builder.pointee(self.types, address)
    }

    pub fn is_terminated(&self) -> bool {
        self.builder.is_terminated()
    }

    pub fn push(&mut self, op: Op, ty: TypeId) -> Value {
        if let Some(simpler) = self.simplified(&op, ty) {
            return simpler;
        } else if !is_pure(&op) {
            return self.append(op, ty);
        }
        let key = (op, ty);
        if let Some(&earlier) = self.computed.get(&key) {
            return earlier;
        }
        let value = if is_leaf(&key.0) {
            let leaf = self.detached(key.0.clone(), ty);
            self.leaves.push(leaf);
            leaf
        } else {
            let value = self.append(key.0.clone(), ty);
            self.scoped.push(value);
            value
        };
        self.computed.insert(key, value);
        value
    }

    fn detached(&mut self, op: Op, ty: TypeId) -> Value {
        self.builder.body_mut().insts.push(Inst { op, ty, span: self.span })
    }

    fn append(&mut self, op: Op, ty: TypeId) -> Value {
        if self.is_terminated() {
            return self.detached(op, ty);
        }
        match op {
            Op::Break(target) => self.jumps.entry(target).or_default().0 += 1,
            Op::Continue(target) => self.jumps.entry(target).or_default().1 += 1,
            _ => {}
        }
        self.builder.span = self.span;
        self.builder.push(op, ty)
    }

    pub fn effect(&mut self, op: Op) {
        self.push(op, TypeId::VOID);
    }

    pub fn open(&mut self) {
        self.scopes.push(self.scoped.len());
        self.builder.open();
    }

    pub fn close(&mut self, result: Option<Value>) -> RegionId {
        let start = self.scopes.pop().expect("a region is open");
        for value in self.scoped.split_off(start) {
            let Inst { op, ty, .. } = self.body()[value].clone();
            self.computed.remove(&(op, ty));
        }
        let result = result.filter(|_| !self.is_terminated());
        self.builder.close_with(result)
    }

    /// A region of what `write` pushes. The span is the same afterwards.
    pub fn region(&mut self, write: impl FnOnce(&mut Self)) -> RegionId {
        let span = self.span;
        self.open();
        write(self);
        self.span = span;
        self.close(None)
    }

    pub fn ends_in_jump(&self, region: RegionId) -> bool {
        self.body().regions[region].insts.last().is_some_and(|&last| self.op(last).is_terminator())
    }

    /// Names a loop or a block ahead of its regions.
    pub fn label(&mut self) -> Value {
        self.detached(Op::Unreachable, TypeId::VOID)
    }

    pub fn is_continued(&self, label: Value) -> bool {
        self.jumps.get(&label).is_some_and(|&(_, continues)| continues > 0)
    }

    fn breaks(&self, label: Value) -> u32 {
        self.jumps.get(&label).map_or(0, |&(breaks, _)| breaks)
    }

    pub fn place_if(&mut self, condition: Value, then: RegionId, otherwise: RegionId, ty: TypeId) -> Value {
        let [first, second] = [then, otherwise].map(|arm| &self.body().regions[arm]);
        if first.insts.is_empty() && second.insts.is_empty() {
            return match first.result.zip(second.result) {
                Some((if_true, if_false)) if self.is_scalar(ty) => self.select(condition, if_true, if_false),
                Some(_) => self.append(Op::If { condition, then, otherwise }, ty),
                None => condition,
            };
        }
        let value = self.append(Op::If { condition, then, otherwise }, ty);
        if self.ends_in_jump(then) && self.ends_in_jump(otherwise) {
            self.effect(Op::Unreachable);
        }
        value
    }

    pub(crate) fn is_scalar(&self, ty: TypeId) -> bool {
        matches!(self.types[ty], Type::Bool | Type::Char | Type::Int(_) | Type::Float(_) | Type::Pointer { .. })
    }

    pub fn place_loop(&mut self, label: Value, body: RegionId, step: RegionId) {
        if self.ends_in_jump(body) && !self.is_continued(label) {
            self.place_block(label, body);
        } else {
            self.place_loop_as_is(label, body, step);
        }
    }

    /// Places a loop even if it never repeats.
    pub fn place_loop_as_is(&mut self, label: Value, body: RegionId, step: RegionId) {
        if self.is_terminated() {
            return;
        }
        self.builder.place_label(label, Op::Loop { body, step });
        if self.breaks(label) == 0 {
            self.effect(Op::Unreachable);
        }
    }

    /// Says whether the block was needless, so that its instructions now stand in the open region.
    pub fn place_block(&mut self, label: Value, body: RegionId) -> bool {
        if self.is_terminated() {
            return false;
        }
        let mut breaks = self.breaks(label);
        if self.body().regions[body].insts.last().is_some_and(|&last| *self.op(last) == Op::Break(label)) {
            self.builder.body_mut().regions[body].insts.pop();
            breaks -= 1;
        }
        if breaks == 0 {
            self.builder.splice(body);
        } else {
            self.builder.place_label(label, Op::Block(body));
        }
        breaks == 0
    }

    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        self.branch(condition, then, |_| {});
    }

    pub fn branch(&mut self, condition: Value, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        match self.bits(condition) {
            Some(0) => otherwise(self),
            Some(_) => then(self),
            None => {
                let (then, otherwise) = (self.region(then), self.region(otherwise));
                self.place_if(condition, then, otherwise, TypeId::VOID);
            }
        }
    }

    /// A loop that runs until `body` breaks to the label that it is given.
    pub fn repeat(&mut self, body: impl FnOnce(&mut Self, Value)) {
        let label = self.label();
        let (body, step) = (self.region(|out| body(out, label)), self.region(|_| {}));
        self.place_loop(label, body, step);
    }

    pub fn break_unless(&mut self, condition: Value, label: Value) {
        self.branch(condition, |_| {}, |out| out.effect(Op::Break(label)));
    }

    /// Gives `body` each of `start`, `start + step`, … below `end`.
    pub fn count(&mut self, start: Value, end: Value, step: Value, body: impl FnOnce(&mut Self, Value)) {
        let counter = self.variable(start);
        self.repeat(|out, label| {
            let index = out.load(counter);
            let more = out.less(index, end);
            out.break_unless(more, label);
            body(out, index);
            let next = out.add(index, step);
            out.store(counter, next);
        });
    }

    pub fn add_local(&mut self, local: Local) -> LocalId {
        self.builder.add_local(local)
    }

    pub fn local_mut(&mut self, local: LocalId) -> &mut Local {
        &mut self.builder.body_mut().locals[local]
    }

    pub fn local_address(&mut self, local: LocalId) -> Value {
        let ty = self.types.pointer(self.builder.body().locals[local].ty);
        self.push(Op::Local(local), ty)
    }

    /// The address of a new local.
    pub fn temporary(&mut self, ty: TypeId) -> Value {
        let local = self.add_local(Local::temporary(ty));
        self.local_address(local)
    }

    /// The address of a new local that holds `value`.
    pub fn variable(&mut self, value: Value) -> Value {
        let address = self.temporary(self.ty(value));
        self.store(address, value);
        address
    }

    pub fn field(&mut self, base: Value, index: u32) -> Value {
        let field = self.types.structure(self.pointee(base)).expect("the base is a struct").fields[index as usize].ty;
        let ty = self.types.pointer_in(field, self.types.space(self.ty(base)));
        self.push(Op::Field { base, index }, ty)
    }

    pub fn element(&mut self, base: Value, index: Value) -> Value {
        let (Type::Array { element, .. } | Type::Vector { lane: element, .. }) = self.types[self.pointee(base)] else {
            panic!("the base points at neither an array nor a vector");
        };
        let ty = self.types.pointer_in(element, self.types.space(self.ty(base)));
        self.push(Op::Element { base, index }, ty)
    }

    pub fn offset(&mut self, base: Value, index: Value) -> Value {
        self.push(Op::Offset { base, index }, self.ty(base))
    }

    pub fn load(&mut self, address: Value) -> Value {
        self.push(Op::Load { address, access: Access::PLAIN }, self.pointee(address))
    }

    pub fn store(&mut self, address: Value, value: Value) {
        self.effect(Op::Store { address, value, access: Access::PLAIN });
    }

    /// Copies a value of any type between two addresses.
    pub fn copy(&mut self, to: Value, from: Value) {
        if self.types.is_aggregate(self.pointee(to)) {
            self.effect(Op::Copy { to, from, volatile: false });
        } else {
            let value = self.load(from);
            self.store(to, value);
        }
    }

    /// Zeroes a value of any type.
    pub fn store_zero(&mut self, address: Value) {
        let ty = self.pointee(address);
        if self.is_scalar(ty) {
            let zero = self.constant(0, ty);
            self.store(address, zero);
        } else {
            let (byte, size) = (self.constant(0, TypeId::U8), self.size(self.types.layout(ty).size));
            self.effect(Op::FillBytes { to: address, byte, size });
        }
    }

    /// An integer is cut to the type's width.
    pub fn constant(&mut self, bits: u128, ty: TypeId) -> Value {
        let bits = self.types.int(ty).map_or(bits, |int| int.truncate(bits));
        self.push(Op::Const(Bits::new(bits)), ty)
    }

    /// A `u32` constant.
    pub fn word(&mut self, bits: u32) -> Value {
        self.constant(bits.into(), TypeId::U32)
    }

    /// A constant as wide as a pointer.
    pub fn size(&mut self, size: u64) -> Value {
        self.constant(size.into(), self.types.size_type(false))
    }

    pub fn float(&mut self, number: f64, ty: TypeId) -> Value {
        let format = self.types.float(ty).expect("the type is a float");
        self.constant(thrust_ir::fold::from_f64(format, number), ty)
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.push(Op::Binary(op, left, right), self.ty(left))
    }

    /// An operation whose right operand is a constant.
    pub fn binary_with(&mut self, op: BinaryOp, left: Value, right: u128) -> Value {
        let right = self.constant(right, self.ty(left));
        self.binary(op, left, right)
    }

    /// Compares two scalars.
    pub fn compare(&mut self, op: CompareOp, left: Value, right: Value) -> Value {
        self.push(Op::Compare(op, left, right), TypeId::BOOL)
    }

    pub fn compare_with(&mut self, op: CompareOp, left: Value, right: u128) -> Value {
        let right = self.constant(right, self.ty(left));
        self.compare(op, left, right)
    }

    operators!(BinaryOp by binary: add Add, sub Subtract, mul Multiply, div Divide, rem Remainder, and And, or Or,
        xor Xor, shl ShiftLeft, shr ShiftRight);
    operators!(CompareOp by compare: equal Equal, differ NotEqual, less Less);

    pub fn not(&mut self, operand: Value) -> Value {
        self.push(Op::Unary(UnaryOp::Not, operand), self.ty(operand))
    }

    pub fn negate(&mut self, operand: Value) -> Value {
        self.push(Op::Unary(UnaryOp::Negate, operand), self.ty(operand))
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.push(Op::Select { condition, if_true, if_false }, self.ty(if_true))
    }

    pub fn convert(&mut self, value: Value, to: TypeId) -> Value {
        self.push(Op::Convert(value), to)
    }

    pub fn reinterpret(&mut self, value: Value, to: TypeId) -> Value {
        self.push(Op::Reinterpret(value), to)
    }

    pub fn native(&mut self, native: Native, operands: &[Value], ty: TypeId) -> Value {
        let operands = [0, 1, 2].map(|position: usize| operands[position.min(operands.len() - 1)]);
        self.push(Op::Gpu(GpuOp::Native(native, operands)), ty)
    }
}
