//! Mistakes about where a local variable lives.

use thrust_diagnostics::Span;

use crate::analyzer::{Analyzer, warning};
use crate::expr::{Kind, NodeId};
use crate::stmt::VariableId;

const MEBIBYTE: u64 = 1 << 20;
/// The usual size of the main thread's whole stack.
const STACK_MEBIBYTES: u64 = 8;

impl Analyzer<'_> {
    /// Warns of a result that points into the frame that is ending.
    pub fn lint_result(&mut self, result: NodeId, span: Span) {
        let mut node = result;
        while let Kind::Reinterpret(inner) = self.nodes[node].kind {
            node = inner;
        }
        let (owner, help) = match self.nodes[node].kind {
            _ if !self.types.is_pointer_like(self.ty(result)) => return,
            Kind::Storage(_) => (self.nodes[node].span, "return a `fixed[…]` value, or keep the elements in a static"),
            Kind::AddressOf { place, .. } => {
                let Kind::Variable(id) = self.nodes[self.outermost(place)].kind else { return };
                if self.variables[id].is_on_heap {
                    return;
                }
                (self.variables[id].name.span, "return the value, or give the variable `@heap` and free it later")
            }
            _ => return,
        };
        let diagnostic = warning("W0041", "this returns the address of the function's own storage").at(span, "");
        self.warn(diagnostic.also(owner, "this ends with the call").help(help));
    }

    pub fn lint_stack_use(&mut self, id: VariableId) {
        let size = self.layout(self.variables[id].ty).size / MEBIBYTE;
        let variable = &self.variables[id];
        if size >= STACK_MEBIBYTES && !variable.is_on_heap {
            let diagnostic = warning("W0042", format!("`{}` takes {size} MiB of stack", self.text(variable.name)))
                .at(variable.name.span, format!("a thread usually has {STACK_MEBIBYTES} MiB in all"));
            self.warn(diagnostic.help("give it `@heap`, or make it a `static mut`"));
        }
    }
}
