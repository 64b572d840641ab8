//! Watching passes run, whether they are ours or MLIR's.

use crate::dialect::PrintOptions;

/// A pass under the two names that MLIR's reports use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pass {
    pub name: &'static str,
    pub argument: &'static str,
}

impl Pass {
    pub const CANONICALIZE: Pass = Pass::new("Canonicalizer", "canonicalize");
    pub const CSE: Pass = Pass::new("CSE", "cse");

    pub const fn new(name: &'static str, argument: &'static str) -> Pass {
        Pass { name, argument }
    }
}

/// A module between two passes.
pub trait Snapshot {
    fn text(&self, options: PrintOptions) -> String;
    fn operation_count(&self) -> usize;
}

pub trait Observer {
    fn before(&mut self, pass: Pass, module: &dyn Snapshot);
    /// Not called for a pass that fails.
    fn after(&mut self, pass: Pass, module: &dyn Snapshot);
}

/// Watches nothing.
impl Observer for () {
    fn before(&mut self, _: Pass, _: &dyn Snapshot) {}
    fn after(&mut self, _: Pass, _: &dyn Snapshot) {}
}
