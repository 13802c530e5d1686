// CUDA sources as the host compiler can take them: copies with two pieces of syntax rewritten, and CUDA's
// headers.
#pragma once

#include "kernels/sources.h"

typedef VEC(SourceText) SourceTexts;

// The files of one folder, whose "include" holds the headers. Fails on what only a GPU can run.
bool cpu_sources(Arena *arena, const KernelSources *sources, bool with_conversions, SourceTexts *files,
                 Error *error);
// Where that folder has the copy of a file or folder.
const char *cpu_copy_path(Arena *arena, const char *folder, const char *path);
// A warning about code that the CPU may get wrong, or NULL.
const char *cpu_doubt(Arena *arena, const KernelSources *sources);
// Names the cause, if the compiler missed something of CUDA's. Returns false.
bool cpu_explain_failure(Error *error);
