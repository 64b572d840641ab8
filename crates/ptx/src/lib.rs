//! Parses, checks, prints and summarises PTX, NVIDIA's virtual instruction set, from version 1.4 to 9.5.
//!
//! [`parse`] gives a typed [`Module`] that borrows from the text. Every node has a [`Span`] and implements
//! `serde::Serialize`. A module's `Display` is formatted PTX, with its comments.
//!
//! ```
//! let text = "
//!     .version 8.0
//!     .target sm_75
//!     .entry clear(.param .u64 out) .reqntid 64 {
//!         .reg .b64 %rd<2>;
//!         ld.param.u64 %rd1,[out];  st.global.u32 [%rd1],0; // one word
//!     }";
//! let module = thrust_ptx::parse(text).expect("valid syntax");
//! assert!(thrust_ptx::check(&module).is_empty());
//!
//! let kernel = module.entries().next().expect("one kernel");
//! assert_eq!(kernel.name.text, "clear");
//! assert_eq!(kernel.parameters[0].byte_size(), 8);
//! assert_eq!(kernel.launch_bounds().required_threads, Some([64, 1, 1]));
//! assert!(module.to_string().contains("    st.global.u32 [%rd1], 0; // one word\n"));
//! ```
//!
//! [`parse_recovering`] carries on after a syntax error, and [`check`] finds what a grammar cannot:
//!
//! ```
//! let (module, errors) = thrust_ptx::parse_recovering(".version 8.0 .target sm_75 .entry k { rett; bra done; }");
//! assert_eq!(errors[0].message, "unknown opcode `rett`");
//! assert_eq!(errors[0].help.as_deref(), Some("did you mean `ret`?"));
//! assert_eq!(thrust_ptx::check(&module)[0].message, "undeclared label `done`");
//! ```
//!
//! All instructions share one type, [`Instruction`]. What the crate knows of each is a row in the table behind
//! [`Opcode`], and modifiers keep the order in which they were written.

mod check;
mod diagnostic;
mod isa;
mod lex;
mod parse;
mod print;
mod stats;
mod tree;

pub use check::check;
pub use diagnostic::{Diagnostic, MAX_DIAGNOSTICS, Severity};
pub use isa::*;
pub use parse::{MAX_NESTING, parse, parse_recovering};
pub use stats::{KernelStats, ParameterStats, Stats, stats};
pub use tree::*;
