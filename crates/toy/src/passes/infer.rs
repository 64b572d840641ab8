//! Shape inference: each unranked result takes its shape from its operands.

use crate::dialect::{Constant, Module, OpKind, Type};
use crate::{Error, Result};

pub fn infer_shapes(module: &mut Module) -> Result<()> {
    for index in 0..module.functions.len() {
        let mut unknown = 0;
        for position in 0..module.functions[index].ops.len() {
            let function = &module.functions[index];
            let op = &function.ops[position];
            let Some(result) = op.result.filter(|&result| function[result].shape().is_none()) else { continue };
            let shapes: Option<Vec<_>> = op.operands.iter().map(|&operand| function[operand].shape()).collect();
            let shape = match (&op.kind, shapes) {
                (_, None) => {
                    unknown += 1;
                    continue;
                }
                (OpKind::Constant(Constant::Tensor(dense)), _) => dense.shape().clone(),
                (OpKind::Add | OpKind::Mul | OpKind::Cast, Some(shapes)) => shapes[0].clone(),
                (OpKind::Transpose, Some(shapes)) => shapes[0].reversed(),
                _ => {
                    let message = "unable to infer shape of operation without shape inference interface";
                    return Err(super::inline::explain(Error::at(&op.location, message), op, module));
                }
            };
            module.functions[index][result] = Type::Ranked(shape);
        }
        if unknown > 0 {
            let message = format!("Shape inference failed, {unknown} operations couldn't be inferred");
            let error = Error::at(&module.functions[index].location, message);
            return Err(error.note("the parameters of a function that is not inlined have no known shape"));
        }
    }
    Ok(())
}
