//! The types in which arithmetic is done, and its results on constants.

use thrust_diagnostics::Span;
use thrust_ir::{BinaryOp, FloatType, IntType, TypeId, UnaryOp, fold};
use thrust_syntax::ast::GlobalKind;

use super::{Kind, Node, NodeId};
use crate::analyzer::{Analyzer, warning};
use crate::types::Ty;

impl<'a> Analyzer<'a> {
    pub fn is_signed(&self, ty: Ty) -> bool {
        self.types.int(self.types.lane(ty)).is_some_and(|int| int.signed)
    }

    /// The number that an integer constant stands for.
    pub fn int_value(&self, node: NodeId) -> Option<i128> {
        Some(self.types.int(self.nodes[node].ty)?.extend(self.nodes[node].bits()?))
    }

    /// The integer type of the wider width, signed if either is.
    pub(super) fn common_int(&self, a: Ty, b: Ty) -> Ty {
        let ranking = a.max(b);
        match [a, b, ranking].map(|ty| self.types.int(ty)) {
            [Some(a), Some(b), Some(int)] if a.bits.max(b.bits) > int.bits => {
                Ty::int(IntType { bits: a.bits.max(b.bits), signed: int.signed })
            }
            _ => ranking,
        }
    }

    /// The type that a variable initialised by this gets.
    pub fn own_type(&mut self, node: NodeId) -> Ty {
        let Node { kind, ty, is_literal, .. } = self.nodes[node];
        match kind {
            Kind::Text(_) => Ty::STRING,
            Kind::Arithmetic(..) | Kind::Prefix(..) if is_literal => {
                self.exact_literal(node).map_or(ty, |exact| self.nodes[exact].ty)
            }
            _ => ty,
        }
    }

    /// Settles a node in its own type.
    pub fn concrete(&mut self, node: NodeId) -> Option<NodeId> {
        let (ty, settled) = (self.own_type(node), self.natural(node)?);
        self.note_accidental_double(settled);
        self.lint_own_type(node);
        Some(if self.types.is_number(ty) { self.convert_number(settled, ty) } else { settled })
    }

    /// Settles a node where nothing is expected. Mixed operands can make the result wider than its own type.
    pub fn natural(&mut self, node: NodeId) -> Option<NodeId> {
        let Node { kind, ty, span, is_literal, .. } = self.nodes[node];
        match kind {
            Kind::Global(_) => self.read_constant(node),
            Kind::Operation(..) if self.lacks_shape(ty) => self.unread_file(span),
            Kind::List(..) => self.settle_list(node, ty)?,
            Kind::Arithmetic(..) | Kind::Prefix(..) if is_literal => {
                self.exact_literal(node).or_else(|| self.settle(node, ty))
            }
            Kind::Arithmetic(op, left, right) => {
                let (first, second, flip) = self.balance(left, right)?;
                self.lint_narrow_arithmetic(op, [left, right], self.ty(first), span);
                Some(self.arithmetic(op, first, second, flip, span))
            }
            Kind::Prefix(op, operand) => {
                let operand = self.natural(operand)?;
                let wide = match self.types.int(self.ty(operand)) {
                    Some(_) if op == UnaryOp::Negate => self.common_int(self.ty(operand), ty),
                    _ => self.ty(operand),
                };
                let operand = self.convert_number(operand, wide);
                Some(self.prefix(op, operand, span))
            }
            _ => Some(node),
        }
    }

    /// A named scalar constant as its bits, and anything else as it is.
    fn read_constant(&mut self, node: NodeId) -> Option<NodeId> {
        let Node { kind: Kind::Global(id), ty, span, has_effects: false, .. } = self.nodes[node] else {
            return Some(node);
        };
        let is_scalar = self.types.bare(ty) < Ty::PTR;
        if !is_scalar || self.globals.get(&id).is_none_or(|info| info.kind != GlobalKind::Constant) {
            return Some(node);
        }
        self.global_value(id, span)?;
        let bits = self.program.globals[id].value.as_ref().and_then(|value| value.bits());
        Some(bits.map_or(node, |bits| self.bits(bits, ty, span)))
    }

    /// Settles arithmetic in a type of numbers or of vectors, which reaches all its operands.
    pub fn settle(&mut self, node: NodeId, ty: Ty) -> Option<NodeId> {
        let Node { kind, ty: own, span, is_literal, .. } = self.nodes[node];
        match kind {
            _ if self.types.is_vector(ty) && !self.types.is_vector(own) => {
                let lane = self.settle(node, self.types.lane(ty))?;
                Some(self.node(Kind::Splat(lane), ty, span))
            }
            Kind::List(..) => self.coerce(node, ty),
            Kind::Arithmetic(op, left, right) => {
                let flip = !is_literal && self.is_signed(own) != self.is_signed(ty);
                let (left, right) = (self.settle(left, ty)?, self.settle(right, ty)?);
                Some(self.arithmetic(op, left, right, flip, span))
            }
            Kind::Prefix(op, operand) => {
                let operand = self.settle(operand, ty)?;
                Some(self.prefix(op, operand, span))
            }
            _ => {
                let value = self.read_constant(node)?;
                Some(self.convert_number(value, ty))
            }
        }
    }

    /// Settles two numbers in one type. The flag says that they are signed, although that type is not.
    pub(super) fn balance(&mut self, left: NodeId, right: NodeId) -> Option<(NodeId, NodeId, bool)> {
        let is_signed = self.is_signed(self.ty(left)) || self.is_signed(self.ty(right));
        let (left, right) = if self.nodes[left].is_literal && !self.nodes[right].is_literal {
            let right = self.natural(right)?;
            (self.beside(left, self.ty(right))?, right)
        } else {
            let (is_literal, left) = (self.nodes[left].is_literal, self.natural(left)?);
            (left, if is_literal { self.natural(right)? } else { self.beside(right, self.ty(left))? })
        };
        for (literal, other) in [(left, right), (right, left)] {
            if self.ty(other) == Ty::F32 && !self.nodes[other].is_literal {
                self.note_accidental_double(literal);
            }
        }
        let ty = match (self.int_value(left), self.int_value(right)) {
            // Two literals have no width of their own to keep.
            (Some(a), Some(b)) if self.nodes[left].is_literal && self.nodes[right].is_literal && a.min(b) < 0 => {
                Ty::S64
            }
            _ => self.common_int(self.ty(left), self.ty(right)),
        };
        let (left, right) = (self.convert_number(left, ty), self.convert_number(right, ty));
        Some((left, right, is_signed && !self.is_signed(ty)))
    }

    /// Settles an operand whose partner has that type.
    fn beside(&mut self, node: NodeId, other: Ty) -> Option<NodeId> {
        let Node { kind, ty, is_literal, .. } = self.nodes[node];
        let follows = is_literal
            && matches!(kind, Kind::Arithmetic(..) | Kind::Prefix(..))
            && match (self.types.int(ty), self.types.int(other)) {
                (Some(own), Some(int)) => own.bits <= int.bits && (int.signed || !own.signed) && self.fits(node, int),
                _ => self.types.bare(ty) <= other,
            };
        if follows { self.settle(node, other) } else { self.natural(node) }
    }

    /// Whether the literals of an expression fit a type, and its shifts stay inside it.
    fn fits(&self, node: NodeId, int: IntType) -> bool {
        match self.nodes[node].kind {
            Kind::Arithmetic(BinaryOp::ShiftLeft | BinaryOp::ShiftRight, left, count) => {
                self.fits(left, int) && self.exact_int(count).is_some_and(|count| (0..int.bits.into()).contains(&count))
            }
            Kind::Arithmetic(_, left, right) => self.fits(left, int) && self.fits(right, int),
            Kind::Prefix(_, operand) => self.fits(operand, int),
            _ => self.int_value(node).is_some_and(|number| int.holds(number)),
        }
    }

    /// A literal expression as one literal. `None` if it has no exact value.
    fn exact_literal(&mut self, node: NodeId) -> Option<NodeId> {
        let (ty, span) = (self.ty(node), self.nodes[node].span);
        if self.types.int(ty).is_some() {
            let number = self.exact_int(node)?;
            return Some(self.integer_literal(number, ty, span));
        }
        let bits = self.exact_float(node).filter(|_| ty <= Ty::F64)?;
        Some(match ty {
            Ty::F32 => self.float_literal(f64::from_bits(bits as u64), span),
            _ => self.literal(bits, ty, span),
        })
    }

    pub(super) fn exact_int(&self, node: NodeId) -> Option<i128> {
        match self.nodes[node].kind {
            Kind::Arithmetic(op, left, right) => {
                let (left, right) = (self.exact_int(left)? as u128, self.exact_int(right)? as u128);
                fold::binary(&self.program.types, op, TypeId::S128, left, right).map(|bits| bits as i128)
            }
            Kind::Prefix(UnaryOp::Negate, operand) => Some(self.exact_int(operand)?.wrapping_neg()),
            Kind::Prefix(UnaryOp::Not, operand) => {
                let (number, own) = (self.exact_int(operand)?, self.types.int(self.nodes[node].ty)?);
                Some(if own.holds(number) { own.extend(own.truncate(!number as u128)) } else { !number })
            }
            _ => self.int_value(node),
        }
    }

    /// The bits of an `f64`.
    fn exact_float(&self, node: NodeId) -> Option<u128> {
        let (node, types) = (self.nodes[node], &self.program.types);
        match node.kind {
            Kind::Arithmetic(op, left, right) => {
                fold::binary(types, op, TypeId::F64, self.exact_float(left)?, self.exact_float(right)?)
            }
            Kind::Prefix(op, operand) => Some(fold::unary(types, op, TypeId::F64, self.exact_float(operand)?)),
            _ => Some(fold::float_to_float(self.types.float(node.ty)?, FloatType::F64, node.bits()?)),
        }
    }

    /// Converts a settled number, `char` or `bool`, or a vector of them.
    #[inline]
    pub fn convert_number(&mut self, node: NodeId, ty: Ty) -> NodeId {
        let Node { kind, ty: own, span, .. } = self.nodes[node];
        if self.types.bare(own) == self.types.bare(ty) {
            return node;
        }
        let Kind::Bits(bits) = kind else { return self.node(Kind::Convert(node), ty, span) };
        let (from, to) = (self.ir(own), self.ir(ty));
        self.bits(fold::convert(&self.program.types, from, to, bits.get()), ty, span)
    }

    /// The IR type in which an operation on that type is done.
    pub(super) fn working_type(&mut self, ty: Ty, flip: bool) -> TypeId {
        match self.types.int(ty).filter(|_| flip) {
            Some(int) => TypeId::int(IntType { signed: !int.signed, ..int }),
            None => self.ir(ty),
        }
    }

    pub(super) fn prefix(&mut self, op: UnaryOp, operand: NodeId, span: Span) -> NodeId {
        let ty = self.ty(operand);
        let Some(bits) = self.nodes[operand].bits() else { return self.node(Kind::Unary(op, operand), ty, span) };
        let id = self.ir(ty);
        self.bits(fold::unary(&self.program.types, op, id, bits), ty, span)
    }

    /// An operation on two settled operands of one type.
    pub(super) fn arithmetic(&mut self, op: BinaryOp, left: NodeId, right: NodeId, flip: bool, span: Span) -> NodeId {
        let flip = flip && matches!(op, BinaryOp::Divide | BinaryOp::Remainder | BinaryOp::ShiftRight);
        let ty = self.ty(left);
        if let Some(second) = self.nodes[right].bits() {
            let id = self.working_type(ty, flip);
            let folded =
                self.nodes[left].bits().and_then(|first| fold::binary(&self.program.types, op, id, first, second));
            if let Some(bits) = folded {
                return self.bits(bits, ty, span);
            }
            self.lint_undefined(op, right, span);
        }
        self.node(Kind::Binary { op, left, right, flip }, ty, span)
    }

    fn lint_undefined(&mut self, op: BinaryOp, right: NodeId, span: Span) {
        let (ty, at) = (self.ty(right), self.nodes[right].span);
        let (Some(int), Some(number)) = (self.types.int(ty), self.int_value(right)) else { return };
        let diagnostic = match op {
            BinaryOp::Divide | BinaryOp::Remainder if number == 0 && self.frame.body.function.is_some() => {
                warning("W0035", "this divides by zero").at(span, "the result is undefined")
            }
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight if !(0..int.bits.into()).contains(&number) => {
                warning("W0035", format!("this shifts a `{}` by {number} bits", self.show(ty)))
                    .at(at, format!("only counts from 0 to {} are defined", int.bits - 1))
                    .help("nothing is promoted as in C: cast the left side to a wider type first")
            }
            _ => return,
        };
        self.warn_of_value(diagnostic);
    }
}
