//! The flags that choose a machine.

use crate::project::{ANSWER, Project};

const COUNT_BITS: &str =
    "intrinsic(\"llvm.ctpop.i32\") ones(n: u32) u32 @public;\nfn count(n: u32) u32 @public { return ones(n); }";
const X86: &str = "-target x86_64";

#[test]
fn the_architecture_and_the_triple_are_chosen() {
    let project = Project::new(ANSWER);
    project.adds("asm", "", &["-target aarch64", "-target-triple aarch64-unknown-linux-gnu"], "w0");
    project.adds("llvm-ir", "", &["-target-triple x86_64-pc-windows-msvc"], "windows-msvc");
    project.thrustc("main.thrust -target-triple nonsense").fails("nonsense");
}

#[test]
fn the_processor_and_its_features_choose_instructions() {
    let project = Project::new(COUNT_BITS);
    let with = ["-cpu haswell", "-cpu-features +sse4.2,+popcnt", "-cpu-enable-features 'sse4.2;popcnt'"];
    for backend in ["-llvm-backend", "-gcc-backend"] {
        project.adds("asm", &format!("{X86} {backend}"), &with, "\tpopcnt");
        project.removes("asm", &format!("{X86} {backend} -cpu haswell"), &["-cpu-disable-features popcnt"], "\tpopcnt");
    }
    project.removes("asm", "-cpu-features +popcnt", &["--disable-all-cpu-features", "-cpu-features +sse2"], "\tpopcnt");
}

#[test]
fn relocation_and_code_models_change_addressing() {
    let project = Project::new(
        "static mut n: s32 = 3;\nfn at() ptr[s32] @public { return ref n; }
        fn main() s32 @public { return deref at(); }",
    );
    for backend in ["-llvm-backend", "-gcc-backend"] {
        let fixed = ["-reloc-model static", "--reloc-model static"];
        project.removes("asm", &format!("{X86} {backend} -reloc-model pic"), &fixed, "n(%rip)");
        let far = ["-code-model large", "--code-model large"];
        project.adds("asm", &format!("{X86} {backend} -O1 -reloc-model static -code-model small"), &far, "movabsq");
        project.build_and_run(&format!("{backend} -reloc-model static")).exits(3);
    }
    project.adds("asm", &format!("{X86} -O1 -reloc-model static"), &["-code-model kernel"], "movq\t$");
    let apple = "-target-triple i386-apple-darwin";
    project.removes("asm", apple, &["-reloc-model dynamic", "-reloc-model dynamic-no-pic"], "$pb");
    project.build_and_run("-code-model medium").exits(3);
}

#[test]
fn versions_of_sdks_are_recorded() {
    let (project, mac) = (Project::new(ANSWER), "-target-triple arm64-apple-macosx13.0");
    project.adds("asm", mac, &["-macos-version 14.2", "--macos-version 14.2"], "sdk_version 14, 2");
    project.adds(
        "asm",
        "-target-triple arm64-apple-ios16.0",
        &["-ios-version 17.1", "--ios-version 17.1"],
        "sdk_version 17, 1",
    );
    project.adds("asm", mac, &["--target-triple-darwin-variant arm64-apple-ios16.0-macabi"], "macCatalyst");
    project.adds("asm", "-target-triple nvptx64-nvidia-cuda", &["-cuda-version 12.4"], ".version 8.4");
    project.thrustc("main.thrust -macos-version new").fails("it takes a version");
}

#[test]
fn the_rules_for_arguments_can_be_forced() {
    let project = Project::new("struct P { x: f32, y: f32 }\nfn first(p: P) f32 @public { return p->x; }");
    let others = ["--disable-abi", "-abi webassembly", "-abi nvidia-cuda", "-abi cuda"];
    project.removes("llvm-ir", X86, &others, "(<2 x float>");
    project.adds("llvm-ir", "-target-triple x86_64-pc-windows-msvc", &["-abi system-v"], "(<2 x float>");
}

#[test]
fn queries_are_answered() {
    let project = Project::new("");
    project.thrustc("--print-targets").exits(0).prints("riscv64").prints("wasm32");
    project.thrustc("-target aarch64 --print-supported-cpus").exits(0).prints("\ncortex-a76\n");
    project.thrustc("--print-host-target-triple").exits(0).prints(std::env::consts::ARCH);
    project.thrustc("--print-host-cpu-features").exits(0).prints(",+");
    project.thrustc("--print-opt-passes").exits(0).prints("instcombine");
}

#[test]
fn an_intrinsic_that_llvm_refuses_is_located() {
    for (name, ty) in [("llvm.x86.sse42.crc32.32.32", "u32"), ("llvm.bswap.i8", "u8")] {
        let (parameters, arguments) = if ty == "u32" { ("a: u32, b: u32", "n, n") } else { ("a: u8", "n") };
        let project = Project::new(&format!(
            "intrinsic(\"{name}\") mix({parameters}) {ty} @public;\nfn f(n: {ty}) {ty} @public {{ return mix({arguments}); }}"
        ));
        for flags in ["-c", "-c -O2", "-print asm"] {
            project.thrustc(&format!("main.thrust {X86} {flags}")).fails(name).says("main.thrust:2:");
        }
    }
}
