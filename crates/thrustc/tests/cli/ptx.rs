//! `thrustc ptx`, and its page of the manual.

use serde_json::Value;

use crate::project::{Project, finish};

const MANUAL: &str = include_str!("../../../../docs/ptx.md");
const HEADER: &str = ".version 8.0\n.target sm_75\n";

fn blocks(language: &str) -> Vec<&'static str> {
    MANUAL.split("```").filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

fn project() -> Project {
    Project::new("").with("clear.ptx", blocks("ptx")[0])
}

#[test]
fn the_manual_shows_what_the_commands_print() {
    let project = project();
    project.thrustc("ptx check clear.ptx").is_silent();
    assert_eq!(blocks("console").len(), 2);
    for block in blocks("console") {
        let (command, output) = block.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
        assert_eq!(project.tool(command).ok(), output);
    }
    let tree: Value = project.thrustc("ptx json clear.ptx").ok().parse().unwrap();
    assert_eq!(tree["statements"][3]["function"]["body"]["statements"][6], blocks("json")[0].parse::<Value>().unwrap());
}

#[test]
fn statistics_come_as_json_and_input_from_a_pipe() {
    let project = project();
    let input = std::fs::File::open(project.path("clear.ptx")).unwrap();
    let stats: Value = finish(project.command("thrustc ptx stats --json -").stdin(input)).ok().parse().unwrap();
    assert_eq!(stats["kernels"][0]["launch_bounds"]["required_threads"], serde_json::json!([64, 1, 1]));
}

#[test]
fn statistics_keep_the_width_of_a_vector_parameter() {
    let project = project().with("a.ptx", &format!("{HEADER}.entry k(.param .v2 .f32 z) {{ ret; }}"));
    project.thrustc("ptx stats a.ptx").exits(0).prints("0  .v2 .f32 z\n");
    let stats: Value = project.thrustc("ptx stats --json a.ptx").ok().parse().unwrap();
    assert_eq!(stats["kernels"][0]["parameters"][0]["vector"], "v2");
}

#[test]
fn check_reports_every_file_in_the_order_of_its_text() {
    let project = project()
        .with("a.ptx", &format!("{HEADER}.entry k {{\nbra out;\nrett;\n}}"))
        .with("b.ptx", &format!("{HEADER}.entry k {{ ret.unii; }}"));
    project.thrustc("ptx check a.ptx b.ptx").fails("a.ptx:5:1").says("did you mean `ret`?").says("b.ptx:3:15");
    project.thrustc("ptx check b.ptx").exits(0).says("warning: unknown modifier");
    let lines = project.thrustc("ptx check --diagnostics json a.ptx").exits(1).stderr;
    let lines: Vec<Value> = lines.lines().map(|line| line.parse::<Value>().unwrap()["line"].clone()).collect();
    assert_eq!(lines, [4, 5]);
}

#[test]
fn a_syntax_error_leaves_no_output() {
    let project = project().with("bad.ptx", &format!("{HEADER}.entry k {{ ret }}"));
    for command in ["fmt", "json", "stats"] {
        assert_eq!(project.thrustc(&format!("ptx {command} bad.ptx")).fails("bad.ptx:3:16").stdout, "");
    }
}

#[test]
fn a_comment_may_hold_any_bytes() {
    let project = project();
    std::fs::write(project.path("latin1.ptx"), [HEADER.as_bytes(), b"// caf\xE9\n"].concat()).unwrap();
    project.thrustc("ptx check latin1.ptx").is_silent();
}

#[test]
fn a_wrong_command_line_is_explained() {
    let project = project();
    project.thrustc("ptx --help").exits(0).prints("stats");
    project.thrustc("ptx").fails("needs a command");
    project.thrustc("ptx stat clear.ptx").fails("did you mean `stats`?");
    project.thrustc("ptx fmt").fails("needs a file");
    project.thrustc("ptx fmt clear.ptx clear.ptx").fails("takes one file");
    project.thrustc("ptx fmt --json clear.ptx").fails("has no flag `--json`");
    project.thrustc("ptx check missing.ptx").fails("cannot read `missing.ptx`");
}
