//! Sizes, alignments and address spaces, read from LLVM's data layout.

use thrust_ir::{DataLayout, FloatType, Layout};

use crate::ffi::Context;
use crate::{Options, Result, Target};

/// LLVM's address spaces for what has none in the source.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spaces {
    /// Where a plain pointer points.
    pub generic: u32,
    pub globals: u32,
}

pub(super) fn measure(target: &Target) -> Result<(DataLayout, Spaces)> {
    let (machine, context) = (target.machine(&Options::default())?, Context::create());
    let module = context.module("");
    module.aim_at(machine);
    let (sizes, text) = (module.sizes(), module.layout_text());
    let spaces = Spaces {
        generic: if target.family() == "spv" { 4 } else { 0 },
        globals: text.split('-').find_map(|part| part.strip_prefix('G')?.parse().ok()).unwrap_or(0),
    };
    let pointer = context.pointer(spaces.generic);
    let floats = [FloatType::F32, FloatType::F64, FloatType::F80, FloatType::F128, FloatType::DoubleDouble];
    let layout = DataLayout {
        big_endian: text.split('-').any(|part| part == "E"),
        pointer: Layout { size: sizes.size(pointer), align: sizes.align(pointer) },
        int_aligns: [8, 16, 32, 64, 128].map(|bits| sizes.align(context.int(bits))),
        float_aligns: floats.map(|float| sizes.align(context.float(float))),
        // The limits that C compilers set, which LLVM's layout does not record.
        max_vector_align: match target.family() {
            "aarch64" => 16,
            "arm" | "s390" => 8,
            _ => 64,
        },
    };
    context.dispose();
    machine.dispose();
    Ok((layout, spaces))
}
