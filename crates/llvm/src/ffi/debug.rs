//! Debug information. Sizes are in bytes here, and in bits in LLVM.

use std::ptr::null_mut;

use llvm_sys::core::{LLVMGetMDKindIDInContext, LLVMGlobalSetMetadata};
use llvm_sys::debuginfo::*;

use super::*;

/// Something named, and where it is declared.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub name: &'a str,
    pub scope: Meta,
    pub file: Meta,
    pub line: u32,
}

impl Meta {
    pub const NONE: Meta = Meta(null_mut());
}

const DW_TAG_STRUCTURE_TYPE: u32 = 0x13;

methods!(RawModule as module {
    fn debug_builder() -> DebugBuilder = LLVMCreateDIBuilder(module);
});

methods!(Context as context {
    fn location(line: u32, column: u32, scope: Meta) -> Meta =
        LLVMDIBuilderCreateDebugLocation(context, line, column, scope.0, null_mut());
    fn describe_global(global: Val, description: Meta) =
        LLVMGlobalSetMetadata(global.0, LLVMGetMDKindIDInContext(context, c"dbg".as_ptr(), 3), description.0);
});

methods!(Val as function {
    fn set_subprogram(subprogram: Meta) = LLVMSetSubprogram(function, subprogram.0);
});

methods!(Meta as placeholder {
    /// Deletes the placeholder.
    fn replace_with(node: Meta) = LLVMMetadataReplaceAllUsesWith(placeholder, node.0);
});

methods!(DebugBuilder as builder {
    fn finish() = {
        LLVMDIBuilderFinalize(builder);
        LLVMDisposeDIBuilder(builder);
    };
    fn file(name: &str, directory: &str) -> Meta =
        LLVMDIBuilderCreateFile(builder, chars(name), name.len(), chars(directory), directory.len());
    /// Debuggers know no Thrust, and C's expressions are the nearest.
    fn compile_unit(
        file: Meta, producer: &str, optimised: bool, kind: LLVMDWARFEmissionKind, inlining: bool, profiling: bool,
    ) -> Meta = LLVMDIBuilderCreateCompileUnit(
        builder, LLVMDWARFSourceLanguage::LLVMDWARFSourceLanguageC99, file.0, chars(producer), producer.len(),
        optimised.into(), UNNAMED, 0, 0, UNNAMED, 0, kind, 0, inlining.into(), profiling.into(), UNNAMED, 0, UNNAMED, 0,
    );
    /// It has no linkage name, by which alone gdb would know a C function.
    fn subprogram(at: Member, ty: Meta, is_local: bool, flags: LLVMDIFlags, optimised: bool) -> Meta =
        LLVMDIBuilderCreateFunction(
            builder, at.scope.0, chars(at.name), at.name.len(), UNNAMED, 0, at.file.0, at.line, ty.0,
            is_local.into(), 1, at.line, flags, optimised.into(),
        );
    fn block(parent: Meta, file: Meta, line: u32, column: u32) -> Meta =
        LLVMDIBuilderCreateLexicalBlock(builder, parent.0, file.0, line, column);
    fn in_other_file(scope: Meta, file: Meta) -> Meta = LLVMDIBuilderCreateLexicalBlockFile(builder, scope.0, file.0, 0);

    fn variable(at: Member, ty: Meta) -> Meta =
        LLVMDIBuilderCreateAutoVariable(builder, at.scope.0, chars(at.name), at.name.len(), at.file.0, at.line, ty.0, 1, 0, 0);
    /// Positions count from 1.
    fn parameter(at: Member, position: u32, ty: Meta) -> Meta = LLVMDIBuilderCreateParameterVariable(
        builder, at.scope.0, chars(at.name), at.name.len(), position, at.file.0, at.line, ty.0, 1, 0,
    );
    fn declare(storage: Val, variable: Meta, location: Meta, block: Block) = {
        let identity = LLVMDIBuilderCreateExpression(builder, null_mut(), 0);
        LLVMDIBuilderInsertDeclareRecordAtEnd(builder, storage.0, variable.0, identity, location.0, block.0);
    };
    fn global(at: Member, ty: Meta, is_local: bool) -> Meta = LLVMDIBuilderCreateGlobalVariableExpression(
        builder, at.scope.0, chars(at.name), at.name.len(), UNNAMED, 0, at.file.0, at.line, ty.0, is_local.into(),
        LLVMDIBuilderCreateExpression(builder, null_mut(), 0), null_mut(), 0,
    );

    fn basic_type(name: &str, size: u64, encoding: u32) -> Meta =
        LLVMDIBuilderCreateBasicType(builder, chars(name), name.len(), size * 8, encoding, 0);
    fn alias(name: &str, ty: Meta) -> Meta =
        LLVMDIBuilderCreateTypedef(builder, ty.0, chars(name), name.len(), null_mut(), 0, null_mut(), 0);
    fn pointer_type(to: Meta, size: u64) -> Meta = LLVMDIBuilderCreatePointerType(builder, to.0, size * 8, 0, 0, UNNAMED, 0);
    fn array_type(element: Meta, count: u32, size: u64, is_vector: bool) -> Meta = {
        let create = if is_vector { LLVMDIBuilderCreateVectorType } else { LLVMDIBuilderCreateArrayType };
        create(builder, size * 8, 0, element.0, &mut LLVMDIBuilderGetOrCreateSubrange(builder, 0, count.into()), 1)
    };
    /// The result comes first.
    fn function_type(types: &[Meta]) -> Meta =
        LLVMDIBuilderCreateSubroutineType(builder, null_mut(), list(types), types.len() as u32, LLVMDIFlagPrototyped);
    fn struct_placeholder(at: Member) -> Meta = LLVMDIBuilderCreateReplaceableCompositeType(
        builder, DW_TAG_STRUCTURE_TYPE, chars(at.name), at.name.len(), at.scope.0, at.file.0, at.line, 0, 0, 0,
        LLVMDIFlagFwdDecl, UNNAMED, 0,
    );
    fn field(at: Member, ty: Meta, offset: u64, size: u64) -> Meta = LLVMDIBuilderCreateMemberType(
        builder, at.scope.0, chars(at.name), at.name.len(), at.file.0, at.line, size * 8, 0, offset * 8, 0, ty.0,
    );
    /// Without a size, only a declaration.
    fn struct_type(at: Member, size: Option<u64>, fields: &[Meta]) -> Meta = LLVMDIBuilderCreateStructType(
        builder, at.scope.0, chars(at.name), at.name.len(), at.file.0, at.line, size.unwrap_or(0) * 8, 0,
        if size.is_some() { LLVMDIFlagZero } else { LLVMDIFlagFwdDecl }, null_mut(), list(fields), fields.len() as u32,
        0, null_mut(), UNNAMED, 0,
    );
});
