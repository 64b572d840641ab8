//! From the syntax of an expression to its node, and what names mean as values.

use thrust_diagnostics::Span;
use thrust_ir::GlobalId;
use thrust_syntax::ast::{DeclarationKind, Expr, ExprKind, Name};

use super::{Kind, Node, NodeId};
use crate::analyzer::{Analyzer, error, warning};
use crate::items::{DeclId, MemberValue};
use crate::names::{Meaning, Wanted};
use crate::stmt::VariableId;
use crate::types::{Ty, TyKind};

impl<'a> Analyzer<'a> {
    /// The node may be open, and may be `void`.
    #[inline]
    pub fn expr(&mut self, expr: &'a Expr<'a>) -> Option<NodeId> {
        match expr.kind {
            ExprKind::Int(number) => Some(self.integer_literal(number.into(), Ty::U8, expr.span)),
            ExprKind::Path(path) => {
                let meaning = self.resolve_path(path, Wanted::Value);
                self.named_value(meaning, &[], expr.span)
            }
            _ => self.deeper(expr.span, |this| this.compound(expr)),
        }
    }

    /// An expression that has a value.
    pub fn operand(&mut self, expr: &'a Expr<'a>) -> Option<NodeId> {
        let node = self.expr(expr)?;
        if self.ty(node) != Ty::VOID {
            return Some(node);
        }
        let diagnostic = error("E0019", "this has no value").at(expr.span, "its type is `void`");
        let is_assignment = matches!(self.nodes[node].kind, Kind::Assign(..));
        self.fail(diagnostic.maybe_help(is_assignment.then_some("`=` assigns; to compare, write `==`")))
    }

    /// An expression where that type is expected.
    pub fn expect(&mut self, expr: &'a Expr<'a>, ty: Ty) -> Option<NodeId> {
        let node = self.operand(expr)?;
        self.coerce(node, ty)
    }

    fn compound(&mut self, expr: &'a Expr<'a>) -> Option<NodeId> {
        let span = expr.span;
        match expr.kind {
            ExprKind::Int(_) | ExprKind::Path(_) => self.expr(expr),
            ExprKind::Invalid => None,
            ExprKind::Float(number) => Some(self.float_literal(number, span)),
            ExprKind::Char(byte) => Some(self.literal(byte.into(), Ty::CHAR, span)),
            ExprKind::Bool(truth) => Some(self.literal(truth.into(), Ty::BOOL, span)),
            ExprKind::Null => Some(self.literal(0, Ty::PTR, span)),
            ExprKind::String(bytes) => Some(self.string_literal(bytes, span)),
            ExprKind::List(kind, elements) => self.list(kind, elements, span),
            ExprKind::New(name, fields) => self.new_struct(name, fields, span),
            ExprKind::Member(owner, member) => self.enum_member(owner, member, span),
            ExprKind::Paren(inner) => self.expr(inner),
            ExprKind::Unary(op, operand) => self.unary(op, operand, span),
            ExprKind::Binary(op, left, right) => {
                self.lint_precedence(op, left, span);
                let (left, right) = (self.operand(left), self.operand(right));
                self.binary(op, left?, right?, span)
            }
            ExprKind::Assign(op, target, value) => self.assignment(op, target, value, span),
            ExprKind::Step { op, prefix, place } => self.step(op, prefix, place, span),
            ExprKind::Cast(value, ty) => self.cast(value, ty, false, span),
            ExprKind::Bracket(base, indices) => self.bracket(base, indices, span),
            ExprKind::Element(base, indices) => self.element(base, indices, span),
            ExprKind::Dot(base, field) => self.dot(base, field, span),
            ExprKind::Arrow(base, field) => match self.enum_named(base) {
                Some(decl) => {
                    let diagnostic = warning("W0038", "a member of an enum is written with `=>`").at(span, "");
                    self.warn(diagnostic.help(format!("write `{}=>{}`", self.quote(base.span, "…"), self.text(field))));
                    self.member_value(decl, field, span)
                }
                None => self.arrow(base, field, span),
            },
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, span),
            ExprKind::Assembly(declaration, arguments) => {
                let decl = self.declare_anonymous(declaration, span);
                self.call_declaration(decl, &[], arguments, span)
            }
            ExprKind::Ref(operand) => self.reference(operand, span),
            ExprKind::Deref(modifiers, operand) => self.dereference(modifiers, operand, span),
            ExprKind::Load(modifiers, operand) => self.load_pointer(modifiers, operand, span),
            ExprKind::Unreachable => {
                self.fail(error("E0019", "`unreachable` has no value").at(span, "it is a statement of its own"))
            }
            ExprKind::Modifier(_) => self.fail(error("E0001", "expected a value").at(span, "this is a modifier")),
            ExprKind::Scalar(_)
            | ExprKind::Const(_)
            | ExprKind::Pointer { .. }
            | ExprKind::Array { .. }
            | ExprKind::Vector { .. }
            | ExprKind::Shaped(..)
            | ExprKind::FunctionType(_) => {
                let help = matches!(expr.kind, ExprKind::Scalar(_)).then_some("a cast is written `value as type`");
                self.fail(error("E0001", "expected a value").at(span, "this is a type").maybe_help(help))
            }
        }
    }

    /// `name[…]` is an instance if the name is a generic function's.
    fn bracket(&mut self, base: &'a Expr<'a>, inside: &'a [Expr<'a>], span: Span) -> Option<NodeId> {
        let ExprKind::Path(path) = base.kind else {
            let base = self.operand(base);
            return self.index(base, inside, span);
        };
        match self.resolve_path(path, Wanted::Value) {
            Meaning::Declaration(decl) if self.decls[decl].is_function() => {
                self.named_value(Meaning::Declaration(decl), inside, span)
            }
            Meaning::Broken => None,
            meaning => {
                let base = self.named_value(meaning, &[], base.span);
                self.index(base, inside, span)
            }
        }
    }

    #[inline]
    pub fn variable_node(&mut self, id: VariableId, span: Span) -> NodeId {
        let variable = &self.variables[id];
        let node = Node::new(Kind::Variable(id), variable.ty, span);
        self.nodes.add(Node { is_place: true, access: variable.access, ..node })
    }

    fn global_node(&mut self, id: GlobalId, ty: Ty, span: Span) -> NodeId {
        let access = self.globals.get(&id).map(|info| info.access).unwrap_or_default();
        let space = self.program.globals[id].space;
        self.nodes.add(Node { is_place: true, access, space, ..Node::new(Kind::Global(id), ty, span) })
    }

    pub fn named_value(&mut self, meaning: Meaning, type_arguments: &'a [Expr<'a>], span: Span) -> Option<NodeId> {
        let decl = match meaning {
            Meaning::Variable(id) => {
                self.note_use(id, span);
                return Some(self.variable_node(id, span));
            }
            Meaning::Declaration(decl) => decl,
            Meaning::Type(ty) => {
                let refusal = || error("E0028", "expected a value").at(span, "this is a type");
                return self.extent_value(ty, span).unwrap_or_else(|| self.fail(refusal()));
            }
            Meaning::Broken => return None,
        };
        let ast = self.decls[decl].ast;
        let name = self.text(ast.name);
        let (what, help) = match ast.kind {
            DeclarationKind::Function(_) => return self.function_value(decl, type_arguments, span),
            DeclarationKind::Global(_) | DeclarationKind::Embedded(_) => {
                let id = self.global(decl, span)?;
                return Some(self.global_node(id, self.globals[&id].ty, span));
            }
            DeclarationKind::Broken => return None,
            DeclarationKind::Struct(_) => ("a struct", Some(format!("make one with `new {name} {{ … }}`"))),
            DeclarationKind::Enum(_) => ("an enum", Some(format!("its members are written `{name}=>Member`"))),
            DeclarationKind::Alias(_) => ("a type", None),
        };
        self.fail(error("E0028", format!("`{name}` is {what}, not a value")).at(span, "").maybe_help(help))
    }

    /// The enum that an expression names, if it does.
    fn enum_named(&mut self, expr: &Expr) -> Option<DeclId> {
        let name = expr.as_name().filter(|name| {
            !matches!(self.scopes.find(name.symbol, self.frame.floor), Some((_, Meaning::Variable(_))))
        })?;
        match self.find(name)? {
            Meaning::Declaration(decl) if self.decls[decl].is_enum() => Some(decl),
            _ => None,
        }
    }

    fn enum_member(&mut self, owner: &'a Expr<'a>, member: Name, span: Span) -> Option<NodeId> {
        if let ExprKind::Path(path) = owner.kind {
            match self.resolve_path(path, Wanted::Value) {
                Meaning::Declaration(decl) if self.decls[decl].is_enum() => {
                    return self.member_value(decl, member, span);
                }
                Meaning::Broken => return None,
                _ => {}
            }
        }
        let diagnostic = error("E0028", "`=>` needs an enum on its left").at(owner.span, "this is not one");
        self.fail(diagnostic.help("a field is read with `->`"))
    }

    fn member_value(&mut self, decl: DeclId, member: Name, span: Span) -> Option<NodeId> {
        let ast = self.decls[decl].ast;
        let DeclarationKind::Enum(members) = ast.kind else { return None };
        let Some(&position) = self.positions.get(&(decl, member.symbol)) else {
            let message = format!("`{}` has no member `{}`", self.text(ast.name), self.text(member));
            let diagnostic = error("E0028", message).at(member.span, "");
            return self.fail(diagnostic.suggest(self.text(member), members.iter().map(|known| self.text(known.name))));
        };
        self.mentioned.insert(member.symbol);
        Some(match self.member(decl, position, span)? {
            MemberValue::Scalar(ty, bits) => self.literal(bits.get(), ty, span),
            MemberValue::Stored(ty, global) => self.global_node(global, ty, span),
        })
    }

    /// The type that a builtin's argument names, or else the type of that expression, which is not evaluated.
    pub fn type_or_type_of(&mut self, expr: &'a Expr<'a>) -> Option<Ty> {
        let is_type = match expr.kind {
            ExprKind::Paren(inner) => return self.type_or_type_of(inner),
            ExprKind::Bracket(&Expr { kind: ExprKind::Path(path), .. }, _) if self.names_tensor(path) => true,
            ExprKind::Path(path) | ExprKind::Bracket(&Expr { kind: ExprKind::Path(path), .. }, _) => {
                match self.resolve_path(path, Wanted::Type) {
                    Meaning::Declaration(decl) => self.decls[decl].is_type() || self.decls[decl].is_enum(),
                    Meaning::Type(_) => true,
                    Meaning::Variable(_) => false,
                    Meaning::Broken => return None,
                }
            }
            ExprKind::Scalar(_)
            | ExprKind::Const(_)
            | ExprKind::Pointer { .. }
            | ExprKind::Array { .. }
            | ExprKind::Vector { .. }
            | ExprKind::Shaped(..)
            | ExprKind::FunctionType(_) => true,
            _ => false,
        };
        match expr.kind {
            _ if is_type => self.resolve_type(expr),
            ExprKind::String(_) => Some(Ty::CONST_STRING),
            _ => {
                let outer = std::mem::replace(&mut self.frame.body.is_unevaluated, true);
                let node = self.expr(expr);
                self.frame.body.is_unevaluated = outer;
                node.map(|node| self.own_type(node))
            }
        }
    }

    /// The number of elements that the `array[T]` of that name was declared with.
    pub fn remembered_length_of(&mut self, expr: &'a Expr<'a>) -> Option<(Ty, u64)> {
        let (path, is_behind_pointer) = match expr.without_parens().kind {
            ExprKind::Path(path) => (path, false),
            ExprKind::Deref(_, &Expr { kind: ExprKind::Path(path), .. }) => (path, true),
            _ => return None,
        };
        let (ty, length) = match self.resolve_path(path, Wanted::Type) {
            Meaning::Variable(id) => (self.variables[id].ty, self.variables[id].remembered?),
            Meaning::Declaration(decl) => {
                let global = self.global(decl, expr.span)?;
                (self.globals[&global].ty, self.globals[&global].remembered?)
            }
            _ => return None,
        };
        match (self.types.kind(ty), is_behind_pointer) {
            (TyKind::Thin { element, .. }, false) => Some((element, length)),
            (TyKind::Pointer { .. }, true) => Some((Ty::CHAR, length)),
            _ => None,
        }
    }
}
