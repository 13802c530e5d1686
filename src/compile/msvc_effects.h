// flags/effects.h, with what Microsoft's options and variables add.
#pragma once

#include "flags/effects.h"
#include "plan/plan.h"

FlagEffects msvc_flag_effects(Arena *arena, const Plan *plan, Strs command, bool is_nvcc);
// As link.exe would find it, or NULL.
const char *msvc_find_library(Arena *arena, const FlagEffects *effects, const char *name);
