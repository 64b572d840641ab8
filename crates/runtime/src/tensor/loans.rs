//! Tensors that are passed to a kernel in the place of buffers. The conventions of [`super::entry`] hold here too.

use std::cell::RefCell;
use std::ffi::c_char;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::entry::{attempt, share};
use super::{Tensor, current_device};
use crate::buffers::Handle;
use crate::devices;
use crate::fault::Class;

type Loan = (Arc<Tensor>, Handle);

thread_local! {
    /// The tensors that a launch is about to read. It has no destructor, so that a program's own can launch.
    static LOANS: RefCell<ManuallyDrop<Vec<Loan>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

/// The tensor as a buffer of the current device, until [`thrust_rt_tensor_end_loan`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_tensor_lend(position: *const c_char, tensor: *const Tensor) -> Handle {
    let lend = || {
        // SAFETY: the caller's promise.
        let tensor = unsafe { share(tensor) }.on(current_device()?)?;
        let handle = devices::with(|all| Ok(all.buffers.insert(tensor.storage.as_buffer())))?;
        LOANS.with_borrow_mut(|loans| loans.push((tensor, handle)));
        Ok(handle)
    };
    // SAFETY: the caller's promise.
    unsafe { attempt(position, Class::Other, lend) }.unwrap_or(Handle(0))
}

/// Ends the newest loan.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_tensor_end_loan() {
    let loan = LOANS.with_borrow_mut(|loans| {
        let loan = loans.pop();
        loans.shrink_to_fit();
        loan
    });
    if let Some((_, handle)) = loan {
        // The program never sees the handle, so it cannot have freed it.
        let _ = devices::with(|all| all.buffers.remove(handle));
    }
}

pub(crate) fn end_all_loans() {
    (0..LOANS.with_borrow(|loans| loans.len())).for_each(|_| thrust_rt_tensor_end_loan());
}
