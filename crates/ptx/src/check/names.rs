//! Scopes. Variables and functions are visible from their declaration on; a label in the whole of its block.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Report;
use crate::*;

pub(super) fn check(module: &Module<'_>, report: &mut Report) {
    let mut resolver = Resolver { scopes: vec![Names::default()], unreadable: FxHashSet::default(), report };
    resolver.statements(&module.statements);
}

#[derive(Default)]
struct Names<'a> {
    single: FxHashMap<&'a str, Declared>,
    /// `%r<4>`, by its stem.
    ranges: FxHashMap<&'a str, (u64, Span)>,
}

#[derive(Clone, Copy)]
struct Declared {
    span: Span,
    /// Prototypes and `.extern` variables may be repeated.
    is_definition: bool,
}

impl Names<'_> {
    /// The range that holds `name`. As in `ptxas`, the stem is what stands before all the digits.
    fn range_of(&self, name: &str) -> Option<Span> {
        let (stem, digits) = split_number(name);
        let (count, span) = self.ranges.get(stem)?;
        digits.parse::<u64>().is_ok_and(|index| index < *count).then_some(*span)
    }
}

fn split_number(name: &str) -> (&str, &str) {
    name.split_at(name.trim_end_matches(|last: char| last.is_ascii_digit()).len())
}

struct Resolver<'a, 'r> {
    scopes: Vec<Names<'a>>,
    /// The words of directives with syntax errors, which may have been meant as declarations.
    unreadable: FxHashSet<&'a str>,
    report: &'r mut Report,
}

impl<'a> Resolver<'a, '_> {
    fn statements(&mut self, statements: &[Statement<'a>]) {
        for statement in statements {
            match &statement.kind {
                StatementKind::Label(label)
                | StatementKind::BranchTargets { label, .. }
                | StatementKind::CallTargets { label, .. } => self.declare(*label, true),
                StatementKind::CallPrototype(prototype) => self.declare(prototype.label, true),
                StatementKind::Invalid(text) if text.starts_with('.') || text.contains(": ") => {
                    self.unreadable.extend(text.split(|each: char| !each.is_alphanumeric() && !"_$%".contains(each)));
                }
                _ => {}
            }
        }
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement<'a>) {
        match &statement.kind {
            StatementKind::Instruction(instruction) => self.instruction(instruction),
            StatementKind::Declaration(declaration) => self.declaration(declaration),
            StatementKind::Function(function) => self.function(function),
            StatementKind::Block(block) => self.scoped(|resolver| resolver.statements(&block.statements)),
            StatementKind::Alias { alias, target } => {
                [alias, target].into_iter().for_each(|name| self.resolve(*name, "function"))
            }
            StatementKind::CallTargets { targets, .. } => {
                targets.iter().for_each(|name| self.resolve(*name, "function"))
            }
            StatementKind::BranchTargets { targets, .. } => {
                targets.iter().for_each(|target| self.branch_target(target))
            }
            _ => {}
        }
    }

    fn scoped(&mut self, inside: impl FnOnce(&mut Self)) {
        self.scopes.push(Names::default());
        inside(self);
        self.scopes.pop();
    }

    fn function(&mut self, function: &Function<'a>) {
        self.declare(function.name, function.body.is_some());
        let Some(body) = &function.body else { return };
        self.scoped(|resolver| {
            function.results.iter().chain(&function.parameters).for_each(|each| resolver.declaration(each));
            for directive in &function.directives {
                if let DirectiveKind::Declaration(declaration) = &directive.kind {
                    resolver.declaration(declaration);
                }
            }
            resolver.statements(&body.statements);
        });
    }

    fn declaration(&mut self, declaration: &Declaration<'a>) {
        for variable in &declaration.variables {
            match variable.count {
                Some(count) => self.declare_range(variable.name, count),
                None => self.declare(variable.name, matches!(declaration.linkage, None | Some(Linkage::Visible))),
            }
            variable.initializer.iter().for_each(|initializer| self.initializer(initializer));
        }
    }

    fn initializer(&mut self, initializer: &Initializer<'a>) {
        match &initializer.kind {
            InitializerKind::Value(value) => value.for_each_symbol(&mut |name| self.resolve(name, "symbol")),
            InitializerKind::List(elements) => elements.iter().for_each(|element| self.initializer(element)),
            InitializerKind::Field { .. } => {}
        }
    }

    fn instruction(&mut self, instruction: &Instruction<'a>) {
        instruction.predicate.iter().for_each(|predicate| self.resolve(predicate.register, "register"));
        for operand in &instruction.operands {
            let what = match (instruction.opcode, &operand.kind) {
                (Opcode::Bra | Opcode::Brx, _) => "label",
                (Opcode::Call, OperandKind::Name(_)) => "function",
                _ => "symbol",
            };
            operand.for_each_name(&mut |name| self.resolve(name, what));
        }
    }

    fn branch_target(&mut self, target: &BranchTarget<'a>) {
        let Some(count) = target.count else { return self.resolve(target.name, "label") };
        // No more labels can be missing than are declared, so a huge count ends early.
        let declared = self.scopes.iter().map(|scope| scope.single.len() as u64).sum::<u64>();
        let mut labels = (0..count.min(declared + 1)).map(|index| format!("{}{index}", target.name.text));
        if let Some(missing) = labels.find(|label| !self.is_declared(label)) {
            self.report.add(Diagnostic::error(target.span, format!("undeclared label `{missing}`")));
        }
    }

    fn declare(&mut self, name: Name<'a>, is_definition: bool) {
        let Some(scope) = self.scopes.last_mut() else { return };
        let single = scope.single.get(name.text).filter(|earlier| earlier.is_definition);
        match single.map(|earlier| earlier.span).or_else(|| scope.range_of(name.text)) {
            Some(earlier) if is_definition => self.redeclared(name.text, name.span, earlier),
            Some(_) => {}
            None => _ = scope.single.insert(name.text, Declared { span: name.span, is_definition }),
        }
    }

    fn declare_range(&mut self, stem: Name<'a>, count: u64) {
        let Some(scope) = self.scopes.last_mut() else { return };
        if let Some((earlier_count, earlier)) = scope.ranges.insert(stem.text, (count, stem.span))
            && earlier_count.min(count) > 0
        {
            self.redeclared(&format!("{}0", stem.text), stem.span, earlier);
        }
    }

    fn redeclared(&mut self, name: &str, one: Span, other: Span) {
        let (first, second) = if one.start < other.start { (one, other) } else { (other, one) };
        let error = Diagnostic::error(second, format!("`{name}` is defined twice in this scope"));
        self.report.add(error.related(first, "first defined here"));
    }

    fn is_declared(&self, name: &str) -> bool {
        self.scopes.iter().rev().any(|scope| scope.range_of(name).is_some() || scope.single.contains_key(name))
            || SpecialRegister::classify(name).is_some()
            || self.unreadable.contains(name)
            || self.unreadable.contains(split_number(name).0)
    }

    fn resolve(&mut self, name: Name<'a>, what: &str) {
        if self.is_declared(name.text) || !self.report.has_room_for(Severity::Error) {
            return;
        }
        let (stem, digits) = split_number(name.text);
        let range = self.scopes.iter().rev().find_map(|scope| scope.ranges.get(stem)).filter(|_| !digits.is_empty());
        let what = if name.text.starts_with('%') { "register" } else { what };
        let error = Diagnostic::error(name.span, format!("undeclared {what} `{}`", name.text));
        self.report.add(match range {
            Some(&(count @ 1.., span)) => error
                .related(span, "the range is declared here")
                .help(format!("`{stem}<{count}>` ends at `{stem}{}`", count - 1)),
            _ => {
                let declared = self.scopes.iter().flat_map(|scope| scope.single.keys().copied());
                let special = SpecialRegister::ALL.iter().map(|register| register.name());
                error.suggest("", name.text, declared.chain(special))
            }
        });
    }
}
