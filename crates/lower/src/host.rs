//! The host's side of a program with kernels: what it may not reach, and what its calls to the runtime need.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use thrust_diagnostics::{Diagnostic, SourceMap, Span};
use thrust_ir::{
    Body, Builder, Callee, Definition, FunctionId, GlobalId, GpuOp, Inst, Item, Linkage, Op, Program, Startup, TypeId,
    UnitId,
};

use crate::editor::{Editor, Fate};

/// What starts the name of each function of the runtime.
const RUNTIME_PREFIX: &str = "thrust_rt_";

/// All that refers to a seed, directly or not, each with the next item on a shortest way there.
fn users_of(program: &Program, seeds: impl Iterator<Item = Item>) -> FxHashMap<Item, Option<Item>> {
    let mut pending: VecDeque<Item> = seeds.collect();
    let mut found: FxHashMap<Item, Option<Item>> = pending.iter().map(|&seed| (seed, None)).collect();
    let mut users: FxHashMap<Item, Vec<Item>> = FxHashMap::default();
    if !pending.is_empty() {
        program
            .items()
            .for_each(|user| program.for_each_reference(user, |used| users.entry(used).or_default().push(user)));
    }
    while let Some(used) = pending.pop_front() {
        for user in users.remove(&used).unwrap_or_default() {
            found.entry(user).or_insert_with(|| {
                pending.push_back(user);
                Some(used)
            });
        }
    }
    found
}

fn first_span(program: &Program, item: Item, matches: impl Fn(&Inst) -> bool) -> Option<Span> {
    let Item::Function(function) = item else { return None };
    let mut found = None;
    program.functions[function]
        .body()?
        .walk(Body::ROOT, &mut |_, inst| found = found.or(matches(inst).then_some(inst.span)));
    found
}

fn needs_workgroup(inst: &Inst) -> bool {
    matches!(inst.op, Op::Gpu(GpuOp::Coordinate(..) | GpuOp::Barrier | GpuOp::Collective(..)))
}

/// Where one item mentions another.
fn mention(program: &Program, user: Item, used: Item) -> Span {
    let mentions = |inst: &Inst| match (&inst.op, used) {
        (&Op::Global(global), _) => used == Item::Global(global),
        (&Op::Function(function), _) => used == Item::Function(function),
        (Op::Call(call), Item::Function(function)) => call.callee == Callee::Function(function),
        _ => false,
    };
    first_span(program, user, mentions).unwrap_or_else(|| declaration(program, user).1)
}

fn declaration(program: &Program, item: Item) -> (&str, Span) {
    match item {
        Item::Function(id) => (&program.functions[id].name, program.functions[id].span),
        Item::Global(id) => (&program.globals[id].name, program.globals[id].span),
    }
}

/// The functions and globals that mean something only in a workgroup.
pub struct DeviceOnly(FxHashMap<Item, Option<Item>>);

impl DeviceOnly {
    pub fn of(program: &Program) -> DeviceOnly {
        let kernels = program.gpu.kernels.iter().map(|kernel| Item::Function(kernel.function));
        let shared = program.gpu.shared.iter().copied().map(Item::Global);
        let users = program.items().filter(|&item| first_span(program, item, needs_workgroup).is_some());
        DeviceOnly(users_of(program, kernels.chain(shared).chain(users)))
    }

    pub fn contains(&self, function: FunctionId) -> bool {
        self.0.contains_key(&Item::Function(function))
    }

    /// An error for each place where the host starts and then reaches any of it.
    pub fn misuses(&self, program: &Program) -> Vec<Diagnostic> {
        let is_start = |&(id, function): &(FunctionId, &thrust_ir::Function)| {
            let is_called_from_outside =
                function.linkage == Linkage::Foreign || function.symbol == "main" || function.startup.is_some();
            is_called_from_outside && program.gpu.kernel(id).is_none() && self.0.contains_key(&Item::Function(id))
        };
        program
            .functions
            .iter_enumerated()
            .filter(is_start)
            .map(|(id, _)| self.explain(program, Item::Function(id)))
            .collect()
    }

    fn explain(&self, program: &Program, start: Item) -> Diagnostic {
        let way: Vec<Item> = std::iter::successors(Some(start), |item| self.0[item]).collect();
        let mut steps = way.windows(2).rev().map(|pair| (mention(program, pair[0], pair[1]), pair[0], pair[1]));
        let last = way[way.len() - 1];
        let name = declaration(program, last).0;
        let error = match (last, first_span(program, last, needs_workgroup)) {
            (Item::Function(id), Some(span)) if program.gpu.kernel(id).is_none() => {
                Diagnostic::error("the host reaches code that needs a workgroup")
                    .at(span, "only a kernel has work items")
                    .help("call this from a function with `@kernel`, and start that with `gpu::launch`")
            }
            (Item::Function(_), _) => Diagnostic::error(format!("kernel `{name}` is used as an ordinary function"))
                .at(steps.next().map_or(Span::NONE, |step| step.0), "the host can only launch it")
                .help(format!("write `gpu::launch({name}, grid, arguments…)`")),
            (Item::Global(_), _) => Diagnostic::error(format!("the host reaches the shared variable `{name}`"))
                .at(steps.next().map_or(Span::NONE, |step| step.0), "only a workgroup has shared memory")
                .help("remove `@shared`, or call this function only from kernels"),
        };
        steps.fold(error.code("E0201"), |error, (span, user, used)| {
            error.via(span, format!("`{}` uses `{}` here", declaration(program, user).0, declaration(program, used).0))
        })
    }

    /// Leaves nothing of it for the host's back end to compile.
    pub fn remove(self, program: &mut Program) {
        for item in self.0.into_keys() {
            match item {
                Item::Global(id) => program.globals[id].linkage = Linkage::Private,
                Item::Function(id) => {
                    let mut builder = Builder::default();
                    for &ty in &program.signature(id).parameters {
                        builder.add_local(thrust_ir::Local::temporary(ty));
                    }
                    builder.effect(Op::Unreachable);
                    (program.functions[id].definition, program.functions[id].linkage) =
                        (Definition::Code(builder.finish()), Linkage::Private);
                }
            }
        }
    }
}

/// The kernels that these functions launch, in the order of their first launch.
pub fn launched(program: &Program, items: impl IntoIterator<Item = Item>) -> Vec<FunctionId> {
    let body_of = |item| if let Item::Function(id) = item { program.functions[id].body() } else { None };
    let (mut kernels, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
    for body in items.into_iter().filter_map(body_of) {
        body.walk(Body::ROOT, &mut |_, inst| {
            if let Op::Gpu(GpuOp::Describe(kernel)) = inst.op {
                kernels.extend(seen.insert(kernel).then_some(kernel));
            }
        });
    }
    kernels
}

fn edit(program: &mut Program, function: FunctionId, mut change: impl FnMut(&mut Editor, thrust_ir::Value) -> Fate) {
    let Definition::Code(body) = &mut program.functions[function].definition else { return };
    let (body, unit) = (std::mem::take(body), program.functions[function].unit);
    let mut editor = Editor::new(program, unit, body);
    editor.rewrite(Body::ROOT, &mut change);
    program.functions[function].definition = Definition::Code(editor.take(Body::ROOT));
}

/// Points each launch at its kernel's description.
pub fn connect(program: &mut Program, description_of: impl Fn(FunctionId) -> GlobalId) {
    for function in program.functions.indices() {
        if first_span(program, Item::Function(function), |inst| matches!(inst.op, Op::Gpu(GpuOp::Describe(_))))
            .is_some()
        {
            edit(program, function, |editor, value| match editor.inst(value).op {
                Op::Gpu(GpuOp::Describe(kernel)) => Fate::Replace(editor.untyped_address(description_of(kernel))),
                _ => Fate::Keep,
            });
        }
    }
}

fn runtime_imports(program: &Program) -> impl Iterator<Item = Item> {
    let is_import = |function: &thrust_ir::Function| {
        matches!(function.definition, Definition::Import) && function.symbol.starts_with(RUNTIME_PREFIX)
    };
    program
        .functions
        .iter_enumerated()
        .filter(move |(_, function)| is_import(function))
        .map(|(id, _)| Item::Function(id))
}

pub fn uses_runtime(program: &Program) -> bool {
    runtime_imports(program).next().is_some()
}

/// Before each call from the user's code to a library function that uses the runtime, says where it stands.
pub fn note_positions(program: &mut Program, sources: &SourceMap) {
    let users = users_of(program, runtime_imports(program));
    let is_library =
        |program: &Program, function: FunctionId| program.units[program.functions[function].unit].is_library;
    for function in program.functions.indices() {
        if is_library(program, function) || !users.contains_key(&Item::Function(function)) {
            continue;
        }
        edit(program, function, |editor, value| {
            if let Op::Call(call) = &editor.inst(value).op
                && let Callee::Function(callee) = call.callee
                && is_library(editor.program, callee)
                && users.get(&Item::Function(callee)).is_some_and(Option::is_some)
                && editor.span != Span::NONE
            {
                let position = editor.string(&sources.describe(editor.span));
                editor.call("thrust_rt_at", &[position], TypeId::VOID);
            }
            Fate::Keep
        });
    }
}

/// Tells the runtime, before `main`, which devices it may choose from. The bits are those of `thrust_rt_carry`.
pub fn announce_devices(program: &mut Program, unit: UnitId, kinds: u32) {
    let mut editor = Editor::new(program, unit, Body::default());
    let kinds = editor.number(kinds.into(), TypeId::U32);
    editor.call("thrust_rt_carry", &[kinds], TypeId::VOID);
    let (symbol, body) = (format!(".kernel.devices.{}", unit.index()), editor.finish());
    let function = editor.add_function(symbol, Vec::new(), TypeId::VOID, Definition::Code(body));
    program.functions[function].startup = Some(Startup::Constructor);
}
