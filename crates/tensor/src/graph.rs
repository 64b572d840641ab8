//! The tensors of a stretch of straight code. An operation waits here until something needs its elements.
//!
//! What repeats is one node, and what cancels never becomes one.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use thrust_diagnostics::Span;
use thrust_ir::{BinaryOp, CompareOp, FunctionId, Reduction, TypeId, UnaryOp, Value};

use crate::extent::{Facts, Poly};

thrust_ir::id!(
    /// Operands have lower ids than their users.
    pub NodeId
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pointwise {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Compare(CompareOp),
    Convert,
    Select,
    Function(FunctionId),
}

/// Where a view reads one axis of its operand: at `offset`, plus its own position on `axis`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub axis: Option<usize>,
    pub offset: Poly,
}

impl Source {
    pub fn axis(axis: usize) -> Source {
        Source { axis: Some(axis), offset: Poly::default() }
    }

    pub fn fixed(offset: Poly) -> Source {
        Source { axis: None, offset }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// Computed, and owned by the variable at that address.
    Buffer(Value),
    /// Of rank 0.
    Scalar(Value),
    Positions,
    /// All operands have its shape.
    Pointwise(Pointwise),
    /// A permutation, slice or broadcast, with a source for each axis of the operand.
    View(Vec<Source>),
    Reshape,
    /// The second operand starts where the first ends.
    Concat(usize),
    /// The second operand, of rank 0, surrounds the first.
    Pad {
        axis: usize,
        before: Poly,
    },
    Take(usize),
    Reduce(Reduction, usize),
    /// The sum of the products of two operands, over a last axis that it lacks.
    Contract,
    Scan(usize),
    Update(Vec<Poly>),
    Scatter(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub operation: Operation,
    pub operands: Vec<NodeId>,
    pub element: TypeId,
    pub shape: Vec<Poly>,
}

pub struct Node {
    pub recipe: Recipe,
    pub span: Span,
    /// How many uses the rest of the code has for it.
    pub holds: usize,
    /// The waiting nodes that read it, once for each operand.
    pub users: Vec<NodeId>,
    /// Whether an element can be had from its place in row-major order, without a division.
    pub is_flat: bool,
    /// Whether all elements are one scalar.
    pub is_uniform: bool,
}

impl std::ops::Deref for Node {
    type Target = Recipe;

    fn deref(&self) -> &Recipe {
        &self.recipe
    }
}

impl Node {
    pub fn is_live(&self) -> bool {
        self.holds > 0 || !self.users.is_empty()
    }

    pub fn slot(&self) -> Option<Value> {
        if let Operation::Buffer(slot) = self.operation { Some(slot) } else { None }
    }
}

#[derive(Default)]
pub struct Graph {
    pub nodes: IndexVec<NodeId, Node>,
    pub facts: Facts,
    known: FxHashMap<Recipe, NodeId>,
    /// Nodes that were made since the last [`Self::collect`], or lost a use.
    suspects: Vec<NodeId>,
    /// The span that new nodes get.
    pub span: Span,
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl Graph {
    pub fn add(&mut self, operation: Operation, operands: &[NodeId], element: TypeId, shape: &[Poly]) -> NodeId {
        let recipe = Recipe { operation, operands: operands.into(), element, shape: self.facts.resolve_all(shape) };
        if let Some(&earlier) = self.known.get(&recipe).filter(|&&earlier| self[earlier].is_live()) {
            return earlier;
        }
        let is_uniform = match recipe.operation {
            Operation::Scalar(_) => true,
            Operation::View(_) => self[operands[0]].is_uniform,
            _ => false,
        };
        let is_flat = match recipe.operation {
            Operation::Buffer(_) | Operation::Positions | Operation::Reshape => true,
            Operation::Pointwise(_) => operands.iter().all(|&operand| self[operand].is_flat),
            Operation::View(_) => self[operands[0]].shape.iter().all(|extent| extent.is(1)),
            _ => is_uniform,
        };
        let id = self.nodes.next_idx();
        operands.iter().for_each(|&operand| self.nodes[operand].users.push(id));
        if !matches!(recipe.operation, Operation::Buffer(_)) {
            self.known.insert(recipe.clone(), id);
        }
        self.suspects.push(id);
        self.nodes.push(Node { recipe, span: self.span, holds: 0, users: Vec::new(), is_flat, is_uniform })
    }

    pub fn shape(&self, node: NodeId) -> Vec<Poly> {
        self.facts.resolve_all(&self[node].shape)
    }

    fn has_shape(&self, node: NodeId, shape: &[Poly]) -> bool {
        self.shape(node) == self.facts.resolve_all(shape)
    }

    /// Whether it is a view that repeats its operand.
    pub fn is_broadcast(&self, node: NodeId) -> bool {
        let Operation::View(sources) = &self[node].operation else { return false };
        let is_read = |axis| sources.iter().any(|source| source.axis == Some(axis));
        self.shape(node).iter().enumerate().any(|(axis, extent)| !extent.is(1) && !is_read(axis))
    }

    pub fn view(&mut self, mut operand: NodeId, mut sources: Vec<Source>, shape: &[Poly]) -> NodeId {
        if let Operation::View(inner) = &self[operand].operation {
            let through = |source: &Source| match source.axis {
                Some(axis) => Source { axis: sources[axis].axis, offset: &source.offset + &sources[axis].offset },
                None => source.clone(),
            };
            (sources, operand) = (inner.iter().map(through).collect(), self[operand].operands[0]);
        }
        let stays = |(axis, source): (usize, &Source)| {
            source.offset.is(0) && (source.axis == Some(axis) || (source.axis.is_none() && shape[axis].is(1)))
        };
        if self.has_shape(operand, shape) && sources.iter().enumerate().all(stays) {
            return operand;
        }
        self.add(Operation::View(sources), &[operand], self[operand].element, shape)
    }

    pub fn reshape(&mut self, mut operand: NodeId, shape: &[Poly]) -> NodeId {
        if self[operand].operation == Operation::Reshape {
            operand = self[operand].operands[0];
        }
        if self.has_shape(operand, shape) {
            operand
        } else if self[operand].is_uniform {
            self.view(operand, vec![Source::fixed(0.into()); self[operand].shape.len()], shape)
        } else {
            self.add(Operation::Reshape, &[operand], self[operand].element, shape)
        }
    }

    pub fn pointwise(&mut self, kind: Pointwise, operands: &[NodeId], element: TypeId) -> NodeId {
        let first = &self[operands[0]];
        match kind {
            Pointwise::Convert if first.element == element => operands[0],
            Pointwise::Unary(_) if first.operation == Operation::Pointwise(kind) => first.operands[0],
            _ => self.add(Operation::Pointwise(kind), operands, element, &first.shape.clone()),
        }
    }

    pub fn drop_hold(&mut self, node: NodeId) {
        self.nodes[node].holds -= 1;
        self.suspects.push(node);
    }

    fn drop_operands(&mut self, node: NodeId) {
        for operand in std::mem::take(&mut self.nodes[node].recipe.operands) {
            let users = &mut self.nodes[operand].users;
            let place = users.iter().rposition(|&user| user == node).expect("an operand knows its users");
            users.swap_remove(place);
            self.suspects.push(operand);
        }
    }

    /// Notes that the node's elements now lie in a variable.
    pub fn settle(&mut self, node: NodeId, slot: Value) {
        self.drop_operands(node);
        let node = &mut self.nodes[node];
        (node.recipe.operation, node.is_flat, node.is_uniform) = (Operation::Buffer(slot), true, false);
    }

    /// Forgets the nodes that nothing needs, and gives the variables of those that were computed.
    pub fn collect(&mut self) -> Vec<Value> {
        let mut slots = Vec::new();
        while let Some(node) = self.suspects.pop() {
            if !self[node].is_live() {
                slots.extend(self[node].slot());
                self.nodes[node].recipe.operation = Operation::Positions;
                self.drop_operands(node);
            }
        }
        slots
    }

    /// Whether a part is computed from a tensor and covers nearly all of it, as the result of a stencil does.
    pub fn rewrites_most(&self, whole: NodeId, part: NodeId) -> bool {
        const MAX_VISITS: usize = 200;
        let covers = |(whole, part): (&Poly, &Poly)| match ((whole - part).constant(), whole.constant()) {
            (Some(border), Some(extent)) => border <= extent / 4,
            (border, _) => border.is_some(),
        };
        let mut pending = std::collections::VecDeque::from([part]);
        let reached = std::iter::from_fn(|| pending.pop_front().inspect(|&node| pending.extend(&self[node].operands)));
        self.shape(whole).iter().zip(&self.shape(part)).all(covers)
            && reached.take(MAX_VISITS).any(|node| node == whole)
    }

    /// What has to be computed before `change`, for it to be the last reader of the tensor that it changes.
    pub fn earlier_readers(&self, change: NodeId) -> Vec<NodeId> {
        let base = self[change].operands[0];
        if self[base].holds > 0 || self[base].users.iter().any(|&user| user > change) {
            return Vec::new();
        }
        let mut pending: std::collections::BTreeSet<NodeId> = self[base].users.iter().copied().collect();
        let mut readers = Vec::new();
        while let Some(reader) = pending.pop_first().filter(|&reader| reader < change) {
            if self[reader].holds > 0 || self[reader].users.iter().any(|&user| user >= change) {
                readers.push(reader);
            } else {
                pending.extend(&self[reader].users);
            }
        }
        readers
    }
}
