// From a request and the chosen tools to the stock commands that would build it.
#pragma once

#include "plan/frameworks/framework_settings.h"
#include "plan/plan.h"
#include "plan/plan_disk.h"

// A pure function of what it is given: of the machine it reads only the variables and the current folder.
// plan_describe_tools completes the plan.
Plan plan_commands(Arena *arena, const Machine *machine, const Request *request, const Inputs *inputs,
                   const Toolchain *toolchain, const PlanDisk *disk);

// Those that a binary for a wheel must not name.
Strs machine_folders(Arena *arena, const char *cwd, const Toolchain *toolchain, const Inputs *inputs);
