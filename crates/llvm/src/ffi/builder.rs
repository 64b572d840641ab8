//! Instructions.

use llvm_sys::core::*;
use llvm_sys::*;

use super::*;

methods!(Builder as builder {
    fn dispose() = LLVMDisposeBuilder(builder);
    fn move_to_end(block: Block) = LLVMPositionBuilderAtEnd(builder, block.0);
    fn move_before(instruction: Val) = LLVMPositionBuilderBefore(builder, instruction.0);
    fn block() -> Block = LLVMGetInsertBlock(builder);
    fn set_location(location: Meta) = LLVMSetCurrentDebugLocation2(builder, location.0);
    fn let_floats_trap() = shim::thrust_let_floats_trap(builder);

    fn jump(to: Block) -> Val = LLVMBuildBr(builder, to.0);
    fn branch(condition: Val, then: Block, otherwise: Block) -> Val =
        LLVMBuildCondBr(builder, condition.0, then.0, otherwise.0);
    fn ret(value: Option<Val>) -> Val = match value {
        Some(value) => LLVMBuildRet(builder, value.0),
        None => LLVMBuildRetVoid(builder),
    };
    fn unreachable() -> Val = LLVMBuildUnreachable(builder);
    fn phi(ty: Ty) -> Val = LLVMBuildPhi(builder, ty.0, UNNAMED);
    fn call(ty: Ty, callee: Val, arguments: &[Val]) -> Val =
        LLVMBuildCall2(builder, ty.0, callee.0, list(arguments), arguments.len() as u32, UNNAMED);
    fn va_arg(list: Val, ty: Ty) -> Val = LLVMBuildVAArg(builder, list.0, ty.0, UNNAMED);

    fn alloca(ty: Ty, align: u64) -> Val = aligned(LLVMBuildAlloca(builder, ty.0, UNNAMED), align);
    fn load(ty: Ty, address: Val, align: u64) -> Val = aligned(LLVMBuildLoad2(builder, ty.0, address.0, UNNAMED), align);
    fn store(value: Val, address: Val, align: u64) -> Val = aligned(LLVMBuildStore(builder, value.0, address.0), align);
    /// Steps over `index` values of a type, within one allocation.
    fn step(ty: Ty, base: Val, index: Val) -> Val = LLVMBuildInBoundsGEP2(builder, ty.0, base.0, list(&[index]), 1, UNNAMED);
    /// The same for an index that is never negative.
    fn step_forward(ty: Ty, base: Val, index: Val) -> Val = LLVMBuildGEPWithNoWrapFlags(
        builder, ty.0, base.0, list(&[index]), 1, UNNAMED, LLVMGEPFlagInBounds | LLVMGEPFlagNUW,
    );
    fn copy_bytes(to: Val, to_align: u64, from: Val, from_align: u64, size: Val) -> Val =
        LLVMBuildMemCpy(builder, to.0, to_align as u32, from.0, from_align as u32, size.0);
    fn move_bytes(to: Val, from: Val, size: Val) -> Val = LLVMBuildMemMove(builder, to.0, 1, from.0, 1, size.0);
    fn fill_bytes(to: Val, byte: Val, size: Val) -> Val = LLVMBuildMemSet(builder, to.0, byte.0, size.0, 1);
    fn atomic(op: LLVMAtomicRMWBinOp, address: Val, value: Val, ordering: LLVMAtomicOrdering) -> Val =
        LLVMBuildAtomicRMW(builder, op, address.0, value.0, ordering, 0);
    fn compare_exchange(
        address: Val, expected: Val, desired: Val, success: LLVMAtomicOrdering, failure: LLVMAtomicOrdering,
    ) -> Val = LLVMBuildAtomicCmpXchg(builder, address.0, expected.0, desired.0, success, failure, 0);

    // The general forms of these two ignore `let_floats_trap`.
    fn binary(op: LLVMOpcode, left: Val, right: Val) -> Val = match op {
        LLVMOpcode::LLVMFAdd => LLVMBuildFAdd(builder, left.0, right.0, UNNAMED),
        LLVMOpcode::LLVMFSub => LLVMBuildFSub(builder, left.0, right.0, UNNAMED),
        LLVMOpcode::LLVMFMul => LLVMBuildFMul(builder, left.0, right.0, UNNAMED),
        LLVMOpcode::LLVMFDiv => LLVMBuildFDiv(builder, left.0, right.0, UNNAMED),
        LLVMOpcode::LLVMFRem => LLVMBuildFRem(builder, left.0, right.0, UNNAMED),
        _ => LLVMBuildBinOp(builder, op, left.0, right.0, UNNAMED),
    };
    fn cast(op: LLVMOpcode, value: Val, to: Ty) -> Val = match op {
        LLVMOpcode::LLVMFPExt => LLVMBuildFPExt(builder, value.0, to.0, UNNAMED),
        LLVMOpcode::LLVMFPTrunc => LLVMBuildFPTrunc(builder, value.0, to.0, UNNAMED),
        LLVMOpcode::LLVMSIToFP => LLVMBuildSIToFP(builder, value.0, to.0, UNNAMED),
        LLVMOpcode::LLVMUIToFP => LLVMBuildUIToFP(builder, value.0, to.0, UNNAMED),
        _ => LLVMBuildCast(builder, op, value.0, to.0, UNNAMED),
    };
    fn resize(value: Val, to: Ty, signed: bool) -> Val = LLVMBuildIntCast2(builder, value.0, to.0, signed.into(), UNNAMED);
    fn pointer_cast(value: Val, to: Ty) -> Val = LLVMBuildPointerCast(builder, value.0, to.0, UNNAMED);
    fn negate(value: Val) -> Val = LLVMBuildNeg(builder, value.0, UNNAMED);
    fn negate_float(value: Val) -> Val = LLVMBuildFNeg(builder, value.0, UNNAMED);
    fn not(value: Val) -> Val = LLVMBuildNot(builder, value.0, UNNAMED);
    fn compare_ints(predicate: LLVMIntPredicate, left: Val, right: Val) -> Val =
        LLVMBuildICmp(builder, predicate, left.0, right.0, UNNAMED);
    fn compare_floats(predicate: LLVMRealPredicate, left: Val, right: Val) -> Val =
        LLVMBuildFCmp(builder, predicate, left.0, right.0, UNNAMED);
    fn select(condition: Val, if_true: Val, if_false: Val) -> Val =
        LLVMBuildSelect(builder, condition.0, if_true.0, if_false.0, UNNAMED);

    fn lane(vector: Val, index: Val) -> Val = LLVMBuildExtractElement(builder, vector.0, index.0, UNNAMED);
    fn with_lane(vector: Val, index: Val, lane: Val) -> Val =
        LLVMBuildInsertElement(builder, vector.0, lane.0, index.0, UNNAMED);
    fn shuffle(first: Val, second: Val, mask: Val) -> Val = LLVMBuildShuffleVector(builder, first.0, second.0, mask.0, UNNAMED);
    fn field(structure: Val, index: u32) -> Val = LLVMBuildExtractValue(builder, structure.0, index, UNNAMED);
    fn with_field(structure: Val, index: u32, field: Val) -> Val =
        LLVMBuildInsertValue(builder, structure.0, field.0, index, UNNAMED);
});

fn aligned(instruction: LLVMValueRef, align: u64) -> LLVMValueRef {
    Val(instruction).set_align(align);
    instruction
}
