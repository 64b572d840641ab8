//! Types.

use super::{Parsed, Parser};
use crate::ast::*;
use crate::token::Kind;

impl<'a> Parser<'_, 'a> {
    pub(super) fn boxed_type(&mut self) -> Parsed<&'a Expr<'a>> {
        self.ty().map(|ty| self.alloc(ty))
    }

    pub(super) fn ty(&mut self) -> Parsed<Expr<'a>> {
        let start = self.span();
        let kind = self.nested(Self::type_kind)?;
        self.node(kind, start)
    }

    fn type_kind(&mut self) -> Parsed<ExprKind<'a>> {
        let first = self.kind();
        match first {
            Kind::Identifier | Kind::Attribute => return self.named_type(),
            Kind::Scalar(_) | Kind::Const | Kind::Ptr | Kind::Array | Kind::FnType | Kind::NativeVector => self.bump(),
            _ => return self.not_a_type(),
        };
        match first {
            Kind::Scalar(scalar) => return Ok(ExprKind::Scalar(scalar)),
            Kind::Const => return self.boxed_type().map(ExprKind::Const),
            Kind::Ptr if self.kind() != Kind::OpenBracket => return Ok(ExprKind::Pointer { to: None, space: None }),
            _ => self.expect(Kind::OpenBracket, "`[`")?,
        }
        if first == Kind::FnType {
            let (parameters, attributes) = (self.list(Kind::CloseBracket, Self::ty)?, self.attributes()?);
            self.expect(Kind::Arrow, "`->` and the result type")?;
            let result = self.ty()?;
            return Ok(ExprKind::FunctionType(self.alloc(FunctionType { parameters, attributes, result })));
        }
        let (opening, element) = (self.previous_span(), self.boxed_type()?);
        let kind = match first {
            Kind::Ptr => ExprKind::Pointer { to: Some(element), space: self.expr_after(Kind::Comma)? },
            Kind::Array => ExprKind::Array {
                element,
                length: self.expr_after(Kind::Semicolon)?,
                space: self.expr_after(Kind::Comma)?,
            },
            _ => {
                self.expect(Kind::Semicolon, "`;` and the number of lanes")?;
                ExprKind::Vector { lane: element, count: self.boxed_expr()? }
            }
        };
        self.close(Kind::CloseBracket, opening, "").map(|()| kind)
    }

    fn expr_after(&mut self, separator: Kind) -> Parsed<Option<&'a Expr<'a>>> {
        if self.eat(separator) { self.boxed_expr().map(Some) } else { Ok(None) }
    }

    fn named_type(&mut self) -> Parsed<ExprKind<'a>> {
        let start = self.span();
        let path = ExprKind::Path(self.path()?);
        if self.kind() != Kind::OpenBracket {
            return Ok(path);
        }
        let base = self.node(path, start)?;
        self.bracket(self.alloc(base), Self::type_or_extent)
    }

    fn type_or_extent(&mut self) -> Parsed<Expr<'a>> {
        let is_number = self.kind() == Kind::Int || self.is_name() && matches!(self.next_kind(), Kind::Operator(_));
        if is_number { self.expr() } else { self.ty() }
    }

    /// `[…]` after `base`, with extents if a semicolon follows the first element.
    pub(super) fn bracket(
        &mut self,
        base: &'a Expr<'a>,
        element: fn(&mut Self) -> Parsed<Expr<'a>>,
    ) -> Parsed<ExprKind<'a>> {
        self.bump();
        let (mut count, mut extents) = (0, None);
        let arguments = self.list(Kind::CloseBracket, |parser| {
            let argument = element(parser)?;
            count += 1;
            if count == 1 && parser.kind() == Kind::Semicolon && !parser.is_last_on_line() {
                parser.bump();
                extents = Some(parser.list(Kind::CloseBracket, Self::expr)?);
                // Both lists end at the one bracket.
                parser.at -= 1;
            }
            Ok(argument)
        })?;
        let bracket = ExprKind::Bracket(base, arguments);
        let Some(extents) = extents else { return Ok(bracket) };
        self.node(bracket, base.span).map(|bracket| ExprKind::Shaped(self.alloc(bracket), extents))
    }

    fn not_a_type<T>(&mut self) -> Parsed<T> {
        let help = match self.kind() {
            Kind::Operator(BinaryOp::Multiply | BinaryOp::And) => Some("a pointer type is written `ptr[T]`"),
            Kind::OpenBracket => Some("an array type is written `array[T; length]`"),
            Kind::Fn => Some("a function type is written `Fn[A, B] -> R`"),
            _ => None,
        };
        self.fail(self.expected("a type").maybe_help(help))
    }
}
