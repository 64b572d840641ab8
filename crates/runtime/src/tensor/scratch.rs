//! The working memory of a group's code, which each thread keeps from one group to the next.

use std::cell::Cell;

use super::storage::Storage;
use crate::devices::DeviceId;
use crate::fault::{Fault, Result};

/// A larger block goes back to the freed buffers, whose size is limited.
const KEPT_BYTES: usize = 4 << 20;

thread_local! {
    static BLOCKS: [Cell<Option<Storage>>; 4] = const { [const { Cell::new(None) }; 4] };
    /// Spares each small group a look at the blocks.
    static HOLDS_LARGE_BLOCK: Cell<bool> = const { Cell::new(false) };
    /// The size that was asked for in vain, or 0.
    static LACKED: Cell<usize> = const { Cell::new(0) };
}

/// This thread's block of that number, aligned to 64 bytes and valid until it is asked for again or the group ends.
/// Without memory it is null: the code then skips its work, and the group ends in a fault.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_scratch(index: usize, bytes: usize) -> *mut u8 {
    let allocate = || {
        HOLDS_LARGE_BLOCK.set(HOLDS_LARGE_BLOCK.get() || bytes > KEPT_BYTES);
        Storage::allocate(DeviceId::CPU, bytes).inspect_err(|_| LACKED.set(bytes.max(1))).ok()
    };
    let kept = BLOCKS.try_with(|all| {
        let storage = all[index].take().filter(|storage| storage.bytes >= bytes).or_else(allocate)?;
        let address = storage.address();
        all[index].set(Some(storage));
        Some(address)
    });
    // A destructor runs after the thread's variables are gone, and the process is about to end.
    let address = kept.unwrap_or_else(|_| Some(std::mem::ManuallyDrop::new(allocate()?).address()));
    address.unwrap_or(std::ptr::null_mut())
}

/// Ends this thread's part in a group. Gives the size of a block that it lacked, or 0.
pub fn leave() -> usize {
    if HOLDS_LARGE_BLOCK.take() {
        let shrink = |block: &Cell<Option<Storage>>| block.set(block.take().filter(|it| it.bytes <= KEPT_BYTES));
        let _ = BLOCKS.try_with(|all| all.iter().for_each(shrink));
    }
    LACKED.take()
}

/// Takes over what [`leave`] gave on another thread.
pub fn inherit(lacked: usize) {
    LACKED.set(LACKED.get().max(lacked));
}

/// Ends a group on the thread that started it.
pub fn finish() -> Result<()> {
    match leave() {
        0 => Ok(()),
        bytes => Err(Fault(format!("out of memory: an operation needs {bytes} bytes to work in"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_small_blocks_outlive_their_group() {
        assert!(!thrust_rt_scratch(0, KEPT_BYTES).is_null() && !thrust_rt_scratch(1, KEPT_BYTES + 1).is_null());
        assert_eq!(finish(), Ok(()));
        let kept = BLOCKS.with(|all| all.each_ref().map(|block| block.take().map(|storage| storage.bytes)));
        assert_eq!(kept, [Some(KEPT_BYTES), None, None, None]);
    }
}
