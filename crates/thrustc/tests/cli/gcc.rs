//! What is particular to the GCC back end. The language's own tests run on it too.

use crate::project::{ANSWER, PRINTF, Project, repository};

#[test]
fn gcc_compiles_and_the_last_choice_counts() {
    Project::new(ANSWER).adds("asm", "", &["-gcc-backend"], "GCC: (");
    Project::new(ANSWER).removes("asm", "-gcc-backend", &["-llvm-backend"], "GCC: (");
}

#[test]
fn the_c_stands_alone_and_has_no_undefined_behaviour() {
    let project = Project::new(&format!(
        "{PRINTF}fn main(one: s32) s32 @public {{
        var big: s32 = 2147483646 + one;
        var small: u16 = 65534 + one as u16;
        var huge: f64 = 1.0e30 * one as f64;
        var square: u16 = small * small;
        printf(\"%d %d %d %u %d %u\", big + 1, -(big + 1), -one << 31, square, huge as s32, -huge as u8);
        return 0;
    }}"
    ));
    project.thrustc("main.thrust -emit c -o main.c").ok();
    project.tool("gcc -w -O2 -fsanitize=undefined,float-cast-overflow -fno-sanitize-recover=all main.c").ok();
    assert_eq!(project.tool("./a.out").ok(), "-2147483648 -2147483648 -2147483648 1 2147483647 0");
}

#[test]
fn names_that_c_or_the_assembler_would_misread_are_kept() {
    let library = "struct int { linux: s32, do: s32 }\nfn größe(long: s32) s32 @public {
        var auto := new int { linux: long, do: 2 }; return auto->linux + auto->do + abs(-1); }
        fn abs(_n: s32) s32 { return 4; }";
    let project =
        Project::new("import \"1 \\\"é\\\".thrust\" as odd;\nfn main() s32 @public { return odd::größe(1); }")
            .with("1 \"é\".thrust", library);
    project.thrustc("-c -g -O2 -gcc-backend '1 \"é\".thrust' -o odd.o").is_silent();
    project.thrustc("-c main.thrust").is_silent();
    project.thrustc("main.o odd.o").is_silent();
    project.tool("./a.out").exits(7);
}

#[test]
fn a_debugger_sees_the_thrust_source() {
    let project = Project::new(
        "struct Point { x: s32, y: s32 }
        fn sum(point: Point) s32 {
            var total: s32 = point->x;
            total += point->y;
            return total;
        }
        fn main() s32 @public { return sum(new Point { x: 3, y: 4 }); }",
    );
    project.thrustc("main.thrust -gcc-backend -dbg").ok();
    let session =
        "gdb -nx -batch -ex 'break main.thrust:4' -ex run -ex 'print point' -ex next -ex 'print total' -ex bt a.out";
    project
        .tool(session)
        .prints("{x = 3, y = 4}")
        .prints("5\t            return total;")
        .prints("$2 = 7")
        .prints("main.thrust:7");
}

#[test]
fn the_address_sanitizer_names_the_thrust_line() {
    let project = Project::new(
        "fn malloc(size: usize) ptr[u8] @extern(\"malloc\");
        fn main() s32 @public {
            return malloc(4)->[4] as s32;
        }",
    );
    project.build_and_run("-gcc-backend --sanitizer address").says("heap-buffer-overflow").says("main.thrust:3");
}

#[test]
fn a_cross_gcc_builds_for_its_target() {
    let project = Project::new(ANSWER);
    let program = repository().join("examples/hello.thrust");
    project.thrustc(&format!("'{}' -gcc-backend -O2 -target aarch64 -cc-args -static", program.display())).is_silent();
    project.tool("qemu-aarch64 a.out").exits(0).prints("Hello");
    project.thrustc("-c main.thrust -gcc-backend -target msp430").fails("cannot find `msp430");
}

#[test]
fn what_gcc_lacks_is_refused() {
    let project = Project::new(ANSWER)
        .with("pause.thrust", "intrinsic(\"llvm.x86.sse2.pause\") pause() void @public;\nfn f() @public { pause(); }")
        .with("wrong.thrust", "asm fn f() void @public #asm{ no_such_instruction }");
    for flags in ["--opt-passes -p{sroa}", "--sanitizer memory", "--disable-abi"] {
        project.thrustc(&format!("main.thrust -gcc-backend {flags}")).fails("has nothing like");
    }
    project.thrustc("main.thrust -gcc-backend -emit llvm-ir").fails("makes no `llvm-ir`");
    project.thrustc("-c pause.thrust -gcc-backend").fails("has no intrinsic").says("pause.thrust:1");
    project.thrustc("-c wrong.thrust -gcc-backend -mode unstable").fails("no_such_instruction").says("wrong.thrust:1");
}
