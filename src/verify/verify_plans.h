// The variants of a plan that verification builds.
#pragma once

#include "plan/plan.h"

// The comparison goes by symbols, and stripping them changes no code. False if the plan keeps them anyway.
bool plan_keep_symbols(Arena *arena, Plan *plan);
// Device code stays as it was. `line_tables` adds the least debug information, which changes no code.
Plan plan_with_unoptimised_host(Arena *arena, Plan plan, bool line_tables);
// Puts nvcc's units first if they were not, and otherwise last. False if the plan has only one of the kinds.
bool plan_swap_unit_kinds(Arena *arena, Plan *plan);
