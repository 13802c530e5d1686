// The features and presets under [tool.cuweld].
#pragma once

#include "project/features/catalog.h"
#include "project/project.h"

// With the built-in ones added. For a project that is NULL, only those.
bool project_catalog(Arena *arena, const Machine *machine, const Project *project, FeatureCatalog *catalog,
                     Error *error);
