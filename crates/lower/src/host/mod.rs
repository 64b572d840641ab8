//! The host's side of a program with kernels: its launches, and what its calls to the runtime need.

mod device_only;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use thrust_diagnostics::{SourceMap, Span};
use thrust_ir::{
    Body, Callee, Definition, FunctionId, GlobalId, GpuOp, Inst, Item, Op, Program, Startup, TypeId, UnitId,
};

pub use self::device_only::DeviceOnly;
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
