//! Tokens as a tree. Parsing stops at the first error.

use thrust_diagnostics::{Diagnostic, SourceFile};

use super::ast::{Expression, Function, Item, Kind, Literal, Module, Position, Statement, Struct, Variable};
use super::lexer::{Lexer, Token};
use crate::dialect::Location;
use crate::{Chapter, Error, limits};

/// Why there is no tree. The three end with different exit statuses.
#[derive(Debug)]
pub enum Failure {
    Syntax(Error),
    /// The original finds this only when it generates operations.
    MissingInitializer(Error),
    /// Before chapter 7 an empty file is reported, and then taken as an empty module.
    Empty(Error),
}

impl Failure {
    pub fn into_error(self) -> Error {
        let (Failure::Syntax(error) | Failure::MissingInitializer(error) | Failure::Empty(error)) = self;
        error
    }
}

enum Stop {
    Failed(Failure),
    /// A `;` or `}` stands where an expression should. The message depends on what encloses it.
    NoExpression,
}

type Parsed<T> = Result<T, Stop>;

/// An expression and the height of its tree.
type Measured<'a> = (Expression<'a>, usize);

pub fn parse(file: &SourceFile, chapter: Chapter) -> Result<Module<'_>, Failure> {
    let mut lexer = Lexer::new(file, chapter);
    let (token, at) = lexer.next_token();
    let mut parser = Parser { file, chapter, lexer, token, at, previous: at, nesting: 0 };
    if token == Token::End && !chapter.has_structs() {
        return Err(Failure::Empty(parser.mismatch("def", "in prototype", "expected a function")));
    }
    parser.module().map_err(|stop| match stop {
        Stop::Failed(failure) => failure,
        Stop::NoExpression => Failure::Syntax(parser.mismatch("nothing", "at end of module", "expected an expression")),
    })
}

struct Parser<'a> {
    file: &'a SourceFile,
    chapter: Chapter,
    lexer: Lexer<'a>,
    token: Token<'a>,
    at: Position,
    previous: Position,
    nesting: usize,
}

fn failed(error: Error) -> Stop {
    Stop::Failed(Failure::Syntax(error))
}

impl<'a> Parser<'a> {
    fn advance(&mut self) {
        self.previous = self.at;
        (self.token, self.at) = self.lexer.next_token();
    }

    fn sees(&self, character: char) -> bool {
        self.token == Token::Character(character)
    }

    fn eat(&mut self, character: char) -> bool {
        let found = self.sees(character);
        if found {
            self.advance();
        }
        found
    }

    /// `start`, with its span stretched over what has been read since.
    fn since(&self, start: Position) -> Position {
        Position { span: start.span.to(self.previous.span), ..start }
    }

    fn error(&self, message: String, label: &str) -> Error {
        let prefix = format!("Parse error ({}, {}): ", self.at.line, self.at.column);
        Error::new(prefix, Diagnostic::error(message).at(self.at.span, label))
    }

    fn mismatch(&self, what: &str, context: &str, label: &str) -> Error {
        let mut message = format!("expected '{what}' {context} but has Token {}", self.token.code(self.chapter));
        if let Token::Character(character @ ' '..='~') = self.token {
            message += &format!(" '{character}'");
        }
        self.error(message, label)
    }

    fn expected(&self, what: &str, context: &str) -> Stop {
        failed(self.mismatch(what, context, if self.token == Token::End { "the file ends here" } else { "" }))
    }

    fn expect(&mut self, character: char, context: &str) -> Parsed<()> {
        if self.eat(character) { Ok(()) } else { Err(self.expected(&character.to_string(), context)) }
    }

    fn name(&mut self, what: &str, context: &str) -> Parsed<&'a str> {
        let Token::Identifier(name) = self.token else { return Err(self.expected(what, context)) };
        self.advance();
        Ok(name)
    }

    fn beyond_limit(&self, what: &str, limit: usize) -> Stop {
        failed(self.error(format!("{what} exceeds the limit of {limit}"), ""))
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == limits::NESTING {
            return Err(self.beyond_limit("the nesting of brackets", limits::NESTING));
        }
        self.nesting += 1;
        let result = inner(self);
        self.nesting -= 1;
        result
    }

    fn module(&mut self) -> Parsed<Module<'a>> {
        let mut items = Vec::new();
        loop {
            items.push(match self.token {
                Token::End => return Ok(Module { items }),
                Token::Def => Item::Function(self.function()?),
                Token::Struct => Item::Struct(self.structure()?),
                _ if self.chapter.has_structs() => {
                    return Err(self.expected("'def' or 'struct'", "when parsing top level module records"));
                }
                _ => return Err(self.expected("def", "in prototype")),
            });
        }
    }

    fn structure(&mut self) -> Parsed<Struct<'a>> {
        let start = self.at;
        self.advance();
        let name = self.name("name", "in struct definition")?;
        let at = self.since(start);
        self.expect('{', "in struct definition")?;
        let mut fields = Vec::new();
        loop {
            fields.push(if self.token == Token::Var {
                self.tensor_variable()?
            } else {
                let start = self.at;
                let struct_name = self.name("type name", "in variable declaration")?;
                self.struct_variable(struct_name, start)?
            });
            self.expect(';', "after variable in struct definition")?;
            if self.eat('}') {
                return Ok(Struct { name, fields, at });
            }
        }
    }

    fn function(&mut self) -> Parsed<Function<'a>> {
        let start = self.at;
        self.advance();
        let name = self.name("function name", "in prototype")?;
        let at = self.since(start);
        self.expect('(', "in prototype")?;
        let mut parameters = Vec::new();
        if !self.sees(')') {
            parameters.push(self.parameter("in function parameter list")?);
            while self.eat(',') {
                parameters.push(self.parameter("after ',' in function parameter list")?);
            }
        }
        self.expect(')', "to end function prototype")?;
        Ok(Function { name, parameters, body: self.block()?, at })
    }

    fn parameter(&mut self, context: &str) -> Parsed<Variable<'a>> {
        let at = self.at;
        let name = self.name("identifier", context)?;
        if self.chapter.has_structs() && matches!(self.token, Token::Identifier(_)) {
            return self.struct_variable(name, at);
        }
        Ok(Variable { name, struct_name: None, shape: Vec::new(), at })
    }

    fn block(&mut self) -> Parsed<Vec<Statement<'a>>> {
        self.expect('{', "to begin block")?;
        let mut statements = Vec::new();
        loop {
            while self.eat(';') {}
            if self.sees('}') || self.token == Token::End {
                self.expect('}', "to close block")?;
                return Ok(statements);
            }
            statements.push(self.statement()?);
            if !self.eat(';') {
                let error = self.mismatch(";", "after expression", "");
                return Err(failed(error.also(self.previous.span.after(), "the statement ends here")));
            }
        }
    }

    fn statement(&mut self) -> Parsed<Statement<'a>> {
        let start = self.at;
        match self.token {
            Token::Var => {
                let variable = self.tensor_variable()?;
                self.expect('=', "in variable declaration")?;
                self.initialized(variable)
            }
            Token::Return => {
                self.advance();
                let value = if self.sees(';') { None } else { Some(self.expression(0)?.0) };
                Ok(Statement::Return(value, self.since(start)))
            }
            Token::Identifier(name) if self.chapter.has_structs() => {
                self.advance();
                if self.sees('(') {
                    return Ok(Statement::Evaluate(self.call(name, start)?.0));
                }
                let variable = self.struct_variable(name, start)?;
                if !self.eat('=') {
                    return Err(self.expected("initializer", "in variable declaration"));
                }
                self.initialized(variable)
            }
            _ => Ok(Statement::Evaluate(self.expression(0)?.0)),
        }
    }

    fn initialized(&mut self, variable: Variable<'a>) -> Parsed<Statement<'a>> {
        match self.expression(0) {
            Ok((value, _)) => Ok(Statement::Declare(variable, value)),
            Err(Stop::NoExpression) if self.sees(';') => {
                let location = Location::in_file(&self.file.path().to_string_lossy().into(), variable.at);
                let error = Error::at(&location, "missing initializer in variable declaration");
                Err(Stop::Failed(Failure::MissingInitializer(error.also(self.at.span, "expected an expression"))))
            }
            Err(Stop::NoExpression) => Err(self.expected(";", "after expression")),
            Err(stop) => Err(stop),
        }
    }

    fn tensor_variable(&mut self) -> Parsed<Variable<'a>> {
        let start = self.at;
        self.advance();
        let name = self.name("identified", "after 'var' declaration")?;
        let mut shape = Vec::new();
        if self.eat('<') {
            while let Token::Number(extent) = self.token {
                shape.push(extent as u64);
                self.advance();
                self.eat(',');
            }
            self.expect('>', "to end type")?;
        }
        Ok(Variable { name, struct_name: None, shape, at: self.since(start) })
    }

    fn struct_variable(&mut self, struct_name: &'a str, start: Position) -> Parsed<Variable<'a>> {
        let name = self.name("name", "in variable declaration")?;
        Ok(Variable { name, struct_name: Some(struct_name), shape: Vec::new(), at: self.since(start) })
    }

    /// An expression whose operators all bind tighter than `floor`.
    fn expression(&mut self, floor: u8) -> Parsed<Measured<'a>> {
        let start = self.at;
        let (mut left, mut height) = self.primary()?;
        loop {
            let (operator, precedence) = match self.token {
                Token::Character(operator @ ('+' | '-')) => (operator, 1),
                Token::Character('*') => ('*', 2),
                Token::Character('.') => ('.', 3),
                _ => return Ok((left, height)),
            };
            if precedence <= floor {
                return Ok((left, height));
            }
            self.advance();
            let right_start = self.at;
            let (right, right_height) = self.expression(precedence).map_err(|stop| match stop {
                Stop::NoExpression => self.expected("expression", "to complete binary operator"),
                failed => failed,
            })?;
            height = height.max(right_height) + 1;
            if height > limits::EXPRESSION_DEPTH {
                return Err(self.beyond_limit("the depth of the expression", limits::EXPRESSION_DEPTH));
            }
            let at = Position { span: self.since(start).span, ..right_start };
            left = Expression { kind: Kind::Binary(operator, Box::new([left, right])), at };
        }
    }

    fn primary(&mut self) -> Parsed<Measured<'a>> {
        let at = self.at;
        match self.token {
            Token::Identifier(name) => {
                self.advance();
                if self.sees('(') {
                    self.call(name, at)
                } else {
                    Ok((Expression { kind: Kind::Variable(name), at }, 0))
                }
            }
            Token::Character('(') => self.nested(|parser| {
                parser.advance();
                let inner = parser.expression(0)?;
                parser.expect(')', "to close expression with parentheses")?;
                Ok(inner)
            }),
            Token::Character(';' | '}') => Err(Stop::NoExpression),
            token => match self.literal() {
                Some(literal) => Ok((Expression { kind: Kind::Literal(literal?), at: self.since(at) }, 0)),
                None => {
                    let message = format!("unknown token '{}' when expecting an expression", token.code(self.chapter));
                    Err(failed(Error::new("", Diagnostic::error(message).at(at.span, "expected an expression"))))
                }
            },
        }
    }

    fn call(&mut self, name: &'a str, start: Position) -> Parsed<Measured<'a>> {
        let (mut arguments, mut height) = (Vec::new(), 0);
        self.nested(|parser| {
            parser.advance();
            while !parser.eat(')') {
                if !arguments.is_empty() && !parser.eat(',') {
                    return Err(parser.expected(", or )", "in argument list"));
                }
                let (argument, argument_height) = parser.expression(0)?;
                arguments.push(argument);
                height = height.max(argument_height + 1);
            }
            Ok(())
        })?;
        let at = self.since(start);
        let kind = match (name, arguments.len()) {
            ("print", 1) => Kind::Print(Box::new(arguments.remove(0))),
            ("print", count) => {
                let error = self.mismatch("<single arg>", "as argument to print()", "");
                return Err(failed(error.also(at.span, format!("this has {count} arguments"))));
            }
            _ => Kind::Call(name, arguments),
        };
        Ok((Expression { kind, at }, height))
    }

    /// `None` if no literal starts here.
    fn literal(&mut self) -> Option<Parsed<Literal>> {
        match self.token {
            Token::Character('{') if self.chapter.has_structs() => Some(self.nested(Self::record)),
            Token::Character('[') | Token::Number(_) => {
                let mut elements = Vec::new();
                Some(self.tensor(&mut elements).map(|shape| Literal::Tensor { shape, elements }))
            }
            _ => None,
        }
    }

    fn record(&mut self) -> Parsed<Literal> {
        self.advance();
        let mut items = Vec::new();
        loop {
            let start = self.at;
            let Some(item) = self.literal() else {
                return Err(self.expected("{, [, or number", "in struct literal expression"));
            };
            items.push((item?, self.since(start)));
            if self.eat('}') {
                return Ok(Literal::Record(items));
            }
            if !self.eat(',') {
                return Err(self.expected("} or ,", "in struct literal expression"));
            }
        }
    }

    /// Appends the elements of a number or a tensor, and gives its shape.
    fn tensor(&mut self, elements: &mut Vec<f64>) -> Parsed<Vec<u64>> {
        match self.token {
            Token::Number(value) => {
                elements.push(value);
                self.advance();
                Ok(Vec::new())
            }
            Token::Character('[') => self.nested(|parser| parser.tensor_items(elements)),
            _ => Err(self.expected("<num> or [", "in literal expression")),
        }
    }

    fn tensor_items(&mut self, elements: &mut Vec<f64>) -> Parsed<Vec<u64>> {
        self.advance();
        let mut shape = self.tensor(elements)?;
        let (mut count, mut odd_item) = (1, None);
        while !self.eat(']') {
            if !self.eat(',') {
                return Err(self.expected("] or ,", "in literal expression"));
            }
            let start = self.at;
            if self.tensor(elements)? != shape {
                odd_item = odd_item.or(Some(self.since(start).span));
            }
            count += 1;
        }
        if let Some(span) = odd_item {
            let error = self.mismatch("uniform well-nested dimensions", "inside literal expression", "");
            return Err(failed(error.also(span, "this item's shape differs from the first item's")));
        }
        shape.insert(0, count);
        Ok(shape)
    }
}
