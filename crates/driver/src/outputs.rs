//! What a build will write. Nothing reaches the disk until every stage has succeeded.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use thrust_diagnostics::Diagnostic;

use crate::failure::fail;
use crate::files::{FileKind, write_whole};
use crate::ledger::Ledger;
use crate::{Artefact, FileOptions, Options, Result, depfile};

pub(crate) struct Outputs<'a> {
    options: &'a Options,
    files: Vec<Output>,
    printed: Vec<u8>,
}

struct Output {
    /// Where it goes, unless `-o` says otherwise.
    path: PathBuf,
    /// Whether the path is relative to the build directory.
    in_build_dir: bool,
    /// Whether it is what the command line asks for, and so what `-o` names.
    requested: bool,
    bytes: Vec<u8>,
    kind: FileKind,
}

impl<'a> Outputs<'a> {
    pub fn new(options: &'a Options) -> Outputs<'a> {
        Outputs { options, files: Vec::new(), printed: Vec::new() }
    }

    /// Writes or prints a form, as the options of its file say.
    pub fn add_form(&mut self, form: Artefact, name: &str, file: &FileOptions, bytes: Vec<u8>) {
        if file.print.contains(&form) {
            self.printed.extend(&bytes);
        }
        if file.emit.contains(&form) {
            let requested = self.options.file.emit.contains(&form);
            let kind = if form == Artefact::Shared { FileKind::Executable } else { FileKind::Data };
            self.files.push(Output { path: form.default_path(name), in_build_dir: true, requested, bytes, kind });
        }
    }

    /// Adds a Python module and its stubs. `-o` names both, with or without an extension.
    pub fn add_python(&mut self, name: &str, library: Vec<u8>, stubs: Vec<u8>) {
        let output = self.options.output.as_ref().filter(|path| path.as_os_str() != "-");
        let (path, in_build_dir) = (output.cloned().unwrap_or(Artefact::Python.default_path(name)), output.is_none());
        let (bytes, kind) = (stubs, FileKind::Data);
        self.files.push(Output {
            path: path.with_file_name(format!("{name}.pyi")),
            in_build_dir,
            requested: false,
            bytes,
            kind,
        });
        self.files.push(Output { path, in_build_dir, requested: true, bytes: library, kind: FileKind::Executable });
    }

    /// Adds what the command line asks for, with the path that it has without `-o`.
    pub fn add_goal(&mut self, path: PathBuf, bytes: Vec<u8>, kind: FileKind) {
        self.files.push(Output { path, in_build_dir: false, requested: true, bytes, kind });
    }

    pub fn add_to_build_dir(&mut self, path: PathBuf, bytes: Vec<u8>) {
        self.files.push(Output { path, in_build_dir: true, requested: false, bytes, kind: FileKind::Data });
    }

    /// Writes the files. Gives the paths of those that were asked for, and what belongs on standard output.
    pub fn commit(mut self, mut inputs: Vec<PathBuf>) -> Result<(Vec<PathBuf>, Vec<u8>)> {
        self.apply_output_flag()?;
        let linked = self.options.link.arguments.iter().map(PathBuf::from);
        inputs.extend(linked.filter(|path| path.is_file()));
        let mut seen = BTreeSet::new();
        inputs.retain(|path| seen.insert(path.clone()));

        let build_dir = self.options.build_dir();
        let place = |file: &Output| if file.in_build_dir { build_dir.join(&file.path) } else { file.path.clone() };
        let requested: Vec<PathBuf> = self.files.iter().filter(|file| file.requested).map(place).collect();
        if let Some(path) = &self.options.depfile {
            let targets = if requested.is_empty() { std::slice::from_ref(path) } else { &requested };
            let bytes = depfile::render(targets, &inputs)?;
            self.files.insert(
                0,
                Output { path: path.clone(), in_build_dir: false, requested: false, bytes, kind: FileKind::Data },
            );
        }
        check_places(&self.files.iter().map(place).collect::<Vec<_>>(), &inputs)?;
        // The goal goes last: if it is new, then so is everything else.
        self.files.sort_by_key(|file| file.requested);
        for file in &self.files {
            match file.in_build_dir {
                true => Ledger(&build_dir).write(&file.path, &file.bytes, file.kind)?,
                false => write_whole(&file.path, &file.bytes, file.kind)?,
            }
        }
        Ok((requested, self.printed))
    }

    fn apply_output_flag(&mut self) -> Result<()> {
        let Some(path) = &self.options.output else { return Ok(()) };
        let requested: Vec<usize> = (0..self.files.len()).filter(|&index| self.files[index].requested).collect();
        match requested[..] {
            [] => {}
            [only] if path.as_os_str() == "-" => self.printed.extend(self.files.remove(only).bytes),
            [only] if self.options.file.emit.contains(&Artefact::Python) && path.extension() != Some("so".as_ref()) => {
                self.files[only].path.set_extension("so");
            }
            [only] => (self.files[only].path, self.files[only].in_build_dir) = (path.clone(), false),
            _ => {
                let error =
                    Diagnostic::error(format!("`-o` names one output, but this command makes {}", requested.len()));
                return Err(error.help("leave `-o` out, or ask for one form of one file").into());
            }
        }
        Ok(())
    }
}

fn check_places(outputs: &[PathBuf], inputs: &[PathBuf]) -> Result<()> {
    let inputs: BTreeSet<PathBuf> = inputs.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let mut taken = BTreeSet::new();
    for path in outputs {
        if path.canonicalize().is_ok_and(|path| inputs.contains(&path)) {
            return fail(format!("the output `{}` would overwrite an input", path.display()));
        }
        if path.is_dir() {
            return fail(format!("the output `{}` is a directory", path.display()));
        }
        if !taken.insert(path) {
            return fail(format!("two outputs would be written to `{}`", path.display()));
        }
    }
    Ok(())
}

/// The file names of those paths. The second `util.thrust` becomes `util-2.thrust`.
pub(crate) fn unique_names<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<String> {
    let mut counts: BTreeMap<String, u32> = BTreeMap::new();
    let name = |path: &Path| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        match *counts.entry(stem.to_string()).and_modify(|count| *count += 1).or_insert(1) {
            1 => format!("{stem}.{extension}"),
            count => format!("{stem}-{count}.{extension}"),
        }
    };
    paths.map(name).collect()
}
