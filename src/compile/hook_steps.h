// Puts the hooks (lazy/hooks/hooks.c) between a lazy build's code and CUDA's runtime: in the link, or where
// the link is someone else's, in each object that could be handed a lazy kernel.
#pragma once

#include "compile/plan_build.h"

// Gives the unit its `hooks_object`.
void add_hooks_step(UnitBuild *unit);
// For a unit whose object is made and is to be delivered. False if it needs no more steps.
bool attach_hooks(UnitBuild *unit);
