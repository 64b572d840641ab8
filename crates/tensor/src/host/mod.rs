//! Writing a function anew, with calls of the runtime in place of its tensor operations.
//!
//! Every tensor that the function owns lies in one of its variables, and every other variable for one is null. So one
//! exit, which frees them all, serves each `return` and each fault.

mod checks;
mod operations;
mod ownership;
mod run;
mod shapes;

use rustc_hash::{FxHashMap, FxHashSet};
use thrust_diagnostics::{SourceMap, Span};
use thrust_ir::{Body, FunctionId, LocalId, Op, Program, RegionId, TypeId, Value};
use thrust_lower::{Emitter, Flat, Origins, Rewriter};

use crate::formula::Formulas;
use crate::graph::{Graph, NodeId};
use crate::holders::Holders;
use crate::places::{self, Lifetimes};
use crate::symbols::{Declared, Symbols, as_operand};
use crate::{Fused, Group, stretches};

/// What `std::gpu` calls after a fault.
pub const EXIT_ON_FAULT: &str = "thrust_rt_exit_on_fault";

/// What lasts from one function to the next.
pub struct Shared<'a> {
    sources: &'a SourceMap,
    is_library: bool,
    holders: Holders,
    formulas: Formulas,
    faulting: FxHashSet<FunctionId>,
    declared: Declared,
    plan_type: Option<TypeId>,
    groups: FxHashMap<Group, usize>,
    pub fused: Vec<Fused>,
}

impl<'a> Shared<'a> {
    pub fn new(
        sources: &'a SourceMap,
        is_library: bool,
        holders: Holders,
        formulas: Formulas,
        faulting: FxHashSet<FunctionId>,
    ) -> Self {
        let (declared, groups) = Default::default();
        Shared {
            sources,
            is_library,
            holders,
            formulas,
            faulting,
            declared,
            plan_type: None,
            groups,
            fused: Vec::new(),
        }
    }
}

/// The tensors of one stretch.
#[derive(Default)]
struct Stretch {
    graph: Graph,
    /// For values of the old body.
    nodes: FxHashMap<Value, NodeId>,
    /// Nodes that the current instruction made for its operands, and holds until it ends.
    pinned: Vec<NodeId>,
    /// Buffers that may be null, and whose extents have not been read.
    unopened: FxHashSet<NodeId>,
    /// What was read at an address, while nothing can have changed it.
    loaded: FxHashMap<Value, NodeId>,
}

struct Host<'a, 's> {
    shared: &'a mut Shared<'s>,
    symbols: Symbols<'a>,
    code: Rewriter<'a>,
    origins: &'a Origins,
    stretch_ends: FxHashSet<Value>,
    lifetimes: Lifetimes,
    uses: FxHashMap<Value, usize>,
    stretch: Stretch,
    /// The addresses of the variables that hold computed nodes.
    slots: Vec<Value>,
    free_slots: Vec<Value>,
    /// Room for the arguments of a call of the runtime.
    block: Option<Value>,
    exit: Value,
    result: Option<Value>,
}

pub fn rewrite(program: &mut Program, shared: &mut Shared<'_>, function: FunctionId, flat: Flat) -> Body {
    let Flat { mut body, origins } = flat;
    let (signature, unit) = (program.signature(function).clone(), program.functions[function].unit);
    let stretch_ends = stretches::separate(&mut program.types, &mut shared.holders, &mut body);
    let lifetimes = places::analyse(program, &mut shared.holders, &body, signature.parameters.len());
    let mut uses = FxHashMap::default();
    body.walk(Body::ROOT, &mut |_, inst| inst.op.for_each_operand(|operand| *uses.entry(operand).or_default() += 1));
    let (mut symbols, types) = Symbols::of(program, unit);
    symbols.declared = std::mem::take(&mut shared.declared);
    let mut code = Rewriter::new(types, &body);
    let (exit, result) =
        (code.out.label(), (signature.result != TypeId::VOID).then(|| code.out.temporary(signature.result)));
    let mut host = Host {
        shared,
        symbols,
        code,
        origins: &origins,
        stretch_ends,
        lifetimes,
        uses,
        stretch: Stretch::default(),
        slots: Vec::new(),
        free_slots: Vec::new(),
        block: None,
        exit,
        result,
    };
    host.function(signature.parameters.len());
    host.shared.declared = host.symbols.declared;
    let mut body = host.code.out.finish();
    body.insts.iter_mut().for_each(|inst| inst.span = origins.position(inst.span));
    body
}

impl<'a> Host<'a, '_> {
    fn out(&mut self) -> &mut Emitter<'a> {
        &mut self.code.out
    }

    fn runtime(&mut self, name: &str, arguments: &[Value], result: TypeId) -> Value {
        self.symbols.call(&mut self.code.out, &format!("thrust_rt_{name}"), arguments, result)
    }

    fn function(&mut self, parameters: usize) {
        let inner = self.nested(Body::ROOT);
        let (old, exit) = (self.code.old, self.exit);
        let holding: Vec<LocalId> = old.locals.indices().filter(|&local| self.holds(old.locals[local].ty)).collect();
        let mut owners: Vec<Value> = holding.iter().map(|&local| self.out().local_address(local)).collect();
        owners.extend(&self.slots);
        self.out().span = Span::NONE;
        let arguments = holding.iter().filter(|local| local.index() < parameters).count();
        owners[arguments..].iter().chain(&self.result).for_each(|&owner| self.code.out.store_zero(owner));
        self.out().place_block(exit, inner);
        owners.into_iter().for_each(|owner| self.clear(owner));
        let (result, out) = (self.result, self.out());
        let result = result.map(|result| as_operand(out, result));
        out.effect(Op::Return(result));
    }

    fn nested(&mut self, region: RegionId) -> RegionId {
        let (old, span) = (self.code.old, self.code.out.span);
        self.out().open();
        self.let_go(self.lifetimes.entering.get(&region).cloned());
        for &value in &old.regions[region].insts {
            if self.out().is_terminated() {
                break;
            }
            (self.code.out.span, self.stretch.graph.span) = (old[value].span, old[value].span);
            if old[value].op.regions().next().is_some() {
                self.structure(value);
            } else {
                self.instruction(value);
                self.end_uses(value);
                self.let_go(self.lifetimes.after.get(&value).cloned());
            }
        }
        let result = old.regions[region].result.filter(|_| !self.code.out.is_terminated()).map(|it| self.code.get(it));
        self.out().span = span;
        self.out().close(result)
    }

    fn structure(&mut self, value: Value) {
        let (op, ty) = (&self.code.old[value].op, self.code.old[value].ty);
        let is_if = matches!(op, Op::If { .. });
        if !is_if {
            let label = self.out().label();
            self.code.set(value, label);
        }
        let around = std::mem::take(&mut self.stretch);
        let mut regions = Vec::new();
        for region in op.regions() {
            regions.push(self.nested(region));
            self.stretch = Stretch::default();
        }
        if !self.stretch_ends.contains(&value) {
            self.stretch = around;
        }
        if let Op::If { condition, .. } = *op {
            let condition = self.code.get(condition);
            let result = self.out().place_if(condition, regions[0], regions[1], ty);
            return self.code.set(value, result);
        }
        let label = self.code.get(value);
        match regions[..] {
            [body, step] => self.out().place_loop(label, body, step),
            _ => _ = self.out().place_block(label, regions[0]),
        }
    }

    fn instruction(&mut self, value: Value) {
        let (old, ty) = (self.code.old, self.code.old[value].ty);
        match old[value].op {
            Op::Tensor(ref tensor) => self.operation(value, tensor, ty),
            Op::Load { address, .. } if self.is_tensor(ty) => self.load(value, self.code.get(address)),
            Op::Store { address, value: stored, .. } if self.is_tensor(old[stored].ty) => {
                self.store(value, self.code.get(address), stored);
            }
            Op::Copy { to, from, .. } if self.shared.holders.points_at_holder(self.code.out.types, old[to].ty) => {
                let copy = self.owned_copy((value, 0), self.code.get(from));
                let to = self.code.get(to);
                self.clear(to);
                self.out().copy(to, copy);
            }
            Op::Call(ref call) => self.call(value, call),
            Op::Return(result) => self.leave_with(value, result),
            ref op => {
                if let Some(holder) = self.shared.holders.zeroed(self.code.out.types, old, op) {
                    self.clear(self.code.get(holder));
                }
                self.code.copy(value);
            }
        }
    }
}
