//! Directories that the compiler shares with the user, and from which it removes only what it wrote.
//!
//! Beside each file `DIR/PATH` goes a receipt, `DIR/.thrustc/PATH`, with the file's length and checksum. One small
//! file for each output needs no lock between builds, and a file that was edited since no longer matches.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use crate::Result;
use crate::failure::IoContext;
use crate::files::{FileKind, write_whole};

const RECEIPTS: &str = ".thrustc";

pub(crate) struct Ledger<'a>(pub &'a Path);

impl Ledger<'_> {
    pub fn write(&self, relative: &Path, bytes: &[u8], kind: FileKind) -> Result<()> {
        write_whole(&self.0.join(relative), bytes, kind)?;
        write_whole(&self.0.join(RECEIPTS).join(relative), receipt(bytes).as_bytes(), FileKind::Data)
    }

    /// Removes what was written at or below a relative path, and the directories that this leaves empty.
    pub fn clean(&self, below: &Path) -> Result<()> {
        let receipts = self.0.join(RECEIPTS);
        for entry in WalkDir::new(receipts.join(below)).follow_root_links(false).into_iter().flatten() {
            let Ok(relative) = entry.path().strip_prefix(&receipts) else { continue };
            if !entry.file_type().is_file() {
                continue;
            }
            let Ok(expected) = fs::read_to_string(entry.path()) else { continue };
            if self.holds(relative, &expected) {
                self.remove(relative)?;
            }
            if expected.starts_with(RECEIPT_TAG) {
                self.remove(&Path::new(RECEIPTS).join(relative))?;
            }
        }
        Ok(())
    }

    fn holds(&self, relative: &Path, expected: &str) -> bool {
        let path = self.0.join(relative);
        fs::symlink_metadata(&path).is_ok_and(|metadata| metadata.is_file())
            && fs::read(&path).is_ok_and(|bytes| receipt(&bytes) == expected)
    }

    fn remove(&self, relative: &Path) -> Result<()> {
        let path = self.0.join(relative);
        match fs::remove_file(&path) {
            // Another build is cleaning too.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            other => other.or_cannot("remove", &path)?,
        }
        for parent in relative.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty()) {
            if fs::remove_dir(self.0.join(parent)).is_err() {
                break;
            }
        }
        Ok(())
    }
}

const RECEIPT_TAG: &str = "thrustc-output 1";

fn receipt(bytes: &[u8]) -> String {
    format!("{RECEIPT_TAG} {} {:08x}\n", bytes.len(), crc32fast::hash(bytes))
}
