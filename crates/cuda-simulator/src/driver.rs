//! The functions of `cuda.h` that the runtime calls, for one device with the limits of a Turing card.
//! Each is safe under the conditions that NVIDIA documents for it.

use std::ffi::{CStr, c_char, c_int};
use std::sync::{Mutex, PoisonError};

use crate::Result;
use crate::execute::Launch;
use crate::memory::{GARBAGE, GlobalMemory};
use crate::module::{self, Entry, MAX_STATIC_SHARED_BYTES};

const OUT_OF_MEMORY: c_int = 2;
const UNKNOWN_ERROR: c_int = 999;
const MAX_ITEMS: u32 = 1024;
const MAX_SIZE: [u32; 3] = [1024, 1024, 64];
const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
const MAX_SHARED_BYTES: usize = 64 << 10;

struct Function {
    module: usize,
    entry: Entry,
    allowed_dynamic_bytes: usize,
}

struct Device {
    memory: GlobalMemory,
    /// A function's handle is its place here.
    functions: Vec<Function>,
    /// Ends in a zero byte.
    last_error: String,
}

static DEVICE: Mutex<Device> =
    Mutex::new(Device { memory: GlobalMemory::new(), functions: Vec::new(), last_error: String::new() });

fn status(work: impl FnOnce(&mut Device) -> Result<()>) -> c_int {
    let mut device = DEVICE.lock().unwrap_or_else(PoisonError::into_inner);
    let Err(cause) = work(&mut device) else { return 0 };
    device.last_error = cause + "\0";
    UNKNOWN_ERROR
}

fn answer<T>(out: &mut T, work: impl FnOnce(&mut Device) -> Result<T>) -> c_int {
    status(|device| work(device).map(|value| *out = value))
}

/// Defines functions that give a status.
macro_rules! export {
    ($($name:ident($($parameter:ident: $ty:ty),*) => $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $ty),*) -> c_int {
            $body
        }
    )*};
}

export! {
    cuInit() => 0;
    cuDevicePrimaryCtxRetain() => 0;
    cuCtxSetCurrent() => 0;
    cuStreamSynchronize() => 0;
    cuDeviceGetDefaultMemPool() => 0;
    cuMemPoolSetAttribute() => 0;
    cuMemPoolTrimTo() => 0;
    cuGetErrorString(_status: c_int, out: &mut *const u8) => answer(out, |device| Ok(device.last_error.as_ptr()));
    cuDeviceGetCount(out: &mut c_int) => answer(out, |_| Ok(1));
    cuDeviceGet(out: &mut c_int) => answer(out, |_| Ok(0));
    cuDeviceGetName(out: &mut [u8; 14]) => answer(out, |_| Ok(*b"PTX simulator\0"));
    cuDeviceTotalMem_v2(out: &mut usize) => answer(out, |_| Ok(GlobalMemory::CAPACITY));
    cuDeviceGetAttribute(out: &mut u32, attribute: u32) => answer(out, |_| device_attribute(attribute as usize));
    cuMemAlloc_v2(out: &mut u64, bytes: usize) => allocate(out, bytes);
    cuMemAllocAsync(out: &mut u64, bytes: usize) => allocate(out, bytes);
    cuMemFree_v2(start: u64) => status(|device| device.memory.remove(start));
    cuMemFreeAsync(start: u64) => status(|device| device.memory.remove(start));
    cuMemcpyHtoD_v2(to: u64, from: *const u8, bytes: usize) => status(|device| {
        // SAFETY: the caller's promise.
        device.memory.get(to, bytes).map(|to| to.copy_from_slice(unsafe { std::slice::from_raw_parts(from, bytes) }))
    });
    cuMemcpyDtoH_v2(to: *mut u8, from: u64, bytes: usize) => status(|device| {
        // SAFETY: the caller's promise.
        device.memory.get(from, bytes).map(|from| unsafe { to.copy_from(from.as_ptr(), bytes) })
    });
    cuMemcpyDtoD_v2(to: u64, from: u64, bytes: usize) => status(|device| {
        let copy = device.memory.get(from, bytes)?.to_vec();
        device.memory.get(to, bytes).map(|to| to.copy_from_slice(&copy))
    });
    cuMemsetD32_v2(to: u64, word: u32, count: usize) => status(|device| {
        device.memory.get(to, count * 4).map(|to| to.as_chunks_mut().0.fill(word.to_le_bytes()))
    });
    cuModuleLoadDataEx(out: &mut usize, text: *const c_char) => answer(out, |device| {
        // SAFETY: the caller's promise.
        device.load(&unsafe { CStr::from_ptr(text) }.to_string_lossy())
    });
    cuModuleGetFunction(out: &mut usize, module: usize, name: *const c_char) => answer(out, |device| {
        // SAFETY: the caller's promise.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        let found = device.functions.iter().position(|function| function.module == module && function.entry.name == name);
        found.ok_or_else(|| format!("the module has no `{name}`"))
    });
    cuFuncGetAttribute(out: &mut u32, attribute: c_int, function: usize) => answer(out, |device| match attribute {
        0 => Ok(MAX_ITEMS),
        1 => Ok(device.functions[function].entry.shared_bytes as u32),
        _ => Err(format!("function attribute {attribute} is not simulated")),
    });
    cuFuncSetAttribute(function: usize, attribute: c_int, bytes: u32) => status(|device| {
        let function = &mut device.functions[function];
        function.allowed_dynamic_bytes = bytes as usize;
        require(attribute == 8 && function.entry.shared_bytes + bytes as usize <= MAX_SHARED_BYTES, "attribute")
    });
    cuLaunchKernel(
        function: usize, width: u32, height: u32, depth: u32, x: u32, y: u32, z: u32, shared_bytes: u32, _stream: usize,
        arguments: *const *const u8
    ) => status(|device| {
        let mut parameters = Vec::new();
        for (index, &(offset, size)) in device.functions[function].entry.parameters.iter().enumerate() {
            parameters.resize(offset, GARBAGE);
            // SAFETY: the caller's promise.
            parameters.extend(unsafe { std::slice::from_raw_parts(*arguments.add(index), size) });
        }
        device.launch(function, [width, height, depth], [x, y, z], shared_bytes as usize, parameters)
    });
}

fn require(holds: bool, what: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(format!("invalid {what}")) }
}

fn device_attribute(attribute: usize) -> Result<u32> {
    Ok(match attribute {
        1 => MAX_ITEMS,
        2..=4 => MAX_SIZE[attribute - 2],
        5..=7 => MAX_GRID[attribute - 5],
        8 => MAX_STATIC_SHARED_BYTES as u32,
        16 | 115 => 1,
        75 => 7,
        76 => 5,
        97 => MAX_SHARED_BYTES as u32,
        _ => return Err(format!("device attribute {attribute} is not simulated")),
    })
}

fn allocate(out: &mut u64, bytes: usize) -> c_int {
    let allocated = answer(out, |device| {
        require(device.memory.has_room(bytes), "size").map(|()| device.memory.insert(vec![GARBAGE; bytes]))
    });
    if allocated == 0 { 0 } else { OUT_OF_MEMORY }
}

impl Device {
    fn load(&mut self, text: &str) -> Result<usize> {
        let module = self.functions.len();
        self.functions.extend(module::load(text, &mut self.memory)?.into_iter().map(|entry| Function {
            module,
            allowed_dynamic_bytes: MAX_STATIC_SHARED_BYTES - entry.shared_bytes,
            entry,
        }));
        Ok(module)
    }

    fn launch(
        &mut self,
        function: usize,
        grid: [u32; 3],
        size: [u32; 3],
        shared_bytes: usize,
        parameters: Vec<u8>,
    ) -> Result<()> {
        let Function { entry, allowed_dynamic_bytes, .. } = &self.functions[function];
        let fits = |counts: [u32; 3], limits: [u32; 3]| (0..3).all(|axis| (1..=limits[axis]).contains(&counts[axis]));
        require(fits(grid, MAX_GRID), "grid")?;
        require(fits(size, MAX_SIZE) && size.iter().product::<u32>() <= MAX_ITEMS, "workgroup size")?;
        require(entry.required_size.is_none_or(|required| required == size), "workgroup size for `.reqntid`")?;
        require(shared_bytes <= *allowed_dynamic_bytes, "size of shared memory")?;
        Launch { entry, grid, size, parameters, dynamic_shared_bytes: shared_bytes, global: &mut self.memory }.run()
    }
}
