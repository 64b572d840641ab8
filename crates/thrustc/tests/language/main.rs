//! Runs the Thrust programs in `tests/`, `examples/` and the manual. `docs/testing.md` describes their comments.

mod case;
mod diagnostics;
mod library;
mod programs;

use case::{Case, files, root};
use libtest_mimic::{Arguments, Trial};
use programs::Mode;

type Check = Box<dyn FnOnce(&Case) -> Result<(), String> + Send>;

fn main() {
    let mut trials = Vec::new();
    let mut add = |case: &Case, label: &str, check: Check| {
        let (name, is_foreign, case) =
            (format!("{} {label}", case.name), !case.runs_on(std::env::consts::ARCH), case.clone());
        trials.push(Trial::test(name, move || Ok(check(&case)?)).with_ignored_flag(is_foreign));
    };
    let examples = files("examples", "thrust").into_iter().map(Case::from_file).filter(|case| case.has("expect"));
    for case in files("tests/programs", "thrust").into_iter().map(Case::from_file).chain(examples) {
        for mode in Mode::ALL.into_iter().filter(|mode| mode.suits(&case)) {
            add(&case, mode.label(), Box::new(move |case| programs::run(case, mode)));
        }
    }
    for case in files("tests/diagnostics", "thrust").into_iter().map(Case::from_file) {
        add(&case, "messages", Box::new(diagnostics::compare_with_snapshot));
    }
    for case in files("docs", "md").into_iter().chain(["README.md".into()]).flat_map(Case::from_manual) {
        if case.text.contains("fn main") && diagnostics::marks(&case).is_empty() {
            add(&case, "runs", Box::new(|case| programs::run(case, Mode::Plain)));
        } else {
            add(&case, "checks", Box::new(diagnostics::compare_with_marks));
        }
    }
    for target in library::TARGETS {
        trials.push(Trial::test(format!("std for {target}"), move || Ok(library::check(target)?)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
