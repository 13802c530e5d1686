// The packages of an environment before and after an install, and the way back.
#pragma once

#include "install/installer.h"

typedef struct {
    const char *name; // normalised
    const char *version, *url, *stamp;
    bool is_local; // built from source or installed from a file, so no index has it
    int megabytes; // if it is local
    bool is_saved;
    // From packages_describe.
    Strs requires, binaries;
    const char *sources; // the folder of an editable install, or NULL
} Package;

typedef VEC(Package) Packages;

bool packages_list(Arena *arena, const Machine *machine, const char *python, Packages *packages,
                   Error *error);
bool packages_describe(Arena *arena, const Machine *machine, const char *python, Packages packages,
                       Error *error);
const Package *package_named(Packages packages, const char *name);
// Whether the other list lacks it, or has another installation of it.
bool package_differs(Packages others, const Package *package);

// Copies the files of those with `is_saved`.
bool packages_save(Arena *arena, const Machine *machine, const char *python, Packages packages,
                   const char *folder, Error *error);
// Takes the environment back to `before`. What was not saved comes from the index again. Returns what stays
// changed.
Strs packages_restore(Arena *arena, const Machine *machine, const Installer *installer, Packages before,
                      const char *folder);
