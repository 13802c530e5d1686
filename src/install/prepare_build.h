// Runs before each call of a project's build backend (python/cuweld/_backend.py), in the project's folder. It
// gives the build what it requires, apart from torch, without changing the environment.
#pragma once

#include "install/installer.h"

// The install's own folder.
#define INSTALL_VARIABLE "CUWELD_INSTALL"

// What the install tells its builds.
typedef struct {
    Installer installer;
    bool has_torch, is_editable;
    Strs more_requirements;    // that scripts turned out to need without saying so
    const char *toolkit_error; // why a project with CUDA sources cannot be built, or NULL
    const char *toolkit_code, *toolkit_hint;
} BuildTerms;

bool build_terms_write(Arena *arena, const char *folder, const BuildTerms *terms, Error *error);

// A JobWork. Its context is a Strs, which gets the folders to put on the build's sys.path, the first last.
bool prepare_build_job(Arena *arena, const Machine *machine, void *context, Error *error);
