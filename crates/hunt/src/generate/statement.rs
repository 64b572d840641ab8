//! Statements. Every loop counts a few rounds with a variable that nothing else writes.

use super::expression::{Access, is_int};
use super::{Context, Generator};
use crate::program::*;

const MAX_NESTING: u32 = 4;

impl Generator {
    pub(super) fn statement(&mut self, body: &mut Vec<Statement>, nesting: u32) {
        self.statements_left = self.statements_left.saturating_sub(1);
        let statement = match self.random.u32(..if nesting < MAX_NESTING { 22 } else { 12 }) {
            0..2 => Some(self.declaration()),
            2 => self.pointer_declaration(),
            3..6 => self.assignment(),
            6..8 => self.compound_assignment(),
            8 => self.increment(&is_int, 1).map(Statement::Evaluate),
            9 | 10 => self.call_statement(),
            11 => None,
            12 | 13 => Some(self.branch(nesting)),
            14..17 if self.context.is_in_loop => Some(self.guarded_exit(nesting)),
            14..20 => Some(self.counted_loop(nesting)),
            20 if self.one_in(2) => Some(Statement::Block(self.block(nesting))),
            _ => Some(self.defer(nesting)),
        };
        body.push(statement.unwrap_or_else(|| {
            let int = self.int();
            Statement::Observe(self.integer(int, 3))
        }));
    }

    fn block(&mut self, nesting: u32) -> Vec<Statement> {
        let (outside, mut body) = (self.visible.len(), Vec::new());
        for _ in 0..self.random.u32(1..=3).min(self.statements_left.max(1)) {
            self.statement(&mut body, if self.statements_left == 0 { MAX_NESTING } else { nesting + 1 });
        }
        self.observe_from(outside, &mut body);
        self.visible.truncate(outside);
        body
    }

    fn within<T>(&mut self, context: Context, make: impl FnOnce(&mut Generator) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let made = make(self);
        self.context = outer;
        made
    }

    pub(super) fn declaration(&mut self) -> Statement {
        let ty = self.value_type();
        let value = self.expression(&ty, 3);
        Statement::Declare(self.variable(ty, true), value)
    }

    /// A pointer is never assigned again: SPIR-V has to know which variable it points into.
    fn pointer_declaration(&mut self) -> Option<Statement> {
        let (place, target) = self.place(Access::Address, &|_| true, 2)?;
        let ty = Type::Pointer(target.into());
        Some(Statement::Declare(self.variable(ty.clone(), true), Expr { ty, kind: ExprKind::Address(place) }))
    }

    fn assignment(&mut self) -> Option<Statement> {
        let (place, ty) = self.place(Access::Write, &|_| true, 2)?;
        Some(Statement::Assign(place, None, self.expression(&ty, 3)))
    }

    fn compound_assignment(&mut self) -> Option<Statement> {
        let (place, Type::Int(int)) = self.place(Access::Write, &is_int, 2)? else { return None };
        let (operator, operand) = self.operation(int, 2);
        Some(Statement::Assign(place, Some(operator), operand))
    }

    pub(super) fn call_statement(&mut self) -> Option<Statement> {
        let call = self.call(None, 2)?;
        let ExprKind::Call { function, .. } = call.kind else { return None };
        Some(match self.functions[function].result {
            Some(_) => Statement::Declare(self.variable(call.ty.clone(), true), call),
            None => Statement::Evaluate(call),
        })
    }

    fn exit(&mut self) -> Option<Statement> {
        let Context { is_in_loop, is_deferred, result, .. } = self.context.clone();
        match self.random.u32(..9) {
            _ if is_deferred && !is_in_loop => None,
            _ if is_deferred => Some(Statement::Jump(self.pick(&[Jump::Break, Jump::Continue]))),
            0 => Some(Statement::Return(result.map(|ty| self.expression(&ty, 2)))),
            _ if !is_in_loop => None,
            _ => Some(Statement::Jump(self.pick(&[Jump::Break, Jump::Continue, Jump::BreakAll, Jump::ContinueAll]))),
        }
    }

    /// At most one side leaves, since nothing may follow an `if` whose sides all do.
    fn branch(&mut self, nesting: u32) -> Statement {
        let condition = self.condition(2);
        let mut sides = [self.block(nesting), if self.one_in(2) { self.block(nesting) } else { Vec::new() }];
        if self.one_in(2) {
            sides[self.random.usize(..2)].extend(self.exit());
        }
        let [then, otherwise] = sides;
        Statement::If(condition, then, otherwise)
    }

    fn guarded_exit(&mut self, nesting: u32) -> Statement {
        let condition = self.condition(2);
        let mut then = if self.one_in(3) { self.block(nesting) } else { Vec::new() };
        then.extend(self.exit());
        Statement::If(condition, then, Vec::new())
    }

    fn defer(&mut self, nesting: u32) -> Statement {
        let context = Context { is_in_loop: false, is_deferred: true, ..self.context.clone() };
        Statement::Defer(self.within(context, |this| this.block(nesting + 1)))
    }

    fn counted_loop(&mut self, nesting: u32) -> Statement {
        let (int, outside) = (self.int(), self.visible.len());
        let mut rounds = match self.one_in(2) {
            true => self.integer(int, 1).with(Operator::And, Expr::literal(int, 3)),
            false => Expr::literal(int, self.random.u128(1..=5)),
        };
        let counter = self.variable(Type::Int(int), false);
        let count = |is_up| Expr::int(int, ExprKind::Increment { place: Place::of(&counter), is_up, is_prefix: false });
        let (mut start, mut step, mut condition, mut body) = (Expr::literal(int, 0), None, None, Vec::new());
        match self.random.u32(..4) {
            0 => {
                std::mem::swap(&mut start, &mut rounds);
                condition = Some(Expr::read(&counter).compared(Operator::Greater, rounds));
                body.push(Statement::Evaluate(count(false)));
            }
            1 => {
                let is_done = count(true).compared(Operator::GreaterOrEqual, rounds);
                body.push(Statement::If(is_done, vec![Statement::Jump(Jump::Break)], Vec::new()));
            }
            _ => {
                (condition, step) =
                    (Some(Expr::read(&counter).compared(Operator::Less, rounds)), Some(count(true).into()))
            }
        }
        self.within(Context { is_in_loop: true, ..self.context.clone() }, |this| {
            body.extend(this.block(nesting));
            body.extend(this.one_in(2).then(|| this.guarded_exit(MAX_NESTING)));
            body.push(Statement::Observe(Expr::read(&counter)));
            body.extend(this.one_in(10).then(|| this.exit()).flatten());
        });
        self.visible.truncate(outside);
        Statement::Loop { counter, start, condition, step, body }
    }
}
