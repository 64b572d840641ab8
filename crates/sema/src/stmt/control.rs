//! Branches, loops and the jumps out of them.

use thrust_diagnostics::Span;
use thrust_ir::{Local, Op, RegionId, Value};
use thrust_syntax::ast::{Chain, Expr, Loop, Stmt};

use super::defer::Exit;
use crate::analyzer::{Analyzer, error};
use crate::types::Ty;

/// A longer chain of `elif`s is laid out flat, so that its length is no depth.
const MAX_NESTED_BRANCHES: usize = 16;

pub(super) struct LoopState {
    pub label: Value,
    /// The number of guards around the loop.
    pub guards: usize,
    is_left: bool,
    is_continued: bool,
    is_in_step: bool,
}

impl<'a> Analyzer<'a> {
    /// The value of a condition if IR is being made, and whether it is always true.
    fn condition(&mut self, expr: &'a Expr<'a>) -> (Option<Value>, bool) {
        let mark = self.nodes.mark();
        let node = self.expect(expr, Ty::BOOL);
        let is_true = node.is_some_and(|node| self.nodes[node].bits() == Some(1));
        let value = node.filter(|_| self.emits()).map(|node| self.emit(node));
        self.frame.body.has_gaps |= node.is_none();
        self.nodes.release(mark);
        (value, is_true)
    }

    /// Tells whether every branch ends in a terminator.
    pub(super) fn branch(&mut self, chain: Chain<'a, Stmt<'a>>) -> bool {
        let (is_entered, emits) = (self.frame.body.is_reachable, self.emits());
        let (mut is_left, mut terminates) = (false, chain.otherwise.is_some());
        let exit = (chain.branches.len() > MAX_NESTED_BRANCHES).then(|| {
            self.builder.open();
            self.builder.label()
        });
        let mut waiting: Vec<(Option<Value>, RegionId, Span)> = Vec::new();
        for (condition, stmt) in chain.branches {
            let (value, _) = self.condition(condition);
            self.builder.open();
            terminates &= self.inner_statement(stmt);
            is_left |= self.frame.body.is_reachable;
            exit.into_iter().for_each(|exit| self.end_with(Op::Break(exit)));
            let then = self.builder.close();
            self.frame.body.is_reachable = is_entered;
            if exit.is_some() {
                value.into_iter().for_each(|value| self.builder.when(value, then));
            } else {
                waiting.push((value, then, condition.span));
                self.builder.open();
            }
        }
        if let Some(stmt) = chain.otherwise {
            terminates &= self.inner_statement(stmt);
        }
        self.frame.body.is_reachable |= is_left;
        while let Some((value, then, span)) = waiting.pop() {
            let otherwise = self.builder.close();
            self.builder.span = span;
            value.into_iter().for_each(|condition| self.builder.effect(Op::If { condition, then, otherwise }));
        }
        if let Some((exit, region)) = exit.map(|exit| (exit, self.builder.close())).filter(|_| emits) {
            self.builder.place_label(exit, Op::Block(region));
        }
        terminates
    }

    pub(super) fn repeat(&mut self, repetition: &'a Loop<'a>, span: Span) {
        if let Some(start) = repetition.start {
            self.statement(start);
        }
        self.builder.span = span;
        let (label, emits, guards) = (self.builder.label(), self.emits(), self.frame.body.guards.len());
        self.builder.open();
        let mut is_left = false;
        if let Some((value, false)) = repetition.condition.map(|condition| self.condition(condition)) {
            is_left = self.frame.body.is_reachable;
            let then = self.builder.empty_region();
            self.builder.open();
            self.builder.effect(Op::Break(label));
            let otherwise = self.builder.close();
            value.into_iter().for_each(|condition| self.builder.effect(Op::If { condition, then, otherwise }));
        }
        let position = self.frame.body.loops.len();
        self.frame.body.loops.push(LoopState { label, guards, is_left, is_continued: false, is_in_step: false });
        self.inner_statement(&repetition.body);
        let (body, state) = (self.builder.close(), &mut self.frame.body);
        state.is_reachable |= state.loops[position].is_continued;
        state.loops[position].is_in_step = true;
        self.builder.open();
        if let Some(step) = repetition.step {
            self.inner_statement(step);
        }
        let step = self.builder.close();
        self.frame.body.is_reachable = self.frame.body.loops.pop().is_some_and(|state| state.is_left);
        if emits {
            self.builder.place_label(label, Op::Loop { body, step });
        }
    }

    pub(super) fn loop_jump(&mut self, leaves: bool, all: bool, span: Span) {
        let word = format_args!("{}{}", if leaves { "break" } else { "continue" }, if all { "all" } else { "" });
        let body = &mut self.frame.body;
        body.jumps += 1;
        let outermost = body.deferred_in.unwrap_or(0);
        let position = if all { outermost } else { body.loops.len().saturating_sub(1).max(outermost) };
        let problem = match body.loops.get_mut(position) {
            None if outermost > 0 => "cannot leave a `defer`",
            None => "is outside any loop",
            Some(state) if state.is_in_step && !leaves => "cannot stand in the step of its loop",
            Some(state) => {
                *(if leaves { &mut state.is_left } else { &mut state.is_continued }) |= body.is_reachable;
                return self.jump(if leaves { Exit::Break(position) } else { Exit::Continue(position) });
            }
        };
        self.report(error("E0018", format!("`{word}` {problem}")).at(span, ""));
    }

    pub(super) fn return_value(&mut self, value: Option<&'a Expr<'a>>, span: Span) {
        let Some(instance) = self.frame.body.function.map(|function| self.instances[&function]) else { return };
        if self.frame.body.deferred_in.is_some() {
            return self.report(error("E0018", "`return` cannot leave a `defer`").at(span, ""));
        }
        let (ty, name) = (instance.signature.result, self.decls[instance.decl].ast.name);
        let written = self.function_syntax(instance.decl).result.map(|result| result.span);
        let node = match (value, self.types.bare(ty) == Ty::VOID) {
            (Some(value), false) if self.is_tensor(ty) => {
                self.operand(value).and_then(|node| self.tensor_result(self.frame.body.function?, node, written))
            }
            (Some(value), false) => self.operand(value).and_then(|node| self.coerce_for(node, ty, written)),
            (None, false) if self.is_main_without_result(instance.decl) => Some(self.bits(0, Ty::S32, span)),
            (None, false) => {
                let diagnostic =
                    error("E0020", format!("this `return` needs a value of type `{}`", self.show(ty))).at(span, "");
                self.fail(diagnostic.also(written.unwrap_or(name.span), "expected because of this"))
            }
            (None, true) => None,
            // A generic function passes on a result that may be `void`.
            (Some(value), true) => match self.expr(value) {
                Some(node) if self.ty(node) != Ty::VOID => {
                    let diagnostic = error("E0020", format!("`{}` has no result", self.text(name)))
                        .at(value.span, format!("this is `{}`", self.show(self.ty(node))));
                    self.fail(diagnostic.help("a result's type is written after the parameters, without an arrow"))
                }
                node => {
                    node.filter(|_| self.emits()).into_iter().for_each(|node| self.emit_effects(node));
                    None
                }
            },
        };
        node.into_iter().for_each(|node| self.lint_result(node, span));
        match node.filter(|_| self.emits()) {
            Some(node) if self.frame.body.guards.is_empty() => {
                let result = self.emit(node);
                self.builder.span = span;
                return self.end_with(Op::Return(Some(result)));
            }
            Some(node) => {
                let id = self.ir(self.ty(node));
                let local = *self.frame.body.result.get_or_insert_with(|| self.builder.add_local(Local::temporary(id)));
                let address = self.builder.local_address(&mut self.program.types, local);
                self.emit_into(node, address);
            }
            None => {}
        }
        self.builder.span = span;
        self.jump(Exit::Return);
    }
}
