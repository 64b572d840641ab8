//! Running the GCC back end. What lowering made of kernels and tensors still goes to LLVM, and is merged in.

mod flags;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use thrust_diagnostics::{Diagnostic, SourceMap};
use thrust_gcc::{Contents, Translation, Visibility};
use thrust_ir::{Item, Program};
use thrust_llvm::{Exposure, Module, OptLevel, Part, Target};

use crate::failure::IoContext;
use crate::files::scratch_directory;
use crate::pipeline::Build;
use crate::tools::Tools;
use crate::{CCompiler, Result};

/// What the threads that compile parts share.
pub(crate) struct Gcc<'a> {
    program: &'a Program,
    sources: &'a SourceMap,
    target: &'a Target,
    tools: Tools<'a>,
    /// The functions from here on were made by lowering.
    first_lowered: usize,
}

impl Build<'_> {
    pub fn gcc<'a>(&'a self, program: &'a Program) -> Gcc<'a> {
        let first_lowered = self.front_end_functions;
        Gcc { program, sources: self.sources, target: &self.target, tools: self.tools(), first_lowered }
    }
}

/// What GCC for the target may be called.
pub(crate) fn names(target: &Target) -> Vec<String> {
    let short = format!("{}-{}-{}-gcc", target.arch(), target.os(), target.environment());
    if target.is_host() { vec!["gcc".into(), "cc".into()] } else { vec![short, format!("{}-gcc", target.triple())] }
}

impl Gcc<'_> {
    pub fn source(&self, part: &Part) -> Result<String> {
        Ok(self.translate(&self.divide(part).0)?.text)
    }

    pub fn assembly(&self, part: &Part, optimised: bool) -> Result<Vec<u8>> {
        let mut options = part.options().clone();
        if !optimised {
            options.opt = OptLevel::O0;
        }
        let scratch = scratch_directory()?;
        read(&self.compile(&scratch, &self.source(part)?, &options, "-S")?)
    }

    pub fn object(&self, part: &Part) -> Result<Vec<u8>> {
        let (ours, lowered) = self.divide(part);
        let (translation, scratch) = (self.translate(&ours)?, scratch_directory()?);
        let object = self.compile(&scratch, &translation.text, part.options(), "-c")?;
        self.edit(&object, translation.renames.iter().map(|(from, to)| format!("--redefine-sym={from}={to}")))?;
        if lowered.definitions().is_empty() {
            return read(&object);
        }
        let mut module = Module::generate(self.program, self.sources, self.target, &lowered)?;
        module.optimise()?;
        let [other, merged] = ["lowered.o", "merged.o"].map(|name| scratch.path().join(name));
        std::fs::write(&other, module.into_object()?).or_cannot("write", &other)?;
        let mut merge = Command::new(self.compiler()?);
        merge.args(["-r", "-nostdlib", "-o"]).args([&merged, &object, &other]);
        self.tools.run(&mut merge, |said| Diagnostic::error("merging two objects failed").note(said))?;
        // The halves had to see each other's private symbols, but no other object may.
        let private = part.definitions().iter().filter(|(_, exposure)| *exposure == Exposure::Internal);
        self.edit(&merged, private.map(|&(item, _)| format!("--localize-symbol={}", self.program.symbol(item))))?;
        read(&merged)
    }

    fn divide(&self, part: &Part) -> (Part, Part) {
        part.divide(self.program, |item| matches!(item, Item::Function(id) if id.index() >= self.first_lowered))
    }

    fn translate(&self, part: &Part) -> Result<Translation> {
        let visibility = |&(item, exposure): &(Item, Exposure)| match exposure {
            Exposure::Internal => Some((item, Visibility::Internal)),
            // GCC does not inline a weak function, and nothing relies on this copy.
            Exposure::Copy { needed: false } if matches!(item, Item::Function(_)) => Some((item, Visibility::Internal)),
            Exposure::Copy { .. } => Some((item, Visibility::Merged)),
            Exposure::Hidden => Some((item, Visibility::Hidden)),
            Exposure::Exported => Some((item, Visibility::Exported)),
            Exposure::ForInlining => None,
        };
        let options = part.options();
        let contents = Contents {
            definitions: &part.definitions().iter().filter_map(visibility).collect::<Vec<_>>(),
            units: part.units(),
            arch: self.target.arch(),
            has_lines: options.debug.is_some() || options.sanitizer.is_some(),
            optimises: options.opt != OptLevel::O0,
            versions_loops: matches!(options.opt, OptLevel::O2 | OptLevel::O3) && options.sanitizer.is_none(),
        };
        Ok(thrust_gcc::translate(self.program, self.sources, &contents)?)
    }

    fn compiler(&self) -> Result<PathBuf> {
        if let Some((CCompiler::Gcc, path)) = &self.tools.options.link.with {
            return Ok(path.clone());
        }
        self.tools.require(&names(self.target).iter().map(String::as_str).collect::<Vec<_>>(), "for `-gcc-backend`")
    }

    /// `stage` is GCC's flag for where to stop. Gives the path of the output.
    fn compile(&self, scratch: &TempDir, text: &str, options: &thrust_llvm::Options, stage: &str) -> Result<PathBuf> {
        let [source, output] = ["thrust.c", "output"].map(|name| scratch.path().join(name));
        std::fs::write(&source, text).or_cannot("write", &source)?;
        let mut command = Command::new(self.compiler()?);
        command.args(thrust_gcc::FLAGS).args(flags::flags(self.target, &self.tools.options.target, options)?);
        // Neither directory may show in the output. GCC believes `PWD` over the real path.
        command.env_remove("PWD");
        for directory in std::env::current_dir().into_iter().chain([scratch.path().to_owned()]) {
            command.arg(
                ["-ffile-prefix-map=".as_ref(), directory.as_os_str(), "=.".as_ref()].into_iter().collect::<OsString>(),
            );
        }
        let failed = |said: String| {
            let said = said.replace(&format!("{}/", scratch.path().display()), "");
            Diagnostic::error("GCC could not compile the program")
                .note(said.trim_end())
                .help("`-emit c` shows its input")
        };
        self.tools.run(command.args(["-pipe", stage, "-o"]).args([&output, &source]), failed)?;
        Ok(output)
    }

    /// Changes an object's symbols with `objcopy`.
    fn edit(&self, object: &Path, changes: impl Iterator<Item = String>) -> Result<()> {
        let quote = |change: String| format!("\"{}\"\n", change.replace('\\', "\\\\").replace('"', "\\\""));
        let (changes, list): (String, _) = (changes.map(quote).collect(), object.with_extension("edits"));
        if changes.is_empty() {
            return Ok(());
        }
        std::fs::write(&list, changes).or_cannot("write", &list)?;
        let own = names(self.target)[0].replace("gcc", "objcopy");
        let mut command =
            Command::new(self.tools.require(&[&own, "llvm-objcopy-22"], "to name the symbols of an object")?);
        command.arg(["@".as_ref(), list.as_os_str()].into_iter().collect::<OsString>()).arg(object);
        self.tools.run(&mut command, |said| Diagnostic::error("naming the symbols of an object failed").note(said))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).or_cannot("read", path)
}
