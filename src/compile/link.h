// From a plan's objects to the linked file in the cache.
#pragma once

#include "compile/plan_build.h"

// Call it when every unit is done.
void link_start(PlanBuild *build);
void link_step_finished(Step *step);
