//! The values of constant expressions. Scalar arithmetic is already folded when its node is made.

use thrust_diagnostics::Span;
use thrust_ir::{Constant, GlobalId, fold};
use thrust_syntax::ast::{BinaryOp, Chain, Expr, ExprKind, GlobalKind};

use super::{Kind, Node, NodeId};
use crate::analyzer::{Analyzer, error};
use crate::types::{Ty, TyKind};

/// The error is the part that is not constant, or `None` if something has been reported.
type Evaluated<T> = Result<T, Option<NodeId>>;

impl<'a> Analyzer<'a> {
    pub fn constant_of(&mut self, expr: &'a Expr<'a>, ty: Ty, what: &str) -> Option<Constant> {
        let node = self.expect(expr, ty)?;
        self.require_constant(node, what)
    }

    /// Says nothing of a value that depends on a type that inference has yet to find.
    pub fn constant_int(&mut self, expr: &'a Expr<'a>, what: &str) -> Option<i128> {
        let node = self.operand(expr)?;
        let Some(int) = self.types.int(self.ty(node)) else {
            let diagnostic = error("E0001", format!("{what} has to be an integer"));
            return self.fail(diagnostic.at(expr.span, format!("this is `{}`", self.show(self.ty(node)))));
        };
        let wide = if int.signed {
            Ty::S64
        } else if int.bits > 64 {
            Ty::U128
        } else {
            Ty::U64
        };
        let node = if self.nodes[node].is_literal { self.natural(node)? } else { self.settle(node, wide)? };
        let bits = self.require_constant(node, what)?.bits()?;
        Some(self.types.int(self.ty(node))?.extend(bits))
    }

    /// What `&&` and `||` skip is not checked, as in `isStruct(T) && fieldCount(T) == 1`.
    pub fn constant_bool(&mut self, expr: &'a Expr<'a>, what: &str) -> Option<bool> {
        if let ExprKind::Binary(op @ (BinaryOp::LogicalAnd | BinaryOp::LogicalOr), left, right) =
            expr.without_parens().kind
        {
            let first = self.deeper(left.span, |this| this.constant_bool(left, what))?;
            if first == (op == BinaryOp::LogicalAnd) {
                return self.constant_bool(right, what);
            }
            self.mention_words(right.span);
            return Some(first);
        }
        Some(self.constant_of(expr, Ty::BOOL, what)?.bits()? == 1)
    }

    /// The bytes of a constant string, without its last NUL.
    pub fn constant_text(&mut self, expr: &'a Expr<'a>, what: &str) -> Option<Vec<u8>> {
        if let Constant::Address { global, offset } = self.constant_of(expr, Ty::STRING, what)?
            && let Some(Constant::Bytes(bytes)) = &self.program.globals[global].value
            && let Some(text) = bytes.get(offset as usize..)
        {
            return Some(text.strip_suffix(&[0]).unwrap_or(text).to_vec());
        }
        self.fail(error("E0006", format!("{what} has to be a string literal")).at(expr.span, ""))
    }

    /// The branch of an `@if` that counts. The words in the others count as used.
    pub fn choose_branch<T>(&mut self, chain: Chain<'a, T>, span: Span, span_of: fn(&T) -> Span) -> Option<&'a T> {
        let mut chosen = chain.otherwise;
        for (condition, branch) in chain.branches {
            if self.constant_bool(condition, "the condition of `@if`")? {
                chosen = Some(branch);
                break;
            }
        }
        let Some(branch) = chosen else {
            let start = Span::new(span.start, chain.branches[0].0.span.end + 1);
            let diagnostic = error("E0019", "no branch of this `@if` is chosen").at(start, "");
            return self.fail(diagnostic.help("add an `@else`: in a function, `@else {}` does nothing"));
        };
        self.mention_words(Span::new(span.start, span_of(branch).start));
        self.mention_words(Span::new(span_of(branch).end, span.end));
        chosen
    }

    pub fn require_constant(&mut self, node: NodeId, what: &str) -> Option<Constant> {
        let culprit = match self.evaluate(node) {
            Ok(constant) => return Some(constant),
            Err(culprit) => self.nodes[culprit?],
        };
        let label = match culprit.kind {
            Kind::Call(..) => "a function is not called until the program runs",
            Kind::Variable(_) => "this is a variable",
            Kind::Global(_) => "this is a static",
            Kind::Binary { .. } => "this divides by zero, overflows a division or shifts too far",
            Kind::Element(..) | Kind::Offset(..) => "this is no part of a constant",
            _ => "this is not known until the program runs",
        };
        self.fail(error("E0006", format!("{what} has to be constant")).at(culprit.span, label))
    }

    /// The value of a settled node.
    pub fn evaluate(&mut self, node: NodeId) -> Evaluated<Constant> {
        let Node { kind, ty, span, .. } = self.nodes[node];
        Ok(match kind {
            Kind::Bits(bits) => Constant::Bits(bits.get()),
            Kind::Text(bytes) => Constant::Address { global: self.string_global(bytes, span), offset: 0 },
            Kind::Function(function) => Constant::Function(function),
            Kind::Aggregate(parts) => {
                Constant::Aggregate(parts.iter().map(|&part| self.evaluate(part)).collect::<Evaluated<_>>()?)
            }
            Kind::Storage(value) => {
                let (constant, id) = (self.evaluate(value)?, self.ir(self.ty(value)));
                Constant::Address { global: self.add_literal(id, constant, true, span), offset: 0 }
            }
            Kind::Reinterpret(inner) => match self.evaluate(inner)? {
                // The linker can put an address only where a pointer goes.
                Constant::Address { .. } | Constant::Function(_) if !self.types.is_pointer_like(ty) => {
                    return Err(Some(node));
                }
                Constant::Aggregate(_)
                    if self.types.is_vector(self.ty(inner)) && self.ir(ty) != self.ir(self.ty(inner)) =>
                {
                    return Err(Some(node));
                }
                constant => constant,
            },
            Kind::Global(id) if self.globals.get(&id).is_none_or(|info| info.kind == GlobalKind::Constant) => {
                self.stored_value(id, node)?
            }
            Kind::Field(whole, position) => self.evaluate(whole)?.part(position as usize).ok_or(Some(node))?,
            Kind::Element(whole, index) => {
                let (whole, index) = (self.evaluate(whole)?, self.evaluate_bits(index)?);
                whole.part(index as usize).ok_or(Some(node))?
            }
            Kind::Offset(base, index) => {
                let (Constant::Address { global, offset: 0 }, index) =
                    (self.evaluate(base)?, self.evaluate_bits(index)?)
                else {
                    return Err(Some(node));
                };
                let (element, storage) = (self.ir(ty), self.program.globals[global].ty);
                let is_list = matches!(self.program.types[storage], thrust_ir::Type::Array { element: own, .. } if own == element);
                let is_literal = !self.globals.contains_key(&global);
                self.stored_value(global, node)?
                    .part(index as usize)
                    .filter(|_| is_list && is_literal)
                    .ok_or(Some(node))?
            }
            Kind::AddressOf { place, .. } => self.evaluate_address(place)?,
            Kind::Splat(lane) => Constant::Aggregate(vec![self.evaluate(lane)?; self.lane_count(ty)].into()),
            Kind::Lanes { all, mask } => {
                let lanes = self.evaluate_lanes(mask)?;
                Constant::Bits(if all { !lanes.contains(&0) } else { lanes.contains(&1) }.into())
            }
            Kind::Logical { is_and, left, right } => match self.evaluate_bits(left)? {
                first if (first == 1) != is_and => Constant::Bits(first),
                _ => self.evaluate(right)?,
            },
            Kind::Unary(..) | Kind::Convert(_) | Kind::Binary { .. } | Kind::Compare { .. } => {
                let mut lanes = self.evaluate_operation(node)?.into_iter().map(Constant::Bits);
                if self.types.is_vector(ty) {
                    Constant::Aggregate(lanes.collect())
                } else {
                    lanes.next().ok_or(Some(node))?
                }
            }
            _ => return Err(Some(node)),
        })
    }

    fn stored_value(&mut self, id: GlobalId, node: NodeId) -> Evaluated<Constant> {
        self.global_value(id, self.nodes[node].span).ok_or(None)?;
        self.program.globals[id].value.clone().ok_or(Some(node))
    }

    fn evaluate_bits(&mut self, node: NodeId) -> Evaluated<u128> {
        self.evaluate(node)?.bits().ok_or(Some(node))
    }

    fn lane_count(&self, ty: Ty) -> usize {
        if let TyKind::Vector { count, .. } = self.types.kind(ty) { count as usize } else { 1 }
    }

    /// A scalar counts as one lane.
    fn evaluate_lanes(&mut self, node: NodeId) -> Evaluated<Vec<u128>> {
        let value = self.evaluate(node)?;
        let lane = |position| value.part(position).as_ref().unwrap_or(&value).bits().ok_or(Some(node));
        (0..self.lane_count(self.ty(node))).map(lane).collect()
    }

    fn evaluate_operation(&mut self, node: NodeId) -> Evaluated<Vec<u128>> {
        let Node { kind, ty, .. } = self.nodes[node];
        let (left, right, flip) = match kind {
            Kind::Binary { left, right, flip, .. } | Kind::Compare { left, right, flip, .. } => {
                (left, Some(right), flip)
            }
            Kind::Unary(_, operand) | Kind::Convert(operand) => (operand, None, false),
            _ => return Err(Some(node)),
        };
        let first = self.evaluate_lanes(left)?;
        let second = right.map_or(Ok(first.clone()), |right| self.evaluate_lanes(right))?;
        let (from, to) = (self.working_type(self.types.lane(self.ty(left)), flip), self.ir(self.types.lane(ty)));
        let types = &self.program.types;
        let lanes = first.into_iter().zip(second).map(|(a, b)| match kind {
            Kind::Binary { op, .. } => fold::binary(types, op, from, a, b).ok_or(Some(node)),
            Kind::Compare { op, .. } => Ok(fold::compare(types, op, from, a, b).into()),
            Kind::Unary(op, _) => Ok(fold::unary(types, op, from, a)),
            _ => Ok(fold::convert(types, from, to, a)),
        });
        lanes.collect()
    }

    fn evaluate_address(&mut self, place: NodeId) -> Evaluated<Constant> {
        let Node { kind, ty, .. } = self.nodes[place];
        let size = self.layout(ty).size as i64;
        let (base, step) = match kind {
            Kind::Global(global) if self.program.globals[global].thread_local.is_none() => {
                return Ok(Constant::Address { global, offset: 0 });
            }
            Kind::Deref(pointer) => return self.evaluate(pointer),
            Kind::Field(whole, position) => {
                let id = self.ir(self.ty(whole));
                let offset = self.program.types.structure(id).ok_or(Some(place))?.fields[position as usize].offset;
                (self.evaluate_address(whole)?, offset as i64)
            }
            Kind::Element(whole, index) => {
                (self.evaluate_address(whole)?, self.evaluate_index(index)?.wrapping_mul(size))
            }
            Kind::Offset(base, index) => (self.evaluate(base)?, self.evaluate_index(index)?.wrapping_mul(size)),
            _ => return Err(Some(place)),
        };
        match (base, self.types.int(Ty::USIZE)) {
            (Constant::Address { global, offset }, _) => {
                Ok(Constant::Address { global, offset: offset.wrapping_add(step) })
            }
            (Constant::Bits(address), Some(int)) => {
                Ok(Constant::Bits(int.truncate(address.wrapping_add(step as u128))))
            }
            _ => Err(Some(place)),
        }
    }

    fn evaluate_index(&mut self, index: NodeId) -> Evaluated<i64> {
        let bits = self.evaluate_bits(index)?;
        Ok(self.types.int(Ty::SSIZE).ok_or(Some(index))?.extend(bits) as i64)
    }
}
