// What the folder of somebody's project shows before it is built.
#pragma once

#include "base/text.h"

// Files with one of these suffixes, outside hidden folders, environments and build folders. At most `most`.
Strs project_files(Arena *arena, const char *folder, const char *const *suffixes, size_t most);
// A .cu file, by its path from the folder; or NULL.
const char *project_cuda_source(Arena *arena, const char *folder);
// NULL, or a sentence that names the empty git submodules in or beside the folder and how to fill them.
const char *project_empty_submodules(Arena *arena, const char *folder);
