//! What the schedules ask about a group before they emit anything.

use std::ops::Deref;

use thrust_ir::{BinaryOp, Program, Reduction};
use thrust_tensor::{AxisId, ExprId, ExprKind, Group, Kind, Linear, Math, Size};

use super::Vectors;
use super::element::Element;
use super::memory::LONGEST_SHUFFLED_STRIDE;

/// Costs count simple vector instructions.
const GATHER_COST: i64 = 24;
const CALL_COST: i64 = 200;
/// From this cost on, a loop's own overhead does not show.
pub const HEAVY_COST: i64 = 24;

#[derive(Clone, Copy)]
pub struct Subject<'c> {
    pub symbol: &'c str,
    pub group: &'c Group,
    pub program: &'c Program,
    pub vectors: Vectors,
    /// An axis whose extent is known only at run time, and the most that it can be in this version of the code.
    pub short: Option<(AxisId, i64)>,
}

impl Deref for Subject<'_> {
    type Target = Group;

    fn deref(&self) -> &Group {
        self.group
    }
}

impl<'c> Subject<'c> {
    pub fn element(self, id: ExprId) -> Element {
        Element::of(&self.program.types, self.exprs[id].ty)
    }

    pub fn known_extent(self, axis: AxisId) -> Option<i64> {
        if let Size::Const(extent) = self.axes[axis] { Some(extent) } else { None }
    }

    /// What the extent is known not to exceed.
    pub fn bound(self, axis: AxisId) -> Option<i64> {
        self.known_extent(axis).or(self.short.filter(|short| short.0 == axis).map(|short| short.1))
    }

    /// A contiguous axis of a run-time extent, and up to which extent it deserves code of its own. Loops and long
    /// vectors would cost more than the work on such rows, which those of points in space or of classes are.
    pub fn possibly_short(self) -> Option<(AxisId, i64)> {
        let all = self.needed(self.roots(), |_| false);
        let lanes = self.register_lanes(&all, self.element(self.value));
        let (index, most) = match self.kind {
            Kind::Elementwise => (&self.group.index, (lanes / 2).max(4)),
            Kind::Reduce { .. } => (self.leading_loads(&all).first()?.1, lanes),
            _ => return None,
        };
        let axis = index.strides.iter().find(|term| term.1 == Size::Const(1))?.0;
        let suits = self.axes.len() > 1 && self.known_extent(axis).is_none() && self.vectors.masks_loads(Element::S32);
        suits.then_some((axis, most))
    }

    pub fn reduction(self, id: ExprId) -> Option<(Reduction, ExprId)> {
        if let ExprKind::Reduce(reduction, operand) = self.exprs[id].kind { Some((reduction, operand)) } else { None }
    }

    pub fn operands_of(self, reductions: &[ExprId]) -> Vec<ExprId> {
        reductions.iter().filter_map(|&id| Some(self.reduction(id)?.1)).collect()
    }

    /// What a store needs: its value, and the lookups of its place.
    pub fn roots(self) -> Vec<ExprId> {
        self.index.lookups.iter().map(|term| term.0).chain([self.value]).collect()
    }

    /// The axes that are left after reducing.
    pub fn free_axes(self) -> Vec<AxisId> {
        self.axes.indices().filter(|&axis| Some(axis) != self.reducing_axis()).collect()
    }

    /// The axes of the output.
    pub fn stored_axes(self) -> Vec<AxisId> {
        if self.stores_rows() { self.axes.indices().collect() } else { self.free_axes() }
    }

    pub fn load_index(self, id: ExprId) -> Option<&'c Linear> {
        if let ExprKind::Load { index, .. } = &self.group.exprs[id].kind { Some(index) } else { None }
    }

    /// Of those expressions, the loads that read a new element in every round, and that no other runs ahead of.
    pub fn leading_loads(self, exprs: &[ExprId]) -> Vec<(usize, &'c Linear)> {
        let is_fresh = |index: &Linear| index.lookups.is_empty() && index.strides.len() == self.axes.len();
        let load = |&id: &ExprId| match &self.group.exprs[id].kind {
            ExprKind::Load { input, index, .. } if is_fresh(index) => Some((*input, index)),
            _ => None,
        };
        let loads: Vec<_> = exprs.iter().filter_map(load).collect();
        let leads = |first: &(usize, &Linear), second: &(usize, &Linear)| {
            (first.0, &first.1.strides) == (second.0, &second.1.strides)
                && matches!((first.1.offset, second.1.offset), (Size::Const(first), Size::Const(second)) if first > second)
        };
        loads.iter().filter(|load| !loads.iter().any(|other| leads(other, load))).copied().collect()
    }

    /// What one round of a loop over `axis` computes for `roots`. Reductions are done by then.
    pub fn round(self, roots: &[ExprId], axis: AxisId) -> Vec<ExprId> {
        let is_outside = |id: ExprId| !self.exprs[id].axes.contains(axis) || self.reduction(id).is_some();
        self.needed(roots.iter().copied(), is_outside)
    }

    /// The cost of those expressions on one vector along `axis`.
    pub fn cost(self, exprs: &[ExprId], axis: AxisId) -> i64 {
        let cost = |&id: &ExprId| match &self.exprs[id].kind {
            ExprKind::Const(_) | ExprKind::Scalar(_) | ExprKind::Reinterpret(_) => 0,
            ExprKind::Load { index, .. } => self.access_cost(index, axis),
            ExprKind::Binary(BinaryOp::Divide, ..) | ExprKind::Math(Math::Sqrt, _) if self.element(id).is_float() => 6,
            ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, ..) => GATHER_COST,
            ExprKind::Call { guard: None, .. } => CALL_COST,
            _ => 1,
        };
        exprs.iter().map(cost).sum()
    }

    pub fn access_cost(self, index: &Linear, axis: AxisId) -> i64 {
        match index.stride(axis) {
            _ if index.lookups.iter().any(|term| self.exprs[term.0].axes.contains(axis)) => GATHER_COST,
            Size::Const(0) => 1,
            Size::Const(stride @ 1..=LONGEST_SHUFFLED_STRIDE) => 2 * stride,
            _ => GATHER_COST,
        }
    }

    /// The lanes of a register, for the widest data among those expressions and for `least`.
    pub fn register_lanes(self, exprs: &[ExprId], least: Element) -> i64 {
        let data = exprs.iter().filter(|&&id| !matches!(self.exprs[id].kind, ExprKind::Index(_)));
        self.vectors.bytes() / data.map(|&id| self.element(id).bytes()).fold(least.bytes(), i64::max)
    }

    /// The most lanes up to `wanted` that the axis can fill.
    pub fn fitting_lanes(self, axis: AxisId, wanted: i64) -> i64 {
        let fitting = |extent: i64| (extent.max(2) as u64).next_power_of_two() as i64;
        self.bound(axis).map_or(wanted, |extent| fitting(extent.min(wanted)))
    }
}
