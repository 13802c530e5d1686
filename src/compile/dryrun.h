// The commands that `nvcc --dryrun` prints for one object file.
#pragma once

#include "base/text.h"
#include "exec/step_kind.h"

typedef struct {
    StepKind kind; // STEP_PREPROCESS_HOST stands for the device too
    Strs argv;
} NvccCommand;

typedef struct {
    Strs env; // the given one, with the variables that nvcc sets
    VEC(NvccCommand) commands;
    const char *messages; // nvcc's own warnings
} Dryrun;

// NULL, or what was not understood.
const char *dryrun_parse(Arena *arena, const char *text, Strs env, Dryrun *dryrun);
// Stand-ins for kernels need it.
bool cicc_has_if_constexpr(Strs argv);
