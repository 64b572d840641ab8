//! Functions as other languages call them. Each interface is read from the program before [`crate::lower`], and its
//! code is added afterwards.

pub mod c;
mod header;
pub mod python;

use rustc_hash::FxHashSet;
use thrust_diagnostics::SourceMap;
use thrust_ir::{FunctionId, Program};

/// Names that are identifiers in another language, and differ from each other.
struct Names {
    taken: FxHashSet<String>,
}

impl Names {
    /// `reserved` is separated by white space.
    fn new(reserved: &str) -> Names {
        Names { taken: reserved.split_whitespace().map(String::from).collect() }
    }

    fn claim(&mut self, wanted: &str) -> String {
        let words: Vec<&str> = wanted.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').collect();
        let mut name = words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
        if !name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
            name.insert(0, '_');
        }
        while !self.taken.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}

fn parameter_names<'a>(program: &Program, sources: &'a SourceMap, function: FunctionId) -> Vec<&'a str> {
    let name = |index: usize| program.functions[function].body()?.locals[index].name.map(|span| sources.text(span));
    (0..program.signature(function).parameters.len()).map(|index| name(index).unwrap_or("argument")).collect()
}
