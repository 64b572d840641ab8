//! Arithmetic on elements and on vectors of them. An operand that is a scalar stretches to the others' lanes.

use melior::ir::attribute::{DenseElementsAttribute, DenseI64ArrayAttribute, IntegerAttribute};
use melior::ir::{Type, TypeLike, ValueLike};
use thrust_ir::{BinaryOp, CompareOp, TypeId, Types, UnaryOp};
use thrust_tensor::Math;

use super::code::Code;
use crate::builder::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Bool,
    Signed(u32),
    Unsigned(u32),
    Float(u32),
}

impl Element {
    pub const S32: Element = Element::Signed(32);
    pub const S64: Element = Element::Signed(64);

    pub fn of(types: &Types, ty: TypeId) -> Element {
        match (types.int(ty), types.float(ty)) {
            (Some(int), _) if int.signed => Element::Signed(int.bits),
            (Some(int), _) => Element::Unsigned(int.bits),
            (_, Some(float)) => Element::Float(float.bits()),
            _ => Element::Bool,
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Element::Bool => 1,
            Element::Signed(bits) | Element::Unsigned(bits) | Element::Float(bits) => bits,
        }
    }

    pub fn bytes(self) -> i64 {
        self.bits().div_ceil(8).into()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Element::Float(_))
    }

    pub fn in_memory(self) -> Element {
        if self == Element::Bool { Element::Unsigned(8) } else { self }
    }

    /// The bits of the least and of the greatest value.
    pub fn limits(self) -> (u64, u64) {
        let all = u64::MAX >> (64 - self.bits());
        match self {
            Element::Float(_) => (self.float_bits(f64::NEG_INFINITY), self.float_bits(f64::INFINITY)),
            Element::Signed(_) => (all / 2 + 1, all / 2),
            _ => (0, all),
        }
    }

    pub fn float_bits(self, number: f64) -> u64 {
        if self.bits() == 32 { (number as f32).to_bits().into() } else { number.to_bits() }
    }
}

/// `None` for a scalar.
pub fn lanes_of(value: Value<'_>) -> Option<i64> {
    let ty = value.r#type();
    // SAFETY: a vector type is shaped, and ours have one dimension.
    ty.is_vector().then(|| unsafe { mlir_sys::mlirShapedTypeGetDimSize(ty.to_raw(), 0) })
}

pub fn vector_type(lane: Type<'_>, lanes: Option<i64>) -> Type<'_> {
    lanes.map_or(lane, |lanes| Type::vector(&[lanes as u64], lane))
}

impl<'c> Code<'c> {
    pub fn ty(&self, element: Element, lanes: Option<i64>) -> Type<'c> {
        let lane = match element {
            Element::Float(32) => Type::float32(self.context),
            Element::Float(_) => Type::float64(self.context),
            _ => self.integer_type(element.bits()),
        };
        vector_type(lane, lanes)
    }

    pub fn constant(&self, element: Element, bits: u64) -> Value<'c> {
        let unused = 64 - element.bits();
        let integer = self.integer(self.integer_type(element.bits()), (bits << unused) as i64 >> unused);
        // As bits, a NaN keeps its payload.
        if element.is_float() { self.reinterpret(integer, element) } else { integer }
    }

    pub fn stretch(&self, value: Value<'c>, lanes: Option<i64>) -> Value<'c> {
        if lanes.is_none() || lanes_of(value).is_some() {
            return value;
        }
        self.op("vector.broadcast", &[value]).value(vector_type(value.r#type(), lanes))
    }

    fn alike<const N: usize>(&self, values: [Value<'c>; N]) -> [Value<'c>; N] {
        let lanes = values.into_iter().find_map(lanes_of);
        values.map(|value| self.stretch(value, lanes))
    }

    /// 0, 1, 2 and so on. LLVM's `stepvector` would hide constant masks from its passes, and from our mending of stores.
    pub fn lane_numbers(&self, element: Element, lanes: i64) -> Value<'c> {
        let (lane, ty) = (self.ty(element, None), self.ty(element, Some(lanes)));
        let numbers: Vec<_> = (0..lanes).map(|number| IntegerAttribute::new(lane, number).into()).collect();
        let numbers = DenseElementsAttribute::new(ty, &numbers).expect("the numbers fill the vector");
        self.op("arith.constant", &[]).with("value", numbers).value(ty)
    }

    /// The lanes at those places in `a` followed by `b`.
    pub fn shuffle(
        &self,
        element: Element,
        a: Value<'c>,
        b: Value<'c>,
        places: impl Iterator<Item = i64>,
    ) -> Value<'c> {
        let places: Vec<i64> = places.collect();
        let shuffle =
            self.op("vector.shuffle", &[a, b]).with("mask", DenseI64ArrayAttribute::new(self.context, &places));
        shuffle.value(self.ty(element, Some(places.len() as i64)))
    }

    pub fn lane(&self, element: Element, vector: Value<'c>, place: Value<'c>) -> Value<'c> {
        if lanes_of(vector).is_none() {
            return vector;
        }
        self.op("llvm.extractelement", &[vector, place]).value(self.ty(element, None))
    }

    /// Whether all lanes of a mask are set, or with `all` false, whether any is.
    pub fn test(&self, mask: Value<'c>, all: bool) -> Value<'c> {
        if lanes_of(mask).is_none() {
            return mask;
        }
        let name = if all { "llvm.intr.vector.reduce.and" } else { "llvm.intr.vector.reduce.or" };
        self.op(name, &[mask]).value(self.integer_type(1))
    }

    pub fn select(&self, condition: Value<'c>, then: Value<'c>, otherwise: Value<'c>) -> Value<'c> {
        self.arithmetic("arith.select", &self.alike([condition, then, otherwise]))
    }

    pub fn unary(&self, op: UnaryOp, element: Element, a: Value<'c>) -> Value<'c> {
        match op {
            UnaryOp::Negate if element.is_float() => self.arithmetic("arith.negf", &[a]),
            UnaryOp::Negate => self.binary(BinaryOp::Subtract, element, self.constant(element, 0), a),
            UnaryOp::Not => self.binary(BinaryOp::Xor, element, a, self.constant(element, u64::MAX)),
        }
    }

    pub fn binary(&self, op: BinaryOp, element: Element, a: Value<'c>, b: Value<'c>) -> Value<'c> {
        let name = match (op, element) {
            (BinaryOp::Add, Element::Float(_)) => "arith.addf",
            (BinaryOp::Add, _) => "arith.addi",
            (BinaryOp::Subtract, Element::Float(_)) => "arith.subf",
            (BinaryOp::Subtract, _) => "arith.subi",
            (BinaryOp::Multiply, Element::Float(_)) => "arith.mulf",
            (BinaryOp::Multiply, _) => "arith.muli",
            (BinaryOp::Divide, Element::Float(_)) => "arith.divf",
            (BinaryOp::Divide, Element::Signed(_)) => "arith.divsi",
            (BinaryOp::Divide, _) => "arith.divui",
            (BinaryOp::Remainder, Element::Float(_)) => "llvm.frem",
            (BinaryOp::Remainder, Element::Signed(_)) => "arith.remsi",
            (BinaryOp::Remainder, _) => "arith.remui",
            (BinaryOp::And, _) => "arith.andi",
            (BinaryOp::Or, _) => "arith.ori",
            (BinaryOp::Xor, _) => "arith.xori",
            (BinaryOp::ShiftLeft, _) => "arith.shli",
            (BinaryOp::ShiftRight, Element::Signed(_)) => "arith.shrsi",
            (BinaryOp::ShiftRight, _) => "arith.shrui",
        };
        self.arithmetic(name, &self.alike([a, b]))
    }

    pub fn multiply_add(&self, element: Element, a: Value<'c>, b: Value<'c>, c: Value<'c>) -> Value<'c> {
        if element.is_float() {
            return self.arithmetic("llvm.intr.fmuladd", &self.alike([a, b, c]));
        }
        self.binary(BinaryOp::Add, element, self.binary(BinaryOp::Multiply, element, a, b), c)
    }

    pub fn math(&self, math: Math, a: Value<'c>) -> Value<'c> {
        let name = match math {
            Math::Sqrt => "math.sqrt",
            Math::Abs => "math.absf",
            Math::Floor => "math.floor",
            Math::Ceil => "math.ceil",
        };
        self.arithmetic(name, &[a])
    }

    pub fn compare(&self, op: CompareOp, element: Element, a: Value<'c>, b: Value<'c>) -> Value<'c> {
        // The numbers of the `arith` dialect's predicates.
        let (float, signed, unsigned) = match op {
            CompareOp::Equal => (1, 0, 0),
            CompareOp::NotEqual => (13, 1, 1),
            CompareOp::Less => (4, 2, 6),
            CompareOp::LessOrEqual => (5, 3, 7),
            CompareOp::Greater => (2, 4, 8),
            CompareOp::GreaterOrEqual => (3, 5, 9),
        };
        let (name, predicate) = match element {
            Element::Float(_) => ("arith.cmpf", float),
            Element::Signed(_) => ("arith.cmpi", signed),
            _ => ("arith.cmpi", unsigned),
        };
        let operands = self.alike([a, b]);
        let predicate = IntegerAttribute::new(self.integer_type(64), predicate);
        self.op(name, &operands).with("predicate", predicate).value(self.ty(Element::Bool, lanes_of(operands[0])))
    }

    pub fn is_nan(&self, element: Element, a: Value<'c>) -> Value<'c> {
        self.compare(CompareOp::NotEqual, element, a, a)
    }

    pub fn reinterpret(&self, a: Value<'c>, to: Element) -> Value<'c> {
        self.op("arith.bitcast", &[a]).value(self.ty(to, lanes_of(a)))
    }

    /// As [`thrust_ir::Op::Convert`].
    pub fn convert(&self, a: Value<'c>, from: Element, to: Element) -> Value<'c> {
        let name = match (from, to) {
            _ if from.is_float() == to.is_float() && from.bits() == to.bits() => return a,
            (Element::Float(from), Element::Float(to)) if from < to => "arith.extf",
            (Element::Float(_), Element::Float(_)) => "arith.truncf",
            (Element::Float(_), _) => return self.saturate(a, from, to),
            (Element::Signed(_), Element::Float(_)) => "arith.sitofp",
            (_, Element::Float(_)) => "arith.uitofp",
            _ if from.bits() > to.bits() => "arith.trunci",
            (Element::Signed(_), _) => "arith.extsi",
            _ => "arith.extui",
        };
        self.op(name, &[a]).value(self.ty(to, lanes_of(a)))
    }

    /// LLVM's own saturating conversions take vectors apart on x86.
    fn saturate(&self, a: Value<'c>, from: Element, to: Element) -> Value<'c> {
        let is_signed = matches!(to, Element::Signed(_));
        let beyond = 2f64.powi((to.bits() - u32::from(is_signed)) as i32);
        let compared = |op, bound| self.compare(op, from, a, self.constant(from, from.float_bits(bound)));
        let (least, greatest) = to.limits();
        let plain =
            self.op(if is_signed { "arith.fptosi" } else { "arith.fptoui" }, &[a]).value(self.ty(to, lanes_of(a)));
        let is_above_least = compared(CompareOp::Greater, if is_signed { -beyond } else { 0.0 });
        let result = self.select(is_above_least, plain, self.constant(to, least));
        let result = self.select(compared(CompareOp::GreaterOrEqual, beyond), self.constant(to, greatest), result);
        if is_signed { self.select(self.is_nan(from, a), self.constant(to, 0), result) } else { result }
    }
}
