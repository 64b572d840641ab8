//! `gpu::launch` and `gpu::launchWith`, whose arguments are checked against the kernel's parameters.

use thrust_diagnostics::Span;
use thrust_ir::{FunctionId, GpuOp, Op, TypeId};
use thrust_syntax::ast::{Argument, Expr, ExprKind};

use crate::analyzer::{Analyzer, count, error};
use crate::expr::{Kind, NodeId};
use crate::items::DeclId;
use crate::lints::ADDRESS_AND_VALUE;
use crate::names::{Meaning, Wanted};
use crate::types::{Ty, TyKind};

impl<'a> Analyzer<'a> {
    /// `launcher` is one of the two functions.
    pub(super) fn launch(&mut self, launcher: DeclId, arguments: &'a [Argument<'a>], span: Span) -> Option<NodeId> {
        let name = self.text(self.decls[launcher].ast.name);
        let (gives_group, module) = (name == "launchWith", self.decls[launcher].module);
        let (leading, wanted, start) = match gives_group {
            true => (4, "an entry, a grid, a workgroup's size and the bytes of shared memory", "startKernelWith"),
            false => (2, "a kernel and a grid", "startKernel"),
        };
        self.refuse_names(arguments, &format!("`{name}`"))?;
        if arguments.len() < leading {
            return self.fail(
                error("E0204", format!("`{name}` takes {wanted}, and then the kernel's arguments")).at(span, ""),
            );
        }
        let named = self.named_kernel(&arguments[0].value);
        let values = self.each(arguments[1..].iter(), |this, argument| this.operand(&argument.value));
        let ((decl, written), (placement, values)) = (named?, values?.split_at_mut(leading - 1));
        let start = self.library_declaration(module, start).and_then(|start| self.function(start, &[], span))?;
        self.check_grid(placement[0])?;
        let (at, given) = (arguments[0].value.span, &arguments[leading..]);
        let loans = values.iter().filter(|&&value| self.is_tensor_operand(value)).count();
        let kernel = if self.kernels.entries.contains_key(&decl) {
            self.count_arguments(decl, self.kernels.entries[&decl].parameters.len(), given, span)?;
            self.launched_entry(decl, gives_group, values, at)?
        } else if gives_group {
            let diagnostic = error("E0204", "`launchWith` is for the entries of PTX files");
            return self.fail(diagnostic.at(at, "`@kernel` gives this its workgroup's size").help("use `gpu::launch`"));
        } else {
            self.count_arguments(decl, self.function_syntax(decl).parameters.len(), given, span)?;
            self.launched_kernel(decl, written, values, at)?
        };
        let description = self
            .operation(&[], Ty::PTR, span, move |this, _, ty| this.builder.push(Op::Gpu(GpuOp::Describe(kernel)), ty));
        let block = self.argument_block(kernel, values, span);
        let all = [&[description], &*placement, &[block]].concat();
        let launch = self.call_function(start, self.arena.alloc_slice_copy(&all), span)?;
        Some(self.ending_loans(launch, loans))
    }

    /// With any type arguments.
    fn named_kernel(&mut self, expr: &'a Expr<'a>) -> Option<(DeclId, &'a [Expr<'a>])> {
        let (meaning, written) = match expr.without_parens().kind {
            ExprKind::Path(path) => (Some(self.resolve_path(path, Wanted::Function)), &[][..]),
            ExprKind::Bracket(&Expr { kind: ExprKind::Path(path), .. }, written) => {
                (Some(self.resolve_path(path, Wanted::Function)), written)
            }
            _ => (None, &[][..]),
        };
        let diagnostic = match meaning {
            Some(Meaning::Broken) => return None,
            Some(Meaning::Declaration(decl)) if self.is_kernel(decl) => return Some((decl, written)),
            Some(Meaning::Declaration(decl)) if self.kernels.entries.contains_key(&decl) && written.is_empty() => {
                return Some((decl, written));
            }
            Some(Meaning::Declaration(decl)) if self.decls[decl].is_function() => {
                let name = self.decls[decl].ast.name;
                error("E0204", format!("`{}` is not a kernel", self.text(name)))
                    .at(expr.span, "")
                    .also(name.span, "declared here")
                    .help("add `@kernel` with the size of its workgroup, as in `@kernel(256)`")
            }
            _ => error("E0204", "a launch starts with the name of a kernel").at(expr.span, "this is not one"),
        };
        self.fail(diagnostic)
    }

    fn check_grid(&mut self, grid: NodeId) -> Option<()> {
        if matches!(self.types.kind(self.ty(self.read_implicitly(grid))), TyKind::Struct { .. }) {
            return Some(());
        }
        let diagnostic = error("E0020", "mismatched types")
            .at(self.nodes[grid].span, format!("expected `Grid`, found `{}`", self.show(self.ty(grid))));
        self.fail(diagnostic.help("make a grid with `gpu::items(x, y, z)` or `gpu::groups(x, y, z)`"))
    }

    fn count_arguments(&mut self, decl: DeclId, expected: usize, given: &[Argument], span: Span) -> Option<()> {
        if given.len() == expected {
            return Some(());
        }
        let name = self.decls[decl].ast.name;
        let message =
            format!("kernel `{}` takes {}, but gets {}", self.text(name), count(expected, "argument"), given.len());
        let (at, label) = given.get(expected).map_or((span, ""), |extra| (extra.value.span, "not expected"));
        self.fail(error("E0022", message).at(at, label).also(name.span, "declared here"))
    }

    /// The handle in a `Buffer[T]`, or one for a tensor, as a `ptr[T]`.
    pub fn buffer_handle(&mut self, value: NodeId) -> Option<NodeId> {
        if self.is_tensor_operand(value) {
            return self.lend_tensor(value);
        }
        let buffer = self.read_implicitly(value);
        let TyKind::Struct { decl, arguments: &[element] } = self.types.kind(self.ty(buffer)) else { return None };
        let ty = self.types.pointer(element);
        self.is_library_struct(decl, "Buffer").then(|| self.node(Kind::Field(buffer, 0), ty, self.nodes[value].span))
    }

    /// Settles the values as the kernel takes them.
    fn launched_kernel(
        &mut self,
        decl: DeclId,
        written: &'a [Expr<'a>],
        values: &mut [NodeId],
        at: Span,
    ) -> Option<FunctionId> {
        let handles: Vec<Option<NodeId>> = values.iter().map(|&value| self.buffer_handle(value)).collect();
        let as_passed: Vec<NodeId> =
            handles.iter().zip(&*values).map(|(handle, &value)| handle.unwrap_or(value)).collect();
        let kernel = self.instance_for(decl, written, &as_passed, at)?;
        self.program.gpu.kernel(kernel)?;
        let parameters = self.instances[&kernel].signature.parameters.iter().zip(self.function_syntax(decl).parameters);
        let mut all_good = true;
        for ((value, handle), (&ty, declared)) in values.iter_mut().zip(handles).zip(parameters) {
            let passed = match self.types.kind(ty) {
                TyKind::Pointer { .. } if self.is_tensor_operand(*value) && !self.is_read_only(ty) => {
                    let diagnostic = error("E0204", "a kernel cannot change a tensor").at(self.nodes[*value].span, "");
                    let help = "make the parameter `const`, or write to a `Buffer` and use `tensor::fromBuffer`";
                    self.fail(diagnostic.also(declared.ty.span, "this is not `const`").help(help))
                }
                TyKind::Pointer { to, .. } => self.buffer_argument(*value, handle, to, declared.ty.span),
                _ => self.gpu_argument(*value, ty, Some(declared.ty.span)),
            };
            all_good &= passed.map(|passed| *value = passed).is_some();
        }
        all_good.then_some(kernel)
    }

    fn buffer_argument(&mut self, value: NodeId, handle: Option<NodeId>, element: Ty, demand: Span) -> Option<NodeId> {
        let (ty, span) = (self.ty(value), self.nodes[value].span);
        if let Some(handle) = handle
            && let TyKind::Pointer { to, .. } = self.types.kind(self.ty(handle))
            && self.types_match(to, element, span)
        {
            return Some(handle);
        }
        let label = format!("expected `Buffer[{}]`, found `{}`", self.show(self.types.bare(element)), self.show(ty));
        let is_host_memory = self.types.is_pointer_like(ty) || matches!(self.types.kind(ty), TyKind::Array { .. });
        let diagnostic = error("E0020", "mismatched types").at(span, label).also(demand, "expected because of this");
        let help = match self.types.kind(ty) {
            _ if is_host_memory => Some("a device cannot reach the host's memory: copy it there with `gpu::upload`"),
            TyKind::Struct { arguments: &[held], .. } if handle.is_some() && self.types.is_pointer(held) => {
                Some(ADDRESS_AND_VALUE)
            }
            _ => None,
        };
        self.fail(diagnostic.maybe_help(help))
    }

    /// The address of a struct that holds the values.
    fn argument_block(&mut self, kernel: FunctionId, values: &[NodeId], span: Span) -> NodeId {
        self.operation(values, Ty::PTR, span, move |this, values, _| {
            let parameters = this.program.signature(kernel).parameters.clone();
            let (builder, types) = (&mut this.builder, &mut this.program.types);
            let ty = types.declare_struct("Arguments".into(), Span::NONE);
            let fields = parameters.iter().enumerate().map(|(index, &ty)| (format!("argument{index}"), ty));
            types.define_struct(ty, fields.collect(), false, 1);
            let block = builder.temporary(types, ty);
            for ((&value, ty), index) in values.iter().zip(parameters).zip(0..) {
                let field = builder.field(types, block, index);
                if types.is_aggregate(ty) {
                    builder.copy(field, value);
                } else {
                    let value = builder.reinterpret(value, ty);
                    builder.store(field, value);
                }
            }
            builder.reinterpret(block, TypeId::PTR)
        })
    }
}
