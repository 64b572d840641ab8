//! Expressions, as typed nodes between the syntax tree and the IR.
//!
//! Arithmetic and list literals depend on the type that their surroundings expect, so they start *open*. Whoever uses
//! a node settles it, with [`Analyzer::coerce`] where a type is expected and [`Analyzer::natural`] where none is.
//! Only settled nodes are emitted or evaluated.

mod assign;
mod call;
mod cast;
mod check;
mod constant;
mod convert;
mod emit;
mod generic_origin;
mod literals;
mod numbers;
mod operators;
mod places;

use index_vec::IndexVec;
pub(crate) use operators::{Operator, operator};
use thrust_diagnostics::Span;
use thrust_ir::{Access, BinaryOp, Bits, CompareOp, FunctionId, GlobalId, TypeId, UnaryOp, Value};
use thrust_syntax::ast::ListKind;

use crate::analyzer::Analyzer;
use crate::stmt::VariableId;
use crate::types::Ty;

/// The intrinsic that gives the bits of a value another type.
pub(crate) const BIT_CAST: &str = "thrust.bitcast";

thrust_ir::id!(pub(crate) NodeId);

/// Emits an operation, given its operands and its result's type. An aggregate is its address, in both directions.
pub(crate) type Emitter<'a> = &'a dyn Fn(&mut Analyzer<'a>, &[Value], TypeId) -> Value;

#[derive(Clone, Copy)]
pub(crate) enum Kind<'a> {
    /// Open.
    Arithmetic(BinaryOp, NodeId, NodeId),
    /// Open.
    Prefix(UnaryOp, NodeId),
    /// Open.
    List(ListKind, &'a [NodeId]),

    Bits(Bits),
    Text(&'a [u8]),
    Function(FunctionId),
    Unary(UnaryOp, NodeId),
    /// With `flip`, it works in the signedness opposite to its operands'.
    Binary {
        op: BinaryOp,
        left: NodeId,
        right: NodeId,
        flip: bool,
    },
    Compare {
        op: CompareOp,
        left: NodeId,
        right: NodeId,
        flip: bool,
    },
    Convert(NodeId),
    Reinterpret(NodeId),
    Splat(NodeId),
    /// Whether all lanes are set, or else whether any is.
    Lanes {
        all: bool,
        mask: NodeId,
    },
    Logical {
        is_and: bool,
        left: NodeId,
        right: NodeId,
    },
    /// The fields of a struct, the elements of an array or the lanes of a vector.
    Aggregate(&'a [NodeId]),
    /// The address of lasting storage that holds this value.
    Storage(NodeId),

    Variable(VariableId),
    Global(GlobalId),
    Deref(NodeId),
    Field(NodeId, u32),
    /// Inside an array or a vector.
    Element(NodeId, NodeId),
    /// So many values past a pointer.
    Offset(NodeId, NodeId),
    /// It is `implicit` if written `e.f` or `e[i]`, and then it can stand for its place.
    AddressOf {
        place: NodeId,
        implicit: bool,
    },

    Assign(NodeId, NodeId),
    /// An assignment whose value reads the place through `Current`.
    Update {
        place: NodeId,
        value: NodeId,
        gives_old: bool,
    },
    Current,
    /// The arguments include any hidden count.
    Call(NodeId, &'a [NodeId]),
    Operation(Emitter<'a>, &'a [NodeId]),
}

#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub kind: Kind<'a>,
    pub ty: Ty,
    pub span: Span,
    /// Whether it is a literal expression, which converts more freely.
    pub is_literal: bool,
    pub has_effects: bool,
    pub is_place: bool,
    /// Whether it is `e[i]` with pointer-like elements, which stands for its own address in a few places.
    pub is_slot: bool,
    /// Whether it is `load s.f` or `load a[i]`, to which upstream gives one `ptr` too many.
    pub is_loaded: bool,
    /// How a place is read and written, and its address space.
    pub access: Access,
    pub space: u16,
}

impl<'a> Node<'a> {
    pub fn new(kind: Kind<'a>, ty: Ty, span: Span) -> Node<'a> {
        let (is_literal, has_effects, is_place, is_slot, is_loaded) = Default::default();
        Node { kind, ty, span, is_literal, has_effects, is_place, is_slot, is_loaded, access: Access::PLAIN, space: 0 }
    }

    pub fn bits(&self) -> Option<u128> {
        if let Kind::Bits(bits) = self.kind { Some(bits.get()) } else { None }
    }
}

/// The nodes of the statements that are being checked.
pub(crate) struct Nodes<'a>(IndexVec<NodeId, Node<'a>>);

impl<'a> Nodes<'a> {
    pub fn new() -> Self {
        Nodes(IndexVec::new())
    }

    pub fn mark(&self) -> usize {
        self.0.len()
    }

    pub fn release(&mut self, mark: usize) {
        self.0.truncate(mark);
    }

    /// Adds a node, which has the effects of its operands besides its own.
    #[inline]
    pub fn add(&mut self, mut node: Node<'a>) -> NodeId {
        use Kind::*;
        let has_effects = |operand: NodeId| self.0[operand].has_effects;
        node.has_effects |= node.access != Access::PLAIN
            || match node.kind {
                Bits(_) | Text(_) | Function(_) | Variable(_) | Global(_) | Current => false,
                Assign(..) | Update { .. } | Call(..) => true,
                Prefix(_, a)
                | Unary(_, a)
                | Convert(a)
                | Reinterpret(a)
                | Splat(a)
                | Lanes { mask: a, .. }
                | Storage(a)
                | Deref(a)
                | Field(a, _)
                | AddressOf { place: a, .. } => has_effects(a),
                Arithmetic(_, left, right)
                | Binary { left, right, .. }
                | Compare { left, right, .. }
                | Logical { left, right, .. }
                | Element(left, right)
                | Offset(left, right) => has_effects(left) || has_effects(right),
                List(_, parts) | Aggregate(parts) | Operation(_, parts) => parts.iter().copied().any(has_effects),
            };
        self.0.push(node)
    }
}

impl<'a> std::ops::Index<NodeId> for Nodes<'a> {
    type Output = Node<'a>;

    fn index(&self, id: NodeId) -> &Node<'a> {
        &self.0[id]
    }
}

impl<'a> Analyzer<'a> {
    #[inline]
    pub fn node(&mut self, kind: Kind<'a>, ty: Ty, span: Span) -> NodeId {
        self.nodes.add(Node::new(kind, ty, span))
    }

    /// The type of a node, without `const`.
    pub fn ty(&self, node: NodeId) -> Ty {
        self.types.bare(self.nodes[node].ty)
    }

    pub fn bits(&mut self, bits: u128, ty: Ty, span: Span) -> NodeId {
        self.node(Kind::Bits(Bits::new(bits)), ty, span)
    }

    pub fn literal(&mut self, bits: u128, ty: Ty, span: Span) -> NodeId {
        self.nodes.add(Node { is_literal: true, ..Node::new(Kind::Bits(Bits::new(bits)), ty, span) })
    }

    /// An operation with effects, on settled operands that are evaluated in order.
    pub fn operation(
        &mut self,
        operands: &[NodeId],
        ty: Ty,
        span: Span,
        emit: impl Fn(&mut Analyzer<'a>, &[Value], TypeId) -> Value + Copy + 'a,
    ) -> NodeId {
        let kind = Kind::Operation(self.arena.alloc(emit), self.arena.alloc_slice_copy(operands));
        self.nodes.add(Node { has_effects: true, ..Node::new(kind, ty, span) })
    }

    /// Applies `check` to them all, so that each reports its errors.
    pub fn each<T>(
        &mut self,
        items: impl ExactSizeIterator<Item = T>,
        mut check: impl FnMut(&mut Self, T) -> Option<NodeId>,
    ) -> Option<&'a mut [NodeId]> {
        let nodes = self.arena.alloc_slice_fill_copy(items.len(), NodeId::new(0));
        let mut all_good = true;
        for (slot, item) in nodes.iter_mut().zip(items) {
            all_good &= check(self, item).map(|node| *slot = node).is_some();
        }
        all_good.then_some(nodes)
    }
}
