//! The tensor stage, and the interfaces that a library offers to other languages.

use std::path::Path;

use thrust_ir::Program;
use thrust_tensor::Fused;
use thrust_tensor::export::{c, python};

use crate::lower::Lowered;
use crate::pipeline::{Build, Root, forms};
use crate::{Artefact, Backend, DeviceKind, Goal, Result};

/// What a library tells its callers.
#[derive(Default)]
pub(crate) struct Interfaces {
    pub header: String,
    pub python: Option<python::Module>,
}

impl Build<'_> {
    /// Whether any file is to give one of those forms.
    pub fn wants(&self, test: impl Fn(Artefact) -> bool) -> bool {
        self.directed.values().chain([&self.options.file]).flat_map(forms).any(test)
    }

    /// The name of a Python module: that of the output, or else of the first file.
    pub fn module_name(&self, first: &Root) -> String {
        let output = self.options.output.as_deref().filter(|path| path.as_os_str() != "-");
        let name = output.and_then(Path::file_name).map_or(first.name.as_str().into(), |name| name.to_string_lossy());
        name.split('.').next().unwrap_or_default().into()
    }

    fn tensor_options(&self) -> thrust_tensor::Options {
        let (options, is_library) = (self.options, self.wants(Artefact::is_library));
        let links = matches!(options.goal, Goal::Executable | Goal::Run) && !self.is_diverted();
        let is_closed = links && !options.link.may_add_code() && options.run.libraries.is_empty();
        let is_whole = (is_library || is_closed) && !self.wants(|form| !form.is_library());
        thrust_tensor::Options { is_library, is_whole, roots: Vec::new() }
    }

    /// A copy of the program after the tensor stage, for the forms that show what it made.
    pub fn fused_copy(&self, program: &Program) -> Result<(Program, Vec<Fused>)> {
        let mut copy = program.clone();
        let fused = thrust_tensor::lower(&mut copy, self.sources, &self.tensor_options())?;
        Ok((copy, fused))
    }

    pub fn lower_tensors(&mut self, program: &mut Program, roots: &[Root], lowered: &mut Lowered) -> Result<()> {
        let Some(first) = roots.first() else { return Ok(()) };
        let mut options = self.tensor_options();
        let mut library = None;
        if self.wants(|form| form.is_library() && form != Artefact::Python) {
            let stem = Path::new(&first.name).file_stem().unwrap_or_default().to_string_lossy();
            let library = library.insert(c::Library::of(program, self.sources, &stem, first.unit)?);
            lowered.interfaces.header = library.header(program);
        }
        if self.wants(|form| form == Artefact::Python) {
            let units: Vec<_> = roots.iter().map(|root| root.unit).collect();
            let module = python::Module::of(program, self.sources, &self.module_name(first), &units)?;
            self.report(module.warnings.clone())?;
            options.roots.clone_from(&module.functions);
            lowered.interfaces.python = Some(module);
        }
        if thrust_tensor::is_needed(program, &options) {
            self.observer.phase("fusing tensors");
            let fused = thrust_tensor::lower(program, self.sources, &options)?;
            self.compile_groups(program, &fused, lowered)?;
        }
        library.iter().for_each(|library| library.add(program));
        lowered.interfaces.python.iter().for_each(|module| module.add(program));
        Ok(())
    }

    /// Gives each group its code for the devices that the build carries.
    fn compile_groups(&mut self, program: &mut Program, fused: &[Fused], lowered: &mut Lowered) -> Result<()> {
        if self.carries(DeviceKind::Vulkan) || self.carries(DeviceKind::Cuda) {
            fused.iter().for_each(|fused| thrust_tensor::gpu::add(program, fused));
        }
        if self.options.backend == Backend::Gcc {
            fused.iter().for_each(|fused| thrust_tensor::loops::add(program, fused));
        } else {
            fused.iter().for_each(|fused| fused.import_cpu(program));
            lowered.referenced.extend(crate::loops::callees(program, fused));
            lowered.fused = fused.to_vec();
        }
        Ok(())
    }
}
