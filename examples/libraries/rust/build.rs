//! Compiles the Thrust library, and has Cargo watch every file that went into it.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let (library, depfile) = (out.join("libnumerics.a"), out.join("numerics.d"));
    let mut thrustc = Command::new(env::var_os("THRUSTC").unwrap_or("thrustc".into()));
    thrustc.args(["-O3", "-emit", "static", "../numerics.thrust", "-o"]).arg(library).arg("--depfile").arg(&depfile);
    assert!(thrustc.status().expect("thrustc is on the PATH, or THRUSTC names it").success());

    // After the first rule, each input has a line of its own that ends in a colon.
    let rules = std::fs::read_to_string(depfile).expect("thrustc wrote it");
    for input in rules.lines().filter_map(|line| line.strip_suffix(':')) {
        println!("cargo::rerun-if-changed={}", input.replace("\\ ", " "));
    }
    println!("cargo::rerun-if-env-changed=THRUSTC");
    println!("cargo::rustc-link-search=native={}", out.display());
    println!("cargo::rustc-link-lib=static=numerics");
}
