//! The long descriptions of diagnostics, which are the sections of their manual page.

const MANUAL: &str = include_str!("../../../docs/diagnostics.md");

/// Each section's codes and its text. A heading is `## E0001: title`, and may list several codes before the colon.
fn sections() -> impl Iterator<Item = (Vec<&'static str>, &'static str)> {
    MANUAL.split("\n## ").skip(1).filter_map(|section| {
        let (codes, _) = section.lines().next()?.split_once(':')?;
        Some((codes.split([',', ' ']).filter(|word| is_code(word)).collect(), section.trim_end()))
    })
}

fn is_code(word: &str) -> bool {
    word.len() == 5 && word.starts_with(['E', 'W']) && word[1..].bytes().all(|byte| byte.is_ascii_digit())
}

/// What `--explain` prints for a code such as `E0020`.
pub fn explanation(code: &str) -> Option<&'static str> {
    sections().find(|(codes, _)| codes.contains(&code)).map(|(_, text)| text)
}

/// Whether this compiler or upstream's has a warning of that code.
pub(crate) fn is_warning(code: &str) -> bool {
    let upstream = || matches!(code[1..].parse::<u32>(), Ok(1..=39 | 100..=105));
    is_code(code) && code.starts_with('W') && (upstream() || explanation(code).is_some())
}
