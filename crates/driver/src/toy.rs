//! A Toy program as the input of a build.

use std::path::Path;

use thrust_ir::Program;

use crate::failure::{IoContext, fail};
use crate::host::read_source;
use crate::outputs::unique_names;
use crate::pipeline::{Build, Root, forms};
use crate::{Artefact, Result};

fn is_toy(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "toy")
}

impl Build<'_> {
    pub fn has_toy_source(&self) -> bool {
        self.options.sources.iter().any(|path| is_toy(path))
    }

    pub fn analyse_toy(&mut self) -> Result<(Program, Vec<Root>)> {
        let [path] = &self.options.sources[..] else {
            return fail("a Toy file is a whole program, so it has to be the only source file");
        };
        if forms(&self.options.file).any(|form| matches!(form, Artefact::Tokens { .. } | Artefact::Tree { .. })) {
            return fail("the tree of a Toy file comes from `thrustc toy -emit=ast`");
        }
        self.observer.phase("checking");
        // Toy takes any bytes in a comment.
        let text = String::from_utf8_lossy(&read_source(path).or_cannot("read", path)?).into_owned();
        let file = self.sources.add(path, text.into_bytes())?;
        self.files_read.push(path.clone());
        let mut program = Program::new(self.target.data_layout().clone());
        let unit =
            thrust_toy::translate(self.sources, file, &mut program).map_err(thrust_toy::Error::into_diagnostic)?;
        Ok((program, unique_names([path.as_path()].into_iter()).into_iter().map(|name| Root { unit, name }).collect()))
    }
}
