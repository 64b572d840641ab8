//! From IR to object files, on all cores.

use rayon::prelude::*;
use thrust_diagnostics::Diagnostic;
use thrust_ir::Program;
use thrust_llvm::{Module, Part, World};

use crate::failure::fail;
use crate::lower::Lowered;
use crate::pipeline::{Build, Root};
use crate::{Backend, Result};

/// An input of the linker, in memory.
#[derive(Clone)]
pub(crate) struct Object {
    /// A file name that no other object of the build has.
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Build<'_> {
    /// The objects of the whole program. In a closed world, only the names that foreign code knows stay visible.
    pub fn program_objects(&mut self, program: &Program, name: &str, world: World<'_>) -> Result<Vec<Object>> {
        self.observer.phase("generating code");
        let parts = Part::of_program(program, |unit| &self.unit_options(program, unit).codegen, world);
        let objects = self.compile_parts(program, &parts, &[])?.into_iter().enumerate();
        let file_name = |index| if index == 0 { format!("{name}.o") } else { format!("{name}.part{index}.o") };
        Ok(objects.map(|(index, bytes)| Object { name: file_name(index), bytes }).collect())
    }

    /// One file's object, as `-c` and `-emit obj` give it.
    pub fn unit_object(&mut self, program: &Program, root: &Root, lowered: &Lowered) -> Result<Vec<u8>> {
        self.observer.phase("generating code");
        let loops = self.loop_bitcode(program, &lowered.fused)?;
        Ok(self.compile_parts(program, &[self.unit_part(program, root, lowered)], &loops)?.swap_remove(0))
    }

    pub fn unit_part(&self, program: &Program, root: &Root, lowered: &Lowered) -> Part {
        Part::of_unit(program, root.unit, &self.unit_options(program, root.unit).codegen, &lowered.referenced)
    }

    /// `linked` is bitcode that each object takes in as it is.
    fn compile_parts(&mut self, program: &Program, parts: &[Part], linked: &[Vec<u8>]) -> Result<Vec<Vec<u8>>> {
        if self.options.backend == Backend::Gcc {
            let gcc = self.gcc(program);
            return in_parallel(parts, |part| gcc.object(part));
        }
        let (sources, target) = (&*self.sources, &self.target);
        let compiled = in_parallel(parts, |part| {
            let mut module = Module::generate(program, sources, target, part)?;
            module.optimise()?;
            linked.iter().try_for_each(|bitcode| module.link_bitcode(bitcode))?;
            let warnings = module.take_warnings();
            Ok((module.into_object()?, warnings))
        })?;
        let (objects, warnings): (_, Vec<Vec<Diagnostic>>) = compiled.into_iter().unzip();
        self.report(warnings.into_iter().flatten())?;
        Ok(objects)
    }
}

/// The results in order, or the first failure in that order, however many cores there are.
pub(crate) fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    if items.len() < 2 {
        return items.iter().map(work).collect();
    }
    // Back ends recurse as deep as the program nests, like the front end.
    match rayon::ThreadPoolBuilder::new().stack_size(thrust_sema::STACK_BYTES).build() {
        Ok(pool) => {
            pool.install(|| items.par_iter().with_max_len(1).map(&work).collect::<Vec<_>>()).into_iter().collect()
        }
        Err(error) => fail(format!("cannot start threads with large stacks: {error}")),
    }
}
