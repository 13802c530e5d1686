// Judges the binary that a build delivers against the one that the stock commands give now.
#pragma once

#include "compile/execute.h"
#include "verify/verdict.h"

typedef struct {
    const Plan *plan;
    const Outcome *outcome;
    const char *path; // where the binary was put
    bool is_edited;   // that copy differs from the outcome's binary, as a wheel's does
    ExecuteOptions options;
} Delivered;

bool can_verify_builds(const Machine *machine, Error *error);
// For these two, finding differences is not a failure. The second compares the verdict's paths as they are.
bool verify_build(Arena *arena, const Machine *machine, const Delivered *build, Verdict *verdict,
                  Error *error);
bool verify_binaries(Arena *arena, const Machine *machine, Verdict *verdict, Error *error);
// CUWELD_VERIFY reaches builds that the user does not start themselves. It may name the ones to check.
bool verify_if_asked(Arena *arena, const Machine *machine, const Delivered *build, Error *error);
