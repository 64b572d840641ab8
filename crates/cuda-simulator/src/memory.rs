//! The state spaces, with every access checked.

use std::collections::BTreeMap;

use crate::Result;

/// What unwritten memory holds, so that nothing passes by relying on zeros.
pub const GARBAGE: u8 = 0xCD;

/// An address in a space, plus that space's window, is a generic address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    /// Also the constants.
    Global,
    Shared,
    Local,
    Parameter,
}

const WINDOW_SHIFT: u32 = 56;

impl Space {
    pub fn named(word: &str) -> Option<Space> {
        match word.split("::").next()? {
            "global" | "const" => Some(Space::Global),
            "shared" => Some(Space::Shared),
            "local" => Some(Space::Local),
            "param" => Some(Space::Parameter),
            _ => None,
        }
    }

    pub fn window(self) -> u64 {
        (self as u64) << WINDOW_SHIFT
    }

    /// Splits a generic address.
    pub fn of(address: u64) -> (Space, u64) {
        let spaces = [Space::Global, Space::Shared, Space::Local, Space::Parameter];
        let space = spaces.get((address >> WINDOW_SHIFT) as usize).copied().unwrap_or(Space::Global);
        (space, address - space.window())
    }
}

pub fn part(bytes: &mut [u8], offset: u64, length: usize) -> Option<&mut [u8]> {
    bytes.get_mut(offset as usize..)?.get_mut(..length)
}

pub struct GlobalMemory {
    allocations: BTreeMap<u64, Vec<u8>>,
    end: u64,
}

impl GlobalMemory {
    pub const CAPACITY: usize = 1 << 30;
    /// Unowned bytes between allocations.
    const GAP: u64 = 1 << 12;

    pub const fn new() -> GlobalMemory {
        GlobalMemory { allocations: BTreeMap::new(), end: 1 << 40 }
    }

    pub fn has_room(&self, bytes: usize) -> bool {
        bytes <= Self::CAPACITY.saturating_sub(self.allocations.values().map(Vec::len).sum())
    }

    pub fn insert(&mut self, bytes: Vec<u8>) -> u64 {
        let start = self.end.next_multiple_of(Self::GAP) + Self::GAP;
        self.end = start + bytes.len() as u64;
        self.allocations.insert(start, bytes);
        start
    }

    pub fn remove(&mut self, start: u64) -> Result<()> {
        self.allocations.remove(&start).map(drop).ok_or_else(|| format!("{start:#x} is not allocated"))
    }

    pub fn get(&mut self, address: u64, length: usize) -> Result<&mut [u8]> {
        let found = self.allocations.range_mut(..=address).next_back();
        found
            .and_then(|(start, bytes)| part(bytes, address - start, length))
            .ok_or_else(|| format!("illegal access of {length} bytes at {address:#x}"))
    }
}
