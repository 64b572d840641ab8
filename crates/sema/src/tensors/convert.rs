//! What becomes a tensor where one is expected: another tensor, a list, or a file.

use thrust_diagnostics::Span;
use thrust_ir::TensorKind;
use thrust_syntax::ast::ListKind;

use super::{Extent, OPERAND, SHAPE, Shaped, UNKNOWN_SHAPE, agree, show_shape};
use crate::analyzer::{Analyzer, count, error};
use crate::expr::{Kind, Node, NodeId};
use crate::types::{Ty, TyKind};

impl<'a> Analyzer<'a> {
    pub(super) fn list_elements(&self, node: NodeId) -> Option<&'a [NodeId]> {
        if let Kind::List(ListKind::Pointer, elements) = self.nodes[node].kind { Some(elements) } else { None }
    }

    /// Settles a node where a tensor is expected. With `Tensor[T]`, it keeps its own shape.
    pub fn coerce_to_tensor(&mut self, node: NodeId, ty: Ty, demand: Option<Span>) -> Option<NodeId> {
        let (element, wanted) = (self.element_type(ty)?, self.element_and_shape(ty).map(|it| it.1));
        let mut node = self.read_implicitly(node);
        let Node { kind, span, .. } = self.nodes[node];
        if let (Kind::Operation(_, path), true, Some(_)) = (kind, self.lacks_shape(self.ty(node)), &wanted) {
            return Some(self.tensor_op(TensorKind::ReadNpy, path, ty, span));
        } else if self.list_elements(node).is_some() {
            node = self.list_tensor(node, element, wanted.as_deref())?;
        }
        let (node, own) = (self.natural(node)?, self.ty(node));
        let because = |diagnostic: thrust_diagnostics::Diagnostic| match demand {
            Some(demand) => diagnostic.also(demand, "expected because of this"),
            None => diagnostic,
        };
        let Some((_, shape)) = self.element_and_shape(own).filter(|found| found.0 == element) else {
            let label = format!("expected `{}`, found `{}`", self.show(ty), self.show(own));
            let (name, text) = (self.show(element), self.quote(span, "…"));
            let help = match self.types.kind(own) {
                TyKind::Tensor { .. } => Some(format!("element types never mix: write `tensor::cast[{name}]({text})`")),
                TyKind::Scalar(_) => Some(format!("`tensor::full({text}, extents…)` makes a tensor of one value")),
                TyKind::Array { .. } => Some("write a list as `[…]`, or use `tensor::fromPointer`".into()),
                _ => None,
            };
            return self.fail(because(error("E0020", "mismatched types").at(span, label).maybe_help(help)));
        };
        let Some(wanted) = wanted.filter(|wanted| *wanted != shape) else { return Some(node) };
        let clash = shape.iter().zip(&wanted).enumerate().find_map(|(axis, (&a, &b))| Some((axis, agree(a, b).err()?)));
        let note = match clash {
            _ if shape.len() != wanted.len() => format!("its rank is {}, not {}", shape.len(), wanted.len()),
            Some((axis, (own, wanted))) => format!("on axis {axis}, its extent is {own}, not {wanted}"),
            None => return Some(self.tensor_op(TensorKind::Fit, &[node], self.types.bare(ty), span)),
        };
        let message = format!("expected the shape {}, found {}", show_shape(&wanted), show_shape(&shape));
        let diagnostic = because(self.shape_error(message, &[&Shaped { node, element, shape }])).note(note);
        let grows = clash.is_some() && demand.is_some_and(|it| !self.sources.text(it).contains('['));
        self.fail(diagnostic.maybe_help(grows.then_some("declare a variable whose extent changes with `_` for it")))
    }

    /// The error for a call of `readNpy` where no shape is expected.
    pub fn unread_file<T>(&mut self, span: Span) -> Option<T> {
        let diagnostic = error(UNKNOWN_SHAPE, "the type of this file's tensor is not known");
        let diagnostic = diagnostic.at(span, "`readNpy` takes its element type and rank from what is expected");
        self.fail(diagnostic.help("read it into a variable, as in `var x: Tensor[f32; _, _] = tensor::readNpy(path);`"))
    }

    /// Collects the elements of nested lists, if they have that shape.
    fn flatten_list(&mut self, node: NodeId, shape: &[u64], first: NodeId, leaves: &mut Vec<NodeId>) -> Option<()> {
        let describe =
            |length: Option<usize>| length.map_or("is one value".into(), |it| format!("has {}", count(it, "element")));
        let (elements, model) = (self.list_elements(node), self.list_elements(first));
        if elements.map(|it| it.len() as u64) != shape.first().copied() {
            let diagnostic = error(SHAPE, "the rows of this tensor differ in length");
            let diagnostic =
                diagnostic.at(self.nodes[node].span, format!("this {}", describe(elements.map(<[_]>::len))));
            return self
                .fail(diagnostic.also(self.nodes[first].span, format!("this {}", describe(model.map(<[_]>::len)))));
        }
        leaves.extend(elements.is_none().then_some(node));
        let mut parts = elements.into_iter().flatten();
        parts.try_for_each(|&part| self.flatten_list(part, &shape[1..], model?[0], leaves))
    }

    fn list_shape_and_leaves(&mut self, list: NodeId) -> Option<(Vec<u64>, Vec<NodeId>)> {
        let firsts = std::iter::successors(self.list_elements(list), |elements| self.list_elements(*elements.first()?));
        let (shape, mut leaves): (Vec<u64>, _) = (firsts.map(|elements| elements.len() as u64).collect(), Vec::new());
        self.flatten_list(list, &shape, list, &mut leaves)?;
        Some((shape, leaves))
    }

    /// The element type that tensors, scalars and lists share. A literal counts only if nothing else does.
    pub(super) fn common_element(&mut self, nodes: &[NodeId]) -> Option<Ty> {
        let mut leaves = Vec::new();
        for &node in nodes {
            leaves.extend(self.list_shape_and_leaves(node)?.1.into_iter().map(|leaf| self.read_implicitly(leaf)));
        }
        if let Some(&file) = leaves.iter().find(|&&leaf| self.lacks_shape(self.ty(leaf))) {
            return self.unread_file(self.nodes[file].span);
        }
        let of_tensor = leaves.iter().find_map(|&leaf| self.element_and_shape(self.ty(leaf)));
        let of_scalar = leaves.iter().filter(|&&leaf| !self.nodes[leaf].is_literal).map(|&leaf| self.ty(leaf)).next();
        let of_literal = match leaves.iter().map(|&leaf| self.ty(leaf)).max() {
            Some(ty) if self.types.int(ty).is_some() => Ty::S64,
            Some(ty) if self.types.float(ty).is_none() => ty,
            _ => Ty::F32,
        };
        Some(of_tensor.map(|it| it.0).or(of_scalar).unwrap_or(of_literal))
    }

    /// A scalar that goes with elements of that type.
    pub(super) fn element_value(&mut self, node: NodeId, element: Ty) -> Option<NodeId> {
        let Node { is_literal, span, .. } = self.nodes[node];
        if !is_literal || self.types.int(self.ty(node)).is_none() || !self.types.is_number(element) {
            return self.coerce(node, element);
        }
        let number = self.natural(node)?;
        match (self.types.int(element), self.int_value(number)) {
            (Some(int), Some(value)) if !int.holds(value) => {
                let diagnostic = error(OPERAND, format!("{value} does not fit in `{}`", self.show(element)));
                self.fail(diagnostic.at(span, "a literal takes the tensor's element type"))
            }
            _ => Some(self.convert_number(number, element)),
        }
    }

    /// The shape that is `expected` says what lies inside an empty list.
    pub(super) fn list_tensor(&mut self, list: NodeId, element: Ty, expected: Option<&[Extent]>) -> Option<NodeId> {
        let (span, (mut shape, leaves)) = (self.nodes[list].span, self.list_shape_and_leaves(list)?);
        let element = self.check_element(element, span)?;
        let unwritten = expected.and_then(|it| it.get(shape.len()..)).filter(|_| leaves.is_empty()).unwrap_or_default();
        shape.extend(unwritten.iter().map(|extent| extent.unwrap_or(0)));
        let parts = self.each(leaves.into_iter(), |this, leaf| this.element_value(leaf, element))?;
        let array = self.types.intern(TyKind::Array { element, count: parts.len() as u32, space: 0 });
        let mut elements = self.node(Kind::Aggregate(parts), array, span);
        if let Ok(constant) = self.evaluate(elements) {
            let id = self.ir(array);
            let global = self.add_literal(id, constant, false, span);
            elements = self.node(Kind::Global(global), array, span);
        }
        let operands: Vec<NodeId> =
            [elements].into_iter().chain(shape.iter().map(|&extent| self.bits(extent.into(), Ty::U64, span))).collect();
        let shape: Vec<Extent> = shape.into_iter().map(Some).collect();
        self.shaped_op(TensorKind::FromPointer, &operands, element, &shape, span)
    }
}
