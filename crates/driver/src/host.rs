//! The front end's surroundings: files, the library, C headers and directives.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use thrust_diagnostics::{Diagnostic, FileId, MAX_SOURCE_BYTES};
use thrust_ir::{Signature, Types};
use thrust_llvm::Target;
use thrust_sema::{CHeader, HostFile, MachineFact};

use crate::library::Library;
use crate::{FileOptions, ImportCOptions, Options, flags};

pub(crate) struct Host<'a> {
    pub options: &'a Options,
    pub target: &'a Target,
    pub library: Library,
    /// The options of each file that has a `directive`.
    pub directed: &'a mut BTreeMap<FileId, FileOptions>,
    pub files_read: &'a mut Vec<PathBuf>,
}

/// Reads one byte past the limit on source text at most, so that an endless file is refused like a long one.
pub(crate) fn read_source(path: &Path) -> io::Result<Vec<u8>> {
    let file = std::fs::File::open(path)?;
    let length = file.metadata()?.len();
    if length > MAX_SOURCE_BYTES as u64 {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than the limit of 1 GiB"));
    }
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl thrust_sema::Host for Host<'_> {
    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        read_source(path).inspect(|_| self.files_read.push(path.to_owned()))
    }

    fn canonical(&mut self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }

    fn library(&mut self, relative: &str) -> Option<HostFile> {
        let on_disk = self.library.on_disk(relative).inspect(|file| self.files_read.push(file.path.clone()));
        on_disk.or_else(|| Library::embedded(relative))
    }

    fn library_files(&mut self) -> Vec<String> {
        Library::embedded_names().map(String::from).collect()
    }

    fn import_c(&mut self, header: &str, importer: &Path) -> Result<CHeader, Vec<Diagnostic>> {
        let ImportCOptions { arguments, target, scope } = &self.options.import_c;
        let (folder, triple) =
            (importer.parent().unwrap_or(importer), target.as_deref().unwrap_or(self.target.triple()));
        let import =
            thrust_cimport::import(&thrust_cimport::Request { header, folder, triple, arguments, scope: *scope })?;
        self.files_read.extend(import.files_read);
        let path = format!("{} (as Thrust)", import.path.display()).into();
        let source = HostFile { path, bytes: import.source.into_bytes() };
        Ok(CHeader { source, warnings: import.warnings, skipped: import.skipped })
    }

    fn intrinsic(&mut self, name: &str, signature: &Signature, types: &Types) -> Result<String, Box<Diagnostic>> {
        thrust_llvm::check_intrinsic(name, signature, types, self.target).map(|()| name.to_owned())
    }

    fn directive(&mut self, file: FileId, flag: &str) -> Result<(), Box<Diagnostic>> {
        let options = self.directed.entry(file).or_insert_with(|| self.options.file.clone());
        flags::parse_directive(options, flag).map_err(|mut failure| Box::new(failure.0.swap_remove(0)))
    }

    fn machine_fact(&mut self, fact: MachineFact) -> Option<u64> {
        match fact {
            MachineFact::Timestamp => match std::env::var("SOURCE_DATE_EPOCH") {
                Ok(fixed) => fixed.parse().ok(),
                Err(_) => Some(SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs()),
            },
            MachineFact::ProcessorCount => Some(std::thread::available_parallelism().ok()?.get() as u64),
            MachineFact::PageSize => system_number(libc::_SC_PAGESIZE),
            MachineFact::CacheLineSize => system_number(libc::_SC_LEVEL1_DCACHE_LINESIZE),
        }
    }

    fn wants_code(&self) -> bool {
        let asks_for_form = |file| crate::pipeline::forms(file).next().is_some();
        self.options.goal != crate::Goal::Check || self.directed.values().chain([&self.options.file]).any(asks_for_form)
    }

    fn machine_name(&mut self) -> Option<String> {
        Some(std::fs::read_to_string("/proc/sys/kernel/hostname").ok()?.trim_end().to_owned())
    }
}

fn system_number(name: libc::c_int) -> Option<u64> {
    // SAFETY: `sysconf` takes any number, and touches no memory of ours.
    u64::try_from(unsafe { libc::sysconf(name) }).ok().filter(|&number| number > 0)
}
