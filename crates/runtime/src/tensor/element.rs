//! The type of a tensor's elements.

/// Numbered as in DLPack.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElementKind {
    Signed = 0,
    Unsigned = 1,
    Float = 2,
    Bool = 6,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub kind: ElementKind,
    pub bits: u8,
}

impl Element {
    /// Elsewhere any byte but 0 may be true. Generated code expects 1.
    pub fn normalise(self, elements: &mut [u8]) {
        if self.kind == ElementKind::Bool {
            elements.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
    }

    /// From a kind as DLPack numbers it, if Thrust has such a type.
    pub fn new(kind: u8, bits: usize) -> Option<Element> {
        let kind = match (kind, bits) {
            (0, 8 | 16 | 32 | 64) => ElementKind::Signed,
            (1, 8 | 16 | 32 | 64) => ElementKind::Unsigned,
            (2, 32 | 64) => ElementKind::Float,
            (6, 8) => ElementKind::Bool,
            _ => return None,
        };
        Some(Element { kind, bits: bits as u8 })
    }

    pub fn size(self) -> usize {
        usize::from(self.bits / 8)
    }

    /// The value of an integer or a `bool`.
    pub fn integer(self, bytes: &[u8]) -> i128 {
        let mut wide = [0; 16];
        wide[..bytes.len()].copy_from_slice(bytes);
        let (value, unused) = (i128::from_le_bytes(wide), 128 - u32::from(self.bits));
        if self.kind == ElementKind::Signed { (value << unused) >> unused } else { value }
    }

    /// The value of a float.
    pub fn float(self, bytes: &[u8]) -> f64 {
        let bits = self.integer(bytes) as u64;
        if self.bits == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }
}

impl std::fmt::Display for Element {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.kind {
            ElementKind::Signed => write!(f, "s{}", self.bits),
            ElementKind::Unsigned => write!(f, "u{}", self.bits),
            ElementKind::Float => write!(f, "f{}", self.bits),
            ElementKind::Bool => f.write_str("bool"),
        }
    }
}
