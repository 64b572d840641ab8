//! Links the compiler at a fixed address: relocating LLVM's tables would take most of its start-up time.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-bins=-no-pie");
}
