//! Where an operation comes from.

use std::fmt::{self, Write};
use std::rc::Rc;

use thrust_diagnostics::Span;

use crate::source::ast::Position;

#[derive(Clone, Debug)]
pub struct Location {
    /// What MLIR's text says.
    pub origin: Origin,
    /// What an excerpt shows.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Unknown,
    File {
        name: Rc<str>,
        line: u32,
        column: u32,
    },
    /// Something that was inlined, and the call that it replaced.
    Inlined(Rc<[Origin; 2]>),
    /// The inside of a `loc(…)` in MLIR input.
    Written(Rc<str>),
}

impl Location {
    pub const UNKNOWN: Location = Location { origin: Origin::Unknown, span: Span::NONE };

    pub fn in_file(name: &Rc<str>, at: Position) -> Location {
        Location { origin: Origin::File { name: name.clone(), line: at.line, column: at.column }, span: at.span }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.origin, Origin::Unknown)
    }

    pub(crate) fn inlined_at(&self, call: &Location) -> Location {
        Location { origin: Origin::Inlined(Rc::new([self.origin.clone(), call.origin.clone()])), span: self.span }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "loc({})", self.origin)
    }
}

impl Origin {
    /// The innermost place, and then each call that it was inlined through.
    pub fn stack(&self) -> Vec<&Origin> {
        let (mut stack, mut inner) = (Vec::new(), self);
        while let Origin::Inlined(pair) = inner {
            stack.push(&pair[1]);
            inner = &pair[0];
        }
        stack.push(inner);
        stack.reverse();
        stack
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Origin::Unknown => f.write_str("unknown"),
            Origin::File { name, line, column } => write!(f, "{}:{line}:{column}", Quoted(name)),
            Origin::Written(text) => f.write_str(text),
            Origin::Inlined(_) => {
                let stack = self.stack();
                let calls = stack.len() - 1;
                stack[..calls].iter().try_for_each(|callee| write!(f, "callsite({callee} at "))?;
                write!(f, "{}{}", stack[calls], ")".repeat(calls))
            }
        }
    }
}

/// A string literal of MLIR.
pub(super) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for byte in self.0.bytes() {
            match byte {
                b'\\' => f.write_str("\\\\")?,
                b' '..=b'~' if byte != b'"' => f.write_char(byte.into())?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_char('"')
    }
}
