// From one source to its object: on the tuned path if that applies and works, else by the stock command.
#pragma once

#include "compile/plan_build.h"

void unit_describe(Build *build, size_t index);
void unit_start(UnitBuild *unit);
// For the shared cache: the unit is not there, or its objects are in place.
void unit_compile(UnitBuild *unit);
void unit_finish(UnitBuild *unit);

// A path for the unit's own command. nvcc hands its paths to a shell, in double quotes.
const char *unit_path_argument(const UnitBuild *unit, const char *path);

// For the tuned path. If one of its steps fails, the unit goes to the stock command.
Step *unit_new_step(UnitBuild *unit, const char *tool, const char *detail, Strs argv);
void unit_step_finished(Step *step);
void unit_fall_back(UnitBuild *unit, const char *reason);
// Makes the step run in the plan's cwd and report the sources that it reads.
void unit_track_sources(UnitBuild *unit, Step *step);
