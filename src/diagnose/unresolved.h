// Symbols that a binary uses and nothing defines, and why. Builds and `cuweld inspect` share this judgement.
#pragma once

#include "diagnose/explain/diagnose.h"
#include "loader/loader.h"

typedef struct {
    Strs names;      // demangled: the first few
    size_t count;    // of all
    Finding finding; // for the first
} Unresolved;

// `imports` are the binary's, and the loader has it and all that it needs. `torch` may be NULL.
Unresolved unresolved_symbols(const Loader *loader, Strs imports, const Torch *torch, const Needs *needs);
// Names the others, or NULL if there is only one.
const char *unresolved_others(Arena *arena, const Unresolved *unresolved);
