//! The forms that `-emit` and `-print` ask of each file.

use thrust_ir::Program;
use thrust_llvm::Module;

use crate::failure::fail;
use crate::flags::words::ARTEFACTS;
use crate::lower::Lowered;
use crate::pipeline::{Build, Root, forms};
use crate::{Artefact, Backend, Result, Stage};

impl Build<'_> {
    /// The forms that show the program as the front end left it.
    pub fn emit_before_lowering(&mut self, program: &Program, roots: &[Root]) -> Result<()> {
        for root in roots {
            let options = self.unit_options(program, root.unit).clone();
            for form in forms(&options).filter(|form| !form.needs_lowering()) {
                let bytes = self.early_form(program, root, form)?;
                self.outputs.add_form(form, &root.name, &options, bytes);
            }
        }
        Ok(())
    }

    fn early_form(&mut self, program: &Program, root: &Root, form: Artefact) -> Result<Vec<u8>> {
        match form {
            Artefact::Tokens { .. } | Artefact::Tree { .. } => {
                Ok(self.syntax_form(program.units[root.unit].file, form)?.into_bytes())
            }
            Artefact::Ir => {
                let mut text = thrust_ir::print(program, program.items());
                if program.types.has_tensors() {
                    let (lowered, fused) = self.fused_copy(program)?;
                    text += &thrust_tensor::describe(&lowered, self.sources, &fused);
                }
                Ok(text.into_bytes())
            }
            Artefact::Spirv | Artefact::SpirvAssembly | Artefact::Reflection | Artefact::Ptx => {
                if !program.gpu.kernels.is_empty() || !program.types.has_tensors() {
                    return self.kernel_form(program, root.unit, form);
                }
                let (mut lowered, fused) = self.fused_copy(program)?;
                fused.iter().for_each(|fused| thrust_tensor::gpu::add(&mut lowered, fused));
                self.kernel_form(&lowered, root.unit, form)
            }
            _ => fail(format!("this build cannot emit `{}`", ARTEFACTS.name(&form))),
        }
    }

    /// The forms that come from a back end.
    pub fn emit_code(&mut self, program: &Program, roots: &[Root], lowered: &Lowered) -> Result<()> {
        if self.stop().is_some_and(|stage| stage < Stage::Codegen) {
            return Ok(());
        }
        for root in roots {
            let options = self.unit_options(program, root.unit).clone();
            let mut wanted: Vec<Artefact> = forms(&options).filter(|form| form.needs_lowering()).collect();
            wanted.retain(|form| !form.is_library());
            // One module serves every form, so those from before optimisation go first.
            wanted.sort_by_key(|form| form.is_optimised());
            let mut module = None;
            for form in wanted {
                self.observer.phase("generating code");
                let bytes = match form {
                    Artefact::Object => self.unit_object(program, root, lowered)?,
                    Artefact::C => self.gcc(program).source(&self.unit_part(program, root, lowered))?.into_bytes(),
                    Artefact::Assembly { optimised } if self.options.backend == Backend::Gcc => {
                        self.gcc(program).assembly(&self.unit_part(program, root, lowered), optimised)?
                    }
                    _ if self.options.backend == Backend::Gcc => {
                        return fail(format!("the GCC back end makes no `{}`", ARTEFACTS.name(&form)));
                    }
                    _ if form.is_mlir() => self.mlir_form(program, &lowered.fused, form)?.into_bytes(),
                    _ => self.llvm_form(program, root, lowered, form, &mut module)?,
                };
                self.outputs.add_form(form, &root.name, &options, bytes);
            }
        }
        Ok(())
    }

    /// `cache` holds the file's module, and whether it has been optimised.
    fn llvm_form(
        &mut self,
        program: &Program,
        root: &Root,
        lowered: &Lowered,
        form: Artefact,
        cache: &mut Option<(Module, bool)>,
    ) -> Result<Vec<u8>> {
        let (module, optimised) = match cache {
            Some(cached) => cached,
            None => {
                let part = self.unit_part(program, root, lowered);
                cache.insert((Module::generate(program, self.sources, &self.target, &part)?, false))
            }
        };
        if form.is_optimised() && !std::mem::replace(optimised, true) {
            module.optimise()?;
            self.loop_bitcode(program, &lowered.fused)?.iter().try_for_each(|bitcode| module.link_bitcode(bitcode))?;
        }
        let bytes = match form {
            Artefact::LlvmIr { .. } => module.ir().into_bytes(),
            Artefact::Bitcode { .. } => module.bitcode(),
            _ => module.assembly()?,
        };
        self.report(module.take_warnings())?;
        Ok(bytes)
    }
}
