//! What a kernel needs before LLVM can make PTX of it.

mod exact;

use rustc_hash::FxHashMap;
use thrust_diagnostics::Diagnostic;
use thrust_ir::{
    BinaryOp, Body, Collective, CompareOp, Coordinate, Definition, GpuOp, IntType, Kernel, Layout, Linkage, LocalId,
    Op, Program, TypeId, Value,
};

use crate::collective::{combine, neutral};
use crate::editor::{Editor, Fate};
use crate::legality::NOT_ON_DEVICES;
use crate::{Flat, Launcher};

const WARP_ITEMS: u32 = 32;
/// A compute capability.
const FIRST_WITH_SHUFFLES: u32 = 30;
/// The most shared memory that PTX may declare with a size. The runtime knows this too.
const MAX_STATIC_SHARED_BYTES: u64 = 48 << 10;

#[derive(Clone, Debug)]
pub struct Entry {
    /// Not one of the program's kernels, but ready for the back end.
    pub kernel: Kernel,
    /// Above 48 KiB, the launch has to give this as dynamic shared memory.
    pub shared_bytes: u64,
}

/// Refuses what a card of that compute capability, such as 75 for `sm_75`, cannot do.
pub fn check(program: &Program, kernel: &Kernel, flat: &Flat, capability: u32) -> Result<(), Box<Diagnostic>> {
    let mut collective = None;
    flat.body.walk(Body::ROOT, &mut |_, inst| {
        collective = collective.or(matches!(inst.op, Op::Gpu(GpuOp::Collective(..))).then_some(inst.span));
    });
    let Some(span) = collective.filter(|_| capability < FIRST_WITH_SHUFFLES) else { return Ok(()) };
    let name = &program.functions[kernel.function].name;
    let message = format!("on `sm_{capability}`, the kernel `{name}` cannot combine values over its workgroup");
    let error = flat.origins.error(span, message, "this needs the shuffles of a newer card").code(NOT_ON_DEVICES);
    Err(Box::new(error.help(format!("use `--cuda-arch sm_{FIRST_WITH_SHUFFLES}` or later"))))
}

/// `body` is the kernel's, with every call inlined. For our runtime the entry takes four more `u32`: the launch's first
/// workgroup on axes 1 and 2, and the whole grid's workgroups on those axes.
pub fn compile(program: &mut Program, kernel: &Kernel, body: Body, launcher: Launcher) -> Entry {
    let (source, declared) =
        (program.functions[kernel.function].clone(), program.signature(kernel.function).parameters.clone());
    let body = exact::expand(&mut program.types, body);
    let mut editor = Editor::new(program, source.unit, body);
    // PTX has no parameter of no size.
    let passed: Vec<usize> = (0..declared.len()).filter(|&index| editor.size_of(declared[index]) > 0).collect();
    let mut parameters: Vec<TypeId> = passed.iter().map(|&index| declared[index]).collect();
    parameters.extend([TypeId::U32; 4].iter().filter(|_| launcher == Launcher::Runtime));
    editor.lead_with(&parameters);
    let window = LocalId::new(passed.len());
    editor.rewrite(Body::ROOT, &mut |editor, value| match editor.inst(value).op {
        Op::Local(local) => {
            let place = passed.iter().position(|&index| index + parameters.len() == local.index());
            *editor.op_mut(value) = Op::Local(place.map_or(local, LocalId::new));
            Fate::Keep
        }
        Op::Gpu(GpuOp::Coordinate(which, axis @ 1..)) if launcher == Launcher::Runtime => {
            in_whole_grid(editor, kernel, window + usize::from(axis - 1), which, axis)
        }
        Op::Gpu(op @ GpuOp::Native(..)) => Fate::Replace(exact::native(editor, op, editor.ty(value))),
        Op::Gpu(GpuOp::Collective(kind, operand)) => Fate::Replace(collective(editor, kernel, kind, operand)),
        _ => Fate::Keep,
    });
    let shared_bytes = place_shared(&mut editor);
    let body = editor.take(Body::ROOT);
    let symbol = format!("{}.cuda.{}", kernel.entry, editor.program.functions.len());
    let read_only =
        passed.iter().map(|&index| kernel.read_only[index]).chain([false; 4]).take(parameters.len()).collect();
    let function = editor.add_function(symbol, parameters, TypeId::VOID, Definition::Code(body));
    (program.functions[function].name, program.functions[function].span) = (source.name, source.span);
    Entry { kernel: Kernel { function, read_only, ..kernel.clone() }, shared_bytes }
}

fn coordinate(editor: &mut Editor, which: Coordinate, axis: u8) -> Value {
    editor.push(Op::Gpu(GpuOp::Coordinate(which, axis)), TypeId::U32)
}

/// `first_group` holds the launch's first workgroup on this axis, and the local two after it the grid's count.
fn in_whole_grid(editor: &mut Editor, kernel: &Kernel, first_group: LocalId, which: Coordinate, axis: u8) -> Fate {
    let scale = match which {
        Coordinate::LocalId | Coordinate::GroupSize => return Fate::Keep,
        Coordinate::GroupCount => return Fate::Replace(editor.get(first_group + 2)),
        Coordinate::GroupId => 1,
        Coordinate::GlobalId => kernel.group_size[usize::from(axis)],
    };
    let (own, first) = (coordinate(editor, which, axis), editor.get(first_group));
    let before = editor.with_number(BinaryOp::Multiply, first, scale);
    Fate::Replace(editor.binary(BinaryOp::Add, before, own))
}

/// Gives the size of the shared variables. Where PTX cannot declare that much, they become parts of the dynamic block.
fn place_shared(editor: &mut Editor) -> u64 {
    let (mut layout, mut offsets) = (Layout { size: 0, align: 16 }, FxHashMap::default());
    editor.body().walk(Body::ROOT, &mut |_, inst| {
        if let Op::Global(global) = inst.op
            && editor.program.gpu.shared.contains(&global)
        {
            let declared = &editor.program.globals[global];
            let Layout { size, align } = editor.types().layout(declared.ty);
            let padded = Layout { size, align: align.max(declared.align.into()).max(16) }.padded();
            offsets.entry(global).or_insert_with(|| layout.append(padded, false));
        }
    });
    if layout.size > MAX_STATIC_SHARED_BYTES {
        let unsized_bytes = editor.program.types.array(TypeId::U8, 0);
        let block = editor.add_shared("dynamic", unsized_bytes);
        let declared = &mut editor.program.globals[block];
        (declared.value, declared.linkage, declared.align) = (None, Linkage::Foreign, layout.align as u32);
        declared.symbol = format!("dynamic_shared_{}", block.index());
        editor.rewrite(Body::ROOT, &mut |editor, value| match editor.inst(value).op {
            Op::Global(global) if offsets.contains_key(&global) => {
                let (start, offset) = (editor.global_address(block), editor.size(offsets[&global]));
                Fate::Replace(editor.bytes_after(start, offset, editor.target(value)))
            }
            _ => Fate::Keep,
        });
    }
    layout.size
}

/// Each warp scans its items by shuffles, and the warps' totals meet in shared memory.
fn collective(editor: &mut Editor, kernel: &Kernel, kind: Collective, operand: Value) -> Value {
    let (ty, items) = (editor.ty(operand), kernel.group_size.iter().product::<u32>());
    let mut item = editor.number(0, TypeId::U32);
    for axis in (0..3).rev() {
        let outer = editor.with_number(BinaryOp::Multiply, item, kernel.group_size[usize::from(axis)]);
        let id = coordinate(editor, Coordinate::LocalId, axis);
        item = editor.binary(BinaryOp::Add, outer, id);
    }
    let (warp, lane) = (
        editor.with_number(BinaryOp::Divide, item, WARP_ITEMS),
        editor.with_number(BinaryOp::Remainder, item, WARP_ITEMS),
    );
    let is_whole_warp = editor.test(CompareOp::Less, warp, items / WARP_ITEMS);
    let (all, some) = (editor.number(-1, TypeId::U32), editor.number((1 << (items % WARP_ITEMS)) - 1, TypeId::U32));
    let members = if items.is_multiple_of(WARP_ITEMS) { all } else { editor.select(is_whole_warp, all, some) };

    let nothing = neutral(editor, kind, ty);
    let from_below = |editor: &mut Editor, value, distance: u32| {
        let (shuffled, exists) =
            (shuffle_up(editor, members, value, distance), editor.test(CompareOp::GreaterOrEqual, lane, distance));
        editor.select(exists, shuffled, nothing)
    };
    let inclusive = (0..WARP_ITEMS.ilog2()).fold(operand, |value, step| {
        let earlier = from_below(editor, value, 1 << step);
        combine(editor, kind, earlier, value)
    });
    let within_warp = if kind == Collective::Scan { from_below(editor, inclusive, 1) } else { nothing };

    let warps = items.div_ceil(WARP_ITEMS);
    let totals = editor.program.types.array(ty, warps);
    let totals = editor.add_shared("totals", totals);
    editor.program.globals[totals].align = 16;
    let totals = editor.global_address(totals);
    let (ends_warp, ends_group) =
        (editor.test(CompareOp::Equal, lane, WARP_ITEMS - 1), editor.test(CompareOp::Equal, item, items - 1));
    let has_total = editor.binary(BinaryOp::Or, ends_warp, ends_group);
    editor.open();
    let place = editor.element_of(totals, warp);
    editor.store(place, inclusive);
    editor.close_if(has_total);
    editor.effect(Op::Gpu(GpuOp::Barrier));
    let result = (0..warps).fold(within_warp, |result, other| {
        let index = editor.size(other.into());
        let place = editor.element_of(totals, index);
        let mut total = editor.read(place);
        if kind == Collective::Scan {
            let is_earlier = editor.test(CompareOp::Greater, warp, other);
            total = editor.select(is_earlier, total, nothing);
        }
        combine(editor, kind, result, total)
    });
    // In a loop, the totals are written again.
    editor.effect(Op::Gpu(GpuOp::Barrier));
    result
}

/// The value of the lane that is `distance` lower, sent a word at a time.
fn shuffle_up(editor: &mut Editor, members: Value, value: Value, distance: u32) -> Value {
    let ty = editor.ty(value);
    let bits = editor.size_of(ty) as u32 * 8;
    let unsigned = TypeId::int(IntType { bits, signed: false });
    let (whole, mut result) = (editor.reinterpret(value, unsigned), editor.number(0, unsigned));
    let (distance, lowest_lane) = (editor.number(distance.into(), TypeId::U32), editor.number(0, TypeId::U32));
    for shift in (0..bits).step_by(32) {
        let word = editor.with_number(BinaryOp::ShiftRight, whole, shift);
        let word = editor.convert(word, TypeId::U32);
        let word = editor.call("llvm.nvvm.shfl.sync.up.i32", &[members, word, distance, lowest_lane], TypeId::U32);
        let word = editor.convert(word, unsigned);
        let word = editor.with_number(BinaryOp::ShiftLeft, word, shift);
        result = editor.binary(BinaryOp::Or, result, word);
    }
    editor.reinterpret(result, ty)
}
