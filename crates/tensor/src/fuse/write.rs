//! The expressions of a group's members.

use rustc_hash::FxHashMap;
use thrust_ir::{BinaryOp, Reduction, TypeId};

use super::{Fuser, Position, Read, Scalar, position_or_push};
use crate::graph::{NodeId, Operation, Pointwise};
use crate::{ExprId, ExprKind, Linear};

type Written = FxHashMap<NodeId, Vec<(Read, ExprId)>>;

impl Fuser<'_, '_> {
    pub(super) fn write(&mut self, stored: NodeId, read: &Read) -> ExprId {
        let mut written = Written::default();
        while let Some((id, reads)) = self.members.pop() {
            for read in reads {
                let operands = self.operand_reads(id, &read);
                let operands: Vec<_> = operands.iter().map(|(node, read)| self.find(&written, *node, read)).collect();
                let value = self.operation(id, &read, &operands);
                written.entry(id).or_default().push((read, value));
            }
        }
        self.find(&written, stored, read)
    }

    fn find(&mut self, written: &Written, node: NodeId, read: &Read) -> ExprId {
        let member = written.get(&node).and_then(|values| values.iter().find(|value| value.0 == *read));
        member.map_or_else(|| self.load(node, read), |value| value.1)
    }

    fn operation(&mut self, id: NodeId, read: &Read, operands: &[ExprId]) -> ExprId {
        let (node, ty) = (&self.graph[id], self.graph[id].element);
        match (&node.operation, &read.position) {
            (&Operation::Scalar(value), _) => match self.out.bits(value) {
                Some(bits) => self.pool.constant(bits as u64, ty),
                None => self.pool.add(ExprKind::Scalar(position_or_push(&mut self.scalars, Scalar::Value(value))), ty),
            },
            (Operation::Positions, position) => {
                self.pool.indexed(ExprKind::Index(Linear::ZERO), self.flat_index(id, position), TypeId::S64)
            }
            (&Operation::Pointwise(kind), _) => match kind {
                Pointwise::Unary(op) => self.pool.unary(op, operands[0]),
                Pointwise::Binary(op) => self.pool.total(self.out.types, op, operands[0], operands[1]),
                Pointwise::Compare(op) => self.pool.compare(op, operands[0], operands[1]),
                Pointwise::Convert => self.pool.convert(operands[0], ty),
                Pointwise::Select => self.pool.select(operands[0], operands[1], operands[2]),
                Pointwise::Function(function) => {
                    self.formulas.of[&function].apply(&mut self.pool, operands, read.guard)
                }
            },
            (Operation::Concat(_) | Operation::Pad { .. }, Position::At(at)) => {
                let is_first = self.is_from_first(id, at);
                self.pool.select(is_first, operands[0], operands[1])
            }
            (&Operation::Reduce(reduction, _), _) => self.pool.add(ExprKind::Reduce(reduction, operands[0]), ty),
            (Operation::Contract, _) => {
                let product = self.pool.binary(BinaryOp::Multiply, operands[0], operands[1]);
                self.pool.add(ExprKind::Reduce(Reduction::Sum, product), ty)
            }
            _ => operands[0],
        }
    }
}
