//! Tensor instructions that wait in the graph. Their shapes are checked where they stand.

use thrust_ir::{BinaryOp, CompareOp, Reduction, TensorKind, TensorOp, TypeId, Value};

use super::Host;
use super::checks::{Cause, Part, other_fault, shape_fault};
use crate::extent::Poly;
use crate::graph::{NodeId, Operation, Pointwise, Source};

/// A node, with the axes that its type lets stretch.
struct Operand {
    node: NodeId,
    shape: Vec<Poly>,
    stretches: Vec<bool>,
}

fn with_extent(shape: &[Poly], axis: usize, extent: Poly) -> Vec<Poly> {
    [&shape[..axis], &[extent], &shape[axis + 1..]].concat()
}

fn straight(rank: usize) -> Vec<Source> {
    (0..rank).map(Source::axis).collect()
}

impl Operand {
    /// The sources for its first `count` axes, when they line up with the last of `rank`.
    fn spread(&self, count: usize, rank: usize) -> Vec<Source> {
        let source =
            |axis| if self.stretches[axis] { Source::fixed(0.into()) } else { Source::axis(rank - count + axis) };
        (0..count).map(source).collect()
    }
}

impl Host<'_, '_> {
    fn operand(&mut self, value: Value) -> Operand {
        let node = self.node(value);
        let extents = self.code.out.types.as_tensor(self.code.old[value].ty).into_iter().flat_map(|ty| &ty.extents);
        Operand { node, shape: self.shape(node), stretches: extents.map(|&extent| extent == Some(1)).collect() }
    }

    pub(super) fn build(&mut self, TensorOp { kind, operands }: &TensorOp, ty: TypeId) -> NodeId {
        let element = self.tensor_type(ty).element;
        match *kind {
            TensorKind::Unary(op) => self.pointwise(Pointwise::Unary(op), operands, element),
            TensorKind::Binary(op) => self.pointwise(Pointwise::Binary(op), operands, element),
            TensorKind::Compare(op) => self.pointwise(Pointwise::Compare(op), operands, element),
            TensorKind::Convert => self.pointwise(Pointwise::Convert, operands, element),
            TensorKind::Select => self.pointwise(Pointwise::Select, operands, element),
            TensorKind::Map(function) => self.pointwise(Pointwise::Function(function), operands, element),
            TensorKind::Positions => {
                let shape = self.made_shape(operands);
                self.stretch.graph.add(Operation::Positions, &[], element, &shape)
            }
            TensorKind::Full => {
                let (value, shape) = (self.node(operands[0]), self.made_shape(&operands[1..]));
                self.stretch.graph.view(value, Vec::new(), &shape)
            }
            TensorKind::Matmul => self.matmul([operands[0], operands[1]]),
            _ => {
                let x = self.node(operands[0]);
                (self.reduction(kind, x, element))
                    .or_else(|| self.rearrangement(kind, x, &operands[1..]))
                    .unwrap_or_else(|| self.combination(kind, x, &operands[1..], ty))
            }
        }
    }

    /// Of two counts. A divisor below 1 counts as 1.
    fn quotient(&mut self, dividend: &Poly, divisor: &Poly) -> Poly {
        let (dividend, divisor, out) = (self.number(dividend), self.number(divisor), self.out());
        let (is_usable, one) = (out.compare_with(CompareOp::Greater, divisor, 0), out.constant(1, TypeId::S64));
        let divisor = out.select(is_usable, divisor, one);
        let quotient = out.div(dividend, divisor);
        Poly::of(out, quotient)
    }

    fn made_shape(&mut self, extents: &[Value]) -> Vec<Poly> {
        let shape = self.numbers(extents);
        self.require_possible(&shape);
        shape
    }

    /// The shape that so many leading axes of each operand stretch to.
    fn broadcast(&mut self, operands: &[(&Operand, usize)], what: &str) -> Vec<Poly> {
        let rank = operands.iter().map(|operand| operand.1).max().unwrap_or(0);
        let mut chosen: Vec<Option<(&Poly, NodeId)>> = vec![None; rank];
        let text = format!("cannot {what} the shapes {{}} and {{}}");
        for &(operand, count) in operands {
            for axis in (0..count).filter(|&axis| !operand.stretches[axis]) {
                let (extent, first) = *chosen[rank - count + axis].get_or_insert((&operand.shape[axis], operand.node));
                let parts = [Part::Of(first), Part::Of(operand.node)];
                self.require_equal(extent, &operand.shape[axis], &shape_fault(&text, &parts));
            }
        }
        chosen.into_iter().map(|chosen| chosen.map_or(1.into(), |chosen| chosen.0.clone())).collect()
    }

    fn pointwise(&mut self, kind: Pointwise, operands: &[Value], element: TypeId) -> NodeId {
        let operands: Vec<Operand> = operands.iter().map(|&operand| self.operand(operand)).collect();
        let shape = self.broadcast(&operands.iter().map(|it| (it, it.shape.len())).collect::<Vec<_>>(), "combine");
        let graph = &mut self.stretch.graph;
        let spread = |it: &Operand| graph.view(it.node, it.spread(it.shape.len(), shape.len()), &shape);
        let nodes: Vec<NodeId> = operands.iter().map(spread).collect();
        graph.pointwise(kind, &nodes, element)
    }

    fn matmul(&mut self, operands: [Value; 2]) -> NodeId {
        let [a, b] = operands.map(|operand| self.operand(operand));
        let [a_batches, b_batches] = [&a, &b].map(|it| it.shape.len().saturating_sub(2));
        let (has_rows, has_columns) = (a.shape.len() > 1, b.shape.len() > 1);
        let (inner, parts) = (&a.shape[a.shape.len() - 1], [Part::Of(a.node), Part::Of(b.node)]);
        self.require_equal(inner, &b.shape[b_batches], &shape_fault("cannot multiply the shapes {} and {}", &parts));
        let mut shape = self.broadcast(&[(&a, a_batches), (&b, b_batches)], "multiply");
        let (mut left, mut right) = (a.spread(a_batches, shape.len()), b.spread(b_batches, shape.len()));
        let k = Source::axis(shape.len() + usize::from(has_rows) + usize::from(has_columns));
        if has_rows {
            left.push(Source::axis(shape.len()));
            shape.push(a.shape[a_batches].clone());
        }
        left.push(k.clone());
        right.push(k);
        if has_columns {
            right.push(Source::axis(shape.len()));
            shape.push(b.shape[b_batches + 1].clone());
        }
        let (graph, loops) = (&mut self.stretch.graph, [&shape[..], std::slice::from_ref(inner)].concat());
        let factors = [graph.view(a.node, left, &loops), graph.view(b.node, right, &loops)];
        graph.product(factors)
    }

    fn reduce(&mut self, reduction: Reduction, x: NodeId, axis: usize, element: TypeId) -> NodeId {
        let graph = &mut self.stretch.graph;
        let is_position = matches!(reduction, Reduction::ArgMin | Reduction::ArgMax);
        let compared = Some(if is_position { graph[x].element } else { element }).filter(|&ty| ty != TypeId::BOOL);
        let x = graph.pointwise(Pointwise::Convert, &[x], compared.unwrap_or(TypeId::U8));
        let (shape, found) = (with_extent(&graph[x].shape, axis, 1.into()), graph[x].element);
        let reduced =
            graph.add(Operation::Reduce(reduction, axis), &[x], if is_position { element } else { found }, &shape);
        graph.pointwise(Pointwise::Convert, &[reduced], element)
    }

    fn require_elements(&mut self, reduction: Reduction, x: NodeId, count: &Poly) {
        let which = match reduction {
            Reduction::Sum => return,
            Reduction::Min | Reduction::ArgMin => "least",
            Reduction::Max | Reduction::ArgMax => "greatest",
        };
        let count = self.number(count);
        let has_some = self.out().compare_with(CompareOp::NotEqual, count, 0);
        let text = format!("an empty axis of the shape {{}} has no {which} element");
        self.require(has_some, &shape_fault(&text, &[Part::Of(x)]));
    }

    fn reduction(&mut self, kind: &TensorKind, mut x: NodeId, element: TypeId) -> Option<NodeId> {
        let shape = self.shape(x);
        Some(match *kind {
            TensorKind::Reduce(reduction, axis) => {
                self.require_elements(reduction, x, &shape[axis]);
                self.reduce(reduction, x, axis, element)
            }
            TensorKind::ReduceAll(reduction) => {
                self.require_elements(reduction, x, &Poly::product(&shape));
                if !self.stretch.graph[x].is_flat && shape.len() > 1 {
                    x = self.reduce(reduction, x, shape.len() - 1, element);
                }
                let row = self.stretch.graph.reshape(x, &[Poly::product(&self.shape(x))]);
                let reduced = self.reduce(reduction, row, 0, element);
                self.stretch.graph.view(reduced, vec![Source::fixed(0.into())], &[])
            }
            TensorKind::Mean(axis) => {
                let (sum, count) = (self.reduce(Reduction::Sum, x, axis, element), self.number(&shape[axis]));
                let (count, graph) = (self.code.out.convert(count, element), &mut self.stretch.graph);
                let count = graph.add(Operation::Scalar(count), &[], element, &[]);
                let count = graph.view(count, Vec::new(), &graph.shape(sum));
                graph.pointwise(Pointwise::Binary(BinaryOp::Divide), &[sum, count], element)
            }
            TensorKind::CumulativeSum(axis) => {
                let x = self.stretch.graph.pointwise(Pointwise::Convert, &[x], element);
                self.stretch.graph.add(Operation::Scan(axis), &[x], element, &shape)
            }
            _ => return None,
        })
    }

    fn rearrangement(&mut self, kind: &TensorKind, x: NodeId, rest: &[Value]) -> Option<NodeId> {
        let mut shape = self.shape(x);
        let mut sources = straight(shape.len());
        match *kind {
            TensorKind::Permute(ref axes) => {
                axes.iter().enumerate().for_each(|(to, &from)| sources[from] = Source::axis(to));
                shape = axes.iter().map(|&from| shape[from].clone()).collect();
            }
            TensorKind::Reshape => {
                let mut wanted = self.numbers(rest);
                if let Some(open) = wanted.iter().position(|extent| extent.is(-1)) {
                    wanted[open] = 1.into();
                    wanted[open] = self.quotient(&Poly::product(&shape), &Poly::product(&wanted));
                }
                self.require_possible(&wanted);
                let (has, needs) = (Poly::product(&shape), Poly::product(&wanted));
                let parts = [Part::Of(x), Part::Number(&has), Part::Shape(&wanted), Part::Number(&needs)];
                let text = "cannot reshape {} ({} elements) to {} ({} elements)";
                self.require_equal(&has, &needs, &shape_fault(text, &parts));
                return Some(self.stretch.graph.reshape(x, &wanted));
            }
            TensorKind::Squeeze(axis) | TensorKind::At(axis) => {
                let index = match rest {
                    &[index] => self.checked_index(self.code.get(index), x, axis),
                    _ => {
                        let text = format!("cannot squeeze axis {axis} of the shape {{}}, whose extent is not 1");
                        self.require_equal(&shape[axis], &1.into(), &shape_fault(&text, &[Part::Of(x)]));
                        Poly::default()
                    }
                };
                shape.remove(axis);
                sources = straight(shape.len());
                sources.insert(axis, Source::fixed(index));
            }
            TensorKind::Slice(axis) => {
                let bounds = self.numbers(rest);
                let text = format!("the slice {{}}..{{}} is out of range for axis {axis} of shape {{}}");
                let parts = [Part::Number(&bounds[0]), Part::Number(&bounds[1]), Part::Of(x)];
                self.require_ordered(&[&bounds[0], &bounds[1], &shape[axis]], &other_fault(&text, &parts));
                (shape[axis], sources[axis].offset) = (&bounds[1] - &bounds[0], bounds[0].clone());
            }
            _ => return None,
        }
        Some(self.stretch.graph.view(x, sources, &shape))
    }

    fn require_shape(&mut self, shape: &[Poly], wanted: &[Poly], cause: &Cause<'_>) {
        shape.iter().zip(wanted).for_each(|(extent, wanted)| self.require_equal(extent, wanted, cause));
    }

    /// Checks the indices, and gives the shape of what they select.
    fn selection(&mut self, x: NodeId, indices: NodeId, axis: usize) -> Vec<Poly> {
        let shape = self.shape(x);
        let arguments = [self.elements(indices), self.out().size(axis as u64), self.number(&shape[axis])];
        self.attempt("check_indices", &arguments, TypeId::VOID);
        [&shape[..axis], &self.shape(indices), &shape[axis + 1..]].concat()
    }

    /// An `update` as one pass over the whole, which needs no temporary for the part.
    fn overlay(&mut self, x: NodeId, part: NodeId, starts: &[Poly]) -> NodeId {
        let (whole, element) = (self.shape(x), self.stretch.graph[x].element);
        let [inside, outside, filler] = [(1, TypeId::BOOL), (0, TypeId::BOOL), (0, element)].map(|(bits, ty)| {
            let scalar = self.code.out.constant(bits, ty);
            self.stretch.graph.add(Operation::Scalar(scalar), &[], ty, &[])
        });
        let graph = &mut self.stretch.graph;
        let inside = graph.view(inside, Vec::new(), &graph.shape(part));
        let [mask, part] = [(inside, outside), (part, filler)].map(|(inner, around)| {
            starts.iter().enumerate().fold(inner, |inner, (axis, start)| {
                let (pad, shape) = (Operation::Pad { axis, before: start.clone() }, graph.shape(inner));
                let padded = with_extent(&shape, axis, whole[axis].clone());
                if padded == shape { inner } else { graph.add(pad, &[inner, around], graph[inner].element, &padded) }
            })
        });
        graph.pointwise(Pointwise::Select, &[mask, part, x], element)
    }

    fn combination(&mut self, kind: &TensorKind, x: NodeId, rest: &[Value], ty: TypeId) -> NodeId {
        let shape = self.shape(x);
        let (operation, operands, shape) = match *kind {
            TensorKind::Fit => {
                let extents = self.tensor_type(ty).extents.into_iter().zip(&shape);
                let wanted: Vec<Poly> =
                    extents.map(|(it, own)| it.map_or(own.clone(), |it| (it as i64).into())).collect();
                let text = format!("the shape {{}} does not fit `{}`", self.code.out.types.name(ty));
                self.require_shape(&shape, &wanted, &shape_fault(&text, &[Part::Of(x)]));
                return x;
            }
            TensorKind::Concat(axis) => {
                let other = self.node(rest[0]);
                let (more, parts) = (self.shape(other), [Part::Of(x), Part::Of(other)]);
                let text = format!("cannot join the shapes {{}} and {{}} on axis {axis}");
                self.require_shape(&with_extent(&shape, axis, more[axis].clone()), &more, &shape_fault(&text, &parts));
                (Operation::Concat(axis), vec![x, other], with_extent(&shape, axis, &shape[axis] + &more[axis]))
            }
            TensorKind::Pad(axis) => {
                let widths = self.numbers(&rest[..2]);
                for width in &widths {
                    self.require_ordered(&[width], &shape_fault("cannot pad with {} elements", &[Part::Number(width)]));
                    self.require_possible(std::slice::from_ref(width));
                }
                let padded = with_extent(&shape, axis, &(&shape[axis] + &widths[0]) + &widths[1]);
                self.require_possible(&padded);
                (Operation::Pad { axis, before: widths[0].clone() }, vec![x, self.node(rest[2])], padded)
            }
            TensorKind::Take(axis) => {
                let indices = self.node(rest[0]);
                (Operation::Take(axis), vec![x, indices], self.selection(x, indices, axis))
            }
            TensorKind::ScatterAdd(axis) => {
                let (indices, values) = (self.node(rest[0]), self.operand(rest[1]));
                let wanted = self.selection(x, indices, axis);
                let (parts, rank) = ([Part::Of(values.node), Part::Shape(&wanted)], values.shape.len());
                let cause = shape_fault("the values have the shape {}, but the indices select {}", &parts);
                for axis in (0..rank).filter(|&axis| !values.stretches[axis]) {
                    self.require_equal(&values.shape[axis], &wanted[wanted.len() - rank + axis], &cause);
                }
                let values = self.stretch.graph.view(values.node, values.spread(rank, wanted.len()), &wanted);
                (Operation::Scatter(axis), vec![x, indices, values], shape)
            }
            TensorKind::Update => {
                let (part, starts) = (self.node(rest[0]), self.numbers(&rest[1..]));
                let parts = [Part::Of(part), Part::Shape(&starts), Part::Of(x)];
                for ((start, extent), whole) in starts.iter().zip(self.shape(part)).zip(&shape) {
                    let cause = other_fault("a part of shape {} at {} does not lie inside the shape {}", &parts);
                    self.require_ordered(&[start, &(whole - &extent)], &cause);
                }
                if self.stretch.graph.rewrites_most(x, part) {
                    return self.overlay(x, part, &starts);
                }
                (Operation::Update(starts), vec![x, part], shape)
            }
            _ => unreachable!("the other operations are built before"),
        };
        self.stretch.graph.add(operation, &operands, self.stretch.graph[x].element, &shape)
    }
}
