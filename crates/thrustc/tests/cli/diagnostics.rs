//! How diagnostics are shown, silenced and exported.

use crate::project::{ANSWER, Project};

const TWO_WARNINGS: &str = "fn f(spare: u8) {}\nfn main() s32 @public { var unused: u8 = 1; f(1); return 0; }";
const AN_ERROR: &str = "fn main() s32 @public { return true; }";

#[test]
fn codes_are_explained() {
    let project = Project::new("");
    project.thrustc("--explain E0020").exits(0).prints("mismatched types");
    project.thrustc("--explain w0008").exits(0).prints("unused");
    project.thrustc("--explain E9999").fails("no diagnostic has the code");
}

#[test]
fn warnings_can_be_silenced() {
    let project = Project::new(TWO_WARNINGS);
    project.thrustc("check main.thrust --quiet").exits(0).says("W0005").says("W0008");
    assert!(!project.thrustc("check main.thrust --disable-warnings W0005").says("W0008").stderr.contains("W0005"));
    project.thrustc("check main.thrust --disable-warnings 'W0005;W0008'").is_silent();
    project.thrustc("check main.thrust --disable-all-warnings").is_silent();
    project.thrustc("check main.thrust --disable-warnings E0020").fails("errors cannot be silenced");
}

#[test]
fn json_is_one_object_a_line() {
    let project = Project::new(TWO_WARNINGS);
    let said = project.thrustc("check main.thrust --diagnostics json").exits(0).stderr;
    let mut codes: Vec<_> =
        said.lines().map(|line| line.parse::<serde_json::Value>().unwrap()["code"].to_string()).collect();
    codes.sort();
    assert_eq!(codes, ["\"W0005\"", "\"W0008\""]);
    assert!(project.thrustc("--diagnostics json --no-such-flag").exits(1).stderr.starts_with('{'));
}

#[test]
fn colour_is_off_in_a_pipe_unless_asked_for() {
    let project = Project::new(AN_ERROR);
    assert!(!project.thrustc("main.thrust").fails("E0020").stderr.contains('\x1b'));
    project.thrustc("main.thrust --enable-ansi-color").fails("\x1b[");
}

#[test]
fn diagnostics_are_exported_and_cleaned() {
    let project = Project::new(TWO_WARNINGS).with("bad.thrust", AN_ERROR).with("diagnostics/errors/mine.txt", "");
    project.thrustc("check main.thrust --export-compiler-warnings").exits(0).says("W0005");
    assert!(project.read("diagnostics/warnings/main.txt").contains("W0005"));
    project.thrustc("check bad.thrust --export-compiler-errors").exits(1);
    assert!(project.read("diagnostics/errors/bad.txt").contains("E0020"));
    project.thrustc("--clean-exported-diagnostics").is_silent();
    assert_eq!(project.files(), ["bad.thrust", "diagnostics/errors/mine.txt", "main.thrust"]);

    let elsewhere = "check bad.thrust --export-compiler-errors --export-diagnostics-path logs";
    project.thrustc(elsewhere).exits(1);
    assert!(project.has("logs/errors/bad.txt"));
    project.write("bad.thrust", ANSWER);
    project.thrustc(elsewhere).is_silent();
    assert!(!project.has("logs/errors/bad.txt"));
}
