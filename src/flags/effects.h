// What a compiler or linker command depends on and does, read from its flags.
#pragma once

#include "base/hash.h"

typedef struct {
    Strs include_dirs, library_dirs; // absolute; those from the environment too
    Strs named_files;                // absolute: option files, linker scripts, profiles, plugins
    Strs forced_includes;            // as written
    Strs defines;                    // -D and -U
    Strs libraries;                  // the file names that -l looks for
    Strs indirect;                   // the folders and flags that come from variables and wrappers
    Strs words;                      // every flag, with option files and forwarded lists opened
    bool uses_cwd;
    bool debug_info;        // the output holds the sources' paths and columns
    bool native_cpu;        // -march=native
    bool loose_math;        // the host's optimiser may change floating-point results
    bool lto;               // -flto
    bool warnings_fail;     // nvcc's own do
    bool names_file;        // a macro's value has __FILE__
    bool names_time;        // or __DATE__ or the like
    bool maps_paths;        // the user has a -ffile-prefix-map of their own
    const char *stock_only; // a flag that the tuned path cannot serve, or NULL
    const char *uncached;   // a flag with effects or inputs that the cache cannot see, or NULL
} FlagEffects;

// `wrapped` are the flags that a wrapper adds for the host compiler.
FlagEffects flag_effects(Arena *arena, Strs command, bool is_nvcc, Strs wrapped, Strs env, const char *cwd);

// The variables that change what compilers and linkers make.
bool is_compiler_variable(const char *name);
Digest environment_digest(Strs env);
// The processor, for commands that compile for it.
Digest processor_digest(Arena *arena);
