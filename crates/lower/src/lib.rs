//! Passes from IR to IR. Nothing here knows the syntax or a back end.

mod addresses;
mod algebra;
mod atomic;
mod collective;
pub mod cpu;
pub mod cuda;
pub mod describe;
mod editor;
mod emitter;
mod exits;
mod functions;
pub mod host;
mod inline;
mod intrinsics;
mod known;
mod legality;
mod observed;
mod origins;
mod rewrite;
mod split;
mod sweep;
pub mod vulkan;

use thrust_diagnostics::Diagnostic;
use thrust_ir::{Body, Kernel, Program};

pub use addresses::root;
pub use emitter::Emitter;
pub use exits::flatten_exits;
pub use functions::{Externals, c_function, direct_call};
pub use inline::{Options, inline, simplify};
pub use observed::prepare_observed;
pub use origins::Origins;
pub use rewrite::{Rewriter, Step, rewrite};
pub use sweep::sweep;

/// Who launches a kernel on a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launcher {
    /// Ours, which may cover a large grid by several launches, and tells each where it lies.
    Runtime,
    Foreign,
}

/// A function with its calls inlined. Its parameters are still its first locals, and its constants and the addresses of
/// its variables stand at the top of the root region.
#[derive(Clone, Debug)]
pub struct Flat {
    /// Its spans mean something only to `origins`.
    pub body: Body,
    pub origins: Origins,
}

impl Flat {
    /// The body with ordinary spans. Code from the library stands where the user called it.
    pub fn located(&self) -> Body {
        let mut body = self.body.clone();
        body.insts.iter_mut().for_each(|inst| inst.span = self.origins.position(inst.span));
        body
    }
}

/// Makes a kernel one body that calls only intrinsics, or says what it does that no device can.
/// With `keep_faults`, loads, divisions and shifts stay even if their results are unused.
pub fn prepare(program: &mut Program, kernel: &Kernel, keep_faults: bool) -> Result<Flat, Vec<Diagnostic>> {
    let options = Options { inlines: &|_, _| true, for_device: true, keep_faults };
    let flat = inline(program, kernel.function, &options).map_err(|error| vec![*error])?;
    let errors = legality::check(program, kernel, &flat);
    if errors.is_empty() { Ok(flat) } else { Err(errors) }
}
