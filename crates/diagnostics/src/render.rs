//! Diagnostics as text for people and as JSON for tools.

use annotate_snippets::{Annotation, AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use serde_json::{Value, json};

use crate::{Diagnostic, Label, Severity, SourceMap, Span};

/// Labels further apart than this get separate excerpts, so that rendering never scans a whole file.
const NEARBY_LINES: u32 = 200;
/// A longer line is generated text. It is not shown, because laying it out for each message would take quadratic time.
const MAX_LINE_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Colour,
}

impl Style {
    /// Colour if standard error is a terminal and `NO_COLOR` does not forbid it.
    pub fn for_stderr() -> Style {
        use std::io::IsTerminal;
        let forbidden = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        if std::io::stderr().is_terminal() && !forbidden { Style::Colour } else { Style::Plain }
    }
}

/// The diagnostic with its source excerpts, ending in a line break.
pub fn render(diagnostic: &Diagnostic, sources: &SourceMap, style: Style) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let mut title = level.primary_title(&diagnostic.message);
    if let Some(code) = diagnostic.code {
        title = title.id(code);
    }
    let main = Group::with_title(title)
        .elements(excerpts(&diagnostic.labels, sources))
        .elements(diagnostic.notes.iter().map(|note| Level::NOTE.message(printable(note))))
        .elements(diagnostic.helps.iter().map(|help| Level::HELP.message(printable(help))));
    let trail = diagnostic.trail.iter().map(|(span, message)| {
        let step = [Label { span: *span, message: String::new(), primary: true }];
        Group::with_title(Level::NOTE.secondary_title(printable(message))).elements(excerpts(&step, sources))
    });
    let groups: Vec<Group<'_>> = std::iter::once(main).chain(trail).collect();
    let renderer = if style == Style::Colour { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&groups) + "\n"
}

/// Messages quote the user's text, which must not be able to steer a terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

fn excerpts<'a>(labels: &[Label], sources: &'a SourceMap) -> Vec<Element<'a>> {
    let mut unshown: Vec<Element> = Vec::new();
    let mut ordered: Vec<&Label> = labels.iter().collect();
    ordered.sort_by_key(|label| !label.primary);
    let mut clusters: Vec<(crate::Location, Vec<&Label>)> = Vec::new();
    for label in ordered {
        let Some(at) = sources.locate(label.span) else { continue };
        let file = sources.file(at.file);
        if file.line_range(at.line).len() > MAX_LINE_BYTES {
            let origin = Origin::path(file.path().to_string_lossy()).line(at.line as usize);
            unshown.push(origin.char_column(at.column as usize).into());
            unshown.extend((!label.message.is_empty()).then(|| Level::NOTE.message(printable(&label.message)).into()));
            continue;
        }
        let near = |first: &crate::Location| first.file == at.file && first.line.abs_diff(at.line) <= NEARBY_LINES;
        match clusters.iter_mut().find(|(first, _)| near(first)) {
            Some((_, members)) => members.push(label),
            None => clusters.push((at, vec![label])),
        }
    }
    clusters
        .into_iter()
        .map(|(first, members)| excerpt(sources.file(first.file), &members).into())
        .chain(unshown)
        .collect()
}

fn excerpt<'a>(file: &'a crate::SourceFile, labels: &[&Label]) -> Snippet<'a, Annotation<'a>> {
    let whole = labels.iter().fold(labels[0].span, |all, label| all.to(label.span));
    let first_line = file.line_of(whole.start);
    let range = file.line_range(first_line).start..file.line_range(file.line_of(whole.end)).end;
    let origin = file.base() as usize + range.start;
    let annotations = labels.iter().map(|label| {
        let kind = if label.primary { AnnotationKind::Primary } else { AnnotationKind::Context };
        let text = (!label.message.is_empty()).then(|| printable(&label.message));
        kind.span(label.span.start as usize - origin..label.span.end as usize - origin).label(text)
    });
    Snippet::source(&file.text()[range])
        .path(file.path().to_string_lossy())
        .line_start(first_line as usize)
        .annotations(annotations)
}

/// The diagnostic as one line of JSON, without a line break.
pub fn render_json(diagnostic: &Diagnostic, sources: &SourceMap) -> String {
    let labelled = |span: Span, message: &str| {
        let mut place = position(span, sources);
        place["message"] = message.into();
        place
    };
    let labels = diagnostic.labels.iter().map(|label| {
        let mut place = labelled(label.span, &label.message);
        place["primary"] = label.primary.into();
        place
    });
    let mut object = labelled(diagnostic.span(), &diagnostic.message);
    object["severity"] = if diagnostic.is_error() { "error" } else { "warning" }.into();
    object["code"] = diagnostic.code.into();
    object["labels"] = labels.collect();
    object["trail"] = diagnostic.trail.iter().map(|(span, message)| labelled(*span, message)).collect();
    object["notes"] = json!(diagnostic.notes);
    object["helps"] = json!(diagnostic.helps);
    object["rendered"] = render(diagnostic, sources, Style::Plain).into();
    object.to_string()
}

fn position(span: Span, sources: &SourceMap) -> Value {
    let (start, end) = (sources.locate(span), sources.locate(span.after()));
    json!({
        "file": start.map(|at| sources.file(at.file).path().to_string_lossy()),
        "line": start.map(|at| at.line),
        "column": start.map(|at| at.column),
        "end_line": end.map(|at| at.line),
        "end_column": end.map(|at| at.column),
    })
}
