// pip or uv, whichever the environment has, and the commands that cuweld gives it.
#pragma once

#include "host/machine.h"
#include "toolchain/toolchain.h"

typedef struct {
    const char *python;
    const char *uv;     // the program, or NULL for pip
    Strs index_options; // where packages come from
    Strs place_options; // where they go
} Installer;

bool installer_find(Arena *arena, const Machine *machine, const Python *python, Installer *installer,
                    Error *error);
static inline const char *installer_name(const Installer *installer) { return installer->uv ? "uv" : "pip"; }

// Each is to be followed by requirements.
Strs installer_install(Arena *arena, const Installer *installer);
Strs installer_uninstall(Arena *arena, const Installer *installer);
// Into a folder outside the environment.
Strs installer_install_to(Arena *arena, const Installer *installer, const char *folder);
// Builds in the environment itself, and neither takes a wheel from a cache nor leaves one there: it would be
// for one torch and one GPU.
Strs installer_build(Arena *arena, const Installer *installer);

// Runs a command out of the user's sight. If it fails, the error has its text.
bool installer_run(Arena *arena, const Machine *machine, Strs command, Strs requirements, Error *error);

// For a build that needs torch where there is none.
bool fail_without_torch(const Installer *installer, Error *error);
