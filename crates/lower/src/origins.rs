//! Where inlined instructions came from.
//!
//! An inlined instruction's span is a handle into [`Origins`], so every later pass keeps the chain of calls just by
//! copying spans.

use thrust_diagnostics::{Diagnostic, Span};
use thrust_ir::FunctionId;

/// No source text reaches this far.
const HANDLE: u32 = u32::MAX;
/// How many calls a diagnostic shows at each end of a long chain.
const SHOWN_CALLS: usize = 5;

/// One inlined copy of a function.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub function: FunctionId,
    pub name: String,
    pub is_library: bool,
    /// A handle. `None` for the function that the others were inlined into.
    pub call: Option<Span>,
    pub depth: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Origins {
    sites: Vec<Site>,
    spans: Vec<(Span, u32)>,
}

impl Origins {
    pub(crate) fn enter(&mut self, site: Site) -> u32 {
        self.sites.push(site);
        self.sites.len() as u32 - 1
    }

    pub(crate) fn handle(&mut self, span: Span, site: u32) -> Span {
        if self.spans.last() != Some(&(span, site)) {
            self.spans.push((span, site));
        }
        Span { start: HANDLE, end: self.spans.len() as u32 - 1 }
    }

    /// The source span and its function, then each call on the way to it, innermost first.
    pub(crate) fn chain(&self, handle: Span) -> impl Iterator<Item = (Span, &Site)> {
        let resolve = |handle: Span| {
            let &(span, site) = self.spans.get(handle.end as usize).filter(|_| handle.start == HANDLE)?;
            Some((span, &self.sites[site as usize]))
        };
        std::iter::successors(resolve(handle), move |(_, site)| resolve(site.call?))
    }

    /// The chain from its innermost step in the user's own code, or whole if it has none.
    fn user_chain(&self, handle: Span) -> impl Iterator<Item = (Span, &Site)> {
        let in_library = self.chain(handle).position(|(_, site)| !site.is_library).unwrap_or(0);
        self.chain(handle).skip(in_library)
    }

    /// The innermost place in the user's own code that leads to an instruction.
    pub fn position(&self, handle: Span) -> Span {
        self.user_chain(handle).next().map_or(handle, |(span, _)| span)
    }

    /// An error at an instruction, with the calls that lead to it.
    pub fn error(&self, handle: Span, message: impl Into<String>, label: impl Into<String>) -> Diagnostic {
        let mut error = Diagnostic::error(message).at(self.position(handle), label);
        let chain: Vec<_> = self.user_chain(handle).collect();
        let calls = chain.len().saturating_sub(1);
        for (step, pair) in chain.windows(2).enumerate() {
            let ((_, callee), (call, caller)) = (pair[0], pair[1]);
            if step < SHOWN_CALLS || step + SHOWN_CALLS >= calls {
                error = error.via(call, format!("`{}` calls `{}` here", caller.name, callee.name));
            }
        }
        if calls > 2 * SHOWN_CALLS {
            error = error.note(format!("{} calls in the middle are not shown", calls - 2 * SHOWN_CALLS));
        }
        let entered = self.chain(handle).take_while(|(_, site)| site.is_library).last();
        match entered {
            Some((_, site)) if site.call.is_some() => error.note(format!("it happens inside `{}`", site.name)),
            _ => error,
        }
    }
}
