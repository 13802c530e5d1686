// What goes through the shared cache: each unit's objects as one result, and each link.
//
// A unit's key has the content of its compilers and source, and its command with the root and the installed
// folders by name (exec/portable_paths.h). Its manifest is a portable one. A link's key keeps every path,
// since run paths end up in the binary.
#pragma once

#include "compile/plan_build.h"

// Adds a step that asks the caches for the unit's objects. False if the unit cannot be shared.
bool sharing_look_up(UnitBuild *unit);
// Once that step has found them.
void sharing_take_unit(UnitBuild *unit, const Step *step);
// For a unit that was compiled after that.
void sharing_offer_unit(UnitBuild *unit);

// For a link, before it is submitted and after it is done.
void sharing_prepare_link(PlanBuild *build, Step *step);
void sharing_offer_link(PlanBuild *build, Step *step);
