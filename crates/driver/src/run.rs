//! Running a program that was just linked. It is a real executable, so it behaves exactly as one.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::failure::IoContext;
use crate::files::{FileKind, scratch_directory, write_whole};
use crate::{Options, Result};

const DESCRIPTORS: &str = "/proc/self/fd";

pub struct Runnable {
    image: Image,
    /// What the program sees as its own name: its first source file.
    name: PathBuf,
    arguments: Vec<OsString>,
}

enum Image {
    InMemory(File),
    /// A sanitizer's report needs a file in which to look up source lines, and one in memory is reached through `/proc`.
    OnDisk(TempDir),
}

impl Runnable {
    pub(crate) fn new(executable: &[u8], options: &Options, needs_file: bool) -> Result<Runnable> {
        let name = options.sources[0].clone();
        let image = if needs_file || !Path::new(DESCRIPTORS).is_dir() {
            let directory = scratch_directory()?;
            write_whole(&directory.path().join("program"), executable, FileKind::Executable)?;
            Image::OnDisk(directory)
        } else {
            Image::InMemory(memory_file(executable).or_cannot("load", &name)?)
        };
        Ok(Runnable { image, name, arguments: options.run.arguments.clone() })
    }

    /// A command that starts the program, for as long as this value lives.
    pub fn command(&self) -> Command {
        let mut command = Command::new(match &self.image {
            Image::InMemory(file) => Path::new(DESCRIPTORS).join(file.as_raw_fd().to_string()),
            Image::OnDisk(directory) => directory.path().join("program"),
        });
        command.arg0(&self.name).args(&self.arguments);
        command
    }

    /// Lets the program take this process's place. Returns only with an error, or with the status to exit with.
    pub fn execute(self) -> Result<i32> {
        if let Image::InMemory(_) = self.image {
            return Err(self.command().exec()).or_cannot("run", &self.name);
        }
        let mut child = self.command().spawn().or_cannot("run", &self.name)?;
        // SAFETY: ignoring a signal installs no code. The terminal sends it to the program too, and this process has
        // to outlive that to remove the file.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
        let status = child.wait().or_cannot("wait for", &self.name)?;
        drop(self);
        if let Some(signal) = status.signal() {
            // SAFETY: ends this process as the program ended; neither call touches memory of ours.
            unsafe {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
        }
        Ok(status.code().unwrap_or(1))
    }
}

fn memory_file(bytes: &[u8]) -> io::Result<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"thrust".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and nothing else owns it.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    file.write_all(bytes)?;
    // Linux may refuse to run a file that is open for writing.
    File::open(format!("{DESCRIPTORS}/{descriptor}"))
}
