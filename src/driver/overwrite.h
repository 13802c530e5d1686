// A build never writes over, or removes, a file that it reads.
#pragma once

#include "driver/built.h"

// Before anything is written: against the inputs that the request and its sources name. `path` may be NULL.
bool check_not_named_input(Arena *arena, const Machine *machine, const Built *built, const char *path,
                           Error *error);
// The same for the files that the compilers would leave in the folder for intermediate files.
bool check_kept_files(Arena *arena, const Machine *machine, const Built *built, Error *error);
// After the build: against all that its steps read.
bool check_not_read(Arena *arena, const Plan *plan, const Outcome *outcome, const char *path, Error *error);
