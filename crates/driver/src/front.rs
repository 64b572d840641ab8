//! From source files to IR.

use std::path::Path;

use thrust_diagnostics::{Diagnostic, FileId};
use thrust_ir::Program;
use thrust_llvm::OptLevel;

use crate::failure::IoContext;
use crate::host::{Host, read_source};
use crate::library::Library;
use crate::outputs::unique_names;
use crate::pipeline::{Build, Root, forms};
use crate::{Artefact, Goal, Result, Stage};

impl Build<'_> {
    /// Serves a command that wants no more than tokens or an unchecked tree, and so reads no import.
    pub fn read_syntax_only(&mut self) -> Result<()> {
        self.observer.phase("parsing");
        let options = self.options;
        for (path, name) in options.sources.iter().zip(unique_names(options.sources.iter().map(AsRef::as_ref))) {
            let file = self.sources.add(path, read_source(path).or_cannot("read", path)?)?;
            self.files_read.push(path.clone());
            let tree = Artefact::Tree { checked: false, pretty: false };
            match options.file.stop_at {
                Some(Stage::Lexing) => drop(self.syntax_form(file, Artefact::Tokens { pretty: false })?),
                Some(_) => drop(self.syntax_form(file, tree)?),
                None => {}
            }
            for form in forms(&options.file) {
                let text = self.syntax_form(file, form)?;
                self.outputs.add_form(form, &name, &options.file, text.into_bytes());
            }
        }
        Ok(())
    }

    /// A file's tokens or its tree.
    pub fn syntax_form(&self, file: FileId, form: Artefact) -> Result<String> {
        let (file, unstable) = (self.sources.file(file), self.options.unstable);
        let (text, mut diagnostics) = match form {
            Artefact::Tokens { pretty } => thrust_syntax::dump_tokens(file, unstable, pretty),
            _ => thrust_syntax::dump_tree(file, unstable, matches!(form, Artefact::Tree { pretty: true, .. })),
        };
        diagnostics.retain(Diagnostic::is_error);
        if diagnostics.is_empty() { Ok(text) } else { Err(diagnostics.into()) }
    }

    /// `None` if the program has errors, but only in stages after the one to stop at.
    pub fn analyse(&mut self) -> Result<Option<(Program, Vec<Root>)>> {
        if self.has_toy_source() {
            return self.analyse_toy().map(Some);
        }
        self.observer.phase("checking");
        let options = self.front_end_options();
        let mut host = Host {
            options: self.options,
            target: &self.target,
            library: Library::new(&self.options.library)?,
            directed: &mut self.directed,
            files_read: &mut self.files_read,
        };
        let analysis = thrust_sema::analyze(&self.options.sources, &options, &mut host, self.sources);
        self.report(analysis.diagnostics)?;
        let Some(program) = analysis.program else { return Ok(None) };
        let mut units = analysis.roots;
        let mut seen = std::collections::BTreeSet::new();
        units.retain(|&unit| seen.insert(unit));
        let paths = units.iter().map(|&unit| -> &Path { self.sources.file(program.units[unit].file).path() });
        let roots = units.iter().zip(unique_names(paths)).map(|(&unit, name)| Root { unit, name }).collect();
        Ok(Some((program, roots)))
    }

    fn front_end_options(&self) -> thrust_sema::Options {
        let (options, codegen) = (self.options, &self.options.file.codegen);
        let links = matches!(options.goal, Goal::Executable | Goal::Run) && !self.is_diverted();
        thrust_sema::Options {
            target: thrust_sema::Target {
                triple: self.target.triple().to_owned(),
                cpu: self.target.cpu().to_owned(),
                features: self.target.enabled_features().to_vec(),
                layout: self.target.data_layout().clone(),
            },
            unstable: options.unstable,
            debug_build: codegen.debug.is_some(),
            checked_build: codegen.debug.is_some() || codegen.opt == OptLevel::O0,
            // Other inputs of the linker may hold `main`, and a flag for it may do away with the need.
            needs_main: links && options.link.is_plain() && options.run.entry.is_none(),
            offers_python: forms(&options.file).any(|form| form == Artefact::Python),
        }
    }
}
