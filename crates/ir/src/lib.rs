//! The intermediate representation: typed, monomorphic and structured.
//!
//! - A [`Body`] is a tree of [`Region`]s. An instruction's [`Value`] is visible to the instructions after it in its own
//!   region, and in the regions nested in those. Anything else goes through a [`Local`].
//! - Only scalars, pointers and vectors are values. Structs and arrays live in memory and are named by their address.
//! - Pointers are typed. An address is a root followed by [`Op::Field`], [`Op::Element`] and [`Op::Offset`] steps, and
//!   only [`Op::Reinterpret`] changes what it points at.
//! - Integer arithmetic wraps and takes its signedness from its type. Division by zero, the minimum divided by -1 and
//!   shifts by the width or more are undefined.

mod body;
mod builder;
mod clobbers;
mod convention;
pub mod fold;
mod gpu;
mod layout;
mod op;
mod print;
mod program;
mod reach;
mod tensor;
mod types;
mod verify;

pub use body::{Body, Inst, Local, LocalId, Region, RegionId, Value};
pub use builder::Builder;
pub use convention::{Convention, ConventionFamily};
pub use gpu::{Approximation, Collective, Coordinate, Gpu, GpuOp, ImportedKernel, Kernel, Native};
pub use index_vec::IndexVec;
pub use layout::{DataLayout, Layout};
pub use op::{Access, AtomicOp, BinaryOp, Bits, Call, Callee, CompareOp, Op, Ordering, UnaryOp};
pub use print::print;
pub use program::{
    Assembly, Constant, Definition, Function, FunctionHints, FunctionId, Global, GlobalId, Inlining, Item, Linkage,
    Program, StackGuard, Startup, ThreadModel, Unit, UnitId,
};
pub use reach::World;
pub use tensor::{MAX_RANK, Reduction, TensorKind, TensorOp, TensorType};
pub use types::{Field, FloatType, IntType, Signature, Struct, StructId, Type, TypeId, Types};
pub use verify::{VerifyError, verify};

/// Declares a 32-bit index type for an [`IndexVec`].
#[macro_export]
macro_rules! id {
    ($(#[$doc:meta])* $visibility:vis $name:ident) => {
        index_vec::define_index_type! {
            $(#[$doc])* $visibility struct $name = u32;
            // The limit on source text keeps every table far below 2^32 entries.
            DISABLE_MAX_INDEX_CHECK = true;
        }
    };
}
