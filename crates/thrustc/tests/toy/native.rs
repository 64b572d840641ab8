//! Toy files as the input of `thrustc` itself.

use std::path::Path;
use std::process::Command;

use crate::{Run, THRUSTC, feed, printed};

fn thrustc(directory: &Path, program: &str, arguments: &[&str]) -> Run {
    std::fs::write(directory.join("program.toy"), program).unwrap();
    feed(Command::new(THRUSTC).args(arguments).current_dir(directory), "")
}

pub fn run(program: &str) -> Run {
    thrustc(tempfile::tempdir().unwrap().path(), program, &["run", "program.toy"])
}

#[test]
fn a_toy_file_becomes_an_executable() {
    let directory = tempfile::tempdir().unwrap();
    let program = include_str!("../../../../examples/toy/transpose.toy");
    let built = thrustc(directory.path(), program, &["program.toy", "-o", "program"]);
    assert_eq!((built.status, &*built.err), (Some(0), ""));
    assert_eq!(feed(&mut Command::new(directory.path().join("program")), "").out, printed("", program));
}

#[test]
fn every_rank_prints_as_in_the_tutorial() {
    let numbers: Vec<_> = (0..768).map(|number| number.to_string()).collect();
    let program = format!(
        "def main() {{
           var a<2, 2, 2, 1, 3, 2, 2, 2, 2, 2> = [{}];
           var empty<2, 0> = 1;
           print(transpose(a + a)); print(5.5); print(transpose([[[1], [2]]])); print(empty); print(transpose(empty));
         }}",
        numbers.join(",")
    );
    let run = run(&program);
    assert_eq!((run.out, &*run.err), (printed("", &program), ""));
}

#[test]
fn mistakes_are_the_compilers_ordinary_errors() {
    let cases = [
        ("def main() { print([1] + [1, 2]); }", "operands have different shapes"),
        ("def main() {", "program.toy:1"),
        ("def f() {}", "has no `main`"),
    ];
    for (program, message) in cases {
        let run = run(program);
        assert!(run.status == Some(1) && run.err.starts_with("error") && run.err.contains(message), "{run:?}");
    }
}
