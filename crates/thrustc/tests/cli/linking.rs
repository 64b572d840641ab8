//! Choosing the linker and its inputs.

use crate::project::{ANSWER, Project};

const CALLER: &str = "fn seven() s32 @extern(\"seven\");\nfn main() s32 @public { return seven(); }";

fn with_library() -> Project {
    let project = Project::new(CALLER).with("my libs/seven.c", "int seven(void) { return 7; }");
    project.tool("gcc -c 'my libs/seven.c' -o seven.o").ok();
    project.tool("ar qc 'my libs/libseven.a' seven.o").ok();
    project
}

#[test]
fn libraries_and_objects_are_linked() {
    let project = with_library();
    project.thrustc("main.thrust --link-check").fails("linking failed").says("seven");
    for flags in [
        "seven.o",
        "'my libs/libseven.a'",
        "-L 'my libs' -l seven",
        "'-Lmy libs' -l:libseven.a",
        "-cc-args \"'-Lmy libs';-lseven -lm\"",
        "-start 'my libs/seven.c' -O2 -end",
    ] {
        project.build_and_run(flags).exits(7);
    }
    project.thrustc("main.thrust -jit --link-check").fails("cannot be combined");
}

#[test]
fn the_output_can_be_named_among_the_linkers_arguments() {
    let project = Project::new(ANSWER);
    for (flags, name) in [("-cc-args '-o;a;-lm'", "a"), ("-start -o b -lm -end -O1", "b"), ("-start -oc", "c")] {
        project.thrustc(&format!("main.thrust {flags}")).is_silent();
        project.tool(&format!("./{name}")).exits(42);
    }
    project.thrustc("main.thrust -o x -cc-args '-o y'").fails("named twice");
    assert!(!project.has("a.out"));
}

#[test]
fn the_linking_compiler_can_be_chosen() {
    let project = Project::new(ANSWER)
        .with_script("tools/clang", "echo clang >> used; exec clang-22 \"$@\"")
        .with_script("gnu/cc", "echo gcc >> used; exec gcc \"$@\"");
    for flags in ["-link-with-clang", "-clang-link"].map(|flag| format!("{flag} tools/clang")) {
        project.build_and_run(&flags).exits(42);
    }
    for flags in ["-link-with-gcc gnu/cc", "-gcc-link gnu/cc", "-tools-dir tools"] {
        project.build_and_run(flags).exits(42);
    }
    assert_eq!(project.read("used"), "clang\nclang\ngcc\ngcc\nclang\n");
    project.thrustc("main.thrust -link-with-gcc gcc -link-with-clang clang").fails("cannot be combined");
    project.thrustc("main.thrust -link-with-gcc ./missing").fails("./missing");
    project.thrustc("main.thrust -tools-dir missing").fails("no such directory");
}

#[test]
fn the_link_command_can_be_shown() {
    let project = Project::new(ANSWER);
    for (flag, program) in
        [("--debug-clang-command", "clang"), ("--debug-gcc-command", "gcc"), ("--debug-gcc-commands", "gcc")]
    {
        project.thrustc(&format!("main.thrust {flag}")).exits(0).says(&format!("/{program}")).says("main.thrust.o");
    }
}

#[test]
fn constructors_and_maths_work_with_every_linker() {
    let source = "fn cbrt(x: f64) f64 @extern(\"cbrt\");\nstatic mut x: f64 = 0.0;\n\
        fn early() @public @constructor { x = 730.0; }\nfn main() s32 @public { return cbrt(x) as s32; }";
    for flags in ["", "-link-with-gcc gcc", "-link-with-clang clang-22 -cc-args -fuse-ld=lld", "-cc-args -static"] {
        Project::new(source).build_and_run(flags).exits(9);
    }
}

#[test]
fn a_plain_program_needs_no_other_tool() {
    let project = Project::new(ANSWER);
    project.tool("env PATH=/nowhere thrustc main.thrust").is_silent();
    project.tool("./a.out").exits(42);
    project.tool("env PATH=/nowhere thrustc main.thrust -lz").fails("-tools-dir");
}
