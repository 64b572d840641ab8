//! Which variable each pointer points into, and how each variable is used.

use rustc_hash::FxHashMap;
use thrust_diagnostics::Span;
use thrust_ir::{Access, Body, Inst, Op, TypeId, Types, Value};

use super::Root;
use crate::vulkan::{Lowered, refuse};

/// That of the widest scalar. Offsets count from the start of a variable, so each is aligned to this.
pub(super) const FULL_ALIGN: u32 = 16;

pub(super) fn align_of(offset: u32) -> u32 {
    1 << (offset | FULL_ALIGN).trailing_zeros()
}

pub(super) fn field_offset(types: &Types, pointer: TypeId, index: u32) -> u32 {
    let structure = types.pointee(pointer).and_then(|ty| types.structure(ty)).expect("the base is a struct");
    structure.fields[index as usize].offset as u32
}

pub(super) fn stride(types: &Types, pointer: TypeId) -> u32 {
    types.pointee(pointer).map_or(0, |ty| types.layout(ty).size as u32)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Target {
    /// Null, or nothing yet.
    Nowhere,
    Inside(Root),
    Several,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Pointer {
    target: Target,
    align: u32,
    /// Whether only the declared fields and elements lead here.
    is_direct: bool,
}

impl Pointer {
    const NULL: Pointer = Pointer { target: Target::Nowhere, align: FULL_ALIGN, is_direct: false };

    fn join(self, other: Pointer) -> Pointer {
        let target = match (self.target, other.target) {
            (Target::Nowhere, target) | (target, Target::Nowhere) => target,
            (first, second) if first == second => first,
            _ => Target::Several,
        };
        Pointer { target, align: self.align.min(other.align), is_direct: false }
    }

    fn moved(self, bytes: u32) -> Pointer {
        Pointer { align: self.align.min(align_of(bytes)), ..self }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Usage {
    /// Those that are read or written, each once. A pointer counts as `u32`.
    pub types: Vec<TypeId>,
    pub is_written: bool,
    pub is_atomic: bool,
    /// Whether some access is not aligned to its size, or is atomic on something other than a 32-bit integer.
    pub needs_words: bool,
    /// Whether some access may stray from the declared fields and elements.
    pub is_roamed: bool,
    pub first: Option<Span>,
}

#[derive(Default)]
pub(super) struct Targets {
    pointers: FxHashMap<Value, Pointer>,
    /// All pointers that are stored in a variable.
    contents: FxHashMap<Root, Pointer>,
    usages: FxHashMap<Root, Usage>,
}

impl Targets {
    pub fn of(types: &Types, body: &Body) -> Lowered<Targets> {
        let mut targets = Targets::default();
        loop {
            let before = targets.contents.clone();
            body.walk(Body::ROOT, &mut |value, inst| targets.follow(types, body, value, inst));
            if targets.contents == before {
                break;
            }
        }
        let mut verdict = Ok(());
        body.walk(Body::ROOT, &mut |_, inst| {
            if verdict.is_ok() {
                verdict = targets.note_access(types, body, inst);
            }
        });
        verdict.map(|()| targets)
    }

    /// For a pointer that is read or written through.
    pub fn root(&self, pointer: Value) -> Root {
        let Target::Inside(root) = self.pointers[&pointer].target else { unreachable!("the access was refused") };
        root
    }

    pub fn align(&self, pointer: Value) -> u32 {
        self.pointers[&pointer].align
    }

    pub fn usage(&self, root: Root) -> Usage {
        self.usages.get(&root).cloned().unwrap_or_default()
    }

    fn follow(&mut self, types: &Types, body: &Body, value: Value, inst: &Inst) {
        let get = |value| self.pointers.get(&value).copied().unwrap_or(Pointer::NULL);
        let start = |root| Pointer { target: Target::Inside(root), align: FULL_ALIGN, is_direct: true };
        let step = |index| stride(types, inst.ty).wrapping_mul(body.constant(index).unwrap_or(1) as u32);
        let pointer = match inst.op {
            Op::Store { address, value, .. } if self.pointers.contains_key(&value) => {
                if let (Target::Inside(root), stored) = (get(address).target, get(value)) {
                    let contents = self.contents.entry(root).or_insert(Pointer::NULL);
                    *contents = contents.join(stored);
                }
                return;
            }
            _ if types.pointee(inst.ty).is_none() => return,
            Op::Local(local) => start(Root::Local(local)),
            Op::Global(global) => start(Root::Resource(global)),
            Op::Const(bits) => Pointer::NULL.moved(bits.get() as u32),
            Op::Field { base, index } => get(base).moved(field_offset(types, body[base].ty, index)),
            Op::Element { base, index } => get(base).moved(step(index)),
            Op::Offset { base, index } => {
                Pointer { is_direct: get(base).is_direct && is_outermost(body, base), ..get(base).moved(step(index)) }
            }
            Op::Reinterpret(base) => Pointer { is_direct: false, ..get(base) },
            Op::Select { if_true, if_false, .. } => get(if_true).join(get(if_false)),
            Op::Load { address, .. } => match get(address).target {
                Target::Inside(root) => self.contents.get(&root).copied().unwrap_or(Pointer::NULL),
                _ => Pointer::NULL,
            },
            _ => Pointer::NULL,
        };
        self.pointers.insert(value, pointer);
    }

    fn note_access(&mut self, types: &Types, body: &Body, inst: &Inst) -> Lowered<()> {
        let is_pointer = |ty| types.pointee(ty).is_some();
        let (address, is_written, is_atomic) = match inst.op {
            Op::Load { address, access: Access { ordering, .. } } => (address, false, ordering.is_some()),
            Op::Store { address, access: Access { ordering, .. }, .. } => (address, true, ordering.is_some()),
            Op::Atomic { address, .. } | Op::CompareExchange { address, .. } => (address, true, true),
            Op::Reinterpret(number) if is_pointer(inst.ty) && !is_pointer(body[number].ty) => {
                let help = "keep the pointer, and move it by an index";
                return refuse(inst.span, "make a pointer of a number", "SPIR-V has no addresses", help);
            }
            _ => return Ok(()),
        };
        let pointer = self.pointers[&address];
        let Target::Inside(root) = pointer.target else {
            let label = match pointer.target {
                Target::Several => "this pointer may point into more than one variable or buffer",
                _ => "this pointer points into no variable or buffer",
            };
            let help = "choose between the accesses with `if`, or between indices into one array";
            return refuse(inst.span, "use a pointer whose variable or buffer is not known", label, help);
        };
        let ty = types.pointee(body[address].ty).expect("an address is a pointer");
        if is_atomic && (types.layout(ty).size > 4 || is_pointer(ty)) {
            let label = format!("this is atomic on `{}`", types.name(ty));
            return refuse(inst.span, "use atomics wider than 32 bits", label, "use `u32` or `s32`");
        }
        let ty = if is_pointer(ty) { TypeId::U32 } else { ty };
        let usage = self.usages.entry(root).or_default();
        usage.types.extend((!usage.types.contains(&ty)).then_some(ty));
        usage.is_written |= is_written;
        usage.is_atomic |= is_atomic;
        usage.needs_words |=
            u64::from(pointer.align) < types.layout(ty).size || (is_atomic && !matches!(ty, TypeId::U32 | TypeId::S32));
        usage.is_roamed |= !pointer.is_direct;
        usage.first.get_or_insert(inst.span);
        Ok(())
    }
}

/// Whether an address is that of an element of a variable's outermost array.
fn is_outermost(body: &Body, mut address: Value) -> bool {
    while let Op::Offset { base, .. } = body[address].op {
        address = base;
    }
    matches!(body[address].op, Op::Element { base, .. } if matches!(body[base].op, Op::Global(_)))
}
