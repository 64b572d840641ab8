//! What generated code calls on tensors. Unless it says otherwise, a function borrows the tensors that it is given, and
//! the caller owns the one that it gives, which is null after a fault.
//!
//! # Safety
//! For all of them: a position is a constant C string, a tensor is live, and a pointer covers what the shape says.

use std::ffi::{CStr, OsStr, c_char};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use super::storage::Storage;
use super::{Expected, Shape, Tensor, current_device, indices, npy, print};
use crate::buffers::{Buffer, Handle};
use crate::fault::{Class, Fault, Result};
use crate::{devices, fault};

pub(super) unsafe fn attempt<T>(position: *const c_char, class: Class, work: impl FnOnce() -> Result<T>) -> Option<T> {
    // SAFETY: the caller's promise.
    unsafe { fault::thrust_rt_at(position) };
    fault::raise(class, work())
}

pub(super) fn give(tensor: Option<Arc<Tensor>>) -> *const Tensor {
    tensor.map_or(std::ptr::null(), Arc::into_raw)
}

pub(super) unsafe fn share(tensor: *const Tensor) -> Arc<Tensor> {
    // SAFETY: generated code gets its tensors from `give`.
    Arc::clone(&ManuallyDrop::new(unsafe { Arc::from_raw(tensor) }))
}

/// Null is allowed, here and in the next three.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_retain(tensor: *const Tensor) {
    if !tensor.is_null() {
        // SAFETY: the caller's promise.
        unsafe { Arc::increment_strong_count(tensor) };
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_release(tensor: *const Tensor) {
    if !tensor.is_null() {
        // SAFETY: the caller's promise.
        unsafe { Arc::decrement_strong_count(tensor) };
    }
}

/// Retains the tensors at `count` offsets in a struct or an array.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_retain_all(holder: *const u8, offsets: *const usize, count: usize) {
    for index in 0..count {
        // SAFETY: the caller's promise.
        unsafe { thrust_rt_tensor_retain(holder.add(*offsets.add(index)).cast::<*const Tensor>().read_unaligned()) };
    }
}

/// Releases them, and leaves null in their places.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_release_all(holder: *mut u8, offsets: *const usize, count: usize) {
    for index in 0..count {
        // SAFETY: the caller's promise.
        unsafe {
            let place = holder.add(*offsets.add(index)).cast::<*const Tensor>();
            thrust_rt_tensor_release(place.read_unaligned());
            place.write_unaligned(std::ptr::null());
        }
    }
}

/// Puts null in their places, after something else has taken them over.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_forget_all(holder: *mut u8, offsets: *const usize, count: usize) {
    for index in 0..count {
        // SAFETY: the caller's promise.
        unsafe { holder.add(*offsets.add(index)).cast::<*const Tensor>().write_unaligned(std::ptr::null()) };
    }
}

/// A fault that generated code found. Each byte 1 in `text` stands for the next of `numbers`, and each
/// byte 2 for that number without a sign.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_fault(
    position: *const c_char,
    is_about_shape: bool,
    text: *const c_char,
    numbers: *const i64,
) {
    // SAFETY: the caller's promise.
    unsafe {
        let text = CStr::from_ptr(text).to_string_lossy();
        let (mut cause, mut numbers) = (String::new(), (0..).map(|index| *numbers.add(index)));
        for letter in text.chars() {
            match letter {
                '\x01' => cause.extend(numbers.next().map(|number| number.to_string())),
                '\x02' => cause.extend(numbers.next().map(|number| number.cast_unsigned().to_string())),
                _ => cause.push(letter),
            }
        }
        attempt::<()>(position, if is_about_shape { Class::Shape } else { Class::Other }, || Err(Fault(cause)));
    }
}

/// A copy of the elements at `from`, or those themselves if they are a constant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_from_pointer(
    position: *const c_char,
    made: &Expected,
    from: *const u8,
    is_constant: bool,
) -> *const Tensor {
    let make = || {
        let bytes = made.shape.bytes(made.element)?;
        if from.is_null() && bytes > 0 {
            return fault!("the pointer to a tensor's elements is null");
        }
        // SAFETY: the caller's promise.
        let storage = Arc::new(unsafe { Storage::borrow(from, bytes) });
        let tensor = Tensor { shape: made.shape, element: made.element, storage };
        if is_constant { tensor.on_current_device() } else { tensor.copy_on(current_device()?) }
    };
    // SAFETY: the caller's promise.
    give(unsafe { attempt(position, Class::Other, make) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_from_buffer(
    position: *const c_char,
    made: &Expected,
    buffer: Handle,
) -> *const Tensor {
    let Expected { shape, element } = *made;
    let make = || {
        let (buffer, bytes) = (devices::with(|all| all.buffers.get(buffer))?, shape.bytes(element)?);
        if buffer.bytes < bytes {
            let (has, needs) = (buffer.bytes / element.size(), bytes / element.size());
            return fault!("the buffer has {has} elements, but shape {:?} needs {needs}", shape.extents());
        }
        let storage = Arc::new(Storage::copy_of(Buffer { bytes, ..buffer }, current_device()?)?);
        Ok(Arc::new(Tensor { shape, element, storage }))
    };
    // SAFETY: the caller's promise.
    give(unsafe { attempt(position, Class::Other, make) })
}

/// The same elements in a shape of the same size.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_tensor_reshape(tensor: &Tensor, shape: &Shape) -> *const Tensor {
    Arc::into_raw(Arc::new(Tensor { shape: *shape, element: tensor.element, storage: tensor.storage.clone() }))
}

/// Copies one element, whose index the caller has checked.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_element(position: *const c_char, tensor: &Tensor, index: usize, to: *mut u8) {
    let size = tensor.element.size();
    // SAFETY: the caller's promise.
    unsafe {
        let to = std::slice::from_raw_parts_mut(to, size);
        match tensor.storage.host() {
            Some(bytes) => to.copy_from_slice(&bytes[index * size..][..size]),
            None => _ = attempt(position, Class::Other, || tensor.storage.read(index * size, to)),
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_copy_to(position: *const c_char, tensor: &Tensor, to: *mut u8) {
    let copy = || match tensor.storage.bytes {
        0 => Ok(()),
        _ if to.is_null() => fault!("the pointer to copy a tensor to is null"),
        // SAFETY: the caller's promise.
        bytes => tensor.storage.read(0, unsafe { std::slice::from_raw_parts_mut(to, bytes) }),
    };
    // SAFETY: the caller's promise.
    unsafe { attempt(position, Class::Other, copy) };
}

/// Checks that integers can index an axis of that extent, the negative ones from its end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_check_indices(
    position: *const c_char,
    indices: &Tensor,
    axis: u64,
    extent: i64,
) {
    let check = || match indices::first_outside(&indices.to_host()?, indices.element, extent) {
        Some(index) => fault!("index {index} is out of range for axis {axis}, whose extent is {extent}"),
        None => Ok(()),
    };
    // SAFETY: the caller's promise.
    unsafe { attempt(position, Class::Other, check) };
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_print(position: *const c_char, tensor: &Tensor) {
    // SAFETY: the caller's promise. C's stream keeps the order with the rest of the program's output.
    unsafe {
        if let Some(bytes) = attempt(position, Class::Other, || tensor.to_host()) {
            libc::puts((print::text(tensor.element, tensor.shape.extents(), &bytes) + "\0").as_ptr().cast());
        }
    }
}

unsafe fn path<'a>(text: *const c_char) -> Result<&'a Path> {
    if text.is_null() {
        return fault!("the file's name is null");
    }
    // SAFETY: the caller's promise.
    Ok(Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(text) }.to_bytes())))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_read_npy(
    position: *const c_char,
    expected: &Expected,
    name: *const c_char,
) -> *const Tensor {
    // SAFETY: the caller's promise.
    give(unsafe { attempt(position, Class::Other, || npy::read(path(name)?, expected)?.on_current_device()) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_write_npy(position: *const c_char, tensor: &Tensor, name: *const c_char) {
    // SAFETY: the caller's promise.
    unsafe { attempt(position, Class::Other, || npy::write(path(name)?, tensor)) };
}
