//! From the tree to operations of the dialect.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::ast::{self, Expression, Item, Kind, Literal, Position, Statement, Variable};
use crate::dialect::{Constant, Dense, Function, Location, Module, OpKind, Shape, Type, Value};
use crate::{Chapter, Error, Result};

/// The module still has to be verified.
pub fn generate(module: &ast::Module<'_>, file_name: &str, chapter: Chapter) -> Result<Module> {
    let mut generator = Generator {
        file_name: file_name.into(),
        chapter,
        source: module,
        structs: FxHashMap::default(),
        results: FxHashMap::default(),
        variables: FxHashMap::default(),
    };
    let mut functions = Vec::new();
    for item in &module.items {
        match item {
            Item::Function(function) => functions.push(generator.function(function)?),
            Item::Struct(structure) => generator.structure(structure)?,
        }
    }
    Ok(Module { functions, location: Location::UNKNOWN })
}

struct Generator<'a> {
    file_name: Rc<str>,
    chapter: Chapter,
    source: &'a ast::Module<'a>,
    structs: FxHashMap<&'a str, (Type, &'a ast::Struct<'a>)>,
    /// The result type of each function so far.
    results: FxHashMap<&'a str, Option<Type>>,
    variables: FxHashMap<&'a str, (Value, &'a Variable<'a>)>,
}

impl<'a> Generator<'a> {
    fn locate(&self, at: Position) -> Location {
        Location::in_file(&self.file_name, at)
    }

    fn error(&self, at: Position, message: impl Into<String>) -> Error {
        Error::at(&self.locate(at), message)
    }

    fn structure(&mut self, structure: &'a ast::Struct<'a>) -> Result<()> {
        if let Some((_, first)) = self.structs.get(structure.name) {
            let message = format!("struct type with name `{}' already exists", structure.name);
            return Err(self.error(structure.at, message).stuttering().also(first.at.span, "first defined here"));
        }
        let mut members = Vec::new();
        for field in &structure.fields {
            if !field.shape.is_empty() {
                let error = self.error(structure.at, "variables within a struct definition must not have initializers");
                return Err(error.stuttering().also(field.at.span, "a field cannot have a shape"));
            }
            members.push(self.declared_type(field)?);
        }
        let ty = Type::structure(members).map_err(|limit| self.error(structure.at, limit))?;
        self.structs.insert(structure.name, (ty, structure));
        Ok(())
    }

    fn declared_type(&self, variable: &Variable<'_>) -> Result<Type> {
        let Some(name) = variable.struct_name else { return Ok(Type::Unranked) };
        self.structs.get(name).map(|(ty, _)| ty.clone()).ok_or_else(|| {
            let error = self.error(variable.at, format!("unknown struct type '{name}'")).stuttering();
            error.with(|diagnostic| diagnostic.suggest(name, self.structs.keys().copied()))
        })
    }

    fn declare(&mut self, variable: &'a Variable<'a>, value: Value) -> Result<()> {
        let Some((_, first)) = self.variables.insert(variable.name, (value, variable)) else { return Ok(()) };
        let error = self.error(variable.at, format!("variable '{}' is declared twice", variable.name));
        Err(error.also(first.at.span, "first declared here"))
    }

    fn function(&mut self, source: &'a ast::Function<'a>) -> Result<Function> {
        let mut function = Function::new(source.name.into(), self.locate(source.at));
        function.private = source.name != "main" && self.chapter.has_inliner();
        self.variables = FxHashMap::default();
        for parameter in &source.parameters {
            let value = function.add_parameter(self.declared_type(parameter)?, self.locate(source.at));
            self.declare(parameter, value)?;
        }
        let (mut returned, mut return_at) = (None, source.at);
        for statement in &source.body {
            match statement {
                Statement::Declare(variable, value) => self.declaration(&mut function, variable, value)?,
                Statement::Evaluate(value) => self.statement(&mut function, value)?,
                Statement::Return(value, at) => {
                    returned = value.as_ref().map(|value| self.value(&mut function, value)).transpose()?;
                    return_at = *at;
                    break;
                }
            }
        }
        function.result =
            returned.map(|value| if self.chapter.has_structs() { function[value].clone() } else { Type::Unranked });
        function.push(OpKind::Return, returned.into_iter().collect(), None, self.locate(return_at));
        self.results.entry(source.name).or_insert(function.result.clone());
        Ok(function)
    }

    fn declaration(&mut self, out: &mut Function, variable: &'a Variable<'a>, value: &Expression<'a>) -> Result<()> {
        let mut value = self.value(out, value)?;
        if variable.struct_name.is_some() {
            let (got, expected) = (&out[value], self.declared_type(variable)?);
            if *got != expected {
                let message = "struct type of initializer is different than the variable declaration.";
                return Err(self.error(variable.at, format!("{message} Got '{got}', but expected '{expected}'")));
            }
        } else if !variable.shape.is_empty() {
            let shape = Shape::new(&variable.shape).map_err(|limit| self.error(variable.at, limit))?;
            value = out.define(OpKind::Reshape, vec![value], Type::Ranked(shape), self.locate(variable.at));
        }
        self.declare(variable, value)
    }

    fn statement(&mut self, out: &mut Function, expression: &Expression<'a>) -> Result<()> {
        match &expression.kind {
            Kind::Print(argument) => {
                let argument = self.value(out, argument)?;
                out.push(OpKind::Print, vec![argument], None, self.locate(expression.at));
            }
            Kind::Call(name, arguments) => _ = self.call(out, name, arguments, expression.at)?,
            _ => _ = self.value(out, expression)?,
        }
        Ok(())
    }

    fn value(&mut self, out: &mut Function, expression: &Expression<'a>) -> Result<Value> {
        let at = expression.at;
        match &expression.kind {
            Kind::Literal(literal) => {
                let (constant, member_type) = constant(literal).map_err(|limit| self.error(at, limit))?;
                let ty = match &constant {
                    Constant::Tensor(dense) => Type::Ranked(dense.shape().clone()),
                    Constant::Struct(_) => member_type,
                };
                Ok(out.define(OpKind::Constant(constant), Vec::new(), ty, self.locate(at)))
            }
            Kind::Variable(name) => self.variables.get(name).map(|&(value, _)| value).ok_or_else(|| {
                let error = self.error(at, format!("unknown variable '{name}'")).stuttering();
                error.with(|diagnostic| diagnostic.suggest(name, self.variables.keys().copied()))
            }),
            Kind::Binary('.', operands) => Ok(self.access(out, operands, at)?.0),
            Kind::Binary(operator, operands) => {
                let operands = vec![self.value(out, &operands[0])?, self.value(out, &operands[1])?];
                let kind = match operator {
                    '+' => OpKind::Add,
                    '*' => OpKind::Mul,
                    _ => return Err(self.error(at, "invalid binary operator '-'").note("Toy has only `+` and `*`")),
                };
                Ok(out.define(kind, operands, Type::Unranked, self.locate(at)))
            }
            Kind::Call(name, arguments) => self.call(out, name, arguments, at)?.ok_or_else(|| {
                self.error(at, format!("function '{name}' returns nothing, so its call cannot be used as a value"))
            }),
            Kind::Print(_) => {
                let kind = 7 + u8::from(self.chapter.has_structs());
                let message = format!("MLIR codegen encountered an unhandled expr kind '{kind}'");
                Err(Error::labelled(&self.locate(at), message, "`print` has no value"))
            }
        }
    }

    /// The value of `base.field`, and the struct name that the field is declared with.
    fn access(
        &mut self,
        out: &mut Function,
        [base, field]: &[Expression<'a>; 2],
        at: Position,
    ) -> Result<(Value, Option<&'a str>)> {
        let (value, struct_name) = match &base.kind {
            Kind::Binary('.', operands) => self.access(out, operands, base.at)?,
            Kind::Variable(name) => (self.value(out, base)?, self.variables[name].1.struct_name),
            _ => (self.value(out, base)?, None),
        };
        let invalid = || self.error(at, "invalid access into struct expression");
        let Some((ty, structure)) = struct_name.map(|name| &self.structs[name]) else {
            return Err(invalid().note("only a variable or a field that is declared with a struct's name has fields"));
        };
        let found = |candidate: &Variable<'_>| matches!(field.kind, Kind::Variable(name) if name == candidate.name);
        let Some(index) = structure.fields.iter().position(found) else {
            return Err(invalid().also(structure.at.span, "this has no such field"));
        };
        let member = out.define(OpKind::Access(index), vec![value], ty.members()[index].clone(), self.locate(at));
        Ok((member, structure.fields[index].struct_name))
    }

    fn call(
        &mut self,
        out: &mut Function,
        name: &str,
        arguments: &[Expression<'a>],
        at: Position,
    ) -> Result<Option<Value>> {
        let operands = arguments.iter().map(|argument| self.value(out, argument)).collect::<Result<Vec<_>>>()?;
        let (kind, result) = match self.results.get(name) {
            _ if name == "transpose" && operands.len() != 1 => {
                let message = "MLIR codegen encountered an error: toy.transpose does not accept multiple arguments";
                return Err(self.error(at, message));
            }
            _ if name == "transpose" => (OpKind::Transpose, Some(Type::Unranked)),
            _ if !self.chapter.has_structs() => (OpKind::Call(name.into()), Some(Type::Unranked)),
            Some(result) => (OpKind::Call(name.into()), result.clone()),
            None => return Err(self.undefined_function(name, at)),
        };
        Ok(out.push(kind, operands, result, self.locate(at)))
    }

    fn undefined_function(&self, name: &str, at: Position) -> Error {
        let error = self.error(at, format!("no defined function found for '{name}'"));
        let later = self.source.items.iter().find_map(|item| match item {
            Item::Function(function) if function.name == name => Some(function.at.span),
            _ => None,
        });
        match later {
            Some(span) => error.also(span, "a function can only be called below its definition"),
            None => error.with(|help| help.suggest(name, self.results.keys().copied().chain(["print", "transpose"]))),
        }
    }
}

/// A literal's value, and its type as a member of a struct.
fn constant(literal: &Literal) -> std::result::Result<(Constant, Type), String> {
    match literal {
        Literal::Tensor { shape, elements } => {
            Ok((Constant::Tensor(Dense::new(Shape::new(shape)?, elements)), Type::Unranked))
        }
        Literal::Record(items) => {
            let (values, types): (Vec<_>, Vec<_>) =
                items.iter().map(|(item, _)| constant(item)).collect::<std::result::Result<_, _>>()?;
            Ok((Constant::Struct(values.into()), Type::structure(types)?))
        }
    }
}
