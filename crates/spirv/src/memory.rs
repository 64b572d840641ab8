//! Loads, stores, atomics, barriers and built-in variables, under both memory models.

use rspirv::dr::Operand;
use rspirv::spirv::{self, BuiltIn, Decoration, MemoryAccess, MemorySemantics, Scope, StorageClass, Word};
use thrust_ir::{Access, AtomicOp, Op, Ordering, TypeId, Value};
use thrust_lower::root;

use crate::MemoryModel;
use crate::entry::Translator;
use crate::resources::Variable;
use crate::writer::ids;

/// Which halves of an ordering an instruction can have.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Read,
    Write,
    Both,
}

impl Translator<'_, '_> {
    fn is_vulkan_model(&self) -> bool {
        self.writer.options.memory_model == MemoryModel::Vulkan
    }

    fn variable(&self, address: Value) -> Variable {
        match *root(self.body, address) {
            Op::Global(id) => self.resources[id],
            Op::Local(id) => {
                Variable { id: self.locals[id], class: StorageClass::Function, is_wrapped: false, is_coherent: false }
            }
            ref op => unreachable!("{op:?} is no variable"),
        }
    }

    fn pointer(&mut self, address: Value) -> Word {
        let (variable, mut chain, mut step) = (self.variable(address), Vec::new(), address);
        loop {
            let (base, index) = match self.body[step].op {
                Op::Field { base, index } => (base, self.word(index)),
                Op::Element { base, index } => (base, self.get(index)),
                _ => break,
            };
            chain.push(index);
            step = base;
        }
        if chain.is_empty() {
            return variable.id;
        }
        chain.extend(variable.is_wrapped.then(|| self.word(0)));
        chain.push(variable.id);
        chain.reverse();
        let scalar = self.ty(self.types.pointee(self.body[address].ty).expect("an address is a pointer"));
        let ty = self.writer.pointer(variable.class, scalar);
        self.instruction(spirv::Op::AccessChain, ty, ids(&chain))
    }

    fn access_operand(&self, address: Value, access: Access) -> Option<Operand> {
        let mut flags = MemoryAccess::NONE;
        flags.set(MemoryAccess::VOLATILE, access.volatile);
        flags.set(MemoryAccess::NON_PRIVATE_POINTER, self.is_vulkan_model() && self.variable(address).is_coherent);
        (!flags.is_empty()).then(|| flags.into())
    }

    pub fn load(&mut self, address: Value, ty: TypeId, access: Access) -> Word {
        let ty = self.ty(ty);
        if let Some(ordering) = access.ordering {
            let operands = self.atomic_operands(address, ordering, Direction::Read);
            return self.instruction(spirv::Op::AtomicLoad, ty, operands);
        }
        let operands = [Some(Operand::IdRef(self.pointer(address))), self.access_operand(address, access)];
        self.instruction(spirv::Op::Load, ty, operands.into_iter().flatten().collect())
    }

    pub fn store(&mut self, address: Value, value: Value, access: Access) {
        let value = Operand::IdRef(self.get(value));
        if let Some(ordering) = access.ordering {
            let mut operands = self.atomic_operands(address, ordering, Direction::Write);
            operands.push(value);
            return self.statement(spirv::Op::AtomicStore, operands);
        }
        let operands = [Some(Operand::IdRef(self.pointer(address))), Some(value), self.access_operand(address, access)];
        self.statement(spirv::Op::Store, operands.into_iter().flatten().collect());
    }

    fn semantics(&mut self, acquires: bool, releases: bool, memory: MemorySemantics) -> Operand {
        let mut semantics = match (acquires, releases) {
            (false, false) => MemorySemantics::RELAXED,
            (true, false) => MemorySemantics::ACQUIRE | memory,
            (false, true) => MemorySemantics::RELEASE | memory,
            (true, true) => MemorySemantics::ACQUIRE_RELEASE | memory,
        };
        semantics.set(MemorySemantics::MAKE_VISIBLE, acquires && self.is_vulkan_model());
        semantics.set(MemorySemantics::MAKE_AVAILABLE, releases && self.is_vulkan_model());
        Operand::IdMemorySemantics(self.word(semantics.bits()))
    }

    pub fn scope(&mut self, scope: Scope) -> Operand {
        Operand::IdScope(self.word(scope as u32))
    }

    /// The pointer, the scope and the semantics.
    fn atomic_operands(&mut self, address: Value, ordering: Ordering, direction: Direction) -> Vec<Operand> {
        let scope = match self.variable(address).class {
            StorageClass::Workgroup => Scope::Workgroup,
            // The device's scope would need another capability, and a launch stays in one queue.
            _ if self.is_vulkan_model() => Scope::QueueFamily,
            _ => Scope::Device,
        };
        let has = |half| ordering == half || ordering >= Ordering::AcquireRelease;
        let acquires = has(Ordering::Acquire) && direction != Direction::Write;
        let releases = has(Ordering::Release) && direction != Direction::Read;
        let memory = MemorySemantics::UNIFORM_MEMORY | MemorySemantics::WORKGROUP_MEMORY;
        vec![Operand::IdRef(self.pointer(address)), self.scope(scope), self.semantics(acquires, releases, memory)]
    }

    pub fn atomic(&mut self, op: AtomicOp, address: Value, value: Value, ordering: Ordering) -> Word {
        let op = match op {
            AtomicOp::Exchange => spirv::Op::AtomicExchange,
            AtomicOp::Add => spirv::Op::AtomicIAdd,
            AtomicOp::Subtract => spirv::Op::AtomicISub,
            AtomicOp::And => spirv::Op::AtomicAnd,
            AtomicOp::Or => spirv::Op::AtomicOr,
            AtomicOp::Xor => spirv::Op::AtomicXor,
            AtomicOp::SignedMax => spirv::Op::AtomicSMax,
            AtomicOp::SignedMin => spirv::Op::AtomicSMin,
            AtomicOp::UnsignedMax => spirv::Op::AtomicUMax,
            AtomicOp::UnsignedMin => spirv::Op::AtomicUMin,
            AtomicOp::Nand => unreachable!("it has become a loop"),
        };
        let (ty, mut operands) =
            (self.ty(self.body[value].ty), self.atomic_operands(address, ordering, Direction::Both));
        operands.push(Operand::IdRef(self.get(value)));
        self.instruction(op, ty, operands)
    }

    pub fn compare_exchange(&mut self, address: Value, expected: Value, desired: Value, ordering: Ordering) -> Word {
        let mut operands = self.atomic_operands(address, ordering, Direction::Both);
        let acquires = ordering == Ordering::Acquire || ordering >= Ordering::AcquireRelease;
        operands.push(self.semantics(
            acquires,
            false,
            MemorySemantics::UNIFORM_MEMORY | MemorySemantics::WORKGROUP_MEMORY,
        ));
        operands.extend(ids(&[self.get(desired), self.get(expected)]));
        let ty = self.ty(self.body[expected].ty);
        self.instruction(spirv::Op::AtomicCompareExchange, ty, operands)
    }

    pub fn barrier(&mut self) {
        let mut memory = MemorySemantics::WORKGROUP_MEMORY;
        let mut variables = self.resources.iter().zip(&self.source.shader.resources);
        let changes_buffers =
            variables.any(|(variable, resource)| variable.class == StorageClass::StorageBuffer && resource.is_written);
        memory.set(MemorySemantics::UNIFORM_MEMORY, changes_buffers);
        let operands =
            vec![self.scope(Scope::Workgroup), self.scope(Scope::Workgroup), self.semantics(true, true, memory)];
        self.statement(spirv::Op::ControlBarrier, operands);
    }

    /// A `u32`, or one of three.
    pub fn built_in(&mut self, which: BuiltIn, axis: Option<u8>) -> Word {
        let word = self.ty(TypeId::U32);
        let triple = || vec![Operand::IdRef(word), 3u32.into()];
        let ty = axis.map_or(word, |_| self.writer.intern(spirv::Op::TypeVector, None, triple(), vec![]));
        let (pointer, role) =
            (self.writer.pointer(StorageClass::Input, ty), (None, Decoration::BuiltIn, Some(which.into())));
        let variable =
            self.writer.intern(spirv::Op::Variable, Some(pointer), vec![StorageClass::Input.into()], vec![role]);
        self.inputs.insert(variable);
        let value = self.instruction(spirv::Op::Load, ty, ids(&[variable]));
        let Some(axis) = axis else { return value };
        self.instruction(spirv::Op::CompositeExtract, word, vec![Operand::IdRef(value), u32::from(axis).into()])
    }
}
