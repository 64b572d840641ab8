// With AVX-512, LLVM 22 folds a truncation into a masked store. If a constant mask then leaves one lane, also after the
// vector was cut into registers, it stores that lane at its old width, over its neighbours (llvm-project#179489).

#include "masked_stores.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;

// No part of a cut vector is shorter, so none has a lone lane if no such group has.
static constexpr unsigned GROUP = 4;

static void storeLoneLanesApart(CallInst &store) {
  Value *values = store.getArgOperand(0), *address = store.getArgOperand(1);
  auto *mask = dyn_cast<Constant>(store.getArgOperand(2));
  auto *type = dyn_cast<FixedVectorType>(values->getType());
  if (!mask || !type || !is_contained({8u, 16u, 32u}, type->getScalarSizeInBits()))
    return;
  IRBuilder<> builder(&store);
  Value *rest = mask;
  for (unsigned start = 0; start < type->getNumElements(); start += GROUP) {
    SmallVector<unsigned, GROUP> active;
    for (unsigned lane = start; lane < std::min(start + GROUP, type->getNumElements()); lane++)
      if (mask->getAggregateElement(lane) == builder.getTrue())
        active.push_back(lane);
    if (active.size() != 1)
      continue;
    Value *place = builder.CreateConstGEP1_32(type->getElementType(), address, active[0]);
    builder.CreateAlignedStore(builder.CreateExtractElement(values, active[0]), place, Align(1));
    rest = builder.CreateInsertElement(rest, builder.getFalse(), active[0]);
  }
  store.setArgOperand(2, rest);
}

void storeLoneLanesApart(Module &module) {
  if (!module.getTargetTriple().isX86())
    return;
  for (Function &function : module)
    if (function.getIntrinsicID() == Intrinsic::masked_store)
      for (User *call : function.users())
        storeLoneLanesApart(*cast<CallInst>(call));
}
