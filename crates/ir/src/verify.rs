//! Checks that a program obeys the rules of the IR. A failure is a fault of the compiler, never of the user.

use index_vec::{IndexVec, index_vec};
use thrust_diagnostics::Span;

use crate::{BinaryOp, Body, Call, GpuOp, Inst, Op, Program, RegionId, Signature, Type, TypeId, UnaryOp, Value};

#[derive(Debug)]
pub struct VerifyError {
    pub function: String,
    pub span: Span,
    pub message: String,
}

impl std::fmt::Display for VerifyError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "invalid IR in `{}`: {}", self.function, self.message)
    }
}

impl std::error::Error for VerifyError {}

pub fn verify(program: &Program) -> Result<(), VerifyError> {
    for (id, function) in program.functions.iter_enumerated() {
        let Some(body) = function.body() else { continue };
        let signature = program.signature(id);
        let mut verifier = Verifier { program, body, signature, states: index_vec![State::Unseen; body.insts.len()] };
        let parameters = body.locals.iter().map(|local| local.ty).take(signature.parameters.len());
        let checked = if parameters.eq(signature.parameters.iter().copied()) {
            verifier.region(Body::ROOT, TypeId::VOID)
        } else {
            Err((function.span, "the first locals are not the parameters".into()))
        };
        checked.map_err(|(span, message)| VerifyError { function: function.name.clone(), span, message })?;
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    /// The walk is in the body of this loop.
    Continuable,
    /// The walk is in this block, or in the step of this loop.
    Breakable,
    Visible,
    Finished,
}

struct Verifier<'a> {
    program: &'a Program,
    body: &'a Body,
    signature: &'a Signature,
    states: IndexVec<Value, State>,
}

type Checked = Result<(), (Span, String)>;

impl Verifier<'_> {
    fn region(&mut self, id: RegionId, ty: TypeId) -> Checked {
        let region = &self.body.regions[id];
        for (position, &value) in region.insts.iter().enumerate() {
            let inst = &self.body[value];
            let fail = |what: &str| Err((inst.span, format!("{what}: {:?}", inst.op)));
            let mut operands_visible = true;
            inst.op.for_each_operand(|operand| operands_visible &= self.states[operand] == State::Visible);
            if self.states[value] != State::Unseen {
                return fail("an instruction stands in two places");
            } else if !operands_visible {
                return fail("an operand is out of scope");
            } else if inst.op.is_terminator() && position + 1 != region.insts.len() {
                return fail("a jump does not end its region");
            } else if self.is_well_typed(inst) != Some(true) {
                return fail(&format!("wrong operands for the result `{}`", self.program.types.name(inst.ty)));
            }
            for nested in inst.op.regions() {
                self.states[value] = match inst.op {
                    Op::Loop { body, .. } if body == nested => State::Continuable,
                    Op::Loop { .. } | Op::Block(_) => State::Breakable,
                    _ => State::Finished,
                };
                self.region(nested, inst.ty)?;
            }
            self.states[value] = State::Visible;
        }
        let jumps = region.insts.last().is_some_and(|&last| self.body[last].op.is_terminator());
        let gives_type = match region.result {
            Some(result) => self.states[result] == State::Visible && self.body[result].ty == ty,
            None => ty == TypeId::VOID || jumps,
        };
        region.insts.iter().for_each(|&value| self.states[value] = State::Finished);
        if gives_type { Ok(()) } else { Err((Span::NONE, "a region does not give its instruction's type".into())) }
    }

    fn is_well_typed(&self, inst: &Inst) -> Option<bool> {
        let (program, types, result) = (self.program, &self.program.types, inst.ty);
        let ty = |value: Value| self.body[value].ty;
        let pointee = |value: Value| types.pointee(ty(value));
        let is_pointer = |value: Value| pointee(value).is_some();
        let is_index = |value: Value| ty(value) == types.size_type(false) || ty(value) == types.size_type(true);
        let points_at = |target: TypeId| types.pointee(result) == Some(target);
        let lanes = |ty: TypeId| types.lane_count(ty);
        let is_number =
            |ty: TypeId| matches!(types[types.lane(ty)], Type::Bool | Type::Char | Type::Int(_) | Type::Float(_));
        let is_float = types.float(types.lane(result)).is_some();
        Some(match inst.op {
            _ if types.is_aggregate(result) => false,
            Op::Const(bits) => match types[result] {
                Type::Bool => bits.get() <= 1,
                Type::Float(_) | Type::Pointer { .. } => true,
                _ => types.int(result)?.truncate(bits.get()) == bits.get(),
            },
            Op::Local(local) => points_at(self.body.locals.get(local)?.ty),
            Op::Global(global) => points_at(program.globals.get(global)?.ty),
            Op::Function(function) => points_at(program.functions.get(function)?.ty),
            Op::Field { base, index } => points_at(types.structure(pointee(base)?)?.fields.get(index as usize)?.ty),
            Op::Element { base, index } => match types[pointee(base)?] {
                Type::Array { element, .. } | Type::Vector { lane: element, .. } => {
                    points_at(element) && is_index(index)
                }
                _ => false,
            },
            Op::Offset { base, index } => is_pointer(base) && ty(base) == result && is_index(index),
            Op::Load { address, .. } => pointee(address)? == result && result != TypeId::VOID,
            Op::Store { address, value, .. } => pointee(address)? == ty(value),
            Op::Copy { to, from, .. } => pointee(to)? == pointee(from)? && types.is_aggregate(pointee(to)?),
            Op::CopyBytes { to, from, size, .. } => is_pointer(to) && is_pointer(from) && is_index(size),
            Op::FillBytes { to, byte, size } => is_pointer(to) && ty(byte) == TypeId::U8 && is_index(size),
            Op::Atomic { address, value, .. } => pointee(address)? == result && ty(value) == result,
            Op::CompareExchange { address, expected, desired, .. } => {
                [pointee(address)?, ty(expected), ty(desired)] == [result; 3]
            }
            Op::Unary(op, operand) => ty(operand) == result && is_number(result) && !(is_float && op == UnaryOp::Not),
            Op::Binary(op, left, right) => {
                let is_logical = matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor);
                let is_bitwise = is_logical || matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight);
                let applies = if types.lane(result) == TypeId::BOOL { is_logical } else { !(is_float && is_bitwise) };
                [ty(left), ty(right)] == [result; 2] && is_number(result) && applies
            }
            Op::Compare(_, left, right) => {
                ty(left) == ty(right) && types.lane(result) == TypeId::BOOL && lanes(result) == lanes(ty(left))
            }
            Op::Convert(operand) => is_number(ty(operand)) && is_number(result) && lanes(result) == lanes(ty(operand)),
            Op::Reinterpret(operand) => types.layout(ty(operand)).size == types.layout(result).size,
            Op::Select { condition, if_true, if_false } => {
                types.lane(ty(condition)) == TypeId::BOOL && [ty(if_true), ty(if_false)] == [result; 2]
            }
            Op::Splat(lane) => lanes(result).is_some() && types.lane(result) == ty(lane),
            Op::Vector(ref parts) => {
                lanes(result)? as usize == parts.len() && parts.iter().all(|&part| ty(part) == types.lane(result))
            }
            Op::Lane { vector, index } => {
                lanes(ty(vector)).is_some() && types.lane(ty(vector)) == result && is_index(index)
            }
            Op::All(mask) | Op::Any(mask) => {
                lanes(ty(mask)).is_some() && [types.lane(ty(mask)), result] == [TypeId::BOOL; 2]
            }
            Op::Call(ref call) => self.is_good_call(call, result)?,
            Op::VaStart(list) => is_pointer(list) && self.signature.variadic,
            Op::VaArg(list) | Op::VaEnd(list) => is_pointer(list),
            Op::VaCopy { to, from } => is_pointer(to) && is_pointer(from),
            Op::Gpu(GpuOp::Coordinate(_, axis)) => result == TypeId::U32 && axis < 3,
            Op::Gpu(GpuOp::Barrier) => result == TypeId::VOID,
            Op::Gpu(GpuOp::Collective(_, operand)) => ty(operand) == result && is_number(result),
            Op::Gpu(GpuOp::Fast(_, left, right)) => [ty(left), ty(right)] == [result; 2] && is_float,
            Op::Gpu(GpuOp::Approximate(_, operand)) => ty(operand) == result && types.lane(result) == TypeId::F32,
            Op::Gpu(GpuOp::Native(..)) => is_number(result),
            Op::Gpu(GpuOp::Describe(kernel)) => {
                result == TypeId::PTR
                    && (program.gpu.kernel(kernel).is_some() || program.gpu.imported.contains_key(&kernel))
            }
            Op::Tensor(ref tensor) if tensor.kind == crate::TensorKind::EndLoan => result == TypeId::VOID,
            Op::Tensor(ref tensor) => tensor
                .operands
                .iter()
                .map(|&operand| ty(operand))
                .chain([result])
                .any(|ty| types.as_tensor(ty).is_some()),
            Op::If { condition, .. } => ty(condition) == TypeId::BOOL,
            Op::Loop { .. } | Op::Block(_) | Op::Unreachable => result == TypeId::VOID,
            Op::Break(target) => matches!(self.states[target], State::Breakable | State::Continuable),
            Op::Continue(target) => self.states[target] == State::Continuable,
            Op::Return(None) => self.signature.result == TypeId::VOID,
            Op::Return(Some(value)) => self.stands_for(value, self.signature.result),
        })
    }

    fn is_good_call(&self, call: &Call, result: TypeId) -> Option<bool> {
        let signature = self.program.callee_signature(self.body, call.callee)?;
        let expected = signature.parameters.iter().chain(&call.variadic_types);
        let result_fits = match call.destination {
            Some(to) => result == TypeId::VOID && self.stands_for(to, signature.result),
            None => result == signature.result,
        };
        Some(
            result_fits
                && (signature.variadic || call.variadic_types.is_empty())
                && expected.clone().count() == call.arguments.len()
                && expected.zip(&call.arguments).all(|(&ty, &argument)| self.stands_for(argument, ty)),
        )
    }

    /// Whether a value has that type, or is the address of that aggregate.
    fn stands_for(&self, value: Value, ty: TypeId) -> bool {
        let (types, actual) = (&self.program.types, self.body[value].ty);
        if types.is_aggregate(ty) { types.pointee(actual) == Some(ty) } else { actual == ty }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Builder, Convention, DataLayout, Definition, Function, UnitId};

    fn verdict(build: impl FnOnce(&mut Builder)) -> Result<(), String> {
        let mut program = Program::new(DataLayout::X86_64);
        let signature =
            Signature { parameters: vec![], result: TypeId::S32, variadic: false, convention: Convention::C };
        let mut builder = Builder::default();
        build(&mut builder);
        let ty = program.types.intern(Type::Function(signature));
        program.functions.push(Function::generated("f".into(), ty, Definition::Code(builder.finish()), UnitId::new(0)));
        verify(&program).map_err(|error| error.message)
    }

    #[test]
    fn a_result_needs_the_declared_type() {
        let returning = |ty| {
            verdict(|builder| {
                let one = builder.constant(1, ty);
                builder.effect(Op::Return(Some(one)));
            })
        };
        assert_eq!(returning(TypeId::S32), Ok(()));
        assert!(returning(TypeId::U32).unwrap_err().contains("wrong operands"));
    }

    #[test]
    fn a_value_does_not_outlive_its_region() {
        let escaped = verdict(|builder| {
            builder.open();
            let one = builder.constant(1, TypeId::S32);
            let inner = builder.close();
            builder.effect(Op::Block(inner));
            builder.effect(Op::Return(Some(one)));
        });
        assert!(escaped.unwrap_err().contains("out of scope"));
    }

    #[test]
    fn a_step_cannot_continue_its_own_loop() {
        let continued = verdict(|builder| {
            let (label, body) = (builder.label(), builder.empty_region());
            builder.open();
            builder.effect(Op::Continue(label));
            let step = builder.close();
            builder.place_label(label, Op::Loop { body, step });
        });
        assert!(continued.unwrap_err().contains("Continue"));
    }
}
