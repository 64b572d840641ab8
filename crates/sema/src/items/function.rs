//! The signatures and instances of functions.

use thrust_diagnostics::Span;
use thrust_ir::{
    Assembly, Builder, Call, Callee, Convention, Definition, Function, FunctionHints, FunctionId, Inlining, Linkage,
    Local, Op, StackGuard, Startup, TypeId,
};
use thrust_syntax::ast::{self, Attribute, DeclarationKind, FunctionBody, Text};

use super::{Decl, DeclId, Task};
use crate::analyzer::{Analyzer, Origin, error, warning};
use crate::types::{FunctionTy, Ty, TyKind};

const MAX_ASSEMBLY_PARAMETERS: usize = 12;

/// A function with all its type arguments.
#[derive(Clone, Copy)]
pub(crate) struct Instance<'a> {
    pub decl: DeclId,
    pub arguments: &'a [Ty],
    pub signature: &'a FunctionTy<'a>,
    pub ty: Ty,
    /// The types that `@promote` names, each source before its target.
    pub promotions: &'a [Ty],
    pub origin: Option<&'a Origin<'a>>,
    /// Whether the check of its body has begun.
    pub is_started: bool,
}

pub(crate) fn assembly(text: Text) -> Assembly {
    Assembly {
        text: String::from_utf8_lossy(text.bytes).into_owned(),
        span: text.span,
        intel_syntax: true,
        side_effects: false,
        align_stack: false,
        may_unwind: false,
    }
}

impl<'a> Analyzer<'a> {
    pub fn function_syntax(&self, decl: DeclId) -> &'a ast::Function<'a> {
        match &self.decls[decl].ast.kind {
            DeclarationKind::Function(function) => function,
            _ => unreachable!("only functions are called"),
        }
    }

    /// The parameter types of a generic function, with its type parameters left open.
    pub fn parameter_patterns(&mut self, decl: DeclId, at: Span) -> Option<&'a [Ty]> {
        if let Some(&patterns) = self.patterns.get(&decl) {
            return Some(patterns);
        }
        let (arguments, parameters) = (self.open_arguments(decl), self.function_syntax(decl).parameters);
        let written = parameters.iter().map(|parameter| &parameter.ty);
        let patterns = self.instantiate(decl, arguments, at, |this| this.resolve_all(written, Self::value_type))?;
        self.patterns.insert(decl, patterns);
        Some(patterns)
    }

    /// The instance of a function for these type arguments. Its body is checked later.
    pub fn function(&mut self, decl: DeclId, arguments: &'a [Ty], at: Span) -> Option<FunctionId> {
        let id = self.memoized(
            |this| &mut this.function_ids,
            (decl, arguments),
            (self.decls[decl].ast.name, at),
            |this| this.instantiate(decl, arguments, at, |this| this.declare_function(decl, arguments)),
        )?;
        self.infer_result(id, at)
    }

    fn signature(&mut self, decl: DeclId, arguments: &[Ty]) -> Option<FunctionTy<'a>> {
        let (function, attributes) = (self.function_syntax(decl), self.decls[decl].ast.attributes);
        let mut shapes = arguments[self.decls[decl].ast.type_parameters.len()..].iter().copied();
        let parameters: Vec<_> =
            function.parameters.iter().map(|it| self.parameter_type(&it.ty, &mut shapes)).collect();
        let parameters =
            parameters.into_iter().collect::<Option<Vec<Ty>>>().map(|all| &*self.arena.alloc_slice_copy(&all));
        let result = function.result.map_or(Some(Ty::VOID), |written| {
            self.resolve_type(written).filter(|&ty| self.lacks_shape(ty) || self.complete(ty, written.span).is_some())
        });
        let variadic = self.attribute(attributes, "@arbitraryArgs").is_some();
        let has_body = matches!(function.body, FunctionBody::Block(_));
        let counted = variadic && has_body && self.attribute(attributes, "@noArgCount").is_none();
        Some(FunctionTy {
            parameters: parameters?,
            result: if self.is_main_without_result(decl) { Ty::S32 } else { result? },
            variadic,
            counted,
            convention: self.convention(attributes),
        })
    }

    fn declare_function(&mut self, decl: DeclId, arguments: &'a [Ty]) -> Option<FunctionId> {
        let (Decl { ast, module, .. }, body) = (self.decls[decl], self.function_syntax(decl).body);
        self.check_function_attributes(decl);
        let signature = &*self.arena.alloc(self.signature(decl, arguments)?);
        self.check_signature(decl, signature);
        let promotions = self.attribute(ast.attributes, "@promote").map_or(&[][..], |promote| promote.arguments);
        let promotions = self.resolve_all(promotions, Self::value_type)?;
        let ty = self.types.intern(TyKind::Function(signature));
        let definition = match body {
            FunctionBody::None => Definition::Import,
            FunctionBody::Block(_) => Definition::Code(thrust_ir::Body::default()),
            FunctionBody::Intrinsic(name) => self.intrinsic(name, ty)?,
            FunctionBody::Assembly(text) => Definition::Assembly(self.assembly_definition(text, ast.attributes)),
        };
        let (symbol, linkage) = self.symbol(decl, arguments, !matches!(body, FunctionBody::None));
        let has = |word| self.attribute(ast.attributes, word).is_some();
        let startup = [("@constructor", Startup::Constructor), ("@destructor", Startup::Destructor)];
        let function = Function {
            name: self.instance_name(decl, arguments),
            symbol,
            startup: startup.into_iter().find(|&(word, _)| has(word)).map(|(_, startup)| startup),
            hints: if ast.attributes.is_empty() { FunctionHints::default() } else { hints(has) },
            ty: self.function_ir(ty),
            definition,
            linkage,
            unit: module,
            span: ast.name.span,
        };
        let id = self.program.functions.push(function);
        if linkage == Linkage::Foreign {
            let read_only: Vec<usize> =
                (0..signature.parameters.len()).filter(|&at| self.is_read_only(signature.parameters[at])).collect();
            self.program.const_parameters.extend(read_only.into_iter().map(|at| (id, at)));
        }
        let origin = self.frame.origin;
        self.instances.insert(id, Instance { decl, arguments, signature, ty, promotions, origin, is_started: false });
        self.tasks.extend(matches!(body, FunctionBody::Block(_)).then_some(Task::Body(id)));
        self.declare_kernel(id);
        Some(id)
    }

    /// The IR type of the function that a `Fn` type points at.
    pub fn function_ir(&mut self, ty: Ty) -> TypeId {
        let pointer = self.ir(ty);
        self.program.types.pointee(pointer).expect("a `Fn` type is a pointer")
    }

    fn intrinsic(&mut self, name: Text, ty: Ty) -> Option<Definition> {
        let (text, id) = (String::from_utf8_lossy(name.bytes), self.function_ir(ty));
        let (types, signature) = (&self.program.types, self.program.types.signature(id)?);
        if text != crate::expr::BIT_CAST {
            return match self.host.intrinsic(&text, signature, types) {
                Ok(name) => Some(Definition::Intrinsic(name)),
                Err(diagnostic) => self.fail(diagnostic.at(name.span, "")),
            };
        }
        let is_plain = |ty| !types.is_aggregate(ty) && types.lane(ty) != TypeId::BOOL;
        match signature.parameters[..] {
            [from]
                if types.layout(from).size == types.layout(signature.result).size
                    && is_plain(from)
                    && is_plain(signature.result) =>
            {
                Some(Definition::Import)
            }
            _ => self.fail(
                error("E0025", "a bit cast takes one number, pointer or vector of its result's size").at(name.span, ""),
            ),
        }
    }

    fn assembly_definition(&mut self, text: Text, attributes: &'a [Attribute<'a>]) -> Assembly {
        let mut assembly = assembly(text);
        if let Some(before) = ["ret", "retq"].into_iter().find_map(|last| assembly.text.strip_suffix(last))
            && (before.is_empty() || before.ends_with('\n'))
        {
            assembly.text.truncate(before.trim_end().len());
        }
        match self.attribute_text(attributes, "@asmSyntax") {
            None | Some(("Intel", _)) => {}
            Some(("AT&T", _)) => assembly.intel_syntax = false,
            Some((_, span)) => self.report(error("E0012", "the syntax is `\"Intel\"` or `\"AT&T\"`").at(span, "")),
        }
        let has = |word| self.attribute(attributes, word).is_some();
        Assembly {
            side_effects: has("@asmSideEffects"),
            align_stack: has("@asmAlignStack"),
            may_unwind: has("@asmThrowErrors"),
            ..assembly
        }
    }

    /// The rules that do not depend on types.
    pub(super) fn check_function_attributes(&mut self, decl: DeclId) {
        let (Decl { ast, is_public, .. }, body) = (self.decls[decl], self.function_syntax(decl).body);
        let (name, is_generic) = (self.text(ast.name), self.decls[decl].is_generic());
        let find = |word| self.attribute(ast.attributes, word);
        let (external, variadic) = (find("@extern"), find("@arbitraryArgs"));
        let mut errors = Vec::new();
        match (body, external) {
            (FunctionBody::None, None) => errors.push(
                error("E0011", format!("`{name}` has no body"))
                    .at(ast.name.span, "")
                    .help(format!("give it one, or add `@extern(\"{name}\")` if C defines it")),
            ),
            (FunctionBody::Block(_), Some(external)) => errors.push(
                error("E0013", "a function with a body cannot be `@extern`")
                    .at(external.span, "")
                    .help("`@public @entrypoint` exports it under its plain name"),
            ),
            (FunctionBody::Intrinsic(_), _) if !is_public => {
                errors.push(error("E0012", "an intrinsic has to be `@public`").at(ast.name.span, ""));
            }
            _ => {}
        }
        for attribute in ["@noArgCount", "@promote"].into_iter().filter_map(find).filter(|_| variadic.is_none()) {
            errors.push(
                error("E0013", format!("`{}` needs `@arbitraryArgs`", self.text(attribute.name)))
                    .at(attribute.span, ""),
            );
        }
        for attribute in ["@constructor", "@destructor"].into_iter().filter_map(find) {
            let word = self.text(attribute.name);
            if !is_public || is_generic || external.is_some() || find("@linkage").is_some() {
                let message =
                    format!("a `{word}` has to be `@public`, without type parameters, `@extern` or `@linkage`");
                errors.push(error("E0013", message).at(attribute.span, ""));
            }
        }
        let is_counted = matches!(body, FunctionBody::Block(_)) && find("@noArgCount").is_none();
        errors.into_iter().for_each(|diagnostic| self.report(diagnostic));
        if let Some(variadic) =
            variadic.filter(|_| is_counted && !self.sources.text(self.decls[decl].span).contains("arbitraryArgsCount"))
        {
            let diagnostic =
                warning("W0033", format!("`{name}` takes a hidden count that it never reads")).at(variadic.span, "");
            self.warn(diagnostic.help("read it with `arbitraryArgsCount()`, or add `@noArgCount` to call as C does"));
        }
    }

    fn check_signature(&mut self, decl: DeclId, signature: &FunctionTy) {
        let (ast, function) = (self.decls[decl].ast, self.function_syntax(decl));
        let is_void = self.types.bare(signature.result) == Ty::VOID;
        for word in ["@constructor", "@destructor"] {
            if let Some(attribute) = self.attribute(ast.attributes, word).filter(|_| !is_void) {
                self.report(error("E0013", format!("a `{word}` has no result")).at(attribute.span, ""));
            }
        }
        if let Some(attribute) = self.attribute(ast.attributes, "@deallocator")
            && !(is_void && matches!(signature.parameters, &[only] if self.types.is_pointer(only)))
        {
            self.report(error("E0013", "a `@deallocator` takes one pointer and has no result").at(attribute.span, ""));
        }
        let written =
            function.parameters.iter().map(|parameter| parameter.ty.span).chain(function.result.map(|ty| ty.span));
        let types = signature.parameters.iter().copied().chain([signature.result]).zip(written);
        if !matches!(function.body, FunctionBody::Block(_)) {
            types.clone().try_for_each(|(ty, span)| self.refuse_tensors("the signature of foreign code", ty, span));
        }
        if matches!(function.body, FunctionBody::Assembly(_)) {
            if let Some(extra) = function.parameters.get(MAX_ASSEMBLY_PARAMETERS) {
                let message = format!("assembly takes at most {MAX_ASSEMBLY_PARAMETERS} parameters");
                self.report(error("E0036", message).at(extra.ty.span, ""));
            } else if let Some((ty, span)) = types.clone().find(|&(ty, _)| self.types.is_aggregate(ty)) {
                let diagnostic = error("E0019", format!("`{}` does not fit in a register", self.show(ty))).at(span, "");
                self.report(diagnostic.help("pass a pointer to it"));
            }
        }
        if signature.variadic
            && self.options.target.is_system_v_x86_64()
            && let Some((_, span)) = types.into_iter().find(|&(ty, span)| self.holds_vector(ty, span, &mut Vec::new()))
        {
            let diagnostic = error("E0061", "a variadic function cannot have a vector in its signature on x86-64");
            self.report(diagnostic.at(span, "").help("pass a pointer to it"));
        }
    }

    fn holds_vector(&mut self, ty: Ty, at: Span, seen: &mut Vec<Ty>) -> bool {
        match self.types.kind(ty) {
            TyKind::Vector { .. } => true,
            TyKind::Array { element, .. } => self.holds_vector(element, at, seen),
            TyKind::Struct { .. } if !seen.contains(&ty) => {
                seen.push(ty);
                self.fields(ty, at).unwrap_or_default().iter().any(|&field| self.holds_vector(field, at, seen))
            }
            _ => false,
        }
    }

    /// A function of that convention which calls `target`, for where `target` itself cannot be pointed at.
    pub fn forwarder(&mut self, target: FunctionId, convention: Convention) -> (FunctionId, Ty) {
        let signature = &*self.arena.alloc(FunctionTy { convention, ..*self.instances[&target].signature });
        let ty = self.types.intern(TyKind::Function(signature));
        let (function_ty, is_bit_cast) = (self.function_ir(ty), self.is_bit_cast(target));
        let thrust_ir::Signature { parameters, result, .. } = self.program.signature(target).clone();
        let (types, original) = (&mut self.program.types, &self.program.functions[target]);
        let mut builder = Builder::default();
        builder.span = original.span;
        let locals: Vec<_> = parameters.iter().map(|&ty| builder.add_local(Local::temporary(ty))).collect();
        let pass = |(local, &ty)| {
            let address = builder.local_address(types, local);
            if types.is_aggregate(ty) { address } else { builder.load(types, address) }
        };
        let arguments: Vec<_> = locals.into_iter().zip(&parameters).map(pass).collect();
        let destination = types.is_aggregate(result).then(|| builder.temporary(types, result));
        let op = match is_bit_cast {
            true => Op::Reinterpret(arguments[0]),
            false => Op::Call(Box::new(Call {
                callee: Callee::Function(target),
                arguments,
                variadic_types: Vec::new(),
                destination,
            })),
        };
        let value = builder.push(op, if destination.is_some() { TypeId::VOID } else { result });
        builder.effect(Op::Return(destination.or((result != TypeId::VOID).then_some(value))));
        let (symbol, code) = (format!("{}.forward", original.symbol), Definition::Code(builder.finish()));
        let generated = Function::generated(symbol, function_ty, code, self.frame.module);
        let function = Function { name: original.name.clone(), span: original.span, ..generated };
        (self.program.functions.push(function), ty)
    }

    /// A C function that takes so many `usize`s and gives a `ptr`, with its type.
    pub fn allocator(&mut self, name: &'static str, parameters: usize) -> (FunctionId, Ty) {
        self.allocators.get(name).copied().unwrap_or_else(|| {
            let signature = FunctionTy {
                parameters: self.arena.alloc_slice_fill_copy(parameters, Ty::USIZE),
                result: Ty::PTR,
                variadic: false,
                counted: false,
                convention: Convention::C,
            };
            let ty = self.types.intern(TyKind::Function(self.arena.alloc(signature)));
            let function =
                Function::generated(name.into(), self.function_ir(ty), Definition::Import, self.frame.module);
            *self.allocators.entry(name).or_insert((self.program.functions.push(function), ty))
        })
    }
}

fn hints(has: impl Fn(&'static str) -> bool) -> FunctionHints {
    let inlining = [("@alwaysInline", Inlining::Always), ("@noInline", Inlining::Never), ("@inline", Inlining::Prefer)];
    let guards = [("@weakStack", StackGuard::Light), ("@strongStack", StackGuard::Thorough)];
    FunctionHints {
        inlining: inlining.into_iter().find(|&(word, _)| has(word)).map(|(_, inlining)| inlining),
        stack_guard: guards.into_iter().find(|&(word, _)| has(word)).map(|(_, guard)| guard),
        safe_stack: has("@safeStack"),
        hot: has("@hot"),
        min_size: has("@minSize"),
        fuzzing: has("@optFuzzing"),
        no_return: has("@noReturn"),
        fast_math: has("@fastMath"),
        ..FunctionHints::default()
    }
}
