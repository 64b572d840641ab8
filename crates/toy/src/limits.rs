//! What is refused as too large. The manual lists the same figures.

/// Brackets of any kind, one inside another.
pub const NESTING: usize = 256;
/// The height of an expression's tree, which a chain of operators adds to.
pub const EXPRESSION_DEPTH: usize = 10_000;
pub const RANK: usize = 64;
/// The elements of one tensor.
pub const ELEMENTS: u64 = 1 << 28;
/// The members of a struct, with those of the structs inside it.
pub const STRUCT_MEMBERS: usize = 10_000;
/// Calls, one inside another.
pub const CALL_DEPTH: usize = 1_000;
/// The operations that inlining copies.
pub const INLINED_OPERATIONS: usize = 1_000_000;
/// Beyond this many affine operations, loops are left unfused: MLIR's time for that grows with their cube.
pub const FUSED_OPERATIONS: usize = 1_500;
/// A stack of this size holds everything within the limits above.
pub const STACK_BYTES: usize = 256 << 20;
