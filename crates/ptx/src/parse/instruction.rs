use super::{Parsed, Parser};
use crate::lex::Kind;
use crate::*;

/// As in `multimem.cp.reduce.async.bulk`.
const MOST_WORDS_IN_AN_OPCODE: usize = 5;

impl<'a> Parser<'a> {
    pub(super) fn label_or_instruction(&mut self) -> Parsed<StatementKind<'a>> {
        let predicate = self.predicate()?;
        let word = self.name("an opcode")?;
        if predicate.is_none() && self.eat(b':') {
            return self.labelled(word);
        }
        let opcode = match Opcode::from_name(word.text) {
            Some(opcode) => opcode,
            None => self.opcode_of_family(word)?,
        };
        let opcode_span = self.since(word.span.start);
        let modifiers = self.modifiers(opcode)?;
        // Only a call has lists in parentheses; elsewhere they belong to constants.
        let operands = self.operands(b';', if opcode == Opcode::Call { Self::call_operand } else { Self::operand })?;
        Ok(StatementKind::Instruction(Instruction { predicate, opcode, opcode_span, modifiers, operands }))
    }

    fn predicate(&mut self) -> Parsed<Option<Box<Predicate<'a>>>> {
        let start = self.token.span.start;
        if !self.eat(b'@') {
            return Ok(None);
        }
        let negated = self.eat(b'!');
        let register = self.name("a predicate register")?;
        Ok(Some(Box::new(Predicate { negated, register, span: self.since(start) })))
    }

    /// The longest opcode that `family` and the words joined to it spell.
    fn opcode_of_family(&mut self, family: Name<'a>) -> Parsed<Opcode> {
        let mut spellings = vec![family];
        let mut longest = None;
        while self.token.kind == Kind::Dotted
            && self.token.span.start == self.previous_end
            && spellings.len() < MOST_WORDS_IN_AN_OPCODE
        {
            self.advance();
            let span = self.since(family.span.start);
            let text = &self.lexer.text[span.range()];
            spellings.push(Name { text, span });
            longest = Opcode::from_name(text).map(|opcode| (opcode, self.bookmark())).or(longest);
        }
        let (opcode, end) = longest.ok_or_else(|| unknown_opcode(&spellings))?;
        self.rewind(end);
        Ok(opcode)
    }

    fn modifiers(&mut self, opcode: Opcode) -> Parsed<Modifiers<'a>> {
        while self.token.kind == Kind::Dotted {
            let kind = ModifierKind::classify(opcode, self.keyword());
            self.modifiers.push(Modifier { kind, span: self.token.span });
            self.advance();
            let start = self.token.span.start;
            if matches!(kind, ModifierKind::Space(StateSpace::Const))
                && start == self.previous_end
                && let Some(bank) = self.bracketed_integer(b'[', b']')?
            {
                self.modifiers.push(Modifier { kind: ModifierKind::Bank(bank), span: self.since(start) });
            }
        }
        let modifiers = self.modifiers.as_slice().into();
        self.modifiers.clear();
        Ok(modifiers)
    }

    fn operands(&mut self, close: u8, operand: fn(&mut Self) -> Parsed<Operand<'a>>) -> Parsed<Box<[Operand<'a>]>> {
        let first = self.operands.len();
        let mut more = !self.at(close);
        while more {
            if self.at_bare_name() {
                let name = self.take();
                self.operands.push(Operand { kind: meaning(name.text), span: name.span });
            } else {
                let operand = operand(self)?;
                self.operands.push(operand);
            }
            more = self.eat(b',');
        }
        self.close_list(close)?;
        Ok(self.operands.split_off(first).into_boxed_slice())
    }

    /// Most operands are one register, which need not go through the rules for all the rest.
    #[inline]
    fn at_bare_name(&self) -> bool {
        let next = self.lexer.text.as_bytes().get(self.lexer.at);
        self.token.kind == Kind::Word && matches!(next, Some(b',' | b';')) && self.text() != "WARP_SZ"
    }

    fn call_operand(&mut self) -> Parsed<Operand<'a>> {
        let start = self.token.span.start;
        if !self.eat(b'(') {
            return self.operand();
        }
        let kind = OperandKind::Arguments(self.operands(b')', Self::operand)?);
        Ok(Operand { kind, span: self.since(start) })
    }

    fn operand(&mut self) -> Parsed<Operand<'a>> {
        let first = self.single_operand()?;
        if !self.eat(b'|') {
            return Ok(first);
        }
        let start = first.span.start;
        let second = self.single_operand()?;
        Ok(Operand { kind: OperandKind::Pair(Box::new([first, second])), span: self.since(start) })
    }

    fn single_operand(&mut self) -> Parsed<Operand<'a>> {
        let start = self.token.span.start;
        let first = self.token.kind;
        let kind = match first {
            Kind::Word if self.text() != "WARP_SZ" => self.named_operand()?,
            Kind::Mark(b'[') => self.nested(Self::address)?,
            Kind::Mark(b'{') => {
                self.advance();
                OperandKind::Vector(self.nested(|parser| parser.operands(b'}', Self::operand))?)
            }
            Kind::Mark(sign @ (b'!' | b'-')) if self.before_name() => {
                self.advance();
                let inner = Box::new(self.nested(Self::single_operand)?);
                if sign == b'!' { OperandKind::Not(inner) } else { OperandKind::Negated(inner) }
            }
            Kind::Word | Kind::Number | Kind::Mark(b'(' | b'!' | b'-' | b'+' | b'~') => {
                OperandKind::Constant(self.expression()?)
            }
            Kind::Dotted if self.at_fraction() => OperandKind::Constant(self.expression()?),
            _ => return Err(self.expected("an operand")),
        };
        Ok(Operand { kind, span: self.since(start) })
    }

    fn before_name(&mut self) -> bool {
        let next = self.peek().text;
        next != "WARP_SZ" && next.starts_with(|first: char| first.is_ascii_alphabetic() || "%_$".contains(first))
    }

    fn named_operand(&mut self) -> Parsed<OperandKind<'a>> {
        let name = self.take();
        let kind = meaning(name.text);
        Ok(match self.token.kind {
            // A directive on the next line follows a forgotten semicolon.
            Kind::Dotted if self.token.spacing == Spacing::SameLine || is_selector(self.keyword()) => {
                let of = Box::new(Operand { kind, span: name.span });
                OperandKind::Component { of, selector: &self.take().text[1..] }
            }
            Kind::Mark(b'+') => {
                self.advance();
                OperandKind::Offset { base: name, offset: Box::new(self.expression()?) }
            }
            Kind::Mark(b'[') => {
                self.advance();
                let index = Box::new(self.nested(Self::single_operand)?);
                self.expect(b']')?;
                OperandKind::Element { array: name, index }
            }
            _ => kind,
        })
    }

    fn address(&mut self) -> Parsed<OperandKind<'a>> {
        self.advance();
        let first = self.single_operand()?;
        if self.eat(b',') {
            let rest = self.operands(b']', Self::operand)?;
            return Ok(OperandKind::Coordinates(std::iter::once(first).chain(rest).collect()));
        }
        if self.at(b'-') {
            return Err(Box::new(self.expected("`]`").help("a negative offset is written `[base+-4]`")));
        }
        self.expect(b']')?;
        let (base, offset) = match first.kind {
            OperandKind::Name(text) | OperandKind::Special { name: text, .. } => {
                (Some(Name { text, span: first.span }), None)
            }
            OperandKind::Offset { base, offset } => (Some(base), Some(offset)),
            OperandKind::Constant(offset) => (None, Some(Box::new(offset))),
            _ => return Ok(OperandKind::Coordinates(Box::new([first]))),
        };
        Ok(OperandKind::Address { base, offset, unified: self.token.kind == Kind::Dotted && self.eat_word(".unified") })
    }
}

#[inline]
fn meaning(name: &str) -> OperandKind<'_> {
    match SpecialRegister::classify(name) {
        Some(register) => OperandKind::Special { name, register },
        None if name == "_" => OperandKind::Sink(()),
        None => OperandKind::Name(name),
    }
}

fn is_selector(word: &str) -> bool {
    matches!(word.as_bytes(), [_] | [b'b' | b'h', b'0'..=b'7', ..])
}

/// `spellings` are the first word, the first two words, and so on.
#[cold]
fn unknown_opcode(spellings: &[Name<'_>]) -> Box<Diagnostic> {
    let names = || Opcode::ALL.iter().map(|opcode| opcode.name());
    let about = |name: &Name<'_>| {
        Diagnostic::error(name.span, format!("unknown opcode `{}`", name.text)).suggest("", name.text, names())
    };
    let is_family = names().any(|name| name.split('.').next() == Some(spellings[0].text));
    let spellings = &spellings[usize::from(is_family && spellings.len() > 1)..];
    Box::new(spellings.iter().map(about).find(|error| error.help.is_some()).unwrap_or_else(|| about(&spellings[0])))
}
