//! The part of NVIDIA's driver API that is used, as `cuda.h` declares it, loaded when it is first needed.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use crate::fault;
use crate::fault::Result;

pub type Status = c_int;
pub type DevicePointer = u64;

/// A context, module, function, stream or memory pool.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Object(usize);

/// The legacy default stream, which also orders the synchronous copies.
pub const STREAM: Object = Object(0);

pub const SUCCESS: Status = 0;
pub const OUT_OF_MEMORY: Status = 2;

pub const JIT_ERROR_LOG_BUFFER: c_int = 5;
pub const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: c_int = 6;
pub const POOL_RELEASE_THRESHOLD: c_int = 4;

pub mod device_attribute {
    pub const MAX_THREADS_PER_BLOCK: i32 = 1;
    pub const MAX_BLOCK_DIM: [i32; 3] = [2, 3, 4];
    pub const MAX_GRID_DIM: [i32; 3] = [5, 6, 7];
    pub const MAX_SHARED_MEMORY_PER_BLOCK: i32 = 8;
    pub const MULTIPROCESSOR_COUNT: i32 = 16;
    pub const COMPUTE_CAPABILITY: [i32; 2] = [75, 76];
    pub const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: i32 = 97;
    pub const MEMORY_POOLS_SUPPORTED: i32 = 115;
}

pub mod function_attribute {
    pub const MAX_THREADS_PER_BLOCK: i32 = 0;
    pub const SHARED_SIZE_BYTES: i32 = 1;
    pub const MAX_DYNAMIC_SHARED_SIZE_BYTES: i32 = 8;
}

macro_rules! functions {
    ($($field:ident = $symbol:literal ($($parameter:ty),*);)*) => {
        pub struct Api {
            $(pub $field: unsafe extern "C" fn($($parameter),*) -> Status,)*
        }

        impl Api {
            fn find(library: *mut c_void) -> Result<Api> {
                Ok(Api {
                    // SAFETY: the symbol has this signature in `cuda.h`.
                    $($field: unsafe {
                        std::mem::transmute::<*mut c_void, unsafe extern "C" fn($($parameter),*) -> Status>(symbol(library, $symbol)?)
                    },)*
                })
            }
        }
    };
}

functions! {
    init = c"cuInit"(c_uint);
    error_string = c"cuGetErrorString"(Status, *mut *const c_char);
    device_count = c"cuDeviceGetCount"(*mut c_int);
    device = c"cuDeviceGet"(*mut c_int, c_int);
    device_name = c"cuDeviceGetName"(*mut c_char, c_int, c_int);
    device_attribute = c"cuDeviceGetAttribute"(*mut c_int, c_int, c_int);
    device_memory = c"cuDeviceTotalMem_v2"(*mut usize, c_int);
    retain_context = c"cuDevicePrimaryCtxRetain"(*mut Object, c_int);
    set_context = c"cuCtxSetCurrent"(Object);
    synchronize = c"cuStreamSynchronize"(Object);
    allocate = c"cuMemAlloc_v2"(*mut DevicePointer, usize);
    free = c"cuMemFree_v2"(DevicePointer);
    default_pool = c"cuDeviceGetDefaultMemPool"(*mut Object, c_int);
    set_pool_attribute = c"cuMemPoolSetAttribute"(Object, c_int, *mut c_void);
    trim_pool = c"cuMemPoolTrimTo"(Object, usize);
    allocate_async = c"cuMemAllocAsync"(*mut DevicePointer, usize, Object);
    free_async = c"cuMemFreeAsync"(DevicePointer, Object);
    copy_in = c"cuMemcpyHtoD_v2"(DevicePointer, *const u8, usize);
    copy_out = c"cuMemcpyDtoH_v2"(*mut u8, DevicePointer, usize);
    copy = c"cuMemcpyDtoD_v2"(DevicePointer, DevicePointer, usize);
    fill = c"cuMemsetD32_v2"(DevicePointer, c_uint, usize);
    load_module = c"cuModuleLoadDataEx"(*mut Object, *const u8, c_uint, *mut c_int, *mut *mut c_void);
    function = c"cuModuleGetFunction"(*mut Object, Object, *const c_char);
    function_attribute = c"cuFuncGetAttribute"(*mut c_int, c_int, Object);
    set_function_attribute = c"cuFuncSetAttribute"(Object, c_int, c_int);
    launch = c"cuLaunchKernel"(Object, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Object, *mut *const u8, *mut *mut c_void);
}

fn symbol(library: *mut c_void, name: &CStr) -> Result<*mut c_void> {
    // SAFETY: the library is open, and stays so.
    let address = unsafe { libc::dlsym(library, name.as_ptr()) };
    if address.is_null() {
        return fault!("NVIDIA's driver has no `{}`: it is older than CUDA 11.2", name.to_string_lossy());
    }
    Ok(address)
}

impl Api {
    /// The initialised driver, or why there is none.
    pub fn get() -> Result<&'static Api> {
        static API: OnceLock<Result<Api>> = OnceLock::new();
        API.get_or_init(Api::load).as_ref().map_err(Clone::clone)
    }

    fn load() -> Result<Api> {
        // SAFETY: the name is a C string, and `dlerror` describes a failed `dlopen`.
        let library = unsafe {
            let library = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
            if library.is_null() {
                return fault!(
                    "NVIDIA's driver cannot be loaded ({})",
                    CStr::from_ptr(libc::dlerror()).to_string_lossy()
                );
            }
            library
        };
        let api = Api::find(library)?;
        // SAFETY: the flags have to be 0.
        api.check("starting the driver", unsafe { (api.init)(0) })?;
        Ok(api)
    }

    /// `action` says what was being done.
    pub fn check(&self, action: &str, status: Status) -> Result<()> {
        if status == SUCCESS {
            return Ok(());
        }
        let mut text = std::ptr::null();
        // SAFETY: the driver stores a constant C string, or null for a status that it does not know.
        let cause = unsafe {
            (self.error_string)(status, &mut text);
            if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
        };
        fault!("CUDA failed while {action}: {} (error {status})", cause.to_string_lossy())
    }

    /// Calls a function that gives its result through a pointer.
    pub fn query<T: Default>(&self, action: &str, call: impl FnOnce(*mut T) -> Status) -> Result<T> {
        let mut result = T::default();
        self.check(action, call(&raw mut result)).map(|()| result)
    }

    pub fn attribute(&self, device: c_int, attribute: c_int) -> Result<u32> {
        // SAFETY: the driver checks both numbers.
        let value = self.query("describing a device", |out| unsafe { (self.device_attribute)(out, attribute, device) });
        value.map(|value| value as u32)
    }
}
