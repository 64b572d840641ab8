//! The intrinsics of LLVM's that kernels may call.

/// Those that LLVM also has for vectors.
#[rustfmt::skip]
const LANEWISE: &[&str] = &[
    "abs", "bitreverse", "bswap", "ceil", "copysign", "ctlz", "ctpop", "cttz", "fabs", "floor", "fma", "fmuladd", "fshl",
    "fshr", "maximum", "maxnum", "minimum", "minnum", "nearbyint", "rint", "round", "roundeven", "sadd.sat", "smax",
    "smin", "sqrt", "sshl.sat", "ssub.sat", "trunc", "uadd.sat", "umax", "umin", "ushl.sat", "usub.sat",
];

/// The name without `llvm.` and without the types at its end.
pub fn stem(name: &str) -> &str {
    let mut stem = name.strip_prefix("llvm.").unwrap_or(name);
    while let Some((before, last)) = stem.rsplit_once('.')
        && last.starts_with(['i', 'f', 'v', 'p'])
        && last[1..].starts_with(|next: char| next.is_ascii_digit())
    {
        stem = before;
    }
    stem
}

pub fn lanewise(name: &str) -> Option<&'static str> {
    LANEWISE.iter().copied().find(|&known| known == stem(name))
}

pub fn is_on_every_device(name: &str) -> bool {
    let stem = stem(name);
    LANEWISE.contains(&stem)
        || stem.ends_with(".with.overflow")
        || stem.starts_with("vector.reduce.")
        || ["assume", "canonicalize", "donothing", "expect", "prefetch"].contains(&stem)
}
