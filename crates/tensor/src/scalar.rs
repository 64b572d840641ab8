//! A group's expressions as scalar IR, one element at a time.

use index_vec::{IndexVec, index_vec};
use thrust_ir::{CompareOp, FunctionId, Op, Program, Reduction, TypeId, UnitId, Value};
use thrust_lower::{Emitter, direct_call};

use crate::symbols::{Symbols, zeroed};
use crate::{AxisId, ExprId, ExprKind, Group, Linear, Math, Size};

/// The intrinsics that a group needs, declared before an [`Emitter`] borrows the program's types.
#[derive(Clone, Default)]
pub struct Intrinsics(Vec<((Math, TypeId), FunctionId)>);

impl Intrinsics {
    pub fn declare(program: &mut Program, unit: UnitId, group: &Group) -> Intrinsics {
        let (mut symbols, types) = Symbols::of(program, unit);
        let mut declared = Intrinsics::default();
        for expr in &group.exprs {
            let ExprKind::Math(math, _) = expr.kind else { continue };
            let word = ["sqrt", "fabs", "floor", "ceil"][math as usize];
            let name = format!("llvm.{word}.{}", types.name(expr.ty));
            let definition = thrust_ir::Definition::Intrinsic(name.clone());
            declared.0.push(((math, expr.ty), symbols.function(types, &name, &[expr.ty], expr.ty, definition)));
        }
        declared
    }
}

/// Clone it on entering a region, since what is computed there is not visible afterwards.
#[derive(Clone)]
pub struct Evaluator<'a> {
    pub group: &'a Group,
    intrinsics: &'a Intrinsics,
    /// The integer in which indices are worked out.
    pub index_type: TypeId,
    /// A pointer to the elements of each input.
    pub inputs: Vec<Value>,
    pub scalars: Vec<Value>,
    /// The current round of each loop that has been entered.
    pub rounds: IndexVec<AxisId, Option<Value>>,
    /// What has been computed. The caller enters each reduction.
    pub values: IndexVec<ExprId, Option<Value>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        group: &'a Group,
        intrinsics: &'a Intrinsics,
        index_type: TypeId,
        inputs: Vec<Value>,
        scalars: Vec<Value>,
    ) -> Self {
        let (rounds, values) = (index_vec![None; group.axes.len()], index_vec![None; group.exprs.len()]);
        Evaluator { group, intrinsics, index_type, inputs, scalars, rounds, values }
    }

    /// A copy for one round of a loop.
    pub fn at(&self, axis: AxisId, round: Value) -> Self {
        let mut inner = self.clone();
        inner.rounds[axis] = Some(round);
        inner
    }

    pub fn size(&self, out: &mut Emitter<'_>, size: Size) -> Value {
        match size {
            Size::Const(number) => out.constant(number as u128, self.index_type),
            Size::Scalar(index) => out.convert(self.scalars[index], self.index_type),
        }
    }

    pub fn index(&mut self, out: &mut Emitter<'_>, index: &Linear) -> Value {
        let mut terms: Vec<_> = index.lookups.iter().map(|&(id, stride)| (self.value(out, id), stride)).collect();
        terms.extend(
            index.strides.iter().map(|&(axis, stride)| (self.rounds[axis].expect("the loop is entered"), stride)),
        );
        terms.into_iter().fold(self.size(out, index.offset), |sum, (count, stride)| {
            let (count, stride) = (out.convert(count, self.index_type), self.size(out, stride));
            let term = out.mul(count, stride);
            out.add(sum, term)
        })
    }

    /// The address of an element of a buffer.
    pub fn address(&mut self, out: &mut Emitter<'_>, buffer: Value, index: &Linear) -> Value {
        let index = self.index(out, index);
        let index = out.convert(index, out.types.size_type(true));
        out.offset(buffer, index)
    }

    pub fn value(&mut self, out: &mut Emitter<'_>, wanted: ExprId) -> Value {
        if self.values[wanted].is_none() {
            for id in self.group.needed([wanted], |id| self.values[id].is_some()) {
                self.values[id] = Some(self.compute(out, id));
            }
        }
        self.known(wanted)
    }

    fn known(&self, id: ExprId) -> Value {
        self.values[id].expect("operands are computed first")
    }

    fn compute(&mut self, out: &mut Emitter<'_>, id: ExprId) -> Value {
        let (expr, ty) = (&self.group.exprs[id], self.group.exprs[id].ty);
        match expr.kind {
            ExprKind::Const(bits) => out.constant(bits.into(), ty),
            ExprKind::Scalar(index) => self.scalars[index],
            ExprKind::Index(ref index) => {
                // This number is data, and may pass what addresses need.
                let index_type = std::mem::replace(&mut self.index_type, ty);
                let index = self.index(out, index);
                self.index_type = index_type;
                index
            }
            ExprKind::Within(ref index) => {
                let index = self.index(out, index);
                out.compare_with(CompareOp::GreaterOrEqual, index, 0)
            }
            ExprKind::Load { input, ref index, guard } => {
                guarded(out, guard.map(|guard| self.known(guard)), ty, |out| {
                    let address = self.address(out, self.inputs[input], index);
                    out.load(address)
                })
            }
            ExprKind::Unary(op, a) => out.push(Op::Unary(op, self.known(a)), ty),
            ExprKind::Binary(op, a, b) => out.binary(op, self.known(a), self.known(b)),
            ExprKind::Compare(op, a, b) => out.compare(op, self.known(a), self.known(b)),
            ExprKind::Convert(a) => out.convert(self.known(a), ty),
            ExprKind::Reinterpret(a) => out.reinterpret(self.known(a), ty),
            ExprKind::Select(a, b, c) => out.select(self.known(a), self.known(b), self.known(c)),
            ExprKind::Math(math, a) => {
                let declared = self.intrinsics.0.iter().find(|it| it.0 == (math, ty)).expect("it is declared");
                out.push(direct_call(declared.1, vec![self.known(a)], None), ty)
            }
            ExprKind::MulAdd(a, b, c) => {
                let product = out.mul(self.known(a), self.known(b));
                out.add(product, self.known(c))
            }
            ExprKind::Call { function, ref arguments, guard } => {
                let arguments = arguments.iter().map(|&argument| self.known(argument)).collect();
                guarded(out, guard.map(|guard| self.known(guard)), ty, |out| {
                    out.push(direct_call(function, arguments, None), ty)
                })
            }
            ExprKind::Reduce(..) => unreachable!("the caller runs reductions"),
        }
    }
}

/// What `compute` gives, or 0 without running it.
fn guarded(
    out: &mut Emitter<'_>,
    guard: Option<Value>,
    ty: TypeId,
    compute: impl FnOnce(&mut Emitter<'_>) -> Value,
) -> Value {
    let Some(guard) = guard else { return compute(out) };
    let result = zeroed(out, ty);
    out.when(guard, |out| {
        let value = compute(out);
        out.store(result, value);
    });
    out.load(result)
}

/// Whether a later element replaces the least or greatest so far. The first NaN wins.
pub fn beats(out: &mut Emitter<'_>, reduction: Reduction, new: Value, best: Value) -> Value {
    let seeks_least = matches!(reduction, Reduction::Min | Reduction::ArgMin);
    let is_no_better =
        out.compare(if seeks_least { CompareOp::GreaterOrEqual } else { CompareOp::LessOrEqual }, new, best);
    let (is_better_or_nan, is_open) = (out.not(is_no_better), out.equal(best, best));
    out.and(is_better_or_nan, is_open)
}
