//! Calls of `std::tensor` that move elements about, or change some of them.

use thrust_ir::TensorKind;

use super::arguments::{Call, Class};
use super::{Extent, OPERAND, Shaped, agree, show_shape};
use crate::analyzer::{Analyzer, count, error};
use crate::expr::NodeId;
use crate::types::Ty;

/// An operation, its operands after the first, and the shape of its result.
type Rearranged = (TensorKind, Vec<NodeId>, Vec<Extent>);

fn replaced(shape: &[Extent], axis: usize, extents: &[Extent]) -> Vec<Extent> {
    [&shape[..axis], extents, &shape[axis + 1..]].concat()
}

fn total(extents: impl IntoIterator<Item = Extent>) -> Extent {
    extents.into_iter().try_fold(0u64, |sum, extent| Some(sum.saturating_add(extent?)))
}

fn element_count(shape: &[Extent]) -> Extent {
    shape.iter().try_fold(1u64, |product, &extent| Some(product.saturating_mul(extent?)))
}

impl<'a> Analyzer<'a> {
    pub(super) fn rearrange(&mut self, call: &Call<'a>, x: Shaped) -> Option<NodeId> {
        let rest = &call.values[1..];
        let (kind, operands, shape) = match (call.name, rest) {
            ("transpose", _) => permuted(&x, (0..x.shape.len()).rev().collect()),
            ("permute", _) => self.permutation(call, &x)?,
            ("reshape", _) => self.reshaped(call, &x)?,
            ("squeeze", &[axis]) => {
                let axis = self.axis_argument(axis, &x)?;
                if let Err((extent, _)) = agree(x.shape[axis], Some(1)) {
                    let diagnostic =
                        self.shape_error(format!("`squeeze` cannot drop an axis of extent {extent}"), &[&x]);
                    return self.fail(diagnostic.help("`tensor::at` drops an axis by choosing one index"));
                }
                (TensorKind::Squeeze(axis), Vec::new(), replaced(&x.shape, axis, &[]))
            }
            ("slice", &[axis, start, end]) => self.sliced(&x, axis, [start, end])?,
            ("at", &[axis, index]) => self.at_index(&x, axis, index)?,
            ("take", &[index, axis]) if self.types.int(self.ty(index)).is_some() => self.at_index(&x, axis, index)?,
            ("take", &[indices, axis]) => {
                let (indices, axis, shape) = self.selected(call, &x, indices, axis)?;
                (TensorKind::Take(axis), vec![indices], shape)
            }
            ("concat", &[other, axis]) => self.joined(&x, other, axis)?,
            ("pad", &[axis, before, after, value]) => {
                let (axis, (widths, extents)) =
                    (self.axis_argument(axis, &x)?, self.count_arguments_of(&[before, after], "a padding")?);
                let operands = vec![widths[0], widths[1], self.element_value(value, x.element)?];
                (
                    TensorKind::Pad(axis),
                    operands,
                    replaced(&x.shape, axis, &[total([x.shape[axis], extents[0], extents[1]])]),
                )
            }
            ("scatterAdd", &[indices, values, axis]) => self.scattered(call, &x, [indices, values, axis])?,
            ("update", &[part, ..]) => self.updated(&x, part, &rest[1..])?,
            _ => {
                return self
                    .fail(error("E0025", format!("this compiler has no `tensor::{}`", call.name)).at(call.span, ""));
            }
        };
        self.shaped_op(kind, &[&[x.node], &operands[..]].concat(), x.element, &shape, call.span)
    }

    fn permutation(&mut self, call: &Call<'a>, x: &Shaped) -> Option<Rearranged> {
        let axes = call.values[1..].iter().map(|&axis| self.axis_argument(axis, x)).collect::<Option<Vec<_>>>()?;
        if axes.len() != x.shape.len() || (0..axes.len()).any(|axis| !axes.contains(&axis)) {
            let message = format!("`permute` takes each of the {} axes once, but gets {axes:?}", x.shape.len());
            return self.fail(self.shape_error(message, &[x]));
        }
        Some(permuted(x, axes))
    }

    /// One extent may be -1, for what the others leave.
    fn reshaped(&mut self, call: &Call<'a>, x: &Shaped) -> Option<Rearranged> {
        let (mut operands, mut shape, mut open) = (Vec::new(), Vec::new(), None);
        for &value in &call.values[1..] {
            let given = self.integer_argument(value, "an extent")?;
            let is_open = given.value == Some(-1) && open.is_none();
            open = open.or(is_open.then_some(shape.len()));
            shape.push(if is_open { Some(1) } else { self.count_argument(given.node, "an extent")?.1 });
            operands.push(given.node);
        }
        let has = element_count(&x.shape);
        if let Some(axis) = open {
            shape[axis] = has.zip(element_count(&shape)).map(|(has, others)| has / others.max(1));
        }
        if let Err((has, needs)) = agree(has, element_count(&shape)) {
            let (from, to) = (show_shape(&x.shape), show_shape(&shape));
            let diagnostic = self.shape_error(format!("cannot reshape {from} to {to}"), &[x]);
            let note = format!("{from} has {}, but {to} has {needs}", count(has as usize, "element"));
            let extents = call.values[1..].iter().map(|&value| self.nodes[value].span).reduce(|a, b| a.to(b));
            return self.fail(diagnostic.also(extents.unwrap_or(call.span), format!("this asks for {to}")).note(note));
        }
        Some((TensorKind::Reshape, operands, shape))
    }

    fn sliced(&mut self, x: &Shaped, axis: NodeId, bounds: [NodeId; 2]) -> Option<Rearranged> {
        let (axis, (operands, known)) =
            (self.axis_argument(axis, x)?, self.count_arguments_of(&bounds, "a bound of a slice")?);
        if ![known[0], known[1], x.shape[axis]].iter().flatten().is_sorted() {
            let [start, end] =
                [0, 1].map(|at| known[at].map_or(self.quote(self.nodes[bounds[at]].span, "…"), |it| it.to_string()));
            let diagnostic =
                self.shape_error(format!("the slice {start}..{end} is out of range for axis {axis}"), &[x]);
            let span = self.nodes[bounds[0]].span.to(self.nodes[bounds[1]].span);
            return self.fail(diagnostic.at(span, "a slice needs 0 ≤ start ≤ end ≤ extent"));
        }
        let extent = known[0].zip(known[1]).map(|(start, end)| end - start);
        Some((TensorKind::Slice(axis), operands, replaced(&x.shape, axis, &[extent])))
    }

    fn at_index(&mut self, x: &Shaped, axis: NodeId, index: NodeId) -> Option<Rearranged> {
        let axis = self.axis_argument(axis, x)?;
        Some((TensorKind::At(axis), vec![self.index_argument(index, x, axis)?], replaced(&x.shape, axis, &[])))
    }

    /// The indices, the axis, and the shape of what they select.
    fn selected(
        &mut self,
        call: &Call<'a>,
        x: &Shaped,
        indices: NodeId,
        axis: NodeId,
    ) -> Option<(NodeId, usize, Vec<Extent>)> {
        let is_empty = self.list_elements(indices).is_some_and(<[_]>::is_empty);
        let indices = if is_empty { self.tensor_of(indices, Ty::S64) } else { self.tensor_argument(indices) }?;
        self.require_elements(call.name, &indices, Class::Integers)?;
        let axis = self.axis_argument(axis, x)?;
        let shape = replaced(&x.shape, axis, &indices.shape);
        self.tensor_type(x.element, &shape, call.span)?;
        Some((indices.node, axis, shape))
    }

    fn joined(&mut self, x: &Shaped, other: NodeId, axis: NodeId) -> Option<Rearranged> {
        let (other, axis) = (self.tensor_of(other, x.element)?, self.axis_argument(axis, x)?);
        let extent = |(at, (&a, &b))| if at == axis { Ok(total([a, b])) } else { agree(a, b) };
        match x.shape.iter().zip(&other.shape).enumerate().map(extent).collect() {
            Ok(shape) if x.shape.len() == other.shape.len() => {
                Some((TensorKind::Concat(axis), vec![other.node], shape))
            }
            _ => {
                let (first, second) = (show_shape(&x.shape), show_shape(&other.shape));
                let diagnostic = self.shape_error(
                    format!("`concat` cannot join the shapes {first} and {second} on axis {axis}"),
                    &[x, &other],
                );
                self.fail(diagnostic.note("they need one rank, and equal extents on the other axes"))
            }
        }
    }

    fn scattered(&mut self, call: &Call<'a>, x: &Shaped, [indices, values, axis]: [NodeId; 3]) -> Option<Rearranged> {
        self.require_elements(call.name, x, Class::Numbers)?;
        let (indices, axis, wanted) = self.selected(call, x, indices, axis)?;
        let values = self.broadcastable(values, x.element)?;
        let mut pairs = values.shape.iter().rev().zip(wanted.iter().rev());
        if values.shape.len() > wanted.len()
            || pairs.any(|(&own, &wanted)| own != Some(1) && agree(own, wanted).is_err())
        {
            let (own, wanted) = (show_shape(&values.shape), show_shape(&wanted));
            let diagnostic = self
                .shape_error(format!("the values have the shape {own}, but the indices select {wanted}"), &[&values]);
            return self.fail(diagnostic.also(self.nodes[indices].span, format!("these select {wanted}")));
        }
        Some((TensorKind::ScatterAdd(axis), vec![indices, values.node], x.shape.clone()))
    }

    fn updated(&mut self, x: &Shaped, part: NodeId, starts: &[NodeId]) -> Option<Rearranged> {
        let (part, (operands, known)) = (self.tensor_of(part, x.element)?, self.count_arguments_of(starts, "a start")?);
        let (own, whole) = (show_shape(&part.shape), show_shape(&x.shape));
        if starts.len() != x.shape.len() {
            let message =
                format!("`update` takes a start for each of {} axes, but gets {}", x.shape.len(), starts.len());
            return self
                .fail(error(OPERAND, message).at(self.nodes[x.node].span, format!("this has the shape {whole}")));
        }
        let overhangs = |axis: usize| {
            x.shape[axis].is_some_and(|extent| known[axis].unwrap_or(0) + part.shape[axis].unwrap_or(0) > extent)
        };
        if part.shape.len() != x.shape.len() || (0..starts.len()).any(overhangs) {
            let message =
                format!("a part of shape {own} at {} does not lie inside the shape {whole}", show_shape(&known));
            return self.fail(self.shape_error(message, &[x, &part]));
        }
        Some((TensorKind::Update, [&[part.node], &operands[..]].concat(), x.shape.clone()))
    }
}

fn permuted(x: &Shaped, axes: Vec<usize>) -> Rearranged {
    let shape = axes.iter().map(|&axis| x.shape[axis]).collect();
    (TensorKind::Permute(axes), Vec::new(), shape)
}
