//! The text form of the IR, for people.

use std::fmt::{Result, Write};

use rustc_hash::FxHashMap;

use crate::{
    Access, Body, Callee, Constant, Definition, FunctionId, GlobalId, GpuOp, Item, Op, Program, RegionId, TensorKind,
    Type, TypeId, Value, fold,
};

/// Deeper code stays at this indentation, so that the text grows only linearly with nesting.
const MAX_INDENT: usize = 40;

/// Prints the program's structs and the given items.
pub fn print(program: &Program, items: impl IntoIterator<Item = Item>) -> String {
    let mut printer = Printer { program, out: String::new(), numbers: FxHashMap::default() };
    printer.program(items).expect("writing to a string cannot fail");
    printer.out
}

struct Printer<'a> {
    program: &'a Program,
    out: String,
    numbers: FxHashMap<Value, usize>,
}

impl Printer<'_> {
    fn program(&mut self, items: impl IntoIterator<Item = Item>) -> Result {
        let types = &self.program.types;
        for structure in types.structs() {
            let Some(layout) = structure.layout else { continue };
            let fields = structure.fields.iter().map(|f| format!("{}: {} at {}", f.name, types.name(f.ty), f.offset));
            writeln!(
                self.out,
                "struct {} {{ {} }} size {} align {}",
                structure.name,
                join(fields),
                layout.size,
                layout.align
            )?;
        }
        items.into_iter().try_for_each(|item| match item {
            Item::Global(id) => self.global(id),
            Item::Function(id) => self.function(id),
        })
    }

    fn global(&mut self, id: GlobalId) -> Result {
        let global = &self.program.globals[id];
        let kind = if global.mutable { "static" } else { "const" };
        let ty = self.program.types.name(global.ty);
        write!(self.out, "{} {kind} @{}: {ty}", word(global.linkage), global.symbol)?;
        if let Some(model) = global.thread_local {
            write!(self.out, " thread_local({})", word(model))?;
        }
        match &global.value {
            Some(value) => writeln!(self.out, " = {}", constant(self.program, value, global.ty)),
            None => writeln!(self.out),
        }
    }

    fn function(&mut self, id: FunctionId) -> Result {
        let (function, signature) = (&self.program.functions[id], self.program.signature(id));
        let types = &self.program.types;
        let parameters = signature.parameters.iter().enumerate().map(|(i, &ty)| format!("${i}: {}", types.name(ty)));
        let parameters = join(parameters.chain(signature.variadic.then(|| "...".into())));
        let result = types.name(signature.result);
        write!(self.out, "\n{} fn @{}({parameters}) {result}", word(function.linkage), function.symbol)?;
        match &function.definition {
            Definition::Import => writeln!(self.out),
            Definition::Intrinsic(name) => writeln!(self.out, " = intrinsic {name:?}"),
            Definition::Assembly(assembly) => writeln!(self.out, " = asm {:?}", assembly.text),
            Definition::Code(body) => {
                self.numbers.clear();
                writeln!(self.out, " {{")?;
                for (index, local) in body.locals.iter().enumerate().skip(signature.parameters.len()) {
                    writeln!(self.out, "  var ${index}: {}", types.name(local.ty))?;
                }
                self.region(body, Body::ROOT, 1)?;
                writeln!(self.out, "}}")
            }
        }
    }

    fn region(&mut self, body: &Body, region: RegionId, depth: usize) -> Result {
        let indent = "  ".repeat(depth.min(MAX_INDENT));
        for &value in &body.regions[region].insts {
            let inst = &body[value];
            self.out += &indent;
            if inst.ty != TypeId::VOID {
                let name = self.define(value);
                write!(self.out, "{name}: {} = ", self.program.types.name(inst.ty))?;
            } else if matches!(inst.op, Op::Loop { .. } | Op::Block(_)) {
                let name = self.define(value);
                write!(self.out, "{name}: ")?;
            }
            self.out += &self.operation(&inst.op, inst.ty);
            for (position, nested) in inst.op.regions().enumerate() {
                if position > 0 {
                    if body.regions[nested].insts.is_empty() && body.regions[nested].result.is_none() {
                        continue;
                    }
                    self.out += if matches!(inst.op, Op::Loop { .. }) { " step" } else { " else" };
                }
                writeln!(self.out, " {{")?;
                self.region(body, nested, depth + 1)?;
                write!(self.out, "{indent}}}")?;
            }
            writeln!(self.out)?;
        }
        body.regions[region].result.map_or(Ok(()), |result| {
            let name = self.name(result);
            writeln!(self.out, "{indent}yield {name}")
        })
    }

    fn define(&mut self, value: Value) -> String {
        self.numbers.insert(value, self.numbers.len());
        self.name(value)
    }

    fn name(&self, value: Value) -> String {
        self.numbers.get(&value).map_or("%undefined".into(), |number| format!("%{number}"))
    }

    fn operation(&self, op: &Op, ty: TypeId) -> String {
        let program = self.program;
        let mut operands = Vec::new();
        op.for_each_operand(|value| operands.push(self.name(value)));
        let head = match op {
            Op::Const(bits) => format!("const {}", constant(program, &Constant::Bits(bits.get()), ty)),
            Op::Local(local) => format!("address ${}", local.index()),
            Op::Global(id) => format!("address @{}", program.globals[*id].symbol),
            Op::Function(id) => format!("address @{}", program.functions[*id].symbol),
            Op::Field { index, .. } => format!("field {index} of"),
            Op::Load { access, .. } | Op::Store { access, .. } => word(op) + &modifiers(*access),
            Op::Copy { volatile: true, .. } => "copy volatile".into(),
            Op::CopyBytes { may_overlap: true, .. } => "move_bytes".into(),
            Op::Atomic { op, ordering, .. } => format!("atomic {} {}", word(op), word(ordering)),
            Op::CompareExchange { success, failure, .. } => format!("{} {} {}", word(op), word(success), word(failure)),
            Op::Unary(op, _) => word(op),
            Op::Binary(op, ..) => word(op),
            Op::Compare(op, ..) => word(op),
            Op::Break(target) | Op::Continue(target) => format!("{} {}", word(op), self.name(*target)),
            Op::Call(call) => {
                let callee = match call.callee {
                    Callee::Function(id) => format!("@{}", program.functions[id].symbol),
                    Callee::Pointer(pointer) => self.name(pointer),
                };
                let into = call.destination.map_or(String::new(), |to| format!(" into {}", self.name(to)));
                return format!("call {callee}({}){into}", join(call.arguments.iter().map(|&value| self.name(value))));
            }
            Op::Gpu(GpuOp::Coordinate(coordinate, axis)) => format!("{} {axis}", word(coordinate)),
            Op::Gpu(GpuOp::Collective(collective, _)) => format!("group_{}", word(collective)),
            Op::Gpu(GpuOp::Fast(op, ..)) => format!("fast {}", word(op)),
            Op::Gpu(GpuOp::Approximate(function, _)) => format!("approximate {}", word(function)),
            Op::Gpu(GpuOp::Describe(id)) => format!("describe @{}", program.functions[*id].symbol),
            Op::Gpu(GpuOp::Native(native, _)) => word(native),
            Op::Gpu(op) => word(op),
            Op::Tensor(tensor) => match tensor.kind {
                TensorKind::Map(id) => format!("tensor map @{}", program.functions[id].symbol),
                ref kind => format!("tensor {kind:?}").to_lowercase(),
            },
            _ => word(op),
        };
        if operands.is_empty() { head } else { format!("{head} {}", operands.join(", ")) }
    }
}

fn constant(program: &Program, value: &Constant, ty: TypeId) -> String {
    let types = &program.types;
    match (value, &types[ty]) {
        (Constant::Zero, _) => "zero".into(),
        (Constant::Bits(bits), Type::Bool) => (*bits != 0).to_string(),
        (Constant::Bits(bits), Type::Int(int)) if int.signed => int.extend(*bits).to_string(),
        (Constant::Bits(bits), Type::Float(float)) => format!("{:?}", fold::to_f64(*float, *bits)),
        (Constant::Bits(bits), _) => bits.to_string(),
        (Constant::Address { global, offset }, _) => format!("@{}{offset:+}", program.globals[*global].symbol),
        (Constant::Function(id), _) => format!("@{}", program.functions[*id].symbol),
        (Constant::Bytes(bytes), _) => format!("\"{}\"", bytes.escape_ascii()),
        (Constant::Aggregate(parts), Type::Array { element, .. } | Type::Vector { lane: element, .. }) => {
            format!("[{}]", join(parts.iter().map(|part| constant(program, part, *element))))
        }
        (Constant::Aggregate(parts), _) => {
            let fields = types.structure(ty).into_iter().flat_map(|structure| &structure.fields);
            format!("{{ {} }}", join(parts.iter().zip(fields).map(|(part, field)| constant(program, part, field.ty))))
        }
    }
}

fn modifiers(access: Access) -> String {
    let volatile = if access.volatile { " volatile" } else { "" };
    volatile.to_owned() + &access.ordering.map_or(String::new(), |ordering| format!(" {}", word(ordering)))
}

/// The name of an enum's variant, in snake case.
fn word(variant: impl std::fmt::Debug) -> String {
    let mut word = String::new();
    for letter in format!("{variant:?}").chars().take_while(char::is_ascii_alphanumeric) {
        if letter.is_ascii_uppercase() && !word.is_empty() {
            word.push('_');
        }
        word.push(letter.to_ascii_lowercase());
    }
    word
}

fn join(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}
