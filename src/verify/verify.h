// Judges the binary that a build delivers against the one that the stock commands give now.
#pragma once

#include "driver/build.h"
#include "verify/verdict.h"

typedef struct {
    const Request *request; // or NULL, to compare the verdict's paths as they are
    BuildOptions options;
    Verdict verdict;
} VerifyJob;

// A JobWork whose context is a VerifyJob. Finding differences is not a failure.
bool verify_job(Arena *arena, const Machine *machine, void *context, Error *error);
// CUWELD_VERIFY reaches builds that the user does not start themselves. It may name the ones to check.
bool verify_if_asked(Arena *arena, const Machine *machine, const BuildJob *job, Error *error);
