use std::fmt;

use serde::Serialize;

use crate::Span;

/// Parsing stops after this many errors; checking reports this many errors and as many warnings.
pub const MAX_DIAGNOSTICS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// `ptxas` refuses this too.
    Error,
    /// Probably a mistake, but `ptxas` may accept it.
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub span: Span,
    /// Another place that explains this one.
    pub related: Option<(Span, &'static str)>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub(crate) fn error(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Error, message: message.into(), span, related: None, help: None }
    }

    pub(crate) fn warning(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(span, message) }
    }

    pub(crate) fn related(self, span: Span, message: &'static str) -> Diagnostic {
        Diagnostic { related: Some((span, message)), ..self }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Diagnostic {
        Diagnostic { help: Some(help.into()), ..self }
    }

    /// Offers the candidate that is a slip of the finger away from `word`, written after `prefix`.
    pub(crate) fn suggest<'a>(self, prefix: &str, word: &str, candidates: impl Iterator<Item = &'a str>) -> Diagnostic {
        const LONGEST_COMPARED: usize = 64;
        let allowed = (word.len() / 3).clamp(1, 3);
        let nearest = candidates
            .filter(|candidate| word.len() <= LONGEST_COMPARED && candidate.len().abs_diff(word.len()) <= allowed)
            .map(|candidate| (strsim::osa_distance(&word.to_lowercase(), &candidate.to_lowercase()), candidate))
            .min();
        match nearest {
            Some((distance, name)) if distance <= allowed => self.help(format!("did you mean `{prefix}{name}`?")),
            _ => self,
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} (at byte {})", self.message, self.span.start)
    }
}

impl std::error::Error for Diagnostic {}
