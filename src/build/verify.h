// Builds a request with and without the speed-ups, and compares the two programs.
#pragma once

#include "binary/fingerprint.h"
#include "build/build.h"

typedef struct {
    const char *paths[2];
    Comparison comparison;
    Strs names; // of the differences, demangled
    // Host functions whose machine code differs only through the optimiser, as far as is known.
    size_t optimised_differently;
    bool proven;    // they were built again without optimisation, and are then the same
    Strs fallbacks; // units that were built the stock way both times, and why
} Verdict;

typedef struct {
    const Request *request; // or NULL, to compare the verdict's paths as they are
    BuildOptions options;
    Verdict verdict;
} VerifyJob;

// A JobWork whose context is a VerifyJob. Finding differences is not a failure.
bool verify_job(Arena *arena, const Machine *machine, void *context, Error *error);
// CUWELD_VERIFY reaches builds that the user does not start themselves. It may name the ones to check.
bool verify_if_asked(Arena *arena, const Machine *machine, const BuildJob *job, Error *error);

const char *part_kind_name(PartKind kind);
// One line for each of the first differences.
Strs verdict_lines(Arena *arena, const Verdict *verdict, const char *first_label, const char *second_label);
// Fails with ERR_PROGRAMS_DIFFER.
bool verdict_fail(const char *name, Error *error);
