// Why a toolkit, a compiler or a pair cannot serve a build. Pure functions of the facts.
#pragma once

#include "toolchain/find/inventory.h"

bool pin_admits_toolkit(const Pin *pin, const ToolkitCandidate *candidate);
bool pin_admits_compiler(const Pin *pin, const CompilerCandidate *candidate);

typedef struct {
    Objection objection;
    Archs archs;
    Strs notes;
    const char *drawback; // why another toolkit would be better, or NULL; also among the notes
} ToolkitFit;

ToolkitFit toolkit_fit(Arena *arena, const Inventory *inventory, const Constraints *constraints,
                       const Toolkit *toolkit);
Objection compiler_objection(Arena *arena, const Inventory *inventory, const Constraints *constraints,
                             const HostCompiler *compiler);
// Whether the user's choice admits a candidate whose facts are known, and it has no objection of its own.
bool toolkit_serves(Arena *arena, const Inventory *inventory, const Constraints *constraints,
                    const ToolkitCandidate *candidate);
bool compiler_serves(Arena *arena, const Inventory *inventory, const Constraints *constraints,
                     const CompilerCandidate *candidate);
// By the toolkit's range, and by the oldest CUDA that the toolset's C++ library accepts.
Objection msvc_pair_objection(Arena *arena, const Constraints *constraints, const Toolkit *toolkit,
                              const HostCompiler *compiler);
// By the toolkit's stated limits, then by a test compile if one has run.
Objection pair_objection(Arena *arena, const Inventory *inventory, const Constraints *constraints,
                         const Toolkit *toolkit, const HostCompiler *compiler);
// Why another compiler would be better, or NULL.
const char *pair_drawback(Arena *arena, const Inventory *inventory, const Constraints *constraints,
                          const Toolkit *toolkit, const HostCompiler *compiler);
// Whether the stated limits are known to be a poor guide, so that a test compile comes before any build.
bool pair_is_risky(const Constraints *constraints, const Toolkit *toolkit, const HostCompiler *compiler);
// NULL if the cache has not been asked yet.
const Trial *trial_of(const Inventory *inventory, const Toolkit *toolkit, const HostCompiler *compiler,
                      TrialKind kind);
