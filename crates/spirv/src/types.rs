//! Types and constants.

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, Op, StorageClass, Word};
use thrust_ir::{Constant, Type, TypeId, Types};

use crate::writer::{Annotation, Writer, ids};

fn stride(types: &Types, element: TypeId) -> Annotation {
    (None, Decoration::ArrayStride, Some(Operand::LiteralBit32(types.layout(element).size as u32)))
}

fn offset(member: u32, offset: u64) -> Annotation {
    (Some(member), Decoration::Offset, Some(Operand::LiteralBit32(offset as u32)))
}

/// The element type and the length of an array or of a vector, which in memory is an array too.
pub fn as_array(types: &Types, ty: TypeId) -> Option<(TypeId, u32)> {
    match types[ty] {
        Type::Array { element, count } | Type::Vector { lane: element, count } => Some((element, count)),
        _ => None,
    }
}

impl Writer<'_> {
    /// A scalar, or an array that the host never sees.
    pub fn ty(&mut self, types: &Types, ty: TypeId) -> Word {
        let bits = types.layout(ty).size as u32 * 8;
        let (op, operands) = match (&types[ty], types.int(ty), as_array(types, ty)) {
            (Type::Void, ..) => (Op::TypeVoid, vec![]),
            (Type::Bool, ..) => (Op::TypeBool, vec![]),
            (Type::Float(_), ..) => (Op::TypeFloat, vec![bits.into()]),
            (_, Some(int), _) => (Op::TypeInt, vec![bits.into(), u32::from(int.signed).into()]),
            (.., Some((element, count))) => (Op::TypeArray, ids(&[self.ty(types, element), self.word(types, count)])),
            _ => unreachable!("`{}` has been lowered", types.name(ty)),
        };
        match (op, bits) {
            (Op::TypeInt, 8) => self.require(Capability::Int8),
            (Op::TypeInt, 16) => self.require(Capability::Int16),
            (Op::TypeInt, 64) => self.require(Capability::Int64),
            (Op::TypeFloat, 64) => self.require(Capability::Float64),
            _ => {}
        }
        self.intern(op, None, operands, vec![])
    }

    /// A type with the host's offsets and strides.
    fn laid_out(&mut self, types: &Types, ty: TypeId) -> Word {
        if let Some((element, count)) = as_array(types, ty) {
            let operands = ids(&[self.laid_out(types, element), self.word(types, count)]);
            return self.intern(Op::TypeArray, None, operands, vec![stride(types, element)]);
        } else if types.structure(ty).is_some() {
            return self.structure(types, ty, None);
        }
        match types.layout(ty).size {
            1 => self.require(Capability::StorageBuffer8BitAccess),
            2 => self.require(Capability::StorageBuffer16BitAccess),
            _ => {}
        }
        self.ty(types, ty)
    }

    fn structure(&mut self, types: &Types, ty: TypeId, annotation: Option<Annotation>) -> Word {
        let fields = &types.structure(ty).expect("the type is a struct").fields;
        let members: Vec<Word> = fields.iter().map(|field| self.laid_out(types, field.ty)).collect();
        let offsets = (0..).zip(fields).map(|(member, field)| offset(member, field.offset));
        self.intern(Op::TypeStruct, None, ids(&members), annotation.into_iter().chain(offsets).collect())
    }

    /// The type of a buffer or of the push constants. An array becomes its only member.
    pub fn block(&mut self, types: &Types, ty: TypeId, class: StorageClass) -> Word {
        let is_block = (None, Decoration::Block, None);
        let member = match as_array(types, ty) {
            None => return self.structure(types, ty, Some(is_block)),
            Some(_) if class == StorageClass::PushConstant => self.laid_out(types, ty),
            Some((element, _)) => {
                let operands = ids(&[self.laid_out(types, element)]);
                self.intern(Op::TypeRuntimeArray, None, operands, vec![stride(types, element)])
            }
        };
        self.intern(Op::TypeStruct, None, ids(&[member]), vec![is_block, offset(0, 0)])
    }

    pub fn pointer(&mut self, class: StorageClass, to: Word) -> Word {
        self.intern(Op::TypePointer, None, vec![class.into(), Operand::IdRef(to)], vec![])
    }

    pub fn scalar(&mut self, types: &Types, ty: TypeId, bits: u128) -> Word {
        // The literal of a narrow integer is extended to a word.
        let bits = types.int(ty).map_or(bits, |int| int.extend(bits) as u128);
        let (op, operands) = match types.layout(ty).size {
            _ if ty == TypeId::BOOL => (if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, vec![]),
            8 => (Op::Constant, vec![Operand::LiteralBit64(bits as u64)]),
            _ => (Op::Constant, vec![Operand::LiteralBit32(bits as u32)]),
        };
        let ty = self.ty(types, ty);
        self.intern(op, Some(ty), operands, vec![])
    }

    pub fn word(&mut self, types: &Types, word: u32) -> Word {
        self.scalar(types, TypeId::U32, word.into())
    }

    /// An array of scalars.
    pub fn table(&mut self, types: &Types, ty: TypeId, value: &Constant) -> Word {
        let (element, count) = as_array(types, ty).expect("a constant is an array");
        let bits = |index| value.part(index).and_then(|part| part.bits()).expect("its elements are scalars");
        let parts: Vec<Word> = (0..count as usize).map(|index| self.scalar(types, element, bits(index))).collect();
        let ty = self.ty(types, ty);
        self.intern(Op::ConstantComposite, Some(ty), ids(&parts), vec![])
    }
}
