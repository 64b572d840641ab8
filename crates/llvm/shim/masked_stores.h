#pragma once

namespace llvm {
class Module;
}

// Works around a fault of LLVM 22's x86 back end, which masked_stores.cpp describes.
void storeLoneLanesApart(llvm::Module &module);
