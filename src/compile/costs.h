// How long a unit's steps will take, so that the longest start first: as long as they took last time, or else
// as the source suggests. The scheduler adds the size of the narrowed text once it knows it.
#pragma once

#include "compile/plan_build.h"

// Before its first step.
void costs_recall(UnitBuild *unit);
void costs_estimate(const UnitBuild *unit, Step *step);
// Once the unit is done.
void costs_remember(const UnitBuild *unit);
