// A build never writes over, or removes, a file that it reads.
#pragma once

#include "driver/built.h"

// Before anything is written: the paths, which may be NULL, and the intermediate files that would be kept,
// against the inputs that the request and its sources name.
bool check_outputs(Arena *arena, const Machine *machine, const Built *built, const char *const *paths,
                   size_t count, Error *error);
// After the build: against all that its steps read.
bool check_not_read(Arena *arena, const Plan *plan, const Outcome *outcome, const char *path, Error *error);
