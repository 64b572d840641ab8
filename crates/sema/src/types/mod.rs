//! Thrust's types, interned so that equal types have equal ids.

mod infer;
mod layout;
mod matching;
mod resolve;
mod show;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use thrust_ir::{Convention, FloatType, IntType, TypeId};
use thrust_syntax::ast::Scalar;

use crate::analyzer::Progress;
use crate::items::DeclId;

/// How deep one type may stand in another.
const MAX_TYPE_DEPTH: u32 = 512;

thrust_ir::id!(pub(crate) Ty);

/// In the order of [`Scalar`], whose numbers rank as the language has it.
#[rustfmt::skip]
const SCALARS: [Scalar; 19] = {
    use Scalar::*;
    [Void, Bool, Char, U8, U16, U32, U64, U128, Usize, S8, S16, S32, S64, Ssize, F32, F64, F80, F128, Fppc128]
};

impl Ty {
    pub const VOID: Ty = Ty::scalar(Scalar::Void);
    pub const BOOL: Ty = Ty::scalar(Scalar::Bool);
    pub const CHAR: Ty = Ty::scalar(Scalar::Char);
    pub const U8: Ty = Ty::scalar(Scalar::U8);
    pub const U32: Ty = Ty::scalar(Scalar::U32);
    pub const U64: Ty = Ty::scalar(Scalar::U64);
    pub const U128: Ty = Ty::scalar(Scalar::U128);
    pub const USIZE: Ty = Ty::scalar(Scalar::Usize);
    pub const S8: Ty = Ty::scalar(Scalar::S8);
    pub const S32: Ty = Ty::scalar(Scalar::S32);
    pub const S64: Ty = Ty::scalar(Scalar::S64);
    pub const SSIZE: Ty = Ty::scalar(Scalar::Ssize);
    pub const F32: Ty = Ty::scalar(Scalar::F32);
    pub const F64: Ty = Ty::scalar(Scalar::F64);
    pub const PTR: Ty = Ty::from_raw_unchecked(SCALARS.len() as u32);
    pub const STRING: Ty = Ty::from_raw_unchecked(SCALARS.len() as u32 + 1);
    pub const CONST_STRING: Ty = Ty::from_raw_unchecked(SCALARS.len() as u32 + 2);

    pub const fn scalar(scalar: Scalar) -> Ty {
        Ty::from_raw_unchecked(scalar as u32)
    }

    /// The type of that width and sign. There is no signed one of 128 bits, so `u128` stands in.
    pub fn int(IntType { bits, signed }: IntType) -> Ty {
        let narrowest = if signed && bits < 128 { Ty::S8 } else { Ty::U8 };
        narrowest + (bits / 8).trailing_zeros() as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FunctionTy<'a> {
    pub parameters: &'a [Ty],
    pub result: Ty,
    pub variadic: bool,
    /// Whether a hidden first parameter counts the extra arguments.
    pub counted: bool,
    pub convention: Convention,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TyKind<'a> {
    /// Its index in [`SCALARS`] is its id.
    Scalar(u8),
    /// A type parameter that inference is to find.
    Parameter(u32),
    Const(Ty),
    /// The untyped pointer points at `void`.
    Pointer {
        to: Ty,
        space: u16,
    },
    /// `array[T]`.
    Thin {
        element: Ty,
        space: u16,
    },
    Array {
        element: Ty,
        count: u32,
        space: u16,
    },
    Vector {
        lane: Ty,
        count: u32,
    },
    Function(&'a FunctionTy<'a>),
    Struct {
        decl: DeclId,
        arguments: &'a [Ty],
    },
    /// Each extent is an `Extent` or a `Parameter`.
    Tensor {
        element: Ty,
        extents: &'a [Ty],
    },
    /// `Tensor[T]`, which no value has.
    AnyShape {
        element: Ty,
    },
    /// `None` is known only at run time.
    Extent(Option<u64>),
    /// Such an extent, as the argument for a function's generic parameter at that position.
    NamedExtent(u32),
}

impl TyKind<'_> {
    /// The types that this is written with.
    fn parts(self) -> impl Iterator<Item = Ty> {
        let (one, many): (_, &[Ty]) = match self {
            TyKind::Scalar(_) | TyKind::Parameter(_) | TyKind::Extent(_) | TyKind::NamedExtent(_) => (None, &[]),
            TyKind::Tensor { element, extents } => (Some(element), extents),
            TyKind::AnyShape { element } => (Some(element), &[]),
            TyKind::Const(inner)
            | TyKind::Pointer { to: inner, .. }
            | TyKind::Thin { element: inner, .. }
            | TyKind::Array { element: inner, .. }
            | TyKind::Vector { lane: inner, .. } => (Some(inner), &[]),
            TyKind::Function(function) => (Some(function.result), function.parameters),
            TyKind::Struct { arguments, .. } => (None, arguments),
        };
        many.iter().copied().chain(one)
    }
}

struct Entry<'a> {
    kind: TyKind<'a>,
    /// The type without an outer `const`.
    bare: Ty,
    is_open: bool,
    depth: u32,
    ir: Option<TypeId>,
    fields: Option<Progress<&'a [Ty]>>,
    layout: Option<Progress<()>>,
    fingerprint: Option<u64>,
}

pub(crate) struct TypeTable<'a> {
    entries: IndexVec<Ty, Entry<'a>>,
    ids: FxHashMap<TyKind<'a>, Ty>,
    pointer_bits: u32,
}

impl<'a> TypeTable<'a> {
    pub fn new(pointer_bits: u32) -> Self {
        let mut table = TypeTable { entries: IndexVec::new(), ids: FxHashMap::default(), pointer_bits };
        // In the order of the constants of `Ty`.
        let scalars = SCALARS.map(|scalar| TyKind::Scalar(scalar as u8));
        let rest = [
            TyKind::Pointer { to: Ty::VOID, space: 0 },
            TyKind::Thin { element: Ty::CHAR, space: 0 },
            TyKind::Const(Ty::STRING),
        ];
        for kind in scalars.into_iter().chain(rest) {
            table.intern(kind);
        }
        table
    }

    pub fn intern(&mut self, kind: TyKind<'a>) -> Ty {
        if let Some(&ty) = self.ids.get(&kind) {
            return ty;
        }
        let ty = self.entries.next_idx();
        self.entries.push(Entry {
            kind,
            bare: if let TyKind::Const(inner) = kind { inner } else { ty },
            is_open: matches!(kind, TyKind::Parameter(_)) || kind.parts().any(|part| self.is_open(part)),
            depth: kind.parts().map(|part| self.entries[part].depth + 1).max().unwrap_or(0),
            ir: None,
            fields: None,
            layout: None,
            fingerprint: None,
        });
        self.ids.insert(kind, ty);
        ty
    }

    pub fn pointer(&mut self, to: Ty) -> Ty {
        self.intern(TyKind::Pointer { to, space: 0 })
    }

    pub fn bare(&self, ty: Ty) -> Ty {
        self.entries[ty].bare
    }

    /// What the type is, looking through `const`.
    pub fn kind(&self, ty: Ty) -> TyKind<'a> {
        self.entries[self.bare(ty)].kind
    }

    /// Whether it mentions a type parameter that is not bound.
    pub fn is_open(&self, ty: Ty) -> bool {
        self.entries[ty].is_open
    }

    /// `char` is no integer.
    pub fn int(&self, ty: Ty) -> Option<IntType> {
        let ty = self.bare(ty);
        let narrowest = match ty {
            Ty::USIZE | Ty::SSIZE => return Some(IntType { bits: self.pointer_bits, signed: ty == Ty::SSIZE }),
            _ if (Ty::U8..=Ty::U128).contains(&ty) => Ty::U8,
            _ if (Ty::S8..=Ty::S64).contains(&ty) => Ty::S8,
            _ => return None,
        };
        Some(IntType { bits: 8 << (ty.index() - narrowest.index()), signed: narrowest == Ty::S8 })
    }

    pub fn float(&self, ty: Ty) -> Option<FloatType> {
        use FloatType::*;
        [F32, F64, F80, F128, DoubleDouble].get(self.bare(ty).index().checked_sub(Ty::F32.index())?).copied()
    }

    pub fn is_number(&self, ty: Ty) -> bool {
        (Ty::U8..Ty::PTR).contains(&self.bare(ty))
    }

    pub fn is_pointer(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TyKind::Pointer { .. })
    }

    pub fn is_pointer_like(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TyKind::Pointer { .. } | TyKind::Thin { .. } | TyKind::Function(_))
    }

    /// Whether values of it live only in memory.
    pub fn is_aggregate(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TyKind::Array { .. } | TyKind::Struct { .. })
    }

    pub fn is_vector(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TyKind::Vector { .. })
    }

    /// A vector's lane type, and any other type itself; without `const`.
    pub fn lane(&self, ty: Ty) -> Ty {
        self.bare(if let TyKind::Vector { lane, .. } = self.kind(ty) { lane } else { ty })
    }

    /// The address space that a pointer or an array names.
    pub fn space(&self, ty: Ty) -> u16 {
        match self.kind(ty) {
            TyKind::Pointer { space, .. } | TyKind::Thin { space, .. } | TyKind::Array { space, .. } => space,
            _ => 0,
        }
    }
}
