//! MLIR text as tokens, and a first look at whose text it is.

use std::ops::Range;

use thrust_diagnostics::SourceFile;

use super::Location;
use crate::source::ast::Position;
use crate::{Error, Result, limits};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Token<'a> {
    /// A word, a number, a string with its quotes, a name with its sigil, `->` or one character. Empty at the end.
    pub text: &'a str,
    pub range: Range<usize>,
}

pub(super) fn continues_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

/// The first token at or after `offset`.
pub(super) fn scan(text: &str, mut offset: usize) -> Token<'_> {
    loop {
        offset = text.len() - text[offset..].trim_start_matches([' ', '\t', '\n', '\r', '\0']).len();
        if !text[offset..].starts_with("//") {
            break;
        }
        offset = text[offset..].find('\n').map_or(text.len(), |length| offset + length);
    }
    let rest = &text.as_bytes()[offset..];
    let run =
        |from: usize, wanted: fn(u8) -> bool| from + rest[from..].iter().take_while(|&&byte| wanted(byte)).count();
    let length = match rest {
        [b'"', ..] => string_length(rest),
        [b'@', b'"', ..] => 1 + string_length(&rest[1..]),
        [b'-', b'>', ..] => 2,
        [b'%' | b'^', ..] => run(1, |byte| continues_word(byte) || byte == b'-'),
        [b'0'..=b'9', ..] => {
            let digits = run(1, continues_word);
            let signed_exponent = matches!(rest[digits - 1..], [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..]);
            if signed_exponent { run(digits + 1, continues_word) } else { digits }
        }
        [b'@' | b'#' | b'!' | b'_' | b'a'..=b'z' | b'A'..=b'Z', ..] => run(1, continues_word),
        _ => text[offset..].chars().next().map_or(0, char::len_utf8),
    };
    Token { text: &text[offset..offset + length], range: offset..offset + length }
}

/// A string that is not closed ends with its line.
fn string_length(bytes: &[u8]) -> usize {
    let mut escaped = false;
    for (index, &byte) in bytes.iter().enumerate().skip(1) {
        match byte {
            b'\n' => return index,
            b'"' if !escaped => return index + 1,
            _ => escaped = byte == b'\\' && !escaped,
        }
    }
    bytes.len()
}

pub(super) fn locate(file: &SourceFile, name: &std::rc::Rc<str>, range: Range<usize>) -> Location {
    let span = file.span(range.clone());
    let line = file.line_of(span.start);
    let column = (range.start - file.line_range(line).start) as u32 + 1;
    Location::in_file(name, Position { line, column, span })
}

/// Who has to parse a file of MLIR text.
#[derive(Debug, PartialEq, Eq)]
pub enum Input {
    /// [`super::parse`].
    Toy,
    /// MLIR itself. This is the text with each `toy.print` put in generic form, on the line where it was.
    Upstream(String),
}

/// Also refuses what is too deep for either parser.
pub fn classify(file: &SourceFile) -> Result<Input> {
    let text = file.text();
    let tokens = || {
        std::iter::successors(Some(scan(text, 0)), |token| Some(scan(text, token.range.end)))
            .take_while(|token| !token.text.is_empty())
    };
    check_depth(file, tokens())?;
    let names = || tokens().map(|token| token.text.trim_matches('"'));
    let is_toy = names().any(|name| name == "toy.func") || !names().any(|name| name.contains('.'));
    Ok(if is_toy { Input::Toy } else { Input::Upstream(with_generic_prints(text, &tokens().collect::<Vec<_>>())) })
}

fn check_depth<'a>(file: &SourceFile, tokens: impl Iterator<Item = Token<'a>>) -> Result<()> {
    // MLIR's parser also recurses on each operator of an affine expression.
    let (mut open, mut operators) = (Vec::new(), 0);
    for token in tokens {
        match token.text {
            "(" | "[" | "{" | "<" => open.push(token.text),
            ">" if open.last() != Some(&"<") => {}
            ")" | "]" | "}" | ">" => _ = open.pop(),
            "+" | "-" | "*" | "mod" | "floordiv" | "ceildiv" => operators += 1,
            "," | ":" | "=" => operators = 0,
            _ => {}
        }
        let (what, limit) = match (open.len() > limits::NESTING, operators > limits::EXPRESSION_DEPTH) {
            (true, _) => ("the nesting of brackets", limits::NESTING),
            (_, true) => ("the depth of the expression", limits::EXPRESSION_DEPTH),
            _ => continue,
        };
        let location = locate(file, &file.path().to_string_lossy().into(), token.range);
        return Err(Error::at(&location, format!("{what} exceeds the limit of {limit}")));
    }
    Ok(())
}

fn with_generic_prints(text: &str, tokens: &[Token<'_>]) -> String {
    let (mut rewritten, mut copied) = (String::new(), 0);
    for (index, token) in tokens.iter().enumerate() {
        if token.text != "toy.print" || token.range.start < copied {
            continue;
        }
        let rest = &tokens[index..];
        let Some(colon) = rest.iter().take(4).position(|token| token.text == ":") else { continue };
        let mut depth = 0;
        let Some(close) = rest[colon..].iter().find(|token| {
            depth += i32::from(token.text == "<") - i32::from(token.text == ">");
            (token.text == ">" && depth == 0) || token.text == "toy.print"
        }) else {
            break;
        };
        let operand = &text[token.range.end..rest[colon].range.start];
        let ty = &text[rest[colon].range.end..close.range.end];
        rewritten += &format!("{}\"toy.print\"({operand}) : ({ty}) -> ()", &text[copied..token.range.start]);
        copied = close.range.end;
    }
    rewritten + &text[copied..]
}
