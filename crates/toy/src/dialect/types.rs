//! Shapes and types.

use std::fmt;
use std::rc::Rc;

use super::joined;
use crate::limits;

/// Extents, within the limits on rank and size.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape(Rc<[u64]>);

impl Shape {
    /// The error says which limit is exceeded.
    pub fn new(extents: &[u64]) -> Result<Shape, String> {
        if extents.len() > limits::RANK {
            return Err(format!("the rank {} exceeds the limit of {}", extents.len(), limits::RANK));
        }
        if extents.iter().fold(1u64, |size, &extent| size.saturating_mul(extent.max(1))) > limits::ELEMENTS {
            return Err(format!("the shape <{}> exceeds the limit of {} elements", joined(extents), limits::ELEMENTS));
        }
        Ok(Shape(extents.into()))
    }

    pub fn extents(&self) -> &[u64] {
        &self.0
    }

    pub fn count(&self) -> u64 {
        self.0.iter().product()
    }

    pub fn reversed(&self) -> Shape {
        Shape(self.0.iter().rev().copied().collect())
    }

    fn write(&self, container: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{container}<")?;
        self.0.iter().try_for_each(|extent| write!(f, "{extent}x"))?;
        f.write_str("f64>")
    }
}

/// As the type of a tensor.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write("tensor", f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A tensor whose shape is not known yet.
    Unranked,
    Ranked(Shape),
    MemRef(Shape),
    Struct {
        members: Rc<[Type]>,
        /// The members, with those of the structs among them.
        size: usize,
    },
}

impl Type {
    /// The error says which limit is exceeded.
    pub fn structure(members: Vec<Type>) -> Result<Type, String> {
        let size = members.iter().map(|member| if let Type::Struct { size, .. } = member { size + 1 } else { 1 }).sum();
        if size > limits::STRUCT_MEMBERS {
            return Err(format!("the struct exceeds the limit of {} members in all", limits::STRUCT_MEMBERS));
        }
        Ok(Type::Struct { members: members.into(), size })
    }

    pub fn is_tensor(&self) -> bool {
        matches!(self, Type::Unranked | Type::Ranked(_))
    }

    /// The shape of a ranked tensor.
    pub fn shape(&self) -> Option<&Shape> {
        if let Type::Ranked(shape) = self { Some(shape) } else { None }
    }

    /// Empty unless this is a struct.
    pub fn members(&self) -> &[Type] {
        if let Type::Struct { members, .. } = self { members } else { &[] }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Unranked => f.write_str("tensor<*xf64>"),
            Type::Ranked(shape) => shape.fmt(f),
            Type::MemRef(shape) => shape.write("memref", f),
            Type::Struct { members, .. } => write!(f, "!toy.struct<{}>", joined(&members[..])),
        }
    }
}
