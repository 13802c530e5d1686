// The default linker spends half a second on the symbol tables of torch's libraries, a quarter of a rebuild.
// gold takes a third of that. It is tried for plain links against torch; where it is missing or has
// anything to say, the stock command runs.
#pragma once

#include "compile/plan_build.h"

void use_fast_linker(Arena *arena, const Plan *plan, Step *link);
