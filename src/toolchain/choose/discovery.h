// Looks at the machine for the solver: as little as a choice needs, or all of it for a report.
#pragma once

#include "toolchain/choose/solve.h"

typedef struct {
    Arena *arena;
    const Machine *machine;
    Constraints constraints;
    Inventory inventory;
    Error python_error; // why the inventory has no Python
    const Needs *needs;
    const Platform *platform;
    bool asked_python;
} Discovery;

// Reads the user's choices and learns the likeliest facts, side by side. False on a choice that cannot be
// read; the discovery is then usable, without that choice.
bool discovery_begin(Arena *arena, const Machine *machine, const Needs *given, Discovery *discovery,
                     Error *error);
// SOLVED or UNSOLVABLE.
Solution discovery_solve(Discovery *discovery, const Constraints *constraints);
// Fills in the inventory's Python, if that has not been tried.
void discovery_python(Discovery *discovery);
// Adds the test compile to the inventory: from the cache, or with `run` by compiling if need be.
void discovery_trial(Discovery *discovery, const Toolkit *toolkit, const HostCompiler *compiler,
                     TrialKind kind, bool run);
// Finds and probes every candidate, and recalls the test compiles that have run.
void discovery_everything(Discovery *discovery);

// The same needs for a build with torch. False unless a torch with CUDA is installed.
bool needs_with_cuda_torch(Arena *arena, const Machine *machine, Needs needs, Needs *with_torch);
