//! Running a fused group on the current device.

use std::ffi::c_char;
use std::sync::Arc;

use super::entry::{attempt, give, share};
use super::storage::Storage;
use super::{Element, Shape, Tensor, current_device, scratch};
use crate::buffers::Handle;
use crate::devices::{self, DeviceId};
use crate::fault;
use crate::fault::{Class, Result};

/// The compiler keeps groups within this.
const MAX_INPUTS: usize = 32;

/// Kernels count in `s32`, and a little beyond the end.
const MAX_GPU_ELEMENTS: u64 = (1 << 31) - (1 << 16);

type Code = unsafe extern "C" fn(slots: *mut u64);

/// One place in a program where a group runs.
#[repr(C)]
pub struct Plan {
    cpu: Option<Code>,
    gpu: Option<Code>,
    position: *const c_char,
    /// A bit for each input that the group takes over from its caller.
    consumed: u32,
    /// A bit for each input whose buffer may become the output.
    reusable: u32,
    inputs: u32,
    scalars: u32,
    rank: u32,
    element: Element,
}

/// Runs a group and gives its output. `slots` holds the tensor to change or null, the input tensors, the scalars and
/// then the extents to run over, which for a new tensor are its shape. The tensor to change is consumed.
///
/// # Safety
/// `slots` agrees with `plan`, and its extents with what the code reads and writes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_run(plan: &Plan, slots: *mut u64) -> *const Tensor {
    let (count, rank) = (plan.inputs as usize, plan.rank as usize);
    let mut inputs = [const { None }; MAX_INPUTS];
    // SAFETY: the caller's promise.
    unsafe {
        let slots = std::slice::from_raw_parts_mut(slots, 1 + count + plan.scalars as usize + rank);
        let base = (slots[0] != 0).then(|| Arc::from_raw(slots[0] as *const Tensor));
        for (index, input) in inputs[..count].iter_mut().enumerate() {
            let tensor = slots[1 + index] as *const Tensor;
            *input = Some(if plan.consumed >> index & 1 == 1 { Arc::from_raw(tensor) } else { share(tensor) });
        }
        let shape = Shape::new(std::slice::from_raw_parts(slots[slots.len() - rank..].as_ptr().cast(), rank));
        give(attempt(plan.position, Class::Other, || run(plan, base, &mut inputs[..count], shape, slots)))
    }
}

unsafe fn run(
    plan: &Plan,
    base: Option<Arc<Tensor>>,
    inputs: &mut [Option<Arc<Tensor>>],
    shape: Shape,
    slots: &mut [u64],
) -> Result<Arc<Tensor>> {
    let device = current_device()?;
    for input in inputs.iter_mut() {
        *input = input.take().map(|tensor| tensor.on(device)).transpose()?;
    }
    let output = match base {
        Some(mut base) => {
            if base.storage.device == device && base.is_unique() {
                base
            } else {
                base.copy_on(device)?
            }
        }
        None => {
            let bytes = shape.bytes(plan.element)?;
            let mut candidates = inputs.iter_mut().flatten().enumerate().filter(|it| plan.reusable >> it.0 & 1 == 1);
            let spent = candidates.find_map(|(_, input)| {
                (input.storage.bytes == bytes && input.is_unique()).then(|| input.storage.clone())
            });
            Arc::new(match spent {
                Some(storage) => Tensor { shape, element: plan.element, storage },
                None => Tensor::allocate(device, plan.element, shape)?,
            })
        }
    };
    if shape.extents().contains(&0) {
        return Ok(output);
    }
    let storages = std::iter::once(&output).chain(inputs.iter().flatten()).map(|tensor| &*tensor.storage);
    let Some(code) = (if device == DeviceId::CPU { plan.cpu } else { plan.gpu }) else {
        return fault!("the program was built without `{}` in `--devices`", device.kind.name());
    };
    if device == DeviceId::CPU {
        slots.iter_mut().zip(storages).for_each(|(slot, storage)| *slot = storage.memory.0);
        // SAFETY: the slots now hold what the code expects.
        unsafe { code(slots.as_mut_ptr()) };
        scratch::finish()?;
    } else {
        let mut tensors = std::iter::once(&output).chain(inputs.iter().flatten());
        tensors
            .try_for_each(|tensor| fits_gpu(tensor.shape.extents().iter().map(|&extent| extent as u64).product()))?;
        // SAFETY: as above.
        unsafe { launch(code, storages, slots) }?;
    }
    Ok(output)
}

fn fits_gpu(elements: u64) -> Result<()> {
    if elements <= MAX_GPU_ELEMENTS {
        return Ok(());
    }
    fault!("a tensor of {elements} elements passes the limit of {MAX_GPU_ELEMENTS} on a GPU")
}

/// For the tensors that a group computes without storing them.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_tensor_fits_gpu(elements: u64) -> bool {
    fault::report(fits_gpu(elements)).is_some()
}

unsafe fn launch<'a>(code: Code, storages: impl Iterator<Item = &'a Storage>, slots: &mut [u64]) -> Result<()> {
    let handles: Vec<Handle> =
        devices::with(|all| Ok(storages.map(|it| all.buffers.insert(it.as_buffer())).collect()))?;
    slots.iter_mut().zip(&handles).for_each(|(slot, handle)| *slot = handle.0);
    // SAFETY: the caller's promise.
    unsafe { code(slots.as_mut_ptr()) };
    if fault::thrust_rt_faulted() {
        fault::thrust_rt_raise();
    }
    devices::with(|all| handles.into_iter().try_for_each(|handle| all.buffers.remove(handle).map(drop)))
}
