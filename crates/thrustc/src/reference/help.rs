//! `--help` and its topics.

use thrust_driver::VERSION;
use thrust_driver::flags::{COMMANDS, Flag, SECTIONS};

use super::{SUMMARY, aliases, usage, word_names};

const WIDTH: usize = 100;
const MEANING_COLUMN: usize = 34;

pub fn overview() -> String {
    let mut text =
        format!("thrustc {VERSION} {SUMMARY}.\n\nUsage: thrustc [FLAGS] FILES\n       thrustc COMMAND ...\n");
    text += "\nCommands:\n";
    text.extend(COMMANDS.iter().map(|command| row(&format!("{} {}", command.name, command.arguments), command.help)));
    for section in SECTIONS {
        text += &format!("\n{}:\n", section.title);
        text.extend(section.flags.iter().map(|flag| row(&usage(flag), &meaning(flag))));
    }
    text + "\nA value follows its flag after a space, `=` or `:`. `thrustc --help emit` tells more about `-emit`.\n"
}

pub fn topic(flag: &Flag) -> String {
    let mut text = format!("Usage: thrustc {} ...\n\n{}\n", usage(flag), textwrap::fill(flag.help, WIDTH));
    if !aliases(flag).is_empty() {
        text += &textwrap::fill(&format!("Also spelt {}.\n", aliases(flag).join(", ")), WIDTH);
    }
    text.extend(flag.needs.map(|other| format!("It needs `{other}`.\n")));
    text.extend(flag.is_per_file().then_some("A `directive` may give it for one file.\n"));
    if !flag.takes.words().is_empty() {
        text += "\nValues:\n";
        text.extend(flag.takes.words().into_iter().map(|(word, help)| row(word, help)));
    }
    text
}

fn meaning(flag: &Flag) -> String {
    let listed = |label: &str, items: Vec<&str>| (!items.is_empty()).then(|| format!(" {label} {}.", items.join(", ")));
    let more = [listed("Values:", word_names(flag)), listed("Also", aliases(flag))];
    std::iter::once(flag.help.to_owned()).chain(more.into_iter().flatten()).collect()
}

fn row(name: &str, meaning: &str) -> String {
    let indent = " ".repeat(MEANING_COLUMN);
    let options = textwrap::Options::new(WIDTH).initial_indent(&indent).subsequent_indent(&indent);
    let body = textwrap::fill(meaning, options.word_splitter(textwrap::WordSplitter::NoHyphenation));
    let name = format!("  {}", name.trim_end());
    if name.len() + 2 > MEANING_COLUMN {
        format!("{name}\n{body}\n")
    } else {
        format!("{name}{}\n", &body[name.len()..])
    }
}
