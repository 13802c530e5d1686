// What a verification found, and its words.
#pragma once

#include "base/error.h"
#include "binary/compare/comparison.h"

typedef enum { VERDICT_SAME, VERDICT_DIFFERENT, VERDICT_CANNOT_TELL } VerdictKind;

typedef struct {
    const char *paths[2], *labels[2];
    size_t compared[PART_KIND_COUNT];
    Differences differences, undecided;
    Strs gaps;
    bool stale; // the differences are between the delivered binary and one built without cached steps
    // Host functions whose machine code differs, and is the same without optimisation.
    size_t optimised_differently;
    Strs fallbacks; // units that were built the stock way both times, and why
} Verdict;

VerdictKind verdict_kind(const Verdict *verdict);
const char *part_kind_name(PartKind kind);
const char *undecided_reason(MatchGrade match);
// One line for each of the first differences, and for what could not be compared.
Strs verdict_lines(Arena *arena, const Verdict *verdict);
// For a verdict on a build that is not "same".
bool verdict_fail(const Verdict *verdict, const char *name, Error *error);
