//! Instructions that give a scalar.

use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, Decoration, GlslStd450Op as Glsl, GroupOperation, Op, Scope, Word};
use thrust_ir::{
    self as ir, Approximation, BinaryOp, Collective, CompareOp, Coordinate, GpuOp, Inst, IntType, Native, TypeId,
    UnaryOp, Value,
};

use crate::entry::Translator;
use crate::writer::ids;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Bool,
    Unsigned,
    Signed,
    Float,
}

impl Class {
    fn pick(self, unsigned: Op, signed: Op, float: Op) -> Op {
        match self {
            Class::Bool | Class::Unsigned => unsigned,
            Class::Signed => signed,
            Class::Float => float,
        }
    }
}

impl Translator<'_, '_> {
    fn class(&self, ty: TypeId) -> Class {
        match self.types.int(ty) {
            Some(IntType { signed: true, .. }) => Class::Signed,
            Some(_) => Class::Unsigned,
            None if ty == TypeId::BOOL => Class::Bool,
            None => Class::Float,
        }
    }

    fn apply(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> Word {
        let operands: Vec<Word> = operands.iter().map(|&operand| self.get(operand)).collect();
        self.compute(op, ty, &operands)
    }

    pub fn expression(&mut self, inst: &Inst) -> Word {
        let (ty, class) = (inst.ty, self.class(inst.ty));
        match inst.op {
            ir::Op::Load { address, access } => self.load(address, ty, access),
            ir::Op::Atomic { op, address, value, ordering } => self.atomic(op, address, value, ordering),
            ir::Op::CompareExchange { address, expected, desired, success, .. } => {
                self.compare_exchange(address, expected, desired, success)
            }
            ir::Op::Unary(UnaryOp::Not, operand) => {
                self.apply(if class == Class::Bool { Op::LogicalNot } else { Op::Not }, ty, &[operand])
            }
            ir::Op::Unary(UnaryOp::Negate, operand) => {
                self.apply(class.pick(Op::SNegate, Op::SNegate, Op::FNegate), ty, &[operand])
            }
            ir::Op::Binary(op, left, right) => {
                let id = self.apply(binary(op, class), ty, &[left, right]);
                if class == Class::Float {
                    self.writer.annotate(id, (None, Decoration::NoContraction, None));
                }
                id
            }
            ir::Op::Gpu(GpuOp::Fast(op, left, right)) => self.apply(binary(op, class), ty, &[left, right]),
            ir::Op::Compare(op, left, right) => self.compare(op, left, right),
            ir::Op::Reinterpret(operand)
                if (class == Class::Float) != (self.class(self.body[operand].ty) == Class::Float) =>
            {
                self.apply(Op::Bitcast, ty, &[operand])
            }
            ir::Op::Convert(operand) | ir::Op::Reinterpret(operand) => self.convert(operand, ty),
            ir::Op::Select { condition, if_true, if_false } => {
                self.apply(Op::Select, ty, &[condition, if_true, if_false])
            }
            ir::Op::Gpu(GpuOp::Coordinate(which, axis)) => self.built_in(built_in(which), Some(axis)),
            ir::Op::Gpu(GpuOp::Approximate(which, operand)) => self.glsl(approximation(which), ty, &[operand]),
            ir::Op::Gpu(GpuOp::Native(native, operands)) => self.native(native, ty, operands),
            ref op => unreachable!("{op:?} has been lowered"),
        }
    }

    fn compare(&mut self, op: CompareOp, left: Value, right: Value) -> Word {
        let class = self.class(self.body[left].ty);
        if op == CompareOp::NotEqual && left == right && class == Class::Float {
            return self.apply(Op::IsNan, TypeId::BOOL, &[left]);
        }
        let op = match op {
            CompareOp::Equal => class.pick(Op::IEqual, Op::IEqual, Op::FOrdEqual),
            CompareOp::NotEqual => class.pick(Op::INotEqual, Op::INotEqual, Op::FUnordNotEqual),
            CompareOp::Less => class.pick(Op::ULessThan, Op::SLessThan, Op::FOrdLessThan),
            CompareOp::LessOrEqual => class.pick(Op::ULessThanEqual, Op::SLessThanEqual, Op::FOrdLessThanEqual),
            CompareOp::Greater => class.pick(Op::UGreaterThan, Op::SGreaterThan, Op::FOrdGreaterThan),
            CompareOp::GreaterOrEqual => {
                class.pick(Op::UGreaterThanEqual, Op::SGreaterThanEqual, Op::FOrdGreaterThanEqual)
            }
        };
        let operands = [left, right]
            .map(|value| if class == Class::Bool { self.convert(value, TypeId::U32) } else { self.get(value) });
        self.compute(op, TypeId::BOOL, &operands)
    }

    /// Never from a float to an integer.
    fn convert(&mut self, operand: Value, to: TypeId) -> Word {
        let (types, from, id) = (self.types, self.body[operand].ty, self.get(operand));
        let [from_bits, bits] = [from, to].map(|ty| types.layout(ty).size as u32 * 8);
        let op = match (self.class(from), self.class(to)) {
            (Class::Bool, _) => {
                let one = types.float(to).map_or(1, |float| ir::fold::from_f64(float, 1.0));
                let [one, zero] = [one, 0].map(|bits| self.writer.scalar(types, to, bits));
                return self.compute(Op::Select, to, &[id, one, zero]);
            }
            (_, Class::Bool) => {
                let one = self.writer.scalar(types, from, 1);
                let lowest = self.compute(Op::BitwiseAnd, from, &[id, one]);
                return self.compute(Op::IEqual, to, &[lowest, one]);
            }
            (class, Class::Float) => class.pick(Op::ConvertUToF, Op::ConvertSToF, Op::FConvert),
            (first, second) if from_bits == bits && first == second => return id,
            _ if from_bits == bits => Op::Bitcast,
            // Only an unsigned type can be the result of `OpUConvert`.
            (Class::Unsigned, Class::Signed) => {
                let unsigned = self.compute(Op::UConvert, TypeId::int(IntType { bits, signed: false }), &[id]);
                return self.compute(Op::Bitcast, to, &[unsigned]);
            }
            (Class::Unsigned, _) => Op::UConvert,
            _ => Op::SConvert,
        };
        self.compute(op, to, &[id])
    }

    fn extended(&mut self, function: Glsl, ty: Word, arguments: &[Word]) -> Word {
        let set = self.writer.intern(Op::ExtInstImport, None, vec!["GLSL.std.450".into()], vec![]);
        let operands = [vec![Operand::IdRef(set), Operand::LiteralExtInstInteger(function as u32)], ids(arguments)];
        self.instruction(Op::ExtInst, ty, operands.concat())
    }

    fn glsl(&mut self, function: Glsl, ty: TypeId, arguments: &[Value]) -> Word {
        let (ty, arguments): (_, Vec<Word>) = (self.ty(ty), arguments.iter().map(|&value| self.get(value)).collect());
        self.extended(function, ty, &arguments)
    }

    fn word_pair(&mut self) -> Word {
        let word = self.ty(TypeId::U32);
        self.writer.intern(Op::TypeVector, None, vec![Operand::IdRef(word), 2u32.into()], vec![])
    }

    fn extract_word(&mut self, composite: Word, index: u32) -> Word {
        let word = self.ty(TypeId::U32);
        self.instruction(Op::CompositeExtract, word, vec![Operand::IdRef(composite), index.into()])
    }

    fn native(&mut self, native: Native, ty: TypeId, operands: [Value; 3]) -> Word {
        let (one, two) = (&operands[..1], &operands[..2]);
        match native {
            Native::Sqrt => self.glsl(Glsl::Sqrt, ty, one),
            Native::Fma => self.glsl(Glsl::Fma, ty, &operands),
            Native::Abs => self.glsl(Glsl::FAbs, ty, one),
            Native::Floor => self.glsl(Glsl::Floor, ty, one),
            Native::Ceil => self.glsl(Glsl::Ceil, ty, one),
            Native::Truncate => self.glsl(Glsl::Trunc, ty, one),
            Native::RoundEven => self.glsl(Glsl::RoundEven, ty, one),
            Native::Min => self.glsl(Glsl::NMin, ty, two),
            Native::Max => self.glsl(Glsl::NMax, ty, two),
            Native::HighestBit => self.glsl(Glsl::FindUMsb, ty, one),
            Native::ToInteger if self.class(ty) == Class::Signed => self.apply(Op::ConvertFToS, ty, one),
            Native::ToInteger => self.apply(Op::ConvertFToU, ty, one),
            Native::CountOnes => self.apply(Op::BitCount, ty, one),
            Native::ReverseBits => self.apply(Op::BitReverse, ty, one),
            Native::MultiplyHigh => {
                let (word, factors) = (self.ty(ty), [self.get(two[0]), self.get(two[1])]);
                let halves = self.writer.intern(Op::TypeStruct, None, ids(&[word, word]), vec![]);
                let product = self.instruction(Op::UMulExtended, halves, ids(&factors));
                self.extract_word(product, 1)
            }
            Native::FromWords => {
                let (pair, words, ty) = (self.word_pair(), [self.get(two[0]), self.get(two[1])], self.ty(ty));
                let words = self.instruction(Op::CompositeConstruct, pair, ids(&words));
                self.extended(Glsl::PackDouble2x32, ty, &[words])
            }
            Native::LowWord | Native::HighWord => {
                let (pair, float) = (self.word_pair(), self.get(one[0]));
                let words = self.extended(Glsl::UnpackDouble2x32, pair, &[float]);
                self.extract_word(words, u32::from(native == Native::HighWord))
            }
            Native::Subgroup(kind) => self.subgroup(kind, ty, one[0]),
            Native::SubgroupId => self.built_in(BuiltIn::SubgroupId, None),
            Native::SubgroupCount => self.built_in(BuiltIn::NumSubgroups, None),
            Native::SubgroupLane => self.built_in(BuiltIn::SubgroupLocalInvocationId, None),
        }
    }

    fn subgroup(&mut self, kind: Collective, ty: TypeId, operand: Value) -> Word {
        self.writer.require(Capability::GroupNonUniform);
        self.writer.require(Capability::GroupNonUniformArithmetic);
        let class = self.class(ty);
        let op = match kind {
            Collective::Min => class.pick(Op::GroupNonUniformUMin, Op::GroupNonUniformSMin, Op::GroupNonUniformFMin),
            Collective::Max => class.pick(Op::GroupNonUniformUMax, Op::GroupNonUniformSMax, Op::GroupNonUniformFMax),
            _ => class.pick(Op::GroupNonUniformIAdd, Op::GroupNonUniformIAdd, Op::GroupNonUniformFAdd),
        };
        let operation = if kind == Collective::Scan { GroupOperation::ExclusiveScan } else { GroupOperation::Reduce };
        let (ty, operands) =
            (self.ty(ty), vec![self.scope(Scope::Subgroup), operation.into(), Operand::IdRef(self.get(operand))]);
        self.instruction(op, ty, operands)
    }
}

fn binary(op: BinaryOp, class: Class) -> Op {
    match (op, class) {
        (BinaryOp::Add, _) => class.pick(Op::IAdd, Op::IAdd, Op::FAdd),
        (BinaryOp::Subtract, _) => class.pick(Op::ISub, Op::ISub, Op::FSub),
        (BinaryOp::Multiply, _) => class.pick(Op::IMul, Op::IMul, Op::FMul),
        (BinaryOp::Divide, _) => class.pick(Op::UDiv, Op::SDiv, Op::FDiv),
        (BinaryOp::Remainder, Class::Unsigned) => Op::UMod,
        (BinaryOp::Remainder, _) => unreachable!("other remainders have been written out"),
        (BinaryOp::And, Class::Bool) => Op::LogicalAnd,
        (BinaryOp::Or, Class::Bool) => Op::LogicalOr,
        (BinaryOp::Xor, Class::Bool) => Op::LogicalNotEqual,
        (BinaryOp::And, _) => Op::BitwiseAnd,
        (BinaryOp::Or, _) => Op::BitwiseOr,
        (BinaryOp::Xor, _) => Op::BitwiseXor,
        (BinaryOp::ShiftLeft, _) => Op::ShiftLeftLogical,
        (BinaryOp::ShiftRight, Class::Signed) => Op::ShiftRightArithmetic,
        (BinaryOp::ShiftRight, _) => Op::ShiftRightLogical,
    }
}

fn built_in(coordinate: Coordinate) -> BuiltIn {
    match coordinate {
        Coordinate::GlobalId => BuiltIn::GlobalInvocationId,
        Coordinate::LocalId => BuiltIn::LocalInvocationId,
        Coordinate::GroupId => BuiltIn::WorkgroupId,
        Coordinate::GroupCount => BuiltIn::NumWorkgroups,
        Coordinate::GroupSize => unreachable!("it is a constant"),
    }
}

fn approximation(which: Approximation) -> Glsl {
    match which {
        Approximation::Sqrt => Glsl::Sqrt,
        Approximation::Exp => Glsl::Exp,
        Approximation::Log => Glsl::Log,
        Approximation::Sin => Glsl::Sin,
        Approximation::Cos => Glsl::Cos,
    }
}
