//! What an address is derived from.

use thrust_ir::{Body, LocalId, Op, Value};

/// The pointer that an address is made of, by fields, elements, offsets and casts.
pub(crate) fn origin(body: &Body, mut address: Value) -> &Op {
    while let Op::Field { base, .. } | Op::Element { base, .. } | Op::Offset { base, .. } | Op::Reinterpret(base) =
        body[address].op
    {
        address = base;
    }
    &body[address].op
}

/// The pointer that an address reaches into by fields and elements alone.
pub fn root(body: &Body, mut address: Value) -> &Op {
    while let Op::Field { base, .. } | Op::Element { base, .. } = body[address].op {
        address = base;
    }
    &body[address].op
}

/// The local that is an address's [`root`].
pub(crate) fn local_of(body: &Body, address: Value) -> Option<LocalId> {
    if let Op::Local(local) = *root(body, address) { Some(local) } else { None }
}
