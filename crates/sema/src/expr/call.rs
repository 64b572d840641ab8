//! Calls, and functions as values.

use thrust_diagnostics::{Diagnostic, Span};
use thrust_ir::{Convention, Definition, FunctionId};
use thrust_syntax::ast::{Argument, DeclarationKind, Expr, ExprKind, FunctionBody, Name};

use super::{BIT_CAST, Kind, NodeId};
use crate::analyzer::{Analyzer, count, error};
use crate::items::{DeclId, Instance};
use crate::names::{Meaning, Wanted};
use crate::types::{FunctionTy, Ty, TyKind};

const PRINT_FORM: &str = r#"values are printed with a format, as in `io::print("%d %g\n", count, mean)`"#;

impl<'a> Analyzer<'a> {
    pub(super) fn call(&mut self, callee: &'a Expr<'a>, arguments: &'a [Argument<'a>], span: Span) -> Option<NodeId> {
        let (path, written) = match callee.kind {
            ExprKind::Path(path) => (path, None),
            ExprKind::Bracket(&Expr { kind: ExprKind::Path(path), .. }, written) => (path, Some(written)),
            _ => return self.call_value(callee, arguments, span),
        };
        let meaning = match (path, written) {
            (&[name], None) => match self.callable(name) {
                Some(meaning) => meaning,
                None => match self.builtin(name, arguments, span) {
                    Some(result) => return result,
                    None => self.resolve_path(path, Wanted::Function),
                },
            },
            _ => self.resolve_path(path, Wanted::Function),
        };
        match meaning {
            Meaning::Declaration(decl) if self.decls[decl].is_function() => {
                self.call_declaration(decl, written.unwrap_or_default(), arguments, span)
            }
            Meaning::Broken => self.check_only(arguments),
            _ => self.call_value(callee, arguments, span),
        }
    }

    /// The function or `Fn` value of that name. Something else of the name hides neither one nor a builtin.
    fn callable(&mut self, name: Name) -> Option<Meaning> {
        let meaning = self.find(name)?;
        let ty = match meaning {
            Meaning::Variable(id) => self.variables[id].ty,
            Meaning::Declaration(decl) if matches!(self.decls[decl].ast.kind, DeclarationKind::Global(_)) => {
                self.apply(decl, &[], name.span).unwrap_or(Ty::VOID)
            }
            Meaning::Declaration(decl) if !self.decls[decl].is_function() => Ty::VOID,
            Meaning::Type(_) => Ty::VOID,
            Meaning::Declaration(_) | Meaning::Broken => return Some(meaning),
        };
        if matches!(self.types.kind(ty), TyKind::Function(_)) {
            return Some(meaning);
        }
        self.find_in_module(name)
            .filter(|&outer| matches!(outer, Meaning::Declaration(decl) if self.decls[decl].is_function()))
    }

    /// Reports the errors in the arguments of a call that has failed.
    fn check_only(&mut self, arguments: &'a [Argument<'a>]) -> Option<NodeId> {
        arguments.iter().for_each(|argument| _ = self.type_or_type_of(&argument.value));
        None
    }

    fn call_value(&mut self, callee: &'a Expr<'a>, arguments: &'a [Argument<'a>], span: Span) -> Option<NodeId> {
        let Some(pointer) = self.operand(callee) else { return self.check_only(arguments) };
        let pointer = self.read_implicitly(pointer);
        let TyKind::Function(signature) = self.types.kind(self.ty(pointer)) else {
            let diagnostic = error("E0019", format!("`{}` cannot be called", self.show(self.ty(pointer))));
            return self.fail(diagnostic.at(callee.span, "this is not a function"));
        };
        self.refuse_names(arguments, "a call through a `Fn` value")?;
        let values = self.each(arguments.iter(), |this, argument| this.operand(&argument.value))?;
        if let Some(diagnostic) =
            self.wrong_count("E0022", "this function", signature.parameters.len(), signature.variadic, arguments, span)
        {
            return self.fail(diagnostic);
        }
        self.complete(signature.result, span)?;
        signature.parameters.iter().try_for_each(|&ty| self.complete(ty, span))?;
        let values = self.pass(signature, values, None)?;
        Some(self.node(Kind::Call(pointer, values), signature.result, span))
    }

    pub fn refuse_names(&mut self, arguments: &[Argument], callee: &str) -> Option<()> {
        let Some(name) = arguments.iter().find_map(|argument| argument.name) else { return Some(()) };
        self.fail(error("E0044", format!("{callee} takes no named arguments")).at(name.span, ""))
    }

    pub fn wrong_count(
        &self,
        code: &'static str,
        callee: &str,
        expected: usize,
        variadic: bool,
        given: &[Argument],
        span: Span,
    ) -> Option<Diagnostic> {
        if given.len() == expected || variadic && given.len() > expected {
            return None;
        }
        let takes = format!("{}{}", if variadic { "at least " } else { "" }, count(expected, "argument"));
        let diagnostic = error(code, format!("{callee} takes {takes}, but gets {}", given.len()));
        Some(match given.get(expected).zip(given.last()) {
            Some((first, last)) => diagnostic.at(first.value.span.to(last.value.span), "not expected"),
            None => diagnostic.at(span, ""),
        })
    }

    /// The arguments, checked, in the order of the parameters.
    pub fn arguments_for(
        &mut self,
        decl: DeclId,
        arguments: &'a [Argument<'a>],
        span: Span,
    ) -> Option<&'a mut [NodeId]> {
        let (ast, function) = (self.decls[decl].ast, self.function_syntax(decl));
        let values = self.each(arguments.iter(), |this, argument| this.operand(&argument.value));
        let variadic = self.attribute(ast.attributes, "@arbitraryArgs").is_some();
        let order = match function.body {
            _ if arguments.iter().all(|argument| argument.name.is_none()) => None,
            _ if variadic => self.refuse_names(arguments, "a variadic function").map(|()| None)?,
            FunctionBody::Intrinsic(_) => self.refuse_names(arguments, "an intrinsic").map(|()| None)?,
            FunctionBody::Assembly(_) => self.refuse_names(arguments, "assembly").map(|()| None)?,
            FunctionBody::Block(_) | FunctionBody::None => Some(self.order_named(decl, arguments)?),
        };
        if arguments.len() != function.parameters.len() {
            let code = if self.decls[decl].is_generic() { "E0050" } else { "E0022" };
            let name = if self.text(ast.name).is_empty() {
                "this assembly".into()
            } else {
                format!("`{}`", self.text(ast.name))
            };
            if let Some(diagnostic) =
                self.wrong_count(code, &name, function.parameters.len(), variadic, arguments, span)
            {
                let is_given = |position: usize| {
                    order.as_ref().map_or(position < arguments.len(), |order| order[position].is_some())
                };
                let missing = function.parameters.iter().enumerate().find(|&(position, _)| !is_given(position));
                return self.fail(match missing {
                    Some((_, parameter)) => {
                        diagnostic.also(parameter.name.span.to(parameter.ty.span), "this one is missing")
                    }
                    None => diagnostic
                        .also(ast.name.span, "declared here")
                        .maybe_help(self.is_print_function(decl).then_some(PRINT_FORM)),
                });
            }
        }
        let values = values?;
        Some(match order {
            Some(order) => {
                self.arena.alloc_slice_copy(&order.into_iter().flatten().map(|at| values[at]).collect::<Vec<_>>())
            }
            None => values,
        })
    }

    /// For each parameter, the position of its argument.
    fn order_named(&mut self, decl: DeclId, arguments: &[Argument]) -> Option<Vec<Option<usize>>> {
        let parameters = self.function_syntax(decl).parameters;
        let by_name: rustc_hash::FxHashMap<_, _> =
            parameters.iter().map(|parameter| parameter.name.symbol).zip(0..).collect();
        let (mut order, mut first_named) = (vec![None; parameters.len()], None);
        for (position, argument) in arguments.iter().enumerate() {
            let Some(name) = argument.name else {
                if let Some(named) = first_named {
                    let diagnostic = error("E0046", "a positional argument follows a named one");
                    return self.fail(diagnostic.at(argument.value.span, "").also(named, "named here"));
                }
                order.get_mut(position).into_iter().for_each(|slot| *slot = Some(position));
                continue;
            };
            first_named.get_or_insert(name.span);
            let Some(&parameter) = by_name.get(&name.symbol) else {
                let message =
                    format!("`{}` has no parameter `{}`", self.text(self.decls[decl].ast.name), self.text(name));
                let known = parameters.iter().map(|parameter| self.text(parameter.name));
                return self.fail(error("E0044", message).at(name.span, "").suggest(self.text(name), known));
            };
            if let Some(first) = order[parameter as usize].replace(position) {
                let diagnostic = error("E0045", format!("`{}` is given twice", self.text(name))).at(name.span, "");
                return self.fail(diagnostic.also(arguments[first].value.span, "first given here"));
            }
        }
        Some(order)
    }

    pub fn call_declaration(
        &mut self,
        decl: DeclId,
        written: &'a [Expr<'a>],
        arguments: &'a [Argument<'a>],
        span: Span,
    ) -> Option<NodeId> {
        if self.tensor_intrinsic(decl).is_some() {
            return self.call_tensor(decl, written, arguments, span);
        }
        if self.is_gpu_function(decl) {
            return self.call_gpu(decl, written, arguments, span);
        }
        let values = self.arguments_for(decl, arguments, span)?;
        self.prepare_tensor_arguments(decl, values, span)?;
        let function = self.instance_for(decl, written, values, span)?;
        self.call_function(function, values, span)
    }

    pub fn refuse_extra_types(&mut self, decl: DeclId, written: &[Expr]) -> Option<()> {
        let ast = self.decls[decl].ast;
        let Some(extra) = written.get(ast.type_parameters.len()) else { return Some(()) };
        let message = format!("`{}` takes {}", self.text(ast.name), count(ast.type_parameters.len(), "type argument"));
        self.fail(error("E0049", message).at(extra.span, "not expected").also(ast.name.span, "declared here"))
    }

    /// The instance of a function for the type arguments that are written and those that the values imply.
    pub fn instance_for(
        &mut self,
        decl: DeclId,
        written: &'a [Expr<'a>],
        values: &[NodeId],
        span: Span,
    ) -> Option<FunctionId> {
        self.refuse_extra_types(decl, written)?;
        if !self.decls[decl].is_generic() {
            return self.function(decl, &[], span);
        }
        let patterns = self.parameter_patterns(decl, span)?;
        let written = self.generic_arguments(decl, written)?;
        self.check_tensor_ranks(decl, patterns, values)?;
        let arguments = self.infer(decl, written, patterns.iter().copied().zip(values.iter().copied()), span)?;
        let arguments = self.with_shapes(decl, arguments, values, span)?;
        self.function(decl, arguments, span)
    }

    /// Calls a function with one value for each parameter, and then any extra ones.
    pub fn call_function(&mut self, function: FunctionId, values: &'a mut [NodeId], span: Span) -> Option<NodeId> {
        let instance = self.instances[&function];
        let values = self.pass(instance.signature, values, Some(function))?;
        if self.is_bit_cast(function) {
            return Some(self.node(Kind::Reinterpret(values[0]), instance.signature.result, span));
        }
        let callee = self.node(Kind::Function(function), instance.ty, span);
        Some(self.node(Kind::Call(callee, values), instance.signature.result, span))
    }

    pub fn is_bit_cast(&self, function: FunctionId) -> bool {
        matches!(self.program.functions[function].definition, Definition::Import)
            && matches!(self.function_syntax(self.instances[&function].decl).body, FunctionBody::Intrinsic(name) if name.bytes == BIT_CAST.as_bytes())
    }

    /// Settles the arguments as the callee takes them.
    fn pass(
        &mut self,
        signature: &FunctionTy,
        values: &'a mut [NodeId],
        function: Option<FunctionId>,
    ) -> Option<&'a [NodeId]> {
        let instance = function.map(|function| self.instances[&function]);
        let declared = instance.map_or(&[][..], |instance| self.function_syntax(instance.decl).parameters);
        let mut all_good = true;
        for (position, value) in values.iter_mut().enumerate() {
            let demand = declared.get(position).map(|parameter| parameter.ty.span);
            let passed = match signature.parameters.get(position) {
                Some(&ty) => self.coerce_explained(*value, ty, demand, |this, diagnostic, demand| match instance {
                    Some(instance) => this.explain_parameter(diagnostic, instance, demand),
                    None => diagnostic,
                }),
                None => self.promote(*value, instance.map_or(&[], |instance| instance.promotions)),
            };
            all_good &= passed.map(|passed| *value = passed).is_some();
        }
        if !all_good {
            return None;
        }
        let fixed = signature.parameters.len();
        if let Some(function) = function.filter(|_| signature.variadic && fixed > 0) {
            self.lint_format(function, values[fixed - 1], &values[fixed..]);
        }
        if let Some(list) =
            values.last_mut().filter(|_| function.is_some_and(|function| self.takes_list_by_value(function)))
        {
            let (ty, span) = (self.ty(*list), self.nodes[*list].span);
            let slot = self.types.pointer(ty);
            let address = self.reinterpret(*list, slot);
            *list = self.pointed_at(address, None, ty, span)?;
        }
        if !signature.counted {
            return Some(values);
        }
        let extra = self.bits((values.len() - fixed) as u128, Ty::USIZE, Span::NONE);
        Some(self.arena.alloc_slice_fill_with(values.len() + 1, |at| if at == 0 { extra } else { values[at - 1] }))
    }

    fn is_print_function(&self, decl: DeclId) -> bool {
        let decl = &self.decls[decl];
        self.modules[decl.module].is_in_library("io") && matches!(self.text(decl.ast.name), "print" | "println")
    }

    fn explain_parameter(&self, diagnostic: Diagnostic, instance: Instance, demand: Span) -> Diagnostic {
        let diagnostic = diagnostic.also(demand, "expected because of this");
        let ast = self.decls[instance.decl].ast;
        if self.is_print_function(instance.decl) && self.sources.text(demand) == "CString" {
            return diagnostic.help(PRINT_FORM);
        }
        let parameters = ast.type_parameters;
        if parameters.iter().all(|&name| self.text(name) != self.sources.text(demand)) {
            return diagnostic;
        }
        let name = self.instance_name(instance.decl, instance.arguments);
        diagnostic.note(format!("this calls `{name}`: unless it is written, a type argument comes from its first use"))
    }

    /// Thrust hands an argument list around by its address, but on some targets C's `vprintf` wants what is there.
    fn takes_list_by_value(&self, function: FunctionId) -> bool {
        let (callee, signature) = (&self.program.functions[function], self.instances[&function].signature);
        matches!(callee.definition, Definition::Import)
            && callee.symbol.starts_with('v')
            && (callee.symbol.ends_with("printf") || callee.symbol.ends_with("scanf"))
            && signature.parameters.last().is_some_and(|&last| self.types.is_pointer(last))
            && self.options.target.passes_list_by_value()
    }

    /// The type in which C passes an extra argument of that type.
    pub fn promoted(&self, ty: Ty) -> Ty {
        match (self.types.bare(ty), self.types.int(ty)) {
            (_, Some(int)) if int.bits < 32 => Ty::S32,
            (Ty::BOOL | Ty::CHAR, _) => Ty::S32,
            (Ty::F32, _) => Ty::F64,
            _ => ty,
        }
    }

    fn promote(&mut self, value: NodeId, promotions: &[Ty]) -> Option<NodeId> {
        let (mut value, own) = (self.natural(value)?, self.own_type(value));
        if self.reaches_tensor(own, self.nodes[value].span) {
            let helps = vec!["print it with `tensor::print`, or pass an element: `x->[i]`".into()];
            return self
                .fail(Diagnostic { helps, ..self.raw_memory_error("an extra argument", own, self.nodes[value].span) });
        }
        if let Some(pair) = promotions.chunks(2).find(|pair| self.types.bare(pair[0]) == self.types.bare(own)) {
            value = self.cast_settled(value, pair[1], self.nodes[value].span)?;
        }
        Some(self.convert_number(value, self.promoted(self.ty(value))))
    }

    pub(super) fn function_value(&mut self, decl: DeclId, written: &'a [Expr<'a>], span: Span) -> Option<NodeId> {
        if let Some(name) = self.tensor_intrinsic(decl) {
            return self.misuse_of_tensor_intrinsic(name, span);
        }
        if self.gpu_intrinsic(decl).is_some() {
            return self.misuse_of_gpu_intrinsic(decl, span);
        }
        let function = self.instance_for(decl, written, &[], span)?;
        if matches!(self.function_syntax(decl).body, FunctionBody::Intrinsic(_)) {
            return self.in_convention(function, Convention::C, span).or_else(|| {
                self.fail(error("E0019", "a variadic intrinsic has no address").at(span, "it can only be called"))
            });
        }
        Some(self.node(Kind::Function(function), self.instances[&function].ty, span))
    }

    /// A function as a value of a `Fn` type with that convention. Extra arguments cannot be passed on.
    pub(super) fn in_convention(&mut self, function: FunctionId, convention: Convention, span: Span) -> Option<NodeId> {
        self.instances.get(&function).filter(|instance| !instance.signature.variadic)?;
        let (forwarder, ty) = self.forwarder(function, convention);
        Some(self.node(Kind::Function(forwarder), ty, span))
    }
}
