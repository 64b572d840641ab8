//! Where the values of a type hold tensors.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use thrust_ir::{Body, Inst, Op, Type, TypeId, Types, Value};

#[derive(Default)]
pub struct Holders {
    offsets: FxHashMap<TypeId, Rc<[u64]>>,
    reaches: FxHashMap<TypeId, bool>,
}

impl Holders {
    /// In bytes.
    pub fn offsets(&mut self, types: &Types, ty: TypeId) -> Rc<[u64]> {
        if let Some(offsets) = self.offsets.get(&ty) {
            return offsets.clone();
        }
        let mut offsets = Vec::from_iter(types.as_tensor(ty).map(|_| 0));
        if let Type::Array { element, count } = types[ty] {
            let (inner, stride) = (self.offsets(types, element), types.layout(element).size);
            offsets.extend(inner.iter().flat_map(|offset| (0..count.into()).map(move |at: u64| at * stride + offset)));
        }
        for field in types.structure(ty).into_iter().flat_map(|structure| &structure.fields) {
            offsets.extend(self.offsets(types, field.ty).iter().map(|offset| field.offset + offset));
        }
        self.offsets.entry(ty).or_insert(offsets.into()).clone()
    }

    pub fn holds(&mut self, types: &Types, ty: TypeId) -> bool {
        types.has_tensors() && !self.offsets(types, ty).is_empty()
    }

    pub fn points_at_holder(&mut self, types: &Types, address: TypeId) -> bool {
        types.pointee(address).is_some_and(|ty| self.holds(types, ty))
    }

    /// Whether pointers in a value lead to tensors.
    pub fn leads_to_holder(&mut self, types: &Types, ty: TypeId) -> bool {
        if let Some(&reaches) = self.reaches.get(&ty) {
            return reaches;
        }
        let (mut pending, mut seen, mut reaches) = (vec![ty], FxHashSet::default(), false);
        while let Some(ty) = pending.pop().filter(|_| !reaches) {
            if seen.insert(ty) {
                reaches = self.points_at_holder(types, ty);
                pending.extend(types.pointee(ty));
                pending.extend(if let Type::Array { element, .. } = types[ty] { Some(element) } else { None });
                pending.extend(types.structure(ty).into_iter().flat_map(|it| &it.fields).map(|field| field.ty));
            }
        }
        *self.reaches.entry(ty).or_insert(reaches)
    }

    /// The holder that an instruction fills with zeros.
    pub fn zeroed(&mut self, types: &Types, body: &Body, op: &Op) -> Option<Value> {
        let Op::FillBytes { mut to, .. } = *op else { return None };
        while let Op::Reinterpret(typed) = body[to].op {
            to = typed;
        }
        self.points_at_holder(types, body[to].ty).then_some(to)
    }

    /// Whether an instruction reads, writes or makes a tensor, or calls something that may.
    pub fn touches(&mut self, types: &Types, body: &Body, inst: &Inst) -> bool {
        let mut touches = types.as_tensor(inst.ty).is_some() || self.zeroed(types, body, &inst.op).is_some();
        let follows_pointers = matches!(inst.op, Op::Copy { .. } | Op::Call(_) | Op::Return(_));
        inst.op.for_each_operand(|operand| {
            let ty = body[operand].ty;
            touches |= types.as_tensor(ty).is_some() || (follows_pointers && self.leads_to_holder(types, ty));
        });
        touches
    }
}
