//! From a group in the making to its description: fewest loops, and numbered inputs and scalars.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use thrust_ir::TypeId;

use super::{Fuser, Fusion, Loops, Scalar, position_or_push};
use crate::extent::{Facts, Poly};
use crate::pool::{Affine, Variable};
use crate::{Axes, AxisId, Expr, ExprId, ExprKind, Group, Kind, Linear, Size};

struct Numbering<'a> {
    facts: &'a Facts,
    /// `None` for a loop that the next has taken in.
    axes: IndexVec<AxisId, Option<AxisId>>,
    exprs: FxHashMap<ExprId, ExprId>,
    scalars: Vec<Scalar>,
}

impl Numbering<'_> {
    fn size(&mut self, number: &Poly) -> Size {
        let number = self.facts.resolve(number);
        let constant = number.constant().map(Size::Const);
        constant.unwrap_or_else(|| Size::Scalar(position_or_push(&mut self.scalars, Scalar::Number(number))))
    }

    fn linear(&mut self, index: &Affine) -> Linear {
        let mut linear = Linear { offset: self.size(&index.offset), ..Linear::ZERO };
        for (&variable, stride) in &index.strides {
            match variable {
                Variable::Axis(axis) => linear.strides.extend(self.axes[axis].map(|axis| (axis, self.size(stride)))),
                Variable::Lookup(id) => linear.lookups.push((self.exprs[&id], self.size(stride))),
            }
        }
        linear.strides.retain(|term| term.1 != Size::Const(0));
        linear
    }

    fn axis(&self, axis: AxisId) -> AxisId {
        self.axes[axis].expect("a loop with a role is never merged")
    }
}

impl Fuser<'_, '_> {
    fn can_merge(&self, outer: AxisId, inner: AxisId, indices: &[&Affine]) -> bool {
        let are_alike = match self.loops {
            Loops::Independent => true,
            Loops::Reduce(axis) | Loops::Contract(axis) | Loops::Scan(axis) => axis != outer && axis != inner,
            Loops::Scatter(serial) => serial.contains(outer) == serial.contains(inner),
        };
        let continues = |index: &&Affine| {
            let whole = &index.stride(Variable::Axis(inner)) * &self.axes[inner];
            self.graph.facts.are_equal(&index.stride(Variable::Axis(outer)), &whole)
        };
        are_alike && indices.iter().all(continues)
    }

    pub(super) fn finish(self, value: ExprId, index: Affine, extents: Vec<Poly>) -> Fusion {
        let needed = self.pool.reach(index.lookups().chain([value]));
        let drafts = || self.pool.drafts.iter_enumerated().filter(|draft| needed[draft.0]);
        let indices: Vec<&Affine> = drafts().map(|draft| &draft.1.index).chain([&index]).collect();
        let mut numbering = Numbering {
            facts: &self.graph.facts,
            axes: index_vec![None; self.axes.len()],
            exprs: FxHashMap::default(),
            scalars: Vec::new(),
        };
        let (mut axes, mut rounds) = (IndexVec::new(), Poly::from(1));
        for (axis, extent) in self.axes.iter_enumerated() {
            rounds = &rounds * extent;
            if axis == self.axes.last_idx() || !self.can_merge(axis, axis + 1, &indices) {
                numbering.axes[axis] = Some(axes.push(numbering.size(&std::mem::replace(&mut rounds, 1.into()))));
            }
        }

        let (mut inputs, mut exprs) = (Vec::new(), IndexVec::<ExprId, Expr>::new());
        let mut known = FxHashMap::default();
        for (id, draft) in drafts() {
            let mut kind = draft.kind.clone();
            kind.rename(|operand| numbering.exprs[&operand]);
            match &mut kind {
                ExprKind::Scalar(at) => *at = position_or_push(&mut numbering.scalars, self.scalars[*at].clone()),
                ExprKind::Index(index) | ExprKind::Within(index) => *index = numbering.linear(&draft.index),
                ExprKind::Load { input, index, .. } => {
                    *input = position_or_push(&mut inputs, self.inputs[*input]);
                    *index = numbering.linear(&draft.index);
                }
                _ => {}
            }
            let own = kind.linear().into_iter().flat_map(|index| &index.strides).map(|term| Axes::of(term.0));
            let inherited = kind.operands().into_iter().map(|operand| exprs[operand].axes);
            let mut used = own.chain(inherited).fold(Axes::NONE, |all, axes| all | axes);
            if let (ExprKind::Reduce(..), Loops::Reduce(axis) | Loops::Contract(axis)) = (&kind, self.loops) {
                used = used.without(numbering.axis(axis));
            }
            let expr = Expr { kind, ty: draft.ty, axes: used };
            numbering.exprs.insert(id, *known.entry(expr).or_insert_with_key(|expr| exprs.push(expr.clone())));
        }

        let index = numbering.linear(&index);
        let reduces = exprs.iter().any(|expr| matches!(expr.kind, ExprKind::Reduce(..)));
        let kind = match self.loops {
            Loops::Independent => Kind::Elementwise,
            // A mapped function may ignore the operand that brought the loop.
            Loops::Reduce(axis) | Loops::Contract(axis) if !reduces => {
                axes.truncate(axes.len() - usize::from(axis >= self.outer));
                Kind::Elementwise
            }
            Loops::Reduce(axis) => Kind::Reduce { axis: numbering.axis(axis) },
            Loops::Contract(axis) => {
                let axis = numbering.axis(axis);
                matrix_product(&exprs, &axes, &index, axis).unwrap_or(Kind::Reduce { axis })
            }
            Loops::Scan(axis) => Kind::Scan { axis: numbering.axis(axis) },
            Loops::Scatter(serial) => {
                let kept =
                    self.axes.indices().filter(|&axis| serial.contains(axis)).filter_map(|it| numbering.axes[it]);
                Kind::Scatter { serial: kept.fold(Axes::NONE, |all, axis| all | Axes::of(axis)) }
            }
        };
        let scalar_type =
            |scalar: &Scalar| if let Scalar::Value(value) = scalar { self.out.ty(*value) } else { TypeId::S64 };
        let group = Group {
            kind,
            inputs: inputs.iter().map(|&input| self.graph[input].element).collect(),
            scalars: numbering.scalars.iter().map(scalar_type).collect(),
            axes,
            exprs,
            value: numbering.exprs[&value],
            index,
        };
        Fusion { group, inputs, scalars: numbering.scalars, extents }
    }
}

fn matrix_product(
    exprs: &IndexVec<ExprId, Expr>,
    axes: &IndexVec<AxisId, Size>,
    index: &Linear,
    k: AxisId,
) -> Option<Kind> {
    let (sum, product) = exprs.iter_enumerated().find_map(|(id, expr)| match expr.kind {
        ExprKind::Reduce(_, product) => Some((id, product)),
        _ => None,
    })?;
    let ExprKind::Binary(_, a, b) = exprs[product].kind else { return None };
    let n = AxisId::new(k.index().checked_sub(1)?);
    let (left, right) = if exprs[a].axes.contains(n) { (b, a) } else { (a, b) };
    let is_row = |m: &AxisId| *m < n && exprs[left].axes.contains(*m) && !exprs[right].axes.contains(*m);
    let rows = |m: &AxisId| if let Size::Const(rows) = axes[*m] { rows } else { i64::MAX };
    let m = axes.indices().filter(is_row).max_by_key(rows)?;
    let are_loads = [a, b].iter().all(|&factor| matches!(exprs[factor].kind, ExprKind::Load { .. }));
    (are_loads && !exprs[left].axes.contains(n) && index.stride(n) == Size::Const(1)).then_some(Kind::Matmul {
        m,
        n,
        k,
        left,
        right,
        sum,
    })
}
