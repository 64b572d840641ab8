//! DWARF: lines, scopes, variables and types. With only a sanitizer, just the lines for its reports.

use std::collections::BTreeMap;

use llvm_sys::debuginfo::{LLVMDIFlagPrototyped, LLVMDWARFEmissionKind};
use rustc_hash::FxHashMap;
use thrust_diagnostics::{FileId, SourceMap, Span};
use thrust_ir::{Body, Function, Global, Program, Signature, Type, TypeId};

use crate::ffi::{Block, Context, DebugBuilder, Member, Meta, RawModule, Val};
use crate::{OptLevel, Part};

pub(super) struct Debug<'a> {
    context: Context,
    builder: DebugBuilder,
    program: &'a Program,
    sources: &'a SourceMap,
    directory: String,
    unit: Meta,
    main_file: Meta,
    has_variables: bool,
    describes_calls: bool,
    is_optimised: bool,
    files: FxHashMap<FileId, Meta>,
    types: FxHashMap<TypeId, Meta>,
    /// Structs that are known only by a placeholder so far. Describing them last breaks cycles without recursion.
    unfinished: Vec<TypeId>,
}

/// The lexical blocks of one function, in the order of their starts.
pub(super) struct Scopes {
    root: Scope,
    blocks: Vec<Scope>,
}

#[derive(Clone, Copy)]
struct Scope {
    span: Span,
    node: Meta,
    file: Meta,
    parent: Option<usize>,
}

impl Scopes {
    fn index_at(&self, position: u32) -> Option<usize> {
        let last_started = self.blocks.partition_point(|block| block.span.start <= position).checked_sub(1);
        std::iter::successors(last_started, |&index| self.blocks[index].parent)
            .find(|&index| position < self.blocks[index].span.end)
    }

    fn at(&self, position: u32) -> Scope {
        self.index_at(position).map_or(self.root, |index| self.blocks[index])
    }
}

#[derive(Clone, Copy)]
struct Position {
    file: Meta,
    line: u32,
    column: u32,
}

impl<'a> Debug<'a> {
    pub fn new(
        context: Context,
        module: RawModule,
        program: &'a Program,
        sources: &'a SourceMap,
        part: &Part,
    ) -> Option<Debug<'a>> {
        let options = part.options();
        let settings = options.debug.or(options.sanitizer.map(|_| Default::default()))?;
        // Not the real directory, so that a build gives the same bytes wherever it runs.
        let directory = String::from(".");
        let (builder, is_optimised) = (module.debug_builder(), options.opt != OptLevel::O0);
        let path = part.units.first().map(|&unit| sources.file(program.units[unit].file).path().to_string_lossy());
        let main_file = builder.file(path.as_deref().unwrap_or("kernels"), &directory);
        let kind = match options.debug {
            Some(_) => LLVMDWARFEmissionKind::LLVMDWARFEmissionKindFull,
            None => LLVMDWARFEmissionKind::LLVMDWARFEmissionKindLineTablesOnly,
        };
        let producer = concat!("thrustc ", env!("CARGO_PKG_VERSION"));
        Some(Debug {
            unit: builder.compile_unit(
                main_file,
                producer,
                is_optimised,
                kind,
                settings.for_inlining,
                settings.for_profiling,
            ),
            has_variables: options.debug.is_some(),
            describes_calls: settings.for_inlining,
            files: FxHashMap::default(),
            types: FxHashMap::default(),
            unfinished: Vec::new(),
            context,
            builder,
            program,
            sources,
            directory,
            main_file,
            is_optimised,
        })
    }

    fn position(&mut self, span: Span) -> Position {
        let Some(id) = self.sources.file_of(span) else { return Position { file: self.main_file, line: 0, column: 0 } };
        let source = self.sources.file(id);
        let file = *self
            .files
            .entry(id)
            .or_insert_with(|| self.builder.file(&source.path().to_string_lossy(), &self.directory));
        let line = source.line_of(span.start);
        Position { file, line, column: span.start - source.base() - source.line_range(line).start as u32 + 1 }
    }

    fn member<'n>(&mut self, name: &'n str, scope: Meta, span: Span) -> Member<'n> {
        let Position { file, line, .. } = self.position(span);
        Member { name, scope, file, line }
    }

    pub fn enter(&mut self, source: &Function, signature: &Signature, body: &Body, function: Val) -> Scopes {
        let listed = [&signature.result].into_iter().chain(&signature.parameters);
        let types = if self.has_variables { listed.map(|&ty| self.ty(ty)).collect() } else { Vec::new() };
        let at = self.member(&source.name, self.unit, source.span);
        // LLVM describes the calls of a function that has this flag, and the C API has no name for it.
        let flags = LLVMDIFlagPrototyped | if self.describes_calls { 1 << 29 } else { 0 };
        let (ty, is_local) = (self.builder.function_type(&types), !source.linkage.is_exported());
        let node = self.builder.subprogram(at, ty, is_local, flags, self.is_optimised);
        function.set_subprogram(node);
        let mut scopes =
            Scopes { root: Scope { span: source.span, node, file: at.file, parent: None }, blocks: Vec::new() };
        if self.has_variables {
            self.add_blocks(&mut scopes, body);
        }
        scopes
    }

    /// Variables whose scopes end together share a block, as in C. The outermost block is the function itself.
    fn add_blocks(&mut self, scopes: &mut Scopes, body: &Body) {
        let mut starts = BTreeMap::new();
        for local in body.locals.iter().filter(|local| local.scope != Span::NONE) {
            let Some(name) = local.name else { continue };
            let start = starts.entry(local.scope.end).or_insert(u32::MAX);
            *start = local.scope.start.min(name.start).min(*start);
        }
        let mut spans: Vec<Span> = starts.iter().map(|(&end, &start)| Span::new(start, end)).collect();
        spans.sort_by_key(|span| (span.start, u32::MAX - span.end));
        let has_outermost = spans.first().is_some_and(|first| spans.iter().all(|span| span.end <= first.end));
        for span in spans.into_iter().skip(has_outermost.into()) {
            let Position { file, line, column } = self.position(span);
            let node = self.builder.block(scopes.at(span.start).node, file, line, column);
            scopes.blocks.push(Scope { span, node, file, parent: scopes.index_at(span.start) });
        }
    }

    /// `None` for generated code, which keeps the position before it.
    pub fn location(&mut self, scopes: &Scopes, span: Span) -> Option<Meta> {
        if span == Span::NONE && scopes.root.span != Span::NONE {
            return None;
        }
        let (Position { file, line, column }, scope) = (self.position(span), scopes.at(span.start));
        let node = if file == scope.file { scope.node } else { self.builder.in_other_file(scope.node, file) };
        Some(self.context.location(line, column, node))
    }

    pub fn declare_locals(
        &mut self,
        scopes: &Scopes,
        body: &Body,
        parameters: usize,
        places: impl Iterator<Item = Val>,
        block: Block,
    ) {
        for (index, (local, place)) in body.locals.iter().zip(places).enumerate() {
            let Some(name) = local.name.filter(|_| self.has_variables) else { continue };
            let scope = if index < parameters { scopes.root } else { scopes.at(name.start) };
            let (at, ty) = (self.member(self.sources.text(name), scope.node, name), self.ty(local.ty));
            let variable = if index < parameters {
                self.builder.parameter(at, index as u32 + 1, ty)
            } else {
                self.builder.variable(at, ty)
            };
            self.builder.declare(place, variable, self.context.location(at.line, 0, scope.node), block);
        }
    }

    pub fn describe_global(&mut self, source: &Global, global: Val) {
        if self.has_variables && !source.name.is_empty() {
            let (at, ty) = (self.member(&source.name, self.unit, source.span), self.ty(source.ty));
            self.context.describe_global(global, self.builder.global(at, ty, !source.linkage.is_exported()));
        }
    }

    fn ty(&mut self, ty: TypeId) -> Meta {
        // The values of `DW_ATE_*`.
        const BOOLEAN: u32 = 2;
        const FLOAT: u32 = 4;
        const SIGNED: u32 = 5;
        const UNSIGNED: u32 = 7;
        const CHARACTER: u32 = 8;
        if let Some(&known) = self.types.get(&ty) {
            return known;
        }
        let (types, builder) = (&self.program.types, self.builder);
        let size = types.layout(ty).size;
        let basic = |encoding| builder.basic_type(&types.name(ty), size, encoding);
        let node = match types[ty] {
            Type::Void => Meta::NONE,
            Type::Bool => basic(BOOLEAN),
            Type::Char => basic(CHARACTER),
            Type::Int(int) => basic(if int.signed { SIGNED } else { UNSIGNED }),
            // Debuggers tell the wide floats apart by their C names.
            Type::Float(thrust_ir::FloatType::F128) => {
                builder.alias("f128", builder.basic_type("_Float128", size, FLOAT))
            }
            Type::Float(_) => basic(FLOAT),
            Type::Pointer { to, .. } => builder.pointer_type(self.ty(to), size),
            Type::Vector { lane, count } => builder.array_type(self.ty(lane), count, size, true),
            Type::Array { element, count } => builder.array_type(self.ty(element), count, size, false),
            Type::Function(ref signature) => {
                let listed = [&signature.result].into_iter().chain(&signature.parameters);
                builder.function_type(&listed.map(|&ty| self.ty(ty)).collect::<Vec<_>>())
            }
            Type::Struct(_) => {
                self.unfinished.push(ty);
                builder.struct_placeholder(self.member("", Meta::NONE, Span::NONE))
            }
        };
        self.types.insert(ty, node);
        node
    }

    pub fn finish(mut self) {
        let (types, mut finished) = (&self.program.types, Vec::new());
        while let Some(ty) = self.unfinished.pop() {
            let structure = types.structure(ty).expect("only structs wait");
            let at = self.member(&structure.name, Meta::NONE, structure.span);
            let placeholder = self.types[&ty];
            let field = |field: &thrust_ir::Field| {
                let (at, size) = (Member { name: &field.name, scope: placeholder, ..at }, types.layout(field.ty).size);
                let ty = self.ty(field.ty);
                self.builder.field(at, ty, field.offset, size)
            };
            let fields: Vec<Meta> = structure.fields.iter().map(field).collect();
            let node = self.builder.struct_type(at, structure.layout.map(|layout| layout.size), &fields);
            finished.push((placeholder, node));
        }
        // Replacing a placeholder may merge nodes that `types` still names, so that comes last.
        finished.into_iter().for_each(|(placeholder, node)| placeholder.replace_with(node));
        self.builder.finish();
    }
}
