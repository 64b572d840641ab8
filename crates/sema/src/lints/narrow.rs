//! Types that are narrow by accident: a literal has the smallest that holds it, and nothing is promoted.

use thrust_diagnostics::{Diagnostic, Span};
use thrust_ir::{BinaryOp, TypeId, fold};
use thrust_syntax::ast;

use crate::analyzer::{Analyzer, warning};
use crate::expr::{Kind, NodeId};
use crate::stmt::VariableId;
use crate::types::Ty;

impl Analyzer<'_> {
    /// Whether C would have promoted it.
    fn is_narrow_int(&self, ty: Ty) -> bool {
        self.types.int(ty).is_some_and(|int| int.bits < 32)
    }

    /// The bits of a settled literal, if a variable that takes its type may be narrower than was meant.
    pub fn narrow_literal(&self, node: NodeId) -> Option<u32> {
        let is_narrow = self.is_narrow_int(self.ty(node)) || self.ty(node) == Ty::F32;
        self.nodes[node].bits().filter(|_| is_narrow).map(|bits| bits as u32)
    }

    /// The variable that a node is, if its type is that of such a literal.
    pub fn typed_by_literal(&self, node: NodeId) -> Option<VariableId> {
        let Kind::Variable(id) = self.nodes[node].kind else { return None };
        self.variables[id].narrow_literal.map(|_| id)
    }

    /// Adds why such a variable has its type.
    pub fn explain_narrow(&self, diagnostic: Diagnostic, id: VariableId) -> Diagnostic {
        let (name, ty) = (self.variables[id].name, self.variables[id].ty);
        let (label, wider) = match self.types.int(ty) {
            Some(int) if int.signed => (format!("a small literal makes this an `{}`", self.show(ty)), "s32"),
            Some(_) => (format!("a small literal makes this a `{}`", self.show(ty)), "u32"),
            None => ("its literal makes this an `f32`".into(), "f64"),
        };
        diagnostic.also(name.span, label).help(format!("give it a type: `var {}: {wider} = …`", self.text(name)))
    }

    /// Warns of a counter that cannot reach its bound, once its scope has ended.
    pub(super) fn lint_counter(&mut self, id: VariableId) {
        let variable = &self.variables[id];
        if let Some(bound) = variable.wider_bound.filter(|_| variable.is_stepped) {
            let diagnostic = warning("W0037", format!("`{}` wraps after 255", self.text(variable.name)));
            self.warn(self.explain_narrow(diagnostic.at(bound, "so it may never get here"), id));
        }
    }

    /// Warns of `var sum := 0;` with `sum += value` in a loop, and of `var sum := 0.0;` that is given an `f64`.
    pub fn lint_accumulator(&mut self, op: Option<ast::BinaryOp>, place: NodeId, value: NodeId, span: Span) {
        let Some(id) = self.typed_by_literal(place).filter(|_| !self.nodes[value].is_literal) else { return };
        let (name, ty) = (self.text(self.variables[id].name), self.variables[id].ty);
        let is_repeated = self.frame.body.position().loops > self.variables[id].stores.declared.loops;
        let grows = is_repeated && matches!(op, Some(ast::BinaryOp::Add | ast::BinaryOp::Multiply));
        let diagnostic = match self.types.int(ty) {
            Some(int) if grows => {
                warning("W0037", format!("`{name}` wraps after {}", int.max())).at(span, "and it grows in this loop")
            }
            None if self.has_double_operand(value) => warning("W0037", format!("`{name}` keeps only about 7 digits"))
                .at(self.nodes[value].span, "this `f64` is rounded"),
            _ => return,
        };
        self.warn_of_value(self.explain_narrow(diagnostic, id));
    }

    /// The widest operand of open arithmetic that is no literal. A shift's count is no operand.
    fn widest_operand(&mut self, node: NodeId) -> Option<NodeId> {
        match self.nodes[node].kind {
            _ if self.nodes[node].is_literal => None,
            Kind::Arithmetic(BinaryOp::ShiftLeft | BinaryOp::ShiftRight, operand, _) | Kind::Prefix(_, operand) => {
                self.widest_operand(operand)
            }
            Kind::Arithmetic(_, left, right) => {
                let operands = [self.widest_operand(left), self.widest_operand(right)];
                operands.into_iter().flatten().max_by_key(|&operand| self.layout(self.ty(operand)).size)
            }
            _ => Some(self.read_implicitly(node)),
        }
    }

    fn has_double_operand(&mut self, node: NodeId) -> bool {
        self.widest_operand(node).is_some_and(|operand| self.ty(operand) == Ty::F64)
    }

    /// Warns of `x + dx` with a `u32` and an `s8`, which is an `s8` where it gives a variable or a generic its type.
    pub fn lint_own_type(&mut self, node: NodeId) {
        let ty = self.ty(node);
        if !matches!(self.nodes[node].kind, Kind::Arithmetic(..)) || !self.is_narrow_int(ty) {
            return;
        }
        let Some(wide) = self.widest_operand(node) else { return };
        if self.layout(self.ty(wide)).size > self.layout(ty).size {
            let diagnostic = warning("W0037", format!("this result is cut to `{}`", self.show(ty)))
                .at(self.nodes[node].span, "")
                .also(self.nodes[wide].span, format!("this is `{}`", self.show(self.ty(wide))))
                .note("every signed type ranks above every unsigned one, and `var step := -1;` declares an `s8`");
            self.warn_of_value(diagnostic.help("give the signed operand a wider type, such as `s32`"));
        }
    }

    /// Warns of `width * height` after `var width := 640;`, which wraps with the variables' first values.
    pub fn lint_narrow_arithmetic(&mut self, op: BinaryOp, operands: [NodeId; 2], ty: Ty, span: Span) -> Option<()> {
        let int = self.types.int(ty).filter(|_| self.is_narrow_int(ty))?;
        let id = operands.into_iter().find_map(|operand| self.typed_by_literal(operand))?;
        let first_value = |operand: NodeId| match self.typed_by_literal(operand).map(|id| &self.variables[id]) {
            Some(variable) if variable.is_stepped || variable.stores.count > 0 => None,
            Some(variable) => Some(self.types.int(variable.ty)?.extend(variable.narrow_literal?.into())),
            None => self.int_value(operand),
        };
        let (left, right) = (first_value(operands[0])? as u128, first_value(operands[1])? as u128);
        let exact = fold::binary(&self.program.types, op, TypeId::S128, left, right)? as i128;
        if matches!(op, BinaryOp::Add | BinaryOp::Multiply | BinaryOp::ShiftLeft) && !int.holds(exact) {
            let diagnostic = warning("W0037", format!("{exact} does not fit in `{}`", self.show(ty)));
            let diagnostic = diagnostic.at(span, format!("it becomes {}", int.extend(int.truncate(exact as u128))));
            self.warn_of_value(self.explain_narrow(diagnostic, id));
        }
        Some(())
    }
}
