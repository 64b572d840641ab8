use serde::Serialize;

use super::{Name, Span};
use crate::Type;

/// `.file 1 "name", timestamp, size`. PTX strings have no escapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct File<'a> {
    pub index: u32,
    pub path: &'a str,
    pub timestamp: Option<u64>,
    pub size: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Position {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Loc<'a> {
    #[serde(flatten)]
    pub position: Position,
    pub inlining: Option<Box<Inlining<'a>>>,
}

/// `function_name label+offset, inlined_at file line column`
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Inlining<'a> {
    pub function_name: Name<'a>,
    pub offset: Option<u64>,
    pub inlined_at: Position,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Section<'a> {
    /// With its dot, as in `.debug_info`.
    pub name: Name<'a>,
    pub lines: Vec<SectionLine<'a>>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SectionLine<'a> {
    #[serde(flatten)]
    pub kind: SectionLineKind<'a>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SectionLineKind<'a> {
    Label(Name<'a>),
    /// `width` is `.b8`, `.b16`, `.b32` or `.b64`.
    Data {
        width: Type,
        values: Box<[Datum<'a>]>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Datum<'a> {
    #[serde(flatten)]
    pub kind: DatumKind<'a>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DatumKind<'a> {
    Integer {
        negative: bool,
        magnitude: u64,
    },
    /// `label` or `label+offset`; a section's name counts as a label.
    Address {
        label: Box<Name<'a>>,
        offset: Option<u64>,
    },
    /// `end-start`
    Difference {
        end: Box<Name<'a>>,
        start: Box<Name<'a>>,
    },
}

/// The source of an intermediate language, embedded for debuggers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct CodeBlock<'a> {
    pub ir_name: &'a str,
    pub file: u32,
    /// Everything between `.source_begin` and `.source_end`.
    pub source: &'a str,
    pub span: Span,
}
