//! Lists the files of `std/`, so that the library travels inside the executable.

use std::fmt::Write;
use std::path::{Path, PathBuf};

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../std");
    println!("cargo::rerun-if-changed={}", root.display());
    let mut table = String::from("&[\n");
    for entry in walkdir::WalkDir::new(&root).sort_by_file_name() {
        let path = entry.expect("`std` is readable").into_path();
        if path.extension().is_some_and(|extension| extension == "thrust") {
            let name = path.strip_prefix(&root).expect("the walk stays below its root");
            writeln!(table, "    ({name:?}, include_bytes!({path:?})),").expect("a string takes any text");
        }
    }
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    std::fs::write(out.join("library.rs"), table + "]").expect("OUT_DIR is writable");
}
