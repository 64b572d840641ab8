//! Assignment, its compound forms, `++` and `--`.

use thrust_diagnostics::Span;
use thrust_syntax::ast::{BinaryOp, Expr, ExprKind, GlobalKind};

use super::{Kind, NodeId};
use crate::analyzer::{Analyzer, error, warning};
use crate::types::Ty;

impl<'a> Analyzer<'a> {
    /// A place that may be written.
    pub fn target(&mut self, expr: &'a Expr<'a>, user: &str) -> Option<NodeId> {
        let place = self.place(expr, user)?;

        let Kind::Global(id) = self.nodes[self.outermost(place)].kind else { return Some(place) };
        let Some(info) = self.globals.get(&id) else {
            return self.fail(error("E0038", "a member of an enum cannot be changed").at(expr.span, ""));
        };
        let name = self.decls[info.decl].ast.name;
        let (what, help) = match info.kind {
            GlobalKind::MutableStatic => return Some(place),
            GlobalKind::Static => ("a static without `mut`", "declare it `static mut`"),
            GlobalKind::Constant => ("a constant", "make it a `var` or a `static mut`"),
        };
        let diagnostic = error("E0038", format!("`{}` cannot be changed", self.text(name))).at(expr.span, "");
        self.fail(diagnostic.also(name.span, format!("it is {what}")).help(help))
    }

    pub(super) fn assignment(
        &mut self,
        op: Option<BinaryOp>,
        target: &'a Expr<'a>,
        value: &'a Expr<'a>,
        span: Span,
    ) -> Option<NodeId> {
        let is_target = |other: &Expr| target.as_name().zip(other.as_name()).is_some_and(|(a, b)| a.symbol == b.symbol);
        if let (None, ExprKind::Step { prefix: false, place, .. }) = (op, value.kind)
            && is_target(place)
        {
            let diagnostic =
                warning("W0038", "this assignment is from the older dialect").at(span, "it steps the variable");
            self.warn(diagnostic.help(format!("write just `{};`", self.quote(value.span, "x++"))));
            return self.expr(value);
        }
        let (place, node) = (self.target(target, "an assignment"), self.operand(value));
        let (place, node) = (place?, node?);
        self.note_part_store(place, span);
        self.lint_accumulator(op, place, node, span);
        if let Some(op) = op {
            return self.update(op, place, node, false, span);
        }
        if let Kind::Variable(id) = self.nodes[place].kind {
            self.note_store(id, span);
        }
        if is_target(value) && !self.nodes[place].has_effects {
            self.warn(warning("W0022", "this assigns a variable to itself").at(span, ""));
        }
        let node = self.coerce_for(node, self.ty(place), Some(target.span))?;
        let node = match self.nodes[place].kind {
            Kind::Variable(id) => self.for_variable(self.variables[id].name, node),
            _ => node,
        };
        Some(self.node(Kind::Assign(place, node), Ty::VOID, span))
    }

    pub(super) fn step(&mut self, op: BinaryOp, prefix: bool, target: &'a Expr<'a>, span: Span) -> Option<NodeId> {
        let word = if op == BinaryOp::Add { "`++`" } else { "`--`" };
        let place = self.target(target, word)?;
        let ty = self.ty(place);
        let one = if self.types.int(self.types.lane(ty)).is_some() {
            self.literal(1, Ty::U8, span)
        } else if self.types.float(self.types.lane(ty)).is_some() {
            self.float_literal(1.0, span)
        } else {
            let text = self.quote(target.span, "p");
            let help =
                self.types.is_pointer(ty).then(|| format!("pointers have no arithmetic: write `{text} = {text}[1]`"));
            let diagnostic = error("E0030", format!("{word} does not apply to `{}`", self.show(ty)));
            return self.fail(diagnostic.at(span, "").maybe_help(help));
        };
        self.update(op, place, one, !prefix, span)
    }

    fn update(&mut self, op: BinaryOp, place: NodeId, operand: NodeId, gives_old: bool, span: Span) -> Option<NodeId> {
        let (ty, target) = (self.ty(place), self.nodes[place].span);
        if let Kind::Variable(id) = self.nodes[place].kind {
            self.variables[id].is_stepped = true;
        }
        let current = self.node(Kind::Current, ty, target);
        let result = self.binary(op, current, operand, span)?;
        if self.types.is_number(self.ty(result)) && !self.accepts(result, ty) {
            // The operand is what has to change, so it takes the blame.
            self.coerce_for(operand, ty, Some(target))?;
        }
        let value = self.coerce_for(result, ty, Some(target))?;
        Some(self.node(Kind::Update { place, value, gives_old }, ty, span))
    }
}
