//! From arguments to options.

use std::ffi::{OsStr, OsString};
use std::iter::Peekable;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use thrust_diagnostics::{Diagnostic, closest};

use super::mistakes::{not_an_input, unknown_flag};
use super::{Action, Flag, Takes, Value, validate};
use crate::failure::fail;
use crate::{Failure, FileOptions, Goal, Options, Result};

const SOURCE_EXTENSIONS: [&str; 4] = ["thrust", "tht", "🐦", "toy"];
const LINKER_EXTENSIONS: [&str; 6] = ["o", "a", "so", "obj", "lib", "dylib"];

/// Applies a command line, without the program's name and any command, to the options that the command starts from.
///
/// The options hold what was understood even after a failure, so that it can be shown in the form that was asked for.
pub fn parse(options: &mut Options, arguments: impl IntoIterator<Item = OsString>) -> Result<()> {
    let mut parser = Parser { options, seen: Vec::new(), passing_on: false, passed_on: Vec::new() };
    let mut rest = arguments.into_iter().peekable();
    while let Some(argument) = rest.next() {
        if argument == "--" && !parser.passing_on {
            parser.program_arguments(rest)?;
            break;
        }
        parser.argument(argument, &mut rest)?;
        if parser.options.request.is_some() {
            return Ok(());
        }
    }
    let Parser { seen, passed_on, .. } = parser;
    let receiver = if options.goal == Goal::Run { &mut options.run.arguments } else { &mut options.link.arguments };
    receiver.extend(passed_on);
    validate::finish(options, &seen)
}

/// Applies the text of a `directive`.
pub(crate) fn parse_directive(options: &mut FileOptions, text: &str) -> Result<()> {
    let Some(found) = recognise(OsStr::new(text.trim())) else {
        let per_file = Flag::all().filter(|flag| flag.is_per_file());
        let error = unknown_flag(text, per_file).note("a directive holds one flag, with its value after `=`");
        return Err(error.into());
    };
    let Action::File(apply) = found.flag.action else {
        let error = Diagnostic::error(format!("`{}` applies to a whole build, not to one file", found.spelling));
        return Err(error.help("give it on the command line").into());
    };
    apply(options, Value { flag: found.spelling, raw: &found.value(&mut std::iter::empty().peekable())? })
}

struct Parser<'a> {
    options: &'a mut Options,
    seen: Vec<&'static Flag>,
    /// Whether `-start` is in force.
    passing_on: bool,
    passed_on: Vec<OsString>,
}

impl Parser<'_> {
    fn argument(&mut self, argument: OsString, rest: &mut Peekable<impl Iterator<Item = OsString>>) -> Result<()> {
        match recognise(&argument).filter(|found| !(self.passing_on && found.flag.added)) {
            Some(found) => return self.apply(&found, rest),
            None if has_extension(&argument, &SOURCE_EXTENSIONS) => self.options.sources.push(argument.into()),
            None if self.passing_on => self.passed_on.push(argument),
            None if argument.as_bytes().starts_with(b"-") => {
                return Err(self.stray(unknown_flag(&argument.to_string_lossy(), Flag::all())));
            }
            None if is_linker_input(&argument) => self.options.link.arguments.push(argument),
            None => return Err(self.stray(not_an_input(argument.as_ref()))),
        }
        Ok(())
    }

    /// An argument that means nothing to the compiler may have been meant for the program.
    fn stray(&self, error: Diagnostic) -> Failure {
        let follows_program = self.options.goal == Goal::Run && !self.options.sources.is_empty();
        error.maybe_help(follows_program.then_some("the program's own arguments go after `--`")).into()
    }

    fn apply(&mut self, found: &Found<'_>, rest: &mut Peekable<impl Iterator<Item = OsString>>) -> Result<()> {
        self.seen.push(found.flag);
        let raw = found.value(rest)?;
        let value = Value { flag: found.spelling, raw: &raw };
        match found.flag.action {
            Action::Build(apply) => apply(self.options, value)?,
            Action::File(apply) => apply(&mut self.options.file, value)?,
            Action::PassOn(on) => self.passing_on = on,
            Action::Unsupported => {
                let error = Diagnostic::error(format!("`{}` is not supported", found.spelling))
                    .note("this compiler does not translate C to Thrust")
                    .help("to call C, write `importC \"header.h\";` and build with `-mode unstable`");
                return Err(error.into());
            }
        }
        Ok(())
    }

    fn program_arguments(&mut self, arguments: impl Iterator<Item = OsString>) -> Result<()> {
        if self.options.goal != Goal::Run {
            return fail("`--` begins the program's arguments, so it needs `run` or `-jit`");
        }
        self.options.run.arguments.extend(arguments);
        Ok(())
    }
}

/// A flag in an argument.
struct Found<'a> {
    flag: &'static Flag,
    spelling: &'a str,
    /// The value, if it is part of the same argument.
    joined: Option<&'a OsStr>,
}

impl Found<'_> {
    fn value(&self, rest: &mut Peekable<impl Iterator<Item = OsString>>) -> Result<OsString> {
        let joined = self.joined.map(OsString::from);
        match self.flag.takes {
            Takes::Nothing if joined.is_some() => fail(format!("`{}` takes no value", self.spelling)),
            Takes::Nothing => Ok(OsString::new()),
            Takes::Optional(_) => {
                let plain =
                    |next: &OsString| !next.as_bytes().starts_with(b"-") && Path::new(next).extension().is_none();
                Ok(joined.or_else(|| rest.next_if(plain)).unwrap_or_default())
            }
            takes => {
                let usable = |value: &OsString| !value.is_empty() || matches!(takes, Takes::Text(_));
                joined.or_else(|| rest.next()).filter(usable).ok_or_else(|| self.missing_value().into())
            }
        }
    }

    fn missing_value(&self) -> Diagnostic {
        let words: Vec<&str> = self.flag.takes.words().into_iter().map(|(word, _)| word).collect();
        Diagnostic::error(format!("`{}` needs a value: {}", self.spelling, self.flag.takes.placeholder()))
            .maybe_help((!words.is_empty()).then(|| format!("it takes {}", words.join(", "))))
    }
}

fn recognise(argument: &OsStr) -> Option<Found<'_>> {
    let bytes = argument.as_bytes();
    if !bytes.starts_with(b"-") {
        return None;
    }
    let split_at = |end: usize, skip: usize| {
        let spelling = std::str::from_utf8(bytes.get(..end)?).ok()?;
        let joined = (end < bytes.len()).then(|| OsStr::from_bytes(&bytes[end + skip..]));
        Some(Found { flag: Flag::named(spelling)?, spelling, joined })
    };
    let attaches = |found: &Found<'_>| matches!(found.flag.takes, Takes::Attached(_));
    let end = bytes.iter().position(|byte| b"=:".contains(byte)).unwrap_or(bytes.len());
    // The colon of `-l:libz.so.1` belongs to the value.
    let whole = split_at(end, 1).filter(|found| !(attaches(found) && bytes.get(end) == Some(&b':')));
    whole.or_else(|| split_at(2, 0).filter(|found| attaches(found) && !resembles_long_flag(&bytes[..end])))
}

/// Tells `-link-with-clnag` from a library named `ink-with-clnag`.
fn resembles_long_flag(word: &[u8]) -> bool {
    let long = Flag::all().flat_map(Flag::spellings).filter(|known| known.len() > 2 && known.starts_with("-l"));
    closest(&String::from_utf8_lossy(word), long).is_some()
}

fn has_extension(argument: &OsStr, extensions: &[&str]) -> bool {
    Path::new(argument).extension().is_some_and(|found| extensions.iter().any(|known| found == *known))
}

fn is_linker_input(argument: &OsStr) -> bool {
    let versioned = |name: &OsStr| name.to_string_lossy().contains(".so.");
    has_extension(argument, &LINKER_EXTENSIONS) || Path::new(argument).file_name().is_some_and(versioned)
}
