//! Loading PTX, and launching it within the device's limits.
//!
//! After its own parameters, one of our kernels takes four `u32`: the first workgroup of the launch on axes 1 and 2,
//! and the whole grid's workgroups on those axes. That lets several launches cover a grid beyond CUDA's 65,535.
//! Shared variables that CUDA cannot declare statically are one dynamic block.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int, c_void};

use super::api::{self, Api, Object, STREAM, device_attribute, function_attribute};
use crate::fault;
use crate::fault::{Fault, Result};
use crate::kernel::{Flavor, Kernel, Launch};

/// The most shared memory that PTX may declare with a size.
const MAX_STATIC_SHARED_BYTES: u64 = 48 << 10;

struct Function {
    object: Object,
    /// Below the device's limit where the kernel needs many registers.
    max_items: u32,
    static_shared_bytes: u64,
    /// What the driver allows it without being asked.
    allowed_dynamic_bytes: u64,
}

pub struct Launcher {
    api: &'static Api,
    max_items: u32,
    max_group: [u32; 3],
    max_grid: [u32; 3],
    max_shared_bytes: u64,
    /// By the address of the text, which the entries of an imported file share.
    modules: BTreeMap<usize, Object>,
    /// By the address of the description.
    functions: BTreeMap<usize, Function>,
}

impl Launcher {
    pub fn new(api: &'static Api, device: c_int) -> Result<Launcher> {
        let get = |attribute| api.attribute(device, attribute);
        let each = |[x, y, z]: [c_int; 3]| Ok([get(x)?, get(y)?, get(z)?]);
        let shared = get(device_attribute::MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        Ok(Launcher {
            api,
            max_items: get(device_attribute::MAX_THREADS_PER_BLOCK)?,
            max_group: each(device_attribute::MAX_BLOCK_DIM)?,
            max_grid: each(device_attribute::MAX_GRID_DIM)?,
            max_shared_bytes: shared.max(get(device_attribute::MAX_SHARED_MEMORY_PER_BLOCK)?).into(),
            modules: BTreeMap::new(),
            functions: BTreeMap::new(),
        })
    }

    pub fn launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        self.try_launch(launch).map_err(|fault| launch.refusal(fault))
    }

    fn try_launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        let Launch { kernel, grid, group_size: [x, y, z], .. } = *launch;
        let is_foreign = kernel.flavor == Flavor::Foreign;
        let whole_axes = if is_foreign { 3 } else { 1 };
        if let Some(axis) = (0..whole_axes).find(|&axis| grid[axis] > self.max_grid[axis]) {
            return fault!(
                "{} workgroups on axis {axis} pass the device's limit of {}",
                grid[axis],
                self.max_grid[axis]
            );
        }
        let dynamic_bytes = match kernel.shared_bytes {
            _ if is_foreign => launch.dynamic_shared_bytes.into(),
            ..=MAX_STATIC_SHARED_BYTES => 0,
            bytes => bytes,
        };
        let function = self.prepare(launch, dynamic_bytes)?;
        let own = kernel.parameters.get().iter().filter(|parameter| parameter.size > 0);
        let mut parameters: Vec<*const u8> =
            own.map(|parameter| launch.arguments[parameter.offset as usize..].as_ptr()).collect();
        let own_count = parameters.len();
        for first_z in (0..grid[2]).step_by(self.max_grid[2] as usize) {
            for first_y in (0..grid[1]).step_by(self.max_grid[1] as usize) {
                let window = [first_y, first_z, grid[1], grid[2]];
                if !is_foreign {
                    parameters.splice(own_count.., window.iter().map(|word| std::ptr::from_ref(word).cast()));
                }
                let (rows, layers) =
                    ((grid[1] - first_y).min(self.max_grid[1]), (grid[2] - first_z).min(self.max_grid[2]));
                let list = if parameters.is_empty() { std::ptr::null_mut() } else { parameters.as_mut_ptr() };
                let (shared, extra) = (dynamic_bytes as u32, std::ptr::null_mut());
                // SAFETY: there is a pointer to each parameter of the entry, and the driver copies them now.
                let status =
                    unsafe { (self.api.launch)(function, grid[0], rows, layers, x, y, z, shared, STREAM, list, extra) };
                self.api.check("starting it, or in a launch before that", status)?;
            }
        }
        Ok(())
    }

    /// Checks the workgroup against the limits, and gives the loaded entry.
    fn prepare(&mut self, launch: &Launch<'_>, dynamic_bytes: u64) -> Result<Object> {
        let size = launch.group_size;
        let items: u128 = size.map(u128::from).iter().product();
        if items > self.max_items.into() {
            return fault!("{items} items in a workgroup pass the device's limit of {}", self.max_items);
        } else if let Some(axis) = (0..3).find(|&axis| size[axis] > self.max_group[axis]) {
            return fault!(
                "{} items on axis {axis} of a workgroup pass the device's limit of {}",
                size[axis],
                self.max_group[axis]
            );
        }
        let key = std::ptr::from_ref(launch.kernel) as usize;
        if !self.functions.contains_key(&key) {
            let function = self.load(launch.kernel)?;
            self.functions.insert(key, function);
        }
        let function = self.functions.get_mut(&key).expect("it was just loaded");
        let shared_bytes = function.static_shared_bytes + dynamic_bytes;
        if items > function.max_items.into() {
            return fault!("{items} items in a workgroup pass this kernel's limit of {}", function.max_items);
        } else if shared_bytes > self.max_shared_bytes {
            return fault!(
                "{shared_bytes} bytes of shared memory pass the device's limit of {}",
                self.max_shared_bytes
            );
        } else if dynamic_bytes > function.allowed_dynamic_bytes {
            // Other descriptions may name the same entry, so the allowance is never set lower than the most.
            let most = self.max_shared_bytes - function.static_shared_bytes;
            let attribute = function_attribute::MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded.
            let status = unsafe { (self.api.set_function_attribute)(function.object, attribute, most as c_int) };
            self.api.check("reserving shared memory", status)?;
            function.allowed_dynamic_bytes = most;
        }
        Ok(function.object)
    }

    fn load(&mut self, kernel: &Kernel) -> Result<Function> {
        let (api, text) = (self.api, kernel.ptx.get());
        if text.is_empty() {
            return fault!("it was built without code for CUDA");
        }
        let module = match self.modules.get(&(text.as_ptr() as usize)) {
            Some(&module) => module,
            None => load_module(api, text)?,
        };
        self.modules.insert(text.as_ptr() as usize, module);
        // SAFETY: the module is loaded, and the name is a C string.
        let object = api.query("finding its entry", |out| unsafe { (api.function)(out, module, kernel.name) })?;
        // SAFETY: the function is loaded.
        let get =
            |attribute| api.query("describing it", |out| unsafe { (api.function_attribute)(out, attribute, object) });
        let static_shared_bytes = get(function_attribute::SHARED_SIZE_BYTES)? as u64;
        Ok(Function {
            object,
            max_items: get(function_attribute::MAX_THREADS_PER_BLOCK)? as u32,
            static_shared_bytes,
            allowed_dynamic_bytes: MAX_STATIC_SHARED_BYTES.saturating_sub(static_shared_bytes),
        })
    }
}

fn load_module(api: &Api, text: &[u8]) -> Result<Object> {
    let mut log = vec![0u8; 4096];
    let mut options = [api::JIT_ERROR_LOG_BUFFER, api::JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    // A number is passed in the place of a pointer.
    let mut values: [*mut c_void; 2] = [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(log.len() - 1)];
    // SAFETY: the text ends in a zero byte, and the log is as long as the options say.
    let module = api.query("compiling its PTX", |out| unsafe {
        (api.load_module)(out, text.as_ptr(), 2, options.as_mut_ptr(), values.as_mut_ptr())
    });
    let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
    module.map_err(|Fault(cause)| Fault(format!("{cause}\n{log}").trim_end().to_owned()))
}
