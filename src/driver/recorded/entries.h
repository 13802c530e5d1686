// The entries of a recording: what a load gave, with the conditions under which it may be served again.
#pragma once

#include "driver/built.h"
#include "driver/recorded/file_search.h"

typedef struct {
    const char *name;
    LoadOptions options;
    LoadOptions abis; // see load_abi
    UserFiles files;
    Archs archs;             // of its device code
    const char *arch_list;   // that they came from; see load_arch_list
    Version cuda;            // that its device code was built with
    const char *binary_name; // or NULL if it has no binary
    Digest binary_digest;
    Bytes result; // whatever else its kind needs

    const char *binary; // the file's path; not stored
} RecordedLoad;

// Notes what a build read and is bound to.
void entry_take_build(Arena *arena, const Load *load, const Built *built, RecordedLoad *entry,
                      BuildTraces *traces);
void entry_require(Arena *arena, const Load *load, const char *abi, RecordedLoad *entry);
// Fills in the load's own part. False, after a warning, if it cannot be recorded.
bool entry_complete(Arena *arena, const Load *load, const BuildTraces *traces, RecordedLoad *entry);
// Fails if a file has changed since the build read it.
bool build_is_current(Arena *arena, const Built *built, Error *error);
bool entry_save(Arena *arena, const Load *load, RecordedLoad entry, Error *error);
// Says so, and has `cuweld run --record` fail in the end.
void warn_unrecorded(Arena *arena, const Machine *machine, const char *name, const char *reason);

// The best entry of the prebuilt folder that may serve the load, or NULL. Only after an error with a code
// must the load not be built instead.
const RecordedLoad *entry_find(Arena *arena, Load *load, Error *error);
// Readies this process for its binary, and adds it to the recording that is being made.
bool entry_serve(Arena *arena, const Load *load, const RecordedLoad *entry, Error *error);
// After a load that no entry served was built, or was not. Says what differs.
void note_miss(Arena *arena, Load *load);
bool explain_miss(Arena *arena, Load *load, Error *error); // returns false
