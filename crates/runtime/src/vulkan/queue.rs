//! Commands in batches. One batch is recorded while the other runs.

use ash::vk;

use super::check;
use super::context::{Block, Context};
use super::heap::ALIGNMENT;
use crate::fault::Result;

/// How much one batch can move between the host and the device.
pub const STAGING_BYTES: usize = 8 << 20;
const MAX_COMMANDS: u32 = 256;
pub const MAX_DESCRIPTORS: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Empty,
    Recording,
    Running,
}

struct Batch {
    state: State,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
    descriptors: vk::DescriptorPool,
    staging: vk::Buffer,
    /// The address at which the host sees `staging`.
    mapping: usize,
    command_count: u32,
    descriptor_count: usize,
    staged_bytes: usize,
    /// Destroyed when this batch has run.
    discarded: Vec<Block>,
}

impl Batch {
    fn new(context: &Context, commands: vk::CommandBuffer) -> Result<Batch> {
        use vk::MemoryPropertyFlags as Flags;
        let staging =
            context.allocate(STAGING_BYTES as u64, Flags::HOST_VISIBLE | Flags::HOST_COHERENT, Flags::HOST_CACHED)?;
        let sizes = [vk::DescriptorPoolSize {
            ty: vk::DescriptorType::STORAGE_BUFFER,
            descriptor_count: MAX_DESCRIPTORS as u32,
        }];
        let pool = vk::DescriptorPoolCreateInfo::default().max_sets(MAX_COMMANDS).pool_sizes(&sizes);
        let (device, doing) = (&context.device, "opening the device");
        // SAFETY: the descriptions are complete, and the memory is visible to the host.
        let (fence, descriptors, mapping) = unsafe {
            (
                check(doing, device.create_fence(&Default::default(), None))?,
                check(doing, device.create_descriptor_pool(&pool, None))?,
                check(doing, device.map_memory(staging.memory, 0, vk::WHOLE_SIZE, Default::default()))?,
            )
        };
        Ok(Batch {
            state: State::Empty,
            commands,
            fence,
            descriptors,
            staging: staging.buffer,
            mapping: mapping.expose_provenance(),
            command_count: 0,
            descriptor_count: 0,
            staged_bytes: 0,
            discarded: Vec::new(),
        })
    }

    /// Waits for it if it is running, and empties it then.
    fn finish(&mut self, context: &Context) -> Result<()> {
        if self.state != State::Running {
            return Ok(());
        }
        let (device, doing) = (&context.device, "running its commands");
        // SAFETY: the fence was submitted. Once it is signalled, neither this batch nor an earlier one uses anything.
        unsafe {
            check(doing, device.wait_for_fences(&[self.fence], true, u64::MAX))?;
            check(doing, device.reset_fences(&[self.fence]))?;
            check(doing, device.reset_descriptor_pool(self.descriptors, Default::default()))?;
            self.discarded.drain(..).for_each(|block| context.destroy(block));
        }
        (self.state, self.command_count, self.descriptor_count, self.staged_bytes) = (State::Empty, 0, 0, 0);
        Ok(())
    }
}

pub struct Queue {
    context: &'static Context,
    /// Never running.
    next: Batch,
    /// Never recording.
    previous: Batch,
}

impl Queue {
    pub fn new(context: &'static Context) -> Result<Queue> {
        let pool = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(context.adapter.queue_family);
        // SAFETY: the descriptions are complete.
        let buffers = check("opening the device", unsafe {
            context.device.create_command_pool(&pool, None).and_then(|pool| {
                let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(2);
                context.device.allocate_command_buffers(&info)
            })
        })?;
        Ok(Queue { context, next: Batch::new(context, buffers[0])?, previous: Batch::new(context, buffers[1])? })
    }

    /// Makes room for one command that needs so much, which an empty batch has.
    pub fn reserve(&mut self, staged_bytes: usize, descriptors: usize) -> Result<()> {
        let batch = &self.next;
        let has_room = batch.command_count < MAX_COMMANDS
            && batch.staged_bytes + staged_bytes <= STAGING_BYTES
            && batch.descriptor_count + descriptors <= MAX_DESCRIPTORS;
        if has_room { Ok(()) } else { self.submit() }
    }

    /// Takes reserved memory that both sides see, and gives the host's address too.
    pub fn claim(&mut self, bytes: usize) -> (vk::DescriptorBufferInfo, *mut u8) {
        let (offset, batch) = (self.next.staged_bytes, &mut self.next);
        assert!(offset + bytes <= STAGING_BYTES);
        batch.staged_bytes += bytes.next_multiple_of(ALIGNMENT as usize);
        let range = vk::DescriptorBufferInfo { buffer: batch.staging, offset: offset as u64, range: bytes as u64 };
        (range, std::ptr::with_exposed_provenance_mut(batch.mapping + offset))
    }

    pub fn stage(&mut self, data: &[u8]) -> vk::DescriptorBufferInfo {
        let (range, address) = self.claim(data.len());
        // SAFETY: that much is mapped there, and no submitted command uses it.
        unsafe { std::ptr::copy_nonoverlapping(data.as_ptr(), address, data.len()) };
        range
    }

    /// A set that lasts for this batch. The layout has a storage buffer at each binding, as many as were reserved.
    pub fn describe(
        &mut self,
        layout: vk::DescriptorSetLayout,
        buffers: &[vk::DescriptorBufferInfo],
    ) -> Result<vk::DescriptorSet> {
        self.next.descriptor_count += buffers.len();
        let (device, layouts) = (&self.context.device, [layout]);
        let info =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.next.descriptors).set_layouts(&layouts);
        // SAFETY: the pool has room.
        let set = check("binding its buffers", unsafe { device.allocate_descriptor_sets(&info) })?[0];
        let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(vk::DescriptorType::STORAGE_BUFFER);
        // SAFETY: a write runs on into the following bindings, which are all alike.
        unsafe { device.update_descriptor_sets(&[write.buffer_info(buffers)], &[]) };
        Ok(set)
    }

    /// Where the reserved command goes. It will start when all before it have ended.
    pub fn record(&mut self) -> Result<vk::CommandBuffer> {
        if self.next.state == State::Empty {
            let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            // SAFETY: the buffer is not pending, and its pool lets it start anew.
            check("recording a command", unsafe {
                self.context.device.begin_command_buffer(self.next.commands, &info)
            })?;
            self.next.state = State::Recording;
        }
        self.next.command_count += 1;
        self.barrier(WORK, READS | WRITES);
        Ok(self.next.commands)
    }

    fn barrier(&self, stages: vk::PipelineStageFlags, accesses: vk::AccessFlags) {
        let memory = [vk::MemoryBarrier::default().src_access_mask(WRITES).dst_access_mask(accesses)];
        // SAFETY: the callers are recording.
        unsafe {
            self.context.device.cmd_pipeline_barrier(
                self.next.commands,
                WORK,
                stages,
                Default::default(),
                &memory,
                &[],
                &[],
            )
        };
    }

    fn submit(&mut self) -> Result<()> {
        if self.next.state == State::Empty {
            return Ok(());
        }
        self.barrier(vk::PipelineStageFlags::HOST, vk::AccessFlags::HOST_READ);
        let (device, commands) = (&self.context.device, [self.next.commands]);
        let info = [vk::SubmitInfo::default().command_buffers(&commands)];
        // SAFETY: the buffer is recording, the fence is reset, and the lock keeps other threads from the queue.
        check("starting its commands", unsafe {
            device
                .end_command_buffer(commands[0])
                .and_then(|()| device.queue_submit(*self.context.queue(), &info, self.next.fence))
        })?;
        self.next.state = State::Running;
        std::mem::swap(&mut self.next, &mut self.previous);
        self.next.finish(self.context)
    }

    /// An idle device starts at once. While it is busy, commands gather.
    pub fn submit_if_idle(&mut self) -> Result<()> {
        // SAFETY: the fence is this device's.
        let has_ended =
            || check("running its commands", unsafe { self.context.device.get_fence_status(self.previous.fence) });
        if self.previous.state == State::Empty || has_ended()? { self.submit() } else { Ok(()) }
    }

    pub fn wait(&mut self) -> Result<()> {
        self.submit()?;
        self.previous.finish(self.context)
    }

    /// Destroys a block after the commands so far.
    pub fn discard(&mut self, block: Block) -> Result<()> {
        // Submitting bounds how much freed memory can pile up.
        self.submit()?;
        match self.previous.state {
            State::Running => self.previous.discarded.push(block),
            // SAFETY: nothing is recorded or running.
            _ => unsafe { self.context.destroy(block) },
        }
        Ok(())
    }
}

const WORK: vk::PipelineStageFlags = vk::PipelineStageFlags::from_raw(
    vk::PipelineStageFlags::COMPUTE_SHADER.as_raw() | vk::PipelineStageFlags::TRANSFER.as_raw(),
);
const READS: vk::AccessFlags =
    vk::AccessFlags::from_raw(vk::AccessFlags::SHADER_READ.as_raw() | vk::AccessFlags::TRANSFER_READ.as_raw());
const WRITES: vk::AccessFlags =
    vk::AccessFlags::from_raw(vk::AccessFlags::SHADER_WRITE.as_raw() | vk::AccessFlags::TRANSFER_WRITE.as_raw());
