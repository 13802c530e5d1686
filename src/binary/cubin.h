// What a cubin records about one kernel. Any input is safe.
#pragma once

#include "base/error.h"

typedef struct {
    size_t registers, shared_bytes, local_bytes; // as the driver reports them
    size_t symbol;                               // its index in the symbol table
} KernelResources;

// False if the cubin has no kernel of that mangled name.
bool cubin_find_kernel(Arena *arena, Bytes cubin, const char *name, KernelResources *resources);
// The PTX that it holds if it was built with line information; else empty. Lines end in NULs.
Bytes cubin_debug_ptx(Arena *arena, Bytes cubin);
