//! The commands that compile Thrust.

use std::ffi::OsString;

use thrust_diagnostics::SourceMap;
use thrust_driver::flags::{self, Flag};
use thrust_driver::{Options, Request, Result};

use crate::progress::Progress;
use crate::reference::help;
use crate::{clipboard, terminal};

/// Applies the arguments to a command's options, does what they say, and gives the exit status.
pub fn main(mut options: Options, arguments: &[OsString]) -> i32 {
    flags::parse(&mut options, arguments.iter().cloned()).and_then(|()| perform(&options)).unwrap_or_else(|failure| {
        terminal::show(&failure.0, &SourceMap::default(), &options.report);
        1
    })
}

fn perform(options: &Options) -> Result<i32> {
    if let Some(request) = &options.request {
        terminal::print(answer(request, options)?.as_bytes())?;
        return Ok(0);
    }
    let (mut outcome, timings) = Progress::watch(&options.report, |progress| thrust_driver::compile(options, progress));
    let failed = outcome.failed();
    outcome.diagnostics.splice(..0, flags::warnings(options));
    if options.report.clipboard && !failed {
        outcome.diagnostics.extend(clipboard::copy(options, &outcome.printed).err().map(|warning| *warning));
    }
    terminal::show(&outcome.diagnostics, &outcome.sources, &options.report);
    if options.report.timings && !options.report.quiet {
        eprint!("{timings}");
    }
    terminal::print(&outcome.printed)?;
    match outcome.runnable {
        Some(program) if !failed => program.execute(),
        _ => Ok(failed.into()),
    }
}

fn answer(request: &Request, options: &Options) -> Result<String> {
    Ok(match (thrust_driver::answer(request, options)?, request) {
        (Some(text), _) => text + "\n",
        (None, Request::Help(Some(topic))) => help::topic(Flag::of_topic(topic)?),
        (None, _) => help::overview(),
    })
}
