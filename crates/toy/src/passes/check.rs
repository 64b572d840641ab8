//! Finds shapes that disagree. This follows calls before they are inlined, so that it can name them, and before unused
//! values are dropped, so that a mistake is one whether or not its value is printed.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use thrust_diagnostics::Span;

use crate::dialect::{Constant, Function, Module, Op, OpKind, Shape, Type};
use crate::{Error, Result, limits};

/// The calls that an error shows.
const LONGEST_TRAIL: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Fact {
    Unknown,
    Tensor(Shape, Fill),
    Struct(Rc<[Constant]>),
}

/// Whether a tensor will fold to a constant of equal elements, which fills any shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Fill {
    Never,
    Now,
    OnceTransposed,
}

pub fn check_shapes(module: &Module) -> Result<()> {
    let functions = module.functions.iter().map(|function| (&*function.name, function)).collect();
    let mut checker = Checker { functions, results: FxHashMap::default(), calls: Vec::new(), steps: 0 };
    for function in &module.functions {
        let arguments = function.parameters.iter().map(|(value, _)| declared(&function[*value])).collect();
        checker.function(function, arguments)?;
    }
    Ok(())
}

fn declared(ty: &Type) -> Fact {
    ty.shape().map_or(Fact::Unknown, |shape| Fact::Tensor(shape.clone(), Fill::Never))
}

fn constant(value: &Constant) -> Fact {
    match value {
        Constant::Tensor(dense) => {
            Fact::Tensor(dense.shape().clone(), if dense.splat().is_some() { Fill::Now } else { Fill::Never })
        }
        Constant::Struct(members) => Fact::Struct(members.clone()),
    }
}

struct Checker<'a> {
    functions: FxHashMap<&'a str, &'a Function>,
    results: FxHashMap<(&'a str, Vec<Fact>), Fact>,
    /// The calls that are being followed, outermost first.
    calls: Vec<(&'a str, Span)>,
    steps: usize,
}

impl<'a> Checker<'a> {
    fn function(&mut self, function: &'a Function, arguments: Vec<Fact>) -> Result<Fact> {
        let key = (&*function.name, arguments);
        if let Some(result) = self.results.get(&key) {
            return Ok(result.clone());
        }
        // A recursive call finds this, and ends there.
        self.results.insert(key.clone(), Fact::Unknown);
        let mut facts = vec![Fact::Unknown; function.value_count()];
        for ((value, _), argument) in function.parameters.iter().zip(&key.1) {
            facts[value.index()] = argument.clone();
        }
        let mut fact = Fact::Unknown;
        for op in &function.ops {
            let operands: Vec<_> = op.operands.iter().map(|operand| facts[operand.index()].clone()).collect();
            let stated = op.result.map_or(Fact::Unknown, |result| declared(&function[result]));
            fact = self.op(op, operands, stated)?;
            if let Some(result) = op.result {
                facts[result.index()] = fact.clone();
            }
        }
        self.steps += if self.calls.is_empty() { 0 } else { function.ops.len() };
        self.results.insert(key, fact.clone());
        Ok(fact)
    }

    /// What is known of an operation's result, or of what it returns. `stated` is what its type says.
    fn op(&mut self, op: &'a Op, operands: Vec<Fact>, stated: Fact) -> Result<Fact> {
        let found = match (&op.kind, &operands[..]) {
            (OpKind::Constant(value), _) => constant(value),
            (OpKind::Add | OpKind::Mul, [Fact::Tensor(left, _), Fact::Tensor(right, _)]) if left != right => {
                let error = self.error(op, format!("operands have different shapes: '{left}' and '{right}'"));
                return Err(error.note("`+` and `*` work element by element, and nothing is broadcast"));
            }
            (OpKind::Add | OpKind::Mul, [Fact::Tensor(shape, _), _] | [_, Fact::Tensor(shape, _)]) => {
                Fact::Tensor(shape.clone(), Fill::Never)
            }
            (OpKind::Transpose, [Fact::Tensor(shape, fill)]) => Fact::Tensor(
                shape.reversed(),
                match fill {
                    Fill::Never => Fill::Never,
                    Fill::Now => Fill::OnceTransposed,
                    Fill::OnceTransposed => Fill::Now,
                },
            ),
            (OpKind::Reshape, [Fact::Tensor(from, fill)]) => {
                let Fact::Tensor(to, _) = stated else { return Ok(stated) };
                let (have, need) = (from.count(), to.count());
                if *fill != Fill::Now && have != need {
                    let message = format!("cannot reshape '{from}' ({have} elements) to '{to}' ({need} elements)");
                    return Err(self.error(op, message));
                }
                return Ok(Fact::Tensor(to, if *fill == Fill::Now { Fill::Now } else { Fill::Never }));
            }
            (OpKind::Cast | OpKind::Return, [operand]) => operand.clone(),
            (OpKind::Access(index), [Fact::Struct(members)]) => members.get(*index).map_or(Fact::Unknown, constant),
            (OpKind::Call(callee), _) => self.call(op, callee, operands)?,
            _ => Fact::Unknown,
        };
        match (&found, &stated) {
            (Fact::Tensor(found, _), Fact::Tensor(stated, _)) if found != stated => {
                Err(self.error(op, format!("gives '{found}', but its result type is '{stated}'")))
            }
            (Fact::Unknown, _) => Ok(stated),
            _ => Ok(found),
        }
    }

    fn call(&mut self, op: &'a Op, name: &'a str, arguments: Vec<Fact>) -> Result<Fact> {
        let Some(&callee) = self.functions.get(name).filter(|callee| callee.parameters.len() == arguments.len()) else {
            return Ok(Fact::Unknown);
        };
        if self.calls.len() >= limits::CALL_DEPTH {
            return Err(super::inline::too_deep(&op.location));
        }
        if self.steps > limits::INLINED_OPERATIONS {
            return Err(super::inline::too_many(&op.location));
        }
        self.calls.push((name, op.location.span));
        let result = self.function(callee, arguments);
        self.calls.pop();
        result
    }

    fn error(&self, op: &Op, message: String) -> Error {
        let error = Error::at(&op.location, format!("'{}' op {message}", op.kind.name()));
        self.calls.iter().rev().take(LONGEST_TRAIL).fold(error, |error, &(name, span)| {
            error.with(|diagnostic| diagnostic.via(span, format!("in this call of `{name}`")))
        })
    }
}
