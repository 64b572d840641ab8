//! Safe functions around the Thrust library.

use std::ffi::{CStr, c_char, c_void};

/// DLPack's `DLTensor`.
#[repr(C)]
struct Tensor {
    data: *const f32,
    device: [i32; 2],
    rank: i32,
    kind_and_bits: [u8; 2],
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// DLPack's `DLManagedTensor`.
#[repr(C)]
struct Managed {
    tensor: Tensor,
    context: *mut c_void,
    deleter: unsafe extern "C" fn(*mut Managed),
}

unsafe extern "C" {
    fn numerics_blend(from: *const f32, to: *mut f32, weight: f32, count: u32);
    fn numerics_layer(x: &Tensor, weights: &Tensor, result: &mut *mut Managed) -> i32;
    safe fn numerics_last_status() -> i32;
    safe fn numerics_last_error() -> *const c_char;
}

fn check(status: i32) -> Result<(), String> {
    // SAFETY: the message is a C string that lasts until this thread's next call.
    let message = || unsafe { CStr::from_ptr(numerics_last_error()) }.to_string_lossy().into_owned();
    if status == 0 { Ok(()) } else { Err(message()) }
}

pub fn blend(from: &[f32], to: &mut [f32], weight: f32) -> Result<(), String> {
    let count = u32::try_from(from.len().min(to.len())).map_err(|error| error.to_string())?;
    // SAFETY: both slices hold `count` numbers.
    unsafe { numerics_blend(from.as_ptr(), to.as_mut_ptr(), weight, count) };
    check(numerics_last_status())
}

/// Gives the rows of the result, one after the other.
pub fn layer<const I: usize, const O: usize>(x: &[[f32; I]], weights: &[[f32; O]]) -> Result<Vec<f32>, String> {
    const CPU: i32 = 1;
    const FLOAT: u8 = 2;
    let matrix = |data: &[f32], shape: &[i64; 2]| Tensor {
        data: data.as_ptr(),
        device: [CPU, 0],
        rank: 2,
        kind_and_bits: [FLOAT, 32],
        lanes: 1,
        shape: shape.as_ptr(),
        strides: std::ptr::null(),
        byte_offset: 0,
    };
    let shapes = [[x.len() as i64, I as i64], [weights.len() as i64, O as i64]];
    let inputs = [matrix(x.as_flattened(), &shapes[0]), matrix(weights.as_flattened(), &shapes[1])];
    let mut result = std::ptr::null_mut();
    // SAFETY: the shapes describe the slices. After a status of 0, the result is ours until its deleter runs.
    unsafe {
        check(numerics_layer(&inputs[0], &inputs[1], &mut result))?;
        let numbers = std::slice::from_raw_parts((*result).tensor.data, x.len() * O).to_vec();
        ((*result).deleter)(result);
        Ok(numbers)
    }
}
