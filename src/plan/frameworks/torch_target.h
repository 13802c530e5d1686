// The oldest torch that a build of its stable interface is for, as TORCH_TARGET_VERSION says.
#pragma once

#include "plan/plan.h"

// "2.9". NULL unless every unit that includes torch's headers has defined the macro by then.
const char *torch_target(Arena *arena, const Plan *plan, Strs include_dirs);
