//! MLIR text in the Toy dialect, to the end of that dialect's passes.
#![no_main]

use thrust_diagnostics::Style;
use thrust_toy::{Chapter, dialect};

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    thrust_fuzz::mutate_text(data, size, max_size, seed)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (sources, file) = thrust_fuzz::source(bytes);
    let file = sources.file(file);
    match dialect::classify(file).and_then(|_| dialect::parse(file, Chapter::LAST)) {
        Ok(module) => thrust_fuzz::exercise_toy(module, &sources),
        Err(error) => drop(error.render(&sources, Style::Plain)),
    }
});
