// Gives the units of an aged project their repairs (repair/repairs.h), once a compile has failed without
// them.
#pragma once

#include "compile/plan_build.h"

// Before any step. The first unit that looks aged goes ahead of the others, so that little work is lost.
void repairing_look_ahead(UnitBuild *unit);

typedef VEC(UnitBuild *) UnitBuilds;

// For a step that has failed. Returns the units that get new repairs, and so must start again.
UnitBuilds repairing_choose(UnitBuild *unit, const Step *failed);
// None of the unit's steps may be running.
void repairing_change_command(UnitBuild *unit);
// Fails the build, if the step's errors are about something that only a person can port.
bool repairing_refuse(UnitBuild *unit, const Step *failed);
