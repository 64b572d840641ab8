//! The table of flags, laid out for each of its readers.

mod completions;
pub mod help;
mod manual;

use std::ffi::OsString;

use thrust_diagnostics::Diagnostic;
use thrust_driver::Result;
use thrust_driver::flags::{Flag, Takes};

const SUMMARY: &str = "compiles Thrust for processors, Vulkan and CUDA";

type Form = (&'static str, fn() -> String);

pub fn completions(arguments: &[OsString]) -> Result<String> {
    choose(
        "completions",
        arguments,
        &[("bash", completions::bash), ("zsh", completions::zsh), ("fish", completions::fish)],
    )
}

pub fn manual(arguments: &[OsString]) -> Result<String> {
    choose("manual", arguments, &[("man", manual::man_page), ("markdown", manual::markdown)])
}

fn choose(command: &str, arguments: &[OsString], forms: &[Form]) -> Result<String> {
    if let Some((_, render)) = forms.iter().find(|(name, _)| arguments == [OsString::from(name)]) {
        return Ok(render());
    }
    let names: Vec<&str> = forms.iter().map(|&(name, _)| name).collect();
    let given = arguments.first().map(|word| word.to_string_lossy()).unwrap_or_default();
    Err(Diagnostic::error(format!("`{command}` takes one of {}", names.join(", "))).suggest(&given, names).into())
}

/// The flag's first spelling with its value, as in `-opt LEVEL`.
fn usage(flag: &Flag) -> String {
    match (flag.takes, flag.takes.placeholder()) {
        (_, "") => flag.name().to_owned(),
        (Takes::Optional(_), value) => format!("{} [{value}]", flag.name()),
        (_, value) => format!("{} {value}", flag.name()),
    }
}

fn aliases(flag: &Flag) -> Vec<&'static str> {
    flag.spellings().skip(1).collect()
}

fn word_names(flag: &Flag) -> Vec<&'static str> {
    flag.takes.words().into_iter().map(|(word, _)| word).collect()
}
