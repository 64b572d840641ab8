//! What the front end asks of its surroundings. It touches no file system and knows no back end.

use std::io;
use std::path::{Path, PathBuf};

use thrust_diagnostics::{Diagnostic, FileId};
use thrust_ir::{DataLayout, Signature, Types};

/// A file that the host found or made.
pub struct HostFile {
    /// What diagnostics call it. Equal paths are one module.
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

/// A C header as Thrust source, in which `` `name` `` is an identifier even if it is a keyword.
pub struct CHeader {
    pub source: HostFile,
    /// They need no label: the front end places them at the `importC`.
    pub warnings: Vec<Diagnostic>,
    /// The names that were left out, each with the reason.
    pub skipped: Vec<(String, String)>,
}

/// A fact about the machine that compiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MachineFact {
    Timestamp,
    ProcessorCount,
    PageSize,
    CacheLineSize,
}

pub trait Host {
    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>>;

    /// The same path for every way to name one file.
    fn canonical(&mut self, path: &Path) -> io::Result<PathBuf>;

    /// The file of `std::a::b`, given as `a/b.thrust`.
    fn library(&mut self, relative: &str) -> Option<HostFile>;

    /// All that [`Self::library`] has, in the same form, for suggestions.
    fn library_files(&mut self) -> Vec<String>;

    /// Errors need no label: the front end places them at the `importC`.
    fn import_c(&mut self, header: &str, importer: &Path) -> Result<CHeader, Vec<Diagnostic>>;

    /// Checks the declaration of an intrinsic and gives the name for [`thrust_ir::Definition::Intrinsic`]. The error
    /// needs no label. Library files' intrinsics are checked only when used.
    fn intrinsic(&mut self, name: &str, signature: &Signature, types: &Types) -> Result<String, Box<Diagnostic>>;

    /// Applies the flag of a `directive` to one file. The error needs no code or label.
    fn directive(&mut self, file: FileId, flag: &str) -> Result<(), Box<Diagnostic>>;

    fn machine_fact(&mut self, fact: MachineFact) -> Option<u64>;

    fn machine_name(&mut self) -> Option<String>;

    /// Asked after all directives. If not, functions get empty bodies, unless kernels or tensors need theirs checked.
    fn wants_code(&self) -> bool {
        true
    }
}

/// The machine that a program is for.
#[derive(Clone, Debug)]
pub struct Target {
    /// In LLVM's normal form: architecture, vendor, system and, if there is one, environment.
    pub triple: String,
    pub cpu: String,
    /// All that are on, those of the processor included, without a sign.
    pub features: Vec<String>,
    pub layout: DataLayout,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub target: Target,
    /// `-mode unstable`.
    pub unstable: bool,
    /// What `debugBuild()` gives.
    pub debug_build: bool,
    /// What `checkedBuild()` gives.
    pub checked_build: bool,
    /// Whether the files have to define `main`.
    pub needs_main: bool,
    /// Whether public functions with named extents are also compiled for any extents, for Python to call.
    pub offers_python: bool,
}
