//! Builds `thrust-runtime` with settings of its own, and merges it with Rust's standard library into one object.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"))
}

/// One of the target's binary utilities, under the name that Debian gives it.
fn binutils(name: &str) -> Command {
    let prefix = format!("{}-linux-gnu-", variable("CARGO_CFG_TARGET_ARCH"));
    Command::new(if variable("TARGET") == variable("HOST") { name.to_owned() } else { prefix + name })
}

/// Gives the archive.
fn build(workspace: &Path, directory: &Path) -> PathBuf {
    let target = variable("TARGET");
    // Equal sources give equal programs, wherever the compiler was built.
    let homes = [(workspace.to_owned(), "thrust"), (variable("CARGO_HOME").into(), "cargo")];
    let flags = homes.map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display()));
    run(Command::new(variable("CARGO"))
        .args([
            "rustc",
            "--quiet",
            "--locked",
            "--package=thrust-runtime",
            "--profile=runtime",
            "--crate-type=staticlib",
        ])
        .args(["--target", &target, "--target-dir"])
        .arg(directory)
        .current_dir(workspace)
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        // Clippy's wrapper would check the library instead of building it.
        .env_remove("RUSTC_WORKSPACE_WRAPPER"));
    directory.join(target).join("runtime/libthrust_runtime.a")
}

fn main() {
    let out = PathBuf::from(variable("OUT_DIR"));
    let manifest = PathBuf::from(variable("CARGO_MANIFEST_DIR"));
    let workspace = manifest.ancestors().nth(2).expect("this crate lies in the workspace");
    println!("cargo::rerun-if-changed=../runtime/src");
    println!("cargo::rerun-if-changed=../runtime/Cargo.toml");

    // OUT_DIR is <target>/<profile>/build/<package>/out. All profiles share one nested build.
    let is_usual_layout = out.ancestors().nth(2).is_some_and(|build| build.ends_with("build"));
    let nested = out.ancestors().nth(if is_usual_layout { 4 } else { 0 }).unwrap_or(&out).join("runtime-object");
    let (archive, object) = (build(workspace, &nested), out.join("runtime.o"));

    // One symbol brings in the library, which link-time optimisation has made one member of the archive.
    run(binutils("ld").args(["-r", "--force-group-allocation", "-u", "thrust_rt_at", "-o"]).args([&object, &archive]));
    // Hidden, the standard library's symbols cannot clash with those of a Rust program that links a Thrust library.
    run(binutils("objcopy")
        .args(["--wildcard", "--keep-global-symbol=thrust_rt_*", "--strip-unneeded"])
        .args(["--remove-section=.llvmbc", "--remove-section=.llvmcmd"])
        .arg(&object));
}
