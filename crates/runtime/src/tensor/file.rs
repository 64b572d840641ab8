//! Writing a file so that it appears whole or not at all.

use std::fs::{self, File};
use std::io::{Result, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// The file is open to no more users than the one that it replaces. A link, a pipe or a device is written through.
pub fn replace(path: &Path, parts: &[&[u8]]) -> Result<()> {
    // Threads may write the same path at once.
    static WRITES: AtomicUsize = AtomicUsize::new(0);
    let fill = |mut file: File| parts.iter().try_for_each(|part| file.write_all(part));
    let mode = match path.symlink_metadata() {
        Ok(existing) if !existing.is_file() => return File::create(path).and_then(fill),
        Ok(existing) => existing.mode() & 0o777,
        Err(_) => 0o666,
    };
    let mut partial = path.as_os_str().to_owned();
    partial.push(format!(".{}.{}.partial", std::process::id(), WRITES.fetch_add(1, Relaxed)));
    let file = File::options().write(true).create(true).truncate(true).mode(mode).open(&partial);
    file.and_then(fill).and_then(|()| fs::rename(&partial, path)).inspect_err(|_| _ = fs::remove_file(&partial))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_private_file_stays_private() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("private");
        replace(&path, &[b"old"]).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        replace(&path, &[b"new", b"er"]).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"newer");
        assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o600);
    }

    #[test]
    fn threads_that_write_one_path_do_not_mix() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("shared");
        let write = |byte: u8| {
            for _ in 0..50 {
                replace(path, &[&[byte][..]; 16]).unwrap();
                let found = fs::read(path).unwrap();
                assert_eq!(found, [found[0]; 16]);
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|byte| _ = scope.spawn(move || write(byte))));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}
