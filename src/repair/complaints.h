// Reads in a compiler's errors which repairs they call for. It knows those of gcc, clang, nvcc and MSVC.
#pragma once

#include "repair/repairs.h"

typedef struct {
    RepairSet repairs;
    // The first use of something that only a person can port, or NULL.
    const Porting *porting;
    const char *place, *name; // "a.cu:12"
} Complaints;

Complaints complaints_read(Arena *arena, const char *output);
