//! Sizes and alignments, as the target's C compiler has them.

use crate::FloatType;

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
}

impl Layout {
    pub const EMPTY: Layout = Layout { size: 0, align: 1 };

    /// Adds a field at the end and gives its offset.
    pub fn append(&mut self, field: Layout, packed: bool) -> u64 {
        let align = if packed { 1 } else { field.align };
        let offset = round_up(self.size, align);
        *self = Layout { size: offset.saturating_add(field.size), align: self.align.max(align) };
        offset
    }

    /// With the size rounded up to the alignment.
    pub fn padded(self) -> Layout {
        Layout { size: round_up(self.size, self.align), align: self.align }
    }
}

fn round_up(size: u64, align: u64) -> u64 {
    size.checked_next_multiple_of(align).unwrap_or(u64::MAX)
}

/// What differs between targets. Alignments are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    pub big_endian: bool,
    pub pointer: Layout,
    /// For 8, 16, 32, 64 and 128 bits.
    pub int_aligns: [u64; 5],
    /// In the order of [`FloatType`].
    pub float_aligns: [u64; 5],
    pub max_vector_align: u64,
}

impl DataLayout {
    pub const X86_64: DataLayout = DataLayout {
        big_endian: false,
        pointer: Layout { size: 8, align: 8 },
        int_aligns: [1, 2, 4, 8, 16],
        float_aligns: [4, 8, 16, 16, 16],
        max_vector_align: 64,
    };

    pub fn int(&self, bits: u32) -> Layout {
        let size = u64::from(bits / 8);
        Layout { size, align: self.int_aligns[size.trailing_zeros() as usize] }
    }

    pub fn float(&self, float: FloatType) -> Layout {
        Layout { size: u64::from(float.bits() / 8), align: self.float_aligns[float as usize] }.padded()
    }

    /// A vector whose lanes take `bytes` in all.
    pub fn vector(&self, bytes: u64) -> Layout {
        let size = bytes.next_power_of_two();
        Layout { size, align: size.min(self.max_vector_align) }
    }

    /// The size that no type may pass: any two addresses in a value must have a signed distance, in bits as well.
    pub fn max_size(&self) -> u64 {
        (u64::MAX >> (65 - self.pointer.size * 8)).min(1 << 47)
    }
}
