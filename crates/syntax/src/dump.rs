//! Tokens and trees as text, for `-emit` and `-print`.

use std::fmt::Write;

use bumpalo::Bump;
use thrust_diagnostics::{Diagnostic, SourceFile};

use crate::ast::*;
use crate::{Dialect, Interner, lexer, parse};

/// Deeper nodes are indented no further, which keeps the text linear in the source.
const MAX_INDENT: usize = 64;

fn dialect(unstable: bool) -> Dialect {
    if unstable { Dialect::Unstable } else { Dialect::Stable }
}

/// One token a line: its line and byte column, its kind and its text. `pretty` aligns the columns.
pub fn dump_tokens(file: &SourceFile, unstable: bool, pretty: bool) -> (String, Vec<Diagnostic>) {
    let arena = Bump::new();
    let lexed = lexer::lex(file, dialect(unstable), &mut Interner::new(&arena));
    let mut out = String::new();
    for token in &lexed.tokens {
        let [start, end] = [token.span.start, token.span.end].map(|offset| (offset - file.base()) as usize);
        let line = file.line_of(token.span.start);
        let position = format!("{line}:{}", start - file.line_range(line).start + 1);
        let (kind, text) = (format!("{:?}", token.kind), &file.text()[start..end]);
        let [position_width, kind_width] = if pretty { [8, 26] } else { [0, 0] };
        let _ = writeln!(out, "{position:position_width$} {kind:kind_width$} {text:?}");
    }
    (out, lexed.errors)
}

/// The tree as S-expressions: one item a line, or with `pretty` one node a line.
pub fn dump_tree(file: &SourceFile, unstable: bool, pretty: bool) -> (String, Vec<Diagnostic>) {
    let arena = Bump::new();
    let mut interner = Interner::new(&arena);
    let (tree, errors) = parse(file, dialect(unstable), &mut interner);
    let mut dumper = Dumper { file, interner: &interner, out: String::new(), depth: 0, pretty };
    for item in tree.items {
        dumper.item(item);
        dumper.out.push('\n');
    }
    (dumper.out, errors)
}

struct Dumper<'s, 'a> {
    file: &'s SourceFile,
    interner: &'s Interner<'a>,
    out: String,
    depth: usize,
    pretty: bool,
}

fn quoted(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.escape_ascii())
}

impl Dumper<'_, '_> {
    fn node(&mut self, head: &str, children: impl FnOnce(&mut Self)) {
        match self.depth {
            0 => {}
            depth if self.pretty => self.out += &format!("\n{}", "  ".repeat(depth.min(MAX_INDENT))),
            _ => self.out.push(' '),
        }
        self.out.push('(');
        self.out += head.trim_end();
        self.depth += 1;
        children(self);
        self.depth -= 1;
        self.out.push(')');
    }

    fn leaf(&mut self, head: &str) {
        self.node(head, |_| {});
    }

    fn names(&self, names: &[Name], separator: &str) -> String {
        names.iter().map(|name| self.interner.text(name.symbol)).collect::<Vec<_>>().join(separator)
    }

    fn named(&self, head: &str, name: Name) -> String {
        format!("{head} {}", self.interner.text(name.symbol))
    }

    fn item(&mut self, item: &Item) {
        match item.kind {
            ItemKind::Import(import) => {
                let head = match import.source {
                    ImportSource::File(path) => format!("import {}", quoted(path.bytes)),
                    ImportSource::Library(path) => format!("import {}", self.names(path, "::")),
                    ImportSource::CHeader(path) => format!("importC {}", quoted(path.bytes)),
                };
                self.node(&head, |this| {
                    import.only.iter().for_each(|only| this.leaf(&format!("only {}", this.names(only, " "))));
                    if !import.alias.is_empty() {
                        this.leaf(&format!("as {}", this.names(import.alias, "::")));
                    }
                });
            }
            ItemKind::Directive(flag) => self.leaf(&format!("directive {}", quoted(flag.bytes))),
            ItemKind::GlobalAssembly(text) => self.leaf(&format!("global_asm {}", quoted(text.bytes))),
            ItemKind::Declaration(declaration) => self.declaration(declaration),
            ItemKind::Conditional(chain) => self.chain("@if", chain, Self::item),
            ItemKind::Unparsed(_) => self.leaf("unparsed"),
        }
    }

    fn chain<T>(&mut self, head: &str, chain: Chain<T>, branch: fn(&mut Self, &T)) {
        self.node(head, |this| {
            for (condition, body) in chain.branches {
                this.expr(condition);
                branch(this, body);
            }
            chain.otherwise.into_iter().for_each(|body| this.node("else", |this| branch(this, body)));
        });
    }

    fn declaration(&mut self, declaration: &Declaration) {
        let word = match declaration.kind {
            DeclarationKind::Function(_) => "fn",
            DeclarationKind::Global(global) => ["const", "static", "static mut"][global.kind as usize],
            DeclarationKind::Struct(_) => "struct",
            DeclarationKind::Enum(_) => "enum",
            DeclarationKind::Alias(_) => "type",
            DeclarationKind::Embedded(_) => "embedded",
            DeclarationKind::Broken => "broken",
        };
        self.node(&self.named(word, declaration.name), |this| {
            declaration.type_parameters.iter().for_each(|&name| this.leaf(&this.named("generic", name)));
            this.attributes(declaration.attributes);
            match declaration.kind {
                DeclarationKind::Function(function) => this.function(&function),
                DeclarationKind::Global(global) => this.storage(global.modifiers, Some(global.ty), global.value),
                DeclarationKind::Struct(fields) => this.parameters("field", fields),
                DeclarationKind::Enum(members) => members.iter().for_each(|Member { name, ty, value }| {
                    this.node(&this.named("member", *name), |this| this.storage(&[], Some(ty), Some(value)));
                }),
                DeclarationKind::Alias(ty) => this.expr(ty),
                DeclarationKind::Embedded(path) => this.leaf(&quoted(path.bytes)),
                DeclarationKind::Broken => {}
            }
        });
    }

    fn function(&mut self, function: &Function) {
        self.parameters("parameter", function.parameters);
        self.labelled("result", function.result);
        match function.body {
            FunctionBody::None => {}
            FunctionBody::Block(block) => self.statement(block),
            FunctionBody::Intrinsic(name) => self.leaf(&format!("intrinsic {}", quoted(name.bytes))),
            FunctionBody::Assembly(text) => self.leaf(&format!("asm {}", quoted(text.bytes))),
        }
    }

    fn parameters(&mut self, head: &str, parameters: &[Parameter]) {
        parameters.iter().for_each(|parameter| self.labelled(&self.named(head, parameter.name), [&parameter.ty]));
    }

    fn attributes(&mut self, attributes: &[Attribute]) {
        for attribute in attributes {
            let name = self.interner.text(attribute.name.symbol);
            self.node(name, |this| attribute.arguments.iter().for_each(|argument| this.expr(argument)));
        }
    }

    fn labelled<'e>(&mut self, label: &str, exprs: impl IntoIterator<Item = &'e Expr<'e>>) {
        exprs.into_iter().for_each(|expr| self.node(label, |this| this.expr(expr)));
    }

    fn storage(&mut self, modifiers: Modifiers, ty: Option<&Expr>, value: Option<&Expr>) {
        modifiers.iter().for_each(|&(_, span)| self.leaf(&self.source(span)));
        self.labelled(":", ty);
        self.labelled("=", value);
    }

    fn source(&self, span: thrust_diagnostics::Span) -> String {
        self.file.text()[(span.start - self.file.base()) as usize..(span.end - self.file.base()) as usize].to_owned()
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement.kind {
            StmtKind::Block(inner) => self.node("block", |this| inner.iter().for_each(|inner| this.statement(inner))),
            StmtKind::Variable(variable) => self.node(&self.named("var", variable.name), |this| {
                this.attributes(variable.attributes);
                this.storage(variable.modifiers, variable.ty, variable.value);
            }),
            StmtKind::Declaration(declaration) => self.declaration(declaration),
            StmtKind::If(chain) => self.chain("if", chain, Self::statement),
            StmtKind::Conditional(chain) => self.chain("@if", chain, Self::statement),
            StmtKind::Loop(repeated) => self.node("loop", |this| {
                repeated.start.into_iter().for_each(|start| this.statement(start));
                this.labelled("while", repeated.condition);
                repeated.step.into_iter().for_each(|step| this.node("step", |this| this.statement(step)));
                this.statement(&repeated.body);
            }),
            StmtKind::Break { all } => self.leaf(if all { "breakall" } else { "break" }),
            StmtKind::Continue { all } => self.leaf(if all { "continueall" } else { "continue" }),
            StmtKind::Return(value) => self.node("return", |this| value.into_iter().for_each(|value| this.expr(value))),
            StmtKind::Defer(deferred) => self.node("defer", |this| this.statement(deferred)),
            StmtKind::Expr(expr) => self.expr(expr),
            StmtKind::Unparsed(_) | StmtKind::Broken(_) => self.leaf("unparsed"),
        }
    }

    fn expr(&mut self, expr: &Expr) {
        self.node(&self.head(expr), |this| match expr.kind {
            ExprKind::Call(first, arguments) | ExprKind::New(first, arguments) => {
                this.expr(first);
                for Argument { name, value } in arguments {
                    match name {
                        Some(name) => this.labelled(&this.named("named", *name), [value]),
                        None => this.expr(value),
                    }
                }
            }
            ExprKind::Array { element, length, space } => {
                this.expr(element);
                this.labelled("length", length);
                this.labelled("space", space);
            }
            _ => {
                match expr.kind {
                    ExprKind::Assembly(function, _) => this.declaration(function),
                    ExprKind::Deref(modifiers, _) | ExprKind::Load(modifiers, _) => this.storage(modifiers, None, None),
                    ExprKind::FunctionType(function) => this.attributes(function.attributes),
                    _ => {}
                }
                expr.kind.for_each_child(|child| this.expr(child));
            }
        });
    }

    fn head(&self, expr: &Expr) -> String {
        use ExprKind::*;
        let word = match expr.kind {
            Invalid | Int(_) | Float(_) | Char(_) | Bool(_) | Null | Unreachable | Modifier(_) | Scalar(_) => {
                return self.source(expr.span);
            }
            String(bytes) => return quoted(bytes),
            Path(path) => return self.names(path, "::"),
            Member(_, name) => return self.named("=>", name),
            Dot(_, name) => return self.named(".", name),
            Arrow(_, name) => return self.named("->", name),
            Assign(op, ..) => return format!("{}=", op.map_or("", BinaryOp::text)),
            Step { op, prefix, .. } => {
                return format!("{0}{0} {1}", op.text(), if prefix { "prefix" } else { "postfix" });
            }
            Unary(op, _) => op.text(),
            Binary(op, ..) => op.text(),
            List(kind, _) => ["fixed", "list", "native"][kind as usize],
            Paren(_) => "paren",
            Cast(..) => "as",
            Bracket(..) => "[]",
            Shaped(..) => "shaped",
            Element(..) => "->[]",
            Call(..) | Assembly(..) => "call",
            New(..) => "new",
            Ref(_) => "ref",
            Deref(..) => "deref",
            Load(..) => "load",
            Const(_) => "const",
            Pointer { .. } => "ptr",
            Array { .. } => "array",
            Vector { .. } => "NativeVector",
            FunctionType(_) => "Fn",
        };
        word.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use thrust_diagnostics::SourceMap;

    fn tree(expression: &str) -> String {
        let mut sources = SourceMap::default();
        let file = sources.add("test", format!("fn f() {{ {expression}; }}").into()).unwrap();
        let (tree, errors) = super::dump_tree(sources.file(file), true, false);
        assert_eq!(errors, []);
        tree["(fn f (block ".len()..tree.len() - "))\n".len()].to_owned()
    }

    #[test]
    fn bit_operators_share_the_level_of_addition() {
        assert_eq!(tree("a | b << 4 * c == 0"), "(== (<< (| (a) (b)) (* (4) (c))) (0))");
    }

    #[test]
    fn deref_takes_all_up_to_an_assignment() {
        assert_eq!(tree("deref p + 1 = -x as u8"), "(= (deref (+ (p) (1))) (as (- (x)) (u8)))");
    }

    #[test]
    fn ref_binds_tighter_than_a_cast() {
        assert_eq!(tree("ref a->[0] as ptr"), "(as (ref (->[] (a) (0))) (ptr))");
    }

    #[test]
    fn brackets_hold_types_and_extents() {
        assert_eq!(tree("f[T[f32; 2, _]]()"), "(call ([] (f) (shaped ([] (T) (f32)) (2) (_))))");
    }
}
