// The commands that `nvcc --dryrun` prints for one object file.
#pragma once

#include "base/text.h"

typedef enum {
    NVCC_PREPROCESS,
    NVCC_CUDAFE,
    NVCC_CICC,
    NVCC_PTXAS,
    NVCC_FATBINARY,
    NVCC_HOST_COMPILE
} NvccTool;

typedef struct {
    NvccTool tool;
    Strs argv;
} NvccCommand;

typedef struct {
    Strs env; // the given one, with the variables that nvcc sets
    VEC(NvccCommand) commands;
    const char *messages; // nvcc's own warnings
} Dryrun;

// NULL, or what was not understood.
const char *dryrun_parse(Arena *arena, const char *text, Strs env, Dryrun *dryrun);
