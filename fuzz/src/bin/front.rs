//! Thrust source, through the whole front end. Every diagnostic renders, and a program without errors is valid IR.
#![no_main]

use std::io;
use std::path::{Path, PathBuf};

use thrust_diagnostics::{Diagnostic, FileId, SourceMap, render_json};
use thrust_ir::{DataLayout, Signature, Types};
use thrust_sema::{CHeader, HostFile, MachineFact, Options, Target};

const INPUT: &str = "input.thrust";

/// Offers the input and the library, and nothing else of this machine.
struct Host<'a>(&'a [u8]);

impl thrust_sema::Host for Host<'_> {
    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        if path == Path::new(INPUT) { Ok(self.0.to_vec()) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    fn canonical(&mut self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.into())
    }

    fn library(&mut self, relative: &str) -> Option<HostFile> {
        let path = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../std")).join(relative);
        Some(HostFile { bytes: std::fs::read(&path).ok().filter(|_| !relative.starts_with('/'))?, path })
    }

    fn library_files(&mut self) -> Vec<String> {
        vec!["io.thrust".into()]
    }

    fn import_c(&mut self, _: &str, _: &Path) -> Result<CHeader, Vec<Diagnostic>> {
        Err(vec![Diagnostic::error("there are no headers here")])
    }

    fn intrinsic(&mut self, name: &str, _: &Signature, _: &Types) -> Result<String, Box<Diagnostic>> {
        Ok(name.into())
    }

    fn directive(&mut self, _: FileId, _: &str) -> Result<(), Box<Diagnostic>> {
        Ok(())
    }

    fn machine_fact(&mut self, _: MachineFact) -> Option<u64> {
        Some(64)
    }

    fn machine_name(&mut self) -> Option<String> {
        None
    }
}

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    thrust_fuzz::mutate_text(data, size, max_size, seed)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (triple, cpu) = ("x86_64-unknown-linux-gnu".into(), "x86-64".into());
    let target = Target { triple, cpu, features: vec!["sse2".into()], layout: DataLayout::X86_64 };
    let options = Options {
        target,
        unstable: true,
        debug_build: false,
        checked_build: true,
        needs_main: false,
        offers_python: true,
    };
    let mut sources = SourceMap::default();
    let analysis = thrust_sema::analyze(&[INPUT.into()], &options, &mut Host(bytes), &mut sources);
    analysis.diagnostics.iter().take(5).for_each(|diagnostic| drop(render_json(diagnostic, &sources)));
    match analysis.program {
        Some(program) => thrust_ir::verify(&program).expect("valid IR"),
        None => assert!(analysis.diagnostics.iter().any(Diagnostic::is_error), "a failure without an error"),
    }
});
