//! NVIDIA's assembler, as the judge of what is valid.

use std::process::Command;
use std::sync::LazyLock;

static PTXAS: LazyLock<String> = LazyLock::new(|| {
    let installed = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/install-ptxas")).output().unwrap();
    assert!(installed.status.success(), "{}", String::from_utf8_lossy(&installed.stderr));
    String::from_utf8(installed.stdout).unwrap().trim().to_owned()
});

/// Gives the assembler's complaint, if it has one.
pub fn assemble(text: &str, architecture: &str) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.ptx"), text).unwrap();
    let mut command = Command::new(&*PTXAS);
    // Relocatable code, which `.extern` needs, is younger than PTX 1.
    command.args((!text.starts_with(".version 1.")).then_some("-c"));
    let output = command.args(["-O0", "-arch", architecture, "in.ptx"]).current_dir(&folder).output().unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
}
