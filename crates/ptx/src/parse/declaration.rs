use super::{Parsed, Parser};
use crate::lex::Kind;
use crate::*;

impl<'a> Parser<'a> {
    pub(super) fn at_declaration(&self) -> bool {
        matches!(self.keyword(), "align" | "attribute") || StateSpace::from_name(self.keyword()).is_some()
    }

    pub(super) fn declaration(&mut self, start: u32, linkage: Option<Linkage>) -> Parsed<Declaration<'a>> {
        let mut declaration = self.space_and_type()?;
        if self.keyword() == "align" {
            return Err(self.error(format!("`.align` must come before the type `.{}`", declaration.ty)));
        }
        declaration.variables = self.list(Self::variable)?;
        self.close_list(b';')?;
        Ok(Declaration { linkage, span: self.since(start), ..declaration })
    }

    pub(super) fn parameter(&mut self) -> Parsed<Declaration<'a>> {
        let start = self.token.span.start;
        let declaration = self.space_and_type()?;
        let pointer = self.pointer()?;
        let variables = vec![self.variable()?];
        Ok(Declaration { pointer, variables, span: self.since(start), ..declaration })
    }

    /// The state space, `.align` and `.attribute` come in any order, and then the type.
    fn space_and_type(&mut self) -> Parsed<Declaration<'a>> {
        let (mut space, mut bank, mut align, mut attributes) = (None, None, None, Vec::new());
        loop {
            if space.is_none()
                && let Some(found) = self.take_keyword(StateSpace::from_name)
            {
                space = Some(found);
                bank = if found == StateSpace::Const { self.bracketed_integer(b'[', b']')? } else { None };
            } else if self.eat_word(".align") {
                align = Some(self.integer()?);
            } else if self.keyword() == "attribute" {
                attributes.extend(self.attributes()?);
            } else {
                break;
            }
        }
        let space = space.ok_or_else(|| {
            let spaces = StateSpace::ALL.iter().map(|space| space.name());
            self.expected("a state space such as `.param`").suggest(".", self.keyword(), spaces)
        })?;
        let vector = self.take_keyword(VectorWidth::from_name);
        let ty = self.take_keyword(Type::from_name).ok_or_else(|| {
            self.expected("a type such as `.b32`").suggest(".", self.keyword(), Type::ALL.iter().map(|ty| ty.name()))
        })?;
        let (variables, span) = (Vec::new(), Span::default());
        Ok(Declaration { linkage: None, space, bank, attributes, align, vector, ty, pointer: None, variables, span })
    }

    fn pointer(&mut self) -> Parsed<Option<Pointer>> {
        let start = self.token.span.start;
        let explicit = self.eat_word(".ptr");
        let space = self.take_keyword(StateSpace::from_name);
        let align = if self.eat_word(".align") { Some(self.integer()?) } else { None };
        Ok((self.previous_end > start).then(|| Pointer { explicit, space, align, span: self.since(start) }))
    }

    pub(super) fn attributes(&mut self) -> Parsed<Vec<Attribute>> {
        self.advance();
        self.expect(b'(')?;
        self.list_until(b')', |parser| {
            let start = parser.token.span.start;
            let kind = if parser.eat_word(".managed") {
                AttributeKind::Managed
            } else if parser.eat_word(".unified") {
                parser.expect(b'(')?;
                let high = parser.integer()?;
                parser.expect(b',')?;
                let low = parser.integer()?;
                parser.expect(b')')?;
                AttributeKind::Unified(high, low)
            } else {
                return Err(parser.expected("`.managed` or `.unified`"));
            };
            Ok(Attribute { kind, span: parser.since(start) })
        })
    }

    fn variable(&mut self) -> Parsed<Variable<'a>> {
        let name = self.name("a name")?;
        let count = self.bracketed_integer(b'<', b'>')?;
        let mut dimensions = Vec::new();
        while self.eat(b'[') {
            dimensions.push(if self.at(b']') { None } else { Some(self.integer()?) });
            self.expect(b']')?;
        }
        let initializer = if self.eat(b'=') { Some(self.initializer()?) } else { None };
        Ok(Variable { name, count, dimensions, initializer, span: self.since(name.span.start) })
    }

    fn initializer(&mut self) -> Parsed<Initializer<'a>> {
        let start = self.token.span.start;
        let kind = if self.eat(b'{') {
            let mut elements = self.nested(|parser| parser.list_until(b'}', Self::initializer))?;
            elements.shrink_to_fit();
            InitializerKind::List(elements)
        } else if self.token.kind == Kind::Word && self.peek().text == "=" {
            let name = self.take();
            self.advance();
            InitializerKind::Field { name, value: Box::new(self.expression()?) }
        } else {
            InitializerKind::Value(self.expression()?)
        };
        Ok(Initializer { kind, span: self.since(start) })
    }
}
