use super::{Parsed, Parser};
use crate::lex::Kind;
use crate::*;

impl<'a> Parser<'a> {
    pub(super) fn file(&mut self) -> Parsed<StatementKind<'a>> {
        self.advance();
        let (index, path) = (self.integer()?, self.string()?.text);
        let (timestamp, size) = (self.integer_after(b',')?, self.integer_after(b',')?);
        Ok(StatementKind::File(Box::new(File { index, path, timestamp, size })))
    }

    pub(super) fn position(&mut self) -> Parsed<Position> {
        Ok(Position { file: self.integer()?, line: self.integer()?, column: self.integer()? })
    }

    pub(super) fn loc(&mut self) -> Parsed<Loc<'a>> {
        self.advance();
        let position = self.position()?;
        if !self.eat(b',') {
            return Ok(Loc { position, inlining: None });
        }
        let start = self.token.span.start;
        self.expect_word("function_name")?;
        let function_name = self.label_or_section()?;
        let offset = self.integer_after(b'+')?;
        self.expect(b',')?;
        self.expect_word("inlined_at")?;
        let inlined_at = self.position()?;
        let inlining = Inlining { function_name, offset, inlined_at, span: self.since(start) };
        Ok(Loc { position, inlining: Some(Box::new(inlining)) })
    }

    fn label_or_section(&mut self) -> Parsed<Name<'a>> {
        if self.token.kind == Kind::Dotted { Ok(self.take()) } else { self.name("a label") }
    }

    pub(super) fn section(&mut self) -> Parsed<StatementKind<'a>> {
        let start = self.take().span.start;
        if self.token.kind != Kind::Dotted {
            return Err(self.expected("a section name such as `.debug_info`"));
        }
        let name = self.take();
        self.expect(b'{')?;
        let mut lines = Vec::new();
        while !self.eat(b'}') {
            let start = self.token.span.start;
            lines.push(SectionLine { kind: self.section_line()?, span: self.since(start) });
        }
        lines.shrink_to_fit();
        Ok(StatementKind::Section(Box::new(Section { name, lines, span: self.since(start) })))
    }

    fn section_line(&mut self) -> Parsed<SectionLineKind<'a>> {
        let is_width = |ty: &Type| matches!(ty, Type::B8 | Type::B16 | Type::B32 | Type::B64);
        if let Some(width) = self.take_keyword(|word| Type::from_name(word).filter(is_width)) {
            return Ok(SectionLineKind::Data { width, values: self.list(Self::datum)?.into() });
        }
        let label = self.name("a label, `.b8`, `.b16`, `.b32`, `.b64` or `}`")?;
        self.expect(b':')?;
        Ok(SectionLineKind::Label(label))
    }

    fn datum(&mut self) -> Parsed<Datum<'a>> {
        let start = self.token.span.start;
        let kind = if matches!(self.token.kind, Kind::Word | Kind::Dotted) {
            let label = Box::new(self.take());
            if self.eat(b'-') {
                DatumKind::Difference { end: label, start: Box::new(self.label_or_section()?) }
            } else {
                DatumKind::Address { label, offset: self.integer_after(b'+')? }
            }
        } else {
            DatumKind::Integer { negative: self.eat(b'-'), magnitude: self.integer()? }
        };
        Ok(Datum { kind, span: self.since(start) })
    }

    pub(super) fn intermediate_source(&mut self) -> Parsed<StatementKind<'a>> {
        self.advance();
        self.expect(b'{')?;
        let mut blocks = Vec::new();
        while !self.eat(b'}') {
            blocks.push(self.code_block()?);
        }
        Ok(StatementKind::IntermediateSource(blocks))
    }

    fn code_block(&mut self) -> Parsed<CodeBlock<'a>> {
        const END: &str = ".source_end";
        let start = self.token.span.start;
        self.expect_word(".code_block")?;
        self.expect(b'{')?;
        self.expect_word(".ir_name")?;
        self.expect(b':')?;
        let ir_name = self.string()?.text;
        self.expect_word(".sourceFileName")?;
        self.expect(b':')?;
        let file = self.integer()?;
        if self.keyword() != "source_begin" {
            return Err(self.expected("`.source_begin`"));
        }
        let begin = self.token.span.end as usize;
        let Some((source, _)) = self.lexer.text[begin..].split_once(END) else {
            return Err(self.error(format!("this source has no `{END}`")));
        };
        self.jump(begin + source.len() + END.len());
        self.expect(b'}')?;
        Ok(CodeBlock { ir_name, file, source, span: self.since(start) })
    }
}
