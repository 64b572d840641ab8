// What LLVM's C API lacks. src/ffi/shim.rs declares these functions and says what they do.

#include <csetjmp>
#include <mutex>

#include "lld/Common/Driver.h"
#include "llvm-c/Core.h"
#include "llvm-c/TargetMachine.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/AutoUpgrade.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Instrumentation/SanitizerCoverage.h"
#include "masked_stores.h"
#include "version_loops.h"

using namespace llvm;

LLD_HAS_DRIVER(elf)

namespace {

char *message(StringRef text) { return LLVMCreateMessage(text.str().c_str()); }

TargetMachine *machineOf(LLVMTargetMachineRef machine) { return reinterpret_cast<TargetMachine *>(machine); }

thread_local std::jmp_buf *escape;
thread_local char *fatalReason;

// LLVM ends the process when this returns, so inside `guarded` it does not.
void onFatalError(void *, const char *reason, bool) {
  if (!escape) {
    errs() << "error: " << reason << "\n";
    return;
  }
  fatalReason = message(reason);
  std::longjmp(*escape, 1);
}

// Gives the error of `work`, fatal or not. Only LLVM's frames are skipped, and what they own is leaked.
char *guarded(function_ref<char *()> work) {
  static std::once_flag installed;
  std::call_once(installed, [] { install_fatal_error_handler(onFatalError); });
  std::jmp_buf here;
  escape = &here;
  char *error;
  if (setjmp(here))
    error = fatalReason;
  else
    error = work();
  escape = nullptr;
  return error;
}

} // namespace

extern "C" {

char *thrust_describe_triple(const char *text) {
  Triple triple(text);
  return message((Triple::getArchTypeName(triple.getArch()) + "\n" + Triple::getOSTypeName(triple.getOS()) + "\n" +
                  Triple::getEnvironmentTypeName(triple.getEnvironment()) + "\n" +
                  Triple::getObjectFormatTypeName(triple.getObjectFormat()) + "\n" +
                  Triple::getArchTypePrefix(triple.getArch()))
                     .str());
}

char *thrust_describe_processor(LLVMTargetRef target, const char *triple, const char *cpu, const char *features) {
  std::unique_ptr<MCSubtargetInfo> info(
      reinterpret_cast<Target *>(target)->createMCSubtargetInfo(Triple(triple), cpu, features));
  std::string text;
  for (auto &processor : info->getAllProcessorDescriptions())
    text.append(processor.Key).append(" ");
  text += "\n";
  for (auto &feature : info->getAllProcessorFeatures())
    text.append(feature.Key).append(" ");
  text += "\n";
  for (auto &feature : info->getEnabledProcessorFeatures())
    text.append(feature.Key).append(" ");
  return message(text);
}

char *thrust_create_machine(LLVMTargetRef target, const char *triple, LLVMTargetMachineOptionsRef options,
                            bool trapUnreachable, bool describeCalls, LLVMTargetMachineRef *result) {
  return guarded([&]() -> char * {
    *result = LLVMCreateTargetMachineWithOptions(target, triple, options);
    if (!*result)
      return message("LLVM has no code generator for it");
    TargetOptions &settings = machineOf(*result)->Options;
    settings.UseInitArray = true;
    settings.TrapUnreachable |= trapUnreachable;
    settings.NoTrapAfterNoreturn |= trapUnreachable;
    settings.EmitCallSiteInfo = describeCalls;
    return nullptr;
  });
}

struct ThrustTuning {
  bool vectoriseLoops, interleaveLoops, unrollLoops, vectoriseStraightCode, mergeFunctions, profileCallGraph,
      forgetScalarEvolution;
  int64_t promotionCap, optimisationCap;
};

char *thrust_run_passes(LLVMModuleRef module, LLVMTargetMachineRef machine, const char *pipeline,
                        const ThrustTuning *tuning) {
  return guarded([&]() -> char * {
    PipelineTuningOptions options;
    options.LoopVectorization = tuning->vectoriseLoops;
    options.LoopInterleaving = tuning->interleaveLoops;
    options.LoopUnrolling = tuning->unrollLoops;
    options.SLPVectorization = tuning->vectoriseStraightCode;
    options.MergeFunctions = tuning->mergeFunctions;
    options.CallGraphProfile = tuning->profileCallGraph;
    options.ForgetAllSCEVInLoopUnroll = tuning->forgetScalarEvolution;
    if (tuning->promotionCap >= 0)
      options.LicmMssaNoAccForPromotionCap = tuning->promotionCap;
    if (tuning->optimisationCap >= 0)
      options.LicmMssaOptCap = tuning->optimisationCap;
    PassBuilder builder(machineOf(machine), options);
    const Triple &triple = machineOf(machine)->getTargetTriple();
    if (triple.isArch64Bit() && !triple.isGPU() && !triple.isSPIRV() && !triple.isBPF())
      registerLoopVersioning(builder);
    // The stock name takes its settings from process-wide flags.
    builder.registerPipelineParsingCallback([](StringRef name, ModulePassManager &passes, auto) {
      if (name != "edge-counters")
        return false;
      SanitizerCoverageOptions coverage;
      coverage.CoverageType = SanitizerCoverageOptions::SCK_Edge;
      coverage.Inline8bitCounters = coverage.PCTable = true;
      passes.addPass(SanitizerCoveragePass(coverage));
      return true;
    });
    LoopAnalysisManager loops;
    FunctionAnalysisManager functions;
    CGSCCAnalysisManager components;
    ModuleAnalysisManager modules;
    builder.registerLoopAnalyses(loops);
    builder.registerFunctionAnalyses(functions);
    builder.registerCGSCCAnalyses(components);
    builder.registerModuleAnalyses(modules);
    builder.crossRegisterProxies(loops, functions, components, modules);
    ModulePassManager passes;
    // Parsing these names would overwrite the two choices about vectorising.
    if (StringRef(pipeline) == "default<O1>")
      passes = builder.buildPerModuleDefaultPipeline(OptimizationLevel::O1);
    else if (StringRef(pipeline) == "default<Oz>")
      passes = builder.buildPerModuleDefaultPipeline(OptimizationLevel::Oz);
    else if (Error error = builder.parsePassPipeline(passes, pipeline))
      return message(toString(std::move(error)));
    // Passes on machine code crash without the code generator's state. Parsing puts each in this adaptor.
    std::string parsed;
    raw_string_ostream stream(parsed);
    passes.printPipeline(stream, [](StringRef name) { return name; });
    if (StringRef(parsed).contains("machine-function("))
      return message("it works on machine code, which does not exist yet when the optimiser runs");
    passes.run(*unwrap(module), modules);
    return nullptr;
  });
}

char *thrust_pass_names() {
  std::string text;
  raw_string_ostream stream(text);
  PassBuilder().printPassNames(stream);
  return message(text);
}

char *thrust_emit(LLVMModuleRef module, LLVMTargetMachineRef machine, LLVMCodeGenFileType kind,
                  LLVMMemoryBufferRef *result) {
  return guarded([&] {
    char *error = nullptr;
    storeLoneLanesApart(*unwrap(module));
    LLVMTargetMachineEmitToMemoryBuffer(machine, module, kind, &error, result);
    return error;
  });
}

char *thrust_describe_diagnostic(LLVMDiagnosticInfoRef reference, uint64_t *cookie, char **function) {
  DiagnosticInfo *info = unwrap(reference);
  if (auto *assembly = dyn_cast<DiagnosticInfoSrcMgr>(info)) {
    *cookie = assembly->getLocCookie();
    const SMDiagnostic &inner = assembly->getSMDiag();
    StringRef line = inner.getLineContents().trim();
    return message(line.empty() ? inner.getMessage().str() : (inner.getMessage() + " in `" + line + "`").str());
  }
  if (auto *assembly = dyn_cast<DiagnosticInfoInlineAsm>(info)) {
    *cookie = assembly->getLocCookie();
    return message(assembly->getMsgStr().str());
  }
  if (auto *unsupported = dyn_cast<DiagnosticInfoUnsupported>(info)) {
    *function = message(unsupported->getFunction().getName());
    return message(unsupported->getMessage().str());
  }
  return LLVMGetDiagInfoDescription(reference);
}

bool thrust_intrinsic_fits(LLVMValueRef function) {
  SmallVector<Type *> overloads;
  return Intrinsic::getIntrinsicSignature(unwrap<Function>(function), overloads);
}

char *thrust_intrinsic_base_name(unsigned id) { return message(Intrinsic::getBaseName(id)); }

void thrust_upgrade_intrinsic(LLVMValueRef function) { UpgradeCallsToIntrinsic(unwrap<Function>(function)); }

// The upgrader trusts its input, and crashes on a signature that the old intrinsic never had.
bool thrust_try_upgrade_intrinsic(LLVMValueRef function) {
  static std::mutex handlers;
  std::lock_guard<std::mutex> lock(handlers);
  CrashRecoveryContext::Enable();
  bool survived = CrashRecoveryContext().RunSafely([&] { thrust_upgrade_intrinsic(function); });
  CrashRecoveryContext::Disable();
  return survived;
}

void thrust_let_floats_trap(LLVMBuilderRef builder) {
  unwrap(builder)->setIsFPConstrained(true);
  unwrap(builder)->setDefaultConstrainedExcept(fp::ebStrict);
  unwrap(builder)->setDefaultConstrainedRounding(RoundingMode::NearestTiesToEven);
}

void thrust_set_local(LLVMValueRef global) { unwrap<GlobalValue>(global)->setDSOLocal(true); }

void thrust_add_module_flag(LLVMModuleRef module, unsigned behaviour, const char *key, LLVMMetadataRef value) {
  unwrap(module)->addModuleFlag(static_cast<Module::ModFlagBehavior>(behaviour), key, unwrap(value));
}

char *thrust_link_elf(const char *const *arguments, size_t count) {
  static std::mutex linker;
  static bool usable = true;
  std::lock_guard<std::mutex> lock(linker);
  if (!usable)
    return message("the linker cannot run again in this process after its last failure");
  std::string text;
  raw_string_ostream stream(text);
  lld::Result result = lld::lldMain({arguments, count}, stream, stream, {{lld::Gnu, &lld::elf::link}});
  usable = result.canRunAgain;
  return result.retCode ? message(text) : nullptr;
}
}
