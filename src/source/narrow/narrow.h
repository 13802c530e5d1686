// Narrowing drops, from the preprocessor's output, the library declarations that the user's code cannot
// reach. The compilers then parse a small part of torch's headers instead of all of them.
//
// It works after the stock preprocessor, so macros, token pasting and __has_include are already settled.
// Only code of the listed libraries is dropped, and only by name: every overload and specialisation of a
// name that kept code can look up stays, unless it needs a type that kept code cannot have
// (overload_filter.h). Whatever emits code or runs by itself stays, and so does whatever is not understood.
#pragma once

#include "source/libraries.h"
#include "source/narrow/marks.h"

typedef struct {
    LibraryDirs library_dirs;
    const char *cwd;
    bool cuda;
    // For cicc: also drops the user's host code, where it cannot affect device code (device_roots.h).
    bool device_only;
    bool separate_compilation; // -rdc
    bool parts_binding_core;   // binding_core.h
    bool keeps_user_code;      // whole in both passes, for nvcc's warnings
} NarrowOptions;

typedef struct {
    Bytes text;
    // For cudafe++, which only copies the libraries' host functions but takes long to check them: the bodies
    // that `text` lacks. Each starts with a line marker and ends in a NUL.
    Bytes bodies;
    Bytes binding_core;        // plain C++ that must be linked with `text`; or empty
    bool device_code_has_file; // FILE_MARK may stand where it changes what a kernel computes
    Strs lost_names;           // that the user's code has and a dropped declaration had
} Narrowed;

// `text` is followed by a NUL. False if it is not balanced, preprocessed C++, if it would take more than
// linear time, or if the user's code reads how the compiler spells a signature or an unnamed type.
bool narrow(Arena *arena, Bytes text, const NarrowOptions *options, Narrowed *narrowed);
