//! Constant values, and the text that MLIR gives them.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

use rustc_apfloat::Float;
use rustc_apfloat::ieee::Double;
use rustc_hash::FxBuildHasher;

use super::{Shape, joined};

/// MLIR prints longer constants as one hexadecimal string.
const LONGEST_LISTED: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Tensor(Dense),
    Struct(Rc<[Constant]>),
}

/// A tensor's elements. Equal elements are stored once, however many there are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dense {
    shape: Shape,
    /// Inlining copies a constant many times, and every copy is hashed.
    fingerprint: u64,
    bits: Rc<[u64]>,
}

impl Hash for Dense {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.shape, self.fingerprint).hash(state);
    }
}

impl Dense {
    /// There is one element for the whole shape, or one for each place in it.
    pub(crate) fn new(shape: Shape, elements: &[f64]) -> Dense {
        let equal = elements.windows(2).all(|pair| pair[0].to_bits() == pair[1].to_bits());
        let stored = if equal { elements.len().min(1) } else { elements.len() };
        let bits: Rc<[u64]> = elements[..stored].iter().map(|element| element.to_bits()).collect();
        Dense { shape, fingerprint: FxBuildHasher.hash_one(&bits), bits }
    }

    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The value of every element, if they are all equal.
    pub fn splat(&self) -> Option<f64> {
        if let [bits] = *self.bits { Some(f64::from_bits(bits)) } else { None }
    }

    /// In row-major order.
    pub fn elements(&self) -> impl Iterator<Item = f64> + '_ {
        self.bits.iter().cycle().take(self.shape.count() as usize).map(|&bits| f64::from_bits(bits))
    }

    /// `None` if the elements do not fill the shape.
    pub(crate) fn reshaped(&self, shape: &Shape) -> Option<Dense> {
        (self.splat().is_some() || shape.count() == self.shape.count())
            .then(|| Dense { shape: shape.clone(), ..self.clone() })
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Constant::Struct(members) => write!(f, "[{}]", joined(&members[..])),
            Constant::Tensor(Dense { shape, bits, .. }) => {
                let elements = match bits.len() {
                    _ if shape.count() == 0 => String::new(),
                    1 => float_text(bits[0]),
                    2..=LONGEST_LISTED => nested(shape.extents(), bits),
                    _ => {
                        let digits: String = bits.iter().map(|bits| format!("{:016X}", bits.swap_bytes())).collect();
                        format!("\"0x{digits}\"")
                    }
                };
                write!(f, "dense<{elements}> : {shape}")
            }
        }
    }
}

fn nested(extents: &[u64], bits: &[u64]) -> String {
    let Some((&extent, inner)) = extents.split_first() else { return float_text(bits[0]) };
    format!("[{}]", joined(bits.chunks(bits.len() / extent as usize).map(|item| nested(inner, item))))
}

/// The first of MLIR's three forms that reads back as the same float. LLVM's rounding decides, hence `rustc_apfloat`.
fn float_text(bits: u64) -> String {
    let value = Double::from_bits(bits.into());
    if value.is_finite() {
        let short = format!("{value:#width$.6}", width = 0);
        if short.parse().map(f64::to_bits) == Ok(bits) {
            return short;
        }
        let long = value.to_string();
        if long.contains('.') {
            return long;
        }
    }
    format!("0x{bits:X}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn floats_print_as_in_mlir() {
        let cases = [
            (0.0, "0.000000e+00"),
            (-1.36, "-1.360000e+00"),
            (9.78, "9.7799999999999993"),
            (1234567.0, "0x4132D68700000000"),
            (1e100, "1.000000e+100"),
            (f64::INFINITY, "0x7FF0000000000000"),
        ];
        for (value, text) in cases {
            assert_eq!(super::float_text(value.to_bits()), text);
        }
    }
}
