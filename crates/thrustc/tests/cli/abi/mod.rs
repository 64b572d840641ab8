//! Calling conventions, against C compilers and in both directions. `ABI_SEEDS=50` tries more signatures.

mod signatures;

use signatures::{Programs, Settings};

use crate::cross::{AARCH64, RISCV64, WASM32, emulating};
use crate::project::Project;

const SIGNATURES: usize = 36;
const U128: (&str, &str) = ("u128", "unsigned __int128");
const WITH_QUADS: Settings = Settings {
    wide_scalars: &[U128, ("f128", "long double")],
    vector_sizes: &[8, 16],
    variadic: true,
    convention: [""; 2],
};
const WITHOUT_QUADS: Settings = Settings { wide_scalars: &[U128], variadic: false, ..WITH_QUADS };
const SYSTEM_V: Settings = Settings {
    wide_scalars: &[U128, ("f80", "long double"), ("f128", "_Float128")],
    vector_sizes: &[4, 8, 16, 32],
    ..WITH_QUADS
};
const THRUSTC: &str = "thrustc -mode unstable --disable-all-warnings main.thrust";

/// `LEVEL` in a step is `-O0` or `-O1`. The last step runs the program.
fn agree(settings: Settings, steps: &[&str]) {
    for seed in 0..std::env::var("ABI_SEEDS").map_or(1, |count| count.parse().unwrap()) {
        let [thrust, c] = Programs::new(settings, seed, SIGNATURES).text;
        let project = Project::new(&thrust).with("twin.c", &c);
        let level = if seed % 2 == 0 { "-O0" } else { "-O1" };
        let outputs: Vec<String> = steps.iter().map(|step| project.tool(&step.replace("LEVEL", level)).ok()).collect();
        assert_eq!(outputs.last().unwrap(), "done\n", "seed {seed}");
    }
}

fn agree_with_gcc(settings: Settings, our_flags: &str, their_flags: &str) {
    let build = format!("{THRUSTC} LEVEL {our_flags} twin.o");
    agree(settings, &[&format!("gcc -w -Wno-psabi -c twin.c {their_flags}"), &build, "./a.out"]);
}

/// Clang's optimised code relies on narrow arguments being extended.
fn agree_with_clang(settings: Settings, triple: &str) {
    let build = format!("{THRUSTC} LEVEL -target-triple {triple} twin.o -o a.out");
    agree(settings, &[&format!("clang-22 -w -O1 --target={triple} -c twin.c"), &build, &emulating(triple, "a.out")]);
}

/// Both compilers lower the calls for a system that cannot run here. The results then run on Linux, where they meet
/// only if both chose the same registers and memory.
fn lower_like_clang(settings: Settings, triple: &str, linux: &str, run: &str) {
    let ours = format!("{THRUSTC} LEVEL -target-triple {triple} -emit llvm-ir -o ours.ll");
    let theirs = format!("clang-22 -w -O1 -fno-stack-protector --target={triple} -S -emit-llvm twin.c -o theirs.ll");
    let link = format!("clang-22 -w --target={linux} -fuse-ld=lld ours.ll theirs.ll");
    agree(settings, &[&ours, &theirs, "sed -i /^target/d ours.ll theirs.ll", &link, run]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn system_v_agrees_with_gcc() {
    agree_with_gcc(SYSTEM_V, "", "");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn system_v_agrees_with_gcc_on_this_processors_vectors() {
    agree_with_gcc(Settings { vector_sizes: &[16, 32, 64], ..SYSTEM_V }, "-cpu native", "-march=native");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_win64_convention_agrees_with_gcc() {
    let convention = ["@convention(\"Win64\")", "__attribute__((ms_abi))"];
    agree_with_gcc(Settings { convention, vector_sizes: &[16], ..WITHOUT_QUADS }, "", "");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn windows_agrees_with_clang() {
    lower_like_clang(WITHOUT_QUADS, "x86_64-pc-windows-msvc", "x86_64-linux-gnu", "./a.out");
}

#[test]
fn aarch64_agrees_with_clang() {
    agree_with_clang(Settings { vector_sizes: &[4, 8, 16, 32], ..WITH_QUADS }, AARCH64);
}

#[test]
fn apple_agrees_with_clang() {
    lower_like_clang(WITHOUT_QUADS, "arm64-apple-macosx", AARCH64, &emulating(AARCH64, "a.out"));
}

#[test]
fn risc_v_agrees_with_clang() {
    agree_with_clang(Settings { vector_sizes: &[4, 8, 16, 32], ..WITH_QUADS }, RISCV64);
}

#[test]
fn webassembly_agrees_with_clang() {
    agree_with_clang(WITH_QUADS, WASM32);
}

#[test]
fn without_rules_an_aggregate_does_not_cross_to_c() {
    let declared = "struct P { x: s32, y: s32 }\nfn take(p: P) @extern(\"take\");\nfn own(p: P) P { return p; }\n";
    let calling = |callee| Project::new(&format!("{declared}fn f(p: ptr[P]) @public {{ {callee}(deref p); }}"));
    calling("own").thrustc("-c main.thrust -target mips").ok();
    calling("take").thrustc("-c main.thrust -target mips").fails("cannot pass `P` to or from C").says("main.thrust:4");
    let exported = Project::new(&format!("{declared}fn f(p: P) @public @entrypoint {{}}"));
    exported.thrustc("-c main.thrust -target powerpc64le").fails("cannot pass `P`");
}
