//! Intrinsics and assembly, which LLVM would trust: a mistake in them is a located error.

use crate::project::Project;

fn compile(program: &str) -> crate::project::Finished {
    Project::new(program).thrustc("-c -mode unstable -target x86_64 main.thrust")
}

#[test]
fn a_misused_intrinsic_is_an_error() {
    let declared = "intrinsic(\"llvm.ctlz.i32\") zeros(n: u32, exact: bool) u32 @public;\n";
    compile(&format!("{declared}fn f(b: bool) u32 @public {{ return zeros(1, b); }}"))
        .fails("argument 2")
        .says("main.thrust:2");
    compile("intrinsic(\"llvm.trap\") stop(n: u32) void @public;").fails("it is `void ()`");
    compile("intrinsic(\"llvm.nvvm.read.ptx.sreg.tid.x\") id() u32 @public;\nfn f() u32 @public { return id(); }")
        .fails("an intrinsic of `nvvm`")
        .says("main.thrust:2");
    compile(
        "intrinsic(\"llvm.x86.bmi.pdep.32\") deposit(a: u32, b: u32) u32 @public;
        fn f(a: u32) u32 @public { return deposit(a, a); }",
    )
    .fails("may need a feature");
}

#[test]
fn an_intrinsic_of_an_older_llvm_is_rewritten() {
    let project =
        Project::new("intrinsic(\"llvm.nvvm.barrier0\") wait() void @public;\nfn k() @cuda @public { wait(); }");
    assert!(project.print("asm", "-target nvptx64").contains("bar.sync"));
}

#[test]
fn an_intrinsic_has_an_address() {
    let program = "intrinsic(\"llvm.ctpop.i32\") ones(n: s32) s32 @public;
        fn main() s32 @public { var count: Fn[s32] -> s32 = ones; return count(255); }";
    Project::new(program).build_and_run("").exits(8);
}

#[test]
fn bad_assembly_is_an_error_at_its_place() {
    compile("\nasm fn f() u32 @public #asm{ frobnicate $0 }").fails("frobnicate").says("main.thrust:2");
    compile("\nglobal_asm #asm{ frobnicate eax }").fails("frobnicate").says("main.thrust:2");
    compile("\nasm fn f(u32) u32 @public #asm{ mov $0, $7 }").fails("main.thrust:2");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn assembly_may_use_the_registers_that_it_names() {
    let program = "asm fn sum(s32, s32) s32 @alwaysInline #asm{
            mov eax, 1
            mov ecx, 2
            mov edi, 3
            lea $0, [$1 + $2]
            add $0, eax
        }
        fn main(argc: s32) s32 @public { return sum(argc + 9, argc + 19) + argc; }";
    Project::new(program).build_and_run("-mode unstable -O2").exits(32);
}
