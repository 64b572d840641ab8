//! Tokens, made one at a time as the parser asks for them.

use crate::{Comment, Spacing, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// An identifier or the first word of an opcode.
    Word,
    /// A directive, a modifier or a selector, with its dot. `.5` is one too, until the parser asks for a number.
    Dotted,
    Number,
    String,
    /// One character of punctuation.
    Mark(u8),
    /// An operator of two characters.
    Digraph,
    /// `@@DWARF` and the rest of its line.
    Dwarf,
    UnclosedString,
    UnclosedComment,
    Stray,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub spacing: Spacing,
    pub span: Span,
}

pub(crate) struct Lexer<'a> {
    pub text: &'a str,
    pub at: usize,
    pub comments: Vec<Comment<'a>>,
}

static CONTINUES_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

fn continues_word(byte: u8) -> bool {
    CONTINUES_WORD[usize::from(byte)]
}

impl<'a> Lexer<'a> {
    #[inline]
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    #[inline]
    fn word_end(&self, mut at: usize) -> usize {
        while continues_word(self.byte(at)) {
            at += 1;
        }
        at
    }

    fn line_end(&self, at: usize) -> usize {
        self.text[at..].find('\n').map_or(self.text.len(), |length| at + length)
    }

    pub fn next(&mut self) -> Token {
        let mut spacing = if self.at == 0 { Spacing::NewLine } else { Spacing::SameLine };
        let mut start = self.at;
        let (kind, end) = loop {
            let first = self.byte(start);
            match first {
                b' ' | b'\t' | b'\r' | 0x0B | 0x0C | 0x1A => start += 1,
                b'\n' => {
                    spacing = if spacing == Spacing::SameLine { Spacing::NewLine } else { Spacing::BlankLine };
                    start += 1;
                }
                b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' => break (Kind::Word, self.word_end(start + 1)),
                b'%' if continues_word(self.byte(start + 1)) => break (Kind::Word, self.word_end(start + 2)),
                b'.' if continues_word(self.byte(start + 1)) => break (Kind::Dotted, self.dotted_end(start)),
                b',' | b';' | b'[' | b']' | b'{' | b'}' | b'(' | b')' | b'+' | b'-' | b':' => {
                    break (Kind::Mark(first), start + 1);
                }
                b'0'..=b'9' => break (Kind::Number, self.number_end(start)),
                b'/' | b'#' => match self.comment_end(start) {
                    Some(end) => {
                        let text = self.text[start..end].trim_end();
                        self.comments.push(Comment { text, spacing, span: span(start, start + text.len()) });
                        (start, spacing) = (end, Spacing::SameLine);
                    }
                    None => break self.rare_token(start),
                },
                _ => break self.rare_token(start),
            }
        };
        self.at = end;
        Token { kind, spacing, span: span(start, end) }
    }

    #[inline]
    fn dotted_end(&self, start: usize) -> usize {
        let mut end = self.word_end(start + 2);
        let mut qualified = false;
        while self.byte(end) == b':' {
            if self.byte(end + 1) == b':' && continues_word(self.byte(end + 2)) {
                (end, qualified) = (self.word_end(end + 2), true);
            } else if qualified && self.byte(end + 1).is_ascii_digit() {
                // The ratio in `.sp::2:4`.
                end = self.word_end(end + 1);
            } else {
                break;
            }
        }
        end
    }

    /// Takes in letters that cannot belong to the number, so that `1.0f` is one bad token.
    pub fn number_end(&self, start: usize) -> usize {
        let mut end = self.word_end(start);
        if self.byte(start) == b'0' && matches!(self.byte(start + 1) | 0x20, b'x' | b'b' | b'f' | b'd') {
            return end;
        }
        if self.byte(end) == b'.' {
            end = self.word_end(end + 1);
        }
        if matches!(self.byte(end), b'+' | b'-') && self.byte(end - 1) | 0x20 == b'e' {
            end = self.word_end(end + 1);
        }
        end
    }

    fn comment_end(&self, start: usize) -> Option<usize> {
        let rest = &self.text[start..];
        if let Some(inside) = rest.strip_prefix("/*") {
            return inside.find("*/").map(|length| start + length + 4);
        }
        let is_line_marker = rest.strip_prefix('#').is_some_and(|marker| {
            let marker = marker.trim_start_matches([' ', '\t']);
            marker.starts_with("line") || marker.starts_with(|first: char| first.is_ascii_digit())
        });
        (is_line_marker || rest.starts_with("//")).then(|| self.line_end(start))
    }

    fn rare_token(&self, start: usize) -> (Kind, usize) {
        let rest = &self.text[start..];
        match rest.as_bytes() {
            [] => (Kind::End, start),
            [b'/', b'*', ..] => (Kind::UnclosedComment, self.text.len()),
            [b'"', ..] => match rest[1..].find('"') {
                Some(length) => (Kind::String, start + length + 2),
                None => (Kind::UnclosedString, self.line_end(start)),
            },
            [b'@', b'@', ..] if rest.get(2..7).is_some_and(|word| word.eq_ignore_ascii_case("dwarf")) => {
                (Kind::Dwarf, self.line_end(start))
            }
            [b'<', b'<' | b'=', ..] | [b'>', b'>' | b'=', ..] | [b'=' | b'!', b'=', ..] => (Kind::Digraph, start + 2),
            [b'&', b'&', ..] | [b'|', b'|', ..] => (Kind::Digraph, start + 2),
            [mark, ..] if b"@!<>=&|^~?*/%".contains(mark) => (Kind::Mark(*mark), start + 1),
            _ => (Kind::Stray, start + rest.chars().next().map_or(1, char::len_utf8)),
        }
    }
}

pub(crate) fn span(start: usize, end: usize) -> Span {
    Span { start: start as u32, end: end as u32 }
}

/// Decimal, hexadecimal, octal or binary, with an optional `U`.
pub(crate) fn integer_value(text: &str) -> Result<u64, std::num::ParseIntError> {
    let digits = text.strip_suffix('U').unwrap_or(text);
    match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => u64::from_str_radix(&digits[2..], 2),
        [b'0', _, ..] => u64::from_str_radix(&digits[1..], 8),
        _ => digits.parse(),
    }
}

pub(crate) fn float_value(text: &str) -> Option<f64> {
    match text.as_bytes() {
        [b'0', b'f' | b'F', bits @ ..] if bits.len() == 8 => {
            u32::from_str_radix(&text[2..], 16).ok().map(|bits| f64::from(f32::from_bits(bits)))
        }
        [b'0', b'd' | b'D', bits @ ..] if bits.len() == 16 => {
            u64::from_str_radix(&text[2..], 16).ok().map(f64::from_bits)
        }
        _ if text.contains(['.', 'e', 'E']) => text.parse().ok(),
        _ => None,
    }
}
