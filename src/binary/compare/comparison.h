// Finds the parts in which two programs disagree, and what may explain each.
#pragma once

#include "binary/compare/fingerprint.h"

typedef enum { CHANGED, ONLY_IN_FIRST, ONLY_IN_SECOND } Change;

typedef struct {
    Part part; // the first program's, unless only the second has it
    Change change;
    MatchGrade match; // never MATCH_EXACT
    const char *name; // for the caller to fill in
} Difference;

typedef VEC(Difference) Differences;

typedef struct {
    Differences differences;
    size_t compared[PART_KIND_COUNT];
    Strs gaps;
} Comparison;

// Whether the optimiser may have chosen differently for the two.
typedef enum { INLINING_ALIKE, INLINING_DIFFERS, INLINING_UNKNOWN } Inlining;

Comparison fingerprints_compare(Arena *arena, const Fingerprint *first, const Fingerprint *second,
                                Inlining inlining);
