//! Answers to the flags that ask something instead of building.

use thrust_diagnostics::Diagnostic;
use thrust_llvm::Target;

use crate::{Options, Request, Result, VERSION, explanation};

/// The text to print, without a last line break. `None` for help, which the caller lays out.
pub fn answer(request: &Request, options: &Options) -> Result<Option<String>> {
    Ok(Some(match request {
        Request::Help(_) => return Ok(None),
        Request::Version => VERSION.to_owned(),
        Request::Explain(code) => explanation(code).ok_or_else(|| unknown_code(code))?.to_owned(),
        Request::Targets => {
            let rows = thrust_llvm::architectures().into_iter().map(|(name, about)| format!("{name:<12} {about}"));
            rows.collect::<Vec<_>>().join("\n")
        }
        Request::Processors => Target::new(&options.target)?.cpus().join("\n"),
        Request::HostTriple => thrust_llvm::host_triple(),
        Request::HostFeatures => thrust_llvm::host_features(),
        Request::Passes => thrust_llvm::pass_names().trim_end().to_owned(),
    }))
}

fn unknown_code(code: &str) -> Diagnostic {
    Diagnostic::error(format!("no diagnostic has the code `{code}`")).help("a code looks like `E0020` or `W0005`")
}
