//! `halloc`, `memcpy`, `memmove` and `memset`.

use thrust_diagnostics::Span;
use thrust_ir::Op;

use super::{Builtin, Use};
use crate::analyzer::{Analyzer, error};
use crate::expr::{Kind, NodeId};
use crate::types::Ty;

pub(super) const BUILTINS: &[Builtin] = &[
    ("halloc", 1, |this, call| {
        let ty = this.sized_type(call.argument(0))?;
        Some(this.allocation(ty, 1, call.span))
    }),
    ("memcpy", 3, copy),
    ("memmove", 3, copy),
    ("memset", 3, |this, call| {
        let operands = [address(this, call, 0), integer(this, call, 1, Ty::U8), integer(this, call, 2, Ty::USIZE)];
        Some(this.operation(&[operands[0]?, operands[1]?, operands[2]?], Ty::PTR, call.span, |this, values, result| {
            this.builder.effect(Op::FillBytes { to: values[0], byte: values[1], size: values[2] });
            this.builder.reinterpret(values[0], result)
        }))
    }),
];

/// The source comes first, as upstream's compiler has it.
fn copy<'a>(this: &mut Analyzer<'a>, call: Use<'a>) -> Option<NodeId> {
    let operands = [address(this, call, 0), address(this, call, 1), integer(this, call, 2, Ty::USIZE)];
    let may_overlap = call.name == "memmove";
    Some(this.operation(
        &[operands[0]?, operands[1]?, operands[2]?],
        Ty::PTR,
        call.span,
        move |this, values, result| {
            this.builder.effect(Op::CopyBytes { from: values[0], to: values[1], size: values[2], may_overlap });
            this.builder.reinterpret(values[1], result)
        },
    ))
}

fn address<'a>(this: &mut Analyzer<'a>, call: Use<'a>, position: usize) -> Option<NodeId> {
    let node = this.operand(call.argument(position))?;
    if this.types.is_pointer_like(this.ty(node)) { this.natural(node) } else { this.coerce(node, Ty::PTR) }
}

/// An integer of any type, converted.
fn integer<'a>(this: &mut Analyzer<'a>, call: Use<'a>, position: usize, ty: Ty) -> Option<NodeId> {
    let node = this.operand(call.argument(position))?;
    let node = this.read_implicitly(node);
    if this.types.int(this.ty(node)).is_none() && this.ty(node) != Ty::CHAR {
        let label = format!("expected an integer, found `{}`", this.show(this.ty(node)));
        return this.fail(error("E0020", "mismatched types").at(call.argument(position).span, label));
    }
    let wide = this.settle(node, Ty::USIZE)?;
    Some(this.convert_number(wide, ty))
}

impl Analyzer<'_> {
    /// A pointer to uninitialised memory for one value, which C's `free` releases.
    pub fn allocation(&mut self, ty: Ty, least_align: u64, span: Span) -> NodeId {
        self.refuse_tensors("the heap", ty, span);
        let layout = self.layout(ty);
        let align = layout.align.max(least_align);
        // `malloc` aligns to two pointers.
        let (name, numbers) = match align <= self.options.target.layout.pointer.size * 2 {
            true => ("malloc", vec![layout.size]),
            false => ("aligned_alloc", vec![align, layout.size.next_multiple_of(align)]),
        };
        let (function, signature) = self.allocator(name, numbers.len());
        let callee = self.node(Kind::Function(function), signature, span);
        let arguments =
            self.arena.alloc_slice_fill_with(numbers.len(), |at| self.bits(numbers[at].into(), Ty::USIZE, span));
        let (memory, pointer) = (self.node(Kind::Call(callee, arguments), Ty::PTR, span), self.types.pointer(ty));
        self.reinterpret(memory, pointer)
    }
}
