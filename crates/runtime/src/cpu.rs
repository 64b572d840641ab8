//! The processor as a device. A [`Memory`] is a host address, and every operation has finished when it returns.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::device::{Description, Device, Memory};
use crate::fault::Result;
use crate::kernel::{CpuCode, Flavor, Kernel, Launch};
use crate::pool::Padded;
use crate::{checker, fault, pool, processor};

/// Enough for any vector and any `@align`.
const ALIGNMENT: usize = 128;
const HUGE_PAGE: usize = 2 << 20;
/// Copies and fills are cut into pieces of this size, for the threads to share.
const PIECE_BYTES: usize = 1 << 20;
/// Into how many batches a thread's share of the workgroups is cut, so that idle threads can take some over.
const BATCHES: u64 = 32;

pub fn discover() -> Result<Vec<Description>> {
    pool::thread_cap()?;
    let threads = pool::threads();
    let mut features = vec![format!("{threads} thread{}", if threads == 1 { "" } else { "s" })];
    if cfg!(target_arch = "x86_64") {
        features.push(["SSE2", "AVX2", "AVX-512"][processor::vector_level()].into());
    }
    Ok(vec![Description { name: processor::name(), is_software: false, features }])
}

pub fn open() -> Result<Box<dyn Device>> {
    let shares = (0..pool::threads()).map(|_| Padded::default()).collect();
    Ok(Box::new(Cpu { level: processor::vector_level(), scratch: None, shares }))
}

struct Cpu {
    level: usize,
    /// With its size.
    scratch: Option<(Memory, usize)>,
    /// For each thread, the next workgroup of its share.
    shares: Vec<Padded<AtomicU64>>,
}

fn address(memory: Memory, offset: usize) -> *mut u8 {
    (memory.0 as usize + offset) as *mut u8
}

fn copy_bytes(to: usize, from: usize, bytes: usize) {
    pool::in_pieces(bytes, PIECE_BYTES, |start, length| {
        // SAFETY: `Device`'s callers have checked both ranges, which lie in different allocations.
        unsafe { std::ptr::copy_nonoverlapping((from + start) as *const u8, (to + start) as *mut u8, length) }
    });
}

impl Cpu {
    fn code(&self, kernel: &Kernel) -> Result<CpuCode> {
        match kernel.cpu[..=self.level].iter().rev().flatten().next() {
            Some(&code) => Ok(code),
            None => fault!("kernel `{}` was built without code for the CPU", kernel.name().to_string_lossy()),
        }
    }

    fn scratch(&mut self, bytes: usize) -> Result<Memory> {
        match self.scratch {
            Some((memory, size)) if size >= bytes => Ok(memory),
            old => {
                let memory = self.allocate(bytes)?;
                self.scratch = Some((memory, bytes));
                old.map_or(Ok(()), |(old, _)| self.free(old)).map(|()| memory)
            }
        }
    }

    /// Each thread starts on the same part of the grid at every launch, which its cache may still hold.
    fn spread(&self, groups: u64, run: impl Fn(u64, u64, usize) + Sync) {
        let threads = self.shares.len();
        let share = groups.div_ceil(threads as u64);
        let batch = share.div_ceil(BATCHES);
        self.shares.iter().zip(0..).for_each(|(next, owner)| next.0.store(owner * share, Relaxed));
        pool::run(groups.min(threads as u64) as usize, &|_, thread| {
            for owner in (thread..threads).chain(0..thread) {
                let (next, end) = (&self.shares[owner].0, groups.min((owner as u64 + 1) * share));
                while next.load(Relaxed) < end {
                    let first = next.fetch_add(batch, Relaxed);
                    if first < end {
                        run(first, end.min(first + batch), thread);
                    }
                }
            }
        });
    }
}

impl Device for Cpu {
    fn allocate(&mut self, bytes: usize) -> Result<Memory> {
        let is_huge = bytes >= 2 * HUGE_PAGE;
        let mut start = std::ptr::null_mut();
        // SAFETY: both alignments are powers of two, and the advice is about memory that this owns.
        unsafe {
            if libc::posix_memalign(&mut start, if is_huge { HUGE_PAGE } else { ALIGNMENT }, bytes) != 0 {
                return fault!("out of memory: the CPU has no room for {bytes} bytes");
            }
            #[cfg(target_os = "linux")]
            if is_huge {
                libc::madvise(start, bytes, libc::MADV_HUGEPAGE);
            }
        }
        Ok(Memory(start as u64))
    }

    fn free(&mut self, memory: Memory) -> Result<()> {
        // SAFETY: it came from `allocate`, and no launch is pending.
        unsafe { libc::free(address(memory, 0).cast()) };
        Ok(())
    }

    fn write(&mut self, to: Memory, offset: usize, from: &[u8]) -> Result<()> {
        copy_bytes(address(to, offset) as usize, from.as_ptr() as usize, from.len());
        Ok(())
    }

    fn read(&mut self, from: Memory, offset: usize, to: &mut [u8]) -> Result<()> {
        copy_bytes(to.as_mut_ptr() as usize, address(from, offset) as usize, to.len());
        Ok(())
    }

    fn copy(&mut self, to: Memory, from: Memory, bytes: usize) -> Result<()> {
        copy_bytes(to.0 as usize, from.0 as usize, bytes);
        Ok(())
    }

    fn fill(&mut self, to: Memory, word: u32, bytes: usize) -> Result<()> {
        pool::in_pieces(bytes, PIECE_BYTES, |start, length| {
            // SAFETY: the caller has checked the range, and pieces are aligned.
            unsafe { std::slice::from_raw_parts_mut(address(to, start).cast::<u32>(), length / 4) }.fill(word);
        });
        Ok(())
    }

    fn launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        let Launch { kernel, grid, arguments, .. } = *launch;
        let code = self.code(kernel)?;
        let Some(groups) =
            (u64::from(grid[0]) * u64::from(grid[1])).checked_mul(grid[2].into()).filter(|&n| n < 1 << 62)
        else {
            return fault!("the grid passes the CPU's limit of 2^62 workgroups");
        };
        // The sizes saturate, so that what cannot be counted cannot be allocated either.
        let stride = (kernel.scratch_bytes.clamp(1, isize::MAX as u64) as usize).next_multiple_of(ALIGNMENT);
        let scratch = self.scratch(stride.saturating_mul(self.shares.len()))?;
        // SAFETY: the block is the kernel's own, the range lies in the grid, and each thread has its own scratch.
        let run = |first, end, thread| unsafe {
            code(arguments.as_ptr(), &grid, first, end, address(scratch, thread * stride))
        };
        if kernel.flavor == Flavor::Checked {
            return checker::run(launch, scratch.0 as usize, groups, |group| run(group, group + 1, 0));
        }
        self.spread(groups, run);
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        Ok(())
    }
}
