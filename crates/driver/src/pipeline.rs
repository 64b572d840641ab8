//! The stages of a build, in order.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use thrust_diagnostics::{Diagnostic, FileId, SourceMap};
use thrust_ir::{Program, UnitId};
use thrust_llvm::Target;

use crate::failure::fail;
use crate::files::{FileKind, write_whole};
use crate::ledger::Ledger;
use crate::outputs::Outputs;
use crate::tools::Tools;
use crate::{
    Artefact, FileOptions, Goal, Options, Result, Runnable, Stage, VERSION, export, flags, intrinsics, triple,
};

/// Hears of a build while it runs.
pub trait Observer: Sync {
    /// A phase begins, and the one before it is over.
    fn phase(&self, _name: &'static str) {}

    /// Another program is about to run, and the options ask to see that.
    fn command(&self, _line: &str) {}
}

impl Observer for () {}

#[derive(Default)]
pub struct Outcome {
    /// The text that the diagnostics point into.
    pub sources: SourceMap,
    pub diagnostics: Vec<Diagnostic>,
    /// What belongs on standard output.
    pub printed: Vec<u8>,
    pub written: Vec<PathBuf>,
    /// The program, for [`Goal::Run`].
    pub runnable: Option<Runnable>,
}

impl Outcome {
    pub fn failed(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// Does all that the options ask for, except running the program. A build with an error writes no output.
pub fn compile(options: &Options, observer: &dyn Observer) -> Outcome {
    let mut outcome = Outcome::default();
    let built = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(thrust_sema::STACK_BYTES);
        match thread.spawn_scoped(scope, || build(options, observer, &mut outcome)) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => fail(format!("cannot start a thread with a large stack: {error}")),
        }
    });
    outcome.diagnostics.extend(built.err().into_iter().flat_map(|failure| failure.0));
    if let Err(failure) = export::write(options, &outcome) {
        outcome.diagnostics.extend(failure.0);
    }
    outcome
}

fn build(options: &Options, observer: &dyn Observer, outcome: &mut Outcome) -> Result<()> {
    do_chores(options)?;
    if options.sources.is_empty() && !(options.goal == Goal::Executable && options.link.may_add_code()) {
        return if options.has_chores() { Ok(()) } else { fail("no source file was given") };
    }
    let mut build = Build {
        options,
        observer,
        target: Target::new(&options.target)?,
        sources: &mut outcome.sources,
        diagnostics: &mut outcome.diagnostics,
        directed: BTreeMap::new(),
        files_read: Vec::new(),
        front_end_functions: 0,
        outputs: Outputs::new(options),
    };
    outcome.runnable = build.run_stages()?;
    observer.phase("writing");
    (outcome.written, outcome.printed) = build.outputs.commit(build.files_read)?;
    Ok(())
}

fn do_chores(options: &Options) -> Result<()> {
    options.clean.iter().try_for_each(|below| Ledger(&options.build_dir()).clean(below))?;
    export::clean(options)?;
    if options.dump_version {
        write_whole(Path::new("COMPILER_VERSION.txt"), VERSION.as_bytes(), FileKind::Data)?;
    }
    Ok(())
}

/// What the stages share.
pub(crate) struct Build<'a> {
    pub options: &'a Options,
    pub observer: &'a dyn Observer,
    pub target: Target,
    pub sources: &'a mut SourceMap,
    /// Warnings so far. A stage gives its errors as its result.
    pub diagnostics: &'a mut Vec<Diagnostic>,
    /// The options of each file that has a `directive`.
    pub directed: BTreeMap<FileId, FileOptions>,
    pub files_read: Vec<PathBuf>,
    /// How many functions the program had before lowering.
    pub front_end_functions: usize,
    pub outputs: Outputs<'a>,
}

/// A file that the command line names.
pub(crate) struct Root {
    pub unit: UnitId,
    /// What its artefacts are called: the file's name, made unique.
    pub name: String,
}

impl Build<'_> {
    fn run_stages(&mut self) -> Result<Option<Runnable>> {
        self.report(triple::warnings(&self.target))?;
        self.check_feasible()?;
        if !self.needs_analysis() && !self.has_toy_source() {
            self.read_syntax_only()?;
            return Ok(None);
        }
        let Some((mut program, roots)) = self.analyse()? else { return Ok(None) };
        self.report(flags::idle_without_spirv(self.options, self.directed.values()))?;
        self.choose_entry(&mut program)?;
        self.emit_before_lowering(&program, &roots)?;
        let wanted = self.wanted_code(&program, &roots);
        if !wanted && self.options.goal != Goal::Check {
            return Ok(None);
        }
        self.front_end_functions = program.functions.len();
        let lowered = self.lower(&mut program, &roots)?;
        let made = self.emit_code(&program, &roots, &lowered).and_then(|()| self.finish(&program, &roots, &lowered));
        let runnable = made.map_err(|failure| intrinsics::locate(&program, failure))?;
        // Freeing a large program piece by piece takes long enough to show, and nothing waits for it.
        std::thread::spawn(move || drop(program));
        Ok(runnable)
    }

    /// Whether the command line asks for forms or a stage in place of the goal.
    pub fn is_diverted(&self) -> bool {
        let file = &self.options.file;
        !file.emit.is_empty() || !file.print.is_empty() || file.stop_at.is_some()
    }

    /// The earliest stage that the command line or a directive stops at.
    pub fn stop(&self) -> Option<Stage> {
        self.directed.values().chain([&self.options.file]).filter_map(|file| file.stop_at).min()
    }

    fn needs_analysis(&self) -> bool {
        let file = &self.options.file;
        match file.stop_at {
            Some(stage) => stage > Stage::Parsing,
            None => !self.is_diverted() || !forms(file).all(Artefact::is_syntactic),
        }
    }

    fn wanted_code(&self, program: &Program, roots: &[Root]) -> bool {
        let asks = |root: &Root| forms(self.unit_options(program, root.unit)).any(Artefact::needs_lowering);
        match self.stop() {
            Some(stage) => stage == Stage::Codegen,
            None => !self.is_diverted() || roots.iter().any(asks),
        }
    }

    pub fn file_options(&self, file: Option<FileId>) -> &FileOptions {
        file.and_then(|file| self.directed.get(&file)).unwrap_or(&self.options.file)
    }

    pub fn unit_options(&self, program: &Program, unit: UnitId) -> &FileOptions {
        self.file_options(Some(program.units[unit].file))
    }

    pub fn tools(&self) -> Tools<'_> {
        Tools { options: self.options, observer: self.observer }
    }

    /// Keeps the warnings that are switched on, and fails with the errors.
    pub fn report(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Result<()> {
        let mut kept: Vec<Diagnostic> = diagnostics.into_iter().filter(|found| self.is_shown(found)).collect();
        if kept.iter().any(Diagnostic::is_error) {
            return Err(kept.into());
        }
        self.diagnostics.append(&mut kept);
        Ok(())
    }

    fn is_shown(&self, diagnostic: &Diagnostic) -> bool {
        let options = self.file_options(self.sources.file_of(diagnostic.span()));
        let disabled = options.disabled_warnings.iter().any(|code| diagnostic.code == Some(code));
        let silenced = !diagnostic.is_error() && (options.no_warnings || disabled);
        !silenced && options.stop_at.is_none_or(|stage| Stage::of(diagnostic) <= stage.max(Stage::Parsing))
    }
}

/// All that `-emit` and `-print` ask of a file.
pub(crate) fn forms(options: &FileOptions) -> impl Iterator<Item = Artefact> {
    let printed_only = options.print.iter().filter(|form| !options.emit.contains(form));
    options.emit.iter().chain(printed_only).copied()
}
