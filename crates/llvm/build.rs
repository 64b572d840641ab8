//! Compiles the shim against the LLVM that `llvm-sys` found, and links lld.

use std::process::Command;

fn main() {
    let llvm_config = std::env::var("DEP_LLVM_22_CONFIG_PATH").expect("llvm-sys finds LLVM 22: run scripts/setup");
    let output = Command::new(llvm_config).arg("--cxxflags").output().expect("llvm-config runs");
    let mut build = cc::Build::new();
    for flag in String::from_utf8_lossy(&output.stdout).split_whitespace() {
        build.flag(flag);
    }
    // The linker may prefer the shim's copies of LLVM's inline functions, so a release has to optimise them.
    build.cpp(true).debug(false).warnings(false).define("NDEBUG", None);
    build.files(["shim/shim.cpp", "shim/masked_stores.cpp", "shim/version_loops.cpp"]).compile("thrust_shim");
    println!("cargo:rerun-if-changed=shim");
    println!("cargo:rustc-link-search=native={}", std::env::var("DEP_LLVM_22_LIBDIR").expect("set with the path"));
    println!("cargo:rustc-link-lib=static=lldELF");
    println!("cargo:rustc-link-lib=static=lldCommon");
}
