//! The values of literal tokens.

use std::ops::Range;

/// What is wrong with a literal, and at which of its bytes.
pub(crate) struct Malformed {
    pub range: Range<usize>,
    pub message: String,
    pub help: &'static str,
}

fn malformed<T>(range: Range<usize>, message: impl Into<String>, help: &'static str) -> Result<T, Malformed> {
    Err(Malformed { range, message: message.into(), help })
}

const NO_SUFFIX: &str = "numbers have no suffix and their prefixes (`0x`, `0o`, `0b`) are lower case; \
    to choose a type, write `1 as u64`";

pub(crate) fn int(text: &str) -> Result<u64, Malformed> {
    let (radix, start, kind) = match text.as_bytes() {
        [b'0', b'x', ..] => (16, 2, "hexadecimal"),
        [b'0', b'o', ..] => (8, 2, "octal"),
        [b'0', b'b', ..] => (2, 2, "binary"),
        _ => (10, 0, "decimal"),
    };
    if text[start..].is_empty() || text[start..].starts_with('_') {
        return malformed(0..text.len(), format!("this {kind} number has no digits"), "a digit follows the prefix");
    }
    let mut value = Some(0u64);
    for (at, character) in text.char_indices().skip(start).filter(|&(_, character)| character != '_') {
        let Some(digit) = character.to_digit(radix) else {
            return malformed(at..text.len(), format!("`{character}` is not a {kind} digit"), NO_SUFFIX);
        };
        value = value.and_then(|value| value.checked_mul(radix.into())?.checked_add(digit.into()));
    }
    let help = "build a wider `u128` from halves: `(high as u128) << 64 | low`";
    value.map_or_else(|| malformed(0..text.len(), "this integer does not fit in 64 bits", help), Ok)
}

pub(crate) fn float(text: &str) -> Result<f64, Malformed> {
    let whole = 0..text.len();
    match text.replace('_', "").parse::<f64>() {
        Ok(value) if value.is_finite() => Ok(value),
        Ok(_) => malformed(whole, "this number is too large for `f64`", "the largest is about 1.8e308"),
        Err(_) if text.contains("..") => {
            malformed(whole, "malformed number", "there are no ranges: write `for var i: u32 = 0; i < n; i++; { … }`")
        }
        Err(_) => malformed(whole, "malformed number", "a float looks like `1.5` or `1.5e-3`, and has no suffix"),
    }
}

/// The bytes between the quotes of a token whose opening ends at `start`.
pub(crate) fn unescape(text: &str, start: usize) -> Result<Vec<u8>, Malformed> {
    let source = &text.as_bytes()[..text.len() - 1];
    let mut bytes = Vec::with_capacity(source.len());
    let mut at = start;
    while let Some(&byte) = source.get(at) {
        let (value, length) = if byte == b'\\' { escape(text, at)? } else { (byte, 1) };
        bytes.push(value);
        at += length;
    }
    Ok(bytes)
}

/// The byte that the escape at `at` stands for, and the escape's length.
fn escape(text: &str, at: usize) -> Result<(u8, usize), Malformed> {
    let number = |from: usize, radix: u8, most: usize| {
        let digits = text[from..].chars().take(most).map_while(|digit| digit.to_digit(radix.into()));
        digits.fold((0u8, from - at), |(value, length), digit| {
            (value.wrapping_mul(radix).wrapping_add(digit as u8), length + 1)
        })
    };
    let letter = text[at + 1..].chars().next().unwrap_or_default();
    let range = at..at + 1 + letter.len_utf8();
    match letter {
        'x' | 'X' => match number(at + 2, 16, usize::MAX) {
            (_, 2) => malformed(range, "`\\x` has no digits", "write the byte in hexadecimal, as in `\\x1b`"),
            found => Ok(found),
        },
        '0'..='7' => Ok(number(at + 1, 8, 3)),
        '\\' | '\'' | '"' | '?' => Ok((letter as u8, 2)),
        _ => match "abtnvfr".find(letter) {
            Some(index) => Ok((7 + index as u8, 2)),
            None => {
                let message = format!("unknown escape `\\{}`", letter.escape_debug());
                malformed(range, message, "the escapes are C's; write a backslash as `\\\\`")
            }
        },
    }
}

pub(crate) fn character(text: &str) -> Result<u8, Malformed> {
    let bytes = unescape(text, 1)?;
    match bytes[..] {
        [byte] => Ok(byte),
        [first, ..] if text.chars().count() == 3 => Ok(first),
        _ => malformed(0..text.len(), "a character literal holds one character", "a string has double quotes"),
    }
}

/// The lines between the braces of `#asm{…}`, trimmed and without their trailing commas.
pub(crate) fn assembly(text: &str) -> String {
    let inner = text.split_once('{').map_or("", |(_, rest)| &rest[..rest.len() - 1]);
    let lines = inner.lines().map(str::trim).map(|line| line.strip_suffix(',').unwrap_or(line));
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}
