//! Expressions in the making, whose indices are still polynomials.

use std::collections::BTreeMap;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use thrust_ir::{BinaryOp, CompareOp, TypeId, Types, UnaryOp};

use crate::extent::Poly;
use crate::{Axes, AxisId, ExprId, ExprKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Variable {
    Axis(AxisId),
    Lookup(ExprId),
}

/// What becomes a [`crate::Linear`]. No stride is 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Affine {
    pub offset: Poly,
    pub strides: BTreeMap<Variable, Poly>,
}

impl Affine {
    pub fn of(variable: Variable) -> Affine {
        Affine { offset: Poly::default(), strides: [(variable, 1.into())].into() }
    }

    pub fn shifted(&self, by: &Poly) -> Affine {
        Affine { offset: &self.offset + by, strides: self.strides.clone() }
    }

    /// `self + other * factor`
    pub fn plus(&self, other: &Affine, factor: &Poly) -> Affine {
        let mut sum = self.shifted(&(&other.offset * factor));
        for (&variable, stride) in &other.strides {
            sum.strides.insert(variable, &self.stride(variable) + &(stride * factor));
        }
        sum.strides.retain(|_, stride| !stride.is(0));
        sum
    }

    pub fn stride(&self, variable: Variable) -> Poly {
        self.strides.get(&variable).cloned().unwrap_or_default()
    }

    /// The place of an element in row-major order.
    pub fn flatten(coordinates: &[Affine], shape: &[Poly]) -> Affine {
        coordinates.iter().zip(shape).fold(Affine::default(), |outer, (inner, extent)| inner.plus(&outer, extent))
    }

    pub fn lookups(&self) -> impl Iterator<Item = ExprId> {
        self.strides.keys().filter_map(|variable| if let Variable::Lookup(id) = variable { Some(*id) } else { None })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Draft {
    /// Its own index means nothing.
    pub kind: ExprKind,
    pub index: Affine,
    pub ty: TypeId,
}

#[derive(Default)]
pub struct Pool {
    pub drafts: IndexVec<ExprId, Draft>,
    ids: FxHashMap<Draft, ExprId>,
}

impl Pool {
    pub fn indexed(&mut self, kind: ExprKind, index: Affine, ty: TypeId) -> ExprId {
        *self.ids.entry(Draft { kind, index, ty }).or_insert_with_key(|draft| self.drafts.push(draft.clone()))
    }

    pub fn add(&mut self, kind: ExprKind, ty: TypeId) -> ExprId {
        self.indexed(kind, Affine::default(), ty)
    }

    pub fn ty(&self, id: ExprId) -> TypeId {
        self.drafts[id].ty
    }

    fn bits(&self, id: ExprId) -> Option<u64> {
        if let ExprKind::Const(bits) = self.drafts[id].kind { Some(bits) } else { None }
    }

    pub fn constant(&mut self, bits: u64, ty: TypeId) -> ExprId {
        self.add(ExprKind::Const(bits), ty)
    }

    pub fn unary(&mut self, op: UnaryOp, operand: ExprId) -> ExprId {
        self.add(ExprKind::Unary(op, operand), self.ty(operand))
    }

    pub fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> ExprId {
        self.add(ExprKind::Binary(op, left, right), self.ty(left))
    }

    pub fn compare(&mut self, op: CompareOp, left: ExprId, right: ExprId) -> ExprId {
        self.add(ExprKind::Compare(op, left, right), TypeId::BOOL)
    }

    pub fn convert(&mut self, operand: ExprId, ty: TypeId) -> ExprId {
        if self.ty(operand) == ty { operand } else { self.add(ExprKind::Convert(operand), ty) }
    }

    pub fn select(&mut self, condition: ExprId, if_true: ExprId, if_false: ExprId) -> ExprId {
        if if_true == if_false {
            return if_true;
        }
        self.add(ExprKind::Select(condition, if_true, if_false), self.ty(if_true))
    }

    /// A guard that also asks for `condition`.
    pub fn narrow(&mut self, guard: Option<ExprId>, condition: ExprId) -> ExprId {
        guard.map_or(condition, |guard| self.binary(BinaryOp::And, guard, condition))
    }

    /// An operation that is defined for all operands: an integer divided by 0 gives 0, and an overflow wraps.
    pub fn total(&mut self, types: &Types, op: BinaryOp, left: ExprId, right: ExprId) -> ExprId {
        let ty = self.ty(left);
        let Some(int) = types.int(ty) else { return self.binary(op, left, right) };
        let minus_one = int.truncate(u128::MAX) as u64;
        match op {
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight if self.bits(right).is_none_or(|by| by >= int.bits.into()) => {
                let mask = self.constant(u64::from(int.bits - 1), ty);
                let by = self.binary(BinaryOp::And, right, mask);
                self.binary(op, left, by)
            }
            BinaryOp::Divide | BinaryOp::Remainder if self.bits(right).is_none_or(|by| by == 0 || by == minus_one) => {
                let [zero, one, minus_one] = [0, 1, minus_one].map(|bits| self.constant(bits, ty));
                let is_zero = self.compare(CompareOp::Equal, right, zero);
                let (mut dividend, mut divisor) = (left, self.select(is_zero, one, right));
                if int.signed {
                    let negates = self.compare(CompareOp::Equal, right, minus_one);
                    let negated = self.unary(UnaryOp::Negate, left);
                    (dividend, divisor) = (self.select(negates, negated, left), self.select(negates, one, divisor));
                }
                let result = self.binary(op, dividend, divisor);
                self.select(is_zero, zero, result)
            }
            _ => self.binary(op, left, right),
        }
    }

    /// A float operation that takes in a multiplication before it.
    pub fn contracted(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> ExprId {
        let factors = |id: ExprId| match self.drafts[id].kind {
            ExprKind::Binary(BinaryOp::Multiply, a, b) => Some((a, b)),
            _ => None,
        };
        let (a, b, c) = match (op, factors(left), factors(right)) {
            (BinaryOp::Add, Some((a, b)), _) => (a, b, right),
            (BinaryOp::Add, _, Some((a, b))) => (a, b, left),
            (BinaryOp::Subtract, Some((a, b)), _) => (a, b, self.unary(UnaryOp::Negate, right)),
            (BinaryOp::Subtract, _, Some((a, b))) => (self.unary(UnaryOp::Negate, a), b, left),
            _ => return self.binary(op, left, right),
        };
        self.add(ExprKind::MulAdd(a, b, c), self.ty(a))
    }

    /// The loops on which an index depends.
    pub fn axes(&self, index: &Affine) -> Axes {
        let of = |variable: &Variable| match *variable {
            Variable::Axis(axis) => Axes::of(axis),
            Variable::Lookup(id) => self.lookup_axes(id),
        };
        index.strides.keys().map(of).fold(Axes::NONE, |all, axes| all | axes)
    }

    /// A lookup is a load, wrapped around if it is negative.
    fn lookup_axes(&self, id: ExprId) -> Axes {
        match self.drafts[id].kind {
            ExprKind::Select(_, _, operand) | ExprKind::Convert(operand) => self.lookup_axes(operand),
            _ => self.axes(&self.drafts[id].index),
        }
    }

    /// Which expressions `roots` need.
    pub fn reach(&self, roots: impl IntoIterator<Item = ExprId>) -> IndexVec<ExprId, bool> {
        let mut needed = index_vec::index_vec![false; self.drafts.len()];
        roots.into_iter().for_each(|root| needed[root] = true);
        for (id, draft) in self.drafts.iter_enumerated().rev() {
            if needed[id] {
                draft.kind.operands().into_iter().chain(draft.index.lookups()).for_each(|it| needed[it] = true);
            }
        }
        needed
    }
}
