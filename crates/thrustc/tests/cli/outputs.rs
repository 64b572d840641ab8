//! What a build writes, and where.

use crate::project::{ANSWER, Project};

#[test]
fn each_form_has_its_place() {
    let project = Project::new(ANSWER);
    let forms = [
        ("tokens", "tokens/main.thrust.tokens", "twice"),
        ("pretty-tokens", "tokens/pretty_main.thrust.tokens", "twice"),
        ("ast", "ast/main.thrust.ast", "twice"),
        ("pretty-ast", "ast/pretty_main.thrust.ast", "\n  "),
        ("unchecked-ast", "ast/unchecked_main.thrust.ast", "twice"),
        ("unchecked-pretty-ast", "ast/unchecked_pretty_main.thrust.ast", "\n  "),
        ("ir", "ir/main.thrust.ir", "twice"),
        ("llvm-ir", "llvm-ir/main.thrust.ll", "ret i32 42"),
        ("unopt-llvm-ir", "llvm-ir/unopt_main.thrust.ll", "call i32"),
        ("llvm-bc", "llvm-bitcode/main.thrust.bc", "BC"),
        ("unopt-llvm-bc", "llvm-bitcode/unopt_main.thrust.bc", "twice"),
        ("asm", "assembler/main.thrust.s", "$42"),
        ("unopt-asm", "assembler/unopt_main.thrust.s", "$21"),
        ("obj", "obj/main.thrust.o", "ELF"),
        ("c", "c/main.thrust.c", "s32 twice(s32 n)"),
    ];
    let flags: String = forms.iter().map(|(form, ..)| format!(" -emit {form}")).collect();
    project.thrustc(&format!("main.thrust -O2 -build-dir out{flags}")).is_silent();
    for (form, path, mark) in forms {
        let text = project.read(&format!("out/emit/{path}"));
        assert!(text.contains(mark), "{form}: {text}");
        if form.ends_with("bc") || form == "obj" {
            project.thrustc(&format!("main.thrust -print {form}")).fails("it is not text");
        } else {
            assert_eq!(project.print(form, "-O2"), text, "{form}");
        }
    }
    assert!(!project.has("a.out") && !project.has("build"));
}

#[test]
fn only_unchecked_forms_survive_a_type_error() {
    let project = Project::new("fn f() s32 { return true; }");
    project.thrustc("main.thrust -print unchecked-ast").exits(0).prints("true");
    project.thrustc("main.thrust -print ast").fails("E0020");
}

#[test]
fn the_output_can_be_named() {
    let project = Project::new(ANSWER).with("other.thrust", "");
    project.thrustc("main.thrust -o bin/app").is_silent();
    project.tool("bin/app").exits(42);
    project.thrustc("main.thrust -emit asm -o x.s").is_silent();
    assert_eq!(project.thrustc("main.thrust -emit asm -o -").ok(), project.read("x.s"));
    project.thrustc("main.thrust -o main.thrust").fails("would overwrite an input");
    project.thrustc("main.thrust -o bin").fails("is a directory");
    project.thrustc("-c main.thrust other.thrust -o x.o").fails("names one output");
    assert_eq!(project.files(), ["bin/app", "main.thrust", "other.thrust", "x.s"]);
}

#[test]
fn objects_link_separately_and_share_generic_instances() {
    let library = "static mut calls: s32 = 0;\nfn count[T](_x: T) s32 @public { calls += 1; return calls; }\n\
        fn first() s32 @public { return count(true); }";
    let main =
        "import \"counter.thrust\";\nfn main() s32 @public { return counter::first() * 10 + counter::count(true); }";
    for (first, second) in [("", ""), ("-O2", "-gcc-backend"), ("-gcc-backend", "-gcc-backend -O2")] {
        let project = Project::new(main).with("counter.thrust", library);
        project.thrustc(&format!("-c main.thrust {first}")).is_silent();
        project.thrustc(&format!("-c counter.thrust {second}")).is_silent();
        assert!(!project.is_executable("main.o"));
        project.thrustc("main.o counter.o").is_silent();
        project.tool("./a.out").exits(12);
    }
}

#[test]
fn a_build_stops_at_a_stage() {
    let stages = [
        ("lexing", "fn f() { \"open }"),
        ("parsing", "fn f( {"),
        ("scope-analysis", "fn f() { break; }"),
        ("ast-verification", "struct S { a: u8, b: u8 }\nfn f() S { return new S { a: 1 }; }"),
        ("type-checking", "fn f() s32 { return true; }"),
        ("general-analysis", "const N: u8 = 1;\nfn f() { N = 2; }"),
        ("attribute-checking", "fn f() @inline @noInline {}"),
        ("linter", "fn main() s32 @public { var unused: u8 = 1; return 0; }"),
        ("compiler-intrinsic-checking", "intrinsic(\"llvm.nothing.like.it\") f() void @public;"),
        ("compiler-callconventions-checking", "fn f() @convention(\"AVR_INTR\") @public {}"),
        ("codegen", "global_asm #asm{ no_such_instruction }"),
    ];
    for (index, (stage, source)) in stages.iter().enumerate() {
        let project = Project::new(source);
        let stop = |stage: &str| project.thrustc(&format!("main.thrust -mode unstable -stop-at {stage}"));
        if *stage == "linter" {
            stop(stage).exits(0).says("W0005")
        } else {
            stop(stage).fails("main.thrust:")
        };
        index
            .checked_sub(1)
            .into_iter()
            .for_each(|before| assert_eq!(stop(stages[before].0).status, Some(0), "{stage}"));
        assert_eq!(project.files(), ["main.thrust"]);
    }
    Project::new(ANSWER).thrustc("main.thrust -stop-at parsing -emit asm").fails("before `asm` is made");
}

#[test]
fn make_rebuilds_when_an_import_changes() {
    let project = Project::new("import \"a b.thrust\" as other;\nfn main() s32 @public { return other::n(); }")
        .with("a b.thrust", "fn n() s32 @public { return 1; }")
        .with("Makefile", "app:\n\tfalse\n-include app.d\n");
    project.thrustc("main.thrust -o app --depfile app.d").is_silent();
    assert!(project.read("app.d").starts_with("app: main.thrust a\\ b.thrust\n"), "{}", project.read("app.d"));
    project.tool("make -q app").exits(0);
    project.tool("touch -d tomorrow 'a b.thrust'").ok();
    project.tool("make -q app").exits(1);
}

#[test]
fn printed_text_goes_to_the_clipboard() {
    let project = Project::new(ANSWER).with_script("tools/wl-copy", "cat > copied");
    let printed = project.print("tokens", "--copy-output-to-clipboard -tools-dir tools");
    assert_eq!(project.read("copied"), printed);
    let without = project.tool("env PATH=/nowhere thrustc main.thrust -print tokens --copy-output-to-clipboard");
    without.exits(0).prints(&printed).says("there is no clipboard");
}

#[test]
fn equal_inputs_give_equal_bytes_from_any_folder_on_any_cores() {
    // Enough code for several modules at `O0`.
    let step = |index: usize| {
        format!("fn step{index}(n: u32) u32 {{ {} return step{}(n); }}\n", "n = n * 3 + 1;".repeat(40), index + 1)
    };
    let source = (0..100).map(step).collect::<String>()
        + "import std::io;\nfn step100(n: u32) u32 { return n; }\n"
        + "fn main() s32 @public { io::print(\"%u\", step0(1)); return 0; }";
    let (first, second) = (Project::new(&source), Project::new(&source));
    for flags in ["", "-g -O2", "-g -gcc-backend", "-c", "-emit static", "-emit shared -g"] {
        first.thrustc(&format!("main.thrust -o out {flags}")).ok();
        let stated = "--no-obfuscate-archive-names --no-obfuscate-ir";
        second.tool(&format!("env RAYON_NUM_THREADS=1 thrustc main.thrust -o out {stated} {flags}")).ok();
        assert!(first.bytes("out") == second.bytes("out"), "`{flags}` gives different files");
    }
}
