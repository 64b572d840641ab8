//! The last stage: objects, an executable or libraries.

use std::path::{Path, PathBuf};

use thrust_diagnostics::Diagnostic;
use thrust_ir::{Item, Program};
use thrust_llvm::World;

use crate::codegen::Object;
use crate::failure::fail;
use crate::files::FileKind;
use crate::flags::words::{ARTEFACTS, STAGES};
use crate::link::Image;
use crate::lower::Lowered;
use crate::pipeline::{Build, Root, forms};
use crate::{Artefact, Goal, Result, Runnable, Stage, runtime};

impl Build<'_> {
    /// Refuses, before any work is done, what the command line asks for and cannot get.
    pub fn check_feasible(&self) -> Result<()> {
        let file = &self.options.file;
        if let Some(stage) = file.stop_at
            && let Some(form) = forms(file).find(|form| stage < form.stage())
        {
            let (stage, form) = (STAGES.name(&stage), ARTEFACTS.name(&form));
            return fail(format!("`-stop-at {stage}` ends the build before `{form}` is made"));
        }
        if self.options.goal == Goal::Run && !self.is_diverted() && !self.target.is_host() {
            let error = Diagnostic::error(format!("a program for `{}` cannot run here", self.target.triple()));
            return Err(error.help("write an executable with `-o`, and run that in an emulator").into());
        }
        Ok(())
    }

    pub fn finish(&mut self, program: &Program, roots: &[Root], lowered: &Lowered) -> Result<Option<Runnable>> {
        if self.options.goal == Goal::Check {
            return Ok(None);
        }
        self.make_libraries(program, roots, lowered)?;
        if self.stop() == Some(Stage::Codegen) {
            self.linker_inputs(program, roots, lowered, false)?;
        }
        if self.is_diverted() || self.stop().is_some() {
            return Ok(None);
        }
        if self.options.goal == Goal::Objects {
            for root in roots {
                let bytes = self.unit_object(program, root, lowered)?;
                self.outputs.add_goal(Path::new(&root.name).with_extension("o"), bytes, FileKind::Data);
            }
            return Ok(None);
        }
        self.make_executable(program, roots, lowered)
    }

    fn make_executable(&mut self, program: &Program, roots: &[Root], lowered: &Lowered) -> Result<Option<Runnable>> {
        let options = self.options;
        let closed = !options.link.may_add_code() && options.run.libraries.is_empty();
        let mut objects = self.linker_inputs(program, roots, lowered, closed)?;
        if !objects.iter().any(|object| object.name == runtime::NAME) && self.given_objects_use_runtime() {
            objects.push(self.runtime_object()?);
        }
        let bytes = self.link(&objects, &Image::Executable)?;
        if options.goal == Goal::Run {
            return Runnable::new(&bytes, options, self.sanitizer().is_some()).map(Some);
        }
        self.outputs.add_goal(PathBuf::from("a.out"), bytes, FileKind::Executable);
        // Scripts written for upstream expect the objects. Who names an output and no directory wants only that.
        if options.build_dir.is_some() || options.output.is_none() {
            for object in objects {
                self.outputs.add_to_build_dir(Path::new("obj").join(object.name), object.bytes);
            }
        }
        Ok(None)
    }

    fn make_libraries(&mut self, program: &Program, roots: &[Root], lowered: &Lowered) -> Result<()> {
        let Some(first) = roots.first() else { return Ok(()) };
        let options = self.unit_options(program, first.unit).clone();
        let stem = Path::new(&first.name).file_stem().unwrap_or_default().to_string_lossy();
        let mut objects = Vec::new();
        if forms(&options).any(|form| matches!(form, Artefact::Shared | Artefact::Static | Artefact::Python)) {
            objects = self.linker_inputs(program, roots, lowered, true)?;
        }
        for form in forms(&options).filter(|form| form.is_library()) {
            let path = self.options.output.clone().unwrap_or_else(|| form.default_path(&stem));
            let bytes = match (form, &lowered.interfaces.python) {
                (Artefact::Shared, _) => {
                    let name = path.file_name().unwrap_or_default().to_owned();
                    self.link(&objects, &Image::Shared { name, exports: exports(program) })?
                }
                (Artefact::Static, _) => self.archive(&objects)?,
                (Artefact::Python, Some(module)) => {
                    let name = self.module_name(first);
                    let image = Image::Shared { name: format!("{name}.so").into(), exports: vec![module.symbol()] };
                    let bytes = self.link(&objects, &image)?;
                    self.outputs.add_python(&name, bytes, module.stubs.clone().into_bytes());
                    continue;
                }
                _ => lowered.interfaces.header.clone().into_bytes(),
            };
            self.outputs.add_form(form, &stem, &options, bytes);
        }
        Ok(())
    }

    fn linker_inputs(
        &mut self,
        program: &Program,
        roots: &[Root],
        lowered: &Lowered,
        closed: bool,
    ) -> Result<Vec<Object>> {
        let Some(first) = roots.first() else { return Ok(Vec::new()) };
        let world = if closed { World::Closed { keep: &lowered.referenced } } else { World::Open };
        let loops = self.loops(program, &lowered.fused)?;
        let mut objects = loops.objects_beside(|| self.program_objects(program, &first.name, world))?;

        if runtime::is_used(program, world) {
            objects.push(self.runtime_object()?);
        }
        Ok(objects)
    }
}

/// The symbols that a library offers to foreign code.
fn exports(program: &Program) -> Vec<String> {
    let offered = |&item: &Item| thrust_tensor::export::c::is_offered(program, item);
    program.items().filter(offered).map(|item| program.symbol(item).to_owned()).collect()
}
