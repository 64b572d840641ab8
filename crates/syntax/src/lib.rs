//! Thrust's tokens and syntax tree. The parser recovers from errors, and knows nothing of names or types.

pub mod ast;
mod dump;
mod lexer;
mod literal;
mod parser;
mod symbol;
mod token;

pub use dump::{dump_tokens, dump_tree};
pub use parser::{MAX_CHAIN, MAX_NESTING, parse};
pub use symbol::{Interner, Symbol};

/// Which words a file may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Stable,
    Unstable,
    /// Written by a tool: unstable, and `` `name` `` is an identifier even if it is a keyword.
    Generated,
}
