// Toolkits, compilers and libraries in cuweld's own folder, which needs no root.
#pragma once

#include "toolchain/choose/conflict.h"

// One folder's worth of packages.
typedef struct {
    const char *name; // "cuda-13.0", "gcc-13"
    const char *title, *folder;
    bool conda; // from conda-forge, not from NVIDIA's wheels
    Strs packages;
    const char *proof; // a pattern for a file that it must hold
} Bundle;

typedef VEC(Bundle) Bundles;

// Adds those that are neither installed nor in the list.
bool bundles_add(Arena *arena, const Machine *machine, Additions additions, Bundles *bundles, Error *error);
// The folder appears whole, by one rename, or not at all. `python` is the user's choice, or NULL.
bool bundle_install(Arena *arena, const Machine *machine, const char *python, const Bundle *bundle,
                    Error *error);
