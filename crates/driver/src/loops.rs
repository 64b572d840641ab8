//! The CPU's code for a program's fused tensor operations, which goes through MLIR.

use thrust_diagnostics::Diagnostic;
use thrust_ir::Program;
use thrust_llvm::{Module, OptLevel, Options, Target, TargetOptions};
use thrust_mlir::tensor::{self, Vectors, Version, X86_VERSIONS};
use thrust_mlir::{Context, Message};
use thrust_tensor::{Expr, ExprKind, Fused};

use crate::codegen::{Object, in_parallel};
use crate::failure::fail;
use crate::pipeline::Build;
use crate::{Artefact, Result};

/// The loops arrive scheduled and vectorised, and LLVM's own pipelines would only take longer.
const PASSES: &str = "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm))";
/// Groups are compiled side by side in this many modules at most, whatever the number of cores.
const MOST_MODULES: usize = 16;

/// Some of the groups, for one kind of processor.
struct Batch<'a> {
    fused: &'a [Fused],
    version: Version,
    target: Target,
    options: Options,
}

/// The work of compiling a program's groups.
pub(crate) struct Loops<'a> {
    program: &'a Program,
    batches: Vec<Batch<'a>>,
}

impl Loops<'_> {
    /// The objects that `others` makes, and after them those of the groups, which are made meanwhile.
    pub fn objects_beside(&self, others: impl FnOnce() -> Result<Vec<Object>>) -> Result<Vec<Object>> {
        if self.batches.is_empty() {
            return others();
        }
        let compile = || in_parallel(&self.batches, |batch| Ok(batch.compile(self.program)?.into_object()?));
        let (others, own) = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(thrust_sema::STACK_BYTES).spawn_scoped(scope, compile);
            let others = others();
            (others, thread.map_or_else(|_| Ok(compile()), std::thread::ScopedJoinHandle::join))
        });
        let own = own.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let named = |(index, bytes)| Object { name: format!("thrust-loops{index}.o"), bytes };
        Ok(others?.into_iter().chain(own.into_iter().enumerate().map(named)).collect())
    }
}

impl Build<'_> {
    pub fn loops<'a>(&self, program: &'a Program, fused: &'a [Fused]) -> Result<Loops<'a>> {
        Ok(Loops { program, batches: self.batches(program, fused)? })
    }

    /// The groups' code, to be linked into the module of one file.
    pub fn loop_bitcode(&self, program: &Program, fused: &[Fused]) -> Result<Vec<Vec<u8>>> {
        in_parallel(&self.batches(program, fused)?, |batch| Ok(batch.compile(program)?.bitcode()))
    }

    /// A stage of the code for the target's own processor.
    pub fn mlir_form(&self, program: &Program, fused: &[Fused], form: Artefact) -> Result<String> {
        let context = Context::new(false);
        let module = through_mlir(&context, program, fused, Version::Only(vectors_of(&self.target)), form);
        Ok(module.map_err(internal_error)?.to_string())
    }

    fn batches<'a>(&self, program: &Program, fused: &'a [Fused]) -> Result<Vec<Batch<'a>>> {
        if fused.is_empty() {
            return Ok(Vec::new());
        }
        if program.types.layout(thrust_ir::TypeId::PTR).size != 8 {
            return fail(format!("tensors need a 64-bit target, which `{}` is not", self.target.triple()));
        }
        let mut batches = Vec::new();
        for (version, target) in self.versions()? {
            batches.extend(fused.chunks(fused.len().div_ceil(MOST_MODULES)).map(|fused| {
                let asked = self.unit_options(program, fused[0].unit).codegen.clone();
                let options = Options { opt: OptLevel::O2, passes: Some(PASSES.into()), debug: None, ..asked };
                Batch { fused, version, target: target.clone(), options }
            }));
        }
        Ok(batches)
    }

    /// Where no flag says which x86-64 processor it is for, the code serves each as well as it can.
    fn versions(&self) -> Result<Vec<(Version, Target)>> {
        let asked = &self.options.target;
        let is_chosen = asked.cpu.is_some() || asked.disable_all_features || !self.target.features().is_empty();
        if is_chosen || self.target.arch() != "x86_64" {
            return Ok(vec![(Version::Only(vectors_of(&self.target)), self.target.clone())]);
        }
        let version = |(vectors, cpu): (Vectors, &str)| {
            Ok((Version::OneOfX86(vectors), Target::new(&TargetOptions { cpu: Some(cpu.into()), ..asked.clone() })?))
        };
        X86_VERSIONS.into_iter().zip(["x86-64", "x86-64-v3", "x86-64-v4"]).map(version).collect()
    }
}

impl Batch<'_> {
    fn compile(&self, program: &Program) -> Result<Module> {
        let context = Context::new(false);
        let lowered = through_mlir(&context, program, self.fused, self.version, Artefact::MlirLlvm);
        let lowered = lowered.map_err(internal_error)?;
        // SAFETY: `adopt` passes a live context, and takes over the module that is made in it.
        let adopted = unsafe { Module::adopt(&self.target, &self.options, |llvm| lowered.translate(llvm)) };
        let mut module = adopted.map_err(|_| internal_error(lowered.translation_error()))?;
        module.optimise()?;
        Ok(module)
    }
}

/// The symbols of the program's functions that the groups call.
pub(crate) fn callees(program: &Program, fused: &[Fused]) -> Vec<String> {
    let callee = |expr: &Expr| match expr.kind {
        ExprKind::Call { function, .. } => Some(program.functions[function].symbol.clone()),
        _ => None,
    };
    fused.iter().flat_map(|fused| &fused.group.exprs).filter_map(callee).collect()
}

fn through_mlir<'c>(
    context: &'c Context,
    program: &Program,
    fused: &[Fused],
    version: Version,
    last: Artefact,
) -> std::result::Result<thrust_mlir::Module<'c>, Message> {
    let groups: Vec<_> = fused.iter().map(|fused| (fused.symbol.as_str(), &fused.group)).collect();
    let mut module = tensor::schedule(context, program, &groups, version)?;
    if last != Artefact::Mlir {
        tensor::simplify(&mut module)?;
    }
    if last == Artefact::MlirLlvm {
        tensor::to_llvm_dialect(&mut module)?;
    }
    Ok(module)
}

fn vectors_of(target: &Target) -> Vectors {
    let by_feature = [("avx512bw", Vectors::Avx512), ("avx2", Vectors::Avx2), ("fp-armv8", Vectors::Neon)];
    let found = by_feature.into_iter().find(|(feature, _)| target.has_feature(feature));
    found.map_or(Vectors::Basic, |(_, vectors)| vectors)
}

fn internal_error(message: Message) -> Diagnostic {
    Diagnostic::error(format!("MLIR refuses the code for the tensors: {}", message.text))
        .note("this is a fault of the compiler")
}
