//! Products in the graph. One with few results and long sums is cut along them, so that a device has work to share.

use thrust_ir::{BinaryOp, MAX_RANK, Reduction};

use crate::extent::Poly;
use crate::graph::{Graph, NodeId, Operation, Pointwise, Source};

const FEW_RESULTS: i64 = 96 * 96;
const LONG_SUM: i64 = 8192;
const PARTS: i64 = 16;

impl Graph {
    /// The factors have the result's shape, and then the axis that is summed.
    pub fn product(&mut self, factors: [NodeId; 2]) -> NodeId {
        let mut shape = self.shape(factors[0]);
        let length = shape.pop().and_then(|length| length.constant()).unwrap_or(0);
        let is_small = Poly::product(&shape).constant().is_some_and(|results| results <= FEW_RESULTS);
        // With one row or column it is a reduction, which every device cuts itself.
        let is_matrix = shape.iter().filter(|extent| !extent.is(1)).count() > 1;
        if length < LONG_SUM || !is_small || !is_matrix || shape.len() >= MAX_RANK {
            return self.contract(factors);
        }
        let (element, even) = (self[factors[0]].element, length - length % PARTS);
        let parts = factors.map(|factor| self.in_parts(factor, even));
        let partial = self.contract(parts);
        let sum =
            self.add(Operation::Reduce(Reduction::Sum, 0), &[partial], element, &[&[1.into()], &shape[..]].concat());
        let sum = self.reshape(sum, &shape);
        if even == length {
            return sum;
        }
        let rest = factors.map(|factor| self.last_axis_slice(factor, even, length));
        let rest = self.contract(rest);
        self.pointwise(Pointwise::Binary(BinaryOp::Add), &[sum, rest], element)
    }

    fn contract(&mut self, factors: [NodeId; 2]) -> NodeId {
        let loops = self.shape(factors[0]);
        self.add(Operation::Contract, &factors, self[factors[0]].element, &loops[..loops.len() - 1])
    }

    fn last_axis_slice(&mut self, node: NodeId, start: i64, end: i64) -> NodeId {
        let mut shape = self.shape(node);
        let (last, mut sources) = (shape.len() - 1, Vec::from_iter((0..shape.len()).map(Source::axis)));
        (shape[last], sources[last].offset) = ((end - start).into(), start.into());
        self.view(node, sources, &shape)
    }

    /// The start of the last axis, cut evenly along a new first one.
    fn in_parts(&mut self, node: NodeId, length: i64) -> NodeId {
        let (start, shape) = (self.last_axis_slice(node, 0, length), self.shape(node));
        let (outer, [parts, each]) = (&shape[..shape.len() - 1], [PARTS, length / PARTS].map(Poly::from));
        let cut = self.reshape(start, &[outer, &[parts.clone(), each.clone()]].concat());
        let sources = (1..=outer.len()).chain([0, outer.len() + 1]).map(Source::axis).collect();
        self.view(cut, sources, &[&[parts], outer, &[each]].concat())
    }
}
