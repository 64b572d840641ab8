//! The headers of a module and of its functions.

use rustc_hash::FxHashMap;

use super::Report;
use crate::*;

pub(super) fn check_module_header(module: &Module<'_>, report: &mut Report) {
    use StatementKind::{AddressSize, Invalid, Target, Version};
    let mut previous = None;
    for (index, statement) in module.statements.iter().enumerate() {
        let mut error = |message| report.add(Diagnostic::error(statement.span, message));
        match (index, &statement.kind, previous) {
            (_, Invalid(_), _) | (1.., _, Some(&Invalid(_))) => {}
            (0, Version(_), _) => {}
            (0, ..) => error("a module starts with `.version`"),
            (_, Version(_), _) => error("`.version` comes first, and only once"),
            (_, Target(options), Some(Version(_) | Target(_))) => check_target(options, report),
            (_, Target(_), _) => error("`.target` comes right after `.version`"),
            (_, _, Some(Version(_))) => error("`.target` must follow `.version`"),
            (_, AddressSize(32 | 64), Some(Target(_))) => {}
            (_, AddressSize(32 | 64), _) => error("`.address_size` comes right after `.target`, and only once"),
            (_, AddressSize(_), _) => error("`.address_size` is 32 or 64"),
            _ => {}
        }
        previous = Some(&statement.kind);
    }
    match module.statements.as_slice() {
        [] => report.add(Diagnostic::error(Span::default(), "a module starts with `.version`")),
        [Statement { kind: Version(_), span, .. }] => {
            report.add(Diagnostic::error(*span, "`.target` must follow `.version`"));
        }
        _ => {}
    }
}

fn check_target(options: &[TargetOption<'_>], report: &mut Report) {
    for option in options.iter().filter(|option| option.kind == TargetKind::Unknown) {
        report.add(Diagnostic::warning(option.span, format!("unknown target `{}`", option.text)));
    }
    let find = |kind| options.iter().find(|option| option.kind == kind);
    if let (Some(one), Some(other)) = (find(TargetKind::TexmodeUnified), find(TargetKind::TexmodeIndependent)) {
        report.add(conflict((one.text, one.span), (other.text, other.span)));
    }
}

fn conflict(one: (&str, Span), other: (&str, Span)) -> Diagnostic {
    let (first, second) = if one.1.start < other.1.start { (one, other) } else { (other, one) };
    let message = format!("`{}` conflicts with `{}`", second.0, first.0);
    Diagnostic::error(second.1, message).related(first.1, "given here")
}

pub(super) fn check_function_header(function: &Function<'_>, report: &mut Report) {
    let mut seen = FxHashMap::default();
    for directive in &function.directives {
        let name = directive.kind.name();
        if let Some(kind) = only_for(&directive.kind).filter(|kind| *kind != function.kind) {
            report.add(Diagnostic::error(directive.span, format!("`.{name}` is only for `.{kind}`")));
        }
        let is_zero = match &directive.kind {
            DirectiveKind::Shape(ShapeDirective::MaxNTid | ShapeDirective::ReqNTid, extents) => extents.contains(&0),
            DirectiveKind::Count(CountDirective::MaxNReg, count) => *count == 0,
            DirectiveKind::Pragma(_) | DirectiveKind::Language(_) | DirectiveKind::Declaration(_) => continue,
            _ => false,
        };
        if is_zero {
            report.add(Diagnostic::error(directive.span, format!("`.{name}` cannot be 0")));
        }
        if let Some(earlier) = seen.insert(name, directive.span) {
            let severity = if function.kind == FunctionKind::Func { Severity::Error } else { Severity::Warning };
            let repeated = Diagnostic::error(directive.span, format!("`.{name}` is given twice"));
            report.add(Diagnostic { severity, ..repeated.related(earlier, "first given here") });
        }
    }
    let given = |name: &'static str| seen.get(&name[1..]).map(|span| (name, *span));
    for (one, other) in [(".maxntid", ".reqntid"), (".reqnctapercluster", ".maxclusterrank")] {
        if let (Some(one), Some(other)) = (given(one), given(other)) {
            report.add(conflict(one, other));
        }
    }
    if let Some((_, span)) = given(".blocksareclusters")
        && given(".reqntid").and(given(".reqnctapercluster")).is_none()
    {
        report.add(Diagnostic::error(span, "`.blocksareclusters` needs both `.reqntid` and `.reqnctapercluster`"));
    }
    if let (Some((_, span)), Some(result)) = (given(".noreturn"), function.results.first()) {
        report
            .add(Diagnostic::error(span, "`.noreturn` conflicts with a result").related(result.span, "declared here"));
    }
}

fn only_for(directive: &DirectiveKind<'_>) -> Option<FunctionKind> {
    use CountDirective::{AbiPreserve, AbiPreserveControl, LocalMaxNReg};
    match directive {
        DirectiveKind::Flag(FlagDirective::NoReturn) | DirectiveKind::Count(AbiPreserve | AbiPreserveControl, _) => {
            Some(FunctionKind::Func)
        }
        DirectiveKind::Count(LocalMaxNReg, _) => None,
        DirectiveKind::Flag(_) | DirectiveKind::Count(..) | DirectiveKind::Shape(..) => Some(FunctionKind::Entry),
        _ => None,
    }
}
