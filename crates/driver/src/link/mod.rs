//! From objects to an executable or a library.
//!
//! A program for this machine that needs only the C library is linked in this process, which saves starting two
//! others. Anything else goes to a C compiler, which knows where the target's libraries are.

mod builtin;
mod external;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use thrust_diagnostics::Diagnostic;
use thrust_llvm::{ObjectFormat, Relocation, Sanitizer};

pub(crate) use external::sanitizer_flag;

use crate::Result;
use crate::codegen::Object;
use crate::failure::{IoContext, fail};
use crate::files::scratch_directory;
use crate::pipeline::Build;

pub(crate) enum Image {
    Executable,
    Shared { name: OsString, exports: Vec<String> },
}

/// One run of a linker.
struct Job<'a> {
    image: &'a Image,
    objects: Vec<PathBuf>,
    output: PathBuf,
    /// Flags for the linker itself, rather than for a C compiler.
    flags: Vec<OsString>,
    position_independent: bool,
}

impl Job<'_> {
    /// A linker's message without the name of the directory that is gone when the user reads it.
    fn without_scratch(&self, said: &str) -> String {
        let directory = self.objects.first().and_then(|object| object.parent());
        directory.map_or(said.into(), |path| said.replace(&format!("{}/", path.display()), "")).trim_end().to_owned()
    }
}

impl Build<'_> {
    pub fn link(&self, objects: &[Object], image: &Image) -> Result<Vec<u8>> {
        self.observer.phase("linking");
        let scratch = scratch_directory()?;
        // Some formats record the name of the output.
        let name = self.options.output.as_deref().and_then(Path::file_name).unwrap_or("a.out".as_ref());
        let fixed = |file: &crate::FileOptions| file.codegen.relocation.is_some_and(|model| model != Relocation::Pic);
        let job = Job {
            image,
            objects: write_objects(&scratch.path().join("objects"), objects)?,
            output: scratch.path().join("output").join(name),
            flags: self.linker_flags(image, scratch.path())?,
            position_independent: !self.directed.values().chain([&self.options.file]).any(fixed),
        };
        std::fs::create_dir(scratch.path().join("output")).or_cannot("write in", scratch.path())?;
        match self.can_link_in_process().then(builtin::System::find).flatten() {
            Some(system) => system.link(&job)?,
            None => self.link_externally(&job)?,
        }
        std::fs::read(&job.output).or_else(|_| fail("the linker reported success, but wrote no output"))
    }

    pub fn archive(&self, objects: &[Object]) -> Result<Vec<u8>> {
        self.observer.phase("linking");
        let scratch = scratch_directory()?;
        let output = scratch.path().join("library.a");
        let names: &[&str] = if self.target.is_host() { &["ar", "llvm-ar"] } else { &["llvm-ar-22", "llvm-ar", "ar"] };
        let mut command = Command::new(self.tools().require(names, "to make a static library")?);
        let given = self.options.link.arguments.iter().map(Path::new);
        command.arg("qcsD").arg(&output).args(write_objects(&scratch.path().join("objects"), objects)?);
        command.args(given.filter(|path| path.extension().is_some_and(|extension| extension == "o")));
        self.tools().run(&mut command, |said| Diagnostic::error("making the static library failed").note(said))?;
        std::fs::read(&output).or_cannot("read", &output)
    }

    /// The sanitizer whose run-time library the program needs.
    pub fn sanitizer(&self) -> Option<Sanitizer> {
        [&self.options.file].into_iter().chain(self.directed.values()).find_map(|file| file.codegen.sanitizer)
    }

    fn can_link_in_process(&self) -> bool {
        let link = &self.options.link;
        let chosen = link.with.is_some() || link.show_commands.is_some() || self.supplied_compiler().is_some();
        let plain = link.is_plain() && self.options.run.libraries.is_empty() && self.sanitizer().is_none();
        plain && !chosen && self.target.is_host() && self.target.environment() == "gnu"
    }

    fn linker_flags(&self, image: &Image, scratch: &Path) -> Result<Vec<OsString>> {
        let Image::Shared { name, exports } = image else { return Ok(Vec::new()) };
        if self.target.object_format() != ObjectFormat::Elf {
            return Ok(Vec::new());
        }
        if let Some(symbol) = exports.iter().find(|symbol| symbol.contains(['"', '\n'])) {
            return fail(format!("a shared library cannot export the symbol {symbol:?}"));
        }
        let listed: String = exports.iter().map(|symbol| format!("\"{symbol}\"; ")).collect();
        let global = if exports.is_empty() { "" } else { "global: " };
        let script = scratch.join("exports");
        std::fs::write(&script, format!("{{ {global}{listed}local: *; }};\n")).or_cannot("write", &script)?;
        // The runtime's threads outlive a `dlclose`, so their code has to stay.
        let flags = ["-z", "nodelete", "--version-script"].map(OsString::from);
        Ok(flags.into_iter().chain([script.into(), "-soname".into(), name.clone()]).collect())
    }
}

fn write_objects(directory: &Path, objects: &[Object]) -> Result<Vec<PathBuf>> {
    std::fs::create_dir(directory).or_cannot("make", directory)?;
    let write = |object: &Object| {
        let path = directory.join(&object.name);
        std::fs::write(&path, &object.bytes).or_cannot("write", &path).map(|()| path)
    };
    objects.iter().map(write).collect()
}

fn link_failed(said: String) -> Diagnostic {
    let undefined = said.contains("undefined symbol") || said.contains("undefined reference");
    let help = "an `@extern` name has to be spelt as in its library, and the library named with `-l` or as a file";
    Diagnostic::error("linking failed").note(said).maybe_help(undefined.then_some(help))
}
