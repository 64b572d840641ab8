//! Choosing what is computed in one pass with a node, for every device.
//!
//! The search goes from the node towards its operands, latest first, and notes at which coordinates each is read. So
//! when it meets a node, it knows every use that the group has for it. What does not join becomes an input.

mod finish;
mod reads;
mod write;

use std::collections::BTreeMap;

use index_vec::IndexVec;
use thrust_ir::{BinaryOp, Value};
use thrust_lower::Emitter;

use crate::extent::Poly;
use crate::formula::Formulas;
use crate::graph::{Graph, NodeId, Operation, Pointwise};
use crate::pool::{Affine, Pool, Variable};
use crate::{Axes, AxisId, ExprId, Group};

/// A little below the runtime's limit of 32, since a product may need a scalar as a buffer.
const MAX_INPUTS: usize = 28;
/// In arithmetic operations, over a whole group.
const MAX_COST: usize = 1500;
/// What may be computed again to save a pass over memory.
const CHEAP: usize = 4;
/// At how many places a group reads one view.
const MAX_READS: usize = 64;
/// A longer tensor of one row is reduced on its own, so that threads can share it.
const MAX_LONE_ROW: i64 = 1 << 15;

/// A group, and what one run of it is given.
pub struct Fusion {
    pub group: Group,
    pub inputs: Vec<NodeId>,
    pub scalars: Vec<Scalar>,
    /// The shape that it runs over.
    pub extents: Vec<Poly>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Value(Value),
    Number(Poly),
}

#[derive(Clone, Debug, PartialEq)]
enum Position {
    At(Vec<Affine>),
    /// In row-major order.
    Flat(Affine),
}

/// One way in which a group reads a node.
#[derive(Clone, Debug, PartialEq)]
struct Read {
    position: Position,
    guard: Option<ExprId>,
}

#[derive(Default)]
struct Demand {
    reads: Vec<Read>,
    /// How many of the node's users belong to the group.
    users: usize,
    /// A user in the group outlives it.
    is_shared: bool,
    /// It is a factor of a product, which reads only what lies in memory.
    is_factor: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Loops {
    Independent,
    Reduce(AxisId),
    Contract(AxisId),
    Scan(AxisId),
    Scatter(Axes),
}

struct Fuser<'a, 't> {
    graph: &'a Graph,
    formulas: &'a Formulas,
    out: &'a Emitter<'t>,
    pool: Pool,
    axes: IndexVec<AxisId, Poly>,
    /// How many of the axes belong to the output.
    outer: usize,
    loops: Loops,
    pending: BTreeMap<NodeId, Demand>,
    /// Users first, each with its reads.
    members: Vec<(NodeId, Vec<Read>)>,
    inputs: Vec<NodeId>,
    scalars: Vec<Scalar>,
    cost: usize,
}

/// The group that computes `root`, or the nodes that have to be computed before it.
pub fn fuse(graph: &Graph, formulas: &Formulas, out: &Emitter<'_>, root: NodeId) -> Result<Fusion, Vec<NodeId>> {
    let mut fuser = Fuser {
        graph,
        formulas,
        out,
        pool: Pool::default(),
        axes: IndexVec::new(),
        outer: 0,
        loops: Loops::Independent,
        pending: BTreeMap::new(),
        members: Vec::new(),
        inputs: Vec::new(),
        scalars: Vec::new(),
        cost: 0,
    };
    let (stored, coordinates, index) = fuser.start(root);
    let read = Read { position: Position::At(coordinates), guard: None };
    fuser.pending.insert(stored, Demand { reads: vec![read.clone()], users: 1, ..Demand::default() });
    while let Some((node, demand)) = fuser.pending.pop_last() {
        if node == root || fuser.joins(node, &demand) {
            fuser.admit(node, demand, node == root);
        } else {
            fuser.input(node);
        }
    }
    let missing: Vec<NodeId> = fuser.inputs.iter().copied().filter(|&input| graph[input].slot().is_none()).collect();
    if !missing.is_empty() {
        return Err(missing);
    }
    let value = fuser.write(stored, &read);
    Ok(fuser.finish(value, index, graph.shape(stored)))
}

impl Fuser<'_, '_> {
    /// Makes the loops. Gives the node whose elements are stored, where it is read, and where they go.
    fn start(&mut self, root: NodeId) -> (NodeId, Vec<Affine>, Affine) {
        let node = &self.graph[root];
        let (stored, serial) = match node.operation {
            Operation::Update(_) => (node.operands[1], None),
            Operation::Scatter(_) => (node.operands[2], None),
            Operation::Scan(axis) => (node.operands[0], Some(axis)),
            _ => (root, None),
        };
        let mut coordinates = Vec::new();
        for (axis, extent) in self.graph.shape(stored).into_iter().enumerate() {
            if serial == Some(axis) {
                self.loops = Loops::Scan(self.axes.next_idx());
            } else if extent.is(1) {
                coordinates.push(Affine::default());
                continue;
            }
            coordinates.push(Affine::of(Variable::Axis(self.axes.push(extent))));
        }
        self.outer = self.axes.len();
        let target = match &node.operation {
            Operation::Update(starts) => coordinates.iter().zip(starts).map(|(at, start)| at.shifted(start)).collect(),
            &Operation::Scatter(axis) => {
                let target = self.looked_up(root, axis, &coordinates, None);
                self.loops = Loops::Scatter(self.pool.axes(&target[axis]));
                target
            }
            _ => coordinates.clone(),
        };
        (stored, coordinates, Affine::flatten(&target, &self.graph.shape(root)))
    }

    fn input(&mut self, node: NodeId) -> usize {
        position_or_push(&mut self.inputs, node)
    }

    fn cost_of(&self, node: NodeId) -> usize {
        match self.graph[node].operation {
            Operation::Pointwise(Pointwise::Function(function)) => self.formulas.of[&function].cost().max(1),
            Operation::Pointwise(Pointwise::Binary(BinaryOp::Divide | BinaryOp::Remainder)) => 8,
            Operation::Scalar(_) | Operation::View(_) | Operation::Reshape => 0,
            _ => 1,
        }
    }

    fn axes_of(&self, read: &Read) -> Axes {
        match &read.position {
            Position::At(coordinates) => coordinates.iter().fold(Axes::NONE, |all, at| all | self.pool.axes(at)),
            Position::Flat(index) => self.pool.axes(index),
        }
    }

    fn joins(&mut self, id: NodeId, demand: &Demand) -> bool {
        let (node, reads) = (&self.graph[id], &demand.reads);
        let waiting = self.pending.keys().filter(|&&other| !self.graph[other].is_uniform).count();
        let cost = self.cost_of(id) * reads.len();
        if node.is_uniform && !demand.is_factor {
            return true;
        } else if self.inputs.len() + waiting + node.operands.len() > MAX_INPUTS
            || (self.cost > 0 && self.cost + cost > MAX_COST)
            || reads.len() > MAX_READS
            || (!node.is_flat && reads.iter().any(|read| matches!(read.position, Position::Flat(_))))
        {
            return false;
        }
        let is_private = !demand.is_shared && node.holds == 0 && node.users.len() == demand.users;
        match node.operation {
            Operation::View(_) | Operation::Reshape => true,
            _ if demand.is_factor => false,
            Operation::Positions | Operation::Pad { .. } => true,
            _ if !is_private && !self.repeats_cheaply(id) => false,
            Operation::Pointwise(_) | Operation::Concat(_) | Operation::Take(_) => {
                // Only what is the same in the innermost loops can be computed outside them.
                let is_repeated = |read| !(self.axes_of(read).0 + 1).is_power_of_two();
                (reads.len() == 1 && !is_repeated(&reads[0])) || cost <= CHEAP
            }
            Operation::Reduce(..) | Operation::Contract => reads.len() == 1 && self.reduces(id, &reads[0]),
            _ => false,
        }
    }

    /// Whether each user may as well compute it: in a few operations, from one stored tensor that is no larger.
    fn repeats_cheaply(&self, id: NodeId) -> bool {
        let bytes = |id: NodeId| self.out.types.layout(self.graph[id].element).size;
        let (mut pending, mut cost, mut stored) = (vec![id], 0, None);
        while let Some(part) = pending.pop() {
            let node = &self.graph[part];
            match node.operation {
                _ if node.is_uniform || self.graph.is_broadcast(part) => {}
                Operation::Pointwise(_) if node.holds == 0 && cost < CHEAP => {
                    cost += self.cost_of(part);
                    pending.extend(&node.operands);
                }
                Operation::Buffer(_) if *stored.get_or_insert(part) == part && bytes(part) <= bytes(id) => {}
                _ => return false,
            }
        }
        cost <= CHEAP
    }

    /// Finds the loop for a reduction, if it would run once for each of its results.
    fn reduces(&mut self, id: NodeId, read: &Read) -> bool {
        let (node, used) = (&self.graph[id], self.axes_of(read));
        let Position::At(coordinates) = &read.position else { return false };
        if read.guard.is_some() || coordinates.iter().any(|at| at.lookups().next().is_some()) {
            return false;
        }
        let (shape, outer) = (self.graph.shape(node.operands[0]), Axes((1 << self.outer) - 1));
        let (extent, is_product) = match node.operation {
            Operation::Reduce(_, axis) => (&shape[axis], false),
            _ => (&shape[shape.len() - 1], true),
        };
        let fits = |axis: AxisId| !is_product && used == outer.without(axis) && self.axes[axis] == *extent;
        self.loops = match self.loops {
            Loops::Reduce(axis) => return fits(axis),
            Loops::Independent if used == outer && is_product => Loops::Contract(self.axes.push(extent.clone())),
            Loops::Independent if used == outer => Loops::Reduce(self.axes.push(extent.clone())),
            Loops::Independent
                if fits(self.axes.last_idx())
                    && (self.outer > 1 || extent.constant().is_some_and(|length| length <= MAX_LONE_ROW)) =>
            {
                Loops::Reduce(self.axes.last_idx())
            }
            _ => return false,
        };
        true
    }

    fn admit(&mut self, id: NodeId, demand: Demand, is_root: bool) {
        let node = &self.graph[id];
        if is_root && matches!(node.operation, Operation::Reduce(..) | Operation::Contract) {
            self.reduces(id, &demand.reads[0]);
        }
        self.cost += self.cost_of(id) * demand.reads.len();
        let is_shared = !is_root && (demand.is_shared || node.holds > 0 || node.users.len() != demand.users);
        for (turn, read) in demand.reads.iter().enumerate() {
            for (operand, read) in self.operand_reads(id, read) {
                let wanted = self.pending.entry(operand).or_default();
                position_or_push(&mut wanted.reads, read);
                wanted.users += usize::from(turn == 0);
                wanted.is_shared |= is_shared;
                wanted.is_factor |= demand.is_factor || node.operation == Operation::Contract;
            }
        }
        self.members.push((id, demand.reads));
    }
}

fn position_or_push<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|other| *other == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
