//! Operations that SPIR-V lacks or leaves undefined, in terms of those that mean the same on every device.
//!
//! What is written here may use any integer width. Later passes emulate those that a device lacks.

mod floats;
mod integers;

use thrust_ir::{
    BinaryOp, Body, Call, Callee, Definition, Function, FunctionId, GpuOp, IndexVec, Op, TypeId, Types, Value,
};

use super::{Abilities, Lowered, refuse};
use crate::intrinsics::stem;
use crate::{Emitter, Step, rewrite};

pub(super) fn expand(
    types: &mut Types,
    functions: &IndexVec<FunctionId, Function>,
    body: &Body,
    abilities: Abilities,
) -> Lowered<Body> {
    let mut unknown = None;
    let body = rewrite(types, body, |rewriter, value| {
        let (op, ty, out) = (rewriter.translated(value), body[value].ty, &mut rewriter.out);
        let Op::Call(call) = op else {
            return written_out(out, abilities, &op, ty).map_or(Step::Keep, Step::Replace);
        };
        let Callee::Function(callee) = call.callee else { unreachable!("a kernel calls only by name") };
        let Definition::Intrinsic(name) = &functions[callee].definition else { unreachable!("calls are inlined") };
        intrinsic(out, abilities, stem(name), &call, ty).unwrap_or_else(|| {
            unknown.get_or_insert((out.span, name));
            Step::Keep
        })
    });
    let Some((span, name)) = unknown else { return Ok(body) };
    let help = "use a function of `std::gpu`, or write the operation in Thrust";
    refuse(span, "call this intrinsic", format!("SPIR-V has nothing like `{name}`"), help)
}

pub(crate) fn written_out(out: &mut Emitter<'_>, abilities: Abilities, op: &Op, ty: TypeId) -> Option<Value> {
    let is_float = out.types.float(ty).is_some();
    match *op {
        Op::Binary(BinaryOp::Remainder, left, right) | Op::Gpu(GpuOp::Fast(BinaryOp::Remainder, left, right))
            if is_float =>
        {
            Some(floats::remainder(out, left, right))
        }
        Op::Binary(op @ (BinaryOp::Divide | BinaryOp::Remainder), left, right) if !is_float => {
            Some(integers::divide(out, abilities, op, left, right))
        }
        Op::Convert(operand) if out.types.float(out.ty(operand)).is_some() && !is_float => {
            Some(floats::to_integer(out, abilities, operand, ty))
        }
        Op::Convert(operand) if is_float => {
            let int = out.types.int(out.ty(operand))?;
            match out.ty(operand) {
                TypeId::U32 => Some(floats::from_word(out, operand, ty)),
                _ => (int.bits > 32).then(|| floats::from_wide(out, operand, ty)),
            }
        }
        _ => None,
    }
}

fn intrinsic(out: &mut Emitter<'_>, abilities: Abilities, stem: &str, call: &Call, ty: TypeId) -> Option<Step> {
    let arguments = &call.arguments[..];
    let result = if matches!(stem, "assume" | "prefetch" | "donothing") {
        return Some(Step::Done);
    } else if stem == "expect" {
        *arguments.first()?
    } else if let Some(operation) = stem.strip_suffix(".with.overflow") {
        let (value, overflowed) = integers::with_overflow(out, abilities, operation, arguments)?;
        for (index, part) in (0..).zip([value, overflowed]) {
            let field = out.field(call.destination?, index);
            let part = out.convert(part, out.pointee(field));
            out.store(field, part);
        }
        return Some(Step::Done);
    } else if let Some(operation) = stem.strip_prefix("vector.reduce.") {
        let (&first, rest) = arguments.split_first()?;
        rest.iter().try_fold(first, |so_far, &lane| {
            let op = match operation {
                "add" | "fadd" => BinaryOp::Add,
                "mul" | "fmul" => BinaryOp::Multiply,
                "and" => BinaryOp::And,
                "or" => BinaryOp::Or,
                "xor" => BinaryOp::Xor,
                "fmin" => return function(out, abilities, "minnum", &[so_far, lane]),
                "fmax" => return function(out, abilities, "maxnum", &[so_far, lane]),
                _ => return function(out, abilities, operation.trim_start_matches('f'), &[so_far, lane]),
            };
            Some(out.binary(op, so_far, lane))
        })?
    } else {
        function(out, abilities, stem, arguments)?
    };
    Some(Step::Replace(out.convert(result, ty)))
}

fn function(out: &mut Emitter<'_>, abilities: Abilities, stem: &str, arguments: &[Value]) -> Option<Value> {
    let ty = out.ty(*arguments.first()?);
    if out.types.float(ty).is_some() {
        floats::intrinsic(out, stem, arguments)
    } else {
        out.types.int(ty).and_then(|_| integers::intrinsic(out, abilities, stem, arguments))
    }
}
