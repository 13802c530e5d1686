// What a step came to, as the local and the shared cache keep it.
#pragma once

#include "cache/store.h"

typedef struct {
    Digest digest;
    uint64_t size;
} StoredFile;

// What a step found out on the way.
typedef struct {
    bool narrowed;
    Strs lost_names; // see source/narrow/narrow.h
    // Of a whole unit in the shared cache, as in its UnitOutcome.
    const char *fallback;
    Strs files_read;
} StepNotes;

typedef struct {
    Bytes manifest;
    int status;
    const char *output; // what the tool printed, with the source root aliased
    StepNotes notes;
    VEC(StoredFile) files; // the step's outputs, in order; none if it failed
} CachedResult;

// One key keeps a few, newest first, for headers that go back and forth.
typedef VEC(CachedResult) CachedResults;

// Any record is safe to read. The results point into it.
CachedResults results_read(Arena *arena, Bytes record);
Bytes results_record(Arena *arena, CachedResult newest, CachedResults earlier);
// Adds the result to those under the key. Returns the bytes that this added to the cache.
uint64_t result_store(Arena *arena, const Cache *cache, Digest key, CachedResult result);
