//! The formatter. This file lays out lines and places comments between them.

mod operand;
mod statement;

use std::fmt::{self, Write};

use crate::{Comment, Expr, Instruction, Module, Operand, Spacing, Span};

const INDENT: &str = "    ";
/// A list goes on in a new line once it has passed this column.
const WRAP_COLUMN: usize = 104;

struct Printer<'p, 'a> {
    out: &'p mut dyn Write,
    /// Those not printed yet.
    comments: &'p [Comment<'a>],
    depth: usize,
    column: usize,
    started: bool,
    in_line_comment: bool,
}

impl Write for Printer<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.column += text.len();
        self.out.write_str(text)
    }
}

impl<'p, 'a> Printer<'p, 'a> {
    fn new(out: &'p mut dyn Write, comments: &'p [Comment<'a>]) -> Self {
        Printer { out, comments, depth: 0, column: 0, started: false, in_line_comment: false }
    }

    fn new_line(&mut self, depth: usize, blank_before: bool) -> fmt::Result {
        if self.started {
            self.out.write_str(if blank_before { "\n\n" } else { "\n" })?;
        }
        (self.column, self.started, self.in_line_comment) = (0, true, false);
        (0..depth).try_for_each(|_| self.write_str(INDENT))
    }

    fn has_comment_before(&self, offset: u32) -> bool {
        self.comments.first().is_some_and(|comment| comment.span.start < offset)
    }

    /// The caller starts a new line afterwards.
    fn comments_before(&mut self, offset: u32, depth: usize) -> fmt::Result {
        while self.has_comment_before(offset) {
            let comment = self.comments[0];
            self.comments = &self.comments[1..];
            if comment.spacing == Spacing::SameLine && self.started && !self.in_line_comment {
                self.write_str(" ")?;
            } else {
                self.new_line(depth, comment.spacing == Spacing::BlankLine)?;
            }
            self.write_str(comment.text)?;
            self.in_line_comment = !comment.text.starts_with("/*");
        }
        Ok(())
    }

    /// Starts the line of the node at `span`, after the comments that precede it.
    fn line(&mut self, span: Span, depth: usize, blank_before: bool) -> fmt::Result {
        self.comments_before(span.start, depth)?;
        self.new_line(depth, blank_before)
    }

    /// Prints the items one level deeper, then `}` on a line of its own.
    fn closed_by_brace(&mut self, end: u32, items: impl FnOnce(&mut Self) -> fmt::Result) -> fmt::Result {
        self.depth += 1;
        items(self)?;
        self.comments_before(end, self.depth)?;
        self.depth -= 1;
        self.new_line(self.depth, false)?;
        self.write_str("}")
    }

    /// Items with commas between them. The line breaks where it is full, and where a comment stood.
    fn list<T>(
        &mut self,
        items: &[T],
        span: impl Fn(&T) -> Span,
        mut print: impl FnMut(&mut Self, &T) -> fmt::Result,
    ) -> fmt::Result {
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.write_str(",")?;
                if self.column > WRAP_COLUMN || self.has_comment_before(span(item).start) {
                    self.line(span(item), self.depth + 1, false)?;
                } else {
                    self.write_str(" ")?;
                }
            }
            print(self, item)?;
        }
        Ok(())
    }

    /// Items with commas between them, on one line.
    fn joined<T: fmt::Display>(&mut self, items: impl IntoIterator<Item = T>) -> fmt::Result {
        let mut separator = "";
        items.into_iter().try_for_each(|item| write!(self, "{}{item}", std::mem::replace(&mut separator, ", ")))
    }

    fn optional(&mut self, before: &str, value: Option<impl fmt::Display>, after: &str) -> fmt::Result {
        value.map_or(Ok(()), |value| write!(self, "{before}{value}{after}"))
    }
}

/// Formatted PTX. Parsing it gives the same tree, and formatting that gives the same text.
impl fmt::Display for Module<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer::new(out, &self.comments);
        printer.statements(&self.statements)?;
        printer.comments_before(u32::MAX, 0)?;
        if printer.started { printer.write_str("\n") } else { Ok(()) }
    }
}

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printer { started: true, ..Printer::new(out, &[]) }.instruction(self)
    }
}

impl fmt::Display for Operand<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printer { started: true, ..Printer::new(out, &[]) }.operand(self)
    }
}

impl fmt::Display for Expr<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printer::new(out, &[]).expression(self, 0)
    }
}
