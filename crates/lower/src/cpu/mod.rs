//! Workgroups as loops on the CPU.
//!
//! Neighbouring items run as one *batch* in the lanes of vectors ([`widen`]). The batch's code is cut at its barriers
//! ([`segments`]), and a loop takes each batch from one barrier to the next ([`schedule`]). No item has a stack.

mod check;
mod divergence;
mod liveness;
mod normalise;
mod schedule;
mod segments;
mod serial;
mod shape;
mod usage;
mod widen;

use thrust_diagnostics::SourceMap;
use thrust_ir::{BinaryOp, Body, CompareOp, Definition, FunctionId, Kernel, LocalId, Op, Program, TypeId};

use self::segments::Segments;
use crate::describe::argument_offsets;
use crate::editor::Editor;
use crate::exits::without_if_values;

/// What the code may count on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Processor {
    /// The most items in a batch: a power of two, up to 32.
    pub lanes: u32,
    /// The smallest element, in bytes, that it loads, stores and gathers under a mask.
    pub masks_from: Option<u64>,
    pub has_scatter: bool,
}

impl Processor {
    /// One item at a time, with no vector and no intrinsic that the kernel does not use itself.
    pub const SCALAR: Processor = Processor { lanes: 1, masks_from: None, has_scatter: false };
    /// Any processor with vectors of 128 bits.
    pub const NARROW: Processor = Processor { lanes: 8, masks_from: None, has_scatter: false };
    pub const AVX2: Processor = Processor { lanes: 16, masks_from: Some(4), has_scatter: false };
    pub const AVX512: Processor = Processor { lanes: 32, masks_from: Some(1), has_scatter: true };
}

#[derive(Clone, Copy)]
pub enum Mode<'a> {
    Fast(Processor),
    /// With the kernel checker, whose messages name places in these sources.
    Checked(&'a SourceMap),
}

/// A function of the runtime's type `CpuCode`, and the memory that it needs on each thread.
#[derive(Clone, Copy, Debug)]
pub struct Code {
    pub function: FunctionId,
    pub scratch_bytes: u64,
    pub shared_bytes: u64,
}

/// The locals that an item reads and the loops around it set.
struct Context {
    scratch: LocalId,
    group_id: [LocalId; 3],
    group_count: [LocalId; 3],
    /// Of the batch's first item.
    local_id: [LocalId; 3],
    batch: LocalId,
    parameters: Vec<LocalId>,
    group_size: [u32; 3],
    /// The axis along which a batch lies, and its length.
    axis: usize,
    lanes: u32,
}

/// The function's parameters, as in `CpuCode`.
const ARGUMENTS: LocalId = LocalId::from_raw_unchecked(0);
const GRID: LocalId = LocalId::from_raw_unchecked(1);
const FIRST: LocalId = LocalId::from_raw_unchecked(2);
const END: LocalId = LocalId::from_raw_unchecked(3);
const SCRATCH: LocalId = LocalId::from_raw_unchecked(4);

impl Context {
    fn holds(&self, local: LocalId) -> bool {
        local <= self.batch || self.parameters.contains(&local)
    }

    fn batches(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.group_size[axis].div_ceil(if axis == self.axis { self.lanes } else { 1 }))
    }
}

/// Adds the function that runs a kernel's workgroups. `body` is the kernel's, with every call inlined.
pub fn compile(program: &mut Program, kernel: &Kernel, body: &Body, mode: Mode<'_>) -> Code {
    let (source, parameter_types) =
        (program.functions[kernel.function].clone(), program.signature(kernel.function).parameters.clone());
    let body = without_if_values(&mut program.types, body);
    let mut editor = Editor::new(program, source.unit, body);
    let grid_type = editor.program.types.array(TypeId::U32, 3);
    let own_parameters = vec![TypeId::PTR, editor.pointer_to(grid_type), TypeId::U64, TypeId::U64, TypeId::PTR];
    let leading = [own_parameters.as_slice(), &[TypeId::U32; 10]].concat();
    editor.lead_with(&leading);
    editor.span = source.span;

    let processor = match mode {
        Mode::Fast(processor) if widen::is_possible(&editor, Body::ROOT) => processor,
        _ => Processor::SCALAR,
    };
    // With no longer axis before it, batches run in the order that `groupScan` counts in.
    let axis = kernel.group_size.iter().position(|&size| size > 1).unwrap_or(0);
    let triple = |start: usize| [0, 1, 2].map(|axis| SCRATCH + start + axis);
    let mut context = Context {
        scratch: SCRATCH,
        group_id: triple(1),
        group_count: triple(4),
        local_id: triple(7),
        batch: SCRATCH + 10,
        parameters: (0..parameter_types.len()).map(|index| LocalId::new(leading.len() + index)).collect(),
        group_size: kernel.group_size,
        axis,
        lanes: processor.lanes.min(kernel.group_size[axis].next_power_of_two()),
    };

    let (mut item, exit) = normalise::run(&mut editor, &mut context);
    if let Mode::Checked(sources) = mode {
        item = check::run(&mut editor, &context, sources, item, exit);
    }
    serial::mark_private_atomics(&mut editor, item);
    if context.lanes > 1 {
        item = widen::run(&mut editor, &context, &processor, item);
    }
    serial::run(&mut editor, &context, item);
    let segments = Segments::cut(&mut editor, &context, item);

    editor.span = source.span;
    editor.open();
    read_arguments(&mut editor, &context, &parameter_types);
    let (first, end) = (editor.get(FIRST), editor.get(END));
    let groups = editor.count(first, end);
    let scratch = schedule::run(&mut editor, &context, &segments);
    editor.span = source.span;
    step_group(&mut editor, &context);
    editor.end_count(groups);
    let root = editor.close();
    let mut body = editor.take(root);
    crate::sweep(&mut body, own_parameters.len());

    let symbol = format!("{}.cpu.{}", kernel.entry, editor.program.functions.len());
    let function = editor.add_function(symbol, own_parameters, TypeId::VOID, Definition::Code(body));
    (program.functions[function].name, program.functions[function].span) = (source.name, source.span);
    Code { function, scratch_bytes: scratch.bytes, shared_bytes: scratch.shared_bytes }
}

/// Sets the kernel's parameters, and the coordinates of the first workgroup.
fn read_arguments(editor: &mut Editor, context: &Context, types: &[TypeId]) {
    let (offsets, _) = argument_offsets(editor.types(), types);
    for ((&parameter, &ty), offset) in context.parameters.iter().zip(types).zip(offsets) {
        // The block need not be aligned.
        let (block, offset, size) = (editor.get(ARGUMENTS), editor.size(offset), editor.size(editor.size_of(ty)));
        let (to, from) = (editor.address(parameter), editor.bytes_after(block, offset, TypeId::U8));
        editor.effect(Op::CopyBytes { to, from, size, may_overlap: false });
    }
    let mut rest = editor.get(FIRST);
    for axis in 0..3 {
        let (grid, index) = (editor.get(GRID), editor.size(axis as u64));
        let count = editor.element_of(grid, index);
        let count = editor.read(count);
        editor.set(context.group_count[axis], count);
        let count = editor.convert(count, TypeId::U64);
        let id = if axis < 2 { editor.binary(BinaryOp::Remainder, rest, count) } else { rest };
        let id = editor.convert(id, TypeId::U32);
        editor.set(context.group_id[axis], id);
        rest = editor.binary(BinaryOp::Divide, rest, count);
    }
}

/// Counts on to the next workgroup, without dividing.
fn step_group(editor: &mut Editor, context: &Context) {
    let done = editor.label();
    editor.open();
    for axis in 0..3 {
        let (id, count) = (editor.get(context.group_id[axis]), editor.get(context.group_count[axis]));
        let next = editor.with_number(BinaryOp::Add, id, 1);
        editor.set(context.group_id[axis], next);
        let fits = editor.compare(CompareOp::Less, next, count);
        editor.break_if(fits, done);
        let zero = editor.number(0, TypeId::U32);
        editor.set(context.group_id[axis], zero);
    }
    editor.close_block(done);
}
