//! Sound programs at every stage.

use std::process::Command;

use crate::{THRUSTC, dump, feed, printed, toyc};

const PROGRAM: &str = include_str!("../../../../examples/toy/transpose.toy");
const OUTPUT: &str = "2.000000 18.000000 \n8.000000 32.000000 \n";

#[test]
fn print_lays_out_every_rank() {
    let program = "def main() { print(5.5); print([1, 2]); print([[[1], [2]], [[3], [4]]]); }";
    assert_eq!(printed("", program), "5.500000 1.000000 2.000000 1.000000 \n2.000000 \n\n3.000000 \n4.000000 \n\n");
}

#[test]
fn programs_that_the_original_fails_on_run() {
    let cases = [
        ("def main() { var a = [1, 2]; var b<2, 1> = a + a; print(b); }", "2.000000 \n4.000000 \n"),
        ("def show(a) { print(a); } def main() { show([1]); show([2]); }", "1.000000 2.000000 "),
        ("def f(a) { return a; } def g(a) { return f(a) + a; } def main() { print([3]); }", "3.000000 "),
    ];
    for (program, output) in cases {
        assert_eq!(printed("", program), output);
        assert_eq!(printed("--chapter 6", program), output);
    }
}

#[test]
fn structs_are_passed_and_nested() {
    let program = "struct In { var a; } struct Out { In inner; var b; }
        def f(Out x) { return x.inner.a * transpose(x.b); }
        def main() { Out x = {{[[1, 2]]}, [[3], [4]]}; print(f(x)); }";
    assert_eq!(printed("", program), "3.000000 8.000000 \n");
}

#[test]
fn a_long_constant_keeps_its_elements() {
    let numbers: Vec<_> = (0..3000).map(|number| number.to_string()).collect();
    let program = format!("def main() {{ var a = [{}]; print(a + a); }}", numbers.join(","));
    let expected: String = (0..3000).map(|number| format!("{}.000000 ", 2 * number)).collect();
    assert_eq!(printed("", &program), expected);
    assert_eq!(printed("-x mlir", &dump("-emit=mlir", &program)), expected);
}

#[test]
fn each_stage_reads_back_in_both_forms() {
    for stage in ["-emit=mlir", "-emit=mlir -opt", "-emit=mlir-affine", "-emit=mlir-affine -opt", "-emit=mlir-llvm"] {
        for form in ["", "-mlir-print-op-generic", "-mlir-print-debuginfo"] {
            let text = dump(&format!("{stage} {form}"), PROGRAM);
            let run = toyc("-x mlir -emit=jit", &text);
            assert_eq!((&*run.out, &*run.err), (OUTPUT, ""), "{text}");
        }
    }
    let text = dump("-mlir-print-debuginfo", PROGRAM);
    assert_eq!(dump("-x mlir -mlir-print-debuginfo", &text), text);
}

#[test]
fn mlir_opt_parses_the_later_stages() {
    for stage in ["mlir-affine", "mlir-affine -opt", "mlir-affine -opt -mlir-print-op-generic", "mlir-llvm"] {
        let text = dump(&format!("-emit={stage} -mlir-print-debuginfo"), PROGRAM);
        let run = feed(Command::new("mlir-opt-22").arg("--allow-unregistered-dialect"), text);
        assert_eq!((run.status, &*run.err), (Some(0), ""));
    }
}

#[test]
fn opt_fuses_loops_and_folds_the_program() {
    let loops = |opt| dump(&format!("-emit=mlir-affine {opt}"), PROGRAM).matches("affine.for").count();
    assert_eq!((loops(""), loops("-opt")), (8, 2));
    assert!(dump("-emit=llvm -opt", PROGRAM).contains("double 1.800000e+01"));
}

#[test]
fn upstream_dialects_run() {
    let module = "
        func.func @square(%x: f64) -> f64 {
          %y = arith.mulf %x, %x : f64
          return %y : f64
        }
        func.func @main() -> i32 {
          %m = memref.alloc() : memref<3xf64>
          %zero = arith.constant 0 : index
          %one = arith.constant 1 : index
          %three = arith.constant 3 : index
          scf.for %i = %zero to %three step %one {
            %n = arith.index_cast %i : index to i32
            %x = arith.sitofp %n : i32 to f64
            %y = func.call @square(%x) : (f64) -> f64
            memref.store %y, %m[%i] : memref<3xf64>
          }
          toy.print %m : memref<3xf64>
          %status = arith.constant 7 : i32
          return %status : i32
        }";
    let run = toyc("-x mlir -emit=jit -opt", module);
    assert_eq!((run.status, &*run.out, &*run.err), (Some(7), "0.000000 1.000000 4.000000 ", ""));
}

#[test]
fn vectors_print_as_under_mlirs_own_runner() {
    let module = "func.func @main() {
          %v = arith.constant dense<[1.5, -2.0]> : vector<2xf32>
          %n = arith.constant -7 : i64
          vector.print %v : vector<2xf32>
          vector.print %n : i64
          return
        }";
    assert_eq!(printed("-x mlir", module), "( 1.5, -2 )\n-7\n");
}

#[test]
fn integers_are_raised_to_powers() {
    let module = "func.func @main() {
          %n = arith.constant 3 : i32
          %cube = func.call @power(%n) : (i32) -> i32
          vector.print %cube : i32
          return
        }
        func.func @power(%n: i32) -> i32 {
          %power = math.ipowi %n, %n : i32
          return %power : i32
        }";
    assert_eq!(printed("-x mlir", module), "27\n");
}

#[test]
fn a_strided_view_is_copied() {
    let module = r#"memref.global @all : memref<2x2xf64> = dense<[[1.0, 2.0], [3.0, 4.0]]>
        func.func @main() {
          %all = memref.get_global @all : memref<2x2xf64>
          %view = memref.subview %all[0, 1][2, 1][1, 1] : memref<2x2xf64> to memref<2x1xf64, strided<[2, 1], offset: 1>>
          %column = memref.alloca() : memref<2x1xf64>
          memref.copy %view, %column : memref<2x1xf64, strided<[2, 1], offset: 1>> to memref<2x1xf64>
          "toy.print"(%column) : (memref<2x1xf64>) -> ()
          return
        }"#;
    assert_eq!(printed("-x mlir", module), "2.000000 \n4.000000 \n");
}

#[test]
fn a_large_module_is_left_unfused() {
    let steps: String = (0..200).map(|n| format!("var v{} = transpose(v{n}) + v0;", n + 1)).collect();
    let program = format!("def main() {{ var v0<2, 2> = [1, 2, 3, 4]; {steps} print(v200); }}");
    assert!(dump("-emit=mlir-affine -opt", &program).matches("affine.for").count() == 800);
}

#[test]
fn passes_are_reported() {
    let report = |option| dump(&format!("-emit=mlir-llvm -opt -mlir-disable-threading {option}"), PROGRAM);
    assert!(report("-mlir-print-ir-before-all").starts_with("// -----// IR Dump Before Inliner (inline)"));
    assert!(report("-mlir-print-ir-after-all").contains("IR Dump After AffineLoopFusion (affine-loop-fusion)"));
    assert!(report("-mlir-timing").contains("%)  ShapeInferencePass\n"));
    assert!(report("-mlir-pass-statistics").contains("ops-after"));
}

#[test]
fn the_name_of_the_executable_chooses_the_chapter() {
    use std::os::unix::process::CommandExt;
    let run = |name| feed(Command::new(THRUSTC).arg0(name).arg("-emit=mlir"), PROGRAM);
    assert!(run("/bin/toyc").err.contains("toy.func private @scale"));
    assert!(run("toyc-ch2").err.contains("toy.func @scale"));
    assert_eq!(run("toyc-ch1").status, Some(1));
}
