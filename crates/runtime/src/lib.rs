//! What Thrust programs link to run kernels: devices, buffers and threads. Nothing here knows the compiler.

pub mod device;
pub mod fault;
pub mod kernel;
pub mod vulkan;
