//! What every kind of device offers.

use crate::fault::Result;
use crate::kernel::Launch;

/// An allocation, as its device names it. Never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory(pub u64);

/// A device that a driver offers, before it is opened.
#[derive(Clone, Debug)]
pub struct Description {
    pub name: String,
    /// Whether a driver imitates it on the CPU.
    pub is_software: bool,
    /// Short phrases for `thrustc devices`, such as `Int64` or `1024 items in a workgroup`.
    pub features: Vec<String>,
}

/// Operations take effect in the order of the calls. All but `read` and `wait` may return before that.
/// The caller has checked that ranges lie inside their allocations and that neither they nor grids are empty.
pub trait Device: Send {
    /// `bytes` is a multiple of 4 above 0. The contents are undefined.
    fn allocate(&mut self, bytes: usize) -> Result<Memory>;

    /// Earlier operations may still be using the memory.
    fn free(&mut self, memory: Memory) -> Result<()>;

    fn write(&mut self, to: Memory, offset: usize, from: &[u8]) -> Result<()>;

    fn read(&mut self, from: Memory, offset: usize, to: &mut [u8]) -> Result<()>;

    /// Copies between the starts of two different allocations.
    fn copy(&mut self, to: Memory, from: Memory, bytes: usize) -> Result<()>;

    /// Repeats a word over the first `bytes`, a multiple of 4.
    fn fill(&mut self, to: Memory, word: u32, bytes: usize) -> Result<()>;

    fn launch(&mut self, launch: &Launch<'_>) -> Result<()>;

    fn wait(&mut self) -> Result<()>;
}
