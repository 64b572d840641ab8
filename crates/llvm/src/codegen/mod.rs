//! From the IR to LLVM's.

mod arithmetic;
mod assembly;
mod calls;
mod constants;
mod control;
mod debug;
mod function;
mod gpu;
mod memory;
mod startup;
mod symbols;
mod variadic;

use std::rc::Rc;

pub use assembly::span_of_cookie;
use rustc_hash::FxHashMap;
use thrust_diagnostics::{Diagnostic, SourceMap};
use thrust_ir::{FunctionId, Item, Program, TypeId};

use crate::abi::Plan;
use crate::ffi::{Attribute, Context, RawModule, Ty, Val};
use crate::types::TypeMap;
use crate::{Options, Part, Result, Target, attributes};
use debug::Debug;

/// What the functions of one module share.
struct Generator<'a> {
    context: Context,
    module: RawModule,
    program: &'a Program,
    target: &'a Target,
    part: &'a Part,
    options: &'a Options,
    map: TypeMap<'a>,
    common_attributes: Vec<Attribute>,
    symbols: FxHashMap<Item, Val>,
    plans: FxHashMap<TypeId, Rc<Plan>>,
    /// Those declared by name, in order. Some may be an older LLVM's.
    intrinsics: Vec<(&'a str, Ty, Val)>,
    /// Intrinsics whose address is taken, and which still need a function that calls them.
    unwrapped: Vec<FunctionId>,
    /// Whether the user's own intrinsics are called, whose rules only LLVM's verifier knows.
    needs_verifier: bool,
    debug: Option<Debug<'a>>,
}

pub fn generate(
    context: Context,
    module: RawModule,
    program: &Program,
    sources: &SourceMap,
    target: &Target,
    part: &Part,
) -> Result<()> {
    let options = part.options();
    let mut generator = Generator {
        context,
        module,
        program,
        target,
        part,
        options,
        map: TypeMap::new(context, module, &program.types, target),
        common_attributes: attributes::common(context, target, options),
        symbols: FxHashMap::default(),
        plans: FxHashMap::default(),
        intrinsics: Vec::new(),
        unwrapped: Vec::new(),
        needs_verifier: false,
        debug: Debug::new(context, module, program, sources, part),
    };
    let defined = generator.define_all();
    if let Some(debug) = generator.debug.take() {
        debug.finish();
    }
    defined?;
    generator.intrinsics.iter().for_each(|&(_, _, declared)| declared.upgrade_intrinsic());
    if generator.needs_verifier || cfg!(debug_assertions) {
        module.verify().map_err(|reason| Diagnostic::error("LLVM refuses the program").note(reason.trim()))?;
    }
    Ok(())
}

impl<'a> Generator<'a> {
    fn define_all(&mut self) -> Result<()> {
        // An import may name one of these, so they come first.
        for &(item, exposure) in &self.part.definitions {
            self.declare_definition(item, exposure)?;
        }
        for &(item, _) in &self.part.definitions {
            match item {
                Item::Function(id) => function::define(self, id)?,
                Item::Global(id) => self.initialise(id)?,
            }
        }
        while let Some(id) = self.unwrapped.pop() {
            function::define(self, id)?;
        }
        self.list_startup_functions();
        self.supply_stack_check();
        self.add_top_level_assembly();
        Ok(())
    }

    fn plan(&mut self, function_type: TypeId) -> Rc<Plan> {
        let signature = self.program.types.signature(function_type).expect("a function type");
        self.plans.entry(function_type).or_insert_with(|| Rc::new(Plan::new(&self.map, signature, &[]))).clone()
    }

    /// Declares an intrinsic under its full name.
    fn named_intrinsic(&mut self, name: &'a str, ty: Ty) -> Val {
        let known = self.intrinsics.iter().find(|known| known.1 == ty && known.0 == name).map(|known| known.2);
        known.unwrap_or_else(|| {
            let declared = self.module.add_function(name, ty);
            self.intrinsics.push((name, ty, declared));
            declared
        })
    }

    fn int32(&self, number: u64) -> Val {
        self.context.int(32).const_int(number.into())
    }

    fn size(&self, number: u64) -> Val {
        self.map.size_type().const_int(number.into())
    }
}
