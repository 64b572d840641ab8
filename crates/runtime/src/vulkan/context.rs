//! An opened device, which lives as long as the process.

use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use ash::vk;

use super::adapter::{Adapter, capability};
use super::check;
use crate::fault;
use crate::fault::Result;

pub struct Context {
    pub adapter: &'static Adapter,
    pub device: ash::Device,
    queue: Mutex<vk::Queue>,
    /// A forked child has none of the driver's threads.
    process: u32,
}

/// A buffer with memory of its own.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub buffer: vk::Buffer,
    pub memory: vk::DeviceMemory,
}

static OPENED: Mutex<Vec<&'static Context>> = Mutex::new(Vec::new());

/// A driver's destructors would run beside its threads if work were pending.
extern "C" fn finish_work() {
    let Ok(opened) = OPENED.try_lock() else { return };
    for context in opened.iter().filter(|context| context.process == std::process::id()) {
        // SAFETY: the lock keeps other threads from the queue. Nobody is left to hear of a lost device.
        let _ = unsafe { context.device.queue_wait_idle(*context.queue()) };
    }
}

/// A driver may register destructors at any time, and those would run before an older `atexit` handler. The destructors
/// of the exiting thread run before them all.
struct FinishWithThread;

impl Drop for FinishWithThread {
    fn drop(&mut self) {
        finish_work();
    }
}

thread_local! {
    static FINISH_WITH_THREAD: FinishWithThread = const { FinishWithThread };
}

impl Context {
    pub fn open(adapter: &'static Adapter) -> Result<&'static Context> {
        let features = vk::PhysicalDeviceFeatures::default()
            .shader_float64(adapter.has(capability::FLOAT64))
            .shader_int64(adapter.has(capability::INT64))
            .shader_int16(adapter.has(capability::INT16));
        let mut int8 = vk::PhysicalDeviceShaderFloat16Int8Features::default().shader_int8(true);
        let mut storage8 = vk::PhysicalDevice8BitStorageFeatures::default().storage_buffer8_bit_access(true);
        let mut storage16 = vk::PhysicalDevice16BitStorageFeatures::default().storage_buffer16_bit_access(true);
        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(adapter.queue_family).queue_priorities(&[1.0])];
        let extensions: Vec<_> = adapter.extensions.iter().map(|name| name.as_ptr()).collect();
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .enabled_features(&features);
        let optional: [(u32, &mut dyn vk::ExtendsDeviceCreateInfo); 3] = [
            (capability::INT8, &mut int8),
            (capability::STORAGE8, &mut storage8),
            (capability::STORAGE16, &mut storage16),
        ];
        for (_, feature) in optional.into_iter().filter(|&(capability, _)| adapter.has(capability)) {
            info = info.push_next(feature);
        }
        // SAFETY: only what the device offers is asked for.
        let device =
            check("opening the device", unsafe { adapter.instance.create_device(adapter.handle, &info, None) })?;
        // SAFETY: that queue was asked for.
        let queue = Mutex::new(unsafe { device.get_device_queue(adapter.queue_family, 0) });
        let context = &*Box::leak(Box::new(Context { adapter, device, queue, process: std::process::id() }));
        OPENED.lock().unwrap_or_else(PoisonError::into_inner).push(context);
        static AT_EXIT: Once = Once::new();
        // SAFETY: the handler needs nothing that ends before it.
        AT_EXIT.call_once(|| _ = unsafe { libc::atexit(finish_work) });
        Ok(context)
    }

    pub fn queue(&self) -> MutexGuard<'_, vk::Queue> {
        // This fails only while the thread ends.
        let _ = FINISH_WITH_THREAD.try_with(|_| ());
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// From the first kind of memory that has `needed`, and `wanted` too if any does.
    pub fn allocate(
        &self,
        bytes: u64,
        needed: vk::MemoryPropertyFlags,
        wanted: vk::MemoryPropertyFlags,
    ) -> Result<Block> {
        use vk::BufferUsageFlags as Usage;
        let info = vk::BufferCreateInfo::default()
            .size(bytes)
            .usage(Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        let doing = &format!("allocating {bytes} bytes");
        // SAFETY: the size is above 0, and the memory meets the buffer's requirements.
        unsafe {
            let mut block = Block {
                buffer: check(doing, self.device.create_buffer(&info, None))?,
                memory: vk::DeviceMemory::null(),
            };
            let requirements = self.device.get_buffer_memory_requirements(block.buffer);
            let bound = self.memory_type(requirements, needed, wanted).and_then(|index| {
                let info =
                    vk::MemoryAllocateInfo::default().allocation_size(requirements.size).memory_type_index(index);
                block.memory = check(doing, self.device.allocate_memory(&info, None))?;
                check(doing, self.device.bind_buffer_memory(block.buffer, block.memory, 0))
            });
            bound.map(|()| block).inspect_err(|_| self.destroy(block))
        }
    }

    fn memory_type(
        &self,
        requirements: vk::MemoryRequirements,
        needed: vk::MemoryPropertyFlags,
        wanted: vk::MemoryPropertyFlags,
    ) -> Result<u32> {
        let memory = &self.adapter.memory;
        let first_with = |flags| {
            (0..).zip(memory.memory_types_as_slice()).find(|&(index, kind)| {
                let is_large_enough = memory.memory_heaps[kind.heap_index as usize].size >= requirements.size;
                requirements.memory_type_bits >> index & 1 == 1
                    && kind.property_flags.contains(flags)
                    && is_large_enough
            })
        };
        match first_with(needed | wanted).or_else(|| first_with(needed)) {
            Some((index, _)) => Ok(index),
            None => fault!("out of memory: the Vulkan device has no room for {} bytes", requirements.size),
        }
    }

    /// # Safety
    /// No pending command uses the block.
    pub unsafe fn destroy(&self, block: Block) {
        // SAFETY: the caller's promise.
        unsafe {
            self.device.destroy_buffer(block.buffer, None);
            self.device.free_memory(block.memory, None);
        }
    }
}
