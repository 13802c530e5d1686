// Finds an NVRTC that suits the GPU and the user's choices. No compiler runs, and none need be installed.
#pragma once

#include "toolchain/find/inventory.h"

typedef struct {
    const char *library;
    Version version;
    Strs include_dirs;
    Archs archs; // to build for
    Strs notes;
} Nvrtc;

// `driver` may be NULL. False with the reason if there is none.
bool nvrtc_choose(Arena *arena, const Machine *machine, const Needs *needs, const Driver *driver,
                  Nvrtc *nvrtc, const char **reason);
void *nvrtc_open(Arena *arena, const char *library);
