//! Tensors: their types, the shapes that operations give, and functions that are instantiated by shape.
//!
//! An extent is a type of its own, so that a generic parameter can stand for one.

mod arguments;
mod convert;
mod elementwise;
mod functions;
mod library;
mod memory;
mod rearrange;
mod types;

pub(crate) use functions::NamedExtents;
use rustc_hash::{FxHashMap, FxHashSet};
use thrust_diagnostics::{Diagnostic, Span};
use thrust_ir::{FunctionId, Op, TensorKind, TensorOp, TypeId, Value};

use crate::analyzer::{Analyzer, error};
use crate::expr::{Kind, Node, NodeId};
use crate::types::{Ty, TyKind};

/// Known extents disagree, or a constant lies outside one.
const SHAPE: &str = "E0300";
/// An operation does not take this element type, rank or argument.
const OPERAND: &str = "E0301";
const UNKNOWN_SHAPE: &str = "E0302";
const RAW_MEMORY: &str = "E0303";

/// `None` is known only at run time.
type Extent = Option<u64>;

#[derive(Default)]
pub(crate) struct Tensors {
    /// Whether the program has written or made a tensor type so far.
    exist: bool,
    /// The functions whose results are being inferred, each with the `return` that gave it its shape.
    inferring: FxHashMap<FunctionId, Option<Span>>,
    /// Those whose results have changed since their earlier `return`s were checked.
    widened: FxHashSet<FunctionId>,
}

/// A settled operand. A scalar has rank 0.
#[derive(Clone)]
struct Shaped {
    node: NodeId,
    element: Ty,
    shape: Vec<Extent>,
}

fn show_shape(shape: &[Extent]) -> String {
    let extents: Vec<String> = shape.iter().map(|extent| extent.map_or("_".into(), |it| it.to_string())).collect();
    format!("[{}]", extents.join(", "))
}

/// What two extents that have to be equal are, or the two numbers that differ.
fn agree(a: Extent, b: Extent) -> Result<Extent, (u64, u64)> {
    a.zip(b).filter(|(a, b)| a != b).map_or(Ok(a.or(b)), Err)
}

impl<'a> Analyzer<'a> {
    fn push_tensor_op(&mut self, kind: TensorKind, operands: &[Value], ty: TypeId) -> Value {
        self.builder.push(Op::Tensor(Box::new(TensorOp { kind, operands: operands.into() })), ty)
    }

    /// Only an operation that reaches outside tensors has effects.
    fn tensor_op(&mut self, kind: TensorKind, operands: &[NodeId], ty: Ty, span: Span) -> NodeId {
        use TensorKind::{CopyTo, FromBuffer, FromPointer, Print, ReadNpy, WriteNpy};
        let has_effects = matches!(kind, CopyTo | FromBuffer | FromPointer | Print | ReadNpy | WriteNpy);
        let kind = &*self.arena.alloc(kind);
        let emit = move |this: &mut Self, values: &[Value], ty| this.push_tensor_op(kind.clone(), values, ty);
        let kind = Kind::Operation(self.arena.alloc(emit), self.arena.alloc_slice_copy(operands));
        self.nodes.add(Node { has_effects, ..Node::new(kind, ty, span) })
    }

    /// An operation that gives a tensor.
    fn shaped_op(
        &mut self,
        kind: TensorKind,
        operands: &[NodeId],
        element: Ty,
        shape: &[Extent],
        span: Span,
    ) -> Option<NodeId> {
        let ty = self.tensor_type(element, shape, span)?;
        Some(self.tensor_op(kind, operands, ty, span))
    }

    /// Marks operands with their shapes, and the declarations that those come from.
    fn shape_error(&self, message: String, operands: &[&Shaped]) -> Diagnostic {
        operands.iter().fold(error(SHAPE, message), |diagnostic, operand| {
            let shape = show_shape(&operand.shape);
            let diagnostic = diagnostic.at(self.nodes[operand.node].span, format!("this has the shape {shape}"));
            match self.shape_origin(operand.node) {
                Some((span, name)) => diagnostic.also(span, format!("`{name}` gets the shape {shape} here")),
                None => diagnostic,
            }
        })
    }

    fn shape_origin(&self, node: NodeId) -> Option<(Span, &'a str)> {
        let name = match self.nodes[node].kind {
            Kind::Variable(id) => self.variables[id].name,
            Kind::Element(whole, _) | Kind::Deref(whole) => return self.shape_origin(whole),
            Kind::Field(whole, position) => match self.types.kind(self.ty(whole)) {
                TyKind::Struct { decl, .. } => self.field_declarations(decl)[position as usize].name,
                _ => return None,
            },
            _ => return None,
        };
        Some((name.span, self.text(name)))
    }
}
