// Checks that an installed package's extensions import, and have kernels for the GPUs.
#pragma once

#include "install/snapshot.h"

typedef struct {
    const Package *package;
    Strs extensions; // the files that were checked
    Archs archs;     // that they have kernels for
    Error problem;   // its code is ERR_NONE if there is none
} Checked;

// `archs` is the user's list, or NULL for this machine's GPUs. Of an editable package, only the binaries
// written after `since` count.
Checked package_check(Arena *arena, const Machine *machine, const char *python, const Package *package,
                      const char *archs, int64_t since);
