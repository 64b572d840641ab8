//! Locals, loads and stores for all lanes, and the loop over lanes for whatever has no vector form.

use thrust_ir::{Access, BinaryOp, CompareOp, Local, LocalId, Op, Type, TypeId, Value};

use super::{Parts, Shape, Widener};
use crate::addresses::local_of;

impl Widener<'_, '_> {
    /// The variable at an address, with its shape.
    pub(super) fn variable_at(&self, address: Value) -> Option<(LocalId, Shape)> {
        let Op::Local(local) = self.old[address].op else { return None };
        self.facts.variables[local]
            .map(|shape| (local, shape))
            .filter(|_| !self.editor.types().is_aggregate(self.old.locals[local].ty))
    }

    fn is_interleaved(&self, address: Value) -> bool {
        local_of(self.old, address).is_some_and(|local| self.facts.interleaved.contains(local.index()))
    }

    /// Does an instruction that names a private local, or gives `None`.
    pub(super) fn private_access(&mut self, value: Value) -> Option<Option<Parts<Value>>> {
        Some(match self.old[value].op {
            Op::Local(_) if self.variable_at(value).is_some() => None,
            Op::Local(local) if !self.context.holds(local) => Some(Parts::first(self.storage_address(local))),
            Op::Field { base, index } if self.is_interleaved(base) => {
                Some(Parts::first(self.editor.field_of(self.first(base), index)))
            }
            Op::Element { base, index } if self.is_interleaved(base) => {
                Some(Parts::first(self.editor.element_of(self.first(base), self.first(index))))
            }
            Op::Load { address, .. } if self.is_interleaved(address) => {
                Some(Parts::lanes(self.editor.read(self.first(address))))
            }
            Op::Store { address, value: stored, .. } if self.is_interleaved(address) => {
                let (address, lanes) = (self.first(address), self.lanes(stored));
                let lanes = self.where_active(value, lanes, |this, _| this.editor.read(address));
                self.editor.store(address, lanes);
                None
            }
            Op::Load { address, .. } => {
                let Parts { first, guard, lanes } = self.variable_parts(self.variable_at(address)?);
                let [first, guard, lanes] = [first, guard, lanes].map(|part| part.map(|part| self.editor.get(part)));
                Some(Parts { first, guard, lanes })
            }
            Op::Store { address, value: stored, .. } => {
                let parts = self.variable_parts(self.variable_at(address)?);
                self.store_variable(value, parts, stored);
                None
            }
            _ => return None,
        })
    }

    fn variable_parts(&mut self, (local, shape): (LocalId, Shape)) -> Parts<LocalId> {
        if let Some(&parts) = self.variables.get(&local) {
            return parts;
        }
        let wide = self.wide(self.old.locals[local].ty);
        let parts = Parts {
            first: shape.stride().map(|_| local),
            guard: matches!(shape, Shape::Likely(_)).then(|| self.editor.variable(TypeId::BOOL)),
            lanes: (!matches!(shape, Shape::Linear(_))).then(|| self.editor.variable(wide)),
        };
        *self.variables.entry(local).or_insert(parts)
    }

    fn store_variable(&mut self, store: Value, parts: Parts<LocalId>, stored: Value) {
        if let Some(first) = parts.first {
            self.editor.set(first, self.first(stored));
        }
        if let Some(guard) = parts.guard {
            let holds = self.values[&stored].guard.unwrap_or_else(|| self.editor.number(1, TypeId::BOOL));
            self.editor.set(guard, holds);
        }
        if let Some(variable) = parts.lanes {
            let mut lanes = self.lanes(stored);
            if self.facts.blended.contains(&store) {
                lanes = self.where_active(store, lanes, |this, _| this.editor.get(variable));
            }
            self.editor.set(variable, lanes);
        }
    }

    fn storage_address(&mut self, local: LocalId) -> Value {
        let (Local { ty, align, .. }, is_interleaved) =
            (self.old.locals[local].clone(), self.facts.interleaved.contains(local.index()));
        if !self.storage.contains_key(&local) {
            let ty = if is_interleaved {
                self.interleave(ty)
            } else {
                self.editor.program.types.array(ty, self.context.lanes)
            };
            self.storage.insert(local, self.editor.add_local(Local { align, ..Local::temporary(ty) }));
        }
        let (address, pointer) = (self.editor.address(self.storage[&local]), self.editor.pointer_to(ty));
        if is_interleaved { address } else { self.editor.reinterpret(address, pointer) }
    }

    /// The same type with a vector for each scalar.
    fn interleave(&mut self, ty: TypeId) -> TypeId {
        if let Some(&known) = self.interleaved_types.get(&ty) {
            return known;
        }
        let wide = if let Type::Array { element, count } = self.editor.types()[ty] {
            let element = self.interleave(element);
            self.editor.program.types.array(element, count)
        } else if let Some(structure) = self.editor.types().structure(ty).cloned() {
            let fields: Vec<TypeId> = structure.fields.iter().map(|field| self.interleave(field.ty)).collect();
            self.editor.add_struct(&format!("{}.lanes", structure.name), &fields)
        } else if self.editor.types().lane(ty) == ty {
            self.wide(ty)
        } else {
            ty
        };
        *self.interleaved_types.entry(ty).or_insert(wide)
    }

    /// A load or a store in memory, where something differs between the lanes.
    pub(super) fn access(&mut self, value: Value) -> Option<Value> {
        let (address, stored) = match self.old[value].op {
            Op::Load { address, access: Access::PLAIN } => (address, None),
            Op::Store { address, value, access: Access::PLAIN } => (address, Some(value)),
            _ => return self.lane_by_lane(value),
        };
        let (ty, stride) = (self.editor.target(address), self.facts.shapes[address].stride());
        let size = self.editor.size_of(ty);
        let is_broadcast = stride == Some(0) && stored.is_none();
        if stride != Some(size as i64) && !is_broadcast {
            return self.scattered(value, address, stored);
        }
        // A processor without masked accesses can still take the fast way whenever all lanes are active.
        let (mut mask, mut guard) = (self.mask(value), self.values[&address].guard);
        if let Some(active) =
            mask.take_if(|_| !is_broadcast && self.processor.masks_from.is_none_or(|least| size < least))
        {
            let are_all_active = self.editor.push(Op::All(active), TypeId::BOOL);
            guard = self.both(guard, Some(are_all_active));
        }
        let fast = |this: &mut Self| {
            if !is_broadcast {
                return this.masked(["load", "store"], this.first(address), ty, stored, mask);
            }
            let scalar = this.editor.read(this.first(address));
            Some(this.splat(scalar))
        };
        let Some(guard) = guard else { return fast(self) };
        let condition = self.expect(guard);
        self.editor.open();
        let result = fast(self);
        let then = self.editor.close_with(result);
        self.editor.open();
        let slow =
            if self.processor.has_scatter { self.scattered(value, address, stored) } else { self.lane_by_lane(value) };
        let otherwise = self.editor.close_with(slow);
        let ty = result.map_or(TypeId::VOID, |result| self.editor.ty(result));
        let either = self.editor.push(Op::If { condition, then, otherwise }, ty);
        result.and(Some(either))
    }

    fn expect(&mut self, condition: Value) -> Value {
        let usual = self.editor.number(1, TypeId::BOOL);
        self.editor.call("llvm.expect.i1", &[condition, usual], TypeId::BOOL)
    }

    fn scattered(&mut self, value: Value, address: Value, stored: Option<Value>) -> Option<Value> {
        let ty = self.editor.target(address);
        let has_instruction =
            if stored.is_some() { self.processor.has_scatter } else { self.processor.masks_from.is_some() };
        let is_native = has_instruction && self.editor.size_of(ty) >= 4;
        if self.facts.shapes[address] == Shape::UNIFORM || !is_native && self.facts.masked.contains(&value) {
            return self.lane_by_lane(value);
        }
        let (addresses, pointers) = (self.lanes(address), self.editor.vector_of(TypeId::PTR, self.context.lanes));
        let (addresses, mask) = (self.editor.reinterpret(addresses, pointers), self.mask(value));
        self.masked(["gather", "scatter"], addresses, ty, stored, mask)
    }

    /// Calls the first of two of LLVM's masked intrinsics to load, or the second to store. They assume no alignment.
    fn masked(
        &mut self,
        names: [&str; 2],
        address: Value,
        ty: TypeId,
        stored: Option<Value>,
        mask: Option<Value>,
    ) -> Option<Value> {
        let (wide, in_memory) = (self.wide(ty), self.wide(if ty == TypeId::BOOL { TypeId::U8 } else { ty }));
        let mask = mask.unwrap_or_else(|| self.editor.number(1, self.mask_type));
        let suffixes = [in_memory, self.editor.ty(address)].map(|ty| self.editor.suffix(ty)).join(".");
        let name = format!("llvm.masked.{}.{suffixes}", names[usize::from(stored.is_some())]);
        let Some(stored) = stored else {
            let idle = self.editor.number(0, in_memory);
            let loaded = self.editor.call(&name, &[address, mask, idle], in_memory);
            return Some(self.editor.convert(loaded, wide));
        };
        let lanes = self.lanes(stored);
        let lanes = self.editor.convert(lanes, in_memory);
        self.editor.call(&name, &[lanes, address, mask], TypeId::VOID);
        None
    }

    /// The active lanes as the bits of a `u32`.
    fn active_bits(&mut self, at: Value) -> Value {
        if !self.facts.masked.contains(&at) {
            return self.editor.number((1 << self.context.lanes) - 1, TypeId::U32);
        }
        let wide = self.wide(TypeId::U32);
        let bits = self.constants(wide, |lane| 1 << lane);
        let bits = self.where_active(at, bits, |this, wide| this.editor.number(0, wide));
        self.editor.call(&format!("llvm.vector.reduce.or.{}", self.editor.suffix(wide)), &[bits], TypeId::U32)
    }

    /// Runs the instruction for each active lane in turn.
    pub(super) fn lane_by_lane(&mut self, value: Value) -> Option<Value> {
        let inst = &self.old[value];
        let mut spilled = Vec::new();
        inst.op.for_each_operand(|operand| {
            let lanes = (self.facts.shapes[operand] != Shape::UNIFORM).then(|| self.lanes(operand));
            spilled.push(lanes.map(|lanes| self.editor.variable_with(lanes)));
        });
        let results = (inst.ty != TypeId::VOID).then(|| {
            let wide = self.wide(inst.ty);
            let zeros = self.editor.number(0, wide);
            self.editor.variable_with(zeros)
        });
        let bits = self.active_bits(value);
        let (remaining, label) = (self.editor.variable_with(bits), self.editor.label());
        self.editor.open();
        let (bits, is_never_zero) = (self.editor.get(remaining), self.editor.number(1, TypeId::BOOL));
        let lane = self.editor.call("llvm.cttz.i32", &[bits, is_never_zero], TypeId::U32);
        let (mut op, mut spilled) = (inst.op.clone(), spilled.into_iter());
        op.for_each_operand_mut(|operand| {
            let Some(lanes) = spilled.next().flatten() else { return *operand = self.first(*operand) };
            let place = self.lane_address(lanes, lane);
            let scalar = self.editor.read(place);
            *operand = self.editor.reinterpret(scalar, self.old[*operand].ty);
        });
        let result = self.editor.push(op, inst.ty);
        if let Some(results) = results {
            let (place, result) = (self.lane_address(results, lane), self.as_lane(result));
            self.editor.store(place, result);
        }
        let below = self.editor.with_number(BinaryOp::Subtract, bits, 1);
        let rest = self.editor.binary(BinaryOp::And, bits, below);
        self.editor.set(remaining, rest);
        let is_done = self.editor.test(CompareOp::Equal, rest, 0);
        self.editor.break_if(is_done, label);
        self.editor.close_loop(label);
        results.map(|results| self.editor.get(results))
    }

    fn lane_address(&mut self, vector: LocalId, lane: Value) -> Value {
        let base = self.editor.address(vector);
        self.editor.element_of(base, lane)
    }
}
