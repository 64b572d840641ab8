//! The syntax tree.

use thrust_diagnostics::Span;

/// Where a node is: the line and column that dumps show, and the text that excerpts underline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: u32,
    pub column: u32,
    pub span: Span,
}

#[derive(Debug, Default)]
pub struct Module<'a> {
    pub items: Vec<Item<'a>>,
}

#[derive(Debug)]
pub enum Item<'a> {
    Function(Function<'a>),
    Struct(Struct<'a>),
}

#[derive(Debug)]
pub struct Function<'a> {
    pub name: &'a str,
    pub parameters: Vec<Variable<'a>>,
    pub body: Vec<Statement<'a>>,
    pub at: Position,
}

#[derive(Debug)]
pub struct Struct<'a> {
    pub name: &'a str,
    pub fields: Vec<Variable<'a>>,
    pub at: Position,
}

/// A local, a parameter or a field.
#[derive(Debug)]
pub struct Variable<'a> {
    pub name: &'a str,
    pub struct_name: Option<&'a str>,
    /// Empty if none is written.
    pub shape: Vec<u64>,
    pub at: Position,
}

#[derive(Debug)]
pub enum Statement<'a> {
    Declare(Variable<'a>, Expression<'a>),
    Return(Option<Expression<'a>>, Position),
    Evaluate(Expression<'a>),
}

#[derive(Debug)]
pub struct Expression<'a> {
    pub kind: Kind<'a>,
    pub at: Position,
}

#[derive(Debug)]
pub enum Kind<'a> {
    Literal(Literal),
    Variable(&'a str),
    Binary(char, Box<[Expression<'a>; 2]>),
    Call(&'a str, Vec<Expression<'a>>),
    Print(Box<Expression<'a>>),
}

#[derive(Debug)]
pub enum Literal {
    /// A number has an empty shape.
    Tensor {
        shape: Vec<u64>,
        elements: Vec<f64>,
    },
    Record(Vec<(Literal, Position)>),
}
