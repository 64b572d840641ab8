//! What the host may not reach.

use rustc_hash::FxHashMap;
use thrust_diagnostics::{Diagnostic, Span};
use thrust_ir::{Builder, Callee, Definition, Function, FunctionId, GpuOp, Inst, Item, Linkage, Local, Op, Program};

use super::{first_span, users_of};
use crate::legality::NOT_ON_DEVICES;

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
        let is_start = |&(id, function): &(FunctionId, &Function)| {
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
        steps.fold(error.code(NOT_ON_DEVICES), |error, (span, user, used)| {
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
                        builder.add_local(Local::temporary(ty));
                    }
                    builder.effect(Op::Unreachable);
                    (program.functions[id].definition, program.functions[id].linkage) =
                        (Definition::Code(builder.finish()), Linkage::Private);
                }
            }
        }
    }
}
