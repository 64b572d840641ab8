//! Builtins that describe a type.

use thrust_ir::Layout;

use super::{Builtin, Use, entry};
use crate::analyzer::{Analyzer, error};
use crate::expr::NodeId;
use crate::types::{Ty, TyKind, TypeTable};

pub(super) const BUILTINS: &[Builtin] = &[
    ("sizeOf", 1, |this, call| measure(this, call, Ty::USIZE, |layout| layout.size)),
    ("abiSizeOf", 1, |this, call| measure(this, call, Ty::U64, |layout| layout.size)),
    ("alignOf", 1, |this, call| measure(this, call, Ty::U32, |layout| layout.align)),
    ("abiAlignOf", 1, |this, call| measure(this, call, Ty::U32, |layout| layout.align)),
    ("typeWidth", 1, |this, call| measure(this, call, Ty::USIZE, |layout| layout.size * 8)),
    ("bitSizeOf", 1, bit_size),
    ("fieldCount", 1, field_count),
    ("fixedArraySize", 1, |this, call| {
        let ty = subject(this, call, 0)?;
        match this.types.kind(ty) {
            TyKind::Array { count, .. } => Some(this.literal(count.into(), Ty::USIZE, call.span)),
            _ => needs(this, call, "a fixed array", ty),
        }
    }),
    ("isFixedArrayOfSize", 2, |this, call| {
        let (ty, length) = (subject(this, call, 0)?, this.constant_int(call.argument(1), "the length")?);
        let has_it = matches!(this.types.kind(ty), TyKind::Array { count, .. } if i128::from(count) == length);
        Some(this.literal(has_it.into(), Ty::BOOL, call.span))
    }),
    ("isSameType", 2, |this, call| {
        let (a, b) = (subject(this, call, 0), subject(this, call, 1));
        Some(this.literal((a? == b?).into(), Ty::BOOL, call.span))
    }),
];

type Question = fn(&TypeTable, Ty) -> bool;

pub(super) const QUESTIONS: &[(&str, Question)] = &[
    ("isSigned", |types, ty| types.int(ty).is_some_and(|int| int.signed)),
    ("isUnsigned", |types, ty| types.int(ty).is_some_and(|int| !int.signed)),
    ("isInteger", |types, ty| types.int(ty).is_some()),
    ("isFloat", |types, ty| types.float(ty).is_some()),
    ("isBool", |types, ty| types.bare(ty) == Ty::BOOL),
    ("isChar", |types, ty| types.bare(ty) == Ty::CHAR),
    ("isVoid", |types, ty| types.bare(ty) == Ty::VOID),
    ("isNumeric", |types, ty| (Ty::BOOL..Ty::PTR).contains(&types.bare(ty))),
    ("isPointer", |types, ty| types.is_pointer(ty)),
    ("isPtrLike", |types, ty| types.is_pointer_like(ty)),
    ("isArray", |types, ty| matches!(types.kind(ty), TyKind::Thin { .. })),
    ("isFixedArray", |types, ty| matches!(types.kind(ty), TyKind::Array { .. })),
    ("isStruct", |types, ty| matches!(types.kind(ty), TyKind::Struct { .. })),
    ("isFunction", |types, ty| matches!(types.kind(ty), TyKind::Function(_))),
    ("isConst", |types, ty| types.bare(ty) != ty),
];

/// `None`, with nothing reported, for a type that inference has yet to find.
fn subject<'a>(this: &mut Analyzer<'a>, call: Use<'a>, position: usize) -> Option<Ty> {
    this.type_or_type_of(call.argument(position)).filter(|&ty| !this.types.is_open(ty))
}

fn needs(this: &mut Analyzer, call: Use, what: &str, ty: Ty) -> Option<NodeId> {
    let diagnostic = error("E0019", format!("`{}` needs {what}", call.name));
    this.fail(diagnostic.at(call.argument(0).span, format!("this is `{}`", this.show(ty))))
}

pub(super) fn question<'a>(this: &mut Analyzer<'a>, call: Use<'a>) -> Option<NodeId> {
    let ty = subject(this, call, 0)?;
    let answer = entry(QUESTIONS, call)?(&this.types, ty);
    Some(this.literal(answer.into(), Ty::BOOL, call.span))
}

fn measure<'a>(this: &mut Analyzer<'a>, call: Use<'a>, result: Ty, pick: fn(Layout) -> u64) -> Option<NodeId> {
    let ty = subject(this, call, 0)?;
    let remembered = if call.name == "sizeOf" { this.remembered_length_of(call.argument(0)) } else { None };
    let (ty, count) = remembered.unwrap_or((ty, 1));
    this.complete(ty, call.span)?;
    let number = pick(this.layout(ty)) * count;
    Some(this.integer_literal(number.into(), result, call.span))
}

fn bit_size<'a>(this: &mut Analyzer<'a>, call: Use<'a>) -> Option<NodeId> {
    let ty = subject(this, call, 0)?;
    this.complete(ty, call.span)?;
    let (lane, lanes) =
        (this.types.lane(ty), if let TyKind::Vector { count, .. } = this.types.kind(ty) { count } else { 1 });
    let bits = match this.types.float(lane) {
        Some(float) => float.bits().into(),
        None if lane == Ty::BOOL => 1,
        None => this.layout(lane).size * 8,
    };
    Some(this.literal(u128::from(bits) * u128::from(lanes), Ty::U64, call.span))
}

fn field_count<'a>(this: &mut Analyzer<'a>, call: Use<'a>) -> Option<NodeId> {
    let ty = subject(this, call, 0)?;
    let TyKind::Struct { decl, .. } = this.types.kind(ty) else { return needs(this, call, "a struct", ty) };
    Some(this.literal(this.field_declarations(decl).len() as u128, Ty::USIZE, call.span))
}
