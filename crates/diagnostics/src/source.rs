//! The text of every file in a compilation, addressed by one range of offsets.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::Diagnostic;

/// The most text that one [`SourceMap`] holds.
pub const MAX_SOURCE_BYTES: usize = 1 << 30;

/// A range of bytes in a [`SourceMap`]. Files never overlap, so a span also names its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The span of something that has no source text. It lies in no file.
    pub const NONE: Span = Span { start: 0, end: 0 };

    pub fn new(start: u32, end: u32) -> Span {
        Span { start, end }
    }

    /// The smallest span that covers both.
    pub fn to(self, other: Span) -> Span {
        Span::new(self.start.min(other.start), self.end.max(other.end))
    }

    /// The empty span just after this one.
    pub fn after(self) -> Span {
        Span::new(self.end, self.end)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);

/// A position as editors count it: lines and characters, both from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
}

#[derive(Debug)]
pub struct SourceFile {
    path: PathBuf,
    text: String,
    base: u32,
    line_starts: OnceLock<Vec<u32>>,
}

impl SourceFile {
    /// The path as the user wrote it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The offset of the file's first byte in its [`SourceMap`].
    pub fn base(&self) -> u32 {
        self.base
    }

    /// The span of a range of bytes in [`Self::text`].
    pub fn span(&self, range: std::ops::Range<usize>) -> Span {
        Span::new(self.base + range.start as u32, self.base + range.end as u32)
    }

    /// The line, from 1, that holds a [`SourceMap`] offset.
    pub fn line_of(&self, offset: u32) -> u32 {
        self.line_starts().partition_point(|&start| start <= offset - self.base) as u32
    }

    /// The bytes of a line in [`Self::text`], with its line break.
    pub fn line_range(&self, line: u32) -> std::ops::Range<usize> {
        let starts = self.line_starts();
        let end = starts.get(line as usize).map_or(self.text.len(), |&next| next as usize);
        starts[line as usize - 1] as usize..end
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(self.text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect()
        })
    }
}

#[derive(Debug, Default)]
pub struct SourceMap {
    files: Vec<SourceFile>,
}

impl SourceMap {
    /// Adds a file as it was read. A byte-order mark is dropped and CRLF becomes LF, so that the same text means the
    /// same wherever it was saved.
    pub fn add(&mut self, path: impl Into<PathBuf>, bytes: Vec<u8>) -> Result<FileId, Box<Diagnostic>> {
        let path = path.into();
        if self.next_base() as usize + bytes.len() > MAX_SOURCE_BYTES {
            let message = format!("`{}` takes the source text past the limit of 1 GiB", path.display());
            return Err(Box::new(Diagnostic::error(message)));
        }
        match String::from_utf8(bytes) {
            Ok(text) => Ok(self.push(path, normalise(text))),
            Err(error) => Err(Box::new(self.not_utf8(path, error.as_bytes(), error.utf8_error().valid_up_to()))),
        }
    }

    fn not_utf8(&mut self, path: PathBuf, bytes: &[u8], valid: usize) -> Diagnostic {
        let (before, after) = bytes.split_at(valid);
        let rest_of_line = after.split(|&byte| byte == b'\n').next().unwrap_or(after);
        let before = normalise(String::from_utf8_lossy(before).into_owned());
        let bad = before.len()..before.len() + char::REPLACEMENT_CHARACTER.len_utf8();
        let file = self.push(path, before + &String::from_utf8_lossy(&rest_of_line[..rest_of_line.len().min(80)]));
        Diagnostic::error("the file is not UTF-8 text")
            .at(self.file(file).span(bad), format!("the byte 0x{:02X} cannot stand here", after[0]))
            .help("save the file with the UTF-8 encoding")
    }

    fn push(&mut self, path: PathBuf, text: String) -> FileId {
        self.files.push(SourceFile { path, text, base: self.next_base(), line_starts: OnceLock::new() });
        FileId(self.files.len() as u32 - 1)
    }

    // One unused offset before each file keeps `Span::NONE` and end-of-file positions unambiguous.
    fn next_base(&self) -> u32 {
        self.files.last().map_or(0, |last| last.base + last.text.len() as u32) + 1
    }

    pub fn file(&self, id: FileId) -> &SourceFile {
        &self.files[id.0 as usize]
    }

    pub fn files(&self) -> impl Iterator<Item = (FileId, &SourceFile)> {
        (0..).map(FileId).zip(&self.files)
    }

    /// The file that holds a span; `None` for [`Span::NONE`].
    pub fn file_of(&self, span: Span) -> Option<FileId> {
        let after = self.files.partition_point(|file| file.base <= span.start);
        after.checked_sub(1).map(|index| FileId(index as u32))
    }

    /// Where a span starts.
    pub fn locate(&self, span: Span) -> Option<Location> {
        let id = self.file_of(span)?;
        let file = self.file(id);
        let line = file.line_of(span.start);
        let before = &file.text[file.line_range(line).start..(span.start - file.base) as usize];
        Some(Location { file: id, line, column: before.chars().count() as u32 + 1 })
    }

    /// Where a span starts, as `path:line:column`.
    pub fn describe(&self, span: Span) -> String {
        match self.locate(span) {
            Some(at) => format!("{}:{}:{}", self.file(at.file).path.display(), at.line, at.column),
            None => "<generated>".to_owned(),
        }
    }

    pub fn text(&self, span: Span) -> &str {
        self.file_of(span).map_or("", |id| {
            let file = self.file(id);
            &file.text[(span.start - file.base) as usize..(span.end - file.base) as usize]
        })
    }
}

fn normalise(mut text: String) -> String {
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if text.contains('\r') { text.replace("\r\n", "\n") } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_ignore_how_the_file_was_saved() {
        let mut sources = SourceMap::default();
        sources.add("first", b"x".to_vec()).unwrap();
        let file = sources.add("second", "\u{feff}a\r\né b\r\n".into()).unwrap();
        let span = sources.file(file).span(5..6);
        assert_eq!(sources.text(span), "b");
        assert_eq!(sources.describe(span), "second:2:3");
        assert_eq!(sources.locate(Span::NONE), None);
    }

    #[test]
    fn bad_bytes_are_located() {
        let mut sources = SourceMap::default();
        let error = sources.add("latin1", b"ok\r\ncaf\xE9\n".to_vec()).unwrap_err();
        assert_eq!(sources.describe(error.span()), "latin1:2:4");
    }
}
