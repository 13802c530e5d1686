// Makes an entry of a recording from a build.
#pragma once

#include "driver/built.h"
#include "driver/recorded/entries.h"
#include "driver/recorded/file_search.h"

// Notes what a build read and is bound to.
void entry_take_build(Arena *arena, const Load *load, const Built *built, RecordedLoad *entry,
                      BuildTraces *traces);
void entry_require(Arena *arena, const Load *load, const char *abi, RecordedLoad *entry);
// Fills in the load's own part. False, after a warning, if it cannot be recorded.
bool entry_complete(Arena *arena, const Load *load, const BuildTraces *traces, RecordedLoad *entry);
// Fails if a file has changed since the build read it.
bool build_is_current(Arena *arena, const Built *built, Error *error);
// Says so, and has `cuweld run --record` fail in the end.
void warn_unrecorded(Arena *arena, const Machine *machine, const char *name, const char *reason);
