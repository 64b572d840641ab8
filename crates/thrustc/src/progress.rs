//! Following a build: a line on the terminal while it is slow, and its timings afterwards.

use std::fmt;
use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use thrust_driver::{Observer, ReportOptions};

const PATIENCE: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[K";

pub struct Progress {
    start: Instant,
    phases: Mutex<Vec<(&'static str, Instant)>>,
}

/// The time spent in each phase, in the order in which each first began.
pub struct Timings(Vec<(&'static str, Duration)>);

impl Progress {
    pub fn watch<R>(options: &ReportOptions, build: impl FnOnce(&Progress) -> R) -> (R, Timings) {
        let start = Instant::now();
        let progress = &Progress { start, phases: Mutex::new(vec![("starting", start)]) };
        let result = std::thread::scope(|scope| {
            let (_running, ended) = mpsc::channel::<()>();
            if std::io::stderr().is_terminal() && !options.quiet && !options.json {
                scope.spawn(move || progress.draw_until(&ended));
            }
            build(progress)
        });
        (result, progress.timings())
    }

    fn phases(&self) -> MutexGuard<'_, Vec<(&'static str, Instant)>> {
        self.phases.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn draw_until(&self, ended: &mpsc::Receiver<()>) {
        let mut wait = PATIENCE;
        while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
            let phase = self.phases().last().map_or("", |(name, _)| name);
            eprint!("{CLEAR_LINE}{phase}, {:.1} s\r", self.start.elapsed().as_secs_f64());
            wait = REFRESH;
        }
        if wait == REFRESH {
            eprint!("{CLEAR_LINE}");
        }
    }

    fn timings(&self) -> Timings {
        let phases = self.phases();
        let ends = phases.iter().skip(1).map(|&(_, start)| start).chain([Instant::now()]);
        let mut totals: Vec<(&'static str, Duration)> = Vec::new();
        for (&(name, start), end) in phases.iter().zip(ends) {
            match totals.iter_mut().find(|(known, _)| *known == name) {
                Some((_, total)) => *total += end - start,
                None => totals.push((name, end - start)),
            }
        }
        Timings(totals)
    }
}

impl Observer for Progress {
    fn phase(&self, name: &'static str) {
        self.phases().push((name, Instant::now()));
    }

    fn command(&self, line: &str) {
        eprintln!("{line}");
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = ("total", self.0.iter().map(|&(_, time)| time).sum());
        let mut rows = self.0.iter().chain([&total]);
        rows.try_for_each(|(name, time)| writeln!(out, "{name:<16} {:>9.2} ms", time.as_secs_f64() * 1e3))
    }
}
