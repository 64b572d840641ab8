//! Which functions the stage rewrites, and which of their calls it inlines first.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use thrust_diagnostics::Diagnostic;
use thrust_ir::{
    Body, Builder, Callee, Definition, FunctionId, Inlining, Item, Linkage, Local, Op, Program, TensorKind,
};
use thrust_lower::{Flat, Origins};

use crate::Options;
use crate::holders::Holders;

/// A function that is longer than this with its calls inlined stays a call, which bounds the growth of the code.
const MAX_INLINED_INSTRUCTIONS: usize = 6000;
/// Well below what the inliner allows.
const MAX_INLINED_DEPTH: usize = 64;
/// A function that would grow beyond this has none of its calls inlined.
const MAX_INSTRUCTIONS: usize = 400_000;

pub struct Calls {
    pub bodies: Vec<(FunctionId, Flat)>,
    /// In a library, the functions that can return after a fault.
    pub faulting: FxHashSet<FunctionId>,
}

fn any_inst(program: &Program, function: FunctionId, mut test: impl FnMut(&Body, &thrust_ir::Inst) -> bool) -> bool {
    let mut found = false;
    if let Some(body) = program.functions[function].body() {
        body.walk(Body::ROOT, &mut |_, inst| found = found || test(body, inst));
    }
    found
}

fn direct_callees(body: &Body) -> Vec<FunctionId> {
    let mut callees = Vec::new();
    body.walk(Body::ROOT, &mut |_, inst| {
        if let Op::Call(call) = &inst.op
            && let Callee::Function(callee) = call.callee
        {
            callees.push(callee);
        }
    });
    callees
}

#[derive(Clone, Copy)]
struct Expansion {
    instructions: usize,
    depth: usize,
    is_inlined: bool,
}

struct Inliner<'a> {
    program: &'a Program,
    holders: &'a mut Holders,
    expansions: FxHashMap<FunctionId, Expansion>,
    open: FxHashSet<FunctionId>,
    recursive: FxHashSet<FunctionId>,
}

impl Inliner<'_> {
    fn passes_tensors(&mut self, function: FunctionId) -> bool {
        let (signature, types) = (self.program.signature(function), &self.program.types);
        let mut all = signature.parameters.iter().chain([&signature.result]);
        all.any(|&ty| self.holders.holds(types, ty) || self.holders.points_at_holder(types, ty))
    }

    fn expand(&mut self, function: FunctionId) -> Option<Expansion> {
        if let Some(&expansion) = self.expansions.get(&function) {
            return Some(expansion);
        }
        let body = self.program.functions[function].body()?;
        if !self.open.insert(function) {
            self.recursive.insert(function);
            return None;
        }
        let (mut instructions, mut depth) = (body.insts.len(), 0);
        for callee in direct_callees(body) {
            let inner = self.passes_tensors(callee).then(|| self.expand(callee)).flatten();
            if let Some(inner) = inner.filter(|inner| inner.is_inlined) {
                (instructions, depth) = (instructions + inner.instructions, depth.max(inner.depth + 1));
            }
        }
        self.open.remove(&function);
        let is_inlined = self.passes_tensors(function)
            && self.program.functions[function].hints.inlining != Some(Inlining::Never)
            && !self.recursive.contains(&function)
            && instructions <= MAX_INLINED_INSTRUCTIONS
            && depth < MAX_INLINED_DEPTH;
        Some(*self.expansions.entry(function).or_insert(Expansion { instructions, depth, is_inlined }))
    }
}

/// All that refers to a seed, directly or not, and the seeds.
fn with_users(program: &Program, seeds: impl Iterator<Item = FunctionId>) -> FxHashSet<FunctionId> {
    let mut users: FxHashMap<Item, Vec<Item>> = FxHashMap::default();
    for user in program.items() {
        program.for_each_reference(user, |used| users.entry(used).or_default().push(user));
    }
    let (mut pending, mut found) = (seeds.map(Item::Function).collect::<Vec<_>>(), FxHashSet::default());
    while let Some(item) = pending.pop() {
        found.extend(if let Item::Function(function) = item { Some(function) } else { None });
        pending.extend(users.remove(&item).unwrap_or_default());
    }
    found
}

pub fn faulting_functions(program: &Program, uses_tensors: &IndexVec<FunctionId, bool>) -> FxHashSet<FunctionId> {
    let functions = || program.functions.indices();
    let faults = |&id: &FunctionId| uses_tensors[id] || program.functions[id].symbol == crate::host::EXIT_ON_FAULT;
    if !functions().any(|id| faults(&id)) {
        return FxHashSet::default();
    }
    // A function value may be any of them.
    let calls_value = |&id: &FunctionId| {
        any_inst(program, id, |_, inst| matches!(&inst.op, Op::Call(call) if matches!(call.callee, Callee::Pointer(_))))
    };
    with_users(program, functions().filter(|id| faults(id) || calls_value(id)))
}

pub fn tensor_users(program: &Program, holders: &mut Holders) -> IndexVec<FunctionId, bool> {
    let uses = |id: FunctionId| {
        let locals = program.functions[id].body().into_iter().flat_map(|body| &body.locals);
        locals.into_iter().any(|local| holders.holds(&program.types, local.ty))
            || any_inst(program, id, |body, inst| holders.touches(&program.types, body, inst))
    };
    program.functions.indices().map(uses).collect()
}

/// Refuses a kernel that reaches a tensor, while that can still be said in the program's own terms.
fn check_kernels(program: &mut Program, uses_tensors: &IndexVec<FunctionId, bool>) -> Result<(), Vec<Diagnostic>> {
    let mut kernels = program.gpu.kernels.clone();
    if !kernels.is_empty() {
        let users = with_users(program, program.functions.indices().filter(|&id| uses_tensors[id]));
        kernels.retain(|kernel| users.contains(&kernel.function));
    }
    kernels.iter().try_for_each(|kernel| thrust_lower::prepare(program, kernel, false).map(drop))
}

pub fn flatten(program: &mut Program, holders: &mut Holders, options: &Options) -> Result<Calls, Vec<Diagnostic>> {
    let uses_tensors = tensor_users(program, holders);
    check_kernels(program, &uses_tensors)?;
    let faulting = if options.is_library { faulting_functions(program, &uses_tensors) } else { FxHashSet::default() };
    let mut inliner = Inliner {
        program,
        holders,
        expansions: FxHashMap::default(),
        open: FxHashSet::default(),
        recursive: FxHashSet::default(),
    };
    program.functions.indices().filter(|&id| uses_tensors[id]).for_each(|id| _ = inliner.expand(id));
    let expansions = inliner.expansions;

    // Only what uses tensors can become needless, by being inlined.
    let is_root = |&item: &Item| match item {
        Item::Function(id) if uses_tensors[id] => {
            let function = &program.functions[id];
            let is_visible =
                function.linkage.is_exported() && !(options.is_whole && function.linkage == Linkage::Public);
            let is_started =
                function.symbol == "main" || function.startup.is_some() || program.gpu.kernel(id).is_some();
            is_visible || is_started || options.roots.contains(&id)
        }
        _ => true,
    };
    let mut pending: Vec<Item> = program.items().filter(is_root).collect();
    let (mut is_needed, mut bodies) = (index_vec![false; program.functions.len()], Vec::new());
    while let Some(item) = pending.pop() {
        if let Item::Function(id) = item {
            if std::mem::replace(&mut is_needed[id], true) {
                continue;
            } else if uses_tensors[id] {
                let has_room = expansions[&id].instructions <= MAX_INSTRUCTIONS;
                let inlines = |callee, _: &_| has_room && expansions.get(&callee).is_some_and(|it| it.is_inlined);
                let options = thrust_lower::Options { inlines: &inlines, for_device: false, keep_faults: false };
                let flat = thrust_lower::inline(program, id, &options).map_err(|error| vec![*error])?;
                references(&flat.body, &mut pending);
                bodies.push((id, flat));
                continue;
            } else if let Some(body) = program.functions[id].body().filter(|_| faulting.contains(&id)) {
                bodies.push((id, Flat { body: body.clone(), origins: Origins::default() }));
            }
        }
        program
            .for_each_reference(item, |used| pending.extend(Some(used).filter(|it| matches!(it, Item::Function(_)))));
    }
    program.functions.indices().filter(|&id| !is_needed[id]).for_each(|id| remove(program, id));
    bodies.sort_by_key(|body| body.0);
    Ok(Calls { bodies, faulting })
}

pub fn mapped_function(op: &Op) -> Option<FunctionId> {
    let Op::Tensor(tensor) = op else { return None };
    if let TensorKind::Map(function) = tensor.kind { Some(function) } else { None }
}

fn references(body: &Body, found: &mut Vec<Item>) {
    found.extend(direct_callees(body).into_iter().map(Item::Function));
    body.walk(Body::ROOT, &mut |_, inst| {
        let function = if let Op::Function(function) = inst.op { Some(function) } else { mapped_function(&inst.op) };
        found.extend(function.map(Item::Function));
    });
}

fn remove(program: &mut Program, function: FunctionId) {
    let mut builder = Builder::default();
    program.signature(function).parameters.iter().for_each(|&ty| _ = builder.add_local(Local::temporary(ty)));
    builder.effect(Op::Unreachable);
    let function = &mut program.functions[function];
    (function.definition, function.linkage) = (Definition::Code(builder.finish()), Linkage::Private);
}
