//! The command line: each flag is seen in an output or in a running program.

mod abi;
mod code_generation;
mod cross;
mod debugger;
mod diagnostics;
mod gcc;
mod gcc_intrinsics;
mod general;
mod housekeeping;
mod import_c;
mod kernels;
mod libraries;
mod linking;
mod machine_code;
mod optimiser;
mod outputs;
mod project;
mod ptx;
mod random_programs;
mod reference;
mod running;
mod sanitizers;
mod source_files;
mod targets;
mod versioned_loops;
