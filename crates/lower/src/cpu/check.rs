//! The kernel checker's half in the compiler: an item reports its accesses and barriers to the runtime, and tests its
//! indices and arithmetic. After a fault it leaves the kernel.

use rustc_hash::FxHashMap;
use thrust_diagnostics::{SourceMap, Span};
use thrust_ir::{BinaryOp, CompareOp, Constant, GlobalId, GpuOp, LocalId, Op, RegionId, Type, TypeId, Value};

use super::Context;
use super::usage::{Locals, Usage};
use crate::addresses::local_of;
use crate::editor::{Editor, Fate};

/// As the runtime numbers them.
#[derive(Clone, Copy)]
enum AccessKind {
    Read,
    Write,
    Atomic,
}

/// Stands for a size that only the launch knows.
const BUFFER_BYTES: u64 = u64::MAX;
/// The owner of a constant.
const EVERY_ITEM: u32 = u32::MAX;

/// The runtime's description of the variable or buffer that a pointer was made from, and that thing's address.
type Origin<T> = [T; 2];

/// Gives the new region of the item.
pub fn run(editor: &mut Editor, context: &Context, sources: &SourceMap, item: RegionId, exit: Value) -> RegionId {
    let usage = Locals::of(editor.body(), [item]).usage;
    let origin_type = editor.add_struct("Origin", &[TypeId::PTR, TypeId::U64, TypeId::U64]);
    let mut checker = Checker {
        context,
        sources,
        exit,
        usage,
        origin_type,
        origins: FxHashMap::default(),
        shadows: FxHashMap::default(),
        descriptions: FxHashMap::default(),
        loops_around: FxHashMap::default(),
        rounds: FxHashMap::default(),
    };
    checker.find_barriers(editor, item, &mut Vec::new());
    editor.rewrite(item, &mut |editor, value| checker.instrument(editor, value));
    editor.open();
    editor.splice(item);
    let arguments = [editor.number(0, TypeId::PTR), editor.get(context.batch), editor.number(0, TypeId::U64)];
    editor.call("thrust_rt_check_barrier", &arguments, TypeId::BOOL);
    editor.close()
}

struct Checker<'a> {
    context: &'a Context,
    sources: &'a SourceMap,
    exit: Value,
    usage: thrust_ir::IndexVec<LocalId, Usage>,
    origin_type: TypeId,
    origins: FxHashMap<Value, Origin<Value>>,
    /// Beside each pointer variable.
    shadows: FxHashMap<LocalId, Origin<LocalId>>,
    descriptions: FxHashMap<(String, u64, u64), GlobalId>,
    /// For each barrier.
    loops_around: FxHashMap<Value, Vec<Value>>,
    /// For each loop around a barrier, the count of its rounds.
    rounds: FxHashMap<Value, LocalId>,
}

impl Checker<'_> {
    fn find_barriers(&mut self, editor: &mut Editor, region: RegionId, loops: &mut Vec<Value>) {
        for value in editor.body().regions[region].insts.clone() {
            let op = editor.inst(value).op.clone();
            if matches!(op, Op::Gpu(GpuOp::Barrier | GpuOp::Collective(..))) {
                self.loops_around.insert(value, loops.clone());
                for &around in loops.iter() {
                    self.rounds.entry(around).or_insert_with(|| editor.variable(TypeId::U64));
                }
            }
            let depth = loops.len();
            loops.extend(matches!(op, Op::Loop { .. }).then_some(value));
            op.regions().for_each(|nested| self.find_barriers(editor, nested, loops));
            loops.truncate(depth);
        }
    }

    fn instrument(&mut self, editor: &mut Editor, value: Value) -> Fate {
        match editor.inst(value).op {
            Op::Load { address, access } | Op::Store { address, access, .. } => {
                let kind = match editor.inst(value).op {
                    _ if access.ordering.is_some() => AccessKind::Atomic,
                    Op::Load { .. } => AccessKind::Read,
                    _ => AccessKind::Write,
                };
                self.access(editor, address, None, kind);
                self.shadow_store(editor, value);
            }
            Op::Atomic { address, .. } | Op::CompareExchange { address, .. } => {
                self.access(editor, address, None, AccessKind::Atomic)
            }
            Op::CopyBytes { to, from, size, .. } => {
                self.access(editor, from, Some(size), AccessKind::Read);
                self.access(editor, to, Some(size), AccessKind::Write);
            }
            Op::FillBytes { to, size, .. } => self.access(editor, to, Some(size), AccessKind::Write),
            Op::Lane { vector, index } => self.index(editor, editor.ty(vector), index, "the vector"),
            Op::Binary(op, left, right) => self.arithmetic(editor, op, left, right),
            Op::Gpu(GpuOp::Barrier | GpuOp::Collective(..)) => self.barrier(editor, value),
            Op::Loop { step, .. } => self.count_rounds(editor, value, step),
            Op::Unreachable => {
                let (always, zero) = (editor.number(1, TypeId::BOOL), editor.number(0, TypeId::S64));
                self.fail_if(editor, always, "`unreachable` was reached", zero);
            }
            _ => {}
        }
        if editor.types().pointee(editor.ty(value)).is_none() {
            return Fate::Keep;
        }
        editor.append(value);
        let origin = self.origin_of(editor, value);
        self.origins.extend(origin.map(|origin| (value, origin)));
        Fate::Remove
    }

    /// The first arguments of every report.
    fn site(&self, editor: &mut Editor) -> [Value; 2] {
        [editor.string(&self.sources.describe(editor.span)), editor.get(self.context.batch)]
    }

    fn report(&self, editor: &mut Editor, function: &str, facts: &[Value]) {
        let arguments = [&self.site(editor), facts].concat();
        let is_fine = editor.call(function, &arguments, TypeId::BOOL);
        let has_failed = editor.not(is_fine);
        editor.break_if(has_failed, self.exit);
    }

    /// Ends the open region with a report, and runs it if the condition holds.
    fn close_failure(&self, editor: &mut Editor, condition: Value, function: &str, facts: &[Value]) {
        let arguments = [&self.site(editor), facts].concat();
        editor.call(function, &arguments, TypeId::VOID);
        editor.effect(Op::Break(self.exit));
        editor.close_if(condition);
    }

    fn fail_if(&self, editor: &mut Editor, condition: Value, description: &str, operand: Value) {
        editor.open();
        let facts = [editor.string(description), editor.convert(operand, TypeId::S64)];
        self.close_failure(editor, condition, "thrust_rt_check_fail_operation", &facts);
    }

    fn local_name(&self, editor: &Editor, local: LocalId) -> String {
        let name = editor.body().locals[local].name.filter(|&name| name != Span::NONE);
        name.map_or("a local value".into(), |name| format!("`{}`", self.sources.text(name)))
    }

    fn name_of(&self, editor: &Editor, address: Value) -> String {
        match editor.inst(address).op {
            Op::Local(local) => self.local_name(editor, local),
            Op::Global(global) => match editor.program.globals[global].name.as_str() {
                "" => "a constant".into(),
                name => format!("`{name}`"),
            },
            Op::Field { base, index } => match editor.types().structure(editor.target(base)) {
                Some(structure) => format!("field `{}`", structure.fields[index as usize].name),
                None => "the array".into(),
            },
            Op::Element { base, .. } => format!("a row of {}", self.name_of(editor, base)),
            _ => "the array".into(),
        }
    }

    fn describe(
        &mut self,
        editor: &mut Editor,
        name: String,
        bytes: u64,
        element: TypeId,
        start: Value,
    ) -> Origin<Value> {
        let key = (name, bytes, editor.size_of(element));
        let global = *self.descriptions.entry(key).or_insert_with_key(|(name, bytes, element_bytes)| {
            let name = Constant::Address { global: editor.add_string(name), offset: 0 };
            let fields = [name, Constant::Bits((*bytes).into()), Constant::Bits((*element_bytes).into())];
            editor.add_global("origin", self.origin_type, Constant::Aggregate(fields.into()))
        });
        [editor.untyped_address(global), editor.reinterpret(start, TypeId::PTR)]
    }

    fn origin_of(&mut self, editor: &mut Editor, pointer: Value) -> Option<Origin<Value>> {
        match editor.inst(pointer).op {
            Op::Local(local) if self.usage.get(local) != Some(&Usage::Escapes) => None,
            Op::Local(_) | Op::Global(_) => {
                let (name, whole) = (self.name_of(editor, pointer), editor.target(pointer));
                let mut element = whole;
                while let Type::Array { element: inner, .. } = editor.types()[element] {
                    element = inner;
                }
                let origin = self.describe(editor, name, editor.size_of(whole), element, pointer);
                self.declare(editor, pointer, origin);
                Some(origin)
            }
            Op::Field { base, .. } | Op::Element { base, .. } | Op::Offset { base, .. } | Op::Reinterpret(base) => {
                self.origins.get(&base).copied()
            }
            Op::Select { condition, if_true, if_false } => {
                let (first, second) = (self.origin_or_null(editor, if_true), self.origin_or_null(editor, if_false));
                Some([0, 1].map(|part| editor.select(condition, first[part], second[part])))
            }
            Op::Load { address, .. } => {
                let Some(local) = self.pointer_variable(editor, address) else {
                    let (place, item) = (editor.reinterpret(address, TypeId::PTR), editor.get(self.context.batch));
                    let pointer = editor.reinterpret(pointer, TypeId::PTR);
                    return Some([0, 1].map(|part| {
                        let part = editor.number(part, TypeId::U32);
                        editor.call("thrust_rt_check_recall", &[item, place, pointer, part], TypeId::PTR)
                    }));
                };
                if !self.context.holds(local) {
                    return Some(self.shadow(editor, local).map(|part| editor.get(part)));
                }
                let name = format!("buffer {}", self.local_name(editor, local));
                Some(self.describe(editor, name, BUFFER_BYTES, editor.target(pointer), pointer))
            }
            _ => None,
        }
    }

    /// Tells the runtime of a local or a constant, which a pointer that has lost its origin may still reach.
    fn declare(&self, editor: &mut Editor, variable: Value, [origin, start]: Origin<Value>) {
        let owner = match editor.inst(variable).op {
            Op::Global(global) if editor.program.gpu.shared.contains(&global) => return,
            Op::Global(_) => editor.number(EVERY_ITEM.into(), TypeId::U32),
            _ => editor.get(self.context.batch),
        };
        editor.call("thrust_rt_check_declare", &[owner, origin, start], TypeId::VOID);
    }

    fn origin_or_null(&self, editor: &mut Editor, pointer: Value) -> Origin<Value> {
        self.origins.get(&pointer).copied().unwrap_or_else(|| [editor.number(0, TypeId::PTR); 2])
    }

    fn pointer_variable(&self, editor: &Editor, address: Value) -> Option<LocalId> {
        let Op::Local(local) = editor.inst(address).op else { return None };
        let is_pointer = editor.types().pointee(editor.target(address)).is_some();
        (is_pointer && self.usage.get(local) == Some(&Usage::Whole)).then_some(local)
    }

    fn shadow(&mut self, editor: &mut Editor, local: LocalId) -> Origin<LocalId> {
        *self.shadows.entry(local).or_insert_with(|| [(); 2].map(|()| editor.variable(TypeId::PTR)))
    }

    fn shadow_store(&mut self, editor: &mut Editor, store: Value) {
        let Op::Store { address, value, .. } = editor.inst(store).op else { return };
        if let Some(local) = self.pointer_variable(editor, address) {
            let parts = self.shadow(editor, local).into_iter().zip(self.origin_or_null(editor, value));
            parts.for_each(|(variable, part)| editor.set(variable, part));
        } else if editor.types().pointee(editor.ty(value)).is_some() {
            let ([origin, start], item) = (self.origin_or_null(editor, value), editor.get(self.context.batch));
            let [place, pointer] = [address, value].map(|pointer| editor.reinterpret(pointer, TypeId::PTR));
            editor.call("thrust_rt_check_remember", &[item, place, pointer, origin, start], TypeId::VOID);
        }
    }

    fn access(&mut self, editor: &mut Editor, address: Value, bytes: Option<Value>, kind: AccessKind) {
        self.indices(editor, address);
        if local_of(editor.body(), address).is_some() && bytes.is_none() && !matches!(kind, AccessKind::Atomic) {
            return;
        }
        let bytes = bytes.unwrap_or_else(|| editor.size(editor.size_of(editor.target(address))));
        let ([origin, start], size_type) = (self.origin_or_null(editor, address), editor.size_type());
        let (address, bytes) = (editor.reinterpret(address, TypeId::PTR), editor.convert(bytes, size_type));
        let kind = editor.number(kind as i128, TypeId::U32);
        self.report(editor, "thrust_rt_check_access", &[address, bytes, kind, origin, start]);
    }

    /// Tests the indices of the fixed arrays that an address ends in.
    fn indices(&self, editor: &mut Editor, address: Value) {
        match editor.inst(address).op {
            Op::Field { base, .. } => self.indices(editor, base),
            Op::Element { base, index } => {
                self.indices(editor, base);
                self.index(editor, editor.target(base), index, &self.name_of(editor, base));
            }
            _ => {}
        }
    }

    fn index(&self, editor: &mut Editor, indexed: TypeId, index: Value, name: &str) {
        let (Type::Array { count, .. } | Type::Vector { count, .. }) = editor.types()[indexed] else { return };
        let unsigned = editor.convert(index, TypeId::U64);
        let is_outside = editor.test(CompareOp::GreaterOrEqual, unsigned, count);
        editor.open();
        let facts = [editor.string(name), editor.convert(index, TypeId::S64), editor.number(count.into(), TypeId::U64)];
        self.close_failure(editor, is_outside, "thrust_rt_check_fail_index", &facts);
    }

    fn arithmetic(&self, editor: &mut Editor, op: BinaryOp, left: Value, right: Value) {
        let ty = editor.ty(left);
        let Some(int) = editor.types().int(editor.types().lane(ty)) else { return };
        let is_division = matches!(op, BinaryOp::Divide | BinaryOp::Remainder);
        if !is_division && !matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight) {
            return;
        }
        if let Type::Vector { lane, count } = editor.types()[ty] {
            for index in 0..count {
                let index = editor.size(index.into());
                let [left, right] = [left, right].map(|vector| editor.push(Op::Lane { vector, index }, lane));
                self.arithmetic(editor, op, left, right);
            }
        } else if is_division {
            let name = if op == BinaryOp::Divide { "division" } else { "remainder: division" };
            let is_zero = editor.test(CompareOp::Equal, right, 0);
            self.fail_if(editor, is_zero, &format!("integer {name} by zero"), left);
            if int.signed {
                let (is_least, negates) =
                    (editor.test(CompareOp::Equal, left, int.min()), editor.test(CompareOp::Equal, right, -1));
                let overflows = editor.binary(BinaryOp::And, is_least, negates);
                self.fail_if(editor, overflows, &format!("integer {name} of {{}} by -1 overflows"), left);
            }
        } else {
            let amount = editor.convert(right, TypeId::int(thrust_ir::IntType { signed: false, ..int }));
            let is_too_far = editor.test(CompareOp::GreaterOrEqual, amount, int.bits);
            self.fail_if(editor, is_too_far, &format!("shift by {{}}, but the width is {} bits", int.bits), right);
        }
    }

    fn count_rounds(&self, editor: &mut Editor, label: Value, step: RegionId) {
        let Some(&counter) = self.rounds.get(&label) else { return };
        let zero = editor.number(0, TypeId::U64);
        editor.set(counter, zero);
        editor.open();
        let round = editor.get(counter);
        let next = editor.with_number(BinaryOp::Add, round, 1);
        editor.set(counter, next);
        editor.splice(step);
        let counted = editor.close();
        editor.body_mut().regions.swap(step, counted);
    }

    /// Items agree on a barrier only if they reach the same one in the same round of every loop.
    fn barrier(&self, editor: &mut Editor, value: Value) {
        const MIXER: u64 = 0x9E37_79B9_7F4A_7C15;
        let place = editor.number(value.index() as i128, TypeId::U64);
        let instance = self.loops_around[&value].iter().fold(place, |digest, around| {
            let (digest, round) =
                (editor.with_number(BinaryOp::Multiply, digest, MIXER), editor.get(self.rounds[around]));
            editor.binary(BinaryOp::Add, digest, round)
        });
        self.report(editor, "thrust_rt_check_barrier", &[instance]);
    }
}
