//! Canonicalisation and CSE. Constants end up in the order that MLIR's greedy driver leaves them in.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::Chapter;
use crate::dialect::{Constant, Function, Op, OpKind, Origin, Value};

/// What stands for each value from here on.
pub struct Replacements(Vec<Value>);

impl Replacements {
    pub fn new(function: &Function) -> Replacements {
        Replacements(function.values().collect())
    }

    pub fn replace(&mut self, old: Value, new: Value) {
        self.0[old.index()] = new;
    }

    pub fn apply(&self, op: &mut Op) {
        op.operands.iter_mut().for_each(|operand| *operand = self.0[operand.index()]);
    }
}

pub fn canonicalize(function: &mut Function, chapter: Chapter) {
    loop {
        if chapter.has_structs() {
            hoist_constants(function);
        }
        if !(rewrite(function) | drop_unused(function)) {
            return;
        }
    }
}

/// Merges equal constants. One that is not at the top already moves ahead of all others.
fn hoist_constants(function: &mut Function) {
    let mut replacements = Replacements::new(function);
    let (mut constants, mut others): (Vec<Op>, Vec<Op>) = Default::default();
    let (mut known, mut leading) = (FxHashMap::default(), 0);
    for mut op in std::mem::take(&mut function.ops) {
        replacements.apply(&mut op);
        let (OpKind::Constant(value), Some(result)) = (&op.kind, op.result) else {
            others.push(op);
            continue;
        };
        match known.entry((value.clone(), function[result].clone())) {
            Entry::Occupied(entry) => {
                let &(first, index): &(Value, usize) = entry.get();
                constants[index].location.origin = Origin::Unknown;
                replacements.replace(result, first);
            }
            Entry::Vacant(entry) => {
                entry.insert((result, constants.len()));
                if others.is_empty() {
                    leading += 1;
                } else {
                    op.location.origin = Origin::Unknown;
                }
                constants.push(op);
            }
        }
    }
    function.ops = constants.split_off(leading).into_iter().rev().chain(constants).chain(others).collect();
}

/// Applies the dialect's patterns from the top down. Tells whether any applied.
fn rewrite(function: &mut Function) -> bool {
    let mut replacements = Replacements::new(function);
    let mut definitions: Vec<Option<usize>> = vec![None; function.value_count()];
    let mut changed = false;
    for mut op in std::mem::take(&mut function.ops) {
        replacements.apply(&mut op);
        if let (Some(result), &[operand]) = (op.result, &op.operands[..]) {
            let source = definitions[operand.index()].map(|index| &function.ops[index]);
            if let Some(value) = source.and_then(|source| fold(function, &op, source)) {
                (op.kind, op.operands, changed) = (OpKind::Constant(value), Vec::new(), true);
            } else if let Some(same) = simplify(function, &mut op, source, &mut changed) {
                replacements.replace(result, same);
                changed = true;
                continue;
            }
        }
        if let Some(result) = op.result {
            definitions[result.index()] = Some(function.ops.len());
        }
        function.ops.push(op);
    }
    changed
}

/// The value of an operation whose one operand is given by `source`.
fn fold(function: &Function, op: &Op, source: &Op) -> Option<Constant> {
    match (&op.kind, &source.kind) {
        (OpKind::Access(index), OpKind::Constant(Constant::Struct(members))) => members.get(*index).cloned(),
        (OpKind::Reshape, OpKind::Constant(Constant::Tensor(dense))) => {
            dense.reshaped(function[op.result?].shape()?).map(Constant::Tensor)
        }
        _ => None,
    }
}

/// An earlier value that equals the result. Failing that, a reshape may still skip the one before it.
fn simplify(function: &Function, op: &mut Op, source: Option<&Op>, changed: &mut bool) -> Option<Value> {
    match source.filter(|source| source.kind == op.kind) {
        Some(source) if op.kind == OpKind::Transpose => return Some(source.operands[0]),
        Some(source) if op.kind == OpKind::Reshape => (op.operands[0], *changed) = (source.operands[0], true),
        _ => {}
    }
    let keeps_type = function[op.operands[0]] == function[op.result?];
    (matches!(op.kind, OpKind::Reshape | OpKind::Cast) && keeps_type).then_some(op.operands[0])
}

/// Tells whether anything was dropped.
fn drop_unused(function: &mut Function) -> bool {
    let mut is_used = vec![false; function.value_count()];
    let before = function.ops.len();
    function.ops.reverse();
    function.ops.retain(|op| {
        let keep = !op.kind.is_pure() || op.result.is_some_and(|result| is_used[result.index()]);
        op.operands.iter().for_each(|operand| is_used[operand.index()] |= keep);
        keep
    });
    function.ops.reverse();
    function.ops.len() != before
}

pub fn merge_equal_ops(function: &mut Function) {
    let mut replacements = Replacements::new(function);
    let mut known = FxHashMap::default();
    for mut op in std::mem::take(&mut function.ops) {
        replacements.apply(&mut op);
        if let Some(result) = op.result.filter(|_| op.kind.is_pure()) {
            let first =
                *known.entry((op.kind.clone(), op.operands.clone(), function[result].clone())).or_insert(result);
            if first != result {
                replacements.replace(result, first);
                continue;
            }
        }
        function.ops.push(op);
    }
}
