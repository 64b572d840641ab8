//! Where an operation reads its operands, given where it is read.

use thrust_ir::{BinaryOp, CompareOp, TypeId, UnaryOp};

use super::{Fuser, Loops, Position, Read};
use crate::extent::Poly;
use crate::graph::{NodeId, Operation, Source};
use crate::pool::{Affine, Variable};
use crate::{ExprId, ExprKind, Linear};

/// The coordinates in a shape, each of whose axes another shape has cut into several.
fn regroup(coordinates: &[Affine], cut: &[Poly], whole: &[Poly]) -> Option<Vec<Affine>> {
    let mut start = 0;
    let next = |extent: &Poly| {
        let end = (start..=cut.len()).find(|&end| Poly::product(&cut[start..end]) == *extent)?;
        let parts = std::mem::replace(&mut start, end)..end;
        Some(Affine::flatten(&coordinates[parts.clone()], &cut[parts]))
    };
    let regrouped = whole.iter().map(next).collect::<Option<_>>()?;
    cut[start..].iter().all(|extent| extent.is(1)).then_some(regrouped)
}

impl Fuser<'_, '_> {
    pub(super) fn flat_index(&self, node: NodeId, position: &Position) -> Affine {
        match position {
            Position::At(coordinates) => Affine::flatten(coordinates, &self.graph.shape(node)),
            Position::Flat(index) => index.clone(),
        }
    }

    pub(super) fn load(&mut self, node: NodeId, read: &Read) -> ExprId {
        let kind = ExprKind::Load { input: self.input(node), index: Linear::ZERO, guard: read.guard };
        self.pool.indexed(kind, self.flat_index(node, &read.position), self.graph[node].element)
    }

    /// The coordinates in the first operand of a `Take` or a `Scatter`, from those in the tensor of values.
    pub(super) fn looked_up(&mut self, id: NodeId, axis: usize, at: &[Affine], guard: Option<ExprId>) -> Vec<Affine> {
        let (table, indices) = (self.graph[id].operands[0], self.graph[id].operands[1]);
        let end = axis + self.graph[indices].shape.len();
        let index = self.load(indices, &Read { position: Position::At(at[axis..end].into()), guard });
        let mut index = self.pool.convert(index, TypeId::S64);
        if self.out.types.int(self.graph[indices].element).is_some_and(|int| int.signed) {
            let extent = Affine::default().shifted(&self.graph[table].shape[axis]);
            let extent = self.pool.indexed(ExprKind::Index(Linear::ZERO), extent, TypeId::S64);
            let zero = self.pool.constant(0, TypeId::S64);
            let is_negative = self.pool.compare(CompareOp::Less, index, zero);
            let wrapped = self.pool.binary(BinaryOp::Add, index, extent);
            index = self.pool.select(is_negative, wrapped, index);
        }
        [&at[..axis], &[Affine::of(Variable::Lookup(index))], &at[end..]].concat()
    }

    fn at_least_zero(&mut self, number: Affine) -> ExprId {
        self.pool.indexed(ExprKind::Within(Linear::ZERO), number, TypeId::BOOL)
    }

    /// Whether an element of a `Concat` or a `Pad` comes from its first operand.
    pub(super) fn is_from_first(&mut self, id: NodeId, at: &[Affine]) -> ExprId {
        let (axis, before) = match &self.graph[id].operation {
            Operation::Pad { axis, before } => (*axis, before.clone()),
            &Operation::Concat(axis) => (axis, Poly::default()),
            _ => unreachable!("nothing else chooses between operands"),
        };
        let end = &before + &self.graph[self.graph[id].operands[0]].shape[axis];
        let last = Affine::default().shifted(&(&end - &1.into()));
        let not_after = self.at_least_zero(last.plus(&at[axis], &(-1).into()));
        let not_before = (!before.is(0)).then(|| self.at_least_zero(at[axis].shifted(&(&Poly::default() - &before))));
        self.pool.narrow(not_before, not_after)
    }

    /// The operands that an operation computes from. Indices are loaded here.
    pub(super) fn operand_reads(&mut self, id: NodeId, read: &Read) -> Vec<(NodeId, Read)> {
        let (node, guard) = (&self.graph[id], read.guard);
        let all = |position: Position| {
            node.operands.iter().map(|&operand| (operand, Read { position: position.clone(), guard })).collect()
        };
        let at = match (&read.position, &node.operation) {
            (_, Operation::Scalar(_) | Operation::Positions | Operation::Pointwise(_)) => {
                return all(read.position.clone());
            }
            (Position::Flat(_), Operation::View(sources)) => {
                return all(Position::At(vec![Affine::default(); sources.len()]));
            }
            (Position::Flat(_), _) => return all(read.position.clone()),
            (Position::At(at), _) => at,
        };
        let moved = |axis: usize, by: &Poly| {
            let mut at = at.clone();
            at[axis] = at[axis].shifted(&(&Poly::default() - by));
            Position::At(at)
        };
        let (first, last) = (node.operands[0], node.operands[node.operands.len() - 1]);
        match (&node.operation, self.loops) {
            (Operation::View(sources), _) => {
                let source =
                    |it: &Source| it.axis.map_or(Affine::default(), |axis| at[axis].clone()).shifted(&it.offset);
                all(Position::At(sources.iter().map(source).collect()))
            }
            (Operation::Reshape, _) => all(regroup(at, &self.graph.shape(id), &self.graph.shape(first))
                .map_or_else(|| Position::Flat(self.flat_index(id, &read.position)), Position::At)),
            (&Operation::Concat(axis), _) => {
                let is_first = self.is_from_first(id, at);
                let is_second = self.pool.unary(UnaryOp::Not, is_first);
                let [left, right] = [is_first, is_second].map(|condition| Some(self.pool.narrow(guard, condition)));
                vec![
                    (first, Read { position: read.position.clone(), guard: left }),
                    (last, Read { position: moved(axis, &self.graph[first].shape[axis]), guard: right }),
                ]
            }
            (Operation::Pad { axis, before }, _) => {
                let inside = self.is_from_first(id, at);
                vec![
                    (first, Read { position: moved(*axis, before), guard: Some(self.pool.narrow(guard, inside)) }),
                    (last, Read { position: Position::At(Vec::new()), guard }),
                ]
            }
            (&Operation::Take(axis), _) => {
                vec![(first, Read { position: Position::At(self.looked_up(id, axis, at, guard)), guard })]
            }
            (&Operation::Reduce(_, axis), Loops::Reduce(inner)) => {
                all(Position::At([&at[..axis], &[Affine::of(Variable::Axis(inner))], &at[axis + 1..]].concat()))
            }
            (Operation::Contract, Loops::Contract(inner)) => {
                all(Position::At([&at[..], &[Affine::of(Variable::Axis(inner))]].concat()))
            }
            _ => unreachable!("nothing else joins a group"),
        }
    }
}
