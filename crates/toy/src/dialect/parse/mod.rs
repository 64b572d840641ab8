//! The dialect's text, in custom or generic form, as operations.

mod attributes;
mod cursor;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use thrust_diagnostics::SourceFile;

use self::attributes::Attributes;
use self::cursor::Cursor;
use super::scanner::Token;
use super::{Constant, Function, Location, Module, OpKind, Origin, Type, Value, verify};
use crate::{Chapter, Error, Result};

/// Parses and verifies a file that [`super::classify`] has found to be Toy's.
pub fn parse(file: &SourceFile, chapter: Chapter) -> Result<Module> {
    let mut parser = Parser { cursor: Cursor::new(file, chapter), values: FxHashMap::default() };
    let module = parser.file()?;
    verify(&module)?;
    Ok(module)
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    values: FxHashMap<&'a str, Value>,
}

/// An operation as it is written, before its operands are looked up.
struct Written<'a> {
    kind: OpKind,
    operands: Vec<Token<'a>>,
    inputs: Vec<Type>,
    output: Option<Type>,
}

impl<'a> Parser<'a> {
    fn file(&mut self) -> Result<Module> {
        let origin = Origin::File { name: self.cursor.file_name(), line: 0, column: 0 };
        let mut module = Module { functions: Vec::new(), location: Location { origin, ..Location::UNKNOWN } };
        self.cursor.alias_definitions()?;
        let at = self.cursor.here();
        if self.cursor.eat("module") || self.cursor.eat("builtin.module") {
            self.module_body(&mut module)?;
            module.location = self.cursor.trailing_location(at)?;
        } else if self.cursor.eat("\"builtin.module\"") {
            self.cursor.expect_all(&["(", ")", "("])?;
            self.module_body(&mut module)?;
            self.cursor.expect_all(&[")", ":", "(", ")", "->", "(", ")"])?;
            module.location = self.cursor.trailing_location(at)?;
        }
        self.cursor.alias_definitions()?;
        while !self.cursor.sees("") {
            module.functions.push(self.function()?);
            self.cursor.alias_definitions()?;
        }
        Ok(module)
    }

    fn module_body(&mut self, module: &mut Module) -> Result<()> {
        self.cursor.expect("{")?;
        if self.cursor.sigil('^').is_some() {
            self.cursor.expect(":")?;
        }
        while !self.cursor.eat("}") {
            module.functions.push(self.function()?);
        }
        Ok(())
    }

    fn function(&mut self) -> Result<Function> {
        let mut function = Function::new(Rc::from(""), self.cursor.here());
        self.values = FxHashMap::default();
        if self.cursor.eat("toy.func") {
            self.custom_function(&mut function)?;
        } else if self.cursor.eat("\"toy.func\"") {
            self.generic_function(&mut function)?;
        } else {
            let error = self.cursor.error("expected 'toy.func'");
            return Err(error.note("a module holds either functions of the toy dialect or upstream dialects, not both"));
        }
        function.location = self.cursor.trailing_location(function.location)?;
        Ok(function)
    }

    fn custom_function(&mut self, function: &mut Function) -> Result<()> {
        function.private = !self.cursor.eat("public") && self.cursor.eat("private");
        function.name = self.cursor.symbol()?;
        self.parameters(function)?;
        if self.cursor.eat("->") {
            function.result = self.cursor.result_type()?;
        }
        if self.cursor.eat("attributes") {
            let mut attributes = Attributes::default();
            self.cursor.dictionary(&mut attributes)?;
            function.private |= attributes.private;
        }
        self.cursor.expect("{")?;
        self.body(function)
    }

    fn generic_function(&mut self, function: &mut Function) -> Result<()> {
        let mut attributes = Attributes::default();
        self.cursor.expect_all(&["(", ")"])?;
        self.cursor.properties(&mut attributes)?;
        self.cursor.expect_all(&["(", "{"])?;
        if self.cursor.sigil('^').is_some() {
            if self.cursor.sees("(") {
                self.parameters(function)?;
            }
            self.cursor.expect(":")?;
        }
        self.body(function)?;
        self.cursor.expect(")")?;
        self.cursor.dictionary(&mut attributes)?;
        self.cursor.expect_all(&[":", "(", ")", "->", "(", ")"])?;
        let missing = |name| Error::at(&function.location, format!("'toy.func' op requires attribute '{name}'"));
        let (inputs, result) = attributes.function_type.ok_or_else(|| missing("function_type"))?;
        function.name = attributes.sym_name.ok_or_else(|| missing("sym_name"))?;
        if !inputs.iter().eq(function.parameters.iter().map(|(value, _)| &function[*value])) {
            let message = "'toy.func' op entry block must have the arguments of the function signature";
            return Err(Error::at(&function.location, message));
        }
        (function.result, function.private) = (result, attributes.private);
        Ok(())
    }

    fn parameters(&mut self, function: &mut Function) -> Result<()> {
        let parameters = self.cursor.list("(", ")", |cursor| {
            let (at, name) = (cursor.here(), cursor.value_name()?);
            cursor.expect(":")?;
            Ok((name, cursor.ty()?, cursor.trailing_location(at)?))
        })?;
        parameters.into_iter().try_for_each(|(name, ty, at)| self.bind(&name, function.add_parameter(ty, at)))
    }

    fn bind(&mut self, name: &Token<'a>, value: Value) -> Result<()> {
        match self.values.insert(name.text, value) {
            Some(_) => Err(self.cursor.error_at(name, format!("redefinition of SSA value '{}'", name.text))),
            None => Ok(()),
        }
    }

    fn body(&mut self, function: &mut Function) -> Result<()> {
        while !self.cursor.eat("}") {
            let result_name = self.cursor.sigil('%');
            if result_name.is_some() {
                self.cursor.expect("=")?;
            }
            let at = self.cursor.here();
            let written = if self.cursor.peek().starts_with('"') { self.generic_op()? } else { self.custom_op()? };
            if written.operands.len() != written.inputs.len() {
                let (operands, types) = (written.operands.len(), written.inputs.len());
                return Err(Error::at(&at, format!("expected {operands} operand types but had {types}")));
            }
            let operands = written.operands.iter().zip(&written.inputs);
            let operands = operands.map(|(name, ty)| self.resolve(name, ty, function)).collect::<Result<_>>()?;
            let location = self.cursor.trailing_location(at)?;
            match (result_name, function.push(written.kind, operands, written.output, location)) {
                (Some(name), Some(value)) => self.bind(&name, value)?,
                (Some(name), None) => {
                    return Err(self.cursor.error_at(&name, "cannot name an operation with no results"));
                }
                (None, _) => {}
            }
        }
        Ok(())
    }

    fn resolve(&self, name: &Token<'a>, ty: &Type, function: &Function) -> Result<Value> {
        let value = *self
            .values
            .get(name.text)
            .ok_or_else(|| self.cursor.error_at(name, "use of undeclared SSA value name"))?;
        if function[value] != *ty {
            let (text, actual) = (name.text, &function[value]);
            let message = format!("use of value '{text}' expects different type than prior uses: '{ty}' vs '{actual}'");
            return Err(self.cursor.error_at(name, message));
        }
        Ok(value)
    }

    fn generic_op(&mut self) -> Result<Written<'a>> {
        let cursor = &mut self.cursor;
        let (at, name) = (cursor.here(), cursor.string()?);
        let operands = cursor.list("(", ")", Cursor::value_name)?;
        let mut attributes = Attributes::default();
        cursor.properties(&mut attributes)?;
        cursor.dictionary(&mut attributes)?;
        cursor.expect(":")?;
        let (inputs, output) = cursor.function_type()?;
        let missing = |attribute| Error::at(&at, format!("'{name}' op requires attribute '{attribute}'"));
        let kind = match &*name {
            "toy.constant" | "toy.struct_constant" => {
                let kind = attributes.value.map(OpKind::Constant).filter(|kind| kind.name() == &*name);
                kind.ok_or_else(|| missing("value"))?
            }
            "toy.struct_access" => OpKind::Access(attributes.index.ok_or_else(|| missing("index"))?),
            "toy.generic_call" => OpKind::Call(attributes.callee.ok_or_else(|| missing("callee"))?),
            other => plain_kind(other).ok_or_else(|| unknown_op(&at, format!("unregistered operation '{name}'")))?,
        };
        Ok(Written { kind, operands, inputs, output })
    }

    fn custom_op(&mut self) -> Result<Written<'a>> {
        let cursor = &mut self.cursor;
        if !cursor.peek().starts_with(|first: char| first.is_ascii_alphabetic()) {
            return Err(cursor.error("expected operation name in quotes"));
        }
        let (at, name) = (cursor.here(), cursor.advance().text);
        let (mut operands, mut inputs) = (Vec::new(), Vec::new());
        let (kind, output) = match (name, plain_kind(name)) {
            ("toy.constant", _) => {
                let dense = cursor.dense()?;
                let ty = Type::Ranked(dense.shape().clone());
                (OpKind::Constant(Constant::Tensor(dense)), Some(ty))
            }
            ("toy.struct_constant", _) => {
                let items = cursor.list("[", "]", Cursor::constant)?;
                (OpKind::Constant(Constant::Struct(items.into())), Some(cursor.type_after(":")?))
            }
            ("toy.struct_access", _) => {
                operands.push(cursor.value_name()?);
                cursor.expect("[")?;
                let index = cursor.index()?;
                cursor.expect("]")?;
                inputs.push(cursor.type_after(":")?);
                (OpKind::Access(index), Some(cursor.type_after("->")?))
            }
            ("toy.generic_call", _) => {
                let callee = cursor.symbol()?;
                operands = cursor.list("(", ")", Cursor::value_name)?;
                cursor.expect(":")?;
                let output;
                (inputs, output) = cursor.function_type()?;
                (OpKind::Call(callee), output)
            }
            (_, Some(kind @ (OpKind::Add | OpKind::Mul))) => {
                operands.push(cursor.value_name()?);
                cursor.expect(",")?;
                operands.push(cursor.value_name()?);
                cursor.expect(":")?;
                let output;
                (inputs, output) = if cursor.sees("(") {
                    cursor.function_type()?
                } else {
                    cursor.ty().map(|ty| (vec![ty.clone(); 2], Some(ty)))?
                };
                (kind, output)
            }
            (_, Some(kind @ (OpKind::Transpose | OpKind::Reshape))) => {
                cursor.expect("(")?;
                operands.push(cursor.value_name()?);
                inputs.push(cursor.type_after(":")?);
                cursor.expect(")")?;
                (kind, Some(cursor.type_after("to")?))
            }
            (_, Some(OpKind::Return)) if !cursor.peek().starts_with('%') => (OpKind::Return, None),
            (_, Some(kind)) => {
                operands.push(cursor.value_name()?);
                inputs.push(cursor.type_after(":")?);
                let output = if kind == OpKind::Cast { Some(cursor.type_after("to")?) } else { None };
                (kind, output)
            }
            (_, None) => return Err(unknown_op(&at, format!("custom op '{name}' is unknown"))),
        };
        Ok(Written { kind, operands, inputs, output })
    }
}

/// The operations that have no attribute.
fn plain_kind(name: &str) -> Option<OpKind> {
    [OpKind::Add, OpKind::Mul, OpKind::Transpose, OpKind::Reshape, OpKind::Cast, OpKind::Print, OpKind::Return]
        .into_iter()
        .find(|kind| kind.name() == name)
}

fn unknown_op(at: &Location, message: String) -> Error {
    Error::at(at, message).note("a `toy.func` holds only operations of the toy dialect")
}
