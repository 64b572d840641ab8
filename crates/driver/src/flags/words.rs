//! The fixed words that flags take.

use thrust_llvm::{AbiChoice, CodeModel, DenormalMode, Duplicates, OptLevel, Relocation, Sanitizer};

use super::Words;
use crate::{Artefact, DeviceKind, ImportScope, Stage};

pub const MODES: Words<bool> = Words(&[
    ("stable", false, "The default."),
    ("unstable", true, "Adds atomics, vectors, assembly, `embedded` and `importC`."),
]);

pub const LEVELS: Words<OptLevel> = Words(&[
    ("O0 0", OptLevel::O0, "Compiles fastest. The default, except for `run`."),
    ("O1 1", OptLevel::O1, "Cheap optimisations."),
    ("O2 2", OptLevel::O2, "Most optimisations, vectorisation included. The default for `run`."),
    ("O3 3", OptLevel::O3, "Also those that trade size for speed."),
    ("Os s", OptLevel::Os, "Favours size."),
    ("Oz z", OptLevel::Oz, "Favours size above all."),
]);

pub const ARTEFACTS: Words<Artefact> = Words(&[
    ("tokens", Artefact::Tokens { pretty: false }, "The tokens."),
    ("pretty-tokens", Artefact::Tokens { pretty: true }, "The tokens, laid out for reading."),
    ("unchecked-ast", Artefact::Tree { checked: false, pretty: false }, "The syntax tree, if the file parses."),
    ("unchecked-pretty-ast", Artefact::Tree { checked: false, pretty: true }, "The same, indented."),
    ("ast", Artefact::Tree { checked: true, pretty: false }, "The syntax tree, if the program has no error."),
    ("pretty-ast", Artefact::Tree { checked: true, pretty: true }, "The same, indented."),
    ("ir", Artefact::Ir, "The compiler's own IR of the whole program."),
    ("llvm-ir", Artefact::LlvmIr { optimised: true }, "LLVM IR."),
    ("unopt-llvm-ir", Artefact::LlvmIr { optimised: false }, "LLVM IR before optimisation."),
    ("llvm-bc", Artefact::Bitcode { optimised: true }, "LLVM bitcode."),
    ("unopt-llvm-bc", Artefact::Bitcode { optimised: false }, "LLVM bitcode before optimisation."),
    ("asm", Artefact::Assembly { optimised: true }, "Assembly."),
    ("unopt-asm", Artefact::Assembly { optimised: false }, "Assembly of the code before optimisation."),
    ("obj", Artefact::Object, "An object file."),
    ("c", Artefact::C, "The C that the GCC back end compiles."),
    ("mlir", Artefact::Mlir, "The tensor code as MLIR, just as it was scheduled."),
    ("mlir-affine", Artefact::MlirAffine, "The tensor code as MLIR loops, simplified."),
    ("mlir-llvm", Artefact::MlirLlvm, "The tensor code in MLIR's LLVM dialect."),
    ("spirv", Artefact::Spirv, "The kernels as a SPIR-V module for Vulkan."),
    ("spirv-asm", Artefact::SpirvAssembly, "The same, as text."),
    ("ptx", Artefact::Ptx, "The kernels as PTX."),
    ("reflect", Artefact::Reflection, "JSON that tells a foreign host how to bind the kernels."),
    ("shared", Artefact::Shared, "A shared library of the `@public @entrypoint` functions."),
    ("static", Artefact::Static, "A static library of them."),
    ("c-header", Artefact::CHeader, "Their declarations, for C and C++."),
    ("python", Artefact::Python, "A Python module of the `@public` functions."),
]);

pub const STAGES: Words<Stage> = Words(&[
    ("lexing", Stage::Lexing, "Tokens."),
    ("parsing", Stage::Parsing, "Syntax."),
    ("scope-analysis", Stage::Scopes, "Imports, names, and where statements may stand."),
    ("ast-verification", Stage::Verification, "Fields of literals and named arguments."),
    ("type-checking", Stage::Types, "Types."),
    ("general-analysis", Stage::Analysis, "Constants, places and atomics."),
    ("attribute-checking", Stage::Attributes, "Attributes."),
    ("linter", Stage::Linter, "Warnings."),
    ("compiler-intrinsic-checking", Stage::Intrinsics, "Intrinsics."),
    ("compiler-callconventions-checking", Stage::Conventions, "Calling conventions."),
    ("codegen", Stage::Codegen, "Code generation, without linking."),
]);

pub const RELOCATIONS: Words<Relocation> = Words(&[
    ("pic", Relocation::Pic, "Code that can be loaded anywhere. The default."),
    ("static", Relocation::Static, "Code at fixed addresses."),
    ("dynamic dynamic-no-pic", Relocation::DynamicNoPic, "Fixed code that may refer to shared libraries."),
]);

pub const CODE_MODELS: Words<CodeModel> = Words(&[
    ("small", CodeModel::Small, "Code and data lie within 2 GiB."),
    ("medium", CodeModel::Medium, "Code lies within 2 GiB, and large data anywhere."),
    ("large", CodeModel::Large, "Anything may lie anywhere."),
    ("kernel", CodeModel::Kernel, "Everything lies in the highest 2 GiB."),
]);

pub const ABIS: Words<AbiChoice> = Words(&[
    ("system-v", AbiChoice::SystemV, "x86-64 System V."),
    ("nvidia-cuda cuda", AbiChoice::Cuda, "NVIDIA's PTX."),
    ("webassembly", AbiChoice::WebAssembly, "WebAssembly's C ABI."),
]);

pub const DENORMAL_MODES: Words<DenormalMode> = Words(&[
    ("IEEE ieee", DenormalMode::Ieee, "Subnormal numbers are kept. The default."),
    ("preserve-sign-signature", DenormalMode::PreserveSign, "They become a zero of the same sign."),
    ("transform-to-positive-zero", DenormalMode::PositiveZero, "They become +0."),
    ("dynamic", DenormalMode::Dynamic, "The processor's mode at run time decides."),
]);

pub const DUPLICATES: Words<Duplicates> = Words(&[
    ("any", Duplicates::Any, "The linker keeps any one definition."),
    ("exact", Duplicates::Exact, "The definitions have to be identical."),
    ("large", Duplicates::Largest, "The linker keeps the largest."),
    ("samesize", Duplicates::SameSize, "The definitions have to be of one size."),
    ("noduplicates", Duplicates::None, "Definitions are never merged."),
]);

/// `None` is the kernel checker, which is ours rather than LLVM's.
pub const SANITIZERS: Words<Option<Sanitizer>> = Words(&[
    ("address", Some(Sanitizer::Address), "Finds accesses out of bounds and after `free`."),
    ("hwaddress", Some(Sanitizer::HwAddress), "The same, with tagged pointers."),
    ("memory", Some(Sanitizer::Memory), "Finds uses of uninitialised memory."),
    ("thread", Some(Sanitizer::Thread), "Finds data races."),
    ("memtag", Some(Sanitizer::MemTag), "Protects the stack with AArch64's memory tags."),
    ("kernel", None, "Runs kernels on the CPU, and finds their races and bad accesses."),
]);

#[derive(Clone, Copy)]
pub enum SanitizerPart {
    Bounds,
    Coverage,
}

pub const SANITIZER_PARTS: Words<SanitizerPart> = Words(&[
    ("bounds", SanitizerPart::Bounds, "Bounds checks."),
    ("coverage", SanitizerPart::Coverage, "Coverage counters."),
]);

pub const DWARF_VERSIONS: Words<u8> = Words(&[("v4 V4 4", 4, "DWARF 4."), ("v5 V5 5", 5, "DWARF 5.")]);

pub const DIAGNOSTIC_FORMATS: Words<bool> =
    Words(&[("human", false, "Text with source excerpts. The default."), ("json", true, "One JSON object a line.")]);

pub const DEVICES: Words<DeviceKind> = Words(&[
    ("cpu", DeviceKind::Cpu, "The processor's cores."),
    ("vulkan", DeviceKind::Vulkan, "Vulkan devices, through SPIR-V."),
    ("cuda", DeviceKind::Cuda, "NVIDIA GPUs, through PTX."),
]);

pub const VULKAN_VERSIONS: Words<u32> = Words(&[
    ("vulkan1.1 1.1", 1, "The default."),
    ("vulkan1.2 1.2", 2, "Vulkan 1.2."),
    ("vulkan1.3 1.3", 3, "Vulkan 1.3."),
]);

pub const MEMORY_MODELS: Words<bool> =
    Words(&[("glsl450", false, "The default."), ("vulkan", true, "The Vulkan memory model.")]);

pub const IMPORT_SCOPES: Words<ImportScope> = Words(&[
    ("main-only", ImportScope::MainOnly, "Those of the named header."),
    ("transitive-no-system", ImportScope::TransitiveNoSystem, "Also those of the non-system headers that it includes."),
    ("transitive-all", ImportScope::TransitiveAll, "Those of every header that it includes. The default."),
]);
