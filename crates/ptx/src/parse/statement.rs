//! Modules, blocks, the small directives, and recovery from an error.

use super::{Bookmark, Parsed, Parser};
use crate::lex::Kind;
use crate::*;

const MODULE_DIRECTIVES: &str = "version target address_size file section alias pragma entry func visible extern weak \
    common global shared const local tex metadata_section nv_intermediate_source_section";
const BODY_DIRECTIVES: &str = "reg local param shared global const loc loc_intermediate pragma";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Module,
    Body,
}

impl<'a> Parser<'a> {
    pub(super) fn module(&mut self) -> Vec<Statement<'a>> {
        let mut statements = Vec::new();
        while self.token.kind != Kind::End && !self.stopped {
            statements.push(self.statement(Level::Module));
        }
        statements
    }

    pub(super) fn block(&mut self) -> Parsed<Block<'a>> {
        let open = self.token.span;
        self.nested(|parser| {
            parser.advance();
            let mut statements = Vec::new();
            while !parser.stopped && !parser.eat(b'}') {
                if parser.token.kind == Kind::End || parser.at_kernel() {
                    parser.report(&Diagnostic::error(open, "this `{` is never closed"));
                    break;
                }
                statements.push(parser.statement(Level::Body));
            }
            statements.shrink_to_fit();
            Ok(Block { statements, span: parser.since(open.start) })
        })
    }

    fn at_kernel(&mut self) -> bool {
        self.keyword() == "entry" || self.keyword() == "visible" && self.peek().text == ".entry"
    }

    fn statement(&mut self, level: Level) -> Statement<'a> {
        let start = self.bookmark();
        let parsed = match (self.token.kind, level) {
            (Kind::Word | Kind::Mark(b'@'), Level::Body) => self.label_or_instruction(),
            (Kind::Mark(b'{'), Level::Body) => self.block().map(StatementKind::Block),
            (Kind::Dotted, _) => self.directive(level),
            (Kind::Dwarf, _) => Ok(StatementKind::Dwarf(self.take().text["@@DWARF".len()..].trim())),
            (_, Level::Body) => Err(self.expected("an instruction, a label or a directive")),
            (_, Level::Module) => Err(self.expected("a directive")),
        };
        let kind = parsed.unwrap_or_else(|error| self.recover(start, &error, level));
        let blank_line_before = start.token.spacing == Spacing::BlankLine;
        Statement { kind, blank_line_before, span: self.since(start.token.span.start) }
    }

    /// Skips the statement that begins at `start`: to its `;`, or to the end of the line of the error.
    #[cold]
    fn recover(&mut self, start: Bookmark, error: &Diagnostic, level: Level) -> StatementKind<'a> {
        self.report(error);
        let failed_at = self.token.span.start;
        self.rewind(start);
        self.modifiers.clear();
        self.operands.clear();
        let (mut braces, mut in_header) = (0u32, false);
        loop {
            let passed = self.token.kind;
            in_header |= level == Level::Module && matches!(self.keyword(), "entry" | "func" | "section");
            self.advance();
            match passed {
                Kind::Mark(b'{') => braces += 1,
                Kind::Mark(b'}') => (braces, in_header) = (braces.saturating_sub(1), false),
                _ => {}
            }
            // In a module, a whole body goes with the header that could not be read.
            let inside = braces > 0 && level == Level::Module;
            let continued = in_header || braces > 0 || matches!(passed, Kind::Mark(b',' | b'{'));
            let past_error = self.token.span.start >= failed_at;
            let next_line = self.token.spacing != Spacing::SameLine && !continued && !self.at(b'{');
            let closes_block = self.at(b'}') && braces == 0;
            let ended = !inside && (passed == Kind::Mark(b';') || closes_block || next_line);
            if self.token.kind == Kind::End || self.stopped || past_error && ended {
                break;
            }
        }
        StatementKind::Invalid(self.verbatim(start.token.span.start, self.previous_end))
    }

    fn directive(&mut self, level: Level) -> Parsed<StatementKind<'a>> {
        match (self.keyword(), level) {
            ("loc", Level::Body) => self.loc().map(StatementKind::Loc),
            ("loc_intermediate", Level::Body) => {
                self.advance();
                self.position().map(StatementKind::LocIntermediate)
            }
            ("pragma", _) => self.pragmas().map(StatementKind::Pragma),
            ("target", _) => self.target(),
            ("alias", _) => self.alias(),
            ("version", Level::Module) => self.version(),
            ("address_size", Level::Module) => {
                self.advance();
                self.integer().map(StatementKind::AddressSize)
            }
            ("file", Level::Module) => self.file(),
            ("section", Level::Module) => self.section(),
            ("metadata_section", Level::Module) => self.metadata(),
            ("nv_intermediate_source_section", Level::Module) => self.intermediate_source(),
            _ => self.declaration_or_function(level),
        }
    }

    fn declaration_or_function(&mut self, level: Level) -> Parsed<StatementKind<'a>> {
        let start = self.token.span.start;
        let linkage = self.take_keyword(Linkage::from_name);
        if let Some(kind) = self.take_keyword(FunctionKind::from_name) {
            Ok(StatementKind::Function(Box::new(self.function(start, linkage, kind, level)?)))
        } else if self.at_declaration() {
            Ok(StatementKind::Declaration(Box::new(self.declaration(start, linkage)?)))
        } else if self.token.kind == Kind::Dotted {
            Err(self.misplaced_directive(level))
        } else {
            Err(self.expected("a function or a variable"))
        }
    }

    #[cold]
    fn misplaced_directive(&self, level: Level) -> Box<Diagnostic> {
        let word = self.keyword();
        let (here, elsewhere, place) = match level {
            Level::Module => (MODULE_DIRECTIVES, BODY_DIRECTIVES, "inside a function"),
            Level::Body => (BODY_DIRECTIVES, MODULE_DIRECTIVES, "outside functions"),
        };
        let place = if super::function::header_directives().any(|name| name == word) {
            "between a function's parameters and its body"
        } else if matches!(word, "branchtargets" | "calltargets" | "callprototype") {
            "after a label"
        } else if elsewhere.split(' ').any(|name| name == word) {
            place
        } else {
            let error = self.error(format!("unknown directive {}", self.quoted()));
            return Box::new(error.suggest(".", word, here.split(' ')));
        };
        self.error(format!("`.{word}` belongs {place}"))
    }

    fn version(&mut self) -> Parsed<StatementKind<'a>> {
        self.advance();
        let parts = self.text().split_once('.');
        let version =
            parts.and_then(|(major, minor)| Some(Version { major: major.parse().ok()?, minor: minor.parse().ok()? }));
        let version = version.ok_or_else(|| self.expected("a version such as `8.0`"))?;
        self.advance();
        Ok(StatementKind::Version(version))
    }

    fn target(&mut self) -> Parsed<StatementKind<'a>> {
        self.advance();
        let options = self.list(|parser| {
            let Name { text, span } = parser.name("a target such as `sm_75`")?;
            Ok(TargetOption { text, kind: TargetKind::classify(text), span })
        });
        options.map(StatementKind::Target)
    }

    fn alias(&mut self) -> Parsed<StatementKind<'a>> {
        self.advance();
        let alias = self.name("a function")?;
        self.expect(b',')?;
        let target = self.name("a function")?;
        self.expect(b';')?;
        Ok(StatementKind::Alias { alias, target })
    }

    pub(super) fn pragmas(&mut self) -> Parsed<Vec<Pragma<'a>>> {
        self.advance();
        let pragmas = self.list(|parser| {
            parser.string().map(|Name { text, span }| Pragma { text, kind: PragmaKind::classify(text), span })
        })?;
        self.close_list(b';')?;
        Ok(pragmas)
    }

    fn metadata(&mut self) -> Parsed<StatementKind<'a>> {
        self.advance();
        self.expect(b'{')?;
        let (start, mut braces) = (self.previous_end, 0u32);
        while braces > 0 || !self.at(b'}') {
            match self.token.kind {
                Kind::Mark(b'{') => braces += 1,
                Kind::Mark(b'}') => braces -= 1,
                Kind::End | Kind::UnclosedString | Kind::UnclosedComment => return Err(self.expected("`}`")),
                _ => {}
            }
            self.advance();
        }
        let text = self.verbatim(start, self.token.span.start);
        self.advance();
        Ok(StatementKind::Metadata(text))
    }

    /// What follows `label:`, where that is a list of targets or a prototype.
    pub(super) fn labelled(&mut self, label: Name<'a>) -> Parsed<StatementKind<'a>> {
        let kind = if self.eat_word(".branchtargets") {
            let targets = self.list(|parser| {
                let name = parser.name("a label")?;
                let count = parser.bracketed_integer(b'<', b'>')?;
                Ok(BranchTarget { name, count, span: parser.since(name.span.start) })
            })?;
            StatementKind::BranchTargets { label, targets: targets.into() }
        } else if self.eat_word(".calltargets") {
            StatementKind::CallTargets { label, targets: self.list(|parser| parser.name("a function"))?.into() }
        } else if self.eat_word(".callprototype") {
            StatementKind::CallPrototype(Box::new(self.call_prototype(label)?))
        } else {
            return Ok(StatementKind::Label(label));
        };
        self.expect(b';')?;
        Ok(kind)
    }
}
