//! Literals of numbers, strings, lists and structs.

use thrust_diagnostics::Span;
use thrust_ir::IntType;
use thrust_syntax::ast::{Argument, DeclarationKind, Expr, ExprKind, ListKind};

use super::{Kind, Node, NodeId};
use crate::analyzer::{Analyzer, count, error};
use crate::items::DeclId;
use crate::modules::Provenance;
use crate::names::Meaning;
use crate::types::{Ty, TyKind};

impl<'a> Analyzer<'a> {
    /// A literal of type `least`, or of the narrowest wider type that holds the number.
    #[inline]
    pub fn integer_literal(&mut self, number: i128, least: Ty, span: Span) -> NodeId {
        let own = self.types.int(least).expect("the type is an integer");
        if own.holds(number) || least == Ty::USIZE || least == Ty::SSIZE {
            return self.literal(own.truncate(number as u128), least, span);
        }
        let signed = own.signed || number < 0;
        let widths = [8, 16, 32, 64].into_iter().filter(|&bits| bits >= own.bits);
        let widest = IntType { bits: if signed { 64 } else { 128 }, signed };
        let int = widths.map(|bits| IntType { bits, signed }).find(|int| int.holds(number)).unwrap_or(widest);
        self.literal(int.truncate(number as u128), Ty::int(int), span)
    }

    pub fn float_literal(&mut self, number: f64, span: Span) -> NodeId {
        let single = number as f32;
        match f64::from(single) == number {
            true => self.literal(single.to_bits().into(), Ty::F32, span),
            false => self.literal(number.to_bits().into(), Ty::F64, span),
        }
    }

    pub fn string_literal(&mut self, bytes: &'a [u8], span: Span) -> NodeId {
        self.nodes.add(Node { is_literal: true, ..Node::new(Kind::Text(bytes), Ty::CONST_STRING, span) })
    }

    pub(super) fn list(&mut self, kind: ListKind, elements: &'a [Expr<'a>], span: Span) -> Option<NodeId> {
        let elements = &*self.each(elements.iter(), Self::operand)?;
        let mut element = Ty::VOID;
        for &node in elements {
            let own = self.own_type(node);
            element = if element == Ty::VOID { self.types.bare(own) } else { self.join(element, own) };
        }
        let count = elements.len() as u32;
        let ty = self.types.intern(match kind {
            ListKind::Fixed => TyKind::Array { element, count, space: 0 },
            ListKind::Pointer => TyKind::Thin { element, space: 0 },
            ListKind::Native => TyKind::Vector { lane: element, count },
        });
        let is_literal = elements.iter().all(|&node| self.nodes[node].is_literal);
        Some(self.nodes.add(Node { is_literal, ..Node::new(Kind::List(kind, elements), ty, span) }))
    }

    /// The element type of a list that has elements of both types.
    fn join(&mut self, first: Ty, second: Ty) -> Ty {
        let second = self.types.bare(second);
        let kind = match (self.types.kind(first), self.types.kind(second)) {
            _ if first == second => return first,
            (TyKind::Array { element: a, count, space }, TyKind::Array { element: b, .. }) => {
                TyKind::Array { element: self.join(a, b), count, space }
            }
            (TyKind::Thin { element: a, space }, TyKind::Thin { element: b, .. }) => {
                TyKind::Thin { element: self.join(a, b), space }
            }
            (TyKind::Vector { lane: a, count }, TyKind::Vector { lane: b, .. }) => {
                TyKind::Vector { lane: self.join(a, b), count }
            }
            _ => {
                return match (self.types.int(first), self.types.int(second)) {
                    // By rank alone, `fixed[-1, 1000]` would have elements too narrow for one of them.
                    (Some(a), Some(b)) if a.signed != b.signed => self.common_int(first, second),
                    (Some(_), Some(_)) => first.max(second),
                    _ if self.types.float(first).is_some() && self.types.float(second).is_some() => first.max(second),
                    _ => first,
                };
            }
        };
        self.types.intern(kind)
    }

    /// Gives a list that type. `None`, with nothing reported, is for a type that no such list has.
    pub(super) fn settle_list(&mut self, node: NodeId, ty: Ty) -> Option<Option<NodeId>> {
        let Node { kind: Kind::List(kind, elements), span, .. } = self.nodes[node] else { return None };
        let (element, length) = match (kind, self.types.kind(ty)) {
            (ListKind::Fixed, TyKind::Array { element, count, .. }) => (element, count),
            (ListKind::Native, TyKind::Vector { lane, count }) => (lane, count),
            (ListKind::Pointer, TyKind::Thin { element, .. }) => (element, elements.len() as u32),
            _ => return None,
        };
        if element == Ty::VOID || kind == ListKind::Native && length == 0 {
            let diagnostic = error("E0019", "the type of an empty list is not known").at(span, "");
            return Some(self.fail(diagnostic.help("write the type, as in `var none: array[s32; 0] = fixed[];`")));
        } else if length as usize != elements.len() {
            let expected = count(length as usize, "element");
            let diagnostic = error("E0020", format!("`{}` needs {expected}", self.show(ty)));
            let help =
                (elements.len() == 1).then_some("nothing is repeated: fill it in a loop, or with `mem::setMemory`");
            return Some(self.fail(diagnostic.at(span, format!("this has {}", elements.len())).maybe_help(help)));
        }
        let stored = match kind {
            ListKind::Pointer => self.types.intern(TyKind::Array { element, count: length, space: 0 }),
            _ => ty,
        };
        let lanes = match kind {
            ListKind::Native => self.check_lane(element, span),
            ListKind::Pointer => self.refuse_tensors("the memory of a list `[…]`", element, span),
            ListKind::Fixed => Some(()),
        };
        Some(lanes.and_then(|()| self.complete(stored, span)).and_then(|()| {
            let parts = self.each(elements.iter(), |this, &part| this.coerce(part, element))?;
            let value = self.node(Kind::Aggregate(parts), stored, span);
            Some(if kind == ListKind::Pointer { self.node(Kind::Storage(value), ty, span) } else { value })
        }))
    }

    pub(super) fn new_struct(&mut self, name: &'a Expr<'a>, given: &'a [Argument<'a>], span: Span) -> Option<NodeId> {
        let values = self.each(given.iter(), |this, field| this.operand(&field.value));
        let (ty, is_inferred) = self.constructed_type(name)?;
        let TyKind::Struct { decl, .. } = self.types.kind(ty) else {
            let diagnostic = error("E0019", format!("`{}` is not a struct", self.show(ty)));
            return self.fail(diagnostic.at(name.span, "`new` makes only structs"));
        };
        let mut values = values?.to_vec();
        let order = self.match_fields(ty, given, &mut values, name.span)?;
        let ty = match is_inferred {
            Some(generic) => {
                let patterns = self.fields(ty, name.span)?;
                let pairs = patterns.iter().copied().zip(order.iter().map(|&position| values[position]));
                let arguments = self.infer(generic, &[], pairs, name.span)?;
                self.apply(generic, arguments, name.span)?
            }
            None => ty,
        };
        self.complete(ty, name.span)?;
        let fields = self.fields(ty, name.span)?.iter().zip(self.field_declarations(decl)).zip(order);
        let parts = self.each(fields, |this, ((&field, declared), position)| {
            this.coerce_for(values[position], field, Some(declared.ty.span))
        })?;
        Some(self.node(Kind::Aggregate(parts), ty, span))
    }

    /// The type after `new`. If its type arguments are left out, they are open, and its declaration comes too.
    fn constructed_type(&mut self, name: &'a Expr<'a>) -> Option<(Ty, Option<DeclId>)> {
        let (path, written) = match name.kind {
            ExprKind::Path(path) => (path, 0),
            ExprKind::Bracket(&Expr { kind: ExprKind::Path(path), .. }, written) => (path, written.len()),
            _ => return Some((self.resolve_type(name)?, None)),
        };
        if let Meaning::Declaration(decl) = self.type_meaning(path)
            && let ast = self.decls[decl].ast
            && matches!(ast.kind, DeclarationKind::Struct(_) | DeclarationKind::Alias(_))
            && written != ast.type_parameters.len()
        {
            if written == 0 {
                let arguments = self.open_arguments(decl);
                return Some((self.apply(decl, arguments, name.span)?, Some(decl)));
            }
            let message =
                format!("`{}` takes {}", self.text(ast.name), count(ast.type_parameters.len(), "type argument"));
            let diagnostic = error("E0052", message).at(name.span, format!("{written} given here"));
            return self.fail(diagnostic.help("give all of them, or none to have them inferred"));
        }
        Some((self.resolve_type(name)?, None))
    }

    /// For each field of the struct, the position of its value. Zeros are added for a C struct's padding.
    fn match_fields(&mut self, ty: Ty, given: &[Argument], values: &mut Vec<NodeId>, at: Span) -> Option<Vec<usize>> {
        let TyKind::Struct { decl, .. } = self.types.kind(ty) else { return None };
        let fields = self.field_declarations(decl);
        let mut order: Vec<Option<usize>> = vec![None; fields.len()];
        let mut all_known = true;
        for (position, name) in given.iter().filter_map(|field| field.name).enumerate() {
            let diagnostic = match self.positions.get(&(decl, name.symbol)) {
                Some(&index) => match order[index as usize].replace(position) {
                    None => continue,
                    Some(first) => error("E0026", format!("the field `{}` is given twice", self.text(name)))
                        .at(name.span, "")
                        .also(given[first].name?.span, "first given here"),
                },
                None => self.unknown_field(decl, name, if given.len() > fields.len() { "E0026" } else { "E0001" }),
            };
            all_known = false;
            self.report(diagnostic);
        }
        if self.modules[self.decls[decl].module].provenance == Provenance::CHeader {
            for ((field, &ty), position) in fields.iter().zip(self.fields(ty, at)?).zip(&mut order) {
                if let (TyKind::Array { element: Ty::U8, count, .. }, None) = (self.types.kind(ty), *position)
                    && self.text(field.name).starts_with("padding")
                {
                    let zeros = self.arena.alloc_slice_fill_copy(count as usize, self.bits(0, Ty::U8, at));
                    *position = Some(values.len());
                    values.push(self.node(Kind::Aggregate(zeros), ty, at));
                }
            }
        }
        let missing = fields.iter().zip(&order).filter(|(_, position)| position.is_none());
        let missing: Vec<String> = missing.map(|(field, _)| format!("`{}`", self.text(field.name))).collect();
        if all_known && !missing.is_empty() {
            let (name, noun) = (self.text(self.decls[decl].ast.name), count(missing.len(), "field"));
            let diagnostic = error("E0027", format!("this `{name}` lacks {noun}"));
            self.report(diagnostic.at(at, format!("missing {}", missing.join(", "))).note("fields have no defaults"));
        }
        order.into_iter().collect::<Option<_>>().filter(|_| all_known)
    }
}
