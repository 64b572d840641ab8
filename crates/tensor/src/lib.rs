//! The tensor stage: turns whole-array operations into fused [`Group`]s, and host code that runs them.

mod group;

pub use group::{Axes, AxisId, Expr, ExprId, ExprKind, Group, Kind, Linear, Math, Size};
