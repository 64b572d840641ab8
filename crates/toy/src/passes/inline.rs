//! Inlining, callees first. Private functions that nothing reaches are dropped.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::simplify::{Replacements, canonicalize};
use crate::dialect::{Function, Location, Module, Op, OpKind, Type, Value};
use crate::{Chapter, Error, Result, limits};

pub fn inline(module: &mut Module, chapter: Chapter) -> Result<()> {
    let functions = &mut module.functions;
    let index_of = functions.iter().enumerate().map(|(index, function)| (function.name.clone(), index)).collect();
    let mut inliner = Inliner { progress: vec![Progress::Waiting; functions.len()], index_of, chapter, copied: 0 };
    let mut pending: Vec<usize> = (0..functions.len()).filter(|&index| !functions[index].private).collect();
    for &index in &pending {
        inliner.visit(functions, index, 0)?;
    }
    let mut used = vec![false; functions.len()];
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut used[index], true) {
            pending.extend(functions[index].ops.iter().filter_map(|op| inliner.callee(op)));
        }
    }
    functions.retain(|function| used[inliner.index_of[&function.name]]);
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Waiting,
    Started,
    Done,
}

struct Inliner {
    index_of: FxHashMap<Rc<str>, usize>,
    progress: Vec<Progress>,
    chapter: Chapter,
    copied: usize,
}

impl Inliner {
    fn callee(&self, op: &Op) -> Option<usize> {
        if let OpKind::Call(name) = &op.kind { self.index_of.get(name).copied() } else { None }
    }

    fn visit(&mut self, functions: &mut [Function], index: usize, depth: usize) -> Result<()> {
        if self.progress[index] != Progress::Waiting {
            return Ok(());
        }
        if depth > limits::CALL_DEPTH {
            return Err(too_deep(&functions[index].location));
        }
        self.progress[index] = Progress::Started;
        let mut caller = functions[index].clone();
        for callee in caller.ops.iter().filter_map(|op| self.callee(op)).collect::<Vec<_>>() {
            self.visit(functions, callee, depth + 1)?;
        }
        canonicalize(&mut caller, self.chapter);
        self.inline_calls(&mut caller, functions)?;
        canonicalize(&mut caller, self.chapter);
        functions[index] = caller;
        self.progress[index] = Progress::Done;
        Ok(())
    }

    fn inline_calls(&mut self, caller: &mut Function, functions: &[Function]) -> Result<()> {
        let mut is_used = vec![false; caller.value_count()];
        caller.ops.iter().flat_map(|op| &op.operands).for_each(|operand| is_used[operand.index()] = true);
        let mut replacements = Replacements::new(caller);
        for mut op in std::mem::take(&mut caller.ops) {
            replacements.apply(&mut op);
            let needed = op.result.filter(|result| is_used[result.index()]);
            let callee = self.callee(&op).filter(|&callee| self.progress[callee] == Progress::Done);
            let fits = |callee: &&Function| {
                callee.parameters.len() == op.operands.len() && (needed.is_none() || callee.result.is_some())
            };
            let Some(callee) = callee.map(|callee| &functions[callee]).filter(fits) else {
                caller.ops.push(op);
                continue;
            };
            self.copied += callee.ops.len();
            if self.copied > limits::INLINED_OPERATIONS {
                return Err(too_many(&op.location));
            }
            if let (Some(mut returned), Some(result)) = (splice(caller, callee, &op), needed) {
                if callee.result.as_ref() != Some(&caller[result]) {
                    returned = cast(caller, returned, &caller[result].clone(), &op.location);
                }
                replacements.replace(result, returned);
            }
        }
        Ok(())
    }
}

fn cast(function: &mut Function, value: Value, ty: &Type, location: &Location) -> Value {
    if function[value] == *ty {
        value
    } else {
        function.define(OpKind::Cast, vec![value], ty.clone(), location.clone())
    }
}

/// Appends the callee's operations to the caller, and gives what they return.
fn splice(caller: &mut Function, callee: &Function, call: &Op) -> Option<Value> {
    let mut copies = FxHashMap::default();
    for ((parameter, _), &argument) in callee.parameters.iter().zip(&call.operands) {
        copies.insert(*parameter, cast(caller, argument, &callee[*parameter], &call.location));
    }
    for op in &callee.ops {
        let operands: Vec<Value> = op.operands.iter().map(|operand| copies[operand]).collect();
        if op.kind == OpKind::Return {
            return operands.first().copied();
        }
        let ty = op.result.map(|result| callee[result].clone());
        let copy = caller.push(op.kind.clone(), operands, ty, op.location.inlined_at(&call.location));
        copies.extend(op.result.zip(copy));
    }
    None
}

pub fn too_deep(location: &Location) -> Error {
    Error::at(location, format!("the depth of calls exceeds the limit of {}", limits::CALL_DEPTH))
}

pub fn too_many(location: &Location) -> Error {
    Error::at(location, format!("inlining exceeds the limit of {} operations", limits::INLINED_OPERATIONS))
}

/// If `op` is a call, adds to an error about it why it was not inlined.
pub fn explain(error: Error, op: &Op, module: &Module) -> Error {
    let OpKind::Call(name) = &op.kind else { return error };
    let Some(callee) = module.functions.iter().find(|function| function.name == *name) else {
        return error.note(format!("there is no function `{name}`"));
    };
    let (expected, given) = (callee.parameters.len(), op.operands.len());
    let reason = if expected != given {
        format!("this takes {expected} argument{}, not {given}", if expected == 1 { "" } else { "s" })
    } else if callee.result.is_none() && !callee.ops.iter().any(|op| matches!(op.kind, OpKind::Call(_))) {
        "this returns nothing".to_owned()
    } else {
        "this cannot be inlined, because it is recursive".to_owned()
    };
    error.also(callee.location.span, reason)
}
