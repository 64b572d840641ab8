//! Toy source text: tokens, the tree, its dump, and the operations generated from it.

pub mod ast;
mod dump;
mod generate;
mod lexer;
mod parser;

pub use dump::dump;
pub use generate::generate;
pub use parser::{Failure, parse};
