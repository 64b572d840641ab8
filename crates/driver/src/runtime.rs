//! The runtime library, which only programs with kernels or tensors link.

use std::path::Path;

use thrust_diagnostics::Diagnostic;
use thrust_ir::{Item, Program, World};
use thrust_runtime_object::{OBJECT, PREFIX};

use crate::Result;
use crate::codegen::Object;
use crate::failure::IoContext;

use crate::pipeline::Build;

pub(crate) const NAME: &str = "thrust-runtime.o";

pub(crate) fn is_used(program: &Program, world: World<'_>) -> bool {
    let is_runtime = |item: Item| !program.defines(item) && program.symbol(item).starts_with(PREFIX);
    let mut reached = false;
    if program.items().any(is_runtime) {
        program.reach(program.roots(world), |item| {
            reached |= is_runtime(item);
            Some(item)
        });
    }
    reached
}

impl Build<'_> {
    /// Whether an object or archive on the command line names one of its symbols, as what `-c` makes of kernels does.
    pub fn given_objects_use_runtime(&self) -> bool {
        let paths = self.options.link.arguments.iter().map(Path::new);
        let objects = paths.filter(|path| path.extension().is_some_and(|kind| kind == "o" || kind == "a"));
        objects.flat_map(std::fs::read).any(|bytes| bytes.windows(PREFIX.len()).any(|part| part == PREFIX.as_bytes()))
    }

    /// The compiler carries the library for its own machine. One for another target comes from `-tools-dir`.
    pub fn runtime_object(&self) -> Result<Object> {
        let name = NAME.to_owned();
        if self.target.is_host() {
            return Ok(Object { name, bytes: OBJECT.to_vec() });
        }
        let file = format!("thrust-runtime-{}.o", self.target.arch());
        match self.options.tools_dir.as_ref().map(|directory| directory.join(&file)).filter(|path| path.is_file()) {
            Some(path) => Ok(Object { name, bytes: std::fs::read(&path).or_cannot("read", &path)? }),
            None => Err(Diagnostic::error(format!("there is no runtime library for `{}`", self.target.triple()))
                .note("kernels and tensors need it")
                .help(format!("build `{file}` as docs/targets.md describes, and name its directory with `-tools-dir`"))
                .into()),
        }
    }
}
