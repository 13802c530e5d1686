// What sources with no binding hold, and which files they depend on.
#pragma once

#include "flags/options.h"
#include "plan/inputs.h"
#include "source/bare/declarations.h"
#include "source/preprocessor.h"

typedef struct {
    Source source;
    Expansion expansion;
    Declarations declarations;
} KernelSource;

typedef struct {
    Request request;
    Inputs inputs;
    Flags cflags, cuda_flags; // the second with those that the environment adds
    Strs env;                 // as they were at the load, since templates are built later
    const char *cwd;
    bool on_cpu;
    int cpu_arch;      // what __CUDA_ARCH__ is there
    Strs include_dirs; // all of the user's, absolute
    VEC(KernelSource) files;
    Digest content; // of the sources and every header of the user's that they may include
    bool hides_includes;
    bool may_sync_grid; // on a GPU, since they use cooperative groups
} KernelSources;

bool kernel_sources_read(Arena *arena, const Machine *machine, const Request *request, KernelSources *sources,
                         Error *error);
// `content`, together with all that the sources may include from the compiler's own folders.
Digest kernel_sources_whole_digest(Arena *arena, const Cache *cache, const KernelSources *sources,
                                   Strs compiler_dirs);
// Fails if a file has changed since the sources were read.
bool kernel_sources_unchanged(const KernelSources *sources, Error *error);
