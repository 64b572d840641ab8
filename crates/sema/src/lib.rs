//! Thrust's modules, names, types, constants and generics: source files in, IR out.

mod host;

use std::path::PathBuf;

pub use host::{CHeader, Host, HostFile, MachineFact, Options, Target};
use thrust_diagnostics::{Diagnostic, SourceMap};
use thrust_ir::{Program, UnitId};

pub struct Analysis {
    /// `None` if there is an error. It holds all of the user's files, and what they reach of the library.
    pub program: Option<Program>,
    /// The unit of each root that could be read.
    pub roots: Vec<UnitId>,
    /// Every error and warning, in the order of the text. The caller drops the warnings that are switched off.
    pub diagnostics: Vec<Diagnostic>,
}

/// Checks the files and all that they import. It recurses as deep as they nest: see [`STACK_BYTES`].
pub fn analyze(_roots: &[PathBuf], _options: &Options, _host: &mut dyn Host, _sources: &mut SourceMap) -> Analysis {
    Analysis { program: None, roots: Vec::new(), diagnostics: vec![Diagnostic::error("the front end is not here yet")] }
}

/// The stack on which every program within the limits can be analysed.
pub const STACK_BYTES: usize = 1 << 30;
