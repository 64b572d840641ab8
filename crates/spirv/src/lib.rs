//! Kernels as SPIR-V modules for Vulkan. [`thrust_lower::vulkan`] has made them legal, so this only translates.

mod arithmetic;
mod bundle;
mod control;
mod entry;
mod memory;
mod options;
mod reflect;
mod resources;
mod types;
mod writer;

use rspirv::binary::{Assemble, Disassemble};
use thrust_diagnostics::{Diagnostic, SourceMap};
use thrust_ir::{Kernel, Program};
use thrust_lower::{Flat, Launcher, vulkan};

pub use bundle::bundle;
pub use options::{Environment, Features, MemoryModel, Options};
use writer::Writer;

/// A module with an entry point for each kernel.
#[derive(Clone, Debug)]
pub struct Module {
    module: rspirv::dr::Module,
    reflection: serde_json::Value,
}

impl Module {
    pub fn bytes(&self) -> Vec<u8> {
        self.module.assemble().into_iter().flat_map(u32::to_le_bytes).collect()
    }

    pub fn assembly(&self) -> String {
        self.module.disassemble() + "\n"
    }

    /// JSON that tells a host how to bind the kernels.
    pub fn reflection(&self) -> String {
        format!("{:#}\n", self.reflection)
    }
}

/// For any Vulkan host. There is at least one kernel. Each has an entry name of its own, and comes with
/// what [`thrust_lower::prepare`] made of it.
pub fn compile(
    program: &mut Program,
    kernels: &[(Kernel, Flat)],
    sources: &SourceMap,
    options: &Options,
) -> Result<Module, Vec<Diagnostic>> {
    let (mut writer, mut errors) = (Writer::new(options), Vec::new());
    let mut entries = Vec::new();
    for (kernel, flat) in kernels {
        match vulkan::compile(program, kernel, flat, options.features.abilities(), Launcher::Foreign) {
            Ok(shader) => {
                let source = entry::Source { program, kernel, flat, shader: &shader, sources };
                entry::write(&mut writer, &source);
                entries.push(reflect::kernel(&source));
            }
            Err(error) => errors.push(*error),
        }
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    let module = writer.finish();
    Ok(Module { reflection: reflect::module(&module, options, entries), module })
}
