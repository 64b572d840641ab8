//! `run` and `-jit`.

use std::os::unix::process::ExitStatusExt;

use crate::project::{ANSWER, PRINTF, Project};

fn echo() -> Project {
    let main = "fn main(argc: s32, argv: ptr[CString]) s32 @public {
        for var i: s32 = 1; i < argc; i++; { printf(\"[%s]\", argv[i]); }
        return 0;
    }";
    Project::new(&format!("{PRINTF}{main}"))
}

#[test]
fn the_program_gets_its_arguments() {
    let project = echo();
    for command in [
        "run main.thrust -- -o 'b c'",
        "-jit main.thrust -jit-args \"-o;'b c'\"",
        "-jit main.thrust -start -o 'b c' -end",
    ] {
        assert_eq!(project.thrustc(command).ok(), "[-o][b c]");
    }
}

#[test]
fn nothing_is_left_behind() {
    let project = Project::new(ANSWER);
    for flags in ["", "-gcc-backend", "--sanitizer address"] {
        project.tool(&format!("env TMPDIR=. thrustc run main.thrust {flags}")).exits(42);
    }
    assert_eq!(project.files(), ["main.thrust"]);
}

#[test]
fn run_optimises_for_this_processor() {
    let project = Project::new(ANSWER);
    assert_eq!(project.thrustc("run main.thrust -print llvm-ir").ok(), project.print("llvm-ir", "-O2 -cpu native"));
    project.thrustc("run main.thrust -cpu generic -target aarch64").fails("cannot run here");
}

#[test]
fn a_signal_ends_the_command_as_it_would_the_executable() {
    let project = Project::new("fn abort() @extern(\"abort\");\nfn main() s32 @public { abort(); return 0; }");
    assert_eq!(project.command("thrustc run main.thrust").status().unwrap().signal(), Some(6));
}

#[test]
fn another_entry_can_be_chosen() {
    let project = Project::new(&format!("{ANSWER}fn other(argc: s32) u8 @public {{ return argc as u8; }}"));
    project.thrustc("-jit main.thrust -jit-entry other -jit-args 'a b'").exits(3);
    project.thrustc("-jit main.thrust -jit-entry main.other -jit-args a").exits(2);
    project.thrustc("-jit main.thrust -jit-entry othr").fails("did you mean `other`?");
}

#[test]
fn shared_libraries_are_loaded() {
    let project = Project::new(
        "fn getpid() s32 @extern(\"getpid\");\nfn seven() s32 @extern(\"seven\");
        fn main() s32 @public { if getpid() == -5 { return 50 + seven(); } return seven(); }",
    )
    .with("seven.c", "int seven(void) { return 7; }")
    .with("libc.c", "int getpid(void) { return -5; }");
    project.tool("gcc -shared seven.c -o libseven.so").ok();
    project.tool("gcc -shared libc.c -o mylibc.so").ok();
    project.thrustc("-jit main.thrust").fails("seven");
    project.thrustc("-jit main.thrust -jit-link ./libseven.so -jit-link libz.so.1").exits(7);
    project.thrustc("-jit main.thrust -jit-link ./libseven.so -jit-libc ./mylibc.so").exits(57);
    project.thrustc("-jit main.thrust -jit-link ./missing.so").fails("no such file");
}
