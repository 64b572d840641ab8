//! From the input to what `-emit` asks for.

use std::io;

use thrust_diagnostics::{Diagnostic, SourceFile, SourceMap, Span, Style};
use thrust_mlir::{Context, Message};
use thrust_toy::dialect::{self, Input};
use thrust_toy::source::{self, Failure, ast};
use thrust_toy::{Error, Observer, Pass, Snapshot, passes};

use super::dump;
use super::options::{Emit, Options};
use super::reports::Reports;

/// The original's exit statuses.
mod status {
    pub const GENERATION: i32 = 1;
    pub const MLIR_INPUT: i32 = 3;
    pub const PASS: i32 = 4;
    pub const AST_OF_MLIR: i32 = 5;
    pub const TOY_INPUT: i32 = 6;
    pub const OTHER: i32 = 255;
}

/// A failure has been reported, and is left as its exit status.
type Outcome<T> = Result<T, i32>;

/// Gives the exit status.
pub fn run(options: &Options) -> i32 {
    let emit = match options.emit {
        Some(Emit::Ast) if options.reads_mlir => {
            dump("Can't dump a Toy AST when the input is MLIR\n");
            return status::AST_OF_MLIR;
        }
        None if options.chapter.number() < 6 => {
            dump("No action specified (parsing only?), use -emit=<action>\n");
            return 0;
        }
        emit => emit.unwrap_or(Emit::Mlir),
    };
    let reads_mlir = emit != Emit::Ast && (options.reads_mlir || options.file.extension() == Some("mlir".as_ref()));
    let bad_input = match emit {
        Emit::Ast => status::GENERATION,
        _ if reads_mlir => status::OTHER,
        _ => status::TOY_INPUT,
    };
    let name = if reads_mlir && options.file.as_os_str() == "-" { "<stdin>".into() } else { options.file.clone() };
    let mut sources = SourceMap::default();
    let added = crate::input::read(&options.file)
        .and_then(|text| sources.add(name, text).map_err(|error| io::Error::other(error.message)));
    let file = match added {
        Ok(file) => sources.file(file),
        Err(error) => {
            dump(&format!("Could not open input file: {error}\n"));
            return bad_input;
        }
    };
    let name = file.path().to_string_lossy().into_owned();
    let mut stages = Stages { options, emit, sources: &sources, file, name, reports: Reports::new(options) };
    let outcome = if reads_mlir { stages.mlir_input() } else { stages.toy_input(bad_input) };
    stages.reports.finish();
    outcome.unwrap_or_else(|status| status)
}

struct Stages<'a> {
    options: &'a Options,
    emit: Emit,
    sources: &'a SourceMap,
    file: &'a SourceFile,
    name: String,
    reports: Reports<'a>,
}

impl Stages<'_> {
    fn fail(&self, error: &Error, status: i32) -> i32 {
        dump(&error.render(self.sources, Style::for_stderr()));
        status
    }

    fn located(&self, message: Message) -> Error {
        // MLIR names the text that it is parsing `-`.
        let (location, span) = match message.position {
            Some((file, line, column)) if file == self.name || file == "-" => {
                let origin =
                    dialect::Origin::File { name: self.name[..].into(), line: line as u32, column: column as u32 };
                (Some(origin.to_string()), self.word_at(line, column).unwrap_or(Span::NONE))
            }
            _ => (message.location, Span::NONE),
        };
        let prefix = location.map_or(String::new(), |location| format!("loc({location}): "));
        Error::new(prefix + "error: ", Diagnostic::error(message.text).at(span, ""))
    }

    fn word_at(&self, line: usize, column: usize) -> Option<Span> {
        let text = self.file.text().split('\n').nth(line.checked_sub(1)?)?;
        let word = text.get(column.checked_sub(1)?..)?.split(char::is_whitespace).next()?;
        let start = self.file.line_range(line as u32).start + column - 1;
        Some(self.file.span(start..start + word.len()))
    }

    fn toy_input(&mut self, bad_input: i32) -> Outcome<i32> {
        let tree = match source::parse(self.file, self.options.chapter) {
            Ok(tree) => tree,
            Err(Failure::Syntax(error)) => return Err(self.fail(&error, bad_input)),
            Err(Failure::MissingInitializer(error)) => return Err(self.fail(&error, status::GENERATION)),
            Err(Failure::Empty(error)) => {
                self.fail(&error, 0);
                ast::Module::default()
            }
        };
        if self.emit == Emit::Ast {
            dump(&source::dump(&tree, &self.name));
            return Ok(0);
        }
        let module = source::generate(&tree, &self.name, self.options.chapter);
        let module = module.map_err(|error| self.fail(&error, status::GENERATION))?;
        if let Err(error) = dialect::verify(&module) {
            self.fail(&error, status::GENERATION);
            dump("error: module verification error\n");
            return Err(status::GENERATION);
        }
        self.toy_dialect(module)
    }

    fn mlir_input(&mut self) -> Outcome<i32> {
        let unloadable = |error: Error| {
            self.fail(&error, status::MLIR_INPUT);
            dump(&format!("Error can't load file {}\n", self.options.file.display()));
            status::MLIR_INPUT
        };
        match dialect::classify(self.file).map_err(unloadable)? {
            Input::Toy => self.toy_dialect(dialect::parse(self.file, self.options.chapter).map_err(unloadable)?),
            Input::Upstream(text) => {
                let context = Context::new(!self.options.single_thread);
                let module = thrust_mlir::toy::parse(&context, &text, &self.name);
                self.upstream_dialects(module.map_err(|message| unloadable(self.located(message)))?)
            }
        }
    }

    fn show(&self, module: &dyn Snapshot) -> Outcome<i32> {
        dump(&module.text(self.options.print));
        Ok(0)
    }

    fn toy_dialect(&mut self, mut module: dialect::Module) -> Outcome<i32> {
        if self.options.optimize || self.emit > Emit::Mlir {
            let optimized = passes::optimize(&mut module, self.options.chapter, &mut self.reports);
            optimized.map_err(|error| self.fail(&error, status::PASS))?;
        }
        if self.emit == Emit::Mlir {
            return self.show(&module);
        }
        let context = Context::new(!self.options.single_thread);
        let pass = Pass::new("ToyToAffineLoweringPass", "toy-to-affine");
        self.reports.before(pass, &module);
        let main = passes::lowerable(&module).map_err(|error| self.fail(&error, status::PASS))?;
        let lowered = thrust_mlir::toy::to_affine(&context, &module, main);
        let lowered = lowered.map_err(|message| self.fail(&self.located(message), status::PASS))?;
        self.reports.after(pass, &lowered);
        self.upstream_dialects(lowered)
    }

    fn upstream_dialects(&mut self, mut module: thrust_mlir::Module<'_>) -> Outcome<i32> {
        let optimize = self.options.optimize;
        let mut lowered = Ok(());
        if optimize || self.emit > Emit::Mlir {
            lowered = thrust_mlir::toy::optimize(&mut module, optimize && self.emit > Emit::Mlir, &mut self.reports);
        }
        if self.emit > Emit::Affine {
            lowered = lowered.and_then(|()| thrust_mlir::toy::to_llvm_dialect(&mut module, &mut self.reports));
        }
        lowered.map_err(|message| self.fail(&self.located(message), status::PASS))?;
        match self.emit {
            Emit::Llvm => {
                let text = self.llvm_ir(&module).map_err(|error| self.fail(&error, status::OTHER))?;
                dump(&(text + "\n"));
                Ok(0)
            }
            Emit::Jit => thrust_mlir::toy::run(&module, optimize).map_err(|message| {
                dump("JIT invocation failed\n");
                self.fail(&self.located(message), status::OTHER)
            }),
            _ => self.show(&module),
        }
    }

    fn llvm_ir(&self, module: &thrust_mlir::Module<'_>) -> Result<String, Error> {
        use thrust_llvm::{OptLevel, Target};

        let failed = |diagnostic: Box<Diagnostic>| Error::new("error: ", *diagnostic);
        let opt = if self.options.optimize { OptLevel::O3 } else { OptLevel::O0 };
        let options = thrust_llvm::Options { opt, ..Default::default() };
        let target = Target::host().map_err(failed)?;
        // SAFETY: `adopt` passes a live context, and takes over the module that is made in it.
        let adopted = unsafe { thrust_llvm::Module::adopt(&target, &options, |context| module.translate(context)) };
        let mut adopted = adopted.map_err(|_| self.located(module.translation_error()))?;
        adopted.optimise().map_err(failed)?;
        Ok(adopted.ir())
    }
}
