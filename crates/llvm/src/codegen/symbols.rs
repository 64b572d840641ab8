//! Functions and globals as the linker sees them.

use std::borrow::Cow;

use llvm_sys::comdat::LLVMComdatSelectionKind as Selection;
use llvm_sys::{LLVMDLLStorageClass, LLVMLinkage, LLVMThreadLocalMode};
use thrust_diagnostics::{Diagnostic, Span};
use thrust_ir::{Convention, Definition, FunctionId, GlobalId, Item, Linkage, Signature, ThreadModel, TypeId};

use super::Generator;
use crate::abi::Abi;
use crate::ffi::{FUNCTION_INDEX, Val};
use crate::part::Exposure;
use crate::{Duplicates, ObjectFormat, Relocation, Result, attributes};

impl<'a> Generator<'a> {
    /// The address of an item, as a pointer of the space that the IR gives it.
    pub(super) fn address(&mut self, item: Item) -> Result<Val> {
        let space = if let Item::Global(id) = item { self.program.globals[id].space } else { 0 };
        Ok(self.symbol(item)?.const_pointer_cast(self.context.pointer(self.map.space(space))))
    }

    pub(super) fn symbol(&mut self, item: Item) -> Result<Val> {
        if let Some(&known) = self.symbols.get(&item) {
            return Ok(known);
        }
        if let Item::Function(id) = item
            && matches!(self.program.functions[id].definition, Definition::Intrinsic(_))
        {
            self.unwrapped.push(id);
            return self.declare_definition(item, Exposure::Internal);
        }
        let name = self.name(item);
        let symbol = self.module.function(&name).or_else(|| self.module.global(&name)).unwrap_or_else(|| {
            let symbol = self.declare(item, &name);
            self.link_import(item, symbol);
            symbol
        });
        self.symbols.insert(item, symbol);
        Ok(symbol)
    }

    fn name(&self, item: Item) -> Cow<'a, str> {
        let symbol = self.program.symbol(item);
        if let Item::Function(id) = item {
            if let Some(kernel) = self.part.kernels.iter().find(|kernel| kernel.function == id) {
                return kernel.entry.as_str().into();
            } else if self.target.family() == "wasm"
                && symbol == "main"
                && self.program.signature(id).parameters.len() == 2
            {
                return "__main_argc_argv".into();
            }
        }
        if self.target.family() == "nvvm" {
            // PTX has no way to quote a name.
            let spell = |letter: char| match letter {
                '_' | '0'..='9' | 'a'..='z' | 'A'..='Z' => letter.to_string(),
                '.' => "_$".to_owned(),
                _ => format!("_${:x}$", u32::from(letter)),
            };
            return symbol.chars().map(spell).collect::<String>().into();
        }
        // LLVM keeps that prefix for intrinsics, and a file may well be called `llvm`.
        if symbol.starts_with("llvm.") { format!("thrust.{symbol}").into() } else { symbol.into() }
    }

    fn declare(&mut self, item: Item, name: &str) -> Val {
        match item {
            Item::Function(id) => self.declare_function(id, name),
            Item::Global(id) => self.declare_global(id, name),
        }
    }

    fn declare_function(&mut self, id: FunctionId, name: &str) -> Val {
        let source = &self.program.functions[id];
        let plan = self.plan(source.ty);
        let function = self.module.add_function(name, plan.ty);
        function.set_convention(self.target.convention_number(self.program.signature(id).convention));
        plan.attributes.iter().for_each(|&(index, attribute)| function.add_attribute(index, attribute));
        let may_unwind = matches!(&source.definition, Definition::Assembly(assembly) if assembly.may_unwind);
        for (name, _) in
            [("nounwind", !may_unwind), ("noreturn", source.hints.no_return)].iter().filter(|(_, is_on)| *is_on)
        {
            function.add_attribute(FUNCTION_INDEX, self.context.attribute(name));
        }
        function
    }

    fn declare_global(&mut self, id: GlobalId, name: &str) -> Val {
        let source = &self.program.globals[id];
        let space = match source.space {
            0 if self.is_workgroup_variable(id) => super::gpu::SHARED_SPACE,
            0 => self.target.spaces.globals,
            space => space.into(),
        };
        let global = self.module.add_global(name, self.map.memory(source.ty), space);
        global.set_align(self.global_align(id));
        if let Some(model) = source.thread_local {
            global.set_thread_model(match model {
                ThreadModel::GeneralDynamic => LLVMThreadLocalMode::LLVMGeneralDynamicTLSModel,
                ThreadModel::LocalDynamic => LLVMThreadLocalMode::LLVMLocalDynamicTLSModel,
                ThreadModel::InitialExec => LLVMThreadLocalMode::LLVMInitialExecTLSModel,
                ThreadModel::LocalExec => LLVMThreadLocalMode::LLVMLocalExecTLSModel,
            });
        }
        global
    }

    pub(super) fn global_align(&self, id: GlobalId) -> u64 {
        let global = &self.program.globals[id];
        self.program.types.layout(global.ty).align.max(global.align.into())
    }

    fn link_import(&self, item: Item, symbol: Val) {
        let is_defined = self.program.defines(item);
        let is_static = self.target.relocation(self.options) == Relocation::Static;
        match (self.program.linkage(item), item) {
            (Linkage::Private, _) if is_defined && self.part.is_linked_whole => symbol.hide(),
            (Linkage::Weak, _) if !is_defined => symbol.set_linkage(LLVMLinkage::LLVMExternalWeakLinkage),
            (Linkage::DllImport, _) if self.target.object_format() == ObjectFormat::Coff => {
                symbol.set_dll_storage(LLVMDLLStorageClass::LLVMDLLImportStorageClass);
            }
            (_, Item::Global(id))
                if self.options.no_direct_external_data || self.program.globals[id].thread_local.is_some() => {}
            _ if is_static => symbol.set_local(),
            _ => {}
        }
    }

    pub(super) fn declare_definition(&mut self, item: Item, exposure: Exposure) -> Result<Val> {
        let symbol = self.declare(item, &self.name(item));
        self.symbols.insert(item, symbol);
        let is_literal = matches!(item, Item::Global(id) if self.program.globals[id].name.is_empty());
        match exposure {
            Exposure::Internal if is_literal => symbol.set_linkage(LLVMLinkage::LLVMPrivateLinkage),
            Exposure::Internal => symbol.set_linkage(LLVMLinkage::LLVMInternalLinkage),
            Exposure::Hidden => symbol.hide(),
            Exposure::ForInlining => symbol.set_linkage(LLVMLinkage::LLVMAvailableExternallyLinkage),
            Exposure::Copy { needed } => {
                symbol.set_linkage(if needed {
                    LLVMLinkage::LLVMWeakODRLinkage
                } else {
                    LLVMLinkage::LLVMLinkOnceODRLinkage
                });
                self.group(symbol, Duplicates::Any);
            }
            Exposure::Exported => self.export(item, symbol),
        }
        if let Item::Function(id) = item {
            self.describe_function(id, symbol)?;
        }
        Ok(symbol)
    }

    fn export(&self, item: Item, symbol: Val) {
        match self.program.linkage(item) {
            Linkage::Weak => return symbol.set_linkage(LLVMLinkage::LLVMWeakAnyLinkage),
            Linkage::Common => return symbol.set_linkage(LLVMLinkage::LLVMCommonLinkage),
            Linkage::DllExport if self.target.object_format() == ObjectFormat::Coff => {
                symbol.set_dll_storage(LLVMDLLStorageClass::LLVMDLLExportStorageClass);
            }
            _ => {}
        }
        if let Some(duplicates) = self.options.duplicates {
            self.group(symbol, duplicates);
        }
        // An executable may hold its own copy of a library's data, so only code is known to be near.
        let is_near =
            matches!(item, Item::Function(_)) && self.options.duplicates.is_none() && self.target.family() == "x86";
        if is_near || self.target.relocation(self.options) == Relocation::Static {
            symbol.set_local();
        }
    }

    fn group(&self, symbol: Val, duplicates: Duplicates) {
        if self.target.has_comdats() {
            symbol.set_comdat(match duplicates {
                Duplicates::Any => Selection::LLVMAnyComdatSelectionKind,
                Duplicates::Exact => Selection::LLVMExactMatchComdatSelectionKind,
                Duplicates::Largest => Selection::LLVMLargestComdatSelectionKind,
                Duplicates::SameSize => Selection::LLVMSameSizeComdatSelectionKind,
                Duplicates::None => Selection::LLVMNoDuplicatesComdatSelectionKind,
            });
        }
    }

    fn describe_function(&mut self, id: FunctionId, function: Val) -> Result<()> {
        let (source, signature) = (&self.program.functions[id], self.program.signature(id));
        if !matches!(source.linkage, Linkage::Private | Linkage::Shared | Linkage::Public) {
            self.check_foreign(signature, &[], source.span)?;
        }
        if !self.target.has_convention(signature.convention) {
            let (name, arch) = (signature.convention.name, self.target.arch());
            let error = Diagnostic::error(format!("`{arch}` has no calling convention `{name}`"));
            return Err(error.code("E0024").at(source.span, "").into());
        }
        let hinted = attributes::hinted(self.context, source.hints, self.target, self.options);
        self.common_attributes
            .iter()
            .copied()
            .chain(hinted)
            .for_each(|hint| function.add_attribute(FUNCTION_INDEX, hint));
        if let Some(kernel) = self.part.kernels.iter().find(|kernel| kernel.function == id) {
            function.set_convention(Convention::PTX_KERNEL.number);
            let size = kernel.group_size.map(|extent| extent.to_string()).join(",");
            function.add_attribute(FUNCTION_INDEX, self.context.text_attribute("nvvm.reqntid", &size));
        }
        if self.target.family() == "wasm" && source.symbol == "main" && signature.parameters.is_empty() {
            self.module.add_alias("__main_void", function).hide();
        }
        Ok(())
    }

    /// Refuses to guess how C passes an aggregate on a target whose rules are not implemented.
    pub(super) fn check_foreign(&self, signature: &Signature, extra: &[TypeId], span: Span) -> Result<()> {
        let types = &self.program.types;
        let mut passed = signature.parameters.iter().chain(extra).chain([&signature.result]).copied();
        match passed.find(|&ty| types.is_aggregate(ty) || types.lane(ty) != ty) {
            Some(ty) if Abi::of(self.target, signature.convention) == Abi::Private => {
                let (name, triple) = (types.name(ty), self.target.triple());
                let error = Diagnostic::error(format!("cannot pass `{name}` to or from C on `{triple}`")).code("E0039");
                let error =
                    error.note("this target's rules for passing structs, arrays and vectors are not implemented");
                Err(error.at(span, "passed by value").help("pass a pointer to it").into())
            }
            _ => Ok(()),
        }
    }
}
