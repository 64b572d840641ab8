//! The forms that `-emit` and `-print` offer, and where each goes.

use std::path::PathBuf;

use crate::Stage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Artefact {
    Tokens { pretty: bool },
    Tree { checked: bool, pretty: bool },
    Ir,
    LlvmIr { optimised: bool },
    Bitcode { optimised: bool },
    Assembly { optimised: bool },
    Object,
    C,
    Mlir,
    MlirAffine,
    MlirLlvm,
    Spirv,
    SpirvAssembly,
    Ptx,
    Reflection,
    Shared,
    Static,
    CHeader,
    Python,
}

impl Artefact {
    /// Whether it needs only one file's text.
    pub(crate) fn is_syntactic(self) -> bool {
        matches!(self, Artefact::Tokens { .. } | Artefact::Tree { checked: false, .. })
    }

    /// Whether a build gives one of it, rather than one for each file.
    pub(crate) fn is_library(self) -> bool {
        matches!(self, Artefact::Shared | Artefact::Static | Artefact::CHeader | Artefact::Python)
    }

    /// Whether it is made from the program as a back end for the processor takes it.
    pub(crate) fn needs_lowering(self) -> bool {
        use Artefact::{Assembly, Bitcode, C, LlvmIr, Object};
        matches!(self, LlvmIr { .. } | Bitcode { .. } | Assembly { .. } | Object | C)
            || self.is_library()
            || self.is_mlir()
    }

    pub(crate) fn is_mlir(self) -> bool {
        matches!(self, Artefact::Mlir | Artefact::MlirAffine | Artefact::MlirLlvm)
    }

    pub(crate) fn is_optimised(self) -> bool {
        use Artefact::{Assembly, Bitcode, LlvmIr};
        !matches!(self, LlvmIr { optimised: false } | Bitcode { optimised: false } | Assembly { optimised: false })
    }

    /// The stage that has to be passed to make it.
    pub(crate) fn stage(self) -> Stage {
        match self {
            Artefact::Tokens { .. } => Stage::Lexing,
            Artefact::Tree { checked: false, .. } => Stage::Parsing,
            Artefact::Tree { checked: true, .. } | Artefact::Ir => Stage::Conventions,
            _ => Stage::Codegen,
        }
    }

    pub(crate) fn is_text(self) -> bool {
        use Artefact::{Bitcode, Object, Python, Shared, Spirv, Static};
        !matches!(self, Bitcode { .. } | Object | Spirv | Shared | Static | Python)
    }

    /// Its place in the build directory. `name` is a file's name, or for a library the first file's stem.
    pub(crate) fn default_path(self, name: &str) -> PathBuf {
        let when = |on: bool, word: &'static str| if on { word } else { "" };
        let (folder, prefixes, extension) = match self {
            Artefact::Tokens { pretty } => ("tokens", ["", when(pretty, "pretty_")], "tokens"),
            Artefact::Tree { checked, pretty } => {
                ("ast", [when(!checked, "unchecked_"), when(pretty, "pretty_")], "ast")
            }
            Artefact::Ir => ("ir", ["", ""], "ir"),
            Artefact::LlvmIr { optimised } => ("llvm-ir", ["", when(!optimised, "unopt_")], "ll"),
            Artefact::Bitcode { optimised } => ("llvm-bitcode", ["", when(!optimised, "unopt_")], "bc"),
            Artefact::Assembly { optimised } => ("assembler", ["", when(!optimised, "unopt_")], "s"),
            Artefact::Object => ("obj", ["", ""], "o"),
            Artefact::C => ("c", ["", ""], "c"),
            Artefact::Mlir => ("mlir", ["", ""], "mlir"),
            Artefact::MlirAffine => ("mlir", ["", ""], "affine.mlir"),
            Artefact::MlirLlvm => ("mlir", ["", ""], "llvm.mlir"),
            Artefact::Spirv => ("spirv", ["", ""], "spv"),
            Artefact::SpirvAssembly => ("spirv", ["", ""], "spvasm"),
            Artefact::Ptx => ("ptx", ["", ""], "ptx"),
            Artefact::Reflection => ("reflect", ["", ""], "json"),
            Artefact::Shared => ("lib", ["", "lib"], "so"),
            Artefact::Static => ("lib", ["", "lib"], "a"),
            Artefact::CHeader => ("include", ["", ""], "h"),
            Artefact::Python => ("python", ["", ""], "so"),
        };
        ["emit", folder, &format!("{}{name}.{extension}", prefixes.concat())].iter().collect()
    }
}
