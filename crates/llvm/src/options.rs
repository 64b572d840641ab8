//! How one file is compiled. Each default is what happens without a flag.

use thrust_diagnostics::Diagnostic;

use crate::Result;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub opt: OptLevel,
    /// By default position-independent, wherever the target's programs are loaded by an operating system.
    pub relocation: Option<Relocation>,
    pub code_model: Option<CodeModel>,
    pub debug: Option<DebugInfo>,
    /// Passes to run instead of the level's own, in the syntax of `opt -passes`.
    pub passes: Option<String>,
    pub tuning: Tuning,
    /// Skips the few passes that run at `O0`.
    pub no_clean_up: bool,
    pub no_frame_pointer: bool,
    pub no_unwind_tables: bool,
    pub no_direct_external_data: bool,
    /// Calls `memcpy` and its kind through the procedure linkage table.
    pub no_runtime_got: bool,
    /// Float operations may trap or set flags, so none is moved or removed.
    pub trapping_math: bool,
    pub stack_protector: bool,
    pub denormals: Option<Denormals>,
    pub denormals_f32: Option<Denormals>,
    pub duplicates: Option<Duplicates>,
    pub sanitizer: Option<Sanitizer>,
    pub no_sanitize_bounds: bool,
    pub no_sanitize_coverage: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum OptLevel {
    #[default]
    O0,
    O1,
    O2,
    O3,
    Os,
    Oz,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relocation {
    Static,
    Pic,
    DynamicNoPic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CodeModel {
    Small,
    Medium,
    Large,
    Kernel,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DebugInfo {
    /// 4 or 5. The default is 5, and 4 on Apple's systems.
    pub dwarf_version: Option<u8>,
    pub for_inlining: bool,
    pub for_profiling: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Denormals {
    pub output: DenormalMode,
    pub input: DenormalMode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DenormalMode {
    Ieee,
    PreserveSign,
    PositiveZero,
    Dynamic,
}

/// Which of several definitions of a symbol the linker keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Duplicates {
    Any,
    Exact,
    Largest,
    SameSize,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sanitizer {
    Address,
    HwAddress,
    Memory,
    Thread,
    MemTag,
}

/// What is turned on beyond the level's own choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tuning {
    pub vectorise_loops: bool,
    pub unroll_loops: bool,
    pub interleave_loops: bool,
    pub vectorise_straight_code: bool,
    pub merge_functions: bool,
    pub profile_call_graph: bool,
    pub forget_scalar_evolution: bool,
    pub promotion_cap: Option<u32>,
    pub optimisation_cap: Option<u32>,
}

impl Tuning {
    /// The last two take `=N`.
    pub const NAMES: [&str; 9] = [
        "loopvectorization",
        "loopunroll",
        "loopinterleaving",
        "loopsimplifyvectorization",
        "mergefunctions",
        "callgraphprofile",
        "forgetallscevinloopunroll",
        "licmmssaaccpromcap",
        "licmmssaoptcap",
    ];

    /// Applies one of [`Self::NAMES`].
    pub fn set(&mut self, setting: &str) -> Result<()> {
        let (name, number) = setting.split_once('=').map_or((setting, None), |(name, number)| (name, Some(number)));
        let Some(index) = Tuning::NAMES.iter().position(|known| known.eq_ignore_ascii_case(name)) else {
            return Err(Diagnostic::error(format!("unknown pass setting `{name}`"))
                .suggest(name, Tuning::NAMES)
                .into());
        };
        let switches = [
            &mut self.vectorise_loops,
            &mut self.unroll_loops,
            &mut self.interleave_loops,
            &mut self.vectorise_straight_code,
            &mut self.merge_functions,
            &mut self.profile_call_graph,
            &mut self.forget_scalar_evolution,
        ];
        let caps = [&mut self.promotion_cap, &mut self.optimisation_cap];
        match (index.checked_sub(switches.len()), number.map(str::parse)) {
            (None, None) => *switches[index] = true,
            (Some(cap), Some(Ok(number))) => *caps[cap] = Some(number),
            (None, _) => return Err(Diagnostic::error(format!("`{name}` takes no value")).into()),
            _ => return Err(Diagnostic::error(format!("`{name}` needs a number, as in `{name}=100`")).into()),
        }
        Ok(())
    }
}
