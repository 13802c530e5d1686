// What a step came to, as the local and the shared cache keep it.
#pragma once

#include "cache/store.h"

typedef struct {
    Digest digest;
    uint64_t size;
} StoredFile;

typedef struct {
    Bytes manifest;
    int status;
    const char *output;    // what the tool printed, with the source root aliased
    const char *note;      // or NULL
    VEC(StoredFile) files; // the step's outputs, in order; none if it failed
} StepResult;

// One key keeps a few, newest first, for headers that go back and forth.
typedef VEC(StepResult) StepResults;

// Any record is safe to read. The results point into it.
StepResults results_read(Arena *arena, Bytes record);
Bytes results_record(Arena *arena, StepResult newest, StepResults earlier);
// Adds the result to those under the key. Returns the bytes that this added to the cache.
uint64_t result_store(Arena *arena, const Cache *cache, Digest key, StepResult result);
