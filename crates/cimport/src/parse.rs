//! Running Clang on a one-line file that includes the header.

use std::path::{Component, PathBuf};

use clang::diagnostic::Severity;
use clang::source::{File, SourceLocation};
use clang::{Entity, EntityKind, Index, TranslationUnit, Unsaved};
use thrust_diagnostics::Diagnostic;

use crate::{Request, failure};

/// What the names that we add to the C text start with.
pub const OURS: &str = "__thrust_";
/// The line of the first probe.
pub const FIRST_PROBE_LINE: u32 = 3;

pub struct Parser<'c> {
    index: &'c Index<'c>,
    header: &'c str,
    /// It exists only in memory. Its folder is where `#include "…"` looks first.
    stub: PathBuf,
    arguments: Vec<String>,
}

impl<'c> Parser<'c> {
    pub fn new(index: &'c Index<'c>, request: &Request<'c>) -> Result<Parser<'c>, Vec<Diagnostic>> {
        let header = request.header;
        if header.is_empty() || header.contains(|character: char| character == '"' || character.is_control()) {
            return Err(vec![failure("a header's name cannot be empty, or hold a quote or a control character")]);
        }
        let stub = PathBuf::from(".").join(request.folder).join("<importC>.c");
        if stub.to_str().is_none() {
            return Err(vec![failure("`importC` needs a folder whose name is UTF-8")]);
        }
        let target = format!("--target={}", request.triple);
        // Clang calls `wasm32-wasi` deprecated, but Debian keeps the headers under that name.
        let arguments = [target, "-Wno-deprecated".to_owned()]
            .into_iter()
            .chain(request.arguments.iter().cloned())
            .chain(own_headers())
            .collect();
        Ok(Parser { index, header, stub, arguments })
    }

    /// The header with its macros and inclusions.
    pub fn header(&self) -> Result<TranslationUnit<'c>, Vec<Diagnostic>> {
        self.parse("", &[], true)
    }

    /// The header, followed by declarations of which any may be wrong.
    pub fn with_probes(&self, probes: &str) -> Result<TranslationUnit<'c>, Vec<Diagnostic>> {
        let text = format!("enum {{ {OURS}long_double_digits = __LDBL_MANT_DIG__ }};\n{probes}");
        self.parse(&text, &["-w", "-ferror-limit=0", "-Wno-fatal-errors", "-fno-spell-checking"], false)
    }

    fn parse(&self, after: &str, flags: &[&str], record: bool) -> Result<TranslationUnit<'c>, Vec<Diagnostic>> {
        let text = format!("#include \"{}\"\n{after}", self.header);
        let arguments: Vec<&str> = self.arguments.iter().map(String::as_str).chain(flags.iter().copied()).collect();
        let mut parser = self.index.parser(&self.stub);
        parser.arguments(&arguments).unsaved(&[Unsaved::new(&self.stub, text)]);
        parser.skip_function_bodies(true).detailed_preprocessing_record(record).parse().map_err(|_| {
            let error = failure(format!("Clang could not start on `{}`", self.header));
            let error = error.note(format!("its arguments were `{}`", self.arguments.join(" ")));
            vec![error.help("check the target and the `--import-c-*` flags")]
        })
    }

    /// Clang's warnings, or its errors if it has any.
    pub fn diagnostics(&self, unit: &TranslationUnit<'_>) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
        let (mut errors, mut warnings) = (Vec::new(), Vec::new());
        for found in unit.get_diagnostics() {
            let (text, location) = (found.get_text(), found.get_location());
            let place = place(location).filter(|_| !location.is_in_main_file());
            let message = place.map_or(text.clone(), |place| format!("{place}: {text}"));
            match found.get_severity() {
                Severity::Fatal if text.ends_with("file not found") => {
                    errors.push(failure(message).help("`--import-c-include FOLDER` adds a folder to look in"));
                }
                Severity::Error | Severity::Fatal => errors.push(failure(message)),
                Severity::Warning => warnings.push(Diagnostic::warning(message).code("W0100")),
                Severity::Ignored | Severity::Note => {}
            }
        }
        if errors.is_empty() { Ok(warnings) } else { Err(errors) }
    }
}

/// Where distributions keep `stddef.h` and its like. Debian's libclang looks there by itself only for Linux targets.
fn own_headers() -> Option<String> {
    let version = clang::get_version();
    let (major, _) = version.split_once("version ")?.1.split_once('.')?;
    Some(format!("-idirafter/usr/lib/clang/{major}/include"))
}

/// As `path:line:column`.
pub fn place(location: SourceLocation<'_>) -> Option<String> {
    let at = location.get_expansion_location();
    Some(format!("{}:{}:{}", tidy(at.file?).display(), at.line, at.column))
}

fn tidy(file: File<'_>) -> PathBuf {
    file.get_path().components().filter(|part| *part != Component::CurDir).collect()
}

pub fn file_of(entity: Entity<'_>) -> Option<PathBuf> {
    entity.get_location()?.get_expansion_location().file.map(tidy)
}

fn inclusions<'tu>(unit: &'tu TranslationUnit<'tu>) -> impl Iterator<Item = Entity<'tu>> {
    unit.get_entity().get_children().into_iter().filter(|entity| entity.get_kind() == EntityKind::InclusionDirective)
}

pub fn named_header(unit: &TranslationUnit<'_>) -> Option<PathBuf> {
    Some(tidy(inclusions(unit).find(Entity::is_in_main_file)?.get_file()?))
}

pub fn included_files(unit: &TranslationUnit<'_>) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = inclusions(unit).filter_map(|inclusion| inclusion.get_file()).map(tidy).collect();
    paths.sort();
    paths.dedup();
    paths
}
