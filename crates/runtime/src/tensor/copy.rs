//! Copying elements within the host's memory.

use crate::pool;

pub const PIECE_BYTES: usize = 256 << 10;

/// Copies on all threads.
pub fn copy(to: &mut [u8], from: &[u8]) {
    assert_eq!(to.len(), from.len());
    let target = to.as_mut_ptr().expose_provenance();
    pool::in_pieces(from.len(), PIECE_BYTES, |start, length| {
        // SAFETY: each task writes its own piece of `to`.
        unsafe { std::ptr::copy_nonoverlapping(from[start..].as_ptr(), (target + start) as *mut u8, length) };
    });
}

/// Gathers elements that lie `strides` bytes apart into row-major order.
pub unsafe fn gather(to: &mut [u8], from: *const u8, size: usize, extents: &[i64], strides: &[i64]) {
    // SAFETY: the caller promises that every element can be read.
    unsafe {
        match (extents, strides) {
            _ if to.is_empty() => {}
            ([], _) => to.copy_from_slice(std::slice::from_raw_parts(from, size)),
            ([_], &[stride]) if stride == size as i64 => copy(to, std::slice::from_raw_parts(from, to.len())),
            ([_], &[stride]) => {
                unsafe fn row<const N: usize>(to: &mut [u8], from: *const u8, stride: isize) {
                    for (index, element) in to.as_chunks_mut::<N>().0.iter_mut().enumerate() {
                        // SAFETY: as above.
                        *element = unsafe { from.offset(index as isize * stride).cast::<[u8; N]>().read() };
                    }
                }
                [row::<1>, row::<2>, row::<4>, row::<8>][size.ilog2() as usize](to, from, stride as isize);
            }
            ([extent, inner @ ..], _) => {
                for (index, part) in to.chunks_mut(to.len() / *extent as usize).enumerate() {
                    gather(part, from.offset(index as isize * strides[0] as isize), size, inner, &strides[1..]);
                }
            }
        }
    }
}
