//! Imports and declarations.

use thrust_diagnostics::Span;

use super::{Parsed, Parser};
use crate::ast::*;
use crate::literal;
use crate::token::Kind;

impl<'a> Parser<'_, 'a> {
    pub(super) fn items(&mut self) -> &'a [Item<'a>] {
        let mut items = Vec::new();
        while self.kind() != Kind::End && !self.is_lost {
            let start = self.at;
            self.declaring = None;
            match self.item() {
                Ok(item) => items.push(item),
                Err(_) => {
                    items.extend(self.declaring.map(|name| {
                        let broken = self.declaration(name, &[], &[], DeclarationKind::Broken);
                        Item { kind: ItemKind::Declaration(broken), span: name.span }
                    }));
                    // After a stray `}`, or without an import, nothing else that is reported could be trusted.
                    self.is_lost |=
                        self.brace_balance.is_lt() || matches!(self.tokens[start].kind, Kind::Import | Kind::AtIf);
                    self.skip_item(start);
                }
            }
        }
        self.slice(&items)
    }

    fn item(&mut self) -> Parsed<Item<'a>> {
        let start = self.span();
        let kind = match self.kind() {
            Kind::Import | Kind::ImportC => ItemKind::Import(self.import()?),
            Kind::Directive => {
                self.bump();
                let flag = self.string("a flag in quotes")?;
                self.semicolon().map(|()| ItemKind::Directive(flag))?
            }
            Kind::GlobalAsm => {
                self.bump();
                let text = self.assembly_text()?;
                self.eat(Kind::Semicolon);
                ItemKind::GlobalAssembly(text)
            }
            Kind::AtIf => ItemKind::Conditional(self.nested(|parser| {
                parser.conditional(|parser| {
                    parser.tentatively(Self::item, |errors, span| Item { kind: ItemKind::Unparsed(errors), span })
                })
            })?),
            _ => ItemKind::Declaration(self.any_declaration()?),
        };
        Ok(Item { kind, span: self.since(start) })
    }

    pub(super) fn any_declaration(&mut self) -> Parsed<&'a Declaration<'a>> {
        match self.kind() {
            Kind::Fn => self.function(),
            Kind::Intrinsic => self.intrinsic(),
            Kind::Asm => {
                self.bump();
                self.expect(Kind::Fn, "`fn`")?;
                let name = self.declared_name("the function's name")?;
                let function = self.assembly_function(name)?;
                self.eat(Kind::Semicolon);
                Ok(function)
            }
            Kind::Const | Kind::Static => self.global(),
            Kind::Struct => self.structure(),
            Kind::Enum => self.enumeration(),
            Kind::Type => self.alias(),
            Kind::Embedded => {
                self.bump();
                let name = self.declared_name("a name")?;
                let path = self.string("a path in quotes")?;
                self.semicolon().map(|()| self.declaration(name, &[], &[], DeclarationKind::Embedded(path)))
            }
            _ => self.not_an_item(),
        }
    }

    fn not_an_item<T>(&mut self) -> Parsed<T> {
        let error = self.expected("a declaration");
        let error = match self.kind() {
            Kind::Var => {
                self.bump();
                if self.is_name() {
                    self.declared_name("a name")?;
                }
                error.code("E0016").help("a variable outside a function is `static mut name: type = value;`")
            }
            Kind::Return | Kind::Break | Kind::Continue | Kind::BreakAll | Kind::ContinueAll => {
                error.code("E0018").help("statements stand inside functions")
            }
            Kind::CloseBrace => error.help("this brace closes nothing"),
            Kind::OpenBrace => error.help("a branch of a top-level `@if` is one declaration, without braces"),
            Kind::Attribute => error.help("attributes follow the signature, as in `fn main() s32 @public { … }`"),
            Kind::Identifier if matches!(self.text(self.span()), "pub" | "public" | "export") => {
                error.help("`@public` follows the signature, as in `fn area() f64 @public { … }`")
            }
            Kind::Identifier if matches!(self.text(self.span()), "use" | "using" | "from" | "include" | "mod") => {
                error.help("a module is imported as `import std::io;` or `import \"shapes.thrust\";`")
            }
            Kind::Identifier if matches!(self.text(self.span()), "impl" | "class" | "trait") => {
                error.help("there are no methods: a function takes the struct, as in `fn move(ball: ptr[Ball]) { … }`")
            }
            Kind::Identifier if self.text(self.span()) == "typedef" => {
                error.help("write `struct Name { field: s32 }`, or `type Name = s32;`")
            }
            Kind::Identifier | Kind::Scalar(_) => {
                let words = ["fn", "struct", "enum", "const", "static", "import", "type", "intrinsic", "directive"];
                let error = error.suggest(self.text(self.span()), words);
                let form = error.helps.is_empty().then_some("a function is declared as `fn name(a: s32) s32 { … }`");
                error.maybe_help(form)
            }
            _ => error,
        };
        // What was to be declared is unknown, so each use of it would be one more error.
        self.report(error);
        self.is_lost |= self.declaring.is_none();
        Err(super::Failed)
    }

    fn declaration(
        &self,
        name: Name,
        type_parameters: &'a [Name],
        attributes: &'a [Attribute<'a>],
        kind: DeclarationKind<'a>,
    ) -> &'a Declaration<'a> {
        self.alloc(Declaration { name, type_parameters, attributes, kind })
    }

    fn import(&mut self) -> Parsed<&'a Import<'a>> {
        let source = match self.bump().kind {
            Kind::ImportC => ImportSource::CHeader(self.string("a header's name in quotes")?),
            _ if self.is_name() => ImportSource::Library(self.path()?),
            _ => ImportSource::File(self.string("a path in quotes, or `std::…`")?),
        };
        let mut only = None;
        if !matches!(source, ImportSource::CHeader(_)) && self.eat(Kind::Only) {
            self.expect(Kind::OpenBrace, "`{`")?;
            let mut names = Vec::new();
            while !self.eat(Kind::CloseBrace) {
                names.push(self.name("a name or `}`")?);
                self.eat(Kind::Comma);
            }
            only = Some(self.slice(&names));
        }
        let alias = if self.eat(Kind::As) { self.path()? } else { &[] };
        self.semicolon().map(|()| self.alloc(Import { source, only, alias }))
    }

    fn type_parameters(&mut self) -> Parsed<&'a [Name]> {
        if self.kind() == Kind::Operator(BinaryOp::Less) {
            return self.fail(self.expected("`[`").help("type parameters stand in square brackets: `name[T]`"));
        }
        if !self.eat(Kind::OpenBracket) {
            return Ok(&[]);
        }
        self.list(Kind::CloseBracket, |parser| parser.name("a type parameter"))
    }

    fn parameter(&mut self) -> Parsed<Parameter<'a>> {
        if matches!(self.kind(), Kind::Scalar(_) | Kind::Identifier) && self.next_kind() == Kind::Identifier {
            return self.fail(self.expected("a name and `:`").help("the name comes first, as in `count: s32`"));
        }
        let name = self.name("a name")?;
        self.expect(Kind::Colon, "`:` and a type")?;
        Ok(Parameter { name, ty: self.ty()? })
    }

    fn parameters(&mut self) -> Parsed<&'a [Parameter<'a>]> {
        self.expect(Kind::OpenParen, "`(`")?;
        self.list(Kind::CloseParen, Self::parameter)
    }

    fn function(&mut self) -> Parsed<&'a Declaration<'a>> {
        self.bump();
        let name = self.declared_name("the function's name")?;
        let (type_parameters, parameters) = (self.type_parameters()?, self.parameters()?);
        if matches!(self.kind(), Kind::Arrow | Kind::Colon) {
            self.report(self.expected("the result type").help("nothing stands before it: `fn name() s32 { … }`"));
            self.bump();
        }
        let result = match self.kind() {
            Kind::OpenBrace | Kind::Semicolon | Kind::Attribute => None,
            _ => Some(self.boxed_type()?),
        };
        let attributes = self.attributes()?;
        let body = match self.kind() {
            Kind::OpenBrace => {
                let block = self.block()?;
                FunctionBody::Block(self.alloc(block))
            }
            Kind::Scalar(_) if result.is_none() => {
                return self.fail(self.expected("`{` or `;`").help("the result type comes before the attributes"));
            }
            _ => self.expect(Kind::Semicolon, "`{` or `;`").map(|()| FunctionBody::None)?,
        };
        let function = DeclarationKind::Function(Function { parameters, result, body });
        Ok(self.declaration(name, type_parameters, attributes, function))
    }

    fn intrinsic(&mut self) -> Parsed<&'a Declaration<'a>> {
        self.bump();
        self.expect(Kind::OpenParen, "`(`")?;
        let text = self.string("the intrinsic's name in quotes")?;
        self.expect(Kind::CloseParen, "`)`")?;
        let name = self.declared_name("a name for the intrinsic")?;
        // LLVM's intrinsics have their types in their names. Only the compiler's own can be generic.
        let type_parameters = if text.bytes.starts_with(b"thrust.") { self.type_parameters()? } else { &[] };
        let (parameters, result, attributes) = (self.parameters()?, Some(self.boxed_type()?), self.attributes()?);
        self.semicolon()?;
        let function = Function { parameters, result, body: FunctionBody::Intrinsic(text) };
        Ok(self.declaration(name, type_parameters, attributes, DeclarationKind::Function(function)))
    }

    /// From the parameter types to the end of the text.
    pub(super) fn assembly_function(&mut self, name: Name) -> Parsed<&'a Declaration<'a>> {
        self.expect(Kind::OpenParen, "`(`")?;
        let parameters = self.list(Kind::CloseParen, |parser| {
            let ty = parser.ty()?;
            Ok(Parameter { name: parser.nameless(ty.span), ty })
        })?;
        let (result, attributes) = (Some(self.boxed_type()?), self.attributes()?);
        let body = FunctionBody::Assembly(self.assembly_text()?);
        Ok(self.declaration(name, &[], attributes, DeclarationKind::Function(Function { parameters, result, body })))
    }

    pub(super) fn nameless(&self, span: Span) -> Name {
        Name { symbol: self.nameless, span }
    }

    fn assembly_text(&mut self) -> Parsed<Text<'a>> {
        self.expect(Kind::Assembly, "`#asm{ … }`")?;
        let span = self.previous_span();
        Ok(Text { bytes: self.slice(literal::assembly(self.text(span)).as_bytes()), span })
    }

    fn global(&mut self) -> Parsed<&'a Declaration<'a>> {
        let kind = match self.bump().kind {
            Kind::Const => GlobalKind::Constant,
            _ if self.eat(Kind::Mut) => GlobalKind::MutableStatic,
            _ => GlobalKind::Static,
        };
        let modifiers = self.modifiers();
        let name = self.declared_name("a name")?;
        if self.kind() != Kind::Colon || self.next_kind() == Kind::Assign {
            let what = if self.eat(Kind::Colon) { "a type" } else { "`:` and a type" };
            return self.fail(self.expected(what).help("constants and statics need a written type"));
        }
        self.bump();
        let (ty, attributes) = (self.boxed_type()?, self.attributes()?);
        let value = match self.eat(Kind::Assign) {
            true => Some(self.boxed_expr()?),
            false if kind == GlobalKind::Constant => return self.fail(self.expected("`=` and the constant's value")),
            false => None,
        };
        self.semicolon()?;
        Ok(self.declaration(name, &[], attributes, DeclarationKind::Global(Global { kind, modifiers, ty, value })))
    }

    fn structure(&mut self) -> Parsed<&'a Declaration<'a>> {
        self.bump();
        let name = self.declared_name("the struct's name")?;
        let (type_parameters, attributes) = (self.type_parameters()?, self.attributes()?);
        self.expect(Kind::OpenBrace, "`{`")?;
        let fields = self.list(Kind::CloseBrace, Self::parameter)?;
        if self.kind() == Kind::Semicolon {
            self.report(self.expected("a declaration").help("no `;` follows a struct"));
            self.bump();
        }
        Ok(self.declaration(name, type_parameters, attributes, DeclarationKind::Struct(fields)))
    }

    fn enumeration(&mut self) -> Parsed<&'a Declaration<'a>> {
        self.bump();
        let (name, attributes) = (self.declared_name("the enum's name")?, self.attributes()?);
        self.expect(Kind::OpenBrace, "`{`")?;
        let mut members = Vec::new();
        while !self.eat(Kind::CloseBrace) {
            let name = self.name("a member or `}`")?;
            if !self.eat(Kind::Colon) {
                return self.fail(self.expected("`:`").help("each member has a type and a value: `Red: u32 = 0;`"));
            }
            let ty = self.ty()?;
            self.expect(Kind::Assign, "`=` and the member's value")?;
            members.push(Member { name, ty, value: self.expr()? });
            self.semicolon()?;
        }
        Ok(self.declaration(name, &[], attributes, DeclarationKind::Enum(self.slice(&members))))
    }

    fn alias(&mut self) -> Parsed<&'a Declaration<'a>> {
        self.bump();
        let name = self.declared_name("the type's name")?;
        let (type_parameters, attributes) = (self.type_parameters()?, self.attributes()?);
        self.expect(Kind::Assign, "`=`")?;
        let ty = self.boxed_type()?;
        self.semicolon().map(|()| self.declaration(name, type_parameters, attributes, DeclarationKind::Alias(ty)))
    }

    pub(super) fn modifiers(&mut self) -> Modifiers<'a> {
        let mut modifiers = Vec::new();
        while let Kind::Modifier(modifier) = self.kind() {
            modifiers.push((modifier, self.bump().span));
        }
        self.slice(&modifiers)
    }

    pub(super) fn attributes(&mut self) -> Parsed<&'a [Attribute<'a>]> {
        let mut attributes = Vec::new();
        while self.kind() == Kind::Attribute {
            let name = self.name("an attribute")?;
            let arguments = match self.eat(Kind::OpenParen) {
                false => &[],
                true if name.symbol == self.promote => self.list(Kind::CloseParen, Self::promotion)?.as_flattened(),
                true => self.list(Kind::CloseParen, Self::expr)?,
            };
            attributes.push(Attribute { name, arguments, span: self.since(name.span) });
        }
        Ok(self.slice(&attributes))
    }

    fn promotion(&mut self) -> Parsed<[Expr<'a>; 2]> {
        let from = self.ty()?;
        self.expect(Kind::Arrow, "`->`")?;
        Ok([from, self.ty()?])
    }
}
