// What the executor must know about a plan's tools: their identities, their abilities and their folders.
#pragma once

#include "plan/plan.h"
#include "toolchain/toolchain.h"

// The plan's units must be there. Unlike the planners, this looks at the disk.
void plan_describe_tools(Arena *arena, Strs env, const Toolchain *tools, Plan *plan);
