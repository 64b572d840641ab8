//! Tensors while a program runs: counted references to dense, row-major elements on some device.
//!
//! Generated code holds a tensor as the pointer of an [`Arc`], and reads its extents there.

mod copy;
mod dlpack;
mod element;
mod entry;
mod file;
mod indices;
mod loans;
// Public for its fuzzer.
pub mod npy;
mod print;
mod run;
mod scratch;
mod shares;
mod storage;

use std::borrow::Cow;
use std::sync::Arc;

pub use dlpack::{DlTensor, DlVersioned, Foreign};
pub use element::{Element, ElementKind};
pub(crate) use loans::end_all_loans;
use storage::Storage;

use crate::devices::{self, DeviceId, Devices};
use crate::fault;
use crate::fault::{Class, Fault, Result};

pub const MAX_RANK: usize = 8;

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// In an [`Expected`], -1 is any extent.
    extents: [i64; MAX_RANK],
    rank: u64,
}

/// A tensor type, as the compiler describes it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Expected {
    pub shape: Shape,
    pub element: Element,
}

#[repr(C)]
#[derive(Debug)]
pub struct Tensor {
    pub shape: Shape,
    pub element: Element,
    storage: Arc<Storage>,
}

impl Shape {
    /// There are at most [`MAX_RANK`] extents.
    pub fn new(extents: &[i64]) -> Shape {
        let mut shape = Shape { extents: [0; MAX_RANK], rank: extents.len() as u64 };
        shape.extents[..extents.len()].copy_from_slice(extents);
        shape
    }

    pub fn extents(&self) -> &[i64] {
        &self.extents[..self.rank as usize]
    }

    pub fn bytes(&self, element: Element) -> Result<usize> {
        // As in NumPy, an empty axis does not excuse the others, whose product is a stride.
        let mut extents = self.extents().iter().filter(|&&extent| extent != 0);
        match extents.try_fold(element.size() as i64, |bytes, &extent| bytes.checked_mul(extent).filter(|_| extent > 0))
        {
            Some(bytes) if bytes < i64::MAX / 2 => Ok(if self.extents().contains(&0) { 0 } else { bytes as usize }),
            _ => fault!("out of memory: no device has room for a tensor of shape {:?}", self.extents()),
        }
    }
}

impl Expected {
    /// Compares what `subject` holds with this.
    pub fn check(&self, subject: &str, element: Element, extents: &[i64]) -> std::result::Result<(), (Class, Fault)> {
        let wanted = self.shape.extents();
        let (class, found) = if element != self.element {
            (Class::Type, format!("elements of type {element}"))
        } else if extents.len() != wanted.len() {
            (Class::Type, format!("rank {} (shape {extents:?})", extents.len()))
        } else if wanted.iter().zip(extents).any(|(&want, &have)| have < 0 || (want >= 0 && want != have)) {
            (Class::Shape, format!("shape {extents:?}"))
        } else {
            return Ok(());
        };
        Err((class, Fault(format!("{subject} has {found}, but `{self}` is expected"))))
    }
}

impl std::fmt::Display for Expected {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let extents = self.shape.extents().iter().map(|&n| if n < 0 { " _".into() } else { format!(" {n}") });
        write!(f, "Tensor[{};{}]", self.element, extents.collect::<Vec<String>>().join(","))
    }
}

fn current_device() -> Result<DeviceId> {
    devices::with(Devices::current)
}

impl Tensor {
    /// Its elements are undefined.
    fn allocate(device: DeviceId, element: Element, shape: Shape) -> Result<Tensor> {
        Ok(Tensor { shape, element, storage: Arc::new(Storage::allocate(device, shape.bytes(element)?)?) })
    }

    /// A tensor in the host's memory, whose bytes `fill` writes.
    fn filled(element: Element, shape: Shape, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Tensor> {
        let mut storage = Storage::allocate(DeviceId::CPU, shape.bytes(element)?)?;
        fill(storage.host_mut())?;
        Ok(Tensor { shape, element, storage: Arc::new(storage) })
    }

    /// The elements, fetched if they lie on a GPU.
    pub fn to_host(&self) -> Result<Cow<'_, [u8]>> {
        if let Some(bytes) = self.storage.host() {
            return Ok(Cow::Borrowed(bytes));
        }
        let mut bytes = vec![0; self.storage.bytes];
        self.storage.read(0, &mut bytes).map(|()| Cow::Owned(bytes))
    }

    fn copy_on(&self, device: DeviceId) -> Result<Arc<Tensor>> {
        let storage = Arc::new(self.storage.copy_on(device)?);
        Ok(Arc::new(Tensor { shape: self.shape, element: self.element, storage }))
    }

    fn on(self: Arc<Tensor>, device: DeviceId) -> Result<Arc<Tensor>> {
        if self.storage.device == device { Ok(self) } else { self.copy_on(device) }
    }

    fn on_current_device(self) -> Result<Arc<Tensor>> {
        Arc::new(self).on(current_device()?)
    }

    /// Whether nothing else can see the elements.
    fn is_unique(self: &mut Arc<Tensor>) -> bool {
        Arc::get_mut(self).and_then(|tensor| Arc::get_mut(&mut tensor.storage)).is_some_and(|it| !it.is_borrowed())
    }

    /// The same value, in memory that no caller of a library owns.
    pub fn detached(self: Arc<Tensor>) -> Result<Arc<Tensor>> {
        if self.storage.is_borrowed() { self.copy_on(self.storage.device) } else { Ok(self) }
    }

    /// The same value in host memory that its receiver may write to, and the address of that.
    pub fn exported(mut self: Arc<Tensor>) -> Result<(Arc<Tensor>, *mut u8)> {
        if self.storage.device != DeviceId::CPU || !self.is_unique() {
            self = self.copy_on(DeviceId::CPU)?;
        }
        let address = self.storage.address();
        Ok((self, address))
    }
}
