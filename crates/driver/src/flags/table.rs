//! Every command and flag: its spellings, its value, its meaning and its effect.

use thrust_llvm::{AbiChoice, OptLevel};

use super::Takes::{Attached, Directory, File, Nothing, Optional, Text, Words};
use super::effects::{self, clean, debug_info, import_c, request, set, set_some};
use super::words::*;
use super::{Action, Command, Flag, Section, Takes, Value};
use crate::{Backend, CCompiler, FileOptions, Goal, Options, Request, Result};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "run",
        arguments: "[FLAGS] FILE [-- ARGS]",
        help: "Compiles at `O2` for this processor and runs the program, leaving no file behind.",
    },
    Command { name: "check", arguments: "[FLAGS] FILES", help: "Reports errors and warnings, and writes nothing." },
    Command { name: "devices", arguments: "", help: "Lists the devices that kernels can run on." },
    Command { name: "toy", arguments: "[--chapter N] ARGS", help: "Runs `toyc`, the MLIR tutorial's compiler." },
    Command { name: "ptx", arguments: "check|fmt|json|stats FILE", help: "Checks, formats or describes PTX." },
    Command { name: "completions", arguments: "bash|zsh|fish", help: "Prints completions for a shell." },
    Command { name: "manual", arguments: "man|markdown", help: "Prints the manual page or the reference of flags." },
];

pub const SECTIONS: &[Section] = &[
    Section { title: "General", flags: GENERAL },
    Section { title: "Outputs", flags: OUTPUTS },
    Section { title: "Linking", flags: LINKING },
    Section { title: "Running", flags: RUNNING },
    Section { title: "Target", flags: TARGET },
    Section { title: "Kernels", flags: KERNELS },
    Section { title: "Optimisation", flags: OPTIMISATION },
    Section { title: "Code generation", flags: CODE_GENERATION },
    Section { title: "Debugging", flags: DEBUGGING },
    Section { title: "Diagnostics", flags: DIAGNOSTICS },
    Section { title: "Cleaning", flags: CLEANING },
    Section { title: "Queries", flags: QUERIES },
    Section { title: "Importing C", flags: IMPORTING_C },
];

/// A flag of the whole build.
const fn build(
    spellings: &'static str,
    takes: Takes,
    help: &'static str,
    apply: fn(&mut Options, Value<'_>) -> Result<()>,
) -> Flag {
    Flag::new(spellings, takes, help, Action::Build(apply))
}

/// A flag that a `directive` may give for one file.
const fn file(
    spellings: &'static str,
    takes: Takes,
    help: &'static str,
    apply: fn(&mut FileOptions, Value<'_>) -> Result<()>,
) -> Flag {
    Flag::new(spellings, takes, help, Action::File(apply))
}

#[rustfmt::skip]
const GENERAL: &[Flag] = &[
    build("--help -h", Optional("TOPIC"), "Prints this help, or that of one flag with its values, as in `--help emit`.",
        |o, v| request(o, Request::Help(Some(v.string()?).filter(|topic| !topic.is_empty())))),
    build("--version -v", Nothing, "Prints the version number.",
        |o, _| request(o, Request::Version)),
    build("--explain", Text("CODE"), "Describes a diagnostic, such as `E0020`, at length.",
        |o, v| request(o, Request::Explain(v.text()?.to_uppercase()))),
    build("-mode", Words("MODE", &MODES), "Chooses the language's features.",
        |o, v| set(&mut o.unstable, v.word(&MODES)?)),
    build("-llvm-backend", Nothing, "Generates code with LLVM. The default.",
        |o, _| set(&mut o.backend, Backend::Llvm)),
    build("-gcc-backend", Nothing, "Writes C and compiles it with GCC: the one that `-link-with-gcc` names, or else the target's.",
        |o, _| set(&mut o.backend, Backend::Gcc)),
    build("-tools-dir", Directory, "Looks here first for `clang`, `gcc`, `ar` and clipboard programs.",
        |o, v| set_some(&mut o.tools_dir, effects::existing_directory(v)?)),
    build("-std", Directory, "Looks for `std` modules in `DIR/vX.Y.Z` and in `DIR`, before the built-in ones.",
        |o, v| set_some(&mut o.library.root, v.path())),
    build("-std-version", Text("X.Y.Z"), "Chooses that folder: a line of `DIR/VERSION.txt`, or 0.2.0 to 0.2.6. Without `-std`, `DIR` is `~/.thrustlang/std`.",
        |o, v| set_some(&mut o.library.version, v.string()?)),
    build("--timings", Nothing, "Shows the time spent in each phase.",
        |o, _| set(&mut o.report.timings, true)).added(),
    build("--quiet", Nothing, "Hides progress and timings. Diagnostics still appear.",
        |o, _| set(&mut o.report.quiet, true)),
];

#[rustfmt::skip]
const OUTPUTS: &[Flag] = &[
    build("-o", File, "The output; `-` is standard output. An executable is `a.out` by default.",
        |o, v| set_some(&mut o.output, v.path())).added(),
    build("-c", Nothing, "Writes `STEM.o` for each file that is named, and does not link.",
        |o, v| effects::goal(o, v, Goal::Objects)).added(),
    file("-emit", Words("FORM", &ARTEFACTS), "Writes that form instead of linking. May be repeated.",
        |o, v| effects::add_artefacts(&mut o.emit, v)),
    file("-print", Words("FORM", &ARTEFACTS), "Prints a form that is text instead of linking. May be repeated.",
        effects::print),
    file("-stop-at", Words("STAGE", &STAGES), "Ends after that stage, and reports nothing that a later one would.",
        |o, v| set_some(&mut o.stop_at, v.word(&STAGES)?)),
    build("-build-dir", Directory, "Where emitted forms and objects go; `build` by default.",
        |o, v| set_some(&mut o.build_dir, v.path())),
    build("--depfile", File, "Writes a Make rule that lists the files read.",
        |o, v| set_some(&mut o.depfile, v.path())).added(),
    build("--copy-output-to-clipboard", Nothing, "Also copies what is printed, with `wl-copy`, `xclip`, `xsel` or `pbcopy`.",
        |o, _| set(&mut o.report.clipboard, true)).needs("-print"),
    build("--dump-compiler-version", Nothing, "Writes the version to `COMPILER_VERSION.txt`.",
        |o, _| set(&mut o.dump_version, true)),
    file("--no-obfuscate-archive-names", Nothing, "States the default: no file name has a random part.",
        |_, _| Ok(())),
    file("--no-obfuscate-ir", Nothing, "States the default: no symbol has a random part.",
        |_, _| Ok(())),
];

#[rustfmt::skip]
const LINKING: &[Flag] = &[
    build("-l", Attached("NAME"), "Links that library. The maths library needs no flag.",
        |o, v| effects::link_with_prefix(o, "-l", v)).added(),
    build("-L", Attached("DIR"), "Looks for libraries there.",
        |o, v| effects::link_with_prefix(o, "-L", v)).added(),
    build("-link-with-clang -clang-link", File, "Links with that Clang.",
        |o, v| effects::link_with(o, CCompiler::Clang, v)),
    build("-link-with-gcc -gcc-link", File, "Links with that GCC.",
        |o, v| effects::link_with(o, CCompiler::Gcc, v)),
    build("-cc-args", Text("ARGS"), "Arguments for the linking compiler, separated by spaces or `;`. Single quotes protect both.",
        |o, v| effects::extend(&mut o.link.arguments, v.arguments()?)),
    Flag::new("-start", Nothing, "Begins arguments for the linking compiler, or with `-jit` for the program.", Action::PassOn(true)),
    Flag::new("-end", Nothing, "Ends them.", Action::PassOn(false)).needs("-start"),
    build("--debug-clang-command", Nothing, "Shows the commands that are run, and links with Clang unless a GCC is named.",
        |o, _| set_some(&mut o.link.show_commands, CCompiler::Clang)),
    build("--debug-gcc-command --debug-gcc-commands", Nothing, "Shows the commands that are run, and links with GCC unless a Clang is named.",
        |o, _| set_some(&mut o.link.show_commands, CCompiler::Gcc)),
    build("--link-check", Nothing, "States the default: every symbol has to be found. Refused with `-jit`.",
        |_, _| Ok(())),
];

#[rustfmt::skip]
const RUNNING: &[Flag] = &[
    build("-jit", Nothing, "Runs the program instead of writing it. Unlike `run`, it keeps the default level and processor.",
        |o, v| effects::goal(o, v, Goal::Run)),
    build("-jit-libc", File, "Loads that C run-time library, whose symbols count first.",
        effects::jit_libc).needs("-jit"),
    build("-jit-link", File, "Loads another shared library, by path or by name. May be repeated.",
        |o, v| effects::extend(&mut o.run.libraries, [effects::shared_library(v)?])).needs("-jit"),
    build("-jit-entry", Text("NAME"), "Starts at that function, which is called like `main`.",
        |o, v| set_some(&mut o.run.entry, v.string()?)).needs("-jit"),
    build("-jit-args", Text("ARGS"), "Arguments for the program, separated by spaces or `;`.",
        |o, v| effects::extend(&mut o.run.arguments, v.arguments()?)).needs("-jit"),
];

#[rustfmt::skip]
const TARGET: &[Flag] = &[
    build("-target", Text("ARCH"), "The architecture, such as `aarch64`; this machine's by default.",
        |o, v| set_some(&mut o.target.arch, v.string()?)),
    build("-target-triple", Text("TRIPLE"), "The whole triple, such as `riscv64-unknown-linux-gnu`.",
        |o, v| set_some(&mut o.target.triple, v.string()?)),
    build("-cpu", Text("NAME"), "The processor, such as `haswell`; `native` is this one.",
        |o, v| set_some(&mut o.target.cpu, v.string()?)),
    build("-cpu-features", Text("LIST"), "Replaces the list of features, as in `+avx2,-fma`.",
        |o, v| set_some(&mut o.target.features, v.strings()?)),
    build("-cpu-enable-features", Text("LIST"), "Adds features, as in `avx2;fma`.",
        |o, v| effects::extend(&mut o.target.enable_features, v.strings()?)),
    build("-cpu-disable-features", Text("LIST"), "Removes features.",
        |o, v| effects::extend(&mut o.target.disable_features, v.strings()?)),
    build("--disable-all-cpu-features", Nothing, "Empties the list of features.",
        |o, _| set(&mut o.target.disable_all_features, true)),
    file("-reloc-model --reloc-model", Words("MODEL", &RELOCATIONS), "How addresses are relocated.",
        |o, v| set_some(&mut o.codegen.relocation, v.word(&RELOCATIONS)?)),
    file("-code-model --code-model", Words("MODEL", &CODE_MODELS), "How far apart code and data may lie.",
        |o, v| set_some(&mut o.codegen.code_model, v.word(&CODE_MODELS)?)),
    build("-macos-version --macos-version", Text("VERSION"), "The macOS SDK version to record.",
        |o, v| set_some(&mut o.target.macos_version, v.version()?)),
    build("-ios-version --ios-version", Text("VERSION"), "The iOS SDK version to record.",
        |o, v| set_some(&mut o.target.ios_version, v.version()?)),
    build("--target-triple-darwin-variant", Text("TRIPLE"), "The second triple of a Darwin build for two targets.",
        |o, v| set_some(&mut o.target.darwin_variant, v.string()?)),
    build("-cuda-version", Text("VERSION"), "The CUDA version, for an NVIDIA target.",
        |o, v| set_some(&mut o.target.cuda_version, v.version()?)),
    build("-abi", Words("ABI", &ABIS), "Forces the rules for passing arguments.",
        |o, v| set_some(&mut o.target.abi, v.word(&ABIS)?)),
    build("--disable-abi", Nothing, "Passes structs and arrays as LLVM's plain values, which C cannot take.",
        |o, _| set_some(&mut o.target.abi, AbiChoice::Disabled)),
];

#[rustfmt::skip]
const KERNELS: &[Flag] = &[
    build("--devices", Words("LIST", &DEVICES), "The devices that a build carries code for, with commas; all by default.",
        effects::devices).added(),
    build("--spirv-env", Words("ENV", &VULKAN_VERSIONS), "The environment that `-emit spirv` is for.",
        |o, v| set(&mut o.devices.vulkan_minor, v.word(&VULKAN_VERSIONS)?)).added(),
    build("--spirv-memory-model", Words("MODEL", &MEMORY_MODELS), "The memory model of `-emit spirv`.",
        |o, v| set(&mut o.devices.vulkan_memory_model, v.word(&MEMORY_MODELS)?)).added(),
    build("--spirv-features", Text("LIST"), "What `-emit spirv` may use, as in `+Int8,+ext:SPV_KHR_8bit_storage`; nothing by default.",
        |o, v| effects::extend(&mut o.devices.spirv_features, v.strings()?)).added(),
    build("--cuda-arch", Text("ARCH"), "The target of PTX; `sm_75` by default.",
        |o, v| set(&mut o.devices.cuda_arch, v.string()?)).added(),
];

#[rustfmt::skip]
const OPTIMISATION: &[Flag] = &[
    file("-opt", Words("LEVEL", &LEVELS), "The level of optimisation.",
        |o, v| set(&mut o.codegen.opt, v.word(&LEVELS)?)),
    file("-O0", Nothing, "`-opt O0`.", |o, _| set(&mut o.codegen.opt, OptLevel::O0)).added(),
    file("-O1 -O", Nothing, "`-opt O1`.", |o, _| set(&mut o.codegen.opt, OptLevel::O1)).added(),
    file("-O2", Nothing, "`-opt O2`.", |o, _| set(&mut o.codegen.opt, OptLevel::O2)).added(),
    file("-O3", Nothing, "`-opt O3`.", |o, _| set(&mut o.codegen.opt, OptLevel::O3)).added(),
    file("-Os", Nothing, "`-opt Os`.", |o, _| set(&mut o.codegen.opt, OptLevel::Os)).added(),
    file("-Oz", Nothing, "`-opt Oz`.", |o, _| set(&mut o.codegen.opt, OptLevel::Oz)).added(),
    file("--opt-passes", Text("-p{PASS,...}"), "Runs these LLVM passes in place of the level's.",
        effects::passes),
    file("--modificator-passes --modificator-opt-passes", Text("LIST"),
        "Tunes the pipeline with `loopvectorization`, `loopunroll`, `loopinterleaving`, `loopsimplifyvectorization`, `mergefunctions`, `callgraphprofile`, `forgetallscevinloopunroll`, `licmmssaaccpromcap=N` and `licmmssaoptcap=N`.",
        |o, v| v.items()?.try_for_each(|item| Ok(o.codegen.tuning.set(item.text()?)?))),
    file("--disable-default-optimizations --disable-default-optimization --omit-default-opt", Nothing, "Skips the clean-up that runs even at `O0`.",
        |o, _| set(&mut o.codegen.no_clean_up, true)),
];

#[rustfmt::skip]
const CODE_GENERATION: &[Flag] = &[
    file("--disable-frame-pointer --omit-frame-pointer", Nothing, "Keeps no frame pointer.",
        |o, _| set(&mut o.codegen.no_frame_pointer, true)),
    file("--disable-uwtable --omit-uwtable", Nothing, "Writes no unwind tables.",
        |o, _| set(&mut o.codegen.no_unwind_tables, true)),
    file("--disable-direct-access-external-data --omit-direct-access-external-data", Nothing, "Reaches external data only through the global offset table.",
        |o, _| set(&mut o.codegen.no_direct_external_data, true)),
    file("--disable-rtlib-got --omit-rtlib-got", Nothing, "Calls run-time routines without the global offset table.",
        |o, _| set(&mut o.codegen.no_runtime_got, true)),
    file("--disable-safe-trapping-math --omit-safe-trapping-math", Nothing, "Drops the assumption that float operations never trap.",
        |o, _| set(&mut o.codegen.trapping_math, true)),
    file("--disable-safe-math", Nothing, "States the default: integer `+`, `-` and `*` wrap.",
        |_, _| Ok(())),
    file("--denormal-floating-point-behavior", Words("OUT[,IN]", &DENORMAL_MODES), "What code may assume of subnormal results and inputs.",
        |o, v| set_some(&mut o.codegen.denormals, effects::denormals(v)?)),
    file("--denormal-floating-point-32-bits-behavior", Words("OUT[,IN]", &DENORMAL_MODES), "The same, for `f32` alone.",
        |o, v| set_some(&mut o.codegen.denormals_f32, effects::denormals(v)?)),
    file("--symbol-linkage-strategy", Words("STRATEGY", &DUPLICATES), "How the linker chooses among duplicate definitions.",
        |o, v| set_some(&mut o.codegen.duplicates, v.word(&DUPLICATES)?)),
    file("--stack-protector", Nothing, "Puts a canary in every function's frame.",
        |o, _| set(&mut o.codegen.stack_protector, true)),
];

#[rustfmt::skip]
const DEBUGGING: &[Flag] = &[
    file("-dbg", Nothing, "Writes debug information, and keeps the checks of `std` at every level.",
        effects::debug),
    file("-g", Nothing, "`-dbg`.", effects::debug).added(),
    file("-dbg-for-inlining", Nothing, "`-dbg`, with more about inlined calls.",
        |o, _| set(&mut debug_info(o).for_inlining, true)),
    file("-dbg-for-profiling", Nothing, "`-dbg`, with more for sampling profilers.",
        |o, _| set(&mut debug_info(o).for_profiling, true)),
    file("-dbg-dwarf-version", Words("VERSION", &DWARF_VERSIONS), "`-dbg`, in that version of DWARF.",
        |o, v| set_some(&mut debug_info(o).dwarf_version, v.word(&DWARF_VERSIONS)?)),
    file("--sanitizer", Words("NAME", &SANITIZERS), "Builds checks into the program.",
        effects::sanitizer),
    file("--no-sanitize", Words("LIST", &SANITIZER_PARTS), "Leaves those parts out of the sanitizer.",
        effects::no_sanitize).needs("--sanitizer"),
    file("--disable-all-sanitizers", Nothing, "Overrules every `--sanitizer`.",
        effects::no_sanitizers),
];

#[rustfmt::skip]
const DIAGNOSTICS: &[Flag] = &[
    build("--diagnostics", Words("FORMAT", &DIAGNOSTIC_FORMATS), "The form of diagnostics.",
        |o, v| set(&mut o.report.json, v.word(&DIAGNOSTIC_FORMATS)?)).added(),
    build("--enable-ansi-color", Nothing, "Colours diagnostics even where they go to no terminal.",
        |o, _| set(&mut o.report.colour, true)),
    file("--disable-warnings", Text("LIST"), "Silences those warnings, as in `W0005;W0008`.",
        effects::disable_warnings),
    file("--disable-all-warnings", Nothing, "Silences all warnings.",
        |o, _| set(&mut o.no_warnings, true)),
    build("--export-compiler-errors", Nothing, "Also writes each file's errors to `diagnostics/errors/STEM.txt`.",
        |o, _| set(&mut o.export.errors, true)),
    build("--export-compiler-warnings", Nothing, "Also writes each file's warnings to `diagnostics/warnings/STEM.txt`.",
        |o, _| set(&mut o.export.warnings, true)),
    build("--export-diagnostics-path", Directory, "Uses that directory in place of `diagnostics`.",
        |o, v| set_some(&mut o.export.directory, v.path())),
];

#[rustfmt::skip]
const CLEANING: &[Flag] = &[
    build("--clean-build", Nothing, "First removes all that the compiler wrote in the build directory.", |o, _| clean(o, "")),
    build("--clean-tokens", Nothing, "The same, in `emit/tokens`.", |o, _| clean(o, "emit/tokens")),
    build("--clean-assembler", Nothing, "The same, in `emit/assembler`.", |o, _| clean(o, "emit/assembler")),
    build("--clean-llvm-ir", Nothing, "The same, in `emit/llvm-ir`.", |o, _| clean(o, "emit/llvm-ir")),
    build("--clean-llvm-bitcode", Nothing, "The same, in `emit/llvm-bitcode`.", |o, _| clean(o, "emit/llvm-bitcode")),
    build("--clean-objects", Nothing, "The same, in `emit/obj`.", |o, _| clean(o, "emit/obj")),
    build("--clean-exported-diagnostics", Nothing, "First removes the exported diagnostics.", |o, _| set(&mut o.export.clean, true)),
];

#[rustfmt::skip]
const QUERIES: &[Flag] = &[
    build("--print-targets", Nothing, "Prints the architectures.", |o, _| request(o, Request::Targets)),
    build("--print-supported-cpus", Nothing, "Prints the processors of the target chosen so far.", |o, _| request(o, Request::Processors)),
    build("--print-host-target-triple", Nothing, "Prints this machine's triple.", |o, _| request(o, Request::HostTriple)),
    build("--print-host-cpu-features", Nothing, "Prints this processor's features.", |o, _| request(o, Request::HostFeatures)),
    build("--print-opt-passes", Nothing, "Prints the passes that `--opt-passes` takes.", |o, _| request(o, Request::Passes)),
];

#[rustfmt::skip]
const IMPORTING_C: &[Flag] = &[
    build("--import-c-include", Directory, "Looks there for the headers of `importC`.", |o, v| import_c(o, "-I", v)),
    build("--import-c-system-include", Directory, "The same, for system headers.", |o, v| import_c(o, "-isystem", v)),
    build("--import-c-define", Text("NAME[=VALUE]"), "Defines a macro.", |o, v| import_c(o, "-D", v)),
    build("--import-c-undef", Text("NAME"), "Undefines a macro.", |o, v| import_c(o, "-U", v)),
    build("--import-c-scope", Words("SCOPE", &IMPORT_SCOPES), "Which declarations are taken.",
        |o, v| set(&mut o.import_c.scope, v.word(&IMPORT_SCOPES)?)),
    build("--import-c-target", Text("TRIPLE"), "The target that headers are read for; the program's by default.",
        |o, v| set_some(&mut o.import_c.target, v.string()?)),
    build("--import-c-sysroot", Directory, "The root of the system's headers.", |o, v| import_c(o, "--sysroot=", v)),
    build("--import-c-std", Text("STANDARD"), "The C standard, such as `gnu11`.", |o, v| import_c(o, "-std=", v)),
    build("--import-c-arg", Text("ARG"), "One more argument for Clang.", |o, v| import_c(o, "", v)),
    Flag::new("--emit-c-bindings-thrust --emit-c-bindings-out-dir --emit-c-bindings-output --translate-c-to-thrust \
        --translate-c-include --translate-c-system-include --translate-c-define --translate-c-undef --translate-c-target \
        --translate-c-sysroot --translate-c-std --translate-c-arg --translate-c-out-dir --translate-c-output",
        Optional(""), "Not supported.", Action::Unsupported),
];
