//! The IR's types as LLVM's.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use thrust_ir::{Layout, Struct, Type, TypeId, Types};

use crate::Target;
use crate::ffi::{Context, RawModule, Sizes, Ty};

pub struct TypeMap<'a> {
    pub context: Context,
    pub sizes: Sizes,
    pub ir: &'a Types,
    pub target: &'a Target,
    structs: RefCell<FxHashMap<TypeId, StructType>>,
}

#[derive(Clone, Copy)]
pub struct StructType {
    pub ty: Ty,
    /// Whether an array of bytes stands before each field and at the end, because LLVM would place them otherwise.
    pub is_padded: bool,
}

impl<'a> TypeMap<'a> {
    pub fn new(context: Context, module: RawModule, ir: &'a Types, target: &'a Target) -> TypeMap<'a> {
        TypeMap { context, sizes: module.sizes(), ir, target, structs: RefCell::default() }
    }

    pub fn space(&self, space: u16) -> u32 {
        if space == 0 { self.target.spaces.generic } else { space.into() }
    }

    pub fn pointer(&self) -> Ty {
        self.context.pointer(self.target.spaces.generic)
    }

    pub fn size_type(&self) -> Ty {
        self.context.int(self.ir.data_layout().pointer.size * 8)
    }

    /// In a register, where a `bool` is one bit.
    pub fn value(&self, ty: TypeId) -> Ty {
        match self.ir[ty] {
            Type::Bool => self.context.int(1),
            Type::Vector { lane, count } => self.value(lane).vector(count),
            _ => self.memory(ty),
        }
    }

    pub fn memory(&self, ty: TypeId) -> Ty {
        match self.ir[ty] {
            Type::Void => self.context.void(),
            Type::Bool | Type::Char | Type::Function(_) => self.context.int(8),
            Type::Int(int) => self.context.int(int.bits.into()),
            Type::Float(float) => self.context.float(float),
            Type::Pointer { space, .. } => self.context.pointer(self.space(space)),
            Type::Vector { lane, count } => self.memory(lane).vector(count),
            Type::Array { element, count } => self.memory(element).array(count.into()),
            Type::Struct(_) => self.structure(ty).ty,
        }
    }

    pub fn structure(&self, id: TypeId) -> StructType {
        if let Some(&known) = self.structs.borrow().get(&id) {
            return known;
        }
        let (structure, size) = (self.ir.structure(id).expect("a struct"), self.ir.layout(id).size);
        let mut fields: Vec<Ty> = structure.fields.iter().map(|field| self.memory(field.ty)).collect();
        let mut natural = Layout::EMPTY;
        let mut place = |ty| natural.append(Layout { size: self.sizes.size(ty), align: self.sizes.align(ty) }, false);
        let agrees = fields.iter().zip(&structure.fields).all(|(&ty, field)| place(ty) == field.offset);
        let is_padded = !agrees || natural.padded().size != size;
        if is_padded {
            fields = self.padded(structure, size, fields, |bytes| bytes);
        }
        let made = StructType { ty: self.context.named_structure(&structure.name, &fields, is_padded), is_padded };
        self.structs.borrow_mut().insert(id, made);
        made
    }

    /// One thing for each field, with a `gap` before each and at the end.
    pub fn padded<T>(&self, structure: &Struct, size: u64, fields: Vec<T>, gap: impl Fn(Ty) -> T) -> Vec<T> {
        let (mut parts, mut end) = (Vec::new(), 0);
        for (field, part) in structure.fields.iter().zip(fields) {
            parts.extend([gap(self.context.bytes(field.offset - end)), part]);
            end = field.offset + self.ir.layout(field.ty).size;
        }
        parts.push(gap(self.context.bytes(size - end)));
        parts
    }
}
