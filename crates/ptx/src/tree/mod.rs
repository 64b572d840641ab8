//! The syntax tree. It borrows names and the spelling of constants from the text.

mod debug;
mod declaration;
mod expression;
mod function;
mod instruction;

use serde::Serialize;

pub use debug::*;
pub use declaration::*;
pub use expression::*;
pub use function::*;
pub use instruction::*;

/// A range of bytes in the text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// As `[start, end]`, since spans would otherwise be most of the JSON.
impl Serialize for Span {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.start, self.end).serialize(serializer)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
}

/// One PTX file.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Module<'a> {
    pub statements: Vec<Statement<'a>>,
    /// In the order of the text. The printer places each before the first node that starts after it.
    pub comments: Vec<Comment<'a>>,
    pub span: Span,
}

impl<'a> Module<'a> {
    pub fn version(&self) -> Option<Version> {
        self.statements.iter().find_map(|statement| match statement.kind {
            StatementKind::Version(version) => Some(version),
            _ => None,
        })
    }

    /// The options of the first `.target`.
    pub fn target(&self) -> &[TargetOption<'a>] {
        let first = self.statements.iter().find_map(|statement| match &statement.kind {
            StatementKind::Target(options) => Some(options.as_slice()),
            _ => None,
        });
        first.unwrap_or_default()
    }

    /// In bits, where the module states it.
    pub fn address_size(&self) -> Option<u32> {
        self.statements.iter().find_map(|statement| match statement.kind {
            StatementKind::AddressSize(bits) => Some(bits),
            _ => None,
        })
    }

    /// Every `.entry` and `.func`, prototypes included.
    pub fn functions(&self) -> impl Iterator<Item = &Function<'a>> {
        self.statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Function(function) => Some(&**function),
            _ => None,
        })
    }

    /// The kernels that are defined here.
    pub fn entries(&self) -> impl Iterator<Item = &Function<'a>> {
        self.functions().filter(|function| function.kind == FunctionKind::Entry && function.body.is_some())
    }
}

/// A comment with its delimiters, or a `#line` marker that a preprocessor left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Comment<'a> {
    pub text: &'a str,
    pub spacing: Spacing,
    pub span: Span,
}

/// What separates a node from the text before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Spacing {
    SameLine,
    NewLine,
    BlankLine,
}

/// Anything that stands in a module or in a body.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Statement<'a> {
    #[serde(flatten)]
    pub kind: StatementKind<'a>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub blank_line_before: bool,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StatementKind<'a> {
    Version(Version),
    Target(Vec<TargetOption<'a>>),
    AddressSize(u32),
    Pragma(Vec<Pragma<'a>>),
    Declaration(Box<Declaration<'a>>),
    Function(Box<Function<'a>>),
    Alias {
        alias: Name<'a>,
        target: Name<'a>,
    },
    File(Box<File<'a>>),
    Section(Box<Section<'a>>),
    /// What follows `@@DWARF` on its line.
    Dwarf(&'a str),
    /// `.nv_intermediate_source_section`
    IntermediateSource(Vec<CodeBlock<'a>>),
    /// What stands between the braces of `.metadata_section`.
    Metadata(&'a str),
    Block(Block<'a>),
    Label(Name<'a>),
    Instruction(Instruction<'a>),
    Loc(Loc<'a>),
    LocIntermediate(Position),
    BranchTargets {
        label: Name<'a>,
        targets: Box<[BranchTarget<'a>]>,
    },
    CallTargets {
        label: Name<'a>,
        targets: Box<[Name<'a>]>,
    },
    CallPrototype(Box<CallPrototype<'a>>),
    /// The text of a statement with a syntax error; only [`parse_recovering`](crate::parse_recovering) gives it.
    Invalid(&'a str),
}

/// Statements in braces: a body, or a scope inside one.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Block<'a> {
    pub statements: Vec<Statement<'a>>,
    pub span: Span,
}

impl<'a> Block<'a> {
    /// Visits every statement in order, those of nested blocks too.
    pub fn walk<'b>(&'b self, visit: &mut impl FnMut(&'b Statement<'a>)) {
        for statement in &self.statements {
            visit(statement);
            if let StatementKind::Block(block) = &statement.kind {
                block.walk(visit);
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

impl std::fmt::Display for Version {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}.{}", self.major, self.minor)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct TargetOption<'a> {
    pub text: &'a str,
    pub kind: TargetKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TargetKind {
    /// `sm_90a` or `compute_90a`: the number, and `a` or `f` where it has one.
    Architecture {
        number: u32,
        suffix: Option<char>,
    },
    TexmodeUnified,
    TexmodeIndependent,
    Debug,
    MapF64ToF32,
    Unknown,
}

impl TargetKind {
    pub fn classify(text: &str) -> TargetKind {
        let architecture = || {
            let model = text.strip_prefix("sm_").or(text.strip_prefix("compute_"))?;
            let suffix = model.chars().last().filter(char::is_ascii_lowercase);
            let number = model[..model.len() - usize::from(suffix.is_some())].parse().ok()?;
            Some(TargetKind::Architecture { number, suffix })
        };
        match text {
            "texmode_unified" => TargetKind::TexmodeUnified,
            "texmode_independent" => TargetKind::TexmodeIndependent,
            "debug" => TargetKind::Debug,
            "map_f64_to_f32" => TargetKind::MapF64ToF32,
            _ => architecture().unwrap_or(TargetKind::Unknown),
        }
    }
}

/// One string of a `.pragma`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Pragma<'a> {
    pub text: &'a str,
    pub kind: PragmaKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PragmaKind {
    Nounroll,
    UsedBytesMask(u64),
    EnableSmemSpilling,
    Frequency(u64),
    Other,
}

impl PragmaKind {
    pub fn classify(text: &str) -> PragmaKind {
        let (name, argument) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
        match (name, argument, crate::lex::integer_value(argument.trim())) {
            ("nounroll", "", _) => PragmaKind::Nounroll,
            ("enable_smem_spilling", "", _) => PragmaKind::EnableSmemSpilling,
            ("used_bytes_mask", _, Ok(mask)) => PragmaKind::UsedBytesMask(mask),
            ("frequency", _, Ok(count)) => PragmaKind::Frequency(count),
            _ => PragmaKind::Other,
        }
    }
}

/// A label, or with a `count` the labels `name0` to `name{count - 1}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct BranchTarget<'a> {
    pub name: Name<'a>,
    pub count: Option<u64>,
    pub span: Span,
}
