//! Indivisible updates of a variable.

use thrust_ir::{AtomicOp, CompareOp, Op, Ordering};
use thrust_syntax::ast::{Expr, ExprKind};

use super::{Builtin, Use, entry};
use crate::analyzer::{Analyzer, error};
use crate::expr::{Kind, NodeId};
use crate::items::ordering;
use crate::types::Ty;

pub(super) const OPERATIONS: &[(&str, AtomicOp)] = &[
    ("atomicStore", AtomicOp::Exchange),
    ("atomicAdd", AtomicOp::Add),
    ("atomicSubtract", AtomicOp::Subtract),
    ("atomicAnd", AtomicOp::And),
    ("atomicOr", AtomicOp::Or),
    ("atomicXor", AtomicOp::Xor),
    ("atomicNand", AtomicOp::Nand),
    ("atomicSignedMaximum", AtomicOp::SignedMax),
    ("atomicSignedMinimum", AtomicOp::SignedMin),
    ("atomicUnsignedMaximum", AtomicOp::UnsignedMax),
    ("atomicUnsignedMinimum", AtomicOp::UnsignedMin),
];

pub(super) const BUILTINS: &[Builtin] = &[("atomicCompareAndSwap", 5, compare_and_swap)];

/// The address, type and ordering of the variable that is updated.
fn subject<'a>(this: &mut Analyzer<'a>, call: Use<'a>) -> Option<(NodeId, Ty, Ordering)> {
    let expr = call.argument(0);
    let node = this.operand(expr)?;
    let place = this.read_implicitly(node);
    let (ty, node) = (this.ty(place), this.nodes[place]);
    let problem = match node.access.ordering.filter(|&ordering| ordering >= Ordering::Relaxed) {
        _ if !node.is_place => "this is not a variable".to_owned(),
        _ if this.types.int(ty).is_none_or(|int| int.bits > 64) => format!("this is `{}`", this.show(ty)),
        None => "this has no such ordering".to_owned(),
        Some(ordering) => {
            if matches!(node.kind, Kind::Global(id) if !this.program.globals[id].mutable) {
                this.target(expr, "an atomic operation")?;
            }
            return Some((this.address_of(place, false, expr.span), ty, ordering));
        }
    };
    let message =
        format!("`{}` needs an integer variable of up to 64 bits, declared `atomicRelax` or stronger", call.name);
    this.fail(
        error("E0056", message)
            .at(expr.span, problem)
            .help("declare it as in `static mut atomicRelax count: u32 = 0;`"),
    )
}

pub(super) fn operation<'a>(this: &mut Analyzer<'a>, call: Use<'a>) -> Option<NodeId> {
    let (op, (address, ty, ordering)) = (entry(OPERATIONS, call)?, subject(this, call)?);
    let value = this.expect(call.argument(1), ty)?;
    Some(this.operation(&[address, value], ty, call.span, move |this, values, ty| {
        this.builder.push(Op::Atomic { op, address: values[0], value: values[1], ordering }, ty)
    }))
}

fn ordering_word(this: &mut Analyzer, expr: &Expr) -> Option<Ordering> {
    let named = if let ExprKind::Modifier(modifier) = expr.kind { ordering(modifier) } else { None };
    named.filter(|&ordering| ordering >= Ordering::Relaxed).or_else(|| {
        let diagnostic = error("E0056", "expected an ordering").at(expr.span, "");
        this.fail(diagnostic.help("write `atomicRelax`, `atomicGrab`, `atomicDrop`, `atomicSync` or `atomicStrict`"))
    })
}

fn compare_and_swap<'a>(this: &mut Analyzer<'a>, call: Use<'a>) -> Option<NodeId> {
    let (address, ty, _) = subject(this, call)?;
    let expected = this.target(call.argument(1), "the expected value")?;
    let (expected, pointer) = (this.address_of(expected, false, call.argument(1).span), this.types.pointer(ty));
    let (expected, desired) = (this.coerce(expected, pointer)?, this.expect(call.argument(2), ty)?);
    let (success, failure) = (ordering_word(this, call.argument(3))?, ordering_word(this, call.argument(4))?);
    if matches!(failure, Ordering::Release | Ordering::AcquireRelease) || failure > success {
        let diagnostic = error("E0056", "the ordering on failure is too strong").at(call.argument(4).span, "");
        return this
            .fail(diagnostic.note("it cannot be `atomicDrop` or `atomicSync`, or stronger than that on success"));
    }
    Some(this.operation(&[address, expected, desired], Ty::BOOL, call.span, move |this, values, _| {
        let (builder, &[address, slot, desired]) = (&mut this.builder, values) else {
            unreachable!("there are three operands")
        };
        let expected = builder.load(&this.program.types, slot);
        let found =
            builder.push(Op::CompareExchange { address, expected, desired, success, failure }, builder.ty(expected));
        let swapped = builder.compare(CompareOp::Equal, found, expected);
        let then = builder.empty_region();
        builder.open();
        builder.store(slot, found);
        let otherwise = builder.close();
        builder.effect(Op::If { condition: swapped, then, otherwise });
        swapped
    }))
}
