//! `thrustc ptx`: the PTX toolkit's commands.

use std::ffi::OsString;

use std::path::{Path, PathBuf};

use thrust_diagnostics::{Diagnostic, SourceFile, SourceMap, closest};
use thrust_driver::{ReportOptions, Result};

use crate::{input, terminal};

const HELP: &str = "\
Usage: thrustc ptx COMMAND [flags] FILE

Commands:
  check   Reports errors and warnings. It takes any number of files.
  fmt     Prints the file formatted, with its comments.
  json    Prints the syntax tree as JSON.
  stats   Describes each kernel: parameters, registers, memory, launch bounds and instructions.

Flags:
  --json              `stats` prints JSON.
  --diagnostics json  Errors and warnings are JSON, one object a line.

The file `-` is standard input.
";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Command {
    Check,
    Format,
    Tree,
    Stats,
    StatsAsJson,
}

const COMMANDS: [(&str, Command); 4] =
    [("check", Command::Check), ("fmt", Command::Format), ("json", Command::Tree), ("stats", Command::Stats)];

struct Request {
    command: Command,
    files: Vec<PathBuf>,
    report: ReportOptions,
}

/// Gives the exit status.
pub fn main(arguments: &[OsString]) -> i32 {
    if arguments.iter().any(|argument| argument == "--help" || argument == "-h") {
        return terminal::print_or_fail(Ok(HELP.into()));
    }
    let request = match parse_arguments(arguments) {
        Ok(request) => request,
        Err(message) => {
            return terminal::print_or_fail(Err(Diagnostic::error(message).help("see `thrustc ptx --help`").into()));
        }
    };
    let mut failed = false;
    for path in &request.files {
        let mut sources = SourceMap::default();
        let diagnostics = run(request.command, path, &mut sources).unwrap_or_else(|failure| failure.0);
        terminal::show(&diagnostics, &sources, &request.report);
        failed |= diagnostics.iter().any(Diagnostic::is_error);
    }
    i32::from(failed)
}

fn parse_arguments(arguments: &[OsString]) -> Result<Request, String> {
    let (first, rest) = arguments.split_first().ok_or("`ptx` needs a command: `check`, `fmt`, `json` or `stats`")?;
    let name = first.to_string_lossy();
    let Some(&(_, command)) = COMMANDS.iter().find(|(known, _)| *known == name) else {
        let near = closest(&name, COMMANDS.map(|(known, _)| known));
        let near = near.map(|known| format!("; did you mean `{known}`?")).unwrap_or_default();
        return Err(format!("`ptx` has no command `{name}`{near}"));
    };
    let mut request = Request { command, files: Vec::new(), report: ReportOptions::default() };
    let mut rest = rest.iter();
    while let Some(argument) = rest.next() {
        match &*argument.to_string_lossy() {
            "--json" if command == Command::Stats => request.command = Command::StatsAsJson,
            "--diagnostics=json" => request.report.json = true,
            "--diagnostics" if rest.next().is_some_and(|format| format == "json") => request.report.json = true,
            "--diagnostics" => return Err("`--diagnostics` takes `json`".into()),
            "--" => request.files.extend(rest.by_ref().map(PathBuf::from)),
            flag if flag.starts_with('-') && flag != "-" => return Err(format!("`ptx {name}` has no flag `{flag}`")),
            _ => request.files.push(argument.into()),
        }
    }
    match request.files.len() {
        0 => Err(format!("`ptx {name}` needs a file, or `-` for standard input")),
        2.. if command != Command::Check => Err(format!("`ptx {name}` takes one file")),
        _ => Ok(request),
    }
}

/// Prints the command's result, unless the file has a syntax error, and gives what is to be reported.
fn run(command: Command, path: &Path, sources: &mut SourceMap) -> Result<Vec<Diagnostic>> {
    let text =
        input::read(path).map_err(|error| Diagnostic::error(format!("cannot read `{}`: {error}", path.display())))?;

    let file = sources.add(if path == Path::new("-") { Path::new("<stdin>") } else { path }, text)?;
    let file = sources.file(file);
    let (module, mut found) = thrust_ptx::parse_recovering(file.text());
    let output = match command {
        Command::Check => {
            found.extend(thrust_ptx::check(&module));
            found.sort_by_key(|diagnostic| diagnostic.span.start);
            String::new()
        }
        _ if !found.is_empty() => String::new(),
        Command::Format => module.to_string(),
        Command::Tree => json(serde_json::to_string(&module)),
        Command::Stats => thrust_ptx::stats(&module).to_string(),
        Command::StatsAsJson => json(serde_json::to_string_pretty(&thrust_ptx::stats(&module))),
    };
    terminal::print(output.as_bytes())?;
    Ok(found.into_iter().map(|diagnostic| located(diagnostic, file)).collect())
}

fn json(text: serde_json::Result<String>) -> String {
    text.expect("every key is a string") + "\n"
}

fn located(found: thrust_ptx::Diagnostic, file: &SourceFile) -> Diagnostic {
    let new = if found.is_error() { Diagnostic::error } else { Diagnostic::warning };
    let diagnostic = new(found.message).at(file.span(found.span.range()), "").maybe_help(found.help);
    found.related.into_iter().fold(diagnostic, |diagnostic, (span, why)| diagnostic.also(file.span(span.range()), why))
}
