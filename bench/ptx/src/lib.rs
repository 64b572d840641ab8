//! What the two measured executables share. Each links one parser only, so that its peak memory is that parser's.

use std::time::Instant;

/// Parses the file that the first argument names three times, and frees each tree. Prints the seconds of the first
/// round, those of the fastest, and the process's peak resident KiB after the first.
pub fn measure(parses: impl Fn(&str) -> bool) {
    let path = std::env::args().nth(1).expect("a file to parse");
    let text = std::fs::read_to_string(path).expect("a readable file");
    let round = || {
        let start = Instant::now();
        assert!(parses(&text), "the file does not parse");
        start.elapsed().as_secs_f64()
    };
    let (first, peak) = (round(), peak_kib());
    println!("{first} {} {peak}", first.min(round()).min(round()));
}

fn peak_kib() -> String {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux");
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("a peak");
    line.trim_end_matches("kB").trim().to_owned()
}
