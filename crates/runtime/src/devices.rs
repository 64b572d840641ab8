//! The devices that a process has opened, and the choice of the current one.

use std::cell::Cell;
use std::ffi::{CStr, CString};
use std::fmt::{self, Display, Write};
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use crate::buffers::Buffers;
use crate::device::{Description, Device};
use crate::fault::{Fault, Result};
use crate::{cpu, cuda, fault, vulkan};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Cpu,
    Vulkan,
    Cuda,
}

impl Kind {
    const ALL: [Kind; 3] = [Kind::Cpu, Kind::Vulkan, Kind::Cuda];

    pub fn name(self) -> &'static str {
        ["cpu", "vulkan", "cuda"][self as usize]
    }

    fn discover(self) -> Result<Vec<Description>> {
        match self {
            Kind::Cpu => cpu::discover(),
            Kind::Vulkan => vulkan::discover(),
            Kind::Cuda => cuda::discover(),
        }
    }

    fn is_carried(self) -> bool {
        CARRIED.load(Relaxed) & (1 << self as u32) != 0
    }
}

/// A kind, and a place in its driver's list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceId {
    pub kind: Kind,
    pub index: usize,
}

impl DeviceId {
    pub const CPU: DeviceId = DeviceId { kind: Kind::Cpu, index: 0 };

    fn parse(name: &str) -> Option<DeviceId> {
        let (kind, index) = name.split_once(':').unwrap_or((name, "0"));
        Some(DeviceId { kind: Kind::ALL.into_iter().find(|known| known.name() == kind)?, index: index.parse().ok()? })
    }
}

impl Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.name())?;
        if self.index > 0 { write!(f, ":{}", self.index) } else { Ok(()) }
    }
}

/// A bit for each [`Kind`] that the program has code for.
static CARRIED: AtomicU32 = AtomicU32::new(0b111 | UNCHECKED);
/// Cleared by the kernel checker, which overrides `THRUST_DEVICE`.
const UNCHECKED: u32 = 1 << 3;

/// Called when a program starts, if it was built for only some devices: bits 0 to 2 stand for the CPU, Vulkan and CUDA,
/// and bit 3 for a build without the kernel checker.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_carry(kinds: u32) {
    CARRIED.fetch_and(kinds, Relaxed);
}

struct Opened {
    id: DeviceId,
    name: CString,
    device: Box<dyn Device>,
    /// A driver's state does not survive `fork`.
    is_inherited: bool,
}

pub struct Devices {
    opened: Vec<Opened>,
    current: Option<DeviceId>,
    pub buffers: Buffers,
}

static DEVICES: Mutex<Devices> = Mutex::new(Devices { opened: Vec::new(), current: None, buffers: Buffers::new() });

fn lock() -> MutexGuard<'static, Devices> {
    DEVICES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives one thread at a time the devices. `work` must not call this again.
pub fn with<T>(work: impl FnOnce(&mut Devices) -> Result<T>) -> Result<T> {
    static WATCH_FORKS: Once = Once::new();
    WATCH_FORKS.call_once(|| {
        // SAFETY: the handlers only take and release the lock, so that no child inherits it held.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(after_fork_in_child)) };
    });
    work(&mut lock())
}

thread_local! {
    static HELD_OVER_FORK: Cell<Option<ManuallyDrop<MutexGuard<'static, Devices>>>> = const { Cell::new(None) };
}

extern "C" fn before_fork() {
    HELD_OVER_FORK.set(Some(ManuallyDrop::new(lock())));
}

extern "C" fn after_fork() {
    drop(HELD_OVER_FORK.take().map(ManuallyDrop::into_inner));
}

extern "C" fn after_fork_in_child() {
    after_fork();
    lock().opened.iter_mut().for_each(|opened| opened.is_inherited = opened.id != DeviceId::CPU);
}

impl Devices {
    /// The first call chooses the device and opens it.
    pub fn current(&mut self) -> Result<DeviceId> {
        if let Some(id) = self.current {
            return Ok(id);
        }
        let id = match std::env::var_os("THRUST_DEVICE").filter(|name| !name.is_empty()) {
            Some(name) if CARRIED.load(Relaxed) & UNCHECKED != 0 => self
                .open_named(&name.to_string_lossy())
                .map_err(|Fault(cause)| Fault(format!("THRUST_DEVICE is `{}`, but {cause}", name.display())))?,
            _ => self.open_best()?,
        };
        Ok(*self.current.insert(id))
    }

    /// Makes a device current, by a name as in `THRUST_DEVICE`.
    pub fn select(&mut self, name: &str) -> Result<()> {
        self.current = Some(self.open_named(name)?);
        Ok(())
    }

    pub fn get(&mut self, id: DeviceId) -> Result<&mut dyn Device> {
        Ok(self.open(id)?.device.as_mut())
    }

    /// Waits for the launches on every device.
    pub fn wait(&mut self) -> Result<()> {
        self.current()?;
        self.opened.iter_mut().filter(|opened| !opened.is_inherited).try_for_each(|opened| opened.device.wait())
    }

    /// It lives as long as the process.
    pub fn name(&mut self, id: DeviceId) -> Result<&CStr> {
        Ok(&self.open(id)?.name)
    }

    fn open_named(&mut self, name: &str) -> Result<DeviceId> {
        let Some(id) = DeviceId::parse(name) else {
            return fault!(
                "there is no such device: the names are `cpu`, `vulkan` and `cuda`, or `vulkan:1` for a second one"
            );
        };
        if !id.kind.is_carried() {
            return fault!("the program was built without `{}` in `--devices`", id.kind.name());
        }
        self.open(id).map(|_| id)
    }

    fn open_best(&mut self) -> Result<DeviceId> {
        for kind in [Kind::Cuda, Kind::Vulkan].into_iter().filter(|kind| kind.is_carried()) {
            for (index, description) in kind.discover().unwrap_or_default().iter().enumerate() {
                if !description.is_software && self.open(DeviceId { kind, index }).is_ok() {
                    return Ok(DeviceId { kind, index });
                }
            }
        }
        if !Kind::Cpu.is_carried() {
            return fault!(
                "there is no device: no GPU is usable, and the program was built without `cpu` in `--devices`"
            );
        }
        self.open(DeviceId::CPU).map(|_| DeviceId::CPU)
    }

    fn open(&mut self, id: DeviceId) -> Result<&mut Opened> {
        let place = match self.opened.iter().position(|opened| opened.id == id) {
            Some(place) => place,
            None => {
                self.opened.push(open_anew(id)?);
                self.opened.len() - 1
            }
        };
        match &mut self.opened[place] {
            Opened { is_inherited: true, .. } => {
                fault!("device `{id}` was opened before `fork`, so only the parent can use it")
            }
            opened => Ok(opened),
        }
    }
}

#[cold]
fn open_anew(id: DeviceId) -> Result<Opened> {
    let found = id.kind.discover().map_err(|Fault(cause)| Fault(format!("there is no device `{id}`: {cause}")))?;
    let Some(description) = found.get(id.index) else {
        return fault!("there is no device `{id}`: {} of that kind can be found", found.len());
    };
    let device = match id.kind {
        Kind::Cpu => cpu::open(),
        Kind::Vulkan => vulkan::open(id.index),
        Kind::Cuda => cuda::open(id.index),
    }?;
    let name = CString::new(format!("{id} ({})", description.name)).unwrap_or_default();
    Ok(Opened { id, name, device, is_inherited: false })
}

/// The devices with their features, and why a driver is unusable, for people to read.
pub fn report() -> String {
    let found = Kind::ALL.map(|kind| (kind, kind.discover()));
    let default = found.iter().rev().find_map(|(kind, devices)| {
        Some(DeviceId { kind: *kind, index: devices.as_ref().ok()?.iter().position(|device| !device.is_software)? })
    });
    let mut text = String::new();
    for (kind, devices) in found {
        let devices =
            devices.and_then(|all| if all.is_empty() { fault!("the driver offers no device") } else { Ok(all) });
        // Writing to a string cannot fail.
        let _ = match devices {
            Err(Fault(cause)) => writeln!(text, "{:<9} unusable: {cause}", kind.name()),
            Ok(devices) => devices.iter().enumerate().try_for_each(|(index, device)| {
                let id = DeviceId { kind, index };
                let remark = match () {
                    () if Some(id) == default => " (the default)",
                    () if device.is_software => " (software, used only when asked for)",
                    () => "",
                };
                writeln!(
                    text,
                    "{:<9} {}{remark}\n{:<9} {}",
                    id.to_string(),
                    device.name,
                    "",
                    device.features.join(", ")
                )
            }),
        };
    }
    text
}
