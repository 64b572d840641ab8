//! Constants, and the initial values of globals.

use thrust_ir::{Constant, GlobalId, Item, Linkage, Type, TypeId};

use super::Generator;
use crate::Result;
use crate::ffi::{Ty, Val};

impl Generator<'_> {
    pub(super) fn initialise(&mut self, id: GlobalId) -> Result<()> {
        let (source, global) = (&self.program.globals[id], self.symbols[&Item::Global(id)]);
        let value = source.value.as_ref().expect("a definition has a value");
        let is_shared = self.target.is_gpu() && u32::from(source.space) == super::gpu::SHARED_SPACE;
        if self.is_workgroup_variable(id) || (is_shared && *value == Constant::Zero) {
            global.set_initialiser(global.stored_type().undefined());
        } else {
            global.set_initialiser(self.constant(value, source.ty)?);
        }
        if !source.mutable && source.linkage != Linkage::Common {
            global.set_constant();
            if source.name.is_empty() {
                global.set_mergeable();
            }
        }
        if let Some(debug) = &mut self.debug {
            debug.describe_global(source, global);
        }
        Ok(())
    }

    /// A scalar of the IR's type `ty`, or a vector with it in every lane, as LLVM's type `to`.
    pub(super) fn scalar(&self, bits: u128, ty: TypeId, to: Ty) -> Val {
        match self.program.types[ty] {
            _ if bits == 0 => to.zero(),
            Type::Float(_) => to.const_float(bits),
            Type::Pointer { .. } => self.map.size_type().const_int(bits).const_to_pointer(to),
            Type::Vector { lane, count } => {
                self.context.const_vector(&vec![self.scalar(bits, lane, to.lane()); count as usize])
            }
            _ => to.const_int(bits),
        }
    }

    /// As it lies in memory.
    fn constant(&mut self, constant: &Constant, ty: TypeId) -> Result<Val> {
        let (types, stored) = (&self.program.types, self.map.memory(ty));
        Ok(match (constant, &types[ty]) {
            (Constant::Zero, _) => stored.zero(),
            (&Constant::Bits(bits), _) => self.scalar(bits, ty, stored),
            (&Constant::Function(id), _) => self.symbol(Item::Function(id))?.const_pointer_cast(stored),
            (&Constant::Address { global, offset }, _) => {
                let start = self.symbol(Item::Global(global))?;
                start.const_offset(self.context.int(8), self.size(offset as u64)).const_pointer_cast(stored)
            }
            (Constant::Bytes(bytes), &Type::Array { count, .. }) if bytes.len() == count as usize => {
                self.context.const_bytes(bytes)
            }
            (_, &Type::Array { element, count }) => {
                let elements = self.parts(constant, (0..count).map(|_| element))?;
                self.map.memory(element).const_array(&elements)
            }
            (_, &Type::Vector { lane, count }) => {
                self.context.const_vector(&self.parts(constant, (0..count).map(|_| lane))?)
            }
            _ => {
                let structure = types.structure(ty).expect("only an aggregate has parts");
                let mut fields = self.parts(constant, structure.fields.iter().map(|field| field.ty))?;
                if self.map.structure(ty).is_padded {
                    fields = self.map.padded(structure, types.layout(ty).size, fields, Ty::zero);
                }
                stored.const_named_struct(&fields)
            }
        })
    }

    fn parts(&mut self, whole: &Constant, types: impl Iterator<Item = TypeId>) -> Result<Vec<Val>> {
        types.enumerate().map(|(index, ty)| self.constant(&whole.part(index).unwrap_or(Constant::Zero), ty)).collect()
    }
}
