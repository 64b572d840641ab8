//! Linking against this machine's C library with the lld that the compiler carries.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Image, Job, link_failed};
use crate::Result;

/// Where the C library and GCC's support files lie.
pub(super) struct System {
    loader: &'static str,
    libc: PathBuf,
    gcc: PathBuf,
}

impl System {
    /// `None` on a system that is laid out otherwise than Debian and its relatives.
    pub fn find() -> Option<System> {
        let (multiarch, loader) = match std::env::consts::ARCH {
            "x86_64" => ("x86_64-linux-gnu", "/lib64/ld-linux-x86-64.so.2"),
            "aarch64" => ("aarch64-linux-gnu", "/lib/ld-linux-aarch64.so.1"),
            _ => return None,
        };
        let libc = Path::new("/usr/lib").join(multiarch);
        let versions = Path::new("/usr/lib/gcc").join(multiarch).read_dir().ok()?.flatten().map(|entry| entry.path());
        let number = |path: &PathBuf| path.file_name()?.to_str()?.split('.').next()?.parse::<u32>().ok();
        let gcc = versions.filter(|path| path.join("crtbeginS.o").is_file()).max_by_key(number)?;
        libc.join("Scrt1.o").is_file().then_some(System { loader, libc, gcc })
    }

    pub fn link(&self, job: &Job<'_>) -> Result<()> {
        let (kind, start, suffix) = match (job.image, job.position_independent) {
            (Image::Shared { .. }, _) => ("-shared", None, "S"),
            (Image::Executable, true) => ("-pie", Some("Scrt1.o"), "S"),
            (Image::Executable, false) => ("-no-pie", Some("crt1.o"), ""),
        };
        let common = ["--threads=1", "--eh-frame-hdr", "--hash-style=gnu", "--gc-sections", "--no-undefined", kind];
        let mut arguments: Vec<OsString> = common.map(OsString::from).into();
        arguments.extend(job.flags.iter().cloned());
        arguments.extend(["-o".into(), job.output.clone().into()]);
        if let Some(start) = start {
            arguments.extend(["-dynamic-linker".into(), self.loader.into(), self.libc.join(start).into()]);
        }
        arguments.extend([self.libc.join("crti.o"), self.gcc.join(format!("crtbegin{suffix}.o"))].map(OsString::from));
        arguments.extend(job.objects.iter().map(OsString::from));
        arguments.extend(["-L".into(), self.gcc.clone().into(), "-L".into(), self.libc.clone().into()]);
        arguments.extend(["--as-needed", "-lm", "-lgcc", "-lgcc_s", "--no-as-needed", "-lc"].map(OsString::from));
        arguments.extend([self.gcc.join(format!("crtend{suffix}.o")), self.libc.join("crtn.o")].map(OsString::from));
        thrust_llvm::link_elf(&arguments).map_err(|said| link_failed(job.without_scratch(&said)).into())
    }
}
