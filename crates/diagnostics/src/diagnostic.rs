//! A diagnostic as data.

use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    pub span: Span,
    pub message: String,
    /// Whether this is the fault itself rather than something that explains it.
    pub primary: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Option<&'static str>,
    pub message: String,
    pub labels: Vec<Label>,
    /// The way here, innermost first: instantiations, calls or imports. Each step has an excerpt of its own.
    pub trail: Vec<(Span, String)>,
    pub notes: Vec<String>,
    pub helps: Vec<String>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            severity: Severity::Error,
            code: None,
            message: message.into(),
            labels: Vec::new(),
            trail: Vec::new(),
            notes: Vec::new(),
            helps: Vec::new(),
        }
    }

    pub fn warning(message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(message) }
    }

    pub fn code(mut self, code: &'static str) -> Diagnostic {
        self.code = Some(code);
        self
    }

    /// Marks the fault. The label may be empty.
    pub fn at(mut self, span: Span, label: impl Into<String>) -> Diagnostic {
        self.labels.push(Label { span, message: label.into(), primary: true });
        self
    }

    /// Marks something that explains the fault.
    pub fn also(mut self, span: Span, label: impl Into<String>) -> Diagnostic {
        self.labels.push(Label { span, message: label.into(), primary: false });
        self
    }

    /// Adds the next step outwards to the trail.
    pub fn via(mut self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.trail.push((span, message.into()));
        self
    }

    /// Adds a fact that explains the fault.
    pub fn note(mut self, note: impl Into<String>) -> Diagnostic {
        self.notes.push(note.into());
        self
    }

    /// Adds what to do about the fault.
    pub fn help(mut self, help: impl Into<String>) -> Diagnostic {
        self.helps.push(help.into());
        self
    }

    pub fn maybe_help(mut self, help: Option<impl Into<String>>) -> Diagnostic {
        self.helps.extend(help.map(Into::into));
        self
    }

    /// Offers the candidate nearest to a misspelt word, if one is near.
    pub fn suggest<'a>(self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Diagnostic {
        self.maybe_help(crate::closest(word, candidates).map(|name| format!("did you mean `{name}`?")))
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Where the fault is, or [`Span::NONE`].
    pub fn span(&self) -> Span {
        self.labels.iter().find(|label| label.primary).map_or(Span::NONE, |label| label.span)
    }
}
