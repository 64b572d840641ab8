//! Comparing the compiler's messages with the marks in a source text, and with a snapshot.

use std::collections::BTreeSet;

use crate::case::Case;

/// A line and a code.
type Mark = (u64, String);

/// The codes with which lines end, after `//~` or `//`.
pub fn marks(case: &Case) -> BTreeSet<Mark> {
    let is_code = |word: &&str| word.len() == 5 && word.starts_with(['E', 'W']) && word[1..].parse::<u32>().is_ok();
    let marks = case.text.lines().zip(1..).flat_map(|(line, number)| {
        let comment = line.rsplit_once("//").map_or("", |(_, comment)| comment.trim_start_matches('~'));
        let words = comment.split([' ', ',']).filter(|word| !word.is_empty());
        words.take_while(is_code).map(move |code| (number, code.to_owned()))
    });
    marks.collect()
}

/// What `check` prints, and its exit status.
fn check(case: &Case, flags: &[&str]) -> (String, Option<i32>) {
    let scratch = tempfile::tempdir().unwrap();
    let output = case.compiler(Some("check"), scratch.path()).args(flags).output().unwrap();
    (String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(), output.status.code())
}

pub fn compare_with_marks(case: &Case) -> Result<(), String> {
    let ((text, status), expected) = (check(case, &["--diagnostics", "json"]), marks(case));
    let messages = text.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    let is_here = |place: &&serde_json::Value| {
        case.path.as_ref().is_none_or(|path| place["file"].as_str().is_some_and(|file| path.ends_with(file)))
    };
    let found = messages.filter_map(|message| {
        // A message from another file is marked where this one leads to it.
        let labels = message["labels"].as_array()?.iter().filter(|label| label["primary"] == true);
        let place = labels.chain(message["trail"].as_array().into_iter().flatten()).find(is_here)?;
        Some((place["line"].as_u64()?, message["code"].as_str()?.to_owned()))
    });
    let mut found: BTreeSet<Mark> = found.collect();
    if case.path.is_none() {
        // The manual's examples show one thing, and leave the rest unused.
        found.retain(|mark| expected.contains(mark) || !("W0005"..="W0017").contains(&mark.1.as_str()));
    }
    let has_errors = expected.iter().any(|(_, code)| code.starts_with('E'));
    if found == expected && status == Some(has_errors.into()) {
        return Ok(());
    }
    let (missing, extra) = (&expected - &found, &found - &expected);
    Err(format!("missing {missing:?}, not expected {extra:?}, exit status {status:?}\n{}", check(case, &[]).0))
}

pub fn compare_with_snapshot(case: &Case) -> Result<(), String> {
    compare_with_marks(case)?;
    let (path, (text, _)) = (crate::root().join(&case.name).with_extension("stderr"), check(case, &[]));
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    match std::fs::read_to_string(&path) {
        Ok(snapshot) if snapshot == text => Ok(()),
        _ => Err(format!("this differs from {}; if it is right, run again with BLESS=1\n{text}", path.display())),
    }
}
