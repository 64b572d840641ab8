//! Vulkan devices.

use crate::device::{Description, Device};
use crate::fault;
use crate::fault::Result;

/// The usable devices, or why the driver is unusable.
pub fn discover() -> Result<Vec<Description>> {
    fault!("this runtime has no Vulkan driver")
}

/// Opens the device at that place in the list of [`discover`].
pub fn open(index: usize) -> Result<Box<dyn Device>> {
    fault!("there is no Vulkan device {index}")
}
