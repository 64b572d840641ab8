//! Finding and running other programs.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use thrust_diagnostics::Diagnostic;

use crate::failure::IoContext;
use crate::{Observer, Options, Result};

#[derive(Clone, Copy)]
pub(crate) struct Tools<'a> {
    pub options: &'a Options,
    pub observer: &'a dyn Observer,
}

impl Tools<'_> {
    /// The first of those programs that `-tools-dir` holds.
    pub fn supplied(&self, names: &[&str]) -> Option<PathBuf> {
        let directory = self.options.tools_dir.as_ref()?;
        first_executable(names, &[directory.clone(), directory.join("bin")])
    }

    /// The first of those programs in `-tools-dir`, or else on the `PATH`.
    pub fn find(&self, names: &[&str]) -> Option<PathBuf> {
        let on_path =
            || first_executable(names, &std::env::split_paths(&std::env::var_os("PATH")?).collect::<Vec<_>>());
        self.supplied(names).or_else(on_path)
    }

    pub fn require(&self, names: &[&str], purpose: &str) -> Result<PathBuf> {
        self.find(names).ok_or_else(|| {
            let error = Diagnostic::error(format!("cannot find `{}`, which is needed {purpose}", names[0]));
            error.help("install it, or name its directory with `-tools-dir`").into()
        })
    }

    /// Runs a program to its end. What it prints is shown only if it fails, in the error that `failed` makes of it.
    pub fn run(&self, command: &mut Command, failed: impl FnOnce(String) -> Diagnostic) -> Result<()> {
        if self.options.link.show_commands.is_some() {
            self.observer.command(&command_line(command));
        }
        let output = command.stdin(Stdio::null()).output().or_cannot("run", Path::new(command.get_program()))?;
        if output.status.success() {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim_end().to_owned();
        let said = if said.is_empty() { format!("it ended with {}", output.status) } else { said };
        Err(failed(said).note(format!("the program was `{}`", command.get_program().display())).into())
    }
}

/// The first of those programs in `-tools-dir`, or else on the `PATH`.
pub fn find_tool(options: &Options, names: &[&str]) -> Option<PathBuf> {
    Tools { options, observer: &() }.find(names)
}

fn first_executable(names: &[&str], directories: &[PathBuf]) -> Option<PathBuf> {
    let mut paths = names.iter().flat_map(|name| directories.iter().map(move |directory| directory.join(name)));
    paths.find(|path| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0))
}

/// The command as a shell would take it.
fn command_line(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args()).map(|word| word.to_string_lossy());
    let quote = |word: &str| shlex::try_quote(word).map_or_else(|_| format!("{word:?}"), String::from);
    words.map(|word| quote(&word)).collect::<Vec<_>>().join(" ")
}
