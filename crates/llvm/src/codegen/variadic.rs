//! C's argument lists. LLVM's own `va_arg` is missing or incomplete on the main targets.

use llvm_sys::{LLVMIntPredicate, LLVMOpcode};
use thrust_ir::{Access, Convention, FloatType, TypeId, Value};

use super::function::Frame;
use super::memory::Place;
use crate::abi::Abi;
use crate::ffi::Val;

impl Frame<'_, '_> {
    pub fn list_intrinsic(&self, name: &str, lists: &[Value]) -> Val {
        let lists: Vec<Val> = lists.iter().map(|&list| self.value(list)).collect();
        self.intrinsic(name, &[lists[0].ty()], &lists)
    }

    /// Whether the target's `va_list` is a bare pointer.
    fn list_is_pointer(&self) -> bool {
        let target = self.shared.target;
        match target.arch() {
            "x86_64" => matches!(target.os(), "windows" | "uefi"),
            "aarch64" | "aarch64_be" => target.is_apple() || target.os() == "windows",
            arch => !matches!(arch, "s390x" | "powerpc"),
        }
    }

    fn list(&self, address: Val) -> Place {
        Place { address, align: self.shared.program.types.data_layout().pointer.align }
    }

    pub fn next_argument(&mut self, list: Val, ty: TypeId) -> Val {
        let (target, layout, list) = (self.shared.target, self.shared.program.types.layout(ty), self.list(list));
        let word = target.data_layout().pointer.size;
        let is_windows = Abi::of(target, self.signature.convention) == Abi::Windows && self.signature.variadic
            || Abi::of(target, Convention::C) == Abi::Windows;
        let address = match target.family() {
            "x86" if is_windows && layout.size > 8 => self.next_by_reference(list, word),
            "riscv" | "loongarch" if layout.size > 2 * word => self.next_by_reference(list, word),
            "x86" if !is_windows && target.arch() == "x86_64" => self.next_in_system_v(list, ty),
            "aarch64" if target.arch() == "aarch64" && !self.list_is_pointer() => self.next_in_aarch64(list, ty),
            "x86" => self.next_on_stack(list, layout.size, word, word),
            "riscv" | "loongarch" | "wasm" | "aarch64" if self.list_is_pointer() => {
                self.next_on_stack(list, layout.size, layout.align, word)
            }
            _ => return self.builder.va_arg(list.address, self.shared.map.value(ty)),
        };
        self.load(Place { address, align: layout.align.min(word) }, ty, Access::PLAIN)
    }

    fn bytes_after(&self, address: Val, offset: Val) -> Val {
        self.builder.step(self.shared.context.int(8), address, offset)
    }

    /// Advances the pointer at `cursor`, which moves in steps of `slot`.
    fn next_on_stack(&self, cursor: Place, size: u64, align: u64, slot: u64) -> Val {
        let mut address = self.load(cursor, TypeId::PTR, Access::PLAIN);
        if align > slot {
            let (beyond, mask) =
                (self.bytes_after(address, self.shared.size(align - 1)), self.shared.size(!(align - 1)));
            address = self.intrinsic("llvm.ptrmask", &[beyond.ty(), mask.ty()], &[beyond, mask]);
        }
        let next = self.bytes_after(address, self.shared.size(size.next_multiple_of(slot)));
        self.store(cursor, next, TypeId::PTR, Access::PLAIN);
        address
    }

    fn next_by_reference(&self, cursor: Place, word: u64) -> Val {
        self.load(self.list(self.next_on_stack(cursor, word, word, word)), TypeId::PTR, Access::PLAIN)
    }

    /// The list is `{ u32 general offset, u32 SSE offset, ptr stack, ptr saved registers }`.
    fn next_in_system_v(&mut self, list: Place, ty: TypeId) -> Val {
        let (layout, stack) = (self.shared.program.types.layout(ty), self.after(list, 8));
        let (counter, taken, end) = match self.shared.program.types.float(ty) {
            Some(FloatType::F80) => return self.next_on_stack(stack, layout.size, layout.align, 8),
            Some(_) => (self.after(list, 4), 16, 176),
            None => (list, layout.size.next_multiple_of(8), 48),
        };
        let offset = self.load(counter, TypeId::S32, Access::PLAIN);
        let next = self.builder.binary(LLVMOpcode::LLVMAdd, offset, self.shared.int32(taken));
        let saved = self.load(self.after(list, 16), TypeId::PTR, Access::PLAIN);
        self.saved_or_on_stack([saved, offset, next], end, ty, stack, |frame, next, fits| {
            frame.store(counter, frame.builder.select(fits, next, offset), TypeId::S32, Access::PLAIN);
        })
    }

    /// The list is `{ ptr stack, ptr general top, ptr vector top, s32 general offset, s32 vector offset }`.
    fn next_in_aarch64(&mut self, list: Place, ty: TypeId) -> Val {
        let layout = self.shared.program.types.layout(ty);
        let is_float = self.shared.program.types.float(ty).is_some();
        let (top, counter, taken) = if is_float { (16, 28, 16) } else { (8, 24, layout.size.next_multiple_of(8)) };
        let with = |opcode, value, number| self.builder.binary(opcode, value, self.shared.int32(number));
        let counter = self.after(list, counter);
        let offset = self.load(counter, TypeId::S32, Access::PLAIN);
        let offset = with(LLVMOpcode::LLVMAnd, with(LLVMOpcode::LLVMAdd, offset, taken - 1), !(taken - 1));
        let next = with(LLVMOpcode::LLVMAdd, offset, taken);
        let saved = self.load(self.after(list, top), TypeId::PTR, Access::PLAIN);
        self.saved_or_on_stack([saved, offset, next], 0, ty, list, |frame, next, fits| {
            frame.store(counter, frame.builder.select(fits, next, frame.shared.int32(0)), TypeId::S32, Access::PLAIN);
        })
    }

    /// The argument is at `offset` in the saved registers, unless the `next` offset is beyond their `end`.
    fn saved_or_on_stack(
        &mut self,
        [saved, offset, next]: [Val; 3],
        end: u64,
        ty: TypeId,
        stack: Place,
        advance: impl FnOnce(&Self, Val, Val),
    ) -> Val {
        let layout = self.shared.program.types.layout(ty);
        let fits = self.builder.compare_ints(LLVMIntPredicate::LLVMIntSLE, next, self.shared.int32(end));
        advance(self, next, fits);
        let in_registers = self.bytes_after(saved, offset);
        let (start, spilled, done) = (self.builder.block(), self.new_block(), self.new_block());
        self.builder.branch(fits, done, spilled);
        self.enter(spilled);
        let on_stack = self.next_on_stack(stack, layout.size, layout.align, 8);
        self.builder.jump(done);
        self.enter(done);
        let address = self.builder.phi(on_stack.ty());
        address.add_incoming(in_registers, start);
        address.add_incoming(on_stack, spilled);
        address
    }
}
