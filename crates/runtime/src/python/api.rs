//! The part of CPython's stable ABI that modules use. It is looked up in the process, so that a program which is no
//! module does not depend on it.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{NonNull, null, null_mut};
use std::sync::OnceLock;

use crate::fault::{Class, Fault};

pub const STABLE_ABI: c_int = 3;
pub const FASTCALL_WITH_KEYWORDS: c_int = 0x82;
pub const IMMUTABLE_TYPE: u32 = 1 << 8;
/// A buffer with its format and strides, which may be read-only.
pub const RECORDS_RO: c_int = 0x1c;
pub const TP_DEALLOC: c_int = 52;
pub const TP_DOC: c_int = 56;
pub const TP_NEW: c_int = 65;
pub const TP_GETSET: c_int = 73;

#[repr(C)]
pub struct Object {
    references: isize,
    pub class: *mut Object,
}

#[repr(C)]
pub struct Method {
    pub name: *const c_char,
    pub code: *const c_void,
    pub flags: c_int,
    pub doc: *const c_char,
}

#[repr(C)]
pub struct GetSet {
    pub name: *const c_char,
    pub get: *const c_void,
    pub set: *const c_void,
    pub doc: *const c_char,
    pub closure: *const c_void,
}

impl GetSet {
    pub const END: GetSet = GetSet { name: null(), get: null(), set: null(), doc: null(), closure: null() };
}

#[repr(C)]
pub struct Slot(pub c_int, pub *const c_void);

#[repr(C)]
pub struct Spec {
    pub name: *const c_char,
    pub size: c_int,
    pub item_size: c_int,
    pub flags: u32,
    pub slots: *const Slot,
}

#[repr(C)]
pub struct ModuleDef {
    head: Object,
    for_python: [usize; 3],
    name: *const c_char,
    doc: *const c_char,
    state_size: isize,
    hooks: [usize; 5],
}

impl ModuleDef {
    pub fn new(name: *const c_char) -> ModuleDef {
        let head = Object { references: 1, class: null_mut() };
        ModuleDef { head, for_python: [0; 3], name, doc: null(), state_size: -1, hooks: [0; 5] }
    }
}

#[repr(C)]
pub struct Buffer {
    pub data: *mut u8,
    pub owner: *mut Object,
    pub length: isize,
    pub item_size: isize,
    pub read_only: c_int,
    pub rank: c_int,
    pub format: *const c_char,
    pub shape: *const i64,
    pub strides: *const i64,
    pub suboffsets: *const i64,
    pub internal: *mut c_void,
}

/// A Python exception has been set.
pub struct Raised;

pub fn check(status: c_int) -> Result<(), Raised> {
    if status < 0 { Err(Raised) } else { Ok(()) }
}

/// A reference that is given up when this is dropped.
pub struct Owned(NonNull<Object>);

impl Owned {
    /// # Safety
    /// `object` is a new reference, or null with an exception set.
    pub unsafe fn new(object: *mut Object) -> Result<Owned, Raised> {
        NonNull::new(object).map(Owned).ok_or(Raised)
    }

    pub fn get(&self) -> *mut Object {
        self.0.as_ptr()
    }

    pub fn into_raw(self) -> *mut Object {
        std::mem::ManuallyDrop::new(self).get()
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the reference is ours, and we hold the interpreter's lock.
        unsafe { (api().Py_DecRef)(self.get()) };
    }
}

macro_rules! api {
    ($($name:ident: $ty:ty,)*) => {
        #[expect(non_snake_case, reason = "the names are CPython's")]
        pub struct Api {
            $(pub $name: $ty,)*
        }

        fn find_all() -> Option<Api> {
            let find = |name: &str| {
                // SAFETY: the name ends in a zero byte.
                NonNull::new(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr().cast()) })
            };
            // SAFETY: these are the types that CPython declares.
            unsafe { Some(Api { $($name: std::mem::transmute::<NonNull<c_void>, $ty>(find(concat!(stringify!($name), "\0"))?),)* }) }
        }
    };
}

type O = *mut Object;

api! {
    _Py_NoneStruct: O,
    PyExc_BufferError: &'static O,
    PyExc_OverflowError: &'static O,
    PyExc_RuntimeError: &'static O,
    PyExc_TypeError: &'static O,
    PyExc_ValueError: &'static O,
    PyBool_FromLong: unsafe extern "C" fn(i64) -> O,
    PyBuffer_Release: unsafe extern "C" fn(*mut Buffer),
    PyCFunction_NewEx: unsafe extern "C" fn(*const Method, O, O) -> O,
    PyCapsule_GetPointer: unsafe extern "C" fn(O, *const c_char) -> *mut c_void,
    PyCapsule_New: unsafe extern "C" fn(*const c_void, *const c_char, unsafe extern "C" fn(O)) -> O,
    PyDict_Next: unsafe extern "C" fn(O, &mut isize, &mut O, &mut O) -> c_int,
    PyErr_Clear: unsafe extern "C" fn(),
    PyErr_ExceptionMatches: unsafe extern "C" fn(O) -> c_int,
    PyErr_Occurred: unsafe extern "C" fn() -> O,
    PyErr_SetString: unsafe extern "C" fn(O, *const c_char),
    PyEval_RestoreThread: unsafe extern "C" fn(*mut c_void),
    PyEval_SaveThread: unsafe extern "C" fn() -> *mut c_void,
    PyFloat_AsDouble: unsafe extern "C" fn(O) -> f64,
    PyFloat_FromDouble: unsafe extern "C" fn(f64) -> O,
    PyImport_ImportModule: unsafe extern "C" fn(*const c_char) -> O,
    PyLong_AsLongLong: unsafe extern "C" fn(O) -> i64,
    PyLong_AsUnsignedLongLong: unsafe extern "C" fn(O) -> u64,
    PyLong_AsVoidPtr: unsafe extern "C" fn(O) -> *mut c_void,
    PyLong_FromLongLong: unsafe extern "C" fn(i64) -> O,
    PyLong_FromUnsignedLongLong: unsafe extern "C" fn(u64) -> O,
    PyLong_FromVoidPtr: unsafe extern "C" fn(*mut c_void) -> O,
    PyModule_Create2: unsafe extern "C" fn(*mut ModuleDef, c_int) -> O,
    PyModule_GetNameObject: unsafe extern "C" fn(O) -> O,
    PyNumber_Index: unsafe extern "C" fn(O) -> O,
    PyOS_FSPath: unsafe extern "C" fn(O) -> O,
    PyObject_Call: unsafe extern "C" fn(O, O, O) -> O,
    PyObject_CallNoArgs: unsafe extern "C" fn(O) -> O,
    PyObject_Free: unsafe extern "C" fn(*mut c_void),
    PyObject_GetAttrString: unsafe extern "C" fn(O, *const c_char) -> O,
    PyObject_GetBuffer: unsafe extern "C" fn(O, *mut Buffer, c_int) -> c_int,
    PyObject_IsTrue: unsafe extern "C" fn(O) -> c_int,
    PyObject_SetAttrString: unsafe extern "C" fn(O, *const c_char, O) -> c_int,
    PySequence_GetItem: unsafe extern "C" fn(O, isize) -> O,
    PySequence_Size: unsafe extern "C" fn(O) -> isize,
    PyTuple_GetItem: unsafe extern "C" fn(O, isize) -> O,
    PyTuple_New: unsafe extern "C" fn(isize) -> O,
    PyTuple_SetItem: unsafe extern "C" fn(O, isize, O) -> c_int,
    PyTuple_Size: unsafe extern "C" fn(O) -> isize,
    PyType_FromSpec: unsafe extern "C" fn(*const Spec) -> O,
    PyType_GenericAlloc: unsafe extern "C" fn(O, isize) -> O,
    PyUnicode_AsUTF8AndSize: unsafe extern "C" fn(O, &mut isize) -> *const u8,
    PyUnicode_FromString: unsafe extern "C" fn(*const c_char) -> O,
    Py_BuildValue: unsafe extern "C" fn(*const c_char, ...) -> O,
    Py_DecRef: unsafe extern "C" fn(O),
    Py_IncRef: unsafe extern "C" fn(O),
}

// SAFETY: it holds only addresses that are fixed for the life of the process.
unsafe impl Sync for Api {}
// SAFETY: as above.
unsafe impl Send for Api {}

pub fn load() -> Option<&'static Api> {
    static API: OnceLock<Option<Api>> = OnceLock::new();
    API.get_or_init(find_all).as_ref()
}

pub fn api() -> &'static Api {
    load().expect("a module is imported before it is used")
}

impl Api {
    pub fn raise<T>(&self, class: &O, message: String) -> Result<T, Raised> {
        let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
        // SAFETY: we hold the interpreter's lock.
        unsafe { (self.PyErr_SetString)(*class, message.as_ptr()) };
        Err(Raised)
    }

    /// Clears the exception that was set if it is of that class, and else passes it on.
    pub fn catch(&self, class: &O) -> Result<(), Raised> {
        // SAFETY: we hold the interpreter's lock.
        unsafe { ((self.PyErr_ExceptionMatches)(*class) != 0).then(|| (self.PyErr_Clear)()).ok_or(Raised) }
    }

    pub fn type_error<T>(&self, message: String) -> Result<T, Raised> {
        self.raise(self.PyExc_TypeError, message)
    }

    /// The exception for a status of [`Class`].
    pub fn fault<T>(&self, status: i32, message: String) -> Result<T, Raised> {
        let class = match status {
            _ if status == Class::Type as i32 => self.PyExc_TypeError,
            _ if status == Class::Shape as i32 => self.PyExc_ValueError,
            _ => self.PyExc_RuntimeError,
        };
        self.raise(class, message)
    }

    pub fn or_raise<T>(&self, result: Result<T, Fault>) -> Result<T, Raised> {
        result.or_else(|Fault(cause)| self.fault(Class::Other as i32, cause))
    }

    /// # Safety
    /// `object` outlives the result.
    pub unsafe fn text<'a>(&self, object: O) -> Result<&'a [u8], Raised> {
        let mut length = 0;
        // SAFETY: the caller's promise.
        unsafe {
            let start = (self.PyUnicode_AsUTF8AndSize)(object, &mut length);
            if start.is_null() { Err(Raised) } else { Ok(std::slice::from_raw_parts(start, length as usize)) }
        }
    }

    /// Replaces any exception with one that says what `subject` should have been.
    ///
    /// # Safety
    /// `object` is live.
    pub unsafe fn mismatch<T>(&self, subject: &str, wanted: &str, object: O) -> Result<T, Raised> {
        // SAFETY: the caller's promise.
        unsafe {
            (self.PyErr_Clear)();
            let name = Owned::new((self.PyObject_GetAttrString)((*object).class, c"__name__".as_ptr()))?;
            self.type_error(format!(
                "{subject} must be {wanted}, not {}",
                String::from_utf8_lossy(self.text(name.get())?)
            ))
        }
    }
}
