//! `toy.print` on a buffer: its text, its verifier, and its lowering to calls of `printf`.

use melior::dialect::llvm::r#type::{array, function};
use melior::ir::attribute::{DenseI32ArrayAttribute, FlatSymbolRefAttribute, TypeAttribute};
use melior::ir::operation::OperationLike;
use melior::ir::r#type::MemRefType;
use melior::ir::{Attribute, BlockLike, BlockRef, OperationRef, Region, ShapedTypeLike, Type, TypeLike, ValueLike};

use crate::Module;
use crate::builder::{Builder, Value};

const NAME: &str = "toy.print";

/// Only the generic form of a `toy.print` parses in MLIR's own tools, so the tutorial's form follows it as a comment.
pub fn print_comment(line: &str) -> Option<String> {
    let (operand, rest) = line.trim_start().strip_prefix("\"toy.print\"(")?.split_once(") : (")?;
    let (ty, _) = rest.split_once(") -> ()")?;
    Some(format!(" // {NAME} {operand} : {ty}"))
}

/// Checks an operation that MLIR does not know.
pub fn verify(operation: OperationRef<'_, '_>) -> Result<(), String> {
    let name = operation.name().as_string_ref().as_str().unwrap_or_default().to_owned();
    if name != NAME {
        return Err(format!("unregistered operation '{name}'"));
    }
    let is_buffer = |ty| MemRefType::try_from(ty).is_ok_and(|buffer| buffer.element().is_f64());
    let is_plain = operation.result_count() + operation.region_count() + operation.successor_count() == 0;
    match operation.operands().collect::<Vec<_>>()[..] {
        [operand] if is_plain && is_buffer(operand.r#type()) => Ok(()),
        _ => Err(format!("'{NAME}' op requires a single memref of 64-bit float values, and zero results")),
    }
}

pub fn lower(module: &Module<'_>) {
    let prints = module.operations(|name| name == NAME);
    if prints.is_empty() {
        return;
    }
    let b = module.builder();
    declare(&b, module);
    for print in prints {
        let (Some(block), Ok(buffer)) = (print.block(), print.operand(0)) else { continue };
        b.move_before(block, Some(print));
        b.location.set(print.location());
        let rank = MemRefType::try_from(buffer.r#type()).map_or(0, |ty| ty.rank());
        print_from(&b, buffer, rank, &[]);
        // SAFETY: the operation has no results, and is not used again.
        unsafe { mlir_sys::mlirOperationDestroy(print.to_raw()) };
    }
}

fn printf_type<'c>(b: &Builder<'c>) -> TypeAttribute<'c> {
    TypeAttribute::new(function(b.integer_type(32), &[b.pointer_type()], true))
}

fn declare<'c>(b: &Builder<'c>, module: &Module<'c>) {
    // SAFETY: the module outlives the builder.
    let body = unsafe { BlockRef::from_raw(module.raw.body().to_raw()) };
    b.move_before(body, body.first_operation());
    for (name, text) in [("nl", "\n\0"), ("frmt_spec", "%f \0")] {
        let ty = TypeAttribute::new(array(b.integer_type(8), text.len() as u32));
        let global = b.op("llvm.mlir.global", &[]).with("sym_name", b.string(name)).with("global_type", ty);
        let global = global.with("constant", Attribute::unit(b.context)).with("value", b.string(text));
        global.with("linkage", b.attribute("#llvm.linkage<internal>")).region(Region::new()).finish();
    }
    if super::find_function(module, "printf").is_none() {
        let printf = b.op("llvm.func", &[]).with("sym_name", b.string("printf"));
        printf.with("function_type", printf_type(b)).region(Region::new()).finish();
    }
}

fn printf<'c>(b: &Builder<'c>, format: &str, arguments: &[Value<'c>]) {
    let symbol = |name| FlatSymbolRefAttribute::new(b.context, name);
    let format = b.op("llvm.mlir.addressof", &[]).with("global_name", symbol(format)).value(b.pointer_type());
    let call = b.op("llvm.call", &[&[format], arguments].concat()).segments(&[1 + arguments.len(), 0]);
    let call = call.with("op_bundle_sizes", DenseI32ArrayAttribute::new(b.context, &[]));
    call.with("callee", symbol("printf")).with("var_callee_type", printf_type(b)).value(b.integer_type(32));
}

/// Prints the elements whose first indices are `outer`.
fn print_from<'c>(b: &Builder<'c>, buffer: Value<'c>, rank: usize, outer: &[Value<'c>]) {
    if outer.len() == rank {
        let element = b.op("memref.load", &[&[buffer], outer].concat()).value(Type::float64(b.context));
        return printf(b, "frmt_spec", &[element]);
    }
    let extent = b.arithmetic("memref.dim", &[buffer, b.index(outer.len() as i64)]);
    b.simple_loop([b.index(0), extent, b.index(1)], |index| {
        print_from(b, buffer, rank, &[outer, &[index]].concat());
        if outer.len() + 1 < rank {
            printf(b, "nl", &[]);
        }
    });
}
