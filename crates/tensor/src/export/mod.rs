//! Functions as other languages call them.
