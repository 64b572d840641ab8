//! Who owns each tensor. A function owns its arguments, and its caller owns the result.

use thrust_ir::{Call, Callee, LocalId, Op, TypeId, Value};

use super::{EXIT_ON_FAULT, Host};
use crate::extent::Poly;
use crate::graph::{NodeId, Operation};

impl Host<'_, '_> {
    pub(super) fn is_tensor(&self, ty: TypeId) -> bool {
        self.code.out.types.as_tensor(ty).is_some()
    }

    pub(super) fn holds(&mut self, ty: TypeId) -> bool {
        self.shared.holders.holds(self.code.out.types, ty)
    }

    /// Has the runtime do something to each tensor in a struct or an array.
    fn for_each_tensor(&mut self, action: &str, holder: Value) {
        let offsets = self.shared.holders.offsets(self.code.out.types, self.code.out.pointee(holder));
        let (table, count) = (self.symbols.words(&mut self.code.out, &offsets), self.out().size(offsets.len() as u64));
        self.runtime(&format!("tensor_{action}_all"), &[holder, table, count], TypeId::VOID);
    }

    /// Frees the tensors at an address.
    pub(super) fn clear(&mut self, address: Value) {
        self.stretch.loaded.clear();
        if self.code.out.types.is_aggregate(self.code.out.pointee(address)) {
            return self.for_each_tensor("release", address);
        }
        let tensor = self.take_from(address);
        self.runtime("tensor_release", &[tensor], TypeId::VOID);
    }

    pub(super) fn take_from(&mut self, address: Value) -> Value {
        let tensor = self.out().load(address);
        self.out().store_zero(address);
        tensor
    }

    pub(super) fn share_from(&mut self, address: Value) -> Value {
        let tensor = self.out().load(address);
        self.runtime("tensor_retain", &[tensor], TypeId::VOID);
        tensor
    }

    pub(super) fn let_go(&mut self, locals: Option<Vec<LocalId>>) {
        for local in locals.unwrap_or_default() {
            let address = self.out().local_address(local);
            self.clear(address);
        }
    }

    /// A variable that now owns the tensor.
    pub(super) fn keep(&mut self, tensor: Value) -> Value {
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.slots.push(self.code.out.temporary(TypeId::PTR));
            self.slots[self.slots.len() - 1]
        });
        let tensor = self.out().reinterpret(tensor, TypeId::PTR);
        self.out().store(slot, tensor);
        slot
    }

    pub(super) fn free(&mut self, slots: Vec<Value>) {
        for slot in slots {
            let tensor = self.take_from(slot);
            self.runtime("tensor_release", &[tensor], TypeId::VOID);
            self.free_slots.push(slot);
        }
    }

    /// A node for a tensor that this function has come to own. Without a shape, it may be null.
    pub(super) fn adopt(&mut self, tensor: Value, ty: TypeId, shape: Option<&[Poly]>) -> NodeId {
        let (slot, element) = (self.keep(tensor), self.tensor_type(ty).element);
        let node = self.stretch.graph.add(Operation::Buffer(slot), &[], element, shape.unwrap_or_default());
        self.stretch.unopened.extend(shape.is_none().then_some(node));
        node
    }

    pub(super) fn define(&mut self, value: Value, node: NodeId) {
        self.stretch.graph.nodes[node].holds += self.uses.get(&value).copied().unwrap_or(0);
        self.stretch.nodes.insert(value, node);
    }

    pub(super) fn end_uses(&mut self, user: Value) {
        let stretch = &mut self.stretch;
        self.code.old[user].op.for_each_operand(|operand| {
            stretch.nodes.get(&operand).into_iter().for_each(|&node| stretch.graph.drop_hold(node));
        });
        stretch.pinned.drain(..).for_each(|node| stretch.graph.drop_hold(node));
        let unused = stretch.graph.collect();
        self.free(unused);
    }

    /// The tensor for one use of an old value, which the receiver owns.
    fn give(&mut self, value: Value) -> Value {
        let Some(&node) = self.stretch.nodes.get(&value) else { return self.code.get(value) };
        let slot = self.force(node);
        let is_last = self.stretch.graph[node].holds == 1 && self.stretch.graph[node].users.is_empty();
        let tensor = if is_last { self.take_from(slot) } else { self.share_from(slot) };
        self.code.out.reinterpret(tensor, self.code.old[value].ty)
    }

    pub(super) fn load(&mut self, value: Value, address: Value) {
        let moves = self.lifetimes.moves.contains(&(value, 0));
        let earlier = self.stretch.loaded.get(&address).copied().filter(|&node| self.stretch.graph[node].is_live());
        let node = earlier.unwrap_or_else(|| {
            let tensor = if moves { self.take_from(address) } else { self.share_from(address) };
            self.adopt(tensor, self.code.old[value].ty, None)
        });
        if earlier.is_some() && moves {
            self.clear(address);
        }
        self.stretch.loaded.insert(address, node);
        self.define(value, node);
    }

    pub(super) fn store(&mut self, store: Value, address: Value, value: Value) {
        // The old tensor goes first, so that the new one can be made in its buffer.
        self.clear(address);
        if !self.lifetimes.dead_stores.contains(&store) {
            let tensor = self.give(value);
            self.out().store(address, tensor);
        }
    }

    /// A copy of a struct or an array that owns its tensors, and has to be handed on at once.
    pub(super) fn owned_copy(&mut self, read: (Value, usize), from: Value) -> Value {
        let copy = self.code.out.temporary(self.code.out.pointee(from));
        self.out().copy(copy, from);
        self.for_each_tensor(if self.lifetimes.moves.contains(&read) { "forget" } else { "retain" }, from);
        copy
    }

    pub(super) fn call(&mut self, value: Value, old_call: &Call) {
        let (old, types) = (self.code.old, &self.code.out.types);
        let (callee_type, can_fault) = match old_call.callee {
            Callee::Function(id) if self.shared.is_library && self.symbols.functions[id].symbol == EXIT_ON_FAULT => {
                self.runtime("raise", &[], TypeId::VOID);
                return self.code.out.effect(Op::Break(self.exit));
            }
            Callee::Function(id) => (Some(self.symbols.functions[id].ty), self.shared.faulting.contains(&id)),
            Callee::Pointer(pointer) => (types.pointee(old[pointer].ty), true),
        };
        let parameters = callee_type.and_then(|ty| types.signature(ty)).expect("it is a function").parameters.clone();
        // Computing can fault, so it is all done before anything is handed over.
        for argument in &old_call.arguments {
            self.stretch.nodes.get(argument).copied().into_iter().for_each(|node| _ = self.force(node));
        }
        let mut call = old_call.clone();
        for (position, argument) in call.arguments.iter_mut().enumerate() {
            *argument = match parameters.get(position) {
                Some(&ty) if self.is_tensor(ty) => self.give(*argument),
                Some(&ty) if self.holds(ty) => self.owned_copy((value, position), self.code.get(*argument)),
                _ => self.code.get(*argument),
            };
        }
        if let Callee::Pointer(pointer) = &mut call.callee {
            *pointer = self.code.get(*pointer);
        }
        call.destination = call.destination.map(|to| self.code.get(to));
        if let Some(to) = call.destination.filter(|&to| self.holds(self.code.out.pointee(to))) {
            self.clear(to);
        }
        if self.shared.holders.touches(self.code.out.types, old, &old[value]) {
            self.stretch.loaded.clear();
        }
        let result = self.out().push(Op::Call(Box::new(call)), old[value].ty);
        self.code.set(value, result);
        if self.is_tensor(old[value].ty) {
            let node = self.adopt(result, old[value].ty, None);
            self.define(value, node);
        }
        if can_fault {
            self.leave_if_faulted();
        }
    }

    pub(super) fn leave_with(&mut self, at: Value, result: Option<Value>) {
        if let Some((to, result)) = self.result.zip(result) {
            let ty = self.code.out.pointee(to);
            let value = match ty {
                _ if self.is_tensor(ty) => self.give(result),
                _ if self.holds(ty) => self.owned_copy((at, 0), self.code.get(result)),
                _ => self.code.get(result),
            };
            if self.code.out.types.is_aggregate(ty) { self.out().copy(to, value) } else { self.out().store(to, value) }
        }
        self.code.out.effect(Op::Break(self.exit));
    }
}
