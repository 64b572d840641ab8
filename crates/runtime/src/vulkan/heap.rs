//! Device-local memory. A driver may allow only 4,096 allocations, so small buffers share blocks.

use std::collections::BTreeMap;

use ash::vk;

use super::context::{Block, Context};
use crate::device::Memory;
use crate::fault::Result;

/// The largest alignment that a device may demand of a buffer's start.
pub const ALIGNMENT: u64 = 256;
const MAX_SLOT_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy)]
struct Slot {
    block: Block,
    offset: u64,
}

#[derive(Default)]
pub struct Heap {
    /// Each with its length.
    allocations: BTreeMap<u64, (Slot, u64)>,
    /// By their size. The queue orders a slot's next use after its last.
    vacant: BTreeMap<u64, Vec<Slot>>,
    last: u64,
}

/// `None` for a buffer that gets a block of its own.
fn slot_bytes(bytes: u64) -> Option<u64> {
    (bytes <= MAX_SLOT_BYTES).then(|| bytes.next_power_of_two().max(ALIGNMENT))
}

impl Heap {
    pub fn allocate(&mut self, context: &Context, bytes: u64) -> Result<Memory> {
        let new_block = |bytes| context.allocate(bytes, Default::default(), vk::MemoryPropertyFlags::DEVICE_LOCAL);
        let slot = match slot_bytes(bytes) {
            None => Slot { block: new_block(bytes)?, offset: 0 },
            Some(size) => {
                let vacant = self.vacant.entry(size).or_default();
                if vacant.is_empty() {
                    let count = (MAX_SLOT_BYTES / size).max(2);
                    let block = new_block(count * size)?;
                    vacant.extend((0..count).rev().map(|index| Slot { block, offset: index * size }));
                }
                vacant.pop().expect("a block has slots")
            }
        };
        self.last += 1;
        self.allocations.insert(self.last, (slot, bytes));
        Ok(Memory(self.last))
    }

    /// Gives the block if nothing else lies in it.
    pub fn free(&mut self, memory: Memory) -> Option<Block> {
        let (slot, bytes) = self.allocations.remove(&memory.0)?;
        let Some(size) = slot_bytes(bytes) else { return Some(slot.block) };
        self.vacant.entry(size).or_default().push(slot);
        None
    }

    /// An allocation, from so many bytes in to its end.
    pub fn range(&self, memory: Memory, skipped: usize) -> vk::DescriptorBufferInfo {
        let ((slot, bytes), skipped) = (self.allocations[&memory.0], skipped as u64);
        vk::DescriptorBufferInfo { buffer: slot.block.buffer, offset: slot.offset + skipped, range: bytes - skipped }
    }
}
