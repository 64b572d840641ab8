//! Runs both parsers on each input, and prints a Markdown table.

use std::path::Path;
use std::process::Command;

/// The peer needs gigabytes above this.
const LARGEST_FOR_THE_PEER: f64 = 2.0;

struct Figures {
    seconds: f64,
    peak_mib: f64,
}

fn main() -> std::io::Result<()> {
    println!("| Input | MB | Ours, MB/s | Peer, MB/s | Speed ratio | Ours, peak MiB | Peer, peak MiB |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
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
    let ours = run("ours", path);
    let peer = (megabytes <= LARGEST_FOR_THE_PEER).then(|| run("peer", path)).flatten();
    let speed = |figures: &Option<Figures>| figures.as_ref().map(|figures| megabytes / figures.seconds);
    let peak = |figures: &Option<Figures>| figures.as_ref().map(|figures| figures.peak_mib);
    let ratio = speed(&ours).zip(speed(&peer)).map(|(ours, peer)| ours / peer);
    let cells = [Some(megabytes), speed(&ours), speed(&peer), ratio, peak(&ours), peak(&peer)];
    let cells = cells.map(|cell| cell.map_or("-".to_owned(), |number| format!("{number:.1}")));
    println!("| {name} | {} |", cells.join(" | "));
    Ok(())
}

/// `None` if the parser refuses the file.
fn run(parser: &str, path: &Path) -> Option<Figures> {
    let executable = std::env::current_exe().expect("a path").with_file_name(parser);
    let output = Command::new(executable).arg(path).output().expect("built with this executable");
    let text = String::from_utf8_lossy(&output.stdout);
    let (seconds, peak_kib) = text.trim().split_once(' ')?;
    Some(Figures { seconds: seconds.parse().ok()?, peak_mib: peak_kib.parse::<f64>().ok()? / 1024.0 })
}
