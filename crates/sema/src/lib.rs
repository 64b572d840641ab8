//! Thrust's modules, names, types, constants and generics: source files in, IR out.
//!
//! Declarations are resolved when first needed, so their order does not matter. A body is checked one statement at a
//! time: its expressions become typed nodes (`expr`), which go straight to the IR builder.

mod analyzer;
mod builtins;
mod c_headers;
mod expr;
mod host;
mod items;
mod kernels;
mod lints;
mod modules;
mod names;
mod stmt;
mod target;
mod tensors;
mod types;
mod unknown_names;

use std::path::PathBuf;

use analyzer::Analyzer;
pub use analyzer::{MAX_INSTANCES, MAX_INSTANTIATION_DEPTH};
pub use host::{CHeader, Host, HostFile, MachineFact, Options, Target};
use thrust_diagnostics::{Diagnostic, SourceMap};
use thrust_ir::{Program, UnitId};

/// The stack on which every program within the limits can be analysed.
pub const STACK_BYTES: usize = 1 << 30;

pub struct Analysis {
    /// `None` if there is an error. It holds all of the user's files, and what they reach of the library.
    pub program: Option<Program>,
    /// The unit of each root that could be read.
    pub roots: Vec<UnitId>,
    /// Every error and warning, in the order of the text. The caller drops the warnings that are switched off.
    pub diagnostics: Vec<Diagnostic>,
}

/// Checks the files and all that they import. It recurses as deep as they nest: see [`STACK_BYTES`].
pub fn analyze(roots: &[PathBuf], options: &Options, host: &mut dyn Host, sources: &mut SourceMap) -> Analysis {
    let arena = bumpalo::Bump::new();
    let mut analyzer = Analyzer::new(&arena, options, host, sources);
    let roots: Vec<UnitId> = roots.iter().filter_map(|path| analyzer.load_root(path)).collect();
    roots.iter().for_each(|&root| analyzer.modules[root].is_root = true);
    analyzer.makes_code = analyzer.host.wants_code() || analyzer.may_use_devices();
    analyzer.find_shape_generics();
    analyzer.check_items();
    if !analyzer.failed {
        analyzer.name_symbols();
        analyzer.require_main(&roots);
    }
    if !analyzer.failed {
        analyzer.lint_unused_declarations();
        analyzer.lint_kernels();
    }
    let Analyzer { program, mut diagnostics, failed, .. } = analyzer;
    if cfg!(debug_assertions) && !failed {
        thrust_ir::verify(&program).unwrap_or_else(|fault| panic!("{fault} at {}", sources.describe(fault.span)));
    }
    diagnostics.sort_by_key(|diagnostic| diagnostic.trail.last().map_or(diagnostic.span(), |step| step.0).start);
    Analysis { program: (!failed).then_some(program), roots, diagnostics }
}
