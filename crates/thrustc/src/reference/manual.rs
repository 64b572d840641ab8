//! The manual page, and the reference in `docs/cli.md`.

use thrust_driver::VERSION;
use thrust_driver::flags::{COMMANDS, Flag, SECTIONS};

use super::{SUMMARY, aliases, usage};

const ENVIRONMENT: [(&str, &str); 5] = [
    ("NO_COLOR", "If it is not empty, diagnostics have no colour."),
    ("SOURCE_DATE_EPOCH", "What `currentTimestamp()` gives."),
    ("TMPDIR", "Where objects are kept while they are linked."),
    ("THRUST_DEVICE", "The device that a program runs its kernels on: `cpu`, `vulkan` or `cuda`."),
    ("THRUST_THREADS", "The most threads that a program's kernels and tensors use."),
];

const STATUSES: [(&str, &str); 3] = [
    ("0", "Success, with or without warnings. `run` and `-jit` end as the program does."),
    ("1", "An error in the program or on the command line, or a failed link."),
    ("101", "A fault of the compiler itself."),
];

pub fn markdown() -> String {
    let mut text = String::from("## Commands\n\n| Command | Meaning |\n|---|---|\n");
    for command in COMMANDS {
        text += &table_row(&code(format!("{} {}", command.name, command.arguments).trim_end()), command.help);
    }
    text += "\n## Flags\n\nA flag marked † may also stand in a `directive`, for that file alone.\n";
    for section in SECTIONS {
        text += &format!("\n### {}\n\n| Flag | Meaning |\n|---|---|\n", section.title);
        text.extend(section.flags.iter().map(markdown_flag));
        let mut shown = Vec::new();
        for flag in section.flags {
            let words = flag.takes.words();
            if !words.is_empty() && !shown.contains(&words) {
                text += &pairs(&code(flag.name()), &words);
                shown.push(words);
            }
        }
    }
    text + "\n## Environment\n" + &pairs("Variable", &ENVIRONMENT) + "\n## Exit status\n" + &pairs("Status", &STATUSES)
}

fn markdown_flag(flag: &Flag) -> String {
    let first = code(&usage(flag)) + if flag.is_per_file() { " †" } else { "" };
    let names: Vec<String> = std::iter::once(first).chain(aliases(flag).into_iter().map(code)).collect();
    table_row(&names.join(", "), flag.help)
}

fn pairs(heading: &str, rows: &[(&str, &str)]) -> String {
    let rows: String = rows.iter().map(|(name, meaning)| table_row(&code(name), meaning)).collect();
    format!("\n| {heading} | Meaning |\n|---|---|\n{rows}")
}

fn table_row(name: &str, meaning: &str) -> String {
    format!("| {} | {} |\n", name.replace('|', "\\|"), meaning.replace('|', "\\|"))
}

fn code(text: &str) -> String {
    format!("`{text}`")
}

pub fn man_page() -> String {
    let mut text = format!(".TH THRUSTC 1 \"\" \"thrustc {VERSION}\"\n.nh\n.ad l\n.SH NAME\nthrustc \\- {SUMMARY}\n");
    text += ".SH SYNOPSIS\n\\fBthrustc\\fR [FLAGS] FILES\n.br\n\\fBthrustc\\fR COMMAND ...\n.SH DESCRIPTION\n";
    text += &roff("Compiles the files and all that they import, and links them with any object files and libraries. ");
    text += &roff("A value follows its flag after a space, `=` or `:`.\n");
    text += ".SH COMMANDS\n";
    text.extend(COMMANDS.iter().map(|command| entry(&format!("{} {}", command.name, command.arguments), command.help)));
    text += ".SH OPTIONS\n";
    for section in SECTIONS {
        text += &format!(".SS {}\n", section.title);
        for flag in section.flags {
            text += &entry(&[vec![usage(flag).as_str()], aliases(flag)].concat().join(", "), flag.help);
            let words: String = flag.takes.words().into_iter().map(|(word, help)| entry(word, help)).collect();
            text.extend((!words.is_empty()).then(|| format!(".RS\n{words}.RE\n")));
        }
    }
    for (title, rows) in [("ENVIRONMENT", &ENVIRONMENT[..]), ("EXIT STATUS", &STATUSES)] {
        text += &format!(".SH {title}\n");
        text.extend(rows.iter().map(|(name, meaning)| entry(name, meaning)));
    }
    text
}

fn entry(name: &str, meaning: &str) -> String {
    format!(".TP\n{}\n\\&{}\n", roff(&code(name)), roff(meaning))
}

/// Text with its code, which stands between backticks, in bold.
fn roff(text: &str) -> String {
    let escaped = text.replace('\\', "\\e").replace('-', "\\-").replace('~', "\\(ti");
    let piece = |(index, piece): (usize, &str)| if index % 2 == 1 { format!("\\fB{piece}\\fR") } else { piece.into() };
    escaped.split('`').enumerate().map(piece).collect()
}
