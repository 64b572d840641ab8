//! A whole program: its functions and globals, and how they link.

use std::sync::Arc;

use index_vec::IndexVec;
use thrust_diagnostics::{FileId, Span};

use crate::{Body, Callee, DataLayout, Gpu, Op, Signature, TensorKind, TypeId, Types};

crate::id!(pub FunctionId);
crate::id!(pub GlobalId);
crate::id!(pub UnitId);

#[derive(Clone, Debug)]
pub struct Program {
    pub types: Types,
    pub units: IndexVec<UnitId, Unit>,
    pub functions: IndexVec<FunctionId, Function>,
    pub globals: IndexVec<GlobalId, Global>,
    pub gpu: Gpu,
    /// The parameters of exported functions that were declared `const`, for a C header to repeat.
    pub const_parameters: Vec<(FunctionId, usize)>,
}

/// One source file.
#[derive(Clone, Debug)]
pub struct Unit {
    pub file: FileId,
    /// A library file has no object of its own: whoever uses something from it carries a copy.
    pub is_library: bool,
    /// Assembly that stands outside any function.
    pub assembly: Option<Assembly>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Item {
    Function(FunctionId),
    Global(GlobalId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Invisible to the linker. Each object that uses it carries a copy.
    Private,
    /// Each object that uses it carries a copy, and the linker keeps one.
    Shared,
    /// Defined by its unit's object, for other Thrust files.
    Public,
    /// Defined by its unit's object, or elsewhere, under a name that foreign code knows.
    Foreign,
    /// Like `Foreign`, but another definition wins. Without any, the address is null.
    Weak,
    /// Zeroed data that merges with other definitions of its name.
    Common,
    DllImport,
    DllExport,
}

impl Linkage {
    /// Whether it belongs to one object rather than to each that uses it.
    pub fn is_exported(self) -> bool {
        !matches!(self, Linkage::Private | Linkage::Shared)
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    /// As the user knows it, with any type arguments.
    pub name: String,
    /// Unique among definitions. Several imports may name one symbol.
    pub symbol: String,
    /// A [`crate::Type::Function`].
    pub ty: TypeId,
    pub definition: Definition,
    pub linkage: Linkage,
    pub unit: UnitId,
    pub span: Span,
    pub hints: FunctionHints,
    pub startup: Option<Startup>,
}

#[derive(Clone, Debug)]
pub enum Definition {
    /// The linker finds it.
    Import,
    /// An operation of the back end, under LLVM's name for it.
    Intrinsic(String),
    /// `$0` is the result if there is one, and the parameters follow, each in a register.
    Assembly(Assembly),
    Code(Body),
}

#[derive(Clone, Debug)]
pub struct Assembly {
    pub text: String,
    pub span: Span,
    pub intel_syntax: bool,
    pub side_effects: bool,
    pub align_stack: bool,
    pub may_unwind: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Startup {
    /// Runs before `main`.
    Constructor,
    /// Runs after `main`.
    Destructor,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FunctionHints {
    pub inlining: Option<Inlining>,
    pub stack_guard: Option<StackGuard>,
    pub safe_stack: bool,
    pub hot: bool,
    pub min_size: bool,
    pub fuzzing: bool,
    pub no_return: bool,
    /// Float operations may be contracted, reordered and approximated.
    pub fast_math: bool,
    /// The processor to compile it for in place of the build's. Whoever calls it has made sure of that.
    pub processor: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inlining {
    Prefer,
    Always,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackGuard {
    Light,
    Thorough,
}

#[derive(Clone, Debug)]
pub struct Global {
    /// As the user knows it; empty for the storage of a literal.
    pub name: String,
    /// Unique among definitions. Several imports may name one symbol.
    pub symbol: String,
    pub ty: TypeId,
    /// `None` for an import.
    pub value: Option<Constant>,
    pub mutable: bool,
    pub linkage: Linkage,
    pub unit: UnitId,
    pub span: Span,
    /// An alignment beyond the type's, or 1.
    pub align: u32,
    pub space: u16,
    pub thread_local: Option<ThreadModel>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadModel {
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

/// A value known before the program runs. The type that it is used at says what it means.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// All bytes zero, for any type.
    Zero,
    /// A scalar, as in [`Op::Const`].
    Bits(u128),
    /// An address, in bytes from the start of a global.
    Address {
        global: GlobalId,
        offset: i64,
    },
    Function(FunctionId),
    /// An array of bytes.
    Bytes(Arc<[u8]>),
    /// The fields of a struct, the elements of an array or the lanes of a vector.
    Aggregate(Arc<[Constant]>),
}

impl Constant {
    /// One field, element or lane; `None` past the end.
    pub fn part(&self, index: usize) -> Option<Constant> {
        match self {
            Constant::Zero => Some(Constant::Zero),
            Constant::Bytes(bytes) => bytes.get(index).map(|&byte| Constant::Bits(byte.into())),
            Constant::Aggregate(parts) => parts.get(index).cloned(),
            _ => None,
        }
    }

    pub fn bits(&self) -> Option<u128> {
        match self {
            Constant::Zero => Some(0),
            Constant::Bits(bits) => Some(*bits),
            _ => None,
        }
    }

    fn for_each_item(&self, visit: &mut impl FnMut(Item)) {
        match self {
            Constant::Address { global, .. } => visit(Item::Global(*global)),
            Constant::Function(function) => visit(Item::Function(*function)),
            Constant::Aggregate(parts) => parts.iter().for_each(|part| part.for_each_item(visit)),
            Constant::Zero | Constant::Bits(_) | Constant::Bytes(_) => {}
        }
    }
}

impl Global {
    /// Unnamed, private and constant data.
    pub fn literal(symbol: String, ty: TypeId, value: Constant, unit: UnitId) -> Global {
        Global {
            name: String::new(),
            symbol,
            ty,
            value: Some(value),
            mutable: false,
            linkage: Linkage::Private,
            unit,
            span: Span::NONE,
            align: 1,
            space: 0,
            thread_local: None,
        }
    }
}

impl Function {
    /// One that the compiler adds: private, unless it is an import.
    pub fn generated(symbol: String, ty: TypeId, definition: Definition, unit: UnitId) -> Function {
        let linkage = if matches!(definition, Definition::Import) { Linkage::Foreign } else { Linkage::Private };
        let (name, hints) = (symbol.clone(), FunctionHints::default());
        Function { name, symbol, ty, definition, linkage, unit, span: Span::NONE, hints, startup: None }
    }

    pub fn body(&self) -> Option<&Body> {
        if let Definition::Code(body) = &self.definition { Some(body) } else { None }
    }
}

impl Program {
    pub fn new(data_layout: DataLayout) -> Program {
        let types = Types::new(data_layout);
        Program {
            types,
            units: IndexVec::new(),
            functions: IndexVec::new(),
            globals: IndexVec::new(),
            gpu: Gpu::default(),
            const_parameters: Vec::new(),
        }
    }

    pub fn signature(&self, function: FunctionId) -> &Signature {
        self.types.signature(self.functions[function].ty).expect("a function has a function type")
    }

    /// The signature of what a call in `body` calls.
    pub fn callee_signature(&self, body: &Body, callee: Callee) -> Option<&Signature> {
        match callee {
            Callee::Function(function) => Some(self.signature(function)),
            Callee::Pointer(pointer) => self.types.signature(self.types.pointee(body[pointer].ty)?),
        }
    }

    pub fn items(&self) -> impl Iterator<Item = Item> {
        self.globals.indices().map(Item::Global).chain(self.functions.indices().map(Item::Function))
    }

    pub fn symbol(&self, item: Item) -> &str {
        match item {
            Item::Function(id) => &self.functions[id].symbol,
            Item::Global(id) => &self.globals[id].symbol,
        }
    }

    pub fn linkage(&self, item: Item) -> Linkage {
        match item {
            Item::Function(id) => self.functions[id].linkage,
            Item::Global(id) => self.globals[id].linkage,
        }
    }

    pub fn unit(&self, item: Item) -> UnitId {
        match item {
            Item::Function(id) => self.functions[id].unit,
            Item::Global(id) => self.globals[id].unit,
        }
    }

    /// Whether this program provides the symbol.
    pub fn defines(&self, item: Item) -> bool {
        match item {
            Item::Function(id) => {
                matches!(self.functions[id].definition, Definition::Code(_) | Definition::Assembly(_))
            }
            Item::Global(id) => self.globals[id].value.is_some(),
        }
    }

    /// Visits what a definition refers to, once for each mention.
    pub fn for_each_reference(&self, item: Item, mut visit: impl FnMut(Item)) {
        match item {
            Item::Global(id) => self.globals[id].value.iter().for_each(|value| value.for_each_item(&mut visit)),
            Item::Function(id) => {
                let Some(body) = self.functions[id].body() else { return };
                body.walk(Body::ROOT, &mut |_, inst| match &inst.op {
                    Op::Global(global) => visit(Item::Global(*global)),
                    Op::Function(function) => visit(Item::Function(*function)),
                    Op::Tensor(tensor) => {
                        if let TensorKind::Map(function) = tensor.kind {
                            visit(Item::Function(function));
                        }
                    }
                    Op::Call(call) => {
                        if let Callee::Function(function) = call.callee {
                            visit(Item::Function(function));
                        }
                    }
                    _ => {}
                });
            }
        }
    }
}
