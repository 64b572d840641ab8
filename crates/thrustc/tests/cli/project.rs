//! A folder of one test's own, and the programs that run in it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const THRUSTC: &str = env!("CARGO_BIN_EXE_thrustc");
pub const PRINTF: &str = "fn printf(format: CString) s32 @public @arbitraryArgs @extern(\"printf\");\n";
/// Exits with 42.
pub const ANSWER: &str = "fn twice(n: s32) s32 { return n * 2; }\nfn main() s32 @public { return twice(21); }\n";

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub struct Project(tempfile::TempDir);

pub struct Finished {
    command: String,
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// A folder whose `main.thrust` holds that text.
    pub fn new(main: &str) -> Project {
        Project(tempfile::tempdir().unwrap()).with("main.thrust", main)
    }

    pub fn with(self, name: &str, text: &str) -> Project {
        self.write(name, text);
        self
    }

    pub fn with_script(self, name: &str, body: &str) -> Project {
        // A file that this process has had open for writing may still be so in a child that another test forked.
        self.write("script.txt", &format!("#!/bin/sh\n{body}\n"));
        self.tool(&format!("install -D script.txt {name}")).ok();
        self
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    #[track_caller]
    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}, among {:?}", self.files()))
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.bytes(name)).into_owned()
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    pub fn is_executable(&self, name: &str) -> bool {
        fs::metadata(self.path(name)).unwrap().permissions().mode() & 0o100 != 0
    }

    /// Every file, sorted.
    pub fn files(&self) -> Vec<String> {
        let all = walkdir::WalkDir::new(self.0.path()).sort_by_file_name().into_iter().map(Result::unwrap);
        let files = all.filter(|entry| !entry.file_type().is_dir());
        files.map(|entry| entry.path().strip_prefix(self.0.path()).unwrap().display().to_string()).collect()
    }

    /// The line is split as a shell would, and `thrustc` in it is the compiler under test.
    pub fn command(&self, line: &str) -> Command {
        let mut words = shlex::split(line).unwrap().into_iter().map(|word| match word.as_str() {
            "thrustc" => THRUSTC.to_owned(),
            _ => word,
        });
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.0.path()).env("HOME", self.0.path()).env_remove("NO_COLOR");
        command
    }

    pub fn tool(&self, line: &str) -> Finished {
        finish(&mut self.command(line))
    }

    pub fn thrustc(&self, arguments: &str) -> Finished {
        self.tool(&format!("thrustc {arguments}"))
    }

    /// Builds `main.thrust` into `a.out`, and runs that.
    #[track_caller]
    pub fn build_and_run(&self, flags: &str) -> Finished {
        self.thrustc(&format!("main.thrust {flags}")).ok();
        self.tool("./a.out")
    }

    /// A form of `main.thrust`.
    #[track_caller]
    pub fn print(&self, form: &str, flags: &str) -> String {
        self.thrustc(&format!("main.thrust -print {form} {flags}")).ok()
    }

    /// Asserts that the form holds `mark` with each of the variants, and not with the `common` flags alone.
    #[track_caller]
    pub fn adds(&self, form: &str, common: &str, variants: &[&str], mark: &str) {
        self.differs(form, common, variants, mark, true);
    }

    /// The reverse of [`Self::adds`].
    #[track_caller]
    pub fn removes(&self, form: &str, common: &str, variants: &[&str], mark: &str) {
        self.differs(form, common, variants, mark, false);
    }

    #[track_caller]
    fn differs(&self, form: &str, common: &str, variants: &[&str], mark: &str, is_added: bool) {
        for flags in [""].iter().chain(variants) {
            let (text, expected) = (self.print(form, &format!("{common} {flags}")), flags.is_empty() != is_added);
            assert!(text.contains(mark) == expected, "`{mark}` expected with `{common} {flags}`: {expected}\n{text}");
        }
    }
}

pub fn finish(command: &mut Command) -> Finished {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Finished { command: format!("{command:?}"), status: output.status.code(), stdout, stderr }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, status: i32) -> Finished {
        assert_eq!(self.status, Some(status), "{}\n{}{}", self.command, self.stdout, self.stderr);
        self
    }

    /// Asserts success, and gives the standard output.
    #[track_caller]
    pub fn ok(self) -> String {
        self.exits(0).stdout
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Finished {
        assert!(self.stdout.contains(text), "{} did not print `{text}`:\n{}{}", self.command, self.stdout, self.stderr);
        self
    }

    /// Asserts that the text is on standard error.
    #[track_caller]
    pub fn says(self, text: &str) -> Finished {
        assert!(self.stderr.contains(text), "{} did not say `{text}`:\n{}", self.command, self.stderr);
        self
    }

    #[track_caller]
    pub fn fails(self, text: &str) -> Finished {
        self.exits(1).says(text)
    }

    #[track_caller]
    pub fn is_silent(&self) {
        assert_eq!((self.status, &*self.stdout, &*self.stderr), (Some(0), "", ""), "{}", self.command);
    }
}
