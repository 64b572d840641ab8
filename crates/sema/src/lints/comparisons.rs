//! Comparisons whose result the types decide.

use thrust_diagnostics::Span;
use thrust_ir::CompareOp;

use crate::analyzer::{Analyzer, warning};
use crate::expr::{Kind, NodeId};
use crate::types::Ty;

impl Analyzer<'_> {
    /// Takes each operand as written and as settled.
    pub fn lint_comparison(&mut self, op: CompareOp, sides: [(NodeId, NodeId); 2], span: Span) {
        let is_on_left = self.nodes[sides[0].1].bits().is_none();
        let ((written, settled), (bound, settled_bound)) =
            if is_on_left { (sides[0], sides[1]) } else { (sides[1], sides[0]) };
        let byte = self.typed_by_literal(written).filter(|_| self.ty(written) == Ty::U8);
        let Some(number) = self.int_value(settled_bound) else {
            if let Some(id) = byte.filter(|_| self.types.int(self.ty(bound)).is_some_and(|int| int.bits > 8)) {
                self.variables[id].wider_bound.get_or_insert(self.nodes[bound].span);
            }
            return;
        };
        // Arithmetic may be wider than its type, and an operand of the other sign is reinterpreted.
        let is_plain = !matches!(self.nodes[written].kind, Kind::Arithmetic(..) | Kind::Prefix(..))
            && self.nodes[settled].bits().is_none();
        let (Some(int), Some(common)) = (self.types.int(self.ty(written)), self.types.int(self.ty(settled))) else {
            return;
        };
        let is_ordered = !matches!(op, CompareOp::Equal | CompareOp::NotEqual);
        if let Some(literal) =
            self.int_value(bound).filter(|&literal| self.nodes[bound].is_literal && !int.holds(literal))
            && is_plain
            && is_ordered
            && int.bits == common.bits
        {
            let diagnostic = warning("W0035", format!("{literal} does not fit in `{}`", self.show(self.ty(written))))
                .at(self.nodes[bound].span, format!("both sides are compared as `{}`", self.show(self.ty(settled))));
            return self.warn_of_value(diagnostic.help("cast the other side to a wider type"));
        }
        if !is_plain
            || !self.nodes[bound].is_literal
            || int.bits == 128
            || int.signed != common.signed && int.bits == common.bits
        {
            return;
        }
        let outcome = |value: i128| op.holds(if is_on_left { value.cmp(&number) } else { number.cmp(&value) });
        let (least, most) = (int.min(), int.max() as i128);
        if outcome(least) == outcome(most) && outcome(least) == outcome(number.clamp(least, most)) {
            let diagnostic = warning("W0026", format!("this comparison is always {}", outcome(least)))
                .at(span, "")
                .note(format!("`{}` holds {least} to {most}", self.show(self.ty(written))));
            let diagnostic = byte.into_iter().fold(diagnostic, |diagnostic, id| self.explain_narrow(diagnostic, id));
            self.warn_of_value(diagnostic);
        }
    }
}
