//! The memory behind tensors. Freed blocks are kept for the next tensor, since mapping one afresh costs more than a
//! pass over it.

use std::sync::Mutex;

use super::copy::copy;
use crate::buffers::Buffer;
use crate::device::Memory;
use crate::devices::{self, DeviceId};
use crate::fault;
use crate::fault::Result;

const ALIGNMENT: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
/// Below this, `malloc` recycles the host's memory well enough.
const SMALL_BYTES: usize = 32 << 10;
const SPARE_BLOCKS: usize = 64;
/// How much is kept, unless four of the block that was freed last are more.
const SPARE_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug)]
struct Block {
    device: DeviceId,
    memory: Memory,
    capacity: usize,
}

/// The newest last. Nobody waits for it, so that a forked child that finds it locked goes without.
static SPARE: Mutex<Vec<Block>> = Mutex::new(Vec::new());

#[derive(Debug)]
pub struct Storage {
    pub device: DeviceId,
    pub memory: Memory,
    pub bytes: usize,
    /// `None` for host memory that belongs to a caller or to a constant.
    block: Option<Block>,
}

impl Block {
    fn is_recycled(device: DeviceId, capacity: usize) -> bool {
        device != DeviceId::CPU || capacity >= SMALL_BYTES
    }

    fn obtain(device: DeviceId, bytes: usize) -> Result<Block> {
        // Host sizes are rounded up by an eighth at most, so that a tensor that grows finds its old block.
        let step = if device == DeviceId::CPU { (bytes.next_power_of_two() / 16).max(ALIGNMENT) } else { 4 };
        let capacity = bytes.max(1).next_multiple_of(step);
        if Block::is_recycled(device, capacity)
            && let Ok(mut spare) = SPARE.try_lock()
            && let Some(place) = spare.iter().rposition(|block| (block.device, block.capacity) == (device, capacity))
        {
            return Ok(spare.remove(place));
        }
        Block::allocate(device, capacity, bytes).or_else(|_| {
            let spare = SPARE.try_lock().map(|mut spare| std::mem::take(&mut *spare));
            spare.into_iter().flatten().for_each(Block::free);
            Block::allocate(device, capacity, bytes)
        })
    }

    fn allocate(device: DeviceId, capacity: usize, needed: usize) -> Result<Block> {
        if device != DeviceId::CPU {
            return devices::with(|all| Ok(Block { device, memory: all.get(device)?.allocate(capacity)?, capacity }));
        }
        // SAFETY: any size may be asked for, and the advice covers only the block.
        let address = unsafe {
            if capacity < HUGE_PAGE {
                libc::malloc(capacity + ALIGNMENT)
            } else {
                let address = libc::memalign(HUGE_PAGE, capacity);
                if !address.is_null() {
                    libc::madvise(address, capacity, libc::MADV_HUGEPAGE);
                }
                address
            }
        };
        if address.is_null() {
            return fault!("out of memory: a tensor needs {needed} bytes");
        }
        Ok(Block { device, memory: Memory(address.expose_provenance() as u64), capacity })
    }

    fn recycle(self) {
        let spare = Block::is_recycled(self.device, self.capacity).then(|| SPARE.try_lock().ok()).flatten();
        let Some(mut spare) = spare else { return self.free() };
        spare.push(self);
        let mut total: usize = spare.iter().map(|block| block.capacity).sum();
        while spare.len() > SPARE_BLOCKS || total > SPARE_BYTES.max(self.capacity.saturating_mul(4)) {
            let oldest = spare.remove(0);
            total -= oldest.capacity;
            oldest.free();
        }
    }

    fn free(self) {
        if self.device == DeviceId::CPU {
            // SAFETY: the block came from `allocate`, and its one owner is done with it.
            unsafe { libc::free(self.memory.0 as *mut libc::c_void) };
        } else {
            // A lost device shows at its next use, where there is somebody to tell.
            let _ = devices::with(|all| all.get(self.device)?.free(self.memory));
        }
    }
}

impl Storage {
    pub fn allocate(device: DeviceId, bytes: usize) -> Result<Storage> {
        let block = Block::obtain(device, bytes)?;
        let alignment = if device == DeviceId::CPU { ALIGNMENT as u64 } else { 1 };
        Ok(Storage { device, memory: Memory(block.memory.0.next_multiple_of(alignment)), bytes, block: Some(block) })
    }

    /// # Safety
    /// That many bytes stay readable and unchanged for as long as the result lives.
    pub unsafe fn borrow(address: *const u8, bytes: usize) -> Storage {
        let address = if bytes == 0 { ALIGNMENT } else { address.expose_provenance() };
        Storage { device: DeviceId::CPU, memory: Memory(address as u64), bytes, block: None }
    }

    pub fn is_borrowed(&self) -> bool {
        self.block.is_none()
    }

    pub fn as_buffer(&self) -> Buffer {
        Buffer { device: self.device, memory: self.memory, bytes: self.bytes }
    }

    pub fn address(&self) -> *mut u8 {
        self.memory.0 as *mut u8
    }

    pub fn host(&self) -> Option<&[u8]> {
        // SAFETY: on the CPU, the memory is the address of that many bytes.
        (self.device == DeviceId::CPU).then(|| unsafe { std::slice::from_raw_parts(self.address(), self.bytes) })
    }

    pub fn host_mut(&mut self) -> &mut [u8] {
        assert!(self.device == DeviceId::CPU && !self.is_borrowed());
        // SAFETY: the block is this storage's alone.
        unsafe { std::slice::from_raw_parts_mut(self.address(), self.bytes) }
    }

    pub fn read(&self, offset: usize, to: &mut [u8]) -> Result<()> {
        match self.host() {
            Some(bytes) => copy(to, &bytes[offset..offset + to.len()]),
            None if to.is_empty() => {}
            None => devices::with(|all| all.get(self.device)?.read(self.memory, offset, to))?,
        }
        Ok(())
    }

    pub fn copy_on(&self, device: DeviceId) -> Result<Storage> {
        Storage::copy_of(self.as_buffer(), device)
    }

    /// A copy of the first `from.bytes` of a buffer.
    pub fn copy_of(from: Buffer, device: DeviceId) -> Result<Storage> {
        let source = Storage { device: from.device, memory: from.memory, bytes: from.bytes, block: None };
        let mut new = Storage::allocate(device, from.bytes)?;
        match source.host() {
            _ if from.bytes == 0 => {}
            _ if device == DeviceId::CPU => source.read(0, new.host_mut())?,
            Some(bytes) => devices::with(|all| all.get(device)?.write(new.memory, 0, bytes))?,
            None if device == from.device => {
                devices::with(|all| all.get(device)?.copy(new.memory, from.memory, from.bytes))?
            }
            None => return source.copy_on(DeviceId::CPU)?.copy_on(device),
        }
        Ok(new)
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Some(block) = self.block {
            block.recycle();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensor::copy::PIECE_BYTES;

    #[test]
    fn a_large_copy_is_whole() {
        let from: Vec<u8> = (0..3 * PIECE_BYTES + 5).map(|index| (index % 251) as u8).collect();
        // SAFETY: `from` outlives the storage.
        let copied = unsafe { Storage::borrow(from.as_ptr(), from.len()) }.copy_on(DeviceId::CPU).unwrap();
        assert_eq!(copied.host().unwrap(), from);
        assert!(copied.address().addr().is_multiple_of(ALIGNMENT));
    }
}
