//! Where the modules of `std` come from.

use std::path::{Path, PathBuf};

use thrust_diagnostics::Diagnostic;
use thrust_sema::HostFile;

use crate::{LibraryOptions, Result, VERSION};

const EMBEDDED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/library.rs"));

/// The versions whose interface the embedded library offers.
const EMBEDDED_VERSIONS: [&str; 7] = ["0.2.0", "0.2.1", "0.2.2", "0.2.3", "0.2.4", "0.2.5", "0.2.6"];

pub(crate) struct Library {
    /// Searched in order, before the embedded files.
    directories: Vec<PathBuf>,
}

impl Library {
    pub fn new(options: &LibraryOptions) -> Result<Library> {
        let installed = || Some(std::env::home_dir()?.join(".thrustlang/std"));
        let root = options.root.clone().or_else(|| options.version.as_ref().and_then(|_| installed()));
        if let Some(version) = &options.version {
            check_version(root.as_deref(), version)?;
        }
        let folder = format!("v{}", options.version.as_deref().unwrap_or(VERSION));
        Ok(Library { directories: root.into_iter().flat_map(|root| [root.join(&folder), root]).collect() })
    }

    /// The file of `std::a::b`, given as `a/b.thrust`, from one of the user's directories.
    pub fn on_disk(&self, relative: &str) -> Option<HostFile> {
        let mut paths = self.directories.iter().map(|directory| directory.join(relative));
        paths.find_map(|path| Some(HostFile { bytes: std::fs::read(&path).ok()?, path }))
    }

    pub fn embedded(relative: &str) -> Option<HostFile> {
        let (_, bytes) = EMBEDDED.iter().find(|(name, _)| *name == relative)?;
        Some(HostFile { path: Path::new("<std>").join(relative), bytes: bytes.to_vec() })
    }

    pub fn embedded_names() -> impl Iterator<Item = &'static str> {
        EMBEDDED.iter().map(|(name, _)| *name)
    }
}

fn check_version(root: Option<&Path>, version: &str) -> Result<()> {
    let listed = root.and_then(|root| std::fs::read_to_string(root.join("VERSION.txt")).ok()).unwrap_or_default();
    let mut known: Vec<&str> = listed.split_whitespace().chain(EMBEDDED_VERSIONS).collect();
    if known.contains(&version) {
        return Ok(());
    }
    known.sort_unstable();
    known.dedup();
    let error = Diagnostic::error(format!("there is no version `{version}` of the standard library"))
        .note(format!("the known versions are {}", known.join(", ")))
        .help("a version of your own has to be a line of `VERSION.txt` in the directory that `-std` names");
    Err(error.into())
}
