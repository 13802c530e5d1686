// A source and the user's headers as a compiler would see them, without running one: NVRTC has no
// preprocessor to ask, and this is on the path of every warm load.
#pragma once

#include "source/macro_table.h"

typedef struct {
    Strs include_dirs; // the user's own, absolute
    Strs defines;      // NAME or NAME=VALUE
    Strs undefined;    // names that are known not to be defined
    // If set, it is told of each #include that may be compiled, and of the macros as they stand there.
    void (*on_include)(void *context, const char *name, MacroTable *macros);
    void *context;
} ExpandOptions;

typedef struct {
    Words words;
    Strs files;          // the source, then the headers that were read
    Strs other_headers;  // as named: those that are included, and are not the user's
    bool hides_includes; // an #include names a macro that is unknown here
} Expansion;

// False if the file itself cannot be read.
bool expand_source(Arena *arena, const char *path, const ExpandOptions *options, Expansion *expansion);

// The file that an #include in `includer` means, or NULL. `includer` is NULL for <name>.
const char *find_included(Arena *arena, const char *name, const char *includer, Strs include_dirs);
