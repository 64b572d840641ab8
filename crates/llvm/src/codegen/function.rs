//! One function: its frame, and what each instruction becomes.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use thrust_diagnostics::{Diagnostic, Span};
use thrust_ir::{
    Body, Definition, Function, FunctionId, IndexVec, Inst, Item, Local, LocalId, Op, Signature, TypeId, Value,
};

use super::Generator;
use super::control::Exits;
use super::debug::Scopes;
use super::memory::Place;
use crate::Result;
use crate::abi::Plan;
use crate::ffi::{Block, Builder, Ty, Val};

pub(super) struct Frame<'a, 'g> {
    pub shared: &'g mut Generator<'a>,
    pub source: &'a Function,
    pub signature: &'a Signature,
    pub body: &'g Body,
    pub function: Val,
    pub plan: Rc<Plan>,
    pub builder: Builder,
    /// Stands before a marker in the first block, so that all stack slots come before the code.
    slots: Builder,
    pub locals: IndexVec<LocalId, Place>,
    values: IndexVec<Value, Val>,
    /// For each address, the alignment that it is known to have, or 0 where only its type tells.
    pub aligns: IndexVec<Value, u8>,
    pub exits: FxHashMap<Value, Exits>,
    /// Whether control can reach the builder's position.
    pub is_open: bool,
    scopes: Option<Scopes>,
}

pub(super) fn define(shared: &mut Generator, id: FunctionId) -> Result<()> {
    let (context, program) = (shared.context, shared.program);
    let (source, signature, function) =
        (&program.functions[id], program.signature(id), shared.symbols[&Item::Function(id)]);
    let only_parameters;
    let body = if let Some(body) = source.body() {
        body
    } else {
        let locals = signature.parameters.iter().map(|&ty| Local::temporary(ty)).collect();
        only_parameters = Body { locals, ..Body::default() };
        &only_parameters
    };
    let mut frame = Frame {
        plan: shared.plan(source.ty),
        scopes: shared.debug.as_mut().map(|debug| debug.enter(source, signature, body, function)),
        builder: context.builder(),
        slots: context.builder(),
        locals: IndexVec::with_capacity(body.locals.len()),
        values: vec![Val::NONE; body.insts.len()].into(),
        aligns: vec![0; body.insts.len()].into(),
        exits: FxHashMap::default(),
        is_open: true,
        shared,
        source,
        signature,
        body,
        function,
    };
    frame.fill()
}

impl Drop for Frame<'_, '_> {
    fn drop(&mut self) {
        self.builder.dispose();
        self.slots.dispose();
    }
}

impl Frame<'_, '_> {
    fn fill(&mut self) -> Result<()> {
        let entry = self.new_block();
        self.enter(entry);
        let end_of_slots = self.builder.alloca(self.shared.context.int(8), 1);
        self.slots.move_before(end_of_slots);
        if self.shared.options.trapping_math {
            self.builder.let_floats_trap();
        }
        self.receive_parameters();
        for local in &self.body.locals.raw[self.locals.len()..] {
            let place = self.slot_for(local.ty, local.align.into());
            self.locals.push(place);
        }
        if let (Some(debug), Some(scopes)) = (&mut self.shared.debug, &self.scopes) {
            let places = self.locals.iter().map(|place| place.address);
            debug.declare_locals(scopes, self.body, self.signature.parameters.len(), places, entry);
        }
        self.locate(self.source.span);
        match &self.source.definition {
            Definition::Code(_) => drop(self.region(Body::ROOT)?),
            Definition::Assembly(assembly) => self.assembly_body(assembly)?,
            Definition::Intrinsic(name) => self.intrinsic_body(name)?,
            Definition::Import => unreachable!("an import is not defined"),
        }
        if self.is_open {
            if self.signature.result == TypeId::VOID {
                self.builder.ret(None)
            } else {
                self.builder.unreachable()
            };
        }
        end_of_slots.erase();
        Ok(())
    }

    pub fn new_block(&self) -> Block {
        self.shared.context.block()
    }

    pub fn enter(&mut self, block: Block) {
        self.function.append(block);
        self.builder.move_to_end(block);
        self.is_open = true;
    }

    pub fn slot(&self, ty: Ty, align: u64) -> Place {
        Place { address: self.slots.pointer_cast(self.slots.alloca(ty, align), self.shared.map.pointer()), align }
    }

    pub fn slot_for(&self, ty: TypeId, least_align: u64) -> Place {
        self.slot(self.shared.map.memory(ty), self.shared.program.types.layout(ty).align.max(least_align))
    }

    /// Gives the next instructions this position, if there is debug information.
    pub fn locate(&mut self, span: Span) {
        if let (Some(debug), Some(scopes)) = (&mut self.shared.debug, &self.scopes)
            && let Some(location) = debug.location(scopes, span)
        {
            self.builder.set_location(location);
        }
    }

    pub fn value(&self, value: Value) -> Val {
        self.values[value]
    }

    pub fn ty(&self, value: Value) -> TypeId {
        self.body[value].ty
    }

    /// Calls one of today's intrinsics.
    pub fn intrinsic(&self, name: &str, overloads: &[Ty], arguments: &[Val]) -> Val {
        let callee = self.shared.module.intrinsic(name, overloads);
        self.builder.call(callee.stored_type(), callee, arguments)
    }

    pub fn instruction(&mut self, value: Value) -> Result<()> {
        let inst @ &Inst { ref op, ty, span } = &self.body[value];
        self.locate(span);
        self.values[value] = match *op {
            Op::Const(bits) => self.shared.scalar(bits.get(), ty, self.shared.map.value(ty)),
            Op::Function(id) => self.shared.address(Item::Function(id))?,
            Op::Local(_) | Op::Global(_) | Op::Field { .. } | Op::Element { .. } | Op::Offset { .. } => {
                self.address(value)?
            }
            Op::Load { address, access } => self.load(self.place(address), ty, access),
            Op::Store { address, value, access } => {
                self.store(self.place(address), self.value(value), self.ty(value), access)
            }
            Op::Copy { to, from, volatile } => self.copy(self.place(to), self.place(from), self.pointee(to), volatile),
            Op::CopyBytes { to, from, size, may_overlap } => self.copy_bytes(to, from, size, may_overlap),
            Op::FillBytes { to, byte, size } => {
                self.builder.fill_bytes(self.value(to), self.value(byte), self.value(size))
            }
            Op::Atomic { op, address, value, ordering } => self.atomic(op, address, value, ordering),
            Op::CompareExchange { address, expected, desired, success, failure } => {
                self.compare_exchange(address, [expected, desired], success, failure)
            }
            Op::Unary(op, operand) => self.unary(op, operand),
            Op::Binary(op, left, right) => self.binary(op, left, right),
            Op::Compare(op, left, right) => self.compare(op, left, right),
            Op::Convert(operand) => self.convert(operand, ty),
            Op::Reinterpret(operand) => {
                self.inherit_align(value, operand);
                self.reinterpret(operand, ty)
            }
            Op::Select { condition, if_true, if_false } => {
                self.builder.select(self.value(condition), self.value(if_true), self.value(if_false))
            }
            Op::Splat(lane) => self.splat(self.value(lane), ty),
            Op::Vector(ref lanes) => self.vector(lanes, ty),
            Op::Lane { vector, index } => self.builder.lane(self.value(vector), self.value(index)),
            Op::All(mask) => self.intrinsic("llvm.vector.reduce.and", &[self.value(mask).ty()], &[self.value(mask)]),
            Op::Any(mask) => self.intrinsic("llvm.vector.reduce.or", &[self.value(mask).ty()], &[self.value(mask)]),
            Op::Call(ref call) => self.call(call, span)?,
            Op::VaStart(list) => self.list_intrinsic("llvm.va_start", &[list]),
            Op::VaCopy { to, from } => self.list_intrinsic("llvm.va_copy", &[to, from]),
            Op::VaEnd(list) => self.list_intrinsic("llvm.va_end", &[list]),
            Op::VaArg(list) => self.next_argument(self.value(list), ty),
            Op::Gpu(op) => self.gpu(op).ok_or_else(|| unlowered("a kernel's operation", inst))?,
            Op::Tensor(_) => return Err(unlowered("a tensor operation", inst)),
            Op::If { condition, then, otherwise } => self.choice(condition, [then, otherwise], ty)?,
            Op::Loop { body, step } => return self.repeat(value, body, step),
            Op::Block(body) => return self.block(value, body),
            Op::Break(_) | Op::Continue(_) | Op::Return(_) | Op::Unreachable => self.leave(op),
        };
        Ok(())
    }
}

fn unlowered(what: &str, inst: &Inst) -> Box<Diagnostic> {
    Diagnostic::error(format!("{what} cannot be compiled for this target")).at(inst.span, "").into()
}
