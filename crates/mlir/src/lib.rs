//! Everything that touches MLIR: Toy from its affine stage on, and the CPU's loops for tensors.

mod builder;
mod context;
mod module;
mod passes;
pub mod tensor;
pub mod toy;

pub use context::{Context, Message};
pub use module::Module;
