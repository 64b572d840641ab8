//! NVIDIA's GPUs, through the driver API. Everything goes through one stream of the device's primary context.

mod api;
mod launch;

use std::ffi::{CStr, c_int};

use self::api::{Api, Object, STREAM, device_attribute};
use self::launch::Launcher;
use crate::device::{Description, Device, Memory};
use crate::fault;
use crate::fault::Result;
use crate::kernel::Launch;

fn device(api: &Api, index: usize) -> Result<c_int> {
    // SAFETY: the driver checks the index.
    api.query("finding a device", |out| unsafe { (api.device)(out, index as c_int) })
}

/// The devices, or why the driver is unusable.
pub fn discover() -> Result<Vec<Description>> {
    let api = Api::get()?;
    // SAFETY: it only stores the count.
    let count = api.query("counting devices", |out| unsafe { (api.device_count)(out) })?;
    (0..count as usize).map(|index| describe(api, device(api, index)?)).collect()
}

fn describe(api: &Api, device: c_int) -> Result<Description> {
    let mut name = [0u8; 256];
    // SAFETY: the driver writes no more than the length that it is given.
    api.check("naming a device", unsafe { (api.device_name)(name.as_mut_ptr().cast(), 255, device) })?;
    // SAFETY: it only stores the size.
    let memory = api.query("describing a device", |out| unsafe { (api.device_memory)(out, device) })?;
    let [major, minor] = device_attribute::COMPUTE_CAPABILITY.map(|part| api.attribute(device, part));
    let features = vec![
        format!("sm_{}{}", major?, minor?),
        format!("{} multiprocessors", api.attribute(device, device_attribute::MULTIPROCESSOR_COUNT)?),
        format!("{} MiB", memory >> 20),
        format!("{} items in a workgroup", api.attribute(device, device_attribute::MAX_THREADS_PER_BLOCK)?),
    ];
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
    Ok(Description { name, is_software: false, features })
}

/// Opens the device at that place in the list of [`discover`].
pub fn open(index: usize) -> Result<Box<dyn Device>> {
    let api = Api::get()?;
    let device = device(api, index)?;
    // SAFETY: the device came from the driver. The context is kept until the process ends.
    let context = api.query("opening the device", |out| unsafe { (api.retain_context)(out, device) })?;
    let mut cuda = Cuda { api, context, pool: None, launcher: Launcher::new(api, device)? };
    cuda.enter()?;
    if api.attribute(device, device_attribute::MEMORY_POOLS_SUPPORTED)? != 0 {
        // SAFETY: as above.
        let pool = api.query("opening the device", |out| unsafe { (api.default_pool)(out, device) })?;
        // By default the pool gives freed memory back at each wait, and the next allocation is slow again.
        let mut threshold = u64::MAX;
        // SAFETY: this attribute is a 64-bit integer.
        let status =
            unsafe { (api.set_pool_attribute)(pool, api::POOL_RELEASE_THRESHOLD, (&raw mut threshold).cast()) };
        api.check("opening the device", status)?;
        cuda.pool = Some(pool);
    }
    Ok(Box::new(cuda))
}

struct Cuda {
    api: &'static Api,
    context: Object,
    /// With a pool, allocating and freeing are ordered in the stream and wait for nothing.
    pool: Option<Object>,
    launcher: Launcher,
}

impl Cuda {
    /// A context is current for one thread, and the program may call from any, or use other contexts itself.
    fn enter(&self) -> Result<&'static Api> {
        // SAFETY: the context is retained.
        self.api.check("entering its context", unsafe { (self.api.set_context)(self.context) }).map(|()| self.api)
    }
}

impl Device for Cuda {
    fn allocate(&mut self, bytes: usize) -> Result<Memory> {
        let (api, mut address) = (self.enter()?, 0);
        // SAFETY: the context is current, and the pool is its device's.
        let status = unsafe {
            match self.pool {
                None => (api.allocate)(&mut address, bytes),
                Some(pool) => match (api.allocate_async)(&mut address, bytes, STREAM) {
                    api::OUT_OF_MEMORY => {
                        self.wait()?;
                        api.check("releasing memory", (api.trim_pool)(pool, 0))?;
                        (api.allocate_async)(&mut address, bytes, STREAM)
                    }
                    status => status,
                },
            }
        };
        if status == api::OUT_OF_MEMORY {
            return fault!("out of memory: the CUDA device has no room for {bytes} bytes");
        }
        api.check("allocating memory", status).map(|()| Memory(address))
    }

    fn free(&mut self, memory: Memory) -> Result<()> {
        let api = self.enter()?;
        if self.pool.is_some() {
            // SAFETY: it came from the pool, and the stream orders this after its uses.
            return api.check("freeing memory", unsafe { (api.free_async)(memory.0, STREAM) });
        }
        self.wait()?;
        // SAFETY: it came from `allocate`, and nothing is pending.
        api.check("freeing memory", unsafe { (api.free)(memory.0) })
    }

    fn write(&mut self, to: Memory, offset: usize, from: &[u8]) -> Result<()> {
        let api = self.enter()?;
        // SAFETY: the caller has checked the range, and the driver is done with `from` when it returns.
        api.check("uploading", unsafe { (api.copy_in)(to.0 + offset as u64, from.as_ptr(), from.len()) })
    }

    fn read(&mut self, from: Memory, offset: usize, to: &mut [u8]) -> Result<()> {
        let api = self.enter()?;
        // SAFETY: the caller has checked the range, and the copy is complete when it returns.
        let status = unsafe { (api.copy_out)(to.as_mut_ptr(), from.0 + offset as u64, to.len()) };
        api.check("downloading, or in a launch before that", status)
    }

    fn copy(&mut self, to: Memory, from: Memory, bytes: usize) -> Result<()> {
        let api = self.enter()?;
        // SAFETY: the caller has checked the range.
        api.check("copying a buffer", unsafe { (api.copy)(to.0, from.0, bytes) })
    }

    fn fill(&mut self, to: Memory, word: u32, bytes: usize) -> Result<()> {
        let api = self.enter()?;
        // SAFETY: the caller has checked the range, which the driver counts in words.
        api.check("filling a buffer", unsafe { (api.fill)(to.0, word, bytes / 4) })
    }

    fn launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        self.enter()?;
        self.launcher.launch(launch)
    }

    fn wait(&mut self) -> Result<()> {
        let api = self.enter()?;
        // SAFETY: the context is current.
        api.check("running a kernel", unsafe { (api.synchronize)(STREAM) })
    }
}
