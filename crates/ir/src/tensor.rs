//! Whole-array operations. The tensor stage replaces them all, so no back end sees one.
//!
//! A tensor is a pointer to an opaque struct ([`crate::Types::tensor`]). A front end loads, stores, copies and passes
//! it like any pointer, and never frees it. A value of such a type is used only in the region that defines it.

use crate::{BinaryOp, CompareOp, FunctionId, TypeId, UnaryOp, Value};

pub const MAX_RANK: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TensorType {
    pub element: TypeId,
    /// `None` is an extent known only at run time.
    pub extents: Vec<Option<u64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    Sum,
    /// A NaN wins, as it does for the three below.
    Min,
    Max,
    /// The first position of the least element, as an `s64`.
    ArgMin,
    ArgMax,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TensorOp {
    pub kind: TensorKind,
    pub operands: Vec<Value>,
}

/// Operands are listed in brackets. Extents, bounds and indices may have any integer type, and a `usize` in a variant
/// is an axis. The front end has checked what the types tell; the rest is checked when the program runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TensorKind {
    /// This and the next five work element by element. Scalars, and extents whose type says 1, stretch.
    Unary(UnaryOp),
    /// An integer divided by zero gives 0.
    Binary(BinaryOp),
    Compare(CompareOp),
    Convert,
    /// `[condition, if_true, if_false]`
    Select,
    Map(FunctionId),

    /// `[value, extents…]`
    Full,
    /// `[extents…]`: each element's place in row-major order, as an `s64`.
    Positions,
    /// `[pointer, extents…]`: a copy of the elements there.
    FromPointer,
    /// `[buffer, extents…]`: a copy of a buffer of the runtime.
    FromBuffer,
    /// `[path]`
    ReadNpy,

    /// `[x]`. The axis stays, with extent 1.
    Reduce(Reduction, usize),
    /// `[x]`, giving rank 0.
    ReduceAll(Reduction),
    Mean(usize),
    CumulativeSum(usize),
    Matmul,

    /// `[x]`. Axis `i` of the result is axis `axes[i]` of `x`.
    Permute(Vec<usize>),
    /// `[x, extents…]`. One extent may be the constant -1, for what the others leave.
    Reshape,
    Squeeze(usize),
    /// `[x, start, end]`
    Slice(usize),
    /// `[x, index]`
    At(usize),
    Concat(usize),
    /// `[x, before, after, value]`
    Pad(usize),
    /// `[x, indices]`
    Take(usize),
    /// `[x, part, starts…]`
    Update,
    /// `[x, indices, values]`, where `values` stretches to the shape that `Take` would give.
    ScatterAdd(usize),

    /// `[x]`: the same tensor as the instruction's type, whose constant extents it has to have.
    Fit,
    /// `[x, other]`, giving nothing: `x` on `axis` equals `other` on `other_axis`, since both are called `name`.
    SameExtent {
        name: String,
        axis: usize,
        other_axis: usize,
    },
    /// `[x, extent]`, giving nothing: `x` has that extent on `axis`, since it is called `name`.
    NamedExtent {
        name: String,
        axis: usize,
    },

    /// `[x]`, giving an integer.
    Extent(usize),
    /// `[x, indices…]`, giving a scalar.
    Element,
    Print,
    /// `[path, x]`
    WriteNpy,
    /// `[x, pointer]`
    CopyTo,
    /// `[x]`, giving a buffer of the runtime that is valid until its `EndLoan`.
    Lend,
    /// Ends the newest loan.
    EndLoan,
}
