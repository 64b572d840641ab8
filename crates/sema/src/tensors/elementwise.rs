//! Operators, `select` and `map`, which work element by element and broadcast.

use thrust_diagnostics::Span;
use thrust_ir::{BinaryOp, CompareOp, FunctionId, TensorKind, UnaryOp, fold};
use thrust_syntax::ast::{self, Argument, Expr, ExprKind};

use super::arguments::{Call, Class};
use super::{Extent, OPERAND, Shaped, agree, show_shape};
use crate::analyzer::{Analyzer, count, error};
use crate::expr::{Kind, NodeId, Operator, operator};
use crate::names::{Meaning, Wanted};
use crate::types::Ty;

const MAX_MAPPED_OPERANDS: usize = 16;

impl<'a> Analyzer<'a> {
    pub fn is_tensor_operand(&self, node: NodeId) -> bool {
        self.tensors.exist && self.is_tensor(self.ty(self.read_implicitly(node)))
    }

    /// The shape that the operands stretch to, leaving out so many of the last axes of each.
    pub(super) fn broadcast(&mut self, what: &str, operands: &[&Shaped], left_out: usize) -> Option<Vec<Extent>> {
        let rank = |operand: &Shaped| operand.shape.len().saturating_sub(left_out);
        let mut result = vec![(Some(1), operands[0]); operands.iter().map(|it| rank(it)).max().unwrap_or(0)];
        for &operand in operands {
            let extents = operand.shape[..rank(operand)].iter().rev();
            for (back, (&extent, (so_far, source))) in extents.zip(result.iter_mut().rev()).enumerate() {
                match agree(*so_far, extent) {
                    _ if extent == Some(1) => {}
                    _ if so_far.is_none_or(|so_far| so_far == 1) => (*so_far, *source) = (extent, operand),
                    Ok(_) => {}
                    Err((a, b)) => {
                        let (first, second) = (show_shape(&source.shape), show_shape(&operand.shape));
                        let diagnostic = self.shape_error(
                            format!("{what} cannot combine the shapes {first} and {second}"),
                            &[source, operand],
                        );
                        let note = format!("on axis -{}, the extents are {a} and {b}", back + left_out + 1);
                        return self.fail(
                            diagnostic
                                .note(note)
                                .help("shapes line up at their last axes, and only an extent of 1 stretches"),
                        );
                    }
                }
            }
        }
        Some(result.into_iter().map(|found| found.0).collect())
    }

    fn pointwise(
        &mut self,
        what: &str,
        kind: TensorKind,
        operands: &[Shaped],
        element: Ty,
        span: Span,
    ) -> Option<NodeId> {
        let shape = self.broadcast(&format!("`{what}`"), &operands.iter().collect::<Vec<_>>(), 0)?;
        let nodes: Vec<NodeId> = operands.iter().map(|operand| operand.node).collect();
        self.shaped_op(kind, &nodes, element, &shape, span)
    }

    /// Operands of one element type.
    fn alike(&mut self, what: &str, nodes: &[NodeId], written: Option<Ty>, class: Class) -> Option<Vec<Shaped>> {
        let element = written.or_else(|| self.common_element(nodes))?;
        let element = self.check_element(element, self.nodes[nodes[0]].span)?;
        let operands = nodes.iter().map(|&node| self.broadcastable(node, element)).collect::<Option<Vec<_>>>()?;
        self.require_elements(what, operands.iter().max_by_key(|it| it.shape.len())?, class)?;
        Some(operands)
    }

    pub fn tensor_unary(&mut self, op: ast::UnaryOp, operand: NodeId, span: Span) -> Option<NodeId> {
        let (kind, class) = match op {
            ast::UnaryOp::Negate => (UnaryOp::Negate, Class::Numbers),
            ast::UnaryOp::Not => (UnaryOp::Not, Class::Truths),
            _ => (UnaryOp::Not, Class::Integers),
        };
        let operands = self.alike(op.text(), &[operand], None, class)?;
        self.pointwise(op.text(), TensorKind::Unary(kind), &operands, operands[0].element, span)
    }

    pub fn tensor_binary(&mut self, op: ast::BinaryOp, left: NodeId, right: NodeId, span: Span) -> Option<NodeId> {
        let (kind, class) = match operator(op) {
            Operator::Arithmetic(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)) => {
                (TensorKind::Binary(op), Class::Bits)
            }
            Operator::Arithmetic(op @ (BinaryOp::ShiftLeft | BinaryOp::ShiftRight)) => {
                (TensorKind::Binary(op), Class::Integers)
            }
            Operator::Arithmetic(op) => (TensorKind::Binary(op), Class::Numbers),
            Operator::Compare(op @ (CompareOp::Equal | CompareOp::NotEqual)) => (TensorKind::Compare(op), Class::Any),
            Operator::Compare(op) => (TensorKind::Compare(op), Class::Numbers),
            Operator::Logical { is_and } => {
                let diagnostic = error("E0030", format!("`{}` does not apply to tensors", op.text())).at(span, "");
                let help = format!("write `{}`, with comparisons in parentheses", if is_and { "&" } else { "|" });
                return self.fail(diagnostic.help(help));
            }
        };
        let operands = self.alike(op.text(), &[left, right], None, class)?;
        let element = if matches!(kind, TensorKind::Compare(_)) { Ty::BOOL } else { operands[0].element };
        self.pointwise(op.text(), kind, &operands, element, span)
    }

    /// `t->[i, j]`.
    pub fn tensor_element(&mut self, base: NodeId, indices: &'a [Expr<'a>], span: Span) -> Option<NodeId> {
        let (x, indices) = (self.tensor_argument(base), self.each(indices.iter(), Self::operand));
        let (x, indices) = (x?, indices?);
        if indices.len() != x.shape.len() {
            let message = format!("an element of this tensor takes {} indices, not {}", x.shape.len(), indices.len());
            let help = "`tensor::at` and `tensor::slice` give parts of a tensor";
            return self.fail(self.shape_error(message, &[&x]).help(help));
        }
        let indices = indices.iter().enumerate().map(|(axis, &index)| self.index_argument(index, &x, axis));
        let operands = [Some(x.node)].into_iter().chain(indices).collect::<Option<Vec<_>>>()?;
        Some(self.tensor_op(TensorKind::Element, &operands, x.element, span))
    }

    pub(super) fn select_elements(&mut self, call: &Call<'a>) -> Option<NodeId> {
        let mut operands = self.alike(call.name, &call.values[..1], None, Class::Truths)?;
        operands.extend(self.alike(call.name, &call.values[1..], call.written, Class::Any)?);
        self.pointwise(call.name, TensorKind::Select, &operands, operands[1].element, call.span)
    }

    /// An instance of a function of the library's on scalars.
    pub(super) fn scalar_function(&mut self, call: &Call, name: &str, element: Ty) -> Option<FunctionId> {
        let module = self.modules[call.module]
            .imports
            .iter()
            .copied()
            .find(|&it| self.modules[it].stem == "std.tensor.scalar")?;
        let decl = *self.modules[module].names.get(&self.interner.intern(name))?;
        self.function(decl, self.arena.alloc_slice_copy(&[element]), call.span)
    }

    /// A function that the library has for scalars.
    pub(super) fn library_map(&mut self, call: &Call<'a>, class: Class) -> Option<NodeId> {
        let is_literal = call.values.iter().all(|&value| self.nodes[value].is_literal);
        let written = call.written.or((is_literal && matches!(class, Class::Floats)).then_some(Ty::F32));
        let mut operands = self.alike(call.name, call.values, written, class)?;
        let (element, mut name) = (operands[0].element, call.name);
        if let ("pow", Some(float)) = (name, self.types.float(element)) {
            let exponent = self.nodes[operands[1].node].bits().map(|bits| fold::to_f64(float, bits));
            if let Some(power) =
                [(0.5, "sqrt"), (2.0, "square"), (3.0, "cube")].iter().find(|it| Some(it.0) == exponent)
            {
                name = power.1;
                operands.pop();
            }
        }
        let function = self.scalar_function(call, name, element)?;
        self.map_function(call.name, function, &operands, call.span)
    }

    pub(super) fn map_function(
        &mut self,
        what: &str,
        function: FunctionId,
        operands: &[Shaped],
        span: Span,
    ) -> Option<NodeId> {
        if operands.iter().any(|operand| self.is_tensor(self.ty(operand.node))) {
            let element = self.types.bare(self.instances[&function].signature.result);
            return self.pointwise(what, TensorKind::Map(function), operands, element, span);
        }
        self.call_function(
            function,
            self.arena.alloc_slice_fill_iter(operands.iter().map(|operand| operand.node)),
            span,
        )
    }

    /// `map(f, x…)`.
    pub(super) fn map_call(&mut self, arguments: &'a [Argument<'a>], span: Span) -> Option<NodeId> {
        let values = self.each(arguments[1..].iter(), |this, argument| this.operand(&argument.value))?;
        let (named, at) = (&arguments[0].value, arguments[0].value.span);
        let function = self.mapped_function(named, values)?;
        let signature = self.instances[&function].signature;
        if signature.parameters.len() != values.len() || signature.variadic || values.len() > MAX_MAPPED_OPERANDS {
            let (takes, gets) = (count(signature.parameters.len(), "argument"), count(values.len(), "operand"));
            let diagnostic = error(OPERAND, format!("this function takes {takes}, but `map` has {gets} for it"));
            return self.fail(diagnostic.at(at, "").note(format!("`map` takes up to {MAX_MAPPED_OPERANDS} operands")));
        }
        self.check_element(signature.result, at)?;
        let operands = values.iter().zip(signature.parameters).map(|(&value, &ty)| {
            let element = self.check_element(ty, at)?;
            self.broadcastable(value, element)
        });
        let operands = operands.collect::<Option<Vec<_>>>()?;
        self.map_function("map", function, &operands, span)
    }

    /// A generic function is instantiated for the operands' elements.
    fn mapped_function(&mut self, named: &'a Expr<'a>, values: &[NodeId]) -> Option<FunctionId> {
        if let ExprKind::Path(path) = named.kind
            && let Meaning::Declaration(decl) = self.resolve_path(path, Wanted::Function)
            && self.decls[decl].is_function()
            && self.decls[decl].is_generic()
            && self.tensor_intrinsic(decl).is_none()
        {
            let mut samples = Vec::new();
            for &value in values {
                let element = if self.nodes[value].is_literal {
                    self.common_element(values)
                } else {
                    self.common_element(&[value])
                }?;
                samples.push(self.bits(0, element, self.nodes[value].span));
            }
            return self.instance_for(decl, &[], &samples, named.span);
        }
        let node = self.operand(named)?;
        match self.nodes[node].kind {
            Kind::Function(function) if self.instances.contains_key(&function) => Some(function),
            _ => {
                self.fail(error(OPERAND, "`map` takes the name of a function first").at(named.span, "this is not one"))
            }
        }
    }
}
