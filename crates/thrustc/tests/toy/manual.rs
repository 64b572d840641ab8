//! The manual's page shows what the commands on it print.

use std::process::Command;

use crate::{THRUSTC, feed};

#[test]
fn the_manual_is_true() {
    let page = include_str!("../../../../docs/toy.md");
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/toy");
    assert!(page.contains(include_str!("../../../../examples/toy/transpose.toy")));
    let sessions: Vec<_> = page.split("```console\n$ thrustc ").skip(1).collect();
    assert!(sessions.len() > 5);
    for session in sessions {
        let mut lines = session.split("```").next().unwrap().lines();
        let arguments = lines.next().unwrap();
        let run = feed(Command::new(THRUSTC).args(arguments.split(' ')).current_dir(examples), "");
        let text = run.out + &run.err;
        let mut actual = text.lines().map(str::trim_end);
        for line in lines.filter(|line| line.trim() != "…") {
            assert!(actual.any(|found| found == line), "`{arguments}` does not print `{line}`:\n{text}");
        }
    }
}
