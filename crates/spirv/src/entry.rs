//! One kernel as an entry point.

use std::collections::BTreeSet;

use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Capability, ExecutionMode, ExecutionModel, FunctionControl, Op, StorageClass, Word};
use rustc_hash::FxHashMap;
use thrust_diagnostics::{Location, SourceMap, Span};
use thrust_ir::{Body, GlobalId, GpuOp, IndexVec, Kernel, LocalId, Program, TypeId, Types, Value};
use thrust_lower::Flat;
use thrust_lower::vulkan::{Shader, Storage};

use crate::resources::{self, Variable};
use crate::writer::{Writer, ids};

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub program: &'a Program,
    pub kernel: &'a Kernel,
    pub flat: &'a Flat,
    pub shader: &'a Shader,
    pub sources: &'a SourceMap,
}

impl Source<'_> {
    pub fn parameters(&self) -> &[TypeId] {
        &self.program.signature(self.kernel.function).parameters
    }

    pub fn parameter_name(&self, position: usize) -> &str {
        self.flat.body.locals[position].name.map_or("", |name| self.sources.text(name))
    }

    /// The position and the element type of each buffer parameter, in the order of their bindings.
    pub fn buffers(&self) -> impl Iterator<Item = (usize, TypeId)> {
        let pointee = |(position, &ty)| Some((position, self.program.types.pointee(ty)?));
        self.parameters().iter().enumerate().filter_map(pointee)
    }

    pub fn shared_bytes(&self) -> u64 {
        let shared = self.shader.resources.iter().filter(|resource| resource.storage == Storage::Shared);
        shared.map(|resource| self.program.types.layout(resource.ty).size.next_multiple_of(8)).sum()
    }

    /// The widths of the floats that have to follow IEEE 754: all that are used, unless all arithmetic is `@fastMath`.
    pub fn exact_float_widths(&self) -> BTreeSet<u32> {
        let (mut widths, mut is_fast, mut is_strict) = (BTreeSet::new(), false, false);
        self.shader.body.walk(Body::ROOT, &mut |_, inst| {
            if let Some(float) = self.program.types.float(inst.ty) {
                widths.insert(float.bits());
                is_fast |= matches!(inst.op, thrust_ir::Op::Gpu(GpuOp::Fast(..)));
                is_strict |= matches!(inst.op, thrust_ir::Op::Binary(..));
            }
        });
        if is_fast && !is_strict { BTreeSet::new() } else { widths }
    }
}

pub struct Translator<'a, 'w> {
    pub writer: &'a mut Writer<'w>,
    pub source: Source<'a>,
    pub types: &'a Types,
    pub body: &'a Body,
    pub values: FxHashMap<Value, Word>,
    pub resources: IndexVec<GlobalId, Variable>,
    pub locals: IndexVec<LocalId, Word>,
    /// The built-in variables that are read.
    pub inputs: BTreeSet<Word>,
    /// The merge block and the continue target of each enclosing loop.
    pub loops: Vec<(Word, Word)>,
    blocks: Vec<dr::Block>,
    line: Option<Location>,
}

impl Translator<'_, '_> {
    pub fn start_block(&mut self, label: Word) {
        let label = Some(Instruction::new(Op::Label, None, Some(label), vec![]));
        self.blocks.push(dr::Block { label, instructions: Vec::new() });
        self.line = None;
    }

    fn append(&mut self, instruction: Instruction) {
        self.blocks.last_mut().expect("a block is open").instructions.push(instruction);
    }

    pub fn statement(&mut self, op: Op, operands: Vec<Operand>) {
        self.append(Instruction::new(op, None, None, operands));
    }

    /// An instruction whose result has a type of the module.
    pub fn instruction(&mut self, op: Op, ty: Word, operands: Vec<Operand>) -> Word {
        let id = self.writer.id();
        self.append(Instruction::new(op, Some(ty), Some(id), operands));
        id
    }

    pub fn compute(&mut self, op: Op, ty: TypeId, operands: &[Word]) -> Word {
        let ty = self.ty(ty);
        self.instruction(op, ty, ids(operands))
    }

    pub fn ty(&mut self, ty: TypeId) -> Word {
        self.writer.ty(self.types, ty)
    }

    pub fn word(&mut self, word: u32) -> Word {
        self.writer.word(self.types, word)
    }

    /// A constant is declared only here, so that one that merely fills an operand's place demands nothing.
    pub fn get(&mut self, value: Value) -> Word {
        match self.body.constant(value) {
            Some(bits) => self.writer.scalar(self.types, self.body[value].ty, bits),
            None => self.values[&value],
        }
    }

    pub fn mark_line(&mut self, span: Span) {
        let Source { sources, flat, .. } = self.source;
        let location = self.writer.options.debug.then(|| sources.locate(flat.origins.position(span))).flatten();
        if let Some(Location { file, line, column }) = location.filter(|_| location != self.line) {
            let path = sources.file(file).path().to_string_lossy().into_owned();
            let file = self.writer.intern(Op::String, None, vec![path.into()], vec![]);
            self.statement(Op::Line, vec![Operand::IdRef(file), line.into(), column.into()]);
            self.line = location;
        }
    }

    fn declare_locals(&mut self) {
        for local in &self.body.locals {
            let ty = self.ty(local.ty);
            let pointer = self.writer.pointer(StorageClass::Function, ty);
            let id = self.instruction(Op::Variable, pointer, vec![StorageClass::Function.into()]);
            self.writer.name(id, local.name.map_or("", |name| self.source.sources.text(name)));
            self.locals.push(id);
        }
    }
}

pub fn write(writer: &mut Writer<'_>, source: &Source<'_>) {
    let name = &source.kernel.entry[..];
    let (types, function, first_block) = (&source.program.types, writer.id(), writer.id());
    writer.name(function, name);
    let mut translator = Translator {
        resources: resources::declare(writer, source),
        writer,
        source: *source,
        types,
        body: &source.shader.body,
        values: FxHashMap::default(),
        locals: IndexVec::new(),
        inputs: BTreeSet::new(),
        loops: Vec::new(),
        blocks: Vec::new(),
        line: None,
    };
    translator.start_block(first_block);
    translator.declare_locals();
    if translator.region(Body::ROOT) {
        translator.statement(Op::Return, vec![]);
    }
    let Translator { blocks, inputs: mut interface, resources, .. } = translator;

    let void = writer.ty(types, TypeId::VOID);
    let signature = writer.intern(Op::TypeFunction, None, ids(&[void]), vec![]);
    let operands = vec![FunctionControl::NONE.into(), Operand::IdRef(signature)];
    writer.module.functions.push(dr::Function {
        def: Some(Instruction::new(Op::Function, Some(void), Some(function), operands)),
        end: Some(Instruction::new(Op::FunctionEnd, None, None, vec![])),
        parameters: Vec::new(),
        blocks,
    });
    if writer.options.environment.version() >= 4 {
        interface.extend(resources.iter().map(|variable| variable.id));
    }
    let mut operands = vec![ExecutionModel::GLCompute.into(), Operand::IdRef(function), name.into()];
    operands.extend(interface.into_iter().map(Operand::IdRef));
    writer.module.entry_points.push(Instruction::new(Op::EntryPoint, None, None, operands));
    write_modes(writer, source, function);
}

fn write_modes(writer: &mut Writer<'_>, source: &Source<'_>, function: Word) {
    let mut modes = vec![(ExecutionMode::LocalSize, source.kernel.group_size.to_vec())];
    for (capability, mode) in [
        (Capability::SignedZeroInfNanPreserve, ExecutionMode::SignedZeroInfNanPreserve),
        (Capability::RoundingModeRTE, ExecutionMode::RoundingModeRTE),
        (Capability::DenormPreserve, ExecutionMode::DenormPreserve),
    ] {
        if writer.options.features.has(capability) {
            for width in source.exact_float_widths() {
                writer.require(capability);
                modes.push((mode, vec![width]));
            }
        }
    }
    for (mode, numbers) in modes {
        let operands =
            [Operand::IdRef(function), mode.into()].into_iter().chain(numbers.into_iter().map(Operand::from));
        writer.module.execution_modes.push(Instruction::new(Op::ExecutionMode, None, None, operands.collect()));
    }
}
