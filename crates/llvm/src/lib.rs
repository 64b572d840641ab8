//! The LLVM back end. A [`Part`] of a program becomes a [`Module`] for a [`Target`], which is optimised and then
//! written as an object, assembly, IR or bitcode.

mod abi;
mod attributes;
mod codegen;
mod ffi;
mod intrinsics;
mod module;
mod options;
mod part;
mod pipeline;
mod target;
mod types;

pub use ffi::{host_cpu, host_features, host_triple, link_elf};
pub use intrinsics::check_intrinsic;
pub use module::Module;
pub use options::{
    CodeModel, DebugInfo, DenormalMode, Denormals, Duplicates, OptLevel, Options, Relocation, Sanitizer, Tuning,
};
pub use part::{Exposure, Part};
pub use pipeline::pass_names;
pub use target::{AbiChoice, ObjectFormat, Target, TargetOptions, architectures};
pub use thrust_ir::World;

pub type Result<T> = std::result::Result<T, Box<thrust_diagnostics::Diagnostic>>;
