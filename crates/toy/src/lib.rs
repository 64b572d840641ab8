//! Toy, the language of the MLIR tutorial: its syntax, its dialect and the passes on that dialect.
//!
//! MLIR's C API cannot define an operation with a syntax of its own, so the dialect lives here. `thrust-mlir` takes
//! over at the affine stage.

pub mod dialect;
mod error;
pub mod limits;
mod observer;
pub mod passes;
mod program;
pub mod source;

pub use error::{Error, Result};
pub use observer::{Observer, Pass, Snapshot};
pub use program::translate;

/// Which of the tutorial's seven compilers to behave as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Chapter(u8);

impl Chapter {
    pub const LAST: Chapter = Chapter(7);

    pub fn new(number: u8) -> Option<Chapter> {
        (1..=Chapter::LAST.0).contains(&number).then_some(Chapter(number))
    }

    pub fn number(self) -> u8 {
        self.0
    }

    /// Structs arrive together with typed calls and with constants that fold.
    pub fn has_structs(self) -> bool {
        self.0 >= 7
    }

    pub fn has_inliner(self) -> bool {
        self.0 >= 4
    }
}
