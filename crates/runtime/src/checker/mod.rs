//! The kernel checker's half in the running program. Code built with `--sanitizer kernel` reports here, from one thread
//! and in a fixed order, and ends its work item when a call gives `false`.

mod history;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::ops::Range;

pub use self::history::AccessKind;
use self::history::{History, Record, Stamp, Verdict};
use crate::fault;
use crate::fault::{Fault, Result};
use crate::kernel::Launch;

/// The variable or buffer that a pointer was made from.
#[repr(C)]
pub struct Origin {
    /// Such as "buffer `xs`".
    name: *const c_char,
    /// [`BUFFER`] where the launch knows it.
    bytes: u64,
    element_bytes: u64,
}

const BUFFER: u64 = u64::MAX;
/// The owner of a constant.
const EVERY_ITEM: u32 = u32::MAX;

/// Where an item waits: a barrier, or null for the kernel's end, and a digest of the rounds of the loops around it.
#[derive(Clone, Copy)]
struct Stop {
    position: *const c_char,
    instance: u64,
}

struct Checker {
    grid: [u32; 3],
    group_size: [u32; 3],
    buffers: Vec<Range<usize>>,
    shared: Range<usize>,
    buffer_history: History,
    shared_history: History,
    /// By item and place: a pointer that lies in a struct or an array, its [`Origin`] and the address of that.
    stored_pointers: BTreeMap<(u32, usize), [usize; 3]>,
    /// By owner and address: the end of each local and constant that a pointer was made from.
    variables: BTreeMap<(u32, usize), usize>,
    phase: u64,
    /// For each workgroup so far.
    first_phases: Vec<u64>,
    /// Where item 0 ended this phase.
    expected: Stop,
    verdict: Result<()>,
}

thread_local! {
    static ACTIVE: Cell<*mut Checker> = const { Cell::new(std::ptr::null_mut()) };
}

/// Runs the workgroups in order until the first fault. The shared variables lie at the address `scratch`.
pub fn run(launch: &Launch<'_>, scratch: usize, groups: u64, run_group: impl Fn(u64)) -> Result<()> {
    let mut checker = Checker {
        grid: launch.grid,
        group_size: launch.group_size,
        buffers: launch
            .buffers
            .iter()
            .map(|buffer| buffer.memory.0 as usize..buffer.memory.0 as usize + buffer.bytes)
            .collect(),
        shared: scratch..scratch + launch.kernel.shared_bytes as usize,
        buffer_history: History::default(),
        shared_history: History::default(),
        stored_pointers: BTreeMap::new(),
        variables: BTreeMap::new(),
        phase: 1,
        first_phases: Vec::new(),
        expected: Stop { position: std::ptr::null(), instance: 0 },
        verdict: Ok(()),
    };
    for group in 0..groups {
        checker.first_phases.push(checker.phase);
        checker.shared_history = History::default();
        ACTIVE.set(&raw mut checker);
        run_group(group);
        if let Err(Fault(cause)) = checker.verdict {
            return fault!("in kernel `{}`: {cause}", launch.kernel.name().to_string_lossy());
        }
    }
    Ok(())
}

fn judge(check: impl FnOnce(&mut Checker) -> Result<()>) -> bool {
    // SAFETY: only checked kernels call the entry points, and `run` points this at its checker before it runs one.
    let checker = unsafe { &mut *ACTIVE.get() };
    if checker.verdict.is_ok() {
        checker.verdict = check(checker);
    }
    checker.verdict.is_ok()
}

fn text(constant: *const c_char) -> String {
    // SAFETY: the compiler passes constant C strings.
    unsafe { CStr::from_ptr(constant) }.to_string_lossy().into_owned()
}

fn unflatten(number: u64, [x, y, _]: [u32; 3]) -> [u64; 3] {
    [number % u64::from(x), number / u64::from(x) % u64::from(y), number / u64::from(x) / u64::from(y)]
}

impl Checker {
    fn who(&self, stamp: Stamp) -> String {
        let group = unflatten(self.first_phases.partition_point(|&first| first <= stamp.phase()) as u64 - 1, self.grid);
        let local = unflatten(stamp.item().into(), self.group_size);
        let global = [0, 1, 2].map(|axis| group[axis] * u64::from(self.group_size[axis]) + local[axis]);
        let is_flat = self.grid[1..] == [1, 1] && self.group_size[1..] == [1, 1];
        let show = |[x, y, z]: [u64; 3]| if is_flat { x.to_string() } else { format!("({x}, {y}, {z})") };
        format!("item {} (local {} of workgroup {})", show(global), show(local), show(group))
    }

    /// A line of a message.
    fn line(&self, position: *const c_char, item: u32) -> String {
        format!("\n  at {}, {}", text(position), self.who(Stamp::new(self.phase, item)))
    }

    fn out_of_bounds(&self, position: *const c_char, item: u32, name: &str, index: i64, length: u64) -> Result<()> {
        fault!("out of bounds: index {index}, but {name} has length {length}{}", self.line(position, item))
    }

    /// Whether the bytes lie within one piece of the storage that the item may use.
    fn can_reach(&self, item: u32, bytes: &Range<usize>) -> bool {
        let variables = [item, EVERY_ITEM]
            .into_iter()
            .flat_map(|owner| self.variables.range((owner, 0)..=(owner, bytes.start)))
            .map(|(&(_, start), &end)| start..end);
        let mut storage = self.buffers.iter().chain([&self.shared]).cloned().chain(variables);
        storage.any(|piece| piece.contains(&bytes.start) && bytes.end <= piece.end)
    }

    fn access(
        &mut self,
        now: Record,
        bytes: Range<usize>,
        kind: AccessKind,
        origin: Option<(&Origin, usize)>,
    ) -> Result<()> {
        let (position, item) = (now.position, now.stamp.item());
        let index = |origin: &Origin, base: usize, address: usize| {
            (address.wrapping_sub(base) as i64).div_euclid(origin.element_bytes.max(1) as i64)
        };
        if let Some((origin, base)) = origin {
            let buffer = self.buffers.iter().find(|buffer| buffer.start == base);
            let size = if origin.bytes == BUFFER { buffer.map_or(0, Range::len) } else { origin.bytes as usize };
            let starts_inside = (base..base + size).contains(&bytes.start);
            if !starts_inside || bytes.end > base + size {
                let first_outside = if starts_inside { base + size } else { bytes.start };
                let length = size as u64 / origin.element_bytes.max(1);
                return self.out_of_bounds(
                    position,
                    item,
                    &text(origin.name),
                    index(origin, base, first_outside),
                    length,
                );
            }
        } else if !self.can_reach(item, &bytes) {
            let cause = match bytes.start {
                0 => "the pointer is null",
                _ => "the pointer leads to no buffer, shared variable, constant or local of this item",
            };
            return fault!("out of bounds: {cause}{}", self.line(position, item));
        }
        if matches!(kind, AccessKind::Atomic) && !bytes.start.is_multiple_of(bytes.len()) {
            let (size, line) = (bytes.len(), self.line(position, item));
            return fault!("misaligned atomic operation: the address is not a multiple of {size}{line}");
        }
        let is_shared = self.shared.contains(&bytes.start);
        if !is_shared && !self.buffers.iter().any(|buffer| buffer.contains(&bytes.start)) {
            return Ok(());
        }
        let history = if is_shared { &mut self.shared_history } else { &mut self.buffer_history };
        let first_phase = *self.first_phases.last().expect("a workgroup is running");
        let Err(verdict) = history.touch(bytes.clone(), kind, now, first_phase, is_shared) else { return Ok(()) };
        let place = origin.map_or("memory".into(), |(origin, base)| {
            format!("index {} of {}", index(origin, base, bytes.start), text(origin.name))
        });
        match verdict {
            Verdict::Unwritten => {
                fault!("read of uninitialized shared memory: nothing wrote {place}{}", self.line(position, item))
            }
            Verdict::Race(past_kind, past) => {
                let verb = |kind| ["reads it", "writes it", "updates it atomically"][kind as usize];
                let gap = if past.stamp.phase() < first_phase {
                    "nothing orders workgroups"
                } else {
                    "no barrier lies between"
                };
                let earlier = format!("\n  at {}, {} {}", text(past.position), self.who(past.stamp), verb(past_kind));
                fault!("data race on {place}: {gap}{earlier}{} {}", self.line(position, item), verb(kind))
            }
        }
    }

    fn stop(&mut self, stop: Stop, item: u32) -> Result<()> {
        if item == 0 {
            self.expected = stop;
        } else if stop.instance != self.expected.instance || stop.position.is_null() != self.expected.position.is_null()
        {
            let tell = |stop: Stop, item| match stop.position {
                end if end.is_null() => format!("\n  {} has left the kernel", self.who(Stamp::new(self.phase, item))),
                position => format!("{} waits", self.line(position, item)),
            };
            let is_same_place = !stop.position.is_null()
                && !self.expected.position.is_null()
                && text(stop.position) == text(self.expected.position);
            let remark = if is_same_place { ", but in another call or another round of a loop" } else { "" };
            let (first, second) = (tell(self.expected, 0), tell(stop, item));
            return fault!("divergent barrier: only some items of the workgroup reach it{first}{second}{remark}");
        }
        if item + 1 == self.group_size.iter().product() {
            self.phase += 1;
        }
        Ok(())
    }
}

/// Before an access. `base` is the address of `origin`, which is null where the compiler lost track of it.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_check_access(
    position: *const c_char,
    item: u32,
    address: usize,
    bytes: usize,
    kind: AccessKind,
    origin: Option<&Origin>,
    base: usize,
) -> bool {
    bytes == 0
        || judge(|checker| {
            let now = Record { stamp: Stamp::new(checker.phase, item), position };
            checker.access(now, address..address.saturating_add(bytes), kind, origin.map(|origin| (origin, base)))
        })
}

/// When a pointer is made from a local of the item `owner`, or from a constant.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_check_declare(owner: u32, origin: &Origin, base: usize) {
    judge(|checker| {
        checker.variables.insert((owner, base), base + origin.bytes as usize);
        Ok(())
    });
}

/// Before a pointer is stored in anything but a variable of its own.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_check_remember(item: u32, place: usize, pointer: usize, origin: usize, base: usize) {
    judge(|checker| {
        checker.stored_pointers.insert((item, place), [pointer, origin, base]);
        Ok(())
    });
}

/// The origin (part 0) or its address (part 1) for a pointer that was loaded from there. Null if it is not known.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_check_recall(item: u32, place: usize, pointer: usize, part: u32) -> usize {
    let mut found = 0;
    judge(|checker| {
        let stored = checker.stored_pointers.get(&(item, place)).filter(|stored| stored[0] == pointer);
        found = stored.map_or(0, |stored| stored[1 + part as usize]);
        Ok(())
    });
    found
}

/// Before a barrier, and with a null position at the kernel's end.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_check_barrier(position: *const c_char, item: u32, instance: u64) -> bool {
    judge(|checker| checker.stop(Stop { position, instance }, item))
}

/// An index outside a fixed array.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_check_fail_index(
    position: *const c_char,
    item: u32,
    name: *const c_char,
    index: i64,
    length: u64,
) {
    judge(|checker| checker.out_of_bounds(position, item, &text(name), index, length));
}

/// An undefined operation. `operand` replaces `{}` in the description.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_check_fail_operation(
    position: *const c_char,
    item: u32,
    description: *const c_char,
    operand: i64,
) {
    judge(|checker| {
        fault!("{}{}", text(description).replace("{}", &operand.to_string()), checker.line(position, item))
    });
}
