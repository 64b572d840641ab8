//! Bad input: the first line of the message, and the exit status.

use std::process::Command;

use crate::{THRUSTC, dump, feed, toyc};

fn assert_fails(arguments: &str, input: &str, status: i32, first_line: &str) {
    let run = toyc(arguments, input);
    assert_eq!((run.status, run.err.lines().next(), &*run.out), (Some(status), Some(first_line), ""), "{input}");
}

#[test]
fn syntax_errors_have_the_original_first_line() {
    let cases = [
        ("def main() { var a = 1 }", "Parse error (1, 24): expected ';' after expression but has Token 125 '}'"),
        ("def main() {\n", "Parse error (2, 0): expected '}' to close block but has Token -1"),
        ("def 1", "Parse error (1, 5): expected 'function name' in prototype but has Token -7"),
    ];
    for (input, line) in cases {
        assert_fails("", input, 6, line);
        assert_fails("-emit=ast", input, 1, line);
    }
}

#[test]
fn later_errors_are_located() {
    let cases = [
        ("print(x);", 1, "2:7): error: error: unknown variable 'x'"),
        ("print(1 - 2);", 1, "2:11): error: invalid binary operator '-'"),
        ("print(f(1));", 1, "2:7): error: no defined function found for 'f'"),
        (
            "print([1, 2] + [1]);",
            4,
            "2:16): error: 'toy.add' op operands have different shapes: 'tensor<2xf64>' and 'tensor<1xf64>'",
        ),
        (
            "var a<4, 6> = 1; var b<4, 8> = a + a;",
            4,
            "2:18): error: 'toy.reshape' op cannot reshape 'tensor<4x6xf64>' (24 elements) to 'tensor<4x8xf64>' (32 \
             elements)",
        ),
    ];
    for (body, status, line) in cases {
        assert_fails("-emit=jit", &format!("def main() {{\n{body}\n}}"), status, &format!("loc(\"-\":{line}"));
    }
}

#[test]
fn an_excerpt_shows_the_calls() {
    let run = toyc("-opt", "def f(a, b) {\n  return a * b;\n}\ndef main() {\n  print(f([1], [1, 2]));\n}\n");
    assert!(run.err.contains("2 |   return a * b;") && run.err.contains("in this call of `f`"), "{}", run.err);
}

#[test]
fn only_the_empty_file_of_early_chapters_exits_0_after_an_error() {
    assert!(dump("--chapter 6 -emit=ast", "").starts_with("Parse error"));
    assert_eq!(dump("-emit=ast", ""), "  Module:\n");
    for input in ["def main() { print(x); }", "def main() { var a = ; }", "def main() { var a + 1; }", "def main() {"] {
        for chapter in [2, 7] {
            let run = toyc(&format!("--chapter {chapter} -emit=mlir"), input);
            assert!(matches!(run.status, Some(1 | 6)), "{input}: {run:?}");
        }
    }
}

#[test]
fn the_driver_keeps_the_original_statuses() {
    assert_fails("-emit=ast -x mlir", "", 5, "Can't dump a Toy AST when the input is MLIR");
    assert_fails("-emit=jit", "", 255, "JIT invocation failed");
    let missing = "Could not open input file: No such file or directory (os error 2)";
    for (arguments, status) in [("missing.toy", 6), ("missing.toy -emit=ast", 1), ("missing.mlir", 255)] {
        assert_fails(arguments, "", status, missing);
    }
    let refusal = "toyc: MLIR's option '-mlir-pretty-debuginfo' is not supported. 'toyc --help' lists those that are.";
    assert_fails("-mlir-pretty-debuginfo", "", 1, refusal);
}

#[test]
fn a_main_that_cannot_run_is_located() {
    let run = toyc("-x mlir -emit=jit", "func.func @main(%x: f64) { return }");
    assert!(run.status == Some(255) && run.err.contains("loc(\"<stdin>\":1:1): error: `main` has to"), "{run:?}");
}

#[test]
fn a_program_that_crashes_keeps_its_output_and_gets_a_message() {
    let cases = [
        ("%r = func.call @f(%n) : (i64) -> i64", "overflowed its stack"),
        ("%p = llvm.inttoptr %n : i64 to !llvm.ptr %r = llvm.load %p : !llvm.ptr -> i64", "memory that is not its own"),
    ];
    for (body, cause) in cases {
        let module = format!(
            "func.func @f(%n: i64) -> i64 {{ {body} vector.print %r : i64 return %r : i64 }}
             func.func @main() {{
               %n = arith.constant 8 : i64
               vector.print %n : i64
               %r = func.call @f(%n) : (i64) -> i64
               return
             }}"
        );
        let run = toyc("-x mlir -emit=jit", module);
        assert!(run.status == Some(255) && run.out == "8\n" && run.err.contains(cause), "{run:?}");
    }
}

#[test]
fn output_that_cannot_be_written_is_an_error() {
    for count in [1, 100_000] {
        let run = feed(
            Command::new("sh").args(["-c", "\"$0\" toy -emit=jit > /dev/full", THRUSTC]),
            format!("def main() {{ var a<{count}> = 1; print(a); }}"),
        );
        assert!(run.status == Some(255) && run.err.contains("cannot write to standard output: No space"), "{run:?}");
    }
}

#[test]
fn what_exceeds_a_limit_is_refused() {
    let doubling = (1..40).map(|n| format!("def f{n}(a) {{ return f{0}(f{0}(a)); }}", n - 1)).collect::<String>();
    let cases = [
        ("", format!("def main() {{ print({}); }}", "(".repeat(100_000))),
        ("", format!("def main() {{ print({}); }}", "[".repeat(100_000))),
        ("", format!("def main() {{ print(1{}); }}", "+1".repeat(100_000))),
        ("", "def main() { var a<99999999, 99999999> = 1; print(a); }".to_owned()),
        ("", format!("def f0(a) {{ return a + a; }} {doubling} def main() {{ print(f39(1)); }}")),
        ("-x mlir", "module { ".repeat(100_000)),
        ("-x mlir", format!("func.func @f(%a: {}", "tuple<".repeat(100_000))),
    ];
    for (arguments, input) in cases {
        let run = toyc(&format!("-emit=jit {arguments}"), &input);
        assert!(matches!(run.status, Some(1..=6)) && run.err.contains("limit"), "{:.200}", run.err);
    }
}

#[test]
fn damaged_mlir_gets_a_message() {
    let program = "def main() { var a<2> = [1, 2]; print(transpose(a) + a); }";
    for stage in ["-emit=mlir", "-emit=mlir -mlir-print-op-generic", "-emit=mlir-affine -mlir-print-op-generic"] {
        let text = dump(stage, program);
        for at in (3..text.len() - 3).step_by(text.len() / 6) {
            for damaged in [text[..at].to_owned(), format!("{}?{}", &text[..at], &text[at..])] {
                let run = toyc("-x mlir -emit=mlir-llvm", &damaged);
                assert!(run.status == Some(3) && run.err.contains("error: "), "{damaged}\n{run:?}");
            }
        }
    }
}
