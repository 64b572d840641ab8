//! Finding the call that an error of LLVM's is about. LLVM names the intrinsic, but knows no source text.

use thrust_diagnostics::{Diagnostic, Span};
use thrust_ir::{Body, Callee, Definition, Op, Program};

use crate::Failure;

pub(crate) fn locate(program: &Program, failure: Failure) -> Failure {
    Failure(failure.0.into_iter().map(|error| located(program, error)).collect())
}

fn named_intrinsic(error: &Diagnostic) -> Option<&str> {
    let texts = error.notes.iter().chain([&error.message]);
    let mut words = texts.flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '_'));
    words.find(|word| word.starts_with("llvm."))
}

fn located(program: &Program, error: Diagnostic) -> Diagnostic {
    let name = named_intrinsic(&error).filter(|_| error.span() == Span::NONE);
    match name.map(|name| calls(program, name)).unwrap_or_default()[..] {
        [] => error,
        [only] => error.at(only, ""),
        [first, ref others @ ..] => error.at(first, format!("this call, or one of {} more", others.len())),
    }
}

/// Those in the user's files come first.
fn calls(program: &Program, intrinsic: &str) -> Vec<Span> {
    // LLVM may leave out the types that end the name.
    let is_it = |name: &str| name.strip_prefix(intrinsic).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let mut found = Vec::new();
    for function in &program.functions {
        let Some(body) = function.body() else { continue };
        body.walk(Body::ROOT, &mut |_, inst| {
            if let Op::Call(call) = &inst.op
                && let Callee::Function(callee) = call.callee
                && matches!(&program.functions[callee].definition, Definition::Intrinsic(name) if is_it(name))
            {
                found.push((program.units[function.unit].is_library, inst.span));
            }
        });
    }
    found.sort();
    found.dedup();
    found.into_iter().map(|(_, span)| span).filter(|&span| span != Span::NONE).collect()
}
