//! The syntax of the command line, and the flags that concern no single stage.

use crate::project::{ANSWER, Project};

#[test]
fn a_build_is_silent_and_runs() {
    let project = Project::new(ANSWER);
    project.thrustc("main.thrust").is_silent();
    project.tool("./a.out").exits(42);
}

#[test]
fn a_value_follows_a_space_an_equals_sign_or_a_colon() {
    let project = Project::new(ANSWER);
    project.adds("llvm-ir", "", &["-opt O2", "-opt=O2", "-opt:O2", "-opt 2"], "ret i32 42");
    project.with("a=b:c.thrust", ANSWER).thrustc("-jit a=b:c.thrust").exits(42);
}

#[test]
fn every_extension_is_a_source_file() {
    for name in ["x.tht", "x.🐦", "é t.thrust"] {
        Project::new("").with(name, ANSWER).thrustc(&format!("-jit '{name}'")).exits(42);
    }
}

#[test]
fn mistakes_get_a_suggestion() {
    let project = Project::new(ANSWER);
    for (arguments, said) in [
        ("--stack-protecter", "did you mean `--stack-protector`?"),
        ("--emit asm", "did you mean `-emit`?"),
        ("-link-with-clnag cc", "did you mean `-link-with-clang`?"),
        ("-emit llvm-irr", "did you mean `llvm-ir`?"),
        ("--sanitizer adress", "did you mean `address`?"),
        ("-cpu haswel", "did you mean `haswell`?"),
        ("-cpu-enable-features avx22", "did you mean `avx2`?"),
        ("-target aarch46", "did you mean `aarch64`?"),
        ("-target wasm", "did you mean `wasm32`?"),
        ("-target x64", "did you mean `x86_64`?"),
        ("-march=native", "here that is `-cpu`"),
        ("-O4", "here that is `-O3`"),
        ("build", "thrustc -O3 -o app"),
        ("run", "a command comes first: `thrustc run"),
        ("-jit photo.pgm", "go after `--`"),
        ("-jit --size 3", "go after `--`"),
        ("--opt-passes -p{instcombin}", "did you mean `instcombine`?"),
        ("--modificator-passes loopunrol", "did you mean `loopunroll`?"),
        ("--help emmit", "did you mean `emit`?"),
        ("main", "did you mean `main.thrust`?"),
        ("chek", "did you mean `check`?"),
        ("-opt", "`-opt` needs a value"),
        ("--quiet=yes", "takes no value"),
        ("missing.thrust", "missing.thrust"),
        ("-jit-args x", "needs `-jit`"),
        ("--no-sanitize bounds", "needs `--sanitizer`"),
        ("-c -jit", "cannot be combined"),
        ("-- x", "needs `run` or `-jit`"),
    ] {
        project.thrustc(&format!("main.thrust {arguments}")).fails(said);
    }
    assert_eq!(project.files(), ["main.thrust"]);
}

#[test]
fn the_translator_says_that_it_is_unsupported() {
    for flag in ["--translate-c-to-thrust a.c", "--translate-c-std c11", "--emit-c-bindings-thrust a.h"] {
        Project::new("").thrustc(flag).fails("is not supported");
    }
}

#[test]
fn the_version_is_printed_and_dumped() {
    let (project, version) = (Project::new(""), env!("CARGO_PKG_VERSION"));
    for flag in ["-v", "--version"] {
        assert_eq!(project.thrustc(flag).ok().trim(), version);
    }
    project.thrustc("--dump-compiler-version").is_silent();
    assert_eq!(project.read("COMPILER_VERSION.txt"), version);
}

#[test]
fn the_mode_unlocks_unstable_features() {
    let project = Project::new("fn main() s32 @public { var v := native[1 as s32, 7 as s32]; return v[1]; }");
    project.thrustc("-jit main.thrust").fails("unstable");
    project.thrustc("-jit main.thrust -mode stable").fails("unstable");
    project.thrustc("-jit main.thrust -mode unstable").exits(7);
}

#[test]
fn another_library_can_be_chosen() {
    let module = |number: u32| format!("fn number() s32 @public {{ return {number}; }}");
    let project = Project::new("import std::mine;\nfn main() s32 @public { return mine::number(); }")
        .with(&format!("root/v{}/mine.thrust", env!("CARGO_PKG_VERSION")), &module(5))
        .with("root/v0.1.8/mine.thrust", &module(6))
        .with("root/VERSION.txt", "0.1.8\n");
    project.thrustc("-jit main.thrust").fails("E0035");
    project.thrustc("-jit main.thrust -std root").exits(5);
    project.thrustc("-jit main.thrust -std root -std-version 0.1.8").exits(6);
    project.thrustc("-jit main.thrust -std root -std-version 0.1.7").fails("no version `0.1.7`");
}

#[test]
fn timings_are_shown_unless_quiet() {
    let project = Project::new(ANSWER);
    project.thrustc("main.thrust --timings").exits(0).says("generating code").says("linking").says("total");
    project.thrustc("main.thrust --timings --quiet").is_silent();
}

#[test]
fn check_writes_nothing() {
    let project = Project::new(ANSWER).with("bad.thrust", "fn f() s32 { return true; }");
    project.thrustc("check main.thrust").is_silent();
    project.thrustc("check bad.thrust").fails("E0020");
    assert_eq!(project.files(), ["bad.thrust", "main.thrust"]);
}

#[test]
fn a_directive_applies_to_its_own_file() {
    let project = Project::new("import \"other.thrust\";\nfn main() s32 @public { return other::seven(); }")
        .with("other.thrust", "directive \"--stack-protector\";\nfn seven() s32 @public { return 7; }");
    project.thrustc("main.thrust other.thrust -emit llvm-ir").ok();
    assert!(project.read("build/emit/llvm-ir/other.thrust.ll").contains("sspreq"));
    assert!(!project.read("build/emit/llvm-ir/main.thrust.ll").contains("sspreq"));
    project.build_and_run("").exits(7);
    project.with("whole.thrust", "directive \"-jit\";").thrustc("check whole.thrust").fails("E0054");
}

#[test]
fn the_command_of_upstreams_test_runner_works() {
    let project = Project::new("import \"other.thrust\";\nfn main() s32 @public { return other::seven(); }")
        .with("other.thrust", "fn seven() s32 @public { return 7; }");
    let features = project.thrustc("--print-host-cpu-features").ok();
    let flags = format!("-build-dir dist/build/id -std std -cpu-features {}", features.trim());
    project.thrustc(&format!("{flags} main.thrust other.thrust -cc-args '-o;dist/bin/id;-lm'")).is_silent();
    project.tool("dist/bin/id").exits(7);
}
