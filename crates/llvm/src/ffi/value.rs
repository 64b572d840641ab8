//! Contexts, types, constants and the properties of values.

use llvm_sys::comdat::*;
use llvm_sys::core::*;
use llvm_sys::target::{LLVMABIAlignmentOfType, LLVMABISizeOfType, LLVMSizeOfTypeInBits, LLVMStoreSizeOfType};
use llvm_sys::*;
use thrust_ir::FloatType;

use super::*;

/// Where a function's own attributes stand. Its result's are at 0, and its parameters' count from 1.
pub const FUNCTION_INDEX: u32 = LLVMAttributeFunctionIndex;

impl Context {
    pub fn create() -> Context {
        // SAFETY: takes nothing.
        Context(unsafe { LLVMContextCreate() })
    }
}

fn attribute_kind(name: &str) -> u32 {
    // SAFETY: the length is the text's.
    let kind = unsafe { LLVMGetEnumAttributeKindForName(chars(name), name.len()) };
    assert!(kind != 0, "LLVM has no attribute `{name}`");
    kind
}

methods!(Context as context {
    fn dispose() = LLVMContextDispose(context);
    fn module(name: &str) -> RawModule = LLVMModuleCreateWithNameInContext(c_text(name).as_ptr(), context);
    fn builder() -> Builder = LLVMCreateBuilderInContext(context);
    /// A block that is in no function yet.
    fn block() -> Block = LLVMCreateBasicBlockInContext(context, UNNAMED);

    fn void() -> Ty = LLVMVoidTypeInContext(context);
    fn int(bits: u64) -> Ty = LLVMIntTypeInContext(context, bits as u32);
    fn float(float: FloatType) -> Ty = match float {
        FloatType::F32 => LLVMFloatTypeInContext(context),
        FloatType::F64 => LLVMDoubleTypeInContext(context),
        FloatType::F80 => LLVMX86FP80TypeInContext(context),
        FloatType::F128 => LLVMFP128TypeInContext(context),
        FloatType::DoubleDouble => LLVMPPCFP128TypeInContext(context),
    };
    fn pointer(space: u32) -> Ty = LLVMPointerTypeInContext(context, space);
    fn bytes(count: u64) -> Ty = LLVMArrayType2(LLVMInt8TypeInContext(context), count);
    fn structure(fields: &[Ty]) -> Ty = LLVMStructTypeInContext(context, list(fields), fields.len() as u32, 0);
    fn named_structure(name: &str, fields: &[Ty], packed: bool) -> Ty = {
        let ty = LLVMStructCreateNamed(context, c_text(name).as_ptr());
        LLVMStructSetBody(ty, list(fields), fields.len() as u32, packed.into());
        ty
    };

    fn const_struct(fields: &[Val]) -> Val = LLVMConstStructInContext(context, list(fields), fields.len() as u32, 0);
    fn const_bytes(bytes: &[u8]) -> Val = LLVMConstStringInContext2(context, bytes.as_ptr().cast(), bytes.len(), 1);
    fn const_vector(lanes: &[Val]) -> Val = { let _ = context; LLVMConstVector(list(lanes), lanes.len() as u32) };

    fn attribute(name: &str) -> Attribute = LLVMCreateEnumAttribute(context, attribute_kind(name), 0);
    fn number_attribute(name: &str, number: u64) -> Attribute =
        LLVMCreateEnumAttribute(context, attribute_kind(name), number);
    fn type_attribute(name: &str, ty: Ty) -> Attribute = LLVMCreateTypeAttribute(context, attribute_kind(name), ty.0);
    fn text_attribute(key: &str, text: &str) -> Attribute =
        LLVMCreateStringAttribute(context, chars(key), key.len() as u32, chars(text), text.len() as u32);

    fn text_node(text: &str) -> Meta = LLVMMDStringInContext2(context, chars(text), text.len());
    fn node(parts: &[Meta]) -> Meta = LLVMMDNodeInContext2(context, list(parts), parts.len());
    fn annotate(instruction: Val, kind: &str, node: Meta) = LLVMSetMetadata(
        instruction.0,
        LLVMGetMDKindIDInContext(context, chars(kind), kind.len() as u32),
        LLVMMetadataAsValue(context, node.0),
    );
});

methods!(Ty as ty {
    fn array(count: u64) -> Ty = LLVMArrayType2(ty, count);
    fn vector(count: u32) -> Ty = LLVMVectorType(ty, count);
    fn function(parameters: &[Ty], variadic: bool) -> Ty =
        LLVMFunctionType(ty, list(parameters), parameters.len() as u32, variadic.into());
    fn result() -> Ty = LLVMGetReturnType(ty);
    fn lanes() -> Option<u32> = (LLVMGetTypeKind(ty) == LLVMTypeKind::LLVMVectorTypeKind).then(|| LLVMGetVectorSize(ty));
    fn lane() -> Ty = LLVMGetElementType(ty);

    fn zero() -> Val = LLVMConstNull(ty);
    fn undefined() -> Val = LLVMGetUndef(ty);
    fn poison() -> Val = LLVMGetPoison(ty);
    /// The number is cut to the type's width.
    fn const_int(bits: u128) -> Val = LLVMConstIntOfArbitraryPrecision(ty, 2, [bits as u64, (bits >> 64) as u64].as_ptr());
    fn const_float(bits: u128) -> Val = LLVMConstFPFromBits(ty, [bits as u64, (bits >> 64) as u64].as_ptr());
    fn const_named_struct(fields: &[Val]) -> Val = LLVMConstNamedStruct(ty, list(fields), fields.len() as u32);
    fn const_array(elements: &[Val]) -> Val = LLVMConstArray2(ty, list(elements), elements.len() as u64);
    fn assembly(text: &str, constraints: &str, assembly: &thrust_ir::Assembly) -> Val = LLVMGetInlineAsm(
        ty,
        chars(text),
        text.len(),
        chars(constraints),
        constraints.len(),
        assembly.side_effects.into(),
        assembly.align_stack.into(),
        if assembly.intel_syntax {
            LLVMInlineAsmDialect::LLVMInlineAsmDialectIntel
        } else {
            LLVMInlineAsmDialect::LLVMInlineAsmDialectATT
        },
        assembly.may_unwind.into(),
    );
});

methods!(Sizes as sizes {
    fn size(ty: Ty) -> u64 = LLVMABISizeOfType(sizes, ty.0);
    fn stored_size(ty: Ty) -> u64 = LLVMStoreSizeOfType(sizes, ty.0);
    fn bits(ty: Ty) -> u64 = LLVMSizeOfTypeInBits(sizes, ty.0);
    fn align(ty: Ty) -> u64 = LLVMABIAlignmentOfType(sizes, ty.0);
});

impl Val {
    /// What an instruction without a result gives.
    pub const NONE: Val = Val(std::ptr::null_mut());
}

methods!(Val as value {
    fn ty() -> Ty = LLVMTypeOf(value);
    fn metadata() -> Meta = LLVMValueAsMetadata(value);
    fn is_constant() -> bool = LLVMIsConstant(value) != 0;
    fn erase() = LLVMInstructionEraseFromParent(value);
    fn set_operand(index: u32, operand: Val) = LLVMSetOperand(value, index, operand.0);

    fn const_offset(byte: Ty, offset: Val) -> Val = LLVMConstGEP2(byte.0, value, list(&[offset]), 1);
    /// From a pointer to a pointer in any space, or to an integer.
    fn const_pointer_cast(to: Ty) -> Val = LLVMConstPointerCast(value, to.0);
    fn const_to_pointer(to: Ty) -> Val = LLVMConstIntToPtr(value, to.0);

    fn set_align(bytes: u64) = LLVMSetAlignment(value, bytes as u32);
    fn set_volatile() = LLVMSetVolatile(value, 1);
    fn set_ordering(ordering: LLVMAtomicOrdering) = LLVMSetOrdering(value, ordering);
    fn set_atomic_scope(name: &str) =
        LLVMSetAtomicSyncScopeID(value, LLVMGetSyncScopeID(LLVMGetValueContext(value), chars(name), name.len()));
    fn set_fast_math(flags: LLVMFastMathFlags) = if !LLVMIsAInstruction(value).is_null() && LLVMCanValueUseFastMathFlags(value) != 0 {
        LLVMSetFastMathFlags(value, flags);
    };
    fn add_incoming(incoming: Val, from: Block) = LLVMAddIncoming(value, list(&[incoming]), list(&[from]), 1);
    fn add_call_attribute(index: u32, attribute: Attribute) = LLVMAddCallSiteAttribute(value, index, attribute.0);
    fn set_call_convention(number: u32) = LLVMSetInstructionCallConv(value, number);

    fn set_linkage(linkage: LLVMLinkage) = LLVMSetLinkage(value, linkage);
    fn hide() = LLVMSetVisibility(value, LLVMVisibility::LLVMHiddenVisibility);
    /// Promises that the definition is in the same executable or shared object.
    fn set_local() = shim::thrust_set_local(value);
    fn set_dll_storage(class: LLVMDLLStorageClass) = LLVMSetDLLStorageClass(value, class);
    fn set_mergeable() = LLVMSetUnnamedAddress(value, LLVMUnnamedAddr::LLVMGlobalUnnamedAddr);
    fn set_initialiser(constant: Val) = LLVMSetInitializer(value, constant.0);
    fn set_constant() = LLVMSetGlobalConstant(value, 1);
    fn set_thread_model(model: LLVMThreadLocalMode) = LLVMSetThreadLocalMode(value, model);
    fn stored_type() -> Ty = LLVMGlobalGetValueType(value);
    fn is_declaration() -> bool = LLVMIsDeclaration(value) != 0;
    /// Puts a definition into a group of its own name.
    fn set_comdat(selection: LLVMComdatSelectionKind) = {
        let comdat = LLVMGetOrInsertComdat(LLVMGetGlobalParent(value), LLVMGetValueName2(value, &mut 0));
        LLVMSetComdatSelectionKind(comdat, selection);
        LLVMSetComdat(value, comdat);
    };
    fn has_comdat() -> bool = !LLVMGetComdat(value).is_null();

    fn parameter(index: u32) -> Val = LLVMGetParam(value, index);
    fn parameters() -> Vec<Val> = (0..LLVMCountParams(value)).map(|index| Val(LLVMGetParam(value, index))).collect::<Vec<_>>();
    fn has_attribute(index: u32, name: &str) -> bool = !LLVMGetEnumAttributeAtIndex(value, index, attribute_kind(name)).is_null();
    fn add_attribute(index: u32, attribute: Attribute) = LLVMAddAttributeAtIndex(value, index, attribute.0);
    fn set_convention(number: u32) = LLVMSetFunctionCallConv(value, number);
    fn append(block: Block) = LLVMAppendExistingBasicBlock(value, block.0);

    fn intrinsic_fits() -> bool = shim::thrust_intrinsic_fits(value);
    fn upgrade_intrinsic() = shim::thrust_upgrade_intrinsic(value);
    fn try_upgrade_intrinsic() -> bool = shim::thrust_try_upgrade_intrinsic(value);
});

#[derive(Clone, Copy)]
pub struct IntrinsicId(pub(super) u32);

impl IntrinsicId {
    /// The name of an overloaded intrinsic may have any suffix.
    pub fn named(name: &str) -> Option<IntrinsicId> {
        // SAFETY: the length is the text's.
        let id = name.starts_with("llvm.").then(|| unsafe { LLVMLookupIntrinsicID(chars(name), name.len()) })?;
        (id != 0).then_some(IntrinsicId(id))
    }
}

methods!(IntrinsicId as id {
    fn is_overloaded() -> bool = LLVMIntrinsicIsOverloaded(id) != 0;
    fn base_name() -> String = take_message(shim::thrust_intrinsic_base_name(id));
    /// In LLVM's notation, for one that is not overloaded.
    fn ty(context: Context) -> String = take_message(LLVMPrintTypeToString(LLVMIntrinsicGetType(context.0, id, std::ptr::null_mut(), 0)));
});
