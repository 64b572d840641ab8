//! The processor and its features. LLVM only warns about unknown ones, or aborts, so they are checked here.

use thrust_diagnostics::Diagnostic;

use super::triple::parse_version;
use crate::ffi::{Backend, TripleParts};
use crate::{Result, TargetOptions, host_cpu, host_features};

#[derive(Clone, Debug)]
pub(super) struct Processor {
    pub cpu: String,
    pub features: String,
    pub enabled: Vec<String>,
}

impl Processor {
    pub fn choose(backend: Backend, triple: &TripleParts, options: &TargetOptions, is_host: bool) -> Result<Processor> {
        let [cpus, known, _] = backend.processors_and_features(&triple.normalised, "", "");
        let (cpu, implied) = match options.cpu.as_deref() {
            None => baseline(triple).map(str::to_owned).into(),
            Some("native") if is_host => (host_cpu(), host_features()),
            Some("native") => {
                let message = format!("`-cpu native` is this machine's processor, which is not `{}`", triple.arch);
                return Err(Diagnostic::error(message).into());
            }
            Some("generic") => baseline(triple).map(str::to_owned).into(),
            Some(cpu) if cpus.iter().any(|known| known == cpu) => {
                let is_generic = cpu.starts_with("generic");
                (cpu.to_owned(), if is_generic { baseline(triple)[1].to_owned() } else { String::new() })
            }
            Some(cpu) => {
                let error = Diagnostic::error(format!("`{}` has no processor `{cpu}`", triple.arch));
                let error = error.suggest(cpu, cpus.iter().map(String::as_str));
                return Err(error.help("`--print-supported-cpus` lists them").into());
            }
        };
        let is_known = |feature: &str| known.iter().any(|name| name == feature.trim_start_matches(['+', '-']));
        let mut features: Vec<String> = Vec::new();
        if options.features.is_none() && !options.disable_all_features {
            features.extend(implied.split(',').filter(|feature| is_known(feature)).map(str::to_owned));
        }
        let listed = options.features.iter().flatten().filter(|_| !options.disable_all_features);
        let changes = (listed.map(|feature| (feature, !feature.starts_with('-'))))
            .chain(options.enable_features.iter().map(|feature| (feature, true)))
            .chain(options.disable_features.iter().map(|feature| (feature, false)));
        for (feature, is_on) in changes.filter(|(feature, _)| !feature.is_empty()) {
            let name = feature.trim_start_matches(['+', '-']);
            if !is_known(name) {
                let error = Diagnostic::error(format!("`{}` has no feature `{name}`", triple.arch));
                return Err(error.suggest(name, known.iter().map(String::as_str)).into());
            }
            features.push(format!("{}{name}", if is_on { '+' } else { '-' }));
        }
        if let Some(version) = options.cuda_version.as_ref().filter(|_| triple.intrinsic_prefix == "nvvm") {
            features.extend(ptx_version(&parse_version(version)?, &known));
        }
        let features = features.join(",");
        let [_, _, enabled] = backend.processors_and_features(&triple.normalised, &cpu, &features);
        if triple.arch == "x86_64" && !enabled.iter().any(|feature| feature == "64bit") {
            return Err(Diagnostic::error(format!("`{cpu}` with these features is not a 64-bit processor")).into());
        }
        Ok(Processor { cpu, features, enabled })
    }
}

/// The processor and features that the system's own C compiler assumes.
fn baseline(triple: &TripleParts) -> [&'static str; 2] {
    let is_apple = triple.object_format == "macho";
    match triple.arch.as_str() {
        "x86_64" => ["x86-64", ""],
        "i386" => ["pentium4", ""],
        "aarch64" if is_apple && matches!(triple.os.as_str(), "macosx" | "darwin") => ["apple-m1", ""],
        "aarch64" if is_apple => ["apple-a7", ""],
        "aarch64" | "aarch64_be" => ["generic", "+v8a,+fp-armv8,+neon"],
        "arm" | "thumb" if triple.environment.ends_with("hf") => ["generic", "+vfp2"],
        "riscv64" => ["generic-rv64", "+m,+a,+f,+d,+c,+zicsr,+zifencei"],
        "riscv32" => ["generic-rv32", "+m,+a,+f,+d,+c,+zicsr,+zifencei"],
        "loongarch64" => ["generic-la64", "+f,+d"],
        "mips" | "mipsel" => ["mips32r2", ""],
        "mips64" | "mips64el" => ["mips64r2", ""],
        "powerpc64le" => ["ppc64le", ""],
        "powerpc64" => ["ppc64", ""],
        "s390x" => ["z10", ""],
        "sparcv9" => ["v9", ""],
        "hexagon" => ["hexagonv68", ""],
        "amdgcn" => ["gfx900", ""],
        "nvptx" | "nvptx64" => ["sm_75", ""],
        "wasm32" | "wasm64" => ["generic", ""],
        "bpfel" | "bpfeb" => ["v4", ""],
        "avr" => ["avr5", ""],
        _ => ["", ""],
    }
}

/// The newest PTX that a CUDA release reads: 9.0 brought PTX 6.0, and both have counted alike since CUDA 11.
fn ptx_version(cuda: &[u32], known: &[String]) -> Option<String> {
    let (major, minor) = (cuda[0], cuda.get(1).copied().unwrap_or(0).min(9));
    let newest = match major {
        11.. => (major - 4) * 10 + minor,
        10 => 63 + minor,
        9 => 60 + minor,
        // No processor that LLVM defaults to is this old, so its own minimum stands.
        _ => return None,
    };
    let versions = known.iter().filter_map(|feature| feature.strip_prefix("ptx")?.parse::<u32>().ok());
    versions.filter(|&version| version <= newest).max().map(|version| format!("+ptx{version}"))
}
