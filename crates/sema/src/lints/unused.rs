//! Variables and declarations that nothing uses.

use thrust_diagnostics::Span;
use thrust_syntax::ast::{DeclarationKind, FunctionBody, GlobalKind, Name};

use super::words;
use crate::analyzer::{Analyzer, warning};
use crate::items::{Decl, DeclId};
use crate::names::Meaning;
use crate::stmt::VariableId;

impl Analyzer<'_> {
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

    /// Checks the variables from that one on, whose scope is ending.
    pub fn lint_variables(&mut self, first: usize) {
        for id in (first..self.variables.len()).map(VariableId::new) {
            if self.failed {
                return;
            }
            self.lint_counter(id);
            let variable = &self.variables[id];
            let (name, span) = (self.text(variable.name), variable.name.span);
            if variable.uses > variable.stores.count {
                self.lint_stores(id);
            } else if name.starts_with('_') || variable.access.volatile {
                continue;
            } else if variable.uses > 0 {
                self.warn(warning("W0027", format!("`{name}` is assigned but never read")).at(span, ""));
            } else {
                let (code, what) = if variable.is_parameter { ("W0008", "parameter") } else { ("W0005", "variable") };
                let diagnostic = warning(code, format!("the {what} `{name}` is never used")).at(span, "");
                self.warn(diagnostic.help(format!("if that is intended, call it `_{name}`")));
            }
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
