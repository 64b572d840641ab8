//! The stages that `-stop-at` names.

use thrust_diagnostics::Diagnostic;

/// In the order of upstream's pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Lexing,
    Parsing,
    Scopes,
    Verification,
    Types,
    Analysis,
    Attributes,
    Linter,
    Intrinsics,
    Conventions,
    Codegen,
}

impl Stage {
    /// The stage that a diagnostic of the front end belongs to.
    ///
    /// The front end checks all of this in one pass, so stopping early means leaving out what later stages report.
    pub(crate) fn of(diagnostic: &Diagnostic) -> Stage {
        if !diagnostic.is_error() {
            return Stage::Linter;
        }
        match diagnostic.code.and_then(|code| code[1..].parse::<u32>().ok()) {
            Some(14..=18) => Stage::Scopes,
            Some(26 | 27 | 44..=46) => Stage::Verification,
            Some(19..=23 | 30..=32 | 39 | 49..=53 | 57) => Stage::Types,
            Some(6..=8 | 36 | 38 | 47 | 56 | 60 | 61) => Stage::Analysis,
            Some(11..=13 | 33) => Stage::Attributes,
            Some(25 | 34) => Stage::Intrinsics,
            Some(24) => Stage::Conventions,
            _ => Stage::Parsing,
        }
    }
}
