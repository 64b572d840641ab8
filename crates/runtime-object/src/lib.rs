//! The runtime library, compiled into one object for programs to link.

/// Position-independent, for the machine that the compiler runs on. Link it with `--gc-sections`.
pub static OBJECT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.o"));

/// What the name of each symbol that [`OBJECT`] offers starts with.
pub const PREFIX: &str = "thrust_rt_";
