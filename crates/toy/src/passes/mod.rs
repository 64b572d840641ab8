//! The passes on the dialect.

mod check;
mod infer;
mod inline;
mod simplify;

use crate::dialect::{Function, Module, OpKind, verify};
use crate::{Chapter, Error, Observer, Pass, Result};

const INLINE: Pass = Pass::new("Inliner", "inline");
const INFER_SHAPES: Pass = Pass::new("ShapeInferencePass", "toy-shape-inference");

/// Runs what `-opt` runs on the dialect in that chapter.
pub fn optimize(module: &mut Module, chapter: Chapter, observer: &mut dyn Observer) -> Result<()> {
    check::check_shapes(module)?;
    let passes: &[Pass] = if chapter.has_structs() {
        &[INLINE, Pass::CANONICALIZE, INFER_SHAPES, Pass::CANONICALIZE, Pass::CSE]
    } else if chapter.has_inliner() {
        &[INLINE, INFER_SHAPES, Pass::CANONICALIZE, Pass::CSE]
    } else {
        &[Pass::CANONICALIZE]
    };
    for &pass in passes {
        observer.before(pass, module);
        match pass {
            INLINE => inline::inline(module, chapter)?,
            INFER_SHAPES => infer::infer_shapes(module)?,
            Pass::CSE => module.functions.iter_mut().for_each(simplify::merge_equal_ops),
            _ => module.functions.iter_mut().for_each(|function| simplify::canonicalize(function, chapter)),
        }
        verify(module)?;
        observer.after(pass, module);
    }
    Ok(())
}

/// The `main` of an optimised module, if it has one. It holds only constants, sums, products, transposes, reshapes,
/// prints and a return, all on ranked tensors, and a reshape keeps the number of elements.
pub fn lowerable(module: &Module) -> Result<Option<&Function>> {
    let illegal = |name: &str| format!("failed to legalize operation '{name}' that was explicitly marked illegal");
    for function in &module.functions {
        if &*function.name != "main" || !function.parameters.is_empty() || function.result.is_some() {
            let error = Error::at(&function.location, illegal("toy.func"));
            return Err(error.note("only `main` can be lowered, and it has to take and return nothing"));
        }
        for op in &function.ops {
            let count = |value| function[value].shape().map(|shape| shape.count());
            let ranked = op.operands.iter().chain(&op.result).all(|&value| count(value).is_some());
            let legal = match &op.kind {
                OpKind::Cast | OpKind::Access(_) | OpKind::Call(_) => false,
                OpKind::Reshape => ranked && count(op.operands[0]) == op.result.and_then(count),
                _ => ranked,
            };
            if !legal {
                return Err(inline::explain(Error::at(&op.location, illegal(op.kind.name())), op, module));
            }
        }
    }
    Ok(module.functions.first())
}
