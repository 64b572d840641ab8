//! Logical addressing. Each pointer becomes a variable that is known here and an offset, and each variable gets a type
//! through which all its accesses can go.

mod access;
mod address;
mod layout;
mod reuse;
mod targets;

use rustc_hash::FxHashMap;
use thrust_ir::{Access, Body, CompareOp, GlobalId, LocalId, Op, TypeId, Types, Value};

use self::access::Memory;
use self::address::Address;
use self::layout::Form;
use self::targets::Targets;
use super::words::{from_words, unsigned};
use super::{Abilities, Lowered, Resources, Storage};
use crate::known::plain_locals;
use crate::{Emitter, Rewriter, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Root {
    Local(LocalId),
    Resource(GlobalId),
}

pub(super) fn lower(types: &mut Types, body: &Body, resources: &mut Resources, abilities: Abilities) -> Lowered<Body> {
    let body = &reuse::separate(types, body);
    let targets = Targets::of(types, body)?;
    let plain = plain_locals(types, body);
    let mut rewriter = Rewriter::new(types, body);
    let (out, mut memories) = (&mut rewriter.out, FxHashMap::default());
    for (id, local) in body.locals.iter_enumerated() {
        if !plain[id] || out.types.pointee(local.ty).is_some() {
            let usage = targets.usage(Root::Local(id));
            let (form, ty) = layout::choose(out.types, local.ty, None, &usage, abilities)?;
            out.local_mut(id).ty = ty;
            memories.insert(Root::Local(id), Memory { start: out.local_address(id), form, is_contended: false });
        }
    }
    for (id, resource) in resources.iter_mut_enumerated() {
        let usage = targets.usage(Root::Resource(id));
        let (form, ty) = layout::choose(out.types, resource.ty, Some(&resource.storage), &usage, abilities)?;
        if let (Storage::Constant(value), Form::Cells(cell)) = (&mut resource.storage, form) {
            *value = layout::as_cells(out.types, value, resource.ty, cell);
        }
        (resource.ty, resource.is_written) = (ty, usage.is_written);
        let is_contended = usage.is_written && !matches!(resource.storage, Storage::Constant(_));
        let pointer = out.types.pointer(ty);
        memories.insert(Root::Resource(id), Memory { start: out.push(Op::Global(id), pointer), form, is_contended });
    }
    let mut lowering = Lowering { targets, memories, addresses: FxHashMap::default() };
    rewriter.copy_region(Body::ROOT, &mut |rewriter, value| lowering.step(rewriter, value));
    Ok(rewriter.out.finish())
}

struct Lowering {
    targets: Targets,
    /// A plain variable that holds a number has none, and stays as it is.
    memories: FxHashMap<Root, Memory>,
    addresses: FxHashMap<Value, Address>,
}

impl Lowering {
    fn memory(&self, pointer: Value) -> Memory {
        self.memories[&self.targets.root(pointer)]
    }

    fn step(&mut self, rewriter: &mut Rewriter<'_>, value: Value) -> Step {
        let inst = &rewriter.old[value];
        if matches!(inst.op, Op::Local(local) if !self.memories.contains_key(&Root::Local(local))) {
            return Step::Keep;
        } else if rewriter.out.types.pointee(inst.ty).is_some() {
            let address = self.address(rewriter, value);
            self.addresses.insert(value, address);
            return Step::Done;
        }
        let mut first = None;
        inst.op.for_each_operand(|operand| first = first.or(Some(operand)));
        let Some((pointer, address)) = first.and_then(|first| Some((first, self.addresses.get(&first)?))) else {
            return Step::Keep;
        };
        Step::Replace(match inst.op {
            Op::Load { access, .. } => self.memory(pointer).load(&mut rewriter.out, address, inst.ty, access),
            Op::Store { value, access, .. } => {
                match self.addresses.get(&value) {
                    Some(stored) => {
                        let words = stored.words(&mut rewriter.out);
                        for (place, word) in address.word_places().iter().zip(words) {
                            self.memory(pointer).store(&mut rewriter.out, place, word, access);
                        }
                    }
                    None => {
                        let value = rewriter.get(value);
                        self.memory(pointer).store(&mut rewriter.out, address, value, access);
                    }
                }
                return Step::Done;
            }
            Op::Atomic { op, value, ordering, .. } => {
                let value = rewriter.get(value);
                self.memory(pointer).atomic(&mut rewriter.out, address, op, value, ordering)
            }
            Op::CompareExchange { expected, desired, success, failure, .. } => {
                let (expected, desired) = (rewriter.get(expected), rewriter.get(desired));
                self.memory(pointer).compare_exchange(
                    &mut rewriter.out,
                    address,
                    expected,
                    desired,
                    success.max(failure),
                )
            }
            Op::Compare(op, _, right) => compare(&mut rewriter.out, op, address, &self.addresses[&right]),
            Op::Reinterpret(_) => {
                let out = &mut rewriter.out;
                let words = address.words(out);
                let number = from_words(out, &words, unsigned(out.types.layout(inst.ty).size as u32 * 8));
                out.reinterpret(number, inst.ty)
            }
            ref op => unreachable!("{op:?} on a pointer has been written out"),
        })
    }

    fn address(&self, rewriter: &mut Rewriter<'_>, value: Value) -> Address {
        let old = rewriter.old;
        let align = self.targets.align(value);
        match old[value].op {
            Op::Local(local) => Address::start(&mut rewriter.out, 2 * local.raw() + 1),
            Op::Global(global) => Address::start(&mut rewriter.out, 2 * global.raw() + 2),
            Op::Function(function) => Address::start(&mut rewriter.out, !function.raw()),
            Op::Const(bits) => Address::start(&mut rewriter.out, (bits.get() >> 32) as u32).plus(bits.get() as u32),
            Op::Reinterpret(base) => self.addresses[&base].clone(),
            Op::Field { base, index } => {
                self.addresses[&base].plus(targets::field_offset(rewriter.out.types, old[base].ty, index))
            }
            Op::Element { base, index } | Op::Offset { base, index } => {
                let (index, stride) = (rewriter.get(index), targets::stride(rewriter.out.types, old[value].ty));
                self.addresses[&base].indexed(&mut rewriter.out, index, stride)
            }
            Op::Select { condition, if_true, if_false } => {
                let (condition, out) = (rewriter.get(condition), &mut rewriter.out);
                let [if_true, if_false] = [if_true, if_false].map(|arm| self.addresses[&arm].words(out));
                let words = [0, 1].map(|index| out.select(condition, if_true[index], if_false[index]));
                Address::from_words(out, words, align)
            }
            Op::Load { address, .. } => {
                let (places, out) = (self.addresses[&address].word_places(), &mut rewriter.out);
                let words = places.map(|place| self.memory(address).load(out, &place, TypeId::U32, Access::PLAIN));
                Address::from_words(out, words, align)
            }
            ref op => unreachable!("{op:?} gives no pointer whose target is known"),
        }
    }
}

fn compare(out: &mut Emitter<'_>, op: CompareOp, left: &Address, right: &Address) -> Value {
    let ([left_offset, left_tag], [right_offset, right_tag]) = (left.words(out), right.words(out));
    let (within, between) = (out.compare(op, left_offset, right_offset), out.compare(op, left_tag, right_tag));
    let is_same_variable = out.equal(left_tag, right_tag);
    out.select(is_same_variable, within, between)
}
