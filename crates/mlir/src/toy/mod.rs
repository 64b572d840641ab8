//! Toy from the affine stage on. `toy.print` stays as an unregistered operation until the LLVM dialect.

mod affine;
mod copy;
mod crashes;
mod jit;
mod print;
mod support;

use std::iter::successors;

use melior::StringRef;
use melior::ir::attribute::StringAttribute;
use melior::ir::operation::OperationLike;
use melior::ir::{BlockLike, Location, OperationRef, RegionLike, ValueLike};
use thrust_toy::{Observer, Pass, limits};

pub use self::affine::to_affine;
pub use self::jit::run;
pub(crate) use self::print::print_comment;
use crate::{Context, Message, Module, passes};

const UNNAMED: &str = "-";

/// Parses and verifies a module of upstream dialects, whose `toy.print`s are in generic form.
pub fn parse<'c>(context: &'c Context, text: &str, file_name: &str) -> Result<Module<'c>, Message> {
    context.raw.set_allow_unregistered_dialects(true);
    // MLIR's lexer reads one byte past the text.
    let terminated = format!("{text}\0");
    let text = StringRef::new(&terminated[..text.len()]);
    // SAFETY: the context and the text outlive the call, and a module that is not null is ours to own.
    let parsed = unsafe {
        melior::ir::Module::from_option_raw(mlir_sys::mlirModuleCreateParse(context.raw.to_raw(), text.to_raw()))
    };
    let module = Module { context, raw: parsed.ok_or_else(|| context.take_error())? };
    name_locations(&module, file_name);
    for operation in module.operations(|name| !context.raw.is_registered_operation(name)) {
        print::verify(operation).map_err(|text| Message::new(operation.location(), text))?;
    }
    Ok(module)
}

/// The C API parses a module without a name for its file, and leaves `-` in its place.
fn name_locations(module: &Module<'_>, file_name: &str) {
    let named = |location: Location<'_>| match Message::new(location, String::new()).position {
        Some((file, line, column)) if file == UNNAMED => {
            Location::new(&module.context.raw, file_name, line, column).to_raw()
        }
        _ => location.to_raw(),
    };
    for operation in module.operations(|_| true) {
        // SAFETY: the operation is alive, and the location is of its context.
        unsafe { mlir_sys::mlirOperationSetLocation(operation.to_raw(), named(operation.location())) };
        for block in operation.regions().flat_map(|region| successors(region.first_block(), BlockLike::next_in_region))
        {
            for argument in (0..block.argument_count()).filter_map(|index| block.argument(index).ok()) {
                // SAFETY: as above.
                unsafe { mlir_sys::mlirBlockArgumentSetLocation(argument.to_raw(), named(argument.location())) };
            }
        }
    }
}

/// What follows the lowering to affine loops: a clean-up, and with `fuse` loop fusion and scalar replacement.
pub fn optimize(module: &mut Module<'_>, fuse: bool, observer: &mut dyn Observer) -> Result<(), Message> {
    let steps = [passes::CANONICALIZE, passes::CSE, passes::FUSE_LOOPS, passes::REPLACE_SCALARS];
    let fuse = fuse && module.operations(|name| name.starts_with("affine.")).len() <= limits::FUSED_OPERATIONS;
    module.run(&steps[..if fuse { 4 } else { 2 }], observer)
}

pub fn to_llvm_dialect(module: &mut Module<'_>, observer: &mut dyn Observer) -> Result<(), Message> {
    let pass = Pass::new("ToyToLLVMLoweringPass", "toy-to-llvm");
    observer.before(pass, module);
    print::lower(module);
    copy::lower(module);
    module.run(&passes::EXPAND, &mut ())?;
    module.run(&passes::TO_LLVM, &mut ())?;
    if let Some(left) = module.operations(|name| !name.starts_with("llvm.") && name != "builtin.module").last() {
        let name = left.name().as_string_ref().as_str().unwrap_or_default().to_owned();
        return Err(Message::new(left.location(), format!("failed to legalize operation '{name}'")));
    }
    observer.after(pass, module);
    module.run(&[passes::ADD_DEBUG_SCOPES], observer)
}

/// The `llvm.func` of that name.
fn find_function<'c>(module: &Module<'c>, name: &str) -> Option<OperationRef<'c, 'c>> {
    let name = StringAttribute::new(&module.context.raw, name).into();
    module.operations(|op| op == "llvm.func").into_iter().find(|function| function.attribute("sym_name") == Ok(name))
}
