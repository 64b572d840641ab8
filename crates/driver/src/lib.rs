//! The compiler as a library: [`Options`] in, files and an [`Outcome`] out. It never touches the terminal.
//!
//! `pipeline` is the order of the stages, and the place to start reading.

mod artefact;
mod codegen;
mod depfile;
mod emit;
mod entry;
mod explain;
mod export;
mod failure;
mod files;
pub mod flags;
mod front;
mod gcc;
mod goal;
mod host;
mod intrinsics;
mod kernels;
mod ledger;
mod library;
mod link;
mod loops;
mod lower;
mod options;
mod outputs;
mod pipeline;
mod query;
mod run;
mod runtime;
mod stage;
mod tensors;
mod tools;
mod toy;
mod triple;

pub use artefact::Artefact;
pub use explain::explanation;
pub use failure::{Failure, Result};
pub use options::*;
pub use pipeline::{Observer, Outcome, compile};
pub use query::answer;
pub use run::Runnable;
pub use stage::Stage;
pub use tools::find_tool;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
