//! The `toy` dialect: its operations, their text, and their verifier.

mod constant;
mod location;
mod parse;
mod print;
mod scanner;
mod types;
mod verify;

use std::fmt::Display;
use std::rc::Rc;

pub use constant::{Constant, Dense};
pub use location::{Location, Origin};
pub use parse::parse;
pub use print::PrintOptions;
pub use scanner::{Input, classify};
pub use types::{Shape, Type};
pub use verify::verify;

#[derive(Clone, Debug)]
pub struct Module {
    pub functions: Vec<Function>,
    pub location: Location,
}

/// A parameter or a result within one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Indexing with a [`Value`] gives its type.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: Rc<str>,
    pub private: bool,
    pub parameters: Vec<(Value, Location)>,
    pub result: Option<Type>,
    pub ops: Vec<Op>,
    pub location: Location,
    types: Vec<Type>,
}

#[derive(Clone, Debug)]
pub struct Op {
    pub kind: OpKind,
    pub operands: Vec<Value>,
    pub result: Option<Value>,
    pub location: Location,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum OpKind {
    Constant(Constant),
    Add,
    Mul,
    Transpose,
    Reshape,
    Cast,
    Access(usize),
    Call(Rc<str>),
    Print,
    Return,
}

impl OpKind {
    pub fn name(&self) -> &'static str {
        match self {
            OpKind::Constant(Constant::Tensor(_)) => "toy.constant",
            OpKind::Constant(Constant::Struct(_)) => "toy.struct_constant",
            OpKind::Add => "toy.add",
            OpKind::Mul => "toy.mul",
            OpKind::Transpose => "toy.transpose",
            OpKind::Reshape => "toy.reshape",
            OpKind::Cast => "toy.cast",
            OpKind::Access(_) => "toy.struct_access",
            OpKind::Call(_) => "toy.generic_call",
            OpKind::Print => "toy.print",
            OpKind::Return => "toy.return",
        }
    }

    /// Whether it can be dropped when unused, and merged with an equal one.
    pub fn is_pure(&self) -> bool {
        !matches!(self, OpKind::Call(_) | OpKind::Print | OpKind::Return)
    }
}

impl Function {
    pub(crate) fn new(name: Rc<str>, location: Location) -> Function {
        let (parameters, ops, types) = Default::default();
        Function { name, private: false, parameters, result: None, ops, location, types }
    }

    /// One more than the greatest [`Value::index`].
    pub fn value_count(&self) -> usize {
        self.types.len()
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = Value> + use<> {
        (0..self.types.len() as u32).map(Value)
    }

    fn new_value(&mut self, ty: Type) -> Value {
        self.types.push(ty);
        Value(self.types.len() as u32 - 1)
    }

    pub(crate) fn add_parameter(&mut self, ty: Type, location: Location) -> Value {
        let value = self.new_value(ty);
        self.parameters.push((value, location));
        value
    }

    pub(crate) fn push(&mut self, kind: OpKind, operands: Vec<Value>, ty: Option<Type>, at: Location) -> Option<Value> {
        let result = ty.map(|ty| self.new_value(ty));
        self.ops.push(Op { kind, operands, result, location: at });
        result
    }

    pub(crate) fn define(&mut self, kind: OpKind, operands: Vec<Value>, ty: Type, location: Location) -> Value {
        let result = self.new_value(ty);
        self.ops.push(Op { kind, operands, result: Some(result), location });
        result
    }
}

impl std::ops::Index<Value> for Function {
    type Output = Type;

    fn index(&self, value: Value) -> &Type {
        &self.types[value.index()]
    }
}

impl std::ops::IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Type {
        &mut self.types[value.index()]
    }
}

pub(crate) fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
