//! The options as LLVM reads them: attributes of functions and flags of the module.

use thrust_ir::{FunctionHints, Inlining, StackGuard};

use crate::ffi::{Attribute, Context, RawModule};
use crate::{DenormalMode, Denormals, ObjectFormat, OptLevel, Options, Relocation, Sanitizer, Target};

/// What every defined function gets.
pub fn common(context: Context, target: &Target, options: &Options) -> Vec<Attribute> {
    const ASYNCHRONOUS: u64 = 2;
    let is_inspected = options.opt == OptLevel::O0 || options.debug.is_some() || options.sanitizer.is_some();
    let frame_pointer = match target.family() {
        _ if options.no_frame_pointer => "none",
        "wasm" | "nvvm" | "spv" | "amdgcn" | "bpf" => "",
        _ if is_inspected => "all",
        _ if target.is_apple() => "non-leaf",
        _ => "",
    };
    let texts = [
        ("target-cpu", target.cpu().to_owned()),
        // Without this, x86-64 would be tuned for the first processor that had it.
        ("tune-cpu", if target.cpu() == "x86-64" { "generic" } else { "" }.to_owned()),
        ("target-features", target.features_for(options)),
        ("frame-pointer", frame_pointer.to_owned()),
        ("no-trapping-math", if options.trapping_math { "" } else { "true" }.to_owned()),
        ("denormal-fp-math", options.denormals.map(denormals).unwrap_or_default()),
        ("denormal-fp-math-f32", options.denormals_f32.map(denormals).unwrap_or_default()),
    ];
    let sanitizer = options.sanitizer.map_or("", |sanitizer| match sanitizer {
        Sanitizer::Address => "sanitize_address",
        Sanitizer::HwAddress => "sanitize_hwaddress",
        Sanitizer::Memory => "sanitize_memory",
        Sanitizer::Thread => "sanitize_thread",
        Sanitizer::MemTag => "sanitize_memtag",
    });
    let switches = [
        ("optsize", matches!(options.opt, OptLevel::Os | OptLevel::Oz)),
        ("minsize", options.opt == OptLevel::Oz),
        ("strictfp", options.trapping_math),
        ("sspreq", options.stack_protector && !target.is_gpu()),
        // A barrier in a callee must not be moved under a condition.
        ("convergent", target.is_gpu()),
        (sanitizer, options.sanitizer.is_some()),
        ("nosanitize_bounds", options.no_sanitize_bounds),
        ("nosanitize_coverage", options.no_sanitize_coverage),
    ];
    let unwinds = !options.no_unwind_tables && !target.is_gpu() && !matches!(target.family(), "wasm" | "bpf");
    let texts = texts.iter().filter(|(_, text)| !text.is_empty());
    (texts.map(|(key, text)| context.text_attribute(key, text)))
        .chain(chosen(context, switches))
        .chain(unwinds.then(|| context.number_attribute("uwtable", ASYNCHRONOUS)))
        .collect()
}

pub fn hinted(
    context: Context,
    hints: FunctionHints,
    target: &Target,
    options: &Options,
) -> impl Iterator<Item = Attribute> {
    // A separate stack needs a run-time library. Thorough canaries guard against the same faults without one.
    let guard = if hints.safe_stack { Some(StackGuard::Thorough) } else { hints.stack_guard };
    let guard = guard.filter(|_| !options.stack_protector && !target.is_gpu());
    let switches = [
        ("inlinehint", hints.inlining == Some(Inlining::Prefer)),
        ("alwaysinline", hints.inlining == Some(Inlining::Always)),
        ("noinline", hints.inlining == Some(Inlining::Never)),
        ("ssp", guard == Some(StackGuard::Light)),
        ("sspstrong", guard == Some(StackGuard::Thorough)),
        ("hot", hints.hot),
        ("minsize", hints.min_size),
        ("optsize", hints.min_size),
        ("optforfuzzing", hints.fuzzing),
    ];
    // The build's own features may be fewer than that processor's, so they go too.
    let processor = hints.processor.map(|cpu| [("target-cpu", cpu), ("tune-cpu", "generic"), ("target-features", "")]);
    chosen(context, switches)
        .chain(processor.into_iter().flatten().map(move |(key, text)| context.text_attribute(key, text)))
}

fn chosen<const N: usize>(context: Context, switches: [(&'static str, bool); N]) -> impl Iterator<Item = Attribute> {
    switches.into_iter().filter(|&(_, is_on)| is_on).map(move |(name, _)| context.attribute(name))
}

fn denormals(modes: Denormals) -> String {
    let name = |mode| match mode {
        DenormalMode::Ieee => "ieee",
        DenormalMode::PreserveSign => "preserve-sign",
        DenormalMode::PositiveZero => "positive-zero",
        DenormalMode::Dynamic => "dynamic",
    };
    format!("{},{}", name(modes.output), name(modes.input))
}

/// How the values of a flag merge when modules are linked.
const WARN: u32 = 2;
const MAXIMUM: u32 = 7;
const MINIMUM: u32 = 8;

pub fn add_module_flags(context: Context, module: RawModule, target: &Target, options: &Options) {
    let add = |behaviour, key, value| {
        if !module.has_flag(key) {
            module.add_flag(behaviour, key, value);
        }
    };
    let number = |number: u32| context.int(32).const_int(number.into());
    if target.relocation(options) == Relocation::Pic {
        add(MINIMUM, "PIC Level", number(2).metadata());
    }
    if options.no_direct_external_data {
        add(MAXIMUM, "direct-access-external-data", number(0).metadata());
    }
    if !options.no_runtime_got && target.object_format() == ObjectFormat::Elf && !target.is_gpu() {
        add(MAXIMUM, "RtLibUseGOT", number(1).metadata());
    }
    if !target.abi_name().is_empty() {
        add(WARN, "target-abi", context.text_node(&target.abi_name()));
    }
    if options.debug.is_some() || options.sanitizer.is_some() {
        let default = if target.is_apple() || target.is_aix() { 4 } else { 5 };
        let version = options.debug.and_then(|debug| debug.dwarf_version).unwrap_or(default);
        add(MAXIMUM, "Dwarf Version", number(version.into()).metadata());
        add(WARN, "Debug Info Version", number(3).metadata());
    }
    if let Some(version) = &target.sdk_version {
        let parts: Vec<_> = version.iter().map(|&part| number(part)).collect();
        add(WARN, "SDK Version", context.int(32).const_array(&parts).metadata());
    }
    if let Some(variant) = &target.darwin_variant {
        add(WARN, "darwin.target_variant.triple", context.text_node(variant));
    }
}
