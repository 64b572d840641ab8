//! The command that runs a long hunt.

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use thrust_hunt::{ROUTES, Route, Tools, hunt};

const USAGE: &str = "usage: thrust-hunt COMPILER FIRST_SEED COUNT [ROUTE...]
Each failure is shrunk, and written to the current folder as `ROUTE-SEED.thrust`.";
/// Programs in one file, over which the cost of starting tools and linking is spread.
const BATCH: u64 = 25;
/// One fault shows in many programs, and shrinking them all would take long.
const MOST_FINDINGS: u64 = 6;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match run(&arguments) {
        Ok(0) => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(message) => {
            eprintln!("{message}\nThe routes are {}.", ROUTES.map(|route| route.name).join(", "));
            ExitCode::from(2)
        }
    }
}

/// Gives the number of findings.
fn run(arguments: &[String]) -> Result<u64, String> {
    let [compiler, first, count, names @ ..] = arguments else { return Err(USAGE.into()) };
    let (Ok(first), Ok(count)) = (first.parse::<u32>(), count.parse::<u32>()) else { return Err(USAGE.into()) };
    let is_wanted = |route: &&Route| names.is_empty() || names.iter().any(|name| name == route.name);
    let routes: Vec<&Route> = ROUTES.iter().filter(is_wanted).collect();
    if routes.len() < names.len() {
        return Err("a route is unknown or repeated".into());
    }
    let tools = Tools::new(compiler.as_ref())?;
    let (next, end) = (AtomicU64::new(first.into()), u64::from(first) + u64::from(count));
    let (finished, findings) = (AtomicU64::new(0), AtomicU64::new(0));
    let work = || {
        while findings.load(Relaxed) < MOST_FINDINGS
            && let start = next.fetch_add(BATCH, Relaxed)
            && start < end
        {
            let seeds = start..end.min(start + BATCH);
            for mut finding in hunt(seeds.clone(), &routes, &tools) {
                let path = format!("{}-{}.thrust", finding.route.name, finding.seed());
                println!("{path}: {}", finding.kind());
                std::fs::write(&path, finding.report()).expect("a writable folder");
                if findings.fetch_add(1, Relaxed) < MOST_FINDINGS {
                    finding.shrink(&tools);
                    std::fs::write(&path, finding.report()).expect("a writable folder");
                }
            }
            finished.fetch_add(seeds.end - start, Relaxed);
            eprintln!("seeds {seeds:?} are done");
        }
    };
    let workers = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..workers).for_each(|_| drop(scope.spawn(work))));
    println!("{} programs on {} routes: {} findings", finished.into_inner(), routes.len(), findings.load(Relaxed));
    Ok(findings.into_inner())
}
