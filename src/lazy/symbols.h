// What an object file's undefined symbols say about lazy kernels.
#pragma once

#include "base/error.h"

typedef struct {
    bool takes_kernels;    // it calls a function that has a hook
    const char *unknown;   // a function that might take a kernel and has no hook, or NULL
    const char *by_symbol; // one that reaches for a device variable, or NULL
} CudaCalls;

// An object that cannot be read has an unknown call.
CudaCalls cuda_calls_of(Arena *arena, const char *object);
// The flag for a link that puts the hooks in the runtime's place.
const char *hook_link_flag(Arena *arena);
