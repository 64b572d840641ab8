//! Which passes run.

use thrust_diagnostics::Diagnostic;

use crate::ffi;
use crate::ffi::shim::PassTuning;
use crate::{OptLevel, Options, Sanitizer};

/// The level's own passes, or what `O0` does to keep code small.
pub fn standard(options: &Options) -> Option<&'static str> {
    Some(match options.opt {
        OptLevel::O0 if options.no_clean_up => return None,
        OptLevel::O0 => "always-inline",
        OptLevel::O1 => "default<O1>",
        OptLevel::O2 => "default<O2>",
        OptLevel::O3 => "default<O3>",
        OptLevel::Os => "default<Os>",
        OptLevel::Oz => "default<Oz>",
    })
}

/// The outermost entries of a list of passes. Run one at a time, they need not all be of the first one's kind.
pub fn split(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character| {
        depth += i64::from(matches!(character, '(' | '<')) - i64::from(matches!(character, ')' | '>'));
        character == ',' && depth == 0
    };
    list.split(is_separator).map(str::trim).filter(|entry| !entry.is_empty()).collect()
}

/// The names that a pipeline may use, under a heading for each kind.
pub fn pass_names() -> String {
    let names = ffi::pass_names();
    let on_ir = names.lines().take_while(|line| !line.starts_with("Machine "));
    on_ir.filter(|line| objection(line).is_none()).flat_map(|line| [line, "\n"]).collect()
}

/// Why LLVM must not be given this entry, if there is a reason. The shim refuses passes on machine code, since only
/// LLVM's parser knows every target's.
pub fn objection(entry: &str) -> Option<&'static str> {
    const MAX_NESTED_PASSES: usize = 256;
    let names = |pass| entry.split(['(', ')', ',', '<']).any(|word| word.trim() == pass);
    if entry.contains("trigger-") {
        Some("it exists to make LLVM crash")
    } else if names("codegenprepare") || names("free-machine-function") {
        Some("it belongs to the code generator, and cannot run among the optimiser's passes")
    } else if names("ctx-prof-flatten-prethinlink") {
        Some("it needs a contextual profile, which cannot be given")
    } else {
        (entry.matches('(').count() > MAX_NESTED_PASSES).then_some("it holds more than 256 nested lists")
    }
}

pub fn failure(entry: &str, reason: &str) -> Diagnostic {
    let error = Diagnostic::error(format!("cannot run the pass `{entry}`: {reason}"));
    let Some(unknown) = reason.split('\'').nth(1).filter(|_| reason.starts_with("unknown")) else { return error };
    let names = pass_names();
    let known = names.lines().filter_map(|line| line.strip_prefix("  ")?.split('<').next());
    error.suggest(unknown, known).help("`--print-opt-passes` lists them")
}

/// The passes that come after optimisation.
pub fn instrumentation(options: &Options) -> Vec<&'static str> {
    let mut passes = Vec::new();
    if options.debug.is_some_and(|debug| debug.for_profiling) {
        passes.push("function(add-discriminators)");
    }
    let Some(sanitizer) = options.sanitizer else { return passes };
    // Memory tagging happens in the code generator, and has no run-time library to report to.
    let has_runtime = sanitizer != Sanitizer::MemTag;
    if has_runtime && !options.no_sanitize_coverage {
        passes.push("edge-counters");
    }
    passes.extend(match sanitizer {
        Sanitizer::Address => Some("asan"),
        Sanitizer::HwAddress => Some("hwasan"),
        Sanitizer::Memory => Some("msan"),
        Sanitizer::Thread => Some("tsan-module,function(tsan)"),
        Sanitizer::MemTag => None,
    });
    // These come last, so that a sanitizer's own check, with its better report, stands before each of them.
    if !options.no_sanitize_bounds {
        passes.push(if has_runtime {
            "function(bounds-checking<rt-abort>)"
        } else {
            "function(bounds-checking<trap>)"
        });
    }
    passes
}

/// Clang's choices for each level, and what the user adds.
pub fn tuning(options: &Options) -> PassTuning {
    let asked = options.tuning;
    let is_full = matches!(options.opt, OptLevel::O2 | OptLevel::O3 | OptLevel::Os | OptLevel::Oz);
    PassTuning {
        vectorise_loops: asked.vectorise_loops || (is_full && options.opt != OptLevel::Oz),
        interleave_loops: asked.interleave_loops || is_full,
        unroll_loops: asked.unroll_loops || is_full,
        vectorise_straight_code: asked.vectorise_straight_code || is_full,
        merge_functions: asked.merge_functions,
        profile_call_graph: asked.profile_call_graph,
        forget_scalar_evolution: asked.forget_scalar_evolution,
        promotion_cap: asked.promotion_cap.map_or(-1, i64::from),
        optimisation_cap: asked.optimisation_cap.map_or(-1, i64::from),
    }
}
