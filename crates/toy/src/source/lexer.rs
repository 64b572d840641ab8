//! Source text as tokens.

use thrust_diagnostics::SourceFile;

use super::ast::Position;
use crate::Chapter;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    End,
    Return,
    Var,
    Def,
    Struct,
    Identifier(&'a str),
    Number(f64),
    Character(char),
}

impl Token<'_> {
    /// The number by which syntax errors name the token.
    pub fn code(self, chapter: Chapter) -> i64 {
        let shift = i64::from(chapter.has_structs());
        match self {
            Token::End => -1,
            Token::Return => -2,
            Token::Var => -3,
            Token::Def => -4,
            Token::Struct => -5,
            Token::Identifier(_) => -5 - shift,
            Token::Number(_) => -6 - shift,
            Token::Character(character) => i64::from(u32::from(character)),
        }
    }
}

pub struct Lexer<'a> {
    file: &'a SourceFile,
    text: &'a str,
    chapter: Chapter,
    offset: usize,
    line: u32,
    line_start: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(file: &'a SourceFile, chapter: Chapter) -> Lexer<'a> {
        let text = file.text().split('\0').next().unwrap_or_default();
        Lexer { file, text, chapter, offset: 0, line: 1, line_start: 0 }
    }

    pub fn next_token(&mut self) -> (Token<'a>, Position) {
        self.skip_blanks();
        let start = self.offset;
        let token = match self.text[start..].chars().next() {
            None => Token::End,
            Some(first) if first.is_ascii_alphabetic() => self.word(),
            Some(first) if first.is_ascii_digit() || (first == '.' && !self.chapter.has_structs()) => self.number(),
            Some(other) => {
                self.offset += other.len_utf8();
                Token::Character(other)
            }
        };
        let column = (start - self.line_start) as u32 + u32::from(token != Token::End);
        (token, Position { line: self.line, column, span: self.file.span(start..self.offset) })
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let start = self.offset;
        self.offset += self.text[start..].bytes().take_while(|&byte| wanted(byte)).count();
        &self.text[start..self.offset]
    }

    fn skip_blanks(&mut self) {
        while let Some(&byte) = self.text.as_bytes().get(self.offset) {
            match byte {
                b'#' => drop(self.take_while(|byte| byte != b'\n' && byte != b'\r')),
                b'\n' => {
                    self.offset += 1;
                    self.line += 1;
                    self.line_start = self.offset;
                }
                b' ' | b'\t'..=b'\r' => self.offset += 1,
                _ => break,
            }
        }
    }

    fn word(&mut self) -> Token<'a> {
        match self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            "return" => Token::Return,
            "var" => Token::Var,
            "def" => Token::Def,
            "struct" if self.chapter.has_structs() => Token::Struct,
            name => Token::Identifier(name),
        }
    }

    /// The longest prefix that is a decimal number; a lone dot is zero.
    fn number(&mut self) -> Token<'a> {
        let digits = self.take_while(|byte| byte.is_ascii_digit() || byte == b'.');
        let end = digits.match_indices('.').nth(1).map_or(digits.len(), |(second_dot, _)| second_dot);
        Token::Number(digits[..end].parse().unwrap_or(0.0))
    }
}
