use serde::Serialize;

use super::{Expr, Name, Span};
use crate::{Linkage, StateSpace, Type, VectorWidth};

/// One or more variables of one type, in any state space. A parameter is a declaration of exactly one.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Declaration<'a> {
    pub linkage: Option<Linkage>,
    pub space: StateSpace,
    /// The `[2]` of `.const[2]`, before PTX 2.2.
    pub bank: Option<u32>,
    pub attributes: Vec<Attribute>,
    pub align: Option<u64>,
    pub vector: Option<VectorWidth>,
    #[serde(rename = "type")]
    pub ty: Type,
    pub pointer: Option<Pointer>,
    pub variables: Vec<Variable<'a>>,
    pub span: Span,
}

impl Declaration<'_> {
    /// The bytes of one element, with all its vector lanes.
    pub fn element_size(&self) -> u64 {
        self.ty.byte_size().unwrap_or(0) * self.vector.map_or(1, VectorWidth::lanes)
    }

    pub fn alignment(&self) -> u64 {
        self.align.unwrap_or(self.element_size()).max(1)
    }

    /// The bytes of all its variables, without padding between them. An array of unknown size counts as none.
    pub fn byte_size(&self) -> u64 {
        self.variables.iter().fold(0, |sum, variable| sum.saturating_add(self.size_of(variable)))
    }

    /// The bytes of one of its variables.
    pub fn size_of(&self, variable: &Variable<'_>) -> u64 {
        self.element_size().saturating_mul(variable.element_count())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Attribute {
    pub kind: AttributeKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AttributeKind {
    Managed,
    /// The two halves of a UUID.
    Unified(u64, u64),
}

/// What a kernel parameter points to: `.ptr .global .align 16`, after its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Pointer {
    /// Whether `.ptr` itself is written: `ptxas` takes the rest without it.
    pub explicit: bool,
    pub space: Option<StateSpace>,
    pub align: Option<u64>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Variable<'a> {
    pub name: Name<'a>,
    /// `%r<4>` declares `%r0` to `%r3`.
    pub count: Option<u64>,
    /// `None` stands for `[]`.
    pub dimensions: Vec<Option<u64>>,
    pub initializer: Option<Initializer<'a>>,
    pub span: Span,
}

impl Variable<'_> {
    /// The elements of an array or the members of a range, and 1 for a scalar.
    pub fn element_count(&self) -> u64 {
        let listed = match self.initializer.as_ref().map(|initializer| &initializer.kind) {
            Some(InitializerKind::List(elements)) => elements.len() as u64,
            _ => 0,
        };
        let extents = self.dimensions.iter().map(|extent| extent.unwrap_or(listed));
        extents.fold(self.count.unwrap_or(1), u64::saturating_mul)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Initializer<'a> {
    #[serde(flatten)]
    pub kind: InitializerKind<'a>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum InitializerKind<'a> {
    Value(Expr<'a>),
    List(Vec<Initializer<'a>>),
    /// `filter_mode = nearest`, in the list of a texture, sampler or surface.
    Field {
        name: Name<'a>,
        value: Box<Expr<'a>>,
    },
}
