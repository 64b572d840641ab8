//! The passes of MLIR that we run.

use melior::pass::PassManager;
use mlir_sys::MlirPass;
use thrust_toy::Pass;

#[derive(Clone, Copy)]
pub struct Step {
    pub pass: Pass,
    create: unsafe extern "C" fn() -> MlirPass,
    on_functions: bool,
}

impl Step {
    const fn new(name: &'static str, argument: &'static str, create: unsafe extern "C" fn() -> MlirPass) -> Step {
        Step { pass: Pass::new(name, argument), create, on_functions: false }
    }

    const fn on_functions(self) -> Step {
        Step { on_functions: true, ..self }
    }

    pub const fn on_module(self) -> Step {
        Step { on_functions: false, ..self }
    }

    pub fn add_to(&self, manager: &PassManager<'_>) {
        // SAFETY: each constructor takes nothing and gives a new pass, which the manager then owns.
        let pass = unsafe { melior::pass::Pass::from_raw((self.create)()) };
        if self.on_functions { manager.nested_under("func.func").add_pass(pass) } else { manager.add_pass(pass) }
    }
}

pub const CANONICALIZE: Step =
    Step { pass: Pass::CANONICALIZE, create: mlir_sys::mlirCreateTransformsCanonicalizer, on_functions: true };
pub const CSE: Step = Step { pass: Pass::CSE, create: mlir_sys::mlirCreateTransformsCSE, on_functions: true };
pub const FUSE_LOOPS: Step =
    Step::new("AffineLoopFusion", "affine-loop-fusion", mlir_sys::mlirCreateAffineAffineLoopFusion).on_functions();
pub const REPLACE_SCALARS: Step =
    Step::new("AffineScalarReplacement", "affine-scalrep", mlir_sys::mlirCreateAffineAffineScalarReplacement)
        .on_functions();
pub const ADD_DEBUG_SCOPES: Step = Step::new(
    "DIScopeForLLVMFuncOpPass",
    "ensure-debug-info-scope-on-llvm-func",
    mlir_sys::mlirCreateLLVMDIScopeForLLVMFuncOpPass,
);

/// Rewrites what has no direct lowering to the LLVM dialect. Only a user's module can hold any.
pub const EXPAND: [Step; 6] = [
    Step::new("ConvertMathToFuncs", "convert-math-to-funcs", mlir_sys::mlirCreateConversionConvertMathToFuncs),
    Step::new("ConvertVectorToSCF", "convert-vector-to-scf", mlir_sys::mlirCreateConversionConvertVectorToSCF),
    Step::new("AffineExpandIndexOps", "affine-expand-index-ops", mlir_sys::mlirCreateAffineAffineExpandIndexOps),
    Step::new("ExpandReallocPass", "expand-realloc", mlir_sys::mlirCreateMemRefExpandReallocPass),
    Step::new(
        "ExpandStridedMetadataPass",
        "expand-strided-metadata",
        mlir_sys::mlirCreateMemRefExpandStridedMetadataPass,
    ),
    Step::new("ArithExpandOpsPass", "arith-expand", mlir_sys::mlirCreateArithArithExpandOpsPass),
];

pub const TO_LLVM: [Step; 11] = [
    Step::new("LowerAffinePass", "lower-affine", mlir_sys::mlirCreateConversionLowerAffinePass),
    Step::new("SCFToControlFlowPass", "convert-scf-to-cf", mlir_sys::mlirCreateConversionSCFToControlFlowPass),
    Step::new(
        "ConvertVectorToLLVMPass",
        "convert-vector-to-llvm",
        mlir_sys::mlirCreateConversionConvertVectorToLLVMPass,
    ),
    Step::new("ConvertMathToLLVMPass", "convert-math-to-llvm", mlir_sys::mlirCreateConversionConvertMathToLLVMPass),
    Step::new(
        "FinalizeMemRefToLLVMConversionPass",
        "finalize-memref-to-llvm",
        mlir_sys::mlirCreateConversionFinalizeMemRefToLLVMConversionPass,
    ),
    Step::new(
        "ArithToLLVMConversionPass",
        "convert-arith-to-llvm",
        mlir_sys::mlirCreateConversionArithToLLVMConversionPass,
    ),
    Step::new("ConvertIndexToLLVMPass", "convert-index-to-llvm", mlir_sys::mlirCreateConversionConvertIndexToLLVMPass),
    Step::new("UBToLLVMConversionPass", "convert-ub-to-llvm", mlir_sys::mlirCreateConversionUBToLLVMConversionPass),
    Step::new("ConvertFuncToLLVMPass", "convert-func-to-llvm", mlir_sys::mlirCreateConversionConvertFuncToLLVMPass),
    Step::new(
        "ConvertControlFlowToLLVMPass",
        "convert-cf-to-llvm",
        mlir_sys::mlirCreateConversionConvertControlFlowToLLVMPass,
    ),
    Step::new(
        "ReconcileUnrealizedCastsPass",
        "reconcile-unrealized-casts",
        mlir_sys::mlirCreateConversionReconcileUnrealizedCastsPass,
    ),
];
