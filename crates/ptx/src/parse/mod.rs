//! A recursive-descent parser. This file holds what every rule uses.

mod debug;
mod declaration;
mod expression;
mod function;
mod instruction;
mod statement;

use std::num::IntErrorKind;

use crate::lex::{self, Kind, Lexer, Token};
use crate::{Diagnostic, MAX_DIAGNOSTICS, Modifier, Module, Name, Operand, Spacing, Span};

/// How deep blocks, braces and operators may nest, all together. Each operator of a chain is one level.
pub const MAX_NESTING: u32 = 200;

/// Parses a module, or gives all its syntax errors.
pub fn parse(text: &str) -> Result<Module<'_>, Vec<Diagnostic>> {
    let (module, errors) = parse_recovering(text);
    if errors.is_empty() { Ok(module) } else { Err(errors) }
}

/// Parses as much as it can. A statement with a syntax error becomes [`Invalid`](crate::StatementKind::Invalid).
pub fn parse_recovering(text: &str) -> (Module<'_>, Vec<Diagnostic>) {
    let Ok(end) = u32::try_from(text.len()) else {
        return (Module::default(), vec![Diagnostic::error(Span::default(), "the text is past the limit of 4 GiB")]);
    };
    let byte_order_mark = text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len();
    let mut lexer = Lexer { text, at: byte_order_mark, comments: Vec::new() };
    let token = lexer.next();
    let mut parser = Parser {
        lexer,
        token,
        previous_end: 0,
        depth: 0,
        stopped: false,
        errors: Vec::new(),
        modifiers: Vec::new(),
        operands: Vec::new(),
    };
    let statements = parser.module();
    (Module { statements, comments: parser.lexer.comments, span: Span { start: 0, end } }, parser.errors)
}

type Parsed<T> = Result<T, Box<Diagnostic>>;

struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token,
    previous_end: u32,
    depth: u32,
    /// Set by a limit: the rest of the text is not read.
    stopped: bool,
    errors: Vec<Diagnostic>,
    // Lists are gathered here, so that each is allocated once and at its exact size.
    modifiers: Vec<Modifier<'a>>,
    operands: Vec<Operand<'a>>,
}

/// A place in the text to come back to.
#[derive(Clone, Copy)]
struct Bookmark {
    token: Token,
    previous_end: u32,
    comments: usize,
    depth: u32,
}

impl<'a> Parser<'a> {
    #[inline]
    fn text(&self) -> &'a str {
        &self.lexer.text[self.token.span.range()]
    }

    /// The current token without its dot, or nothing if it has none.
    #[inline]
    fn keyword(&self) -> &'a str {
        if self.token.kind == Kind::Dotted { &self.text()[1..] } else { "" }
    }

    #[inline]
    fn advance(&mut self) {
        self.previous_end = self.token.span.end;
        self.token = self.lexer.next();
    }

    /// Advances, and gives the token that was passed.
    #[inline]
    fn take(&mut self) -> Name<'a> {
        let name = Name { text: self.text(), span: self.token.span };
        self.advance();
        name
    }

    /// Takes the current token if `lookup` knows it as a keyword.
    fn take_keyword<T>(&mut self, lookup: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        lookup(self.keyword()).inspect(|_| self.advance())
    }

    /// Carries on from a byte offset, past text that is not made of tokens.
    fn jump(&mut self, offset: usize) {
        self.lexer.at = offset;
        self.token.span.end = offset as u32;
        self.advance();
    }

    fn bookmark(&self) -> Bookmark {
        let comments = self.lexer.comments.len();
        Bookmark { token: self.token, previous_end: self.previous_end, comments, depth: self.depth }
    }

    fn rewind(&mut self, to: Bookmark) {
        (self.token, self.previous_end, self.depth) = (to.token, to.previous_end, to.depth);
        self.lexer.at = to.token.span.end as usize;
        self.lexer.comments.truncate(to.comments);
    }

    fn peek(&mut self) -> Name<'a> {
        let here = self.bookmark();
        self.advance();
        let next = Name { text: self.text(), span: self.token.span };
        self.rewind(here);
        next
    }

    /// The text since `start`, which then holds its own comments.
    fn verbatim(&mut self, start: u32, end: u32) -> &'a str {
        let comments = &mut self.lexer.comments;
        let before = |offset| comments.partition_point(|comment| comment.span.start < offset);
        let inside = before(start)..before(end);
        comments.drain(inside);
        &self.lexer.text[Span { start, end }.range()]
    }

    #[inline]
    fn since(&self, start: u32) -> Span {
        Span { start, end: self.previous_end.max(start) }
    }

    #[inline]
    fn at(&self, mark: u8) -> bool {
        self.token.kind == Kind::Mark(mark)
    }

    #[inline]
    fn eat(&mut self, mark: u8) -> bool {
        let found = self.at(mark);
        if found {
            self.advance();
        }
        found
    }

    #[inline]
    fn expect(&mut self, mark: u8) -> Parsed<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{}`", char::from(mark)))) }
    }

    /// `word` includes its dot, if it has one.
    fn eat_word(&mut self, word: &str) -> bool {
        let found = self.text() == word;
        if found {
            self.advance();
        }
        found
    }

    fn expect_word(&mut self, word: &str) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    #[inline]
    fn name(&mut self, what: &str) -> Parsed<Name<'a>> {
        if self.token.kind == Kind::Word { Ok(self.take()) } else { Err(self.expected(what)) }
    }

    /// Without its quotes.
    fn string(&mut self) -> Parsed<Name<'a>> {
        if self.token.kind != Kind::String {
            return Err(self.expected("a string"));
        }
        let Name { text, span } = self.take();
        Ok(Name { text: &text[1..text.len() - 1], span })
    }

    /// An integer literal: directives take no expressions.
    fn integer<T: TryFrom<u64>>(&mut self) -> Parsed<T> {
        let value = match self.token.kind {
            Kind::Number => lex::integer_value(self.text()).map_err(|error| self.bad_number("integer", &error))?,
            Kind::Word if self.text() == "WARP_SZ" => 32,
            _ => return Err(self.expected("an integer")),
        };
        let value = T::try_from(value).map_err(|_| self.error(format!("`{}` does not fit in 32 bits", self.text())))?;
        self.advance();
        Ok(value)
    }

    /// An integer after `mark`, if that comes next.
    fn integer_after<T: TryFrom<u64>>(&mut self, mark: u8) -> Parsed<Option<T>> {
        if self.eat(mark) { self.integer().map(Some) } else { Ok(None) }
    }

    /// `<4>` or `[2]`, if `open` comes next.
    fn bracketed_integer<T: TryFrom<u64>>(&mut self, open: u8, close: u8) -> Parsed<Option<T>> {
        let value = self.integer_after(open)?;
        if value.is_some() {
            self.expect(close)?;
        }
        Ok(value)
    }

    /// One item or more, separated by commas.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(b',') {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list that may be empty, and the mark that closes it.
    fn list_until<T>(&mut self, close: u8, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let items = if self.at(close) { Vec::new() } else { self.list(item)? };
        self.close_list(close)?;
        Ok(items)
    }

    #[inline]
    fn close_list(&mut self, close: u8) -> Parsed<()> {
        if self.eat(close) { Ok(()) } else { Err(self.expected(&format!("`,` or `{}`", char::from(close)))) }
    }

    /// Counts one level of nesting, until the caller restores `depth`.
    fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            let error = self.error(format!("nested deeper than the limit of {MAX_NESTING} levels"));
            self.report(&error);
            self.stopped = true;
            return Err(error);
        }
        Ok(())
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.descend()?;
        let result = inner(self)?;
        self.depth -= 1;
        Ok(result)
    }

    fn report(&mut self, error: &Diagnostic) {
        let repeated = self.errors.last().is_some_and(|last| last.span == error.span);
        if !self.stopped && !repeated {
            self.errors.push(error.clone());
            self.stopped = self.errors.len() == MAX_DIAGNOSTICS;
        }
    }

    #[cold]
    fn error(&self, message: String) -> Box<Diagnostic> {
        Box::new(Diagnostic::error(self.token.span, message))
    }

    #[cold]
    fn bad_number(&self, what: &str, error: &std::num::ParseIntError) -> Box<Diagnostic> {
        match error.kind() {
            IntErrorKind::PosOverflow => self.error(format!("{} does not fit in 64 bits", self.quoted())),
            _ => self.error(format!("{} is not a valid {what}", self.quoted())),
        }
    }

    fn quoted(&self) -> String {
        let shown = self.text().chars().take_while(|&character| character != '\n').take(40);
        let shown: String = shown.flat_map(char::escape_debug).collect();
        format!("`{}`", shown.replace("\\\"", "\"").replace("\\'", "'"))
    }

    #[cold]
    fn expected(&self, what: &str) -> Box<Diagnostic> {
        let start = self.token.span.start;
        let opening = |length| Span { start, end: start + length };
        // What is missing at the end of a line is reported there, and not at the innocent line below.
        let after_previous = Span { start: self.previous_end, end: self.previous_end };
        let missing_mark = what.starts_with('`') && self.token.spacing != Spacing::SameLine && self.previous_end > 0;
        Box::new(match self.token.kind {
            Kind::UnclosedComment => Diagnostic::error(opening(2), "this comment is never closed"),
            Kind::UnclosedString => Diagnostic::error(opening(1), "this string is never closed"),
            Kind::Stray if self.text() == "#" => Diagnostic::error(opening(1), "PTX has no preprocessor of its own")
                .help("run the file through a C preprocessor first"),
            Kind::Stray => Diagnostic::error(self.token.span, format!("unexpected character {}", self.quoted())),
            Kind::End => Diagnostic::error(after_previous, format!("expected {what}, found the end of the file")),
            _ if missing_mark => Diagnostic::error(after_previous, format!("expected {what} at the end of the line")),
            _ => Diagnostic::error(self.token.span, format!("expected {what}, found {}", self.quoted())),
        })
    }
}
