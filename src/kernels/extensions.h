// Builds extensions into folders, whether they have a binding or only bare kernels.
//
// Bare kernels become NAME.kernels, a NAME.py that loads it, and a shared library if nvcc had to build them.
#pragma once

#include "driver/build.h"
#include "kernels/program.h"

// Either of the first two is set.
typedef struct {
    const Built *built;
    const Program *kernels;
    const char *path; // of what Python imports
    Strs files;       // all that bare kernels became
} BuiltExtension;

typedef struct {
    BuildJob build;          // its `built` are those of the extensions that are no bare kernels
    size_t built_count;      // of those
    BuiltExtension *results; // one for each request
} ExtensionsJob;

// A JobWork whose context is an ExtensionsJob. Each request names its output folder.
bool extensions_job(Arena *arena, const Machine *machine, void *context, Error *error);

const char *extension_json(Arena *arena, const BuiltExtension *extension);
// As the first one's, but with the steps of all, and each one's own under "extensions".
const char *extensions_json(Arena *arena, const ExtensionsJob *job);
