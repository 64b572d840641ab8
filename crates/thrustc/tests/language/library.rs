//! A program checks only what it reaches of `std`, so this checks the rest, and the branches for other systems.

use std::process::Command;

use crate::case::{files, root};

pub const TARGETS: [&str; 6] = [
    "x86_64-unknown-linux-gnu",
    "i686-unknown-linux-gnu",
    "x86_64-unknown-freebsd",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
    "wasm32-wasi",
];

pub fn check(target: &str) -> Result<(), String> {
    // These two declare operations of the compiler's own, which a program's files cannot.
    let is_built_in = |path: &std::path::PathBuf| {
        ["std/gpu", "std/tensor"].iter().any(|name| path.with_extension("").starts_with(name))
    };
    let output = Command::new(env!("CARGO_BIN_EXE_thrustc"))
        .current_dir(root())
        .args(["check", "-mode", "unstable", "-target-triple", target])
        .args(files("std", "thrust").into_iter().filter(|path| !is_built_in(path)))
        .output()
        .unwrap();
    match output.status.success() && output.stderr.is_empty() {
        true => Ok(()),
        false => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
    }
}
