//! Stands in for `libcuda.so.1`, so that tests run the PTX and the runtime's CUDA device on a machine without a GPU.
//!
//! It interprets the instructions that LLVM emits for kernels, as the PTX manual describes them. Like a real device, it
//! refuses misaligned and stray accesses and launches beyond its limits. It says nothing about speed, or about memory
//! ordering: work items run one at a time.

mod arithmetic;
mod decode;
mod driver;
mod execute;
mod memory;
mod module;

/// The file that Cargo makes of this crate.
pub const LIBRARY: &str = "libthrust_cuda_simulator.so";

type Result<T> = std::result::Result<T, String>;
