// The environment in which other people's commands build through cuweld.
#pragma once

#include "base/error.h"

// Python's processes get the hook in python/cuweld/_run, and CMake gets the launcher. They all write to the
// journal, which this starts. False if the package is not found.
bool hook_environment(Arena *arena, const char *journal, Strs *env, Error *error);
// A new folder for temporary files, or NULL.
const char *hook_temporary_folder(Arena *arena, Strs env, Error *error);
