//! Statements.

use thrust_diagnostics::Diagnostic;

use super::{Failed, Parsed, Parser};
use crate::ast::*;
use crate::token::Kind;

const FOR_FORM: &str = "a loop is written `for var i: u32 = 0; i < n; i++; { … }`";

impl<'a> Parser<'_, 'a> {
    pub(super) fn block(&mut self) -> Parsed<Stmt<'a>> {
        let (opening, start, outer) = (self.at, self.span(), self.declaring);
        self.expect(Kind::OpenBrace, "`{`")?;
        let mut statements = Vec::new();
        while !self.eat(Kind::CloseBrace) {
            let is_next_function = self.kind() == Kind::Fn && self.brace_balance.is_gt() && self.is_unindented();
            if self.kind() == Kind::End || is_next_function {
                return self.unclosed_block(opening);
            }
            let first = self.at;
            self.declaring = None;
            statements.push(match self.statement() {
                Ok(statement) => statement,
                Err(Failed) if self.is_lost => return Err(Failed),
                Err(Failed) => {
                    self.skip_statement(first);
                    Stmt { kind: StmtKind::Broken(self.declaring), span: self.since(self.tokens[first].span) }
                }
            });
        }
        self.declaring = outer;
        Ok(Stmt { kind: StmtKind::Block(self.slice(&statements)), span: self.since(start) })
    }

    fn statement(&mut self) -> Parsed<Stmt<'a>> {
        let start = self.span();
        let kind = self.nested(Self::statement_kind)?;
        Ok(Stmt { kind, span: self.since(start) })
    }

    fn boxed_statement(&mut self) -> Parsed<&'a Stmt<'a>> {
        self.statement().map(|statement| self.alloc(statement))
    }

    fn statement_kind(&mut self) -> Parsed<StmtKind<'a>> {
        let first = self.kind();
        Ok(match first {
            Kind::OpenBrace => self.block()?.kind,
            Kind::Var => self.variable()?,
            Kind::Const | Kind::Static | Kind::Struct | Kind::Enum | Kind::Type => {
                StmtKind::Declaration(self.any_declaration()?)
            }
            Kind::If => {
                self.bump();
                StmtKind::If(self.chain([Kind::Elif, Kind::Else], Self::expr, Self::statement)?)
            }
            Kind::AtIf => StmtKind::Conditional(self.conditional(|parser| {
                parser.tentatively(Self::statement, |errors, span| Stmt { kind: StmtKind::Unparsed(errors), span })
            })?),
            Kind::While | Kind::For | Kind::Loop => self.repetition()?,
            Kind::Break | Kind::BreakAll | Kind::Continue | Kind::ContinueAll => {
                self.bump();
                self.semicolon()?;
                match first {
                    Kind::Break | Kind::BreakAll => StmtKind::Break { all: first == Kind::BreakAll },
                    _ => StmtKind::Continue { all: first == Kind::ContinueAll },
                }
            }
            Kind::Return => {
                self.bump();
                let is_bare = matches!(self.kind(), Kind::Semicolon | Kind::CloseBrace);
                let value = if is_bare { None } else { Some(self.boxed_expr()?) };
                self.semicolon().map(|()| StmtKind::Return(value))?
            }
            Kind::Defer => {
                self.bump();
                let start = self.span();
                let kind = if self.kind() == Kind::OpenBrace { self.block()?.kind } else { self.expr_statement()? };
                StmtKind::Defer(self.alloc(Stmt { kind, span: self.since(start) }))
            }
            Kind::Asm if self.next_kind() != Kind::Fn => self.expr_statement()?,
            _ if super::recovery::starts_item(first) => return self.misplaced_item(),
            Kind::Semicolon => return self.fail(self.expected("a statement").help("remove this `;`")),
            Kind::Else | Kind::Elif => {
                return self.fail(self.expected("a statement").help("no `if` comes before this"));
            }
            _ => self.expr_statement()?,
        })
    }

    fn misplaced_item<T>(&mut self) -> Parsed<T> {
        let word = self.bump();
        let error = Diagnostic::error(format!("`{}` cannot stand inside a function", self.text(word.span)));
        if word.kind == Kind::Fn && self.is_name() {
            self.declared_name("a name")?;
        }
        self.fail(error.code("E0016").at(word.span, "").help("move it to the top level of the file"))
    }

    fn expr_statement(&mut self) -> Parsed<StmtKind<'a>> {
        let first = self.span();
        let expr = self.boxed_expr()?;
        if let Some(error) = self.foreign_statement(first) {
            return self.fail(error);
        }
        // `let x = …` and `s32 x = …` were meant to declare `x`.
        if self.kind() == Kind::Identifier && !self.starts_line() {
            self.declaring = Some(Name { symbol: self.tokens[self.at].symbol, span: self.span() });
        } else if self.kind() == Kind::Colon {
            self.declaring = expr.as_name();
        }
        self.semicolon().map(|()| StmtKind::Expr(expr))
    }

    fn variable(&mut self) -> Parsed<StmtKind<'a>> {
        self.bump();
        if self.kind() == Kind::Mut {
            self.report(self.expected("the variable's name").help("every `var` is mutable: remove `mut`"));
            self.bump();
        }
        let modifiers = self.modifiers();
        let name = self.declared_name("the variable's name")?;
        let mut attributes = self.attributes()?;
        if !self.eat(Kind::Colon) {
            let name = self.text(name.span);
            let help = format!("write `var {name}: type = value;`, or `var {name} := value;` to take the value's type");
            return self.fail(self.expected("`:`").help(help));
        }
        let ty = if matches!(self.kind(), Kind::Assign | Kind::Attribute) { None } else { Some(self.boxed_type()?) };
        if self.kind() == Kind::Attribute {
            let later = self.attributes()?;
            attributes = self.slice(&[attributes, later].concat());
        }
        let value = match self.eat(Kind::Assign) {
            true => Some(self.boxed_expr()?),
            false if ty.is_none() => return self.fail(self.expected("`=`")),
            false => None,
        };
        self.semicolon()?;
        Ok(StmtKind::Variable(self.alloc(Variable { name, modifiers, attributes, ty, value })))
    }

    fn repetition(&mut self) -> Parsed<StmtKind<'a>> {
        let (mut start, mut condition, mut step) = (None, None, None);
        match (self.bump().kind, self.kind()) {
            (word @ (Kind::For | Kind::While), Kind::Var) => {
                start = Some(self.boxed_statement()?);
                self.declaring = None;
                condition = Some(self.boxed_expr()?);
                self.expect(Kind::Semicolon, "`;` after the condition")?;
                if word == Kind::For {
                    step = Some(self.step()?);
                }
            }
            (Kind::While, _) => {
                condition = Some(self.boxed_expr()?);
                if self.kind() != Kind::OpenBrace {
                    return self.fail(self.expected("`{`"));
                }
            }
            (Kind::For, Kind::Semicolon) => while self.eat(Kind::Semicolon) {},
            (Kind::For, Kind::OpenBrace) | (Kind::Loop, _) => {}
            _ => return self.fail(self.expected("`var` or `{` after `for`").help(FOR_FORM)),
        }
        let body = self.statement()?;
        Ok(StmtKind::Loop(self.alloc(Loop { start, condition, step, body })))
    }

    fn step(&mut self) -> Parsed<&'a Stmt<'a>> {
        if !matches!(self.kind(), Kind::Identifier | Kind::Increment | Kind::Decrement | Kind::OpenParen) {
            return self.boxed_statement();
        }
        let expr = self.boxed_expr()?;
        if self.kind() == Kind::OpenBrace {
            let error = Diagnostic::error("expected `;` after the loop's step").code("E0001");
            self.report(error.at(expr.span.after(), "add it here").help(FOR_FORM));
        } else {
            self.semicolon()?;
        }
        Ok(self.alloc(Stmt { kind: StmtKind::Expr(expr), span: expr.span }))
    }
}
