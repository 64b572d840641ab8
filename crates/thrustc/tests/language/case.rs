//! A Thrust source text, and what its comments ask for.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const ABORT_SIGNAL: i32 = 6;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the crate is two folders down")
}

/// The files under a folder, from the root. What is in a `support` folder is only imported.
pub fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(root().join(folder)).sort_by_file_name().into_iter();
    let paths = entries.filter_entry(|entry| entry.file_name() != "support").map(|entry| entry.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|own| own == extension));
    paths.map(|path| path.strip_prefix(root()).unwrap().to_owned()).collect()
}

#[derive(Clone)]
pub struct Case {
    pub name: String,
    pub text: String,
    /// From the root. A block of the manual has none.
    pub path: Option<PathBuf>,
}

impl Case {
    pub fn from_file(path: PathBuf) -> Case {
        let text = String::from_utf8_lossy(&std::fs::read(root().join(&path)).unwrap()).into_owned();
        Case { name: path.display().to_string(), text, path: Some(path) }
    }

    /// The blocks fenced as `thrust`.
    pub fn from_manual(path: PathBuf) -> Vec<Case> {
        let page = std::fs::read_to_string(root().join(&path)).unwrap();
        let (mut lines, mut cases) = (page.lines().zip(1..), Vec::new());
        while let Some((_, number)) = lines.find(|(line, _)| *line == "```thrust") {
            let block = lines.by_ref().take_while(|(line, _)| *line != "```");
            let text = block.flat_map(|(line, _)| [line, "\n"]).collect();
            cases.push(Case { name: format!("{}:{number}", path.display()), text, path: None });
        }
        cases
    }

    /// What follows `// key:` on each line that has it.
    pub fn values(&self, key: &str) -> Vec<&str> {
        let marker = format!("// {key}:");
        let values = self.text.lines().filter_map(|line| Some(line.split_once(&marker)?.1));
        values.map(|value| value.strip_prefix(' ').unwrap_or(value)).collect()
    }

    pub fn has(&self, key: &str) -> bool {
        !self.values(key).is_empty()
    }

    pub fn words(&self, key: &str) -> Vec<String> {
        self.values(key).into_iter().flat_map(|value| shlex::split(value).expect("the quotes are closed")).collect()
    }

    pub fn lines(&self, key: &str) -> String {
        self.values(key).into_iter().flat_map(|line| [line, "\n"]).collect()
    }

    pub fn excepts(&self, mode: &str) -> bool {
        self.values("except").iter().any(|value| value.split(',').next() == Some(mode))
    }

    pub fn runs_on(&self, arch: &str) -> bool {
        !self.excepts(arch) && self.values("only").iter().all(|&only| only == arch)
    }

    /// The compiler, given this source and its flags. A block of the manual is saved in `scratch` first.
    pub fn compiler(&self, subcommand: Option<&str>, scratch: &Path) -> Command {
        let path = self.path.clone().unwrap_or_else(|| {
            let path = scratch.join("example.thrust");
            std::fs::write(&path, &self.text).unwrap();
            path
        });
        let mut command = Command::new(env!("CARGO_BIN_EXE_thrustc"));
        command.current_dir(root()).args(subcommand).arg(path).args(self.words("flags"));
        command.arg("-build-dir").arg(scratch.join("build"));
        command
    }

    /// Compares a run with the comments.
    pub fn judge(&self, output: &Output) -> Result<(), String> {
        let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let ended_well = match self.values("exit").first() {
            Some(&"abort") => output.status.signal() == Some(ABORT_SIGNAL),
            code => output.status.code() == Some(code.map_or(0, |code| code.parse().expect("an exit status"))),
        };
        let (expected, complaints) = (self.lines("expect"), self.values("stderr-has"));
        if !ended_well || !complaints.iter().all(|complaint| stderr.contains(complaint)) {
            return Err(format!("it ended with {}\n--- output\n{stdout}--- errors\n{stderr}", output.status));
        }
        if stdout != expected {
            let same = stdout.lines().zip(expected.lines()).take_while(|(found, expected)| found == expected).count();
            let [expected, found] = [&*expected, &*stdout].map(|text| text.split_inclusive('\n').nth(same));
            return Err(format!("line {} of the output\nexpected: {expected:?}\n   found: {found:?}", same + 1));
        }
        Ok(())
    }
}
