//! A Toy file as a program of the compiler's IR, whose tensors are fused and run on any device.

use thrust_diagnostics::{Diagnostic, FileId, SourceMap};
use thrust_ir::{
    BinaryOp, Builder, Call, Callee, CompareOp, Constant, Convention, Definition, Function, FunctionId, Global,
    MAX_RANK, Op, Program, Signature, TensorKind, TensorOp, TensorType, Type, TypeId, Unit, UnitId, Value,
};

use crate::dialect::{self, Dense, OpKind, Shape};
use crate::source::{self, Failure};
use crate::{Chapter, Error, Result, passes};

/// Adds the file's `main` to the program.
pub fn translate(sources: &SourceMap, file: FileId, program: &mut Program) -> Result<UnitId> {
    let text = sources.file(file);
    let tree = source::parse(text, Chapter::LAST).map_err(Failure::into_error)?;
    let mut module = source::generate(&tree, &text.path().to_string_lossy(), Chapter::LAST)?;
    dialect::verify(&module)?;
    passes::optimize(&mut module, Chapter::LAST, &mut ())?;
    let main = passes::lowerable(&module)?.ok_or_else(|| {
        let error = Diagnostic::error(format!("`{}` has no `main`", text.path().display()));
        Error::new("error: ", error.help("a Toy program starts at `def main() { … }`"))
    })?;
    let unit = program.units.push(Unit { file, is_library: false, assembly: None });
    Translation::new(program, unit).main(main);
    Ok(unit)
}

struct Translation<'a> {
    program: &'a mut Program,
    unit: UnitId,
    code: Builder,
    printf: FunctionId,
    malloc: FunctionId,
    free: FunctionId,
}

/// The extents that stand for a shape. Toy's ranks go higher than the IR's, but axes of 1 never matter.
fn extents(shape: &Shape) -> Vec<u64> {
    let long: Vec<_> = shape.extents().iter().copied().filter(|&extent| extent != 1).collect();
    if long.len() <= MAX_RANK && shape.count() > 0 { long } else { vec![shape.count()] }
}

fn declare(program: &mut Program, unit: UnitId, name: &str, parameters: &[TypeId], result: TypeId) -> FunctionId {
    let variadic = name == "printf";
    let signature = Signature { parameters: parameters.into(), result, variadic, convention: Convention::C };
    let ty = program.types.intern(Type::Function(signature));
    program.functions.push(Function::generated(name.into(), ty, Definition::Import, unit))
}

impl<'a> Translation<'a> {
    fn new(program: &'a mut Program, unit: UnitId) -> Translation<'a> {
        let size = program.types.size_type(false);
        Translation {
            printf: declare(program, unit, "printf", &[TypeId::PTR], TypeId::S32),
            malloc: declare(program, unit, "malloc", &[size], TypeId::PTR),
            free: declare(program, unit, "free", &[TypeId::PTR], TypeId::VOID),
            code: Builder::default(),
            program,
            unit,
        }
    }

    fn main(mut self, main: &dialect::Function) {
        let shape = |value: dialect::Value| main[value].shape().expect("a lowerable function is ranked");
        let mut values = vec![None; main.value_count()];
        for op in &main.ops {
            self.code.span = op.location.span;
            let operands: Vec<Value> = op.operands.iter().filter_map(|operand| values[operand.index()]).collect();
            let Some(result) = op.result else {
                if op.kind == OpKind::Print {
                    self.print(operands[0], shape(op.operands[0]));
                }
                continue;
            };
            let wanted = extents(shape(result));
            values[result.index()] = Some(match &op.kind {
                OpKind::Constant(dialect::Constant::Tensor(dense)) => self.constant(dense, &wanted),
                OpKind::Add => self.tensor(TensorKind::Binary(BinaryOp::Add), operands, &wanted),
                OpKind::Mul => self.tensor(TensorKind::Binary(BinaryOp::Multiply), operands, &wanted),
                OpKind::Transpose => self.transpose(operands[0], shape(op.operands[0])),
                _ => self.shaped(TensorKind::Reshape, operands[0], &wanted),
            });
        }
        let success = self.code.constant(0, TypeId::S32);
        self.code.effect(Op::Return(Some(success)));
        let id = declare(self.program, self.unit, "main", &[], TypeId::S32);
        self.program.functions[id].definition = Definition::Code(self.code.finish());
        self.program.functions[id].span = main.location.span;
    }

    fn tensor(&mut self, kind: TensorKind, operands: Vec<Value>, extents: &[u64]) -> Value {
        let ty = TensorType { element: TypeId::F64, extents: extents.iter().copied().map(Some).collect() };
        self.code.push(Op::Tensor(Box::new(TensorOp { kind, operands })), self.program.types.tensor(ty))
    }

    fn number(&mut self, number: u64) -> Value {
        self.code.constant(number.into(), self.program.types.size_type(false))
    }

    /// An operation whose extents follow its first operand.
    fn shaped(&mut self, kind: TensorKind, first: Value, extents: &[u64]) -> Value {
        let operands = [first].into_iter().chain(extents.iter().map(|&extent| self.number(extent))).collect();
        self.tensor(kind, operands, extents)
    }

    /// The address of an array's first element.
    fn data(&mut self, element: TypeId, count: usize, value: Constant) -> Value {
        let ty = self.program.types.array(element, count as u32);
        let literal = Global::literal(format!("toy.data{}", self.program.globals.len()), ty, value, self.unit);
        let global = self.program.globals.push(Global { span: self.code.span, ..literal });
        let array = self.code.push(Op::Global(global), self.program.types.pointer(ty));
        self.code.reinterpret(array, self.program.types.pointer(element))
    }

    fn constant(&mut self, dense: &Dense, extents: &[u64]) -> Value {
        if let Some(element) = dense.splat() {
            let element = self.code.constant(element.to_bits().into(), TypeId::F64);
            return self.shaped(TensorKind::Full, element, extents);
        }
        let elements: Vec<_> = dense.elements().map(|element| Constant::Bits(element.to_bits().into())).collect();
        let address = self.data(TypeId::F64, elements.len(), Constant::Aggregate(elements.into()));
        self.shaped(TensorKind::FromPointer, address, extents)
    }

    fn transpose(&mut self, mut tensor: Value, shape: &Shape) -> Value {
        let (rank, reversed) = (extents(shape).len(), extents(&shape.reversed()));
        if rank != 1 || shape.count() == 0 {
            return self.tensor(TensorKind::Permute((0..rank).rev().collect()), vec![tensor], &reversed);
        }
        // What is kept flat has its axes moved one at a time, each to just before those that have been.
        let (mut waiting, mut moved) = (shape.count(), 1);
        for &extent in shape.extents().iter().filter(|&&extent| extent != 1) {
            waiting /= extent;
            tensor = self.shaped(TensorKind::Reshape, tensor, &[extent, waiting, moved]);
            tensor = self.tensor(TensorKind::Permute(vec![1, 0, 2]), vec![tensor], &[waiting, extent, moved]);
            moved *= extent;
        }
        self.shaped(TensorKind::Reshape, tensor, &reversed)
    }

    fn call(&mut self, function: FunctionId, arguments: Vec<Value>) -> Value {
        let signature = self.program.signature(function);
        let variadic_types = arguments[signature.parameters.len()..].iter().map(|&extra| self.code.ty(extra)).collect();
        let call = Call { callee: Callee::Function(function), arguments, variadic_types, destination: None };
        self.code.push(Op::Call(Box::new(call)), signature.result)
    }

    fn printf(&mut self, format: &str, argument: Option<Value>) {
        let format = self.data(TypeId::CHAR, format.len(), Constant::Bytes(format.as_bytes().into()));
        let format = self.code.reinterpret(format, TypeId::PTR);
        self.call(self.printf, [format].into_iter().chain(argument).collect());
    }

    fn print(&mut self, tensor: Value, shape: &Shape) {
        let bytes = self.number(8 * shape.count().max(1));
        let memory = self.call(self.malloc, vec![bytes]);
        let elements = self.code.reinterpret(memory, self.program.types.pointer(TypeId::F64));
        self.code.effect(Op::Tensor(Box::new(TensorOp { kind: TensorKind::CopyTo, operands: vec![tensor, elements] })));
        let first = self.number(0);
        self.print_part(elements, first, shape.extents());
        self.call(self.free, vec![memory]);
    }

    /// Prints the part of that number, among those with these extents.
    fn print_part(&mut self, elements: Value, part: Value, extents: &[u64]) {
        let Some((&extent, inner)) = extents.split_first() else {
            let address = self.code.push(Op::Offset { base: elements, index: part }, self.code.ty(elements));
            let element = self.code.load(&self.program.types, address);
            return self.printf("%f \0", Some(element));
        };
        let (extent, one) = (self.number(extent), self.number(1));
        let start = self.code.binary(BinaryOp::Multiply, part, extent);
        let end = self.code.binary(BinaryOp::Add, start, extent);
        let counter = self.code.temporary(&mut self.program.types, self.code.ty(start));
        self.code.store(counter, start);
        let label = self.code.label();
        self.code.open();
        let position = self.code.load(&self.program.types, counter);
        let is_done = self.code.compare(CompareOp::Equal, position, end);
        self.code.open();
        self.code.effect(Op::Break(label));
        let leave = self.code.close();
        self.code.when(is_done, leave);
        self.print_part(elements, position, inner);
        if !inner.is_empty() {
            self.printf("\n\0", None);
        }
        let next = self.code.binary(BinaryOp::Add, position, one);
        self.code.store(counter, next);
        let (body, step) = (self.code.close(), self.code.empty_region());
        self.code.place_label(label, Op::Loop { body, step });
    }
}
