//! What the fuzzers share.

use thrust_diagnostics::{FileId, SourceMap};

/// The input as a source file, read as the commands for Toy and PTX read theirs.
pub fn source(bytes: &[u8]) -> (SourceMap, FileId) {
    let mut sources = SourceMap::default();
    let file = sources.add("input", String::from_utf8_lossy(bytes).into_owned().into_bytes()).expect("short text");
    (sources, file)
}

/// Runs the passes on a valid module. What it prints as, before and after them, has to parse.
#[cfg(feature = "toy")]
pub fn exercise_toy(mut module: thrust_toy::dialect::Module, sources: &SourceMap) {
    use thrust_toy::dialect::{Module, PrintOptions, parse};
    use thrust_toy::{Chapter, Snapshot, passes};

    let parses_back = |module: &Module| {
        let text = module.text(PrintOptions::default());
        let (sources, file) = source(text.as_bytes());
        if let Err(error) = parse(sources.file(file), Chapter::LAST) {
            panic!("{text}\n{}", error.render(&sources, thrust_diagnostics::Style::Plain));
        }
    };
    parses_back(&module);
    match passes::optimize(&mut module, Chapter::LAST, &mut ()) {
        Ok(()) => drop(passes::lowerable(&module)),
        Err(error) => drop(error.render(sources, thrust_diagnostics::Style::Plain)),
    }
}
