//! Splitting local structs and small arrays into a local for each part, one level at a time.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use thrust_ir::{Body, Local, LocalId, Op, Type, TypeId, Types, Value};

use crate::{Emitter, Rewriter, Step, rewrite};

/// A longer array stays whole.
const MAX_ELEMENTS: u32 = 64;

/// `None` if no local after the parameters can be split.
pub(crate) fn split_locals(types: &mut Types, body: &Body, parameters: usize) -> Option<Body> {
    let splits = splittable(types, body, parameters);
    splits.iter().any(|&split| split).then(|| {
        let mut splitter = Splitter { splits, parts: FxHashMap::default() };
        rewrite(types, body, |rewriter, value| splitter.step(rewriter, value))
    })
}

fn part_types(types: &Types, ty: TypeId) -> Vec<TypeId> {
    match types[ty] {
        Type::Array { element, count } if count <= MAX_ELEMENTS => vec![element; count as usize],
        _ => types.structure(ty).into_iter().flat_map(|structure| &structure.fields).map(|field| field.ty).collect(),
    }
}

/// The local under an address, looking through casts to an untyped pointer.
fn whole_local(body: &Body, address: Value) -> Option<LocalId> {
    match body[address].op {
        Op::Local(local) => Some(local),
        Op::Reinterpret(typed) if body[address].ty == TypeId::PTR => whole_local(body, typed),
        _ => None,
    }
}

fn zeroed_local(types: &Types, body: &Body, op: &Op) -> Option<LocalId> {
    let Op::FillBytes { to, byte, size } = *op else { return None };
    let local = whole_local(body, to)?;
    (body.constant(byte)? == 0 && body.constant(size)? == types.layout(body.locals[local].ty).size.into())
        .then_some(local)
}

fn splittable(types: &Types, body: &Body, parameters: usize) -> IndexVec<LocalId, bool> {
    let mut splits = index_vec![false; body.locals.len()];
    for (id, local) in body.locals.iter_enumerated().skip(parameters) {
        splits[id] = !part_types(types, local.ty).is_empty();
    }
    // A pointer that escapes from a part may walk to its neighbours, unless an array inside a struct bounds it.
    let escaping = |mut address: Value| loop {
        if let Some(local) = whole_local(body, address) {
            return Some(local);
        }
        match body[address].op {
            Op::Field { .. } if matches!(types[types.pointee(body[address].ty)?], Type::Array { .. }) => return None,
            Op::Field { base, .. } | Op::Element { base, .. } => address = base,
            _ => return None,
        }
    };
    let mut keep_whole = |local: Option<LocalId>| local.into_iter().for_each(|local| splits[local] = false);
    body.walk(Body::ROOT, &mut |value, inst| match inst.op {
        Op::Field { .. } | Op::Load { .. } | Op::Copy { volatile: false, .. } => {}
        Op::Store { value, .. } => keep_whole(escaping(value)),
        Op::Element { base, index } => keep_whole(whole_local(body, base).filter(|&local| {
            !matches!((&types[body.locals[local].ty], body.constant(index)),
                (&Type::Array { count, .. }, Some(index)) if index < count.into())
        })),
        Op::Reinterpret(_) if whole_local(body, value).is_some() => {}
        ref op if zeroed_local(types, body, op).is_some() => {}
        ref op => {
            op.for_each_operand(|operand| keep_whole(escaping(operand)));
            op.regions().for_each(|region| keep_whole(body.regions[region].result.and_then(escaping)));
        }
    });
    splits
}

struct Splitter {
    splits: IndexVec<LocalId, bool>,
    parts: FxHashMap<(LocalId, usize), Value>,
}

impl Splitter {
    fn split_under(&self, body: &Body, address: Value) -> Option<LocalId> {
        whole_local(body, address).filter(|&local| self.splits[local])
    }

    fn local_part(&mut self, out: &mut Emitter<'_>, local: LocalId, index: usize) -> Value {
        *self.parts.entry((local, index)).or_insert_with(|| {
            let ty = part_types(out.types, out.body().locals[local].ty)[index];
            let part = out.add_local(Local::temporary(ty));
            out.local_address(part)
        })
    }

    /// The address of a part of what an old address points at.
    fn part(&mut self, rewriter: &mut Rewriter<'_>, address: Value, index: usize) -> Value {
        if let Some(local) = self.split_under(rewriter.old, address) {
            return self.local_part(&mut rewriter.out, local, index);
        }
        let (base, out) = (rewriter.get(address), &mut rewriter.out);
        if out.types.structure(out.pointee(base)).is_some() {
            out.field(base, index as u32)
        } else {
            let index = out.size(index as u64);
            out.element(base, index)
        }
    }

    fn step(&mut self, rewriter: &mut Rewriter<'_>, value: Value) -> Step {
        let old = rewriter.old;
        let count = |types: &Types, local: LocalId| part_types(types, old.locals[local].ty).len();
        match old[value].op {
            Op::Field { base, index } => Step::Replace(self.part(rewriter, base, index as usize)),
            Op::Element { base, index } if self.split_under(old, base).is_some() => {
                Step::Replace(self.part(rewriter, base, old.constant(index).expect("the index is constant") as usize))
            }
            Op::Copy { to, from, .. } => {
                let Some(local) = self.split_under(old, to).or(self.split_under(old, from)) else { return Step::Keep };
                for index in 0..count(rewriter.out.types, local) {
                    let (to, from) = (self.part(rewriter, to, index), self.part(rewriter, from, index));
                    rewriter.out.copy(to, from);
                }
                Step::Done
            }
            Op::FillBytes { to, .. } => {
                let Some(local) = self.split_under(old, to) else { return Step::Keep };
                for index in 0..count(rewriter.out.types, local) {
                    let part = self.local_part(&mut rewriter.out, local, index);
                    rewriter.out.store_zero(part);
                }
                Step::Done
            }
            _ => Step::Keep,
        }
    }
}
