//! Our options as GCC's flags. One that GCC has no counterpart for is refused.

use thrust_diagnostics::Diagnostic;
use thrust_llvm::{
    DenormalMode, Denormals, Duplicates, OptLevel, Options, Relocation, Sanitizer, Target, TargetOptions,
};

use crate::Result;
use crate::flags::words::{CODE_MODELS, LEVELS};
use crate::link::sanitizer_flag;

/// The x86 features that change what GCC makes of plain C. LLVM has the same names, and many more.
const X86_FEATURES: &str = "mmx sse sse2 sse3 ssse3 sse4.1 sse4.2 sse4a avx avx2 avx512f avx512cd avx512vl avx512bw \
    avx512dq avx512ifma avx512vbmi avx512vbmi2 avx512vnni avx512bitalg avx512vpopcntdq fma fma4 xop f16c bmi bmi2 tbm \
    lzcnt popcnt movbe cx16 sahf adx prfchw gfni";

pub fn flags(target: &Target, chosen: &TargetOptions, options: &Options) -> Result<Vec<String>> {
    let is_x86 = matches!(target.arch(), "x86_64" | "i386");
    if let Some(flag) = refused(chosen, options, is_x86) {
        let error = Diagnostic::error(format!("the GCC back end has nothing like `{flag}`"));
        return Err(error.help("leave it out, or build without `-gcc-backend`").into());
    }
    let (tuning, debug) = (options.tuning, options.debug.unwrap_or_default());
    let is_inspected = options.debug.is_some() || options.sanitizer.is_some();
    let is_fixed = target.relocation(options) != Relocation::Pic;
    let switches = [
        ("-ffunction-sections -fdata-sections -fno-semantic-interposition", true),
        ("-fPIC", !is_fixed),
        ("-fno-pic -fno-pie", is_fixed),
        // `#line` has no columns.
        ("-g -gno-column-info", is_inspected),
        ("-ginline-points", debug.for_inlining),
        ("-gstatement-frontiers -gvariable-location-views", debug.for_profiling),
        ("-fno-omit-frame-pointer", is_inspected && !options.no_frame_pointer),
        ("-fomit-frame-pointer", options.no_frame_pointer),
        ("-fno-asynchronous-unwind-tables -fno-unwind-tables", options.no_unwind_tables),
        ("-mno-direct-extern-access", options.no_direct_external_data && is_fixed && is_x86),
        ("-fno-trapping-math", !options.trapping_math),
        ("-fstack-protector-all", options.stack_protector),
        ("-fstack-protector-explicit", !options.stack_protector),
        ("-fno-sanitize=bounds", options.no_sanitize_bounds),
        ("-ftree-loop-vectorize", tuning.vectorise_loops),
        ("-ftree-slp-vectorize", tuning.vectorise_straight_code),
        ("-funroll-loops", tuning.unroll_loops),
        ("-fvariable-expansion-in-unroller", tuning.interleave_loops),
        ("-fipa-icf", tuning.merge_functions),
        // Our `O2` vectorises, and GCC's does so only where no remainder is left.
        ("-ftree-vectorize -fvect-cost-model=dynamic", options.opt == OptLevel::O2),
    ];
    let on = switches.into_iter().filter(|&(_, is_on)| is_on).flat_map(|(flags, _)| flags.split(' '));
    let mut flags: Vec<String> = on.chain(options.sanitizer.and_then(sanitizer_flag)).map(String::from).collect();
    flags.push(format!("-{}", LEVELS.name(&options.opt)));
    flags.extend(debug.dwarf_version.map(|version| format!("-gdwarf-{version}")));
    flags.extend(options.code_model.map(|model| format!("-mcmodel={}", CODE_MODELS.name(&model))));
    let cpu = chosen.cpu.as_deref().filter(|cpu| !cpu.starts_with("generic"));
    flags.extend(cpu.map(|cpu| format!("-m{}={cpu}", if is_x86 { "arch" } else { "cpu" })));
    for feature in target.features().split(',').filter(|_| is_x86) {
        let name = feature.trim_start_matches(['+', '-']);
        if X86_FEATURES.split(' ').any(|known| known == name) {
            flags.push(format!("-m{}{name}", if feature.starts_with('-') { "no-" } else { "" }));
        }
    }
    Ok(flags)
}

fn refused(target: &TargetOptions, options: &Options, is_x86: bool) -> Option<&'static str> {
    let flushes = |modes: Option<Denormals>| {
        let mut modes = modes.into_iter().flat_map(|modes| [modes.input, modes.output]);
        modes.any(|mode| mode != DenormalMode::Ieee)
    };
    let changes_features = target.features.is_some()
        || target.disable_all_features
        || !(target.enable_features.is_empty() && target.disable_features.is_empty());
    let tuning = options.tuning;
    let rows = [
        ("--opt-passes", options.passes.is_some()),
        ("--modificator-passes callgraphprofile", tuning.profile_call_graph),
        ("--modificator-passes forgetallscevinloopunroll", tuning.forget_scalar_evolution),
        ("--modificator-passes licmmssaaccpromcap", tuning.promotion_cap.is_some()),
        ("--modificator-passes licmmssaoptcap", tuning.optimisation_cap.is_some()),
        ("--denormal-floating-point-behavior", flushes(options.denormals)),
        ("--denormal-floating-point-32-bits-behavior", flushes(options.denormals_f32)),
        ("--symbol-linkage-strategy", !matches!(options.duplicates, None | Some(Duplicates::Any))),
        ("--sanitizer memory", options.sanitizer == Some(Sanitizer::Memory)),
        ("--sanitizer memtag", options.sanitizer == Some(Sanitizer::MemTag)),
        ("-abi", target.abi.is_some()),
        ("-cpu-features", changes_features && !is_x86),
        ("-macos-version", target.macos_version.is_some()),
        ("-ios-version", target.ios_version.is_some()),
        ("--target-triple-darwin-variant", target.darwin_variant.is_some()),
        ("-cuda-version", target.cuda_version.is_some()),
    ];
    rows.into_iter().find(|&(_, is_given)| is_given).map(|(flag, _)| flag)
}
