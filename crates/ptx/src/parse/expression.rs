use super::{Parsed, Parser};
use crate::lex::{self, Kind};
use crate::*;

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self) -> Parsed<Expr<'a>> {
        let condition = self.binary(1)?;
        if !self.eat(b'?') {
            return Ok(condition);
        }
        let start = condition.span.start;
        let then = self.inner(Self::expression)?;
        self.expect(b':')?;
        let otherwise = self.inner(Self::expression)?;
        let kind = ExprKind::Conditional { condition: Box::new(condition), then, otherwise };
        Ok(Expr { kind, span: self.since(start) })
    }

    fn inner(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<Expr<'a>>) -> Parsed<Box<Expr<'a>>> {
        self.nested(rule).map(Box::new)
    }

    fn binary_operator(&self) -> Option<BinaryOperator> {
        match self.token.kind {
            Kind::Mark(b',' | b';' | b']') => None,
            Kind::Mark(_) | Kind::Digraph => BinaryOperator::from_name(self.text()),
            _ => None,
        }
    }

    fn binary(&mut self, weakest: u8) -> Parsed<Expr<'a>> {
        let depth = self.depth;
        let mut left = self.unary()?;
        while let Some(operator) = self.binary_operator().filter(|operator| operator.precedence() >= weakest) {
            self.descend()?;
            self.advance();
            let right = Box::new(self.binary(operator.precedence() + 1)?);
            let span = self.since(left.span.start);
            left = Expr { kind: ExprKind::Binary { operator, left: Box::new(left), right }, span };
        }
        self.depth = depth;
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expr<'a>> {
        let start = self.token.span.start;
        let kind = match self.token.kind {
            Kind::Number => self.number()?,
            Kind::Dotted if self.at_fraction() => {
                self.lexer.at = self.lexer.number_end(start as usize);
                self.token.span.end = self.lexer.at as u32;
                self.number()?
            }
            Kind::Word => self.symbol()?,
            Kind::Mark(b'(') => self.cast_or_parenthesized()?,
            _ => {
                let operator = UnaryOperator::from_name(self.text()).ok_or_else(|| self.expected("a value"))?;
                self.advance();
                ExprKind::Unary { operator, value: self.inner(Self::unary)? }
            }
        };
        Ok(Expr { kind, span: self.since(start) })
    }

    /// `.5`, which is lexed like the modifier `.2d`.
    pub(super) fn at_fraction(&self) -> bool {
        self.keyword().starts_with(|first: char| first.is_ascii_digit())
    }

    fn number(&mut self) -> Parsed<ExprKind<'a>> {
        let text = self.text();
        let value = match lex::integer_value(text) {
            Ok(value) => value,
            Err(error) => {
                let value = lex::float_value(text).ok_or_else(|| self.bad_number("number", &error))?;
                self.advance();
                return Ok(ExprKind::Float { text, value });
            }
        };
        self.advance();
        if self.eat(b'(') {
            return Ok(ExprKind::Mask { mask: value, value: self.closed_expression()? });
        }
        Ok(ExprKind::Integer { text, value })
    }

    fn symbol(&mut self) -> Parsed<ExprKind<'a>> {
        Ok(match self.take().text {
            "WARP_SZ" => ExprKind::WarpSize(()),
            "generic" if self.eat(b'(') => {
                let name = self.name("a variable")?;
                self.expect(b')')?;
                ExprKind::Generic(name)
            }
            name => ExprKind::Symbol(name),
        })
    }

    fn cast_or_parenthesized(&mut self) -> Parsed<ExprKind<'a>> {
        self.advance();
        let Some(to) = self.take_keyword(Type::from_name) else {
            return self.closed_expression().map(ExprKind::Parenthesized);
        };
        self.expect(b')')?;
        Ok(ExprKind::Cast { to, value: self.inner(Self::unary)? })
    }

    fn closed_expression(&mut self) -> Parsed<Box<Expr<'a>>> {
        let value = self.inner(Self::expression)?;
        self.expect(b')')?;
        Ok(value)
    }
}
