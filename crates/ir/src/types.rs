//! Types, interned so that equal types have equal ids.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use thrust_diagnostics::Span;

use crate::{Convention, DataLayout, Layout, TensorType};

crate::id!(pub TypeId);
crate::id!(pub StructId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntType {
    pub bits: u32,
    pub signed: bool,
}

impl IntType {
    /// Cuts a number to this width. Constants are stored that way, with zeros above.
    pub fn truncate(self, bits: u128) -> u128 {
        bits & (u128::MAX >> (128 - self.bits))
    }

    /// The stored bits, extended to 128 by this type's signedness.
    pub fn extend(self, bits: u128) -> i128 {
        let unused = 128 - self.bits;
        if self.signed { ((bits << unused) as i128) >> unused } else { bits as i128 }
    }

    pub fn min(self) -> i128 {
        if self.signed { i128::MIN >> (128 - self.bits) } else { 0 }
    }

    pub fn max(self) -> u128 {
        u128::MAX >> (128 - self.bits + u32::from(self.signed))
    }

    pub fn holds(self, number: i128) -> bool {
        number >= self.min() && (number < 0 || number as u128 <= self.max())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum FloatType {
    F32,
    F64,
    F80,
    F128,
    /// PowerPC's sum of two doubles.
    DoubleDouble,
}

impl FloatType {
    pub fn bits(self) -> u32 {
        match self {
            FloatType::F32 => 32,
            FloatType::F64 => 64,
            FloatType::F80 => 80,
            FloatType::F128 | FloatType::DoubleDouble => 128,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            FloatType::F32 => "f32",
            FloatType::F64 => "f64",
            FloatType::F80 => "f80",
            FloatType::F128 => "f128",
            FloatType::DoubleDouble => "fppc_128",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub parameters: Vec<TypeId>,
    pub result: TypeId,
    pub variadic: bool,
    pub convention: Convention,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    /// One byte in memory, holding 0 or 1.
    Bool,
    /// An unsigned byte that a debugger shows as text. [`Types::int`] counts it as an integer.
    Char,
    Int(IntType),
    Float(FloatType),
    /// An untyped pointer points at `Void`.
    Pointer {
        to: TypeId,
        space: u16,
    },
    Vector {
        lane: TypeId,
        count: u32,
    },
    Array {
        element: TypeId,
        count: u32,
    },
    Struct(StructId),
    /// Only ever pointed at.
    Function(Signature),
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub ty: TypeId,
    pub offset: u64,
}

#[derive(Clone, Debug)]
pub struct Struct {
    pub name: String,
    pub span: Span,
    pub fields: Vec<Field>,
    pub packed: bool,
    /// `None` for a struct that is only ever pointed at.
    pub layout: Option<Layout>,
}

#[derive(Clone, Debug)]
pub struct Types {
    data_layout: DataLayout,
    types: IndexVec<TypeId, Type>,
    ids: FxHashMap<Type, TypeId>,
    structs: IndexVec<StructId, Struct>,
    /// The generic pointer to each type, which is asked for too often to hash.
    pointers: IndexVec<TypeId, Option<TypeId>>,
    tensors: FxHashMap<TypeId, TensorType>,
    tensor_ids: FxHashMap<TensorType, TypeId>,
}

impl TypeId {
    pub const VOID: TypeId = TypeId::from_raw_unchecked(0);
    pub const BOOL: TypeId = TypeId::from_raw_unchecked(1);
    pub const CHAR: TypeId = TypeId::from_raw_unchecked(2);
    pub const U8: TypeId = TypeId::from_raw_unchecked(3);
    pub const U16: TypeId = TypeId::from_raw_unchecked(4);
    pub const U32: TypeId = TypeId::from_raw_unchecked(5);
    pub const U64: TypeId = TypeId::from_raw_unchecked(6);
    pub const U128: TypeId = TypeId::from_raw_unchecked(7);
    pub const S8: TypeId = TypeId::from_raw_unchecked(8);
    pub const S16: TypeId = TypeId::from_raw_unchecked(9);
    pub const S32: TypeId = TypeId::from_raw_unchecked(10);
    pub const S64: TypeId = TypeId::from_raw_unchecked(11);
    pub const S128: TypeId = TypeId::from_raw_unchecked(12);
    pub const F32: TypeId = TypeId::from_raw_unchecked(13);
    pub const F64: TypeId = TypeId::from_raw_unchecked(14);
    /// The untyped pointer.
    pub const PTR: TypeId = TypeId::from_raw_unchecked(15);

    /// The integer type of 8, 16, 32, 64 or 128 bits.
    pub fn int(int: IntType) -> TypeId {
        let narrowest = if int.signed { TypeId::S8 } else { TypeId::U8 };
        narrowest + (int.bits / 8).trailing_zeros() as usize
    }
}

impl Types {
    pub fn new(data_layout: DataLayout) -> Types {
        let mut types = Types {
            data_layout,
            types: IndexVec::new(),
            ids: FxHashMap::default(),
            structs: IndexVec::new(),
            pointers: IndexVec::new(),
            tensors: FxHashMap::default(),
            tensor_ids: FxHashMap::default(),
        };
        // In the order of the constants of `TypeId`.
        let ints = [false, true].map(|signed| [8, 16, 32, 64, 128].map(|bits| Type::Int(IntType { bits, signed })));
        let rest = [Type::Float(FloatType::F32), Type::Float(FloatType::F64)];
        for ty in [Type::Void, Type::Bool, Type::Char].into_iter().chain(ints.into_iter().flatten()).chain(rest) {
            types.intern(ty);
        }
        types.pointer(TypeId::VOID);
        types
    }

    pub fn data_layout(&self) -> &DataLayout {
        &self.data_layout
    }

    pub fn count(&self) -> usize {
        self.types.len()
    }

    pub fn intern(&mut self, ty: Type) -> TypeId {
        if let Some(&id) = self.ids.get(&ty) {
            return id;
        }
        self.pointers.push(None);
        let id = self.types.push(ty.clone());
        self.ids.insert(ty, id);
        id
    }

    /// A pointer in the generic address space.
    pub fn pointer(&mut self, to: TypeId) -> TypeId {
        self.pointers[to].unwrap_or_else(|| {
            let id = self.intern(Type::Pointer { to, space: 0 });
            self.pointers[to] = Some(id);
            id
        })
    }

    pub fn pointer_in(&mut self, to: TypeId, space: u16) -> TypeId {
        if space == 0 { self.pointer(to) } else { self.intern(Type::Pointer { to, space }) }
    }

    pub fn array(&mut self, element: TypeId, count: u32) -> TypeId {
        self.intern(Type::Array { element, count })
    }

    /// A pointer to a struct without fields, which stands for tensors of this type alone.
    pub fn tensor(&mut self, tensor: TensorType) -> TypeId {
        if let Some(&id) = self.tensor_ids.get(&tensor) {
            return id;
        }
        let extents = tensor.extents.iter().map(|extent| extent.map_or("_".into(), |extent| extent.to_string()));
        let name = format!("Tensor[{}; {}]", self.name(tensor.element), extents.collect::<Vec<_>>().join(", "));
        let opaque = self.declare_struct(name.replace("; ]", ";]"), Span::NONE);
        let id = self.pointer(opaque);
        self.tensors.insert(id, tensor.clone());
        self.tensor_ids.insert(tensor, id);
        id
    }

    pub fn as_tensor(&self, ty: TypeId) -> Option<&TensorType> {
        self.tensors.get(&ty)
    }

    pub fn has_tensors(&self) -> bool {
        !self.tensors.is_empty()
    }

    /// The integer as wide as a pointer.
    pub fn size_type(&self, signed: bool) -> TypeId {
        TypeId::int(IntType { bits: self.data_layout.pointer.size as u32 * 8, signed })
    }

    /// Makes a struct that can be pointed at before [`Self::define_struct`] gives it fields.
    pub fn declare_struct(&mut self, name: String, span: Span) -> TypeId {
        let id = self.structs.push(Struct { name, span, fields: Vec::new(), packed: false, layout: None });
        self.intern(Type::Struct(id))
    }

    /// Lays fields out as C does. The struct is aligned to `min_align` at least.
    pub fn define_struct(&mut self, ty: TypeId, fields: Vec<(String, TypeId)>, packed: bool, min_align: u64) {
        let mut layout = Layout { size: 0, align: min_align };
        let place = |(name, ty)| Field { name, ty, offset: layout.append(self.layout(ty), packed) };
        let fields = fields.into_iter().map(place).collect();
        let Type::Struct(id) = self[ty] else { panic!("only a struct has fields") };
        let definition = &mut self.structs[id];
        (definition.fields, definition.packed, definition.layout) = (fields, packed, Some(layout.padded()));
    }

    /// Size and alignment. Sizes saturate, so a front end can measure a type before it refuses it. What has no size
    /// (`Void`, a function, a struct without fields yet) measures 0.
    pub fn layout(&self, ty: TypeId) -> Layout {
        let data = &self.data_layout;
        match self[ty] {
            Type::Void | Type::Function(_) => Layout::EMPTY,
            Type::Bool | Type::Char => Layout { size: 1, align: 1 },
            Type::Int(int) => data.int(int.bits),
            Type::Float(float) => data.float(float),
            Type::Pointer { .. } => data.pointer,
            Type::Vector { lane, count } => data.vector(self.layout(lane).size * u64::from(count)),
            Type::Array { element, count } => {
                let Layout { size, align } = self.layout(element);
                Layout { size: size.saturating_mul(count.into()), align }
            }
            Type::Struct(id) => self.structs[id].layout.unwrap_or(Layout::EMPTY),
        }
    }

    pub fn int(&self, ty: TypeId) -> Option<IntType> {
        match self[ty] {
            Type::Int(int) => Some(int),
            Type::Char => Some(IntType { bits: 8, signed: false }),
            _ => None,
        }
    }

    pub fn float(&self, ty: TypeId) -> Option<FloatType> {
        if let Type::Float(float) = self[ty] { Some(float) } else { None }
    }

    pub fn pointee(&self, ty: TypeId) -> Option<TypeId> {
        if let Type::Pointer { to, .. } = self[ty] { Some(to) } else { None }
    }

    /// The address space of a pointer, and 0 for anything else.
    pub fn space(&self, ty: TypeId) -> u16 {
        if let Type::Pointer { space, .. } = self[ty] { space } else { 0 }
    }

    /// A vector's lane type, and any other type unchanged.
    pub fn lane(&self, ty: TypeId) -> TypeId {
        if let Type::Vector { lane, .. } = self[ty] { lane } else { ty }
    }

    /// `None` for anything but a vector.
    pub fn lane_count(&self, ty: TypeId) -> Option<u32> {
        if let Type::Vector { count, .. } = self[ty] { Some(count) } else { None }
    }

    pub fn structure(&self, ty: TypeId) -> Option<&Struct> {
        if let Type::Struct(id) = self[ty] { Some(&self.structs[id]) } else { None }
    }

    pub fn signature(&self, ty: TypeId) -> Option<&Signature> {
        if let Type::Function(signature) = &self[ty] { Some(signature) } else { None }
    }

    /// Whether this lives only in memory.
    pub fn is_aggregate(&self, ty: TypeId) -> bool {
        matches!(self[ty], Type::Array { .. } | Type::Struct(_))
    }

    pub fn structs(&self) -> impl Iterator<Item = &Struct> {
        self.structs.iter()
    }

    /// The type as Thrust spells it.
    pub fn name(&self, ty: TypeId) -> String {
        match &self[ty] {
            Type::Void => "void".into(),
            Type::Bool => "bool".into(),
            Type::Char => "char".into(),
            Type::Int(int) => format!("{}{}", if int.signed { 's' } else { 'u' }, int.bits),
            Type::Float(float) => float.name().into(),
            Type::Pointer { to: TypeId::VOID, space: 0 } => "ptr".into(),
            Type::Pointer { to, .. } if self.signature(*to).is_some() || self.as_tensor(ty).is_some() => self.name(*to),
            Type::Pointer { to, space: 0 } => format!("ptr[{}]", self.name(*to)),
            Type::Pointer { to, space } => format!("ptr[{}, {space}]", self.name(*to)),
            Type::Vector { lane, count } => format!("NativeVector[{}; {count}]", self.name(*lane)),
            Type::Array { element, count } => format!("array[{}; {count}]", self.name(*element)),
            Type::Struct(id) => self.structs[*id].name.clone(),
            Type::Function(signature) => {
                let parameters: Vec<String> = signature.parameters.iter().map(|&ty| self.name(ty)).collect();
                let variadic = if signature.variadic { " @arbitraryArgs" } else { "" };
                format!("Fn[{}]{variadic} -> {}", parameters.join(", "), self.name(signature.result))
            }
        }
    }
}

impl std::ops::Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id]
    }
}
