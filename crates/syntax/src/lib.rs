//! Thrust's tokens and syntax tree.
