//! The kinds of argument that the functions of `std::tensor` take.

use thrust_diagnostics::Span;
use thrust_ir::UnitId;

use super::types::MAX_ELEMENTS;
use super::{Extent, OPERAND, SHAPE, Shaped};
use crate::analyzer::{Analyzer, error};
use crate::expr::NodeId;
use crate::types::Ty;

/// A call of a function of `std::tensor`, with the right number of arguments.
pub(super) struct Call<'a> {
    pub name: &'a str,
    pub module: UnitId,
    /// The type in brackets.
    pub written: Option<Ty>,
    pub values: &'a [NodeId],
    pub span: Span,
}

/// A settled integer, with its value if that is constant.
#[derive(Clone, Copy)]
pub(super) struct Integer {
    pub node: NodeId,
    pub value: Option<i128>,
}

impl<'a> Analyzer<'a> {
    /// A tensor, or a list in the type that it suggests.
    pub(super) fn tensor_argument(&mut self, node: NodeId) -> Option<Shaped> {
        let element = self.common_element(&[node])?;
        self.tensor_of(node, element)
    }

    pub(super) fn tensor_of(&mut self, node: NodeId, element: Ty) -> Option<Shaped> {
        let operand = self.broadcastable(node, element)?;
        if self.is_tensor(self.ty(operand.node)) {
            return Some(operand);
        }
        let (span, found) = (self.nodes[node].span, self.show(self.ty(node)));
        self.fail(error("E0020", "mismatched types").at(span, format!("expected a tensor, found `{found}`")))
    }

    /// A tensor, a list or a scalar with that element type.
    pub(super) fn broadcastable(&mut self, node: NodeId, element: Ty) -> Option<Shaped> {
        let node = self.read_implicitly(node);
        let node = if self.is_tensor(self.ty(node)) || self.list_elements(node).is_some() {
            let any_shape = self.types.intern(crate::types::TyKind::AnyShape { element });
            self.coerce_to_tensor(node, any_shape, None)?
        } else {
            self.element_value(node, element)?
        };
        let shape = self.element_and_shape(self.ty(node)).map(|found| found.1).unwrap_or_default();
        Some(Shaped { node, element, shape })
    }

    pub(super) fn integer_argument(&mut self, node: NodeId, what: &str) -> Option<Integer> {
        let node = self.read_implicitly(node);
        let Some(int) = self.types.int(self.ty(node)) else {
            let diagnostic = error("E0020", format!("{what} has to be an integer"));
            let help = self.list_elements(node).map(|_| "give the numbers one by one, without brackets");
            let label = format!("this is `{}`", self.show(self.ty(node)));
            return self.fail(diagnostic.at(self.nodes[node].span, label).maybe_help(help));
        };
        let node = match self.nodes[node].is_literal {
            true => self.natural(node)?,
            false => self.settle(node, if int.signed { Ty::S64 } else { Ty::U64 })?,
        };
        let bits = self.evaluate(node).ok().and_then(|constant| constant.bits());
        Some(Integer { node, value: bits.zip(self.types.int(self.ty(node))).map(|(bits, int)| int.extend(bits)) })
    }

    /// An integer that cannot be negative.
    pub(super) fn count_argument(&mut self, node: NodeId, what: &str) -> Option<(NodeId, Extent)> {
        let Integer { node, value } = self.integer_argument(node, what)?;
        if let Some(number) = value.filter(|number| !(0..MAX_ELEMENTS.into()).contains(number)) {
            return self.fail(error(SHAPE, format!("{what} cannot be {number}")).at(self.nodes[node].span, ""));
        }
        Some((node, value.map(|number| number as u64)))
    }

    pub(super) fn count_arguments_of(&mut self, nodes: &[NodeId], what: &str) -> Option<(Vec<NodeId>, Vec<Extent>)> {
        nodes.iter().map(|&node| self.count_argument(node, what)).collect()
    }

    pub(super) fn axis_argument(&mut self, node: NodeId, x: &Shaped) -> Option<usize> {
        let (Integer { node, value }, rank) = (self.integer_argument(node, "an axis")?, x.shape.len() as i128);
        let span = self.nodes[node].span;
        let Some(axis) = value else {
            return self.require_constant(node, "an axis").and(None);
        };
        if (-rank..rank).contains(&axis) {
            return Some(axis.rem_euclid(rank) as usize);
        }
        let label = if rank == 0 { "it has no axes".into() } else { format!("its axes are {} to {}", -rank, rank - 1) };
        let diagnostic = self.shape_error(format!("a tensor of rank {rank} has no axis {axis}"), &[x]);
        self.fail(diagnostic.at(span, label))
    }

    /// An index that may count from the end.
    pub(super) fn index_argument(&mut self, node: NodeId, x: &Shaped, axis: usize) -> Option<NodeId> {
        let Integer { node, value } = self.integer_argument(node, "an index")?;
        match value.zip(x.shape[axis].map(i128::from)) {
            Some((index, extent)) if !(-extent..extent).contains(&index) => {
                let diagnostic = self.shape_error(format!("index {index} is out of range for axis {axis}"), &[x]);
                self.fail(diagnostic.at(self.nodes[node].span, format!("the extent is {extent}")))
            }
            _ => Some(node),
        }
    }

    /// The element type in brackets.
    pub(super) fn written_element(&mut self, call: &Call) -> Option<Ty> {
        let Some(ty) = call.written else {
            let diagnostic = error("E0051", format!("`{}` needs an element type", call.name)).at(call.span, "");
            return self.fail(diagnostic.help(format!("write it in brackets, as in `tensor::{}[f32](…)`", call.name)));
        };
        self.check_element(ty, call.span)
    }

    /// Refuses elements that an operation does not take.
    pub(super) fn require_elements(&mut self, name: &str, x: &Shaped, class: Class) -> Option<()> {
        let (is_float, is_bool) = (self.types.float(x.element).is_some(), x.element == Ty::BOOL);
        let (fits, wanted, example) = match class {
            Class::Any => return Some(()),
            Class::Floats => (is_float, "floats", "f32"),
            Class::Integers => (!is_float && !is_bool, "integers", "s64"),
            Class::Numbers => (!is_bool, "numbers", "f32"),
            Class::Bits => (!is_float, "integers or `bool`s", "s32"),
            Class::Truths => (is_bool, "`bool`s", "bool"),
        };
        let span = self.nodes[x.node].span;
        let help = match class {
            Class::Truths => format!("compare it with zero: `{} != 0`", self.quote(span, "…")),
            _ => format!("convert it: `tensor::cast[{example}]({})`", self.quote(span, "…")),
        };
        let label = format!("this is `{}`", self.show(self.ty(x.node)));
        if fits {
            Some(())
        } else {
            self.fail(error(OPERAND, format!("`{name}` takes {wanted}")).at(span, label).help(help))
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Class {
    Any,
    Numbers,
    Floats,
    Integers,
    Bits,
    Truths,
}
