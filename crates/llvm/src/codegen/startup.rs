//! What a module defines beyond the program's own items, for the C library to start it with.

use llvm_sys::LLVMLinkage;
use thrust_ir::{Item, Startup};

use super::Generator;
use crate::ffi::Val;
use crate::part::Exposure;

impl Generator<'_> {
    /// Debian's helper routines for WebAssembly check their stack, but its C library lacks what they check it with.
    pub(super) fn supply_stack_check(&self) {
        const GUARD: u64 = 0xff0a_0000;
        let names = ["__stack_chk_guard", "__stack_chk_fail"];
        let is_named = |name| self.module.global(name).or(self.module.function(name)).is_some();
        if self.target.family() != "wasm"
            || !self.part.defines_symbol(self.program, "main")
            || names.into_iter().any(is_named)
        {
            return;
        }
        let guard = self.module.add_global(names[0], self.map.size_type(), 0);
        guard.set_initialiser(self.size(GUARD));
        let fail = self.module.add_function(names[1], self.context.void().function(&[], false));
        let (builder, block) = (self.context.builder(), self.context.block());
        fail.append(block);
        builder.move_to_end(block);
        builder.call(fail.stored_type(), self.module.intrinsic("llvm.trap", &[]), &[]);
        builder.unreachable();
        builder.dispose();
        [guard, fail].iter().for_each(|symbol| symbol.set_linkage(LLVMLinkage::LLVMWeakAnyLinkage));
    }

    pub(super) fn list_startup_functions(&self) {
        const DEFAULT_PRIORITY: u64 = 65535;
        for (startup, name) in [(Startup::Constructor, "llvm.global_ctors"), (Startup::Destructor, "llvm.global_dtors")]
        {
            let listed = self.part.definitions.iter().filter(|&&(item, exposure)| {
                exposure != Exposure::ForInlining
                    && matches!(item, Item::Function(id) if self.program.functions[id].startup == Some(startup))
            });
            let entry = |item| [self.int32(DEFAULT_PRIORITY), self.symbols[item], self.context.pointer(0).zero()];
            let entries: Vec<Val> = listed.map(|(item, _)| self.context.const_struct(&entry(item))).collect();
            if let Some(first) = entries.first() {
                let list = first.ty().const_array(&entries);
                let global = self.module.add_global(name, list.ty(), self.target.spaces.globals);
                global.set_linkage(LLVMLinkage::LLVMAppendingLinkage);
                global.set_initialiser(list);
            }
        }
    }
}
