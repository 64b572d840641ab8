//! Warnings about code that is valid but probably not what was meant.

mod format;
mod storage;
mod stores;

pub(crate) use stores::Stores;
use thrust_diagnostics::{Diagnostic, Span};
use thrust_ir::CompareOp;
use thrust_syntax::ast::{BinaryOp, DeclarationKind, Expr, ExprKind, FunctionBody, GlobalKind, Name};

use crate::analyzer::{Analyzer, warning};
use crate::expr::{Kind, NodeId};
use crate::items::{Decl, DeclId};
use crate::names::Meaning;
use crate::stmt::VariableId;
use crate::types::Ty;

pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// How tightly C binds the operators that share one level in Thrust.
fn level_in_c(op: BinaryOp) -> Option<u8> {
    Some(match op {
        BinaryOp::Add | BinaryOp::Subtract => 5,
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight => 4,
        BinaryOp::And => 3,
        BinaryOp::Xor => 2,
        BinaryOp::Or => 1,
        _ => return None,
    })
}

impl<'a> Analyzer<'a> {
    /// Warns of something that depends on values or types. In a generic it may be right for another instance.
    pub fn warn_of_value(&mut self, diagnostic: Diagnostic) {
        if self.frame.type_arguments.is_empty() {
            self.warn(diagnostic);
        }
    }

    /// Counts the words of code that is not checked as uses.
    pub fn mention_words(&mut self, span: Span) {
        if self.modules[self.frame.module].is_library() {
            return;
        }
        for word in words(self.sources.text(span)) {
            let symbol = self.interner.intern(word);
            self.unchecked_words.insert(symbol);
            if let Some((_, Meaning::Variable(id))) = self.scopes.find(symbol, self.frame.floor) {
                self.variables[id].uses += 1;
                self.variables[id].stores.escapes = true;
            }
        }
    }

    pub fn lint_precedence(&mut self, op: BinaryOp, left: &Expr, span: Span) {
        let ExprKind::Binary(inner, first, middle) = left.kind else { return };
        if level_in_c(op).zip(level_in_c(inner)).is_some_and(|(outer, inner)| outer > inner) {
            let rest = self.quote(Span::new(left.span.end, span.end), " …");
            let (first, middle, (a, b)) =
                (self.quote(first.span, "…"), self.quote(middle.span, "…"), (inner.text(), op.text()));
            let diagnostic = warning("W0036", format!("`{b}` does not bind tighter than `{a}`, as it does in C"))
                .at(span, format!("this means `({first} {a} {middle}){rest}`"));
            self.warn(diagnostic.help(format!("write those parentheses, or `{first} {a} ({middle}{rest})`")));
        }
    }

    /// Warns of `s.f == t.f` and `!s.f`, which are about addresses.
    pub fn lint_address_operand(&mut self, operand: NodeId, span: Span) {
        if self.implicit_place(operand).is_some_and(|place| !self.types.is_aggregate(self.ty(place))) {
            let diagnostic = warning("W0026", "this tests an address, not the value there").at(span, "");
            self.warn(diagnostic.help("`s.f` and `a[i]` are addresses; the values are `s->f` and `a->[i]`"));
        }
    }

    /// Takes each operand as written and as settled.
    pub fn lint_comparison(&mut self, op: CompareOp, sides: [(NodeId, NodeId); 2], span: Span) {
        let is_on_left = self.nodes[sides[0].1].bits().is_none();
        let ((written, settled), (bound, settled_bound)) =
            if is_on_left { (sides[0], sides[1]) } else { (sides[1], sides[0]) };
        let variable = if let Kind::Variable(id) = self.nodes[written].kind { Some(id) } else { None };
        let byte = variable.filter(|&id| self.variables[id].is_accidental_byte);
        let Some(number) = self.int_value(settled_bound) else {
            if let Some(id) = byte.filter(|_| self.types.int(self.ty(bound)).is_some_and(|int| int.bits > 8)) {
                self.variables[id].wider_bound.get_or_insert(self.nodes[bound].span);
            }
            return;
        };
        // Arithmetic may be wider than its type, and an operand of the other sign is reinterpreted.
        let is_plain = !matches!(self.nodes[written].kind, Kind::Arithmetic(..) | Kind::Prefix(..))
            && self.nodes[settled].bits().is_none();
        let (Some(int), Some(common)) = (self.types.int(self.ty(written)), self.types.int(self.ty(settled))) else {
            return;
        };
        let is_ordered = !matches!(op, CompareOp::Equal | CompareOp::NotEqual);
        if let Some(literal) =
            self.int_value(bound).filter(|&literal| self.nodes[bound].is_literal && !int.holds(literal))
            && is_plain
            && is_ordered
            && int.bits == common.bits
        {
            let diagnostic = warning("W0035", format!("{literal} does not fit in `{}`", self.show(self.ty(written))))
                .at(self.nodes[bound].span, format!("both sides are compared as `{}`", self.show(self.ty(settled))));
            return self.warn_of_value(diagnostic.help("cast the other side to a wider type"));
        }
        if !is_plain
            || !self.nodes[bound].is_literal
            || int.bits == 128
            || int.signed != common.signed && int.bits == common.bits
        {
            return;
        }
        let outcome = |value: i128| {
            let order = if is_on_left { value.cmp(&number) } else { number.cmp(&value) };
            match op {
                CompareOp::Equal => order.is_eq(),
                CompareOp::NotEqual => order.is_ne(),
                CompareOp::Less => order.is_lt(),
                CompareOp::LessOrEqual => order.is_le(),
                CompareOp::Greater => order.is_gt(),
                CompareOp::GreaterOrEqual => order.is_ge(),
            }
        };
        let (least, most) = (int.min(), int.max() as i128);
        if outcome(least) == outcome(most) && outcome(least) == outcome(number.clamp(least, most)) {
            let diagnostic = warning("W0026", format!("this comparison is always {}", outcome(least)))
                .at(span, "")
                .note(format!("`{}` holds {least} to {most}", self.show(self.ty(written))));
            let diagnostic = byte.into_iter().fold(diagnostic, |diagnostic, id| self.explain_byte(diagnostic, id));
            self.warn_of_value(diagnostic);
        }
    }

    /// Adds why a variable is a `u8`.
    pub fn explain_byte(&self, diagnostic: Diagnostic, id: VariableId) -> Diagnostic {
        let name = self.variables[id].name;
        diagnostic
            .also(name.span, "a small literal makes this a `u8`")
            .help(format!("give it a type: `var {}: u32 = …`", self.text(name)))
    }

    /// Adds why a variable is a pointer, if it may not have been meant as one.
    pub fn explain_address(&self, diagnostic: Diagnostic, id: VariableId) -> Diagnostic {
        let Some(source) = self.variables[id].address_source else { return diagnostic };
        diagnostic.also(source, "this is an address; the value is read with `->`")
    }

    pub fn lint_statement(&mut self, expr: &Expr, node: NodeId) {
        if self.nodes[node].has_effects || self.ty(node) == Ty::VOID {
            return;
        }
        let help = match (expr.kind, self.nodes[node].kind) {
            (ExprKind::Binary(BinaryOp::Equal, ..), _) => Some("`==` compares; to assign, write `=`"),
            (_, Kind::Function(_)) => Some("to call the function, add `(…)`"),
            _ => None,
        };
        self.warn(warning("W0028", "this statement has no effect").at(expr.span, "").maybe_help(help));
    }

    /// Checks the variables from that one on, whose scope is ending.
    pub fn lint_variables(&mut self, first: usize) {
        for id in (first..self.variables.len()).map(VariableId::new) {
            let variable = &self.variables[id];
            let bound = variable.wider_bound.filter(|_| variable.is_stepped);
            if self.failed {
                return;
            } else if variable.uses > variable.stores.count && bound.is_none() {
                self.lint_stores(id);
                continue;
            }
            let (name, span) = (self.text(variable.name), variable.name.span);
            let diagnostic = match bound {
                Some(bound) => {
                    let diagnostic = warning("W0037", format!("`{name}` wraps after 255"));
                    self.explain_byte(diagnostic.at(bound, "so it may never get here"), id)
                }
                None if name.starts_with('_') || variable.access.volatile => continue,
                None if variable.uses > 0 => {
                    warning("W0027", format!("`{name}` is assigned but never read")).at(span, "")
                }
                None => {
                    let (code, what) =
                        if variable.is_parameter { ("W0008", "parameter") } else { ("W0005", "variable") };
                    let diagnostic = warning(code, format!("the {what} `{name}` is never used")).at(span, "");
                    diagnostic.help(format!("if that is intended, call it `_{name}`"))
                }
            };
            self.warn(diagnostic);
        }
    }

    pub fn lint_unused_declarations(&mut self) {
        let own: Vec<DeclId> =
            self.decls.indices().filter(|&decl| !self.modules[self.decls[decl].module].is_library()).collect();
        for &decl in &own {
            let Decl { ast, span, module, is_used, .. } = self.decls[decl];
            if ast.type_parameters.is_empty() {
                continue;
            }
            let after_parameters = Span::new(ast.type_parameters[ast.type_parameters.len() - 1].span.end, span.end);
            let used: rustc_hash::FxHashSet<&str> = words(self.sources.text(after_parameters)).collect();
            let unused: Vec<Name> =
                ast.type_parameters.iter().copied().filter(|&name| !used.contains(self.text(name))).collect();
            unused.into_iter().for_each(|name| self.unused(name, "W0032", "type parameter"));
            if !is_used {
                self.in_module(module, |this| this.mention_words(after_parameters));
            }
        }
        own.into_iter().for_each(|decl| self.lint_declaration(decl));
    }

    fn lint_declaration(&mut self, decl: DeclId) {
        let Decl { ast, is_public, is_used, .. } = self.decls[decl];
        if is_public {
            return;
        }
        if !is_used && !self.unchecked_words.contains(&ast.name.symbol) {
            let is_entry = self.is_main(decl)
                || ["@entrypoint", "@cuda", "@kernel"]
                    .iter()
                    .any(|word| self.attribute(ast.attributes, word).is_some());
            let (code, what) = match ast.kind {
                DeclarationKind::Function(function) if !is_entry => match function.body {
                    FunctionBody::Assembly(_) => ("W0011", "assembly function"),
                    FunctionBody::Intrinsic(_) => ("W0014", "intrinsic"),
                    FunctionBody::Block(_) | FunctionBody::None => ("W0017", "function"),
                },
                DeclarationKind::Global(global) if global.kind != GlobalKind::Constant => ("W0009", "static"),
                DeclarationKind::Global(_) | DeclarationKind::Embedded(_) => ("W0010", "constant"),
                DeclarationKind::Enum(_) => ("W0012", "enum"),
                DeclarationKind::Struct(_) => ("W0015", "struct"),
                _ => return,
            };
            return self.unused(ast.name, code, what);
        }
        let (parts, code, what): (Vec<Name>, _, _) = match ast.kind {
            DeclarationKind::Struct(fields) => (fields.iter().map(|field| field.name).collect(), "W0016", "field"),
            DeclarationKind::Enum(members) => (members.iter().map(|member| member.name).collect(), "W0013", "member"),
            _ => return,
        };
        // A struct none of whose fields is named is there for its layout.
        let is_named =
            |name: &Name| self.mentioned.contains(&name.symbol) || self.unchecked_words.contains(&name.symbol);
        let (named, unnamed): (Vec<Name>, Vec<Name>) = parts.into_iter().partition(is_named);
        unnamed.into_iter().filter(|_| !named.is_empty()).for_each(|name| self.unused(name, code, what));
    }

    fn unused(&mut self, name: Name, code: &'static str, what: &str) {
        let text = self.text(name);
        if !text.starts_with('_') {
            self.report(warning(code, format!("the {what} `{text}` is never used")).at(name.span, ""));
        }
    }
}
