//! Calls of `std::tensor`: what makes, reduces, multiplies, reads and writes tensors.

use thrust_diagnostics::Span;
use thrust_ir::{Reduction, TensorKind};
use thrust_syntax::ast::{Argument, Expr, FunctionBody};

use super::arguments::{Call, Class};
use super::{Extent, OPERAND, Shaped, agree, show_shape};
use crate::analyzer::{Analyzer, error};
use crate::expr::NodeId;
use crate::items::DeclId;
use crate::types::{Ty, TyKind};

impl<'a> Analyzer<'a> {
    /// The name of a function of `std::tensor`, which has no code and no address.
    pub fn tensor_intrinsic(&self, decl: DeclId) -> Option<&'a str> {
        let FunctionBody::Intrinsic(name) = self.function_syntax(decl).body else { return None };
        let is_ours = name.bytes == b"thrust.tensor" && self.modules[self.decls[decl].module].is_library();
        is_ours.then(|| self.text(self.decls[decl].ast.name))
    }

    pub fn misuse_of_tensor_intrinsic<T>(&mut self, name: &str, span: Span) -> Option<T> {
        let diagnostic = error("E0019", format!("`tensor::{name}` has no address")).at(span, "it can only be called");
        self.fail(diagnostic.help("wrap the call in a function of your own"))
    }

    /// Only the number of a declaration's parameters counts, and whether it takes more.
    pub fn call_tensor(
        &mut self,
        decl: DeclId,
        written: &'a [Expr<'a>],
        arguments: &'a [Argument<'a>],
        span: Span,
    ) -> Option<NodeId> {
        let (ast, name) = (self.decls[decl].ast, self.tensor_intrinsic(decl)?);
        let (parameters, callee) = (self.function_syntax(decl).parameters, format!("`{name}`"));
        let takes_more = self.attribute(ast.attributes, "@arbitraryArgs").is_some();
        self.refuse_names(arguments, &callee)?;
        if let Some(diagnostic) = self.wrong_count("E0022", &callee, parameters.len(), takes_more, arguments, span) {
            let names: Vec<&str> =
                parameters.iter().map(|it| self.text(it.name)).chain(takes_more.then_some("…")).collect();
            let diagnostic = diagnostic.help(format!("it is called as `{name}({})`", names.join(", ")));
            let has_whole = matches!(name, "sum" | "min" | "max") && arguments.len() == 1;
            return self.fail(diagnostic.maybe_help(has_whole.then(|| format!("`{name}All(x)` goes over all axes"))));
        }
        self.refuse_extra_types(decl, written)?;
        if name == "map" {
            return self.map_call(arguments, span);
        }
        let values = self.each(arguments.iter(), |this, argument| this.operand(&argument.value));
        let written = self.resolve_all(written, Self::value_type)?.first().map(|&ty| self.types.bare(ty));
        let call = &Call { name, module: self.decls[decl].module, written, values: values?, span };
        match name {
            "zeros" | "full" | "iota" | "random" => self.make_tensor(call),
            "exp" | "log" | "sqrt" | "tanh" | "erf" | "sin" | "cos" | "floor" | "ceil" | "round" => {
                self.library_map(call, Class::Floats)
            }
            "abs" | "pow" | "minimum" | "maximum" | "clip" => self.library_map(call, Class::Numbers),
            "select" => self.select_elements(call),
            "matmul" => self.matrix_product(call),
            "readNpy" | "writeNpy" | "fromPointer" | "fromBuffer" | "copyTo" => self.transfer(call),
            _ => {
                let x = self.tensor_argument(call.values[0])?;
                match name {
                    "cast" => self.cast_elements(call, &x),
                    "print" => Some(self.tensor_op(TensorKind::Print, &[x.node], Ty::VOID, span)),
                    "dim" => self.dimension(call, &x),
                    "sum" | "mean" | "min" | "max" | "argmin" | "argmax" | "cumsum" | "sumAll" | "minAll"
                    | "maxAll" => self.reduction(call, x),
                    _ => self.rearrange(call, x),
                }
            }
        }
    }

    fn make_tensor(&mut self, call: &Call<'a>) -> Option<NodeId> {
        let element = match call.written {
            None if call.name == "full" => {
                self.common_element(&call.values[..1]).and_then(|ty| self.check_element(ty, call.span))
            }
            _ => self.written_element(call),
        }?;
        let (first, extents) = call.values.split_at(usize::from(matches!(call.name, "full" | "random")));
        let (extents, shape) = self.count_arguments_of(extents, "an extent")?;
        if matches!(call.name, "zeros" | "full") {
            let value = match first {
                &[value] => self.element_value(value, element)?,
                _ => self.bits(0, element, call.span),
            };
            return self.shaped_op(TensorKind::Full, &[&[value], &extents[..]].concat(), element, &shape, call.span);
        }
        let seed = first.iter().map(|&seed| self.integer_argument(seed, "a seed")).collect::<Option<Vec<_>>>()?;
        let node = self.shaped_op(TensorKind::Positions, &extents, Ty::S64, &shape, call.span)?;
        let Some(seed) = seed.first() else {
            return self.shaped_op(TensorKind::Convert, &[node], element, &shape, call.span);
        };
        if self.types.float(element).is_none() {
            return self.fail(
                error(OPERAND, "`random` makes `f32` or `f64`").at(call.span, "").help("scale and cast its result"),
            );
        }
        let seed = Shaped { node: self.convert_number(seed.node, Ty::U64), element: Ty::U64, shape: Vec::new() };
        let function = self.scalar_function(call, "random", element)?;
        self.map_function(call.name, function, &[seed, Shaped { node, element: Ty::S64, shape }], call.span)
    }

    fn cast_elements(&mut self, call: &Call<'a>, x: &Shaped) -> Option<NodeId> {
        let element = self.written_element(call)?;
        if element != Ty::BOOL {
            return self.shaped_op(TensorKind::Convert, &[x.node], element, &x.shape, call.span);
        }
        let (zero, kind) = (self.bits(0, x.element, call.span), TensorKind::Compare(thrust_ir::CompareOp::NotEqual));
        self.shaped_op(kind, &[x.node, zero], element, &x.shape, call.span)
    }

    fn dimension(&mut self, call: &Call<'a>, x: &Shaped) -> Option<NodeId> {
        let axis = self.axis_argument(call.values[1], x)?;
        Some(match x.shape[axis].filter(|_| !self.nodes[x.node].has_effects) {
            Some(extent) => self.bits(extent.into(), Ty::USIZE, call.span),
            None => self.tensor_op(TensorKind::Extent(axis), &[x.node], Ty::USIZE, call.span),
        })
    }

    fn reduction(&mut self, call: &Call<'a>, x: Shaped) -> Option<NodeId> {
        let (is_float, int) = (self.types.float(x.element).is_some(), self.types.int(x.element));
        let total = match int {
            _ if is_float => x.element,
            Some(int) if !int.signed => Ty::U64,
            _ => Ty::S64,
        };
        let (reduction, element) = match call.name.trim_end_matches("All") {
            "min" => (Reduction::Min, x.element),
            "max" => (Reduction::Max, x.element),
            "argmin" => (Reduction::ArgMin, Ty::S64),
            "argmax" => (Reduction::ArgMax, Ty::S64),
            "mean" if !is_float => (Reduction::Sum, Ty::F64),
            _ => (Reduction::Sum, total),
        };
        if let ("min" | "max", &[_, other]) = (call.name, call.values)
            && self.types.int(self.ty(self.read_implicitly(other))).is_none()
        {
            let diagnostic = error("E0020", "an axis has to be an integer")
                .at(self.nodes[other].span, format!("this is `{}`", self.show(self.ty(other))));
            return self.fail(diagnostic.help(format!("`{}imum(a, b)` chooses element by element", call.name)));
        }
        let axis =
            call.values.get(1).map(|&axis| self.axis_argument(axis, &x)).map_or(Some(None), |it| it.map(Some))?;
        let reduced = axis.map_or(&x.shape[..], |axis| &x.shape[axis..=axis]);
        if reduction != Reduction::Sum && reduced.contains(&Some(0)) {
            return self.fail(self.shape_error(format!("`{}` of an empty axis has no value", call.name), &[&x]));
        }
        let Some(axis) = axis else {
            let whole = self.shaped_op(TensorKind::ReduceAll(reduction), &[x.node], element, &[], call.span)?;
            return Some(self.tensor_op(TensorKind::Element, &[whole], element, call.span));
        };
        let mut shape = x.shape.clone();
        let (kind, extent) = match call.name {
            "cumsum" => (TensorKind::CumulativeSum(axis), shape[axis]),
            "mean" => (TensorKind::Mean(axis), Some(1)),
            _ => (TensorKind::Reduce(reduction, axis), Some(1)),
        };
        shape[axis] = extent;
        self.shaped_op(kind, &[x.node], element, &shape, call.span)
    }

    fn matrix_product(&mut self, call: &Call<'a>) -> Option<NodeId> {
        let element = self.common_element(call.values)?;
        let (a, b) = (self.tensor_of(call.values[0], element)?, self.tensor_of(call.values[1], element)?);
        self.require_elements(call.name, &a, Class::Numbers)?;
        let message =
            format!("`matmul` cannot multiply the shapes {} and {}", show_shape(&a.shape), show_shape(&b.shape));
        let last_two = |x: &Shaped| -> Vec<Extent> { x.shape[x.shape.len().saturating_sub(2)..].into() };
        let (left, right) = (last_two(&a), last_two(&b));
        let (Some((&inner, rows)), Some((&other, columns))) = (left.split_last(), right.split_first()) else {
            return self.fail(self.shape_error(message, &[&a, &b]).help("a tensor of rank 0 is multiplied with `*`"));
        };
        if let Err((inner, other)) = agree(inner, other) {
            let note =
                format!("the rows of the first have {inner} elements, but the columns of the second have {other}");
            let would_fit = columns == [Some(inner)] && b.shape.len() == 2;
            let help = would_fit
                .then(|| format!("did you mean `tensor::transpose({})`?", self.quote(self.nodes[b.node].span, "…")));
            return self.fail(self.shape_error(message, &[&a, &b]).note(note).maybe_help(help));
        }
        let shape = [&self.broadcast("`matmul`", &[&a, &b], 2)?[..], rows, columns].concat();
        self.shaped_op(TensorKind::Matmul, &[a.node, b.node], element, &shape, call.span)
    }

    /// A pointer to elements, or to an array of them, and their type.
    fn elements_pointer(&mut self, node: NodeId, wanted: Option<Ty>) -> Option<(NodeId, Ty)> {
        let (pointer, span) = (self.natural(node)?, self.nodes[node].span);
        let mut target = match self.types.kind(self.ty(pointer)) {
            TyKind::Pointer { to, .. } | TyKind::Thin { element: to, .. } => Some(self.types.bare(to)),
            _ => None,
        };
        while let Some(TyKind::Array { element, .. }) = target.map(|ty| self.types.kind(ty)) {
            target = Some(self.types.bare(element));
        }
        match (target, wanted) {
            (Some(Ty::VOID), Some(element)) => Some((pointer, element)),
            (Some(element), _) if element != Ty::VOID && wanted.is_none_or(|wanted| wanted == element) => {
                Some((pointer, self.check_element(element, span)?))
            }
            _ => {
                let (wanted, found) = (wanted.map_or("T".into(), |ty| self.show(ty)), self.show(self.ty(pointer)));
                let diagnostic =
                    error("E0020", "mismatched types").at(span, format!("expected `ptr[{wanted}]`, found `{found}`"));
                let is_array = matches!(self.types.kind(self.ty(pointer)), TyKind::Array { .. });
                self.fail(diagnostic.maybe_help(is_array.then(|| format!("write `ref {}`", self.quote(span, "…")))))
            }
        }
    }

    /// The handle of a `gpu::Buffer[T]`, and `T`.
    fn buffer_elements(&mut self, node: NodeId) -> Option<(NodeId, Ty)> {
        let handle = (!self.is_tensor_operand(node)).then(|| self.buffer_handle(node)).flatten().or_else(|| {
            let label = format!("expected a `gpu::Buffer`, found `{}`", self.show(self.ty(node)));
            self.fail(error("E0020", "mismatched types").at(self.nodes[node].span, label))
        })?;
        self.elements_pointer(handle, None)
    }

    /// A buffer's handle for a tensor, which lasts until [`Self::ending_loans`].
    pub fn lend_tensor(&mut self, node: NodeId) -> Option<NodeId> {
        let x = self.tensor_argument(node)?;
        let handle = self.types.pointer(x.element);
        Some(self.tensor_op(TensorKind::Lend, &[x.node], handle, self.nodes[node].span))
    }

    /// A launch, after which that many loans end.
    pub fn ending_loans(&mut self, launch: NodeId, loans: usize) -> NodeId {
        (0..loans).fold(launch, |before, _| {
            self.operation(&[before], Ty::VOID, self.nodes[launch].span, |this, _, ty| {
                this.push_tensor_op(TensorKind::EndLoan, &[], ty)
            })
        })
    }

    fn transfer(&mut self, call: &Call<'a>) -> Option<NodeId> {
        let (first, span) = (call.values[0], call.span);
        let (kind, (source, element)) = match call.name {
            "readNpy" => {
                // Until something expects a type of it, it has none that a value can have.
                let (path, unknown) =
                    (self.coerce(first, Ty::STRING)?, self.types.intern(TyKind::AnyShape { element: Ty::VOID }));
                self.tensors.exist = true;
                return Some(self.tensor_op(TensorKind::ReadNpy, &[path], unknown, span));
            }
            "writeNpy" => {
                let operands = [self.coerce(first, Ty::STRING)?, self.tensor_argument(call.values[1])?.node];
                return Some(self.tensor_op(TensorKind::WriteNpy, &operands, Ty::VOID, span));
            }
            "copyTo" => {
                let x = self.tensor_argument(first)?;
                let (to, _) = self.elements_pointer(call.values[1], Some(x.element))?;
                return Some(self.tensor_op(TensorKind::CopyTo, &[x.node, to], Ty::VOID, span));
            }
            "fromBuffer" => (TensorKind::FromBuffer, self.buffer_elements(first)?),
            _ => (TensorKind::FromPointer, self.elements_pointer(first, call.written)?),
        };
        let element = self.check_element(element, span)?;
        let (extents, shape) = self.count_arguments_of(&call.values[1..], "an extent")?;
        self.shaped_op(kind, &[&[source], &extents[..]].concat(), element, &shape, span)
    }
}
