//! Flags that are accepted but change nothing.

use thrust_diagnostics::Diagnostic;

use super::words::SANITIZERS;
use crate::pipeline::forms;
use crate::{Artefact, DeviceOptions, FileOptions, Options};

/// A warning for each part of the command line that has no effect.
pub fn warnings(options: &Options) -> Vec<Diagnostic> {
    if options.file.no_warnings {
        return Vec::new();
    }
    let features = options.devices.spirv_features.join(",");
    let extensions = thrust_spirv::Features::unknown_extensions(&features).map(|name| {
        Diagnostic::warning(format!("`ext:{name}` has no effect in `--spirv-features`"))
            .note("kernels are never compiled with an extension of that name")
    });
    replaced_sanitizer(&options.file).into_iter().chain(idle_no_sanitize(&options.file)).chain(extensions).collect()
}

/// The same for the flags that shape only `-emit spirv`, which a `directive` of those files may ask for.
pub(crate) fn idle_without_spirv<'a>(
    options: &'a Options,
    directed: impl Iterator<Item = &'a FileOptions>,
) -> Vec<Diagnostic> {
    let is_spirv = |form| matches!(form, Artefact::Spirv | Artefact::SpirvAssembly | Artefact::Reflection);
    if directed.chain([&options.file]).flat_map(forms).any(is_spirv) {
        return Vec::new();
    }
    let (given, default) = (&options.devices, DeviceOptions::default());
    let flags = [
        ("--spirv-env", given.vulkan_minor != default.vulkan_minor),
        ("--spirv-memory-model", given.vulkan_memory_model != default.vulkan_memory_model),
        ("--spirv-features", given.spirv_features != default.spirv_features),
    ];
    let warning = |(flag, _)| {
        Diagnostic::warning(format!("`{flag}` has no effect without `-emit spirv`"))
            .note("an executable's kernels are for Vulkan 1.1, and use the features that its device has")
    };
    flags.into_iter().filter(|&(_, is_changed)| is_changed).map(warning).collect()
}

fn replaced_sanitizer(options: &FileOptions) -> Option<Diagnostic> {
    let last = options.codegen.sanitizer?;
    let replaced = *options.replaced_sanitizers.iter().find(|&&earlier| earlier != last)?;
    let name = |sanitizer| Some(SANITIZERS.0.iter().find(|row| row.1 == Some(sanitizer))?.0);
    let warning = Diagnostic::warning(format!("`--sanitizer {}` has no effect", name(replaced)?));
    Some(warning.note(format!("these sanitizers cannot be combined, so only the last counts: `{}`", name(last)?)))
}

fn idle_no_sanitize(options: &FileOptions) -> Option<Diagnostic> {
    let leaves_out = options.codegen.no_sanitize_bounds || options.codegen.no_sanitize_coverage;
    (leaves_out && options.check_kernels && options.codegen.sanitizer.is_none())
        .then(|| Diagnostic::warning("`--no-sanitize` has no effect on `--sanitizer kernel`"))
}
