// Option files: `@file` for gcc and linkers, `--options-file` for nvcc.
#pragma once

#include "flags/options.h"

typedef struct {
    Flags flags;           // with each file's flags in its place
    Strs files;            // as they were named
    const char *malformed; // a file with an open quote, or one that is nested too deeply; or NULL
    bool doubtful;         // the tool may read them otherwise, or a file is missing
} OpenedFlags;

OpenedFlags flags_open_files(Arena *arena, Strs words, Dialect dialect, const char *cwd);
