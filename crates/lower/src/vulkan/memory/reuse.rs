//! A pointer variable that is used for one buffer and then for another becomes a variable for each use.

use rustc_hash::{FxHashMap, FxHashSet};
use thrust_ir::{Body, LocalId, Op, RegionId, Types, Value};

use crate::known::plain_locals;
use crate::{Step, rewrite};

/// A load or a store, and the regions around it from the outermost on.
type Use = (Value, Vec<RegionId>);

pub(super) fn separate(types: &mut Types, body: &Body) -> Body {
    let plain = plain_locals(types, body);
    let variable = |value: Value| match body[value].op {
        Op::Load { address, .. } | Op::Store { address, .. } => match body[address].op {
            Op::Local(local) if plain[local] && types.pointee(body.locals[local].ty).is_some() => Some(local),
            _ => None,
        },
        _ => None,
    };
    let mut uses: FxHashMap<LocalId, Vec<Use>> = FxHashMap::default();
    list(body, &mut vec![Body::ROOT], &mut |value, path| {
        variable(value).into_iter().for_each(|local| uses.entry(local).or_default().push((value, path.into())));
    });
    let starts: FxHashSet<Value> = uses.values().flat_map(|uses| fresh_starts(body, uses)).collect();
    let mut current = FxHashMap::default();
    rewrite(types, body, |rewriter, value| {
        let mut op = rewriter.translated(value);
        let (Op::Load { address, .. } | Op::Store { address, .. }) = &mut op else { return Step::Keep };
        if starts.contains(&value) {
            current.insert(*address, rewriter.out.temporary(rewriter.out.pointee(*address)));
        }
        *address = *current.get(address).unwrap_or(address);
        Step::Replace(rewriter.out.push(op, body[value].ty))
    })
}

fn list(body: &Body, path: &mut Vec<RegionId>, visit: &mut impl FnMut(Value, &[RegionId])) {
    for &value in &body.regions[path[path.len() - 1]].insts {
        visit(value, path);
        for nested in body[value].op.regions() {
            path.push(nested);
            list(body, path, visit);
            path.pop();
        }
    }
}

/// The stores after which no earlier value can be read: those directly in the region that holds all uses, provided that
/// it starts with one, so that a loop carries nothing around.
fn fresh_starts(body: &Body, uses: &[Use]) -> Vec<Value> {
    let is_store = |value: Value| matches!(body[value].op, Op::Store { .. });
    let (first, home) = &uses[0];
    if !is_store(*first) || !uses.iter().all(|(_, path)| path.starts_with(home)) {
        return Vec::new();
    }
    uses.iter().filter(|(value, path)| path == home && is_store(*value)).map(|&(value, _)| value).collect()
}
