//! What a grammar cannot check. An error here is one for `ptxas` too; anything less certain is a warning.

mod directives;
mod names;

use crate::*;

/// Finds undeclared and redeclared names, directives that conflict, wrong numbers of operands and values out of
/// range. The diagnostics come in the order of the text. Operand types are left to `ptxas`.
pub fn check(module: &Module<'_>) -> Vec<Diagnostic> {
    let mut report = Report::default();
    directives::check_module_header(module, &mut report);
    module.statements.iter().for_each(|statement| check_statement(statement, &mut report));
    names::check(module, &mut report);
    report.diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
    report.diagnostics
}

#[derive(Default)]
struct Report {
    diagnostics: Vec<Diagnostic>,
    errors: usize,
}

impl Report {
    fn has_room_for(&self, severity: Severity) -> bool {
        match severity {
            Severity::Error => self.errors < MAX_DIAGNOSTICS,
            Severity::Warning => self.diagnostics.len() - self.errors < MAX_DIAGNOSTICS,
        }
    }

    fn add(&mut self, diagnostic: Diagnostic) {
        if self.has_room_for(diagnostic.severity) {
            self.errors += usize::from(diagnostic.is_error());
            self.diagnostics.push(diagnostic);
        }
    }
}

fn check_statement(statement: &Statement<'_>, report: &mut Report) {
    match &statement.kind {
        StatementKind::Instruction(instruction) => check_instruction(instruction, statement.span, report),
        StatementKind::Declaration(declaration) => check_declaration(declaration, report),
        StatementKind::Section(section) => check_section(section, report),
        StatementKind::Function(function) => {
            directives::check_function_header(function, report);
            function.results.iter().chain(&function.parameters).for_each(|each| check_declaration(each, report));
            function.body.iter().for_each(|body| body.walk(&mut |statement| check_statement(statement, report)));
        }
        _ => {}
    }
}

fn check_instruction(instruction: &Instruction<'_>, span: Span, report: &mut Report) {
    for modifier in instruction.modifiers.iter() {
        if let ModifierKind::Unknown(name) = modifier.kind
            && report.has_room_for(Severity::Warning)
        {
            let message = format!("unknown modifier `.{name}` on `{}`", instruction.opcode);
            report.add(Diagnostic::warning(modifier.span, message).suggest(".", name, ModifierKind::names()));
        }
    }
    let (allowed, given) = (instruction.opcode.operand_count(), instruction.operands.len());
    if !allowed.contains(&given) {
        let takes = match allowed.into_inner() {
            (1, 1) => "1 operand".to_owned(),
            (1, usize::MAX) => "at least 1 operand".to_owned(),
            (least, usize::MAX) => format!("at least {least} operands"),
            (least, most) if least == most => format!("{least} operands"),
            (least, most) => format!("{least} to {most} operands"),
        };
        report.add(Diagnostic::error(span, format!("`{}` takes {takes}, but has {given}", instruction.opcode)));
    }
}

fn check_declaration(declaration: &Declaration<'_>, report: &mut Report) {
    if let Some(align) = declaration.align.filter(|align| !align.is_power_of_two()) {
        report.add(Diagnostic::error(declaration.span, format!("the alignment {align} is not a power of two")));
    }
}

fn check_section(section: &Section<'_>, report: &mut Report) {
    for line in &section.lines {
        if let SectionLineKind::Data { width, values } = &line.kind {
            values.iter().filter_map(|datum| check_datum(*width, datum)).for_each(|fault| report.add(fault));
        }
    }
}

fn check_datum(width: Type, datum: &Datum<'_>) -> Option<Diagnostic> {
    let bits = width.byte_size().unwrap_or(8).min(8) * 8;
    let (least, most) = (-(1i128 << (bits - 1)), (1i128 << bits) - 1);
    let (value, most) = match datum.kind {
        DatumKind::Integer { negative: true, magnitude } => (-i128::from(magnitude), most),
        DatumKind::Integer { negative: false, magnitude } => (i128::from(magnitude), most),
        _ if bits < 32 => return Some(Diagnostic::error(datum.span, "a label needs `.b32` or `.b64`")),
        DatumKind::Address { offset, .. } => (i128::from(offset?), most / 2),
        DatumKind::Difference { .. } => return None,
    };
    if (least..=most).contains(&value) {
        return None;
    }
    let message = format!("{value} is out of range for `.{width}`, which takes {least} to {most} here");
    // `ptxas` looks only at the low 32 bits of a positive number.
    let accepted = value > 0 && (bits >= 32 || i128::from(value as u32) <= most);
    Some(if accepted { Diagnostic::warning(datum.span, message) } else { Diagnostic::error(datum.span, message) })
}
