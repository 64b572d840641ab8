//! What a kernel needs before LLVM can make PTX of it.

mod collectives;
mod exact;

use rustc_hash::FxHashMap;
use thrust_diagnostics::Diagnostic;
use thrust_ir::{
    BinaryOp, Body, Coordinate, Definition, GpuOp, Kernel, Layout, Linkage, LocalId, Op, Program, TypeId, Value,
};

use crate::editor::{Editor, Fate};
use crate::legality::NOT_ON_DEVICES;
use crate::{Flat, Launcher};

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
        Op::Gpu(GpuOp::Collective(kind, operand)) => Fate::Replace(collectives::expand(editor, kernel, kind, operand)),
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
