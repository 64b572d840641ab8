//! Reporting syntax errors, and finding the place to go on from.

use thrust_diagnostics::{Diagnostic, Span};

use super::{Failed, Parsed, Parser};
use crate::ast::BinaryOp;
use crate::token::Kind;

/// After this many errors the rest of the file is left unread.
const MAX_ERRORS: usize = 50;

pub(super) fn starts_item(kind: Kind) -> bool {
    use Kind::*;
    matches!(
        kind,
        Fn | Import
            | ImportC
            | Directive
            | Intrinsic
            | Const
            | Static
            | Struct
            | Enum
            | Type
            | AtIf
            | Asm
            | GlobalAsm
            | Embedded
    )
}

fn starts_statement(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Var | If | While | For | Loop | Return | Defer | Break | Continue | Static | Struct | Enum | AtIf)
}

impl<'a> Parser<'_, 'a> {
    pub(super) fn expected(&self, what: &str) -> Diagnostic {
        if self.kind() == Kind::End {
            let error = Diagnostic::error("the file ends too early").code("E0002");
            return error.at(self.span(), format!("expected {what}"));
        }
        let found = match self.kind() {
            Kind::String | Kind::RawString => "a string".to_owned(),
            Kind::Assembly => "an assembly block".to_owned(),
            _ => format!("`{}`", self.text(self.span()).chars().take(40).collect::<String>()),
        };
        Diagnostic::error(format!("expected {what}, found {found}")).code("E0001").at(self.span(), "")
    }

    #[cold]
    pub(super) fn report(&mut self, error: Diagnostic) {
        let repeats = self.errors.last().is_some_and(|last| last.span() == error.span());
        if !self.is_lost && !repeats {
            self.errors.push(error);
        }
        self.is_lost |= self.kind() == Kind::End || self.errors.len() >= MAX_ERRORS;
    }

    #[cold]
    pub(super) fn fail<T>(&mut self, error: Diagnostic) -> Parsed<T> {
        self.report(error);
        Err(Failed)
    }

    #[cold]
    pub(super) fn too_deep<T>(&mut self, limit: String) -> Parsed<T> {
        let error = Diagnostic::error("this is nested too deeply").code("E0037").at(self.span(), limit);
        self.report(error.help("name some of the parts, with variables, aliases or functions"));
        self.is_lost = true;
        Err(Failed)
    }

    fn gap(&self) -> &str {
        self.text(Span::new(self.previous_span().end.min(self.span().start), self.span().start))
    }

    pub(super) fn starts_line(&self) -> bool {
        self.gap().contains('\n')
    }

    pub(super) fn is_last_on_line(&self) -> bool {
        let next = self.tokens.get(self.at + 1).map_or(self.span().after(), |token| token.span);
        self.text(Span::new(self.span().end, next.start.max(self.span().end))).contains('\n')
    }

    pub(super) fn is_unindented(&self) -> bool {
        self.gap().ends_with('\n')
    }

    /// A semicolon that is plainly just left out is reported and imagined.
    pub(super) fn semicolon(&mut self) -> Parsed<()> {
        if self.eat(Kind::Semicolon) {
            return Ok(());
        }
        if self.kind() == Kind::End || self.kind() == Kind::Invalid {
            return self.fail(self.expected("`;`"));
        }
        if self.starts_line() || self.kind() == Kind::CloseBrace {
            self.report(
                Diagnostic::error("expected `;`").code("E0001").at(self.previous_span().after(), "add it here"),
            );
            return Ok(());
        }
        let previous = self.text(self.previous_span());
        let help = match (self.tokens[self.at - 1].kind, self.kind()) {
            (Kind::Scalar(_), Kind::OpenBracket) => {
                Some(format!("an array type is written `array[{previous}; length]`"))
            }
            (Kind::Identifier, Kind::OpenBrace) => {
                Some(format!("a struct literal is written `new {previous} {{ … }}`"))
            }
            (Kind::Identifier | Kind::Scalar(_), Kind::Identifier | Kind::Mut) | (Kind::Identifier, Kind::Colon) => {
                Some("a variable is declared as `var name: type = value;`".to_owned())
            }
            (Kind::Identifier, Kind::Bang) => {
                Some(r#"there are no macros; printing is `io::print("%d\n", count)`"#.to_owned())
            }
            (Kind::Scalar(_), Kind::Operator(BinaryOp::Multiply)) => {
                Some(format!("a pointer type is written `ptr[{previous}]`"))
            }
            (Kind::Ptr | Kind::Identifier, Kind::Operator(BinaryOp::Less)) => {
                Some(format!("type arguments go in square brackets: `{previous}[T]`"))
            }
            (Kind::Scalar(_), Kind::ColonColon) => Some("a type has no constants or functions of its own".to_owned()),
            (_, Kind::Attribute) if self.text(self.span()) == "@" => {
                Some("a matrix product is `tensor::matmul(a, b)`".to_owned())
            }
            (Kind::String, Kind::String) => Some("adjacent strings are not joined".to_owned()),
            _ => None,
        };
        self.fail(self.expected("`;`").maybe_help(help))
    }

    /// The error for a statement that starts with another language's word, and does not end where it should.
    pub(super) fn foreign_statement(&self, first: Span) -> Option<Diagnostic> {
        if self.kind() == Kind::Semicolon || self.starts_line() && self.kind() != Kind::OpenBrace {
            return None;
        }
        let help = match self.text(first) {
            word @ ("switch" | "match") => format!("there is no `{word}`: use `if` and `elif`"),
            "do" => "write `loop { … if !condition { break; } }`".to_owned(),
            "goto" => "there is no `goto`: use `break`, `breakall` or `defer`".to_owned(),
            _ => return None,
        };
        Some(self.expected("`;`").help(help))
    }

    /// Moves past the construct that starts at token `start` and has failed here. It ends with its braces or its
    /// semicolon, or where a line starts with a word for which `starts_next` holds.
    fn skip(&mut self, start: usize, starts_next: fn(Kind) -> bool) {
        let failure = self.at;
        let has_header = matches!(self.tokens[start].kind, Kind::For | Kind::While);
        let (mut braces, mut brackets) = (0usize, 0usize);
        self.at = start;
        while self.kind() != Kind::End {
            let is_past = self.at >= failure;
            let is_next = self.kind() == Kind::CloseBrace || starts_next(self.kind()) && self.starts_line();
            if braces == 0 && self.at > start && is_past && is_next {
                return;
            }
            let ends = match self.bump().kind {
                Kind::OpenBrace => {
                    braces += 1;
                    false
                }
                Kind::CloseBrace => {
                    braces = braces.saturating_sub(1);
                    let goes_on = matches!(self.kind(), Kind::Else | Kind::Elif | Kind::CloseParen | Kind::Comma);
                    !goes_on && self.kind() != Kind::Semicolon
                }
                Kind::OpenBracket => {
                    brackets += 1;
                    false
                }
                Kind::CloseBracket => {
                    brackets = brackets.saturating_sub(1);
                    false
                }
                Kind::Semicolon => !has_header && brackets == 0 || self.starts_line(),
                _ => false,
            };
            if ends && braces == 0 && is_past {
                return;
            }
        }
    }

    pub(super) fn skip_statement(&mut self, start: usize) {
        self.skip(start, starts_statement);
    }

    pub(super) fn skip_item(&mut self, start: usize) {
        self.skip(start, starts_item);
        while !starts_item(self.kind()) && self.kind() != Kind::End {
            self.bump();
        }
    }

    /// Parses a branch of an `@if`. Its errors are handed over instead of reported, since it may never be chosen.
    pub(super) fn tentatively<T>(
        &mut self,
        parse: fn(&mut Self) -> Parsed<T>,
        unparsed: fn(&'a [Diagnostic], Span) -> T,
    ) -> Parsed<T> {
        let (start, known) = (self.at, self.errors.len());
        let parsed = parse(self);
        if self.is_lost || self.errors.len() == known {
            return parsed;
        }
        if parsed.is_err() {
            self.skip(start, |kind| matches!(kind, Kind::AtElif | Kind::AtElse));
        }
        let errors = self.arena.alloc_slice_fill_iter(self.errors.drain(known..));
        Ok(unparsed(errors, self.since(self.tokens[start].span)))
    }

    /// The error for a block whose `}` is missing. Indentation tells which inner block took this one's brace.
    pub(super) fn unclosed_block<T>(&mut self, opening: usize) -> Parsed<T> {
        let indentation = |span: Span| {
            let line = &self.file.text()[self.file.line_range(self.file.line_of(span.start))];
            line.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
        };
        let mut open = Vec::new();
        let suspect = self.tokens[opening + 1..self.at].iter().find_map(|token| match token.kind {
            Kind::OpenBrace => {
                open.push(token.span);
                None
            }
            Kind::CloseBrace => open.pop().filter(|&opened| indentation(opened) > indentation(token.span)),
            _ => None,
        });
        let error = self.expected("`}`").also(suspect.unwrap_or(self.tokens[opening].span), "this is never closed");
        self.report(error);
        self.is_lost = true;
        Err(Failed)
    }
}
