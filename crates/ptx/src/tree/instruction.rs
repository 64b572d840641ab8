use serde::Serialize;

use super::{Expr, Name, Span};
use crate::{ModifierKind, Opcode, SpecialRegister, Type};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Instruction<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predicate: Option<Box<Predicate<'a>>>,
    pub opcode: Opcode,
    pub opcode_span: Span,
    pub modifiers: Modifiers<'a>,
    pub operands: Box<[Operand<'a>]>,
}

impl Instruction<'_> {
    /// The type modifiers, in order: for `cvt`, the destination's and then the source's.
    pub fn types(&self) -> impl Iterator<Item = Type> {
        self.modifiers.iter().filter_map(|modifier| match modifier.kind {
            ModifierKind::Type(ty) => Some(ty),
            _ => None,
        })
    }
}

/// `@p` or `@!p`
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Predicate<'a> {
    pub negated: bool,
    pub register: Name<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Modifier<'a> {
    #[serde(flatten)]
    pub kind: ModifierKind<'a>,
    pub span: Span,
}

/// An instruction's modifiers, in the order of the text. It dereferences to a slice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Modifiers<'a>(Stored<'a>);

/// Most instructions have one or two, and allocating those was a third of the parser's allocations.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
enum Stored<'a> {
    One([Modifier<'a>; 1]),
    Two([Modifier<'a>; 2]),
    Other(Box<[Modifier<'a>]>),
}

impl<'a> From<&[Modifier<'a>]> for Modifiers<'a> {
    #[inline]
    fn from(modifiers: &[Modifier<'a>]) -> Modifiers<'a> {
        Modifiers(match *modifiers {
            [only] => Stored::One([only]),
            [first, second] => Stored::Two([first, second]),
            _ => Stored::Other(modifiers.into()),
        })
    }
}

impl<'a> FromIterator<Modifier<'a>> for Modifiers<'a> {
    fn from_iter<I: IntoIterator<Item = Modifier<'a>>>(modifiers: I) -> Modifiers<'a> {
        Vec::from_iter(modifiers).as_slice().into()
    }
}

impl<'a> std::ops::Deref for Modifiers<'a> {
    type Target = [Modifier<'a>];

    fn deref(&self) -> &[Modifier<'a>] {
        match &self.0 {
            Stored::One(modifiers) => modifiers,
            Stored::Two(modifiers) => modifiers,
            Stored::Other(modifiers) => modifiers,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Operand<'a> {
    #[serde(flatten)]
    pub kind: OperandKind<'a>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OperandKind<'a> {
    /// A register, a variable, a label or a function: only its declaration tells which.
    Name(&'a str),
    Special {
        name: &'a str,
        register: SpecialRegister,
    },
    /// `_`, a result that is thrown away.
    Sink(()),
    Constant(Expr<'a>),
    /// `%tid.x`, `v.w`, or the bytes `r.b3210` of a video instruction.
    Component {
        of: Box<Operand<'a>>,
        selector: &'a str,
    },
    /// `symbol+offset`
    Offset {
        base: Name<'a>,
        offset: Box<Expr<'a>>,
    },
    /// `array[index]`
    Element {
        array: Name<'a>,
        index: Box<Operand<'a>>,
    },
    /// `[base]`, `[base+offset]` or `[offset]`, perhaps followed by `.unified`.
    Address {
        base: Option<Name<'a>>,
        offset: Option<Box<Expr<'a>>>,
        unified: bool,
    },
    /// `[handle, sampler, {x, y}]`: a place in a texture, a surface, a tensor or a fabric.
    Coordinates(Box<[Operand<'a>]>),
    /// `{a, b}`
    Vector(Box<[Operand<'a>]>),
    /// `(a, b)` of a call.
    Arguments(Box<[Operand<'a>]>),
    /// `d|p`, two results.
    Pair(Box<[Operand<'a>; 2]>),
    /// `!p`
    Not(Box<Operand<'a>>),
    /// `-r`
    Negated(Box<Operand<'a>>),
}

impl<'a> Operand<'a> {
    /// Visits every name that needs a declaration.
    pub fn for_each_name(&self, visit: &mut impl FnMut(Name<'a>)) {
        match &self.kind {
            OperandKind::Name(text) => visit(Name { text, span: self.span }),
            OperandKind::Special { .. } | OperandKind::Sink(()) => {}
            OperandKind::Constant(value) => value.for_each_symbol(visit),
            OperandKind::Component { of: inner, .. } | OperandKind::Not(inner) | OperandKind::Negated(inner) => {
                inner.for_each_name(visit);
            }
            OperandKind::Offset { base, offset } => {
                visit(*base);
                offset.for_each_symbol(visit);
            }
            OperandKind::Element { array, index } => {
                visit(*array);
                index.for_each_name(visit);
            }
            OperandKind::Address { base, offset, .. } => {
                base.iter().for_each(|base| visit(*base));
                offset.iter().for_each(|offset| offset.for_each_symbol(visit));
            }
            OperandKind::Coordinates(parts) | OperandKind::Vector(parts) | OperandKind::Arguments(parts) => {
                parts.iter().for_each(|part| part.for_each_name(visit));
            }
            OperandKind::Pair(parts) => parts.iter().for_each(|part| part.for_each_name(visit)),
        }
    }
}
