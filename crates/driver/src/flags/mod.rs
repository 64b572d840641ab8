//! The one table of flags, from which the parser, the help, the completions and the manual are all made.

mod effects;
mod idle;
mod mistakes;
mod parse;
mod table;
mod validate;
mod value;
pub(crate) mod words;

pub(crate) use idle::idle_without_spirv;
pub use idle::warnings;
pub use parse::parse;
pub(crate) use parse::parse_directive;
pub use table::{COMMANDS, SECTIONS};
use thrust_diagnostics::Diagnostic;
use value::Value;
pub use value::{Takes, WordList, Words};

use crate::{FileOptions, Options, Result};

/// A word that may stand first on the command line.
pub struct Command {
    pub name: &'static str,
    pub arguments: &'static str,
    pub help: &'static str,
}

pub struct Section {
    pub title: &'static str,
    pub flags: &'static [Flag],
}

pub struct Flag {
    /// Separated by spaces, the newest first.
    spellings: &'static str,
    pub takes: Takes,
    /// Sentences, with code between backticks.
    pub help: &'static str,
    /// A flag without which this one means nothing.
    pub needs: Option<&'static str>,
    /// Upstream lacks it, so between `-start` and `-end` it belongs to the other program.
    added: bool,
    action: Action,
}

#[derive(Clone, Copy)]
enum Action {
    Build(fn(&mut Options, Value<'_>) -> Result<()>),
    /// Also allowed in a `directive`.
    File(fn(&mut FileOptions, Value<'_>) -> Result<()>),
    /// Starts or ends the run of arguments for another program.
    PassOn(bool),
    Unsupported,
}

impl Flag {
    pub fn all() -> impl Iterator<Item = &'static Flag> {
        SECTIONS.iter().flat_map(|section| section.flags)
    }

    pub fn named(spelling: &str) -> Option<&'static Flag> {
        Flag::all().find(|flag| flag.spellings().any(|known| known == spelling))
    }

    /// The flag that a topic of `--help` names: any spelling, without its dashes.
    pub fn of_topic(topic: &str) -> Result<&'static Flag> {
        let topics =
            || Flag::all().flat_map(|flag| flag.spellings().map(move |name| (name.trim_start_matches('-'), flag)));
        topics().find(|(name, _)| *name == topic.trim_start_matches('-')).map(|(_, flag)| flag).ok_or_else(|| {
            let error = Diagnostic::error(format!("there is no help on `{topic}`"));
            error.note("a topic is the name of a flag, such as `emit`").suggest(topic, topics().map(|row| row.0)).into()
        })
    }

    pub fn name(&self) -> &'static str {
        value::first(self.spellings)
    }

    pub fn spellings(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.spellings.split(' ')
    }

    /// Whether a `directive` may hold it.
    pub fn is_per_file(&self) -> bool {
        matches!(self.action, Action::File(_))
    }

    pub fn is_supported(&self) -> bool {
        !matches!(self.action, Action::Unsupported)
    }

    const fn new(spellings: &'static str, takes: Takes, help: &'static str, action: Action) -> Flag {
        Flag { spellings, takes, help, needs: None, added: false, action }
    }

    const fn needs(self, other: &'static str) -> Flag {
        Flag { needs: Some(other), ..self }
    }

    const fn added(self) -> Flag {
        Flag { added: true, ..self }
    }
}
