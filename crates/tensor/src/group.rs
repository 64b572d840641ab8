//! A fused group: one nest of loops that reads buffers and writes one, described without a schedule.
//!
//! Every device's code for a group is a function of one pointer, to a block of 8-byte slots: the output buffer, the
//! input buffers, then the scalars, each at the start of its slot. A group never faults, and is not run when its output
//! is empty.

use index_vec::IndexVec;
use thrust_ir::{BinaryOp, CompareOp, FunctionId, Reduction, TypeId, UnaryOp};

thrust_ir::id!(pub ExprId);
thrust_ir::id!(
    /// A loop, counting from 0.
    pub AxisId
);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Group {
    pub kind: Kind,
    /// The element type of each input buffer.
    pub inputs: Vec<TypeId>,
    /// The type of each scalar. Those that a [`Size`] names are `s64`.
    pub scalars: Vec<TypeId>,
    /// The extent of each loop, in the order of the output's axes. A loop that only reduces comes last, and is the only
    /// one whose extent can be 0. Independent loops of one round are dropped and neighbours merged, so there may
    /// be none.
    pub axes: IndexVec<AxisId, Size>,
    /// Operands come before their users. Each is needed, and none repeats.
    pub exprs: IndexVec<ExprId, Expr>,
    /// What is stored, which also gives the output's element type.
    pub value: ExprId,
    /// Where it is stored.
    pub index: Linear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// All loops are independent. The output may be the very buffer of an input that is read only at
    /// [`Group::index`], so each element is computed once. So may that of a `Reduce` that stores rows.
    Elementwise,
    /// Every [`ExprKind::Reduce`] runs over `axis`, and may use earlier ones. If [`Group::index`] uses `axis` too, as
    /// in a softmax, it is the last axis, and a final pass over it stores a whole row.
    Reduce { axis: AxisId },
    /// A `Reduce` over `k` whose one reduction, `sum`, adds up `left * right`, and which may be run as one. Both are
    /// loads without guard or lookup; `left` ignores `n` and `right` ignores `m`. The output is contiguous along `n`,
    /// and the remaining axes are batches.
    Matmul { m: AxisId, n: AxisId, k: AxisId, left: ExprId, right: ExprId, sum: ExprId },
    /// Stores the sum of the values so far along `axis`.
    Scan { axis: AxisId },
    /// Adds the value to what the output holds. Rounds that differ on `serial` may meet, so they run in order.
    Scatter { serial: Axes },
}

/// The parts of a [`Kind::Matmul`], for the schedules to hand around.
#[derive(Clone, Copy)]
pub struct Product {
    pub m: AxisId,
    pub n: AxisId,
    pub k: AxisId,
    pub left: ExprId,
    pub right: ExprId,
    pub sum: ExprId,
}

/// A number that is the same in all rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Size {
    Const(i64),
    /// A position in [`Group::scalars`].
    Scalar(usize),
}

/// `offset + Σ axis × stride + Σ lookup × stride`, in elements. A device with small buffers may work it out in 32 bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Linear {
    pub offset: Size,
    /// In the order of the axes. No stride is the constant 0.
    pub strides: Vec<(AxisId, Size)>,
    /// `s64` values that come from a tensor of indices.
    pub lookups: Vec<(ExprId, Size)>,
}

/// A set of loops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Axes(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expr {
    pub kind: ExprKind,
    /// `bool`, `f32`, `f64` or an integer of up to 64 bits.
    pub ty: TypeId,
    /// The loops on which the value depends, so that it can be computed outside the others.
    pub axes: Axes,
}

/// Whatever shares its name with an [`thrust_ir::Op`] means the same. Only loads and calls need a guard: all else is
/// defined for any operands that it can meet.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExprKind {
    Const(u64),
    /// A position in [`Group::scalars`].
    Scalar(usize),
    /// An `s64`.
    Index(Linear),
    /// Whether that number is at least 0.
    Within(Linear),
    /// Where `guard` is false the index may lie outside the buffer, and the value is not used.
    Load {
        input: usize,
        index: Linear,
        guard: Option<ExprId>,
    },
    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    Compare(CompareOp, ExprId, ExprId),
    Convert(ExprId),
    Reinterpret(ExprId),
    /// The condition, then the values for true and for false.
    Select(ExprId, ExprId, ExprId),
    Math(Math, ExprId),
    /// `a * b + c` on floats, rounded once or twice, whichever is faster.
    MulAdd(ExprId, ExprId, ExprId),
    /// A scalar function that could not be written out. It is called only where `guard` holds, which may be rare;
    /// elsewhere the value is not used.
    Call {
        function: FunctionId,
        arguments: Vec<ExprId>,
        guard: Option<ExprId>,
    },
    /// Over the group's reducing axis, which only for `Sum` can be empty. The operand is never a `bool`.
    Reduce(Reduction, ExprId),
}

/// Functions on floats that processors have an instruction for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Math {
    Sqrt,
    Abs,
    Floor,
    Ceil,
}

impl Axes {
    pub const NONE: Axes = Axes(0);

    pub fn of(axis: AxisId) -> Axes {
        Axes(1 << axis.index())
    }

    pub fn contains(self, axis: AxisId) -> bool {
        self.0 & Axes::of(axis).0 != 0
    }

    pub fn without(self, axis: AxisId) -> Axes {
        Axes(self.0 & !Axes::of(axis).0)
    }

    pub fn is_within(self, other: Axes) -> bool {
        self.0 & !other.0 == 0
    }
}

impl std::ops::BitOr for Axes {
    type Output = Axes;

    fn bitor(self, other: Axes) -> Axes {
        Axes(self.0 | other.0)
    }
}

impl Linear {
    pub const ZERO: Linear = Linear { offset: Size::Const(0), strides: Vec::new(), lookups: Vec::new() };

    /// The step along an axis, apart from what lookups add.
    pub fn stride(&self, axis: AxisId) -> Size {
        self.strides.iter().find(|term| term.0 == axis).map_or(Size::Const(0), |term| term.1)
    }
}

impl ExprKind {
    pub fn linear(&self) -> Option<&Linear> {
        match self {
            ExprKind::Index(index) | ExprKind::Within(index) | ExprKind::Load { index, .. } => Some(index),
            _ => None,
        }
    }

    /// The expressions that this reads, guards and lookups included.
    pub fn operands(&self) -> Vec<ExprId> {
        let mut operands = match *self {
            ExprKind::Const(_) | ExprKind::Scalar(_) | ExprKind::Index(_) | ExprKind::Within(_) => Vec::new(),
            ExprKind::Load { guard, .. } => guard.into_iter().collect(),
            ExprKind::Unary(_, a)
            | ExprKind::Convert(a)
            | ExprKind::Reinterpret(a)
            | ExprKind::Math(_, a)
            | ExprKind::Reduce(_, a) => vec![a],
            ExprKind::Binary(_, a, b) | ExprKind::Compare(_, a, b) => vec![a, b],
            ExprKind::Select(a, b, c) | ExprKind::MulAdd(a, b, c) => vec![a, b, c],
            ExprKind::Call { ref arguments, guard, .. } => arguments.iter().copied().chain(guard).collect(),
        };
        operands.extend(self.linear().into_iter().flat_map(|index| index.lookups.iter().map(|term| term.0)));
        operands
    }

    /// Replaces each operand, lookups aside.
    pub(crate) fn rename(&mut self, mut new: impl FnMut(ExprId) -> ExprId) {
        let operands = match self {
            ExprKind::Const(_) | ExprKind::Scalar(_) | ExprKind::Index(_) | ExprKind::Within(_) => Vec::new(),
            ExprKind::Load { guard, .. } => guard.iter_mut().collect(),
            ExprKind::Unary(_, a)
            | ExprKind::Convert(a)
            | ExprKind::Reinterpret(a)
            | ExprKind::Math(_, a)
            | ExprKind::Reduce(_, a) => vec![a],
            ExprKind::Binary(_, a, b) | ExprKind::Compare(_, a, b) => vec![a, b],
            ExprKind::Select(a, b, c) | ExprKind::MulAdd(a, b, c) => vec![a, b, c],
            ExprKind::Call { arguments, guard, .. } => arguments.iter_mut().chain(guard).collect(),
        };
        operands.into_iter().for_each(|operand| *operand = new(*operand));
    }
}

impl Group {
    pub const OUTPUT_SLOT: usize = 0;

    pub fn input_slot(&self, input: usize) -> usize {
        1 + input
    }

    pub fn scalar_slot(&self, scalar: usize) -> usize {
        1 + self.inputs.len() + scalar
    }

    pub fn slot_count(&self) -> usize {
        self.scalar_slot(self.scalars.len())
    }

    pub fn output_type(&self) -> TypeId {
        self.exprs[self.value].ty
    }

    /// The axis over which reductions run.
    pub fn reducing_axis(&self) -> Option<AxisId> {
        match self.kind {
            Kind::Reduce { axis } | Kind::Matmul { k: axis, .. } => Some(axis),
            Kind::Elementwise | Kind::Scan { .. } | Kind::Scatter { .. } => None,
        }
    }

    /// Whether a final pass over the reducing axis stores a whole row.
    pub fn stores_rows(&self) -> bool {
        self.reducing_axis().is_some_and(|axis| self.index.stride(axis) != Size::Const(0))
    }

    /// The reductions, in passes over the axis. Those of one pass use only those of earlier passes.
    pub fn passes(&self) -> Vec<Vec<ExprId>> {
        let mut passes: Vec<Vec<ExprId>> = Vec::new();
        let mut depths: IndexVec<ExprId, usize> = IndexVec::with_capacity(self.exprs.len());
        for (id, expr) in self.exprs.iter_enumerated() {
            let mut depth = expr.kind.operands().into_iter().map(|operand| depths[operand]).max().unwrap_or(0);
            if matches!(expr.kind, ExprKind::Reduce(..)) {
                passes.resize(passes.len().max(depth + 1), Vec::new());
                passes[depth].push(id);
                depth += 1;
            }
            depths.push(depth);
        }
        passes
    }

    /// What has to be computed for `roots`, operands first. It leaves out what is `known`, and does not look behind it.
    pub fn needed(&self, roots: impl IntoIterator<Item = ExprId>, known: impl Fn(ExprId) -> bool) -> Vec<ExprId> {
        let mut wanted = index_vec::index_vec![false; self.exprs.len()];
        roots.into_iter().for_each(|root| wanted[root] = true);
        let mut order = Vec::new();
        for (id, expr) in self.exprs.iter_enumerated().rev() {
            if wanted[id] && !known(id) {
                expr.kind.operands().into_iter().for_each(|operand| wanted[operand] = true);
                order.push(id);
            }
        }
        order.reverse();
        order
    }
}
