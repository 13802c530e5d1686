// What goes through the shared cache: each unit's objects as one result, and each link.
//
// A unit's key has the content of its compilers and source, and its command with the root and the installed
// folders by name (exec/portable_paths.h). Its manifest is a portable one. A link's key keeps every path,
// since run paths end up in the binary.
#pragma once

#include "compile/plan_build.h"

// Asks the caches for the unit's objects, and calls unit_finish if they have them, else unit_compile.
// False if the unit cannot be shared.
bool sharing_look_up(UnitBuild *unit);
// For a unit that was compiled after that.
void sharing_offer_unit(UnitBuild *unit);

// For a link, before it is submitted and after it is done.
void sharing_prepare_link(Build *build, Step *step);
void sharing_offer_link(Build *build, Step *step);

// Makes a step that reads sources or libraries leave its portable manifest as an output.
void sharing_track(Build *build, Step *step, const PortablePaths *portable);
