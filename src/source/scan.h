// What a source file needs, found by reading it and the user's headers. No compiler runs, since this
// decides which one to use and is on the path of every warm load.
#pragma once

#include "base/text.h"

typedef struct {
    Strs include_dirs; // the user's own, absolute
    Strs defines;      // NAME or NAME=VALUE
    Strs open_macros;  // may or may not be defined
    bool as_cuda;      // __CUDACC__ is defined
    bool for_module;   // TORCH_EXTENSION_NAME may be, since a build defines it for sources that use it
} ScanOptions;

// Code that an #if may leave in counts; code that it surely leaves out does not.
typedef struct {
    Strs included_files; // real paths of those found beside the includer or in the user's folders
    bool includes_cu;
    bool uses_cuda, uses_torch, uses_python, uses_pybind11, uses_nanobind, uses_xla;
    bool has_main, has_torch_library;
    bool has_module;                  // also when a macro hides its name
    Strs module_names;                // from PYBIND11_MODULE, NB_MODULE and PyInit_
    const char *too_large, *too_deep; // a file past source_limits.h, or NULL
} Scan;

// `path` is absolute. False if the file itself cannot be read.
bool scan_source(Arena *arena, const char *path, const ScanOptions *options, Scan *scan);
