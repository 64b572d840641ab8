//! Checking a tensor of indices, which has to cost less than using them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Element, ElementKind};
use crate::pool;

const PIECE_BYTES: usize = 128 << 10;

/// Without a branch, so that it vectorises.
fn are_inside<const N: usize, T: PartialOrd + TryFrom<i64>>(
    bytes: &[u8],
    read: impl Fn([u8; N]) -> T,
    [least, most]: [T; 2],
    extent: i64,
) -> bool {
    let (least, most) = (T::try_from(-extent).unwrap_or(least), T::try_from(extent - 1).unwrap_or(most));
    let all = bytes.as_chunks::<N>().0.iter().map(|&bytes| read(bytes));
    extent > 0 && all.fold(true, |so_far, index| so_far & (least <= index) & (index <= most))
}

/// The first integer that cannot index an axis of that extent. Negative ones count from its end.
pub fn first_outside(bytes: &[u8], element: Element, extent: i64) -> Option<i128> {
    let is_suspect = AtomicBool::new(false);
    pool::in_pieces(bytes.len(), PIECE_BYTES, |start, length| {
        let piece = &bytes[start..][..length];
        macro_rules! check {
            ($ty:ty) => {
                are_inside(piece, <$ty>::from_ne_bytes, [<$ty>::MIN, <$ty>::MAX], extent)
            };
        }
        let is_fine = match (element.kind == ElementKind::Signed, element.bits) {
            (true, 8) => check!(i8),
            (true, 16) => check!(i16),
            (true, 32) => check!(i32),
            (true, _) => check!(i64),
            (false, 8) => check!(u8),
            (false, 16) => check!(u16),
            (false, 32) => check!(u32),
            (false, _) => check!(u64),
        };
        is_suspect.fetch_or(!is_fine, Relaxed);
    });
    let mut all = bytes.chunks(element.size()).map(|bytes| element.integer(bytes));
    is_suspect.into_inner().then(|| all.find(|index| !(-i128::from(extent)..extent.into()).contains(index)))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_index_outside_is_found_in_any_piece() {
        let (signed, unsigned) = (Element::new(0, 8).unwrap(), Element::new(1, 8).unwrap());
        let mut bytes = vec![2; 2 * PIECE_BYTES + 3];
        bytes[PIECE_BYTES + 1] = -3i8 as u8;
        assert_eq!(first_outside(&bytes, signed, 3), None);
        assert_eq!(first_outside(&bytes, signed, 2), Some(2));
        assert_eq!(first_outside(&bytes, unsigned, 3), Some(253));
        assert_eq!(first_outside(&bytes, unsigned, 1000), None);
        assert_eq!(first_outside(&[0], unsigned, 0), Some(0));
    }
}
