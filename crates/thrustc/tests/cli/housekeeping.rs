//! Cleaning, and builds that fail, are interrupted or run at once.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::project::{ANSWER, Project};

const EVERY_FOLDER: &str = "main.thrust -emit tokens,asm,llvm-ir,llvm-bc,obj";

#[test]
fn each_cleaning_flag_empties_its_own_folder() {
    let project = Project::new(ANSWER);
    project.thrustc(EVERY_FOLDER).ok();
    project.thrustc("main.thrust").ok();
    for (flag, folder) in [
        ("--clean-tokens", "build/emit/tokens"),
        ("--clean-assembler", "build/emit/assembler"),
        ("--clean-llvm-ir", "build/emit/llvm-ir"),
        ("--clean-llvm-bitcode", "build/emit/llvm-bitcode"),
        ("--clean-objects", "build/emit/obj"),
        ("--clean-build", "build/obj"),
    ] {
        assert!(project.has(folder), "{folder} is gone before {flag}");
        project.thrustc(flag).is_silent();
        assert!(!project.has(folder), "{flag}");
    }
    assert_eq!(project.files(), ["a.out", "main.thrust"]);
}

#[test]
fn cleaning_spares_what_the_compiler_did_not_write() {
    let project = Project::new(ANSWER).with("emit/tokens/mine.tokens", "mine").with("obj/mine.o", "mine");
    project.thrustc(&format!("{EVERY_FOLDER} -build-dir .")).ok();
    project.write("emit/assembler/main.thrust.s", "edited");
    project.thrustc("--clean-build -build-dir .").is_silent();
    assert_eq!(
        project.files(),
        ["emit/assembler/main.thrust.s", "emit/tokens/mine.tokens", "main.thrust", "obj/mine.o"]
    );
}

#[test]
fn cleaning_comes_before_building() {
    let project = Project::new(ANSWER);
    project.thrustc("main.thrust -emit tokens").ok();
    project.thrustc("main.thrust -emit asm --clean-build").ok();
    assert!(project.has("build/emit/assembler/main.thrust.s") && !project.has("build/emit/tokens"));
}

#[test]
fn a_failed_build_leaves_the_previous_output() {
    let project = Project::new(ANSWER);
    project.thrustc("main.thrust -o app").ok();
    for source in ["fn main( {", "fn gone() s32 @extern(\"gone\");\nfn main() s32 @public { return gone(); }"] {
        project.write("main.thrust", source);
        project.thrustc("main.thrust -o app").exits(1);
        project.thrustc("main.thrust -link-with-gcc gcc -cc-args '-o app'").exits(1);
        project.tool("./app").exits(42);
    }
    assert_eq!(project.files(), ["app", "main.thrust"]);
}

#[test]
fn an_interrupted_build_leaves_the_previous_output() {
    let half_a_link = "for last; do :; done; echo half > \"$last\"; kill -TERM $PPID";
    let project = Project::new(ANSWER).with_script("linker", half_a_link);
    project.thrustc("main.thrust -o app").ok();
    assert_eq!(project.tool("env TMPDIR=. thrustc main.thrust -o app -link-with-gcc ./linker").status, None);
    project.tool("./app").exits(42);
}

#[test]
fn builds_share_a_directory() {
    let project = Project::new("");
    let start = |number: i32| {
        project.write(&format!("{number}/main.thrust"), &format!("fn main() s32 @public {{ return {number}; }}"));
        project.command(&format!("thrustc {number}/main.thrust -build-dir build --clean-build -o app{number}")).spawn()
    };
    for (number, build) in (0..8).map(start).collect::<Vec<_>>().into_iter().enumerate() {
        assert!(build.unwrap().wait().unwrap().success());
        project.tool(&format!("./app{number}")).exits(number as i32);
    }
}

#[test]
fn a_reader_may_stop_early() {
    let project = Project::new(&ANSWER.repeat(2000));
    let mut child = project.command("thrustc main.thrust -print tokens").stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(child.wait().unwrap().success());
}
