// The extensions that [tool.cuweld] in a pyproject.toml describes.
#pragma once

#include "host/toml.h"
#include "project/request.h"

typedef struct {
    const char *key, *value; // as request_set takes them
} Setting;

typedef VEC(Setting) Settings;

typedef struct {
    const char *name;   // as imported: "pkg.cuda_add"
    Settings settings;  // those of [tool.cuweld], then its own. Paths are relative to the project's root.
    const char *folder; // of its package in the source tree; absolute
} Extension;

typedef struct {
    const char *root; // builds run here
    Toml document;
    const Toml *table; // [tool.cuweld]
    VEC(Extension) extensions;
} Project;

// The nearest pyproject.toml in `folder` or above it, or NULL.
const char *project_find(Arena *arena, const char *folder);
// `python` is the user's choice of interpreter, or NULL.
bool project_read(Arena *arena, const Machine *machine, const char *python, const char *path,
                  Project *project, Error *error);

// Appends the settings for the keys of a build that the table has, with patterns expanded.
bool project_add_settings(Arena *arena, const Machine *machine, const Project *project, const Toml *table,
                          Settings *settings, Error *error);

// Sets them in order. `arch` replaces an earlier value; the other lists grow.
bool settings_apply(Arena *arena, Settings settings, Request *request, Error *error);
// Like project_read, for a file that may have no extensions. `table` is NULL if it has no [tool.cuweld].
bool project_read_any(Arena *arena, const Machine *machine, const char *python, const char *path,
                      Project *project, Error *error);
// One architecture or an array of them, checked and joined.
bool project_arch_list(Arena *arena, const Toml *value, const char *separator, const char **list,
                       Error *error);
