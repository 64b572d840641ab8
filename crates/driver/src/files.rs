//! Writing files whole or not at all.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::Result;
use crate::failure::IoContext;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Data,
    Executable,
}

/// Replaces a file in one step, so that a reader sees the old contents or the new. Missing directories are made.
pub fn write_whole(path: &Path, bytes: &[u8], kind: FileKind) -> Result<()> {
    replace(path, bytes, kind).or_cannot("write", path)
}

fn replace(path: &Path, bytes: &[u8], kind: FileKind) -> io::Result<()> {
    // Renaming would put a plain file in the place of a device or a pipe.
    if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return fs::write(path, bytes);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let directory = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(directory)?;
    let permissions = Permissions::from_mode(if kind == FileKind::Executable { 0o777 } else { 0o666 });
    let mut file = tempfile::Builder::new().prefix(".thrustc-").permissions(permissions).tempfile_in(directory)?;
    file.write_all(bytes)?;
    file.persist(&path)?;
    Ok(())
}

/// A directory of this process's own, removed when it is dropped.
pub(crate) fn scratch_directory() -> Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("thrustc-").tempdir().or_cannot("make a directory in", &std::env::temp_dir())
}
