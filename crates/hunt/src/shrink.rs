//! Making a failing program small, one edit at a time.

use crate::interpret::answers;
use crate::program::*;

/// The smallest program found for which `still_fails` holds. It is asked only about programs with defined answers, but
/// they may be invalid in code that never runs.
pub fn shrink(mut program: Program, mut still_fails: impl FnMut(&Program) -> bool) -> Program {
    loop {
        let mut has_shrunk = false;
        for edits_expressions in [false, true] {
            let mut position = 0;
            while let Some(smaller) = edited(&program, edits_expressions, position) {
                if answers(&smaller).is_ok() && still_fails(&smaller) {
                    (program, has_shrunk) = (smaller, true);
                } else {
                    position += 1;
                }
            }
        }
        if !has_shrunk {
            return program;
        }
    }
}

/// The program after the edit at that position, in the order of a walk from the entry inwards.
fn edited(program: &Program, edits_expressions: bool, position: usize) -> Option<Program> {
    let mut smaller = program.clone();
    let mut editor = Editor { structs: &program.structs, edits_expressions, to_pass: position, called: Vec::new() };
    let mut is_edited = editor.block(&mut smaller.entry.body) || editor.block(&mut smaller.audit.body);
    for (id, function) in smaller.functions.iter_mut().enumerate().rev() {
        is_edited = is_edited || editor.called.contains(&id) && editor.block(&mut function.body);
    }
    (is_edited || smaller.constants.iter_mut().any(|(_, value)| editor.expression(value))).then_some(smaller)
}

/// Each method tells whether it made the edit.
struct Editor<'p> {
    structs: &'p [Struct],
    edits_expressions: bool,
    to_pass: usize,
    called: Vec<usize>,
}

impl Editor<'_> {
    fn choose<T>(&mut self, edits: Vec<T>) -> Option<T> {
        let position = self.to_pass;
        self.to_pass = position.saturating_sub(edits.len());
        edits.into_iter().nth(position)
    }

    /// Last first, since what comes later uses what comes before.
    fn block(&mut self, statements: &mut Vec<Statement>) -> bool {
        for position in (0..statements.len()).rev() {
            let edits = if self.edits_expressions { Vec::new() } else { replacements(&statements[position]) };
            if let Some(replacement) = self.choose(edits) {
                statements.splice(position..=position, replacement);
                return true;
            }
            if self.statement(&mut statements[position]) {
                return true;
            }
        }
        false
    }

    fn statement(&mut self, statement: &mut Statement) -> bool {
        match statement {
            Statement::Declare(_, value) | Statement::Observe(value) | Statement::Return(Some(value)) => {
                self.expression(value)
            }
            Statement::Evaluate(value) => self.inside(value),
            Statement::Assign(place, _, value) => self.place(place) || self.expression(value),
            Statement::If(condition, then, otherwise) => {
                self.expression(condition) || self.block(then) || self.block(otherwise)
            }
            Statement::Loop { start, condition, body, .. } => {
                self.expression(start) || condition.iter_mut().any(|each| self.inside(each)) || self.block(body)
            }
            Statement::Block(statements) | Statement::Defer(statements) => self.block(statements),
            Statement::Jump(_) | Statement::Return(None) => false,
        }
    }

    fn place(&mut self, place: &mut Place) -> bool {
        place.path.iter_mut().any(|step| if let Step::Index(index) = step { self.expression(index) } else { false })
    }

    fn expression(&mut self, expr: &mut Expr) -> bool {
        let edits = if self.edits_expressions { simpler(expr, self.structs) } else { Vec::new() };
        self.choose(edits).map(|simpler| *expr = simpler).is_some() || self.inside(expr)
    }

    fn inside(&mut self, expr: &mut Expr) -> bool {
        match &mut expr.kind {
            ExprKind::Read(place) | ExprKind::Address(place) | ExprKind::Increment { place, .. } => {
                return self.place(place);
            }
            ExprKind::Call { function, .. } => self.called.push(*function),
            _ => {}
        }
        operands(expr).iter_mut().any(|operand| self.expression(operand))
    }
}

fn replacements(statement: &Statement) -> Vec<Vec<Statement>> {
    let inner = match statement {
        Statement::If(_, then, otherwise) => vec![then.clone(), otherwise.clone()],
        Statement::Block(statements) | Statement::Defer(statements) => vec![statements.clone()],
        Statement::Loop { counter, start, body, .. } => {
            vec![[Statement::Declare(counter.clone(), start.clone())].into_iter().chain(body.clone()).collect()]
        }
        _ => Vec::new(),
    };
    [Vec::new()].into_iter().chain(inner.into_iter().filter(|statements| !statements.is_empty())).collect()
}

fn operands(expr: &mut Expr) -> &mut [Expr] {
    match &mut expr.kind {
        ExprKind::Negate(operand) | ExprKind::Not(operand) | ExprKind::Cast(operand) | ExprKind::Widen(operand) => {
            std::slice::from_mut(operand)
        }
        ExprKind::Binary(_, operands) | ExprKind::Float(_, operands) => &mut operands[..],
        ExprKind::Aggregate(operands) | ExprKind::Call { arguments: operands, .. } => operands,
        ExprKind::Literal(_) | ExprKind::Read(_) | ExprKind::Address(_) | ExprKind::Increment { .. } => &mut [],
    }
}

/// Expressions of the same type with less in them.
fn simpler(expr: &mut Expr, structs: &[Struct]) -> Vec<Expr> {
    let ty = expr.ty.clone();
    if matches!(expr.kind, ExprKind::Literal(0 | 1) | ExprKind::Address(_) | ExprKind::Aggregate(_)) {
        return Vec::new();
    }
    let constants = [false, true].map(|value| filled(&ty, value, structs));
    constants.into_iter().chain(operands(expr).iter().filter(|operand| operand.ty == ty).cloned()).collect()
}
