//! What Thrust programs link for kernels, tensors and Python modules. Nothing here knows the compiler.
//!
//! Programs see the functions whose names start with `thrust_rt_`. Those that can fail give `false` after recording
//! the cause with [`fault::report`].

pub mod buffers;
pub mod checker;
pub mod cpu;
pub mod cuda;
pub mod device;
pub mod devices;
pub mod entry;
pub mod fault;
pub mod kernel;
pub mod pool;
pub mod processor;
pub mod python;
pub mod tensor;
pub mod vulkan;
