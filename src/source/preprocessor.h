// The approximate preprocessor: a source and the user's headers as a compiler would see them, without running
// one. No compiler is chosen yet, NVRTC has no preprocessor to ask, and this is on the path of warm loads.
#pragma once

#include "source/macro_table.h"

// For a quick pass that shows what may be compiled and keeps none of it. Each file is read once, and the
// macros in code stay as they are.
typedef struct {
    // Whether to read the header. `found` is NULL unless it is the user's.
    bool (*enters)(void *context, const char *name, const char *found);
    void (*on_definition)(void *context, Words line);
    void (*on_name)(void *context, ScanToken name, const Tokens *rest, MacroTable *macros);
} Skimmer;

typedef struct {
    Strs include_dirs; // the user's own, absolute
    Strs defines;      // NAME or NAME=VALUE
    Strs open_macros;  // may or may not be defined
    Strs undefined;    // names that are known not to be defined
    Map spelled_out;   // see MacroTable
    // If set, it is told of each #include that may be compiled, and of the macros as they stand there.
    void (*on_include)(void *context, const char *name, MacroTable *macros);
    const Skimmer *skimmer; // or NULL
    void *context;
} ExpandOptions;

typedef struct {
    Words words;
    Strs files;            // the source, then the headers that were read
    Strs real_paths;       // of the same
    Strs other_headers;    // as named: those that are included, and are not the user's
    Map changed_after_use; // see MacroTable
    bool hides_includes;   // an #include names a macro that is unknown here, or a file past source_limits.h
    const char *too_large, *too_deep; // such a file, or NULL
} Expansion;

// `path` is absolute. False if the file itself cannot be read.
bool expand_source(Arena *arena, const char *path, const ExpandOptions *options, Expansion *expansion);

// The file that an #include in `includer` means, or NULL. `includer` is NULL for <name>.
const char *find_included(Arena *arena, const char *name, const char *includer, Strs include_dirs);
