//! What the optimiser makes of loops that C compilers vectorise, and that its results do not depend on the cores.

use crate::project::Project;

fn is_vectorised(program: &str) -> bool {
    Project::new(program).print("llvm-ir", "-O3 -target x86_64 -cpu x86-64-v3").contains("store <8 x ")
}

#[test]
fn a_bound_in_a_struct_does_not_stop_vectors() {
    assert!(is_vectorised(
        "struct Row { cells: ptr[f32], count: s32 }
        fn double(row: ptr[Row]) @public { for var i: s32 = 0; i < row->count; i++; { row->cells->[i] *= 2.0; } }"
    ));
}

#[test]
fn an_inclusive_bound_and_a_narrow_index_do_not_stop_vectors() {
    assert!(is_vectorised(
        "fn shift(to: ptr[f32], from: ptr[f32], by: s32, last: s32) @public {
            for var i: s32 = 0; i <= last; i++; { var at: s32 = i + by; to[i] = from->[at] + 1.0; }
        }"
    ));
}

#[test]
fn saturating_casts_are_vectorised() {
    let project = Project::new(
        "fn cut(to: ptr[s32], from: ptr[f32], count: usize) @public {
            for var i: usize = 0; i < count; i++; { to[i] = from->[i] as s32; }
        }",
    );
    assert!(project.print("asm", "-O3 -target x86_64 -cpu x86-64-v3").contains("vcvttps2dq"));
}

#[test]
fn a_long_program_is_the_same_on_any_number_of_cores() {
    let function =
        |n: u32| format!("fn step{}(x: u32) u32 {{ {} return step{n}(x); }}\n", n + 1, "x = x * 3 + 1;".repeat(40));
    let functions: String = (0..300).map(function).collect();
    let project = Project::new(&format!(
        "fn step0(x: u32) u32 {{ return x; }}\n{functions}fn main() s32 @public {{ return (step300(0) & 127) as s32; }}"
    ));
    for cores in [1, 5] {
        project.tool(&format!("env RAYON_NUM_THREADS={cores} thrustc -g main.thrust -o on{cores}")).ok();
    }
    assert!(project.bytes("on1") == project.bytes("on5"));
    let expected = (0..300 * 40).fold(0u32, |x, _| x.wrapping_mul(3).wrapping_add(1)) & 127;
    project.tool("./on5").exits(expected as i32);
}
