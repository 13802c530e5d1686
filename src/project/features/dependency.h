// Finds the libraries that features need: NVIDIA's and MPI by discovery, all others by pkg-config or by a
// header and a library name.
#pragma once

#include "project/features/catalog.h"
#include "toolchain/choose/library_choice.h"

typedef struct {
    const char *name, *alias, *description;
    const char *discovered_as; // its name in toolchain/find/cuda_libraries.h, or NULL
    const char *pkg_config, *header, *library;
    const char *variable;                // that names its folder, besides NAME_HOME and NAME_ROOT
    const char *debian, *fedora, *conda; // its development package, or NULL
    const char *pip;
    const char *stays_shared; // why it is never linked statically, or NULL
    bool replaces_malloc;
} KnownLibrary;

// Ends with one that has no name.
extern const KnownLibrary known_libraries[];
const KnownLibrary *known_library(const char *name);
bool dependency_needs_cuda(const Dependency *dependency);

// Start with the first three members. It looks at the machine when it first has to.
typedef struct {
    Arena *arena;
    const Machine *machine;
    Needs needs; // the user's choices, and whether CUDA is used
    Discovery *discovery;
    const Toolkit *toolkit; // or NULL
    const HostCompiler *host;
} DependencyFinder;

void finder_begin(DependencyFinder *finder);

typedef struct {
    Dependency dependency; // with what the table knows filled in
    const char *version;   // or NULL
    const char *place;
    const CudaLibrary *library; // if it came from discovery
    Extras extras;
} Linkage;

// False with an error that names the package to install.
bool dependency_find(DependencyFinder *finder, const Dependency *dependency, Linkage *linkage, Error *error);
// "jemalloc 5.3.0"
const char *linkage_title(Arena *arena, const Linkage *linkage);

// What pkg-config prints for the package, split into words. False if it does not know the package.
bool pkg_config_ask(DependencyFinder *finder, const char *package, const char *const *options, Strs *words);
// Compiles a file that includes the header, which may be NULL, and links it. NULL, or the first error.
const char *trial_link(DependencyFinder *finder, const char *header, Strs flags, Strs watched);

// The linker's arguments with archives in place of shared libraries. Unchanged, and with the reason in
// `obstacle`, if that cannot work.
Strs linkage_static(DependencyFinder *finder, const Linkage *linkage, bool for_program,
                    const char **obstacle);
// Whether the compiler has its C++ library as an archive.
bool has_static_cxx_library(DependencyFinder *finder);
