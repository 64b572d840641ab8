//! The functions that the compiler provides.

mod atomic;
mod compile_time;
mod memory;
mod type_queries;
mod variadic;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use thrust_diagnostics::Span;
use thrust_syntax::ast::{Argument, Expr, Name};

use crate::analyzer::Analyzer;
use crate::expr::NodeId;
use crate::target::QUESTIONS;

/// A call of a builtin, with the right number of arguments.
#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    pub name: &'a str,
    arguments: &'a [Argument<'a>],
    pub span: Span,
}

impl<'a> Use<'a> {
    pub fn argument(self, position: usize) -> &'a Expr<'a> {
        &self.arguments[position].value
    }
}

type Check = for<'a> fn(&mut Analyzer<'a>, Use<'a>) -> Option<NodeId>;

/// A name, its number of arguments, and what checks a call.
type Builtin = (&'static str, usize, Check);

static BUILTINS: LazyLock<FxHashMap<&str, (usize, Check)>> = LazyLock::new(|| {
    let listed =
        [atomic::BUILTINS, compile_time::BUILTINS, memory::BUILTINS, type_queries::BUILTINS, variadic::BUILTINS];
    let about_target = QUESTIONS.iter().map(|&(name, _)| (name, 0, compile_time::target_question as Check));
    let about_types = type_queries::QUESTIONS.iter().map(|&(name, _)| (name, 1, type_queries::question as Check));
    let atomics = atomic::OPERATIONS.iter().map(|&(name, _)| (name, 2, atomic::operation as Check));
    let all = listed.into_iter().flatten().copied().chain(about_target).chain(about_types).chain(atomics);
    all.map(|(name, arity, check)| (name, (arity, check))).collect()
});

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    BUILTINS.keys().copied()
}

/// What a table has for the builtin that is called.
fn entry<T: Copy>(table: &[(&str, T)], call: Use) -> Option<T> {
    table.iter().find(|(name, _)| *name == call.name).map(|&(_, entry)| entry)
}

impl<'a> Analyzer<'a> {
    /// `None`, with nothing reported, if no builtin has that name.
    pub fn builtin(&mut self, name: Name, arguments: &'a [Argument<'a>], span: Span) -> Option<Option<NodeId>> {
        let name = self.text(name);
        let &(arity, check) = BUILTINS.get(name)?;
        if arguments.len() != arity {
            let diagnostic = self.wrong_count("E0022", &format!("`{name}`"), arity, false, arguments, span)?;
            return Some(self.fail(diagnostic));
        }
        Some(self.refuse_names(arguments, "a builtin").and_then(|()| check(self, Use { name, arguments, span })))
    }
}
