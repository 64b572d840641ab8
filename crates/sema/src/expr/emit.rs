//! From settled nodes to IR.

use thrust_ir::{Access, Call, Callee, Local, Op, TypeId, Value};

use super::{Kind, Node, NodeId};
use crate::analyzer::Analyzer;
use crate::types::{Ty, TyKind};

/// From this many parts on, a constant aggregate is copied from storage rather than built in place.
const MIN_STORED_PARTS: usize = 8;

impl<'a> Analyzer<'a> {
    /// The node's value. That of an aggregate is its address, which may be that of the place it was read from.
    pub fn emit(&mut self, node: NodeId) -> Value {
        let Node { kind, ty, span, is_place, access, .. } = self.nodes[node];
        if self.types.is_aggregate(ty) {
            return self.emit_address(node);
        }
        let id = self.ir(ty);
        let op = match kind {
            Kind::Bits(bits) => Op::Const(bits),
            Kind::Element(whole, index) if !is_place && self.types.is_vector(self.ty(whole)) => {
                Op::Lane { vector: self.emit(whole), index: self.emit(index) }
            }
            Kind::Variable(_)
            | Kind::Global(_)
            | Kind::Deref(_)
            | Kind::Field(..)
            | Kind::Element(..)
            | Kind::Offset(..) => Op::Load { address: self.emit_address(node), access: self.usable_access(access, ty) },
            Kind::Function(function) => Op::Function(function),
            Kind::Text(bytes) => {
                let global = self.string_global(bytes, span);
                self.builder.span = span;
                Op::Reinterpret(self.global_address(global))
            }
            Kind::Unary(op, operand) => Op::Unary(op, self.emit(operand)),
            Kind::Binary { op, left, right, flip } => {
                let (left, right) = self.emit_pair(left, right, flip);
                self.builder.span = span;
                let result = self.builder.binary(op, left, right);
                return self.builder.reinterpret(result, id);
            }
            Kind::Compare { op, left, right, flip } => {
                let (left, right) = self.emit_pair(left, right, flip);
                Op::Compare(op, left, right)
            }
            Kind::Convert(operand) => {
                let operand = self.emit(operand);
                return self.builder.convert(operand, id);
            }
            Kind::Reinterpret(operand) => {
                let operand = self.emit(operand);
                return self.builder.reinterpret(operand, id);
            }
            Kind::AddressOf { place, .. } => {
                let address = self.emit_address(place);
                return self.builder.reinterpret(address, id);
            }
            Kind::Storage(value) => Op::Reinterpret(self.emit_copy(value)),
            Kind::Splat(lane) => Op::Splat(self.emit(lane)),
            Kind::Lanes { all: true, mask } => Op::All(self.emit(mask)),
            Kind::Lanes { all: false, mask } => Op::Any(self.emit(mask)),
            Kind::Aggregate(lanes) => Op::Vector(lanes.iter().map(|&lane| self.emit(lane)).collect()),
            Kind::Logical { is_and, left, right } => self.emit_logical(is_and, left, right),
            Kind::Assign(place, value) => {
                let (address, value) = (self.emit_address(place), self.emit(value));
                self.builder.span = span;
                return self.write(place, address, value);
            }
            Kind::Update { place, value, gives_old } => return self.emit_update(place, value, gives_old),
            Kind::Current => return self.frame.body.current.expect("`Current` stands inside an `Update`"),
            Kind::Call(..) => return self.emit_call(node, None),
            Kind::Operation(emit, operands) => {
                let operands = self.emit_in_order(operands);
                self.builder.span = span;
                return emit(self, &operands, id);
            }
            Kind::Arithmetic(..) | Kind::Prefix(..) | Kind::List(..) => unreachable!("only settled nodes are emitted"),
        };
        self.builder.span = span;
        self.builder.push(op, id)
    }

    /// Evaluates a node for its effects.
    pub fn emit_effects(&mut self, node: NodeId) {
        if self.nodes[node].has_effects {
            self.emit(node);
        }
    }

    fn emit_pair(&mut self, left: NodeId, right: NodeId, flip: bool) -> (Value, Value) {
        let (first, second) = (self.emit(left), self.emit(right));
        if !flip {
            return (first, second);
        }
        let working = self.working_type(self.ty(left), flip);
        (self.builder.convert(first, working), self.builder.convert(second, working))
    }

    fn emit_logical(&mut self, is_and: bool, left: NodeId, right: NodeId) -> Op {
        let condition = self.emit(left);
        self.builder.open();
        let second = self.emit(right);
        let undecided = self.builder.close_with(Some(second));
        self.builder.open();
        let first = self.builder.constant((!is_and).into(), TypeId::BOOL);
        let decided = self.builder.close_with(Some(first));
        let (then, otherwise) = if is_and { (undecided, decided) } else { (decided, undecided) };
        Op::If { condition, then, otherwise }
    }

    /// Only what one instruction can move is atomic.
    fn usable_access(&mut self, access: Access, ty: Ty) -> Access {
        let is_atomic = access.ordering.is_some() && !self.types.is_vector(ty) && self.layout(ty).size <= 8;
        Access { ordering: access.ordering.filter(|_| is_atomic), ..access }
    }

    /// Writes a value, as [`Self::emit`] gives it, to the address of that place.
    pub fn write(&mut self, place: NodeId, address: Value, value: Value) -> Value {
        let Node { ty, access, .. } = self.nodes[place];
        let op = match self.types.is_aggregate(ty) {
            true => Op::Copy { to: address, from: value, volatile: access.volatile },
            false => Op::Store { address, value, access: self.usable_access(access, ty) },
        };
        self.builder.push(op, TypeId::VOID)
    }

    fn emit_update(&mut self, place: NodeId, value: NodeId, gives_old: bool) -> Value {
        let (Node { ty, access, .. }, address) = (self.nodes[place], self.emit_address(place));
        let (access, id) = (self.usable_access(access, ty), self.ir(ty));
        let old = self.builder.push(Op::Load { address, access }, id);
        let outer = self.frame.body.current.replace(old);
        let new = self.emit(value);
        self.frame.body.current = outer;
        self.write(place, address, new);
        if gives_old { old } else { new }
    }

    pub fn global_address(&mut self, global: thrust_ir::GlobalId) -> Value {
        let storage = &self.program.globals[global];
        let pointer = self.program.types.pointer_in(storage.ty, storage.space);
        self.builder.push(Op::Global(global), pointer)
    }

    /// The address of a place, or of a temporary that holds any other value.
    pub fn emit_address(&mut self, node: NodeId) -> Value {
        let Node { kind, ty, span, .. } = self.nodes[node];
        match kind {
            Kind::Variable(id) => {
                let variable = &self.variables[id];
                self.builder.span = span;
                let address = self.builder.local_address(&mut self.program.types, variable.local);
                if variable.is_on_heap { self.builder.load(&self.program.types, address) } else { address }
            }
            Kind::Global(global) => {
                self.builder.span = span;
                self.global_address(global)
            }
            Kind::Deref(pointer) => self.emit(pointer),
            Kind::Field(whole, position) => {
                let base = self.emit_address(whole);
                self.builder.span = span;
                self.builder.field(&mut self.program.types, base, position)
            }
            Kind::Element(whole, index) => {
                let (base, index) = (self.emit_address(whole), self.emit(index));
                self.builder.span = span;
                self.builder.element(&mut self.program.types, base, index)
            }
            Kind::Offset(base, index) => {
                let (base, index) = (self.emit(base), self.emit(index));
                self.builder.span = span;
                self.builder.push(Op::Offset { base, index }, self.builder.ty(base))
            }
            Kind::Reinterpret(inner) if self.types.is_aggregate(ty) => {
                let (address, id) = (self.emit_address(inner), self.ir(ty));
                let pointer = self.program.types.pointer_in(id, self.program.types.space(self.builder.ty(address)));
                self.builder.reinterpret(address, pointer)
            }
            Kind::Operation(emit, operands) if self.types.is_aggregate(ty) => {
                let (operands, id) = (self.emit_in_order(operands), self.ir(ty));
                self.builder.span = span;
                emit(self, &operands, id)
            }
            _ => self.emit_copy(node),
        }
    }

    /// The address of a new temporary that holds the value.
    pub fn emit_copy(&mut self, node: NodeId) -> Value {
        let id = self.ir(self.ty(node));
        let local = self.builder.add_local(Local::temporary(id));
        self.builder.span = self.nodes[node].span;
        let address = self.builder.local_address(&mut self.program.types, local);
        self.emit_into(node, address);
        address
    }

    /// Builds the value in storage that the node cannot reach.
    pub fn emit_into(&mut self, node: NodeId, to: Value) {
        let Node { kind, ty, span, access, .. } = self.nodes[node];
        match kind {
            _ if !self.types.is_aggregate(ty) => {
                let value = self.emit(node);
                self.builder.store(to, value);
            }
            Kind::Call(..) => drop(self.emit_call(node, Some(to))),
            Kind::Aggregate(parts) if parts.len() >= MIN_STORED_PARTS && self.is_plain_data(node) => {
                let (constant, id) = (self.evaluate(node).expect("plain data is constant"), self.ir(ty));
                let global = self.add_literal(id, constant, false, span);
                let from = self.global_address(global);
                self.builder.copy(to, from);
            }
            Kind::Aggregate(parts) => {
                let (is_struct, index_type) =
                    (matches!(self.types.kind(ty), TyKind::Struct { .. }), self.ir(Ty::USIZE));
                for (position, &part) in parts.iter().enumerate() {
                    let address = if is_struct {
                        self.builder.field(&mut self.program.types, to, position as u32)
                    } else {
                        let index = self.builder.constant(position as u128, index_type);
                        self.builder.element(&mut self.program.types, to, index)
                    };
                    self.emit_into(part, address);
                }
            }
            _ => {
                let from = self.emit_address(node);
                self.builder.effect(Op::Copy { to, from, volatile: access.volatile });
            }
        }
    }

    fn is_plain_data(&self, node: NodeId) -> bool {
        match self.nodes[node].kind {
            Kind::Aggregate(parts) => parts.iter().all(|&part| self.is_plain_data(part)),
            kind => matches!(kind, Kind::Bits(_) | Kind::Text(_)),
        }
    }

    /// An aggregate that a later operand could change is copied first.
    fn emit_in_order(&mut self, nodes: &[NodeId]) -> Vec<Value> {
        let last_effect = nodes.iter().rposition(|&node| self.nodes[node].has_effects).unwrap_or(0);
        let emit = |(position, &node): (usize, &NodeId)| match position < last_effect
            && self.types.is_aggregate(self.ty(node))
        {
            true => self.emit_copy(node),
            false => self.emit(node),
        };
        nodes.iter().enumerate().map(emit).collect()
    }

    fn emit_call(&mut self, node: NodeId, destination: Option<Value>) -> Value {
        let Node { kind: Kind::Call(callee, values), ty, span, .. } = self.nodes[node] else {
            unreachable!("this is a call")
        };
        let TyKind::Function(signature) = self.types.kind(self.ty(callee)) else {
            unreachable!("only functions are called")
        };
        let callee = match self.nodes[callee].kind {
            Kind::Function(function) => Callee::Function(function),
            _ => Callee::Pointer(self.emit(callee)),
        };
        let arguments = self.emit_in_order(values);
        let extra = &values[signature.parameters.len() + usize::from(signature.counted)..];
        let variadic_types = extra.iter().map(|&value| self.ir(self.ty(value))).collect();
        let result = if destination.is_some() { TypeId::VOID } else { self.ir(ty) };
        self.builder.span = span;
        self.builder.push(Op::Call(Box::new(Call { callee, arguments, variadic_types, destination })), result)
    }
}
