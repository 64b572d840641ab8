//! The rules that every operation of the dialect obeys.

use rustc_hash::FxHashMap;

use super::{Constant, Function, Module, Op, OpKind, Type};
use crate::{Error, Result};

const TENSOR: &str = "tensor of 64-bit float values";

/// What is wrong, as the original words it.
type Verdict = std::result::Result<(), String>;

pub fn verify(module: &Module) -> Result<()> {
    let mut names = FxHashMap::default();
    for function in &module.functions {
        for (index, op) in function.ops.iter().enumerate() {
            let is_last = index + 1 == function.ops.len();
            check(op, function, is_last).map_err(|message| Error::at(&op.location, message))?;
        }
        match function.ops.last() {
            Some(last) if last.kind == OpKind::Return => {}
            Some(last) => {
                return Err(Error::at(&last.location, format!("block with no terminator, has '{}'", last.kind.name())));
            }
            None => return Err(Error::at(&function.location, "empty block: expect at least a terminator")),
        }
        if let Some(first) = names.insert(&function.name, function.location.span) {
            let error = Error::at(&function.location, format!("redefinition of symbol named '{}'", function.name));
            return Err(error.also(first, "first defined here"));
        }
    }
    Ok(())
}

fn require(holds: bool, message: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(message()) }
}

fn check(op: &Op, function: &Function, is_last: bool) -> Verdict {
    let inputs: Vec<&Type> = op.operands.iter().map(|&operand| &function[operand]).collect();
    let output = op.result.map(|result| &function[result]);
    let of_op = |message: String| format!("'{}' op {message}", op.kind.name());
    counts(&op.kind, inputs.len(), output.is_some()).and_then(|()| kinds(&op.kind, &inputs, output)).map_err(of_op)?;
    match (&op.kind, &inputs[..], output) {
        (OpKind::Constant(value), _, Some(ty)) => constant(value, ty).map_err(of_op),
        (OpKind::Transpose, [Type::Ranked(input)], Some(Type::Ranked(output))) => {
            require(input.reversed() == *output, || "expected result shape to be a transpose of the input".to_owned())
        }
        (OpKind::Cast, [input @ Type::Ranked(_)], Some(output @ Type::Ranked(_))) => require(*input == output, || {
            of_op(format!("operand type '{input}' and result type '{output}' are cast incompatible"))
        }),
        (OpKind::Access(index), [input], Some(output)) => {
            let Some(member) = input.members().get(*index) else {
                return Err(of_op("index should be within the range of the input struct type".to_owned()));
            };
            let message = "must have the same result type as the struct element referred to by the index";
            require(member == output, || of_op(message.to_owned()))
        }
        (OpKind::Return, ..) if !is_last => Err(of_op("must be the last operation in the parent block".to_owned())),
        (OpKind::Return, ..) => match (inputs.first(), &function.result) {
            (None, None) => Ok(()),
            (Some(&given), Some(declared)) => {
                require(given == declared || *given == Type::Unranked || *declared == Type::Unranked, || {
                    format!("type of return operand ('{given}') doesn't match function result type ('{declared}')")
                })
            }
            (_, declared) => Err(of_op(format!(
                "does not return the same number of values ({}) as the enclosing function ({})",
                inputs.len(),
                usize::from(declared.is_some())
            ))),
        },
        _ => Ok(()),
    }
}

fn counts(kind: &OpKind, operands: usize, has_result: bool) -> Verdict {
    match kind {
        OpKind::Call(_) => return Ok(()),
        OpKind::Print | OpKind::Return => require(!has_result, || "requires zero results".to_owned())?,
        _ => require(has_result, || "requires one result".to_owned())?,
    }
    match kind {
        OpKind::Constant(_) => require(operands == 0, || "requires zero operands".to_owned()),
        OpKind::Add | OpKind::Mul => require(operands == 2, || format!("expected 2 operands, but found {operands}")),
        OpKind::Return => require(operands <= 1, || "expects at most 1 return operand".to_owned()),
        _ => require(operands == 1, || "requires a single operand".to_owned()),
    }
}

/// A set of types that an operand or a result is confined to.
#[derive(Clone, Copy)]
enum Class {
    Tensor,
    Ranked,
    Struct,
    TensorOrStruct,
    Printable,
}

impl Class {
    fn admit(self, role: &str, index: usize, ty: &Type) -> Verdict {
        let (admitted, description): (bool, &[&str]) = match self {
            Class::Tensor => (ty.is_tensor(), &[TENSOR]),
            Class::Ranked => (ty.shape().is_some(), &["statically shaped ", TENSOR]),
            Class::Struct => (matches!(ty, Type::Struct { .. }), &["Toy struct type"]),
            Class::TensorOrStruct => (!matches!(ty, Type::MemRef(_)), &[TENSOR, " or Toy struct type"]),
            Class::Printable => (!matches!(ty, Type::Struct { .. }), &[TENSOR, " or memref of 64-bit float values"]),
        };
        require(admitted, || format!("{role} #{index} must be {}, but got '{ty}'", description.concat()))
    }
}

fn kinds(kind: &OpKind, inputs: &[&Type], output: Option<&Type>) -> Verdict {
    let (operand, result) = match kind {
        OpKind::Constant(Constant::Struct(_)) => (Class::Struct, Class::Struct),
        OpKind::Reshape => (Class::Tensor, Class::Ranked),
        OpKind::Access(_) => (Class::Struct, Class::TensorOrStruct),
        OpKind::Call(_) | OpKind::Return => (Class::TensorOrStruct, Class::TensorOrStruct),
        OpKind::Print => (Class::Printable, Class::Printable),
        _ => (Class::Tensor, Class::Tensor),
    };
    inputs.iter().enumerate().try_for_each(|(index, ty)| operand.admit("operand", index, ty))?;
    output.map_or(Ok(()), |ty| result.admit("result", 0, ty))
}

fn constant(value: &Constant, ty: &Type) -> Verdict {
    match (value, ty) {
        (Constant::Tensor(_), Type::Unranked) => Ok(()),
        (Constant::Tensor(dense), Type::Ranked(shape)) => {
            let (given, declared) = (dense.shape().extents(), shape.extents());
            require(given.len() == declared.len(), || {
                let message = "return type must match the one of the attached value attribute";
                format!("{message}: {} != {}", given.len(), declared.len())
            })?;
            given.iter().zip(declared).enumerate().try_for_each(|(axis, (given, declared))| {
                require(given == declared, || {
                    format!("return type shape mismatches its attribute at dimension {axis}: {given} != {declared}")
                })
            })
        }
        (Constant::Struct(items), Type::Struct { members, .. }) if items.len() == members.len() => {
            items.iter().zip(members.iter()).try_for_each(|(item, member)| constant(item, member))
        }
        (_, Type::Struct { .. }) => Err(format!(
            "constant of StructType must be initialized by an ArrayAttr with the same number of elements, got {value}"
        )),
        _ => Err(format!("constant of TensorType must be initialized by a DenseFPElementsAttr, got {value}")),
    }
}
