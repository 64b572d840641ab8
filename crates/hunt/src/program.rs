//! A generated program. Nothing recurses, so each variable has one number and one place in the whole program.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Int {
    pub name: &'static str,
    pub bits: u32,
    pub is_signed: bool,
}

impl Int {
    pub const U8: Int = Int::unsigned("u8", 8);
    pub const U32: Int = Int::unsigned("u32", 32);
    pub const U64: Int = Int::unsigned("u64", 64);
    pub const U128: Int = Int::unsigned("u128", 128);
    /// The type parameter of a generic function or struct. All that is known is that it has 8 bits or more.
    pub const PARAMETER: Int = Int::unsigned("T", 8);
    pub const ALL: [Int; 11] = [
        Int::U8,
        Int::unsigned("u16", 16),
        Int::U32,
        Int::U64,
        Int::U128,
        Int::unsigned("usize", 64),
        Int::signed("s8", 8),
        Int::signed("s16", 16),
        Int::signed("s32", 32),
        Int::signed("s64", 64),
        Int::signed("ssize", 64),
    ];

    const fn unsigned(name: &'static str, bits: u32) -> Int {
        Int { name, bits, is_signed: false }
    }

    const fn signed(name: &'static str, bits: u32) -> Int {
        Int { name, bits, is_signed: true }
    }

    /// The low bits of a value, extended to 128 by this type's sign.
    pub fn wrap(self, value: u128) -> u128 {
        let spare = 128 - self.bits;
        if self.is_signed { ((value << spare) as i128 >> spare) as u128 } else { value << spare >> spare }
    }

    pub fn substitute(self, argument: Int) -> Int {
        if self == Int::PARAMETER { argument } else { self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Int(Int),
    Bool,
    Array(Box<Type>, usize),
    /// With its type argument, if it is generic.
    Struct(usize, Option<Int>),
    Pointer(Box<Type>),
}

impl Type {
    pub fn substitute(&self, argument: Option<Int>) -> Type {
        let Some(int) = argument else { return self.clone() };
        match self {
            Type::Int(own) => Type::Int(own.substitute(int)),
            Type::Bool => Type::Bool,
            Type::Array(element, count) => Type::Array(element.substitute(argument).into(), *count),
            Type::Struct(id, own) => Type::Struct(*id, own.map(|own| own.substitute(int))),
            Type::Pointer(target) => Type::Pointer(target.substitute(argument).into()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Struct {
    pub is_generic: bool,
    pub is_packed: bool,
    pub fields: Vec<Type>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub id: usize,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub enum Step {
    Field(usize),
    Index(Expr),
}

/// A variable, or what a pointer variable points at, and a way into it.
#[derive(Clone, Debug)]
pub struct Place {
    pub root: Variable,
    pub path: Vec<Step>,
    /// Whether to write it the less usual way, where there are two.
    pub is_respelled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    AndAlso,
    OrElse,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub ty: Type,
    pub kind: ExprKind,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Literal(u128),
    Read(Place),
    Address(Place),
    Negate(Box<Expr>),
    /// `~`, or `!` of a `bool`.
    Not(Box<Expr>),
    /// Both operands have one type.
    Binary(Operator, Box<[Expr; 2]>),
    Cast(Box<Expr>),
    /// A cast that is left implicit wherever the language allows. Its operand is no arithmetic.
    Widen(Box<Expr>),
    /// Casts two integers to `f32`, and their sum, difference or product back.
    Float(Operator, Box<[Expr; 2]>),
    Increment {
        place: Place,
        is_up: bool,
        is_prefix: bool,
    },
    /// A struct or an array.
    Aggregate(Vec<Expr>),
    Call {
        function: usize,
        type_argument: Option<Int>,
        arguments: Vec<Expr>,
        is_respelled: bool,
    },
}

impl Expr {
    pub fn int(int: Int, kind: ExprKind) -> Expr {
        Expr { ty: Type::Int(int), kind }
    }

    pub fn literal(int: Int, value: u128) -> Expr {
        Expr::int(int, ExprKind::Literal(int.wrap(value)))
    }

    pub fn read(variable: &Variable) -> Expr {
        Expr { ty: variable.ty.clone(), kind: ExprKind::Read(Place::of(variable)) }
    }

    pub fn cast(self, int: Int) -> Expr {
        if self.ty == Type::Int(int) { self } else { Expr::int(int, ExprKind::Cast(self.into())) }
    }

    pub fn with(self, operator: Operator, right: Expr) -> Expr {
        Expr { ty: self.ty.clone(), kind: ExprKind::Binary(operator, Box::new([self, right])) }
    }

    pub fn compared(self, operator: Operator, right: Expr) -> Expr {
        Expr { ty: Type::Bool, ..self.with(operator, right) }
    }
}

impl Place {
    pub fn of(variable: &Variable) -> Place {
        Place { root: variable.clone(), path: Vec::new(), is_respelled: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jump {
    Break,
    Continue,
    BreakAll,
    ContinueAll,
}

#[derive(Clone, Debug)]
pub enum Statement {
    Declare(Variable, Expr),
    Assign(Place, Option<Operator>, Expr),
    Evaluate(Expr),
    /// Mixes an integer into the program's answer.
    Observe(Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    /// `for` with a condition and a step, `while` with a condition alone, and `loop` with neither.
    Loop {
        counter: Variable,
        start: Expr,
        condition: Option<Expr>,
        step: Option<Box<Expr>>,
        body: Vec<Statement>,
    },
    Block(Vec<Statement>),
    Defer(Vec<Statement>),
    Jump(Jump),
    Return(Option<Expr>),
}

#[derive(Clone, Debug)]
pub struct Function {
    pub is_generic: bool,
    pub attribute: &'static str,
    pub parameters: Vec<Variable>,
    pub result: Option<Type>,
    pub body: Vec<Statement>,
}

/// How many inputs a program runs on. In a kernel each has a work item, so their paths diverge.
pub const LANES: usize = 4;

#[derive(Clone, Debug)]
pub struct Program {
    pub seed: u64,
    pub structs: Vec<Struct>,
    pub constants: Vec<(Variable, Expr)>,
    /// Each calls only those before it.
    pub functions: Vec<Function>,
    /// Takes an input and a pointer to a copy of `state`, which in a kernel lies in a buffer.
    pub entry: Function,
    /// Takes the same pointer afterwards, always on the host, and observes all that it points at.
    pub audit: Function,
    /// A constant expression.
    pub state: Expr,
    pub inputs: [u64; LANES],
}

/// The types of the fields of a struct or the elements of an array.
pub fn parts(ty: &Type, structs: &[Struct]) -> Vec<Type> {
    match ty {
        Type::Array(element, count) => vec![(**element).clone(); *count],
        Type::Struct(id, argument) => structs[*id].fields.iter().map(|field| field.substitute(*argument)).collect(),
        _ => Vec::new(),
    }
}

/// An expression whose every number is `value`. The type holds no pointer.
pub fn filled(ty: &Type, value: bool, structs: &[Struct]) -> Expr {
    let kind = match ty {
        Type::Int(_) | Type::Bool => ExprKind::Literal(value.into()),
        _ => ExprKind::Aggregate(parts(ty, structs).iter().map(|part| filled(part, value, structs)).collect()),
    };
    Expr { ty: ty.clone(), kind }
}
