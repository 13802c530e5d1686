// Answers the hooks of a lazy binary at a kernel's first use: from a recording, from the cache, or by
// compiling.
#pragma once

#include "host/machine.h"
#include "lazy/kernel_compile.h"

typedef struct {
    // What is asked.
    Bytes input; // lazy/hooks/protocol.h
    const char *name;
    Strs gpus;

    Bytes reply;

    Recipe recipe;
    Digest recipe_digest;
    TextChunks chunks;
    const RecipeKernel *kernel;
    VEC(const RecipeImage *) images;
} FirstUse;

// Needs no cache. Leaves the reply empty unless the prebuilt folder has all that it takes.
bool first_use_begin(Arena *arena, Strs env, FirstUse *self, Error *error);
// A JobWork whose context is a FirstUse that has begun.
bool first_use_job(Arena *arena, const Machine *machine, void *context, Error *error);
