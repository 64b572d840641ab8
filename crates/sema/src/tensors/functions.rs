//! Functions on tensors: named extents, parameters of any shape, and results whose shapes are inferred.
//!
//! An instance's arguments are those of its type parameters, and then the type of each parameter of any shape.

use thrust_diagnostics::Span;
use thrust_ir::{FunctionId, Linkage, Local, LocalId, TensorKind, TypeId, Value};
use thrust_syntax::ast::{DeclarationKind, Expr, ExprKind, Name};

use super::{Shaped, UNKNOWN_SHAPE, agree, show_shape};
use crate::analyzer::{Analyzer, error, warning};
use crate::expr::NodeId;
use crate::items::DeclId;
use crate::stmt::VariableId;
use crate::types::{FunctionTy, Ty, TyKind};

/// An axis, and the position of the generic parameter that names its extent.
type NamedAxis = (usize, u32);

/// The extents of one body that have names and are not constant.
#[derive(Default)]
pub(crate) struct NamedExtents {
    values: Vec<(u32, LocalId)>,
    variables: Vec<(Span, Vec<NamedAxis>)>,
}

/// The name of what a parameter's type is, or points at, if that is written `Name[T]`.
fn applied_name(ty: &Expr) -> Option<Name> {
    match ty.kind {
        ExprKind::Bracket(base, [_]) => base.as_name(),
        ExprKind::Const(inner) | ExprKind::Paren(inner) | ExprKind::Pointer { to: Some(inner), .. } => {
            applied_name(inner)
        }
        _ => None,
    }
}

impl<'a> Analyzer<'a> {
    /// Makes the functions with a parameter of any shape generic. It needs each module's names.
    pub fn find_shape_generics(&mut self) {
        for decl in self.decls.indices() {
            let (ast, module) = (self.decls[decl].ast, self.decls[decl].module);
            let DeclarationKind::Function(function) = ast.kind else { continue };
            let mut names = function.parameters.iter().filter_map(|parameter| applied_name(&parameter.ty));
            if let Some(name) = names.find(|&name| self.text(name) == "Tensor")
                && self.in_module(module, |this| this.names_tensor(&[name]))
            {
                (self.decls[decl].takes_any_shape, self.modules[module].has_generics) = (true, true);
            }
        }
    }

    /// What a type is or points at, if that is a tensor.
    fn tensor_behind(&self, ty: Ty) -> Option<Ty> {
        let inner = if let TyKind::Pointer { to, .. } = self.types.kind(ty) { to } else { ty };
        self.is_tensor(inner).then(|| self.types.bare(inner))
    }

    fn takes_shape_from_argument(&self, ty: Ty) -> bool {
        self.tensor_behind(ty).is_some_and(|tensor| self.lacks_shape(tensor))
    }

    /// The axes of a pattern's tensor whose extents are generic parameters.
    fn named_axes(&self, pattern: Ty) -> Vec<NamedAxis> {
        let Some(TyKind::Tensor { extents, .. }) = self.tensor_behind(pattern).map(|ty| self.types.kind(ty)) else {
            return Vec::new();
        };
        let name = |(axis, &extent)| {
            if let TyKind::Parameter(index) = self.types.kind(extent) { Some((axis, index)) } else { None }
        };
        extents.iter().enumerate().filter_map(name).collect()
    }

    /// Gives lists their tensor types, for inference to see.
    pub fn prepare_tensor_arguments(&mut self, decl: DeclId, values: &mut [NodeId], span: Span) -> Option<()> {
        if !self.tensors.exist || !self.decls[decl].is_generic() {
            return Some(());
        }
        let patterns = self.parameter_patterns(decl, span)?;
        for (position, &pattern) in patterns.iter().enumerate() {
            let Some(mut element) = self.element_type(pattern) else { continue };
            let value = self.read_implicitly(values[position]);
            values[position] = value;
            if self.list_elements(value).is_some() {
                if self.types.is_open(element) {
                    let alike =
                        patterns.iter().zip(&*values).filter(|pair| self.element_type(*pair.0) == Some(element));
                    element = self.common_element(&alike.map(|pair| *pair.1).collect::<Vec<_>>())?;
                }
                values[position] = self.list_tensor(value, element, None)?;
            } else if self.lacks_shape(self.ty(value)) {
                let (at, TyKind::Tensor { extents, .. }) = (self.nodes[value].span, self.types.kind(pattern)) else {
                    return self.unread_file(self.nodes[value].span);
                };
                let shape: Vec<_> = extents.iter().map(|&extent| self.known_extent(extent)).collect();
                let ty = if self.types.is_open(element) {
                    self.unread_file(at)
                } else {
                    self.tensor_type(element, &shape, at)
                }?;
                values[position] = self.coerce(value, ty)?;
            }
        }
        Some(())
    }

    /// Refuses an argument from which a generic function could infer nothing.
    pub fn check_tensor_ranks(&mut self, decl: DeclId, patterns: &[Ty], values: &[NodeId]) -> Option<()> {
        for ((&pattern, &node), parameter) in patterns.iter().zip(values).zip(self.function_syntax(decl).parameters) {
            let Some(wanted) = self.tensor_behind(pattern) else { continue };
            let (written, ty) = (self.quote(parameter.ty.span, "a tensor"), self.ty(node));
            let found = self.tensor_behind(ty).filter(|_| self.types.is_pointer(ty) == self.types.is_pointer(pattern));
            let diagnostic = match (found.and_then(|it| self.element_and_shape(it)), self.element_and_shape(wanted)) {
                (None, _) => error("E0020", "mismatched types")
                    .at(self.nodes[node].span, format!("expected `{written}`, found `{}`", self.show(ty))),
                (Some((element, shape)), Some((_, wanted))) if shape.len() != wanted.len() => {
                    let message =
                        format!("expected a tensor of rank {}, found the shape {}", wanted.len(), show_shape(&shape));
                    self.shape_error(message, &[&Shaped { node, element, shape }])
                }
                _ => continue,
            };
            return self.fail(diagnostic.also(parameter.ty.span, "expected because of this"));
        }
        Some(())
    }

    /// Completes inferred arguments. An extent is constant if any of its mentions is.
    pub fn with_shapes(&mut self, decl: DeclId, inferred: &'a [Ty], values: &[NodeId], span: Span) -> Option<&'a [Ty]> {
        if !self.tensors.exist {
            return Some(inferred);
        }
        let (patterns, mut arguments) = (self.parameter_patterns(decl, span)?, inferred.to_vec());
        let mut sources: Vec<Option<Shaped>> = vec![None; inferred.len()];
        for (&pattern, &node) in patterns.iter().zip(values) {
            let Some(tensor) = self.tensor_behind(self.ty(node)) else { continue };
            let Some((element, shape)) = self.element_and_shape(tensor) else { continue };
            arguments.extend(self.takes_shape_from_argument(pattern).then_some(tensor));
            let own = Shaped { node, element, shape };
            for (axis, index) in self.named_axes(pattern) {
                let (index, extent) = (index as usize, own.shape[axis]);
                match (agree(self.known_extent(arguments[index]), extent), &sources[index]) {
                    (Ok(_), _) if extent.is_none() => {}
                    (Ok(_), _) => {
                        (arguments[index], sources[index]) =
                            (self.types.intern(TyKind::Extent(extent)), Some(own.clone()))
                    }
                    (Err((first, second)), source) => {
                        let (ast, operands) = (self.decls[decl].ast, source.iter().chain([&own]).collect::<Vec<_>>());
                        let (name, callee) = (self.text(ast.type_parameters[index]), self.text(ast.name));
                        let message = format!("the extent `{name}` of `{callee}` would be both {first} and {second}");
                        let diagnostic = self.shape_error(message, &operands);
                        return self.fail(diagnostic.also(ast.type_parameters[index].span, "one name is one extent"));
                    }
                }
            }
        }
        for (index, argument) in (0..).zip(&mut arguments) {
            if self.types.kind(*argument) == TyKind::Extent(None) {
                *argument = self.types.intern(TyKind::NamedExtent(index));
            }
        }
        Some(self.arena.alloc_slice_copy(&arguments))
    }

    /// The type of a parameter of an instance. `shapes` gives those of the parameters of any shape.
    pub fn parameter_type(&mut self, written: &'a Expr<'a>, shapes: &mut impl Iterator<Item = Ty>) -> Option<Ty> {
        let mut ty = self.value_type(written)?;
        if let Some(wanted) = self.tensor_behind(ty).filter(|&tensor| self.lacks_shape(tensor)) {
            let Some(given) = shapes.next() else { return self.refuse_without_values(wanted, written.span).and(None) };
            let tensor =
                self.tensor_type(self.element_type(wanted)?, &self.element_and_shape(given)?.1, written.span)?;
            ty = if self.types.is_pointer(ty) { self.types.pointer(tensor) } else { tensor };
        }
        self.complete(ty, written.span).map(|()| ty)
    }

    /// Checks a function's body now, if only that tells its result's shape.
    pub fn infer_result(&mut self, id: FunctionId, at: Span) -> Option<FunctionId> {
        if !self.tensors.exist {
            return Some(id);
        }
        let instance = self.instances[&id];
        let written = self.function_syntax(instance.decl).result.map_or(at, |result| result.span);
        if self.tensors.inferring.contains_key(&id) {
            let name = self.text(self.decls[instance.decl].ast.name);
            let diagnostic = error(UNKNOWN_SHAPE, format!("the shape that `{name}` gives depends on itself"));
            let diagnostic = diagnostic.at(at, "this call is recursive").also(written, "this has no rank");
            return self.fail(
                diagnostic.help("write the result's extents, with `_` for those not known: `Tensor[f32; _, _]`"),
            );
        } else if self.lacks_shape(instance.signature.result) && !instance.is_started {
            let outer = std::mem::take(&mut self.builder);
            self.tensors.inferring.insert(id, None);
            let check = |this: &mut Self| {
                this.define_function(id);
                Some(())
            };
            while self.deeper(at, check).is_some() && self.tensors.widened.remove(&id) {
                self.instances.get_mut(&id)?.is_started = false;
            }
            self.tensors.inferring.remove(&id);
            self.builder = outer;
        }
        match self.lacks_shape(self.instances[&id].signature.result) {
            true if self.failed => None,
            true => self.fail(error(UNKNOWN_SHAPE, "no `return` gives this result a shape").at(written, "")),
            false => Some(id),
        }
    }

    /// Settles what a function returns as its tensor.
    pub fn tensor_result(&mut self, id: FunctionId, node: NodeId, written: Option<Span>) -> Option<NodeId> {
        let instance = self.instances[&id];
        let Some(&earlier) = self.tensors.inferring.get(&id) else {
            let node = self.coerce_for(node, instance.signature.result, written)?;
            let axes = self.written_named_axes(self.function_syntax(instance.decl).result?);
            return Some(self.with_named_extents(node, &axes));
        };
        let element = self.element_type(instance.signature.result)?;
        let any_shape = self.types.intern(TyKind::AnyShape { element });
        let node = self.coerce_for(node, any_shape, written)?;
        let (span, mut shape) = (self.nodes[node].span, self.element_and_shape(self.ty(node))?.1);
        if let Some((first, (_, so_far))) = earlier.zip(self.element_and_shape(instance.signature.result)) {
            if shape.len() != so_far.len() || shape.iter().zip(&so_far).any(|(&a, &b)| agree(a, b).is_err()) {
                let message =
                    format!("this function returns both the shapes {} and {}", show_shape(&so_far), show_shape(&shape));
                let diagnostic = self.shape_error(message, &[&Shaped { node, element, shape }]);
                let diagnostic = diagnostic.also(first, format!("this has the shape {}", show_shape(&so_far)));
                return self.fail(diagnostic.help("a result has one rank; write `_` for each extent that varies"));
            }
            shape = shape.into_iter().zip(&so_far).map(|(own, &other)| own.and(other)).collect();
            self.tensors.widened.extend((shape != so_far).then_some(id));
        }
        let result = self.tensor_type(element, &shape, span)?;
        self.tensors.inferring.insert(id, earlier.or(Some(span)));
        let signature = &*self.arena.alloc(FunctionTy { result, ..*instance.signature });
        let ty = self.types.intern(TyKind::Function(signature));
        self.program.functions[id].ty = self.function_ir(ty);
        let instance = self.instances.get_mut(&id)?;
        (instance.signature, instance.ty) = (signature, ty);
        self.coerce(node, result)
    }

    fn extent_name(&self, index: u32) -> &'a str {
        let decl = self.frame.body.function.map(|function| self.instances[&function].decl);
        decl.map_or("", |decl| self.text(self.decls[decl].ast.type_parameters[index as usize]))
    }

    /// At the start of a body, reads the named extents that are not constant, and checks their other mentions.
    pub fn read_named_extents(&mut self, id: FunctionId, first_parameter: usize) -> Option<()> {
        let instance = self.instances[&id];
        let is_named =
            |this: &Self, index: u32| this.types.kind(instance.arguments[index as usize]) == TyKind::NamedExtent(index);
        if !(0..instance.arguments.len() as u32).any(|index| is_named(self, index)) {
            return Some(());
        }
        let mut sources: Vec<(u32, Value, usize)> = Vec::new();
        for (position, &pattern) in self.parameter_patterns(instance.decl, Span::NONE)?.iter().enumerate() {
            let variable = VariableId::new(first_parameter + position);
            let (axes, span) = (self.named_axes(pattern), self.variables[variable].name.span);
            if !axes.iter().any(|it| is_named(self, it.1)) {
                continue;
            }
            let parameter = self.variable_node(variable, span);
            let mut tensor = self.emit(parameter);
            if self.types.is_pointer(pattern) {
                tensor = self.builder.load(&self.program.types, tensor);
            }
            for (axis, index) in axes {
                if let Some(&(_, other, other_axis)) = sources.iter().find(|source| source.0 == index) {
                    let kind = TensorKind::SameExtent { name: self.extent_name(index).into(), axis, other_axis };
                    self.push_tensor_op(kind, &[tensor, other], TypeId::VOID);
                } else if is_named(self, index) {
                    let size = self.ir(Ty::USIZE);
                    let (extent, local) = (
                        self.push_tensor_op(TensorKind::Extent(axis), &[tensor], size),
                        self.builder.add_local(Local::temporary(size)),
                    );
                    let address = self.builder.local_address(&mut self.program.types, local);
                    self.builder.store(address, extent);
                    self.frame.body.extents.values.push((index, local));
                    sources.push((index, tensor, axis));
                }
            }
        }
        Some(())
    }

    /// A generic parameter as a value. `None`, with nothing reported, is for one that stands for a type.
    pub fn extent_value(&mut self, ty: Ty, span: Span) -> Option<Option<NodeId>> {
        let found = match self.types.kind(ty) {
            TyKind::Extent(Some(extent)) => return Some(Some(self.bits(extent.into(), Ty::USIZE, span))),
            TyKind::NamedExtent(index) => self.frame.body.extents.values.iter().find(|it| it.0 == index).copied(),
            TyKind::Extent(None) => None,
            _ => return None,
        };
        let Some((_, local)) = found else {
            let diagnostic = error(UNKNOWN_SHAPE, "the value of this extent is not known here");
            let diagnostic = diagnostic.at(span, "it is not constant, and no tensor parameter has it");
            return Some(self.fail(diagnostic.help("ask a tensor for it with `tensor::dim`")));
        };
        let read = move |this: &mut Self, _: &[Value], _| {
            let address = this.builder.local_address(&mut this.program.types, local);
            this.builder.load(&this.program.types, address)
        };
        Some(Some(self.node(crate::expr::Kind::Operation(self.arena.alloc(read), &[]), Ty::USIZE, span)))
    }

    fn written_named_axes(&mut self, ty: &'a Expr<'a>) -> Vec<NamedAxis> {
        let ExprKind::Shaped(_, extents) = ty.kind else { return Vec::new() };
        let mut name = |extent| match self.extent_parameter(extent).map(|ty| self.types.kind(ty)) {
            Some(TyKind::NamedExtent(index)) => Some(index),
            _ => None,
        };
        extents.iter().enumerate().filter_map(|(axis, extent)| Some((axis, name(extent)?))).collect()
    }

    fn with_named_extents(&mut self, node: NodeId, axes: &[NamedAxis]) -> NodeId {
        axes.iter().fold(node, |node, &(axis, index)| {
            let Some(&(_, local)) = self.frame.body.extents.values.iter().find(|it| it.0 == index) else { return node };
            let (name, span) = (self.extent_name(index), self.nodes[node].span);
            self.operation(&[node], self.ty(node), span, move |this, values, _| {
                let address = this.builder.local_address(&mut this.program.types, local);
                let operands = [values[0], this.builder.load(&this.program.types, address)];
                this.push_tensor_op(TensorKind::NamedExtent { name: name.into(), axis }, &operands, TypeId::VOID);
                values[0]
            })
        })
    }

    /// Remembers the named extents in a variable's type, which all its values have to have.
    pub fn note_named_extents(&mut self, variable: Name, written: &'a Expr<'a>) {
        let axes = self.written_named_axes(written);
        self.frame.body.extents.variables.extend((!axes.is_empty()).then_some((variable.span, axes)));
    }

    /// A settled value for that variable, checked against its named extents.
    pub fn for_variable(&mut self, variable: Name, node: NodeId) -> NodeId {
        let axes = self.frame.body.extents.variables.iter().find(|it| it.0 == variable.span).map(|it| it.1.clone());
        self.with_named_extents(node, &axes.unwrap_or_default())
    }

    /// Another language can call a public function whose generic parameters are all extents, with any extents.
    pub fn export_for_any_extents(&mut self, decl: DeclId, patterns: &[Ty]) -> Option<()> {
        let declared = self.decls[decl];
        let is_entry = self.attribute(declared.ast.attributes, "@entrypoint").is_some();
        let is_wanted = is_entry || (self.options.offers_python && self.modules[declared.module].is_root);
        let named: Vec<u32> = patterns.iter().flat_map(|&pattern| self.named_axes(pattern)).map(|it| it.1).collect();
        let indices = 0..declared.ast.type_parameters.len() as u32;
        if !declared.is_public || !is_wanted {
            return Some(());
        }
        if declared.takes_any_shape || !indices.clone().all(|index| named.contains(&index)) {
            let (name, language) = (declared.ast.name, if is_entry { "C" } else { "Python" });
            let (label, help) = if declared.takes_any_shape {
                ("it takes a tensor of any rank", "give each tensor parameter a rank, as in `Tensor[f32; _, _]`")
            } else {
                ("it is generic in a type", "call it from a public function whose types are fixed")
            };
            let message = format!("`{}` is not offered to {language}", self.text(name));
            self.warn(warning("W0300", message).at(name.span, label).help(help));
            return Some(());
        }
        let arguments =
            self.arena.alloc_slice_fill_iter(indices.map(|index| self.types.intern(TyKind::NamedExtent(index))));
        let (id, name) = (self.function(decl, arguments, declared.ast.name.span)?, self.text(declared.ast.name));
        let function = &mut self.program.functions[id];
        (function.name, function.linkage) = (name.into(), Linkage::Public);
        if is_entry {
            (function.symbol, function.linkage) = (name.into(), Linkage::Foreign);
        }
        Some(())
    }
}
