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

/// Changes whole words and lines more often than bytes, so that most inputs get past the parser.
pub fn mutate_text(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    const EXTREMES: [&str; 8] = ["0", "-1", "255", "65536", "2147483648", "4294967295", "18446744073709551615", "1.5"];
    let mut random = fastrand::Rng::with_seed(seed.into());
    let text = data[..size].to_vec();
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let mut parts: Vec<&[u8]> = match random.u8(..8) {
        0 | 1 => Vec::new(),
        2 => text.split_inclusive(|&byte| byte == b'\n').collect(),
        _ => text.chunk_by(|left, right| is_word(left) && is_word(right)).collect(),
    };
    let words: Vec<usize> = (0..parts.len()).filter(|&at| is_word(&parts[at][0]) || parts[at].len() > 1).collect();
    let (Some(&to), Some(&from)) = (random.choice(&words), random.choice(&words)) else {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    };
    let run = |start: usize, random: &mut fastrand::Rng| start..parts.len().min(start + random.usize(1..8));
    let (target, source) = (run(to, &mut random), run(from, &mut random));
    match random.u8(..8) {
        0 => drop(parts.drain(target)),
        1 => drop(parts.splice(target, parts[source].to_vec())),
        2 => drop(parts.splice(to..=to, parts[source].to_vec())),
        3 => parts[to] = EXTREMES[random.usize(..EXTREMES.len())].as_bytes(),
        _ => parts[to] = parts[from],
    }
    let mutated = parts.concat();
    let size = mutated.len().min(max_size);
    data[..size].copy_from_slice(&mutated[..size]);
    size
}
