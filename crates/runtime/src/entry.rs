//! What `std::gpu` calls. Counts are in elements of `size` bytes.

use std::ffi::{CStr, c_char};

use crate::buffers::{Buffer, Handle};
use crate::device::Device;
use crate::devices::{self, Devices};
use crate::fault;
use crate::fault::{Fault, Result};
use crate::kernel::{Binding, Flavor, Kernel, Launch, ParameterKind};

/// How much of a repeated value is prepared at once, where a device cannot repeat it itself.
const PATTERN_BYTES: usize = 1 << 20;

fn attempt(work: impl FnOnce(&mut Devices) -> Result<()>) -> bool {
    fault::report(devices::with(work)).is_some()
}

fn padded(bytes: usize) -> usize {
    bytes.max(1).next_multiple_of(4)
}

/// Makes a buffer on the current device, with a copy of `from` or, if that is null, zeroed.
///
/// # Safety
/// `from` is null or points at `count` elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_buffer_new(handle: &mut Handle, count: usize, size: usize, from: *const u8) -> bool {
    attempt(|devices| {
        let id = devices.current()?;
        let Some(bytes) = count.checked_mul(size).filter(|&bytes| bytes < isize::MAX as usize / 2) else {
            return fault!("out of memory: no device has room for {count} elements of {size} bytes");
        };
        let device = devices.get(id)?;
        let memory = device.allocate(padded(bytes))?;
        let filled = if from.is_null() || bytes == 0 {
            device.fill(memory, 0, padded(bytes))
        } else {
            // SAFETY: the caller's promise.
            device.write(memory, 0, unsafe { std::slice::from_raw_parts(from, bytes) })
        };
        filled.or_else(|fault| device.free(memory).and(Err(fault)))?;
        *handle = devices.buffers.insert(Buffer { device: id, memory, bytes });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_buffer_free(handle: Handle) -> bool {
    attempt(|devices| {
        let buffer = devices.buffers.remove(handle)?;
        devices.get(buffer.device)?.free(buffer.memory)
    })
}

/// Checks a range of a buffer, and gives `work` its offset and length in bytes unless it is empty.
fn transfer(
    handle: Handle,
    [first, count, size]: [usize; 3],
    host: *const u8,
    work: impl FnOnce(&mut dyn Device, Buffer, usize, usize) -> Result<()>,
) -> bool {
    attempt(|devices| {
        let buffer = devices.buffers.get(handle)?;
        let length = buffer.bytes.checked_div(size).unwrap_or(usize::MAX);
        if first.checked_add(count).is_none_or(|end| end > length) {
            return fault!("out of bounds: {count} elements from index {first}, in a buffer of length {length}");
        } else if count * size == 0 {
            return Ok(());
        } else if host.is_null() {
            return fault!("the pointer to the host's memory is null");
        }
        work(devices.get(buffer.device)?, buffer, first * size, count * size)
    })
}

/// # Safety
/// `from` points at `count` elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_buffer_write(
    handle: Handle,
    first: usize,
    count: usize,
    size: usize,
    from: *const u8,
) -> bool {
    transfer(handle, [first, count, size], from, |device, buffer, offset, bytes| {
        // SAFETY: the caller's promise.
        device.write(buffer.memory, offset, unsafe { std::slice::from_raw_parts(from, bytes) })
    })
}

/// # Safety
/// `to` points at room for `count` elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_buffer_read(
    handle: Handle,
    first: usize,
    count: usize,
    size: usize,
    to: *mut u8,
) -> bool {
    transfer(handle, [first, count, size], to, |device, buffer, offset, bytes| {
        // SAFETY: the caller's promise.
        device.read(buffer.memory, offset, unsafe { std::slice::from_raw_parts_mut(to, bytes) })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_buffer_copy(to: Handle, from: Handle, size: usize) -> bool {
    attempt(|devices| {
        let (target, source) = (devices.buffers.get(to)?, devices.buffers.get(from)?);
        if target.device != source.device {
            fault!("cannot copy a buffer of another device: from `{}` to `{}`", source.device, target.device)
        } else if target.bytes != source.bytes {
            fault!("cannot copy a buffer of length {} to one of length {}", source.bytes / size, target.bytes / size)
        } else if to == from || target.bytes == 0 {
            Ok(())
        } else {
            devices.get(target.device)?.copy(target.memory, source.memory, target.bytes)
        }
    })
}

/// # Safety
/// `value` points at one element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_buffer_fill(handle: Handle, value: *const u8, size: usize) -> bool {
    // SAFETY: the caller's promise.
    let value = unsafe { std::slice::from_raw_parts(value, size) };
    attempt(|devices| {
        let Buffer { device, memory, bytes } = devices.buffers.get(handle)?;
        if bytes == 0 {
            return Ok(());
        }
        let device = devices.get(device)?;
        let word: [u8; 4] = std::array::from_fn(|index| value[index % size]);
        if value.repeat(4).chunks(4).all(|chunk| chunk == word) {
            return device.fill(memory, u32::from_ne_bytes(word), padded(bytes));
        }
        let pattern = value.repeat(bytes.min(PATTERN_BYTES).div_ceil(size));
        let part = |offset: usize| &pattern[..pattern.len().min(bytes - offset)];
        (0..bytes).step_by(pattern.len()).try_for_each(|offset| device.write(memory, offset, part(offset)))
    })
}

/// `gpu::Grid`. A negative count has its top bit set.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub counts: [u64; 3],
    pub in_items: bool,
}

impl Grid {
    fn groups(&self, group_size: [u32; 3]) -> Result<[u32; 3]> {
        let mut groups = [0; 3];
        for (axis, (count, size)) in self.counts.into_iter().zip(group_size.map(u64::from)).enumerate() {
            let whole = if self.in_items { count.div_ceil(size) } else { count };
            if whole > u32::MAX.into() || whole * size > 1 << 32 {
                let unit = if self.in_items { "items" } else { "workgroups" };
                return fault!("the grid has {} {unit} on axis {axis}, but the limit is 0 to 2^32 items", count as i64);
            }
            groups[axis] = whole as u32;
        }
        Ok(groups)
    }
}

/// # Safety
/// `arguments` is the kernel's argument block, with a [`Handle`] in each buffer's place.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_launch(kernel: &'static Kernel, grid: &Grid, arguments: *const u8) -> bool {
    // SAFETY: the caller's promise.
    unsafe { thrust_rt_launch_with(kernel, grid, &kernel.group_size.map(u64::from), 0, arguments) }
}

/// Launches an entry of a PTX file, with a workgroup size and dynamic shared memory.
///
/// # Safety
/// As for [`thrust_rt_launch`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_launch_with(
    kernel: &'static Kernel,
    grid: &Grid,
    group: &[u64; 3],
    shared_bytes: usize,
    arguments: *const u8,
) -> bool {
    let bytes = kernel.argument_bytes as usize;
    // SAFETY: the caller's promise.
    let arguments = if bytes == 0 { &[] } else { unsafe { std::slice::from_raw_parts(arguments, bytes) } };
    attempt(|devices| launch(devices, kernel, grid, group, shared_bytes, arguments))
}

fn launch(
    devices: &mut Devices,
    kernel: &'static Kernel,
    grid: &Grid,
    group: &[u64; 3],
    shared_bytes: usize,
    arguments: &[u8],
) -> Result<()> {
    let id = devices.current()?;
    let name = || kernel.name().to_string_lossy();
    if kernel.flavor == Flavor::Foreign && id.kind != devices::Kind::Cuda {
        return fault!("`{}` comes from a PTX file, so it runs only on CUDA, and the current device is `{id}`", name());
    } else if group.iter().any(|&size| size == 0 || size > u32::MAX.into()) {
        return fault!("a workgroup cannot have the size {:?}", group.map(|size| size as i64));
    }
    let Ok(dynamic_shared_bytes) = u32::try_from(shared_bytes) else {
        return fault!("{shared_bytes} bytes of shared memory pass the device's limit");
    };
    let group_size = group.map(|size| size as u32);
    let grid = grid.groups(group_size)?;
    let (mut arguments, mut buffers) = (arguments.to_vec(), Vec::new());
    for (parameter, number) in kernel.parameters.get().iter().zip(1..) {
        if parameter.kind == ParameterKind::Value {
            continue;
        }
        let place = arguments[parameter.offset as usize..].first_chunk_mut().expect("a buffer takes 8 bytes");
        let blame = |cause| Fault(format!("argument {number} of `{}`: {cause}", name()));
        let buffer = devices.buffers.get(Handle(u64::from_ne_bytes(*place))).map_err(|Fault(cause)| blame(cause))?;
        if buffer.device != id {
            return Err(blame(format!("the buffer belongs to another device, `{}`, and not to `{id}`", buffer.device)));
        }
        *place = buffer.memory.0.to_ne_bytes();
        buffers.push(Binding { memory: buffer.memory, bytes: buffer.bytes });
    }
    if grid.contains(&0) {
        return Ok(());
    }
    devices.get(id)?.launch(&Launch {
        kernel,
        grid,
        group_size,
        dynamic_shared_bytes,
        arguments: &arguments,
        buffers: &buffers,
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_wait() -> bool {
    attempt(Devices::wait)
}

/// Whether the device is there. If not, the current one stays, and that is no fault.
///
/// # Safety
/// `name` is null or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_select(name: *const c_char) -> bool {
    // SAFETY: the caller's promise.
    !name.is_null()
        && devices::with(|devices| devices.select(&unsafe { CStr::from_ptr(name) }.to_string_lossy())).is_ok()
}

#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_device_name(name: &mut *const c_char) -> bool {
    attempt(|devices| {
        let id = devices.current()?;
        *name = devices.name(id)?.as_ptr();
        Ok(())
    })
}
