//! The values that flags take.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use thrust_diagnostics::Diagnostic;

use crate::failure::fail;
use crate::{Failure, Result};

/// What follows a flag. The text is what the help shows in its place.
#[derive(Clone, Copy)]
pub enum Takes {
    Nothing,
    Text(&'static str),
    /// A value that may be left out, so the next argument counts only if it is no flag.
    Optional(&'static str),
    File,
    Directory,
    /// A value that may follow without a space, as in `-lm`.
    Attached(&'static str),
    Words(&'static str, &'static dyn WordList),
}

impl Takes {
    pub fn placeholder(self) -> &'static str {
        match self {
            Takes::Nothing => "",
            Takes::File => "FILE",
            Takes::Directory => "DIR",
            Takes::Text(name) | Takes::Optional(name) | Takes::Attached(name) | Takes::Words(name, _) => name,
        }
    }

    /// Each fixed word with its meaning.
    pub fn words(self) -> Vec<(&'static str, &'static str)> {
        if let Takes::Words(_, list) = self { list.described() } else { Vec::new() }
    }
}

/// Rows of spellings (the first is the one to show, and spaces separate them), a value and what it means.
pub struct Words<T: 'static>(pub &'static [(&'static str, T, &'static str)]);

pub trait WordList: Sync {
    fn described(&self) -> Vec<(&'static str, &'static str)>;
}

impl<T: Sync> WordList for Words<T> {
    fn described(&self) -> Vec<(&'static str, &'static str)> {
        self.0.iter().map(|&(spellings, _, help)| (first(spellings), help)).collect()
    }
}

impl<T: PartialEq> Words<T> {
    pub fn name(&self, value: &T) -> &'static str {
        self.0.iter().find(|row| row.1 == *value).map_or("", |row| first(row.0))
    }
}

pub(super) fn first(spellings: &'static str) -> &'static str {
    spellings.split_once(' ').map_or(spellings, |(first, _)| first)
}

/// The value given to a flag.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    /// As the user spelt it.
    pub flag: &'a str,
    pub raw: &'a OsStr,
}

impl<'a> Value<'a> {
    pub fn text(self) -> Result<&'a str> {
        self.raw.to_str().ok_or_else(|| self.invalid("it is not UTF-8 text"))
    }

    pub fn string(self) -> Result<String> {
        self.text().map(String::from)
    }

    pub fn path(self) -> PathBuf {
        self.raw.into()
    }

    pub fn invalid(self, why: impl Into<String>) -> Failure {
        self.error().note(why).into()
    }

    pub fn error(self) -> Diagnostic {
        Diagnostic::error(format!("`{}` is not a value of `{}`", self.raw.display(), self.flag))
    }

    pub fn with(self, part: &'a str) -> Value<'a> {
        Value { flag: self.flag, raw: OsStr::new(part) }
    }

    pub fn word<T: Copy>(self, words: &Words<T>) -> Result<T> {
        let text = self.text()?;
        if let Some(row) = words.0.iter().find(|row| row.0.split(' ').any(|spelling| spelling == text)) {
            return Ok(row.1);
        }
        let names: Vec<&str> = words.0.iter().map(|row| first(row.0)).collect();
        Err(self.error().note(format!("it takes {}", names.join(", "))).suggest(text, names).into())
    }

    /// The parts of a list. Some lists are written with semicolons and others with commas, so both count.
    pub fn items(self) -> Result<impl Iterator<Item = Value<'a>>> {
        Ok(self
            .text()?
            .split([';', ','])
            .map(str::trim)
            .filter(|part| !part.is_empty())
            .map(move |part| self.with(part)))
    }

    pub fn words<T: Copy>(self, words: &Words<T>) -> Result<Vec<T>> {
        let found = self.items()?.map(|item| item.word(words)).collect::<Result<Vec<T>>>()?;
        if found.is_empty() { self.word(words).map(|word| vec![word]) } else { Ok(found) }
    }

    pub fn strings(self) -> Result<Vec<String>> {
        self.items()?.map(Value::string).collect()
    }

    /// One to three numbers with dots between them.
    pub fn version(self) -> Result<String> {
        let text = self.string()?;
        let valid = text.split('.').count() <= 3 && text.split('.').all(|part| part.parse::<u32>().is_ok());
        if valid { Ok(text) } else { Err(self.invalid("it takes a version, such as 14.2")) }
    }

    /// Arguments for another program: spaces and semicolons separate them, except between single quotes.
    pub fn arguments(self) -> Result<Vec<OsString>> {
        let mut arguments = Vec::new();
        let mut current: Option<Vec<u8>> = None;
        let mut quoted = false;
        for &byte in self.raw.as_bytes() {
            if byte == b'\'' {
                quoted = !quoted;
                current.get_or_insert_default();
            } else if !quoted && (byte == b';' || byte.is_ascii_whitespace()) {
                arguments.extend(current.take());
            } else {
                current.get_or_insert_default().push(byte);
            }
        }
        if quoted {
            return fail(format!("a single quote in the value of `{}` is never closed", self.flag));
        }
        Ok(arguments.into_iter().chain(current).map(OsString::from_vec).collect())
    }
}
