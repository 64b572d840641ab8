//! Everything that a command line can ask for.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub use thrust_cimport::Scope as ImportScope;
use thrust_llvm::{OptLevel, TargetOptions};

use crate::{Artefact, Stage};

#[derive(Clone, Default)]
pub struct Options {
    pub goal: Goal,
    pub sources: Vec<PathBuf>,
    /// `-` is standard output.
    pub output: Option<PathBuf>,
    pub build_dir: Option<PathBuf>,
    pub tools_dir: Option<PathBuf>,
    pub depfile: Option<PathBuf>,
    pub unstable: bool,
    pub backend: Backend,
    pub target: TargetOptions,
    /// What holds for each file that has no `directive` of its own.
    pub file: FileOptions,
    pub library: LibraryOptions,
    pub link: LinkOptions,
    pub run: RunOptions,
    pub devices: DeviceOptions,
    pub import_c: ImportCOptions,
    pub export: ExportOptions,
    /// Parts of the build directory to clean first; the empty path is all of it.
    pub clean: Vec<PathBuf>,
    pub dump_version: bool,
    /// Asked instead of a build.
    pub request: Option<Request>,
    pub report: ReportOptions,
}

impl Options {
    /// Where `thrustc run` starts from.
    pub fn for_run() -> Options {
        let mut options = Options { goal: Goal::Run, ..Options::default() };
        options.file.codegen.opt = OptLevel::O2;
        options.target.cpu = Some("native".into());
        options
    }

    pub fn build_dir(&self) -> PathBuf {
        self.build_dir.clone().unwrap_or_else(|| "build".into())
    }

    /// Whether something is to be done even without an input.
    pub fn has_chores(&self) -> bool {
        !self.clean.is_empty() || self.export.clean || self.dump_version
    }
}

/// What a build ends in, unless `-emit`, `-print` or `-stop-at` end it sooner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    #[default]
    Executable,
    Objects,
    Check,
    Run,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    #[default]
    Llvm,
    Gcc,
}

#[derive(Clone, Default)]
pub struct FileOptions {
    pub codegen: thrust_llvm::Options,
    pub emit: Vec<Artefact>,
    pub print: Vec<Artefact>,
    pub stop_at: Option<Stage>,
    /// The kernel checker.
    pub check_kernels: bool,
    /// Those that a later `--sanitizer` took the place of.
    pub replaced_sanitizers: Vec<thrust_llvm::Sanitizer>,
    /// Overrules every `--sanitizer`, before or after.
    pub no_sanitizers: bool,
    pub disabled_warnings: Vec<String>,
    pub no_warnings: bool,
}

#[derive(Clone, Default)]
pub struct LibraryOptions {
    pub root: Option<PathBuf>,
    pub version: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CCompiler {
    Clang,
    Gcc,
}

#[derive(Clone, Default)]
pub struct LinkOptions {
    /// The C compiler that has to do the linking.
    pub with: Option<(CCompiler, PathBuf)>,
    /// Shows the commands that are run, and links with that compiler unless another is named.
    pub show_commands: Option<CCompiler>,
    /// Libraries, object files and flags for the C compiler, in the order given.
    pub arguments: Vec<OsString>,
}

impl LinkOptions {
    pub(crate) fn add_joined(&mut self, flag: &str, value: PathBuf) {
        self.arguments.push([flag.as_ref(), value.as_os_str()].into_iter().collect());
    }

    /// Whether the C library is all that the program is linked with.
    pub(crate) fn is_plain(&self) -> bool {
        self.arguments.iter().all(|argument| ["-lm", "-lc"].iter().any(|library| argument == library))
    }

    /// Whether the arguments may bring in code that refers to the program's own symbols.
    pub(crate) fn may_add_code(&self) -> bool {
        self.arguments.iter().any(|argument| !matches!(argument.as_bytes(), [b'-', b'l' | b'L', _, ..]))
    }
}

#[derive(Clone, Default)]
pub struct RunOptions {
    pub arguments: Vec<OsString>,
    /// Shared libraries, in the order in which their symbols count.
    pub libraries: Vec<PathBuf>,
    pub entry: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    Cpu,
    Vulkan,
    Cuda,
}

#[derive(Clone)]
pub struct DeviceOptions {
    pub kinds: Vec<DeviceKind>,
    /// The `N` of Vulkan 1.N.
    pub vulkan_minor: u32,
    pub vulkan_memory_model: bool,
    /// As given: `+Int8`, `+ext:SPV_KHR_8bit_storage`.
    pub spirv_features: Vec<String>,
    pub cuda_arch: String,
}

impl Default for DeviceOptions {
    fn default() -> DeviceOptions {
        DeviceOptions {
            kinds: vec![DeviceKind::Cpu, DeviceKind::Vulkan, DeviceKind::Cuda],
            vulkan_minor: 1,
            vulkan_memory_model: false,
            spirv_features: Vec::new(),
            cuda_arch: "sm_75".into(),
        }
    }
}

#[derive(Clone, Default)]
pub struct ImportCOptions {
    /// For Clang, in the order given.
    pub arguments: Vec<String>,
    pub target: Option<String>,
    pub scope: ImportScope,
}

#[derive(Clone, Default)]
pub struct ExportOptions {
    pub errors: bool,
    pub warnings: bool,
    pub directory: Option<PathBuf>,
    pub clean: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Help(Option<String>),
    Version,
    Explain(String),
    Targets,
    Processors,
    HostTriple,
    HostFeatures,
    Passes,
}

/// How the caller is asked to show the outcome. The driver itself prints nothing.
#[derive(Clone, Default)]
pub struct ReportOptions {
    pub quiet: bool,
    pub colour: bool,
    pub json: bool,
    pub timings: bool,
    pub clipboard: bool,
}
