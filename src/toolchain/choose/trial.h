// The test compile that settles whether a toolkit and a compiler work together.
#pragma once

#include "toolchain/find/inventory.h"

// With `run` false it only asks the cache.
Trial trial_result(Arena *arena, const Machine *machine, const Toolkit *toolkit, const HostCompiler *compiler,
                   TrialKind kind, bool run);
// What clang needs to compile CUDA with that toolkit.
Strs clang_cuda_flags(Arena *arena, const Machine *machine, const Toolkit *toolkit,
                      const HostCompiler *clang);
