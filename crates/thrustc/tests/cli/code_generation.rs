//! Optimisation, hardening and debug information.

use crate::project::{ANSWER, Project};

const SUM: &str = "fn sum(items: ptr[u32], count: usize) u32 @public {
    var total: u32 = 0;
    for var i: usize = 0; i < count; i++; { total += items->[i]; }
    return total;
}";
const BACKENDS: [&str; 2] = ["-llvm-backend", "-gcc-backend"];

#[test]
fn levels_optimise() {
    let project = Project::new(ANSWER);
    let levels = ["-O1", "-O", "-O2", "-O3", "-Os", "-Oz", "-opt O1", "-opt O3", "-opt Oz"];
    BACKENDS.iter().for_each(|backend| project.adds("asm", backend, &levels, "$42"));
    project.removes("asm", "-O2", &["-O0", "-opt O0"], "$42");
    project.adds("llvm-ir", "-O2", &["-Os"], "optsize");
    project.adds("llvm-ir", "-Os", &["-Oz"], "minsize");
    Project::new(SUM).adds("llvm-ir", "-O1", &["-O2", "-O3"], "x i32>");
}

#[test]
fn passes_can_be_listed() {
    let project = Project::new(ANSWER);
    project.removes("llvm-ir", "", &["--opt-passes -p{sroa}", "--opt-passes=-p{mem2reg,instcombine}"], "alloca");
    project.adds("llvm-ir", "--opt-passes -p{sroa}", &["--opt-passes -p{sroa,inline,instcombine}"], "ret i32 42");
    for bad in ["-p{nonsense}", "-p{function(loop(licm))}", "-p{function(}", "-p{sroa", "-p{trigger-crash-module}"] {
        Project::new(SUM).thrustc(&format!("-c main.thrust --opt-passes '{bad}'")).fails("error");
    }
}

#[test]
fn passes_that_the_optimiser_cannot_run_are_refused_and_unlisted() {
    let project = Project::new(SUM);
    let listed = project.thrustc("--print-opt-passes").ok();
    for (pass, reason) in [
        ("codegenprepare", "code generator"),
        ("function(sroa,codegenprepare)", "code generator"),
        ("free-machine-function", "code generator"),
        ("ctx-prof-flatten-prethinlink", "contextual profile"),
        ("machine-cse", "machine code"),
        ("no-op-machine-function", "machine code"),
        ("machine-sink", "machine code"),
        ("machine-function(machinelicm)", "machine code"),
        ("function(machine-function(verify))", "machine code"),
    ] {
        project.thrustc(&format!("-c main.thrust --opt-passes '-p{{{pass}}}'")).fails(reason);
        assert!(!listed.contains(pass), "{pass}");
    }
    project.thrustc("-c main.thrust --opt-passes '-p{verify}'").is_silent();
}

#[test]
fn aix_has_dwarf_4_only() {
    let (project, flags) = (Project::new(ANSWER), "-target-triple powerpc64-ibm-aix -g");
    project.thrustc(&format!("-c main.thrust {flags}")).ok();
    assert!(project.print("llvm-ir", flags).contains("\"Dwarf Version\", i32 4"));
    project.thrustc(&format!("-c main.thrust {flags} -dbg-dwarf-version v5")).fails("cannot hold DWARF 5");
}

#[test]
fn flags_without_effect_are_warned_of() {
    let project = Project::new(ANSWER);
    for (flags, said) in [
        ("--sanitizer address --sanitizer thread", "only the last counts: `thread`"),
        ("--sanitizer kernel --no-sanitize bounds", "`--no-sanitize` has no effect"),
        ("--spirv-features +Int8,+ext:SPV_BOGUS", "`ext:SPV_BOGUS` has no effect"),
        ("--spirv-env vulkan1.2", "`--spirv-env` has no effect without `-emit spirv`"),
        ("--spirv-memory-model vulkan", "`--spirv-memory-model` has no effect without"),
        ("--spirv-features +Int8", "`--spirv-features` has no effect without"),
        ("-target-triple x86_64-unknown-linx-gnu", "did you mean `linux`?"),
        ("-target-triple x86_64-linx-gnu", "did you mean `linux`?"),
        ("-target-triple aarch64-linux-gun", "did you mean `gnu`?"),
        ("-target arm64-aple-macosx14", "did you mean `apple`?"),
        ("-target-triple x86_64-pc-plan9", "`plan9` means nothing"),
    ] {
        project.thrustc(&format!("check main.thrust {flags}")).exits(0).says(said);
    }
    for flags in [
        "--sanitizer address --sanitizer address",
        "--sanitizer kernel --sanitizer address --no-sanitize bounds",
        "-target-triple x86_64-suse-linux",
        "-target-triple aarch64-linux-android34",
        "-target-triple arm64-apple-ios17.0-simulator",
        "-target-triple thumbv7em-none-eabihf",
        "-target-triple riscv32-unknown-elf",
        "-target-triple wasm32-wasip1",
        "-target-triple x86_64-w64-mingw32",
    ] {
        project.thrustc(&format!("check main.thrust {flags}")).is_silent();
    }
    let kernel = "fn clear(cells: ptr[u32]) @kernel(1) { cells->[0] = 0; }";
    let flags = "--spirv-env vulkan1.2 --spirv-features +ext:SPV_KHR_8bit_storage";
    Project::new(kernel).thrustc(&format!("main.thrust -emit spirv {flags}")).is_silent();
    Project::new(&format!("directive \"-emit=spirv\";\n{kernel}"))
        .thrustc(&format!("-c main.thrust {flags}"))
        .is_silent();
}

#[test]
fn the_pipeline_can_be_tuned() {
    let both = ["--modificator-passes loopvectorization", "--modificator-opt-passes 'loopunroll;loopvectorization'"];
    Project::new(SUM).adds("llvm-ir", "-O1", &both, "x i32>");
    Project::new(SUM).adds("asm", "-O1 -gcc-backend", &both, "paddd");
    let twins = Project::new(&format!("{SUM}\n{}", SUM.replace("sum", "twin")));
    twins.adds("llvm-ir", "-O1", &["--modificator-passes mergefunctions"], "tail call");
    let pairs = "fn add(a: ptr[f64], x: f64) @public { a->[0] += x; a->[1] += x; }";
    Project::new(pairs).adds("llvm-ir", "-O1", &["--modificator-passes loopsimplifyvectorization"], "<2 x double>");
    let lines =
        |flags: &str| Project::new(SUM).print("llvm-ir", &format!("-O1 --modificator-passes {flags}")).lines().count();
    assert!(lines("loopunroll") > lines("callgraphprofile,forgetallscevinloopunroll,licmmssaoptcap=9"));
    assert!(lines("loopvectorization,loopinterleaving") > lines("loopvectorization"));
    twins.thrustc("-c main.thrust --modificator-passes licmmssaaccpromcap").fails("needs a number");
}

#[test]
fn the_clean_up_can_be_skipped() {
    let project = Project::new(&ANSWER.replace("s32 { return n", "s32 @alwaysInline { return n"));
    let flags = ["--disable-default-optimizations", "--disable-default-optimization", "--omit-default-opt"];
    project.adds("llvm-ir", "", &flags, "call i32");
}

#[test]
fn frames_and_unwind_tables_can_be_left_out() {
    let project = Project::new(ANSWER);
    for backend in BACKENDS {
        project.removes("asm", backend, &["--disable-frame-pointer", "--omit-frame-pointer"], "%rsp, %rbp");
        project.removes("asm", backend, &["--disable-uwtable", "--omit-uwtable"], ".cfi_startproc");
    }
}

#[test]
fn the_global_offset_table_is_used_or_avoided() {
    let data = Project::new("static n: s32 @public @extern(\"n\");\nfn get() s32 @public { return n; }");
    let flags = ["--disable-direct-access-external-data", "--omit-direct-access-external-data"];
    BACKENDS
        .iter()
        .for_each(|backend| data.adds("asm", &format!("{backend} -reloc-model static"), &flags, "n@GOTPCREL"));
    let routine = Project::new("fn rest(x: f64, y: f64) f64 @public { return x % y; }");
    routine.removes("asm", "-O1", &["--disable-rtlib-got", "--omit-rtlib-got"], "fmod@GOTPCREL");
}

#[test]
fn arithmetic_can_trap_and_always_wraps() {
    // Only a division that cannot trap may be made for the lanes that do not want it.
    let project = Project::new(
        "fn invert(items: ptr[f32], count: usize) @public {
        for var i: usize = 0; i < count; i++; { var x: f32 = items->[i]; if x > 0.0 { x = 1.0 / x; } items->[i] = x; }
    }",
    );
    let flags = ["--disable-safe-trapping-math", "--omit-safe-trapping-math"];
    BACKENDS.iter().for_each(|backend| project.removes("asm", &format!("{backend} -O3"), &flags, "divps"));
    let wraps = "fn main(argc: s32) s32 @public { var n: s32 = 2147483646 + argc; return (n + 1 < n) as s32 * 5; }";
    for flags in ["", "--disable-safe-math", "-gcc-backend"] {
        Project::new(wraps).thrustc(&format!("run main.thrust {flags}")).exits(5);
    }
}

#[test]
fn denormal_modes_reach_the_code() {
    let project = Project::new("fn add(x: f32, y: f32) f32 @public { return x + y; }");
    let flush = ["--denormal-floating-point-behavior", "--denormal-floating-point-32-bits-behavior"]
        .map(|flag| format!("{flag} preserve-sign-signature"));
    project.adds("asm", "-target-triple nvptx64-nvidia-cuda", &[&flush[0], &flush[1]], ".ftz");
    let pair = "--denormal-floating-point-behavior transform-to-positive-zero,dynamic";
    project.adds("llvm-ir", "--denormal-floating-point-behavior IEEE", &[pair], "positive-zero,dynamic");
}

#[test]
fn duplicates_are_chosen_as_asked() {
    let project = Project::new("fn same[T](x: T) T @public { return x; }\nfn f() bool @public { return same(true); }");
    for (strategy, mark) in
        [("exact", "same_contents"), ("large", "largest"), ("samesize", "same_size"), ("noduplicates", "one_only,")]
    {
        let windows = "-target-triple x86_64-pc-windows-msvc --symbol-linkage-strategy any";
        let text = project.print("asm", &format!("{windows} --symbol-linkage-strategy {strategy}"));
        assert!(text.contains(mark) && project.print("asm", windows).contains("discard"), "{text}");
        project.thrustc(&format!("-c main.thrust --symbol-linkage-strategy {strategy}")).is_silent();
    }
}

#[test]
fn the_stack_protector_stops_an_overflow() {
    let project = Project::new(
        "fn fill(to: ptr, byte: s32, size: usize) ptr @extern(\"memset\");
        fn main(argc: s32) s32 @public { var few: array[u8; 8]; fill(ref few, 1, argc as usize * 64); return 0; }",
    );
    for backend in BACKENDS {
        project.build_and_run(&format!("{backend} --stack-protector")).says("stack smashing detected");
    }
}

#[test]
fn sanitizers_instrument_the_code() {
    let project = Project::new(
        "fn get(p: ptr[u32], i: usize) u32 @public { var a: array[u32; 4]; keep(a[0]); return p->[0] + a->[i]; }
        fn keep(p: ptr[u32]) @extern(\"keep\");",
    );
    for (name, mark) in [
        ("address", "__asan_"),
        ("hwaddress", "__hwasan_"),
        ("memory", "__msan_"),
        ("thread", "__tsan_"),
        ("memtag", "\tirg\t"),
    ] {
        let common = format!("-O1 -target aarch64 --sanitizer {name}");
        project.removes("asm", &common, &["--disable-all-sanitizers"], mark);
    }
    project.removes(
        "asm",
        "--sanitizer thread",
        &["--no-sanitize bounds", "--no-sanitize 'bounds;coverage'"],
        "out_of_bounds",
    );
    project.removes("asm", "--sanitizer address", &["--no-sanitize coverage"], "sancov");
}

#[test]
fn debug_information_has_its_variants() {
    let project = Project::new(ANSWER);
    for backend in BACKENDS {
        project.adds("asm", backend, &["-dbg", "-g", "-dbg-for-inlining", "-dbg-for-profiling"], ".debug_info");
        for (version, number) in [("v4", 4), ("V5", 5)] {
            project.thrustc(&format!("-c main.thrust {backend} -dbg -dbg-dwarf-version {version}")).ok();
            project.tool("readelf --debug-dump=info main.o").prints(&format!("Version:       {number}"));
        }
    }
    project.adds("llvm-ir", "-dbg", &["-dbg-for-profiling"], "debugInfoForProfiling: true");
    project.adds("llvm-ir", "-dbg", &["-dbg-for-inlining"], "DIFlagAllCallsDescribed");
}
