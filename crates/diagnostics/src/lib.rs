//! Source files, spans and diagnostics. Nothing here knows any language.

mod diagnostic;
mod render;
mod source;
mod suggest;

pub use diagnostic::{Diagnostic, Label, Severity};
pub use render::{Style, render, render_json};
pub use source::{FileId, Location, MAX_SOURCE_BYTES, SourceFile, SourceMap, Span};
pub use suggest::closest;
