//! What an instruction does.

use crate::{FunctionId, GlobalId, GpuOp, LocalId, RegionId, TensorOp, TypeId, Value};

/// The bit pattern of a scalar, with zeros above its width. Two halves keep instructions 8-byte aligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bits(u64, u64);

impl Bits {
    pub fn new(bits: u128) -> Bits {
        Bits(bits as u64, (bits >> 64) as u64)
    }

    pub fn get(self) -> u128 {
        u128::from(self.0) | (u128::from(self.1) << 64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Negate,
    /// Flips every bit of an integer or a `bool`.
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    /// Rounds toward zero.
    Divide,
    /// Takes the sign of the dividend.
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

/// With a NaN, only `NotEqual` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompareOp {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl CompareOp {
    /// Its result for operands that stand in that order.
    pub fn holds(self, order: std::cmp::Ordering) -> bool {
        match self {
            CompareOp::Equal => order.is_eq(),
            CompareOp::NotEqual => order.is_ne(),
            CompareOp::Less => order.is_lt(),
            CompareOp::LessOrEqual => order.is_le(),
            CompareOp::Greater => order.is_gt(),
            CompareOp::GreaterOrEqual => order.is_ge(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Ordering {
    Unordered,
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

/// How memory is read or written. An ordering applies with the half that fits the direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    pub volatile: bool,
    pub ordering: Option<Ordering>,
}

impl Access {
    pub const PLAIN: Access = Access { volatile: false, ordering: None };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Exchange,
    /// Also on floats.
    Add,
    Subtract,
    And,
    Or,
    Xor,
    Nand,
    SignedMax,
    SignedMin,
    UnsignedMax,
    UnsignedMin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Function(FunctionId),
    Pointer(Value),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub callee: Callee,
    /// An aggregate is given as its address, and the callee receives a copy.
    pub arguments: Vec<Value>,
    /// The types of the arguments after the callee's parameters.
    pub variadic_types: Vec<TypeId>,
    /// Where an aggregate result goes. Nothing else reads or writes there during the call, whose own type is `Void`.
    pub destination: Option<Value>,
}

/// Arithmetic, comparisons and conversions also work on vectors, lane by lane.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A scalar, or a pointer with that address.
    Const(Bits),
    /// The address of a local.
    Local(LocalId),
    /// The address of a global.
    Global(GlobalId),
    /// The address of a function.
    Function(FunctionId),

    /// From the address of a struct to that of a field.
    Field {
        base: Value,
        index: u32,
    },
    /// From the address of an array or a vector to that of an element. The index is as wide as a pointer.
    Element {
        base: Value,
        index: Value,
    },
    /// Steps over `index` values of the type pointed at, within one allocation. The index is as wide as a pointer.
    Offset {
        base: Value,
        index: Value,
    },

    Load {
        address: Value,
        access: Access,
    },
    Store {
        address: Value,
        value: Value,
        access: Access,
    },
    /// Copies the aggregate that both point at. They are the same place or do not overlap.
    Copy {
        to: Value,
        from: Value,
        volatile: bool,
    },
    CopyBytes {
        to: Value,
        from: Value,
        size: Value,
        may_overlap: bool,
    },
    FillBytes {
        to: Value,
        byte: Value,
        size: Value,
    },
    /// Gives the previous value.
    Atomic {
        op: AtomicOp,
        address: Value,
        value: Value,
        ordering: Ordering,
    },
    /// Gives the previous value, which equals `expected` exactly when `desired` was stored.
    CompareExchange {
        address: Value,
        expected: Value,
        desired: Value,
        success: Ordering,
        failure: Ordering,
    },

    Unary(UnaryOp, Value),
    /// Both operands have the instruction's type.
    Binary(BinaryOp, Value, Value),
    /// Both operands have one type.
    Compare(CompareOp, Value, Value),
    /// Between integers, floats and `bool`. An integer is extended by its own signedness, and becomes a `bool` by its
    /// lowest bit. A float becomes an integer toward zero and saturates; NaN gives 0.
    Convert(Value),
    /// The same bits as another type of that size, or the same address as a pointer to something else.
    Reinterpret(Value),
    Select {
        condition: Value,
        if_true: Value,
        if_false: Value,
    },

    /// A vector with that scalar in every lane.
    Splat(Value),
    /// A vector of those lanes.
    Vector(Box<[Value]>),
    Lane {
        vector: Value,
        index: Value,
    },
    /// Whether every lane of a `bool` vector is set.
    All(Value),
    /// Whether some lane of a `bool` vector is set.
    Any(Value),

    Call(Box<Call>),
    /// Sets the C `va_list` at that address to this function's first extra argument.
    VaStart(Value),
    /// Takes the next argument, of the instruction's type, from a list.
    VaArg(Value),
    VaCopy {
        to: Value,
        from: Value,
    },
    VaEnd(Value),

    Gpu(GpuOp),
    Tensor(Box<TensorOp>),

    /// Unless its type is `Void`, gives the [`crate::Region::result`] of the region that ran.
    If {
        condition: Value,
        then: RegionId,
        otherwise: RegionId,
    },
    /// Runs `body` and then `step`, until something leaves it.
    Loop {
        body: RegionId,
        step: RegionId,
    },
    /// A region that `Break` can leave.
    Block(RegionId),
    /// Leaves that enclosing `Loop` or `Block`.
    Break(Value),
    /// From inside the body of that enclosing `Loop`, goes to its step.
    Continue(Value),
    /// An aggregate result is given as its address.
    Return(Option<Value>),
    Unreachable,
}

/// Lists the operands once for both the shared and the mutable walk.
macro_rules! visit_operands {
    ($op:expr, $visit:ident, $($borrow:tt)+) => {
        match $op {
            Op::Const(_) | Op::Local(_) | Op::Global(_) | Op::Function(_) | Op::Loop { .. } | Op::Block(_)
            | Op::Break(_) | Op::Continue(_) | Op::Return(None) | Op::Unreachable => {}
            Op::Field { base: a, .. } | Op::Load { address: a, .. } | Op::Unary(_, a) | Op::Convert(a)
            | Op::Reinterpret(a) | Op::Splat(a) | Op::All(a) | Op::Any(a) | Op::VaStart(a) | Op::VaArg(a)
            | Op::VaEnd(a) | Op::If { condition: a, .. } | Op::Return(Some(a)) => $visit(a),
            Op::Element { base: a, index: b } | Op::Offset { base: a, index: b }
            | Op::Store { address: a, value: b, .. } | Op::Copy { to: a, from: b, .. }
            | Op::Atomic { address: a, value: b, .. } | Op::Binary(_, a, b) | Op::Compare(_, a, b)
            | Op::Lane { vector: a, index: b } | Op::VaCopy { to: a, from: b } => [a, b].into_iter().for_each($visit),
            Op::CopyBytes { to: a, from: b, size: c, .. } | Op::FillBytes { to: a, byte: b, size: c }
            | Op::CompareExchange { address: a, expected: b, desired: c, .. }
            | Op::Select { condition: a, if_true: b, if_false: c } => [a, b, c].into_iter().for_each($visit),
            Op::Gpu(GpuOp::Coordinate(..) | GpuOp::Barrier | GpuOp::Describe(_)) => {}
            Op::Gpu(GpuOp::Collective(_, a) | GpuOp::Approximate(_, a)) => $visit(a),
            Op::Gpu(GpuOp::Fast(_, a, b)) => [a, b].into_iter().for_each($visit),
            Op::Tensor(tensor) => ($($borrow)+ tensor.operands).into_iter().for_each($visit),
            Op::Gpu(GpuOp::Native(_, [a, b, c])) => [a, b, c].into_iter().for_each($visit),
            Op::Vector(lanes) => ($($borrow)+ **lanes).into_iter().for_each($visit),
            Op::Call(call) => {
                if let Callee::Pointer(pointer) = $($borrow)+ call.callee {
                    $visit(pointer);
                }
                ($($borrow)+ call.arguments).into_iter().chain($($borrow)+ call.destination).for_each($visit);
            }
        }
    };
}

impl Op {
    /// Visits the values that this reads. The target of a jump is not one.
    pub fn for_each_operand(&self, mut visit: impl FnMut(Value)) {
        let mut visit = |value: &Value| visit(*value);
        visit_operands!(self, visit, &);
    }

    pub fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        visit_operands!(self, visit, &mut);
    }

    /// The regions nested directly in this, in the order of the text.
    pub fn regions(&self) -> impl Iterator<Item = RegionId> + use<> {
        let regions = match *self {
            Op::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Op::Loop { body, step } => [Some(body), Some(step)],
            Op::Block(body) => [Some(body), None],
            _ => [None, None],
        };
        regions.into_iter().flatten()
    }

    /// Whether this is a jump, which has to be the last instruction of its region.
    pub fn is_terminator(&self) -> bool {
        matches!(self, Op::Break(_) | Op::Continue(_) | Op::Return(_) | Op::Unreachable)
    }
}
