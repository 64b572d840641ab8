//! Text to tokens.

use thrust_diagnostics::{Diagnostic, SourceFile, Span};
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use crate::ast::BinaryOp;
use crate::token::{Kind, Token, WORDS};
use crate::{Dialect, Interner, Symbol};

/// After this many errors the file is taken to be something other than Thrust.
const MAX_ERRORS: usize = 20;

pub(crate) struct Lexed {
    /// The last one is `End`.
    pub tokens: Vec<Token>,
    pub errors: Vec<Diagnostic>,
    /// Whether the tokens stop short of the text's end.
    pub is_cut: bool,
}

pub(crate) fn lex(file: &SourceFile, dialect: Dialect, interner: &mut Interner) -> Lexed {
    let lexed = Lexed { tokens: Vec::with_capacity(file.text().len() / 3 + 1), errors: Vec::new(), is_cut: false };
    let mut lexer = Lexer { file, text: file.text(), at: 0, dialect, interner, lexed, reported_unstable: false };
    lexer.run();
    lexer.lexed
}

struct Lexer<'s, 'a> {
    file: &'s SourceFile,
    text: &'s str,
    at: usize,
    dialect: Dialect,
    interner: &'s mut Interner<'a>,
    lexed: Lexed,
    reported_unstable: bool,
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character.general_category() == GeneralCategory::OtherSymbol
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'@'
}

impl Lexer<'_, '_> {
    fn run(&mut self) {
        while let Some(&byte) = self.text.as_bytes().get(self.at) {
            let start = self.at;
            match byte {
                b' ' | b'\n' | b'\t' | b'\r' => self.at += 1,
                b'/' if self.peek(1) == b'/' => self.at = self.find(start, "\n").unwrap_or(self.text.len()),
                b'/' if self.peek(1) == b'*' => match self.find(start + 2, "*/") {
                    Some(end) => self.at = end + 2,
                    None => self.unclosed(start..start + 2, "comment", "*/"),
                },
                b'0'..=b'9' => self.number(),
                b'"' => self.string(Kind::String, 1),
                b'n' if self.peek(1) == b'#' && self.peek(2) == b'"' => self.string(Kind::RawString, 3),
                b'\'' => self.character(),
                b'#' if self.text[start..].starts_with("#asm") => self.assembly(),
                b'`' if self.dialect == Dialect::Generated => self.quoted_identifier(),
                _ if is_word_byte(byte) => self.word(),
                0x80.. if self.text[start..].starts_with(is_word_character) => self.word(),
                _ => self.punctuation(byte),
            }
        }
        self.at = self.text.trim_end().len();
        self.push(Kind::End, self.at);
    }

    fn peek(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(0)
    }

    fn find(&self, from: usize, pattern: &str) -> Option<usize> {
        self.text[from..].find(pattern).map(|found| from + found)
    }

    fn push(&mut self, kind: Kind, start: usize) {
        self.lexed.tokens.push(Token { kind, symbol: Symbol(0), span: self.file.span(start..self.at) });
    }

    fn cut(&mut self) {
        (self.at, self.lexed.is_cut) = (self.text.len(), true);
    }

    fn invalid(&mut self, start: usize, error: impl FnOnce(Span) -> Diagnostic) {
        self.push(Kind::Invalid, start);
        self.lexed.errors.push(error(self.file.span(start..self.at)).code("E0001"));
        if self.lexed.errors.len() >= MAX_ERRORS {
            self.cut();
        }
    }

    fn unclosed(&mut self, opening: std::ops::Range<usize>, what: &str, closing: &str) {
        let error = Diagnostic::error(format!("this {what} is never closed")).code("E0001");
        self.lexed.errors.push(error.at(self.file.span(opening), format!("no `{closing}` follows")));
        self.cut();
    }

    fn skip_word(&mut self) {
        loop {
            self.at += self.text.as_bytes()[self.at..].iter().take_while(|&&byte| is_word_byte(byte)).count();
            if self.peek(0).is_ascii() {
                return;
            }
            match self.text[self.at..].chars().next().filter(|&next| is_word_character(next)) {
                Some(next) => self.at += next.len_utf8(),
                None => return,
            }
        }
    }

    fn word(&mut self) {
        let start = self.at;
        self.skip_word();
        let (text, span) = (&self.text[start..self.at], self.file.span(start..self.at));
        let symbol = self.interner.intern(text);
        let kind = match WORDS.get(symbol.index()) {
            Some(word) => {
                if word.unstable && self.dialect == Dialect::Stable && !self.reported_unstable {
                    self.reported_unstable = true;
                    let error = Diagnostic::error(format!("`{text}` is an unstable feature")).code("E0001");
                    self.lexed.errors.push(error.at(span, "").help("compile with `-mode unstable`"));
                }
                word.kind
            }
            None if text.starts_with('@') => Kind::Attribute,
            None => Kind::Identifier,
        };
        self.lexed.tokens.push(Token { kind, symbol, span });
    }

    fn quoted_identifier(&mut self) {
        let start = self.at;
        let Some(end) = self.find(start + 1, "`") else { return self.unclosed(start..start + 1, "name", "`") };
        self.at = end + 1;
        let symbol = self.interner.intern(&self.text[start + 1..end]);
        self.lexed.tokens.push(Token { kind: Kind::Identifier, symbol, span: self.file.span(start..self.at) });
    }

    /// Takes all that could be meant as one number. Whether it is one shows when it is read.
    fn number(&mut self) {
        let start = self.at;
        let is_decimal = !(self.peek(0) == b'0' && matches!(self.peek(1), b'x' | b'o' | b'b'));
        self.skip_word();
        let ends_in_exponent = |at: usize| matches!(self.text.as_bytes()[at - 1], b'e' | b'E');
        while is_decimal && (self.peek(0) == b'.' || matches!(self.peek(0), b'+' | b'-') && ends_in_exponent(self.at)) {
            self.at += 1;
            self.skip_word();
        }
        let is_float = is_decimal && self.text[start..self.at].bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'));
        self.push(if is_float { Kind::Float } else { Kind::Int }, start);
    }

    /// Where the quoted text that starts at `from` ends, unless `stop` comes first.
    fn closing_quote(&self, from: usize, quote: u8, stop: Option<u8>) -> Option<usize> {
        let mut at = from;
        loop {
            match *self.text.as_bytes().get(at)? {
                byte if byte == quote => return Some(at + 1),
                byte if Some(byte) == stop => return None,
                b'\\' => at += 2,
                _ => at += 1,
            }
        }
    }

    fn string(&mut self, kind: Kind, opening: usize) {
        let start = self.at;
        let Some(end) = self.closing_quote(start + opening, b'"', None) else {
            // A string may span lines, so a missing quote pairs up all later ones wrongly. Blame the first such pair.
            let base = self.file.base();
            let range = |token: &Token| (token.span.start - base) as usize..(token.span.end - base) as usize;
            let strings = self.lexed.tokens.iter().filter(|token| token.kind == Kind::String).map(range);
            let start =
                strings.into_iter().find(|range| self.text[range.clone()].contains('\n')).map_or(start, |r| r.start);
            self.lexed.errors.retain(|error| error.span().start < base + start as u32);
            return self.unclosed(start..start + 1, "string", "\"");
        };
        self.at = end;
        self.push(kind, start);
    }

    fn character(&mut self) {
        let start = self.at;
        let end = self.closing_quote(start + 1, b'\'', Some(b'\n'));
        self.at = end.unwrap_or(start + 1);
        match end {
            Some(_) => self.push(Kind::Char, start),
            None => self.invalid(start, |span| {
                Diagnostic::error("this character literal is never closed").at(span, "no `'` follows on this line")
            }),
        }
    }

    fn assembly(&mut self) {
        let start = self.at;
        let Some(inside) = self.text[start + 4..].trim_start().strip_prefix('{') else {
            self.at += 4;
            return self.invalid(start, |span| Diagnostic::error("expected `{` after `#asm`").at(span, ""));
        };
        let mut depth = 1usize;
        let closing = inside.bytes().position(|byte| {
            depth = depth + usize::from(byte == b'{') - usize::from(byte == b'}');
            depth == 0
        });
        let Some(closing) = closing else { return self.unclosed(start..start + 4, "assembly block", "}") };
        self.at = self.text.len() - inside.len() + closing + 1;
        self.push(Kind::Assembly, start);
    }

    fn punctuation(&mut self, first: u8) {
        use BinaryOp::*;
        let arithmetic = |op, length| match self.peek(length) {
            b'=' => (Kind::CompoundAssign(op), length + 1),
            _ => (Kind::Operator(op), length),
        };
        let (kind, length) = match (first, self.peek(1)) {
            (b'(', _) => (Kind::OpenParen, 1),
            (b')', _) => (Kind::CloseParen, 1),
            (b'[', _) => (Kind::OpenBracket, 1),
            (b']', _) => (Kind::CloseBracket, 1),
            (b'{', _) => (Kind::OpenBrace, 1),
            (b'}', _) => (Kind::CloseBrace, 1),
            (b',', _) => (Kind::Comma, 1),
            (b';', _) => (Kind::Semicolon, 1),
            (b':', b':') => (Kind::ColonColon, 2),
            (b':', _) => (Kind::Colon, 1),
            (b'.', b'.') => (Kind::Dots, 2 + usize::from(self.peek(2) == b'.')),
            (b'.', _) => (Kind::Dot, 1),
            (b'~', _) => (Kind::Tilde, 1),
            (b'-', b'>') => (Kind::Arrow, 2),
            (b'=', b'>') => (Kind::FatArrow, 2),
            (b'+', b'+') => (Kind::Increment, 2),
            (b'-', b'-') => (Kind::Decrement, 2),
            (b'&', b'&') => (Kind::Operator(LogicalAnd), 2),
            (b'|', b'|') => (Kind::Operator(LogicalOr), 2),
            (b'=', b'=') => (Kind::Operator(Equal), 2),
            (b'!', b'=') => (Kind::Operator(NotEqual), 2),
            (b'<', b'=') => (Kind::Operator(LessOrEqual), 2),
            (b'>', b'=') => (Kind::Operator(GreaterOrEqual), 2),
            (b'<', b'<') => arithmetic(ShiftLeft, 2),
            (b'>', b'>') => arithmetic(ShiftRight, 2),
            (b'<', _) => (Kind::Operator(Less), 1),
            (b'>', _) => (Kind::Operator(Greater), 1),
            (b'=', _) => (Kind::Assign, 1),
            (b'!', _) => (Kind::Bang, 1),
            (b'+', _) => arithmetic(Add, 1),
            (b'-', _) => arithmetic(Subtract, 1),
            (b'*', _) => arithmetic(Multiply, 1),
            (b'/', _) => arithmetic(Divide, 1),
            (b'%', _) => arithmetic(Remainder, 1),
            (b'&', _) => arithmetic(And, 1),
            (b'|', _) => arithmetic(Or, 1),
            (b'^', _) => arithmetic(Xor, 1),
            _ => return self.stray_character(),
        };
        self.at += length;
        self.push(kind, self.at - length);
    }

    fn stray_character(&mut self) {
        let start = self.at;
        let character = self.text[start..].chars().next().unwrap_or_default();
        self.at += character.len_utf8();
        let help = match character {
            '?' => Some("there is no conditional operator: use `if`"),
            '#' => Some("there is no preprocessor: use `import`, `const` and `@if`; a comment starts with `//`"),
            '“' | '”' | '‘' | '’' => Some("use straight quotes: `\"` or `'`"),
            '−' | '–' | '—' => Some("the minus sign is `-`"),
            _ if character.is_whitespace() => Some("use an ordinary space"),
            _ => None,
        };
        let shown = match character {
            '!'..='~' => format!("`{character}`"),
            _ => format!("U+{:04X}", u32::from(character)),
        };
        self.invalid(start, |span| {
            Diagnostic::error(format!("unexpected character {shown}")).at(span, "").maybe_help(help)
        });
    }
}
