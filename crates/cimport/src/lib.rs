//! `importC`: a C header in, Thrust declarations out. libclang is loaded on first use.
//!
//! The text is in the dialect for generated code: every C name stands in backticks, so it may be a Thrust keyword.

mod declarations;
mod macros;
mod parse;
mod records;
mod types;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use clang::{Clang, Index};
use thrust_diagnostics::Diagnostic;

use crate::declarations::Translator;
use crate::parse::Parser;

/// Whose declarations are offered. The types that those need come with them, wherever they are declared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    MainOnly,
    TransitiveNoSystem,
    #[default]
    TransitiveAll,
}

pub struct Request<'a> {
    /// As between the quotes of `#include`.
    pub header: &'a str,
    /// The folder that is searched first.
    pub folder: &'a Path,
    pub triple: &'a str,
    /// For Clang.
    pub arguments: &'a [String],
    pub scope: Scope,
}

pub struct Import {
    /// Where the header was found.
    pub path: PathBuf,
    pub source: String,
    /// The names that Thrust cannot use, each with the reason.
    pub skipped: Vec<(String, String)>,
    /// Without labels, and none about system headers.
    pub warnings: Vec<Diagnostic>,
    pub files_read: Vec<PathBuf>,
}

/// The errors have no labels: they hold Clang's positions as text.
pub fn import(request: &Request<'_>) -> Result<Import, Vec<Diagnostic>> {
    // The bindings allow one instance at a time.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let clang = Clang::new().map_err(|cause| {
        let error = failure("`importC` needs libclang, which could not be loaded").note(cause);
        vec![error.help("install it (`libclang1-22` and `libclang-common-22-dev` on Debian), or set `LIBCLANG_PATH`")]
    })?;
    let index = Index::new(&clang, false, false);
    let parser = Parser::new(&index, request)?;

    let header = parser.header()?;
    let warnings = parser.diagnostics(&header)?;
    let candidates = macros::candidates(&header);
    let probed = parser.with_probes(&macros::probes(&candidates))?;

    let files_read = parse::included_files(&header);
    let path = parse::named_header(&header).ok_or_else(|| vec![failure("Clang did not read the header")])?;
    let mut translator = Translator::new(&probed, request.scope, &path);
    translator.declarations();
    translator.macros(&probed, &candidates);
    let Translator { source, skipped, warnings: own, .. } = translator;
    Ok(Import { path, source, skipped, warnings: [warnings, own].concat(), files_read })
}

fn failure(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(message).code("E0100")
}
