//! Why a device could not do what a program asked.

/// The cause, as a lower-case sentence for the user. The caller adds the source position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(pub String);

pub type Result<T> = std::result::Result<T, Fault>;

/// An `Err` with a formatted cause.
#[macro_export]
macro_rules! fault {
    ($($cause:tt)+) => {
        Err($crate::fault::Fault(format!($($cause)+)))
    };
}
