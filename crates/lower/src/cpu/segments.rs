//! Cuts an item's code at its barriers, into pieces that can each be entered from outside.

use rustc_hash::{FxHashMap, FxHashSet};
use thrust_ir::{BinaryOp, Body, GpuOp, LocalId, Op, RegionId, Value};

use super::Context;
use crate::addresses::local_of;
use crate::editor::{Editor, Fate};

/// Code without a barrier. It is left by a `Break` to a segment's label, or to [`Segments::end`].
#[derive(Clone, Copy)]
pub struct Segment {
    pub label: Value,
    pub region: RegionId,
    /// Whether a barrier lies before it, so that going there means waiting for the other items.
    pub follows_barrier: bool,
}

pub struct Segments {
    /// In the order of the text. No value of one is used in another.
    pub all: Vec<Segment>,
    pub end: Value,
}

impl Segments {
    pub fn cut(editor: &mut Editor, context: &Context, item: RegionId) -> Segments {
        let mut holders = FxHashSet::default();
        find_holders(editor.body(), item, &mut holders);
        let (end, first) = (editor.label(), editor.label());
        let mut cutter =
            Cutter { editor, holders, all: Vec::new(), current: (first, false), targets: FxHashMap::default() };
        cutter.editor.open();
        cutter.region(item);
        cutter.finish(end);
        let Cutter { all, targets, .. } = cutter;
        for segment in &all {
            editor.rewrite(segment.region, &mut |editor, value| {
                let target = match editor.inst(value).op {
                    Op::Break(label) => targets.get(&label).map(|targets| targets[0]),
                    Op::Continue(label) => targets.get(&label).map(|targets| targets[1]),
                    _ => None,
                };
                target.into_iter().for_each(|target| *editor.op_mut(value) = Op::Break(target));
                Fate::Keep
            });
        }
        if all.len() > 1 {
            separate(editor, context, &all);
        }
        Segments { all, end }
    }
}

/// Collects the barriers and the instructions around them, and says whether the region has any.
fn find_holders(body: &Body, region: RegionId, holders: &mut FxHashSet<Value>) -> bool {
    let before = holders.len();
    for &value in &body.regions[region].insts {
        let op = &body[value].op;
        if op.regions().filter(|&nested| find_holders(body, nested, holders)).count() > 0
            || *op == Op::Gpu(GpuOp::Barrier)
        {
            holders.insert(value);
        }
    }
    holders.len() > before
}

struct Cutter<'a, 'p> {
    editor: &'a mut Editor<'p>,
    holders: FxHashSet<Value>,
    all: Vec<Segment>,
    /// The label of the open segment, and whether it follows a barrier.
    current: (Value, bool),
    /// For a loop or block that was cut: the segments that `Break` and `Continue` go to.
    targets: FxHashMap<Value, [Value; 2]>,
}

impl Cutter<'_, '_> {
    fn finish(&mut self, next: Value) {
        if !self.editor.is_terminated() {
            self.editor.effect(Op::Break(next));
        }
        let ((label, follows_barrier), region) = (self.current, self.editor.close());
        self.all.push(Segment { label, region, follows_barrier });
    }

    /// Ends the open segment with a jump to `next`, and opens the one called `label`.
    fn turn(&mut self, next: Value, label: Value) {
        self.finish(next);
        self.current = (label, false);
        self.editor.open();
    }

    fn region(&mut self, region: RegionId) {
        for value in self.editor.body().regions[region].insts.clone() {
            if !self.holders.contains(&value) {
                self.editor.append(value);
                continue;
            }
            self.editor.span = self.editor.inst(value).span;
            let [after, middle, head] = [(); 3].map(|()| self.editor.label());
            match self.editor.inst(value).op {
                Op::If { condition, then, otherwise } => {
                    let has_other_arm = !self.editor.body().regions[otherwise].insts.is_empty();
                    let skips = self.editor.not(condition);
                    self.editor.break_if(skips, if has_other_arm { middle } else { after });
                    self.region(then);
                    if has_other_arm {
                        self.turn(after, middle);
                        self.region(otherwise);
                    }
                    self.turn(after, after);
                }
                Op::Loop { body, step } => {
                    self.targets.insert(value, [after, middle]);
                    self.turn(head, head);
                    self.region(body);
                    if self.is_named(body, &Op::Continue(value)) || self.editor.is_terminated() {
                        self.turn(middle, middle);
                    }
                    self.region(step);
                    self.turn(head, after);
                }
                Op::Block(inner) => {
                    self.targets.insert(value, [after; 2]);
                    self.region(inner);
                    if self.is_named(inner, &Op::Break(value)) || self.editor.is_terminated() {
                        self.turn(after, after);
                    }
                }
                _ => {
                    self.turn(after, after);
                    self.current.1 = true;
                }
            }
        }
    }

    fn is_named(&self, region: RegionId, jump: &Op) -> bool {
        let mut found = false;
        self.editor.body().walk(region, &mut |_, inst| found |= inst.op == *jump);
        found
    }
}

/// Makes each segment compute again, or load from a local, the values that it takes from others.
fn separate(editor: &mut Editor, context: &Context, segments: &[Segment]) {
    let mut home = FxHashMap::default();
    let mut importer =
        Importer { context, depths: FxHashMap::default(), saved: FxHashMap::default(), imported: FxHashMap::default() };
    for (index, segment) in segments.iter().enumerate() {
        editor.body().walk(segment.region, &mut |value, _| {
            home.insert(value, index);
            importer.measure(editor, value);
        });
    }
    // From the last, so that a value is copied before its own operands are replaced.
    for (index, segment) in segments.iter().enumerate().rev() {
        let mut users = Vec::new();
        editor.body().walk(segment.region, &mut |value, _| users.push(value));
        importer.imported.clear();
        editor.open();
        for user in users {
            let mut op = editor.inst(user).op.clone();
            op.for_each_operand_mut(|operand| {
                if home[operand] != index {
                    *operand = importer.import(editor, *operand);
                }
            });
            *editor.op_mut(user) = op;
        }
        editor.splice(segment.region);
        let extended = editor.close();
        editor.body_mut().regions.swap(segment.region, extended);
    }
    for segment in segments {
        editor.rewrite(segment.region, &mut |editor, value| {
            let Some(&local) = importer.saved.get(&value) else { return Fate::Keep };
            editor.append(value);
            editor.set(local, value);
            Fate::Remove
        });
    }
}

/// A value further than this from what every segment knows is kept instead of computed again.
const MAX_RECOMPUTED_DEPTH: u32 = 12;

struct Importer<'a> {
    context: &'a Context,
    depths: FxHashMap<Value, u32>,
    saved: FxHashMap<Value, LocalId>,
    /// The copies in the current segment.
    imported: FxHashMap<Value, Value>,
}

impl Importer<'_> {
    fn measure(&mut self, editor: &Editor, value: Value) {
        let (body, op) = (editor.body(), &editor.inst(value).op);
        let is_cheap = match *op {
            Op::Load { address, .. } => local_of(body, address).is_some_and(|local| self.context.holds(local)),
            Op::Binary(kind, _, right) => {
                !matches!(kind, BinaryOp::Divide | BinaryOp::Remainder)
                    || body.constant(right).is_some_and(u128::is_power_of_two)
            }
            Op::Const(_) | Op::Local(_) | Op::Global(_) | Op::Field { .. } | Op::Element { .. } | Op::Offset { .. } => {
                true
            }
            Op::Unary(..) | Op::Compare(..) | Op::Convert(_) | Op::Reinterpret(_) | Op::Splat(_) | Op::Vector(_) => {
                true
            }
            _ => false,
        };
        let mut depth = if is_cheap { 0 } else { MAX_RECOMPUTED_DEPTH };
        op.for_each_operand(|operand| depth = depth.max(self.depths[&operand] + 1));
        self.depths.insert(value, depth);
    }

    fn import(&mut self, editor: &mut Editor, value: Value) -> Value {
        if let Some(&copy) = self.imported.get(&value) {
            return copy;
        }
        let ty = editor.ty(value);
        let copy = if self.depths[&value] < MAX_RECOMPUTED_DEPTH {
            let mut op = editor.inst(value).op.clone();
            op.for_each_operand_mut(|operand| *operand = self.import(editor, *operand));
            editor.push(op, ty)
        } else {
            let local = *self.saved.entry(value).or_insert_with(|| editor.variable(ty));
            editor.get(local)
        };
        *self.imported.entry(value).or_insert(copy)
    }
}
