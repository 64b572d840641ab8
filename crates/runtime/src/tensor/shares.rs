//! How the threads divide a tensor's loop among them.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use super::scratch;
use crate::pool::{Padded, run, threads};

/// More threads than this start several to a share.
const MOST_SHARES: usize = 32;

/// Calls `task(index, previous)` for each index below `count`, in the order that suits the caches. `previous` is the
/// index that this thread took last in this job, or `usize::MAX`.
///
/// Each thread starts with the same share of every job, and helps the others when that is done. Every other job runs
/// its shares backwards, and so starts with what the last one left in the thread's own cache.
fn run_in_shares(count: usize, task: &(dyn Fn(usize, usize) + Sync)) {
    static BACKWARDS: AtomicBool = AtomicBool::new(false);
    let helpers = threads().min(count);
    let (shares, backwards) = (helpers.min(MOST_SHARES), count > helpers && BACKWARDS.fetch_not(Relaxed));
    let taken: [Padded<AtomicUsize>; MOST_SHARES] = Default::default();
    let lacked = AtomicUsize::new(0);
    run(helpers, &|_, thread| {
        let mut previous = usize::MAX;
        for share in (thread..thread + shares).map(|share| share % shares) {
            let [start, end] = [share, share + 1].map(|share| count * share / shares);
            while let turn = taken[share].0.fetch_add(1, Relaxed)
                && turn < end - start
            {
                let index = if backwards { end - 1 - turn } else { start + turn };
                task(index, std::mem::replace(&mut previous, index));
            }
        }
        // The caller may still need its own blocks.
        if thread != 0
            && let bytes @ 1.. = scratch::leave()
        {
            lacked.store(bytes, Relaxed);
        }
    });
    scratch::inherit(lacked.into_inner());
}

/// [`run_in_shares`] for generated code.
///
/// # Safety
/// `task` may be called with `context` from several threads at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_parallel(
    count: usize,
    task: unsafe extern "C" fn(context: *mut c_void, index: usize, previous: usize),
    context: *mut c_void,
) {
    let context = AtomicPtr::new(context);
    // SAFETY: the caller's promise.
    run_in_shares(count, &|index, previous| unsafe { task(context.load(Relaxed), index, previous) });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_cover_a_job_and_tell_each_thread_its_last_task() {
        thread_local!(static LAST: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });
        for count in 0..200 {
            let runs: Vec<_> = (0..count).map(|_| AtomicUsize::new(0)).collect();
            run_in_shares(count, &|index, previous| {
                assert!([LAST.replace(index), usize::MAX].contains(&previous));
                runs[index].fetch_add(1, Relaxed);
            });
            assert!(runs.iter().all(|runs| runs.load(Relaxed) == 1));
        }
    }
}
