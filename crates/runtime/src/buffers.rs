//! The buffers that a program holds. It names them by handles, so that using a freed one is a fault.

use crate::device::Memory;
use crate::devices::DeviceId;
use crate::fault;
use crate::fault::Result;

/// A slot in the low half and the slot's generation in the high half. Never 0.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handle(pub u64);

#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    pub device: DeviceId,
    pub memory: Memory,
    /// The length that the program asked for.
    pub bytes: usize,
}

#[derive(Debug, Default)]
pub struct Buffers {
    /// Each with its generation.
    slots: Vec<(u32, Option<Buffer>)>,
    vacant: Vec<u32>,
}

impl Buffers {
    pub const fn new() -> Buffers {
        Buffers { slots: Vec::new(), vacant: Vec::new() }
    }

    pub fn insert(&mut self, buffer: Buffer) -> Handle {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push((0, None));
            self.slots.len() as u32 - 1
        });
        let generation = self.slots[slot as usize].0.wrapping_add(1).max(1);
        self.slots[slot as usize] = (generation, Some(buffer));
        Handle((u64::from(generation) << 32) | u64::from(slot))
    }

    pub fn get(&self, handle: Handle) -> Result<Buffer> {
        match self.slots.get(handle.0 as u32 as usize) {
            Some(&(generation, Some(buffer))) if u64::from(generation) == handle.0 >> 32 => Ok(buffer),
            _ => fault!("the buffer has been freed, or was never made"),
        }
    }

    /// Forgets a buffer. Its memory is the caller's to free.
    pub fn remove(&mut self, handle: Handle) -> Result<Buffer> {
        let buffer = self.get(handle)?;
        self.slots[handle.0 as u32 as usize].1 = None;
        self.vacant.push(handle.0 as u32);
        Ok(buffer)
    }
}
