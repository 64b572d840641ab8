//! Places and their addresses: fields, elements, `ref`, `deref` and `load`.

use thrust_diagnostics::{Diagnostic, Span};
use thrust_syntax::ast::{Expr, ExprKind, Modifiers, Name};

use super::{Kind, Node, NodeId};
use crate::analyzer::{Analyzer, error, warning};
use crate::items::DeclId;
use crate::types::{Ty, TyKind};
use crate::unknown_names::tensor_advice;

impl<'a> Analyzer<'a> {
    /// The place whose address `e.f` or `e[i]` is.
    pub fn implicit_place(&self, node: NodeId) -> Option<NodeId> {
        if let Kind::AddressOf { place, implicit: true } = self.nodes[node].kind { Some(place) } else { None }
    }

    /// That place, or any other node as it is.
    pub fn read_implicitly(&self, node: NodeId) -> NodeId {
        self.implicit_place(node).unwrap_or(node)
    }

    /// What a field or an element lies in, through any others, or any other node as it is.
    pub fn outermost(&self, mut node: NodeId) -> NodeId {
        while let Kind::Field(whole, _) | Kind::Element(whole, _) = self.nodes[node].kind {
            node = whole;
        }
        node
    }

    pub fn address_of(&mut self, place: NodeId, implicit: bool, span: Span) -> NodeId {
        let Node { kind, ty, space, .. } = self.nodes[place];
        if let Kind::Variable(id) = kind {
            self.variables[id].stores.escapes = true;
        }
        let pointer = self.types.intern(TyKind::Pointer { to: ty, space });
        self.node(Kind::AddressOf { place, implicit }, pointer, span)
    }

    /// The place that a settled pointer points at, or that is so many values further.
    pub fn pointed_at(&mut self, pointer: NodeId, index: Option<NodeId>, ty: Ty, span: Span) -> Option<NodeId> {
        self.complete(ty, span)?;
        let kind = index.map_or(Kind::Deref(pointer), |index| Kind::Offset(pointer, index));
        Some(match self.implicit_place(pointer).filter(|_| index.is_none()) {
            Some(place) => self.nodes.add(Node { span, ..self.nodes[place] }),
            None => self.nodes.add(Node {
                is_place: true,
                space: self.types.space(self.ty(pointer)),
                ..Node::new(kind, ty, span)
            }),
        })
    }

    /// A field, element or lane, which is a place if the whole is.
    fn part(&mut self, whole: NodeId, kind: Kind<'a>, ty: Ty, span: Span) -> NodeId {
        let Node { is_place, access, space, .. } = self.nodes[whole];
        self.nodes.add(Node { is_place, access, space, ..Node::new(kind, ty, span) })
    }

    pub(super) fn arrow(&mut self, base: &'a Expr<'a>, field: Name, span: Span) -> Option<NodeId> {
        let base = self.operand(base)?;
        self.field(base, field, span)
    }

    pub(super) fn dot(&mut self, written: &'a Expr<'a>, field: Name, span: Span) -> Option<NodeId> {
        let base = self.operand(written)?;
        let gives_value = match (written.kind, self.nodes[base].kind) {
            (ExprKind::Arrow(..) | ExprKind::Dot(..), _) => self.implicit_place(base).is_none(),
            (_, Kind::Variable(id)) => self.variables[id].is_parameter && self.types.is_aggregate(self.ty(base)),
            _ => false,
        };
        let place = self.field(base, field, span)?;
        Some(if gives_value || !self.nodes[place].is_place { place } else { self.address_of(place, true, span) })
    }

    fn field(&mut self, base: NodeId, name: Name, span: Span) -> Option<NodeId> {
        let mut whole = self.read_implicitly(base);
        if let TyKind::Pointer { to, .. } = self.types.kind(self.ty(whole))
            && matches!(self.types.kind(to), TyKind::Struct { .. })
        {
            whole = self.pointed_at(whole, None, to, self.nodes[base].span)?;
        }
        let ty = self.ty(whole);
        let TyKind::Struct { decl, .. } = self.types.kind(ty) else {
            let text = self.quote(self.nodes[base].span, "…");
            let help = match self.types.kind(ty) {
                TyKind::Pointer { to: Ty::VOID, .. } => Some("cast it to a pointer to the struct first".into()),
                TyKind::Pointer { to, .. } if self.types.is_pointer(to) => {
                    Some(format!("only one pointer is followed: write `(deref {text})->{}`", self.text(name)))
                }
                TyKind::Array { .. } => Some(format!("an array's length is `fixedArraySize({text})`")),
                TyKind::Tensor { .. } => Some(self.instead_of_tensor_member(name, &text)),
                TyKind::Scalar(_) => Some(format!("there are no methods: pass `{text}` to a function")),
                _ => None,
            };
            let diagnostic = error("E0019", format!("`{}` has no fields", self.show(ty)));
            return self.fail(
                diagnostic.at(name.span, "").also(self.nodes[base].span, "this is not a struct").maybe_help(help),
            );
        };
        let Some(&position) = self.positions.get(&(decl, name.symbol)) else {
            let diagnostic = self.unknown_field(decl, name, "E0028");
            return self.fail(diagnostic.maybe_help(self.instead_of_method(decl, name, base)));
        };
        self.mentioned.insert(name.symbol);
        self.complete(ty, span)?;
        let field = self.fields(ty, span)?[position as usize];
        Some(self.part(whole, Kind::Field(whole, position), field, span))
    }

    fn instead_of_tensor_member(&self, name: Name, receiver: &str) -> String {
        let module = self.modules.position(|module| module.stem == "std.tensor");
        let call = module.and_then(|module| self.export_known_as(module, self.text(name)));
        let call = call.map(|function| format!("write `tensor::{function}({receiver}, …)`"));
        call.or_else(|| tensor_advice(self.text(name))).unwrap_or("what a tensor can do is in `std::tensor`".into())
    }

    /// How to call the function of that name that a struct's module has.
    fn instead_of_method(&self, decl: DeclId, name: Name, base: NodeId) -> Option<String> {
        let module = &self.modules[self.decls[decl].module];
        module.names.get(&name.symbol).filter(|&&function| self.decls[function].is_function())?;
        let prefix = match self.decls[decl].module == self.frame.module {
            true => String::new(),
            false => format!("{}::", module.stem.rsplit('.').next()?),
        };
        let address = if self.types.is_pointer(self.ty(base)) { "" } else { "ref " };
        let receiver = self.quote(self.nodes[base].span, "…");
        Some(format!("there are no methods: write `{prefix}{}({address}{receiver}, …)`", self.text(name)))
    }

    #[cold]
    pub(super) fn unknown_field(&self, decl: DeclId, name: Name, code: &'static str) -> Diagnostic {
        const MAX_LISTED: usize = 8;
        let fields: Vec<&str> = self.field_declarations(decl).iter().map(|field| self.text(field.name)).collect();
        let message = format!("`{}` has no field `{}`", self.text(self.decls[decl].ast.name), self.text(name));
        let diagnostic = error(code, message).at(name.span, "").suggest(self.text(name), fields.iter().copied());
        match diagnostic.helps.is_empty() && (1..=MAX_LISTED).contains(&fields.len()) {
            true => diagnostic.note(format!("its fields are `{}`", fields.join("`, `"))),
            false => diagnostic,
        }
    }

    /// An integer of any type, settled at the width of a pointer.
    pub fn index_value(&mut self, index: &'a Expr<'a>) -> Option<NodeId> {
        let node = self.operand(index)?;
        let node = self.read_implicitly(node);
        match self.types.int(self.ty(node)) {
            Some(int) => self.settle(node, if int.signed { Ty::SSIZE } else { Ty::USIZE }),
            None => {
                let diagnostic = error("E0020", "an index has to be an integer");
                let cast = (self.ty(node) < Ty::PTR).then(|| format!("write `{}`", self.as_type(node, Ty::USIZE)));
                self.fail(diagnostic.at(index.span, format!("this is `{}`", self.show(self.ty(node)))).maybe_help(cast))
            }
        }
    }

    /// `base->[i]`.
    pub(super) fn element(&mut self, base: &'a Expr<'a>, indices: &'a [Expr<'a>], span: Span) -> Option<NodeId> {
        match self.operand(base) {
            Some(base) if self.is_tensor_operand(base) => self.tensor_element(base, indices, span),
            base => self.element_of(base, indices, false, span),
        }
    }

    fn element_of(
        &mut self,
        base: Option<NodeId>,
        indices: &'a [Expr<'a>],
        is_address: bool,
        span: Span,
    ) -> Option<NodeId> {
        let [index] = indices else {
            base?;
            return self.fail(
                error("E0001", "an index is one integer").at(span, "").help("index a nested array as `m[i][j]`"),
            );
        };
        let index = self.index_value(index);
        let (mut whole, index) = (self.natural(base?)?, index?);
        self.lint_indexed_field(whole, index);
        if let TyKind::Pointer { to, .. } = self.types.kind(self.ty(whole))
            && match self.types.kind(to) {
                TyKind::Array { .. } => {
                    self.implicit_place(whole).is_some() || !self.is_written_as_parameter(whole, to)
                }
                TyKind::Vector { .. } => self.implicit_place(whole).is_some(),
                _ => false,
            }
        {
            whole = self.pointed_at(whole, None, to, self.nodes[whole].span)?;
        }
        match self.types.kind(self.ty(whole)) {
            TyKind::Array { element, count, .. } | TyKind::Vector { lane: element, count } => {
                self.lint_index(index, count, is_address);
                Some(self.part(whole, Kind::Element(whole, index), element, span))
            }
            TyKind::Pointer { to: element, .. } | TyKind::Thin { element, .. } if element != Ty::VOID => {
                self.pointed_at(whole, Some(index), element, span)
            }
            _ => {
                let diagnostic = error("E0019", format!("`{}` cannot be indexed", self.show(self.ty(whole))));
                let text = self.quote(self.nodes[whole].span, "…");
                let help = match self.types.kind(self.ty(whole)) {
                    TyKind::Pointer { .. } => Some("cast it to a typed pointer first, such as `ptr[u8]`".into()),
                    TyKind::Struct { decl, .. }
                        if self.modules[self.decls[decl].module].is_in_library("collections/vector") =>
                    {
                        Some(format!("write `vector::at(ref {text}, i)`, or `{text}->data->[i]`"))
                    }
                    TyKind::Struct { decl, .. } if self.modules[self.decls[decl].module].is_in_library("gpu") => {
                        Some("a buffer is on the device: read it with `gpu::download`".into())
                    }
                    _ => None,
                };
                self.fail(diagnostic.at(self.nodes[whole].span, "").maybe_help(help))
            }
        }
    }

    /// The address just past the end is a fair one to compute, and a length of 0 or 1 marks C's flexible arrays.
    fn lint_index(&mut self, index: NodeId, count: u32, is_address: bool) {
        let allowed = 0..i128::from(count) + i128::from(is_address);
        if let Some(number) = self.int_value(index).filter(|number| count > 1 && !allowed.contains(number)) {
            let diagnostic = warning("W0035", format!("the index {number} is out of range"));
            self.warn_of_value(diagnostic.at(self.nodes[index].span, format!("the length is {count}")));
        }
    }

    /// `base[i]`.
    pub(super) fn index(&mut self, base: Option<NodeId>, indices: &'a [Expr<'a>], span: Span) -> Option<NodeId> {
        if base.is_some_and(|base| self.is_tensor(self.ty(base))) {
            let diagnostic = error("E0008", "an element of a tensor has no address").at(span, "");
            return self.fail(diagnostic.help("read it with `->[…]`, and change it with `tensor::update`"));
        }
        let element = self.element_of(base, indices, true, span)?;
        let Node { kind, ty, is_place, .. } = self.nodes[element];
        if matches!(kind, Kind::Element(whole, _) if self.types.is_vector(self.ty(whole))) {
            return Some(element);
        }
        if self.types.is_pointer_like(ty) && !self.is_written_as_parameter(base?, ty) {
            return Some(self.nodes.add(Node { is_slot: is_place, ..self.nodes[element] }));
        }
        if !is_place {
            let diagnostic =
                error("E0008", "this array has no address").at(self.nodes[base?].span, "it is a temporary value");
            return self.fail(diagnostic.help("`[i]` is an element's address; read it with `->[i]`"));
        }
        Some(self.address_of(element, true, span))
    }

    pub(super) fn reference(&mut self, operand: &'a Expr<'a>, span: Span) -> Option<NodeId> {
        let place = self.place(operand, "`ref`")?;
        Some(self.address_of(place, false, span))
    }

    /// An expression that has to be a place, or the address expression of one.
    pub fn place(&mut self, expr: &'a Expr<'a>, user: &str) -> Option<NodeId> {
        let node = self.operand(expr)?;
        let node = self.read_implicitly(node);
        if self.nodes[node].is_place {
            return Some(node);
        }
        let diagnostic = match expr.without_parens().kind {
            _ if matches!(self.nodes[node].kind, Kind::Operation(_, &[base, ..]) if self.is_tensor(self.ty(base))) => {
                let diagnostic = error("E0008", "a tensor is a value, whose elements cannot be changed");
                diagnostic.at(expr.span, "").help("`tensor::update` gives a new one, made in place where it can be")
            }
            ExprKind::Path(_) => error("E0007", format!("{user} needs a variable")).at(expr.span, "this is a function"),
            _ => error("E0008", format!("{user} needs a variable, a field or an element"))
                .at(expr.span, "this is a temporary value, which has no address")
                .maybe_help(self.is_copy_from_vector(node).then_some("the element itself is `v->data->[i]`")),
        };
        self.fail(diagnostic)
    }

    fn is_copy_from_vector(&self, node: NodeId) -> bool {
        let Kind::Call(callee, _) = self.nodes[node].kind else { return false };
        let Kind::Function(function) = self.nodes[callee].kind else { return false };
        let function = &self.program.functions[function];
        self.modules[function.unit].is_in_library("collections/vector") && function.name.starts_with("at[")
    }

    pub(super) fn dereference(&mut self, modifiers: Modifiers, operand: &'a Expr<'a>, span: Span) -> Option<NodeId> {
        let outer = self.frame.body.under_deref.replace(operand.span.start);
        let node = match operand.without_parens().kind {
            ExprKind::Cast(value, ty) => self.cast(value, ty, true, operand.span),
            _ => self.operand(operand),
        };
        self.frame.body.under_deref = outer;
        let node = node?;
        self.lint_deref_extent(operand, node);
        let Node { is_slot, .. } = self.nodes[node];
        let place = match self.types.kind(self.ty(node)) {
            TyKind::Pointer { to: Ty::VOID, .. } if !is_slot => {
                let slot = self.types.pointer(Ty::PTR);
                let pointer = self.reinterpret(node, slot);
                self.pointed_at(pointer, None, Ty::PTR, span)?
            }
            TyKind::Pointer { to, .. } if to != Ty::VOID => self.pointed_at(node, None, to, span)?,
            _ => node,
        };
        Some(self.with_modifiers(place, modifiers, span))
    }

    /// Warns of `deref p as s32` and `deref p == q`, which are about the pointer and read nothing.
    fn lint_deref_extent(&mut self, operand: &Expr, node: NodeId) {
        let (ExprKind::Cast(first, _) | ExprKind::Binary(_, first, _)) = operand.kind else { return };
        let mut source = node;
        while let Kind::Convert(inner) | Kind::Reinterpret(inner) | Kind::Compare { left: inner, .. } =
            self.nodes[source].kind
        {
            source = inner;
        }
        if !self.types.is_pointer_like(self.ty(node)) && self.types.is_pointer(self.ty(source)) {
            let diagnostic =
                warning("W0036", "this `deref` reads nothing").at(operand.span, "it applies to all of this");
            let help =
                format!("`deref` takes everything to its right: write `(deref {})` first", self.quote(first.span, "…"));
            self.warn(diagnostic.help(help));
        }
    }

    fn with_modifiers(&mut self, node: NodeId, modifiers: Modifiers, span: Span) -> NodeId {
        let (mut access, node) = (self.access(modifiers), self.nodes[node]);
        access.volatile |= node.access.volatile;
        access.ordering = access.ordering.or(node.access.ordering);
        self.nodes.add(Node { access: if node.is_place { access } else { node.access }, span, is_slot: false, ..node })
    }

    pub(super) fn load_pointer(&mut self, modifiers: Modifiers, operand: &'a Expr<'a>, span: Span) -> Option<NodeId> {
        let (source, ty) = match operand.without_parens().kind {
            ExprKind::Cast(source, ty) => (source, Some(ty)),
            _ => (operand, None),
        };
        let node = self.operand(source)?;
        let node =
            self.implicit_place(node).filter(|&place| self.types.is_pointer_like(self.ty(place))).unwrap_or(node);
        if !self.types.is_pointer_like(self.ty(node)) {
            let diagnostic = error("E0008", "`load` reads a stored pointer");
            let label = format!("this is `{}`", self.show(self.ty(node)));
            return self.fail(diagnostic.at(source.span, label).help("to read what a pointer points at, use `deref`"));
        }
        let node = self.with_modifiers(node, modifiers, span);
        let pointer = self.natural(node)?;
        match ty {
            Some(ty) => {
                let ty = self.sized_type(ty)?;
                self.cast_settled(pointer, ty, span)
            }
            None => {
                let is_loaded = matches!(source.without_parens().kind, ExprKind::Dot(..) | ExprKind::Bracket(..));
                let value = Node::new(Kind::Reinterpret(pointer), self.nodes[pointer].ty, span);
                Some(self.nodes.add(Node { is_loaded, ..value }))
            }
        }
    }
}
