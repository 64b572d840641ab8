//! Diagnostics written to files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use thrust_diagnostics::{Style, render};

use crate::files::FileKind;
use crate::ledger::Ledger;
use crate::{Options, Outcome, Result};

fn ledger(options: &Options) -> Ledger<'_> {
    Ledger(options.export.directory.as_deref().unwrap_or(Path::new("diagnostics")))
}

fn path_for(folder: &str, source: &Path) -> PathBuf {
    let mut name = source.file_stem().unwrap_or_default().to_owned();
    name.push(".txt");
    Path::new(folder).join(name)
}

pub(crate) fn clean(options: &Options) -> Result<()> {
    let folders = ["errors", "warnings"].into_iter().filter(|_| options.export.clean);
    folders.into_iter().try_for_each(|folder| ledger(options).clean(folder.as_ref()))
}

pub(crate) fn write(options: &Options, outcome: &Outcome) -> Result<()> {
    let Some(first) = options.sources.first() else { return Ok(()) };
    let sources = &outcome.sources;
    for (wanted, folder) in [(options.export.errors, "errors"), (options.export.warnings, "warnings")] {
        if !wanted {
            continue;
        }
        let mut texts: BTreeMap<PathBuf, String> = BTreeMap::new();
        for diagnostic in outcome.diagnostics.iter().filter(|found| found.is_error() == (folder == "errors")) {
            let source = sources.file_of(diagnostic.span()).map_or(first.as_path(), |file| sources.file(file).path());
            *texts.entry(path_for(folder, source)).or_default() += &render(diagnostic, sources, Style::Plain);
        }
        // A file that has been mended keeps no report from before.
        for path in sources.files().map(|(_, file)| path_for(folder, file.path())) {
            if !texts.contains_key(&path) {
                ledger(options).clean(&path)?;
            }
        }
        for (path, text) in texts {
            ledger(options).write(&path, text.as_bytes(), FileKind::Data)?;
        }
    }
    Ok(())
}
