//! `memref.copy` of strided buffers as loops. MLIR's own lowering calls a library that programs are not linked with.

use melior::ir::operation::OperationLike;
use melior::ir::r#type::MemRefType;
use melior::ir::{ShapedTypeLike, TypeLike, ValueLike};

use crate::Module;
use crate::builder::{Builder, Value};

pub fn lower(module: &Module<'_>) {
    let b = module.builder();
    for copy in module.operations(|name| name == "memref.copy") {
        let (Some(block), Ok(source), Ok(target)) = (copy.block(), copy.operand(0), copy.operand(1)) else { continue };
        let [Ok(from), Ok(to)] = [source, target].map(|buffer| MemRefType::try_from(buffer.r#type())) else { continue };
        if is_dense(from) && is_dense(to) {
            continue;
        }
        b.move_before(block, Some(copy));
        b.location.set(copy.location());
        copy_from(&b, [source, target], from, &[]);
        // SAFETY: the operation has no results, and is not used again.
        unsafe { mlir_sys::mlirOperationDestroy(copy.to_raw()) };
    }
}

fn is_dense(ty: MemRefType<'_>) -> bool {
    // SAFETY: the type is a ranked memref, whose layout lives as long as its context.
    unsafe { mlir_sys::mlirAffineMapIsIdentity(mlir_sys::mlirMemRefTypeGetAffineMap(ty.to_raw())) }
}

/// Copies the elements whose first indices are `outer`.
fn copy_from<'c>(b: &Builder<'c>, [source, target]: [Value<'c>; 2], ty: MemRefType<'c>, outer: &[Value<'c>]) {
    if outer.len() == ty.rank() {
        let element = b.op("memref.load", &[&[source], outer].concat()).value(ty.element());
        b.op("memref.store", &[&[element, target], outer].concat()).finish();
        return;
    }
    let extent = b.arithmetic("memref.dim", &[source, b.index(outer.len() as i64)]);
    b.simple_loop([b.index(0), extent, b.index(1)], |index| {
        copy_from(b, [source, target], ty, &[outer, &[index]].concat());
    });
}
