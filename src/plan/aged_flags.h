// Keeps an old torch project building where its flags have aged, or were written for Windows.
#pragma once

#include "plan/inputs.h"

// The changes that were made: their names for the report, and a note for each.
typedef struct {
    Strs names, notes;
} FlagRepairs;

static inline void flag_repairs_add(Arena *arena, FlagRepairs *repairs, const char *name, const char *note) {
    strs_add_new(arena, &repairs->names, name);
    strs_add_new(arena, &repairs->notes, note);
}

// Raises a -std that is below torch's.
Flags with_current_standard(Arena *arena, const Torch *torch, Flags flags, Dialect dialect,
                            FlagRepairs *repairs);
// Respells MSVC's options for gcc, which would take them for files. Fails on one that gcc has nothing like.
bool respell_msvc_flags(Arena *arena, Flags *flags, Dialect dialect, FlagRepairs *repairs, Error *error);
