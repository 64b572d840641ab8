//! Values between Python's objects and Thrust's memory.

use std::ffi::{CStr, CString, c_char};
use std::mem::ManuallyDrop;
use std::ptr::null;
use std::sync::Arc;

use super::api::{self, Object, Owned, Raised, api};
use super::interface::{Entry, Field, Type};
use super::{Instance, arrays};
use crate::tensor::{Element, ElementKind, Tensor};

/// What arguments point into.
#[derive(Default)]
pub struct Loans {
    pub views: Vec<arrays::View>,
    pub objects: Vec<Owned>,
}

/// As aligned as `@align` can ask for.
#[repr(align(128))]
#[derive(Clone, Copy)]
struct Line(#[expect(dead_code, reason = "reached through pointers")] [u8; 128]);

/// The fields of a struct, or the arguments and the result of a call. It owns its tensors.
pub struct Block {
    entry: &'static Entry,
    start: *mut u8,
    _lines: Vec<Line>,
    strings: Vec<CString>,
}

/// Moves a tensor out of its place, which may be unaligned in a packed struct.
unsafe fn take_tensor(place: *mut u8) -> Option<Arc<Tensor>> {
    let place = place.cast::<*const Tensor>();
    // SAFETY: the place holds null or a reference of its own.
    unsafe {
        let tensor = place.read_unaligned();
        place.write_unaligned(null());
        (!tensor.is_null()).then(|| Arc::from_raw(tensor))
    }
}

unsafe fn put_tensor(place: *mut u8, tensor: Arc<Tensor>) {
    // SAFETY: the place is one for a tensor, and holds null.
    unsafe { place.cast::<*const Tensor>().write_unaligned(Arc::into_raw(tensor)) };
}

unsafe fn retain_tensor(place: *const u8) {
    // SAFETY: the place holds null or a live tensor.
    unsafe {
        let tensor = place.cast::<*const Tensor>().read_unaligned();
        if !tensor.is_null() {
            Arc::increment_strong_count(tensor);
        }
    }
}

impl Block {
    pub fn new(entry: &'static Entry) -> Block {
        let mut lines = vec![Line([0; 128]); entry.size.div_ceil(128)];
        Block { entry, start: lines.as_mut_ptr().cast(), _lines: lines, strings: Vec::new() }
    }

    pub fn at(&self, offset: usize) -> *mut u8 {
        self.start.wrapping_add(offset)
    }

    fn for_each_tensor<'a>(&self, fields: impl IntoIterator<Item = &'a Field>, mut visit: impl FnMut(*mut u8)) {
        for field in fields {
            field.ty.for_each_resource(field.offset, &mut |ty, offset| {
                if matches!(ty, Type::Tensor(_)) {
                    visit(self.at(offset));
                }
            });
        }
    }

    /// The function has consumed them.
    pub fn forget_arguments(&mut self) {
        // SAFETY: these are the places of tensors.
        self.for_each_tensor(&self.entry.fields, |place| unsafe {
            place.cast::<*const Tensor>().write_unaligned(null())
        });
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.for_each_tensor(self.entry.fields.iter().chain([&self.entry.result]), |place| {
            // SAFETY: these are the places of tensors.
            drop(unsafe { take_tensor(place) })
        });
    }
}

/// An instance with these fields, and with copies of whatever they borrow.
pub unsafe fn instance(class: &'static Entry, mut block: Block) -> Result<Owned, Raised> {
    let (api, mut outcome) = (api(), Ok(()));
    // SAFETY: the block holds a value of the class, and what it borrows is still there.
    unsafe {
        Type::Class(class).for_each_resource(0, &mut |ty, offset| {
            let place = block.at(offset);
            if matches!(ty, Type::Text) {
                let place = place.cast::<*const c_char>();
                if !place.read_unaligned().is_null() {
                    let copy = CStr::from_ptr(place.read_unaligned()).to_owned();
                    place.write_unaligned(copy.as_ptr());
                    block.strings.push(copy);
                }
            } else if let Some(tensor) = take_tensor(place) {
                tensor.detached().map_or_else(|fault| outcome = Err(fault), |tensor| put_tensor(place, tensor));
            }
        });
        api.or_raise(outcome)?;
        let object = Owned::new((api.PyType_GenericAlloc)(class.class(), 0))?;
        (&raw mut (*object.get().cast::<Instance>()).block).write(ManuallyDrop::new(block));
        Ok(object)
    }
}

/// The bits of a number.
unsafe fn scalar(element: Element, object: *mut Object, subject: &str) -> Result<u64, Raised> {
    let api = api();
    // SAFETY: the object is live.
    unsafe {
        let failed = || !(api.PyErr_Occurred)().is_null();
        if matches!(element.kind, ElementKind::Float | ElementKind::Bool) {
            let value = (api.PyFloat_AsDouble)(object);
            return match element.kind {
                ElementKind::Bool if failed() => api.mismatch(subject, "a bool", object),
                ElementKind::Bool => Ok(u64::from((api.PyObject_IsTrue)(object) == 1)),
                _ if failed() => api.mismatch(subject, &format!("a number for `{element}`"), object),
                _ => Ok(if element.bits == 32 { (value as f32).to_bits().into() } else { value.to_bits() }),
            };
        }
        let Ok(integer) = Owned::new((api.PyNumber_Index)(object)) else {
            return api.mismatch(subject, &format!("an integer for `{element}`"), object);
        };
        let value: i128 = match element.kind {
            ElementKind::Signed => (api.PyLong_AsLongLong)(integer.get()).into(),
            _ => (api.PyLong_AsUnsignedLongLong)(integer.get()).into(),
        };
        if failed() || element.integer(&value.to_le_bytes()[..element.size()]) != value {
            return api.raise(api.PyExc_OverflowError, format!("{subject} does not fit in `{element}`"));
        }
        Ok(value as u64)
    }
}

/// # Safety
/// `object` is live, and `to` is zeroed room for a `ty`.
pub unsafe fn from_python(
    ty: &Type,
    object: *mut Object,
    to: *mut u8,
    subject: &str,
    loans: &mut Loans,
) -> Result<(), Raised> {
    let api = api();
    // SAFETY: the caller's promise.
    unsafe {
        match ty {
            Type::Void => {}
            Type::Scalar(element) => {
                to.copy_from(scalar(*element, object, subject)?.to_le_bytes().as_ptr(), element.size())
            }
            Type::Tensor(expected) => put_tensor(to, arrays::import(object, expected, subject, loans)?),
            Type::Text => {
                let string = Owned::new((api.PyOS_FSPath)(object)).and_then(|it| Ok((api.text(it.get())?, it)));
                let Ok((text, string)) = string else { return api.mismatch(subject, "a string", object) };
                if text.contains(&0) {
                    return api.raise(api.PyExc_ValueError, format!("{subject} holds a zero character"));
                }
                to.cast::<*const u8>().write_unaligned(text.as_ptr());
                loans.objects.push(string);
            }
            Type::Array { element, count, stride } => {
                let length = (api.PySequence_Size)(object);
                if length < 0 {
                    return api.mismatch(subject, &format!("a sequence of {count} items"), object);
                } else if length as usize != *count {
                    return api.raise(api.PyExc_ValueError, format!("{subject} has {length} items, but needs {count}"));
                }
                for index in 0..*count {
                    let item = Owned::new((api.PySequence_GetItem)(object, index as isize))?;
                    from_python(element, item.get(), to.add(index * stride), &format!("{subject}[{index}]"), loans)?;
                    loans.objects.push(item);
                }
            }
            Type::Class(class) if (*object).class != class.class() => {
                return api.mismatch(subject, &class.name, object);
            }
            Type::Class(class) => {
                let block = &(*object.cast::<Instance>()).block;
                block.for_each_tensor(&class.fields, |place| retain_tensor(place));
                to.copy_from(block.at(0), class.size);
            }
        }
    }
    Ok(())
}

/// With `may_take`, tensors are moved out, which saves copying them.
///
/// # Safety
/// `from` holds a `ty`.
pub unsafe fn to_python(ty: &Type, from: *mut u8, may_take: bool) -> Result<Owned, Raised> {
    let api = api();
    // SAFETY: the caller's promise.
    unsafe {
        let is_null = || from.cast::<usize>().read_unaligned() == 0;
        match ty {
            Type::Scalar(element) => {
                let bytes = std::slice::from_raw_parts(from, element.size());
                Owned::new(match element.kind {
                    ElementKind::Float => (api.PyFloat_FromDouble)(element.float(bytes)),
                    ElementKind::Bool => (api.PyBool_FromLong)(bytes[0].into()),
                    ElementKind::Signed => (api.PyLong_FromLongLong)(element.integer(bytes) as i64),
                    ElementKind::Unsigned => (api.PyLong_FromUnsignedLongLong)(element.integer(bytes) as u64),
                })
            }
            Type::Text if !is_null() => {
                Owned::new((api.PyUnicode_FromString)(from.cast::<*const c_char>().read_unaligned()))
            }
            Type::Tensor(_) if !is_null() && may_take => arrays::export(take_tensor(from).ok_or(Raised)?),
            Type::Tensor(_) if !is_null() => {
                retain_tensor(from);
                arrays::export(Arc::from_raw(from.cast::<*const Tensor>().read_unaligned()))
            }
            Type::Void | Type::Text | Type::Tensor(_) => {
                (api.Py_IncRef)(api._Py_NoneStruct);
                Owned::new(api._Py_NoneStruct)
            }
            Type::Array { element, count, stride } => {
                let tuple = Owned::new((api.PyTuple_New)(*count as isize))?;
                for index in 0..*count {
                    let item = to_python(element, from.add(index * stride), may_take)?;
                    api::check((api.PyTuple_SetItem)(tuple.get(), index as isize, item.into_raw()))?;
                }
                Ok(tuple)
            }
            Type::Class(class) => {
                let block = Block::new(class);
                block.at(0).copy_from(from, class.size);
                block.for_each_tensor(&class.fields, |place| retain_tensor(place));
                instance(class, block)
            }
        }
    }
}
