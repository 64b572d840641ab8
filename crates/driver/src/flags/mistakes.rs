//! What to say of an argument that means nothing.

use std::path::Path;

use thrust_diagnostics::{Diagnostic, closest};

use super::{COMMANDS, Flag};

/// What other compilers take, and what does the same here.
#[rustfmt::skip]
const FOREIGN: &[(&str, &str)] = &[
    ("-march", "-cpu"), ("-mcpu", "-cpu"), ("-arch", "-target"), ("-S", "-emit asm"), ("-shared", "-emit shared"),
    ("-emit-llvm", "-emit llvm-ir"), ("-fsanitize", "--sanitizer"), ("-fsyntax-only", "thrustc check"),
    ("-w", "--disable-all-warnings"), ("-O4", "-O3"), ("-Ofast", "-O3"), ("--release", "-O3"),
    ("help", "--help"), ("version", "--version"), ("build", "thrustc -O3 -o app main.thrust"),
];

fn instead_of(word: &str) -> Option<String> {
    FOREIGN.iter().find(|row| row.0 == word).map(|(_, ours)| format!("here that is `{ours}`"))
}

pub fn unknown_flag(argument: &str, flags: impl Iterator<Item = &'static Flag>) -> Diagnostic {
    let word = argument.split(['=', ':', ' ']).next().unwrap_or(argument);
    let known: Vec<&str> = flags.flat_map(Flag::spellings).collect();
    let bare = word.trim_start_matches('-');
    let same_but_dashes = known.iter().copied().find(|known| *known != word && known.trim_start_matches('-') == bare);
    let meant = same_but_dashes.or_else(|| closest(word, known.iter().copied()));
    let help = instead_of(word).or(meant.map(|meant| format!("did you mean `{meant}`?")));
    Diagnostic::error(format!("unknown flag `{argument}`"))
        .help(help.unwrap_or("`thrustc --help` lists the flags".into()))
}

pub fn not_an_input(path: &Path) -> Diagnostic {
    let (word, completed) = (path.to_string_lossy(), path.with_extension("thrust"));
    let error = Diagnostic::error(format!("`{word}` is neither a flag nor an input file"));
    let commands = COMMANDS.iter().map(|command| command.name);
    if commands.clone().any(|command| command == word) {
        return error.help(format!("a command comes first: `thrustc {word} …`"));
    } else if completed.is_file() {
        return error.help(format!("did you mean `{}`?", completed.display()));
    } else if let Some(help) = instead_of(&word) {
        return error.help(help);
    }
    error
        .note("source files end in `.thrust`, `.tht`, `.🐦` or `.toy`, and the linker's inputs in `.o`, `.a` or `.so`")
        .suggest(&word, commands)
}
