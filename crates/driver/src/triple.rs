//! Doubts about a triple. LLVM takes any word after the architecture, and ignores those that it does not know.

use thrust_diagnostics::{Diagnostic, closest};
use thrust_llvm::Target;

/// The usual words, for suggestions. LLVM knows more.
#[rustfmt::skip]
const WORDS: [&str; 29] = [
    "unknown", "none", "pc", "apple", "nvidia", "amd", "ibm",
    "linux", "windows", "darwin", "macosx", "ios", "freebsd", "netbsd", "openbsd", "wasi", "cuda", "amdhsa",
    "gnu", "gnueabi", "gnueabihf", "musl", "msvc", "android", "eabi", "eabihf",
    "elf", "coff", "macho",
];

/// A warning for each word that LLVM ignores. A vendor may have any name, so only one that looks misspelt counts.
pub(crate) fn warnings(target: &Target) -> Vec<Diagnostic> {
    let understood = [false, target.os() != "unknown", target.environment() != "unknown"];
    let parts = target.triple().split('-').skip(1).zip(understood).enumerate();
    let doubt = |(position, (word, is_understood)): (usize, (&str, bool))| {
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let is_own_vendor = position == 0 && closest(stem, WORDS).is_none();
        (!is_understood && !is_own_vendor && !word.is_empty() && !WORDS.contains(&stem)).then(|| {
            Diagnostic::warning(format!("`{word}` means nothing in a target triple"))
                .note(format!(
                    "the code is for the system `{}` and the environment `{}`",
                    target.os(),
                    target.environment()
                ))
                .suggest(stem, WORDS)
        })
    };
    parts.filter_map(doubt).collect()
}
