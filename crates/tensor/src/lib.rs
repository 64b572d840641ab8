//! The tensor stage: turns whole-array operations into fused [`Group`]s, and host code that runs them.
//!
//! For each function it inlines the tensor functions that it calls (`calls`), cuts it into stretches of straight code
//! (`stretches`) and finds the last read of each place (`places`). Then `host` writes it anew: shapes are checked where
//! the operations stand, while the operations wait in a `graph` until `fuse` makes a group of them.

mod calls;
pub mod export;
mod extent;
mod formula;
mod fuse;
pub mod gpu;
mod graph;
mod group;
mod holders;
mod host;
pub mod loops;
mod places;
mod pool;
mod product;
pub mod scalar;
mod show;
mod stretches;
mod symbols;

pub use group::{Axes, AxisId, Expr, ExprId, ExprKind, Group, Kind, Linear, Math, Product, Size};
pub use show::describe;
use thrust_diagnostics::{Diagnostic, SourceMap, Span};
use thrust_ir::{Body, Constant, Definition, FunctionId, GlobalId, Linkage, Program, TypeId, UnitId};

use crate::symbols::Symbols;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A fault frees what each function holds and returns through it, for a caller in another language to see.
    pub is_library: bool,
    /// No other Thrust object will be linked with this program, so `@public` alone does not keep a function.
    pub is_whole: bool,
    /// Functions to keep although nothing refers to them.
    pub roots: Vec<FunctionId>,
}

/// A group that the program runs, in one place or several. It has no code until a device gives it some.
#[derive(Clone, Debug)]
pub struct Fused {
    pub group: Group,
    /// An identifier that no other group of this program has, nor a different group of another program.
    pub symbol: String,
    pub unit: UnitId,
    /// The operation that ends it, where it first runs.
    pub span: Span,
    plans: Vec<GlobalId>,
}

impl Fused {
    /// Says that the CPU's code is linked in under [`Self::symbol`].
    pub fn import_cpu(&self, program: &mut Program) {
        let (mut symbols, types) = Symbols::of(program, self.unit);
        let function = symbols.function(types, &self.symbol, &[TypeId::PTR], TypeId::VOID, Definition::Import);
        self.set_cpu(program, function);
    }

    /// `function` takes the address of the slots, and gives nothing. So it does for [`Self::set_gpu`].
    pub fn set_cpu(&self, program: &mut Program, function: FunctionId) {
        self.set_code(program, 0, function);
    }

    pub fn set_gpu(&self, program: &mut Program, function: FunctionId) {
        self.set_code(program, 1, function);
    }

    fn set_code(&self, program: &mut Program, field: usize, function: FunctionId) {
        for &plan in &self.plans {
            let Some(Constant::Aggregate(fields)) = &mut program.globals[plan].value else { continue };
            std::sync::Arc::make_mut(fields)[field] = Constant::Function(function);
        }
    }
}

/// Whether [`lower`] has anything to do.
pub fn is_needed(program: &Program, options: &Options) -> bool {
    let can_fault = || program.functions.iter().any(|function| function.symbol == host::EXIT_ON_FAULT);
    program.types.has_tensors() || (options.is_library && can_fault())
}

/// Replaces every [`thrust_ir::Op::Tensor`], and frees every tensor.
pub fn lower(program: &mut Program, sources: &SourceMap, options: &Options) -> Result<Vec<Fused>, Vec<Diagnostic>> {
    let (mut holders, mut formulas) = (holders::Holders::default(), formula::Formulas::default());
    let mut mapped = Vec::new();
    for body in program.functions.iter().filter_map(|function| function.body()) {
        body.walk(Body::ROOT, &mut |_, inst| mapped.extend(calls::mapped_function(&inst.op)));
    }
    let mut errors: Vec<_> =
        mapped.into_iter().filter_map(|function| formulas.add(program, function).err()).flatten().collect();
    errors.dedup();
    if !errors.is_empty() {
        return Err(errors);
    }
    let calls = calls::flatten(program, &mut holders, options)?;
    let mut shared = host::Shared::new(sources, options.is_library, holders, formulas, calls.faulting);
    for (function, flat) in calls.bodies {
        program.functions[function].definition = Definition::Code(host::rewrite(program, &mut shared, function, flat));
    }
    // A group's code may lie in an object of its own.
    for expr in shared.fused.iter().flat_map(|fused| &fused.group.exprs) {
        if let ExprKind::Call { function, .. } = expr.kind
            && !program.functions[function].linkage.is_exported()
        {
            program.functions[function].linkage = Linkage::Public;
        }
    }
    Ok(shared.fused)
}
