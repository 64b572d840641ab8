#pragma once

namespace llvm {
class PassBuilder;
}

// Makes the pass of version_loops.cpp run before the vectoriser at O2 and O3.
void registerLoopVersioning(llvm::PassBuilder &builder);
