//! The instructions that only compute.

use std::cmp::Ordering::{Equal, Greater, Less};

/// A result from the operands, each extended by its type. A float is its bits.
pub type Formula = Box<dyn Fn([i128; 4]) -> i128 + Send>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    /// The first letter of its name.
    class: u8,
    pub bits: u32,
}

impl Type {
    pub const WORD: Type = Type { class: b'u', bits: 32 };
    pub const PREDICATE: Type = Type { class: b'u', bits: 1 };

    pub fn named(word: &str) -> Option<Type> {
        match word.as_bytes() {
            b"pred" => Some(Type::PREDICATE),
            &[class @ (b'b' | b'u' | b's' | b'f'), ..] => Some(Type { class, bits: word[1..].parse().ok()? }),
            _ => None,
        }
    }

    pub fn is_float(self) -> bool {
        self.class == b'f'
    }

    pub fn bytes(self) -> usize {
        self.bits as usize / 8
    }

    pub fn extend(self, register: u64) -> i128 {
        let unused = 64 - self.bits;
        if self.class == b's' {
            ((register << unused) as i64 >> unused).into()
        } else {
            (register << unused >> unused).into()
        }
    }

    fn clamp(self, number: i128) -> i128 {
        let least = if self.class == b's' { -1 << (self.bits - 1) } else { 0 };
        number.clamp(least, least + (1 << self.bits) - 1)
    }

    fn float(self, bits: i128) -> f64 {
        if self.bits == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
    }

    /// An `f64` is so much wider than an `f32` that rounding twice is harmless for `+ - * /` and square roots.
    fn round(self, number: f64) -> i128 {
        if self.bits == 32 { (number as f32).to_bits().into() } else { number.to_bits().into() }
    }
}

pub struct Operation {
    pub result: Type,
    pub operands: [Type; 4],
    pub formula: Formula,
}

/// `words` are the opcode and its modifiers.
pub fn operation(words: &[&str]) -> Option<Operation> {
    let types: Vec<Type> = words.iter().filter_map(|word| Type::named(word)).collect();
    let (ty, has) = (*types.first()?, |word| words.contains(&word));
    let (mut result, mut operands) = (ty, [ty; 4]);
    match words[0] {
        "cvt" => operands[0] = *types.get(1)?,
        "setp" | "testp" => (result, operands[2]) = (Type::PREDICATE, Type::PREDICATE),
        "selp" => operands[2] = Type::PREDICATE,
        "shl" | "shr" | "bfe" => operands[1..].fill(Type::WORD),
        "bfi" => operands[2..].fill(Type::WORD),
        _ if has("wide") => (result.bits, operands[2].bits) = (ty.bits * 2, ty.bits * 2),
        _ => {}
    }
    let formula: Formula = match words[0] {
        "mov" => Box::new(|[a, ..]| a),
        "selp" => Box::new(|[a, b, condition, _]| if condition != 0 { a } else { b }),
        "setp" if words.len() == 3 || has("ftz") => comparison(words[1], ty)?,
        "cvt" => conversion(words, ty, operands[0])?,
        _ if ty.is_float() => on_floats(words, ty)?,
        _ => on_integers(words, ty)?,
    };
    Some(Operation { result, operands, formula })
}

fn comparison(name: &str, ty: Type) -> Option<Formula> {
    let (accepts_unordered, name) = name.strip_suffix('u').map_or((name == "nan", name), |ordered| (true, ordered));
    let accepted: &[_] = match name {
        "eq" => &[Equal],
        "ne" => &[Less, Greater],
        "lt" | "lo" => &[Less],
        "le" | "ls" => &[Less, Equal],
        "gt" | "hi" => &[Greater],
        "ge" | "hs" => &[Greater, Equal],
        "num" => &[Less, Equal, Greater],
        "nan" => &[],
        _ => return None,
    };
    Some(Box::new(move |[a, b, ..]| {
        let order = if ty.is_float() { ty.float(a).partial_cmp(&ty.float(b)) } else { Some(a.cmp(&b)) };
        order.map_or(accepts_unordered, |order| accepted.contains(&order)).into()
    }))
}

fn conversion(words: &[&str], to: Type, from: Type) -> Option<Formula> {
    let whole: fn(f64) -> f64 = match words[1] {
        "rni" => f64::round_ties_even,
        "rzi" => f64::trunc,
        "rmi" => f64::floor,
        "rpi" => f64::ceil,
        "rz" | "rm" | "rp" | "sat" => return None,
        _ => |number| number,
    };
    Some(match (to.is_float(), from.is_float()) {
        (false, false) => Box::new(|[a, ..]| a),
        (true, false) if to.bits == 32 => Box::new(|[a, ..]| (a as f32).to_bits().into()),
        (true, false) => Box::new(move |[a, ..]| to.round(a as f64)),
        (true, true) => Box::new(move |[a, ..]| to.round(whole(from.float(a)))),
        (false, true) => Box::new(move |[a, ..]| match from.float(a) {
            nan if nan.is_nan() && (from.bits == 64 || to.bits == 64) => 1 << (to.bits - 1),
            number => to.clamp(whole(number) as i128),
        }),
    })
}

fn on_floats(words: &[&str], ty: Type) -> Option<Formula> {
    let sign: i128 = 1 << (ty.bits - 1);
    let function: fn(f64, f64, f64) -> f64 = match words[0] {
        "abs" => return Some(Box::new(move |[a, ..]| a & !sign)),
        "neg" => return Some(Box::new(move |[a, ..]| a ^ sign)),
        "copysign" => return Some(Box::new(move |[a, b, ..]| (a & sign) | (b & !sign))),
        "testp" if words[1] == "infinite" => return Some(Box::new(move |[a, ..]| ty.float(a).is_infinite().into())),
        "fma" | "mad" if ty.bits == 32 => |a, b, c| (a as f32).mul_add(b as f32, c as f32).into(),
        "fma" | "mad" => f64::mul_add,
        "add" => |a, b, _| a + b,
        "sub" => |a, b, _| a - b,
        "mul" => |a, b, _| a * b,
        "div" => |a, b, _| a / b,
        "min" | "max" if words.contains(&"NaN") => return None,
        "min" => |a, b, _| if a == b && b.is_sign_negative() { b } else { a.min(b) },
        "max" => |a, b, _| if a == b && b.is_sign_positive() { b } else { a.max(b) },
        "rcp" => |a, _, _| a.recip(),
        "sqrt" => |a, _, _| a.sqrt(),
        "rsqrt" => |a, _, _| a.sqrt().recip(),
        "sin" => |a, _, _| a.sin(),
        "cos" => |a, _, _| a.cos(),
        "ex2" => |a, _, _| a.exp2(),
        "lg2" => |a, _, _| a.log2(),
        _ => return None,
    };
    Some(Box::new(move |[a, b, c, _]| ty.round(function(ty.float(a), ty.float(b), ty.float(c)))))
}

fn on_integers(words: &[&str], ty: Type) -> Option<Formula> {
    let (bits, has) = (ty.bits, |word| words.contains(&word));
    let ones = |count: i128| (1i128 << count.min(64)) - 1;
    let (all, dropped) = (ones(bits.into()), if has("hi") { bits } else { 0 });
    Some(match words[0] {
        _ if has("sat") => return None,
        // The carry is the last operand, and what the result has above its width.
        "add" | "addc" => Box::new(move |[a, b, _, carry]| (a & all) + (b & all) + carry),
        "sub" | "subc" => Box::new(move |[a, b, _, borrow]| (a & all) - (b & all) - borrow),
        "mul" | "mad" if !has("cc") => Box::new(move |[a, b, c, _]| (a.wrapping_mul(b) >> dropped).wrapping_add(c)),
        "div" => Box::new(|[a, b, ..]| a.checked_div(b).unwrap_or(-1)),
        "rem" => Box::new(|[a, b, ..]| a.checked_rem(b).unwrap_or(-1)),
        "neg" => Box::new(|[a, ..]| -a),
        "abs" => Box::new(|[a, ..]| a.abs()),
        "min" => Box::new(|[a, b, ..]| a.min(b)),
        "max" => Box::new(|[a, b, ..]| a.max(b)),
        "not" => Box::new(|[a, ..]| !a),
        "and" => Box::new(|[a, b, ..]| a & b),
        "or" => Box::new(|[a, b, ..]| a | b),
        "xor" => Box::new(|[a, b, ..]| a ^ b),
        "shl" => Box::new(|[a, b, ..]| a << b.min(64)),
        "shr" => Box::new(|[a, b, ..]| a >> b.min(64)),
        "popc" => Box::new(|[a, ..]| a.count_ones().into()),
        "clz" => Box::new(move |[a, ..]| (a.leading_zeros() - (128 - bits)).into()),
        "brev" => Box::new(move |[a, ..]| a.reverse_bits() >> (128 - bits)),
        "cas" => Box::new(|[old, expected, desired, _]| if old == expected { desired } else { old }),
        "exch" => Box::new(|[_, new, ..]| new),
        "shf" => {
            let (goes_left, clamps) = (has("l"), has("clamp"));
            Box::new(move |[low, high, amount, _]| {
                let amount = if clamps { amount.min(32) } else { amount & 31 };
                ((high << 32) | low) >> if goes_left { 32 - amount } else { amount }
            })
        }
        "bfe" => Box::new(move |[a, position, length, _]| match (a >> (position & 0xFF).min(64), length & 0xFF) {
            (_, 0) => 0,
            (field, length) => Type { bits: length.min(64) as u32, ..ty }.extend(field as u64),
        }),
        "bfi" => Box::new(move |[a, b, position, length]| {
            let position = (position & 0xFF).min(64);
            let mask = ones(length & 0xFF) << position;
            (b & !mask) | ((a << position) & mask)
        }),
        "prmt" if words.len() == 2 => Box::new(|[low, high, selectors, _]| {
            let byte = |selector: i128| (((high << 32) | low) >> ((selector & 7) * 8)) & 0xFF;
            let pick = |selector: i128| if selector & 8 == 0 { byte(selector) } else { (byte(selector) >> 7) * 0xFF };
            (0..4).map(|place| pick(selectors >> (place * 4)) << (place * 8)).sum()
        }),
        _ => return None,
    })
}
