// Thrust's integers wrap and any two pointers may alias, so LLVM may assume less about a loop than it does in C.
// This pass gives a loop a second copy that assumes as much, and tests before the loop that the assumptions hold:
//
// - Its 32-bit counters and indices do not wrap. Indices are then computed in 64 bits, and the loop becomes countable.
// - No store in it changes what it loads from fixed addresses, such as `matrix->columns`. Those loads move out.

#include "version_loops.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

constexpr unsigned MaxInstructionsInCopy = 600, MaxCopiesInFunction = 48, MaxAliasTests = 24;

// Bounds of a signed value, as 64-bit expressions that are known before the loop. Both fit in 32 bits.
struct Range {
  const SCEV *low, *high;
};
using MaybeRange = std::optional<Range>;

struct Test {
  CmpInst::Predicate predicate;
  const SCEV *left, *right;
};

// A loop that goes round again while `tested predicate bound`, where `tested` is `counter` or `next`.
struct Counter {
  PHINode *counter;
  Instruction *next;
  Value *tested, *bound;
  CmpInst::Predicate predicate;
};

// What `next` adds to `counter`, or subtracts from it.
Value *stepOf(PHINode *counter, Value *next) {
  Value *step = nullptr;
  bool steps = match(next, m_c_Add(m_Specific(counter), m_Value(step))) ||
               match(next, m_Sub(m_Specific(counter), m_Value(step)));
  return steps ? step : nullptr;
}

std::optional<Counter> counterOf(Loop *loop) {
  ICmpInst *compare = loop->getLatchCmpInst();
  if (!compare || compare->isEquality() || !loop->isLoopExiting(loop->getLoopLatch()))
    return {};
  bool repeatsIfTrue = loop->getLoopLatch()->getTerminator()->getSuccessor(0) == loop->getHeader();
  auto predicate = repeatsIfTrue ? compare->getPredicate() : compare->getInversePredicate();
  for (PHINode &counter : loop->getHeader()->phis()) {
    Value *next = counter.getIncomingValueForBlock(loop->getLoopLatch());
    for (unsigned side : {0, 1}) {
      Value *tested = compare->getOperand(side);
      if ((tested == next || tested == &counter) && stepOf(&counter, next))
        return Counter{&counter, cast<Instruction>(next), tested, compare->getOperand(1 - side),
                       side ? CmpInst::getSwappedPredicate(predicate) : predicate};
    }
  }
  return {};
}

// Collects the tests, made before `scope`, under which values inside it do not wrap.
class Proof {
public:
  Proof(Loop *scope, LoopInfo &loops, ScalarEvolution &evolution)
      : scope(scope), loops(loops), se(&evolution), wide(Type::getInt64Ty(scope->getHeader()->getContext())) {}

  SmallVector<Test> tests;
  SmallVector<CastInst *> extensions;
  SmallVector<Loop *> counted;

  unsigned gains() const { return extensions.size() + counted.size(); }

  // Proves what it can about one innermost loop.
  void cover(Loop *loop) {
    if (auto counter = counterOf(loop); counter && isa<SCEVCouldNotCompute>(se->getBackedgeTakenCount(loop)))
      if (loop->getExitingBlock() && loop->isLoopInvariant(counter->bound) && !findOptionMDForLoop(loop, Finite))
        attempt([&] { return range(counter->counter) && (counted.push_back(loop), true); });
    for (BasicBlock *block : loop->blocks())
      for (Instruction &inst : *block)
        if (hidesRecurrence(inst, loop))
          attempt([&] { return range(&inst) && (extensions.push_back(cast<CastInst>(&inst)), true); });
  }

  // Rewrites the scope on the assumption that the tests have passed.
  void apply() {
    for (auto &[value, range] : ranges)
      if (auto *inst = dyn_cast<Instruction>(value); inst && scope->contains(inst) && isArithmetic(inst))
        if (isa<OverflowingBinaryOperator>(inst))
          inst->setHasNoSignedWrap();
    for (Loop *loop : counted) {
      ICmpInst *compare = loop->getLatchCmpInst();
      compare->setPredicate(compare->getSignedPredicate());
      LLVMContext &context = wide->getContext();
      MDNode *finite = MDNode::get(context, MDString::get(context, Finite));
      loop->setLoopID(makePostTransformationMetadata(context, loop->getLoopID(), {}, finite));
    }
    DenseMap<Value *, Value *> widened;
    for (CastInst *extension : extensions)
      extension->replaceAllUsesWith(widen(extension->getOperand(0), widened));
    se->forgetTopmostLoop(scope);
  }

  // False if the test is known to fail, or cannot be made before the scope.
  bool require(CmpInst::Predicate predicate, const SCEV *left, const SCEV *right) {
    if (auto known = se->evaluatePredicate(predicate, left, right))
      return *known;
    SCEVExpander expander(*se, "");
    Instruction *before = scope->getLoopPreheader()->getTerminator();
    tests.push_back({predicate, left, right});
    return expander.isSafeToExpandAt(left, before) && expander.isSafeToExpandAt(right, before);
  }

  const SCEV *number(int64_t value) { return se->getConstant(wide, value, true); }

  // How often the loop goes round again at most, or null.
  const SCEV *repeats(Loop *loop) {
    const SCEV *count = se->getSymbolicMaxBackedgeTakenCount(loop);
    if (isa<SCEVCouldNotCompute>(count) || !se->isLoopInvariant(count, scope) ||
        se->getTypeSizeInBits(count->getType()) > 64)
      return nullptr;
    count = se->getNoopOrZeroExtend(count, wide);
    return require(CmpInst::ICMP_ULE, count, number(INT32_MAX)) ? count : nullptr;
  }

  MaybeRange fitting(const SCEV *low, const SCEV *high) {
    if (require(CmpInst::ICMP_SGE, low, number(INT32_MIN)) && require(CmpInst::ICMP_SLE, high, number(INT32_MAX)))
      return Range{low, high};
    return {};
  }

  MaybeRange product(Range a, Range b) {
    auto [low, high] = corners(a, b);
    return fitting(low, high);
  }

  Range corners(Range a, Range b) {
    SmallVector<const SCEV *> all = {se->getMulExpr(a.low, b.low), se->getMulExpr(a.low, b.high),
                                     se->getMulExpr(a.high, b.low), se->getMulExpr(a.high, b.high)};
    SmallVector<const SCEV *> again = all;
    return {se->getSMinExpr(all), se->getSMaxExpr(again)};
  }

private:
  static constexpr const char *Finite = "llvm.loop.mustprogress";
  static constexpr unsigned MaxDepth = 16;

  Loop *scope;
  LoopInfo &loops;
  ScalarEvolution *se;
  Type *wide;
  MapVector<Value *, Range> ranges;
  unsigned depth = 0;

  void attempt(function_ref<bool()> prove) {
    size_t testCount = tests.size(), rangeCount = ranges.size();
    if (prove())
      return;
    tests.truncate(testCount);
    while (ranges.size() > rangeCount)
      ranges.pop_back();
  }

  // Whether this widens an index that moves with the loop, and LLVM cannot see through it.
  bool hidesRecurrence(Instruction &inst, Loop *loop) {
    if (!isa<SExtInst, ZExtInst>(inst) || inst.getType() != wide || !inst.getOperand(0)->getType()->isIntegerTy(32))
      return false;
    auto *narrow = dyn_cast<SCEVAddRecExpr>(se->getSCEV(inst.getOperand(0)));
    // An unsigned index under a condition is often one that would be negative without it.
    bool mayBeGuarded = isa<ZExtInst>(inst) && inst.getParent() != loop->getHeader() && inst.getParent() != loop->getLoopLatch();
    return narrow && narrow->getLoop() == loop && !mayBeGuarded && !isa<SCEVAddRecExpr>(se->getSCEV(&inst));
  }

  static bool isArithmetic(Value *value) {
    const APInt *shift;
    return match(value, m_AddLike(m_Value(), m_Value())) || match(value, m_Sub(m_Value(), m_Value())) ||
           match(value, m_Mul(m_Value(), m_Value())) || (match(value, m_Shl(m_Value(), m_APInt(shift))) && shift->ult(31));
  }

  MaybeRange range(Value *value) {
    if (auto known = ranges.find(value); known != ranges.end())
      return known->second;
    if (depth == MaxDepth || !(value->getType()->isIntegerTy(32) || value->getType() == wide))
      return {};
    ++depth;
    MaybeRange found = findRange(value);
    --depth;
    if (found)
      ranges.insert({value, *found});
    return found;
  }

  MaybeRange findRange(Value *value) {
    if (scope->isLoopInvariant(value)) {
      const SCEV *itself = se->getNoopOrSignExtend(se->getSCEV(value), wide);
      return fitting(itself, itself);
    }
    auto *inst = cast<Instruction>(value);
    if (auto *phi = dyn_cast<PHINode>(inst); phi && loops.isLoopHeader(phi->getParent()))
      return counterRange(phi, loops.getLoopFor(phi->getParent()));
    if (isa<SExtInst, ZExtInst, TruncInst>(inst) && inst->getOperand(0)->getType()->getScalarSizeInBits() >= 32) {
      MaybeRange source = range(inst->getOperand(0));
      bool isKept = source && (!isa<ZExtInst>(inst) || require(CmpInst::ICMP_SGE, source->low, number(0)));
      return isKept ? source : std::nullopt;
    }
    if (isArithmetic(inst)) {
      MaybeRange left = range(inst->getOperand(0)), right = left ? range(inst->getOperand(1)) : left;
      return right ? combine(inst, *left, *right) : right;
    }
    ConstantRange known = se->getSignedRange(se->getSCEV(value));
    if (known.getMinSignedBits() > 17)
      return {};
    return Range{number(known.getSignedMin().getSExtValue()), number(known.getSignedMax().getSExtValue())};
  }

  MaybeRange combine(Instruction *inst, Range left, Range right) {
    switch (inst->getOpcode()) {
    case Instruction::Sub:
      return fitting(se->getMinusSCEV(left.low, right.high), se->getMinusSCEV(left.high, right.low));
    case Instruction::Mul:
      return product(left, right);
    case Instruction::Shl: {
      const SCEV *factor = number(int64_t(1) << cast<ConstantInt>(inst->getOperand(1))->getZExtValue());
      return fitting(se->getMulExpr(left.low, factor), se->getMulExpr(left.high, factor));
    }
    default:
      return fitting(se->getAddExpr(left.low, right.low), se->getAddExpr(left.high, right.high));
    }
  }

  // By induction: if the counter is in its range and its step does not wrap, it is in the range in the next round.
  MaybeRange counterRange(PHINode *phi, Loop *loop) {
    if (!loop->isLoopSimplifyForm())
      return {};
    Value *next = phi->getIncomingValueForBlock(loop->getLoopLatch()), *stepValue = stepOf(phi, next);
    if (!stepValue || !loop->isLoopInvariant(stepValue))
      return {};
    MaybeRange start = range(phi->getIncomingValueForBlock(loop->getLoopPreheader())), step = range(stepValue);
    if (!start || !step)
      return {};
    if (cast<Instruction>(next)->getOpcode() == Instruction::Sub)
      step = Range{se->getNegativeSCEV(step->high), se->getNegativeSCEV(step->low)};
    MaybeRange all;
    if (auto counter = counterOf(loop); counter && counter->counter == phi)
      all = boundedRange(*counter, *start, *step);
    else if (const SCEV *count = repeats(loop)) {
      Range moved = corners(*step, {number(0), count});
      all = fitting(se->getAddExpr(start->low, moved.low), se->getAddExpr(start->high, moved.high));
    }
    if (!all)
      return {};
    ranges.insert({phi, *all});
    return range(next) ? all : std::nullopt;
  }

  MaybeRange boundedRange(const Counter &counter, Range start, Range step) {
    MaybeRange bound = range(counter.bound);
    bool rises = ICmpInst::isLT(counter.predicate) || ICmpInst::isLE(counter.predicate);
    if (!bound || !(rises ? require(CmpInst::ICMP_SGT, step.low, number(0)) : require(CmpInst::ICMP_SLT, step.high, number(0))))
      return {};
    const SCEV *stride = rises ? step.high : step.low;
    const SCEV *last = rises ? bound->high : bound->low;
    if (CmpInst::isStrictPredicate(counter.predicate))
      last = se->getAddExpr(last, number(rises ? -1 : 1));
    if (counter.tested == counter.counter)
      last = se->getAddExpr(last, stride);
    MaybeRange all = rises ? fitting(start.low, se->getSMaxExpr(start.high, last))
                           : fitting(se->getSMinExpr(start.low, last), start.high);
    if (!all || !CmpInst::isUnsigned(counter.predicate))
      return all;
    // An unsigned comparison is a signed one while neither side is negative.
    const SCEV *lowest = rises || counter.tested == counter.counter ? all->low : se->getAddExpr(all->low, stride);
    bool agrees = require(CmpInst::ICMP_SGE, lowest, number(0)) && require(CmpInst::ICMP_SGE, bound->low, number(0));
    return agrees ? all : std::nullopt;
  }

  // The same number in 64 bits. It has a range.
  Value *widen(Value *value, DenseMap<Value *, Value *> &widened) {
    if (Value *known = widened.lookup(value))
      return known;
    IRBuilder<> builder(scope->getLoopPreheader()->getTerminator());
    auto *inst = dyn_cast<Instruction>(value);
    if (!inst || !scope->contains(inst))
      return widened[value] = builder.CreateSExt(value, wide);
    if (isa<TruncInst>(inst) && ranges.count(inst->getOperand(0)))
      return inst->getOperand(0);
    builder.SetInsertPoint(*inst->getInsertionPointAfterDef());
    if (!isArithmetic(inst))
      return widened[value] = builder.CreateSExt(value, wide);
    Value *left = widen(inst->getOperand(0), widened), *right = widen(inst->getOperand(1), widened);
    auto opcode = inst->getOpcode() == Instruction::Or ? Instruction::Add : cast<BinaryOperator>(inst)->getOpcode();
    return widened[value] = builder.Insert(BinaryOperator::CreateNSW(opcode, left, right));
  }
};

class Versioner {
public:
  Versioner(Function &function, FunctionAnalysisManager &analyses)
      : function(function), loops(analyses.getResult<LoopAnalysis>(function)),
        dominators(analyses.getResult<DominatorTreeAnalysis>(function)),
        se(analyses.getResult<ScalarEvolutionAnalysis>(function)), aliases(analyses.getResult<AAManager>(function)) {}

  bool run() {
    for (Loop *loop : SmallVector<Loop *>(loops.begin(), loops.end()))
      visit(loop);
    return copies > 0;
  }

private:
  Function &function;
  LoopInfo &loops;
  DominatorTree &dominators;
  ScalarEvolution &se;
  AAResults &aliases;
  unsigned copies = 0;

  // Copies the outermost loop that loses nothing by it, so that the tests run seldom.
  void visit(Loop *scope) {
    if (copies == MaxCopiesInFunction)
      return;
    if (canCopy(scope)) {
      if (scope->isInnermost())
        if (auto loads = fixedLoads(scope); !loads.empty())
          if (!(scope = hoistLoads(scope, loads)))
            return;
      Proof whole(scope, loops, se);
      unsigned possible = 0;
      bool hasLoads = false;
      for (Loop *inner : scope->getLoopsInPreorder())
        if (inner->isInnermost() && inner->isLoopSimplifyForm()) {
          Proof alone(inner, loops, se);
          alone.cover(inner);
          whole.cover(inner);
          possible += alone.gains();
          hasLoads |= inner != scope && !fixedLoads(inner).empty();
        }
      if (possible == 0 && !hasLoads)
        return;
      if (whole.gains() >= possible && !hasLoads) {
        BranchInst *choice = copy(scope).first;
        addTests(choice, whole.tests);
        return whole.apply();
      }
    }
    for (Loop *inner : SmallVector<Loop *>(scope->begin(), scope->end()))
      visit(inner);
  }

  bool canCopy(Loop *loop) {
    size_t size = 0;
    for (BasicBlock *block : loop->blocks())
      size += block->size();
    return size <= MaxInstructionsInCopy && loop->isLoopSimplifyForm() && loop->isSafeToClone() &&
           loop->isLCSSAForm(dominators);
  }

  // Gives a branch, always taken so far, to `loop` or else to a new copy of it, and that copy.
  std::pair<BranchInst *, Loop *> copy(Loop *loop) {
    ++copies;
    BasicBlock *before = loop->getLoopPreheader();
    BasicBlock *preheader = SplitBlock(before, before->getTerminator(), &dominators, &loops);
    SmallVector<BasicBlock *> blocks, exits;
    loop->getUniqueExitBlocks(exits);
    ValueToValueMapTy map;
    Loop *general = cloneLoopWithPreheader(preheader, before, loop, map, ".general", &loops, &dominators, blocks);
    remapInstructionsInBlocks(blocks, map);
    for (BasicBlock *exit : exits)
      for (PHINode &phi : exit->phis()) {
        se.forgetLcssaPhiWithNewPredecessor(loop, &phi);
        for (unsigned index = 0, count = phi.getNumIncomingValues(); index < count; ++index) {
          Value *value = phi.getIncomingValue(index), *copied = map.lookup(value);
          phi.addIncoming(copied ? copied : value, cast<BasicBlock>(map[phi.getIncomingBlock(index)]));
        }
      }
    auto *choice = BranchInst::Create(preheader, general->getLoopPreheader(), ConstantInt::getTrue(function.getContext()));
    ReplaceInstWithInst(before->getTerminator(), choice);
    dominators.recalculate(function);
    for (Loop *version : {loop, general})
      formDedicatedExitBlocks(version, &dominators, &loops, nullptr, true);
    se.forgetTopmostLoop(loop);
    se.forgetBlockAndLoopDispositions();
    return {choice, general};
  }

  // Each is frozen alone: one about a value that the loop never uses must not hide another's failure.
  void addTests(BranchInst *choice, ArrayRef<Test> tests) {
    SCEVExpander expander(se, "bound");
    IRBuilder<> builder(choice);
    for (const Test &test : tests) {
      Value *left = expander.expandCodeFor(test.left, nullptr, choice);
      Value *holds = builder.CreateICmp(test.predicate, left, expander.expandCodeFor(test.right, nullptr, choice));
      choice->setCondition(builder.CreateAnd(builder.CreateFreeze(holds), choice->getCondition()));
    }
  }

  // Empty if the loop does anything but compute, load and store.
  static SmallVector<StoreInst *> storesOf(Loop *loop) {
    SmallVector<StoreInst *> stores;
    for (BasicBlock *block : loop->blocks())
      for (Instruction &inst : *block)
        if (auto *store = dyn_cast<StoreInst>(&inst); store && store->isSimple())
          stores.push_back(store);
        else if (inst.mayHaveSideEffects())
          return {};
    return stores;
  }

  // Loads from a fixed address that run in every round, and that no store is known to change.
  SmallVector<LoadInst *> fixedLoads(Loop *loop) {
    SmallVector<StoreInst *> stores = storesOf(loop);
    SmallVector<LoadInst *> loads;
    if (stores.empty() || loop->getExitingBlock() != loop->getLoopLatch())
      return {};
    for (BasicBlock *block : loop->blocks())
      for (Instruction &inst : *block) {
        auto *load = dyn_cast<LoadInst>(&inst);
        if (!load || !load->isSimple() || !loop->isLoopInvariant(load->getPointerOperand()) ||
            !dominators.dominates(block, loop->getLoopLatch()))
          continue;
        auto changes = [&](StoreInst *store) { return aliasing(load, store) >= AliasResult::PartialAlias; };
        if (none_of(stores, changes))
          loads.push_back(load);
      }
    return loads.size() * stores.size() <= MaxAliasTests ? loads : SmallVector<LoadInst *>();
  }

  AliasResult aliasing(LoadInst *load, StoreInst *store) {
    return aliases.alias(MemoryLocation::get(load), MemoryLocation::get(store));
  }

  // Only the loop with its loads moved out shows how far its stores reach. If even that does not, the untouched
  // copy takes its place, and is given back.
  Loop *hoistLoads(Loop *loop, ArrayRef<LoadInst *> loads) {
    SmallVector<std::pair<LoadInst *, StoreInst *>> pairs;
    for (StoreInst *store : storesOf(loop))
      for (LoadInst *load : loads)
        if (aliasing(load, store) != AliasResult::NoAlias)
          pairs.push_back({load, store});
    auto [choice, general] = copy(loop);
    for (LoadInst *load : loads) {
      load->moveBefore(choice->getIterator());
      load->dropUBImplyingAttrsAndMetadata();
    }
    IRBuilder<> builder(choice);
    for (PHINode &phi : make_early_inc_range(loop->getHeader()->phis())) {
      // An earlier pass has made this of a load before the loop and one at its end.
      auto *load = dyn_cast<LoadInst>(phi.getIncomingValueForBlock(loop->getLoopLatch()));
      if (is_contained(loads, load) && load->getType()->isIntOrPtrTy()) {
        Value *same = builder.CreateICmpEQ(phi.getIncomingValueForBlock(loop->getLoopPreheader()), load);
        choice->setCondition(builder.CreateAnd(builder.CreateFreeze(same), choice->getCondition()));
        phi.replaceAllUsesWith(load);
        phi.eraseFromParent();
      }
    }
    bool moved = false;
    for (BasicBlock *block : loop->blocks())
      for (Instruction &inst : make_early_inc_range(*block))
        if (isa<BinaryOperator, CastInst, GetElementPtrInst>(inst))
          loop->makeLoopInvariant(&inst, moved, choice);
    se.forgetTopmostLoop(loop);
    se.forgetBlockAndLoopDispositions();

    Proof wrapping(loop, loops, se), reach(loop, loops, se);
    wrapping.cover(loop);
    addTests(choice, wrapping.tests);
    wrapping.apply();
    if (all_of(pairs, [&](auto pair) { return requireApart(reach, loop, pair.first, pair.second); })) {
      addTests(choice, reach.tests);
      return nullptr;
    }
    choice->setCondition(builder.getFalse());
    return general;
  }

  // Tests that the load lies outside all that the store reaches. Addresses are compared modulo 2^64.
  bool requireApart(Proof &proof, Loop *loop, LoadInst *load, StoreInst *store) {
    const SCEV *address = se.getSCEV(store->getPointerOperand()), *first = address;
    Range moved = {proof.number(0), proof.number(0)};
    if (auto *walk = dyn_cast<SCEVAddRecExpr>(address); walk && walk->getLoop() == loop && walk->isAffine()) {
      const SCEV *step = walk->getStepRecurrence(se), *count = proof.repeats(loop);
      if (!count || !step->getType()->isIntegerTy(64) || !proof.fitting(step, step))
        return false;
      first = walk->getStart();
      moved = proof.corners({step, step}, {proof.number(0), count});
    } else if (!se.isLoopInvariant(address, loop)) {
      ConstantRange offsets = se.getSignedRange(se.removePointerBase(address));
      if (offsets.getMinSignedBits() > 24)
        return false;
      first = se.getPointerBase(address);
      moved = {proof.number(offsets.getSignedMin().getSExtValue()), proof.number(offsets.getSignedMax().getSExtValue())};
    }
    const DataLayout &layout = function.getDataLayout();
    if (!se.isLoopInvariant(first, loop) || load->getPointerAddressSpace() || store->getPointerAddressSpace())
      return false;
    Type *wide = moved.low->getType();
    const SCEV *loaded = se.getPtrToIntExpr(se.getSCEV(load->getPointerOperand()), wide);
    const SCEV *start = se.getPtrToIntExpr(first, wide);
    if (isa<SCEVCouldNotCompute>(loaded) || isa<SCEVCouldNotCompute>(start))
      return false;
    int64_t loadTail = layout.getTypeStoreSize(load->getType()) - 1;
    int64_t storeSize = layout.getTypeStoreSize(store->getValueOperand()->getType());
    const SCEV *distance = se.getMinusSCEV(se.getAddExpr(loaded, proof.number(loadTail)), se.getAddExpr(start, moved.low));
    const SCEV *extent = se.getAddExpr(se.getMinusSCEV(moved.high, moved.low), proof.number(loadTail + storeSize));
    return proof.require(CmpInst::ICMP_UGE, distance, extent);
  }
};

struct VersionLoops : PassInfoMixin<VersionLoops> {
  std::shared_ptr<FunctionPassManager> cleanUp;

  PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
    if (function.hasOptSize() || !Versioner(function, analyses).run())
      return PreservedAnalyses::all();
    analyses.invalidate(function, PreservedAnalyses::none());
    cleanUp->run(function, analyses);
    return PreservedAnalyses::none();
  }
};

} // namespace

void registerLoopVersioning(PassBuilder &builder) {
  builder.registerVectorizerStartEPCallback([&builder](FunctionPassManager &passes, OptimizationLevel level) {
    if (level != OptimizationLevel::O2 && level != OptimizationLevel::O3)
      return;
    auto cleanUp = std::make_shared<FunctionPassManager>();
    cantFail(builder.parsePassPipeline(passes, "loop-simplify,lcssa"));
    cantFail(builder.parsePassPipeline(*cleanUp, "simplifycfg,early-cse,instcombine<no-verify-fixpoint>,loop-mssa(licm),"
                                                 "loop(indvars,loop-idiom),instcombine<no-verify-fixpoint>,adce"));
    passes.addPass(VersionLoops{{}, cleanUp});
  });
}
