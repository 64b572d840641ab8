//! `import "kernels.ptx"`: a module whose names are the entries of another compiler's PTX.

use thrust_diagnostics::{FileId, Span};
use thrust_ir::{
    Constant, Convention, Definition, Function, FunctionId, GlobalId, ImportedKernel, IntType, Signature, Type, TypeId,
};
use thrust_syntax::ast::{self, Declaration, DeclarationKind, FunctionBody, Name, Text};

use super::calls::PREFIX;
use crate::analyzer::{Analyzer, error};
use crate::expr::NodeId;
use crate::items::DeclId;
use crate::types::Ty;

/// The intrinsic that each entry is declared as.
pub(super) const ENTRY: &str = "entry";

#[derive(Clone)]
pub(super) struct Entry {
    pub parameters: Vec<Parameter>,
    group_size: Option<[u32; 3]>,
    text: GlobalId,
}

#[derive(Clone, Copy)]
pub(super) struct Parameter {
    class: Class,
    bytes: u64,
    span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Integer,
    Float,
    /// `.b32` and its kind, which say nothing but their size.
    Bits,
    Block,
}

impl<'a> Analyzer<'a> {
    /// Declares the entries of a PTX file in the current module. Gives `None` if the text is not sound.
    pub fn collect_ptx(&mut self, file: FileId) -> Option<()> {
        let text = &*self.arena.alloc_str(self.sources.file(file).text());
        let place = |this: &Self, span: thrust_ptx::Span| this.sources.file(file).span(span.range());
        let (module, errors) = thrust_ptx::parse_recovering(text);
        let errors = if errors.is_empty() { thrust_ptx::check(&module) } else { errors };
        if let Some(found) = errors.into_iter().find(|found| found.is_error()) {
            let diagnostic = error("E0205", found.message).at(place(self, found.span), "").maybe_help(found.help);
            return self.fail(diagnostic.note("`thrustc ptx check` lists every error of a PTX file"));
        } else if let Some(zero) = text.find('\0') {
            let span = self.sources.file(file).span(zero..zero + 1);
            return self
                .fail(error("E0205", "PTX cannot hold a zero byte").at(span, "the driver would stop reading here"));
        }
        let ty = self.program.types.array(TypeId::U8, text.len() as u32 + 1);
        let global = self.add_literal(ty, Constant::Bytes([text.as_bytes(), &[0]].concat().into()), false, Span::NONE);
        let intrinsic = self.arena.alloc_str(&format!("{PREFIX}{ENTRY}")).as_bytes();
        for entry in module.entries() {
            let name = Name { symbol: self.interner.intern(entry.name.text), span: place(self, entry.name.span) };
            let body = FunctionBody::Intrinsic(Text { bytes: intrinsic, span: name.span });
            let kind = DeclarationKind::Function(ast::Function { parameters: &[], result: None, body });
            let decl = self.decls.next_idx();
            self.declare_in_module(
                self.arena.alloc(Declaration { name, type_parameters: &[], attributes: &[], kind }),
                name.span,
            );
            self.decls[decl].is_public = true;
            let describe = |declared| Parameter {
                class: class_of(declared),
                bytes: declared.byte_size(),
                span: place(self, declared.span),
            };
            let parameters = entry.parameters.iter().map(describe).collect();
            self.kernels
                .entries
                .insert(decl, Entry { parameters, group_size: entry.launch_bounds().required_threads, text: global });
        }
        Some(())
    }

    /// Settles the values, and gives a function whose parameters have their types.
    pub(super) fn launched_entry(
        &mut self,
        decl: DeclId,
        gives_group: bool,
        values: &mut [NodeId],
        at: Span,
    ) -> Option<FunctionId> {
        let (Entry { parameters, group_size, text }, name) =
            (self.kernels.entries[&decl].clone(), self.decls[decl].ast.name);
        if group_size.is_none() && !gives_group {
            let diagnostic = error("E0204", format!("`{}` does not say how large its workgroup is", self.text(name)))
                .at(at, "")
                .also(name.span, "this has no `.reqntid`");
            return self.fail(
                diagnostic.help("write `gpu::launchWith(entry, grid, gpu::group(x, y, z), sharedBytes, arguments…)`"),
            );
        }
        let settled = self
            .each(values.iter().zip(parameters), |this, (&value, parameter)| this.entry_argument(value, parameter))?;
        values.copy_from_slice(settled);
        let parameters = values.iter().map(|&value| self.ir(self.ty(value))).collect();
        let signature = Signature { parameters, result: TypeId::VOID, variadic: false, convention: Convention::C };
        let entry = self.text(name).to_owned();
        let ty = self.program.types.intern(Type::Function(signature));
        let import = Function::generated(format!("{entry}.ptx"), ty, Definition::Import, self.frame.module);
        let function = self.program.functions.push(Function { name: entry.clone(), span: name.span, ..import });
        self.program
            .gpu
            .imported
            .insert(function, ImportedKernel { entry, text, group_size: group_size.unwrap_or_default() });
        Some(function)
    }

    fn entry_argument(&mut self, value: NodeId, Parameter { class, bytes, span }: Parameter) -> Option<NodeId> {
        let (value, takes_integer) = (self.read_implicitly(value), matches!(class, Class::Integer | Class::Bits));
        let (ty, at, is_literal) = (self.ty(value), self.nodes[value].span, self.nodes[value].is_literal);
        let (int, is_float) = (self.types.int(ty), self.types.float(ty).is_some());
        if takes_integer && bytes == 8 {
            if let Some(handle) = self.buffer_handle(value) {
                return Some(handle);
            } else if is_literal && ty == Ty::PTR {
                return Some(self.bits(0, Ty::U64, at));
            }
        }
        if is_literal
            && takes_integer
            && let Some(int) = int
        {
            return self.coerce_for(value, Ty::int(IntType { bits: bytes as u32 * 8, signed: int.signed }), Some(span));
        } else if is_literal
            && self.types.is_number(ty)
            && matches!((class, bytes), (Class::Float | Class::Bits, 4 | 8))
        {
            return self.gpu_argument(value, if bytes == 4 { Ty::F32 } else { Ty::F64 }, Some(span));
        }
        let is_integer = int.is_some() || ty == Ty::BOOL || ty == Ty::CHAR;
        let (fits, wanted) = match class {
            Class::Integer if bytes == 8 => (is_integer, "a buffer, `nullptr` or an integer"),
            Class::Bits if bytes == 8 => (is_integer || is_float, "a buffer, `nullptr` or a number"),
            Class::Integer => (is_integer, "an integer"),
            Class::Bits => (is_integer || is_float, "a number"),
            Class::Float => (is_float, "a float"),
            Class::Block => {
                (self.types.is_aggregate(ty) && self.is_plain_type(ty, at, &mut Default::default()), "plain data")
            }
        };
        if fits && self.layout(ty).size == bytes {
            return self.concrete(value);
        }
        let size = if fits { format!(", which has {}", self.layout(ty).size) } else { String::new() };
        let label = format!(
            "expected {wanted} of {}, found `{}`{size}",
            crate::analyzer::count(bytes as usize, "byte"),
            self.show(ty)
        );
        self.fail(error("E0020", "mismatched types").at(at, label).also(span, "expected because of this"))
    }
}

fn class_of(declared: &thrust_ptx::Declaration) -> Class {
    match declared.ty {
        _ if declared.vector.is_some() || declared.variables.iter().any(|variable| !variable.dimensions.is_empty()) => {
            Class::Block
        }
        _ if declared.ty.byte_size().is_none() => Class::Block,
        ty if ty.is_float() => Class::Float,
        ty if ty.name().starts_with('b') => Class::Bits,
        _ => Class::Integer,
    }
}
