// The stock command reads a precompiled header where preprocessing alone reads the header, and the two need
// not agree.
#pragma once

#include "flags/effects.h"
#include "plan/plan.h"

// One of a listed library, as torch's `use_pch` leaves, does not count.
bool may_use_precompiled_header(Arena *arena, const char *source, const FlagEffects *effects,
                                const Plan *plan);
