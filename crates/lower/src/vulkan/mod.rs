//! Brings a kernel down to what SPIR-V's logical addressing and a Vulkan device offer.
//!
//! In the result every value is a scalar of a width that the device has. An address is a variable followed by `Field`
//! and `Element` steps with `u32` indices, there is no call, and exits are flat as [`flatten_exits`] leaves them.

mod arithmetic;
mod collectives;
mod copies;
mod interface;
mod memory;
mod narrow;
mod vectors;
mod wide;
mod words;
mod workarounds;

pub(crate) use arithmetic::written_out;

use thrust_diagnostics::{Diagnostic, Span};
use thrust_ir::{Body, Constant, GlobalId, IndexVec, Kernel, Op, Program, RegionId, TypeId, Value};

pub use self::interface::{Arguments, MAX_PUSH_CONSTANT_BYTES};
use crate::exits::without_if_values;
use crate::{Emitter, Flat, Launcher, flatten_exits, simplify, sweep};

const NOT_IN_SPIRV: &str = "E0202";
/// SPIR-V allows 1,023, and counts some places twice.
const MAX_NESTING: usize = 500;

/// What a device has beyond 32-bit integers and floats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Abilities {
    pub int8: bool,
    pub int16: bool,
    pub int64: bool,
    pub float64: bool,
    /// Whether buffers can hold such integers.
    pub storage8: bool,
    pub storage16: bool,
    pub subgroups: bool,
}

impl Abilities {
    fn has_int(self, bits: u32) -> bool {
        match bits {
            8 => self.int8,
            16 => self.int16,
            64 => self.int64,
            _ => bits == 32,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Its type is an array, whose length means nothing.
    Buffer {
        binding: u32,
    },
    PushConstants,
    Shared,
    Constant(Constant),
}

/// A variable that lies outside the function.
#[derive(Clone, Debug)]
pub struct Resource {
    pub storage: Storage,
    pub name: String,
    pub ty: TypeId,
    pub is_written: bool,
}

type Resources = IndexVec<GlobalId, Resource>;

fn add_resource(out: &mut Emitter<'_>, resources: &mut Resources, storage: Storage, name: &str, ty: TypeId) -> Value {
    let id = resources.push(Resource { storage, name: name.into(), ty, is_written: false });
    let pointer = out.types.pointer(ty);
    out.push(Op::Global(id), pointer)
}

#[derive(Clone, Debug)]
pub struct Shader {
    /// Its spans mean something to the origins of the [`Flat`] that it was made from.
    pub body: Body,
    /// What [`Op::Global`] names in this body.
    pub resources: IndexVec<GlobalId, Resource>,
    pub arguments: Arguments,
    /// The first place that needs `f64`.
    pub float64: Option<Span>,
}

/// What SPIR-V cannot do, and where.
struct Refusal {
    span: Span,
    what: String,
    label: String,
    help: &'static str,
}

type Lowered<T> = Result<T, Refusal>;

fn refuse<T>(span: Span, what: impl Into<String>, label: impl Into<String>, help: &'static str) -> Lowered<T> {
    Err(Refusal { span, what: what.into(), label: label.into(), help })
}

pub fn compile(
    program: &mut Program,
    kernel: &Kernel,
    flat: &Flat,
    abilities: Abilities,
    launcher: Launcher,
) -> Result<Shader, Box<Diagnostic>> {
    lower(program, kernel, &flat.body, abilities, launcher).map_err(|Refusal { span, what, label, help }| {
        let message = format!("on Vulkan, the kernel `{}` cannot {what}", program.functions[kernel.function].name);
        let error = flat.origins.error(span, message, label).code(NOT_IN_SPIRV).help(help);
        Box::new(error.note("with `--devices cpu,cuda` the build leaves Vulkan out"))
    })
}

fn lower(
    program: &mut Program,
    kernel: &Kernel,
    body: &Body,
    abilities: Abilities,
    launcher: Launcher,
) -> Lowered<Shader> {
    let body = without_if_values(&mut program.types, body);
    let (body, mut resources, arguments) = interface::bind(program, kernel, &body, launcher);
    let Program { types, functions, .. } = program;
    let body = collectives::expand(types, &body, &mut resources, kernel.group_size, abilities);
    let body = copies::expand(types, &body);
    let body = vectors::scalarise(types, &body);
    let body = arithmetic::expand(types, functions, &body, abilities)?;
    let body = simplify(types, body, 0);
    let body = memory::lower(types, &body, &mut resources, abilities)?;
    let body = simplify(types, body, 0);
    let body = wide::split(types, &body, abilities);
    let body = narrow::widen(types, &body, abilities);
    let body = simplify(types, body, 0);
    let body = workarounds::apply(types, &body, kernel.group_size[0], abilities);
    let mut body = flatten_exits(types, &body);
    sweep(&mut body, 0);

    if let Some(span) = too_deep(&body, Body::ROOT, 0) {
        let what = format!("nest more than {MAX_NESTING} branches and loops");
        return refuse(span, what, "each `elif` is one more level", "look the case up in an array");
    }
    let float64 = first_float64(&body);
    if let Some(span) = float64.filter(|_| !abilities.float64) {
        let help = "add `--spirv-features +Float64`, or compute in `f32`";
        return refuse(span, "use `f64` without the capability `Float64`", "this is an `f64`", help);
    }
    Ok(Shader { body, resources, arguments, float64 })
}

fn too_deep(body: &Body, region: RegionId, depth: usize) -> Option<Span> {
    body.regions[region].insts.iter().map(|&value| &body[value]).find_map(|inst| {
        let within = |nested| if depth < MAX_NESTING { too_deep(body, nested, depth + 1) } else { Some(inst.span) };
        inst.op.regions().find_map(within)
    })
}

fn first_float64(body: &Body) -> Option<Span> {
    let mut first = None;
    body.walk(Body::ROOT, &mut |_, inst| {
        let mut is_used = inst.ty == TypeId::F64 && !matches!(inst.op, Op::Const(_));
        inst.op.for_each_operand(|operand| is_used |= body[operand].ty == TypeId::F64);
        // What fetches the arguments has no place of its own.
        if is_used && first.is_none_or(|span| span == Span::NONE) {
            first = Some(inst.span);
        }
    });
    first
}
