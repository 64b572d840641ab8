//! Tensor instructions that act at once: those that reach outside tensors, and those that only check.

use thrust_ir::{CompareOp, Op, TensorKind, TensorOp, TensorType, TypeId, Value};

use super::Host;
use super::checks::{Part, other_fault, shape_fault};
use crate::extent::Poly;
use crate::graph::{NodeId, Operation};
use crate::pool::Affine;
use crate::symbols::slot;

impl Host<'_, '_> {
    pub(super) fn tensor_type(&self, ty: TypeId) -> TensorType {
        self.code.out.types.as_tensor(ty).expect("the type is a tensor").clone()
    }

    /// The node for an old value, which may be a scalar. Its shape is known afterwards.
    pub(super) fn node(&mut self, value: Value) -> NodeId {
        let ty = self.code.old[value].ty;
        if !self.is_tensor(ty) {
            let scalar = self.stretch.graph.add(Operation::Scalar(self.code.get(value)), &[], ty, &[]);
            return self.pin(scalar);
        }
        let node = self.stretch.nodes.get(&value).copied().unwrap_or_else(|| {
            let null = self.adopt(self.code.get(value), ty, None);
            self.pin(null)
        });
        if self.stretch.unopened.remove(&node) {
            let tensor = self.elements(node);
            let exists = self.out().compare_with(CompareOp::NotEqual, tensor, 0);
            self.require(exists, &other_fault("this tensor is used before it is given a value", &[]));
            let extents = self.tensor_type(ty).extents.into_iter().enumerate();
            let out = &mut self.code.out;
            let read = |(axis, extent): (usize, Option<u64>)| match extent {
                Some(extent) => Poly::from(extent as i64),
                None => {
                    let address = slot(out, tensor, axis, TypeId::S64);
                    Poly::symbol(out.load(address))
                }
            };
            self.stretch.graph.nodes[node].recipe.shape = extents.map(read).collect();
        }
        node
    }

    fn pin(&mut self, node: NodeId) -> NodeId {
        self.stretch.graph.nodes[node].holds += 1;
        self.stretch.pinned.push(node);
        node
    }

    pub(super) fn shape(&self, node: NodeId) -> Vec<Poly> {
        self.stretch.graph.shape(node)
    }

    /// The runtime's tensor for a node, borrowed.
    pub(super) fn elements(&mut self, node: NodeId) -> Value {
        let slot = self.force(node);
        self.out().load(slot)
    }

    pub(super) fn numbers(&mut self, values: &[Value]) -> Vec<Poly> {
        values
            .iter()
            .map(|&value| self.code.get(value))
            .collect::<Vec<_>>()
            .into_iter()
            .map(|value| Poly::of(self.out(), value))
            .collect()
    }

    /// Calls a function of the runtime that takes the position first, and can fault.
    pub(super) fn attempt(&mut self, name: &str, arguments: &[Value], result: TypeId) -> Value {
        let arguments = [&[self.position()], arguments].concat();
        let result = self.runtime(&format!("tensor_{name}"), &arguments, result);
        self.leave_if_faulted();
        result
    }

    pub(super) fn operation(&mut self, value: Value, tensor: &TensorOp, ty: TypeId) {
        if self.is_tensor(ty) {
            let node = self.import(tensor, ty).unwrap_or_else(|| self.build(tensor, ty));
            self.define(value, node);
        } else if tensor.kind == TensorKind::EndLoan {
            self.runtime("tensor_end_loan", &[], TypeId::VOID);
        } else if let Some(result) = self.inspect(tensor, ty) {
            self.code.set(value, result);
        }
    }

    fn import(&mut self, TensorOp { kind, operands }: &TensorOp, ty: TypeId) -> Option<NodeId> {
        if !matches!(kind, TensorKind::FromPointer | TensorKind::FromBuffer | TensorKind::ReadNpy) {
            return None;
        }
        let from = self.code.get(operands[0]);
        if *kind == TensorKind::ReadNpy {
            let expected = self.symbols.expected(&mut self.code.out, ty);
            let tensor = self.attempt("read_npy", &[expected, from], TypeId::PTR);
            return Some(self.adopt(tensor, ty, None));
        }
        let shape = self.numbers(&operands[1..]);
        self.require_possible(&shape);
        let made = self.described(&shape, self.tensor_type(ty).element);
        let tensor = if *kind == TensorKind::FromBuffer {
            self.attempt("from_buffer", &[made, from], TypeId::PTR)
        } else {
            let is_constant = self.code.out.constant(self.is_constant(from).into(), TypeId::BOOL);
            self.attempt("from_pointer", &[made, from, is_constant], TypeId::PTR)
        };
        Some(self.adopt(tensor, ty, Some(&shape)))
    }

    fn is_constant(&self, address: Value) -> bool {
        match *self.code.out.op(address) {
            Op::Global(global) => !self.symbols.globals[global].mutable,
            Op::Reinterpret(base) | Op::Element { base, .. } => self.is_constant(base),
            _ => false,
        }
    }

    fn inspect(&mut self, TensorOp { kind, operands }: &TensorOp, ty: TypeId) -> Option<Value> {
        let node = self.node(operands[usize::from(*kind == TensorKind::WriteNpy)]);
        let shape = self.shape(node);
        match *kind {
            TensorKind::Extent(axis) => {
                let extent = self.number(&shape[axis]);
                return Some(self.out().convert(extent, ty));
            }
            TensorKind::SameExtent { ref name, axis, other_axis } => {
                let other = self.node(operands[1]);
                let (mine, theirs) = (&shape[axis], &self.shape(other)[other_axis]);
                let text = format!("`{name}` is {{}} in the shape {{}}, but {{}} in the shape {{}}");
                let parts = [Part::Number(theirs), Part::Of(other), Part::Number(mine), Part::Of(node)];
                self.require_equal(mine, theirs, &shape_fault(&text, &parts));
            }
            TensorKind::NamedExtent { ref name, axis } => {
                let extent = &self.numbers(&operands[1..])[0];
                let text = format!("`{name}` is {{}}, but axis {axis} of the shape {{}} is not");
                self.require_equal(&shape[axis], extent, &shape_fault(&text, &[Part::Number(extent), Part::Of(node)]));
            }
            TensorKind::Element => {
                let mut coordinates = Vec::new();
                for (axis, &index) in operands[1..].iter().enumerate() {
                    coordinates.push(Affine::default().shifted(&self.checked_index(self.code.get(index), node, axis)));
                }
                let index = self.number(&Affine::flatten(&coordinates, &shape).offset);
                let arguments = [self.elements(node), index, self.out().temporary(ty)];
                self.attempt("element", &arguments, TypeId::VOID);
                return Some(self.out().load(arguments[2]));
            }
            TensorKind::Print => {
                let tensor = self.elements(node);
                self.attempt("print", &[tensor], TypeId::VOID);
            }
            TensorKind::WriteNpy | TensorKind::CopyTo => {
                let (name, other) = if *kind == TensorKind::CopyTo { ("copy_to", 1) } else { ("write_npy", 0) };
                let arguments = [self.elements(node), self.code.get(operands[other])];
                self.attempt(name, &arguments, TypeId::VOID);
            }
            TensorKind::Lend => {
                let tensor = self.elements(node);
                let handle = self.attempt("lend", &[tensor], TypeId::PTR);
                return Some(self.out().reinterpret(handle, ty));
            }
            _ => unreachable!("every other operation gives a tensor"),
        }
        None
    }
}
