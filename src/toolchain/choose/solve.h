// The choice of a toolkit and a compiler, as a pure function. Where facts are missing it says which, so
// that the caller looks at no more of the machine than the answer depends on.
#pragma once

#include "toolchain/choose/rules.h"

typedef enum {
    SOLVED,
    UNSOLVABLE,
    WANT_ALL_TOOLKITS,
    WANT_ALL_COMPILERS,
    WANT_TOOLKIT_FACTS,
    WANT_COMPILER_FACTS,
    WANT_KNOWN_TRIAL, // a test compile's result, if one has ever run
    WANT_TRIAL
} SolverAnswer;

typedef struct {
    SolverAnswer answer;
    size_t toolkit, compiler; // places in the inventory; `toolkit` means nothing for a build without CUDA
    ToolkitFit fit;
} Solution;

// The first toolkit that some compiler suits, and the first such compiler. One with a drawback comes last.
Solution solve(Arena *arena, const Inventory *inventory, const Constraints *constraints);
