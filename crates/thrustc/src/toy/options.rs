//! The command line of `toyc`, in LLVM's style: one dash or two, and a value after `=` or as the next argument.

use std::ffi::OsString;
use std::path::PathBuf;

use thrust_toy::Chapter;
use thrust_toy::dialect::PrintOptions;

const HELP: &str = "\
Compiles Toy, the language of the MLIR tutorial.

Usage: toyc [FILE] [OPTIONS]
       thrustc toy [FILE] [OPTIONS]

FILE is standard input if it is `-` or missing. Dumps go to standard error.

  -emit=ast                  the syntax tree
  -emit=mlir                 the toy dialect (the default)
  -emit=mlir-affine          affine loops on buffers
  -emit=mlir-llvm            the LLVM dialect
  -emit=llvm                 LLVM IR
  -emit=jit                  run the program
  -opt                       optimise
  -x=toy, -x=mlir            the input's language; MLIR if the name ends in .mlir
  --chapter=N                behave as the compiler of chapter N, from 1 to 7

  -mlir-print-debuginfo      print locations
  -mlir-print-op-generic     print operations in generic form
  -mlir-print-ir-before-all  print the module before each pass
  -mlir-print-ir-after-all   print the module after each pass
  -mlir-timing               report the time of each pass
  -mlir-pass-statistics      report the operations before and after each pass
  -mlir-disable-threading    run MLIR's passes on one thread
";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Emit {
    Ast,
    Mlir,
    Affine,
    LlvmDialect,
    Llvm,
    Jit,
}

/// Each value of `-emit`, with the first chapter that has it.
const EMITS: [(&str, Emit, u8); 6] = [
    ("ast", Emit::Ast, 1),
    ("mlir", Emit::Mlir, 2),
    ("mlir-affine", Emit::Affine, 5),
    ("mlir-llvm", Emit::LlvmDialect, 6),
    ("llvm", Emit::Llvm, 6),
    ("jit", Emit::Jit, 6),
];

pub struct Options {
    pub chapter: Chapter,
    pub file: PathBuf,
    pub emit: Option<Emit>,
    pub optimize: bool,
    /// `-x mlir`
    pub reads_mlir: bool,
    pub print: PrintOptions,
    pub print_before: bool,
    pub print_after: bool,
    pub timing: bool,
    pub statistics: bool,
    pub single_thread: bool,
}

pub enum Request {
    Compile(Options),
    Show(String),
}

pub fn parse(chapter: Chapter, arguments: &[OsString]) -> Result<Request, String> {
    let mut options = Options {
        chapter,
        file: PathBuf::from("-"),
        emit: None,
        optimize: false,
        reads_mlir: false,
        print: PrintOptions::default(),
        print_before: false,
        print_after: false,
        timing: false,
        statistics: false,
        single_thread: false,
    };
    let (mut files, mut first_chapters) = (Vec::new(), Vec::new());
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        let text = argument.to_string_lossy();
        let option = match text.strip_prefix('-') {
            None | Some("") => {
                files.push(argument);
                continue;
            }
            Some("-") => {
                files.extend(arguments.by_ref());
                continue;
            }
            Some(option) => option.strip_prefix('-').unwrap_or(option),
        };
        let (name, attached) = option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
        match name {
            "h" | "help" => return Ok(Request::Show(HELP.to_owned())),
            "version" => return Ok(Request::Show(format!("toyc (thrustc {}), MLIR 22\n", env!("CARGO_PKG_VERSION")))),
            "emit" | "x" | "chapter" => {
                let value = attached.map(str::to_owned).or_else(|| Some(arguments.next()?.to_string_lossy().into()));
                let value = value.ok_or_else(|| format!("for the --{name} option: requires a value!"))?;
                first_chapters.push((format!("-{name}={value}"), options.choose(name, &value)?));
            }
            _ => first_chapters.push((format!("-{name}"), options.switch(name, attached)?)),
        }
    }
    if let Some((option, first)) = first_chapters.iter().find(|(_, first)| *first > options.chapter.number()) {
        return Err(format!("chapter {} has no '{option}': it arrives in chapter {first}", options.chapter.number()));
    }
    match files[..] {
        [] => {}
        [file] => options.file = file.into(),
        _ => return Err("Too many positional arguments specified! There can be one input file.".to_owned()),
    }
    Ok(Request::Compile(options))
}

impl Options {
    /// Takes an option with a value, and gives the first chapter that has it.
    fn choose(&mut self, name: &str, value: &str) -> Result<u8, String> {
        let unknown =
            |known: &str| format!("for the --{name} option: Cannot find option named '{value}'! Use {known}.");
        match name {
            "emit" => {
                let found = EMITS.iter().find(|(name, ..)| *name == value);
                let &(_, emit, first) = found.ok_or_else(|| unknown(&EMITS.map(|(name, ..)| name).join(", ")))?;
                self.emit = Some(emit);
                Ok(first)
            }
            "x" if value == "toy" || value == "mlir" => {
                self.reads_mlir = value == "mlir";
                Ok(2)
            }
            "x" => Err(unknown("toy or mlir")),
            _ => {
                self.chapter = value.parse().ok().and_then(Chapter::new).ok_or_else(|| unknown("1 to 7"))?;
                Ok(1)
            }
        }
    }

    /// Takes an option that is on or off, and gives the first chapter that has it.
    fn switch(&mut self, name: &str, value: Option<&str>) -> Result<u8, String> {
        let (switch, first) = match name {
            "opt" => (&mut self.optimize, 3),
            "mlir-print-debuginfo" => (&mut self.print.locations, 2),
            "mlir-print-op-generic" => (&mut self.print.generic, 2),
            "mlir-disable-threading" => (&mut self.single_thread, 2),
            "mlir-print-ir-before-all" => (&mut self.print_before, 3),
            "mlir-print-ir-after-all" => (&mut self.print_after, 3),
            "mlir-timing" => (&mut self.timing, 3),
            "mlir-pass-statistics" => (&mut self.statistics, 3),
            _ if name.starts_with("mlir-") => {
                return Err(format!("MLIR's option '-{name}' is not supported. 'toyc --help' lists those that are."));
            }
            _ => return Err(format!("Unknown command line argument '-{name}'.  Try: 'toyc --help'")),
        };
        *switch = match value {
            None | Some("true" | "TRUE" | "True" | "1") => true,
            Some("false" | "FALSE" | "False" | "0") => false,
            Some(other) => {
                return Err(format!("for the --{name} option: '{other}' is invalid value for boolean argument!"));
            }
        };
        Ok(first)
    }
}
