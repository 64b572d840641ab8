//! Hunts miscompilations: generates valid Thrust programs, works out their answers, and has every back end agree.

mod generate;
mod interpret;
mod print;
mod program;
mod routes;
mod shrink;

use std::ops::Range;

use crate::program::Program;
use crate::routes::{Batch, Fault};
pub use crate::routes::{ROUTES, Route, Tools};

/// Programs that a route gets wrong: one, unless they fail only together.
pub struct Finding {
    pub route: &'static Route,
    programs: Vec<Program>,
    fault: Fault,
}

/// Takes the programs of those seeds down each route as one file, and gives one finding for each route that fails.
pub fn hunt(seeds: Range<u64>, routes: &[&'static Route], tools: &Tools) -> Vec<Finding> {
    let programs: Vec<Program> = seeds.map(generate::generate).collect();
    let mut batch = Batch::new(tools, &programs);
    let failed = |&route: &&'static Route| Some(isolate(route, &programs, batch.take(route).err()?, tools));
    routes.iter().filter_map(failed).collect()
}

fn isolate(route: &'static Route, programs: &[Program], fault: Fault, tools: &Tools) -> Finding {
    let (left, right) = programs.split_at(programs.len() / 2);
    let parts = match fault.suspect {
        _ if programs.len() == 1 => Vec::new(),
        Some(suspect) => vec![&programs[suspect..=suspect], left, right],
        None => vec![left, right],
    };
    let smaller = parts.into_iter().find_map(|part| Some((part, Batch::new(tools, part).take(route).err()?)));
    match smaller {
        Some((part, fault)) => isolate(route, part, fault, tools),
        None => Finding { route, programs: programs.to_vec(), fault },
    }
}

impl Finding {
    pub fn seed(&self) -> u64 {
        self.programs[0].seed
    }

    pub fn kind(&self) -> &str {
        &self.fault.kind
    }

    pub fn shrink(&mut self, tools: &Tools) {
        let [program] = self.programs.as_mut_slice() else { return };
        *program = shrink::shrink(program.clone(), |smaller| {
            let fault = Batch::new(tools, std::slice::from_ref(smaller)).take(self.route).err();
            fault.filter(|fault| fault.kind == self.fault.kind).map(|fault| self.fault = fault).is_some()
        });
    }

    /// The source, in the form of a test program, below an account of the fault.
    pub fn report(&self) -> String {
        let account =
            format!("Seed {} on {}: {}\n{}", self.seed(), self.route.name, self.fault.kind, self.fault.detail);
        let account: String = account.lines().take(20).map(|line| format!("// {line}\n")).collect();
        let answers = self.programs.iter().filter_map(|program| interpret::answers(program).ok());
        let expected: String = answers.map(|answers| format!("// expect: {}\n", print::line(&answers))).collect();
        format!("{account}\n{}{expected}", print::file(&self.programs, self.route.form))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::print::Form;

    fn text(program: &Program) -> String {
        print::file(std::slice::from_ref(program), Form::Host)
    }

    #[test]
    fn a_few_seeds_use_the_whole_language_and_repeat() {
        let all = || (0..40).map(generate::generate).map(|program| text(&program)).collect::<String>();
        let first = all();
        let types = program::Int::ALL.map(|int| int.name);
        let words =
            ["break;", "continue;", "breakall;", "continueall;", "defer", "[T](", "@packed", "while", "loop", "ref"];
        assert_eq!(types.iter().chain(&words).find(|word| !first.contains(**word)), None);
        assert_eq!(first, all());
    }

    #[test]
    fn shrinking_keeps_only_what_the_fault_needs() {
        let has_fault = |program: &Program| text(program).contains("continueall;");
        let program = (0..).map(generate::generate).find(has_fault).unwrap();
        let small = text(&shrink::shrink(program, has_fault));
        assert!(small.contains("continueall;") && small.matches("mix(").count() == 1, "{small}");
    }
}
