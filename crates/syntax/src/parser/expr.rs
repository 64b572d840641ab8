//! Expressions.

use thrust_diagnostics::{Diagnostic, Span};

use super::{MAX_CHAIN, Parsed, Parser, SLICE_FORM};
use crate::ast::*;
use crate::literal;
use crate::token::Kind;

impl<'a> Parser<'_, 'a> {
    /// The expression from `start` to here.
    #[inline]
    pub(super) fn node(&mut self, kind: ExprKind<'a>, start: Span) -> Parsed<Expr<'a>> {
        let mut height = 0;
        kind.for_each_child(|child| height = height.max(child.height));
        if height >= MAX_CHAIN {
            return self.too_deep(format!("the limit is {MAX_CHAIN} operators in a row"));
        }
        Ok(Expr { kind, span: self.since(start), height: height + 1 })
    }

    pub(super) fn boxed_expr(&mut self) -> Parsed<&'a Expr<'a>> {
        self.expr().map(|expr| self.alloc(expr))
    }

    pub(super) fn expr(&mut self) -> Parsed<Expr<'a>> {
        self.nested(|parser| {
            let target = parser.binary(0)?;
            let op = match parser.kind() {
                Kind::Assign => None,
                Kind::CompoundAssign(op) => Some(op),
                _ => return Ok(target),
            };
            parser.bump();
            let value = parser.boxed_expr()?;
            parser.node(ExprKind::Assign(op, parser.alloc(target), value), target.span)
        })
    }

    /// Takes the operators that bind tighter than `floor`.
    fn binary(&mut self, floor: u8) -> Parsed<Expr<'a>> {
        let mut left = self.unary()?;
        while self.eat(Kind::As) {
            let ty = self.boxed_type()?;
            left = self.node(ExprKind::Cast(self.alloc(left), ty), left.span)?;
        }
        while let Kind::Operator(op) = self.kind()
            && op.precedence() > floor
        {
            if op.is_comparison()
                && matches!(left.kind, ExprKind::Binary(first, ..) if first.precedence() == op.precedence())
            {
                let error = Diagnostic::error("comparisons do not chain").code("E0001").at(self.span(), "");
                return self.fail(error.help(match op == BinaryOp::Greater && self.next_kind() == Kind::OpenParen {
                    true => "type arguments go in square brackets, as in `newVector[u32]()`",
                    false => "join two comparisons with `&&`, as in `a < b && b < c`",
                }));
            }
            self.bump();
            let right = self.binary(op.precedence())?;
            left = self.node(ExprKind::Binary(op, self.alloc(left), self.alloc(right)), left.span)?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expr<'a>> {
        let wrap: fn(&'a Expr<'a>) -> ExprKind<'a> = match self.kind() {
            Kind::Operator(BinaryOp::Subtract) => |operand| ExprKind::Unary(UnaryOp::Negate, operand),
            Kind::Bang => |operand| ExprKind::Unary(UnaryOp::Not, operand),
            Kind::Tilde => |operand| ExprKind::Unary(UnaryOp::Complement, operand),
            Kind::Increment => |place| ExprKind::Step { op: BinaryOp::Add, prefix: true, place },
            Kind::Decrement => |place| ExprKind::Step { op: BinaryOp::Subtract, prefix: true, place },
            // Nothing looser than a postfix expression has an address, and this makes `ref x as T` a cast.
            Kind::Ref => ExprKind::Ref,
            Kind::Deref | Kind::Load => return self.access(),
            _ => return self.postfix(),
        };
        let start = self.bump().span;
        let operand = self.nested(Self::unary)?;
        self.node(wrap(self.alloc(operand)), start)
    }

    /// `deref` and `load` take all to their right, up to an assignment.
    fn access(&mut self) -> Parsed<Expr<'a>> {
        let (word, modifiers) = (self.bump(), self.modifiers());
        let operand = self.nested(|parser| parser.binary(0))?;
        let wrap = if word.kind == Kind::Deref { ExprKind::Deref } else { ExprKind::Load };
        self.node(wrap(modifiers, self.alloc(operand)), word.span)
    }

    fn postfix(&mut self) -> Parsed<Expr<'a>> {
        let start = self.span();
        let mut kind = self.primary()?;
        loop {
            let expr = self.node(kind, start)?;
            kind = match self.kind() {
                Kind::OpenBracket => self.bracket(self.alloc(expr), Self::expr)?,
                Kind::OpenParen => ExprKind::Call(self.alloc(expr), self.arguments()?),
                Kind::Arrow if self.next_kind() == Kind::OpenBracket => {
                    self.at += 2;
                    ExprKind::Element(self.alloc(expr), self.list(Kind::CloseBracket, Self::expr)?)
                }
                Kind::Arrow | Kind::Dot | Kind::FatArrow => {
                    let wrap = match self.bump().kind {
                        Kind::Arrow => ExprKind::Arrow,
                        Kind::Dot => ExprKind::Dot,
                        _ => ExprKind::Member,
                    };
                    wrap(self.alloc(expr), self.member_name("a name")?)
                }
                Kind::Increment | Kind::Decrement => {
                    let op = if self.bump().kind == Kind::Increment { BinaryOp::Add } else { BinaryOp::Subtract };
                    ExprKind::Step { op, prefix: false, place: self.alloc(expr) }
                }
                _ => return Ok(expr),
            };
        }
    }

    fn arguments(&mut self) -> Parsed<&'a [Argument<'a>]> {
        self.bump();
        self.list(Kind::CloseParen, |parser| {
            let is_named = parser.is_name() && parser.next_kind() == Kind::Assign;
            let name = if is_named { Some(parser.name("a name")?) } else { None };
            parser.at += usize::from(is_named);
            Ok(Argument { name, value: parser.expr()? })
        })
    }

    fn primary(&mut self) -> Parsed<ExprKind<'a>> {
        let word = match self.kind() {
            Kind::Identifier | Kind::Attribute => return self.path().map(ExprKind::Path),
            Kind::Int => return Ok(self.literal(literal::int).map_or(ExprKind::Invalid, ExprKind::Int)),
            Kind::Float => return Ok(self.literal(literal::float).map_or(ExprKind::Invalid, ExprKind::Float)),
            Kind::Char => return Ok(self.literal(literal::character).map_or(ExprKind::Invalid, ExprKind::Char)),
            Kind::String | Kind::RawString => {
                let terminator = (self.kind() == Kind::String).then_some(0);
                let Some(mut bytes) = self.string_bytes() else { return Ok(ExprKind::Invalid) };
                bytes.extend(terminator);
                return Ok(ExprKind::String(self.slice(&bytes)));
            }
            Kind::OpenParen => {
                let (opening, inner) = (self.bump().span, self.boxed_expr()?);
                self.close(Kind::CloseParen, opening, "")?;
                if matches!(inner.kind, ExprKind::Scalar(_)) && self.is_name() {
                    return self.fail(self.expected("an operator").help("a cast is written `value as type`"));
                }
                return Ok(ExprKind::Paren(inner));
            }
            Kind::OpenBracket => return self.elements(ListKind::Pointer),
            Kind::Fixed | Kind::Native => {
                let kind = if self.bump().kind == Kind::Fixed { ListKind::Fixed } else { ListKind::Native };
                return self.elements(kind);
            }
            Kind::New => return self.struct_literal(),
            Kind::Asm => {
                let word = self.bump().span;
                let function = self.assembly_function(self.nameless(word))?;
                let arguments = if self.kind() == Kind::OpenParen { self.arguments()? } else { &[] };
                return Ok(ExprKind::Assembly(function, arguments));
            }
            Kind::Scalar(_) | Kind::Const | Kind::Ptr | Kind::Array | Kind::FnType | Kind::NativeVector => {
                return Ok(self.ty()?.kind);
            }
            Kind::True => ExprKind::Bool(true),
            Kind::False => ExprKind::Bool(false),
            Kind::Nullptr => ExprKind::Null,
            Kind::Unreachable => ExprKind::Unreachable,
            Kind::Modifier(modifier) => ExprKind::Modifier(modifier),
            _ => return self.not_an_expression(),
        };
        self.bump();
        Ok(word)
    }

    fn elements(&mut self, kind: ListKind) -> Parsed<ExprKind<'a>> {
        self.expect(Kind::OpenBracket, "`[`")?;
        Ok(ExprKind::List(kind, self.list(Kind::CloseBracket, Self::expr)?))
    }

    fn struct_literal(&mut self) -> Parsed<ExprKind<'a>> {
        self.bump();
        if !self.is_name() {
            return self.fail(self.expected("a struct's name").help("`new` makes a struct; `halloc(T)` allocates"));
        }
        let ty = self.boxed_type()?;
        let malformed =
            |parser: &Self, what| parser.expected(what).help("each field is named: `new Point { x: 1, y: 2 }`");
        if !self.eat(Kind::OpenBrace) {
            return self.fail(malformed(self, "`{` and the fields"));
        }
        let fields = self.list(Kind::CloseBrace, |parser| {
            if matches!(parser.kind(), Kind::Int | Kind::Float | Kind::String | Kind::Dot) {
                return parser.fail(malformed(parser, "a field's name"));
            }
            let name = Some(parser.member_name("a field's name")?);
            if !parser.eat(Kind::Colon) {
                return parser.fail(malformed(parser, "`:` and the field's value"));
            }
            Ok(Argument { name, value: parser.expr()? })
        })?;
        Ok(ExprKind::New(ty, fields))
    }

    fn not_an_expression<T>(&mut self) -> Parsed<T> {
        let help = match self.kind() {
            Kind::Operator(BinaryOp::And) => Some("an address is taken with `ref x`"),
            Kind::Operator(BinaryOp::Multiply) if self.text(self.previous_span().to(self.span())) == "**" => {
                Some("a power is `math::power(x, y)`, or `tensor::pow(x, y)` on tensors")
            }
            Kind::Operator(BinaryOp::Multiply) => Some("a pointer is followed with `deref p` or `p->[0]`"),
            Kind::Operator(BinaryOp::Add) => Some("there is no prefix `+`"),
            Kind::Dot if self.next_kind() == Kind::Int => Some("a float starts with a digit, as in `0.5`"),
            Kind::OpenBrace if self.tokens[self.at - 1].kind == Kind::Assign => {
                Some("an array is written `fixed[1, 2]`, and a struct `new Name { field: 1 }`")
            }
            Kind::If => Some("`if` is a statement and has no value"),
            Kind::Colon if matches!(self.tokens[self.at - 1].kind, Kind::OpenBracket | Kind::Comma) => Some(SLICE_FORM),
            Kind::Operator(BinaryOp::Or) => Some("there are no closures: name a function"),
            Kind::Operator(BinaryOp::Less) if self.text(self.previous_span()) == "<<" => {
                Some("a kernel is started with `gpu::launch(kernel, grid, arguments…)`")
            }
            _ => None,
        };
        self.fail(self.expected("an expression").maybe_help(help))
    }
}
