//! What MLIR's options show of the passes: the module around each, their times and their statistics.

use std::time::{Duration, Instant};

use thrust_toy::{Observer, Pass, Snapshot};

use super::dump;
use super::options::Options;

struct Run {
    pass: Pass,
    time: Duration,
    operations: (usize, usize),
}

pub struct Reports<'a> {
    options: &'a Options,
    runs: Vec<Run>,
    started: Instant,
    operations_before: usize,
}

impl<'a> Reports<'a> {
    pub fn new(options: &'a Options) -> Reports<'a> {
        Reports { options, runs: Vec::new(), started: Instant::now(), operations_before: 0 }
    }

    fn show(&self, when: &str, Pass { name, argument }: Pass, module: &dyn Snapshot) {
        dump(&format!(
            "// -----// IR Dump {when} {name} ({argument}) //----- //\n{}\n",
            module.text(self.options.print)
        ));
    }

    fn count(&self, module: &dyn Snapshot) -> usize {
        if self.options.statistics { module.operation_count() } else { 0 }
    }

    pub fn finish(&self) {
        if self.options.statistics {
            heading("Pass statistics report");
            for Run { pass, operations: (before, after), .. } in &self.runs {
                let rows =
                    format!("  (S) {before} ops-before - Operations given\n  (S) {after} ops-after  - Operations left");
                dump(&format!("{}\n{rows}\n", pass.name));
            }
        }
        if self.options.timing {
            let total: Duration = self.runs.iter().map(|run| run.time).sum();
            heading("Execution time report");
            dump(&format!(
                "  Total Execution Time: {:.4} seconds\n\n  ----Wall Time----  ----Name----\n",
                total.as_secs_f64()
            ));
            for (name, time) in self.runs.iter().map(|run| (run.pass.name, run.time)).chain([("Total", total)]) {
                let share = if total.is_zero() { 100.0 } else { 100.0 * time.div_duration_f64(total) };
                dump(&format!("  {:8.4} ({share:5.1}%)  {name}\n", time.as_secs_f64()));
            }
        }
    }
}

fn heading(title: &str) {
    let rule = format!("==={}===", "-".repeat(73));
    dump(&format!("{rule}\n{}... {title} ...\n{rule}\n", " ".repeat(25)));
}

impl Observer for Reports<'_> {
    fn before(&mut self, pass: Pass, module: &dyn Snapshot) {
        if self.options.print_before {
            self.show("Before", pass, module);
        }
        self.operations_before = self.count(module);
        self.started = Instant::now();
    }

    fn after(&mut self, pass: Pass, module: &dyn Snapshot) {
        let time = self.started.elapsed();
        self.runs.push(Run { pass, time, operations: (self.operations_before, self.count(module)) });
        if self.options.print_after {
            self.show("After", pass, module);
        }
    }
}
