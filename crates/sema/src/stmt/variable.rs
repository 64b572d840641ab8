//! Local variables and parameters.

use thrust_diagnostics::Span;
use thrust_ir::{Access, Local, LocalId};
use thrust_syntax::ast::{self, Attribute, ExprKind, Name};

use crate::analyzer::{Analyzer, error, warning};
use crate::expr::{Kind, NodeId};
use crate::items::{DeclId, Site};
use crate::lints::Stores;
use crate::names::{Meaning, Wanted};
use crate::types::{Ty, TyKind};

thrust_ir::id!(pub(crate) VariableId);

pub(crate) struct Variable {
    pub name: Name,
    pub ty: Ty,
    pub access: Access,
    /// It holds the variable, or its address if that `is_on_heap`.
    pub local: LocalId,
    pub is_on_heap: bool,
    pub is_parameter: bool,
    /// Whether its type is written with a type parameter.
    pub has_generic_type: bool,
    /// The number of elements, if it is an `array[T]` that a literal initialises.
    pub remembered: Option<u64>,
    /// How often it is named, which includes its `stores`.
    pub uses: u32,
    pub stores: Stores,
    /// The bits of the literal that gave it its type, if that is narrower than C's `int` or `double`.
    pub narrow_literal: Option<u32>,
    /// The `s.f` or `a[i]` that made it a pointer.
    pub address_source: Option<Span>,
    pub is_stepped: bool,
    /// A bound that it is compared with, and may never reach.
    pub wider_bound: Option<Span>,
}

impl<'a> Analyzer<'a> {
    pub(super) fn add_variable(&mut self, name: Name, ty: Ty, align: u32, is_on_heap: bool) -> VariableId {
        let stored = if is_on_heap { self.types.pointer(ty) } else { ty };
        let (id, scope) = (self.ir(stored), Span::new(name.span.start, self.frame.body.block_end));
        let local = self.builder.add_local(Local {
            ty: id,
            name: Some(name.span),
            scope,
            align: if is_on_heap { 1 } else { align },
        });
        self.variables.push(Variable {
            name,
            ty,
            access: Access::PLAIN,
            local,
            is_on_heap,
            is_parameter: false,
            has_generic_type: false,
            remembered: None,
            uses: 0,
            stores: Stores::new(self.frame.body.position()),
            address_source: None,
            narrow_literal: None,
            is_stepped: false,
            wider_bound: None,
        })
    }

    pub(super) fn declare_variable(&mut self, syntax: &'a ast::Variable<'a>, span: Span) {
        self.check_attributes(syntax.attributes, Site::VARIABLE);
        if self.attribute(syntax.attributes, "@shared").is_some() {
            return self.declare_shared(syntax, span).unwrap_or_default();
        }
        let written = syntax.ty.map(|written| {
            let ty = self.value_type(written)?;
            self.note_named_extents(syntax.name, written);
            if self.lacks_shape(ty) && syntax.value.is_some() {
                Some(ty)
            } else {
                self.complete(ty, written.span).map(|()| ty)
            }
        });
        let node = syntax.value.and_then(|value| self.operand(value));
        let (ty, value, remembered) = match (written, node) {
            (Some(Some(ty)), Some(node)) if self.is_tensor(ty) => {
                match self.coerce_for(node, ty, syntax.ty.map(|ty| ty.span)) {
                    Some(value) => (self.ty(value), Some(self.for_variable(syntax.name, value)), None),
                    None => return self.bind(syntax.name, Meaning::Broken),
                }
            }
            (Some(Some(ty)), None) if self.lacks_shape(ty) => return self.bind(syntax.name, Meaning::Broken),
            (Some(Some(ty)), Some(node)) => match self.hidden_string(ty, node) {
                Some((value, length)) => (ty, Some(value), Some(length)),
                None => (
                    ty,
                    self.coerce_for(node, ty, syntax.ty.map(|ty| ty.span)),
                    self.remembered_length(ty, syntax.value),
                ),
            },
            (Some(Some(ty)), None) => (ty, None, None),
            (None, Some(node)) => {
                let Some(value) = self.concrete(node) else { return self.bind(syntax.name, Meaning::Broken) };
                let ty = self.own_type(node);
                (ty, Some(value), self.remembered_length(ty, syntax.value))
            }
            _ => return self.bind(syntax.name, Meaning::Broken),
        };
        let (align, is_on_heap) =
            (self.alignment(syntax.attributes), self.attribute(syntax.attributes, "@heap").is_some());
        if is_on_heap {
            self.refuse_tensors("the heap", ty, span);
        }
        let (id, access) = (self.add_variable(syntax.name, ty, align, is_on_heap), self.access(syntax.modifiers));
        let takes_literal = written.is_none() && node.is_some_and(|node| self.nodes[node].is_literal);
        let narrow_literal = value.filter(|_| takes_literal).and_then(|value| self.narrow_literal(value));
        let address = node.filter(|&node| written.is_none() && self.implicit_place(node).is_some());
        let has_generic_type = match syntax.ty {
            Some(written) => self.names_type_parameter(written.span),
            None => node.is_some_and(|node| self.has_generic_type(node)),
        };
        let variable = &mut self.variables[id];
        variable.has_generic_type = has_generic_type;
        variable.address_source = address.map(|node| self.nodes[node].span);
        (variable.access, variable.remembered, variable.narrow_literal) = (access, remembered, narrow_literal);
        variable.stores.starts_empty = syntax.value.is_none() && !self.types.is_vector(ty);
        self.lint_stack_use(id);
        if self.emits() {
            self.initialise(id, value, align, span);
        }
        self.bind(syntax.name, Meaning::Variable(id));
        if let Some(attribute) = self.attribute(syntax.attributes, "@dealloc") {
            self.variables[id].uses += 1;
            self.variables[id].stores.escapes = true;
            self.deallocate(id, attribute);
        }
    }

    fn initialise(&mut self, id: VariableId, value: Option<NodeId>, align: u32, span: Span) {
        let Variable { ty, local, is_on_heap, access, .. } = self.variables[id];
        if is_on_heap {
            let allocation = self.allocation(ty, align.into(), span);
            let slot = self.builder.local_address(&mut self.program.types, local);
            self.emit_into(allocation, slot);
        }
        let Some(value) = value else { return };
        let place = self.variable_node(id, span);
        if self.types.is_aggregate(ty) && access == Access::PLAIN {
            let address = self.emit_address(place);
            self.emit_into(value, address);
        } else {
            let (value, address) = (self.emit(value), self.emit_address(place));
            self.write(place, address, value);
        }
    }

    /// In the older dialect a string initialises a `ptr[array[char]]`, through a hidden variable.
    fn hidden_string(&mut self, ty: Ty, node: NodeId) -> Option<(NodeId, u64)> {
        let (Kind::Text(bytes), TyKind::Pointer { to, .. }) = (self.nodes[node].kind, self.types.kind(ty)) else {
            return None;
        };
        if self.types.bare(to) != Ty::STRING {
            return None;
        }
        let span = self.nodes[node].span;
        let diagnostic =
            warning("W0038", "this declaration is from the older dialect").at(span, "it is kept in a hidden variable");
        self.warn(diagnostic.help("a string's type is `array[char]`, which is already a pointer"));
        Some((self.node(Kind::Storage(node), ty, span), bytes.len() as u64))
    }

    fn deallocate(&mut self, id: VariableId, attribute: &'a Attribute<'a>) -> Option<()> {
        let (place, span) = (self.variable_node(id, attribute.span), attribute.span);
        let argument = if self.types.is_pointer(self.ty(place)) { place } else { self.address_of(place, false, span) };
        let decl = match attribute.arguments.first() {
            None => self.find_deallocator(self.ty(argument), span)?,
            Some(named) => match named.kind {
                ExprKind::Path(path) => match self.resolve_path(path, Wanted::Function) {
                    Meaning::Declaration(decl)
                        if self.decls[decl].is_function() && self.function_syntax(decl).parameters.len() == 1 =>
                    {
                        Some(decl)
                    }
                    Meaning::Broken => return None,
                    _ => None,
                },
                _ => None,
            }
            .or_else(|| {
                self.fail(error("E0012", "`@dealloc` names a function with one parameter").at(named.span, ""))
            })?,
        };
        self.decls[decl].is_used = true;
        let function = self.instance_for(decl, &[], &[argument], span)?;
        let call = self.call_function(function, self.arena.alloc_slice_copy(&[argument]), span)?;
        self.defer(|this| {
            if this.emits() {
                this.emit_effects(call);
            }
        });
        Some(())
    }

    /// The `@deallocator` for that pointer. The struct's own module counts even if only another one imports it.
    fn find_deallocator(&mut self, pointer: Ty, at: Span) -> Option<DeclId> {
        let TyKind::Pointer { to, .. } = self.types.kind(pointer) else { return None };
        let owner = if let TyKind::Struct { decl, .. } = self.types.kind(to) { Some(decl) } else { None };
        let here = self.frame.module;
        let modules =
            self.modules[here].imports.iter().copied().chain([here]).chain(owner.map(|decl| self.decls[decl].module));
        let candidates: Vec<DeclId> =
            modules.flat_map(|module| self.modules[module].deallocators.iter().copied()).collect();
        for decl in candidates {
            let is_visible = self.decls[decl].is_public || self.decls[decl].module == here;
            let Some(&[pattern]) = self.parameter_patterns(decl, at).filter(|_| is_visible) else { continue };
            let TyKind::Pointer { to: wanted, .. } = self.types.kind(pattern) else { continue };
            let fits = match self.types.kind(wanted) {
                TyKind::Struct { decl, .. } if self.types.is_open(wanted) => Some(decl) == owner,
                TyKind::Parameter(_) => to != Ty::VOID,
                _ => self.types.bare(wanted) == self.types.bare(to),
            };
            if fits {
                return Some(decl);
            }
        }
        let diagnostic = warning("W0001", "`@dealloc` has no effect here")
            .at(at, format!("no `@deallocator` takes a `{}`", self.show(pointer)));
        self.warn(diagnostic.help("name the function to call: `@dealloc(release)`"));
        None
    }
}
