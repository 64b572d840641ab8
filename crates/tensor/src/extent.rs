//! Extents, strides and offsets as polynomials in numbers that are known at run time.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};

use rustc_hash::FxHashMap;
use thrust_ir::{BinaryOp, Op, TypeId, Value};
use thrust_lower::Emitter;

/// How far [`Poly::of`] looks into arithmetic, which bounds the number of terms.
const MAX_DEPTH: u32 = 4;

/// From sorted products of `s64` values to their coefficients, none of which is 0. Arithmetic wraps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Poly(BTreeMap<Vec<Value>, i64>);

impl From<i64> for Poly {
    fn from(number: i64) -> Poly {
        Poly::default().with_term(Vec::new(), number)
    }
}

impl Poly {
    pub fn symbol(value: Value) -> Poly {
        Poly::default().with_term(vec![value], 1)
    }

    /// An integer of any type.
    pub fn of(out: &mut Emitter<'_>, value: Value) -> Poly {
        Poly::within(out, value, MAX_DEPTH)
    }

    fn within(out: &mut Emitter<'_>, value: Value, depth: u32) -> Poly {
        let is_wide = |value| out.types.int(out.ty(value)).is_some_and(|int| int.bits == 64);
        match *out.op(value) {
            Op::Convert(from) | Op::Reinterpret(from) if is_wide(value) && is_wide(from) => {
                Poly::within(out, from, depth)
            }
            Op::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply), left, right)
                if is_wide(value) && depth > 0 =>
            {
                let [left, right] = [left, right].map(|operand| Poly::within(out, operand, depth - 1));
                match op {
                    BinaryOp::Add => &left + &right,
                    BinaryOp::Subtract => &left - &right,
                    _ => &left * &right,
                }
            }
            _ => {
                let value = out.convert(value, TypeId::S64);
                out.bits(value).map_or_else(|| Poly::symbol(value), |bits| Poly::from(bits as i64))
            }
        }
    }

    fn with_term(mut self, product: Vec<Value>, coefficient: i64) -> Poly {
        let sum = self.0.remove(&product).unwrap_or(0).wrapping_add(coefficient);
        if sum != 0 {
            self.0.insert(product, sum);
        }
        self
    }

    pub fn constant(&self) -> Option<i64> {
        self.0.iter().try_fold(0, |_, (product, &coefficient)| product.is_empty().then_some(coefficient))
    }

    pub fn is(&self, number: i64) -> bool {
        self.constant() == Some(number)
    }

    fn as_symbol(&self) -> Option<Value> {
        let symbol = *self.0.first_key_value()?.0.first()?;
        (*self == Poly::symbol(symbol)).then_some(symbol)
    }

    pub fn product<'a>(factors: impl IntoIterator<Item = &'a Poly>) -> Poly {
        factors.into_iter().fold(1.into(), |product, factor| &product * factor)
    }

    /// Computes it as an `s64`.
    pub fn emit(&self, out: &mut Emitter<'_>) -> Value {
        let mut sum = out.constant(0, TypeId::S64);
        for (product, &coefficient) in &self.0 {
            let first = out.constant(coefficient as u128, TypeId::S64);
            let term = product.iter().fold(first, |term, &factor| out.mul(term, factor));
            sum = out.add(sum, term);
        }
        sum
    }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: &Poly) -> Poly {
        other.0.iter().fold(self.clone(), |sum, (product, &coefficient)| sum.with_term(product.clone(), coefficient))
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: &Poly) -> Poly {
        self + &(other * &Poly::from(-1))
    }
}

impl Mul for &Poly {
    type Output = Poly;

    fn mul(self, other: &Poly) -> Poly {
        let pairs = self.0.iter().flat_map(|left| other.0.iter().map(move |right| (left, right)));
        pairs.fold(Poly::default(), |sum, (left, right)| {
            let mut product = [&left.0[..], &right.0[..]].concat();
            product.sort();
            sum.with_term(product, left.1.wrapping_mul(*right.1))
        })
    }
}

/// The equalities that the code so far has checked.
#[derive(Default)]
pub struct Facts(FxHashMap<Value, Poly>);

impl Facts {
    /// The same number, spelt as all that are known to equal it are.
    pub fn resolve(&self, poly: &Poly) -> Poly {
        let factor = |symbol| self.0.get(&symbol).map_or_else(|| Poly::symbol(symbol), |equal| self.resolve(equal));
        poly.0.iter().fold(Poly::default(), |sum, (product, &coefficient)| {
            &sum + &product.iter().fold(coefficient.into(), |term, &symbol| &term * &factor(symbol))
        })
    }

    pub fn resolve_all(&self, polys: &[Poly]) -> Vec<Poly> {
        polys.iter().map(|poly| self.resolve(poly)).collect()
    }

    pub fn are_equal(&self, left: &Poly, right: &Poly) -> bool {
        self.resolve(&(left - right)).is(0)
    }

    pub fn learn(&mut self, left: &Poly, right: &Poly) {
        let (left, right) = (self.resolve(left), self.resolve(right));
        let definitions = [(&left, &right), (&right, &left)].into_iter().filter_map(|(name, meaning)| {
            let symbol = name.as_symbol()?;
            meaning.0.keys().all(|product| !product.contains(&symbol)).then_some((symbol, meaning))
        });
        // Replacing the later symbol keeps chains short.
        if let Some((symbol, meaning)) = definitions.max_by_key(|definition| definition.0) {
            self.0.insert(symbol, meaning.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checked_equality_holds_inside_products() {
        let [m, n] = [0, 1].map(|index| Poly::symbol(Value::new(index)));
        let mut facts = Facts::default();
        assert!(!facts.are_equal(&(&m * &n), &(&m * &m)));
        facts.learn(&n, &m);
        assert!(facts.are_equal(&(&m * &n), &(&m * &m)));
        facts.learn(&m, &(&n + &Poly::from(1)));
        facts.learn(&3.into(), &n);
        assert_eq!(facts.resolve(&(&m * &n)).constant(), Some(9));
    }
}
