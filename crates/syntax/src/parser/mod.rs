//! Tokens to a tree, by recursive descent.

mod expr;
mod item;
mod recovery;
mod stmt;
mod types;

use bumpalo::Bump;
use thrust_diagnostics::{Diagnostic, SourceFile, Span};

use crate::ast::{Chain, Expr, File, Name, Text};
use crate::lexer::lex;
use crate::literal::{self, Malformed};
use crate::token::{Kind, Token};
use crate::{Dialect, Interner, Symbol};

/// How deep brackets, blocks and prefix operators may nest.
pub const MAX_NESTING: u32 = 10_240;
/// How many operators may stand on one path from an expression to its innermost operand, as in `a + b + c + …`.
pub const MAX_CHAIN: u32 = 65_536;

const SLICE_FORM: &str = "brackets hold no ranges: part of a tensor is `tensor::slice(x, axis, start, end)`";

/// The tree of what could be read, and the errors.
pub fn parse<'a>(file: &SourceFile, dialect: Dialect, interner: &mut Interner<'a>) -> (File<'a>, Vec<Diagnostic>) {
    let mut lexed = lex(file, dialect, interner);
    if lexed.is_cut {
        return (File { items: &[], is_sound: false }, lexed.errors);
    }
    let count = |kind| lexed.tokens.iter().filter(|token| token.kind == kind).count();
    let mut parser = Parser {
        file,
        arena: interner.arena(),
        nameless: interner.intern(""),
        promote: interner.intern("@promote"),
        brace_balance: count(Kind::OpenBrace).cmp(&count(Kind::CloseBrace)),
        tokens: &lexed.tokens,
        at: 0,
        depth: 0,
        errors: Vec::new(),
        is_lost: false,
        declaring: None,
    };
    let items = parser.items();
    let is_sound = !parser.is_lost && parser.brace_balance.is_eq();
    parser.errors.retain(|error| lexed.errors.iter().all(|earlier| earlier.span() != error.span()));
    lexed.errors.append(&mut parser.errors);
    lexed.errors.sort_by_key(Diagnostic::span);
    (File { items, is_sound }, lexed.errors)
}

/// An error has been recorded, and the construct is given up.
struct Failed;

type Parsed<T> = Result<T, Failed>;

struct Parser<'s, 'a> {
    file: &'s SourceFile,
    arena: &'a Bump,
    tokens: &'s [Token],
    at: usize,
    depth: u32,
    errors: Vec<Diagnostic>,
    /// Set by an error after which nothing more can be read.
    is_lost: bool,
    /// The file's opening braces against its closing ones.
    brace_balance: std::cmp::Ordering,
    /// The name that the current statement or item declares, which outlives its failure.
    declaring: Option<Name>,
    nameless: Symbol,
    promote: Symbol,
}

impl<'s, 'a> Parser<'s, 'a> {
    fn kind(&self) -> Kind {
        self.tokens[self.at].kind
    }

    fn next_kind(&self) -> Kind {
        self.tokens.get(self.at + 1).map_or(Kind::End, |token| token.kind)
    }

    fn span(&self) -> Span {
        self.tokens[self.at].span
    }

    fn previous_span(&self) -> Span {
        self.tokens[self.at.saturating_sub(1)].span
    }

    /// From `start` to the end of the last token taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.previous_span())
    }

    fn text(&self, span: Span) -> &'s str {
        &self.file.text()[(span.start - self.file.base()) as usize..(span.end - self.file.base()) as usize]
    }

    fn bump(&mut self) -> Token {
        let token = self.tokens[self.at];
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.kind() == kind;
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, kind: Kind, what: &str) -> Parsed<()> {
        if self.eat(kind) { Ok(()) } else { self.fail(self.expected(what)) }
    }

    fn alloc<T>(&self, value: T) -> &'a T {
        self.arena.alloc(value)
    }

    fn slice<T: Copy>(&self, values: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(values)
    }

    /// Parses one level further in.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_NESTING {
            return self.too_deep(format!("the limit is {MAX_NESTING} levels"));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn is_name(&self) -> bool {
        matches!(self.kind(), Kind::Identifier | Kind::Attribute)
    }

    fn name(&mut self, what: &str) -> Parsed<Name> {
        if !self.is_name() {
            let word = self.text(self.span());
            let reserved = word.starts_with(char::is_alphabetic).then(|| format!("`{word}` is a reserved word"));
            return self.fail(self.expected(what).maybe_help(reserved));
        }
        let Token { symbol, span, .. } = self.bump();
        Ok(Name { symbol, span })
    }

    /// A name in a module or a struct. The library and C headers have some that are reserved words, such as `type`.
    fn member_name(&mut self, what: &str) -> Parsed<Name> {
        let is_on_this_line = || !self.text(self.previous_span().to(self.span())).contains('\n');
        let is_labelled = || self.tokens.get(self.at + 1).is_some_and(|next| next.kind == Kind::Colon);
        if self.is_name()
            || !self.text(self.span()).starts_with(char::is_alphabetic)
            || !(is_labelled() || is_on_this_line())
        {
            return self.name(what);
        }
        let Token { symbol, span, .. } = self.bump();
        Ok(Name { symbol, span })
    }

    fn declared_name(&mut self, what: &str) -> Parsed<Name> {
        let name = self.name(what)?;
        self.declaring = Some(name);
        Ok(name)
    }

    fn path(&mut self) -> Parsed<&'a [Name]> {
        let first = self.name("a name")?;
        if self.kind() != Kind::ColonColon {
            return Ok(std::slice::from_ref(self.alloc(first)));
        }
        let mut names = vec![first];
        while self.eat(Kind::ColonColon) {
            names.push(self.member_name("a name after `::`")?);
        }
        Ok(self.slice(&names))
    }

    /// Elements separated by commas, up to and with the closing bracket. The opening one has been taken.
    fn list<T: Copy>(&mut self, close: Kind, mut element: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<&'a [T]> {
        let opening = self.previous_span();
        if self.eat(close) {
            return Ok(&[]);
        }
        let first = element(self)?;
        if self.eat(close) {
            return Ok(std::slice::from_ref(self.alloc(first)));
        }
        let mut elements = vec![first];
        while self.eat(Kind::Comma) && self.kind() != close {
            elements.push(element(self)?);
        }
        self.close(close, opening, "`,` or ")?;
        Ok(self.slice(&elements))
    }

    fn close(&mut self, close: Kind, opening: Span, alternative: &str) -> Parsed<()> {
        if self.eat(close) {
            return Ok(());
        }
        let bracket = match close {
            Kind::CloseParen => ')',
            Kind::CloseBracket => ']',
            _ => '}',
        };
        let help = match (self.kind(), close) {
            (Kind::Semicolon, _) if alternative.is_empty() => None,
            (Kind::Semicolon, Kind::CloseBrace) => Some("fields are separated by commas"),
            (Kind::Semicolon, Kind::CloseBracket) if !self.is_last_on_line() => {
                Some("a list names every element: there is no `[value; count]`")
            }
            (Kind::Colon | Kind::Dots, Kind::CloseBracket) => Some(SLICE_FORM),
            (Kind::Comma, Kind::CloseParen) => Some("there are no tuples: use a struct, or several arguments"),
            _ => None,
        };
        self.fail(self.expected(&format!("{alternative}`{bracket}`")).also(opening, "opened here").maybe_help(help))
    }

    /// The branches of an `if` or an `@if`, whose first word has been taken.
    fn chain<T: Copy>(
        &mut self,
        [elif, otherwise]: [Kind; 2],
        condition: fn(&mut Self) -> Parsed<Expr<'a>>,
        branch: fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Chain<'a, T>> {
        let mut branches = Vec::new();
        loop {
            branches.push((condition(self)?, branch(self)?));
            if self.kind() == otherwise && matches!(self.next_kind(), Kind::If | Kind::AtIf) {
                // After a plain `else`, an `@if` is a statement of its own.
                if otherwise == Kind::Else && self.next_kind() == Kind::AtIf {
                    break;
                }
                self.at += 2;
            } else if !self.eat(elif) {
                break;
            }
        }
        let otherwise = if self.eat(otherwise) { Some(branch(self)?) } else { None };
        Ok(Chain { branches: self.slice(&branches), otherwise: otherwise.map(|last| self.alloc(last)) })
    }

    fn conditional<T: Copy>(&mut self, branch: fn(&mut Self) -> Parsed<T>) -> Parsed<Chain<'a, T>> {
        self.bump();
        let condition = |parser: &mut Self| {
            parser.expect(Kind::OpenParen, "`(` and a condition")?;
            let (opening, condition) = (parser.previous_span(), parser.expr()?);
            parser.close(Kind::CloseParen, opening, "").map(|()| condition)
        };
        self.chain([Kind::AtElif, Kind::AtElse], condition, branch)
    }

    /// Takes a literal token and reads it. A malformed one is reported and gives `None`.
    fn literal<T>(&mut self, read: impl FnOnce(&str) -> Result<T, Malformed>) -> Option<T> {
        let span = self.bump().span;
        let report = |Malformed { range, message, help }| {
            let span = Span::new(span.start + range.start as u32, span.start + range.end as u32);
            Diagnostic::error(message).code("E0001").at(span, "").help(help)
        };
        read(self.text(span)).map_err(|malformed| self.errors.push(report(malformed))).ok()
    }

    /// The bytes of a string token, without a NUL at the end.
    fn string_bytes(&mut self) -> Option<Vec<u8>> {
        let is_raw = self.kind() == Kind::RawString;
        self.literal(|text| match literal::unescape(text, if is_raw { 3 } else { 1 })? {
            bytes if is_raw && bytes.contains(&0) => Err(Malformed {
                range: 0..text.len(),
                message: "a string written `n#\"…\"` cannot hold a NUL".into(),
                help: "remove the `n#`",
            }),
            bytes => Ok(bytes),
        })
    }

    fn string(&mut self, what: &str) -> Parsed<Text<'a>> {
        if !matches!(self.kind(), Kind::String | Kind::RawString) {
            return self.fail(self.expected(what));
        }
        let bytes = self.string_bytes().ok_or(Failed)?;
        Ok(Text { bytes: self.slice(&bytes), span: self.previous_span() })
    }
}
