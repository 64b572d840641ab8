//! Intrinsics that a program declares. LLVM trusts their names and types, so they are checked first.

use thrust_diagnostics::Diagnostic;
use thrust_ir::{Signature, TypeId, Types};

use crate::ffi::{Context, IntrinsicId, RawModule, Ty, Val};
use crate::types::TypeMap;
use crate::{Result, Target};

/// An intrinsic that gives several values is declared with a struct of them.
pub(crate) fn function_type(map: &TypeMap, signature: &Signature) -> Ty {
    let values = |types: &mut dyn Iterator<Item = TypeId>| types.map(|ty| map.value(ty)).collect::<Vec<_>>();
    let result = match map.ir.structure(signature.result) {
        Some(structure) => map.context.structure(&values(&mut structure.fields.iter().map(|field| field.ty))),
        None => map.value(signature.result),
    };
    result.function(&values(&mut signature.parameters.iter().copied()), signature.variadic)
}

/// The prefixes of intrinsics that only one architecture has.
const FAMILIES: [&str; 18] = [
    "aarch64",
    "amdgcn",
    "arm",
    "bpf",
    "dx",
    "hexagon",
    "loongarch",
    "mips",
    "nvvm",
    "ppc",
    "r600",
    "riscv",
    "s390",
    "spv",
    "ve",
    "wasm",
    "x86",
    "xcore",
];

/// In LLVM 17 these had no suffix for their pointer's address space.
const ONCE_PLAIN: [&str; 6] =
    ["llvm.stacksave", "llvm.stackrestore", "llvm.va_start", "llvm.va_end", "llvm.va_copy", "llvm.thread.pointer"];

/// Why a target cannot call the intrinsic. Declaring it is harmless.
pub(crate) fn misplaced(name: &str, target: &Target) -> Option<Diagnostic> {
    let family = name.split('.').nth(1).filter(|family| FAMILIES.contains(family) && *family != target.family())?;
    let error = Diagnostic::error(format!("`{name}` is an intrinsic of `{family}`, not of `{}`", target.arch()));
    Some(error.code("E0025").help("choose the architecture with `-target`, or guard the call with `@if`"))
}

/// Checks the declaration of an intrinsic. The error has no label.
pub fn check_intrinsic(name: &str, signature: &Signature, types: &Types, target: &Target) -> Result<()> {
    let error = |code, message: String| Diagnostic::error(message).code(code);
    let unknown = || error("E0025", format!("LLVM has no intrinsic `{name}`"));
    if !name.starts_with("llvm.") || name.contains('\0') {
        return Err(unknown().help("names look like `llvm.sqrt.f64`").into());
    }
    let results = types.structure(signature.result).map(|structure| structure.fields.iter().map(|field| field.ty));
    let results = results.map_or(vec![signature.result], Iterator::collect);
    if signature.parameters.iter().chain(&results).any(|&ty| types.is_aggregate(ty)) {
        return Err(error("E0025", format!("`{name}` cannot take or give an array or a struct there")).into());
    }
    let context = Context::create();
    let module = context.module("");
    let declared = module.add_function(name, function_type(&TypeMap::new(context, module, types, target), signature));
    let verdict = match IntrinsicId::named(name) {
        Some(id) if id.is_overloaded() && id.base_name() == name && !ONCE_PLAIN.contains(&name) => {
            let error = error("E0034", format!("`{name}` exists for several types, so its name has to end in one"));
            Err(error.help(format!("for example `{name}.i32` or `{name}.f64`")))
        }
        Some(_) if declared.intrinsic_fits() => Ok(()),
        id => match upgrades(context, module, declared, name.starts_with("llvm.masked.")) {
            Some(true) => Ok(()),
            outcome => {
                let expected = id.filter(|id| !id.is_overloaded() && outcome.is_some()).map(|id| id.ty(context));
                let error =
                    id.map_or_else(unknown, |_| error("E0025", format!("`{name}` does not have this signature")));
                let error = error.maybe_help(expected.map(|ty| format!("in LLVM's notation it is `{ty}`")));
                if outcome.is_none() {
                    return Err(error.into());
                }
                Err(error)
            }
        },
    };
    context.dispose();
    Ok(verdict?)
}

/// Whether an older LLVM had this intrinsic, and calls to it can be rewritten. After `None` the context must be leaked.
fn upgrades(context: Context, module: RawModule, declared: Val, is_masked: bool) -> Option<bool> {
    let (ty, builder, block) = (declared.stored_type(), context.builder(), context.block());
    let caller = module.add_function("caller", ty);
    caller.append(block);
    builder.move_to_end(block);
    // Masked loads and stores took an alignment, which cannot be zero.
    let sample = |ty: Ty| if is_masked && ty == context.int(32) { ty.const_int(1) } else { ty.zero() };
    let arguments: Vec<Val> = caller.parameters().iter().map(|parameter| sample(parameter.ty())).collect();
    let result = builder.call(ty, declared, &arguments);
    builder.ret((ty.result() != context.void()).then_some(result));
    builder.dispose();
    declared.try_upgrade_intrinsic().then(|| {
        let is_known = |function: &Val| *function == caller || function.intrinsic_fits();
        module.functions().iter().all(is_known) && module.verify().is_ok()
    })
}
