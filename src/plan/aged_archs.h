// Fits the architectures that a project's script names to the toolkit, and to the GPUs that are wanted.
#pragma once

#include "plan/aged_flags.h"

typedef struct {
    Archs archs;     // this machine's, or the user's list
    bool is_default; // there is no GPU and no list, so they only stand in where nothing else is left
    bool alone;      // code for other GPUs is left out
    bool repairs;    // aged architectures are dropped, and the wanted ones added
} ArchGoal;

// What nvcc's flags make it build. Those that it works out itself, as for -arch=native, are missing.
Archs archs_of_flags(Arena *arena, Flags flags);
Flags fit_archs(Arena *arena, const Toolkit *toolkit, Flags flags, const ArchGoal *goal,
                FlagRepairs *repairs);

#define DROPPED_ARCHS_REPAIR "dropped architectures"
bool toolkit_has_dropped(const Toolkit *toolkit, Arch arch);
