//! Errors, whose first line is the one that the tutorial's compiler prints.

use thrust_diagnostics::{Diagnostic, SourceMap, Span, Style, render};

use crate::dialect::Location;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub struct Error {
    /// What stands before the message on the first line.
    prefix: String,
    diagnostic: Box<Diagnostic>,
}

impl Error {
    pub fn new(prefix: impl Into<String>, diagnostic: Diagnostic) -> Error {
        Error { prefix: prefix.into(), diagnostic: Box::new(diagnostic) }
    }

    pub fn at(location: &Location, message: impl Into<String>) -> Error {
        Error::labelled(location, message, "")
    }

    pub fn labelled(location: &Location, message: impl Into<String>, label: impl Into<String>) -> Error {
        let prefix = if location.is_unknown() { "error: ".to_owned() } else { format!("{location}: error: ") };
        Error::new(prefix, Diagnostic::error(message).at(location.span, label))
    }

    /// Some of the original's messages say `error:` twice.
    pub(crate) fn stuttering(mut self) -> Error {
        self.prefix += "error: ";
        self
    }

    pub fn with(mut self, addition: impl FnOnce(Diagnostic) -> Diagnostic) -> Error {
        *self.diagnostic = addition(*self.diagnostic);
        self
    }

    pub fn note(self, note: impl Into<String>) -> Error {
        self.with(|diagnostic| diagnostic.note(note))
    }

    pub(crate) fn also(self, span: Span, label: impl Into<String>) -> Error {
        self.with(|diagnostic| diagnostic.also(span, label))
    }

    pub fn first_line(&self) -> String {
        format!("{}{}", self.prefix, self.diagnostic.message)
    }

    /// The first line, and the source excerpt below it.
    pub fn render(&self, sources: &SourceMap, style: Style) -> String {
        let untitled = Diagnostic { message: String::new(), ..(*self.diagnostic).clone() };
        let rendered = render(&untitled, sources, style);
        let excerpt = rendered.split_once('\n').map_or("", |(_, rest)| rest);
        format!("{}\n{excerpt}", self.first_line().replace(char::is_control, "\u{fffd}"))
    }

    pub fn into_diagnostic(self) -> Diagnostic {
        *self.diagnostic
    }
}
