//! Reading MLIR's tokens, names, types and locations.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use thrust_diagnostics::SourceFile;

use crate::dialect::scanner::{Token, locate, scan};
use crate::dialect::{Location, Origin, Shape, Type};
use crate::{Chapter, Error, Result, limits};

/// Aliases that use each other can double a location's length with every line.
const LONGEST_LOCATION: usize = 1 << 16;

pub struct Cursor<'a> {
    file: &'a SourceFile,
    file_name: Rc<str>,
    chapter: Chapter,
    token: Token<'a>,
    /// Where the text inside each `#name = loc(…)` starts. These usually follow their uses.
    location_aliases: FxHashMap<&'a str, usize>,
    type_aliases: FxHashMap<&'a str, Type>,
}

impl<'a> Cursor<'a> {
    pub fn new(file: &'a SourceFile, chapter: Chapter) -> Cursor<'a> {
        let text = file.text();
        let mut location_aliases = FxHashMap::default();
        let (mut before, mut token) = ([""; 3], scan(text, 0));
        while !token.text.is_empty() {
            if let ([name, "=", "loc"], "(") = (before, token.text) {
                location_aliases.insert(name, token.range.end);
            }
            (before, token) = ([before[1], before[2], token.text], scan(text, token.range.end));
        }
        let file_name = file.path().to_string_lossy().into();
        Cursor { file, file_name, chapter, token: scan(text, 0), location_aliases, type_aliases: FxHashMap::default() }
    }

    pub fn file_name(&self) -> Rc<str> {
        self.file_name.clone()
    }

    pub fn peek(&self) -> &'a str {
        self.token.text
    }

    pub fn advance(&mut self) -> Token<'a> {
        let next = scan(self.file.text(), self.token.range.end);
        std::mem::replace(&mut self.token, next)
    }

    pub fn sees(&self, text: &str) -> bool {
        self.token.text == text
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.sees(text).then(|| self.advance()).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.error(format!("expected '{text}'"))) }
    }

    pub fn expect_all(&mut self, texts: &[&str]) -> Result<()> {
        texts.iter().try_for_each(|text| self.expect(text))
    }

    pub fn here(&self) -> Location {
        locate(self.file, &self.file_name, self.token.range.clone())
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        self.error_at(&self.token, message)
    }

    pub fn error_at(&self, token: &Token<'_>, message: impl Into<String>) -> Error {
        Error::at(&locate(self.file, &self.file_name, token.range.clone()), message)
    }

    /// Items between brackets, with commas between them.
    pub fn list<T>(&mut self, open: &str, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.error(format!("expected ',' or '{close}'")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Takes a name that starts with that character.
    pub fn sigil(&mut self, sigil: char) -> Option<Token<'a>> {
        (self.peek().starts_with(sigil) && self.peek().len() > 1).then(|| self.advance())
    }

    pub fn value_name(&mut self) -> Result<Token<'a>> {
        self.sigil('%').ok_or_else(|| self.error("expected SSA operand"))
    }

    pub fn symbol(&mut self) -> Result<Rc<str>> {
        let token = self.sigil('@').ok_or_else(|| self.error("expected valid '@'-identifier for symbol name"))?;
        let name = &token.text[1..];
        let name = if name.starts_with('"') { unquote(name) } else { Some(name.into()) };
        name.ok_or_else(|| self.error_at(&token, "expected a string literal"))
    }

    pub fn string(&mut self) -> Result<Rc<str>> {
        let token = self.advance();
        unquote(token.text).ok_or_else(|| self.error_at(&token, "expected a string literal"))
    }

    pub fn index(&mut self) -> Result<usize> {
        let token = self.advance();
        token.text.parse().map_err(|_| self.error_at(&token, "expected an index"))
    }

    pub fn type_after(&mut self, text: &str) -> Result<Type> {
        self.expect(text)?;
        self.ty()
    }

    pub fn ty(&mut self) -> Result<Type> {
        let token = self.advance();
        match token.text {
            "tensor" => Ok(self.shape()?.map_or(Type::Unranked, Type::Ranked)),
            "memref" => {
                self.shape()?.map(Type::MemRef).ok_or_else(|| self.error_at(&token, "expected a ranked memref"))
            }
            "!toy.struct" if self.chapter.has_structs() => {
                let members = self.list("<", ">", Self::ty)?;
                if members.is_empty() || members.iter().any(|member| matches!(member, Type::MemRef(_))) {
                    let message = "element type for a struct must either be a TensorType or a StructType";
                    return Err(self.error_at(&token, message));
                }
                Type::structure(members).map_err(|limit| self.error_at(&token, limit))
            }
            name => self.type_aliases.get(name).cloned().ok_or_else(|| {
                self.error_at(&token, "expected a type of the toy dialect: a tensor of f64, or from chapter 7 a struct")
            }),
        }
    }

    /// The part of a tensor's type in angle brackets. `None` stands for unranked.
    fn shape(&mut self) -> Result<Option<Shape>> {
        self.expect("<")?;
        let (at, mut text) = (self.here(), String::new());
        while !self.sees(">") && !self.sees("") && !text.ends_with("f64") {
            text += self.advance().text;
        }
        let extents = text.strip_suffix("f64").filter(|extents| extents.is_empty() || extents.ends_with('x'));
        let extents = extents.ok_or_else(|| Error::at(&at, "expected a shape and the element type f64"))?;
        self.expect(">")?;
        if extents == "*x" {
            return Ok(None);
        }
        let extents: std::result::Result<Vec<u64>, _> = extents.split_terminator('x').map(str::parse).collect();
        let extents = extents.map_err(|_| Error::at(&at, "expected constant extents, or '*' for an unknown shape"))?;
        Shape::new(&extents).map(Some).map_err(|limit| Error::at(&at, limit))
    }

    pub fn function_type(&mut self) -> Result<(Vec<Type>, Option<Type>)> {
        let inputs = self.list("(", ")", Self::ty)?;
        self.expect("->")?;
        Ok((inputs, self.result_type()?))
    }

    pub fn result_type(&mut self) -> Result<Option<Type>> {
        let at = self.here();
        let mut results = if self.sees("(") { self.list("(", ")", Self::ty)? } else { vec![self.ty()?] };
        if results.len() > 1 {
            return Err(Error::at(&at, "the toy dialect has at most one result"));
        }
        Ok(results.pop())
    }

    pub fn alias_definitions(&mut self) -> Result<()> {
        loop {
            if self.sigil('#').is_some() {
                self.expect_all(&["=", "loc", "("])?;
                self.location_text(&mut String::new(), 0)?;
            } else if let Some(name) = self.sigil('!') {
                let ty = self.type_after("=")?;
                self.type_aliases.insert(name.text, ty);
            } else {
                return Ok(());
            }
        }
    }

    /// The `loc(…)` that follows, or else `implied`.
    pub fn trailing_location(&mut self, implied: Location) -> Result<Location> {
        if !self.eat("loc") {
            return Ok(implied);
        }
        self.expect("(")?;
        let mut text = String::new();
        self.location_text(&mut text, 0)?;
        let origin = if text == "unknown" { Origin::Unknown } else { Origin::Written(text.into()) };
        Ok(Location { origin, span: implied.span })
    }

    /// Appends what stands before the closing parenthesis, with aliases written out, and steps over that parenthesis.
    fn location_text(&mut self, text: &mut String, aliases_entered: usize) -> Result<()> {
        let mut depth = 0;
        if self.sees(")") {
            return Err(self.error("expected location instance"));
        }
        while depth > 0 || !self.eat(")") {
            if aliases_entered > limits::NESTING || text.len() > LONGEST_LOCATION {
                return Err(self.error("the location is too long, or is defined by itself"));
            }
            let token = self.advance();
            depth += i32::from(token.text == "(") - i32::from(token.text == ")");
            match token.text {
                "" => return Err(self.error("expected ')' in location")),
                "at" | "to" => *text += &format!(" {} ", token.text),
                "," => *text += ", ",
                alias if alias.starts_with('#') => {
                    let start = self.location_aliases.get(alias);
                    let start =
                        *start.ok_or_else(|| self.error_at(&token, "operation location alias was never defined"))?;
                    let resume = std::mem::replace(&mut self.token, scan(self.file.text(), start));
                    self.location_text(text, aliases_entered + 1)?;
                    self.token = resume;
                }
                other => *text += other,
            }
        }
        Ok(())
    }
}

fn unquote(literal: &str) -> Option<Rc<str>> {
    let mut rest = literal.strip_prefix('"')?.strip_suffix('"')?.as_bytes();
    let mut bytes = Vec::new();
    while !rest.is_empty() {
        let (byte, length) = match *rest {
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', escaped @ (b'\\' | b'"'), ..] => (escaped, 2),
            [b'\\', ..] => (u8::from_str_radix(std::str::from_utf8(rest.get(1..3)?).ok()?, 16).ok()?, 3),
            _ => (rest[0], 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    Some(String::from_utf8_lossy(&bytes).into())
}
