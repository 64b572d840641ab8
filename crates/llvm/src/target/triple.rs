//! From the flags that name a target to one triple.

use thrust_diagnostics::{Diagnostic, closest};

use crate::ffi::{Backend, TripleParts};
use crate::{Result, TargetOptions, host_triple};

/// The name and a description of each architecture, in the order of the names.
pub fn architectures() -> Vec<(String, String)> {
    let spelling = |name: String| if name == "x86-64" { "x86_64".to_owned() } else { name };
    let mut all: Vec<_> =
        Backend::all().iter().map(|backend| (spelling(backend.name()), backend.description())).collect();
    all.sort();
    all
}

pub(super) fn choose(options: &TargetOptions) -> Result<TripleParts> {
    let arch = options.arch.as_deref().map(spelling_in_triples);
    let triple = match (arch, options.triple.as_deref()) {
        (None, None) => host_triple(),
        (None, Some(triple)) => triple.to_owned(),
        (Some(arch), None) if arch.contains('-') => arch.to_owned(),
        (Some(arch), None) => default_triple(arch),
        (Some(arch), Some(triple)) if TripleParts::parse(arch).arch == TripleParts::parse(triple).arch => triple.into(),
        (Some(arch), Some(triple)) => format!("{arch}-{}", triple.split_once('-').map_or("unknown", |(_, rest)| rest)),
    };
    let parts = TripleParts::parse(&triple);
    if parts.arch == "unknown" {
        return Err(unknown(&triple));
    }
    if parts.object_format == "coff" && !matches!(parts.intrinsic_prefix.as_str(), "x86" | "arm" | "aarch64" | "mips")
        || parts.object_format == "macho" && !matches!(parts.intrinsic_prefix.as_str(), "x86" | "arm" | "aarch64")
    {
        return Err(Diagnostic::error(format!("`{}` does not run on `{}`", parts.os, parts.arch)).into());
    }
    Ok(parts)
}

/// Some back ends have another name than the architecture in their triples.
fn spelling_in_triples(arch: &str) -> &str {
    match arch {
        "x86-64" => "x86_64",
        "x86" => "i686",
        "amdgpu" => "amdgcn",
        "webassembly" => "wasm32",
        "loongarch" => "loongarch64",
        "riscv" => "riscv64",
        _ => arch,
    }
}

/// The usual system of an architecture.
fn default_triple(arch: &str) -> String {
    let (parts, host) = (TripleParts::parse(arch), host_triple());
    let system = match parts.intrinsic_prefix.as_str() {
        _ if parts.arch == TripleParts::parse(&host).arch => return host,
        "nvvm" => "nvidia-cuda",
        "amdgcn" => "amd-amdhsa",
        "wasm" => "unknown-wasi",
        "arm" if arch == "arm" || arch == "thumb" => return format!("{arch}v7-unknown-linux-gnueabihf"),
        "arm" => "unknown-linux-gnueabihf",
        "mips" if parts.arch.starts_with("mips64") => "unknown-linux-gnuabi64",
        "x86" | "aarch64" | "riscv" | "mips" | "ppc" | "s390" | "loongarch" | "sparc" => "unknown-linux-gnu",
        _ => "unknown-unknown",
    };
    format!("{arch}-{system}")
}

pub(super) fn unknown(triple: &str) -> Box<Diagnostic> {
    let arch = triple.split('-').next().unwrap_or(triple);
    let known = architectures();
    let names = || known.iter().map(|(name, _)| name.as_str());
    let meant = match arch {
        "x64" | "intel" => Some("x86_64"),
        _ => closest(arch, names())
            .or_else(|| names().find(|name| !arch.is_empty() && *name != arch && name.starts_with(arch))),
    };
    let error = Diagnostic::error(format!("unknown target architecture `{arch}`"));
    error.maybe_help(meant.map(|name| format!("did you mean `{name}`?"))).help("`--print-targets` lists them").into()
}

pub(super) fn darwin_variant(triple: &str) -> Result<String> {
    let parts = TripleParts::parse(triple);
    if parts.object_format != "macho" || parts.arch == "unknown" {
        let error = Diagnostic::error(format!("`{triple}` is not a Darwin triple"));
        return Err(error.help("a variant looks like `arm64-apple-ios17.0-macabi`").into());
    }
    Ok(parts.normalised)
}

pub(super) fn sdk_version(options: &TargetOptions) -> Result<Option<Vec<u32>>> {
    let mut given = [&options.macos_version, &options.ios_version, &options.cuda_version].into_iter().flatten();
    given.next().map(|text| parse_version(text)).transpose()
}

pub(super) fn parse_version(text: &str) -> Result<Vec<u32>> {
    let numbers: Option<Vec<u32>> = text.split('.').map(|part| part.parse::<u8>().ok().map(u32::from)).collect();
    let error =
        || Diagnostic::error(format!("`{text}` is not a version")).help("write one to three numbers, as in `12.4`");
    Ok(numbers.filter(|numbers| numbers.len() <= 3).ok_or_else(error)?)
}
