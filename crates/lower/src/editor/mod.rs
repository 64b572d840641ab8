//! Changing a body in place, with the idioms that the device passes share.

mod symbols;

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;
use thrust_ir::{
    BinaryOp, Body, Builder, CompareOp, GlobalId, Inst, Local, LocalId, Op, Program, RegionId, Type, TypeId, Types,
    UnaryOp, UnitId, Value,
};

use crate::Externals;

/// A [`Builder`] that holds an existing body, whose values keep their names.
pub struct Editor<'a> {
    builder: Builder,
    pub program: &'a mut Program,
    /// Where new functions and globals belong.
    pub unit: UnitId,
    externals: Externals,
    strings: FxHashMap<String, GlobalId>,
}

/// What becomes of an instruction in [`Editor::rewrite`].
pub enum Fate {
    Keep,
    Remove,
    Replace(Value),
}

/// A loop over a range, between [`Editor::count`] and [`Editor::end_count`].
pub struct Counting {
    pub label: Value,
    pub index: Value,
    counter: LocalId,
}

impl Deref for Editor<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl DerefMut for Editor<'_> {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

impl<'a> Editor<'a> {
    pub fn new(program: &'a mut Program, unit: UnitId, body: Body) -> Editor<'a> {
        let mut builder = Builder::default();
        *builder.body_mut() = body;
        Editor { builder, program, unit, externals: Externals::default(), strings: FxHashMap::default() }
    }

    /// Gives the body, with `root` as its outermost region.
    pub fn take(&mut self, root: RegionId) -> Body {
        let mut body = std::mem::take(self.body_mut());
        body.regions.swap(Body::ROOT, root);
        body
    }

    pub fn types(&self) -> &Types {
        &self.program.types
    }

    pub fn inst(&self, value: Value) -> &Inst {
        &self.body().insts[value]
    }

    pub fn op_mut(&mut self, value: Value) -> &mut Op {
        &mut self.body_mut().insts[value].op
    }

    /// Appends an instruction that exists already.
    pub fn append(&mut self, value: Value) {
        let op = std::mem::replace(self.op_mut(value), Op::Unreachable);
        self.place_label(value, op);
    }

    /// Shows `change` each instruction before those nested in it. What it appends comes before the instruction, which
    /// it may append itself and then remove.
    pub fn rewrite(&mut self, region: RegionId, change: &mut impl FnMut(&mut Self, Value) -> Fate) {
        self.rewrite_with(region, change, &mut FxHashMap::default());
    }

    fn rewrite_with(
        &mut self,
        region: RegionId,
        change: &mut impl FnMut(&mut Self, Value) -> Fate,
        replaced: &mut FxHashMap<Value, Value>,
    ) {
        self.open();
        for value in std::mem::take(&mut self.body_mut().regions[region].insts) {
            self.op_mut(value).for_each_operand_mut(|operand| *operand = *replaced.get(operand).unwrap_or(operand));
            self.span = self.inst(value).span;
            let fate = change(self, value);
            self.inst(value).op.regions().for_each(|nested| self.rewrite_with(nested, change, replaced));
            match fate {
                Fate::Keep => self.append(value),
                Fate::Remove => {}
                Fate::Replace(other) => _ = replaced.insert(value, other),
            }
        }
        let result = self.body().regions[region].result.map(|result| *replaced.get(&result).unwrap_or(&result));
        let rewritten = self.close_with(result);
        self.body_mut().regions.swap(region, rewritten);
    }

    /// Puts new locals before the old ones, whose numbers rise by that many.
    pub fn lead_with(&mut self, leading: &[TypeId]) {
        let body = self.body_mut();
        body.locals.raw.splice(0..0, leading.iter().map(|&ty| Local::temporary(ty)));
        for inst in &mut body.insts {
            if let Op::Local(local) = &mut inst.op {
                *local += leading.len();
            }
        }
    }

    pub fn size_type(&self) -> TypeId {
        self.types().size_type(false)
    }

    pub fn size_of(&self, ty: TypeId) -> u64 {
        self.types().layout(ty).size
    }

    pub fn target(&self, address: Value) -> TypeId {
        self.pointee(self.types(), address)
    }

    pub fn pointer_to(&mut self, ty: TypeId) -> TypeId {
        self.program.types.pointer(ty)
    }

    pub fn vector_of(&mut self, lane: TypeId, count: u32) -> TypeId {
        self.program.types.intern(Type::Vector { lane, count })
    }

    /// An integer or `bool`, wrapped to its type. A vector has it in every lane.
    pub fn number(&mut self, number: i128, ty: TypeId) -> Value {
        let lane = self.types().lane(ty);
        let bits = self.types().int(lane).map_or(number as u128, |int| int.truncate(number as u128));
        let scalar = self.constant(bits, lane);
        if lane == ty { scalar } else { self.push(Op::Splat(scalar), ty) }
    }

    pub fn size(&mut self, number: u64) -> Value {
        self.number(number.into(), self.size_type())
    }

    pub fn with_number(&mut self, op: BinaryOp, left: Value, number: impl Into<i128>) -> Value {
        let right = self.number(number.into(), self.ty(left));
        self.binary(op, left, right)
    }

    pub fn test(&mut self, op: CompareOp, left: Value, number: impl Into<i128>) -> Value {
        let right = self.number(number.into(), self.ty(left));
        self.compare(op, left, right)
    }

    pub fn not(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        self.push(Op::Unary(UnaryOp::Not, value), ty)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        let ty = self.ty(if_true);
        self.push(Op::Select { condition, if_true, if_false }, ty)
    }

    pub fn variable(&mut self, ty: TypeId) -> LocalId {
        self.add_local(Local::temporary(ty))
    }

    pub fn variable_with(&mut self, value: Value) -> LocalId {
        let local = self.variable(self.ty(value));
        self.set(local, value);
        local
    }

    pub fn address(&mut self, local: LocalId) -> Value {
        self.builder.local_address(&mut self.program.types, local)
    }

    pub fn read(&mut self, address: Value) -> Value {
        self.builder.load(&self.program.types, address)
    }

    pub fn get(&mut self, local: LocalId) -> Value {
        let address = self.address(local);
        self.read(address)
    }

    pub fn set(&mut self, local: LocalId, value: Value) {
        let address = self.address(local);
        self.store(address, value);
    }

    /// Copies a value of any type between two addresses.
    pub fn assign(&mut self, to: Value, from: Value) {
        if self.types().is_aggregate(self.target(to)) {
            return self.copy(to, from);
        }
        let value = self.read(from);
        self.store(to, value);
    }

    pub fn field_of(&mut self, base: Value, index: u32) -> Value {
        self.builder.field(&mut self.program.types, base, index)
    }

    /// The index may be any unsigned integer.
    pub fn element_of(&mut self, base: Value, index: Value) -> Value {
        let size_type = self.size_type();
        let index = self.convert(index, size_type);
        self.builder.element(&mut self.program.types, base, index)
    }

    /// The address of a `ty` that lies so many bytes after `base`.
    pub fn bytes_after(&mut self, base: Value, bytes: Value, ty: TypeId) -> Value {
        let (byte_pointer, pointer) = (self.pointer_to(TypeId::U8), self.pointer_to(ty));
        let base = self.reinterpret(base, byte_pointer);
        let address = self.push(Op::Offset { base, index: bytes }, byte_pointer);
        self.reinterpret(address, pointer)
    }

    /// Closes the open region, and runs it if the condition holds.
    pub fn close_if(&mut self, condition: Value) {
        let then = self.close();
        self.when(condition, then);
    }

    pub fn break_if(&mut self, condition: Value, label: Value) {
        self.open();
        self.effect(Op::Break(label));
        self.close_if(condition);
    }

    /// Closes the open region as the block that `label` names.
    pub fn close_block(&mut self, label: Value) {
        let region = self.close();
        self.place_label(label, Op::Block(region));
    }

    /// Closes the open region as the body of a loop without a step.
    pub fn close_loop(&mut self, label: Value) {
        let (body, step) = (self.close(), self.empty_region());
        self.place_label(label, Op::Loop { body, step });
    }

    /// Opens the body of a loop over `first..end`.
    pub fn count(&mut self, first: Value, end: Value) -> Counting {
        let (counter, label) = (self.variable_with(first), self.label());
        self.open();
        let index = self.get(counter);
        let is_done = self.compare(CompareOp::GreaterOrEqual, index, end);
        self.break_if(is_done, label);
        Counting { label, index, counter }
    }

    pub fn count_to(&mut self, end: u32) -> Counting {
        let (first, end) = (self.number(0, TypeId::U32), self.number(end.into(), TypeId::U32));
        self.count(first, end)
    }

    pub fn end_count(&mut self, counting: Counting) {
        let body = self.close();
        self.open();
        let index = self.get(counting.counter);
        let next = self.with_number(BinaryOp::Add, index, 1);
        self.set(counting.counter, next);
        let step = self.close();
        self.place_label(counting.label, Op::Loop { body, step });
    }
}
