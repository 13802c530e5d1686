// Looks at the machine for the solver: as little as a choice needs, or all of it for a report.
#pragma once

#include "toolchain/choose/solve.h"

typedef struct {
    Arena *arena;
    const Machine *machine;
    Wishes wishes;
    Inventory inventory;
    Error python_error; // why the inventory has no Python
    const Needs *needs;
    bool asked_python;
} Survey;

// Reads the user's choices and learns the likeliest facts, side by side. False on a choice that cannot be
// read; the survey is then usable, without that choice.
bool survey_begin(Arena *arena, const Machine *machine, const Needs *given, Survey *survey, Error *error);
// SOLVED or UNSOLVABLE.
Solution survey_solve(Survey *survey, const Wishes *wishes);
// Fills in the inventory's Python, if that has not been tried.
void survey_python(Survey *survey);
// Adds the test compile to the inventory: from the cache, or with `run` by compiling if need be.
void survey_trial(Survey *survey, const Toolkit *toolkit, const HostCompiler *compiler, TrialKind kind,
                  bool run);
// Finds and probes every candidate, and recalls the test compiles that have run.
void survey_everything(Survey *survey);

// The same needs for a build with torch. False unless a torch with CUDA is installed.
bool needs_with_cuda_torch(Arena *arena, const Machine *machine, Needs needs, Needs *with_torch);
