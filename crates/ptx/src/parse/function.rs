use super::statement::Level;
use super::{Parsed, Parser};
use crate::lex::Kind;
use crate::*;

pub(super) fn header_directives() -> impl Iterator<Item = &'static str> {
    let flags = FlagDirective::ALL.iter().map(|directive| directive.name());
    let counts = CountDirective::ALL.iter().map(|directive| directive.name());
    let shapes = ShapeDirective::ALL.iter().map(|directive| directive.name());
    flags.chain(counts).chain(shapes).chain(["language"])
}

impl<'a> Parser<'a> {
    /// What follows `.entry` or `.func`.
    pub(super) fn function(
        &mut self,
        start: u32,
        linkage: Option<Linkage>,
        kind: FunctionKind,
        level: Level,
    ) -> Parsed<Function<'a>> {
        let mut attributes = Vec::new();
        while self.keyword() == "attribute" {
            attributes.extend(self.attributes()?);
        }
        let results = if kind == FunctionKind::Func { self.parameters()? } else { Vec::new() };
        let name = self.name("the function's name")?;
        let open = self.at(b'(').then_some(self.token.span.start);
        let parameters = self.parameters()?;
        let parameter_list_span = open.map(|start| self.since(start));
        let mut directives = self.header_directives()?;
        if level == Level::Module {
            directives.extend(self.statements_before_body());
        }
        let body = if self.at(b'{') && level == Level::Module {
            Some(self.block()?)
        } else {
            self.end_prototype(kind, level)?;
            None
        };
        let span = self.since(start);
        Ok(Function {
            linkage,
            kind,
            attributes,
            results,
            name,
            parameters,
            parameter_list_span,
            directives,
            body,
            span,
        })
    }

    /// The prototype of a `.func` needs no semicolon.
    fn end_prototype(&mut self, kind: FunctionKind, level: Level) -> Parsed<()> {
        if self.eat(b';') {
            return Ok(());
        }
        if self.at(b'{') {
            let error = self.error("a function cannot be defined inside another".into());
            return Err(Box::new(error.help("a `}` may be missing above")));
        }
        let misspelt = self.expected("`{` or `;`").suggest(".", self.keyword(), header_directives());
        if misspelt.help.is_some() {
            return Err(Box::new(Diagnostic {
                help: misspelt.help,
                ..*self.error(format!("unknown directive {}", self.quoted()))
            }));
        }
        let next_statement = level == Level::Body || matches!(self.token.kind, Kind::Dotted | Kind::Dwarf | Kind::End);
        if kind == FunctionKind::Func && next_statement { Ok(()) } else { Err(Box::new(misspelt)) }
    }

    /// Pragmas and declarations belong to the header only if a body follows. Otherwise the header was a prototype
    /// without a semicolon, and they are the module's.
    fn statements_before_body(&mut self) -> Vec<Directive<'a>> {
        let header_end = self.bookmark();
        match self.directives_and_statements() {
            Ok(directives) if self.at(b'{') => directives,
            _ => {
                self.rewind(header_end);
                Vec::new()
            }
        }
    }

    fn directives_and_statements(&mut self) -> Parsed<Vec<Directive<'a>>> {
        let mut directives = Vec::new();
        loop {
            let start = self.token.span.start;
            let kind = if self.keyword() == "pragma" {
                DirectiveKind::Pragma(self.pragmas()?)
            } else if self.at_declaration() {
                DirectiveKind::Declaration(Box::new(self.declaration(start, None)?))
            } else {
                return Ok(directives);
            };
            directives.push(Directive { kind, span: self.since(start) });
            directives.extend(self.header_directives()?);
        }
    }

    fn header_directives(&mut self) -> Parsed<Vec<Directive<'a>>> {
        let mut directives = Vec::new();
        loop {
            let start = self.token.span.start;
            let kind = if let Some(flag) = self.take_keyword(FlagDirective::from_name) {
                DirectiveKind::Flag(flag)
            } else if let Some(directive) = self.take_keyword(CountDirective::from_name) {
                DirectiveKind::Count(directive, self.integer()?)
            } else if let Some(directive) = self.take_keyword(ShapeDirective::from_name) {
                let extents = self.list(Self::integer)?;
                if extents.len() > 3 {
                    let message = format!("`.{directive}` takes one to three extents");
                    return Err(Box::new(Diagnostic::error(self.since(start), message)));
                }
                DirectiveKind::Shape(directive, extents)
            } else if self.eat_word(".language") {
                DirectiveKind::Language(self.list(Self::language)?)
            } else {
                return Ok(directives);
            };
            directives.push(Directive { kind, span: self.since(start) });
        }
    }

    fn language(&mut self) -> Parsed<Language<'a>> {
        match self.token.kind {
            Kind::Number => self.integer().map(Language::Code),
            _ => self.string().map(|name| Language::Name(name.text)),
        }
    }

    /// A list in parentheses, if there is one.
    fn parameters(&mut self) -> Parsed<Vec<Declaration<'a>>> {
        if self.eat(b'(') { self.list_until(b')', Self::parameter) } else { Ok(Vec::new()) }
    }

    pub(super) fn call_prototype(&mut self, label: Name<'a>) -> Parsed<CallPrototype<'a>> {
        let results = self.parameters()?;
        self.expect_word("_")?;
        Ok(CallPrototype { label, results, parameters: self.parameters()?, directives: self.header_directives()? })
    }
}
