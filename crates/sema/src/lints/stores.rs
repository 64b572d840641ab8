//! Finds assignments whose value nothing can read: those that the same block overwrites, and those after a
//! variable's last read. Also finds variables that are read and never assigned.

use thrust_diagnostics::Span;

use crate::analyzer::{Analyzer, warning};
use crate::expr::{Kind, NodeId};
use crate::stmt::{Position, VariableId};

const PARAMETER_IS_COPY: &str = "a parameter is a copy: to change the caller's variable, take a pointer to it";

#[derive(Clone, Copy)]
struct Store {
    span: Span,
    position: Position,
    /// How often the variable had been read.
    reads: u32,
}

/// The plain assignments to one variable.
pub(crate) struct Stores {
    pub count: u32,
    /// Whether it can be read where the text does not show it: through its address, or by deferred code.
    pub escapes: bool,
    /// Whether it is declared without a value.
    pub starts_empty: bool,
    pub first_load: Option<Span>,
    pub(super) declared: Position,
    last: Option<Store>,
    /// The assignments to its fields and elements, if it is a parameter.
    to_parts: Vec<Span>,
    /// Each with the assignment that replaces its value.
    overwritten: Vec<(Span, Span)>,
}

impl Stores {
    pub fn new(declared: Position) -> Stores {
        Stores {
            count: 0,
            escapes: false,
            starts_empty: false,
            first_load: None,
            declared,
            last: None,
            to_parts: Vec::new(),
            overwritten: Vec::new(),
        }
    }
}

impl Analyzer<'_> {
    pub fn note_store(&mut self, id: VariableId, span: Span) {
        let (position, variable) = (self.frame.body.position(), &mut self.variables[id]);
        let stores = &mut variable.stores;
        stores.count += 1;
        let reads = variable.uses.saturating_sub(stores.count);
        let previous = stores.last.replace(Store { span, position, reads });
        let replaced = previous.filter(|previous| previous.reads == reads && previous.position == position);
        stores.overwritten.extend(replaced.map(|previous| (previous.span, span)));
    }

    pub fn note_part_store(&mut self, place: NodeId, span: Span) {
        let whole = self.outermost(place);
        if let Kind::Variable(id) = self.nodes[whole].kind
            && whole != place
            && self.variables[id].is_parameter
        {
            self.variables[id].stores.to_parts.push(span);
        }
    }

    /// Of a variable that is never assigned and whose address is never taken, any evaluated use is a load.
    pub fn note_use(&mut self, id: VariableId, span: Span) {
        if self.frame.body.is_reachable && !self.frame.body.is_unevaluated {
            self.variables[id].stores.first_load.get_or_insert(span);
        }
    }

    /// For a variable that is read somewhere, once its scope has ended.
    pub(super) fn lint_stores(&mut self, id: VariableId) {
        let variable = &self.variables[id];
        let (stores, name) = (&variable.stores, self.text(variable.name));
        if stores.to_parts.len() == variable.uses as usize && !name.starts_with('_') {
            let diagnostic = warning("W0027", format!("`{name}` is changed but never read")).at(stores.to_parts[0], "");
            return self.warn(diagnostic.help(PARAMETER_IS_COPY));
        }
        let is_plain = variable.access == thrust_ir::Access::PLAIN && !self.types.is_aggregate(variable.ty);
        if stores.escapes || !is_plain || name.starts_with('_') {
            return;
        }
        if stores.last.is_none() {
            let Some(load) = stores.first_load.filter(|_| stores.starts_empty) else { return };
            let diagnostic = warning("W0040", format!("`{name}` is read but never given a value")).at(load, "");
            return self.warn(diagnostic.also(variable.name.span, "it does not start as zero"));
        }
        // In a loop, the next round may read it.
        let is_final =
            |last: &Store| last.reads + stores.count == variable.uses && last.position.loops == stores.declared.loops;
        let unread = |span| warning("W0027", format!("this value of `{name}` is never read")).at(span, "");
        let overwritten = stores.overwritten.iter().map(|&(span, next)| unread(span).also(next, "it is replaced here"));
        let help = variable.is_parameter.then_some(PARAMETER_IS_COPY);
        let last = stores.last.filter(is_final).map(|last| unread(last.span).maybe_help(help));
        overwritten.chain(last).collect::<Vec<_>>().into_iter().for_each(|diagnostic| self.warn(diagnostic));
    }
}
