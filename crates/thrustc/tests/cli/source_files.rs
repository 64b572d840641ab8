//! Source files as people save them, and files that no person wrote.

use crate::project::{PRINTF, Project};

fn in_main(statements: &str) -> String {
    format!("fn main() s32 @public {{\n{statements}\nreturn 0;\n}}\n")
}

#[test]
fn the_way_a_file_is_saved_does_not_change_the_program() {
    let plain = format!("{PRINTF}{}", in_main("    printf(\"two\nlines %u\", fileLine()); // a comment"));
    for (name, text) in [
        ("plain.thrust", plain.clone()),
        ("windows.thrust", plain.replace('\n', "\r\n")),
        ("marked.thrust", format!("\u{feff}{plain}")),
        ("tabs.thrust", plain.replace("    ", "\t")),
        ("unended.thrust", plain.trim_end().to_owned()),
        ("my programs/déjà vu.thrust", plain.clone()),
    ] {
        let project = Project::new("").with(name, &text);
        assert_eq!(project.thrustc(&format!("run '{name}'")).ok(), "two\nlines 4", "{name}");
        project.thrustc(&format!("'{name}' -g -o 'built é'")).ok();
        assert_eq!(project.tool("'./built é'").ok(), "two\nlines 4", "{name}");
    }
}

#[test]
fn text_that_is_not_utf8_is_located() {
    let project = Project::new("");
    std::fs::write(project.path("main.thrust"), b"fn main() {\n// caf\xe9\n}").unwrap();
    project.thrustc("main.thrust").fails("not UTF-8").says("main.thrust:2:7");
}

#[test]
fn a_file_cut_anywhere_is_refused_at_a_place() {
    let whole =
        "struct P[T] { x: T }\nfn main() s32 @public { /* c */ var p := new P { x: \"a\\n\" }; return 'a' as s32; }";
    let project = Project::new("");
    for end in (0..whole.len()).step_by(3) {
        project.write("main.thrust", &whole[..end]);
        project.thrustc("main.thrust").fails("error[E00").says("main.thrust:");
        assert!(!project.has("a.out"));
    }
}

#[test]
fn what_passes_a_limit_is_refused_at_a_place() {
    let nested =
        |open: &str, middle: &str, close: &str| format!("{}{middle}{}", open.repeat(200_000), close.repeat(200_000));
    let chain = (0..30_000).map(|at| format!("const C{at}: u32 = C{} + 1;\n", at + 1));
    let doubling =
        (1..40).map(|at| format!("type T{at} = array[T{0}; 2]; const A{at}: T{at} = fixed[A{0}, A{0}];\n", at - 1));
    for text in [
        in_main(&format!("var x := {};", nested("(", "1", ")"))),
        in_main(&format!("var x := {};", nested("[", "1", "]"))),
        in_main(&format!("var x := {};", nested("- ", "1", ""))),
        in_main(&format!("var x := {};", nested("", "1", " + 1"))),
        in_main(&format!("var x: {};", nested("ptr[", "u8", "]"))),
        in_main(&nested("{", "", "}")),
        chain.chain(["const C30000: u32 = 0;".into()]).collect(),
        doubling.chain(["type T0 = u8; const A0: T0 = 1;".into()]).collect(),
        format!("fn grow[T](x: T) {{ grow(ref x); }}\n{}", in_main("grow(1);")),
    ] {
        Project::new(&text).thrustc("main.thrust").fails("error[E0037]").says("main.thrust:");
    }
}

#[test]
fn long_programs_within_the_limits_run() {
    let branches: String = (2..3000).map(|at| format!("elif x == {at} {{ x = 0; }}\n")).collect();
    for statements in [
        format!("x = {}0{} - 3000;", "(x + ".repeat(3000), ")".repeat(3000)),
        format!("x = {}0 - 30000;", "x + ".repeat(30_000)),
        format!("x = 2999; if x == 0 {{ x = 1; }} {branches}"),
        format!("{}x--;{}", "if x > 0 { ".repeat(3000), "}".repeat(3000)),
        format!("{{ x = 1000; {} }}", "defer x--; if x < 0 { return 1; }\n".repeat(1000)),
    ] {
        let program = format!("fn main() s32 @public {{ var x: s32 = 1; {statements} return x; }}");
        Project::new(&program).build_and_run("").is_silent();
    }
}

#[test]
fn a_generated_line_is_located_but_not_shown() {
    let line = format!("{}missing();", "{} ".repeat(2000));
    let said = Project::new(&in_main(&line)).thrustc("check main.thrust").fails("main.thrust:2:6001").stderr;
    assert!(said.len() < 300, "{said}");
}
