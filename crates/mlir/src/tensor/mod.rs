//! The CPU's code for fused groups of tensor operations: tiled, vectorised and spread over threads.
//!
//! | Group | Schedule |
//! |---|---|
//! | element by element, and reductions along rows | [`nest`], with [`rows`] for several passes and [`turned`] for transposes |
//! | element by element, with a short last axis | [`weave`] |
//! | reductions down columns, or along a few long rows | [`spread`] |
//! | products | [`matmul`] |
//! | running sums and scatters | [`serial`] |

mod accumulator;
mod analysis;
mod code;
mod element;
mod frame;
mod matmul;
mod memory;
mod nest;
mod number;
mod point;
mod reduce;
mod rows;
mod serial;
mod spread;
mod tiling;
mod traffic;
mod transpose;
mod turned;
mod weave;

use melior::ir::Location;
use thrust_ir::Program;
use thrust_tensor::{Group, Kind};

use self::analysis::Subject;
use self::code::{Code, Linkage};
use self::element::Element;
use self::frame::Frame;
use crate::passes::Step;
use crate::{Context, Message, Module, passes};

/// A processor's vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vectors {
    /// Sixteen registers of 16 bytes, as in SSE2. It also serves processors that have none.
    Basic,
    Neon,
    Avx2,
    Avx512,
}

impl Vectors {
    fn bytes(self) -> i64 {
        match self {
            Vectors::Basic | Vectors::Neon => 16,
            Vectors::Avx2 => 32,
            Vectors::Avx512 => 64,
        }
    }

    fn registers(self) -> i64 {
        if matches!(self, Vectors::Neon | Vectors::Avx512) { 32 } else { 16 }
    }

    /// Half of the second cache of the processors that have them.
    fn cache_bytes(self) -> i64 {
        if self == Vectors::Avx512 { 512 << 10 } else { 256 << 10 }
    }

    fn has_mask_registers(self) -> bool {
        self == Vectors::Avx512
    }

    fn masks_loads(self, element: Element) -> bool {
        self.has_mask_registers() || (self == Vectors::Avx2 && element.bytes() >= 4)
    }

    /// The symbol of a group's version for these vectors, where it has several.
    fn version_of(self, symbol: &str) -> String {
        format!("{symbol}.{}", format!("{self:?}").to_lowercase())
    }
}

/// The versions of code for any x86-64 processor, in the order of the runtime's `thrust_rt_vector_level`.
pub const X86_VERSIONS: [Vectors; 3] = [Vectors::Basic, Vectors::Avx2, Vectors::Avx512];

/// Which code a module holds for each group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// The only one, under the group's symbol.
    Only(Vectors),
    /// One of [`X86_VERSIONS`]. The first also defines the group's symbol, which picks among them.
    OneOfX86(Vectors),
}

/// Builds a function for each group, as [`Group`] describes it. The program gives types and the functions to call.
pub fn schedule<'c>(
    context: &'c Context,
    program: &Program,
    groups: &[(&str, &Group)],
    version: Version,
) -> Result<Module<'c>, Message> {
    let module = Module::new(context, Location::unknown(&context.raw));
    let (Version::Only(vectors) | Version::OneOfX86(vectors)) = version;
    let code = &Code::new(crate::builder::Builder::new(&context.raw, module.raw.body()), vectors);
    for &(symbol, group) in groups {
        let name = if version == Version::Only(vectors) { symbol.to_owned() } else { vectors.version_of(symbol) };
        code.define(&name, Linkage::Hidden, &[code.pointer_type()], |slots| {
            let subject = Subject { symbol, group, program, vectors, short: None };
            let frame = Frame::new(code, subject, slots[0]);
            let short = subject.possibly_short();
            let is_short = short.map_or(code.fact(false), |(axis, most)| frame.extent(axis).at_most(most));
            is_short.branch(|| emit(&Frame::new(code, Subject { short, ..subject }, slots[0])), || emit(&frame));
        });
        if version == Version::OneOfX86(X86_VERSIONS[0]) {
            dispatch(code, symbol);
        }
    }
    module.verify()?;
    Ok(module)
}

fn emit(frame: &Frame<'_>) {
    match frame.kind {
        Kind::Elementwise => nest::emit(frame, nest::contiguous_axis(frame.subject), None),
        Kind::Reduce { axis } => reduce::emit(frame, axis),
        Kind::Matmul { m, n, k, left, right, sum } => {
            matmul::emit(frame, thrust_tensor::Product { m, n, k, left, right, sum })
        }
        Kind::Scan { axis } => serial::scan(frame, axis),
        Kind::Scatter { serial } => serial::scatter(frame, serial),
    }
}

fn dispatch<'c>(code: &'c Code<'c>, symbol: &str) {
    code.define(symbol, Linkage::Hidden, &[code.pointer_type()], |slots| {
        let level = code.computed(code.query("thrust_rt_vector_level", &[], code.ty(Element::S64, None)));
        let run = |level: usize| {
            code.call(&X86_VERSIONS[level].version_of(symbol), slots, None);
        };
        level.less(2).branch(|| level.less(1).branch(|| run(0), || run(1)), || run(2));
    });
}

/// Removes what repeats or is not used. The schedules have folded their constants, so canonicalising would only take time.
pub fn simplify(module: &mut Module<'_>) -> Result<(), Message> {
    module.run(&[passes::CSE.on_module()], &mut ())
}

pub fn to_llvm_dialect(module: &mut Module<'_>) -> Result<(), Message> {
    // The schedules use no `memref`, `index` or `func`, and each pass takes time to set up.
    let is_needed =
        |step: &Step| !["memref", "index", "func"].iter().any(|dialect| step.pass.argument.contains(dialect));
    module.run(&passes::TO_LLVM.into_iter().filter(is_needed).collect::<Vec<_>>(), &mut ())
}
