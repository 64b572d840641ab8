//! Runs a workgroup: in each round, every batch of items goes on from where it waits to its next barrier.
//!
//! Each batch has a *frame* in the thread's scratch memory. Small locals are only saved there between segments, so that
//! inside one they can live in registers.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use thrust_ir::{BinaryOp, CompareOp, GlobalId, Layout, LocalId, Op, TypeId, Value};

use super::Context;
use super::liveness::Liveness;
use super::segments::{Segment, Segments};
use super::usage::{Locals, Usage};
use crate::addresses::local_of;
use crate::editor::Editor;

/// A larger local stays in the frame.
const MAX_SAVED_BYTES: u64 = 4096;
/// What the shared variables and the frames are aligned to.
const CACHE_LINE: u64 = 64;

pub struct Scratch {
    pub shared_bytes: u64,
    pub bytes: u64,
}

/// Appends the code that runs one workgroup.
pub fn run(editor: &mut Editor, context: &Context, segments: &Segments) -> Scratch {
    let regions = || segments.all.iter().map(|segment| segment.region);
    let usage = Locals::of(editor.body(), regions()).usage;
    let has_barriers = segments.all.len() > 1;
    let mut resident = FixedBitSet::with_capacity(usage.len());
    for (local, &usage) in usage.iter_enumerated().filter(|&(local, _)| !context.holds(local)) {
        let is_large = editor.size_of(editor.body().locals[local].ty) > MAX_SAVED_BYTES;
        resident.set(local.index(), is_large || has_barriers && usage == Usage::Escapes);
    }
    let entries: Vec<_> = segments.all.iter().map(|segment| (Some(segment.label), segment.region)).collect();
    let mut scheduler = Scheduler {
        liveness: Liveness::of(editor.body(), &entries),
        frame: editor.variable(TypeId::PTR),
        position: editor.variable(TypeId::U32),
        is_waiting: editor.variable(TypeId::BOOL),
        dispatch: editor.label(),
        numbers: segments.all.iter().map(|segment| segment.label).zip(0..).collect(),
        editor,
        context,
        segments,
        resident,
        frame_layout: Layout { size: 0, align: 8 },
        slots: FxHashMap::default(),
        shared_layout: Layout { size: 0, align: CACHE_LINE },
        shared: FxHashMap::default(),
    };
    segments.all.iter().zip(0..).for_each(|(segment, number)| scheduler.connect(segment, number));
    if has_barriers { scheduler.rounds() } else { scheduler.single_round() }
}

struct Scheduler<'a, 'p> {
    editor: &'a mut Editor<'p>,
    context: &'a Context,
    segments: &'a Segments,
    numbers: FxHashMap<Value, u32>,
    liveness: Liveness,
    resident: FixedBitSet,
    frame_layout: Layout,
    slots: FxHashMap<LocalId, u64>,
    shared_layout: Layout,
    shared: FxHashMap<GlobalId, u64>,
    /// The address of the current batch's frame.
    frame: LocalId,
    /// The number of the segment to go to, or their count once the batch has ended.
    position: LocalId,
    /// Whether a batch reached a barrier in this round.
    is_waiting: LocalId,
    dispatch: Value,
}

fn aligned(layout: Layout, align: u32) -> Layout {
    Layout { align: layout.align.max(align.into()), ..layout }
}

impl Scheduler<'_, '_> {
    fn slot(&mut self, local: LocalId) -> Value {
        let declared = &self.editor.body().locals[local];
        let (ty, layout) = (declared.ty, aligned(self.editor.types().layout(declared.ty), declared.align));
        let offset = *self.slots.entry(local).or_insert_with(|| self.frame_layout.append(layout, false));
        let (frame, offset) = (self.editor.get(self.frame), self.editor.size(offset));
        self.editor.bytes_after(frame, offset, ty)
    }

    fn shared_address(&mut self, global: GlobalId) -> Value {
        let declared = &self.editor.program.globals[global];
        let (ty, layout) = (declared.ty, self.editor.types().layout(declared.ty));
        let layout = aligned(layout, declared.align.max(if layout.size < CACHE_LINE { 1 } else { CACHE_LINE as u32 }));
        let offset = *self.shared.entry(global).or_insert_with(|| self.shared_layout.append(layout, false));
        let (scratch, offset) = (self.editor.get(self.context.scratch), self.editor.size(offset));
        self.editor.bytes_after(scratch, offset, ty)
    }

    /// The locals that a segment reads or writes, and those that it writes, of the kind that are saved.
    fn touched(&self, segment: &Segment) -> [FixedBitSet; 2] {
        let body = self.editor.body();
        let mut sets = [(); 2].map(|()| FixedBitSet::with_capacity(self.resident.len()));
        body.walk(segment.region, &mut |_, inst| {
            if let Op::Load { address, .. } | Op::Store { address, .. } = inst.op
                && let Some(local) = local_of(body, address)
                && !self.context.holds(local)
                && !self.resident.contains(local.index())
            {
                sets[0].insert(local.index());
                sets[1].extend(matches!(inst.op, Op::Store { .. }).then_some(local.index()));
            }
        });
        sets
    }

    /// Makes a segment restore and save its locals, and leave by way of the dispatcher.
    fn connect(&mut self, segment: &Segment, number: u32) {
        let [touched, written] = self.touched(segment);
        self.editor.open();
        if number > 0 {
            for local in (&touched & &self.liveness.before[&segment.region]).ones().map(LocalId::new) {
                let (to, from) = (self.editor.address(local), self.slot(local));
                self.editor.assign(to, from);
            }
        }
        self.place(segment.region, number, &written);
        let connected = self.editor.close();
        self.editor.body_mut().regions.swap(segment.region, connected);
    }

    /// Appends a region's instructions, with their addresses and their jumps to segments made real.
    fn place(&mut self, region: thrust_ir::RegionId, number: u32, written: &FixedBitSet) {
        for value in std::mem::take(&mut self.editor.body_mut().regions[region].insts) {
            self.editor.span = self.editor.inst(value).span;
            match self.editor.inst(value).op {
                Op::Local(local) if self.resident.contains(local.index()) => {
                    *self.editor.op_mut(value) = Op::Reinterpret(self.slot(local))
                }
                Op::Global(global) if self.editor.program.gpu.shared.contains(&global) => {
                    *self.editor.op_mut(value) = Op::Reinterpret(self.shared_address(global));
                }
                Op::Break(label) if label == self.segments.end => self.set_position(self.numbers.len() as u32),
                Op::Break(label) if self.numbers.contains_key(&label) => {
                    *self.editor.op_mut(value) = self.leave(number, label, written)
                }
                _ => {}
            }
            for nested in self.editor.inst(value).op.regions() {
                self.editor.open();
                self.place(nested, number, written);
                let result = self.editor.body().regions[nested].result;
                let placed = self.editor.close_with(result);
                self.editor.body_mut().regions.swap(nested, placed);
            }
            self.editor.append(value);
        }
    }

    fn set_position(&mut self, number: u32) {
        let number = self.editor.number(number.into(), TypeId::U32);
        self.editor.set(self.position, number);
    }

    /// Gives the jump.
    fn leave(&mut self, from: u32, label: Value, written: &FixedBitSet) -> Op {
        let to = self.numbers[&label];
        let target = self.segments.all[to as usize];
        for local in (written & &self.liveness.before[&target.region]).ones().map(LocalId::new) {
            let (to, from) = (self.slot(local), self.editor.address(local));
            self.editor.assign(to, from);
        }
        self.set_position(to);
        if target.follows_barrier {
            let yes = self.editor.number(1, TypeId::BOOL);
            self.editor.set(self.is_waiting, yes);
            Op::Break(self.segments.end)
        } else if to > from {
            Op::Break(label)
        } else {
            Op::Continue(self.dispatch)
        }
    }

    /// Opens the loop over batches. Frames lie `stride` bytes apart, from `start` in the scratch memory.
    fn each_batch(&mut self, start: u64, stride: u64) -> crate::editor::Counting {
        let (editor, context) = (&mut *self.editor, self.context);
        let counting = editor.count_to(context.batches().iter().product());
        editor.set(context.batch, counting.index);
        let mut rest = counting.index;
        for (axis, count) in context.batches().into_iter().enumerate() {
            let place = editor.with_number(BinaryOp::Remainder, rest, count);
            let first =
                editor.with_number(BinaryOp::Multiply, place, if axis == context.axis { context.lanes } else { 1 });
            editor.set(context.local_id[axis], first);
            rest = editor.with_number(BinaryOp::Divide, rest, count);
        }
        let size_type = editor.size_type();
        let batch = editor.convert(counting.index, size_type);
        let offset = editor.with_number(BinaryOp::Multiply, batch, stride);
        let (scratch, offset) = (editor.get(context.scratch), editor.with_number(BinaryOp::Add, offset, start));
        let frame = editor.bytes_after(scratch, offset, TypeId::VOID);
        editor.set(self.frame, frame);
        counting
    }

    fn frames_start(&self) -> u64 {
        self.shared_layout.size.next_multiple_of(self.frame_layout.align.max(CACHE_LINE))
    }

    fn single_round(mut self) -> Scratch {
        let start = self.frames_start();
        let batches = self.each_batch(start, 0);
        self.editor.place_label(self.segments.end, Op::Block(self.segments.all[0].region));
        self.editor.end_count(batches);
        Scratch { shared_bytes: self.shared_layout.size, bytes: start.saturating_add(self.frame_layout.size) }
    }

    fn rounds(mut self) -> Scratch {
        let position_offset = self.frame_layout.append(self.editor.types().layout(TypeId::U32), false);
        let (start, stride) = (self.frames_start(), self.frame_layout.padded().size);
        let no = self.editor.number(0, TypeId::BOOL);
        let (has_begun, rounds) = (self.editor.variable_with(no), self.editor.label());
        self.editor.open();
        self.editor.set(self.is_waiting, no);
        let batches = self.each_batch(start, stride);
        let (frame, offset) = (self.editor.get(self.frame), self.editor.size(position_offset));
        let saved_position = self.editor.bytes_after(frame, offset, TypeId::U32);
        let (resumes, saved, first) =
            (self.editor.get(has_begun), self.editor.read(saved_position), self.editor.number(0, TypeId::U32));
        let position = self.editor.select(resumes, saved, first);
        self.editor.set(self.position, position);
        self.run_to_barrier();
        let position = self.editor.get(self.position);
        self.editor.store(saved_position, position);
        self.editor.end_count(batches);
        let is_waiting = self.editor.get(self.is_waiting);
        self.editor.set(has_begun, is_waiting);
        let is_over = self.editor.not(is_waiting);
        self.editor.break_if(is_over, rounds);
        self.editor.close_loop(rounds);
        let frames = stride.saturating_mul(self.context.batches().iter().product::<u32>().into());
        Scratch { shared_bytes: self.shared_layout.size, bytes: start.saturating_add(frames) }
    }

    /// Each segment follows the block that bears its label, so that leaving the block goes there.
    fn run_to_barrier(&mut self) {
        let editor = &mut *self.editor;
        (0..self.segments.all.len() + 2).for_each(|_| editor.open());
        let position = editor.get(self.position);
        for (number, segment) in (0..).zip(&self.segments.all) {
            let is_next = editor.test(CompareOp::Equal, position, number);
            editor.break_if(is_next, segment.label);
        }
        editor.effect(Op::Break(self.segments.end));
        for segment in &self.segments.all {
            editor.close_block(segment.label);
            editor.splice(segment.region);
        }
        editor.close_loop(self.dispatch);
        editor.close_block(self.segments.end);
    }
}
