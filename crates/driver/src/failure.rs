//! Why a step could not be done.

use std::io;
use std::path::Path;

use thrust_diagnostics::Diagnostic;

/// The errors that ended a step.
#[derive(Debug)]
pub struct Failure(pub Vec<Diagnostic>);

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Failure {
        Failure(vec![diagnostic])
    }
}

impl From<Box<Diagnostic>> for Failure {
    fn from(diagnostic: Box<Diagnostic>) -> Failure {
        Failure(vec![*diagnostic])
    }
}

impl From<Vec<Diagnostic>> for Failure {
    fn from(diagnostics: Vec<Diagnostic>) -> Failure {
        Failure(diagnostics)
    }
}

/// Fails with an error that has only a message.
pub(crate) fn fail<T>(message: impl Into<String>) -> Result<T> {
    Err(Diagnostic::error(message).into())
}

pub(crate) trait IoContext<T> {
    /// Words a failure as "cannot `verb` `path`".
    fn or_cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn or_cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.or_else(|error| fail(format!("cannot {verb} `{}`: {error}", path.display())))
    }
}
