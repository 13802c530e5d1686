// The features and presets under [tool.cuweld].
#pragma once

#include "project/features/catalog.h"
#include "project/project.h"

// With the built-in ones added. For a project that is NULL, only those.
bool project_catalog(Arena *arena, const Machine *machine, const Project *project, FeatureCatalog *catalog,
                     Error *error);
// Like project_read, for a file that may have no extensions. `table` is NULL if it has no [tool.cuweld].
bool project_read_any(Arena *arena, const Machine *machine, const char *python, const char *path,
                      Project *project, Error *error);
