//! Vulkan devices. Everything goes through one compute queue, with a barrier between any two commands.

mod adapter;
mod bundle;
mod context;
mod heap;
mod pipelines;
mod queue;

use ash::vk;

use self::adapter::Adapter;
use self::bundle::MAX_PUSH_CONSTANT_BYTES;
use self::context::Context;
use self::heap::Heap;
use self::pipelines::Pipelines;
use self::queue::{Queue, STAGING_BYTES};
use crate::device::{Description, Device, Memory};
use crate::fault;
use crate::fault::{Fault, Result};
use crate::kernel::{Launch, ParameterKind};

/// The usable devices, or why the driver is unusable.
pub fn discover() -> Result<Vec<Description>> {
    Ok(Adapter::all()?.iter().map(Adapter::describe).collect())
}

/// Opens the device at that place in the list of [`discover`].
pub fn open(index: usize) -> Result<Box<dyn Device>> {
    let Some(adapter) = Adapter::all()?.get(index) else { return fault!("there is no Vulkan device {index}") };
    let context = Context::open(adapter)?;
    Ok(Box::new(Vulkan {
        context,
        heap: Heap::default(),
        queue: Queue::new(context)?,
        pipelines: Pipelines::default(),
    }))
}

struct Vulkan {
    context: &'static Context,
    heap: Heap,
    queue: Queue,
    pipelines: Pipelines,
}

impl Vulkan {
    fn transfer(&mut self, to: vk::DescriptorBufferInfo, from: vk::DescriptorBufferInfo, bytes: usize) -> Result<()> {
        let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size: bytes as u64 };
        let commands = self.queue.record()?;
        // SAFETY: the command buffer is recording, and the caller has checked the ranges.
        unsafe { self.context.device.cmd_copy_buffer(commands, from.buffer, to.buffer, &[region]) };
        Ok(())
    }

    fn try_launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        let pipeline = self.pipelines.get(self.context, launch.kernel)?;
        let mut block = vec![0; pipeline.bundle.block_bytes];
        for (parameter, &to) in launch.kernel.parameters.get().iter().zip(pipeline.bundle.offsets) {
            if parameter.kind == ParameterKind::Value {
                let (from, size) = (parameter.offset as usize, parameter.size as usize);
                block[to as usize..][..size].copy_from_slice(&launch.arguments[from..][..size]);
            }
        }
        let (grid, limit) = (launch.grid, self.context.adapter.limits.max_compute_work_group_count);
        let starts = |axis: usize| (0..grid[axis]).step_by(limit[axis] as usize);
        for first in starts(2).flat_map(|z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z]))) {
            let window = first.into_iter().chain(grid).flat_map(u32::to_ne_bytes);
            block[pipeline.bundle.window..].iter_mut().zip(window).for_each(|(to, byte)| *to = byte);
            self.dispatch(
                launch,
                &pipeline,
                &block,
                [0, 1, 2].map(|axis| (grid[axis] - first[axis]).min(limit[axis])),
            )?;
        }
        Ok(())
    }

    fn dispatch(
        &mut self,
        launch: &Launch<'_>,
        pipeline: &pipelines::Pipeline,
        block: &[u8],
        grid: [u32; 3],
    ) -> Result<()> {
        let mut buffers: Vec<_> = launch.buffers.iter().map(|binding| self.heap.range(binding.memory, 0)).collect();
        let is_pushed = block.len() <= MAX_PUSH_CONSTANT_BYTES;
        self.queue.reserve(if is_pushed { 0 } else { block.len() }, buffers.len() + 1)?;
        buffers.extend((!is_pushed).then(|| self.queue.stage(block)));
        let (device, point) = (&self.context.device, vk::PipelineBindPoint::COMPUTE);
        let commands = self.queue.record()?;
        // SAFETY: the command buffer is recording, and the set and the block fit the pipeline's layout.
        unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline.handle);
            if !buffers.is_empty() {
                let set = self.queue.describe(pipeline.set_layout, &buffers)?;
                device.cmd_bind_descriptor_sets(commands, point, pipeline.layout, 0, &[set], &[]);
            }
            if is_pushed {
                device.cmd_push_constants(commands, pipeline.layout, vk::ShaderStageFlags::COMPUTE, 0, block);
            }
            device.cmd_dispatch(commands, grid[0], grid[1], grid[2]);
        }
        self.queue.submit_if_idle()
    }
}

impl Device for Vulkan {
    fn allocate(&mut self, bytes: usize) -> Result<Memory> {
        let limit = self.context.adapter.limits.max_storage_buffer_range;
        if bytes > limit as usize {
            return fault!("out of memory: {bytes} bytes pass the limit of {limit} for the device's largest buffer");
        }
        self.heap.allocate(self.context, bytes as u64).or_else(|_| {
            // What has been freed may still be waiting for its last use.
            self.queue.wait()?;
            self.heap.allocate(self.context, bytes as u64)
        })
    }

    fn free(&mut self, memory: Memory) -> Result<()> {
        self.heap.free(memory).map_or(Ok(()), |block| self.queue.discard(block))
    }

    fn write(&mut self, to: Memory, offset: usize, from: &[u8]) -> Result<()> {
        (offset..).step_by(STAGING_BYTES).zip(from.chunks(STAGING_BYTES)).try_for_each(|(offset, part)| {
            self.queue.reserve(part.len(), 0)?;
            let staged = self.queue.stage(part);
            self.transfer(self.heap.range(to, offset), staged, part.len())
        })
    }

    fn read(&mut self, from: Memory, offset: usize, to: &mut [u8]) -> Result<()> {
        (offset..).step_by(STAGING_BYTES).zip(to.chunks_mut(STAGING_BYTES)).try_for_each(|(offset, part)| {
            self.queue.reserve(part.len(), 0)?;
            let (staged, address) = self.queue.claim(part.len());
            self.transfer(staged, self.heap.range(from, offset), part.len())?;
            self.queue.wait()?;
            // SAFETY: that much is mapped there, and the device is done with it.
            unsafe { std::ptr::copy_nonoverlapping(address, part.as_mut_ptr(), part.len()) };
            Ok(())
        })
    }

    fn copy(&mut self, to: Memory, from: Memory, bytes: usize) -> Result<()> {
        self.queue.reserve(0, 0)?;
        self.transfer(self.heap.range(to, 0), self.heap.range(from, 0), bytes)
    }

    fn fill(&mut self, to: Memory, word: u32, bytes: usize) -> Result<()> {
        self.queue.reserve(0, 0)?;
        let (range, commands) = (self.heap.range(to, 0), self.queue.record()?);
        // SAFETY: the command buffer is recording, and the caller has checked the range.
        unsafe { self.context.device.cmd_fill_buffer(commands, range.buffer, range.offset, bytes as u64, word) };
        Ok(())
    }

    fn launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        self.try_launch(launch).map_err(|fault| launch.refusal(fault))
    }

    fn wait(&mut self) -> Result<()> {
        self.queue.wait()
    }
}

/// Turns a driver's error into a fault.
fn check<T>(doing: &str, result: ash::prelude::VkResult<T>) -> Result<T> {
    result.map_err(|error| {
        Fault(match error {
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_TOO_MANY_OBJECTS => {
                format!("out of memory on the Vulkan device while {doing}")
            }
            vk::Result::ERROR_OUT_OF_HOST_MEMORY => format!("out of memory on the host while {doing}"),
            vk::Result::ERROR_DEVICE_LOST => {
                format!("the Vulkan device was lost while {doing}: a kernel may have crashed or run too long")
            }
            vk::Result::ERROR_INCOMPATIBLE_DRIVER => "no driver for Vulkan 1.1 is installed".into(),
            vk::Result::ERROR_INITIALIZATION_FAILED => format!("the Vulkan driver could not start while {doing}"),
            _ => format!("the Vulkan driver gave error {} while {doing}", error.as_raw()),
        })
    })
}
