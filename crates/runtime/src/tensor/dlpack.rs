//! Tensors that other languages own, and DLPack's description of them.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;

use super::copy::gather;
use super::entry::give;
use super::storage::Storage;
use super::{Element, ElementKind, Expected, MAX_RANK, Shape, Tensor};
use crate::fault;
use crate::fault::{Class, Fault};

const DEVICE_CPU: i32 = 1;
/// Pinned and managed memory of CUDA and ROCm, which the host can read too.
const HOST_VISIBLE: [i32; 4] = [DEVICE_CPU, 3, 11, 13];

#[repr(C)]
pub struct DlTensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    rank: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In elements. Null means row-major.
    strides: *const i64,
    byte_offset: u64,
}

#[repr(C)]
pub struct DlManagedTensor {
    tensor: DlTensor,
    context: *mut c_void,
    deleter: unsafe extern "C" fn(*mut DlManagedTensor),
}

/// The start of DLPack's `DLManagedTensorVersioned`. Another major version may differ after the first field.
#[repr(C)]
pub struct DlVersioned {
    pub major: u32,
    minor: u32,
    context: *mut c_void,
    deleter: *mut c_void,
    flags: u64,
    pub tensor: DlTensor,
}

/// Elements in another language's host memory.
pub struct Foreign<'a> {
    pub data: *const u8,
    pub element: Element,
    pub extents: &'a [i64],
    /// `None` means row-major.
    pub strides: Option<&'a [i64]>,
    /// The bytes in a stride of 1.
    pub stride_unit: i64,
}

type Refusal = (Class, Fault);

impl DlTensor {
    /// # Safety
    /// The structure is valid by DLPack's rules.
    pub unsafe fn foreign(&self, subject: &str) -> Result<Foreign<'_>, Refusal> {
        let refuse = |cause: String| Err((Class::Type, Fault(format!("{subject} {cause}"))));
        let Some(element) = Element::new(self.code, self.bits.into()).filter(|_| self.lanes == 1) else {
            return refuse(format!(
                "has elements that no tensor holds (DLPack type {}, {} bits)",
                self.code, self.bits
            ));
        };
        if !HOST_VISIBLE.contains(&self.device_type) {
            return refuse(format!("is not in the host's memory (DLPack device type {})", self.device_type));
        } else if self.rank < 0 || (self.rank > 0 && self.shape.is_null()) {
            return refuse("has no valid shape".into());
        }
        // SAFETY: the caller's promise.
        let list =
            |start| unsafe { if self.rank == 0 { &[] } else { std::slice::from_raw_parts(start, self.rank as usize) } };
        Ok(Foreign {
            data: self.data.cast::<u8>().wrapping_add(self.byte_offset as usize),
            element,
            extents: list(self.shape),
            strides: (!self.strides.is_null()).then(|| list(self.strides)),
            stride_unit: element.size() as i64,
        })
    }
}

/// The strides of row-major order, where an element measures `unit`.
fn dense_strides(extents: &[i64], unit: i64) -> [i64; MAX_RANK] {
    let (mut strides, mut stride) = ([0; MAX_RANK], unit);
    for (place, extent) in strides.iter_mut().zip(extents).rev() {
        (*place, stride) = (stride, stride * extent);
    }
    strides
}

impl Foreign<'_> {
    /// A tensor on the current device, which on the CPU borrows the elements if they are dense and aligned.
    ///
    /// # Safety
    /// The elements stay readable and unchanged until the result is gone or [`Tensor::detached`].
    pub unsafe fn import(&self, expected: &Expected, subject: &str) -> Result<Arc<Tensor>, Refusal> {
        expected.check(subject, self.element, self.extents)?;
        let (shape, element, size) = (Shape::new(self.extents), self.element, self.element.size());
        let import = || {
            let bytes = shape.bytes(element)?;
            if self.data.is_null() && bytes > 0 {
                return fault!("{subject} has no data");
            }
            let dense = dense_strides(self.extents, size as i64);
            let mut strides = dense;
            for (axis, stride) in self.strides.into_iter().flatten().enumerate().filter(|it| self.extents[it.0] > 1) {
                strides[axis] = stride * self.stride_unit;
            }
            let is_bool = element.kind == ElementKind::Bool && bytes > 0;
            // SAFETY: the caller's promise, where the elements are dense.
            let is_plain =
                || unsafe { std::slice::from_raw_parts(self.data, bytes) }.iter().fold(0, |all, byte| all | byte) <= 1;
            let tensor = if strides == dense && self.data.addr().is_multiple_of(size) && (!is_bool || is_plain()) {
                // SAFETY: the caller's promise.
                Tensor { shape, element, storage: Arc::new(unsafe { Storage::borrow(self.data, bytes) }) }
            } else {
                Tensor::filled(element, shape, |to| {
                    // SAFETY: the caller's promise.
                    unsafe { gather(to, self.data, size, self.extents, &strides[..self.extents.len()]) };
                    element.normalise(to);
                    Ok(())
                })?
            };
            tensor.on_current_device()
        };
        import().map_err(|fault| (Class::Other, fault))
    }
}

/// The argument of that name as a tensor, or null after a fault.
///
/// # Safety
/// `from` is null or valid and unchanged during the library call, and `name` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_from_dlpack(
    from: Option<&DlTensor>,
    expected: &Expected,
    name: *const c_char,
) -> *const Tensor {
    if fault::thrust_rt_faulted() {
        return std::ptr::null();
    }
    // SAFETY: the caller's promise.
    let imported = unsafe {
        let subject = format!("argument `{}`", CStr::from_ptr(name).to_string_lossy());
        let from = from.ok_or_else(|| (Class::Type, Fault(format!("{subject} is null"))));
        from.and_then(|from| from.foreign(&subject)?.import(expected, &subject))
    };
    give(imported.map_or_else(|(class, fault)| fault::raise(class, Err(fault)), Some))
}

#[repr(C)]
struct Export {
    managed: DlManagedTensor,
    strides: [i64; MAX_RANK],
    tensor: Arc<Tensor>,
}

/// Consumes a tensor, and gives it in host memory of its own. Gives null for null, and after a fault.
///
/// # Safety
/// `tensor` is null or owned by the caller.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_to_dlpack(tensor: *const Tensor) -> *mut DlManagedTensor {
    unsafe extern "C" fn delete(managed: *mut DlManagedTensor) {
        // SAFETY: DLPack's consumer calls this once, with the start of the box below.
        drop(unsafe { Box::from_raw(managed.cast::<Export>()) });
    }
    // SAFETY: the caller's promise.
    let exported = (!tensor.is_null()).then(|| unsafe { Arc::from_raw(tensor) }.exported());
    let Some((tensor, data)) = exported.and_then(|result| fault::raise(Class::Other, result)) else {
        return std::ptr::null_mut();
    };
    let extents = tensor.shape.extents();
    let described = DlTensor {
        data: data.cast(),
        device_type: DEVICE_CPU,
        device_id: 0,
        rank: extents.len() as i32,
        code: tensor.element.kind as u8,
        bits: tensor.element.bits,
        lanes: 1,
        shape: extents.as_ptr(),
        strides: std::ptr::null(),
        byte_offset: 0,
    };
    let managed = DlManagedTensor { tensor: described, context: std::ptr::null_mut(), deleter: delete };
    let export = Box::leak(Box::new(Export { managed, strides: dense_strides(extents, 1), tensor }));
    export.managed.tensor.strides = export.strides.as_ptr();
    std::ptr::from_mut(export).cast()
}
