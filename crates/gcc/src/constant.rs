//! Literals and initialisers.

use thrust_ir::{Constant, FloatType, IntType, Item, Type, TypeId};

use crate::File;
use crate::types::{int_name, maths_suffix};

/// A string literal of exactly those bytes.
pub fn string(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b'\n' => text += "\\n",
            b'"' | b'\\' | b'?' => text.extend(['\\', byte.into()]),
            b' '..=b'~' => text.push(byte.into()),
            _ => text += &format!("\\{byte:03o}"),
        }
    }
    text + "\""
}

pub fn integer(int: IntType, bits: u128) -> String {
    let (name, number) = (int_name(int), int.extend(bits));
    match (int.bits, i64::try_from(number).is_ok_and(|number| number != i64::MIN) && int.holds(number)) {
        (_, true) => format!("(({name}){number})"),
        (128, false) => format!("(({name})((u128){:#x}u << 64 | {:#x}u))", bits >> 64, bits as u64),
        _ => format!("(({name}){bits:#x}u)"),
    }
}

/// Exact, in hexadecimal.
fn float(format: FloatType, bits: u128) -> String {
    let (exponent_bits, fraction_bits) = match format {
        FloatType::F32 => (8, 23),
        FloatType::F64 => (11, 52),
        FloatType::F80 => (15, 63),
        FloatType::F128 => (15, 112),
        FloatType::DoubleDouble => {
            let [high, low] = [bits as u64, (bits >> 64) as u64].map(|half| float(FloatType::F64, half.into()));
            return format!("((__ibm128){high} + {low})");
        }
    };
    let sign = if bits >> (format.bits() - 1) == 1 { "-" } else { "" };
    let (all_ones, suffix) = ((1 << exponent_bits) - 1, maths_suffix(format));
    let exponent = (bits >> (format.bits() - 1 - exponent_bits)) as i32 & all_ones;
    let (fraction, quiet) = (bits & ((1 << fraction_bits) - 1), 1 << (fraction_bits - 1));
    if exponent != all_ones {
        let significand = fraction | u128::from(exponent != 0) << fraction_bits;
        let zeros = significand.trailing_zeros() % 128;
        let power = if significand == 0 { 0 } else { exponent.max(1) - all_ones / 2 - fraction_bits + zeros as i32 };
        format!("({sign}{:#x}p{power}{suffix})", significand >> zeros)
    } else if fraction == 0 {
        format!("({sign}__builtin_inf{suffix}())")
    } else {
        let kind = if fraction & quiet == 0 { "nans" } else { "nan" };
        format!("({sign}__builtin_{kind}{suffix}(\"{:#x}\"))", fraction & !quiet)
    }
}

impl File<'_> {
    pub fn scalar(&mut self, ty: TypeId, bits: u128) -> String {
        match (self.program.types.int(ty), self.program.types.float(ty)) {
            (Some(int), _) => integer(int, bits),
            (_, Some(format)) => float(format, bits),
            _ => format!("(({}){bits}u)", self.ty(ty)),
        }
    }

    pub fn initialiser(&mut self, ty: TypeId, value: &Constant) -> String {
        let types = &self.program.types;
        let parts = |count: u32| (0..count as usize).map_while(|index| value.part(index));
        match (value, &types[ty]) {
            (Constant::Zero, Type::Array { .. } | Type::Struct(_) | Type::Vector { .. }) => "{}".into(),
            (Constant::Zero, _) => "0".into(),
            (Constant::Bits(bits), _) => self.scalar(ty, *bits),
            (&Constant::Address { global, offset }, _) => {
                format!("({})((char*)&{} + {offset})", self.ty(ty), self.identifier(Item::Global(global)))
            }
            (&Constant::Function(id), _) => format!("({}){}", self.ty(ty), self.identifier(Item::Function(id))),
            (Constant::Bytes(bytes), &Type::Array { element, .. }) if element != TypeId::BOOL => {
                format!("{{{}}}", string(bytes))
            }
            (_, &Type::Array { element, count }) => {
                format!("{{{}}}", list(parts(count).map(|part| self.initialiser(element, &part))))
            }
            (_, &Type::Vector { lane, count }) => {
                let cast = self.lane_type(ty);
                list(parts(count).map(|part| format!("({cast}){}", self.initialiser(lane, &part))))
            }
            _ => {
                let fields = types.structure(ty).into_iter().flat_map(|structure| &structure.fields);
                list(fields.zip(parts(u32::MAX)).map(|(field, part)| self.initialiser(field.ty, &part)))
            }
        }
    }
}

pub fn list(items: impl Iterator<Item = String>) -> String {
    format!("{{{}}}", items.collect::<Vec<_>>().join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_are_exact() {
        let double = |value: f64| float(FloatType::F64, value.to_bits().into());
        assert_eq!(double(1.5), "(0x3p-1)");
        assert_eq!(double(-0.0), "(-0x0p0)");
        assert_eq!(double(f64::from_bits(1)), "(0x1p-1074)");
        assert_eq!(double(f64::NEG_INFINITY), "(-__builtin_inf())");
        assert_eq!(float(FloatType::F32, 0x7FC0_0001), "(__builtin_nanf(\"0x1\"))");
        assert_eq!(float(FloatType::F80, 0x4000_C000_0000_0000_0000), "(0x3p0l)");
    }

    #[test]
    fn text_stays_text() {
        assert_eq!(string(b"\"\\??/\n\x001\xFF"), r#""\"\\\?\?/\n\0001\377""#);
    }
}
