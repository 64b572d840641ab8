//! Runs both parsers on each input, and prints a Markdown table.

use std::path::Path;
use std::process::Command;

/// The peer needs gigabytes above this.
const LARGEST_FOR_THE_PEER: f64 = 2.0;

/// The two take turns, so that a busy moment slows both.
const TURNS: usize = 7;

/// Seconds of the first round, seconds of the fastest, and peak KiB.
type Figures = [f64; 3];

fn main() -> std::io::Result<()> {
    println!("| Input | MB | Ours, MB/s | Peer, MB/s | Ratio | Ratio, warm | Ours, peak MiB | Peer, peak MiB |");
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for megabytes in [1, 10] {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, repeated_kernel(megabytes * 1_000_000))?;
        print_row("`kernel.ptx`, repeated", file.path())?;
    }
    std::env::args().skip(1).try_for_each(|path| print_row(&path, Path::new(&path)))
}

fn repeated_kernel(bytes: usize) -> String {
    let (header, kernel) = include_str!("../../kernel.ptx").split_once("\n\n").expect("a header and a kernel");
    let copies = (0..bytes / kernel.len()).map(|index| kernel.replace("stencil", &format!("st{index:05}")));
    format!("{header}\n\n{}", copies.collect::<String>())
}

fn print_row(name: &str, path: &Path) -> std::io::Result<()> {
    let megabytes = path.metadata()?.len() as f64 / 1e6;
    let turn = |_| (run("ours", path), (megabytes <= LARGEST_FOR_THE_PEER).then(|| run("peer", path)).flatten());
    let (ours, peer): (Vec<_>, Vec<_>) = (0..TURNS).map(turn).unzip();
    let least = |runs: &[Option<Figures>], at: usize| runs.iter().flatten().map(|run| run[at]).reduce(f64::min);
    let speed = |runs| least(runs, 0).map(|seconds| megabytes / seconds);
    let ratio = |at| Some(least(&peer, at)? / least(&ours, at)?);
    let peak = |runs| least(runs, 2).map(|kib| kib / 1024.0);
    let cells = [Some(megabytes), speed(&ours), speed(&peer), ratio(0), ratio(1), peak(&ours), peak(&peer)];
    let cells = cells.map(|cell| cell.map_or("-".to_owned(), |number| format!("{number:.1}")));
    println!("| {name} | {} |", cells.join(" | "));
    Ok(())
}

/// `None` if the parser refuses the file.
fn run(parser: &str, path: &Path) -> Option<Figures> {
    let executable = std::env::current_exe().expect("a path").with_file_name(parser);
    let output = Command::new(executable).arg(path).output().expect("built with this executable");
    let text = String::from_utf8_lossy(&output.stdout);
    text.split_whitespace().filter_map(|number| number.parse().ok()).collect::<Vec<f64>>().try_into().ok()
}
