//! An MLIR context with the dialects that we use, and the errors that it reports.

use std::cell::RefCell;
use std::rc::Rc;

use melior::diagnostic::DiagnosticSeverity;
use mlir_sys::MlirDialectHandle;

/// Naming these one by one keeps all other dialects out of the executable.
const DIALECTS: [unsafe extern "C" fn() -> MlirDialectHandle; 11] = [
    mlir_sys::mlirGetDialectHandle__affine__,
    mlir_sys::mlirGetDialectHandle__arith__,
    mlir_sys::mlirGetDialectHandle__cf__,
    mlir_sys::mlirGetDialectHandle__func__,
    mlir_sys::mlirGetDialectHandle__index__,
    mlir_sys::mlirGetDialectHandle__llvm__,
    mlir_sys::mlirGetDialectHandle__math__,
    mlir_sys::mlirGetDialectHandle__memref__,
    mlir_sys::mlirGetDialectHandle__scf__,
    mlir_sys::mlirGetDialectHandle__ub__,
    mlir_sys::mlirGetDialectHandle__vector__,
];

/// An error from MLIR.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub text: String,
    /// The inside of `loc(…)`, unless that is unknown.
    pub location: Option<String>,
    /// The file, line and column.
    pub position: Option<(String, usize, usize)>,
}

impl Message {
    pub(crate) fn new(location: melior::ir::Location<'_>, text: String) -> Message {
        // A debug scope is fused to the location that it belongs to.
        if location.is_fused() && location.fused_num_locations() == 1 {
            return Message::new(location.fused_location(0), text);
        }
        let position = location.is_file_line_col_range().then(|| {
            let file = location.file_line_col_range_filename().as_string_ref().as_str().unwrap_or_default().to_owned();
            (file, location.file_line_col_range_start_line(), location.file_line_col_range_start_column())
        });
        let location = location.to_string();
        let location = location.strip_prefix("loc(").and_then(|rest| rest.strip_suffix(')'));
        Message { text, location: location.filter(|&inside| inside != "unknown").map(str::to_owned), position }
    }

    pub(crate) fn unlocated(text: impl Into<String>) -> Message {
        Message { text: text.into(), ..Message::default() }
    }
}

pub struct Context {
    pub(crate) raw: melior::Context,
    first_error: Rc<RefCell<Option<Message>>>,
}

impl Context {
    /// With `threads`, MLIR runs a pass on several functions at once.
    pub fn new(threads: bool) -> Context {
        let raw = melior::Context::new_with_threading(threads);
        // SAFETY: the handles are static and the context is alive.
        unsafe {
            for handle in DIALECTS {
                mlir_sys::mlirDialectHandleLoadDialect(handle(), raw.to_raw());
            }
            mlir_sys::mlirRegisterAllLLVMTranslations(raw.to_raw());
        }
        let first_error = Rc::new(RefCell::new(None));
        let sink = first_error.clone();
        // MLIR hands what its other threads report to the thread that started them.
        raw.attach_diagnostic_handler(move |diagnostic| {
            if matches!(diagnostic.severity(), DiagnosticSeverity::Error) {
                sink.borrow_mut().get_or_insert_with(|| Message::new(diagnostic.location(), diagnostic.to_string()));
            }
            true
        });
        Context { raw, first_error }
    }

    /// Why the last step failed.
    pub(crate) fn take_error(&self) -> Message {
        self.first_error.take().unwrap_or_else(|| Message::unlocated("MLIR failed without giving a reason"))
    }
}
