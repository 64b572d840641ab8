//! The threads that workgroups and tensor loops run on.
//!
//! Workers spin for a moment after a job, so that jobs in a row cost no system call. The caller takes part and never
//! waits for a worker that has not started. A forked child starts workers of its own.

mod sanitizer;

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Once, OnceLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

use crate::fault;
use crate::fault::Result;

const SPIN_TIME: Duration = Duration::from_micros(300);
/// As much as a main thread usually has, so that code does not overflow on workers alone.
const STACK_BYTES: usize = 8 << 20;

/// Keeps a value that threads fight over in a cache line of its own.
#[repr(align(128))]
#[derive(Default)]
pub(crate) struct Padded<T>(pub T);

struct Job<'a> {
    task: &'a (dyn Fn(usize, usize) + Sync),
    count: usize,
    next: Padded<AtomicUsize>,
}

impl Job<'_> {
    fn drain(&self, thread: usize) {
        loop {
            let index = self.next.0.fetch_add(1, Relaxed);
            if index >= self.count {
                return;
            }
            (self.task)(index, thread);
        }
    }
}

#[derive(Default)]
struct Pool {
    /// Null between jobs. A worker may follow it only while it counts in `working`.
    job: AtomicPtr<Job<'static>>,
    jobs_started: Padded<AtomicUsize>,
    working: Padded<AtomicUsize>,
    sleeping: AtomicUsize,
    taken: AtomicBool,
    workers: OnceLock<Vec<Thread>>,
}

static POOL: AtomicPtr<Pool> = AtomicPtr::new(null_mut());

/// How many threads a job can use, the caller included.
pub fn threads() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| {
        let processors = std::thread::available_parallelism().map_or(1, usize::from);
        thread_cap().ok().flatten().map_or(processors, |cap| cap.min(processors))
    })
}

/// The value of `THRUST_THREADS`.
pub fn thread_cap() -> Result<Option<usize>> {
    let Some(text) = std::env::var_os("THRUST_THREADS").filter(|text| !text.is_empty()) else { return Ok(None) };
    match text.to_string_lossy().parse() {
        Ok(count @ 1..) => Ok(Some(count)),
        _ => fault!("THRUST_THREADS is `{}`, but has to be a whole number above 0", text.display()),
    }
}

/// Calls `task(index, thread)` for each index below `count`, and returns when all have. `thread` is below
/// [`threads`], and no two tasks of one job that run at once share it. While another job runs, the caller works alone.
pub fn run(count: usize, task: &(dyn Fn(usize, usize) + Sync)) {
    let job = Job { task, count, next: Padded::default() };
    if count < 2 || threads() < 2 {
        return job.drain(0);
    }
    let pool = pool();
    if pool.taken.swap(true, Acquire) {
        return job.drain(0);
    }
    let workers = pool.workers.get_or_init(|| pool.start_workers());
    sanitizer::release(&pool.job);
    pool.job.store((&raw const job).cast_mut().cast(), SeqCst);
    pool.jobs_started.0.fetch_add(1, SeqCst);
    if pool.sleeping.load(SeqCst) > 0 {
        workers.iter().take(count - 1).for_each(Thread::unpark);
    }
    job.drain(0);
    pool.job.store(null_mut(), SeqCst);
    while !spin_until(|| pool.working.0.load(SeqCst) == 0) {
        std::thread::sleep(Duration::from_micros(20));
    }
    sanitizer::acquire(&pool.working);
    pool.taken.store(false, Release);
}

/// Cuts that many bytes into pieces, and has the threads call `work(start, length)` for each.
pub fn in_pieces(bytes: usize, piece_bytes: usize, work: impl Fn(usize, usize) + Sync) {
    let start = |piece: usize| piece * piece_bytes;
    run(bytes.div_ceil(piece_bytes), &|piece, _| work(start(piece), piece_bytes.min(bytes - start(piece))));
}

fn pool() -> &'static Pool {
    static WATCH_FORKS: Once = Once::new();
    extern "C" fn forget_workers() {
        POOL.store(null_mut(), Relaxed);
    }
    if POOL.load(Acquire).is_null() {
        WATCH_FORKS.call_once(|| {
            // SAFETY: the handler only stores to an atomic.
            unsafe { libc::pthread_atfork(None, None, Some(forget_workers)) };
        });
        // The loser of a race leaks a pool that has no threads yet.
        let _ = POOL.compare_exchange(null_mut(), Box::into_raw(Box::default()), Release, Relaxed);
    }
    // SAFETY: a pool is never freed.
    unsafe { &*POOL.load(Acquire) }
}

impl Pool {
    /// Where the system refuses a thread, the others do its share.
    fn start_workers(&'static self) -> Vec<Thread> {
        let start = |thread| {
            let builder = std::thread::Builder::new().name("thrust".into()).stack_size(STACK_BYTES);
            builder.spawn(move || self.work(thread)).ok().map(|handle| handle.thread().clone())
        };
        (1..threads()).map_while(start).collect()
    }

    fn work(&self, thread: usize) -> ! {
        let mut seen = 0;
        loop {
            let has_news = || self.jobs_started.0.load(SeqCst) != seen;
            if !spin_until(has_news) {
                self.sleeping.fetch_add(1, SeqCst);
                while !has_news() {
                    std::thread::park();
                }
                self.sleeping.fetch_sub(1, SeqCst);
            }
            seen = self.jobs_started.0.load(SeqCst);
            self.working.0.fetch_add(1, SeqCst);
            // SAFETY: `run` clears the pointer and then waits for `working` to fall, before its job ends.
            if let Some(job) = unsafe { self.job.load(SeqCst).as_ref() } {
                sanitizer::acquire(&self.job);
                job.drain(thread);
                sanitizer::release(&self.working);
            }
            self.working.0.fetch_sub(1, SeqCst);
        }
    }
}

/// Gives up after [`SPIN_TIME`].
fn spin_until(done: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..128 {
            if done() {
                return true;
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > SPIN_TIME {
            return false;
        }
        // The thread that this one waits for may need the processor.
        std::thread::yield_now();
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_threads() -> usize {
    threads()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum_of_indices(count: usize) -> usize {
        let sum = AtomicUsize::new(0);
        run(count, &|index, thread| {
            assert!(thread < threads());
            sum.fetch_add(index, Relaxed);
        });
        sum.into_inner()
    }

    #[test]
    fn each_task_runs_once_also_in_nested_jobs() {
        for count in 1..200 {
            assert_eq!(sum_of_indices(count), count * (count - 1) / 2);
        }
        run(4, &|_, _| assert_eq!(sum_of_indices(10), 45));
    }

    #[test]
    fn a_forked_child_runs_jobs() {
        assert_eq!(sum_of_indices(100), 4950);
        let mut status = -1;
        // SAFETY: the child runs one job and leaves without unwinding.
        unsafe {
            match libc::fork() {
                0 => libc::_exit(i32::from(sum_of_indices(100) != 4950)),
                child => libc::waitpid(child, &mut status, 0),
            };
        }
        assert_eq!(status, 0);
    }
}
