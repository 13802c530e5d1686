// The folders in which people and package managers put tools.
#pragma once

#include "host/machine.h"

// What matches a pattern whose parts may each hold one '*', higher versions first. `base` is plain text.
Strs paths_matching(Arena *arena, const char *base, const char *pattern);
// The same for each pattern in turn.
Strs paths_matching_any(Arena *arena, const char *base, const char *const *patterns);
// The first of those, or NULL.
const char *first_matching(Arena *arena, const char *base, const char *const *patterns);
// What the standard places lie under: "/", or CUWELD_SYSTEM_ROOT.
const char *system_root(Arena *arena, const Machine *machine);
#define TOOLCHAINS_FORMAT "v1"
// Where `cuweld toolchain install` puts things, and what is there. NULL if there is no home folder.
const char *own_toolchains_folder(Arena *arena, const Machine *machine);
Strs own_toolchains(Arena *arena, const Machine *machine);
// The user's conda environments, active or not.
Strs conda_environments(Arena *arena, const Machine *machine);

// Windows' standard places. CUWELD_SYSTEM_ROOT stands for its drive, and for a machine with an empty
// registry.
const char *windows_folder(Arena *arena, const Machine *machine, const char *variable,
                           const char *usual_name);
Strs program_folders(Arena *arena, const Machine *machine); // both Program Files
const char *registry_setting(Arena *arena, const Machine *machine, const char *key, const char *name);
