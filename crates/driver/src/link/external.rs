//! Linking with Clang or GCC.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use thrust_llvm::{ObjectFormat, Sanitizer};

use super::{Image, Job, link_failed};
use crate::failure::IoContext;
use crate::pipeline::Build;
use crate::{Backend, CCompiler, Result};

const CLANG_NAMES: [&str; 2] = ["clang-22", "clang"];
/// What `std` declares, and WASI keeps apart from its C library.
const WASI_LIBRARIES: [&str; 3] =
    ["-lc-printscan-long-double", "-lwasi-emulated-process-clocks", "-lwasi-emulated-getpid"];

impl Build<'_> {
    pub(super) fn link_externally(&self, job: &Job<'_>) -> Result<()> {
        let (compiler, program) = self.linking_compiler()?;
        let given = &self.options.link.arguments;
        let has = |flag: &str| given.iter().any(|argument| argument == flag);
        let mut command = Command::new(program);
        if compiler == CCompiler::Clang && !(self.target.is_host() && self.target.environment() == "gnu") {
            command.arg(format!("--target={}", self.target.triple())).args(["-fuse-ld=lld", "-Wno-deprecated"]);
        }
        let elf = self.target.object_format() == ObjectFormat::Elf;
        match job.image {
            Image::Shared { .. } => drop(command.arg("-shared")),
            Image::Executable if elf && !job.position_independent && !has("-shared") => drop(command.arg("-no-pie")),
            Image::Executable => {}
        }
        if elf && !has("-r") {
            command.arg("-Wl,--gc-sections");
        }
        command.args(self.sanitizer().and_then(sanitizer_flag));
        command.args(job.flags.iter().flat_map(|flag| ["-Xlinker".as_ref(), flag.as_os_str()]));
        command.args(&job.objects).args(self.loaded_libraries()?).args(given);
        let has_libm = !matches!(self.target.os(), "windows" | "none" | "unknown");
        if has_libm && !has("-nostdlib") && !has("-nodefaultlibs") {
            command.arg("-lm").args(WASI_LIBRARIES.iter().filter(|_| self.target.os().starts_with("wasi")));
        }
        self.tools().run(command.arg("-o").arg(&job.output), |said| link_failed(job.without_scratch(&said)))
    }

    /// A C compiler in `-tools-dir`.
    pub(super) fn supplied_compiler(&self) -> Option<(CCompiler, PathBuf)> {
        self.first_compiler(|names| self.tools().supplied(names))
    }

    fn first_compiler(&self, find: impl Fn(&[&str]) -> Option<PathBuf>) -> Option<(CCompiler, PathBuf)> {
        let gcc_names = crate::gcc::names(&self.target);
        let clang = || Some((CCompiler::Clang, find(&CLANG_NAMES)?));
        let gcc = || Some((CCompiler::Gcc, find(&gcc_names.iter().map(String::as_str).collect::<Vec<_>>())?));
        match self.preferred_compiler() {
            CCompiler::Clang => clang().or_else(gcc),
            CCompiler::Gcc => gcc().or_else(clang),
        }
    }

    fn preferred_compiler(&self) -> CCompiler {
        let by_backend = if self.options.backend == Backend::Gcc { CCompiler::Gcc } else { CCompiler::Clang };
        self.options.link.show_commands.unwrap_or(by_backend)
    }

    fn linking_compiler(&self) -> Result<(CCompiler, PathBuf)> {
        let found = self.options.link.with.clone().or_else(|| self.supplied_compiler());
        match found.or_else(|| self.first_compiler(|names| self.tools().find(names))) {
            Some(found) => Ok(found),
            None => Ok((CCompiler::Clang, self.tools().require(&["clang"], "to link this program")?)),
        }
    }

    /// The libraries of `-jit-libc` and `-jit-link`, as arguments that make the program load them.
    fn loaded_libraries(&self) -> Result<Vec<OsString>> {
        let libraries = &self.options.run.libraries;
        let mut arguments: Vec<OsString> = Vec::new();
        if !libraries.is_empty() {
            // A loaded library may call back into the program.
            arguments.extend(["-rdynamic".into(), "-Wl,--no-as-needed".into()]);
        }
        let searched = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        for library in libraries {
            let places = std::env::split_paths(&searched).chain([PathBuf::new()]).map(|place| place.join(library));
            match places.into_iter().find(|path| path.is_file()) {
                Some(path) => {
                    let path = std::path::absolute(&path).or_cannot("find", &path)?;
                    let directory = path.parent().unwrap_or(Path::new("/")).into();
                    arguments.extend(["-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), directory, path.into()]);
                }
                None => {
                    let prefix = if library.extension().is_some() { "-l:" } else { "-l" };
                    arguments.push([prefix.as_ref(), library.as_os_str()].into_iter().collect());
                }
            }
        }
        Ok(arguments)
    }
}

/// The flag that makes a C compiler link a sanitizer's run-time library. Memory tagging has none.
pub(crate) fn sanitizer_flag(sanitizer: Sanitizer) -> Option<&'static str> {
    match sanitizer {
        Sanitizer::Address => Some("-fsanitize=address"),
        Sanitizer::HwAddress => Some("-fsanitize=hwaddress"),
        Sanitizer::Memory => Some("-fsanitize=memory"),
        Sanitizer::Thread => Some("-fsanitize=thread"),
        Sanitizer::MemTag => None,
    }
}
