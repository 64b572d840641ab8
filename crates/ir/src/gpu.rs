//! Kernels, and the operations that only they and their launches use.

use rustc_hash::FxHashMap;

use crate::{BinaryOp, FunctionId, GlobalId, Value};

/// What a program says about its kernels.
#[derive(Clone, Debug, Default)]
pub struct Gpu {
    /// In the order of their declaration or instantiation.
    pub kernels: Vec<Kernel>,
    /// Globals that exist once for each workgroup and start uninitialised. Their addresses are generic pointers.
    pub shared: Vec<GlobalId>,
    /// Functions without code of their own, such as C's `expf`, and what a device calls instead.
    pub substitutes: FxHashMap<FunctionId, FunctionId>,
    /// Functions on `f32` for which a `@fastMath` caller may use a device's own instruction.
    pub approximations: FxHashMap<FunctionId, Approximation>,
    /// Functions without code that stand for entries of PTX files, with the parameters that one launch gives them.
    pub imported: FxHashMap<FunctionId, ImportedKernel>,
    /// Whether the source uses any [`GpuOp`], so that other programs need no search for one.
    pub has_operations: bool,
}

#[derive(Clone, Debug)]
pub struct ImportedKernel {
    pub entry: String,
    /// The whole file, as a C string.
    pub text: GlobalId,
    /// Zeros if the entry leaves it to the launch.
    pub group_size: [u32; 3],
}

impl Gpu {
    pub fn kernel(&self, function: FunctionId) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.function == function)
    }
}

#[derive(Clone, Debug)]
pub struct Kernel {
    /// Gives `Void`. Each pointer parameter is a buffer, and no other parameter holds a pointer.
    pub function: FunctionId,
    /// An identifier, such as `saxpy` or `scan_u16`. Kernels of different files may share it.
    pub entry: String,
    pub group_size: [u32; 3],
    /// For each parameter, whether it is a `const` pointer.
    pub read_only: Vec<bool>,
}

/// A number that tells a work item where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Coordinate {
    GlobalId,
    LocalId,
    GroupId,
    GroupSize,
    GroupCount,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    Sum,
    /// On floats, a NaN counts only if every item has one. So it does for `Max`.
    Min,
    Max,
    /// The sum over the items before this one, counted with the first axis fastest.
    Scan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Approximation {
    Sqrt,
    Exp,
    Log,
    Sin,
    Cos,
}

/// Only the lowering for Vulkan leaves these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Native {
    Sqrt,
    Fma,
    Abs,
    Floor,
    Ceil,
    Truncate,
    RoundEven,
    /// Of a NaN and a number, the number. So it is for `Max`.
    Min,
    Max,
    /// A float as an integer that holds it, toward zero.
    ToInteger,
    CountOnes,
    ReverseBits,
    /// The position of the highest set bit of a `u32`, or all ones for 0.
    HighestBit,
    /// The upper half of the product of two `u32`.
    MultiplyHigh,
    /// The `f64` made of a low and a high word.
    FromWords,
    LowWord,
    HighWord,
    /// Over the items of the subgroup that are running.
    Subgroup(Collective),
    /// These three ignore their operands.
    SubgroupId,
    SubgroupCount,
    /// The item's place in its subgroup.
    SubgroupLane,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GpuOp {
    /// A `u32`. The axis is 0, 1 or 2.
    Coordinate(Coordinate, u8),
    /// Waits for the workgroup, and orders its accesses to shared variables and buffers.
    Barrier,
    /// Combines an integer or a float of each item of the workgroup. It is a barrier too.
    Collective(Collective, Value),
    /// Float arithmetic inlined from a `@fastMath` function: it may be contracted, reordered and approximated.
    Fast(BinaryOp, Value, Value),
    /// The device's own instruction, on an `f32`.
    Approximate(Approximation, Value),
    /// An instruction that Vulkan devices have. One with fewer than three operands repeats its last.
    Native(Native, [Value; 3]),
    /// On the host: an untyped pointer to the description that the runtime launches this kernel by.
    Describe(FunctionId),
}
