//! The syntax tree. Types are expressions here, because `name[…]` and `sizeOf(…)` can hold either.

use thrust_diagnostics::{Diagnostic, Span};

use crate::Symbol;

#[derive(Clone, Copy, Debug)]
pub struct File<'a> {
    pub items: &'a [Item<'a>],
    /// False when recovery has lost the file's structure, so that checking it would only repeat the error.
    pub is_sound: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub symbol: Symbol,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Text<'a> {
    pub bytes: &'a [u8],
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a> {
    /// With its `@`.
    pub name: Name,
    /// For `@promote`, each source type and then its target.
    pub arguments: &'a [Expr<'a>],
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Item<'a> {
    pub kind: ItemKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum ItemKind<'a> {
    Import(&'a Import<'a>),
    Directive(Text<'a>),
    GlobalAssembly(Text<'a>),
    Declaration(&'a Declaration<'a>),
    Conditional(Chain<'a, Item<'a>>),
    /// A branch of an `@if` with syntax errors, which count only if it is chosen.
    Unparsed(&'a [Diagnostic]),
}

#[derive(Clone, Copy, Debug)]
pub struct Import<'a> {
    pub source: ImportSource<'a>,
    pub only: Option<&'a [Name]>,
    /// Empty without `as`.
    pub alias: &'a [Name],
}

#[derive(Clone, Copy, Debug)]
pub enum ImportSource<'a> {
    File(Text<'a>),
    Library(&'a [Name]),
    CHeader(Text<'a>),
}

/// Anything that gives a name a meaning, apart from a variable.
#[derive(Clone, Copy, Debug)]
pub struct Declaration<'a> {
    pub name: Name,
    pub type_parameters: &'a [Name],
    pub attributes: &'a [Attribute<'a>],
    pub kind: DeclarationKind<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum DeclarationKind<'a> {
    Function(Function<'a>),
    Global(Global<'a>),
    Struct(&'a [Parameter<'a>]),
    Enum(&'a [Member<'a>]),
    Alias(&'a Expr<'a>),
    Embedded(Text<'a>),
    /// It has a syntax error, and only its name is known.
    Broken,
}

#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    pub parameters: &'a [Parameter<'a>],
    pub result: Option<&'a Expr<'a>>,
    pub body: FunctionBody<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum FunctionBody<'a> {
    None,
    Block(&'a Stmt<'a>),
    Intrinsic(Text<'a>),
    Assembly(Text<'a>),
}

/// A parameter or a field. The parameters of assembly all have the empty name.
#[derive(Clone, Copy, Debug)]
pub struct Parameter<'a> {
    pub name: Name,
    pub ty: Expr<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    pub name: Name,
    pub ty: Expr<'a>,
    pub value: Expr<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Global<'a> {
    pub kind: GlobalKind,
    pub modifiers: Modifiers<'a>,
    pub ty: &'a Expr<'a>,
    pub value: Option<&'a Expr<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlobalKind {
    Constant,
    Static,
    MutableStatic,
}

pub type Modifiers<'a> = &'a [(Modifier, Span)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    Volatile,
    LazyThread,
    ThreadInit,
    ThreadDyn,
    ThreadExec,
    ThreadLDyn,
    AtomicNone,
    AtomicFree,
    AtomicRelax,
    AtomicGrab,
    AtomicDrop,
    AtomicSync,
    AtomicStrict,
}

/// `if … elif … else …`, kept flat so that its length is no depth.
#[derive(Clone, Copy, Debug)]
pub struct Chain<'a, T> {
    pub branches: &'a [(Expr<'a>, T)],
    pub otherwise: Option<&'a T>,
}

#[derive(Clone, Copy, Debug)]
pub struct Stmt<'a> {
    pub kind: StmtKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum StmtKind<'a> {
    Block(&'a [Stmt<'a>]),
    Variable(&'a Variable<'a>),
    Declaration(&'a Declaration<'a>),
    If(Chain<'a, Stmt<'a>>),
    Conditional(Chain<'a, Stmt<'a>>),
    Loop(&'a Loop<'a>),
    Break {
        all: bool,
    },
    Continue {
        all: bool,
    },
    Return(Option<&'a Expr<'a>>),
    Defer(&'a Stmt<'a>),
    Expr(&'a Expr<'a>),
    /// A branch of an `@if` with syntax errors, which count only if it is chosen.
    Unparsed(&'a [Diagnostic]),
    /// It has a syntax error, and was to declare this variable.
    Broken(Option<Name>),
}

#[derive(Clone, Copy, Debug)]
pub struct Variable<'a> {
    pub name: Name,
    pub modifiers: Modifiers<'a>,
    pub attributes: &'a [Attribute<'a>],
    pub ty: Option<&'a Expr<'a>>,
    pub value: Option<&'a Expr<'a>>,
}

/// Every kind of loop.
#[derive(Clone, Copy, Debug)]
pub struct Loop<'a> {
    pub start: Option<&'a Stmt<'a>>,
    pub condition: Option<&'a Expr<'a>>,
    pub step: Option<&'a Stmt<'a>>,
    pub body: Stmt<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub span: Span,
    /// The levels of the tree from here down.
    pub height: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind<'a> {
    /// Text that has been reported.
    Invalid,
    Int(u64),
    Float(f64),
    Char(u8),
    /// With its NUL, unless it was written `n#"…"`.
    String(&'a [u8]),
    Bool(bool),
    Null,
    Unreachable,
    Modifier(Modifier),

    /// One name, or several joined by `::`.
    Path(&'a [Name]),
    /// `Enum=>Member`.
    Member(&'a Expr<'a>, Name),
    Paren(&'a Expr<'a>),
    Unary(UnaryOp, &'a Expr<'a>),
    Binary(BinaryOp, &'a Expr<'a>, &'a Expr<'a>),
    Assign(Option<BinaryOp>, &'a Expr<'a>, &'a Expr<'a>),
    /// `++` is `Add` and `--` is `Subtract`.
    Step {
        op: BinaryOp,
        prefix: bool,
        place: &'a Expr<'a>,
    },
    Cast(&'a Expr<'a>, &'a Expr<'a>),
    /// `base[…]`: an index or type arguments.
    Bracket(&'a Expr<'a>, &'a [Expr<'a>]),
    /// `base[T; …]`: a `Bracket`, and the extents after its semicolon.
    Shaped(&'a Expr<'a>, &'a [Expr<'a>]),
    /// `base->[…]`.
    Element(&'a Expr<'a>, &'a [Expr<'a>]),
    Dot(&'a Expr<'a>, Name),
    Arrow(&'a Expr<'a>, Name),
    Call(&'a Expr<'a>, &'a [Argument<'a>]),
    /// Every field has a name.
    New(&'a Expr<'a>, &'a [Argument<'a>]),
    List(ListKind, &'a [Expr<'a>]),
    Ref(&'a Expr<'a>),
    Deref(Modifiers<'a>, &'a Expr<'a>),
    Load(Modifiers<'a>, &'a Expr<'a>),
    /// An assembly function without a name, and its arguments.
    Assembly(&'a Declaration<'a>, &'a [Argument<'a>]),

    Scalar(Scalar),
    Const(&'a Expr<'a>),
    Pointer {
        to: Option<&'a Expr<'a>>,
        space: Option<&'a Expr<'a>>,
    },
    Array {
        element: &'a Expr<'a>,
        length: Option<&'a Expr<'a>>,
        space: Option<&'a Expr<'a>>,
    },
    Vector {
        lane: &'a Expr<'a>,
        count: &'a Expr<'a>,
    },
    FunctionType(&'a FunctionType<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct FunctionType<'a> {
    pub parameters: &'a [Expr<'a>],
    pub attributes: &'a [Attribute<'a>],
    pub result: Expr<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Argument<'a> {
    pub name: Option<Name>,
    pub value: Expr<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListKind {
    /// `fixed[…]`
    Fixed,
    /// `[…]`
    Pointer,
    /// `native[…]`
    Native,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Not,
    Complement,
}

impl UnaryOp {
    pub fn text(self) -> &'static str {
        ["-", "!", "~"][self as usize]
    }
}

#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Multiply, Divide, Remainder, Add, Subtract, ShiftLeft, ShiftRight, And, Or, Xor,
    Less, LessOrEqual, Greater, GreaterOrEqual, Equal, NotEqual, LogicalAnd, LogicalOr,
}

impl BinaryOp {
    pub fn text(self) -> &'static str {
        ["*", "/", "%", "+", "-", "<<", ">>", "&", "|", "^", "<", "<=", ">", ">=", "==", "!=", "&&", "||"]
            [self as usize]
    }

    /// Higher binds tighter.
    pub fn precedence(self) -> u8 {
        [6, 6, 6, 5, 5, 5, 5, 5, 5, 5, 4, 4, 4, 4, 3, 3, 2, 1][self as usize]
    }

    pub fn is_comparison(self) -> bool {
        matches!(self.precedence(), 3 | 4)
    }
}

#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Void, Bool, Char, U8, U16, U32, U64, U128, Usize, S8, S16, S32, S64, Ssize, F32, F64, F80, F128, Fppc128,
}

impl Scalar {
    #[rustfmt::skip]
    pub const NAMES: [&str; 19] = [
        "void", "bool", "char", "u8", "u16", "u32", "u64", "u128", "usize", "s8", "s16", "s32", "s64", "ssize", "f32",
        "f64", "f80", "f128", "fppc_128",
    ];

    pub const fn text(self) -> &'static str {
        Scalar::NAMES[self as usize]
    }
}

impl<'a> ExprKind<'a> {
    #[inline]
    pub fn for_each_child(&self, mut visit: impl FnMut(&'a Expr<'a>)) {
        use ExprKind::*;
        match *self {
            Invalid | Int(_) | Float(_) | Char(_) | String(_) | Bool(_) | Null | Unreachable | Modifier(_)
            | Path(_) | Scalar(_) => {}
            Member(a, _)
            | Paren(a)
            | Unary(_, a)
            | Step { place: a, .. }
            | Dot(a, _)
            | Arrow(a, _)
            | Ref(a)
            | Deref(_, a)
            | Load(_, a)
            | Const(a) => visit(a),
            Binary(_, a, b) | Assign(_, a, b) | Cast(a, b) | Vector { lane: a, count: b } => {
                [a, b].into_iter().for_each(visit);
            }
            Bracket(a, rest) | Shaped(a, rest) | Element(a, rest) => std::iter::once(a).chain(rest).for_each(visit),
            Call(a, rest) | New(a, rest) => std::iter::once(a).chain(rest.iter().map(|a| &a.value)).for_each(visit),
            List(_, elements) => elements.iter().for_each(visit),
            Assembly(_, arguments) => arguments.iter().for_each(|argument| visit(&argument.value)),
            Pointer { to, space } => to.into_iter().chain(space).for_each(visit),
            Array { element, length, space } => [Some(element), length, space].into_iter().flatten().for_each(visit),
            FunctionType(function) => function.parameters.iter().chain([&function.result]).for_each(visit),
        }
    }
}

impl<'a> Expr<'a> {
    pub fn without_parens(&self) -> &Expr<'a> {
        let mut expr = self;
        while let ExprKind::Paren(inner) = expr.kind {
            expr = inner;
        }
        expr
    }

    /// The name, if this is one without `::`.
    pub fn as_name(&self) -> Option<Name> {
        if let ExprKind::Path(&[name]) = self.kind { Some(name) } else { None }
    }
}
