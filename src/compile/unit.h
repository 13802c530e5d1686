// From one source to its object: on the tuned path if that applies and works, else by the stock command.
#pragma once

#include "compile/plan_build.h"

void unit_describe(PlanBuild *build, size_t index);
void unit_start(UnitBuild *unit);
void unit_step_finished(Step *step);
// Cancels its steps, and starts the stock command.
void unit_fall_back(UnitBuild *unit, const char *reason);
