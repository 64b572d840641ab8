//! Toy source, through its tree and its dialect to the end of that dialect's passes.
#![no_main]

use thrust_diagnostics::Style;
use thrust_toy::{Chapter, dialect, source};

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    thrust_fuzz::mutate_text(data, size, max_size, seed)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (sources, file) = thrust_fuzz::source(bytes);
    let module = match source::parse(sources.file(file), Chapter::LAST) {
        Ok(tree) => {
            source::dump(&tree, "input");
            source::generate(&tree, "input", Chapter::LAST)
        }
        Err(failure) => Err(failure.into_error()),
    };
    match module.and_then(|module| dialect::verify(&module).map(|()| module)) {
        Ok(module) => thrust_fuzz::exercise_toy(module, &sources),
        Err(error) => drop(error.render(&sources, Style::Plain)),
    }
});
