//! Which operands each operator takes, and what it gives.

use thrust_diagnostics::{Diagnostic, Span};
use thrust_ir::{BinaryOp, CompareOp, FloatType, IntType, UnaryOp, fold};
use thrust_syntax::ast::{self, Expr};

use super::{Kind, Node, NodeId};
use crate::analyzer::{Analyzer, error};
use crate::types::{Ty, TyKind};

#[derive(Clone, Copy)]
pub(crate) enum Operator {
    Arithmetic(BinaryOp),
    Compare(CompareOp),
    Logical { is_and: bool },
}

pub(crate) fn operator(op: ast::BinaryOp) -> Operator {
    use Operator::*;
    match op {
        ast::BinaryOp::Multiply => Arithmetic(BinaryOp::Multiply),
        ast::BinaryOp::Divide => Arithmetic(BinaryOp::Divide),
        ast::BinaryOp::Remainder => Arithmetic(BinaryOp::Remainder),
        ast::BinaryOp::Add => Arithmetic(BinaryOp::Add),
        ast::BinaryOp::Subtract => Arithmetic(BinaryOp::Subtract),
        ast::BinaryOp::ShiftLeft => Arithmetic(BinaryOp::ShiftLeft),
        ast::BinaryOp::ShiftRight => Arithmetic(BinaryOp::ShiftRight),
        ast::BinaryOp::And => Arithmetic(BinaryOp::And),
        ast::BinaryOp::Or => Arithmetic(BinaryOp::Or),
        ast::BinaryOp::Xor => Arithmetic(BinaryOp::Xor),
        ast::BinaryOp::Less => Compare(CompareOp::Less),
        ast::BinaryOp::LessOrEqual => Compare(CompareOp::LessOrEqual),
        ast::BinaryOp::Greater => Compare(CompareOp::Greater),
        ast::BinaryOp::GreaterOrEqual => Compare(CompareOp::GreaterOrEqual),
        ast::BinaryOp::Equal => Compare(CompareOp::Equal),
        ast::BinaryOp::NotEqual => Compare(CompareOp::NotEqual),
        ast::BinaryOp::LogicalAnd => Logical { is_and: true },
        ast::BinaryOp::LogicalOr => Logical { is_and: false },
    }
}

impl Operator {
    fn is_equality(self) -> bool {
        matches!(self, Operator::Compare(CompareOp::Equal | CompareOp::NotEqual))
    }

    fn is_lane_logic(self) -> bool {
        matches!(self, Operator::Arithmetic(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor))
    }

    fn is_bitwise(self) -> bool {
        self.is_lane_logic() || matches!(self, Operator::Arithmetic(BinaryOp::ShiftLeft | BinaryOp::ShiftRight))
    }
}

impl<'a> Analyzer<'a> {
    pub(super) fn unary(&mut self, op: ast::UnaryOp, operand: &'a Expr<'a>, span: Span) -> Option<NodeId> {
        let operand = self.operand(operand)?;
        if self.is_tensor_operand(operand) {
            return self.tensor_unary(op, operand, span);
        }
        if op == ast::UnaryOp::Not && self.types.is_pointer(self.ty(operand)) {
            self.lint_address_operand(operand, span);
            let null = self.bits(0, self.ty(operand), span);
            return Some(self.comparison(CompareOp::Equal, operand, null, false, span));
        }
        let operand = self.read_implicitly(operand);
        let (node, ty) = (self.nodes[operand], self.ty(operand));
        let lane = self.types.lane(ty);
        let (op, result) = match (op, self.types.int(lane)) {
            (ast::UnaryOp::Not, _) if lane == Ty::BOOL => {
                let operand = self.natural(operand)?;
                return Some(self.prefix(UnaryOp::Not, operand, span));
            }
            (ast::UnaryOp::Complement, Some(_)) => (UnaryOp::Not, ty),
            (ast::UnaryOp::Negate, Some(_)) if ty != lane && !node.is_literal => (UnaryOp::Negate, ty),
            (ast::UnaryOp::Negate, Some(int)) => {
                let is_size = lane == Ty::USIZE || lane == Ty::SSIZE;
                let signed = if is_size { Ty::SSIZE } else { Ty::int(IntType { signed: true, ..int }) };
                match (self.int_value(operand), self.types.kind(ty)) {
                    (Some(number), _) if node.is_literal && int.bits <= 64 => {
                        return Some(self.integer_literal(-number, signed, span));
                    }
                    (_, TyKind::Vector { count, .. }) => {
                        (UnaryOp::Negate, self.types.intern(TyKind::Vector { lane: signed, count }))
                    }
                    _ => (UnaryOp::Negate, signed),
                }
            }
            (ast::UnaryOp::Negate, None) if self.types.float(lane).is_some() => (UnaryOp::Negate, ty),
            _ => {
                let diagnostic = error("E0030", format!("`{}` does not apply to `{}`", op.text(), self.show(ty)));
                let help = match op {
                    ast::UnaryOp::Not if self.types.is_number(ty) => {
                        Some("compare it with zero, or flip its bits with `~`")
                    }
                    ast::UnaryOp::Complement if ty == Ty::BOOL => Some("a `bool` is negated with `!`"),
                    _ => None,
                };
                return self.fail(diagnostic.at(span, "").maybe_help(help));
            }
        };
        if ty != lane && !node.is_literal {
            let operand = self.natural(operand)?;
            return Some(self.prefix(op, operand, span));
        }
        Some(self.nodes.add(Node { is_literal: node.is_literal, ..Node::new(Kind::Prefix(op, operand), result, span) }))
    }

    pub fn binary(&mut self, op: ast::BinaryOp, left: NodeId, right: NodeId, span: Span) -> Option<NodeId> {
        if self.is_tensor_operand(left) || self.is_tensor_operand(right) {
            return self.tensor_binary(op, left, right, span);
        }
        let operator = operator(op);
        let (mut left, mut right) = (left, right);
        if !self.applies(operator, left, right) {
            (left, right) = (self.read_implicitly(left), self.read_implicitly(right));
            if !self.applies(operator, left, right) {
                let diagnostic = self.bad_operands(op, left, right, span);
                return self.fail(diagnostic);
            }
        }
        let (a, b) = (self.ty(left), self.ty(right));
        if self.types.is_vector(a) || self.types.is_vector(b) {
            return self.vector_binary(operator, left, right, span);
        }
        match operator {
            Operator::Arithmetic(_) if self.types.is_pointer(a) => self.distance(left, right, span),
            Operator::Arithmetic(op) => Some(self.open_arithmetic(op, left, right, a.max(b), span)),
            Operator::Compare(op) if self.types.is_number(a) => {
                let (first, second, flip) = self.balance(left, right)?;
                self.lint_comparison(op, [(left, first), (right, second)], span);
                Some(self.comparison(op, first, second, flip, span))
            }
            Operator::Compare(op) => {
                if self.implicit_place(right).is_some() || self.is_null(right) {
                    self.lint_address_operand(left, span);
                } else if self.is_null(left) {
                    self.lint_address_operand(right, span);
                }
                let (left, right) = (self.natural(left)?, self.natural(right)?);
                let right = self.reinterpret(right, a);
                Some(self.comparison(op, left, right, false, span))
            }
            Operator::Logical { is_and } => {
                let (left, right) = (self.natural(left)?, self.natural(right)?);
                Some(self.logical(is_and, left, right, span))
            }
        }
    }

    fn open_arithmetic(&mut self, op: BinaryOp, left: NodeId, right: NodeId, ty: Ty, span: Span) -> NodeId {
        let is_literal = self.nodes[left].is_literal && self.nodes[right].is_literal;
        self.nodes.add(Node { is_literal, ..Node::new(Kind::Arithmetic(op, left, right), ty, span) })
    }

    fn applies(&mut self, operator: Operator, left: NodeId, right: NodeId) -> bool {
        let (a, b) = (self.ty(left), self.ty(right));
        let is_vector = self.types.is_vector(a) || self.types.is_vector(b);
        let (a, b) = match (self.types.kind(a), self.types.kind(b)) {
            (TyKind::Vector { count: m, lane: x }, TyKind::Vector { count: n, lane: y }) => {
                let adapts =
                    |node: NodeId| self.nodes[node].is_literal || matches!(self.nodes[node].kind, Kind::List(..));
                if m != n || !adapts(left) && !adapts(right) && !self.types_match(x, y, self.nodes[left].span) {
                    return false;
                }
                (x, y)
            }
            _ => (self.types.lane(a), self.types.lane(b)),
        };
        if let Operator::Logical { .. } = operator {
            return a == Ty::BOOL && b == Ty::BOOL;
        }
        if self.types.int(a).is_some() && self.types.int(b).is_some() {
            return true;
        }
        // An integer literal is converted to the lanes of a float vector.
        let follows = |node: NodeId, lane: Ty| {
            self.nodes[node].is_literal && self.int_value(node).is_some() && self.types.float(lane).is_some()
        };
        if is_vector && (follows(left, b) || follows(right, a)) {
            return !operator.is_bitwise();
        }
        if let (Some(x), Some(y)) = (self.types.float(a), self.types.float(b)) {
            let mixes = |float| !matches!(float, FloatType::F80 | FloatType::DoubleDouble);
            let has_literal = self.nodes[left].is_literal || self.nodes[right].is_literal;
            return !operator.is_bitwise() && (x == y || mixes(x) && mixes(y) || has_literal);
        }
        match (self.types.kind(a), self.types.kind(b), operator) {
            (
                TyKind::Pointer { to: x, .. },
                TyKind::Pointer { to: y, .. },
                Operator::Arithmetic(BinaryOp::Subtract),
            ) => {
                let are_numbers = [left, right].iter().all(|&node| self.implicit_place(node).is_some())
                    && [left, right].iter().any(|&node| self.is_field_address(node));
                !is_vector
                    && !are_numbers
                    && (x == Ty::VOID) == (y == Ty::VOID)
                    && self.types_match(x, y, self.nodes[left].span)
            }
            (TyKind::Pointer { .. }, TyKind::Pointer { .. }, _) => operator.is_equality(),
            // `nullptr` converts to these, so they compare with it.
            (TyKind::Thin { .. } | TyKind::Function(_), ..) => operator.is_equality() && self.is_null(right),
            (_, TyKind::Thin { .. } | TyKind::Function(_), _) => operator.is_equality() && self.is_null(left),
            _ if a == Ty::CHAR && b == Ty::CHAR => matches!(operator, Operator::Compare(_)),
            _ => a == Ty::BOOL && b == Ty::BOOL && (operator.is_equality() || is_vector && operator.is_lane_logic()),
        }
    }

    /// Two fields are never elements of one array, so their distance means nothing.
    fn is_field_address(&self, node: NodeId) -> bool {
        self.implicit_place(node).is_some_and(|place| matches!(self.nodes[place].kind, Kind::Field(..)))
    }

    pub(super) fn is_null(&self, node: NodeId) -> bool {
        let node = self.nodes[node];
        node.is_literal && node.ty == Ty::PTR && node.bits() == Some(0)
    }

    fn comparison(&mut self, op: CompareOp, left: NodeId, right: NodeId, flip: bool, span: Span) -> NodeId {
        let (Some(first), Some(second)) = (self.nodes[left].bits(), self.nodes[right].bits()) else {
            return self.node(Kind::Compare { op, left, right, flip }, Ty::BOOL, span);
        };
        let id = self.working_type(self.ty(left), flip);
        self.bits(fold::compare(&self.program.types, op, id, first, second).into(), Ty::BOOL, span)
    }

    fn logical(&mut self, is_and: bool, left: NodeId, right: NodeId, span: Span) -> NodeId {
        match (self.nodes[left].bits(), self.nodes[right].bits()) {
            (Some(first), _) if (first == 1) != is_and => self.bits(first, Ty::BOOL, span),
            (Some(_), Some(second)) => self.bits(second, Ty::BOOL, span),
            _ => self.node(Kind::Logical { is_and, left, right }, Ty::BOOL, span),
        }
    }

    /// The number of elements from one pointer to another, or of bytes if they are untyped.
    fn distance(&mut self, left: NodeId, right: NodeId, span: Span) -> Option<NodeId> {
        let TyKind::Pointer { to, .. } = self.types.kind(self.ty(left)) else { return None };
        self.complete(to, span)?;
        self.lint_distance(left, right, span);
        let size = self.layout(to).size.max(1);
        let (left, right) = (self.reinterpret(left, Ty::SSIZE), self.reinterpret(right, Ty::SSIZE));
        let (bytes, size) =
            (self.arithmetic(BinaryOp::Subtract, left, right, false, span), self.bits(size.into(), Ty::SSIZE, span));
        Some(self.arithmetic(BinaryOp::Divide, bytes, size, false, span))
    }

    fn vector_binary(&mut self, operator: Operator, left: NodeId, right: NodeId, span: Span) -> Option<NodeId> {
        // A typed vector decides before a list does, and that before a scalar.
        let firmness = |node: NodeId| {
            let Node { kind, ty, is_literal, .. } = self.nodes[node];
            (self.types.is_vector(ty), !is_literal && !matches!(kind, Kind::List(..)), self.types.lane(ty))
        };
        let ty = self.ty(if firmness(left) >= firmness(right) { left } else { right });
        let TyKind::Vector { count, lane } = self.types.kind(ty) else { return None };
        if let Operator::Arithmetic(op) = operator
            && self.nodes[left].is_literal
            && self.nodes[right].is_literal
        {
            return Some(self.open_arithmetic(op, left, right, ty, span));
        }
        let mut lanes = |node: NodeId| match self.types.is_pointer(lane) && !self.types.is_vector(self.ty(node)) {
            true => self.coerce(node, lane).map(|scalar| self.node(Kind::Splat(scalar), ty, span)),
            false if self.types.is_pointer(lane) => self.coerce(node, ty),
            false => self.settle(node, ty),
        };
        let (left, right) = (lanes(left)?, lanes(right)?);
        Some(match operator {
            Operator::Arithmetic(op) => self.arithmetic(op, left, right, false, span),
            Operator::Compare(op) => {
                let mask = self.types.intern(TyKind::Vector { lane: Ty::BOOL, count });
                let mask = self.node(Kind::Compare { op, left, right, flip: false }, mask, span);
                self.node(Kind::Lanes { all: op != CompareOp::NotEqual, mask }, Ty::BOOL, span)
            }
            Operator::Logical { is_and } => {
                let [left, right] =
                    [left, right].map(|mask| self.node(Kind::Lanes { all: is_and, mask }, Ty::BOOL, span));
                self.logical(is_and, left, right, span)
            }
        })
    }

    fn holds_numbers(&self, ty: Ty) -> bool {
        matches!(self.types.kind(ty), TyKind::Array { element, .. } | TyKind::Thin { element, .. } if self.types.is_number(element))
    }

    #[cold]
    fn bad_operands(&mut self, op: ast::BinaryOp, left: NodeId, right: NodeId, span: Span) -> Diagnostic {
        let (operator, (a, b)) = (operator(op), (self.ty(left), self.ty(right)));
        let (first, second) = (self.nodes[left].span, self.nodes[right].span);
        let (shown_a, shown_b) = (self.show(a), self.show(b));
        let diagnostic = error("E0030", format!("`{}` does not apply to `{shown_a}` and `{shown_b}`", op.text()))
            .at(first, format!("`{shown_a}`"))
            .at(second, format!("`{shown_b}`"));
        let diagnostic = [left, right].into_iter().fold(diagnostic, |diagnostic, node| match self.nodes[node].kind {
            Kind::Variable(id) => self.explain_address(diagnostic, id),
            _ => diagnostic,
        });
        let either = |test: &dyn Fn(Ty) -> bool| test(a) || test(b);
        let integer_and_float = [(left, b), (right, a)].into_iter().find(|&(node, other)| {
            self.types.int(self.ty(node)).is_some() && self.types.float(self.types.lane(other)).is_some()
        });
        let help = if self.frame.body.under_deref == Some(span.start) && self.types.is_pointer(a) {
            let (pointer, rest) = (self.quote(first, "p"), self.quote(second, "…"));
            format!("`deref` takes everything to its right: write `(deref {pointer}) {} {rest}`", op.text())
        } else if let Some((integer, float)) = integer_and_float.filter(|_| !operator.is_bitwise()) {
            format!("integers and floats never mix: write `{}`", self.as_type(integer, self.types.lane(float)))
        } else if op == ast::BinaryOp::Xor && self.types.float(a).is_some() {
            "`^` is exclusive or; a power is `math::power(x, y)`".into()
        } else if matches!(operator, Operator::Arithmetic(_)) && either(&|ty| self.holds_numbers(ty)) {
            "arrays have no arithmetic: write a loop, or declare a tensor, as in `var x: Tensor[f32] = [1.0, 2.0];`"
                .into()
        } else if self.types.is_pointer(a) && self.types.int(b).is_some() && op == ast::BinaryOp::Add {
            format!("pointers have no `+`: write `{}[{}]`", self.quote(first, "p"), self.quote(second, "i"))
        } else if self.types.is_pointer(a) && self.types.is_pointer(b) {
            "cast both pointers to `usize`".into()
        } else if self.types.is_pointer(a) && self.types.is_number(b) {
            format!("to use the value that it points at, write `(deref {})`", self.quote(first, "p"))
        } else if either(&|ty| ty == Ty::CHAR) {
            "a `char` only compares with a `char`: cast it with `as u8`".into()
        } else if a == Ty::BOOL && b == Ty::BOOL && operator.is_lane_logic() {
            "`bool`s are combined with `&&`, `||` and `!=`".into()
        } else if matches!(operator, Operator::Logical { .. }) && either(&|ty| self.types.is_number(ty)) {
            "a number is no condition: compare it with zero".into()
        } else if operator.is_equality() && either(&|ty| ty == Ty::STRING) {
            "compare the text with `cstring::equals`, or the addresses after `as ptr`".into()
        } else if a == Ty::STRING && b == Ty::STRING && op == ast::BinaryOp::Add {
            "strings are joined with `std::tstring`, or printed into a buffer with `io::printToBuffer`".into()
        } else if operator.is_equality() && either(&|ty| self.types.is_aggregate(ty)) {
            "compare their parts one by one".into()
        } else {
            return diagnostic;
        };
        diagnostic.help(help)
    }
}
