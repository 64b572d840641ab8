//! The outside judges.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use libtest_mimic::Failed;

pub type Outcome<T = ()> = Result<T, Failed>;

pub static PTXAS: LazyLock<Outcome<String>> = LazyLock::new(|| install("ptxas"));
pub static SWIFTSHADER: LazyLock<Outcome<String>> = LazyLock::new(|| install("swiftshader"));

fn install(tool: &str) -> Outcome<String> {
    let output = Command::new(crate::case::root().join(format!("scripts/install-{tool}"))).output()?;
    if !output.status.success() {
        return Err(format!("cannot install {tool}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

/// Gives the standard output of a command that has to succeed without a word on standard error.
pub fn quietly(command: &mut Command) -> Outcome<String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() && stderr.is_empty() {
        Ok(stdout)
    } else {
        Err(format!("{command:?}: {}\n{stdout}{stderr}", output.status).into())
    }
}

/// Writes a module into the folder, and has `spirv-val` judge it.
pub fn valid_module(compiler: &mut Command, environment: &str, folder: &Path) -> Outcome<PathBuf> {
    let module = folder.join(format!("{environment}.spv"));
    quietly(compiler.args(["-emit", "spirv", "--spirv-env", environment, "-o"]).arg(&module))?;
    quietly(Command::new("spirv-val").args(["--target-env", environment]).arg(&module))?;
    Ok(module)
}
