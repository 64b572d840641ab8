//! What is made from the table of flags.

use std::fs;

use crate::project::{Project, repository};

/// The first spelling of each supported flag.
fn flags() -> Vec<String> {
    let reference = Project::new("").thrustc("manual markdown").ok();
    let rows = reference.lines().filter(|line| line.starts_with("| `-") && !line.contains("Not supported"));
    rows.map(|row| row.split(['`', ' ']).nth(2).unwrap().to_owned()).collect()
}

#[test]
fn help_lists_every_flag_and_has_topics() {
    let project = Project::new("");
    let help = project.thrustc("--help").ok();
    assert_eq!(project.thrustc("-h").ok(), help);
    assert_eq!(project.thrustc("").exits(1).stderr, help);
    flags().iter().for_each(|flag| assert!(help.contains(&format!("\n  {flag}")), "{flag}"));
    for (topic, value) in [
        ("opt", "Oz"),
        ("emit", "unopt-llvm-bc"),
        ("print", "pretty-tokens"),
        ("code-model", "kernel"),
        ("reloc-model", "dynamic"),
        ("sanitizer", "hwaddress"),
        ("symbol-linkage-strategy", "samesize"),
        ("denormal-floating-point-behavior", "preserve-sign-signature"),
        ("denormal-floating-point-32-bits-behavior", "IEEE"),
    ] {
        project.thrustc(&format!("--help {topic}")).exits(0).prints(&format!("\n  {value} "));
    }
}

#[test]
fn bash_completes_flags_values_and_commands() {
    let project = Project::new("");
    project.write("completions", &project.thrustc("completions bash").ok());
    let complete = |words: &str| {
        let script = format!("COMP_WORDS=(x {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _thrustc");
        project.tool(&format!("bash -c '. ./completions; {script}; echo ${{COMPREPLY[*]}}'")).ok()
    };
    assert_eq!(complete("--stack"), "--stack-protector\n");
    assert_eq!(complete("-emit unopt-l"), "unopt-llvm-ir unopt-llvm-bc\n");
    assert_eq!(complete("ma"), "manual main.thrust\n");
    assert_eq!(complete("ptx f"), "fmt\n");
}

#[test]
fn the_other_references_name_every_flag() {
    let project = Project::new("");
    for form in ["completions zsh", "completions fish", "manual man"] {
        let text = project.thrustc(form).ok().replace("\\-", "-");
        flags().iter().for_each(|flag| assert!(text.contains(flag.trim_start_matches('-')), "{form} lacks {flag}"));
    }
    project.thrustc("completions bsh").fails("did you mean `bash`?");
}

#[test]
fn the_manual_ends_with_the_reference() {
    let (path, reference) = (repository().join("docs/cli.md"), Project::new("").thrustc("manual markdown").ok());
    let manual = fs::read_to_string(&path).unwrap();
    let expected = manual.split("## Commands\n").next().unwrap().to_owned() + &reference;
    if std::env::var_os("BLESS").is_some() {
        return fs::write(path, expected).unwrap();
    }
    assert!(manual == expected, "docs/cli.md is out of date: run this test with BLESS=1");
}

#[test]
fn every_flag_appears_in_a_test() {
    let files = walkdir::WalkDir::new(repository().join("crates/thrustc/tests")).into_iter().map(Result::unwrap);
    let tests: String = files.filter_map(|entry| fs::read_to_string(entry.path()).ok()).collect();
    let words: Vec<&str> = tests.split(|letter: char| !letter.is_alphanumeric() && letter != '-').collect();
    let untested: Vec<String> = flags().into_iter().filter(|flag| !words.contains(&flag.as_str())).collect();
    assert!(untested.is_empty(), "{untested:?}");
}
