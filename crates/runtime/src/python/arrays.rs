//! Tensors from any array, and to NumPy's.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use super::api::{self, Buffer, Object, Owned, Raised, api};
use super::convert::Loans;
use crate::fault::Fault;
use crate::tensor::{DlTensor, DlVersioned, Element, ElementKind, Expected, Foreign, Tensor};

/// Places in NumPy's table of C functions, the same in versions 1 and 2.
const ARRAY_TYPE: usize = 2;
const ARRAY_NEW: usize = 93;
const SET_BASE_OBJECT: usize = 282;
/// Contiguous, aligned and writable.
const ARRAY_FLAGS: c_int = 0x501;

/// An object's memory, held for us.
pub struct View(Box<Buffer>);

impl Drop for View {
    fn drop(&mut self) {
        // SAFETY: the buffer was obtained once, and has not moved.
        unsafe { (api().PyBuffer_Release)(&mut *self.0) };
    }
}

/// From a format of Python's `struct` module.
fn element_of(format: &[u8], size: usize) -> Option<Element> {
    let ([letter] | [b'@' | b'=' | b'<', letter]) = format else { return None };
    let kind = match letter {
        b'b' | b'h' | b'i' | b'l' | b'q' | b'n' => ElementKind::Signed,
        b'B' | b'H' | b'I' | b'L' | b'Q' | b'N' => ElementKind::Unsigned,
        b'f' | b'd' => ElementKind::Float,
        b'?' => ElementKind::Bool,
        _ => return None,
    };
    Element::new(kind as u8, size * 8)
}

/// The buffer protocol comes first because it is several times faster than a call of `__dlpack__`.
///
/// # Safety
/// `object` is live, and `loans` outlives the result unless that is detached.
pub unsafe fn import(
    object: *mut Object,
    expected: &Expected,
    subject: &str,
    loans: &mut Loans,
) -> Result<Arc<Tensor>, Raised> {
    let api = api();
    // SAFETY: the caller's promise, and the two protocols.
    let imported = unsafe {
        let mut buffer = Box::new(std::mem::zeroed::<Buffer>());
        if (api.PyObject_GetBuffer)(object, &mut *buffer, api::RECORDS_RO) == 0 {
            let Buffer { data, format, item_size, rank, shape, strides, .. } = *buffer;
            loans.views.push(View(buffer));
            let format = if format.is_null() { c"B" } else { CStr::from_ptr(format) };
            let Some(element) = element_of(format.to_bytes(), item_size as usize) else {
                return api
                    .type_error(format!("{subject} has elements of format {format:?}, but `{expected}` is expected"));
            };
            let list = |start| if rank == 0 { &[] } else { std::slice::from_raw_parts(start, rank as usize) };
            let strides = (!strides.is_null()).then(|| list(strides));
            Foreign { data, element, extents: list(shape), strides, stride_unit: 1 }.import(expected, subject)
        } else {
            (api.PyErr_Clear)();
            let Ok(method) = Owned::new((api.PyObject_GetAttrString)(object, c"__dlpack__".as_ptr())) else {
                return api.mismatch(subject, &format!("an array for `{expected}`"), object);
            };
            // A capsule that keeps its name frees the tensor when it goes.
            let Ok(capsule) = capsule_from(&method) else {
                api.catch(api.PyExc_BufferError)?;
                return api.type_error(format!("{subject} cannot give its elements, and `{expected}` is expected"));
            };
            let tensor = tensor_in(&capsule, subject)?;
            loans.objects.push(capsule);
            (*tensor).foreign(subject).and_then(|foreign| foreign.import(expected, subject))
        }
    };
    imported.or_else(|(class, Fault(cause))| api.fault(class as i32, cause))
}

/// Calls `__dlpack__`. Only version 1 can describe a read-only array, and an older producer does not know the keyword.
fn capsule_from(method: &Owned) -> Result<Owned, Raised> {
    let api = api();
    // SAFETY: we hold the interpreter's lock, and the arguments agree with the format.
    unsafe {
        let keywords =
            Owned::new((api.Py_BuildValue)(c"{s(ii)}".as_ptr(), c"max_version".as_ptr(), 1 as c_int, 0 as c_int))?;
        let none = Owned::new((api.PyTuple_New)(0))?;
        Owned::new((api.PyObject_Call)(method.get(), none.get(), keywords.get())).or_else(|Raised| {
            api.catch(api.PyExc_TypeError)?;
            Owned::new((api.PyObject_CallNoArgs)(method.get()))
        })
    }
}

fn tensor_in(capsule: &Owned, subject: &str) -> Result<*const DlTensor, Raised> {
    let api = api();
    // SAFETY: a capsule's name says what it points to.
    unsafe {
        let versioned = (api.PyCapsule_GetPointer)(capsule.get(), c"dltensor_versioned".as_ptr()).cast::<DlVersioned>();
        if versioned.is_null() {
            (api.PyErr_Clear)();
            let plain = (api.PyCapsule_GetPointer)(capsule.get(), c"dltensor".as_ptr());
            return if plain.is_null() { Err(Raised) } else { Ok(plain.cast()) };
        }
        match (*versioned).major {
            1 => Ok(&raw const (*versioned).tensor),
            major => api.type_error(format!("{subject} uses version {major} of DLPack, but version 1 is expected")),
        }
    }
}

fn numpy() -> Result<*const *mut c_void, Raised> {
    static TABLE: AtomicPtr<*mut c_void> = AtomicPtr::new(null_mut());
    if TABLE.load(Relaxed).is_null() {
        let api = api();
        // SAFETY: we hold the interpreter's lock, and NumPy is never unloaded.
        unsafe {
            let core =
                Owned::new((api.PyImport_ImportModule)(c"numpy._core._multiarray_umath".as_ptr())).or_else(|_| {
                    (api.PyErr_Clear)();
                    Owned::new((api.PyImport_ImportModule)(c"numpy.core._multiarray_umath".as_ptr()))
                })?;
            let capsule = Owned::new((api.PyObject_GetAttrString)(core.get(), c"_ARRAY_API".as_ptr()))?;
            TABLE.store((api.PyCapsule_GetPointer)(capsule.get(), null()).cast(), Relaxed);
        }
    }
    Some(TABLE.load(Relaxed).cast_const()).filter(|table| !table.is_null()).ok_or(Raised)
}

/// NumPy's number for a type, where C's `long` has 64 bits.
fn type_number(element: Element) -> c_int {
    let width = element.size().ilog2() as c_int;
    match element.kind {
        ElementKind::Bool => 0,
        ElementKind::Signed => 1 + 2 * width,
        ElementKind::Unsigned => 2 + 2 * width,
        ElementKind::Float => 9 + width,
    }
}

/// An array that owns the elements, which are copied only if something else can see them.
pub fn export(tensor: Arc<Tensor>) -> Result<Owned, Raised> {
    type New = unsafe extern "C" fn(
        *mut c_void,
        c_int,
        *const i64,
        c_int,
        *const i64,
        *mut u8,
        c_int,
        c_int,
        *mut Object,
    ) -> *mut Object;
    type SetBase = unsafe extern "C" fn(*mut Object, *mut Object) -> c_int;
    unsafe extern "C" fn release(capsule: *mut Object) {
        // SAFETY: the capsule below owns one reference.
        drop(unsafe { Arc::from_raw((api().PyCapsule_GetPointer)(capsule, null()).cast::<Tensor>()) });
    }
    let (api, table) = (api(), numpy()?);
    let (tensor, data) = api.or_raise(tensor.exported())?;
    let (extents, number) = (tensor.shape.extents(), type_number(tensor.element));
    // SAFETY: these are NumPy's signatures. The array keeps the capsule, which keeps the elements.
    unsafe {
        let new = std::mem::transmute::<*mut c_void, New>(*table.add(ARRAY_NEW));
        let set_base = std::mem::transmute::<*mut c_void, SetBase>(*table.add(SET_BASE_OBJECT));
        let class = *table.add(ARRAY_TYPE);
        let array = Owned::new(new(
            class,
            extents.len() as c_int,
            extents.as_ptr(),
            number,
            null(),
            data,
            0,
            ARRAY_FLAGS,
            null_mut(),
        ))?;
        let capsule = Owned::new((api.PyCapsule_New)(Arc::into_raw(tensor).cast(), null(), release))?;
        api::check(set_base(array.get(), capsule.into_raw()))?;
        Ok(array)
    }
}
