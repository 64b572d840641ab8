//! Function bodies, blocks and simple statements.

mod control;
mod defer;
mod variable;

use control::LoopState;
use defer::Guard;
use thrust_diagnostics::Span;
use thrust_ir::{Definition, FunctionId, Local, LocalId, Op, Value};
use thrust_syntax::ast::{Expr, ExprKind, FunctionBody, Stmt, StmtKind};
pub(crate) use variable::{Variable, VariableId};

use crate::analyzer::{Analyzer, error, warning};
use crate::expr::Kind;
use crate::items::Instance;
use crate::names::Meaning;
use crate::types::Ty;

/// What is known at a point in a function's body.
#[derive(Default)]
pub(crate) struct BodyState {
    pub function: Option<FunctionId>,
    /// Where the bindings of the innermost block start, and where its text ends.
    pub block_floor: usize,
    block_end: u32,
    /// Where the operand of the innermost `deref` starts.
    pub under_deref: Option<u32>,
    /// What the place of the compound assignment that is being emitted held.
    pub current: Option<Value>,
    /// The list of a variadic function's extra arguments.
    pub argument_list: Option<LocalId>,
    pub extents: crate::tensors::NamedExtents,
    pub is_reachable: bool,
    /// Whether only the type of the expression is wanted.
    pub is_unevaluated: bool,
    /// Whether a statement with an error may have been meant to leave the function.
    has_gaps: bool,
    /// How many `@if`s have been passed. Code that one makes unreachable is reached in other builds.
    conditionals: u32,
    /// How many `break`s and `continue`s have been passed.
    jumps: u32,
    loops: Vec<LoopState>,
    guards: Vec<Guard>,
    /// Inside a `defer`, the number of loops around it.
    pub deferred_in: Option<usize>,
    /// Holds the result while deferred statements run.
    result: Option<LocalId>,
}

/// Equal for two statements when running the first leads straight to the second, or out of the function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Position {
    block_end: u32,
    jumps: u32,
    pub loops: usize,
}

impl BodyState {
    pub fn position(&self) -> Position {
        Position { block_end: self.block_end, jumps: self.jumps, loops: self.loops.len() }
    }
}

impl<'a> Analyzer<'a> {
    /// Whether IR is made for the code here.
    pub fn emits(&self) -> bool {
        self.frame.body.is_reachable && self.makes_code && !self.failed
    }

    /// Checks a function's body and gives it its IR, unless that has begun.
    pub fn define_function(&mut self, id: FunctionId) {
        let Some(instance) = self.instances.get_mut(&id).filter(|instance| !instance.is_started) else { return };
        instance.is_started = true;
        let instance = *instance;
        let FunctionBody::Block(block) = self.function_syntax(instance.decl).body else { return };
        let is_nested = self.frame.body.function.is_some();
        let outer = is_nested.then(|| std::mem::take(&mut self.builder));
        self.in_declaration(instance.decl, instance.arguments, instance.origin, |this| {
            this.check_body(id, instance, block)
        });
        self.program.functions[id].definition = Definition::Code(self.builder.finish());
        if let Some(outer) = outer {
            self.builder = outer;
        }
    }

    fn check_body(&mut self, id: FunctionId, instance: Instance<'a>, block: &'a Stmt<'a>) {
        let (block_floor, first_variable) = (self.scopes.len(), self.variables.len());
        let body = BodyState {
            function: Some(id),
            block_floor,
            block_end: block.span.end,
            is_reachable: true,
            ..BodyState::default()
        };
        self.frame.body = body;
        let (syntax, signature) = (self.function_syntax(instance.decl), instance.signature);
        if signature.counted {
            let count = Local::temporary(self.ir(Ty::USIZE));
            self.builder.add_local(count);
        }
        for (parameter, &ty) in syntax.parameters.iter().zip(signature.parameters) {
            let variable = self.add_variable(parameter.name, ty, 1, false);
            self.variables[variable].is_parameter = true;
            self.variables[variable].has_generic_type = self.names_type_parameter(parameter.ty.span);
            self.bind(parameter.name, Meaning::Variable(variable));
        }
        self.builder.span = self.program.functions[id].span;
        if signature.variadic {
            self.frame.body.argument_list = Some(self.start_argument_list().0);
        }
        self.read_named_extents(id, first_variable);
        self.statement(block);
        let decl = self.decls[instance.decl];
        if !decl.is_public && !self.is_main(instance.decl) {
            self.lint_variables(first_variable);
        }
        let closing = Span::new(block.span.end - 1, block.span.end);
        match syntax.result.filter(|_| self.types.bare(signature.result) != Ty::VOID) {
            _ if !self.frame.body.is_reachable || self.frame.body.has_gaps => {}
            _ if self.is_main_without_result(instance.decl) => self.return_value(None, closing),
            Some(result) => {
                let diagnostic =
                    error("E0019", format!("`{}` can reach its end without a `return`", self.text(decl.ast.name)));
                self.report(diagnostic.at(closing, "some path gets here").also(result.span, "it promises this result"));
            }
            None => {
                self.builder.span = closing;
                self.builder.effect(Op::Return(None));
            }
        }
    }

    /// Runs in a scope of its own, whose text ends at `end`.
    fn scoped<T>(&mut self, end: u32, run: impl FnOnce(&mut Self) -> T) -> T {
        let (bindings, variables, body) = (self.scopes.len(), self.variables.len(), &mut self.frame.body);
        let (outer, guards) = ((body.block_floor, body.block_end), body.guards.len());
        (body.block_floor, body.block_end) = (bindings, end);
        let result = run(self);
        self.builder.span = Span::new(end - 1, end);
        while self.frame.body.guards.len() > guards {
            self.close_guard();
        }
        self.lint_variables(variables);
        self.scopes.truncate(bindings);
        self.variables.truncate(variables);
        (self.frame.body.block_floor, self.frame.body.block_end) = outer;
        result
    }

    /// A statement in a scope of its own.
    fn inner_statement(&mut self, stmt: &'a Stmt<'a>) -> bool {
        match stmt.kind {
            StmtKind::Block(_) => self.statement(stmt),
            _ => self.scoped(stmt.span.end, |this| this.statement(stmt)),
        }
    }

    /// Tells whether the statement ends in a terminator, by its text alone.
    fn statement(&mut self, stmt: &'a Stmt<'a>) -> bool {
        let mark = self.nodes.mark();
        self.builder.span = stmt.span;
        let terminates = self.deeper(stmt.span, |this| Some(this.dispatch(stmt)));
        self.nodes.release(mark);
        terminates == Some(true)
    }

    fn dispatch(&mut self, stmt: &'a Stmt<'a>) -> bool {
        match stmt.kind {
            StmtKind::Block(statements) => return self.scoped(stmt.span.end, |this| this.sequence(statements)),
            StmtKind::If(chain) => return self.branch(chain),
            StmtKind::Variable(variable) => self.declare_variable(variable, stmt.span),
            StmtKind::Declaration(declaration) => self.declare_in_block(declaration, stmt.span),
            StmtKind::Conditional(chain) => {
                self.frame.body.conditionals += 1;
                match self.choose_branch(chain, stmt.span, |branch| branch.span) {
                    Some(branch) => drop(self.statement(branch)),
                    None => self.frame.body.has_gaps = true,
                }
            }
            StmtKind::Loop(repetition) => self.scoped(stmt.span.end, |this| this.repeat(repetition, stmt.span)),
            StmtKind::Break { all } => self.loop_jump(true, all, stmt.span),
            StmtKind::Continue { all } => self.loop_jump(false, all, stmt.span),
            StmtKind::Return(value) => self.return_value(value, stmt.span),
            StmtKind::Defer(cleanup) => self.defer(|this| _ = this.inner_statement(cleanup)),
            StmtKind::Expr(Expr { kind: ExprKind::Unreachable, .. }) => self.end_with(Op::Unreachable),
            StmtKind::Expr(expr) => self.expression_statement(expr),
            StmtKind::Unparsed(errors) => {
                errors.iter().for_each(|diagnostic| self.report(diagnostic.clone()));
                self.frame.body.has_gaps = true;
            }
            StmtKind::Broken(name) => {
                name.into_iter().for_each(|name| self.scopes.bind(name, Meaning::Broken));
                self.frame.body.has_gaps = true;
            }
        }
        is_terminator(stmt)
    }

    fn sequence(&mut self, statements: &'a [Stmt<'a>]) -> bool {
        let (mut terminates, mut terminator, mut dead_end) = (false, None, None);
        for stmt in statements {
            if let Some(terminator) = terminator.take() {
                let code = if is_terminator(stmt) { "E0015" } else { "E0014" };
                let diagnostic = error(code, "this statement can never run").at(stmt.span, "");
                self.report(diagnostic.also(terminator, "the block ends here"));
            } else if let Some(dead_end) = dead_end.take().filter(|_| !is_terminator(stmt)) {
                let diagnostic = warning("W0034", "this statement can never run").at(stmt.span, "");
                self.warn(diagnostic.also(dead_end, "this never finishes"));
            }
            let (was_reachable, conditionals) = (self.frame.body.is_reachable, self.frame.body.conditionals);
            let ends = self.statement(stmt);
            let body = &self.frame.body;
            if ends && !terminates && !matches!(stmt.kind, StmtKind::Block(_)) {
                terminator = Some(stmt.span);
            } else if was_reachable && !body.is_reachable && body.conditionals == conditionals {
                dead_end = Some(stmt.span);
            }
            terminates |= ends;
        }
        terminates
    }

    /// Appends a jump, after which nothing is reached.
    fn end_with(&mut self, op: Op) {
        if self.emits() {
            self.builder.effect(op);
        }
        self.frame.body.is_reachable = false;
    }

    fn expression_statement(&mut self, expr: &'a Expr<'a>) {
        let Some(node) = self.expr(expr).and_then(|node| self.natural(node)) else {
            self.frame.body.has_gaps |= matches!(expr.kind, ExprKind::Call(..));
            return;
        };
        self.lint_statement(expr, node);
        if self.emits() {
            self.emit_effects(node);
        }
        if let Kind::Call(callee, _) = self.nodes[node].kind
            && let Kind::Function(function) = self.nodes[callee].kind
            && self.program.functions[function].hints.no_return
        {
            self.end_with(Op::Unreachable);
        }
    }
}

fn is_terminator(stmt: &Stmt) -> bool {
    matches!(
        stmt.kind,
        StmtKind::Break { .. }
            | StmtKind::Continue { .. }
            | StmtKind::Return(_)
            | StmtKind::Expr(Expr { kind: ExprKind::Unreachable, .. })
    )
}
